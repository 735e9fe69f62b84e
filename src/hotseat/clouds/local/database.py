"""The embedded cloud's file, shared by any number of processes that may die at any moment."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeAlias

from hotseat.atomic_files import creating
from hotseat.clouds.interface import CloudError
from hotseat.clouds.local.upgrade import assign_projects

MadeBy: TypeAlias = Callable[[], Mapping[str, str]]
"""Gives the projects of objects, by token and by id. Only an upgrade of the file asks."""

FILE_NAME = "cloud.sqlite3"
_WAIT_SECONDS = 30
_FORMAT = 1
"""The file's `user_version`. It rises with any change that an older hotseat would misread."""

_OBJECTS = """
CREATE TABLE objects (
    serial INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT,
    token TEXT,
    given INTEGER NOT NULL,  -- Listed or assumed, rather than made by a call.
    body TEXT NOT NULL,
    project TEXT NOT NULL,
    UNIQUE (kind, id, project)  -- Projects may each have a key pair, or assume a port, of one name.
);
CREATE INDEX objects_by_name ON objects (kind, name) WHERE name IS NOT NULL;
CREATE INDEX objects_by_token ON objects (token) WHERE token IS NOT NULL;
"""
_SCHEMA = f"""
PRAGMA user_version = {_FORMAT};
{_OBJECTS}
CREATE TABLE links (
    target TEXT, kind TEXT, serial INTEGER, PRIMARY KEY (target, kind, serial)
) WITHOUT ROWID;
CREATE TABLE tallies (
    scope TEXT, name TEXT, amount INTEGER NOT NULL, PRIMARY KEY (scope, name)
) WITHOUT ROWID;
CREATE TABLE settings (inventory TEXT NOT NULL, latency REAL NOT NULL);
"""


class Database:
    """Until something is written there is no file, and readers see an empty cloud in memory."""

    def __init__(self, folder: Path, made_by: MadeBy) -> None:
        self.path = folder / FILE_NAME
        self._made_by = made_by
        self._file: sqlite3.Connection | None = None
        self._blank: sqlite3.Connection | None = None

    def connection(self, *, writing: bool) -> sqlite3.Connection:
        if self._file:
            return self._file
        if not self.path.exists():
            if not writing:
                if not self._blank:
                    self._blank = _connect(":memory:")
                    self._blank.executescript(_SCHEMA)
                return self._blank
            self._create()
        with closing(_connect(self.path)) as connection:
            if (found := _format_of(connection)) > _FORMAT:
                raise CloudError(f"{self.path} was written by a newer hotseat: upgrade to use it")
            if found < _FORMAT:
                _upgrade(connection, self._made_by)
        self._file = _connect(self.path)
        # In WAL mode this is safe against a killed process, and spares each call an fsync.
        self._file.execute("PRAGMA synchronous = NORMAL")
        self._file.execute("PRAGMA wal_autocheckpoint = 8000")
        self._file.execute("PRAGMA cache_size = -32768")
        return self._file

    def close(self) -> None:
        for connection in filter(None, (self._file, self._blank)):
            connection.close()
        self._file = self._blank = None

    def _create(self) -> None:
        """So that nobody ever opens a file without its tables."""
        with creating(self.path) as draft, closing(_connect(draft)) as connection:
            # A call changes a few bytes on each of many pages, and writes them whole.
            connection.execute("PRAGMA page_size = 2048")
            connection.executescript(
                f"PRAGMA synchronous = OFF; BEGIN; {_SCHEMA} COMMIT; PRAGMA journal_mode = WAL"
            )


def _format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _upgrade(connection: sqlite3.Connection, made_by: MadeBy) -> None:
    """In one transaction, unless another process got there first."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if _format_of(connection) == _FORMAT:
            return
        rows = connection.execute("SELECT * FROM objects").fetchall()
        for statement in ("DROP TABLE objects", *_OBJECTS.split(";")):
            connection.execute(statement)
        connection.executemany("INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, '')", rows)
        assign_projects(connection, made_by())
        connection.execute(f"PRAGMA user_version = {_FORMAT}")


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
