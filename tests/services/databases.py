"""Give a service blank databases in the reference cloud's MariaDB.

Migrations are slow, so they run once. The rows that they leave are kept in `blank_NAME`, and
later starts go back to those.
"""

from reference import cloud
from service import run


def make_blank(service):
    if not all(map(is_kept, service.databases)):
        migrate(service)
    for name in service.databases:
        restore_rows(name)


def is_kept(name):
    """An interrupted copy lacks tables."""
    kept = set(cloud.tables(f"blank_{name}"))
    return bool(kept) and kept == set(cloud.tables(name))


def migrate(service):
    for name in service.databases:
        cloud.sql(f"DROP DATABASE IF EXISTS blank_{name}; CREATE OR REPLACE DATABASE {name}")
    for line in service.migrations:
        run(service.harness, line)
    for name in service.databases:
        keep_rows(name)


def keep_rows(name):
    copies = (
        f"CREATE TABLE blank_{name}.`{table}` SELECT * FROM {name}.`{table}`;"
        for table in cloud.tables(name)
    )
    cloud.sql(f"CREATE DATABASE blank_{name};" + "".join(copies))


def restore_rows(name):
    refills = (
        f"DELETE FROM `{table}`; INSERT INTO `{table}` SELECT * FROM blank_{name}.`{table}`;"
        for table in cloud.tables(name)
    )
    cloud.sql(f"USE {name}; SET foreign_key_checks = 0;" + "".join(refills))
