"""What a service does unasked: alarms, schedules and healing."""

import logging
import threading

from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.access.tenants import Tenants
from hotseat.engine.dispatch import Dispatcher
from hotseat.engine.signals import alarms
from hotseat.engine.stacks import heal
from hotseat.engine.stacks.plan import Refused
from hotseat.store.model import StoreError
from hotseat.worker.logs import log, note

PERIOD_SECONDS = 10


def run_periodic_work(tenants: Tenants, dispatcher: Dispatcher) -> None:
    """One stack's fault stops the work on no other."""
    for stack in tenants.store.stacks():
        try:
            tenants.drop_spent_credentials(stack)  # In case its runner died before it could.
            workspace = tenants.workspace_of(stack, dispatcher)
            alarms.evaluate(workspace, stack, only_due=True)
            if heal.is_wanted(stack):
                heal.heal(workspace, workspace.stack(stack.id))
        except (CannotProceed, CloudError, InvalidInput, Refused) as error:
            note("periodic work was not done", logging.WARNING, stack=stack.id, cause=str(error))
        except Exception:  # noqa: BLE001 - the edge of a job
            log.exception("periodic work failed", extra={"fields": {"stack": stack.id}})


class PeriodicTimer(threading.Thread):
    """For a lone server, which has no queue to do it."""

    def __init__(self, tenants: Tenants, dispatcher: Dispatcher) -> None:
        super().__init__(name="periodic", daemon=True)
        self._tenants, self._dispatcher, self._over = tenants, dispatcher, threading.Event()

    def run(self) -> None:
        while not self._over.wait(PERIOD_SECONDS):
            try:
                run_periodic_work(self._tenants, self._dispatcher)
            except StoreError as error:
                note("the store is away", logging.WARNING, cause=str(error))

    def stop(self) -> None:
        self._over.set()
        if self.is_alive():
            self.join()
