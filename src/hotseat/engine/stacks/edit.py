"""Changes to what is remembered about a stack, which touch nothing in the cloud."""

from collections.abc import Callable
from dataclasses import replace

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.engine.records import record_at
from hotseat.engine.workspace import Workspace
from hotseat.execution.run import Run
from hotseat.execution.supervision import operate
from hotseat.resources.record import Record, State, Verb
from hotseat.store.lease import StackBusy, is_running, this_runner, was_interrupted
from hotseat.store.model import Stack, Stale


def take_at_rest(workspace: Workspace, stack: Stack) -> Stack:
    """Become its runner, unless it has one or has changed since it was read."""
    if is_running(stack):
        raise StackBusy(stack)
    taken = replace(stack, runner=this_runner())
    try:
        workspace.store.begin(taken)
    except Stale:
        raise StackBusy(workspace.stack(stack.id)) from None
    return taken


def edit(
    workspace: Workspace, stack: Stack, records: list[Record], change: Callable[[Run], None]
) -> None:
    """Make one change, in one commit, to records that were read with the stack as given."""

    async def work(run: Run) -> None:
        run.load(records)
        change(run)

    operate(workspace, take_at_rest(workspace, stack), work, None)


def mark_unhealthy(
    workspace: Workspace, stack: Stack, address: str, reason: str, *, unhealthy: bool = True
) -> None:
    """The next update replaces it, and a scaling group removes it first."""
    records = workspace.store.records(stack.id)
    record = record_at(stack, records, address)
    if record.never_created or not (unhealthy or record.verb is Verb.CHECK):
        return
    state = State.FAILED if unhealthy else State.COMPLETE
    edit(workspace, stack, records, lambda run: run.mark(record, Verb.CHECK, state, reason))


def rename(workspace: Workspace, stack: Stack, old: str, new: str) -> int:
    """Give a resource, and all in it, another address. Gives the number of resources moved."""
    if was_interrupted(stack):
        hint = "run that command again, or `hotseat cancel`"
        raise InvalidInput.because(f"the stack's {stack.verb.lower()} was interrupted", hint=hint)
    records = workspace.store.records(stack.id)
    source, target = record_at(stack, records, old).address, Address(new)
    if not all(new.split("/")) or target.within(source):
        raise InvalidInput.because(f"{new!r} cannot be the address of {old}")
    if any(record.address.within(target) for record in records):
        raise InvalidInput.because(f"the stack {stack.name} already has a resource {new!r}")

    regions = {record.address: record.region for record in records if not record.retired}

    def region_around(address: Address) -> str | None:
        return next((regions[at] for at in address.parent.lineage() if at in regions), None)

    if region_around(source) != region_around(target):
        raise InvalidInput.because(f"{new} is in another region, and nothing moves between two")

    def moved(address: Address) -> Address:
        return Address(target + address.removeprefix(source)) if address.within(source) else address

    inside = [record for record in records if record.address.within(source)]
    tokens = {record.token for record in inside}
    seats = [seat for seat in workspace.store.seats.of(stack.id) if seat.token in tokens]

    def change(run: Run) -> None:
        for record in records:
            if record.token in tokens or any(need.within(source) for need in record.needs):
                record.address, record.needs = moved(record.address), list(map(moved, record.needs))
                run.journal.note(record)
        for seat in seats:
            run.journal.note_seat(replace(seat, address=moved(seat.address)))
        run.journal.tell(run.view.records[source], "UPDATE_COMPLETE", f"it was {source} before")

    edit(workspace, stack, records, change)
    return len(inside)
