"""What no placement can beat: the hosts that it opens, and the cost of a soft rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotseat.placement.solver.counting import blocks, confinements, seats, shares
from hotseat.placement.solver.fleet import Fleet, Floats, HostSet, Indexes, how_many
from hotseat.placement.solver.instance import Tie, UnitClass, hard_ties


@dataclass(frozen=True, slots=True)
class Quota:
    """The kinds can go only on these hosts, and need at least so many empty ones."""

    hosts: HostSet
    kinds: Sequence[UnitClass]
    empty_hosts: int


def quotas(fleet: Fleet, kinds: Sequence[UnitClass]) -> list[Quota]:
    """For the kinds of one tenant; the smallest set of hosts first, and all of them last."""
    found: list[Quota] = []
    for hosts, confined in confinements(kinds):
        needed = max(_by_size(fleet, confined, hosts), _by_parts(found, hosts))
        found.append(Quota(hosts, confined, _by_rules(fleet, confined, hosts, needed)))
    return found


def _by_size(fleet: Fleet, kinds: Sequence[UnitClass], hosts: HostSet) -> int:
    mask, most = fleet.mask(hosts), 0
    for sizes, need in blocks(kinds):
        free = fleet.free[sizes.resource]
        amounts, counts = np.unique(free[mask & fleet.empty], return_counts=True)
        short = need - sizes.total(free[mask & ~fleet.empty])
        most = max(most, _fewest(short[:, None], sizes.within(amounts[::-1]), counts[::-1]))
    return most


def _by_parts(smaller: Sequence[Quota], hosts: HostSet) -> int:
    """Quotas on hosts that do not overlap add up."""
    left, total = hosts, 0
    for quota in sorted(smaller, key=lambda quota: -quota.empty_hosts / quota.hosts.bit_count()):
        if quota.empty_hosts and quota.hosts | left == left:
            left, total = left & ~quota.hosts, total + quota.empty_hosts
    within = (quota.empty_hosts for quota in smaller if quota.hosts | hosts == hosts)
    return max([total, *within])


def _by_rules(fleet: Fleet, kinds: Sequence[UnitClass], hosts: HostSet, at_least: int) -> int:
    mask, among = fleet.mask(hosts), set(kinds)
    for tie in hard_ties(kinds):
        if not tie.together and tie.size > at_least:
            inside = [kind for kind in tie.kinds if kind in among]
            found = seats(fleet, tie, inside, fleet.free, mask)
            empty = tie.domains.total(mask & ~fleet.empty) == 0
            offers, counts = np.unique(found.by_domain[empty], return_counts=True)
            short = found.members - found.by_domain[~empty].sum(keepdims=True)
            at_least = max(at_least, _fewest(short, offers[None, ::-1], counts[::-1]))
    return at_least


def _fewest(short: Floats, offers: Floats, counts: Indexes) -> int:
    """How many must be taken, the best first, before what they offer covers every row's lack.

    `offers` has a column for each sort, the best first, and there are `counts` of each.
    """
    before = np.cumsum(offers * counts, axis=1) - offers * counts
    taken = np.clip(np.ceil((short - before) / np.maximum(offers, 1e-9)), 0, counts)
    return int(taken.sum(axis=1).max())


def least_cost(fleet: Fleet, tie: Tie) -> int:
    """What a soft tie would cost at the least, if no other unit were in its way."""
    anywhere = fleet.mask(fleet.enabled)
    if tie.together:
        share = shares(fleet, tie.kinds, tie.domains, fleet.free, anywhere)
        return 0 if tie.standing else min(math.ceil(1 / max(share.max(), 1e-9) - 1e-9), tie.size)
    # Fill the domains like water: each member goes where the fewest are, while there is room.
    found = seats(fleet, tie, tie.kinds, fleet.free, anywhere)
    floor = np.zeros(tie.domains.outside)
    floor[list(tie.standing)] = list(tie.standing.values())
    ceiling = floor + found.by_domain[:-1]
    waiting, cost = found.members, 0
    for depth in range(int(min(ceiling.max(initial=0), tie.size))):
        entering = min(waiting, how_many((floor <= depth) & (depth < ceiling)))
        waiting, cost = waiting - entering, cost + entering * depth
        if not waiting:
            break
    return cost + waiting * tie.size
