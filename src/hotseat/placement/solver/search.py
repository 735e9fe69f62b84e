"""Looks for any placement, or a proof: cheap methods first, and dear ones for what is left."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from hotseat.placement.model import Level, Objective
from hotseat.placement.solver import improve, partitions, proofs
from hotseat.placement.solver.attempt import Attempt
from hotseat.placement.solver.bounds import Quota, quotas
from hotseat.placement.solver.colouring import colour
from hotseat.placement.solver.counting import confinements
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Domains, HostSet
from hotseat.placement.solver.instance import (
    Instance,
    Tenant,
    UnitClass,
    by_tenant,
    hard_ties,
    knots,
)
from hotseat.placement.solver.patterns import pack_by_patterns
from hotseat.placement.solver.proofs import Proof

_FIRST_EXACT_ROUND = 2
_FEW_KINDS = 500
"""Up to which it is cheap to deal again, or to give CP-SAT a knot."""
_TOO_LARGE = 100_000
"""Kinds times cells, beyond which CP-SAT is not asked at all."""
_DEALS = 6
"""In a round, while they get stuck. Each deals first what the last could not seat."""
_NEAREST = 50
"""How many kinds around a failure have their ties counted."""
_SUSPECTS = 3
_BALANCED_UNITS = 1_000


class Refuted(Exception):
    def __init__(self, proof: Proof) -> None:
        self.proof = proof


@dataclass(frozen=True, slots=True)
class _Failure:
    knots: Sequence[Sequence[UnitClass]]
    stuck: bool
    """Whether a unit of each knot had nowhere to go; otherwise its host stayed overloaded."""


class Search:
    """Any method raises `Refuted` as soon as there is a proof, or `OutOfTime`."""

    def __init__(self, instance: Instance, objective: Objective, deadline: Deadline) -> None:
        self.instance, self.objective, self.deadline = instance, objective, deadline
        self._fleet = instance.fleet
        self._chance = Random(0)
        self._hints: dict[int, HostSet] = {}
        """By unit, where to deal it so that its knot comes out."""
        self._shares: Mapping[UnitClass, HostSet] = {}
        """By kind, the hosts that its partition is dealt to in this round."""
        self._weighed = False
        self._counted: set[UnitClass] = set()

    @cached_property
    def quotas(self) -> Mapping[Tenant, Sequence[Quota]]:
        tenants = by_tenant(self.instance.kinds)
        return {tenant: quotas(self._fleet, kinds) for tenant, kinds in tenants.items()}

    def first_placement(self) -> Attempt:
        return next(filter(None, map(self.round, itertools.count())))

    def round(self, number: int) -> Attempt | None:
        """Try for a placement or a proof, with more effort in each round."""
        self._refute(proofs.homeless(self.instance))
        # A division minds room alone, so every other round goes without.
        self._shares = {} if number % 2 else partitions.divide(self.instance)
        deals = _DEALS if len(self.instance.kinds) <= _FEW_KINDS else 1
        while isinstance(outcome := self._build(number), _Failure):
            self._count(outcome.knots)
            deals -= 1
            if not (outcome.stuck and deals):
                return self._after(outcome, number)
        return outcome

    def _after(self, failure: _Failure, number: int) -> Attempt | None:
        """Prepare hints for the next round; in later ones, turn to the complete method too."""
        effort = 0.25 * 2.0 ** min(number, 20)
        if failure.stuck:
            for knot in failure.knots:
                self._untangle(knot, effort if number else 0)
        elif number:
            packing = pack_by_patterns(self.instance, 2 * effort, self.deadline)
            if packing.impossible:
                raise Refuted(proofs.exhausted(self.instance, self.instance.kinds))
            if packing.host_of:
                return self.adopt(packing.host_of)
        if number < _FIRST_EXACT_ROUND:
            return None
        for part in self._suspects(failure.knots):
            self._ask(part, self._fleet.singly, effort / 4)
        found = self._ask(self.instance.kinds, self._fleet.singly, effort)
        return None if found is None else self.adopt(found)

    def fresh_start(self) -> Attempt | None:
        """Another placement, by other chance, if one comes easily."""
        outcome = self._build(1)
        return outcome if isinstance(outcome, Attempt) else None

    def weigh(self) -> None:
        """Look for a proof in the sizes of servers and hosts."""
        if not self._weighed:
            self._weighed = True
            self._refute(proofs.homeless(self.instance))
            self._refute(proofs.overfull(self.instance))
            self._refute(partitions.too_few_domains(self.instance))

    def adopt(self, host_of: Mapping[int, int]) -> Attempt:
        """Take over a placement that CP-SAT found."""
        attempt = Attempt(self.instance, self.objective, self._chance, self.deadline)
        for unit, host in host_of.items():
            attempt.layout.put(unit, host)
            attempt.opening.open(self.instance.kind_of[unit].tenancy.names, host)
        attempt.layout.checkpoint()
        if self.objective is Objective.SPREAD and len(host_of) <= _BALANCED_UNITS:
            for tenant in attempt.opening.tenants:
                attempt.opening.widen(tenant)
            improve.balance(attempt)
        return attempt

    def _build(self, number: int) -> Attempt | _Failure:
        attempt = Attempt(self.instance, self.objective, self._chance, self.deadline)
        tenants = by_tenant(self._hinted_kinds())
        if self._hints or self._shares:
            wanted = {tenant: quotas(self._fleet, kinds) for tenant, kinds in tenants.items()}
            attempt.opening.meet(wanted, self._chance)
        elif self.objective is Objective.PACK or any(tenants):
            attempt.opening.meet(self.quotas, self._chance if number else None)
        patience = min(1000, 20 * len(self._fleet.hosts)) * 2 ** min(number, 4)
        for tenant in attempt.opening.tenants:
            if self.objective is Objective.SPREAD:
                attempt.opening.widen(tenant)
            if stuck := attempt.deal(tenant, tenants[tenant], may_open=True):
                return _Failure(sorted(stuck, key=len), stuck=True)
            if attempt.layout.overloaded():
                self.weigh()
                if not attempt.make_room(tenant, patience):
                    crowded = (self.instance.kind_of[unit] for unit in attempt.crowded())
                    return _Failure(knots(crowded), stuck=False)
        attempt.layout.checkpoint()
        return attempt

    def _hinted_kinds(self) -> Iterator[UnitClass]:
        if not (self._hints or self._shares):
            yield from self.instance.kinds
            return
        for kind in self.instance.kinds:
            if kind in self._shares:
                yield replace(kind, hosts=self._shares[kind], has_share=True)
                continue
            parts: dict[HostSet, list[int]] = {}
            for unit in kind.units:
                parts.setdefault(kind.hosts & self._hints.get(unit, kind.hosts), []).append(unit)
            yield from (replace(kind, hosts=hosts, units=units) for hosts, units in parts.items())

    def _count(self, suspects: Sequence[Sequence[UnitClass]]) -> None:
        """Look for a proof by counting: around the suspects, then in the cloud as a whole."""
        # A knot begins with the kind that failed, and goes on with the nearest.
        kinds = [k for knot in suspects for k in knot[:_NEAREST] if k not in self._counted]
        self._counted.update(kinds)
        self._refute(proofs.overconstrained(self.instance, kinds, self.deadline))
        self.weigh()

    def _refute(self, candidates: Iterator[Proof]) -> None:
        if proof := next(candidates, None):
            raise Refuted(proof)

    def _untangle(self, knot: Sequence[UnitClass], effort: float) -> None:
        """Find hints under which the knot can be dealt: by colouring, or if that fails, CP-SAT."""
        failed = [self._hints.pop(unit, None) for kind in knot for unit in kind.units]
        ask = effort > 0 and len(knot) <= _FEW_KINDS
        hints = None
        if not (ask and any(failed)):
            hints = colour(self._fleet, knot, self._chance, self.deadline)
        if hints is None and ask and (found := self._ask(knot, cells := self._cells(knot), effort)):
            hints = {unit: cells.host_set([cell]) for unit, cell in found.items()}
        self._hints.update(hints or {})

    def _cells(self, kinds: Sequence[UnitClass]) -> Domains:
        """Hosts that are in the same domain at each level, above the host, that the kinds mind."""
        levels = {tie.level for tie in hard_ties(kinds)} | {*self.instance.exclusive_levels()}
        columns = [self._fleet.domains(level).of for level in sorted(levels - {Level.HOST})]
        if not columns:
            return self._fleet.singly
        return Domains([str(domains) for domains in zip(*columns, strict=True)])

    def _suspects(self, failed: Sequence[Sequence[UnitClass]]) -> Iterator[Sequence[UnitClass]]:
        """Parts of the problem that may be impossible even alone."""
        everyone, culprits = self.instance.kinds, {knot[0] for knot in failed}
        confined = (kinds for _, kinds in confinements(everyone) if not culprits.isdisjoint(kinds))
        tangled = (knot for knot in failed if hard_ties(knot))
        parts = [*itertools.islice(tangled, _SUSPECTS), *itertools.islice(confined, 1)]
        return (part for part in parts if len(part) < len(everyone))

    def _ask(
        self, kinds: Sequence[UnitClass], cells: Domains, effort: float
    ) -> dict[int, int] | None:
        """By unit, its cell in a solution of CP-SAT's."""
        if len(kinds) * cells.outside > _TOO_LARGE:
            return None
        from hotseat.placement.solver.exact import Model

        model = Model(self.instance, kinds, cells, self.deadline)
        run = model.solve(effort)
        if run.impossible:
            raise Refuted(proofs.exhausted(self.instance, kinds))
        return model.cell_of(run) if run.found else None
