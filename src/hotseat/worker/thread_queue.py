"""Runs operations in the server's own threads, which is all that SQLite needs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Queue
from hotseat.worker.periodic import PeriodicTimer
from hotseat.worker.takeover import STALL_SECONDS, Supervisor, unfinished


class ThreadQueue(Queue):
    """The store is the queue. At most one thread at a time sees a stack's operations through."""

    def __init__(self, tenants: Tenants, at_once: int) -> None:
        self._store, self._supervisor = tenants.store, Supervisor(tenants, STALL_SECONDS)
        self._pool = ThreadPoolExecutor(at_once, "operation")
        self._timer = PeriodicTimer(tenants, self)
        self._lock = threading.Lock()
        self._woken: dict[str, bool] = {}
        """For each stack that has a thread, whether it was woken since that thread last looked."""

    def start(self) -> None:
        for stack in unfinished(self._store):
            self.wake(stack.id)
        self._timer.start()

    def wake(self, stack_id: str) -> None:
        with self._lock:
            if stack_id not in self._woken and not self._supervisor.is_over:
                self._pool.submit(copy_context().run, self._attend, stack_id)
            self._woken[stack_id] = True

    def stop(self) -> None:
        self._timer.stop()
        with self._lock:
            self._supervisor.end()
        joiner = threading.Thread(target=self._pool.shutdown)
        joiner.start()
        self._supervisor.hand_back_until_ended(joiner)

    def _attend(self, stack_id: str) -> None:
        while True:
            with self._lock:
                if not self._woken.pop(stack_id):
                    return
                self._woken[stack_id] = False
            self._supervisor.see_through(stack_id)
