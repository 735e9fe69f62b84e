"""Changes that make a sound placement better. Each is undone unless it succeeds."""

from collections.abc import Mapping, Sequence

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.attempt import Attempt
from hotseat.placement.solver.fleet import how_many
from hotseat.placement.solver.instance import Tenant, Tie, by_tenant
from hotseat.placement.solver.rulebook import Tolerance

_PASSES = 3
_SINGLY = 100
"""How many units of a soft `Apart` are dealt again one by one."""
_REFUSALS = 50
"""How many hosts may prove to be needed for a rule, before closing gives up."""


def soften(attempt: Attempt, least_costs: Mapping[Tie, int]) -> None:
    """Deal again the units of each soft tie that costs more than it must: all, then each."""
    rulebook = attempt.layout.rulebook
    for _ in range(_PASSES):
        before = rulebook.cost
        for tie, least in least_costs.items():
            units = [unit for kind in tie.kinds for unit in kind.units]
            singly = [] if tie.together else [[unit] for unit in units[-_SINGLY:]]
            for some in [units, *singly]:
                if rulebook.costs[tie] > least:
                    _deal_again(attempt, some, may_open=tie not in rulebook.pliant, by=1)
        if rulebook.cost == before:
            break


def balance(attempt: Attempt) -> None:
    """Deal each unit again, for a layout that was found with no regard to load."""
    for unit in range(len(attempt.layout.host_of)):
        _deal_again(attempt, [unit], may_open=False, by=0)


def _deal_again(attempt: Attempt, units: Sequence[int], *, may_open: bool, by: int) -> None:
    """Keep the result if it lowers the cost of the soft ties `by` at least so much."""
    layout = attempt.layout
    target = layout.rulebook.cost - by
    tenants = by_tenant(attempt.lift(units))
    stuck = any(attempt.deal(tenant, own, may_open=may_open) for tenant, own in tenants.items())
    if stuck or layout.overloaded() or layout.rulebook.cost > target:
        layout.roll_back()
    layout.checkpoint()


def honour_preferences(attempt: Attempt) -> None:
    """Move units to the hosts that they prefer, where that costs nothing."""
    layout, empty = attempt.layout, attempt.instance.fleet.empty
    for kind in attempt.instance.kinds:
        if (host := kind.prefer) is None:
            continue
        for unit in kind.units:
            current = layout.host_of[unit]
            opens = empty[host] and not layout.residents[host]
            closes = empty[current] and len(layout.residents[current]) == 1
            wasteful = layout.objective is Objective.PACK and opens and not closes
            if current != host and layout.has_room(kind, host) and not wasteful:
                layout.exchange([(unit, host)])
    layout.checkpoint()


def close_hosts(attempt: Attempt, bounds: Mapping[Tenant, int], patience: int, steps: int) -> None:
    """Empty a tenant's lightest host into its others and repair, until that fails once."""
    layout, opening, fleet = attempt.layout, attempt.opening, attempt.instance.fleet
    opening.close(fleet.empty & ~layout.occupied())
    last_step = attempt.repair.steps + steps
    for tenant in opening.tenants:
        needed = np.zeros(len(fleet.hosts), bool)
        while attempt.repair.steps < last_step and how_many(needed) < _REFUSALS:
            closable = opening.opened(tenant) & fleet.empty
            if how_many(closable) <= bounds[tenant] or not (closable := closable & ~needed).any():
                break
            load = ((fleet.free - layout.room) / attempt.instance.scale[:, None]).sum(axis=0)
            host = int(np.where(closable, load, np.inf).argmin())
            opening.close(host)
            emptied = _empty(attempt, tenant, host)
            if emptied and attempt.repair.run(
                opening.opened(tenant), patience, Tolerance.PLIANT_TIES
            ):
                layout.checkpoint()
                continue
            layout.roll_back()
            opening.open(tenant, host)
            if emptied:
                break
            needed[host] = True


def _empty(attempt: Attempt, tenant: Tenant, host: int) -> bool:
    """Whether the rules let the host's units go to the other open ones."""
    layout = attempt.layout
    limit = layout.rulebook.cost + Tolerance.PLIANT_TIES
    kinds = attempt.lift(list(layout.residents[host]))
    stuck = kinds and attempt.deal(tenant, kinds, may_open=False)
    return not stuck and layout.rulebook.cost <= limit
