"""Keeps count of who is where, so that a move is judged in time independent of the problem."""

from enum import IntEnum
from typing import TypeVar

from hotseat.placement.model import Level, Objective
from hotseat.placement.solver.fleet import Domains
from hotseat.placement.solver.instance import ALONE, ExclusiveOwner, Instance, Tie, UnitClass

_Key = TypeVar("_Key")

FIRM = 2**24
"""The weight of a soft tie that comes before the objective. A *pliant* one, after it, weighs 1."""


class Tolerance(IntEnum):
    """By how much a move may raise the cost of the soft ties."""

    NONE = 0
    PLIANT_TIES = FIRM // 2
    ALL_TIES = FIRM**3


class Tally:
    """The state of one tie."""

    __slots__ = ("members", "tie", "touches")

    def __init__(self, tie: Tie) -> None:
        self.tie = tie
        self.members = dict(tie.standing)
        """By domain, how many members touch it; never 0."""
        self.touches: dict[int, dict[int, int]] = {}
        """By member of several units, and by domain, how many of them are there; never 0."""
        for member, domain in sorted(tie.footholds):
            self.touches.setdefault(member, {})[domain] = 1

    def toll(self, domain: int) -> int:
        """What a soft tie charges for one more member in the domain.

        In sum, an `Apart` costs the pairs that share a domain, and a `Together` its domains.
        """
        if domain == self.tie.domains.outside:
            return self.tie.size
        return 1 if self.tie.together else self.members.get(domain, 0)


class _Fence:
    """The state of all `Exclusive` rules at one level."""

    def __init__(self, level: Level, domains: Domains) -> None:
        self.level, self.domains = level, domains
        self.present: list[dict[ExclusiveOwner, int]] = [{} for _ in range(domains.outside + 1)]

    def enter(self, tenancy: ExclusiveOwner, host: int) -> bool:
        present = self.present[self.domains.of[host]]
        return _more(present, tenancy) > 1 or all(
            tenancy.tolerates(other, self.level) and other.tolerates(tenancy, self.level)
            for other in present
        )

    def leave(self, tenancy: ExclusiveOwner, host: int) -> None:
        _fewer(self.present[self.domains.of[host]], tenancy)


class Rulebook:
    def __init__(self, instance: Instance, objective: Objective) -> None:
        self.tallies = {tie: Tally(tie) for tie in instance.ties}
        self.costs = {tie: 0 for tie in instance.ties if tie.soft}
        """What the new units have added to the cost of each soft tie."""
        packing = objective is Objective.PACK
        self.pliant = {tie for tie in self.costs if packing and tie.together}
        """To pack, soft affinity gives way wherever that saves a host."""
        self.cost = 0
        """The weighted sum of the costs."""
        self._fences = [
            _Fence(level, instance.fleet.domains(level)) for level in instance.exclusive_levels()
        ]

    def enter(self, kind: UnitClass, host: int) -> Domains | None:
        """Count a unit in, whatever that breaks.

        Returns None if it breaks nothing, or else the level at which the host is the wrong one.
        """
        objection = None
        for tie, member in kind.ties:
            tally, domain = self.tallies[tie], tie.domains.of[host]
            if member != ALONE and _more(tally.touches.setdefault(member, {}), domain) > 1:
                continue
            if tie.soft:
                self._charge(tie, tally.toll(domain))
            members = tally.members[domain] = tally.members.get(domain, 0) + 1
            if not tie.soft and (len(tally.members) if tie.together else members) > tie.limit:
                objection = tie.domains
        for fence in self._fences:
            if not fence.enter(kind.tenancy, host):
                objection = fence.domains
        return objection

    def leave(self, kind: UnitClass, host: int) -> None:
        for tie, member in kind.ties:
            tally, domain = self.tallies[tie], tie.domains.of[host]
            if member != ALONE and _fewer(tally.touches[member], domain):
                continue
            if others := tally.members.pop(domain) - 1:
                tally.members[domain] = others
            if tie.soft:
                self._charge(tie, -tally.toll(domain))
        for fence in self._fences:
            fence.leave(kind.tenancy, host)

    def _charge(self, tie: Tie, toll: int) -> None:
        self.costs[tie] += toll
        self.cost += toll if tie in self.pliant else toll * FIRM


def _more(counts: dict[_Key, int], key: _Key) -> int:
    count = counts[key] = counts.get(key, 0) + 1
    return count


def _fewer(counts: dict[_Key, int], key: _Key) -> int:
    if count := counts.pop(key) - 1:
        counts[key] = count
    return count
