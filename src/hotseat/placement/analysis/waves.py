"""Divides hosts into waves that are each empty for a while: the fewest, and then the fewest moves.

A wave takes hosts for as long as their servers fit elsewhere. These go by preference to hosts that
are done, so that they move only once. Several orders of hosts are tried, and the best is kept.
"""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from hotseat.placement.analysis import moves
from hotseat.placement.analysis.board import Board
from hotseat.placement.analysis.moves import Itinerary
from hotseat.placement.analysis.packing import Packer
from hotseat.placement.analysis.steps import OutOfTime, Restraints, Step, Stepper, count_moves
from hotseat.placement.model import Problem
from hotseat.placement.solver.fleet import Floats

_TO_DO, _SOON = 2.0**4, 2.0**5
"""Penalties for moving a server to a host whose turn is yet to come, or may be in this wave."""
_WORK_TO_MAKE_ROOM = 1_000
"""In a wave, beside as much again as it took to empty the hosts that needed no room made."""
_WORK = 40_000
"""No further order is tried after that. A count, so that the answer is the same each time."""
_MOST_ORDERS = 24


@dataclass(frozen=True, slots=True)
class Wave:
    hosts: Sequence[str]
    steps: Sequence[Step]


@dataclass(frozen=True, slots=True)
class Waves:
    waves: Sequence[Wave]
    left_out: Mapping[str, Itinerary] = field(default_factory=dict)
    """The hosts that cannot be emptied, or for which no way was found."""
    fewest: int = 0
    """No fewer waves can take as many hosts."""

    def rank(self) -> tuple[int, int, int]:
        return len(self.left_out), len(self.waves), sum(count_moves(w.steps) for w in self.waves)


@dataclass(frozen=True, slots=True)
class Request:
    problem: Problem
    hosts: Collection[str]
    restraints: Restraints
    at_once: int | None = None
    reopening: Collection[str] = ()
    """Hosts that are disabled only until they have had their turn, and so should have it first."""


def plan_waves(request: Request, time_limit: float) -> Waves:
    deadline = time.monotonic() + time_limit
    first = _Attempt(request, 0, deadline)
    best, work = first.run(), first.work
    for number in range(1, _MOST_ORDERS):
        if work > _WORK or time.monotonic() > deadline or len(best.waves) == best.fewest:
            break
        hosts = [host for host in request.hosts if host not in best.left_out]
        attempt = _Attempt(replace(request, hosts=hosts), number, deadline)
        other = attempt.run()
        other = replace(other, left_out={**best.left_out, **other.left_out})
        best, work = min(best, other, key=Waves.rank), work + attempt.work
    return best


class _Attempt:
    def __init__(self, request: Request, number: int, deadline: float) -> None:
        self._request, self._number, self._deadline = request, number, deadline
        self._board = Board(request.problem)
        self._stepper = Stepper(self._board, request.restraints, deadline)
        self._packer = Packer(self._stepper, balance=(0.5, 0, 1, 2)[number % 4])
        self._to_do = list(filter(frozenset(request.hosts).__contains__, self._packer.names))
        self._chance = np.random.default_rng(number)
        self._left_out: dict[str, Itinerary] = {}

    @property
    def work(self) -> int:
        return self._packer.work + len(self._board.where)

    def run(self) -> Waves:
        for host in self._to_do:
            reasons = {k: moves.why_pinned(self._stepper, k, [host]) for k in self._occupants(host)}
            if stuck := {key: reason for key, reason in reasons.items() if reason}:
                self._left_out[host] = Itinerary((), stuck)
        self._to_do = [host for host in self._to_do if host not in self._left_out]
        free, waves = self._free_at_best(), []
        with suppress(OutOfTime):
            while self._to_do:
                length = len(self._stepper.taken)
                if hosts := self._gather() or self._search():
                    waves.append(Wave(hosts, self._stepper.taken[length:]))
                    self._finish(hosts)
        for host in self._to_do:
            stuck = dict.fromkeys(self._occupants(host), "time ran out; raise --time-limit")
            self._left_out[host] = Itinerary((), stuck, proved=False)
        return Waves(waves, self._left_out, self._fewest(waves, free))

    def _gather(self) -> list[str]:
        """First the hosts whose servers fit as things are, then those that need room made."""
        packer, order = self._packer, self._order()
        packer.arrivals[:], packer.penalty[:], packer.penalty[order] = 0, 0, _TO_DO
        sizes = np.cumsum(packer.rate @ packer.capacity[:, order])
        soon = int(np.searchsorted(sizes, packer.rate @ self._spare()))
        packer.penalty[order[: min(soon, self._request.at_once or soon)]] = _SOON
        hosts: list[str] = []
        began, most = packer.work, math.inf
        for depth in range(3):
            for host in order if depth < 2 or not hosts else ():
                if len(hosts) == self._request.at_once or packer.work > most:
                    break
                name = packer.names[host]
                if name not in hosts and self._may_go(host) and self._try(host, depth):
                    hosts.append(name)
            most = 2 * packer.work - began + _WORK_TO_MAKE_ROOM
        return hosts

    def _order(self) -> list[int]:
        """Those with the smallest servers first, since only a wave makes room for large ones."""
        packer = self._packer
        noise = 0.0 if self._number < 4 else 0.5

        def rank(host: str) -> tuple[bool, float]:
            sizes = [packer.size[key] for key in self._board.occupants(host)]
            capacity = float(packer.rate @ packer.capacity[:, packer.index[host]]) or 1
            difficulty = max(sizes, default=0) + sum(sizes) / capacity
            return host not in self._request.reopening, difficulty + noise * self._chance.random()

        return [packer.index[host] for host in sorted(self._to_do, key=rank)]

    def _may_go(self, host: int) -> bool:
        """Nothing was sent there in this wave, and the others have as much free as it holds."""
        packer = self._packer
        own = np.maximum(packer.free[:, host], 0) * packer.is_open[host]
        load = sum(packer.demand[key] for key in self._board.occupants(packer.names[host]))
        return not packer.arrivals[host] and bool((self._spare() - own >= load).all())

    def _try(self, host: int, depth: int) -> bool:
        packer = self._packer
        was_open, packer.is_open[host] = packer.is_open[host], False
        if packer.empty(packer.names[host], depth):
            return True
        packer.is_open[host], packer.penalty[host] = was_open, _TO_DO
        return False

    def _search(self) -> list[str]:
        """The thorough methods, for one host. If they fail too, it is left out."""
        host, board = self._packer.names[self._order()[0]], self._board
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise OutOfTime
        servers = [
            replace(server, host=board.where[server.key], claim=board.claims.get(server.key))
            for server in board.problem.servers
        ]
        now = replace(board.problem, hosts=list(board.hosts.values()), servers=servers)
        share = seconds / min(len(self._to_do) + 1, 8)
        found = moves.evacuate(now, [host], restraints=self._request.restraints, time_limit=share)
        if found.stuck:
            self._left_out[host] = replace(found, steps=())
            self._to_do.remove(host)
            return []
        for step in found.steps:
            self._packer.take(step)
        return [host]

    def _finish(self, hosts: Sequence[str]) -> None:
        self._to_do = [host for host in self._to_do if host not in hosts]
        for name in hosts:
            if name in self._request.reopening:
                self._board.hosts[name] = replace(self._board.hosts[name], enabled=True)
            self._packer.is_open[self._packer.index[name]] = self._board.hosts[name].enabled

    def _occupants(self, host: str) -> list[str]:
        return sorted(self._board.occupants(host))

    def _spare(self) -> Floats:
        spare: Floats = np.maximum(self._packer.free, 0) @ self._packer.is_open
        return spare

    def _free_at_best(self) -> Floats:
        free: Floats = np.maximum(self._packer.free, 0).sum(axis=1)
        return free

    def _fewest(self, waves: Sequence[Wave], free: Floats) -> int:
        """No wave takes down more than the whole cloud has free."""
        hosts = [self._packer.index[host] for wave in waves for host in wave.hosts]
        by_room = self._packer.capacity[:, hosts].sum(axis=1) / np.maximum(free, 1)
        by_count = len(hosts) / (self._request.at_once or math.inf)
        return min(math.ceil(max(by_room.max(initial=0), by_count, bool(hosts))), len(waves))
