"""A whole cloud at one moment, with the servers of all its stacks, and questions about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hotseat.address import Address, natural_order
from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.inspecting import record_at
from hotseat.engine.observing import survey_capacity
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis import loss
from hotseat.placement.analysis.explain import demand_of, explain
from hotseat.placement.analysis.usage import Usage, usage
from hotseat.placement.model import Infeasible, Level, Origin, Placed, Problem
from hotseat.plan.seats import Seat, problem_of
from hotseat.plan.view import type_of
from hotseat.plan.way import Capacity
from hotseat.resources.container import ScalingGroup
from hotseat.store.model import Stack

HOLD = "hold:"
"""Begins the token of a seat that keeps room for a server that is about to move there."""


@dataclass(frozen=True)
class Occupancy:
    """Its servers are called `stack:address`."""

    workspace: Workspace
    capacity: Capacity

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self.capacity.inventory, self.capacity.seats)

    @cached_property
    def seats(self) -> dict[str, Seat]:
        return {seat.key: seat for seat in self.capacity.seats}

    def hosts_in(self, places: Iterable[str]) -> frozenset[str]:
        """A place is a host, rack, cluster or zone; `rack:r1` tells apart two with one name."""
        named: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for host in self.capacity.inventory.hosts:
            for level in Level:
                if domain := host.domain(level):
                    for name in (domain, f"{level}:{domain}"):
                        named[name][f"{level}:{domain}"].add(host.name)
        hosts: set[str] = set()
        for place in places:
            if place not in named:
                message = f"there is no host, rack, cluster or zone {place!r}"
                hint = did_you_mean(place, named) or "`hotseat cloud map` shows them"
                raise InvalidInput.because(message, hint=hint)
            first, *others = named[place].values()
            if any(other != first for other in others):
                hint = f"write {' or '.join(named[place])}"
                raise InvalidInput.because(f"{place!r} names several things", hint=hint)
            hosts |= first
        return frozenset(hosts)


def occupancy_of(workspace: Workspace, cloud: Cloud, *, busy: Iterable[str] = ()) -> Occupancy:
    """Room that is held for moves counts only for the `busy` stacks, which are making them."""
    capacity, moving = survey_capacity(workspace, cloud), set(busy)
    if not capacity.inventory.hosts:
        raise InvalidInput.because(
            f"the cloud {cloud.name!r} does not show its hosts to this user",
            hint="this command needs the right to see hypervisors",
        )
    seats = [s for s in capacity.seats if s.stack_id in moving or not s.token.startswith(HOLD)]
    return Occupancy(workspace, replace(capacity, seats=seats))


def origin_json(origin: Origin) -> dict[str, Any]:
    at = origin.location
    return {"address": origin.address, "file": at and at.file, "line": at and at.line}


def cloud_map(occupancy: Occupancy) -> dict[str, list[dict[str, Any]]]:
    """The totals, free amounts and servers of each host, rack, cluster and zone."""
    return {
        f"{level}s": [
            _usage_json(found, level) for found in usage(occupancy.problem, level) if found.name
        ]
        for level in Level
    }


def _usage_json(found: Usage, level: Level) -> dict[str, Any]:
    amounts = {name: dict(getattr(found, name)) for name in ("total", "capacity", "used", "free")}
    entry = {"name": found.name, **amounts, "server_count": len(found.servers)}
    if level is not Level.HOST:
        return entry | {"hosts": [host.name for host in found.hosts]}
    [host] = found.hosts
    place = {name: getattr(host, name) for name in ("rack", "cluster", "zone", "enabled")}
    return entry | place | {"servers": sorted(found.servers, key=natural_order)}


def explain_host(workspace: Workspace, stack: Stack, address: str) -> dict[str, Any]:
    """Why a server is on its host. A member that holds just one server stands for it."""
    records = workspace.store.records(stack.id)
    at = record_at(stack, records, address).address
    inside = {r.token for r in records if not r.retired and r.address.within(at)}
    occupancy = occupancy_of(workspace, workspace.cloud_of(stack))
    seats = [seat for seat in occupancy.capacity.seats if seat.token in inside]
    if len(seats) != 1:
        some = sorted((seat.address for seat in seats), key=natural_order)[:3]
        hint = f"name one, such as {', '.join(some)}" if some else None
        what = f"holds {len(seats)} servers" if seats else "is no server that stands on a host"
        raise InvalidInput.because(f"{address} {what}", hint=hint)
    [seat] = seats
    found = explain(occupancy.problem, seat.key)
    host = next((host for host in occupancy.problem.hosts if host.name == found.host), None)
    return {
        "stack": stack.name,
        "address": seat.address,
        **{level.value: host and host.domain(level) for level in Level},
        "host": found.host,
        "demand": dict(seat.demand),
        "why": found.why,
        "rules": [origin_json(rule.origin) | {"asks": demand_of(rule)} for rule in found.rules],
        "ruled_out": [
            {"reason": out.reason, "rule": out.rule and out.rule.origin.address, "hosts": out.hosts}
            for out in found.ruled_out
        ],
        "alternatives": found.alternatives,
    }


def what_if(occupancy: Occupancy, places: Sequence[str], time_limit: float) -> dict[str, Any]:
    lost = loss.lose(occupancy.problem, occupancy.hosts_in(places), time_limit=time_limit)
    return {"lose": list(places), **_loss_json(occupancy, lost)}


def worst_failures(occupancy: Occupancy, time_limit: float) -> list[dict[str, Any]]:
    return [
        {"level": worst.level, "lose": [worst.domain], "undecided": worst.undecided}
        | _loss_json(occupancy, worst.loss)
        for worst in loss.worst_losses(occupancy.problem, time_limit=time_limit)
    ]


def _loss_json(occupancy: Occupancy, lost: loss.Loss) -> dict[str, Any]:
    answer = lost.recovery
    return {
        "hosts": sorted(lost.hosts, key=natural_order),
        "servers": {
            key: occupancy.seats[key].host for key in sorted(lost.servers, key=natural_order)
        },
        "majorities_lost": [
            origin_json(m.rule.origin) | {"size": len(m.rule.members), "left": m.left}
            for m in lost.minorities
        ],
        "below_min_size": list(_below_minimum(occupancy, lost.servers)),
        "status": type(answer).__name__.lower(),
        "placements": dict(answer.hosts) if isinstance(answer, Placed) else {},
        "reason": None if isinstance(answer, Placed) else answer.reason,
        "fixes": list(answer.fixes) if isinstance(answer, Infeasible) else [],
    }


def _below_minimum(occupancy: Occupancy, lost: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The scaling groups that are left too small. A member goes with any one of its servers."""
    hit: dict[str | None, set[Address]] = defaultdict(set)
    for key in lost:
        hit[occupancy.seats[key].stack_id].update(occupancy.seats[key].address.lineage())
    for stack in (stack for stack in occupancy.workspace.stacks() if stack.id in hit):
        records = [r for r in occupancy.workspace.store.records(stack.id) if not r.retired]
        sizes = Counter(record.address.rpartition("/")[0] for record in records)
        losses = Counter(address.rpartition("/")[0] for address in hit[stack.id])
        for record in records:
            if losses[record.address] and isinstance(
                resource_type := type_of(record), ScalingGroup
            ):
                size, least = sizes[record.address], resource_type.bounds(record.properties)[0]
                if (left := size - losses[record.address]) < least:
                    address = f"{stack.name}:{record.address}"
                    yield {"address": address, "size": size, "left": left, "min_size": least}
