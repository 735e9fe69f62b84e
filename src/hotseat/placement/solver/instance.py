"""A problem in the solver's terms.

A *unit* is what takes a seat on one host: a new server, or several that must share a host.
Units that nothing tells apart are of one *kind*. A *tie* is a `Together` or `Apart` rule between
units. Every other rule, and all that standing servers rule out, is folded into each kind's hosts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from hotseat.placement.model import Level, Server
from hotseat.placement.solver.fleet import Domains, Fleet, Floats, HostSet

ALONE = -1
"""In place of a member's number, where the unit is all of that member."""

Tenant: TypeAlias = frozenset[str]
"""The names of a server's `Exclusive` rules; mostly none. Two tenants never share a host."""


class ExclusiveOwner(NamedTuple):
    names: Tenant = frozenset()
    claims: frozenset[tuple[Level, str]] = frozenset()

    def tolerates(self, other: "ExclusiveOwner", level: Level) -> bool:
        return all(name in other.names for claimed, name in self.claims if claimed is level)


@dataclass(slots=True, eq=False)
class Tie:
    """A `Together` has one member, which may touch only one domain.

    An `Apart` has many, and only `limit` of them may touch the same domain.
    """

    level: Level
    domains: Domains
    together: bool
    soft: bool
    size: int
    """How many members an `Apart` has, or how many servers a `Together`."""
    limit: int = 1
    partitions: bool = False
    standing: dict[int, int] = field(default_factory=dict)
    """By domain, how many members touch it already."""
    footholds: set[tuple[int, int]] = field(default_factory=set)
    """The (member, domain) pairs among those where the member also has new servers."""
    kinds: list["UnitClass"] = field(default_factory=list)


class Restriction(NamedTuple):
    hosts: HostSet
    phrase: str


@dataclass(slots=True, eq=False)
class UnitClass:
    demand: Floats
    hosts: HostSet
    """Where one unit could go, were it the only new one."""
    region: HostSet
    """The same, whatever its size: the enabled hosts that pass all its restrictions."""
    restrictions: Sequence[Restriction]
    ties: Sequence[tuple[Tie, int]]
    """With the member that the unit is part of. A unit may hold several members of one tie."""
    tenancy: ExclusiveOwner
    prefer: int | None
    units: list[int]
    setbacks: int = 0
    """How often a deal has left it with nowhere to go. Those with more are dealt sooner."""
    has_share: bool = False
    """Whether its hosts are only those of the domains that its partition has been given."""


@dataclass(frozen=True, slots=True)
class Instance:
    fleet: Fleet
    kinds: Sequence[UnitClass]
    ties: Sequence[Tie]
    kind_of: Sequence[UnitClass]
    """By unit."""
    servers_of: Sequence[Sequence[Server]]
    """By unit."""
    scale: Floats
    """By resource, the room on a typical host, to make resources comparable."""

    def servers(self, kinds: Iterable[UnitClass]) -> list[Server]:
        return [server for kind in kinds for unit in kind.units for server in self.servers_of[unit]]

    def exclusive_levels(self) -> list[Level]:
        claimed = {level for kind in self.kinds for level, _ in kind.tenancy.claims}
        return [level for level in Level if level in claimed]


def hard_ties(kinds: Iterable[UnitClass]) -> list[Tie]:
    return list(dict.fromkeys(tie for kind in kinds for tie, _ in kind.ties if not tie.soft))


def by_tenant(kinds: Iterable[UnitClass]) -> dict[Tenant, list[UnitClass]]:
    tenants: dict[Tenant, list[UnitClass]] = {}
    for kind in kinds:
        tenants.setdefault(kind.tenancy.names, []).append(kind)
    return tenants


def knots(kinds: Iterable[UnitClass]) -> list[list[UnitClass]]:
    """For each of the kinds, all that hard ties connect it with; the smallest first."""
    seen: set[UnitClass | Tie] = set()
    found = []
    for start in kinds:
        if start in seen:
            continue
        seen.add(start)
        knot = [start]
        for kind in knot:
            for tie, _ in kind.ties:
                if not tie.soft and tie not in seen:
                    knot += [other for other in tie.kinds if other not in seen]
                    seen.update(tie.kinds, [tie])
        found.append(knot)
    return sorted(found, key=len)
