"""Runs the store's jobs in this process's threads, in an order that is fair to every project.

An operation takes a slot only while it uses the CPU. One that waits, for a signal or for the
cloud, has just its thread.
"""

import logging
import resource
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Queue
from hotseat.store.connection import Connection
from hotseat.store.jobs import Job, Jobs
from hotseat.store.lease import is_dead, this_runner
from hotseat.store.model import StoreError
from hotseat.worker.logs import note
from hotseat.worker.periodic import PeriodicTimer
from hotseat.worker.shares import Shares, Work
from hotseat.worker.takeover import STALL_SECONDS, Supervisor

OPERATIONS_PER_PROJECT = 256
"""Under way in one process, the waiting ones included. Any more stay in the queue."""
_BUSY_PER_PROJECT = 8
_BUSY_SECONDS = 0.5
"""An operation that has not used the CPU for longer is waiting."""
_POLL_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class _Attendance:
    owner: str
    work: Work
    thread: threading.Thread


class StoreQueue(Queue):
    """Unless `at_once` is 0, it also works on jobs between `start` and `stop`."""

    def __init__(
        self,
        tenants: Tenants,
        at_once: int,
        stall_seconds: float = STALL_SECONDS,
        shares: Shares | None = None,
    ) -> None:
        self._at_once, self._stall_seconds = at_once, stall_seconds
        self._database, shares = tenants.store.database, shares or Shares()
        self._name = f"{uuid.uuid4().hex[:8]} {this_runner()}"
        self._jobs = Jobs(self._database, self._name, stall_seconds)
        self._supervisor = Supervisor(tenants, stall_seconds, shares)
        self._timer = PeriodicTimer(tenants, self, self._jobs, shares)
        self._thread = threading.Thread(target=self._work, name="worker")
        self._woken = threading.Event()
        self._attended: dict[str, _Attendance] = {}
        self._beaten_at = 0.0

    def start(self) -> None:
        if self._at_once:
            # Each operation's event loop takes three files, and the usual limit is a thousand.
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
            for worker in self._jobs.workers():
                if is_dead(worker.partition(" ")[2]):
                    self._jobs.release_all_of(worker)
            self._thread.start()
            self._timer.start()

    def enqueue(self, stack_id: str, connection: Connection) -> None:
        self._jobs.add(connection, stack_id)

    def wake(self, stack_id: str, plan: object = None) -> None:
        if plan and self.is_working():
            self._supervisor.plans.keep(stack_id, plan)
        self._woken.set()

    def stop(self) -> None:
        self._timer.stop()
        self._supervisor.end()
        self._woken.set()
        self._supervisor.hand_back_until_ended(self._thread)

    def is_working(self) -> bool:
        return self._thread.is_alive()

    def _work(self) -> None:
        while not self._supervisor.is_over:
            self._woken.clear()
            self._supervisor.plans.drop_old()
            try:
                self._beat()
                has_backlog = self._begin_jobs()
            except StoreError as error:
                note("the store is away", logging.WARNING, cause=str(error))
                time.sleep(1)
                continue
            # Other processes cannot wake this one, since a pooler would lose their notifications.
            is_alone = self._database.is_sqlite and not has_backlog
            self._woken.wait(self._stall_seconds / 5 if is_alone else _POLL_SECONDS)
        for one in list(self._attended.values()):
            one.thread.join()
        with suppress(StoreError):
            self._jobs.release_all_of(self._name)

    def _beat(self) -> None:
        if self._attended and time.monotonic() - self._beaten_at > self._stall_seconds / 6:
            self._jobs.keep(list(self._attended))
            self._beaten_at = time.monotonic()

    def _begin_jobs(self) -> bool:
        """Whether some must wait. A project with nothing at work never waits for another's."""
        attended, now = list(self._attended.values()), time.monotonic()
        under_way = Counter(one.owner for one in attended)
        busy = Counter(one.owner for one in attended if now - one.work.heard < _BUSY_SECONDS)
        free = self._jobs.free(_BUSY_PER_PROJECT + 1)
        has_backlog = False
        for job in sorted(free, key=lambda job: busy[job.owner]):
            has_slot = busy.total() < self._at_once and busy[job.owner] < _BUSY_PER_PROJECT
            is_full = under_way[job.owner] >= OPERATIONS_PER_PROJECT
            if is_full or job.stack_id in self._attended or (busy[job.owner] and not has_slot):
                has_backlog = True
            elif added_at := self._jobs.claim(job.stack_id):
                self._begin(job, added_at)
                busy[job.owner] += 1
                under_way[job.owner] += 1
        return has_backlog

    def _begin(self, job: Job, added_at: float) -> None:
        work = Work()
        thread = threading.Thread(target=self._attend, args=(job, work, added_at), name="operation")
        self._attended[job.stack_id] = _Attendance(job.owner, work, thread)
        try:
            thread.start()
        except RuntimeError as error:  # The job then stalls, and is looked at again.
            del self._attended[job.stack_id]
            note("an operation could not begin", logging.ERROR, cause=str(error))

    def _attend(self, job: Job, work: Work, added_at: float | None) -> None:
        try:
            with suppress(StoreError):  # The job then stalls, and is looked at again.
                while added_at and self._supervisor.see_through(job.stack_id, work):
                    added_at = self._jobs.finish(job.stack_id, added_at)
        finally:
            del self._attended[job.stack_id]
            self._woken.set()
