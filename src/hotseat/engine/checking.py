"""Looks for drift and writes the verdict down, as Heat's `check` action does."""

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.engine.editing import edit
from hotseat.engine.inspecting import check
from hotseat.engine.operation import announce, conclude
from hotseat.engine.runner import StackBusy
from hotseat.engine.workshop import Run
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import State, Verb
from hotseat.store.model import Stack


def check_and_mark(workspace: Workspace, stack: Stack) -> None:
    """What is gone or broken fails the check, and so does a broken rule.

    The next update looks at the cloud again, and goes by what it finds then. What was only changed
    or moved is told in an event.
    """
    if stack.state is State.IN_PROGRESS:
        raise StackBusy(stack)
    if stack.verb in (Verb.SUSPEND, Verb.DELETE):
        raise InvalidInput.because(f"cannot check {stack.name}, which is {stack.status}")
    records = workspace.store.records(stack.id)
    deviations = check(workspace, stack).deviations
    broken = {d.address: d.message for d in deviations if d.kind in ("gone", "failed", "in error")}
    remarks = {d.address: d.message for d in deviations if d.kind in ("changed", "unseen")}

    def mark(run: Run) -> None:
        run.stack.verb = Verb.CHECK
        announce(run, State.IN_PROGRESS)
        for address, record in run.view.records.items():
            if record.state is not State.COMPLETE and not record.failed_check:
                run.give_up(f"{address}: {record.reason or record.status}")
            elif address in broken:
                record.verb = Verb.CHECK
                run.fail(record, broken[address])
                record.failed_check = True
            else:
                run.mark(record, Verb.CHECK, State.COMPLETE, remarks.get(address, ""))
        for found in deviations:
            if found.kind == "moved":
                moved = run.view.records.get(Address(found.address))
                run.journal.tell(moved, "CHECK_COMPLETE", "it has been moved", found.message)
            elif found.kind == "rule broken":
                run.give_up("a placement rule is broken", f"{found.address}: {found.message}")
        conclude(run)

    edit(workspace, stack, records, mark)
