"""Turns a layout that keeps the hosts' totals into one in which every server lands."""

from collections.abc import Iterator
from random import Random

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Mask
from hotseat.placement.solver.layout import NOWHERE, Layout
from hotseat.placement.solver.numa.landings import Landings

_CHOICES = 20
"""How many hosts that take a unit are compared for its soft rules."""
_SAMPLED = 40
"""How many hosts are searched for a unit to put out."""


class Mender:
    def __init__(
        self, layout: Layout, landings: Landings, chance: Random, deadline: Deadline
    ) -> None:
        self._layout, self._landings = layout, landings
        self._chance, self._deadline = chance, deadline
        self._instance, self._fleet = layout.instance, layout.instance.fleet
        self._refusing: dict[tuple[int, ...], Mask] = {}
        """By a unit's boots, the hosts that have been found not to take them as they are."""

    def run(self, patience: int) -> bool:
        """Seats the units that have no host too. `patience` bounds those put out to make room."""
        layout = self._layout
        for host, units in enumerate(layout.residents):
            while units and not self._landings.all_land(host, units):
                self._deadline.check()
                layout.lift(self._misfit(host))
        homeless = sorted((u for u, h in enumerate(layout.host_of) if h == NOWHERE), key=self._size)
        while homeless:
            self._deadline.check()
            if not self._seat(unit := homeless.pop()):
                if (patience := patience - 1) < 0 or (ousted := self._oust_for(unit)) is None:
                    return False
                homeless += ousted
        layout.checkpoint()
        return True

    def close_hosts(self) -> None:
        """Empty the lightest hosts into the others, for as long as that works."""
        layout, fleet = self._layout, self._fleet
        load = ((fleet.free - layout.room) / self._instance.scale[:, None]).sum(axis=0)
        opened = np.flatnonzero(layout.occupied() & fleet.empty)
        failures = 0
        for host in opened[np.argsort(load[opened], kind="stable")].tolist():
            cost, units = layout.rulebook.cost, sorted(layout.residents[host], key=self._size)
            others = layout.occupied() | ~fleet.empty
            others[host] = False
            for unit in units:
                layout.lift(unit)
            if (
                not all(self._seat(unit, others) for unit in units[::-1])
                or layout.rulebook.cost > cost
            ):
                layout.roll_back()
                self._refusing.clear()
                failures += 1
            layout.checkpoint()
            if failures > _CHOICES:
                return
            self._deadline.check()

    def _size(self, unit: int) -> float:
        return float((self._instance.kind_of[unit].demand / self._instance.scale).sum())

    def _boots(self, unit: int) -> tuple[int, ...]:
        return self._landings.boots_of[self._instance.kind_of[unit]]

    def _misfit(self, host: int) -> int:
        """The unit without which the rest land, and that is easiest to seat; else the largest."""
        units, kind_of = self._layout.residents[host], self._instance.kind_of
        bound = sorted(
            filter(self._boots, units), key=lambda u: (bool(kind_of[u].ties), self._size(u))
        )
        for unit in bound:
            if self._landings.all_land(host, (other for other in units if other != unit)):
                return unit
        return max(bound, key=self._size)

    def _seat(self, unit: int, among: Mask | None = None) -> bool:
        layout, before = self._layout, self._layout.rulebook.cost
        costs: dict[int, int] = {}
        for host in self._takers(unit, among):
            costs[host] = layout.rulebook.cost - before
            layout.lift(unit)
            if not costs[host] or len(costs) == _CHOICES:
                break
        return bool(costs) and layout.put(unit, min(costs, key=costs.__getitem__)) is None

    def _takers(self, unit: int, among: Mask | None) -> Iterator[int]:
        """The best by the objective first. The unit stands on each host when that is yielded."""
        layout, fleet, kind = self._layout, self._fleet, self._instance.kind_of[unit]
        refusing = self._refusing.setdefault(self._boots(unit), np.zeros(len(fleet.hosts), bool))
        usable = (
            fleet.mask(kind.hosts) & ~refusing & (layout.room >= kind.demand[:, None]).all(axis=0)
        )
        hosts = np.flatnonzero(usable if among is None else usable & among)
        if layout.objective is Objective.PACK:
            room = (layout.room[:, hosts] / self._instance.scale[:, None]).sum(axis=0)
            is_unopened = fleet.empty[hosts] & (layout.room[:, hosts] == fleet.free[:, hosts]).all(
                axis=0
            )
            order = np.lexsort((np.where(is_unopened, -room, room), is_unopened))
        else:
            free = layout.room[:, hosts] / np.maximum(fleet.capacity[:, hosts], 1)
            order = np.argsort(-free[kind.demand > 0].min(axis=0, initial=1), kind="stable")
        for host in hosts[order].tolist():
            if layout.put(unit, host) is None:
                if self._landings.all_land(host, layout.residents[host]):
                    yield host
                else:
                    refusing[host] = True
                    layout.lift(unit)

    def _oust_for(self, unit: int) -> list[int] | None:
        """Seat the unit at the cost of others on one host: the least, with some chance."""
        layout, kind = self._layout, self._instance.kind_of[unit]
        hosts = np.flatnonzero(self._fleet.mask(kind.hosts)).tolist()
        self._chance.shuffle(hosts)
        found = []
        for host in hosts:
            layout.checkpoint()
            if (ousted := self._force(unit, host)) is not None:
                found.append(
                    (sum(map(self._size, ousted)) * (1 + self._chance.random()), host, ousted)
                )
            layout.roll_back()
            if len(found) == _SAMPLED:
                break
        if not found:
            return None
        _, host, ousted = min(found)
        for other in ousted:
            layout.lift(other)
        layout.put(unit, host)
        for refusing in self._refusing.values():
            refusing[host] = False
        return ousted

    def _force(self, unit: int, host: int) -> list[int] | None:
        """Clear the host for the unit, and let back those that still land."""
        layout, kind_of = self._layout, self._instance.kind_of
        others = sorted(
            layout.residents[host], key=lambda u: -self._size(u) * self._chance.random()
        )
        for other in others:
            layout.lift(other)

        def stays(one: int) -> bool:
            if not layout.has_room(kind_of[one], host) or layout.put(one, host):
                return False
            if not (lands := self._landings.all_land(host, layout.residents[host])):
                layout.lift(one)
            return lands

        return [other for other in others if not stays(other)] if stays(unit) else None
