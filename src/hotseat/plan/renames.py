"""Notices where one address goes and a like one comes, which is most likely a rename."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from hotseat.address import Address
from hotseat.plan.diff import compare
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.resources.base import Effect
from hotseat.resources.record import Record
from hotseat.template.values import Unknown, Value

_MOST_PAIRS = 10_000
"""Of one type. Beyond that, it is a redesign and no rename."""


def likely_renames(plan: Plan) -> dict[str, Address]:
    """By the token of a record that is removed, the new address that could keep its object."""
    gone = {record.address: record for record in plan.removed if not record.retired}
    by_type: defaultdict[str, tuple[list[Record], list[Node]]] = defaultdict(lambda: ([], []))
    for record in gone.values():
        if record.address.parent not in gone and _is_named_by_hand(plan, record.address):
            by_type[record.type][0].append(record)
    for node in plan.nodes if by_type else ():
        is_new = node.action is Action.CREATE and node.record is None and not node.deferred
        if is_new and node.planned.type in by_type and _is_named_by_hand(plan, node.address):
            by_type[node.planned.type][1].append(node)
    old_ids = {record.physical_id for record in gone.values()}
    renames: dict[str, Address] = {}
    for records, nodes in by_type.values():
        taken = set[Address]()
        for _, token, address in sorted(_candidates(plan, records, nodes, old_ids)):
            if token not in renames and address not in taken:
                renames[token] = address
                taken.add(address)
    return renames


def _is_named_by_hand(plan: Plan, address: Address) -> bool:
    parent = plan.lookups.nodes.get(address.parent)
    return parent is None or parent.roster is None


def _candidates(
    plan: Plan, records: list[Record], nodes: list[Node], old_ids: Collection[object]
) -> Iterator[tuple[tuple[int, float], str, Address]]:
    """Each pair whose differences an update could make, with how far apart the two are."""
    for record in records if len(records) * len(nodes) <= _MOST_PAIRS else ():
        lookups = plan.lookups.in_region(record.region)
        for node in nodes if not (record.never_created or record.external) else ():
            if node.planned.region != record.region:
                continue
            causes = [
                cause
                for cause in compare(node.type, record, node.planned.properties, lookups)
                if not _may_agree(cause.old, cause.new, old_ids)
            ]
            if all(cause.effect < Effect.REPLACE for cause in causes):
                from difflib import SequenceMatcher

                likeness = SequenceMatcher(None, record.address, node.address).ratio()
                yield (len(causes), -likeness), record.token, node.address


def _may_agree(old: Value, new: Value, old_ids: Collection[object]) -> bool:
    """What the two refer to may have been renamed along with them."""
    if isinstance(new, Unknown):
        return new.id_of is None or (isinstance(old, str) and old in old_ids)
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return all(_may_agree(old[key], new[key], old_ids) for key in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_may_agree(one, other, old_ids) for one, other in zip(old, new, strict=True))
    return bool(old == new)
