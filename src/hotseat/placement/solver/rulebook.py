"""Keeps count of who is where, so that a move is judged in time independent of the problem."""

from hotseat.placement.model import Level
from hotseat.placement.solver.fleet import Domains
from hotseat.placement.solver.instance import ALONE, Instance, Kind, Tenancy, Tie


class Tally:
    """The state of one tie."""

    __slots__ = ("members", "tie", "touches")

    def __init__(self, tie: Tie) -> None:
        self.tie = tie
        self.members = dict(tie.standing)
        """By domain, how many members touch it; never 0."""
        self.touches = dict.fromkeys(tie.footholds, 1)
        """By (member, domain), how many of its units are there."""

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
        self.present: list[dict[Tenancy, int]] = [{} for _ in range(domains.outside + 1)]

    def enter(self, tenancy: Tenancy, host: int) -> bool:
        present = self.present[self.domains.of[host]]
        present[tenancy] = present.get(tenancy, 0) + 1
        return len(present) == 1 or all(
            tenancy.tolerates(other, self.level) and other.tolerates(tenancy, self.level)
            for other in present
        )

    def leave(self, tenancy: Tenancy, host: int) -> None:
        present = self.present[self.domains.of[host]]
        if remaining := present.pop(tenancy) - 1:
            present[tenancy] = remaining


class Rulebook:
    def __init__(self, instance: Instance) -> None:
        self.tallies = {tie: Tally(tie) for tie in instance.ties}
        self.costs = {tie: 0 for tie in instance.ties if tie.soft}
        self.cost = 0
        """What the new units have added to the cost of all soft ties."""
        self._fences = [
            _Fence(level, instance.fleet.domains(level)) for level in instance.exclusive_levels()
        ]

    def enter(self, kind: Kind, host: int) -> Domains | None:
        """Count a unit in, whatever that breaks.

        Returns None if it breaks nothing, or else the level at which the host is the wrong one.
        """
        objection = None
        for tie, member in kind.ties:
            tally, domain = self.tallies[tie], tie.domains.of[host]
            if member != ALONE:
                touches = tally.touches[member, domain] = tally.touches.get((member, domain), 0) + 1
                if touches > 1:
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

    def leave(self, kind: Kind, host: int) -> None:
        for tie, member in kind.ties:
            tally, domain = self.tallies[tie], tie.domains.of[host]
            if member != ALONE:
                touches = tally.touches[member, domain] = tally.touches[member, domain] - 1
                if touches:
                    continue
            if members := tally.members.pop(domain) - 1:
                tally.members[domain] = members
            if tie.soft:
                self._charge(tie, -tally.toll(domain))
        for fence in self._fences:
            fence.leave(kind.tenancy, host)

    def _charge(self, tie: Tie, toll: int) -> None:
        self.costs[tie] += toll
        self.cost += toll
