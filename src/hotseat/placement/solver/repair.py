"""Removes overload by exchanges between two hosts, keeping every hard rule.

A step takes an overloaded host and a sample of partners, and scores as one array every exchange
of a *bundle* (no unit, one, or two) for a bundle. It makes the best one that the rules allow.
Where none helps, the overload weighs more from then on, until it pays to pass it to another host.
"""

from functools import cache
from random import Random
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Indexes, Mask
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.rulebook import Tolerance

_Scores: TypeAlias = NDArray[np.float32]

_NOBODY = -1
_EXCHANGES = {1: 3_000, 2: 12_000}
"""About how many to score in a step, by the most units in a bundle."""
_SEATS = {1: 20, 2: 10}
"""How many of a host's units go into its bundles."""
_REFUSALS = 24
"""How many units the rules may turn away before a step gives up."""
_PERSISTENT = 20
"""Steps without progress, after which soft ties begin to yield."""
_PROGRESS = 0.98
"""Progress is an overload below this part of the least so far."""
_FLAT = 0.03
"""What any overload costs besides its size, in hosts. This gathers small ones into few."""
_GROWTH = 1.4
"""Of an overload's weight, at each step that fails to lessen it."""
_MEMORY = 0.999
"""How much of its added weight an overload keeps from one step to the next."""
_HEAVIEST = 1e6


class Repair:
    def __init__(self, layout: Layout, chance: Random, deadline: Deadline) -> None:
        self._layout, self._deadline = layout, deadline
        self._chance, self._dice = chance, np.random.default_rng(chance.getrandbits(32))
        instance = layout.instance
        self._scale = instance.scale.astype(np.float32)
        self._flat = _FLAT * self._scale[:, None, None]
        # The last column, of zeros, is that of nobody.
        demands = [*(kind.demand for kind in instance.kinds), np.zeros(len(instance.scale))]
        number = {kind: index for index, kind in enumerate(instance.kinds)}
        columns = [*map(number.__getitem__, instance.kind_of), len(number)]
        self._demand = np.array(demands, np.float32).T.take(columns, axis=1)
        self._seats = np.full((len(layout.residents), _SEATS[1] + 1), _NOBODY)
        """By host: nobody, then some of its units in a random order, then nobody again."""
        self._seated = np.zeros(len(layout.residents), int)
        self.steps = 0

    def run(self, hosts: Mask, patience: int, tolerance: Tolerance) -> bool:
        """Clear the overload among `hosts`, or give up after `patience` steps without progress.

        Soft ties yield, within the tolerance, only where an overload persists.
        """
        layout = self._layout
        self._mask, self._hosts = hosts, np.flatnonzero(hosts)
        self._weights = np.ones(layout.room.shape, np.float32)
        for host in layout.take_changed():
            self._reseat(host)
        least, idle = np.inf, 0
        while overloaded := [host for host in layout.overloaded() if hosts[host]]:
            excess = -np.minimum(layout.room[:, overloaded], 0).sum(axis=1)
            if (overload := (excess / self._scale).sum()) < _PROGRESS * least:
                least, idle = overload, 0
            elif idle >= patience or len(self._hosts) == 1:
                return False
            self._chance.shuffle(overloaded)
            for host in overloaded:
                idle += self._step(host, tolerance if idle > _PERSISTENT else Tolerance.NONE)
            self._weights -= (self._weights - 1) * (1 - _MEMORY ** len(overloaded))
        return True

    def _step(self, host: int, tolerance: Tolerance) -> bool:
        """Returns whether there was anything to do."""
        self._deadline.check()
        room = self._layout.room[:, host]
        if min(room.tolist()) >= 0:
            return False
        self.steps += 1
        # Between like hosts of three units, to exchange two for two is to exchange one for one.
        depths = (1, 2) if self._seated[host] > 3 or self.steps % 4 == 0 else (1,)
        if not any(self._relieve(host, depth, tolerance) for depth in depths):
            weights = self._weights[:, host]
            weights[(room < 0) & (weights < _HEAVIEST)] *= _GROWTH
            self._reseat(host)
        return True

    def _relieve(self, host: int, depth: int, tolerance: Tolerance) -> bool:
        mine = self._seats[host].take(_choices(min(self._seated.item(host), _SEATS[depth]), depth))
        partners = self._partners(host, max(_EXCHANGES[depth] // mine.shape[1] ** 2, 2))
        if not len(partners):
            return False
        theirs = self._bundles(partners, depth)
        gains = self._gains(host, mine, partners, theirs)
        for _ in range(_REFUSALS):
            best = int(gains.argmax())
            if gains.item(best) <= 1e-6:
                break
            row, rest = divmod(best, gains.size // len(gains))
            which, column = divmod(rest, gains.shape[2])
            partner, leaving = partners.item(which), mine[:, row].tolist()
            moves = [(unit, partner) for unit in leaving if unit != _NOBODY]
            moves += [(unit, host) for unit in theirs[:, which, column].tolist() if unit != _NOBODY]
            refused = self._layout.exchange(moves, tolerance)
            if refused is None:
                for changed in self._layout.take_changed():
                    self._reseat(changed)
                return True
            if depth == 1:  # A unit is then in just one bundle.
                gains[(row, which) if refused in leaving else (..., which, column)] = 0
            elif refused in leaving:
                gains[(mine == refused).nonzero()[1], which] = 0
            else:
                gains[:, which, (theirs[:, which] == refused).nonzero()[1]] = 0
        return False

    def _partners(self, host: int, count: int) -> Indexes:
        """Half from the hosts that have what this one lacks most, and half from all."""
        partners, room = self._hosts, self._layout.room
        if count < len(partners):
            lacking = (room[:, host] / self._scale).argmin()
            roomy = self._some(((room[lacking] > 0) & self._mask).nonzero()[0], count // 2)
            partners = np.concatenate([roomy, self._some(partners, count - len(roomy))])
        return partners.compress(partners != host)

    def _some(self, hosts: Indexes, count: int) -> Indexes:
        if len(hosts) <= count:
            return hosts
        return hosts.take((self._dice.random(count) * len(hosts)).astype(int))

    def _bundles(self, hosts: Indexes, depth: int) -> Indexes:
        """Units, by place in the bundle, host and bundle."""
        seats = min(max(self._seated.take(hosts).tolist()), _SEATS[depth])
        return self._seats.take(hosts, axis=0).take(_choices(seats, depth), axis=1).swapaxes(0, 1)

    def _gains(self, host: int, mine: Indexes, partners: Indexes, theirs: Indexes) -> _Scores:
        """How much each exchange lessens the weighted overload: by my bundle, partner, bundle."""
        room, width = self._layout.room, theirs.shape[2]
        my_room = room[:, host, None, None].astype(np.float32)
        my_weight = (self._weights[:, host] / self._scale)[:, None, None]
        their_room = room.take(partners, axis=1).astype(np.float32).repeat(width, axis=1)[:, None]
        their_weight = self._weights.take(partners, axis=1) / self._scale[:, None]
        their_weight = their_weight.repeat(width, axis=1)[:, None]
        leaving, arriving = self._demand_of(mine), self._demand_of(theirs)
        sent = leaving[:, :, None] - arriving.reshape(len(room), 1, -1)

        def burden(room: _Scores, weight: _Scores) -> _Scores:
            """0 where there is room, and negative where there is not."""
            short: _Scores = room - self._flat
            short *= room < 0
            short *= weight
            return short

        after = burden(my_room + sent, my_weight)
        after += burden(their_room - sent, their_weight)
        gains: _Scores = np.add.reduce(after)
        gains = gains.reshape(len(gains), len(partners), width)
        # To exchange nobody for nobody leaves the overload as it is now.
        gains -= gains[0, :, :1].copy()
        return gains

    def _demand_of(self, bundles: Indexes) -> _Scores:
        each = self._demand.take(bundles, axis=1)
        return each[:, 0] if len(bundles) == 1 else each[:, 0] + each[:, 1]

    def _reseat(self, host: int) -> None:
        units = self._layout.residents[host]
        if len(units) > _SEATS[2]:
            units = sorted(units, key=lambda _: self._chance.random())[: _SEATS[1]]
        self._seats[host, 1:] = units + [_NOBODY] * (_SEATS[1] - len(units))
        self._seated[host] = len(units)


@cache
def _choices(seats: int, depth: int) -> Indexes:
    """Every bundle from so many seats, as a column of seat numbers. Seat 0 is nobody's."""
    if depth == 1:
        return np.arange(seats + 1)[None]
    return np.insert(np.triu_indices(seats + 1, 1), 0, 0, axis=1)
