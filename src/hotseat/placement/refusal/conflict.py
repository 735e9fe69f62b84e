"""Shrinks a refutation until no rule or server can be left out of it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from hotseat.placement.model import Apart, Exclusive, Rule, Server
from hotseat.placement.refusal.trials import Refutation, Trials, is_soft
from hotseat.placement.solver.fleet import Fleet

_Part = TypeVar("_Part")


class Conflict:
    """New servers and hard rules that are proved to have no placement, at every moment."""

    def __init__(self, fleet: Fleet, rules: Sequence[Rule], refutation: Refutation) -> None:
        self._fleet = fleet
        self._accept(refutation, [rule for rule in rules if not is_soft(rule)])

    def shrink(self, trials: Trials) -> None:
        """Rules go first, so that a cloud that is simply full is not blamed on any of them."""
        self._trials = trials
        # Without one of the rules that share a name, its servers would be outsiders to the rest:
        # a new constraint. So they stay or go as one.
        sets: dict[Hashable, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            sets[rule.name if isinstance(rule, Exclusive) else rule].append(rule)
        self._pare(list(sets.values()), self._drop_rules, likeness=id)

        roles: dict[str, list[tuple[Rule, int]]] = defaultdict(list)
        for rule in self.rules:
            for number, member in enumerate(members(rule)):
                for key in member:
                    roles[key].append((rule, number if len(member) > 1 else -1))
        # To keep the conflict short, the smallest go first; and the last of a group.
        servers = sorted(self.servers, key=self._size, reverse=True)[::-1]
        self._pare(
            servers, self._drop_servers, lambda s: (*s.demand.items(), s.guest, *roles[s.key])
        )

    def _pare(
        self,
        parts: list[_Part],
        drop: Callable[[list[_Part]], bool],
        likeness: Callable[[_Part], Hashable],
    ) -> None:
        """Drop the parts in halves. Once one proves needed, so are all that are like it."""
        needed: set[Hashable] = set()
        pending = [parts]
        while pending and not self._trials.spent:
            some = [part for part in pending.pop() if likeness(part) not in needed]
            if not some or drop(some):
                continue
            if len(some) == 1:
                needed.add(likeness(some[0]))
            else:
                pending += some[len(some) // 2 :], some[: len(some) // 2]

    def _drop_rules(self, sets: list[list[Rule]]) -> bool:
        dropped = {rule for rules in sets for rule in rules}
        rest = [rule for rule in self.rules if rule not in dropped]
        return len(rest) == len(self.rules) or self._holds_with(self.servers, rest)

    def _drop_servers(self, servers: list[Server]) -> bool:
        dropped = {server.key for server in servers}
        rest = [server for server in self.servers if server.key not in dropped]
        return len(rest) == len(self.servers) or self._holds_with(rest, self.rules)

    def _holds_with(self, servers: Sequence[Server], rules: Sequence[Rule]) -> bool:
        outcome = self._trials.run(self._fleet, servers, rules)
        if isinstance(outcome, Refutation):
            self._accept(outcome, rules)
        return isinstance(outcome, Refutation)

    def _accept(self, refutation: Refutation, rules: Sequence[Rule]) -> None:
        self.reason, self.servers = refutation.reason, refutation.servers
        new, standing = {server.key for server in self.servers}, self._fleet.home.keys()
        self.rules = [
            rule
            for rule in rules
            if not new.isdisjoint(keys(rule))
            or (isinstance(rule, Exclusive) and not standing.isdisjoint(rule.servers))
        ]

    def _size(self, server: Server) -> float:
        largest = zip(self._fleet.resources, self._fleet.largest, strict=True)
        return sum(server.demand.get(name, 0) / amount for name, amount in largest)


def members(rule: Rule) -> Sequence[Sequence[str]]:
    return rule.members if isinstance(rule, Apart) else [rule.servers]


def keys(rule: Rule) -> Iterable[str]:
    return (key for member in members(rule) for key in member)
