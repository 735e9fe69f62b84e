"""A database's URL means to the store and to the queue what it means to libpq."""

import pytest
from psycopg.conninfo import conninfo_to_dict
from serve_cluster import free_port

from hotseat.store.database import Database
from hotseat.store.model import StoreError
from hotseat.store.postgresql import Server

TWO_HOSTS = {"host": "a,b", "port": "5432,5433", "dbname": "db"}


@pytest.mark.parametrize(
    ("url", "meant"),
    [
        ("postgresql://a:5432,b:5433/db", TWO_HOSTS),
        ("postgresql:///db?host=a:5432&host=b:5433", TWO_HOSTS),
        (
            "postgres://[::1]/db?sslmode=require",
            {"host": "::1", "dbname": "db", "sslmode": "require"},
        ),
        ("postgresql://h?options=-c%20x%3Dy", {"host": "h", "options": "-c x=y"}),
        ("postgresql://u:a%20b%40@h", {"host": "h", "user": "u", "password": "a b@"}),
        ("postgresql+psycopg://u:a b/c?@h", {"host": "h", "user": "u", "password": "a b/c?"}),
    ],
)
def test_it_is_read_whole(url, meant):
    assert conninfo_to_dict(Server(url).conninfo) == meant


@pytest.mark.parametrize("url", ["postgresql://u:s3cret@h/db", "postgresql://h/db?password=s3cret"])
def test_its_label_has_no_password(url):
    assert "s3cret" not in Server(url).label


@pytest.mark.parametrize("url", ["mysql://u:s3cret@h/db", "postgresql://u:s3cret@h/db?colour=red"])
def test_one_that_cannot_be_read_is_refused_without_its_password(url):
    with pytest.raises(StoreError, match="must look like") as refusal:
        Server(url)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.system
def test_the_next_host_is_tried_and_an_idle_transaction_is_limited(database_url):
    database = Database(database_url.replace("@", f"@127.0.0.1:{free_port()},"))
    for transaction in (database.reading, database.writing):
        with transaction() as connection:
            assert connection.value("SHOW idle_in_transaction_session_timeout") == "10s"
    database.close()
