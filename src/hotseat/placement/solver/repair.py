"""Removes overload by exchanges between two hosts, keeping every hard rule.

A step takes an overloaded host and a sample of partners, and scores as one array every exchange
of a *bundle* (no unit, one, or two) for a bundle. It makes the best one that the rules allow.
Where none helps, the overload weighs more from then on, until it pays to pass it to another host.
"""

import itertools
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Indexes, Mask
from hotseat.placement.solver.layout import Layout

_Scores = NDArray[np.float32]

_EXCHANGES = {1: 2500, 2: 12000}
"""How many to score in a step, by the most units in a bundle."""
_PARTNERS = 48
_UNITS = {1: 32, 2: 12}
"""How many of a host's units go into its bundles."""
_REFUSALS = 24
"""How many units the rules may turn away before a step gives up."""


@dataclass(frozen=True, slots=True)
class _Bundles:
    units: list[tuple[int, ...]]
    demand: NDArray[np.float32]
    """A column for each bundle."""


class Repair:
    def __init__(self, layout: Layout, chance: Random, deadline: Deadline) -> None:
        self._layout, self._chance, self._deadline = layout, chance, deadline
        instance = layout.instance
        self._base = (1 / instance.scale).astype(np.float32)
        # One more column, of zeros, stands for no unit.
        demands = [*(kind.demand for kind in instance.kind_of), np.zeros(len(self._base))]
        self._demand = np.array(demands, np.float32).T.copy()
        self.steps = 0

    def run(self, hosts: Mask, patience: int, *, firm: bool = True) -> bool:
        """Clear the overload among `hosts`, or give up after `patience` steps without progress.

        Unless `firm`, soft rules yield where an overload persists.
        """
        layout = self._layout
        self._hosts = np.flatnonzero(hosts)
        self._mask = hosts
        self._weights = np.repeat(self._base[:, None], len(hosts), axis=1)
        self._bundles: dict[tuple[int, int], _Bundles] = {}
        best, idle = np.inf, 0
        while overloaded := [host for host in layout.overloaded().tolist() if hosts[host]]:
            overload = (np.maximum(-layout.room[:, overloaded], 0) * self._base[:, None]).sum()
            if overload < best * 0.98:
                best, idle = overload, 0
            elif idle >= patience or len(self._hosts) == 1:
                return False
            self._chance.shuffle(overloaded)
            for host in overloaded:
                self._deadline.check()
                excess = layout.room[:, host] < 0
                if not excess.any():
                    continue
                self.steps, idle = self.steps + 1, idle + 1
                insist = firm or idle < patience // 8
                if not (self._relieve(host, 1, insist) or self._relieve(host, 2, insist)):
                    self._weights[excess, host] += self._base[excess]
        return True

    def _relieve(self, host: int, depth: int, firm: bool) -> bool:
        mine = self._bundles_of(host, depth)
        partners, theirs = self._partners(host, depth, _EXCHANGES[depth] // len(mine.units))
        if not partners:
            return False
        owners = np.repeat(partners, [len(bundles.units) for bundles in theirs])
        gain = self._gains(host, mine, owners, np.concatenate([b.demand for b in theirs], axis=1))
        starts = [0, *itertools.accumulate(len(bundles.units) for bundles in theirs)]
        for _ in range(_REFUSALS):
            row, column = divmod(int(gain.argmax()), gain.shape[1])
            if gain[row, column] <= 1e-6:
                break
            partner = int(owners[column])
            which = partners.index(partner)
            columns = slice(starts[which], starts[which + 1])
            leaving, arriving = mine.units[row], theirs[which].units[column - columns.start]
            moves = [(unit, partner) for unit in leaving] + [(unit, host) for unit in arriving]
            refused = self._layout.exchange(moves, firm=firm)
            if refused is None:
                for key in itertools.product((host, partner), _EXCHANGES):
                    self._bundles.pop(key, None)
                return True
            if refused in leaving:
                gain[[refused in units for units in mine.units], columns] = 0
            else:
                gain[:, columns][:, [refused in units for units in theirs[which].units]] = 0
        return False

    def _gains(self, host: int, mine: _Bundles, owners: Indexes, theirs: _Scores) -> _Scores:
        """How much less the weighted overload is after each exchange: theirs by mine."""
        room = self._layout.room
        my_room = room[:, host, None, None].astype(np.float32)
        their_room = room.take(owners, axis=1).astype(np.float32)[:, None, :]
        my_weight = self._weights[:, host, None, None]
        their_weight = self._weights.take(owners, axis=1)[:, None, :]
        sent = mine.demand[:, :, None] - theirs[:, None, :]
        after = np.minimum(my_room + sent, 0) * my_weight
        after += np.minimum(their_room - sent, 0) * their_weight
        before = np.minimum(my_room, 0) * my_weight + np.minimum(their_room, 0) * their_weight
        gain: _Scores = np.add.reduce(after) - np.add.reduce(before)
        return gain

    def _partners(self, host: int, depth: int, bundles: int) -> tuple[list[int], list[_Bundles]]:
        """Half from the hosts that have what this one lacks, and half from all."""
        room, draw = self._layout.room, self._chance.random
        lacking = (room[:, host] * self._weights[:, host]).argmin()
        roomy = np.flatnonzero((room[lacking] > 0) & self._mask)
        found: dict[int, _Bundles] = {}
        for _ in range(min(_PARTNERS, 2 * len(self._hosts))):
            pool = roomy if len(roomy) and draw() < 0.5 else self._hosts
            partner = int(pool[int(draw() * len(pool))])
            if partner != host and partner not in found:
                found[partner] = self._bundles_of(partner, depth)
                bundles -= len(found[partner].units)
                if bundles <= 0:
                    break
        return list(found), list(found.values())

    def _bundles_of(self, host: int, depth: int) -> _Bundles:
        if found := self._bundles.get((host, depth)):
            return found
        residents = self._layout.residents[host]
        sampled = len(residents) > _UNITS[depth]
        if sampled:
            residents = self._chance.sample(residents, _UNITS[depth])
        units: list[tuple[int, ...]] = [(), *zip(residents)]
        demand = self._demand.take([-1, *residents], axis=1)
        if depth == 2:
            units += itertools.combinations(residents, 2)
            first, second = _PAIRS[len(residents)]
            demand = np.concatenate(
                [demand, demand.take(first, 1) + demand.take(second, 1)], axis=1
            )
        found = _Bundles(units, demand)
        if not sampled:
            self._bundles[host, depth] = found
        return found


_PAIRS = [np.add(np.triu_indices(count, 1), 1) for count in range(_UNITS[2] + 1)]
