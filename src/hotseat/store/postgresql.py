"""Connects to PostgreSQL as libpq would, and in a way that a pooler such as PgBouncer takes.

In transaction mode a pooler gives each transaction another server connection. So nothing here, or
in the store, sets anything that would outlast one: no start-up option, and no prepared statement.
"""

import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from hotseat.store.model import StoreError

_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '10s'"
"""A process that is paused in a transaction must not hold its locks for ever.

The limit does not run between the messages of a pipeline, or of a statement whose parameters are
sent apart. So each statement is put together here, and sent as one message.
"""
_URL = re.compile(r"postgres[\w+]*://(?:([^:/@]*)(?::([^@]*))?@)?([^?]*)(?:\?(.*))?", re.DOTALL)
_NO_URL = "a database's URL must look like postgresql://user@host/database"


class Server:
    dialect = "postgresql+psycopg"
    begin_reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ; {_IDLE_LIMIT}"
    begin_writing = f"BEGIN; {_IDLE_LIMIT}"
    has_table = "SELECT to_regclass(?)"

    def __init__(self, url: str) -> None:
        try:
            from psycopg import Error, IntegrityError, ProgrammingError
            from psycopg.conninfo import conninfo_to_dict, make_conninfo
        except ImportError:
            raise StoreError("PostgreSQL needs hotseat's `server` extra to be installed") from None
        self.error: type[Exception] = Error
        self.clash: type[Exception] = IntegrityError
        if not (parts := _URL.fullmatch(url)):
            raise StoreError(_NO_URL)
        user, password, place, query = parts.groups()
        login = {"user": user, "password": password}
        given = {name: unquote(text) for name, text in login.items() if text} | _parameters(query)
        try:
            self.conninfo = make_conninfo("", **conninfo_to_dict(f"postgresql://{place}") | given)
        except ProgrammingError as error:
            raise StoreError(f"{_NO_URL} ({str(error).strip()})") from None
        shown = f"{quote(unquote(user))}{':***' * bool(password)}@" if user else ""
        self.label = f"postgresql://{shown}{place or given.get('host', '')}"

    def connect(self) -> Any:
        import psycopg

        return psycopg.connect(self.conninfo, autocommit=True, cursor_factory=psycopg.ClientCursor)


def _parameters(query: str | None) -> dict[str, str]:
    """SQLAlchemy's way to list several hosts is `host=a:5432&host=b:5432`, and libpq has none."""
    pairs = parse_qsl(query or "")
    parameters, hosts = dict(pairs), [value for name, value in pairs if name == "host"]
    if len(hosts) > 1:
        names, _, ports = zip(*(host.partition(":") for host in hosts), strict=True)
        parameters |= {"host": ",".join(names), "port": ",".join(ports)}
    return parameters
