"""Compares a stack's records with the objects that the cloud holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from hotseat.clouds.interface import (
    DEPENDENTS,
    IN_USE,
    UNSEEN,
    Cloud,
    CloudObject,
    NoReply,
    OutOfReach,
)
from hotseat.clouds.kinds import Kind
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Drift
from hotseat.plan.planner import Plan
from hotseat.resources.record import MAIN, Record

_UNREACHABLE = "Nova cannot reach the cell that holds it"


def read_objects(cloud: Cloud, records: Iterable[Record]) -> dict[str, CloudObject | None]:
    """By token, the main part of each record that has one; None if it is gone."""
    ids: defaultdict[tuple[str | None, str], dict[str, str]] = defaultdict(dict)
    for record in records:
        if (part := record.parts.get(MAIN)) and part.id:
            ids[record.region, part.kind][record.token] = part.id
    found: dict[str, CloudObject | None] = {}
    for (region, kind), by_token in ids.items():
        objects = _read_reachable(cloud.in_region(region), Kind(kind), list(by_token.values()))
        found |= {token: objects.get(object_id) for token, object_id in by_token.items()}
    return found


def _read_reachable(cloud: Cloud, kind: Kind, ids: Sequence[str]) -> dict[str, CloudObject]:
    try:
        return cloud.read(kind, ids)
    except OutOfReach as outage:
        unseen = {one: {"id": one, UNSEEN: _UNREACHABLE} for one in outage.ids}
        return cloud.read(kind, [one for one in ids if one not in unseen]) | unseen


def refuse_touching_unreachable(plan: Plan) -> None:
    """A cell that is down stops only a plan that would change or delete a server in it."""
    if unreachable := {t for t, drift in plan.state.drifts.items() if drift.unseen == _UNREACHABLE}:
        changed = (node.record for node in plan.nodes if node.effect and node.record)
        for record in (*changed, *plan.removed):
            if record.token in unreachable:
                raise NoReply(f"{record.address} is to change, but {_UNREACHABLE}")


def find_drifts(cloud: Cloud, records: Sequence[Record]) -> dict[str, Drift]:
    return drifts_in(read_surely(cloud, records), records)


def read_surely(cloud: Cloud, records: Sequence[Record]) -> dict[str, CloudObject | None]:
    """To be called gone has a resource made again, so that takes two answers."""
    objects = read_objects(cloud, records)
    return objects | read_objects(cloud, (r for r in records if objects.get(r.token, {}) is None))


def unsettled_in(
    objects: Mapping[str, CloudObject | None], records: Sequence[Record], drifts: Collection[str]
) -> dict[str, CloudObject]:
    """The objects that may not be as their records last saw them, or may not take every change."""
    return {
        r.token: found
        for r in records
        if (found := objects.get(r.token)) and UNSEEN not in found
        if r.released
        or r.attempted is not None
        or r.never_created
        or r.token in drifts
        or found.get(IN_USE)
        or found.get(DEPENDENTS)
        or (found.get("status") != r.shown.get("status") and type_of(r).kind is Kind.SERVER)
    }


def drifts_in(
    objects: Mapping[str, CloudObject | None], records: Sequence[Record]
) -> dict[str, Drift]:
    drifts = {}
    for record in records:
        # One that could not hand over what it held was deleted instead.
        if record.token not in objects and not (record.released and type_of(record).owns_object):
            continue
        found = objects.get(record.token)
        if found is None or type_of(record).is_anothers(record, found):
            drifts[record.token] = Drift(missing=True)
        elif UNSEEN in found:
            drifts[record.token] = Drift(unseen=found[UNSEEN])
        else:
            resource_type = type_of(record)
            fault, trouble = resource_type.fault(record, found), resource_type.trouble(found)
            changed = (
                {}
                if record.never_created or record.released
                else resource_type.drift(record, found)
            )
            if fault or trouble or changed:
                drifts[record.token] = Drift(fault=fault, trouble=trouble, changed=changed)
    return drifts
