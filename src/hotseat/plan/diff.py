"""Compares one resource's definition with what stands, and decides what to do."""

from collections.abc import Iterator, Sequence

from hotseat.clouds.kinds import CONSTRAINT_KINDS
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.goal import CurrentState
from hotseat.plan.graph import Action, Cause, Drift, Node, Succession
from hotseat.resources.base import Effect, Properties, ResourceType
from hotseat.resources.container import Container
from hotseat.resources.record import MAIN, Record, State, Verb
from hotseat.template.constraints import Custom
from hotseat.template.schema import Property, ValueType
from hotseat.template.values import UNKNOWN, Unknown, Value, identical

NO_DRIFT = Drift()


def compare(
    resource_type: ResourceType,
    record: Record,
    new: Properties,
    lookups: StackLookups | None = None,
    drift: Drift = NO_DRIFT,
) -> list[Cause]:
    """A cause for each property that differs, or that an unfinished update may have changed."""
    old = record.properties | drift.changed if drift.changed else record.properties
    causes = []
    for name in dict.fromkeys((*new, *old)):
        schema, wanted = resource_type.properties.get(name), new.get(name)
        if schema is None and name in drift.changed:
            causes.append(
                Cause(resource_type.effect(name, old, new), name, note=str(drift.changed[name]))
            )
            continue
        half_done = record.attempted is not None and record.attempted.get(name) != wanted
        if half_done or _differs(schema, old.get(name), wanted, lookups):
            effect = resource_type.effect(name, old, new)
            note = f"{name} was changed outside hotseat" if name in drift.changed else None
            certain = half_done or _must_differ(old.get(name), wanted)
            causes.append(Cause(effect, name, old.get(name), wanted, certain, note))
    return causes


def _differs(schema: Property | None, old: Value, new: Value, lookups: StackLookups | None) -> bool:
    if old == new:
        # Only where any type is allowed can 1 have become true.
        return (schema is None or schema.type is ValueType.ANY) and not identical(old, new)
    if schema is None or lookups is None:
        return True
    return bool(_identities(schema, old, lookups) != _identities(schema, new, lookups))


def _identities(schema: Property, value: Value, lookups: StackLookups) -> Value:
    """`value`, with one spelling for each thing that it refers to by name or by id."""
    if isinstance(value, dict) and (keys := schema.keys):
        return {k: _identities(keys[k], v, lookups) if k in keys else v for k, v in value.items()}
    if isinstance(value, list) and schema.items:
        return [_identities(schema.items, item, lookups) for item in value]
    for constraint in schema.constraints if isinstance(value, str) else ():
        if isinstance(constraint, Custom) and constraint.name in CONSTRAINT_KINDS:
            return lookups.identity(CONSTRAINT_KINDS[constraint.name], value)
    return value


def _must_differ(old: Value, new: Value) -> bool:
    if isinstance(new, Unknown):
        return new.id_of is not None or old is None
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return any(_must_differ(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return any(map(_must_differ, old, new))
    return not identical(old, new)


def decide(
    node: Node,
    retired: Sequence[Record],
    state: CurrentState,
    lookups: StackLookups,
    *,
    forced: str | None = None,
) -> None:
    """Set the node's action. It comes with `planned` as the record of a new resource."""
    record, wanted, drifts = node.record, node.planned, state.drifts
    if record is None:
        node.action = Action.CREATE
    else:
        drift = drifts.get(record.token, NO_DRIFT)
        node.causes = _causes(node, record, drift, lookups, forced)
        if further := [*taking_back(record), *state.displaced.get(record.token, ())]:
            node.causes += [*further, Cause(Effect.REPLACE)] if record.never_created else further
        if node.effect is not Effect.REPLACE:
            carry_on(node, record)
            return
        gone = drift.missing or is_past_saving(record)
        node.action = Action.CREATE if drift.missing else Action.REPLACE
        if gone or record.never_created:
            node.succession = Succession.DELETE_FIRST
    if forced or wanted.external or isinstance(node.type, Container):
        return
    for earlier in retired:
        sound = earlier.state is State.COMPLETE and not drifts.get(earlier.token, NO_DRIFT).is_lost
        sound &= all(c.effect < Effect.REPLACE for c in state.displaced.get(earlier.token, ()))
        if sound and not _causes(node, earlier, NO_DRIFT, lookups, None):
            revive(node, earlier)
            return


def revive(node: Node, earlier: Record) -> None:
    node.revives, node.action = earlier, Action.REPLACE
    node.causes = [*node.causes, Cause(Effect.REPLACE, note="the earlier one comes back")]
    _carry_over(node.planned, earlier)


def _causes(
    node: Node,
    record: Record,
    drift: Drift,
    lookups: StackLookups,
    forced: str | None,
) -> list[Cause]:
    wanted = node.planned
    if type_of(record) is not node.type:
        return [Cause(Effect.REPLACE, "type", record.type, wanted.type)]
    if wanted.external:
        same = record.physical_id == wanted.physical_id
        cause = Cause(
            Effect.NONE if same else Effect.REPLACE, "external_id", None, wanted.physical_id
        )
        return [] if same and record.external else [cause]
    causes = compare(node.type, record, wanted.properties, lookups, drift)
    if record.external:
        # It is adopted as it is: Heat compares with nothing here, and hotseat knows no old values.
        return [Cause(Effect.NONE, "external_id", record.physical_id, None)]
    if record.never_created and causes and not isinstance(node.type, Container):
        causes.append(Cause(Effect.REPLACE, note="it was never finished"))
    if why := forced or next(_beyond_repair(node.type, record, drift), None):
        causes.append(Cause(Effect.REPLACE, note=why))
    elif record.state is not State.COMPLETE and not record.never_created:
        effect = Effect.NONE if record.failed_check else Effect.UPDATE
        causes.append(Cause(effect, note=f"it was left {record.status}"))
    return [*causes, *redescribed(record, wanted)]


def taking_back(record: Record) -> Iterator[Cause]:
    for name in record.released:
        yield Cause(Effect.UPDATE, name, note="it takes back what it had let go of")


def redescribed(record: Record, wanted: Record) -> Iterator[Cause]:
    for name in ("deletion_policy", "metadata"):
        if (old := getattr(record, name)) != (new := getattr(wanted, name)):
            yield Cause(Effect.NONE, f"resource {name}", old, new)


def is_past_saving(record: Record) -> bool:
    """Whether its deletion has begun. An irreplaceable one counts only once it is really gone."""
    stands = MAIN in record.parts and record.physical_id is not None
    return record.verb is Verb.DELETE and not (record.is_irreplaceable and stands)


def _beyond_repair(resource_type: ResourceType, record: Record, drift: Drift) -> Iterator[str]:
    if drift.missing:
        yield "it is missing from the cloud"
    if drift.fault:
        yield drift.fault
    if record.failed and record.verb is Verb.CHECK and not record.failed_check:
        yield f"it was marked unhealthy: {record.reason}"
    if isinstance(resource_type, Container):
        return
    if is_past_saving(record):
        yield "its deletion has begun"
    # A cloud object that looks sound is worth another try; nothing vouches for anything else.
    unvouched = resource_type.kind is None or (record.never_created and not record.physical_id)
    if record.failed and unvouched and not record.failed_check:
        yield f"it failed: {record.reason}"


def carry_on(node: Node, record: Record) -> None:
    """The record lives on."""
    wanted = node.planned
    if record.never_created:
        node.action = Action.CREATE
        wanted.token = record.token
        if isinstance(node.type, Container):
            wanted.physical_id, wanted.data = record.physical_id, dict(record.data)
        return
    predicted = wanted.attributes
    _carry_over(wanted, record)
    if not node.causes:
        return
    node.action = Action.UPDATE
    changed = {cause.property for cause in node.causes if cause.effect is not Effect.NONE}
    if changed and not isinstance(node.type, Container):
        stale = [
            name
            for name, attribute in node.type.attributes.items()
            if name in changed or changed.intersection(attribute.changes_with)
        ]
        wanted.attributes = record.attributes | dict.fromkeys(("show", *stale), UNKNOWN) | predicted


def _carry_over(planned: Record, record: Record) -> None:
    planned.token, planned.physical_id = record.token, record.physical_id
    planned.attributes, planned.data = record.attributes, record.data
    planned.parts, planned.host = record.parts, record.host
