"""One try at a placement: a layout, the hosts that are open to it, and the means to change it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.deal import deal
from hotseat.placement.solver.fleet import Mask
from hotseat.placement.solver.instance import Instance, Tenant, UnitClass
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.opening import Opening
from hotseat.placement.solver.repair import Repair
from hotseat.placement.solver.rulebook import Tolerance

_PATIENCE_TO_GROW = 100
"""Steps of repair without progress, before more hosts are opened."""


class Attempt:
    def __init__(
        self, instance: Instance, objective: Objective, chance: Random, deadline: Deadline
    ) -> None:
        self.instance = instance
        self.layout, self.opening = Layout(instance, objective), Opening(instance)
        self._chance, self._deadline = chance, deadline

    @cached_property
    def repair(self) -> Repair:
        return Repair(self.layout, self._chance, self._deadline)

    def deal(
        self, tenant: Tenant, kinds: Sequence[UnitClass], *, may_open: bool
    ) -> list[list[UnitClass]]:
        """Returns the knots that are stuck."""
        opened = self.opening.opened(tenant)
        closed = self.opening.available(tenant) if may_open else np.zeros_like(opened)
        stuck = deal(self.layout, kinds, opened, closed, self._deadline)
        self.opening.open(tenant, opened)
        return stuck

    def lift(self, units: Sequence[int]) -> list[UnitClass]:
        """Take the units off their hosts, as kinds to deal again."""
        lifted: dict[UnitClass, list[int]] = {}
        for unit in units:
            self.layout.lift(unit)
            lifted.setdefault(self.instance.kind_of[unit], []).append(unit)
        return [replace(kind, units=its_units) for kind, its_units in lifted.items()]

    def crowded(self) -> list[int]:
        """The units on overloaded hosts."""
        return [unit for host in self.layout.overloaded() for unit in self.layout.residents[host]]

    def make_room(self, tenant: Tenant, patience: int) -> bool:
        """Repair; while that stalls, open more hosts; when there are none, let soft rules yield."""
        opened = self.opening.opened
        while not self.repair.run(opened(tenant), _PATIENCE_TO_GROW, Tolerance.PLIANT_TIES):
            if not self._grow(tenant):
                self.opening.open(tenant, self.opening.available(tenant))
                return self.repair.run(opened(tenant), patience, Tolerance.ALL_TIES)
        return True

    def _grow(self, tenant: Tenant) -> bool:
        """Move units off the overloaded hosts, to as many new ones as the overload would fill."""
        closed = self.opening.available(tenant)
        overload = -np.minimum(self.layout.room, 0).sum(axis=1)
        largest = self.instance.fleet.free[:, closed].max(axis=1, initial=1)
        wanted, opened = math.ceil((overload / largest).max()), 0
        for unit in self.crowded():
            if opened == wanted:
                break
            if (host := self._move_to_one_of(closed, unit)) is not None:
                self.opening.open(tenant, host)
                closed[host], opened = False, opened + 1
        return opened > 0

    def _move_to_one_of(self, hosts: Mask, unit: int) -> int | None:
        self._deadline.check()
        fleet = self.instance.fleet
        choice = np.flatnonzero(hosts & fleet.mask(self.instance.kind_of[unit].hosts))
        sizes = (fleet.free[:, choice] / self.instance.scale[:, None]).sum(axis=0)
        largest_first: list[int] = choice[np.argsort(-sizes, kind="stable")].tolist()
        return next((h for h in largest_first if self.layout.exchange([(unit, h)]) is None), None)
