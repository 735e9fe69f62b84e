"""Looks for a placement in which every guest lands, or for a proof: cheap methods first."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random

from hotseat.placement.model import Objective
from hotseat.placement.solver.deadline import OutOfTime
from hotseat.placement.solver.instance import Instance
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.numa import proofs
from hotseat.placement.solver.numa.landings import Landings
from hotseat.placement.solver.numa.mend import Mender
from hotseat.placement.solver.numa.pack import pack_by_prices
from hotseat.placement.solver.optimise import Solution, optimise
from hotseat.placement.solver.proofs import Proof
from hotseat.placement.solver.search import Refuted, Search
from hotseat.placement.wording import counted

_MANY_UNITS = 100
"""Beyond which patterns are worth their start. Up to it, CP-SAT is asked for the optimum."""
_TINY = 1_000
_TOO_LARGE = 30_000
"""Both are kinds times hosts."""
_PATIENCE = 30
_QUESTIONS = 50
"""How often CP-SAT is asked again in a round, after companies of guests were ruled out."""


def has_guests(instance: Instance) -> bool:
    return instance.fleet.has_cells and any(proofs.guests_of(instance, k) for k in instance.kinds)


class CellSearch:
    """Any method raises `Refuted` as soon as there is a proof, or `OutOfTime`."""

    def __init__(self, search: Search) -> None:
        self._search, self._instance = search, search.instance
        self._packing = search.objective is Objective.PACK
        self._landings, self._chance = Landings(search.instance), Random(0)
        self._weighed = False
        self._size = len(self._instance.kinds) * len(self._instance.fleet.hosts)
        self._is_large = len(self._instance.kind_of) > _MANY_UNITS

    def best(self) -> Solution:
        """Once there is a placement, running out of time only ends the search for a better one."""
        rounds = (self.round(number, optimises=True) for number in itertools.count())
        landed = next(filter(None, rounds))
        bound = sum(own[-1].empty_hosts for own in self._search.quotas.values())
        with suppress(OutOfTime):
            is_wasteful = self._packing and landed.layout.hosts_opened() > bound
            if (
                self._size <= _TINY
                and not self._is_large
                and (is_wasteful or landed.layout.rulebook.cost)
            ):
                landed = min(
                    landed,
                    self._ask(1.0, landed.layout, bound) or landed,
                    key=lambda one: one.layout.rank(),
                )
        return replace(landed, lower_bound=bound)

    def weigh(self) -> None:
        """Look for a proof in the sizes of servers, hosts and cells."""
        if not self._weighed:
            self._weighed = True
            for proof in self._proofs():
                raise Refuted(proof)
            self._search.weigh()

    def round(self, number: int, *, optimises: bool = False) -> Solution | None:
        self.weigh()
        effort = 2 ** min(number, 20)
        for layout in self._layouts(number, optimises):
            if landed := layout and self._mend(layout, _PATIENCE * effort, optimises):
                return landed
        self._landings.work *= 2
        return self._ask(effort / 2) if self._size <= _TOO_LARGE else None

    def _proofs(self) -> Iterator[Proof]:
        yield from proofs.narrow(self._instance)
        if all(kind.hosts for kind in self._instance.kinds):
            yield from proofs.too_few_cells(self._instance, self._landings.sequencer.amounts)

    def _layouts(self, number: int, optimises: bool) -> Iterator[Layout | None]:
        """To start from: by patterns, and from the solver that counts only totals."""
        search = self._search
        by_patterns = self._is_large and number == 0
        if by_patterns and self._packing and not any(tie.soft for tie in self._instance.ties):
            yield pack_by_prices(self._landings, search.objective, search.deadline)
            by_patterns = False
        if attempt := search.round(number):
            yield optimise(search, attempt).layout if optimises and number == 0 else attempt.layout
        if by_patterns:
            yield pack_by_prices(self._landings, search.objective, search.deadline)

    def _mend(self, layout: Layout, patience: int, optimises: bool = False) -> Solution | None:
        mender = Mender(layout, self._landings, self._chance, self._search.deadline)
        if not mender.run(patience):
            return None
        if optimises and self._packing:
            try:
                mender.close_hosts()
            except OutOfTime:
                layout.roll_back()
        if (claims := self._landings.claims(layout)) is not None:
            return Solution(layout, claims=claims)
        self._landings = Landings(self._instance, is_staged=True)
        return self._mend(layout, patience, optimises)

    def _ask(self, effort: float, to_beat: Layout | None = None, bound: int = 0) -> Solution | None:
        from hotseat.placement.solver.numa.exact import CellModel

        model = CellModel(self._landings, self._search.deadline)
        if to_beat:
            model.improve_on(to_beat, bound if self._packing else None)
        for _ in range(int(2 * effort * _QUESTIONS)):
            run = model.solve(effort)
            if run.impossible and model.is_exact and not to_beat:
                raise Refuted(self._exhausted())
            if not run.found:
                break
            if not model.rule_out_misfits(host_of := model.cell_of(run)):
                layout = Layout(self._instance, self._search.objective)
                for unit, host in host_of.items():
                    layout.put(unit, host)
                return self._mend(layout, 0)
        return None

    def _exhausted(self) -> Proof:
        servers = counted(len(self._instance.servers(self._instance.kinds)), "server")
        reason = f"no choice of hosts and boot orders lands {servers} in cells within the rules"
        return Proof(reason, self._instance.kinds, by_counting=False)
