"""One thread that keeps up the heartbeats of a process's runners, and hears news for all of them.

So an operation that waits costs no transaction of its own.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sql

from hotseat.store.database import Database
from hotseat.store.model import Stack, StoreError
from hotseat.store.tables import stacks

POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 1.0


@dataclass(eq=False, slots=True)
class _Listener:
    stack_id: str
    epoch: int
    tell: Callable[[], object]
    heard: object = None


class Pulse:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._listeners: set[_Listener] = set()
        self._thread: threading.Thread | None = None

    @contextmanager
    def keeping(self, stack: Stack, tell: Callable[[], object]) -> Iterator[None]:
        """`tell` is called when the stack may have been taken, cancelled or signalled.

        It is called in another thread, and must not block.
        """
        listener = _Listener(stack.id, stack.epoch, tell)
        with self._lock:
            self._listeners.add(listener)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="pulse", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                self._listeners.remove(listener)

    def _run(self) -> None:
        beaten_at = time.monotonic()
        while True:
            time.sleep(POLL_SECONDS)
            with self._lock:
                if not (listeners := list(self._listeners)):
                    self._thread = None
                    return
            try:
                news = self._look(listeners)
                if time.monotonic() - beaten_at > HEARTBEAT_SECONDS:
                    self._beat(listeners)
                    beaten_at = time.monotonic()
            except StoreError as error:  # Each runner finds that out for itself.
                news = {one.stack_id: error for one in listeners}
            with self._lock:
                for listener in self._listeners.intersection(listeners):
                    if listener.heard != (latest := news.get(listener.stack_id, "gone")):
                        listener.heard = latest
                        listener.tell()

    def _look(self, listeners: Sequence[_Listener]) -> dict[str, object]:
        query = sql.select(stacks.c.id, stacks.c.epoch, stacks.c.cancel, stacks.c.signalled)
        query = query.where(stacks.c.id.in_([one.stack_id for one in listeners]))
        with self._database.reading() as connection:
            return {row.id: tuple(row) for row in connection.execute(query)}

    def _beat(self, listeners: Sequence[_Listener]) -> None:
        """A row that is locked is being written by its runner, and must hold up no other."""
        turns = [(one.stack_id, one.epoch) for one in listeners]
        own = sql.select(stacks.c.id).where(stacks.c.id.in_([stack_id for stack_id, _ in turns]))
        own = own.where(sql.tuple_(stacks.c.id, stacks.c.epoch).in_(turns))
        change = stacks.update().where(stacks.c.id.in_(own.with_for_update(skip_locked=True)))
        with self._database.writing() as connection:
            connection.execute(change.values(heartbeat=time.time()))
