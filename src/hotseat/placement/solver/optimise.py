"""From the first placement to the best that a fixed amount of work finds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from hotseat.placement.model import Objective
from hotseat.placement.numa.model import Claim
from hotseat.placement.solver import improve
from hotseat.placement.solver.attempt import Attempt
from hotseat.placement.solver.bounds import least_cost
from hotseat.placement.solver.deadline import OutOfTime
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.patterns import pack_by_patterns
from hotseat.placement.solver.search import Search

_PATIENCE = (200, 400, 800, 1600, 3200)
"""Steps of repair without progress that closing a host may take, turn by turn."""
_STEPS_PER_UNIT = 50
_MOST_STEPS = 25_000
_FRESH_STARTS = 3
"""In each turn. They move what repair cannot: the choice of hosts, and each `Together`."""
_FEW_UNITS = 1_000
"""Up to which fresh starts are cheap."""
_TINY = 1_000
"""Kinds times hosts, up to which CP-SAT is asked for the optimum, if the units are few too."""
_TINY_UNITS = 100
_EFFORT = 1.0


@dataclass(frozen=True, slots=True)
class Solution:
    layout: Layout
    lower_bound: int = 0
    claims: Mapping[str, Claim] = field(default_factory=dict)


def optimise(search: Search, first: Attempt) -> Solution:
    """Once there is a placement, running out of time only ends the search for a better one."""
    optimiser = _Optimiser(search, first)
    with suppress(OutOfTime):
        optimiser.run()
    optimiser.best.layout.roll_back()
    improve.honour_preferences(optimiser.best)
    return Solution(optimiser.best.layout, optimiser.lower_bound)


class _Optimiser:
    def __init__(self, search: Search, first: Attempt) -> None:
        self._search, self._instance = search, search.instance
        self._packing = search.objective is Objective.PACK
        self._bounds = {tenant: own[-1].empty_hosts for tenant, own in search.quotas.items()}
        self.best, self.lower_bound = first, sum(self._bounds.values())
        rulebook = first.layout.rulebook
        fleet = self._instance.fleet
        least = {tie: cost and least_cost(fleet, tie) for tie, cost in rulebook.costs.items()}
        self._firm = {tie: cost for tie, cost in least.items() if tie not in rulebook.pliant}
        self._pliant = {tie: cost for tie, cost in least.items() if tie in rulebook.pliant}

    def run(self) -> None:
        improve.soften(self.best, self._firm)
        if self._packing:
            self._pack()
        improve.soften(self.best, self._pliant)
        kinds, hosts = len(self._instance.kinds), len(self._instance.fleet.hosts)
        tiny = kinds * hosts <= _TINY and len(self._instance.kind_of) <= _TINY_UNITS
        if tiny and self.best.layout.rank() > self._ideal():
            self._perfect()

    def _ideal(self) -> tuple[int, int, int]:
        hosts = self.lower_bound if self._packing else 0
        return sum(self._firm.values()), hosts, sum(self._pliant.values())

    def _is_wasteful(self) -> bool:
        return self.best.layout.hosts_opened() > self.lower_bound

    def _pack(self) -> None:
        units = len(self._instance.kind_of)
        steps = min(_STEPS_PER_UNIT * units, _MOST_STEPS)
        starts = _FRESH_STARTS if self._instance.ties and units <= _FEW_UNITS else 0
        for turn, patience in enumerate(_PATIENCE):
            if turn == 1 and self._is_wasteful():
                self._by_patterns()
            for start in range(1 + starts):
                if steps <= 0 or not self._is_wasteful():
                    break
                if start == 0:
                    steps -= self._close(self.best, patience, steps)
                elif fresh := self._search.fresh_start():
                    improve.soften(fresh, self._firm)
                    self._close(fresh, _PATIENCE[0], steps)
                    steps -= fresh.repair.steps
                    self._consider(fresh)

    def _consider(self, attempt: Attempt) -> None:
        self.best = min(self.best, attempt, key=lambda one: one.layout.rank())

    def _by_patterns(self) -> None:
        packing = pack_by_patterns(self._instance, _EFFORT, self._search.deadline)
        self.lower_bound = max(self.lower_bound, packing.lower_bound)
        if packing.host_of:
            found = self._search.adopt(packing.host_of)
            improve.soften(found, self._firm)
            self._consider(found)

    def _close(self, attempt: Attempt, patience: int, steps: int) -> int:
        before = attempt.repair.steps
        improve.close_hosts(attempt, self._bounds, min(patience, steps), steps)
        return attempt.repair.steps - before

    def _perfect(self) -> None:
        from hotseat.placement.solver.exact import Model

        instance, layout = self._instance, self.best.layout
        model = Model(instance, instance.kinds, instance.fleet.singly, self._search.deadline)
        model.improve_on(layout, self.lower_bound if self._packing else None)
        run = model.solve(_EFFORT)
        if run.found:
            self._consider(self._search.adopt(model.cell_of(run)))
        if run.optimal and self._packing and not self._firm:
            self.lower_bound = self.best.layout.hosts_opened()
