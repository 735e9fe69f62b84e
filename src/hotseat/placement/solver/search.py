"""The order of methods: the cheap ones first, and each dear one only for what they leave."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from hotseat.placement.model import Level, Objective
from hotseat.placement.solver import improve, proofs
from hotseat.placement.solver.attempt import Attempt
from hotseat.placement.solver.bounds import Quota, least_cost, quotas
from hotseat.placement.solver.colouring import colour
from hotseat.placement.solver.counting import confinements
from hotseat.placement.solver.deadline import Deadline, OutOfTime
from hotseat.placement.solver.fleet import Domains, HostSet
from hotseat.placement.solver.instance import Instance, Kind, Tenant, by_tenant, hard_ties, knots
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.proofs import Proof

_SMALL = 1_000
"""Kinds times hosts, up to which CP-SAT is asked for the optimum."""
_TOO_LARGE = 150_000
"""Kinds times cells, beyond which CP-SAT is not asked at all."""
_KNOTS = 3


class Refuted(Exception):
    def __init__(self, proof: Proof) -> None:
        self.proof = proof


@dataclass(frozen=True, slots=True)
class Solution:
    layout: Layout
    lower_bound: int


class Search:
    """Raises `Refuted` as soon as it has a proof, and `OutOfTime` while it has no placement."""

    def __init__(self, instance: Instance, objective: Objective, deadline: Deadline) -> None:
        self._instance, self._fleet = instance, instance.fleet
        self._objective, self._deadline = objective, deadline
        self._chance = Random(0)
        self._hints: dict[int, HostSet] = {}
        """By unit, where to deal it."""
        self._counted: set[Kind] = set()
        self._weighed = False

    def best(self) -> Solution:
        attempt = next(filter(None, map(self.round, itertools.count())))
        bounds = {tenant: found[-1].empty_hosts for tenant, found in self._quotas.items()}
        solution = Solution(attempt.layout, sum(bounds.values()))
        attempt.layout.checkpoint()
        try:
            soft = attempt.layout.rulebook.costs
            least = {tie: least_cost(self._fleet, tie) for tie, cost in soft.items() if cost}
            improve.soften(attempt, least)
            if self._objective is Objective.PACK:
                improve.close_hosts(attempt, bounds)
            if self._is_worth_perfecting(solution, sum(least.values())):
                attempt, solution = self._perfect(attempt, solution)
        except OutOfTime:
            attempt.layout.roll_back()
        improve.honour_preferences(attempt)
        return solution

    def round(self, number: int) -> Attempt | None:
        """Try for a placement or a proof, with more effort in each round."""
        self._refute(proofs.homeless(self._instance))
        attempt = Attempt(self._instance, self._objective, self._chance, self._deadline)
        stuck, crowded = self._build(attempt, number)
        if not stuck and not crowded:
            return attempt
        effort = 0.5 * 2**number
        for knot in knots(stuck):
            if len(knot) > 1:
                self._untangle(knot, effort, exactly=number >= 1)
        if number < 2:
            return None
        for suspects in self._suspects(stuck or crowded):
            self._ask(suspects, self._fleet.domains(Level.HOST), effort / 4)
        found = self._ask(self._instance.kinds, self._fleet.domains(Level.HOST), effort / 2)
        return None if found is None else self._adopt(found)

    def _build(self, attempt: Attempt, number: int) -> tuple[list[Kind], list[Kind]]:
        """Returns the kinds that no host would have, and those on hosts that stay overloaded."""
        instance, opening = self._instance, attempt.opening
        tenants = by_tenant(self._hinted_kinds())
        wanted = self._quotas
        if self._hints:
            wanted = {tenant: quotas(self._fleet, kinds) for tenant, kinds in tenants.items()}
        spread = self._objective is Objective.SPREAD
        if not spread or any(tenants):
            opening.meet(wanted, self._chance if number else None)
        for tenant in opening.tenants:
            if spread:
                opening.open(tenant, (opening.claimed if tenant else opening.available)(tenant))
            if unseated := attempt.deal(tenant, tenants[tenant]):
                stuck = [instance.kind_of[kind.units[0]] for kind in unseated]
                self._count(stuck)
                return stuck, []
            if attempt.overloaded(tenant):
                self._count([])
                hosts = len(self._fleet.hosts)
                if not attempt.make_room(tenant, min(1000, 20 * hosts) * 2**number):
                    units = (
                        u for h in attempt.overloaded(tenant) for u in attempt.layout.residents[h]
                    )
                    crowded = list(dict.fromkeys(instance.kind_of[unit] for unit in units))
                    self._count(crowded)
                    return [], crowded
        return [], []

    @cached_property
    def _quotas(self) -> Mapping[Tenant, Sequence[Quota]]:
        tenants = by_tenant(self._instance.kinds)
        return {tenant: quotas(self._fleet, kinds) for tenant, kinds in tenants.items()}

    def _hinted_kinds(self) -> Iterator[Kind]:
        if not self._hints:
            yield from self._instance.kinds
            return
        for kind in self._instance.kinds:
            parts: dict[HostSet, list[int]] = {}
            for unit in kind.units:
                parts.setdefault(kind.hosts & self._hints.get(unit, kind.hosts), []).append(unit)
            yield from (replace(kind, hosts=hosts, units=units) for hosts, units in parts.items())

    def _count(self, suspects: Sequence[Kind]) -> None:
        """Look for a proof by counting, around the suspects and in the cloud as a whole."""
        self._refute(
            proofs.overconstrained(self._instance, [k for k in suspects if k not in self._counted])
        )
        self._counted.update(suspects)
        self.weigh()

    def weigh(self) -> None:
        """Look for a proof in the sizes of servers and hosts."""
        if not self._weighed:
            self._weighed = True
            self._refute(proofs.homeless(self._instance))
            self._refute(proofs.overfull(self._instance))

    def _refute(self, candidates: Iterator[Proof]) -> None:
        if proof := next(candidates, None):
            raise Refuted(proof)

    def _untangle(self, knot: Sequence[Kind], effort: float, *, exactly: bool) -> None:
        """Find hints under which the knot can be dealt."""
        if len(knot) < 300:
            self._count(knot)
        hinted = knot[0].units[0] in self._hints
        hints = None if hinted else colour(self._fleet, knot, self._chance, self._deadline)
        if hints is None and exactly and len(knot) < 2000:
            cells = self._cells(knot)
            if found := self._ask(knot, cells, effort):
                hints = {unit: cells.host_set([cell]) for unit, cell in found.items()}
        for kind in knot:
            for unit in kind.units:
                self._hints.pop(unit, None)
        self._hints.update(hints or {})

    def _cells(self, kinds: Sequence[Kind]) -> Domains:
        """Hosts that are in the same domains, at each level above the host that matters."""
        levels = {tie.level for tie in hard_ties(kinds)} | {*self._instance.exclusive_levels()}
        columns = [
            self._fleet.domains(level).of for level in Level if level in levels - {Level.HOST}
        ]
        if not columns:
            return self._fleet.domains(Level.HOST)
        return Domains([str(domains) for domains in zip(*columns, strict=True)])

    def _suspects(self, kinds: Sequence[Kind]) -> Iterator[Sequence[Kind]]:
        """Parts of the problem that may be impossible even alone."""
        everyone = self._instance.kinds
        regions = (inside for _, inside in confinements(everyone) if set(inside) & set(kinds))
        for part in [*knots(kinds)[:_KNOTS], *itertools.islice(regions, 1)]:
            if len(part) < len(everyone):
                yield part

    def _ask(self, kinds: Sequence[Kind], cells: Domains, effort: float) -> dict[int, int] | None:
        if len(kinds) * cells.outside > _TOO_LARGE:
            return None
        from hotseat.placement.solver.exact import Model, Verdict

        model = Model(self._instance, kinds, cells, self._deadline)
        verdict = model.solve(effort)
        if verdict is Verdict.IMPOSSIBLE:
            raise Refuted(proofs.exhausted(self._instance, kinds))
        return None if verdict is Verdict.UNKNOWN else model.cell_of()

    def _adopt(self, host_of: Mapping[int, int]) -> Attempt:
        attempt = Attempt(self._instance, self._objective, self._chance, self._deadline)
        for unit, host in host_of.items():
            attempt.layout.put(unit, host)
            attempt.opening.open(self._instance.kind_of[unit].tenancy.names, host)
        attempt.layout.checkpoint()
        return attempt

    def _is_worth_perfecting(self, solution: Solution, least_cost: int) -> bool:
        layout = solution.layout
        if len(self._instance.kinds) * len(self._fleet.hosts) > _SMALL or len(layout.host_of) > 200:
            return False
        wasteful = (
            self._objective is Objective.PACK and layout.hosts_opened() > solution.lower_bound
        )
        return wasteful or layout.rulebook.cost > least_cost

    def _perfect(self, attempt: Attempt, solution: Solution) -> tuple[Attempt, Solution]:
        from hotseat.placement.solver.exact import Model, Verdict

        instance, packing = self._instance, self._objective is Objective.PACK
        model = Model(instance, instance.kinds, self._fleet.domains(Level.HOST), self._deadline)
        model.improve_on(solution.layout.host_of, solution.lower_bound if packing else None)
        verdict = model.solve(1.0)
        if verdict is Verdict.UNKNOWN:
            return attempt, solution
        found = self._adopt(model.cell_of())

        def rank(layout: Layout) -> tuple[int, int]:
            return layout.rulebook.cost, layout.hosts_opened() if packing else 0

        best = min(attempt, found, key=lambda each: rank(each.layout))
        bound = solution.lower_bound
        if packing and verdict is Verdict.OPTIMAL and not best.layout.rulebook.costs:
            bound = best.layout.hosts_opened()
        return best, Solution(best.layout, bound)
