"""The judge of every placement. It shares no code with the solver, and takes linear time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import assert_never

from hotseat.placement.model import (
    Allowed,
    Amounts,
    Apart,
    Exclusive,
    Host,
    Level,
    Problem,
    Rule,
    Together,
)


@dataclass(frozen=True, slots=True)
class Violation:
    message: str
    rule: Rule | None
    """None where it is a host's size or state that is not respected."""
    servers: Sequence[str]


def violations(
    problem: Problem, hosts: Mapping[str, str], *, strict: bool = False
) -> list[Violation]:
    """All that is wrong with giving `hosts` to the servers that have none.

    What standing servers alone break or overfill is borne, unless `strict`. Soft rules are
    never violated, and a rule's keys that name no server of the problem are passed over.
    """
    if unusable := list(_unusable_entries(problem, hosts)):
        return unusable
    judge = _Judge(problem, hosts, strict)
    found = [*judge.overfilled_hosts(), *judge.overdrawn_pools()]
    for rule in problem.rules:
        found.extend(judge.breaches(rule))
    return found


def _unusable_entries(problem: Problem, hosts: Mapping[str, str]) -> Iterator[Violation]:
    known = {host.name for host in problem.hosts}
    wanted = {server.key: server for server in problem.servers if server.host is None}
    if hosts.keys() == wanted.keys() and known.issuperset(hosts.values()):
        return
    for key in wanted:
        if key not in hosts:
            yield Violation(f"{key} has no host", None, [key])
        elif hosts[key] not in known:
            yield Violation(f"{key} is on {hosts[key]}, which does not exist", None, [key])
    for key in hosts:
        if key not in wanted:
            yield Violation(f"{key} is given a host, but is not waiting for one", None, [key])


class _Judge:
    def __init__(self, problem: Problem, hosts: Mapping[str, str], strict: bool) -> None:
        self.problem = problem
        self.new = hosts
        self.where = {server.key: server.host or hosts[server.key] for server in problem.servers}
        self.liable = self.where if strict else hosts
        """The servers that can be blamed."""
        self.domains = {
            level: {host.name: host.domain(level) for host in problem.hosts} for level in Level
        }
        self.tenants: dict[str, set[str]] = defaultdict(set)
        for rule in problem.rules:
            if isinstance(rule, Exclusive):
                self.tenants[rule.name].update(rule.servers)
        self.occupants: dict[Level, dict[str, list[str]]] = {}
        self.used_by_others: dict[Level, set[str | None]] = {}
        self.outsiders: dict[tuple[str, Level, str], list[str]] = {}

    def overfilled_hosts(self) -> Iterator[Violation]:
        demand = {server.key: server.demand for server in self.problem.servers}
        residents = self._occupants(Level.HOST)
        for host in self.problem.hosts:
            keys = residents.get(host.name, ())
            if self.liable.keys().isdisjoint(keys):
                continue
            if not host.enabled and (arrivals := [key for key in keys if key in self.new]):
                yield Violation(f"{host.name} is disabled", None, arrivals)
            load = defaultdict(int, host.used)
            for key in keys:
                for resource, amount in demand[key].items():
                    load[resource] += amount
            # No server is larger than the sum, so most hosts need no closer look.
            if any(
                amount > min(host.total.get(resource, 0), host.capacity.get(resource, 0))
                for resource, amount in load.items()
            ):
                yield from self._excesses(host, {key: demand[key] for key in keys}, load)

    def _excesses(
        self, host: Host, demands: Mapping[str, Amounts], load: Amounts
    ) -> Iterator[Violation]:
        askers = defaultdict(list)
        for key, demand in demands.items():
            for resource, amount in demand.items():
                if amount and key in self.liable:
                    askers[resource].append(key)
                    if amount > (total := host.total.get(resource, 0)):
                        message = f"{key} needs {amount} {resource}; {host.name} has {total}"
                        yield Violation(message, None, [key])
        for resource, culprits in askers.items():
            if load[resource] > (capacity := host.capacity.get(resource, 0)):
                message = f"{host.name} holds {load[resource]} {resource} of {capacity}"
                yield Violation(message, None, culprits)

    def overdrawn_pools(self) -> Iterator[Violation]:
        for pool in self.problem.pools:
            taken = {
                server.key: server.demand[pool.resource]
                for server in self.problem.servers
                if server.demand.get(pool.resource) and self.where[server.key] in pool.hosts
            }
            if sum(taken.values()) > pool.capacity and not self.liable.keys().isdisjoint(taken):
                message = f"a shared pool gives {sum(taken.values())} {pool.resource}"
                yield Violation(f"{message} of {pool.capacity}", None, list(taken))

    def breaches(self, rule: Rule) -> Iterable[Violation]:
        match rule:
            case Together():
                borne = self.liable.keys().isdisjoint(rule.servers)
                return () if rule.soft or borne else self._together(rule)
            case Apart():
                borne = self.liable.keys().isdisjoint(chain.from_iterable(rule.members))
                return () if rule.soft or borne else self._apart(rule)
            case Exclusive():
                return self._exclusive(rule)
            case Allowed():
                return self._allowed(rule)
            case _:
                assert_never(rule)

    def _together(self, rule: Together) -> Iterator[Violation]:
        yield from self._outside_any_domain(rule, rule.servers)
        found = self._by_domain(rule.level, rule.servers)
        if len(found) > 1 and any(
            all(key in self.liable for key in keys) for keys in found.values()
        ):
            message = f"servers that must share a {rule.level} are in {', '.join(found)}"
            yield Violation(message, rule, rule.servers)

    def _apart(self, rule: Apart) -> Iterator[Violation]:
        everyone = list(chain.from_iterable(rule.members))
        yield from self._outside_any_domain(rule, everyone)
        # A domain holds no more members than servers, which are much quicker to count.
        places = list(map(self.where.get, everyone))
        if rule.level is not Level.HOST:
            places = [self.domains[rule.level].get(host or "") for host in places]
        shared = len(places) - len(set(places))
        if shared < rule.limit or max(Counter(places).values(), default=0) <= rule.limit:
            return
        found: dict[str, list[list[str]]] = defaultdict(list)
        for member in rule.members:
            for domain, keys in self._by_domain(rule.level, member).items():
                found[domain].append(keys)
        for domain, members in found.items():
            if len(members) > rule.limit and any(
                all(key in self.liable for key in keys) for keys in members
            ):
                message = f"{rule.level} {domain} holds {len(members)} members"
                crowd = [key for keys in members for key in keys]
                yield Violation(f"{message}; at most {rule.limit} may share it", rule, crowd)

    def _exclusive(self, rule: Exclusive) -> Iterator[Violation]:
        yield from self._outside_any_domain(rule, rule.servers)
        for domain, keys in self._by_domain(rule.level, rule.servers).items():
            kept = f"{rule.level} {domain} is kept for {rule.name}"
            outsiders = self._outsiders(rule, domain)
            if liable := [key for key in keys if key in self.liable]:
                if domain in self._used_by_others(rule.level):
                    yield Violation(f"{kept}, but others use it", rule, liable)
            else:
                outsiders = [key for key in outsiders if key in self.liable]
            if outsiders:
                yield Violation(f"{kept}, but holds {outsiders[0]}", rule, [*keys, *outsiders])

    def _allowed(self, rule: Allowed) -> Iterator[Violation]:
        for key in rule.servers:
            if key in self.liable and self.where[key] not in rule.hosts:
                message = f"{key} is on {self.where[key]}, against {rule.reason}"
                yield Violation(message, rule, [key])

    def _outside_any_domain(
        self, rule: Together | Apart | Exclusive, keys: Iterable[str]
    ) -> Iterator[Violation]:
        if rule.level is Level.HOST:
            return
        domains = self.domains[rule.level]
        for key in keys:
            if key in self.liable and domains.get(self.where[key]) is None:
                message = f"{key} is on {self.where[key]}, which is in no {rule.level}"
                yield Violation(message, rule, [key])

    def _by_domain(self, level: Level, keys: Iterable[str]) -> dict[str, list[str]]:
        # A standing server may be on a host that has since left the inventory.
        domains, where, is_host = self.domains[level], self.where, level is Level.HOST
        found: dict[str, list[str]] = {}
        for key in keys:
            host = where.get(key)
            domain = host if is_host or host is None else domains.get(host)
            if domain is not None:
                found.setdefault(domain, []).append(key)
        return found

    def _occupants(self, level: Level) -> dict[str, list[str]]:
        if level not in self.occupants:
            self.occupants[level] = self._by_domain(level, self.where)
        return self.occupants[level]

    def _used_by_others(self, level: Level) -> set[str | None]:
        if level not in self.used_by_others:
            self.used_by_others[level] = {
                host.domain(level) for host in self.problem.hosts if any(host.used.values())
            }
        return self.used_by_others[level]

    def _outsiders(self, rule: Exclusive, domain: str) -> list[str]:
        claim = (rule.name, rule.level, domain)
        if claim not in self.outsiders:
            tenants = self.tenants[rule.name]
            occupants = self._occupants(rule.level)[domain]
            self.outsiders[claim] = [key for key in occupants if key not in tenants]
        return self.outsiders[claim]
