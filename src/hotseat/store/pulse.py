"""One thread that keeps up the heartbeats of a process's runners, and hears news for all of them.

So an operation that waits costs no transaction of its own.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hotseat.store.connection import marks
from hotseat.store.database import Database
from hotseat.store.model import Stack, StoreError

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
        ids = [one.stack_id for one in listeners]
        query = f"SELECT id, epoch, cancel, signalled FROM stacks WHERE id IN ({marks(ids)})"
        return {row[0]: row for row in self._database.rows(query, *ids)}

    def _beat(self, listeners: Sequence[_Listener]) -> None:
        """A row that is locked is being written by its runner, and must hold up no other."""
        with self._database.writing() as connection:
            unless_locked = connection.for_update and f"{connection.for_update} SKIP LOCKED"
            own = f"SELECT id FROM stacks WHERE id = ? AND epoch = ? {unless_locked}"
            connection.run_for_each(
                f"UPDATE stacks SET heartbeat = ? WHERE id IN ({own})",
                ((time.time(), one.stack_id, one.epoch) for one in listeners),
            )
