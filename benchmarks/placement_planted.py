"""Stacks with rules, each generated around a placement that fills some hosts' vCPUs exactly.

So the fewest hosts are known without a solver. A stack that does not fit is such a stack with one
more group, which a count refutes.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from placement_cases import RESOURCES, Case

from hotseat.placement.model import (
    Allowed,
    Apart,
    Exclusive,
    Host,
    Level,
    Origin,
    Problem,
    Rule,
    Server,
    Together,
    quorum_limit,
)


class Size(NamedTuple):
    racks: int
    hosts_per_rack: int
    vcpus: int
    largest_group: int


SIZES = {
    "small": Size(3, 3, 16, 3),
    "medium": Size(9, 6, 24, 8),
    "large": Size(51, 20, 64, 30),
    "huge": Size(255, 40, 64, 100),
}
RULES = ("anti-affinity", "racks apart", "quorum", "one host", "one rack", "zone", "exclusive")
FITTING = (*RULES, "mixed", "full")
"""The last two mix all the rules. `full` fills every host, and the others four in five."""
REFUTABLE = ("too few racks", "too few vCPUs", "together and apart")
FLAVOR_VCPUS = (2, 4, 4, 8, 8, 16)
RAM_MB_PER_VCPU = (1024, 2048, 4096)


def planted_case(size: str, family: str, seed: int) -> Case:
    name = f"{family}, {size}, seed {seed}"
    planting = _Planting(SIZES[size], Random(name), 1 if family == "full" else 0.8)
    while planting.open_hosts:
        planting.add_group(family if family in RULES else planting.chance.choice(RULES))
    if family in REFUTABLE:
        planting.spoil(family)
    planting.chance.shuffle(planting.groups)
    servers = [server for group in planting.groups for server in group]
    problem = Problem(planting.hosts, servers, planting.rules)
    return Case(name, problem, len(planting.free) if family in FITTING else None)


class _Planting:
    def __init__(self, size: Size, chance: Random, share: float) -> None:
        self.size, self.chance = size, chance
        self.flavors: dict[tuple[int, int], dict[str, int]] = {}
        total = self.flavor(size.vcpus, max(RAM_MB_PER_VCPU))
        self.hosts = [
            Host(f"h{rack}-{n}", total, total, {}, f"r{rack}", f"c{rack % 3}", f"z{rack % 3}")
            for rack in range(size.racks)
            for n in range(size.hosts_per_rack)
        ]
        self.zones = {
            zone: frozenset(host.name for host in self.hosts if host.zone == zone)
            for zone in ("z0", "z1", "z2")
        }
        self.open_hosts = chance.sample(self.hosts, round(share * len(self.hosts)))
        """The planted hosts that have vCPUs left."""
        self.free = {host.name: size.vcpus for host in self.open_hosts}
        self.groups: list[list[Server]] = []
        self.rules: list[Rule] = []

    def flavor(self, vcpus: int, ram_mb_each: int) -> dict[str, int]:
        demand = dict(zip(RESOURCES, (vcpus, vcpus * ram_mb_each, vcpus * 20), strict=True))
        return self.flavors.setdefault((vcpus, ram_mb_each), demand)

    def add_group(self, rule: str) -> None:
        self.chance.shuffle(self.open_hosts)
        first, count = self.open_hosts[0], self.chance.randint(2, self.size.largest_group)
        room = self.free[first.name]
        vcpus = self.chance.choice([n for n in FLAVOR_VCPUS if n <= min(room, self.size.vcpus / 2)])
        if rule == "exclusive" and (room < self.size.vcpus or room % vcpus):
            rule = "none"
        seats = list(self._seats(rule, first, vcpus, count))
        keys, origin = self._servers(len(seats), vcpus)
        for host in seats:
            self.free[host.name] -= vcpus
        self.open_hosts = [host for host in self.open_hosts if self.free[host.name]]
        members = [[key] for key in keys]
        match rule:
            case "anti-affinity" | "racks apart":
                level = Level.HOST if rule == "anti-affinity" else Level.RACK
                self.rules.append(Apart(level, members, origin))
            case "quorum":
                limit = quorum_limit(len(keys))
                self.rules.append(Apart(Level.RACK, members, origin, limit, quorum=True))
            case "one host" | "one rack":
                level = Level.HOST if rule == "one host" else Level.RACK
                self.rules.append(Together(level, keys, origin))
            case "zone":
                self.rules.append(Allowed(self.zones[first.zone], keys, origin, "its zone"))
            case "exclusive":
                self.rules.append(Exclusive(Level.HOST, origin.address, keys, origin))

    def _seats(self, rule: str, first: Host, vcpus: int, count: int) -> Iterator[Host]:
        """The planted host of each member."""
        if rule in ("one host", "exclusive"):
            fitting = self.free[first.name] // vcpus
            yield from [first] * (fitting if rule == "exclusive" else min(fitting, count, 3))
            return
        hosts = [host for host in self.open_hosts if self.free[host.name] >= vcpus]
        if rule in ("racks apart", "quorum"):
            hosts = list({host.rack: host for host in hosts}.values())
        elif rule in ("one rack", "zone"):
            level = Level.RACK if rule == "one rack" else Level.ZONE
            hosts = [host for host in hosts if host.domain(level) == first.domain(level)]
        yield from hosts[:count]

    def _servers(self, count: int, vcpus: int) -> tuple[list[str], Origin]:
        origin = Origin(f"g{len(self.groups)}")
        demand = self.flavor(vcpus, self.chance.choice(RAM_MB_PER_VCPU))
        self.groups.append([Server(f"{origin.address}/{n}", demand, origin) for n in range(count)])
        return [server.key for server in self.groups[-1]], origin

    def spoil(self, how: str) -> None:
        if how == "too few vCPUs":
            self._servers((len(self.hosts) - len(self.free)) * self.size.vcpus // 2 + 1, 2)
            return
        keys, origin = self._servers(self.size.racks + 1 if how == "too few racks" else 2, 2)
        self.rules.append(Apart(Level.RACK, [[key] for key in keys], origin))
        if how == "together and apart":
            self.rules.append(Together(Level.HOST, keys, Origin(f"{origin.address}-together")))
