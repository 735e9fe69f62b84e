"""One try at a whole placement: open hosts, deal, repair; and then make it better."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.deal import Dealer
from hotseat.placement.solver.fleet import Mask
from hotseat.placement.solver.instance import Instance, Kind, Tenant
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.opening import Opening
from hotseat.placement.solver.repair import Repair

_PATIENCE_TO_GROW = 60
"""Steps of repair without progress, before another host is opened."""


class Attempt:
    def __init__(
        self, instance: Instance, objective: Objective, chance: Random, deadline: Deadline
    ) -> None:
        self.instance, self.objective = instance, objective
        self.layout, self.opening = Layout(instance), Opening(instance)
        self._chance, self._deadline = chance, deadline

    @cached_property
    def repair(self) -> Repair:
        return Repair(self.layout, self._chance, self._deadline)

    def deal(self, tenant: Tenant, kinds: Sequence[Kind], closed: Mask | None = None) -> list[Kind]:
        """Returns the kinds that are stuck."""
        dealer = Dealer(self.layout, self.opening, tenant, self.objective, self._deadline)
        return dealer.deal(kinds, closed=closed)

    def lift(self, units: Sequence[int]) -> list[Kind]:
        """Take the units off their hosts, as kinds to deal again."""
        lifted: dict[Kind, list[int]] = {}
        for unit in units:
            self.layout.lift(unit)
            lifted.setdefault(self.instance.kind_of[unit], []).append(unit)
        return [replace(kind, units=its_units) for kind, its_units in lifted.items()]

    def overloaded(self, tenant: Tenant) -> list[int]:
        opened = self.opening.opened(tenant)
        return [host for host in self.layout.overloaded().tolist() if opened[host]]

    def make_room(self, tenant: Tenant, patience: int) -> bool:
        """Repair; while that stalls, open more hosts; when there are none, let soft rules yield."""
        while not self.repair.run(self.opening.opened(tenant), _PATIENCE_TO_GROW):
            if not self._grow(tenant):
                self.opening.open(tenant, self.opening.available(tenant))
                return self.repair.run(self.opening.opened(tenant), patience, firm=False)
        return True

    def _grow(self, tenant: Tenant) -> bool:
        """Move units off the overloaded hosts, to as many new ones as the overload would fill."""
        layout, closed = self.layout, self.opening.available(tenant)
        if not closed.any():
            return False
        overloaded = self.overloaded(tenant)
        overload = -np.minimum(layout.room[:, overloaded], 0).sum(axis=1)
        largest = np.maximum(self.instance.fleet.free[:, closed].max(axis=1), 1)
        wanted, opened = math.ceil((overload / largest).max()), 0
        for unit in [unit for host in overloaded for unit in layout.residents[host]]:
            if opened < wanted and self._move_to_closed(tenant, unit):
                opened += 1
        return opened > 0

    def _move_to_closed(self, tenant: Tenant, unit: int) -> bool:
        fleet, kind = self.instance.fleet, self.instance.kind_of[unit]
        hosts = np.flatnonzero(self.opening.available(tenant) & fleet.mask(kind.hosts))
        sizes = (fleet.free[:, hosts] / self.instance.scale[:, None]).sum(axis=0)
        for host in hosts[np.argsort(-sizes, kind="stable")].tolist():
            if self.layout.exchange([(unit, host)], firm=True) is None:
                self.opening.open(tenant, host)
                return True
        return False
