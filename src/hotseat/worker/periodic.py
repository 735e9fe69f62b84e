"""What a service does unasked: alarms, schedules and healing."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence

from hotseat.budget import give_way
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Dispatcher
from hotseat.engine.signals import alarms
from hotseat.engine.stacks import heal
from hotseat.engine.stacks.budgets import budget_of
from hotseat.engine.stacks.plan import Refused
from hotseat.resources.record import State
from hotseat.store.jobs import Jobs
from hotseat.store.model import Stack, StoreError
from hotseat.worker.logs import log, note
from hotseat.worker.shares import Shares

PERIOD_SECONDS = 10


def look_after(tenants: Tenants, dispatcher: Dispatcher, stack: Stack) -> None:
    """One stack's fault stops the work on no other."""
    try:
        tenants.drop_spent_credentials(stack)  # In case its runner died before it could.
        workspace = tenants.workspace_of(stack, dispatcher)
        alarms.evaluate(workspace, stack, only_due=True)
        if heal.is_wanted(stack):
            heal.heal(workspace, workspace.stack(stack.id))
        elif not (stack.state is State.IN_PROGRESS or alarms.has_any(workspace, stack)):
            tenants.store.mark_idle(stack)
    except (CannotProceed, CloudError, InvalidInput, Refused) as error:
        note("periodic work was not done", logging.WARNING, stack=stack.id, cause=str(error))
    except Exception:  # noqa: BLE001 - the edge of a job
        log.exception("periodic work failed", extra={"fields": {"stack": stack.id}})


class PeriodicTimer(threading.Thread):
    """One process does it for all. Each project's round has a thread, and holds up no other."""

    def __init__(
        self, tenants: Tenants, dispatcher: Dispatcher, jobs: Jobs, shares: Shares
    ) -> None:
        super().__init__(name="periodic", daemon=True)
        self._tenants, self._dispatcher, self._over = tenants, dispatcher, threading.Event()
        self._jobs, self._shares = jobs, shares
        self._rounds: dict[str, threading.Thread] = {}

    def run(self) -> None:
        while not self._over.wait(PERIOD_SECONDS):
            try:
                if self._jobs.lease("periodic work", 3 * PERIOD_SECONDS):
                    self._begin_rounds()
            except StoreError as error:
                note("the store is away", logging.WARNING, cause=str(error))
        for unfinished in self._rounds.values():
            unfinished.join()

    def _begin_rounds(self) -> None:
        self._rounds = {owner: one for owner, one in self._rounds.items() if one.is_alive()}
        by_owner = defaultdict(list)
        for stack in self._tenants.store.stacks_not_idle():
            by_owner[stack.owner].append(stack)
        for owner in by_owner.keys() - self._rounds.keys():
            self._rounds[owner] = threading.Thread(target=self._round, args=(by_owner[owner],))
            self._rounds[owner].start()

    def _round(self, stacks: Sequence[Stack]) -> None:
        for stack in stacks:
            if not self._over.is_set():
                with self._shares.working(stack.owner, budget_of(stack)):
                    give_way()
                    look_after(self._tenants, self._dispatcher, stack)

    def stop(self) -> None:
        self._over.set()
        if self.is_alive():
            self.join()
