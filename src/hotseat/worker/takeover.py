"""What a worker does with a job: it sees that the stack's operation ends, whoever runs it."""

import logging
import threading
import time
from contextlib import suppress

from hotseat.engine.access.tenants import Tenants
from hotseat.engine.stacks.budgets import budget_of
from hotseat.resources.record import State
from hotseat.store.lease import QUEUED, has_died, this_runner
from hotseat.store.model import Stack, StoreError
from hotseat.worker.fresh_plans import FreshPlans
from hotseat.worker.logs import log, note
from hotseat.worker.shares import Shares, Work

STALL_SECONDS = 30.0
MOST_TAKEOVERS = 10
"""Of one operation. Past that, it is probably what kills its workers."""
_TAKEOVERS = "takeovers"
_LOOK_SECONDS = 0.25


class Supervisor:
    def __init__(self, tenants: Tenants, stall_seconds: float, shares: Shares) -> None:
        self._tenants, self._store, self._stall_seconds = tenants, tenants.store, stall_seconds
        self._over, self._shares = threading.Event(), shares
        self.plans = FreshPlans()

    @property
    def is_over(self) -> bool:
        return self._over.is_set()

    def end(self) -> None:
        self._over.set()

    def hand_back_until_ended(self, worker: threading.Thread) -> None:
        """Fence this process's runners, which then end within a heartbeat."""
        while worker.is_alive():
            with suppress(StoreError):
                for stack in self._store.stacks_not_idle():
                    if stack.runner == this_runner() and stack.state is State.IN_PROGRESS:
                        self._store.take(stack.id, QUEUED)
            worker.join(2 * _LOOK_SECONDS)

    def see_through(self, stack_id: str, work: Work) -> bool:
        """False if this process is stopping. A runner that is alive is left to finish."""
        while not self.is_over:
            try:
                stack = self._store.stack(stack_id)
                if stack is None or stack.state is not State.IN_PROGRESS:
                    return True
                silent = time.time() - stack.heartbeat > self._stall_seconds
                if stack.runner == QUEUED or silent or has_died(stack):
                    with self._shares.working(stack.owner, budget_of(stack), work):
                        self._run(stack)
                    continue
            except StoreError as error:
                note("the store is away", logging.WARNING, stack=stack_id, cause=str(error))
            except Exception:  # noqa: BLE001 - the edge of a job
                log.exception("an operation failed", extra={"fields": {"stack": stack_id}})
            self._over.wait(_LOOK_SECONDS)
        return False

    def _run(self, stack: Stack) -> None:
        if stack.runner != QUEUED and self._count_takeover(stack) > MOST_TAKEOVERS:
            if taken := self._store.take(stack.id, this_runner()):
                self._tenants.fail(taken, f"its worker died {MOST_TAKEOVERS + 1} times")
                self._store.entries.put(_TAKEOVERS, stack.id, None)
        elif ended := self._tenants.run(stack.id, plan=self.plans.take(stack.id)):
            note("operation ended", stack=ended.id, project=ended.owner, status=ended.status)

    def _count_takeover(self, stack: Stack) -> int:
        operation = [stack.verb, stack.updated_at]
        earlier = self._store.entries.get(_TAKEOVERS, stack.id)
        count: int = earlier["count"] + 1 if earlier and earlier["of"] == operation else 1
        self._store.entries.put(_TAKEOVERS, stack.id, {"of": operation, "count": count}, stack.id)
        note("taking over", stack=stack.id, times=count)
        return count
