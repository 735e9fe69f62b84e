"""What a cloud still has room for, and which failures it would survive."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.cloud.occupancy import Occupancy
from hotseat.engine.results.hosts import (
    Addition,
    CapacityView,
    FlavorRoom,
    Stranded,
    Survival,
    verdict_of,
)
from hotseat.inventory.conditions import Conditions
from hotseat.inventory.guest import Unbootable, guest_of
from hotseat.inventory.matching import DEFAULT_ZONE
from hotseat.inventory.model import Flavor, Inventory
from hotseat.inventory.profile import Profiler
from hotseat.placement.analysis.loss import fatal_losses
from hotseat.placement.analysis.room import Newcomer, room_for
from hotseat.placement.analysis.usage import usage
from hotseat.placement.model import Host, Infeasible, Level
from hotseat.placement.numa.model import Claim
from hotseat.plan.rules.exclusive_hosts import exclusive_hosts
from hotseat.plan.rules.seats import problem_of
from hotseat.plan.schedule.eligibility import passed_over


def capacity_of(occupancy: Occupancy, names: Sequence[str], time_limit: float) -> CapacityView:
    inventory = occupancy.capacity.inventory
    flavors = [_flavor(inventory, name) for name in names or inventory.flavors]
    newcomers = list(_newcomers(occupancy, flavors))
    rooms = room_for(occupancy.problem, newcomers)
    zones = {host.name: host.zone or DEFAULT_ZONE for host in inventory.hosts}
    levels = [Level.HOST, *[Level.RACK] * any(host.rack for host in inventory.hosts)]
    return {
        "flavors": {f.name: _by_zone(room, zones) for f, room in zip(flavors, rooms, strict=True)},
        "demands": {f.name: dict(n.demand) for f, n in zip(flavors, newcomers, strict=True)},
        "stranded": _stranded(occupancy, newcomers, {host for room in rooms for host in room}),
        "survival": [_survival(occupancy, level, time_limit / len(levels)) for level in levels],
        "unseen": occupancy.blind_spots(),
    }


def _flavor(inventory: Inventory, name: str) -> Flavor:
    if flavor := inventory.flavor(name):
        return flavor
    hint = did_you_mean(name, inventory.flavors)
    raise InvalidInput.because(f"there is no flavor {name!r}", hint=hint)


def _newcomers(occupancy: Occupancy, flavors: Sequence[Flavor]) -> Iterator[Newcomer]:
    inventory = occupancy.capacity.inventory
    profiler, conditions = Profiler(inventory), Conditions(inventory)
    for flavor in flavors:
        hosts, guest = frozenset(host.name for host in inventory.hosts), None
        try:
            guest = guest_of(flavor, {})
        except Unbootable:
            hosts = frozenset()
        demand = profiler.demand(flavor, guest, boots_from_volume=False)
        profile = profiler.profile(
            flavor, {}, "", boots_from_volume=False, names_zone=True, guest=guest
        )
        profile = replace(profile, project_id=None)  # The room is counted for any project.
        hosts = hosts.intersection(*(condition.hosts for condition in conditions.facts(profile)))
        yield Newcomer(demand, guest, hosts - passed_over(occupancy.capacity, demand, profile))


def _by_zone(room: Mapping[str, int], zones: Mapping[str, str]) -> FlavorRoom:
    found = dict.fromkeys(sorted(set(zones.values())), 0)
    for host, count in room.items():
        found[zones[host]] += count
    return {"fits": sum(room.values()), "zones": found}


def _stranded(
    occupancy: Occupancy, newcomers: Sequence[Newcomer], roomy: set[str]
) -> list[Stranded]:
    """A host's lack is what keeps out the flavor that comes nearest to fitting."""
    found: dict[str, Stranded] = {}
    roomy = roomy.union(exclusive_hosts(occupancy.problem.hosts, occupancy.capacity.seats))
    for load in usage(occupancy.problem, Level.HOST):
        (host,), free = load.hosts, load.free
        if not host.enabled or host.name in roomy or not any(free.values()):
            continue
        shares = [
            min((free.get(name, 0) / amount, name) for name, amount in one.demand.items() if amount)
            for one in newcomers
            if host.name in one.hosts and any(one.demand.values())
        ]
        share, name = max(shares, default=(1, ""))
        lack = (
            name
            if share < 1
            else "room in a cell"
            if host.topology and shares
            else "a flavor that may go there"
        )
        entry = found.setdefault(lack, {"lack": lack, "hosts": [], "free": {}})
        entry["hosts"].append(host.name)
        entry["free"] = dict(Counter(entry["free"]) + Counter(free))
    return list(found.values())


def _survival(occupancy: Occupancy, level: Level, time_limit: float) -> Survival:
    deadline = time.monotonic() + time_limit
    fatal = dict(fatal_losses(occupancy.problem, level, deadline))
    if not fatal:
        return {"level": level, "status": "placed", "worst": None, "reason": None, "add": []}
    load = {found.name: len(found.servers) for found in usage(occupancy.problem, level)}
    ranked = sorted(fatal, key=lambda name: (not isinstance(fatal[name], Infeasible), -load[name]))
    answer = fatal[ranked[0]]
    return {
        "level": level,
        "status": verdict_of(answer),
        "worst": ranked[0],
        "reason": answer.reason,
        "add": _additions(occupancy, level, ranked, deadline),
    }


def _additions(
    occupancy: Occupancy, level: Level, fatal: Sequence[str], deadline: float
) -> list[Addition] | None:
    """Copies of a lost domain's hosts, the largest first, until its servers find room."""
    inventory, added = occupancy.capacity.inventory, Counter[str]()
    problem = occupancy.problem
    for domain in fatal:
        own = [host for host in occupancy.problem.hosts if host.domain(level) == domain]
        models = iter(sorted(own, key=lambda host: -host.capacity.get("ram_mb", 0)))
        while loss := next(fatal_losses(problem, level, deadline, [domain]), None):
            if not isinstance(loss[1], Infeasible) or not (model := next(models, None)):
                return None
            inventory = _with_copy(inventory, model, level)
            problem = problem_of(inventory, occupancy.capacity.seats)
            added[model.name] += 1
    return _by_kind(inventory, added)


def _with_copy(inventory: Inventory, model: Host, level: Level) -> Inventory:
    """An empty one, in a new rack if it is to stand in for a rack."""
    name = f"\0{len(inventory.hosts)}"
    copy = replace(
        model,
        name=name,
        used={},
        rack=f"\0{model.cluster} {model.zone}" if level is Level.RACK else model.rack,
        enabled=True,
        failed=False,
        topology=model.topology and model.topology._replace(taken=Claim()),
    )
    aggregates = [
        replace(one, hosts=one.hosts | {name}) if model.name in one.hosts else one
        for one in inventory.aggregates
    ]
    traits = {**inventory.traits, name: inventory.traits.get(model.name, frozenset())}
    return replace(inventory, hosts=[*inventory.hosts, copy], aggregates=aggregates, traits=traits)


def _by_kind(inventory: Inventory, added: Mapping[str, int]) -> list[Addition]:
    alike = defaultdict(list)
    for host in (host for host in inventory.hosts if host.name in added):
        traits = inventory.traits.get(host.name)
        alike[frozenset(host.capacity.items()), host.zone, traits].append(host.name)
    return [
        {"like": names[0], "count": sum(added[name] for name in names)} for names in alike.values()
    ]
