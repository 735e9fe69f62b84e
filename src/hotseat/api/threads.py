"""Runs operations in the server's own threads, which is all that SQLite needs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from sqlalchemy import Connection

from hotseat.api.chores import ChoreTimer
from hotseat.api.logs import log, note
from hotseat.engine.runner import QUEUED, this_runner, was_interrupted
from hotseat.engine.tenants import Tenants
from hotseat.engine.workspace import LOCAL


class Threads:
    """The store is the queue: a stack whose runner is QUEUED waits for a thread."""

    def __init__(self, tenants: Tenants, at_once: int) -> None:
        self._tenants, self._store = tenants, tenants.store
        self._pool = ThreadPoolExecutor(at_once, "operation")
        self._taking = threading.Lock()
        self._stopping = False
        self._chores = ChoreTimer(tenants, self)

    def start(self) -> None:
        """Take up what an earlier server left, but not what a person has interrupted."""
        for stack in self._store.stacks():
            if stack.owner != LOCAL and was_interrupted(stack):
                stack = self._store.take(stack.id, QUEUED) or stack
            if stack.runner == QUEUED:
                self.wake(stack.id)
        self._chores.start()

    def enqueue(self, stack_id: str, connection: Connection) -> None:
        pass

    def wake(self, stack_id: str) -> None:
        with self._taking:
            if not self._stopping:
                self._pool.submit(copy_context().run, self._run, stack_id)

    def stop(self) -> None:
        self._chores.stop()
        with self._taking:
            self._stopping = True
        self._pool.shutdown(wait=False, cancel_futures=True)
        joiner = threading.Thread(target=self._pool.shutdown)
        joiner.start()
        while joiner.is_alive():
            # Taking a stack fences its runner, which then ends within a heartbeat.
            for stack in self._store.stacks():
                if stack.runner == this_runner():
                    self._store.take(stack.id, QUEUED)
            joiner.join(0.5)

    def _run(self, stack_id: str) -> None:
        try:
            waiting = self._store.stack(stack_id)
            if waiting and waiting.runner == QUEUED and (stack := self._tenants.run(stack_id)):
                note("operation ended", stack=stack.id, project=stack.owner, status=stack.status)
        except Exception:  # noqa: BLE001 - the edge of a job
            log.exception("an operation failed", extra={"fields": {"stack": stack_id}})
