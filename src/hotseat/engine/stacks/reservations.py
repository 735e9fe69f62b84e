"""What a plan asks the store to reserve."""

from collections.abc import Hashable
from dataclasses import replace

from hotseat.engine.stacks.plan import Proposal
from hotseat.plan.planner import Plan
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.capacity import Capacity
from hotseat.store.seats import Reservation


def reservation_of(proposal: Proposal) -> Reservation | None:
    """None where the stack neither has nor wants seats or named groups."""
    seats, raised, stack_id = list[Seat](), dict[str, int](), proposal.stack.id
    for region, capacity in proposal.capacities.items():
        there, is_new = _seats_in(proposal.plan.in_region(region), capacity, stack_id)
        seats += there
        # A worker's first plan repeats the request's, and need not outdate everyone else's.
        raised |= {capacity.site: capacity.generation} if is_new else {}
    own, groups = proposal.capacity, proposal.plan.parts[None].groups
    known = {group.name for group in own.groups if group.stack_id == stack_id}
    if not (seats or groups or known):
        return None
    is_new = raised.pop(own.site, None) is not None or any(g.name not in known for g in groups)
    is_partial = proposal.plan.state.unread is not None
    return Reservation(own.generation if is_new else None, seats, groups, raised, is_partial)


def _seats_in(plan: Plan, capacity: Capacity, stack_id: str) -> tuple[list[Seat], bool]:
    """Of one region, and whether they claim anything new."""
    own = [seat for seat in capacity.seats if seat.stack_id == stack_id]
    seats = {seat.token: seat for seat in own}
    for node, seat in plan.seats.items():
        physical_id = node.planned.physical_id
        server_id = physical_id if isinstance(physical_id, str) else None
        seats[seat.token] = replace(seat, server_id=server_id)
    held = {_claim(seat) for seat in (*capacity.promised, *own) if not seat.reserved_host}
    return list(seats.values()), any(_claim(seat) not in held for seat in plan.seats.values())


def _claim(seat: Seat) -> Hashable:
    """What other stacks must know of a seat. Nova guards its own groups."""
    shared = (m.group_rule for m in seat.memberships if not m.group_rule.by_nova)
    return seat.address, seat.host, frozenset(seat.demand.items()), frozenset(shared)
