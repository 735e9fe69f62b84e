"""Finds room for standing servers on a large cloud: NumPy proposes hosts, and the board judges."""

from collections.abc import Collection, Iterator
from math import inf

import numpy as np

from hotseat.placement.analysis.steps import Move, Step, Stepper
from hotseat.placement.model import Allowed, Apart, Together
from hotseat.placement.solver.fleet import Floats, Mask

_COMPARED = 12
"""How many hosts are compared for a server's soft rules, or tried for making room."""
_MOST_DISPLACED = 6


class Packer:
    """Every step goes through it, so that its arrays follow the board."""

    def __init__(self, stepper: Stepper, balance: float) -> None:
        """`balance` is how much it minds leaving one resource free and another not."""
        self.stepper, self._balance = stepper, balance
        self._board = board = stepper.board
        self.names = list(board.hosts)
        self.index = {name: number for number, name in enumerate(self.names)}
        resources = list(dict.fromkeys(r for d in board.demand.values() for r in d if d[r]))
        hosts = board.hosts.values()
        self.capacity: Floats = np.array(
            [[host.capacity.get(name, 0) for host in hosts] for name in resources], float
        ).reshape(len(resources), len(hosts))
        load = [[board.load[host.name][name] for host in hosts] for name in resources]
        self.free: Floats = self.capacity - np.array(load, float).reshape(self.capacity.shape)
        self.is_open: Mask = np.array([host.enabled for host in hosts], bool)
        self.penalty: Floats = np.zeros(len(hosts))
        """Hosts with less are taken first, however well the others fit."""
        self.arrivals = np.zeros(len(hosts), int)
        shapes = {tuple(d.get(name, 0) for name in resources) for d in board.demand.values()}
        vectors = {shape: np.array(shape, float) for shape in shapes}
        self.demand = {
            key: vectors[tuple(d.get(name, 0) for name in resources)]
            for key, d in board.demand.items()
        }
        # A resource weighs as much as it is scarce, and counts in shares of a typical host.
        whole = np.maximum(self.capacity.sum(axis=1), 1)
        self.rate: Floats = (1 - self.free.sum(axis=1) / whole) ** 2 * len(hosts) / whole
        self.size = {key: float(demand @ self.rate) for key, demand in self.demand.items()}
        self._masks: dict[tuple[int, ...], Mask] = {}
        self._allowed_by_server: dict[str, Mask] = {}
        self.work = 0
        """How often a host has been sought for a server."""

    def take(self, step: Step) -> None:
        self.stepper.take(step)
        self._count(step, 1)

    def rewind(self, length: int) -> None:
        for step in self.stepper.rewind(length):
            self._count(step, -1)

    def empty(self, host: str, depth: int) -> bool:
        """Move all its servers off, and others aside up to `depth` deep; or else nothing."""
        length, where = len(self.stepper.taken), self._board.where
        for key in sorted(self._board.occupants(host), key=lambda key: (-self.size[key], key)):
            if where[key] == host and not self._move(key, depth):
                self.rewind(length)
                return False
        return True

    def _move(self, key: str, depth: int) -> bool:
        self.work += 1
        if key in self.stepper.fixed:
            return False
        if next(self.stepper.group_rules(key), None):
            return self._move_with_others(key)
        steps = (step for step in self._steps(key) if not self.stepper.obstacle(step))
        if (step := next(steps, None)) and self._has_soft_rules(key):
            others = (other for other, _ in zip(steps, range(_COMPARED), strict=False))
            step = min([step, *others], key=lambda one: self._board.strain(key, one[0].target))
        if step:
            self.take(step)
        return bool(step) or (depth > 0 and self._displace_for(key, depth - 1))

    def _steps(self, key: str) -> Iterator[Step]:
        """To the hosts that have room, the closest fit first."""
        left = self.free - self.demand[key][:, None]
        hosts = np.flatnonzero(self._usable(key) & (left >= 0).all(axis=0))
        shares = left[:, hosts] * self.rate[:, None]
        scores = self.penalty[hosts] + shares.sum(axis=0)
        if self._balance and len(shares):
            scarce = shares[self.rate > 0]
            scores += self._balance * (scarce.max(axis=0) - scarce.min(axis=0))
        for _ in hosts:
            best = int(scores.argmin())
            scores[best] = inf
            yield (Move(key, self._board.where[key], self.names[hosts[best]]),)

    def _move_with_others(self, key: str) -> bool:
        roomiest = np.lexsort((-(self.rate @ self.free), self.penalty))
        self.stepper.open_hosts = [self.names[n] for n in roomiest.tolist() if self.is_open[n]]
        if step := next(self.stepper.steps(key, self.stepper.open_hosts), None):
            self.take(step)
        return step is not None

    def _displace_for(self, key: str, depth: int) -> bool:
        """Move others off a host that lacks little, and the server onto it."""
        demand, length = self.demand[key][:, None], len(self.stepper.taken)
        hosts = np.flatnonzero(self._usable(key) & (self.capacity >= demand).all(axis=0))
        lack = self.rate @ np.maximum(demand - self.free[:, hosts], 0)
        for host in hosts[np.argsort(lack, kind="stable")[:_COMPARED]].tolist():
            step = (Move(key, self._board.where[key], self.names[host]),)
            self.is_open[host] = False
            is_clear = self._clear_for(step, depth)
            self.is_open[host] = True
            if is_clear:
                self.take(step)
                return True
            self.rewind(length)
        return False

    def _clear_for(self, step: Step, depth: int) -> bool:
        (move,), staying = step, set[str]()
        for _ in range(_MOST_DISPLACED):
            if (obstacle := self.stepper.obstacle(step)) is None:
                return True
            for blocker in self._likeliest(move, set(obstacle.blockers) - staying, depth):
                if self._move(blocker, depth):
                    break
                staying.add(blocker)
            else:
                return False
        return self._board.where[move.server] == move.source and not self.stepper.obstacle(step)

    def _likeliest(self, move: Move, blockers: Collection[str], depth: int) -> Iterator[str]:
        """The smallest that would be enough, or else the largest. One of each size will do."""
        lack = self.demand[move.server] - self.free[:, self.index[move.target]]

        def rank(key: str) -> tuple[bool, float, str]:
            is_enough = bool((self.demand[key] >= lack).all())
            return not is_enough, self.size[key] * (1 if is_enough else -1), key

        alike = set()
        for key in sorted(blockers, key=rank):
            likeness = id(self.demand[key]), id(self._allowed(key))
            is_easier = not depth or self.size[key] < self.size[move.server]
            if is_easier and likeness not in alike and key != move.server:
                alike.add(likeness)
                yield key

    def _usable(self, key: str) -> Mask:
        usable: Mask = self._allowed(key) & self.is_open
        if self._board.where[key] in self.index:
            usable[self.index[self._board.where[key]]] = False
        return usable

    def _allowed(self, key: str) -> Mask:
        if key not in self._allowed_by_server:
            limits = [rule.hosts for rule, _ in self._board.seats[key] if isinstance(rule, Allowed)]
            if (same := tuple(map(id, limits))) not in self._masks:
                self._masks[same] = np.array([all(n in one for one in limits) for n in self.names])
            self._allowed_by_server[key] = self._masks[same]
        return self._allowed_by_server[key]

    def _has_soft_rules(self, key: str) -> bool:
        rules = (rule for rule, _ in self._board.seats[key])
        return any(isinstance(rule, Apart | Together) and rule.soft for rule in rules)

    def _count(self, step: Step, sign: int) -> None:
        for move in step:
            demand, target = sign * self.demand[move.server], self.index[move.target]
            self.free[:, target] -= demand
            self.arrivals[target] += sign
            if move.source in self.index:
                self.free[:, self.index[move.source]] += demand
