"""A stack as it is shown: its resources, its outputs, and how its groups have grown."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.engine.results.stacks import (
    EventPage,
    EventView,
    GroupSize,
    HookView,
    ResourceView,
    SizeAt,
    StackHeading,
    StackOverview,
    StackSummary,
    StackView,
)
from hotseat.engine.views.scopes import StackTree
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.evaluate.secrets import shown_id
from hotseat.resources.base import ResourceType
from hotseat.resources.container import Group, ScalingGroup
from hotseat.resources.record import MAIN, Record
from hotseat.store.lease import as_it_is, is_running
from hotseat.store.model import Event, Stack
from hotseat.template.secrecy import HIDDEN, masked


def timestamp(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if seconds else None


def summary(stack: Stack) -> StackSummary:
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


def heading(stack: Stack) -> StackHeading:
    return {
        **summary(stack),
        "project": stack.owner,
        "description": stack.description,
        "revision": stack.revision,
        "operation": operation_of(stack),
    }


def operation_of(stack: Stack) -> str:
    """Only one that runs is known by its id, since 0.1.0 stored none."""
    running = stack.operation.id if as_it_is(stack).operation.is_unfinished else ""
    return _digest([running, str(stack.updated_at), stack.status])


def contents_of(tree: StackTree) -> str:
    """A running operation stands for all that it builds, so a stack can be deleted as it grows."""
    stack, records = tree.stack, sorted(tree.view.records.values(), key=lambda one: one.token)
    if as_it_is(stack).operation.is_unfinished:
        return _digest([operation_of(stack), *(r.token for r in records if _is_retained(r))])
    return _digest(f"{record.token} {_is_retained(record)}" for record in records)


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _is_retained(record: Record) -> bool:
    return record.external or record.deletion_policy == "Retain"


def event_page(
    workspace: Workspace,
    stack: Stack,
    *,
    after: int = 0,
    before: int | None = None,
    last: int | None = None,
) -> EventPage:
    """Only those who see hosts get the reasons that name them."""
    running = is_running(stack)
    events: list[EventView] = [
        {
            "time": timestamp(event.time),
            "address": event.address,
            "status": event.status,
            "reason": event.for_admin().reason if workspace.rights.sees_all else event.reason,
            "type": event.type,
            "physical_id": event.physical_id,
            "id": event.id,
        }
        for event in workspace.store.events.of(stack.id, after=after, before=before, last=last)
    ]
    return {"stack": heading(stack), "running": running, "events": events}


def hooks_waited_at(workspace: Workspace, stack: Stack) -> list[HookView]:
    """Also by resources that have been replaced, and are in no other view."""
    records = workspace.store.records(stack.id) if stack.operation.is_unfinished else ()
    return [{"address": one.address, "hook": one.hook} for one in records if one.hook]


def stack_view(workspace: Workspace, stack: Stack) -> StackView:
    """With the values of its hidden outputs."""
    return _stack_view(workspace, StackTree(workspace, stack))


def overview(workspace: Workspace, stack: Stack) -> StackOverview:
    """Without them."""
    tree = StackTree(workspace, stack)
    hidden = filter(tree.root.output_is_secret, stack.outputs)
    view = _stack_view(workspace, tree)
    view["outputs"] = stack.outputs | dict.fromkeys(hidden, HIDDEN)
    return {**view, "contents": contents_of(tree)}


def _stack_view(workspace: Workspace, tree: StackTree) -> StackView:
    stack, records = tree.stack, list(tree.view.records.values())
    resources = {record.token: _resource_view(record) for record in records}
    for token, report in _reports(workspace, stack, records).items():
        resources[token] |= masked(report, tree.view.secrets.known)
    for resource in () if workspace.rights.sees_all else resources.values():
        del resource["host"]
    return {
        **heading(stack),
        "parameters": stack.parameters | dict.fromkeys(stack.hidden_parameters, HIDDEN),
        "outputs": stack.outputs,
        "hidden_outputs": stack.hidden_outputs,
        "output_errors": stack.output_errors,
        "resources": list(resources.values()),
    }


def _resource_view(record: Record) -> ResourceView:
    view: ResourceView = {
        "address": record.address,
        "type": record.type,
        "status": record.status,
        "status_reason": record.reason,
        "physical_id": shown_id(record),
        "host": record.host,
        "hook": record.hook,
        "needs": list(record.needs),
        "retained": _is_retained(record),
    }
    if record.region:
        view["region"] = record.region
    return view


def _reports(workspace: Workspace, stack: Stack, records: Sequence[Record]) -> dict[str, Any]:
    """Live facts of balancers. The cloud may be out of reach."""
    of_balancers = (r for r in records if MAIN in r.parts and _is_octavias(r.parts[MAIN].kind))
    if not (
        live := [r for r in of_balancers if type(type_of(r)).report is not ResourceType.report]
    ):
        return {}
    from hotseat.engine.cloud.drift import read_surely
    from hotseat.resources.balancers.piece import Front

    fronts = [r.token for r in live if isinstance(type_of(r), Front)]
    try:
        objects = read_surely(workspace.cloud_of(stack), live)
    except CloudError as error:
        return {token: {"unseen": str(error)} for token in fronts}
    gone = [token for token in fronts if objects.get(token, {}) is None and not is_running(stack)]
    return {token: {"trouble": "it is gone from the cloud"} for token in gone} | {
        r.token: type_of(r).report(r, found) for r in live if (found := objects.get(r.token))
    }


def _is_octavias(kind: str) -> bool:
    """Asked first, since to ask a record's type is to import it."""
    return Kind(kind).spec.service == "octavia"


_MOST_POINTS = 500


def group_sizes(workspace: Workspace, stack: Stack) -> list[GroupSize]:
    """Each group, with its bounds if it scales, and the sizes that the stack's events tell of."""
    records = [record for record in workspace.store.records(stack.id) if not record.retired]
    groups = {r.address: r for r in records if isinstance(type_of(r), Group)}
    histories = _histories(workspace.store.events.of(stack.id), groups) if groups else {}
    found: list[GroupSize] = []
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


def _histories(events: Iterable[Event], groups: Collection[str]) -> dict[str, list[SizeAt]]:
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
