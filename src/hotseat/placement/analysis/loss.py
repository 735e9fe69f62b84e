"""What it would mean to lose some hosts."""

import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from hotseat.placement.analysis.board import Board
from hotseat.placement.model import Answer, Apart, Infeasible, Level, Placed, Problem, Undecided
from hotseat.placement.numa.model import Claim
from hotseat.placement.solve import place


@dataclass(frozen=True, slots=True)
class Minority:
    """A group that is left with half of its members, or fewer."""

    rule: Apart
    left: int


@dataclass(frozen=True, slots=True)
class Loss:
    hosts: frozenset[str]
    servers: Sequence[str]
    minorities: Sequence[Minority]
    recovery: Answer
    """Where the lost servers could stand again, while all others stay."""


@dataclass(frozen=True, slots=True)
class WorstLoss:
    level: Level
    domain: str
    loss: Loss
    undecided: int
    """For how many domains that would be worse if there were no recovery, time ran out."""


def lose(
    problem: Problem, hosts: Collection[str], *, time_limit: float, dead: Collection[str] = ()
) -> Loss:
    """Servers that are `dead` already are no survivors."""
    return _Failures(problem, dead).loss(frozenset(hosts), time_limit)


def worst_losses(
    problem: Problem, *, time_limit: float, dead: Collection[str] = ()
) -> list[WorstLoss]:
    """The worst host, rack and zone to lose, for each level of which the cloud has several.

    A loss without recovery is worst; then count the majorities lost, and then the servers.
    """
    failures = _Failures(problem, dead)
    levels = (Level.HOST, Level.RACK, Level.ZONE)
    found = (failures.worst(level, time_limit / len(levels)) for level in levels)
    return [worst for worst in found if worst]


def fatal_losses(
    problem: Problem, level: Level, deadline: float, only: Collection[str] | None = None
) -> Iterator[tuple[str, Infeasible | Undecided]]:
    """The domains for whose servers there is no room elsewhere, or none was found in time."""
    failures = _Failures(problem, ())
    for domain, hosts in _domains(problem, level).items():
        if only is None or domain in only:
            answer = failures.recovery(hosts, deadline)
            yield from () if isinstance(answer, Placed) else [(domain, answer)]


def _domains(problem: Problem, level: Level) -> dict[str, set[str]]:
    domains: dict[str, set[str]] = defaultdict(set)
    for host in problem.hosts:
        if domain := host.domain(level):
            domains[domain].add(host.name)
    return domains


class _Failures:
    def __init__(self, problem: Problem, dead: Collection[str]) -> None:
        self.problem, self._dead = problem, dead
        self.board = Board(problem)
        self.ring = deque(host.name for host in problem.hosts if host.enabled)

    def loss(self, hosts: frozenset[str], time_limit: float) -> Loss:
        servers = self._servers_on(hosts)
        recovery = place(self._without(hosts), time_limit=time_limit)
        return Loss(hosts, servers, self._minorities(servers), recovery)

    def worst(self, level: Level, time_limit: float) -> WorstLoss | None:
        deadline = time.monotonic() + time_limit / 2
        domains = _domains(self.problem, level)
        lost = {domain: self._servers_on(hosts) for domain, hosts in domains.items()}
        ranked = sorted(
            filter(lost.get, domains),
            key=lambda domain: (-len(self._minorities(lost[domain])), -len(lost[domain])),
        )
        if not ranked or (len(domains) < 2 and level is not Level.HOST):
            return None

        worst, undecided = ranked[0], 0
        for domain in ranked:
            answer = self.recovery(domains[domain], deadline)
            undecided += isinstance(answer, Undecided)
            if isinstance(answer, Infeasible):
                worst = domain
                break
        return WorstLoss(level, worst, self.loss(frozenset(domains[worst]), time_limit), undecided)

    def recovery(self, hosts: Collection[str], deadline: float) -> Answer:
        if (left := deadline - time.monotonic()) <= 0:
            return Undecided("out of time")
        return self._refit(self._servers_on(hosts), hosts) or place(
            self._without(hosts), time_limit=left, explain=False
        )

    def _servers_on(self, hosts: Collection[str]) -> list[str]:
        return sorted(key for host in hosts for key in self.board.occupants(host))

    def _minorities(self, servers: Sequence[str]) -> list[Minority]:
        """A member is lost with any one of its servers."""
        hit: dict[Apart, set[int]] = defaultdict(set)
        for key in servers:
            for rule, member in self.board.seats[key]:
                if isinstance(rule, Apart) and len(rule.members) > 1 and not rule.partitions:
                    hit[rule].add(member)
        for key in self._dead:
            for rule, member in self.board.seats[key]:
                if isinstance(rule, Apart) and rule in hit:
                    hit[rule].add(member)
        return [
            Minority(rule, len(rule.members) - len(members))
            for rule, members in hit.items()
            if 2 * len(members) >= len(rule.members)
        ]

    def _without(self, hosts: Collection[str]) -> Problem:
        return Problem(
            [host for host in self.problem.hosts if host.name not in hosts],
            [replace(s, host=None) if s.host in hosts else s for s in self.problem.servers],
            self.problem.rules,
            pools=self.problem.pools,
        )

    def _refit(self, servers: Sequence[str], lost: Collection[str]) -> Placed | None:
        """A quick try, which spares most of a large cloud's failures a call of the solver."""
        board, ring = self.board, self.ring
        homes = {key: board.where[key] for key in servers}
        claims = {key: board.claims.get(key, Claim()) for key in servers}
        for key in servers:
            board.lift(key)
        found = {}
        for key in servers:
            # Begin where the last server found room: the hosts before it were of no use.
            for _ in range(len(ring)):
                if ring[0] not in lost and board.admits(key, ring[0]):
                    found[key] = ring[0]
                    board.put(key, ring[0])
                    break
                ring.rotate()
            else:
                break
        for key, home in homes.items():
            board.put(key, home, claims[key])
        return Placed(found) if len(found) == len(servers) else None
