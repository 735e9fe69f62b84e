"""A plan as a list of changes that can be shown: every depth, every cause, and no secret."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hotseat.address import Address, natural_order
from hotseat.clouds.kinds import Kind
from hotseat.plan.evaluate.secrets import given_secrets
from hotseat.plan.foresight import Foresight
from hotseat.plan.graph import Action, Cause, Drift, Node
from hotseat.plan.handover.holders import Held
from hotseat.plan.handover.releases import Release
from hotseat.plan.losses import undecided
from hotseat.plan.planner import Plan
from hotseat.plan.renames import likely_renames
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.resources.base import Effect
from hotseat.resources.container import Container, Group
from hotseat.resources.holdings import FREE
from hotseat.resources.record import Record
from hotseat.template.secrecy import HIDDEN, is_distinct, masked
from hotseat.template.values import Unknown, Value

TAKEN_UP = "its creation is taken up where it stopped"
_EFFECTS = {Effect.NONE: "record", Effect.UPDATE: "update", Effect.INTERRUPT: "interrupt"}


@dataclass(frozen=True, slots=True)
class Difference:
    property: str
    old: Value
    new: Value
    effect: str
    """`record`, `update`, `interrupt` or `replace`; of a parameter or output, `add` or `remove`."""
    follows: str | None = None
    """The resource whose change this one is a knock-on of."""


@dataclass(frozen=True, slots=True)
class Change:
    address: Address
    action: Action
    type: str
    certain: bool = True
    """False where a value that is not known yet may turn out to be the same."""
    host: str | None = None
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    destroys: bool = False
    """Whether something that exists is, or may be, deleted."""
    interrupts: bool = False
    """Whether it is out of service for a while."""
    is_taken_up: bool = False
    """Whether an earlier run began to create it."""
    region: str | None = None


def list_changes(schedule: Schedule) -> list[Change]:
    """In the order of the build, with deletions last."""
    plan = schedule.plan
    releases, foresight = _by_token(schedule), Foresight(plan)
    changes = []
    for node in plan.nodes:
        if node.action is not Action.KEEP:
            change = _change(schedule, node, foresight)
            change = replace(change, region=node.planned.region) if node.planned.region else change
            release = releases.get(node.record.token) if node.record else None
            changes.append(_interrupted(plan, change, release))
    for record in sorted(undecided(plan), key=lambda record: natural_order(record.address)):
        if (own := plan.lookups.nodes.get(record.address)) is None or own.record is not record:
            note = "it is in a part that is planned later, and may then be replaced or deleted"
            uncertain = Change(record.address, Action.REPLACE, record.type, False, record.host)
            change = replace(uncertain, notes=[note], destroys=True, region=record.region)
            changes.append(_interrupted(plan, change, releases.get(record.token)))
    spares = [node.spare for node in plan.nodes if node.spare]
    for node in (inner for spare in spares for inner in spare.walk()):
        note = "it only stands in during the roll"
        planned = node.planned
        change = Change(
            node.address, Action.DELETE, planned.type, notes=[note], region=planned.region
        )
        changes.append(replace(change, destroys=_is_worth_asking(plan, node.record)))
    removed = sorted(plan.removed, key=lambda record: natural_order(record.address))
    renames = likely_renames(plan)
    for record in removed:
        change = _removal(plan, record, renames.get(record.token))
        changes.append(_interrupted(plan, change, releases.get(record.token)))
    return changes


def _by_token(schedule: Schedule) -> dict[str, Release]:
    found: dict[str, Release] = {}
    pending = [release for own in schedule.releases.values() for release in own]
    while pending:
        if (release := pending.pop()).record.token not in found:
            found[release.record.token] = release
            pending += release.first
    return found


def _interrupted(plan: Plan, change: Change, release: Release | None) -> Change:
    if release is None or release.record.never_created or change.action is Action.CREATE:
        return change
    if release.deletes:
        note = f"deleted first, since {release.why}"
    else:
        holders = plan.parts[release.record.region].handovers.holders
        held = dict.fromkeys(holders.words(Held(release.record, one)) for one in release.holdings)
        when = "interrupted: it" if change.action is Action.UPDATE else "first it"
        when = "first the old one" if change.action is Action.REPLACE else when
        note = f"{when} lets go of {' and '.join(held)}, since {release.why}"
        drawn = (one.slot for one in holders.taking.get(change.address, ()) if one.slot)
        if change.action is Action.UPDATE and any(slot.value is FREE for slot in drawn):
            note += "; it takes that address back if it can, and otherwise another"
    notes = [*change.notes, plan.context.view.secrets.redact(note)]
    return replace(change, notes=notes, interrupts=True)


def _change(schedule: Schedule, node: Node, foresight: Foresight) -> Change:
    plan = schedule.plan
    seat, old, redact = plan.seats.get(node), node.record, plan.context.view.secrets.redact
    host = seat.host if seat and seat.is_pinned else None
    if old is None and not node.deferred and not schedule.batches.get(node):
        return Change(node.address, node.action, node.planned.type, host=host)
    notes = [redact(cause.note) for cause in node.causes if cause.note]
    notes += _notes(schedule, node)
    if old and node.action is Action.REPLACE:
        notes += _lost_data(plan, old)
    hidden = {*node.planned.hidden, *(old.hidden if old else ())}
    differences = [
        replace(difference, new=foresight.shown(difference.new))
        for cause in node.causes
        if cause.property and (cause.old, cause.new) != (None, None)
        for difference in _differences(plan, node, cause, cause.property in hidden)
    ]
    is_open = old is not None and node.deferred and not isinstance(node.type, Container)
    return Change(
        node.address,
        Action.REPLACE if is_open else node.action,
        node.planned.type,
        certain=node.action is Action.CREATE
        or (not node.deferred and (node.certain or not node.causes)),
        host=host,
        differences=differences,
        notes=notes,
        interrupts=node.interrupts,
        is_taken_up=_is_taken_up(node),
        destroys=(node.action is Action.REPLACE or bool(node.deferred))
        and _is_worth_asking(plan, old),
    )


def _is_worth_asking(plan: Plan, record: Record | None) -> bool:
    """Not for a creation that made nothing, or something that never worked."""
    if record is None or not record.never_created:
        return record is not None
    return bool(record.parts) and not plan.state.drifts.get(record.token, Drift()).is_lost


def _is_taken_up(node: Node) -> bool:
    return node.action is Action.CREATE and node.record is not None and not node.replaces


def _notes(schedule: Schedule, node: Node) -> Iterator[str]:
    if node.deferred:
        yield f"{node.deferred} is not known yet, so it is planned when it is"
    if _is_taken_up(node):
        yield TAKEN_UP
    own = node.record.token if node.record else None
    sooner = (r for r in schedule.releases.get(node.address, ()) if r.deletes)
    others = [one.record.address for one in sooner if one.record.token != own]
    if others and node.action is not Action.UPDATE:
        yield f"made once these old resources are gone: {', '.join(dict.fromkeys(others))}"
    every = schedule.batches.get(node, ())
    rolling = [batch for batch in every if batch.rolls]
    if batches := rolling or (every if len(every) > 1 else []):
        size, count = max(len(batch.members) for batch in batches), len(batches)
        verb = "changes" if rolling else "is made"
        yield f"it {verb} in {count} batch{'es' * (count > 1)} of at most {size}"


def _differences(plan: Plan, node: Node, cause: Cause, hidden: bool) -> Iterator[Difference]:
    assert cause.property is not None
    effect = _EFFECTS.get(cause.effect, "replace")
    # A container's members show their own differences, and say better which of them are secret.
    if hidden and isinstance(node.type, Container) and node.children:
        return
    if hidden:
        yield Difference(cause.property, HIDDEN, HIDDEN, effect, _cause_of(plan, node, cause.new))
    elif not (
        isinstance(node.type, Group) and node.children and cause.property in node.type.definition
    ):
        # The cloud's own value, after drift, may quote a secret of another resource.
        secrets = list(filter(is_distinct, given_secrets(node.record or node.planned)))
        for path, old, new in _leaves(cause.property, masked(cause.old, secrets), cause.new):
            yield Difference(path, old, new, effect, _cause_of(plan, node, new))


def _leaves(path: str, old: Value, new: Value) -> Iterator[tuple[str, Value, Value]]:
    """The smallest parts that differ."""
    if isinstance(old, dict) and isinstance(new, dict) and old != new:
        for key in dict.fromkeys((*new, *old)):
            if old.get(key) != new.get(key):
                yield from _leaves(f"{path}.{key}", old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and old != new:
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            if before != after:
                yield from _leaves(f"{path}[{index}]", before, after)
    else:
        yield path, old, new


def _cause_of(plan: Plan, node: Node, value: Value) -> str | None:
    if not isinstance(value, Unknown):
        return None
    if value.id_of:
        return value.id_of
    for address in node.address.lineage():
        sources = (
            plan.lookups.nodes[read]
            for read in plan.lookups.nodes[address].reads
            if read in plan.lookups.nodes
        )
        if changing := [source.address for source in sources if source.action is not Action.KEEP]:
            return ", ".join(changing)
    return None


def _removal(plan: Plan, record: Record, renamed_to: Address | None) -> Change:
    notes = ["it was replaced earlier"] if record.retired else []
    group = plan.lookups.nodes.get(record.address.parent)
    if group and group.roster and (why := group.roster.leaving.get(record.address.name)):
        notes.append(why)
    if record.external or _is_retained(plan, record):
        notes.append("it is only forgotten, and stays in the cloud")
    notes += _lost_data(plan, record)
    if renamed_to:
        command = shlex.join(
            ["hotseat", "rename", plan.request.stack_name, record.address, renamed_to]
        )
        notes.append(f"if {renamed_to} is its new name, `{command}` keeps it")
    return Change(
        record.address,
        Action.DELETE,
        record.type,
        host=record.host,
        notes=notes,
        destroys=True,
        region=record.region,
    )


def _is_retained(plan: Plan, record: Record) -> bool:
    return record.token in plan.parts[record.region].handovers.holders.retained


def _lost_data(plan: Plan, record: Record) -> Iterator[str]:
    is_kept = record.deletion_policy != "Delete" or _is_retained(plan, record)
    kinds = (Kind(part.kind) for part in record.parts.values())
    holder = next((kind for kind in kinds if kind.spec.holds_data), None)
    if holder and not is_kept and _is_worth_asking(plan, record):
        yield f"all data {'on' if holder is Kind.VOLUME else 'in'} the {holder.noun} would be lost"
