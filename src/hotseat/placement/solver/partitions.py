"""Divides the domains among partitions. Dealt freely, the first would take them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from hotseat.placement.solver.counting import needs, slots
from hotseat.placement.solver.fleet import Fleet, Floats, HostSet
from hotseat.placement.solver.instance import ALONE, Instance, Tie, UnitClass
from hotseat.placement.solver.proofs import Proof
from hotseat.placement.wording import agreeing, counted

_MOST_LISTED = 6


def divide(instance: Instance) -> dict[UnitClass, HostSet]:
    """For each kind in a partition, the hosts of the domains that this partition is given."""
    shares: dict[UnitClass, HostSet] = {}
    for tie in (tie for tie in instance.ties if tie.partitions):
        members = _members(tie)
        for member, domains in _division(instance.fleet, tie, members).items():
            hosts = tie.domains.host_set(domains)
            for kind in members[member]:
                shares[kind] = shares.get(kind, kind.hosts) & hosts or kind.hosts
    return shares


def too_few_domains(instance: Instance) -> Iterator[Proof]:
    """Each partition needs some domains to itself, even if it gets the roomiest."""
    fleet = instance.fleet
    for tie in (tie for tie in instance.ties if tie.partitions):
        is_open, wanted = np.zeros(tie.domains.outside + 1, bool), []
        for member, kinds in _members(tie).items():
            own = [domain for number, domain in tie.footholds if number == member]
            fewest = 0
            for need in needs(fleet, kinds, tie.domains, fleet.free, fleet.mask(fleet.enabled)):
                further = need.by_domain.copy()
                further[[*tie.standing, tie.domains.outside]] = 0
                is_open |= further > 0
                held = need.by_domain[own].sum() + np.cumsum([0, *np.sort(further)[::-1]])
                fewest = max(fewest, int(np.searchsorted(held, need.amount)))
            wanted += [1] * sum(len(kind.units) for kind in kinds) if member == ALONE else [fewest]
        if sum(wanted) > (available := int(is_open.sum())) and len(wanted) > 1:
            each = f" ({' + '.join(map(str, wanted))})" if len(wanted) <= _MOST_LISTED else ""
            domains = counted(sum(wanted), f"{'more ' * bool(tie.standing)}{tie.level}")
            has = f"{agreeing(available, 'has', 'have')} room"
            yield Proof(f"{len(wanted)} partitions need {domains}{each}; {has}", tie.kinds)


def _members(tie: Tie) -> dict[int, list[UnitClass]]:
    members = defaultdict(list)
    for kind in tie.kinds:
        for member in {number for other, number in kind.ties if other is tie}:
            members[member].append(kind)
    return members


def _division(fleet: Fleet, tie: Tie, members: dict[int, list[UnitClass]]) -> dict[int, list[int]]:
    """The partition that would be fullest takes the next domain, until none is left."""
    claimants = {member: _Claimant(fleet, tie, member, kinds) for member, kinds in members.items()}
    for member, domain in sorted(tie.footholds):
        claimants[member].take(domain)
    is_free = np.ones(tie.domains.outside + 1, bool)
    is_free[[*tie.standing, tie.domains.outside]] = False
    wanting = list(claimants.values())
    while wanting:
        fullest = max(wanting, key=lambda claimant: claimant.loads.sum())
        offers = fullest.slots[fullest.loads.argmax()] * is_free
        if offers[best := int(offers.argmax())]:
            fullest.take(best)
            is_free[best] = False
        else:
            wanting.remove(fullest)
    return {member: claimant.domains for member, claimant in claimants.items()}


class _Claimant:
    def __init__(self, fleet: Fleet, tie: Tie, member: int, kinds: Sequence[UnitClass]) -> None:
        by_host = (slots(kind.demand, fleet.free) * fleet.mask(kind.hosts) for kind in kinds)
        self.slots: Floats = np.array([tie.domains.total(found) for found in by_host])
        """By kind and domain."""
        if member == ALONE:  # Partitions of one unit each, which one domain holds only one of.
            np.minimum(self.slots, 1, out=self.slots)
        self._units = np.array([len(kind.units) for kind in kinds])
        self._held = np.zeros(len(kinds))
        self.domains: list[int] = []
        self.loads: Floats = self._units * 2.0**40
        """By kind, the share of the partition's domains that it would fill."""

    def take(self, domain: int) -> None:
        self.domains.append(domain)
        self._held += self.slots[:, domain]
        self.loads = self._units / np.maximum(self._held, 2.0**-40)
