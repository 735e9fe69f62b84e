"""Checks a plan against what others have reserved since, which is far quicker than a new plan.

Without this, a stream of small stacks could outdate a large plan again and again.
"""

from dataclasses import replace

from hotseat.engine.cloud.capacity import survey_for_plan
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Placed
from hotseat.placement.verify import violations
from hotseat.plan.rules.seats import problem_of
from hotseat.plan.schedule.capacity import Capacity


def rechecked(workspace: Workspace, proposal: Proposal) -> Proposal | None:
    """The same plan, if others have reserved more, and it still fits with old and new together."""
    stack, plan, then = proposal.stack, proposal.plan, proposal.capacity
    if len(plan.parts) > 1 or any(seat.guest for seat in plan.seats.values()):
        return None
    cloud, state = workspace.cloud_of(stack), plan.state
    now = survey_for_plan(workspace, cloud, stack.id, state.records, state.unread)
    if now.generation == then.generation or not _differs_only_in_load(then, now):
        return None
    return replace(proposal, capacities={None: now}) if _fits(proposal, now) else None


def _differs_only_in_load(then: Capacity, now: Capacity) -> bool:
    def unloaded(capacity: Capacity) -> object:
        inventory = capacity.inventory
        hosts = [replace(host, used={}) for host in inventory.hosts]
        used = capacity.quota_used if inventory.quotas else None
        return hosts, [*inventory.aggregates], inventory.quotas, used, [*capacity.groups]

    return bool(now.inventory.hosts) and unloaded(then) == unloaded(now)


def _fits(proposal: Proposal, now: Capacity) -> bool:
    answer, own = proposal.answer, proposal.stack.id
    assert isinstance(answer, Placed)
    before = {seat.token: seat for seat in now.seats if seat.stack_id == own}
    seats = [seat for seat in now.seats if seat.stack_id != own]
    for seat in proposal.plan.seats.values():
        if seat.key in answer.hosts:
            seats.append(replace(seat, host=None))
        elif (standing := before.pop(seat.token, None)) and standing.host == seat.host:
            seats.append(seat)
        else:
            return False
    seats += [replace(seat, key=f"{seat.key} {token}") for token, seat in before.items()]
    return not violations(problem_of(now.inventory, seats), answer.hosts)
