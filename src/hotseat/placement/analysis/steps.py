"""The steps that can be taken from where the servers stand, each of which keeps every rule."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from hotseat.placement.analysis.board import Board, Obstacle
from hotseat.placement.model import Level, Rule, Together
from hotseat.placement.numa.model import Claim


@dataclass(frozen=True, slots=True)
class Move:
    server: str
    source: str
    target: str


Step: TypeAlias = tuple[Move, ...]
"""One move, or those of servers that affinity binds, which are apart until the last has moved.

The moves are made in order, and each keeps every capacity and every other rule.
"""

_MOST_BYSTANDERS = 8
"""How many servers are moved aside for one step."""
_TRIES_PER_SEAT = 4
"""Bounds the backtracking that seats a bound group in one domain, where any one way will do."""


@dataclass(frozen=True, slots=True)
class Restraints:
    """What the cloud will not do, whatever the rules allow."""

    enforced: Collection[Rule] = ()
    """`Together` rules that hold at every moment. Nova moves one server at a time and lets none
    leave its affinity group, so such a group cannot move at all."""
    fixed: Mapping[str, str] = field(default_factory=dict)
    """Servers that cannot be moved, each with the reason."""


UNRESTRAINED = Restraints()


class OutOfTime(Exception):
    pass


class Stepper:
    """Makes steps on a board, and takes them back."""

    def __init__(
        self, board: Board, restraints: Restraints, deadline: float, closed: Collection[str] = ()
    ) -> None:
        self.board = board
        self.open_hosts = [
            name for name, host in board.hosts.items() if host.enabled and name not in closed
        ]
        self.enforced, self.fixed = frozenset(restraints.enforced), restraints.fixed
        self.deadline = deadline
        self.taken: list[Step] = []
        self._given_up: list[Claim] = []
        """For each move that was made, the cells that the server had had."""
        levels = {r.level for r in board.problem.rules if isinstance(r, Together) and not r.soft}
        self._bond_levels = [level for level in Level if level in levels]
        self._group_rules: dict[tuple[str, Level], Sequence[str]] = {}
        self._domains: dict[Level, Set[str | None]] = {}

    def take(self, step: Step) -> None:
        self.taken.append(step)
        for move in step:
            self._given_up.append(self.board.claims.get(move.server, Claim()))
            self.board.put(move.server, move.target)

    def rewind(self, length: int = 0) -> list[Step]:
        """Take back all steps but the first `length`, and give them."""
        undone = self.taken[length:]
        del self.taken[length:]
        for step in reversed(undone):
            for move in reversed(step):
                self.board.put(move.server, move.source, self._given_up.pop())
        return undone

    @contextmanager
    def trying(self, *steps: Step) -> Iterator[None]:
        length = len(self.taken)
        for step in steps:
            self.take(step)
        try:
            yield
        finally:
            self.rewind(length)

    def step_to(self, targets: Mapping[str, str]) -> Step:
        where = self.board.where
        return tuple(Move(key, where[key], to) for key, to in targets.items() if where[key] != to)

    def obstacle(self, step: Step) -> Obstacle | None:
        """The first thing that is in the way of a step."""
        leaving = {move.server for move in step}
        with self.trying():
            for move in step:
                leaving.remove(move.server)
                if obstacle := self._obstacle(move.server, move.target, leaving):
                    return obstacle
                if leaving:
                    self.take((move,))
        return None

    def group_rules(self, key: str) -> Iterator[tuple[Level, Sequence[str]]]:
        """The servers that leave a domain together, if the server does, from the host up."""
        for level in self._bond_levels:
            if (key, level) not in self._group_rules:
                bound = self._bound(key, level)
                self._group_rules.update(((other, level), bound) for other in bound)
            if len(self._group_rules[key, level]) > 1:
                yield level, self._group_rules[key, level]

    def mates(self, key: str) -> Sequence[str]:
        """The server, and all that must share its host."""
        return dict(self.group_rules(key)).get(Level.HOST, [key])

    def domains(self, level: Level) -> Set[str | None]:
        if level not in self._domains:
            self._domains[level] = {self.board.domain(host, level) for host in self.open_hosts}
        return self._domains[level]

    def ranked(self, key: str) -> list[str]:
        """The hosts that a server might move to: best for its soft rules, then emptiest."""
        board = self.board
        hosts = (host for host in self.open_hosts if host != board.where[key])
        return sorted(hosts, key=lambda host: (board.strain(key, host), board.fullness(host)))

    def steps(self, key: str, hosts: Sequence[str], *, every: bool = False) -> Iterator[Step]:
        """Steps that take a server to one of the hosts, the smallest first.

        Unless `every`, bound servers are given one way to stand in each domain.
        """
        source = self.board.where[key]
        for host in hosts:
            if host != source and not self._obstacle(key, host, frozenset()):
                yield (Move(key, source, host),)
        for level, bound in self.group_rules(key):
            for domain in dict.fromkeys(self.board.domain(host, level) for host in hosts):
                if domain not in (None, self.board.domain(source, level)):
                    yield from self._relocations(bound, level, domain, every)

    def make_way(self, key: str, depth: int, is_progress: Callable[[], bool]) -> list[Step] | None:
        """The fewest steps found that move others aside, `depth` deep, and then the server."""
        best: list[Step] | None = None
        for host in self.ranked(key):
            with self.trying():
                length = len(self.taken)
                if self._force(key, host, depth, frozenset()) and is_progress():
                    chain = self.taken[length:]
                    if best is None or count_moves(chain) < count_moves(best):
                        best = chain
            if best and len(best) == count_moves(best) == 2:
                break
        return best

    def _force(self, key: str, host: str, depth: int, busy: frozenset[str]) -> bool:
        """Move a server and those that share its host by rule. A failure leaves steps behind."""
        bound = self.mates(key)
        step, busy = self.step_to(dict.fromkeys(bound, host)), busy.union(bound)
        for _ in range(_MOST_BYSTANDERS + 1):
            obstacle = self.obstacle(step)
            if obstacle is None:
                self.take(step)
                return True
            if not (depth and self._evict(obstacle, host, depth - 1, busy)):
                break
        return False

    def _evict(self, obstacle: Obstacle, host: str, depth: int, busy: frozenset[str]) -> bool:
        board, length = self.board, len(self.taken)
        domain = board.domain(host, obstacle.level)
        for blocker in self.largest_first(set(obstacle.blockers) - busy - self.fixed.keys()):
            for refuge in self.ranked(blocker):
                if board.domain(refuge, obstacle.level) != domain:
                    if self._force(blocker, refuge, depth, busy):
                        return True
                    self.rewind(length)
        return False

    def largest_first(self, keys: Iterable[str]) -> list[str]:
        def size(key: str) -> float:
            demand = self.board.demand[key]
            return sum(amount / (self._capacity[name] or 1) for name, amount in demand.items())

        return sorted(keys, key=lambda key: (-size(key), key))

    @cached_property
    def _capacity(self) -> Counter[str]:
        capacity: Counter[str] = Counter()
        for host in self.board.hosts.values():
            capacity.update(host.capacity)
        return capacity

    def _obstacle(self, key: str, host: str, leaving: Collection[str]) -> Obstacle | None:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        if key in self.fixed:
            return Obstacle(f"{key} cannot move")
        if leaving:
            # The cloud does not wait for the others to follow.
            for obstacle in self.board.obstacles(key, host):
                if obstacle.rule in self.enforced:
                    return obstacle
        return next(self.board.obstacles(key, host, frozenset(leaving)), None)

    def _bound(self, key: str, level: Level) -> Sequence[str]:
        levels = list(Level)[: list(Level).index(level) + 1]
        found, queue, followed = {key}, [key], set()
        for server in queue:
            for rule, _ in self.board.seats[server]:
                if not isinstance(rule, Together) or rule.soft or rule in followed:
                    continue
                if rule.level in levels:
                    followed.add(rule)
                    queue += set(rule.servers) - found
                    found.update(rule.servers)
        return self.largest_first(found)

    def _relocations(
        self, bound: Sequence[str], level: Level, domain: str | None, every: bool
    ) -> list[Step]:
        """The ways to bring bound servers into a domain. Those that are there already stay."""
        board = self.board
        keys = [key for key in bound if board.domain(board.where[key], level) != domain]
        hosts = [host for host in self.open_hosts if board.domain(host, level) == domain]
        found: list[Step] = []
        tries, length = _TRIES_PER_SEAT * len(keys) * len(hosts), len(self.taken)
        choices = [iter(sorted(hosts, key=board.fullness))] if len(keys) > 1 else []
        with self.trying():
            while choices and (every or (tries > 0 and not found)):
                tries -= 1
                index = len(choices) - 1
                self.rewind(length + index)
                host = next(choices[-1], None)
                if host is None:
                    choices.pop()
                elif not self._obstacle(keys[index], host, keys[index + 1 :]):
                    self.take(self.step_to({keys[index]: host}))
                    if len(choices) < len(keys):
                        choices.append(iter(sorted(hosts, key=board.fullness)))
                    else:
                        found.append(tuple(move for (move,) in self.taken[length:]))
        return found


def count_moves(steps: Iterable[Step]) -> int:
    return sum(map(len, steps))
