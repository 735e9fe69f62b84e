"""Connections and transactions, and bringing a database to today's schema."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection, Table
from sqlalchemy.exc import DBAPIError, IntegrityError

from hotseat.atomic_files import creating
from hotseat.store import postgresql, tables
from hotseat.store.model import StoreError

_LOCK_SECONDS = 60
_SCHEMA_LOCK = 0x686F7473
_ADVICE = {
    **dict.fromkeys(("SQLITE_NOTADB", "SQLITE_CORRUPT"), "it is damaged: restore it from a backup"),
    **dict.fromkeys(("SQLITE_FULL", "SQLITE_IOERR"), "check that its disk has room, and try again"),
    **dict.fromkeys(
        ("SQLITE_READONLY", "SQLITE_CANTOPEN"), "even to read it, its folder must be writable"
    ),
}


class Database:
    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file or a PostgreSQL URL."""
        self.server = None if isinstance(location, Path) else postgresql.Server(location)
        self.is_sqlite = self.server is None
        self.engine = self.server.engine(_LOCK_SECONDS) if self.server else _sqlite(Path(location))
        self.label = self.server.label if self.server else str(location)
        self._prepare()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """All that is read in it comes from one moment."""
        snapshot = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {postgresql.IDLE_LIMIT}"
        with self._transaction("BEGIN" if self.is_sqlite else snapshot) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else postgresql.IDLE_LIMIT
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except IntegrityError:
            raise
        except sql.exc.TimeoutError:
            raise StoreError(f"the store, {self.label}, has no free connection") from None
        except DBAPIError as error:
            raise StoreError(f"the store, {self.label}, failed: {_explained(error.orig)}") from None

    def upsert(self, connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            connection.execute(_upserting(table, tuple(rows[0]), self.is_sqlite), rows)

    def insert_if_absent(self, connection: Connection, table: Table, row: dict[str, Any]) -> None:
        connection.execute(_inserting(table, self.is_sqlite).on_conflict_do_nothing(), row)

    def close(self) -> None:
        self.engine.dispose()

    def _prepare(self) -> None:
        with self.reading() as connection:
            if self._revision(connection) == tables.REVISION:
                return
        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            revision = self._revision(connection)
            if revision is None:
                # Alembic takes longer to import than most commands run; a test holds the two equal.
                tables.metadata.create_all(connection)
                _versions.create(connection)
                connection.execute(_versions.insert().values(version_num=tables.REVISION))
            elif revision > tables.REVISION:
                raise StoreError(
                    f"the store, {self.label}, was written by a newer hotseat (schema {revision}; "
                    f"this one knows {tables.REVISION}). It is unchanged: upgrade hotseat to use it"
                )
            elif revision < tables.REVISION:
                migrate(connection)

    def _revision(self, connection: Connection) -> str | None:
        # An older SQLite answers `has_table` from a cache, and misses what another process made.
        if _versions.name not in sql.inspect(connection).get_table_names():
            return None
        revision: str | None = connection.scalar(sql.select(_versions.c.version_num))
        if revision is None:
            raise StoreError(f"the store, {self.label}, is damaged: it names no schema")
        return revision


_versions = Table(
    "alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True)
)


def _inserting(table: Table, is_sqlite: bool) -> Any:
    dialect = import_module(f"sqlalchemy.dialects.{'sqlite' if is_sqlite else 'postgresql'}")
    return dialect.insert(table)


@cache
def _upserting(table: Table, columns: tuple[str, ...], is_sqlite: bool) -> Any:
    statement, keys = _inserting(table, is_sqlite), [column.name for column in table.primary_key]
    rest = {name: statement.excluded[name] for name in columns if name not in keys}
    return statement.on_conflict_do_update(index_elements=keys, set_=rest)


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hotseat.store:migrations")
    command.upgrade(config, revision)


def _explained(error: BaseException | None) -> str:
    cause = str(error).strip().partition("\n")[0]
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return f"{cause}; {_ADVICE[code]}" if code in _ADVICE else cause


def _make_file(file: Path) -> None:
    """It appears with its header, since SQLite takes a file that was cut to nothing for new."""
    with creating(file) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")


def _sqlite(file: Path) -> sql.Engine:
    try:
        if not file.exists():
            _make_file(file)
        is_empty = not file.stat().st_size
    except OSError as error:
        raise StoreError(f"cannot make {file}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise StoreError(f"cannot make {file}: {_explained(error)}") from None
    if is_empty:
        raise StoreError(
            f"the store, {file}, is an empty file. Restore it from a backup, or delete it to "
            "begin again without its stacks"
        )

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            file, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
            except sqlite3.OperationalError as error:
                # A change of journal mode does not wait for locks, as other statements do.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return connection

    return sql.create_engine("sqlite://", creator=connect, poolclass=sql.QueuePool, max_overflow=-1)
