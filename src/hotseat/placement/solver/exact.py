"""The complete method: CP-SAT decides how many units of each kind go into each cell.

A *cell* is a set of hosts that is treated as one. With a host to each cell the model is exact.
With larger cells it is a relaxation: far smaller, still a proof when it has no solution, and a
good hint when it has one.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from ortools.sat.python import cp_model

from hotseat.placement.model import Level
from hotseat.placement.solver.counting import slots, vacancies
from hotseat.placement.solver.cp_sat import Run
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Domains
from hotseat.placement.solver.instance import ALONE, ExclusiveOwner, Instance, Tie, UnitClass
from hotseat.placement.solver.layout import Layout

_Counts: TypeAlias = list[cp_model.IntVar]
_sum = cp_model.LinearExpr.sum


class Model:
    def __init__(
        self, instance: Instance, kinds: Sequence[UnitClass], cells: Domains, deadline: Deadline
    ) -> None:
        self._fleet, self._kinds, self._cells = instance.fleet, kinds, cells
        self._deadline = deadline
        self._exact = cells.outside == len(instance.fleet.hosts)
        self._sample = [int(cells.hosts_in(cell)[0]) for cell in range(cells.outside)]
        """By cell, a host that tells its domains."""
        self._model = cp_model.CpModel()
        self._counts = {kind: self._spread_out(kind) for kind in kinds}
        """By kind and cell."""
        self._members: dict[Tie, list[tuple[UnitClass, int]]] = defaultdict(list)
        for kind in kinds:
            for tie, member in kind.ties:
                self._members[tie].append((kind, member))
        self._limit_load()
        for tie in self._members:
            if not tie.soft:
                self._keep(tie)
        for level in instance.exclusive_levels():
            if self._exact or level is not Level.HOST:
                self._fence(level)

    def solve(self, effort: float) -> Run:
        return Run(self._model, effort, self._deadline)

    def cell_of(self, run: Run) -> dict[int, int]:
        """By unit, in the solution that was found."""
        found: dict[int, int] = {}
        for kind, counts in self._counts.items():
            cells = (cell for cell, n in counts.items() for _ in range(run.value(n)))
            found.update(zip(kind.units, cells, strict=True))
        return found

    def improve_on(self, layout: Layout, fewest_hosts: int | None) -> None:
        """Minimise firm soft ties; then, given a bound, the hosts opened; then pliant ties."""
        for kind, counts in self._counts.items():
            hosts = Counter(layout.host_of[unit] for unit in kind.units)
            for host, count in counts.items():
                self._model.add_hint(count, hosts[host])
        pliant = [tie for tie in self._members if tie in layout.rulebook.pliant]
        cost = _sum([self._cost(tie) for tie in self._members if tie.soft and tie not in pliant])
        if fewest_hosts is not None:
            by_host = self._by_domain(self._kinds, self._cells)
            opened = _sum([self._any(n) for host, n in by_host.items() if self._fleet.empty[host]])
            self._model.add(opened >= fewest_hosts)
            cost = cost * (len(by_host) + 1) + opened
        most = sum(2 * tie.size for tie in pliant)
        self._model.minimize(cost * (most + 1) + _sum([self._cost(tie) for tie in pliant]))

    def _spread_out(self, kind: UnitClass) -> dict[int, cp_model.IntVar]:
        self._deadline.check()
        fleet, count = self._fleet, len(kind.units)
        fitting = np.minimum(slots(kind.demand, fleet.free), count) * fleet.mask(kind.hosts)
        for tie, member in kind.ties:
            if member == ALONE and not tie.soft:
                np.minimum(fitting, vacancies(tie)[tie.domains.array], out=fitting)
        counts = {
            cell: self._model.new_int_var(0, min(int(most), count), "")
            for cell, most in enumerate(self._cells.total(fitting).tolist())
            if most
        }
        self._model.add(_sum(list(counts.values())) == count)
        return counts

    def _limit_load(self) -> None:
        present: dict[int, list[UnitClass]] = defaultdict(list)
        for kind, counts in self._counts.items():
            for cell in counts:
                present[cell].append(kind)
        for resource, free in enumerate(self._fleet.free):
            room = self._cells.total(free)
            for cell, kinds in present.items():
                self._deadline.check()
                load = cp_model.LinearExpr.weighted_sum(
                    [self._counts[kind][cell] for kind in kinds],
                    [int(kind.demand[resource]) for kind in kinds],
                )
                self._model.add(load <= int(room[cell]))

    def _keep(self, tie: Tie) -> None:
        self._deadline.check()
        if tie.together:
            self._model.add(sum(n for ns in self._arrivals(tie).values() for n in ns) <= 1)
        elif self._exact or tie.level is not Level.HOST:
            room = vacancies(tie)
            for domain, arrivals in self._arrivals(tie).items():
                self._model.add(sum(arrivals) <= int(room[domain]))
        else:
            room = self._cells.total(vacancies(tie)[tie.domains.array])
            alone = [kind for kind, member in self._members[tie] if member == ALONE]
            for cell, arrivals in self._by_domain(alone, self._cells).items():
                self._model.add(sum(arrivals) <= int(room[cell]))

    def _fence(self, level: Level) -> None:
        """A domain that is claimed for a name admits only those who have that name."""
        tenancies: dict[ExclusiveOwner, list[UnitClass]] = defaultdict(list)
        for kind in self._kinds:
            tenancies[kind.tenancy].append(kind)
        present: dict[int, dict[ExclusiveOwner, cp_model.IntVar]] = defaultdict(dict)
        for tenancy, kinds in tenancies.items():
            for domain, counts in self._by_domain(kinds, self._fleet.domains(level)).items():
                present[domain][tenancy] = self._any(counts)
        for here in present.values():
            self._deadline.check()
            for tenancy, is_here in here.items():
                outsiders = [~x for other, x in here.items() if not tenancy.tolerates(other, level)]
                self._model.add_bool_and(outsiders).only_enforce_if(is_here)

    def _cost(self, tie: Tie) -> cp_model.LinearExpr:
        """As the rulebook counts it."""
        cost = _sum([])
        for domain, arrivals in self._arrivals(tie).items():
            if domain == tie.domains.outside:
                cost += tie.size * sum(arrivals)
            elif tie.together:
                cost += sum(arrivals)
            else:
                # Each further member costs more than the last, so the cheap steps are taken first.
                tolls = range(tie.standing.get(domain, 0), tie.size)
                steps = [self._model.new_bool_var("") for _ in tolls]
                self._model.add(sum(steps) == sum(arrivals))
                cost += cp_model.LinearExpr.weighted_sum(steps, tolls)
        return cost

    def _arrivals(self, tie: Tie) -> dict[int, _Counts]:
        """By domain, terms that sum to the number of members that newly touch it."""
        members: dict[int, list[UnitClass]] = defaultdict(list)
        for kind, member in self._members[tie]:
            members[member].append(kind)
        arrivals = self._by_domain(members.pop(ALONE, []), tie.domains)
        for member, kinds in members.items():
            for domain, counts in self._by_domain(kinds, tie.domains).items():
                if (member, domain) not in tie.footholds:
                    arrivals[domain].append(self._any(counts))
        return arrivals

    def _by_domain(self, kinds: Sequence[UnitClass], domains: Domains) -> dict[int, _Counts]:
        found: dict[int, _Counts] = defaultdict(list)
        for kind in kinds:
            for cell, count in self._counts[kind].items():
                found[domains.of[self._sample[cell]]].append(count)
        return found

    def _any(self, counts: _Counts) -> cp_model.IntVar:
        """A flag that is set if any count is positive."""
        flag = self._model.new_bool_var("")
        self._model.add(_sum(counts) == 0).only_enforce_if(~flag)
        return flag
