"""Standing servers that can be picked up and put down, with every rule's count kept current.

The solver answers for a whole problem at once. Here one server is tried on one host, in time
that does not grow with the cloud, and the answer says who is in the way.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from dataclasses import dataclass
from typing import TypeAlias

from hotseat.placement.model import Allowed, Apart, Exclusive, Level, Problem, Rule, Together
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Claim
from hotseat.placement.numa.shortage import shortage
from hotseat.placement.standing import cells_now

Tally: TypeAlias = dict[str, dict[int, set[str]]]
"""A rule's servers by domain, and there by the number of their member. No entry is empty."""


@dataclass(frozen=True, slots=True)
class Obstacle:
    reason: str
    """A phrase about the host, the same for every host that it applies to."""
    rule: Rule | None = None
    blockers: Collection[str] = ()
    """Servers that would help by leaving the host's domain at `level`."""
    level: Level = Level.HOST


class Board:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.hosts = {host.name: host for host in problem.hosts}
        self.demand = {server.key: server.demand for server in problem.servers}
        self.where: dict[str, str] = {}
        self.load: dict[str, Counter[str]] = defaultdict(Counter)
        self.seats: dict[str, list[tuple[Rule, int]]] = {key: [] for key in self.demand}
        """The rules on each server, with the number of the member that it belongs to."""
        self.tallies: dict[Rule, Tally] = {rule: {} for rule in problem.rules}
        self.tenants: dict[str, set[str]] = defaultdict(set)
        """The servers of each exclusivity group."""

        for rule in problem.rules:
            for number, member in enumerate(members_of(rule)):
                for key in dict.fromkeys(member):
                    self.seats[key].append((rule, number))
            if isinstance(rule, Exclusive):
                self.tenants[rule.name].update(rule.servers)
        exclusive_levels = {rule.level for rule in problem.rules if isinstance(rule, Exclusive)}
        self._levels = sorted(exclusive_levels | {Level.HOST})
        self._occupants: dict[tuple[Level, str | None], set[str]] = defaultdict(set)
        self._claims: dict[tuple[Level, str], dict[Exclusive, None]] = defaultdict(dict)
        self._used_by_others: set[tuple[Level, str | None]] = set()
        for host in problem.hosts:
            if any(host.used.values()):
                self.load[host.name].update(host.used)
                self._used_by_others.update((level, host.domain(level)) for level in self._levels)
        self.claims = cells_now(problem.hosts, problem.servers)[1]
        self._guests = {s.key: s.guest.migrating(s.claim) for s in problem.servers if s.guest}
        self._cells: dict[str, Cells] = {}
        for server in problem.servers:
            if server.host:
                self.put(server.key, server.host, self.claims.get(server.key, Claim()))

    def domain(self, host: str, level: Level) -> str | None:
        """A server may stand on a host that has since left the inventory."""
        if level is Level.HOST:
            return host
        return self.hosts[host].domain(level) if host in self.hosts else None

    def occupants(self, domain: str, level: Level = Level.HOST) -> Set[str]:
        """Kept for hosts, and for the levels at which there is exclusivity."""
        return self._occupants.get((level, domain), frozenset())

    def is_used_by_others(self, domain: str, level: Level) -> bool:
        return (level, domain) in self._used_by_others

    def cells(self, host: str) -> Cells | None:
        topology = self.hosts[host].topology if host in self.hosts else None
        if topology and host not in self._cells:
            claims = filter(None, map(self.claims.get, sorted(self.occupants(host))))
            self._cells[host] = Cells.of(topology, claims)
        return self._cells.get(host)

    def put(self, key: str, host: str, claim: Claim | None = None) -> None:
        """From wherever it was, into the cells that Nova would choose. Nothing is checked."""
        if key in self.where:
            self.lift(key)
        if claim is None and key in self._guests and (cells := self.cells(host)):
            claim = cells.land(self._guests[key])
        if claim and any(claim):
            self.claims[key] = claim
            self._cells.pop(host, None)
        self.where[key] = host
        load = self.load[host]
        for resource, amount in self.demand[key].items():
            load[resource] += amount
        for level in self._levels:
            self._occupants[level, self.domain(host, level)].add(key)
        for rule, member, domain in self._counted(key, host):
            self.tallies[rule].setdefault(domain, {}).setdefault(member, set()).add(key)
            if isinstance(rule, Exclusive):
                self._claims[rule.level, domain][rule] = None

    def lift(self, key: str) -> None:
        host = self.where.pop(key)
        if self.claims.pop(key, None):
            self._cells.pop(host, None)
        load = self.load[host]
        for resource, amount in self.demand[key].items():
            load[resource] -= amount
        for level in self._levels:
            self._occupants[level, self.domain(host, level)].remove(key)
        for rule, member, domain in self._counted(key, host):
            members = self.tallies[rule][domain]
            members[member].remove(key)
            if not members[member]:
                del members[member]
            if not members:
                del self.tallies[rule][domain]
                if isinstance(rule, Exclusive):
                    del self._claims[rule.level, domain][rule]

    def obstacles(self, key: str, host: str, leaving: Set[str] = frozenset()) -> Iterator[Obstacle]:
        """What keeps a server from another host than its own; first what no move would change.

        The servers in `leaving` are about to follow it, and so do not hold it back.
        """
        target = self.hosts[host]
        if not target.enabled:
            yield Obstacle("failed" if target.failed else "disabled")
        demand, load = self.demand[key], self.load[host]
        for resource, amount in demand.items():
            if amount > target.total.get(resource, 0):
                yield Obstacle(f"has less than {amount} {resource} in all")
        for rule, member in self.seats[key]:
            if obstacle := self._objection(rule, member, key, host, leaving):
                yield obstacle
        yield from self._reservations(key, host)
        for resource, amount in demand.items():
            if amount and load[resource] + amount > target.capacity.get(resource, 0):
                yield Obstacle(
                    f"has less than {amount} {resource} free", None, self.occupants(host)
                )
        if (
            (guest := self._guests.get(key))
            and (cells := self.cells(host))
            and not cells.land(guest)
        ):
            yield Obstacle(
                shortage([cells], guest), None, self.claims.keys() & self.occupants(host)
            )

    def admits(self, key: str, host: str, leaving: Set[str] = frozenset()) -> bool:
        return next(self.obstacles(key, host, leaving), None) is None

    def strain(self, key: str, host: str) -> int:
        """How much the soft rules dislike the server on that host. Only differences mean much."""
        strain = 0
        for rule, member, domain in self._counted(key, host):
            if isinstance(rule, Apart | Together) and rule.soft:
                there = self.tallies[rule].get(domain, {})
                if isinstance(rule, Apart):
                    strain += len(there) - (member in there)
                elif there:
                    strain -= len(there[0]) - (key in there[0])
        for rule, _ in self.seats[key]:
            # A host in no rack is not the emptiest rack.
            if isinstance(rule, Apart) and rule.soft and self.domain(host, rule.level) is None:
                strain += len(rule.members)
        return strain

    def fullness(self, host: str) -> float:
        """The share that is taken of the resource that is scarcest there."""
        load, capacity = self.load[host], self.hosts[host].capacity
        return max((load[name] / size for name, size in capacity.items() if size), default=0.0)

    def _counted(self, key: str, host: str) -> Iterator[tuple[Rule, int, str]]:
        for rule, member in self.seats[key]:
            if not isinstance(rule, Allowed) and (domain := self.domain(host, rule.level)):
                yield rule, member, domain

    def _objection(
        self, rule: Rule, member: int, key: str, host: str, leaving: Set[str]
    ) -> Obstacle | None:
        if isinstance(rule, Allowed):
            return None if host in rule.hosts else Obstacle(f"not allowed by {rule.reason}", rule)
        if not isinstance(rule, Exclusive) and rule.soft:
            return None
        level, tally = rule.level, self.tallies[rule]
        domain = self.domain(host, level)
        if domain is None:
            return Obstacle(f"in no {level}", rule)

        def hold(keys: Set[str]) -> bool:
            return any(other != key and other not in leaving for other in keys)

        there = tally.get(domain, {})
        if isinstance(rule, Together):
            if not hold(there.get(0, set())) and any(hold(keys[0]) for keys in tally.values()):
                return Obstacle(f"not the {level} of the servers that it stays with", rule)
        elif isinstance(rule, Apart):
            if len(there) - (member in there) >= rule.limit and there.get(member, {key}) == {key}:
                others = [other for n, keys in there.items() if n != member for other in keys]
                one = "another partition" if rule.partitions else "another member"
                held = one if rule.limit == 1 else f"{rule.limit} other members"
                return Obstacle(f"{_subject(level)}holds {held}", rule, others, level)
        elif self.is_used_by_others(domain, level):
            return Obstacle(f"{_subject(level)}is used by others", rule)
        elif outsiders := self.occupants(domain, level) - self.tenants[rule.name]:
            reason = f"{_subject(level)}holds servers outside the group {rule.name}"
            return Obstacle(reason, rule, outsiders, level)
        return None

    def _reservations(self, key: str, host: str) -> Iterator[Obstacle]:
        for level in self._levels if self.tenants else ():
            if domain := self.domain(host, level):
                for rule in self._claims.get((level, domain), ()):
                    if key not in self.tenants[rule.name]:
                        reason = f"{_subject(level)}is kept for the group {rule.name}"
                        yield Obstacle(reason, rule, self.tallies[rule][domain][0], level)


def members_of(rule: Rule) -> Iterable[Iterable[str]]:
    """To any rule but `Apart`, its servers are all one member."""
    return rule.members if isinstance(rule, Apart) else [rule.servers]


def _subject(level: Level) -> str:
    return "" if level is Level.HOST else f"its {level} "
