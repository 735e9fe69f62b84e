"""A stack as a page shows it: what needs what, and how its groups have grown."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from hotseat.address import Address
from hotseat.engine.inspecting import show, timestamp
from hotseat.engine.nesting import StackTree
from hotseat.engine.workspace import Workspace
from hotseat.plan.view import type_of
from hotseat.resources.container import Group, ScalingGroup
from hotseat.store.model import Event, Stack
from hotseat.template.secrecy import HIDDEN

_MOST_POINTS = 500


def overview(workspace: Workspace, stack: Stack) -> dict[str, Any]:
    """What `show` says, without hidden outputs, and with each resource's dependencies."""
    document = show(workspace, stack)
    tree = StackTree(workspace.store, stack)
    records = tree.view.records
    for entry in document["resources"]:
        # A running operation may have deleted it between the two reads.
        record = records.get(entry["address"])
        entry["needs"] = record.needs if record else []
        entry["retained"] = bool(record and (record.external or record.deletion_policy == "Retain"))
    hidden = filter(tree.root.output_is_secret, stack.outputs)
    return document | {"outputs": stack.outputs | dict.fromkeys(hidden, HIDDEN)}


def group_sizes(workspace: Workspace, stack: Stack) -> list[dict[str, Any]]:
    """Each group, with its bounds if it scales, and the sizes that the stack's events tell of."""
    records = [record for record in workspace.store.records(stack.id) if not record.retired]
    groups = {r.address: r for r in records if isinstance(type_of(r), Group)}
    histories = _histories(workspace.store.events(stack.id), groups) if groups else {}
    found = []
    for address, record in sorted(groups.items()):
        resource_type = type_of(record)
        bounds = (
            resource_type.bounds(record.properties)
            if isinstance(resource_type, ScalingGroup)
            else (None, None)
        )
        found.append(
            {
                "address": address,
                "type": record.type,
                "size": len(record.data.get("members", ())),
                "min_size": bounds[0],
                "max_size": bounds[1],
                "history": histories.get(address, [])[-_MOST_POINTS:],
            }
        )
    return found


def _histories(events: Iterable[Event], groups: Collection[str]) -> dict[str, list[Any]]:
    """A member counts once from its creation to its deletion, also while it is replaced."""
    lives: dict[str, dict[str, set[str | None]]] = defaultdict(dict)
    sizes: dict[str, dict[str | None, int]] = defaultdict(dict)
    for event in events:
        group = Address(event.address).parent
        if group not in groups or not event.status.endswith("_COMPLETE"):
            continue
        members = lives[group]
        before, ids = len(members), members.setdefault(event.address, set())
        if event.status == "DELETE_COMPLETE":
            ids.discard(event.physical_id)
        else:
            ids.add(event.physical_id)
        if not ids:
            del members[event.address]
        if len(members) != before:
            sizes[group][timestamp(event.time)] = len(members)
    return {
        group: [{"time": time, "size": size} for time, size in points.items()]
        for group, points in sizes.items()
    }
