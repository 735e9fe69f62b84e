"""What no placement can beat: the hosts that it opens, and the cost of a soft rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotseat.placement.solver.counting import blocks, confinements, seats, shares
from hotseat.placement.solver.fleet import Fleet, Floats, HostSet, Mask, how_many
from hotseat.placement.solver.instance import Kind, Tie, hard_ties


@dataclass(frozen=True, slots=True)
class Quota:
    """The kinds can go only on these hosts, and need at least so many empty ones."""

    hosts: HostSet
    kinds: Sequence[Kind]
    empty_hosts: int


def quotas(fleet: Fleet, kinds: Sequence[Kind]) -> list[Quota]:
    """For the kinds of one tenant; the smallest set of hosts first, and all of them last."""
    found: list[Quota] = []
    for hosts, confined in confinements(kinds):
        needed = max(_by_size(fleet, confined, hosts), _by_parts(found, hosts))
        found.append(Quota(hosts, confined, _by_rules(fleet, confined, hosts, needed)))
    return found


def _by_size(fleet: Fleet, kinds: Sequence[Kind], hosts: HostSet) -> int:
    empty = fleet.empty[fleet.mask(hosts)]
    return max(_fewest(b.need, b.by_host, empty) for b in blocks(fleet, kinds, hosts))


def _by_parts(smaller: Sequence[Quota], hosts: HostSet) -> int:
    """Quotas on hosts that do not overlap add up."""
    left, total = hosts, 0
    for quota in sorted(smaller, key=lambda quota: -quota.empty_hosts / quota.hosts.bit_count()):
        if quota.empty_hosts and quota.hosts | left == left:
            left, total = left & ~quota.hosts, total + quota.empty_hosts
    within = (quota.empty_hosts for quota in smaller if quota.hosts | hosts == hosts)
    return max([total, *within])


def _by_rules(fleet: Fleet, kinds: Sequence[Kind], hosts: HostSet, at_least: int) -> int:
    mask, among = fleet.mask(hosts), set(kinds)
    for tie in hard_ties(kinds):
        if not tie.together and tie.size > at_least:
            inside = [kind for kind in tie.kinds if kind in among]
            found = seats(fleet, tie, inside, fleet.free, mask)
            empty = tie.domains.total(mask & ~fleet.empty) == 0
            needed = _fewest(np.array([found.members]), found.by_domain[None], empty)
            at_least = max(at_least, needed)
    return at_least


def _fewest(needs: Floats, offers: Floats, costly: Mask) -> int:
    """How many costly columns must join the others, for each row to cover its need."""
    short = needs - offers[:, ~costly].sum(axis=1)
    covered = np.cumsum(-np.sort(-offers[:, costly], axis=1), axis=1)
    return int(((covered < short[:, None]).sum(axis=1) + (short > 0)).max())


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
