"""What a plan asks the store to reserve."""

from collections.abc import Hashable
from dataclasses import replace

from hotseat.engine.stacks.plan import Proposal
from hotseat.plan.rules.seats import Seat
from hotseat.store.store import Reservation


def reservation_of(proposal: Proposal) -> Reservation | None:
    """None where the stack neither has nor wants seats or named groups."""
    plan, capacity, stack_id = proposal.plan, proposal.capacity, proposal.stack.id
    own = [seat for seat in capacity.seats if seat.stack_id == stack_id]
    seats = {seat.token: seat for seat in own}
    had_groups = any(group.stack_id == stack_id for group in capacity.groups)
    for node, seat in plan.seats.items():
        physical_id = node.planned.physical_id
        server_id = physical_id if isinstance(physical_id, str) else None
        seats[seat.token] = replace(seat, server_id=server_id)
    if not (seats or plan.groups or had_groups):
        return None
    held = {_claim(seat) for seat in (*capacity.promised, *own) if not seat.reserved_host}
    known = {group.name for group in capacity.groups if group.stack_id == stack_id}
    is_new = any(_claim(seat) not in held for seat in plan.seats.values())
    is_new = is_new or any(group.name not in known for group in plan.groups)
    # A worker's first plan repeats the request's, and need not outdate everyone else's.
    return Reservation(capacity.generation if is_new else None, list(seats.values()), plan.groups)


def _claim(seat: Seat) -> Hashable:
    """What other stacks must know of a seat. Nova guards its own groups."""
    shared = (m.group_rule for m in seat.memberships if not m.group_rule.by_nova)
    return seat.address, seat.host, frozenset(seat.demand.items()), frozenset(shared)
