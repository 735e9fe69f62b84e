"""Makes a sound placement better, by changes that are undone unless they succeed."""

from collections.abc import Mapping

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.attempt import Attempt
from hotseat.placement.solver.fleet import how_many
from hotseat.placement.solver.instance import Tenant, Tie, by_tenant

_PASSES = 3
_PATIENCE_TO_CLOSE = 1000
_STEPS_TO_CLOSE = 12000
"""Steps of repair in all, shared between the tenants that are above their bound."""
_FAILURES = 4


def soften(attempt: Attempt, least_costs: Mapping[Tie, int]) -> None:
    """Deal again the units of each soft tie that costs more than it must: all, then each."""
    rulebook = attempt.layout.rulebook
    for _ in range(_PASSES):
        before = rulebook.cost
        for tie, least in least_costs.items():
            units = [unit for kind in tie.kinds for unit in kind.units]
            for some in [units, *([unit] for unit in units[:200])]:
                if rulebook.costs[tie] > least:
                    _deal_again(attempt, some)
        if rulebook.cost == before:
            break


def _deal_again(attempt: Attempt, units: list[int]) -> None:
    layout = attempt.layout
    layout.checkpoint()
    cost = layout.rulebook.cost
    tenants = by_tenant(attempt.lift(units))
    stuck = any(attempt.deal(tenant, kinds) for tenant, kinds in tenants.items())
    if stuck or len(layout.overloaded()) or layout.rulebook.cost >= cost:
        layout.roll_back()
    layout.checkpoint()


def honour_preferences(attempt: Attempt) -> None:
    """Move units to the hosts that they prefer, where that costs nothing."""
    layout, instance = attempt.layout, attempt.instance
    for kind in instance.kinds:
        if (host := kind.prefer) is None:
            continue
        for unit in kind.units:
            current = layout.host_of[unit]
            opens = instance.fleet.empty[host] and not layout.residents[host]
            closes = instance.fleet.empty[current] and len(layout.residents[current]) == 1
            if attempt.objective is Objective.PACK and opens and not closes:
                continue
            if current != host and (layout.room[:, host] >= kind.demand).all():
                layout.exchange([(unit, host)], firm=True)
    layout.checkpoint()


def close_hosts(attempt: Attempt, bounds: Mapping[Tenant, int]) -> None:
    """Empty the lightest host into the others and repair, for as long as that works."""
    layout, opening, fleet = attempt.layout, attempt.opening, attempt.instance.fleet
    opening.close(fleet.empty & ~layout.occupied())

    def surplus(tenant: Tenant) -> int:
        return how_many(opening.opened(tenant) & fleet.empty) - bounds[tenant]

    wasteful = [tenant for tenant in opening.tenants if surplus(tenant) > 0]
    last_step = attempt.repair.steps + _STEPS_TO_CLOSE if wasteful else 0
    for done, tenant in enumerate(wasteful):
        allowed = attempt.repair.steps + (last_step - attempt.repair.steps) // (
            len(wasteful) - done
        )
        spared = np.zeros(len(fleet.hosts), bool)
        failures = 0
        while surplus(tenant) > 0 and failures < _FAILURES and attempt.repair.steps < allowed:
            candidates = opening.opened(tenant) & fleet.empty & ~spared
            if not candidates.any():
                break
            load = ((fleet.free - layout.room) / attempt.instance.scale[:, None]).sum(axis=0)
            host = int(np.where(candidates, load, np.inf).argmin())
            steps = attempt.repair.steps
            if not _close(attempt, tenant, host):
                spared[host] = True
                failures += attempt.repair.steps > steps
            opening.close(fleet.empty & ~layout.occupied())


def _close(attempt: Attempt, tenant: Tenant, host: int) -> bool:
    layout, opening = attempt.layout, attempt.opening
    layout.checkpoint()
    cost = layout.rulebook.cost
    opening.close(host)
    kinds = attempt.lift(list(layout.residents[host]))
    hosts = opening.opened(tenant)
    patience = min(_PATIENCE_TO_CLOSE, 30 * how_many(hosts))
    closed = (
        not attempt.deal(tenant, kinds, closed=np.zeros_like(hosts))
        and layout.rulebook.cost <= cost
        and attempt.repair.run(hosts, patience)
    )
    if not closed:
        layout.roll_back()
        opening.open(tenant, host)
    layout.checkpoint()
    return closed
