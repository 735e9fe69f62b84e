"""A stack as it is shown: its resources, its outputs, and how its groups have grown."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from hotseat.address import Address, natural_order
from hotseat.clouds.interface import CloudError
from hotseat.engine.cloud.drift import read_objects
from hotseat.engine.views.scopes import StackTree
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.secrets import secrets_of, shown_id
from hotseat.resources.base import ResourceType
from hotseat.resources.container import Group, ScalingGroup
from hotseat.resources.record import Record
from hotseat.store.lease import as_it_is
from hotseat.store.model import Event, Stack
from hotseat.template.secrecy import HIDDEN, masked


def timestamp(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if seconds else None


def summary(stack: Stack) -> dict[str, Any]:
    stack = as_it_is(stack)
    return {
        "name": stack.name,
        "id": stack.id,
        "status": stack.status,
        "status_reason": stack.reason,
        "cloud": stack.cloud,
        "created_at": timestamp(stack.created_at),
        "updated_at": timestamp(stack.updated_at),
    }


def event_json(event: Event, *, is_admin: bool = True) -> dict[str, Any]:
    event = event.for_admin() if is_admin else event
    fields = {name: getattr(event, name) for name in Event.__slots__ if name != "admin_reason"}
    return fields | {"time": timestamp(event.time)}


def stack_view(workspace: Workspace, stack: Stack) -> dict[str, Any]:
    records = [record for record in workspace.store.records(stack.id) if not record.retired]
    records.sort(key=lambda record: natural_order(record.address))
    reports = _reports(workspace, stack, records)
    secrets = secrets_of(records, stack.hidden_values).known if reports else ()
    return summary(stack) | {
        "description": stack.description,
        "parameters": stack.parameters | dict.fromkeys(stack.hidden_parameters, HIDDEN),
        "outputs": stack.outputs,
        "output_errors": stack.output_errors,
        "resources": [
            _entry(record) | masked(reports.get(record.token, {}), secrets) for record in records
        ],
    }


def _entry(record: Record) -> dict[str, Any]:
    return {
        "address": record.address,
        "type": record.type,
        "status": record.status,
        "status_reason": record.reason,
        "physical_id": shown_id(record),
        "host": record.host,
        "hook": record.hook,
    }


def _reports(workspace: Workspace, stack: Stack, records: Sequence[Record]) -> dict[str, Any]:
    """Live facts. The cloud is asked only if some type has any, and may be out of reach."""
    live = [r for r in records if type(type_of(r)).report is not ResourceType.report]
    with suppress(CloudError):
        objects = read_objects(workspace.cloud_of(stack), live) if live else {}
        return {
            r.token: type_of(r).report(r, found) for r in live if (found := objects.get(r.token))
        }
    return {}


_MOST_POINTS = 500


def overview(workspace: Workspace, stack: Stack) -> dict[str, Any]:
    """What `show` says, without hidden outputs, and with each resource's dependencies."""
    document = stack_view(workspace, stack)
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
