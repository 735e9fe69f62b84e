"""Finds how far the cloud has drifted from a stack, and for Heat's `check` writes that down."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hotseat.address import Address, natural_order
from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.cloud.drift import drifts_in, read_surely
from hotseat.engine.stacks.edit import edit
from hotseat.engine.workspace import Workspace
from hotseat.execution.host_holds import keep_holds, may_hold
from hotseat.execution.run import Run
from hotseat.execution.supervision import announce, conclude
from hotseat.placement.verify import violations
from hotseat.placement.wording import listed
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.regions import regions_of
from hotseat.plan.evaluate.secrets import secrets_of
from hotseat.plan.graph import Drift
from hotseat.plan.rules.seats import problem_of
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import Record, State, Verb
from hotseat.store.lease import StackBusy, is_running
from hotseat.store.model import Stack
from hotseat.template.secrecy import scalars


@dataclass(frozen=True, slots=True)
class Deviation:
    address: str
    kind: str
    """`gone`, `failed`, `in error`, `unseen`, `changed`, `moved`, `rule broken` or `unheld`."""
    message: str


@dataclass(frozen=True, slots=True)
class Checkup:
    deviations: Sequence[Deviation]
    repairs: Sequence[dict[str, str]]
    """The fewest moves that mend the broken rules: `server`, `from` and `to`."""


def check(workspace: Workspace, stack: Stack) -> Checkup:
    """Find drift. It changes nothing, but for the holds on the stack's exclusive hosts."""
    cloud = workspace.cloud_of(stack)
    records = [record for record in workspace.store.records(stack.id) if not record.retired]
    objects = read_surely(cloud, records)
    drifts, found = drifts_in(objects, records), []
    known = {value for r in records for value in (r.physical_id, *scalars(r.properties))}
    known |= {part.id for record in records for part in record.parts.values()}
    for record in sorted(records, key=lambda record: natural_order(record.address)):
        drift = drifts.get(record.token, Drift())
        marked = record.failed and record.verb is Verb.CHECK and not record.failed_check
        if drift.missing:
            found.append(Deviation(record.address, "gone", "it is missing from the cloud"))
        elif drift.fault or marked:
            found.append(Deviation(record.address, "failed", drift.fault or record.reason))
        elif drift.trouble:
            spared = "it may still serve, so it is replaced only if it is marked unhealthy"
            found.append(Deviation(record.address, "in error", f"{drift.trouble}; {spared}"))
        elif drift.unseen:
            found.append(Deviation(record.address, "unseen", drift.unseen))
        for name, value in drift.changed.items():
            was = record.properties.get(name)
            values = "differs" if name in record.hidden else f"is {value!r}, not {was!r}"
            is_property = name in type_of(record).properties
            message = f"{name} {values}" if is_property else str(value)
            found.append(Deviation(record.address, "changed", message))
        if (seen := objects.get(record.token)) and not (
            drift.unseen or drift.missing or record.never_created
        ):
            remarks = type_of(record).remarks(record, seen, known.__contains__)
            found += [Deviation(record.address, "changed", remark) for remark in remarks]
    repairs: list[dict[str, str]] = []
    for region in regions_of(records):
        placement = _check_placement(workspace, stack, region, records)
        found += placement.deviations
        repairs += placement.repairs
    redact = secrets_of(records, stack.hidden_values).redact
    return Checkup([replace(d, message=redact(d.message)) for d in found], repairs)


def _check_placement(
    workspace: Workspace, stack: Stack, region: str | None, records: Sequence[Record]
) -> Checkup:
    cloud, found = workspace.cloud_of(stack).in_region(region), []
    capacity = survey_capacity(workspace, cloud, stack.id, records)
    broken = _broken_rules(capacity, stack)
    if broken and workspace.rights.sees_all:
        # To name and move intruders, and to keep their own rules.
        capacity = survey_capacity(workspace, cloud, stack.id, records, of_everyone=True)
        broken = _broken_rules(capacity, stack)
    own = [seat for seat in capacity.seats if seat.stack_id == stack.id]
    if not is_running(stack) and may_hold(workspace.store, cloud, stack, own):
        found += _mend_holds(workspace, cloud, stack)
    found += [
        Deviation(seat.address, "moved", f"it is on {seat.host}, not on {seat.reserved_host}")
        for seat in own
        if seat.reserved_host
    ]
    return Checkup([*found, *broken], _repairs(capacity) if broken else [])


def _mend_holds(workspace: Workspace, cloud: Cloud, stack: Stack) -> list[Deviation]:
    _, hosts = keep_holds(workspace.store, cloud, stack)
    if not hosts:
        return []
    where = listed(hosts) if workspace.rights.sees_all else "an exclusive host"
    return [Deviation("", "unheld", f"{where} had room for others, which is held now")]


def _broken_rules(capacity: Capacity, stack: Stack) -> list[Deviation]:
    if not capacity.inventory.hosts:
        return []
    own = {seat.key for seat in capacity.seats if seat.stack_id == stack.id}
    return [
        Deviation(v.rule.origin.address, "rule broken", f"{v.message}: {', '.join(v.servers[:8])}")
        for v in violations(problem_of(capacity.inventory, capacity.seats), {}, strict=True)
        if v.rule and not own.isdisjoint(v.servers)
    ]


def _repairs(capacity: Capacity) -> list[dict[str, str]]:
    from hotseat.plan.schedule.repairs import mending_moves

    problem = problem_of(capacity.inventory, capacity.seats)
    return [
        {"server": m.server, "from": m.source, "to": m.target}
        for m in mending_moves(problem, capacity.seats, particulars=capacity.particulars)
    ]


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
        run.stack.operation = stack.operation.then(Verb.CHECK)
        announce(run)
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
