"""The complete method, with cells: CP-SAT also decides which of them each guest takes.

Nova, and not the caller, chooses the cell. So a host's guests may fit and still not land in any
order. Each such company of guests is ruled out, and CP-SAT is asked again.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ortools.sat.python import cp_model

from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Device, Guest
from hotseat.placement.numa.needs import free_in, ways
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.exact import Model
from hotseat.placement.solver.numa.landings import Landings

_sum = cp_model.LinearExpr.sum


class CellModel(Model):
    def __init__(self, landings: Landings, deadline: Deadline) -> None:
        instance = landings.instance
        super().__init__(instance, instance.kinds, instance.fleet.singly, deadline)
        self._landings, self._amounts = landings, landings.sequencer.amounts
        self._booted: dict[int, dict[int, list[cp_model.IntVar]]] = defaultdict(
            lambda: defaultdict(list)
        )
        """By host and boot, terms that sum to how many of them it has."""
        self._most = Counter[int]()
        for kind, counts in self._counts.items():
            for number in landings.boots_of[kind]:
                self._most[number] += len(kind.units)
                for host, count in counts.items():
                    self._booted[host][number].append(count)
        for host, booted in self._booted.items():
            deadline.check()
            if cells := landings.cells[host]:
                self._limit_cells(cells, booted)
        self.is_exact = not landings.is_staged
        """Whether all that has been ruled out is sure to fail."""

    def rule_out_misfits(self, host_of: Mapping[int, int]) -> bool:
        """Whether there were any."""
        residents = defaultdict(list)
        for unit, host in host_of.items():
            residents[host].append(unit)
        landings, found = self._landings, False
        for host, units in residents.items():
            if (order := landings.order(host, units)).steps is None:
                found, self.is_exact = True, self.is_exact and order.is_final
                kinds = (landings.instance.kind_of[unit] for unit in units)
                company = Counter(number for kind in kinds for number in landings.boots_of[kind])
                for other, booted in self._booted.items():
                    if (
                        landings.cells[other] == landings.cells[host]
                        and company.keys() <= booted.keys()
                    ):
                        self._forbid(booted, company)
        return found

    def _forbid(
        self, booted: Mapping[int, Sequence[cp_model.IntVar]], company: Counter[int]
    ) -> None:
        """Only exactly these: one more server may steer Nova so that all land."""
        differs = [self._model.new_bool_var("") for _ in booted]
        for flag, (number, terms) in zip(differs, booted.items(), strict=True):
            self._model.add(_sum(terms) != company[number]).only_enforce_if(flag)
        self._model.add_bool_or(differs)

    def _limit_cells(self, cells: Cells, booted: Mapping[int, Sequence[cp_model.IntVar]]) -> None:
        loads: dict[tuple[int, int], list[cp_model.LinearExpr]] = defaultdict(list)
        devices: dict[Device, list[cp_model.LinearExpr]] = defaultdict(list)
        by_guest: dict[Guest, list[int]] = defaultdict(list)
        for number in booted:
            by_guest[self._landings.sequencer.boots[number].guest].append(number)
        for guest, numbers in by_guest.items():
            count = _sum([term for number in numbers for term in booted[number]])
            most, parts = sum(self._most[n] for n in numbers), self._amounts.parts(guest)
            spreads = {tuple(sorted(zip(way, parts, strict=True))) for way in ways(cells, guest)}
            taking = {spread: self._model.new_int_var(0, most, "") for spread in sorted(spreads)}
            self._model.add(_sum(list(taking.values())) == count)
            for spread, times in taking.items():
                for cell, part in spread:
                    for resource, amount in enumerate(part):
                        loads[cell, resource].append(amount * times)
            for device, amount, _ in guest.devices:
                devices[device].append(amount * count)
        rooms = self._amounts.rooms(cells)
        for (cell, resource), terms in loads.items():
            self._model.add(_sum(terms) <= rooms[cell][resource])
        for device, terms in devices.items():
            self._model.add(
                _sum(terms) <= sum(free_in(cells, n, device) for n in range(len(rooms)))
            )
