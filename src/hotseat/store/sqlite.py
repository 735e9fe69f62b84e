"""A store in one file."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from hotseat.atomic_files import creating
from hotseat.store.model import StoreError

LOCK_SECONDS = 60
SYNCHRONOUS = "FULL"
_ADVICE = {
    **dict.fromkeys(("SQLITE_NOTADB", "SQLITE_CORRUPT"), "it is damaged: restore it from a backup"),
    **dict.fromkeys(("SQLITE_FULL", "SQLITE_IOERR"), "check that its disk has room, and try again"),
    **dict.fromkeys(
        ("SQLITE_READONLY", "SQLITE_CANTOPEN"), "even to read it, its folder must be writable"
    ),
}


class File:
    dialect = "sqlite"
    begin_reading, begin_writing = "BEGIN", "BEGIN IMMEDIATE"
    has_table = "SELECT name FROM sqlite_master WHERE name = ?"
    error: type[Exception] = sqlite3.Error
    clash: type[Exception] = sqlite3.IntegrityError

    def __init__(self, file: Path) -> None:
        self._file, self.label = file, str(file)
        try:
            if not file.exists():
                _make(file)
            is_empty = not file.stat().st_size
        except OSError as error:
            raise StoreError(f"cannot make {file}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise StoreError(f"cannot make {file}: {explained(error)}") from None
        if is_empty:
            raise StoreError(
                f"the store, {file}, is an empty file. Restore it from a backup, or delete it to "
                "begin again without its stacks"
            )

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._file, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                connection.executescript(
                    f"PRAGMA journal_mode=WAL; PRAGMA synchronous={SYNCHRONOUS}"
                )
            except sqlite3.Error as error:
                # A change of journal mode does not wait for locks, as other statements do.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    connection.close()
                    raise
                time.sleep(0.01)
            else:
                return connection


def explained(error: BaseException | None) -> str:
    cause = str(error).strip().partition("\n")[0]
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return f"{cause}; {_ADVICE[code]}" if code in _ADVICE else cause


def _make(file: Path) -> None:
    """It appears with its header, since SQLite takes a file that was cut to nothing for new."""
    with creating(file) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
