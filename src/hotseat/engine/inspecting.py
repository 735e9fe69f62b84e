"""Looking at a stack: what it holds, and how far the cloud still agrees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from hotseat.address import natural_order
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.observing import find_drifts, read_objects, survey_capacity
from hotseat.engine.runner import as_it_is
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Problem
from hotseat.placement.verify import violations
from hotseat.plan.graph import Drift
from hotseat.plan.marks import secrets_of, shown_id
from hotseat.plan.seats import Seat, problem_of
from hotseat.plan.view import type_of
from hotseat.plan.way import Capacity
from hotseat.resources.base import ResourceType
from hotseat.resources.record import Record, Verb
from hotseat.store.model import Event, Stack
from hotseat.template.secrecy import HIDDEN, masked


def record_at(stack: Stack, records: Sequence[Record], address: str) -> Record:
    current = {str(record.address): record for record in records if not record.retired}
    if address not in current:
        hint = did_you_mean(address, current)
        raise InvalidInput.because(f"the stack {stack.name} has no resource {address!r}", hint=hint)
    return current[address]


def record_at_hook(stack: Stack, records: Sequence[Record], address: str) -> Record:
    """The one that waits there, if any does. It may be one that has been replaced already."""
    waiting = (record for record in records if record.hook and record.address == address)
    return next(waiting, None) or record_at(stack, records, address)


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


def show(workspace: Workspace, stack: Stack) -> dict[str, Any]:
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


@dataclass(frozen=True, slots=True)
class Deviation:
    address: str
    kind: str
    """`gone`, `failed`, `in error`, `unseen`, `changed`, `moved` or `rule broken`."""
    message: str


@dataclass(frozen=True, slots=True)
class Checkup:
    deviations: Sequence[Deviation]
    repairs: Sequence[dict[str, str]]
    """The fewest moves that mend the broken rules: `server`, `from` and `to`."""


def check(workspace: Workspace, stack: Stack) -> Checkup:
    """Find drift. It changes nothing."""
    cloud = workspace.cloud_of(stack)
    records = [record for record in workspace.store.records(stack.id) if not record.retired]
    drifts, found = find_drifts(cloud, records), []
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
    capacity = survey_capacity(workspace, cloud, stack.id, records)
    own = {seat.key: seat for seat in capacity.seats if seat.stack_id == stack.id}
    found += [
        Deviation(seat.address, "moved", f"it is on {seat.host}, not on {seat.reserved_host}")
        for seat in own.values()
        if seat.reserved_host
    ]
    broken, repairs = _broken_rules(capacity, own) if capacity.inventory.hosts else ([], [])
    redact = secrets_of(records, stack.hidden_values).redact
    return Checkup([replace(d, message=redact(d.message)) for d in (*found, *broken)], repairs)


def _broken_rules(
    capacity: Capacity, own: dict[str, Seat]
) -> tuple[list[Deviation], list[dict[str, str]]]:
    problem = problem_of(capacity.inventory, capacity.seats)
    broken = [
        Deviation(v.rule.origin.address, "rule broken", f"{v.message}: {', '.join(v.servers[:8])}")
        for v in violations(problem, {}, strict=True)
        if v.rule and not own.keys().isdisjoint(v.servers)
    ]
    return broken, _repairs(problem, capacity) if broken else []


def _repairs(problem: Problem, capacity: Capacity) -> list[dict[str, str]]:
    from hotseat.plan.mending import mending_moves

    return [
        {"server": m.server, "from": m.source, "to": m.target}
        for m in mending_moves(problem, capacity.seats)
    ]
