"""Connections and transactions.

Queries are plain SQL on the drivers. SQLAlchemy takes longer to import than most commands run, so
it only makes and migrates the schema.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from hotseat.store.connection import Connection
from hotseat.store.model import Stale, StoreError
from hotseat.store.postgresql import Server
from hotseat.store.sqlite import LOCK_SECONDS, File, explained

REVISION = "0003"
"""Of the schema in `tables.py`."""
_MOST_CONNECTIONS = 15


class Database:
    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file or a PostgreSQL URL."""
        self.place = File(location) if isinstance(location, Path) else Server(location)
        self.is_sqlite, self.label = isinstance(location, Path), self.place.label
        self._idle: list[Any] = []
        self._connections = threading.Semaphore(_MOST_CONNECTIONS)
        # SQLite's own wait for the writer's turn is a sleep, of up to a tenth of a second.
        self._writer = threading.Lock() if self.is_sqlite else None
        try:
            self._prepare()
        except StoreError:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        """All that is read in it comes from one moment."""
        return self._transaction(self.place.begin_reading)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Raises Stale if a row would have another's key."""
        with (
            self._turn(self._writer) if self._writer else nullcontext(),
            self._transaction(self.place.begin_writing) as connection,
        ):
            yield connection

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self.reading() as connection:
            return connection.rows(query, *parameters)

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        return next(iter(self.column(query, *parameters)), None)

    def run(self, statement: str, *parameters: object) -> int:
        with self.writing() as connection:
            return connection.run(statement, *parameters)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _turn(self, lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
        if not lock.acquire(timeout=LOCK_SECONDS):
            raise StoreError(f"the store, {self.label}, has no free connection")
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._turn(self._connections):
                driver = self._begun(begin)
                try:
                    yield Connection(driver, is_sqlite=self.is_sqlite)
                    driver.execute("COMMIT")
                except BaseException:
                    with suppress(self.place.error):
                        driver.rollback()
                    driver.close()
                    raise
                self._idle.append(driver)
        except self.place.clash:
            raise Stale from None
        except self.place.error as error:
            raise StoreError(f"the store, {self.label}, failed: {explained(error)}") from None

    def _begun(self, begin: str) -> Any:
        """An idle connection may have been cut meanwhile, which is no fault."""
        while True:
            driver = None
            with suppress(IndexError):
                driver = self._idle.pop()
            is_new = driver is None
            driver = driver or self.place.connect()
            try:
                driver.execute(begin)
            except self.place.error:
                driver.close()
                if is_new or self.is_sqlite:
                    raise
            else:
                return driver

    def _prepare(self) -> None:
        with self.reading() as connection:
            has_schema = connection.value(self.place.has_table, "alembic_version")
            found = has_schema and connection.value("SELECT version_num FROM alembic_version")
        if found != REVISION:
            from hotseat.store.schema import bring_up_to

            bring_up_to(REVISION, self.place)
