"""How much some units need, against how much there is. Proofs, bounds and choices rest on it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from hotseat.placement.solver.fleet import Domains, Fleet, Floats, HostSet, Mask
from hotseat.placement.solver.instance import ALONE, Tie, UnitClass, hard_ties

_PLENTY = 1e9
"""The slots on any host for a unit that needs nothing."""
_REGIONS = 32
_BLOCK_SIZES = 48


def slots(demand: Floats, room: Floats) -> Floats:
    """By host, how many such units its room takes."""
    if 0 in demand.tolist():
        demand, room = demand[demand > 0], room[demand > 0]
    found: Floats = np.minimum.reduce(room / demand[:, None], initial=_PLENTY)
    np.floor(np.maximum(found, 0, out=found), out=found)
    return found


def volume(kinds: Sequence[UnitClass]) -> Floats:
    """By resource, what all the units need."""
    counts = np.array([len(kind.units) for kind in kinds], float)
    total: Floats = np.add.reduce(np.array([kind.demand for kind in kinds]) * counts[:, None])
    return total


def reach(kinds: Iterable[UnitClass]) -> HostSet:
    return reduce(or_, {kind.hosts for kind in kinds}, 0)


def confinements(kinds: Sequence[UnitClass]) -> Iterator[tuple[HostSet, list[UnitClass]]]:
    """Sets of hosts, the smallest first, each with the kinds that can go nowhere else."""
    weights: Counter[HostSet] = Counter()
    for kind in kinds:
        weights[kind.hosts] += len(kind.units)
        weights[kind.region] += len(kind.units)
    everywhere = reach(kinds)
    candidates = [hosts & everywhere for hosts, _ in weights.most_common(_REGIONS)]
    for hosts in sorted(dict.fromkeys([*candidates, everywhere]), key=int.bit_count):
        inside = {other for other in weights if other | hosts == hosts}
        yield hosts, [kind for kind in kinds if kind.hosts in inside]


@dataclass(frozen=True, slots=True)
class Blocks:
    """One resource, counted in whole blocks of several sizes: a row for each size.

    A unit takes at least as many blocks as fit into its demand, and a host has only as many as
    fit into its room. Blocks of 1 measure volume; larger ones see through fragmentation.
    """

    resource: int
    wholes: Floats
    parts: Floats
    """A block is a demand, or its half, third or quarter: `wholes / parts`, as columns."""

    def within(self, amounts: Floats) -> Floats:
        """By size and amount, how many blocks fit. Dividing last keeps the floor exact."""
        return np.floor(amounts * self.parts / self.wholes)

    def total(self, amounts: Floats, counts: Floats | None = None) -> Floats:
        """By size, the blocks in all the amounts, each taken so many times."""
        distinct, which = np.unique(amounts, return_inverse=True)
        total: Floats = (self.within(distinct) * np.bincount(which, counts)).sum(axis=1)
        return total


def blocks(kinds: Sequence[UnitClass]) -> Iterator[tuple[Blocks, Floats]]:
    """For each resource, sizes of block that suit the kinds, and how many of each they need."""
    counts = np.array([len(kind.units) for kind in kinds], float)
    for resource, demands in enumerate(np.array([kind.demand for kind in kinds]).T):
        amounts = sorted({*demands.tolist()} - {0, 1}, reverse=True)
        tried = amounts[:: len(amounts) // _BLOCK_SIZES + 1]
        ratios = [(1, 1), *((amount, parts) for parts in (1, 2, 3, 4) for amount in tried)]
        wholes, parts = np.array(ratios[: _BLOCK_SIZES + 1], float).T[:, :, None]
        sizes = Blocks(resource, wholes, parts)
        yield sizes, sizes.total(demands, counts)


class Seats(NamedTuple):
    """Members of an `Apart` that have yet to enter a domain, and how many each domain takes."""

    members: int
    by_domain: Floats


def seats(fleet: Fleet, tie: Tie, kinds: Sequence[UnitClass], room: Floats, hosts: Mask) -> Seats:
    """For those members that the kinds are part of. A soft tie is limited by room alone."""
    rooted = {member for member, _ in tie.footholds}
    envoys: dict[int, UnitClass] = {}
    weights: dict[UnitClass, int] = {}
    for kind in kinds:
        for other, member in kind.ties:
            if other is tie and member == ALONE:
                weights[kind] = weights.get(kind, 0) + 1
            elif other is tie and member not in rooted:
                envoys.setdefault(member, kind)
    members = len(envoys) + sum(len(kind.units) * weight for kind, weight in weights.items())
    for kind in envoys.values():
        weights[kind] = weights.get(kind, 0) + 1
    if not members:
        return Seats(0, np.zeros(tie.domains.outside + 1))
    smallest = np.minimum.reduce([kind.demand for kind in weights])
    fitting = slots(smallest, room) * (fleet.mask(reach(weights)) & hosts)
    by_domain = tie.domains.total(fitting * max(weights.values()))
    if not tie.soft:
        np.minimum(by_domain, vacancies(tie), out=by_domain)
    return Seats(members, by_domain)


def vacancies(tie: Tie) -> Floats:
    """By domain, how many more members a hard `Apart` admits."""
    found = np.full(tie.domains.outside + 1, float(tie.limit))
    for domain, count in tie.standing.items():
        found[domain] = max(tie.limit - count, 0)
    return found


class Need(NamedTuple):
    """Something that a set of units needs, and how much of it each domain has."""

    amount: float
    by_domain: Floats
    subject: int | UnitClass | Tie
    """A resource, slots for a kind, or seats in an `Apart`."""


def needs(
    fleet: Fleet, kinds: Sequence[UnitClass], within: Domains, room: Floats, hosts: Mask
) -> Iterator[Need]:
    """What a domain must have on `hosts`, if the kinds are all to go there."""
    usable = fleet.mask(reach(kinds)) & hosts
    spare = np.maximum(room, 0) * usable
    for resource, amount in enumerate(volume(kinds).tolist()):
        if amount:
            yield Need(amount, within.total(spare[resource]), resource)
    for tie in hard_ties(kinds):
        if not tie.together and (found := seats(fleet, tie, kinds, room, hosts)).members:
            yield Need(found.members, _overlapping(found.by_domain, tie.domains, within), tie)
    for kind in kinds:
        fitting = slots(kind.demand, room) * (fleet.mask(kind.hosts) & hosts)
        yield Need(len(kind.units), within.total(fitting), kind)


def shares(
    fleet: Fleet, kinds: Sequence[UnitClass], within: Domains, room: Floats, hosts: Mask
) -> Floats:
    """By domain, the largest part of the kinds that it could hold, from 0 to 1."""
    share = np.ones(within.outside + 1)
    for need in needs(fleet, kinds, within, room, hosts):
        np.minimum(share, need.by_domain / need.amount, out=share)
    return share


def _overlapping(amounts: Floats, inner: Domains, outer: Domains) -> Floats:
    """By outer domain, the sum over the inner domains that reach into it."""
    inners, outers = inner.overlaps(outer)
    return np.bincount(outers, amounts[inners], outer.outside + 1).astype(float, copy=False)
