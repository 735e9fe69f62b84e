"""How far each scaling group of a plan can really grow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hotseat.address import Address
from hotseat.diagnostics import Problems
from hotseat.placement.model import Problem
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.plan.seats import Membership, Seat, problem_of
from hotseat.plan.view import type_of
from hotseat.plan.way import Room
from hotseat.resources.container import ScalingGroup

MOST_TRIED = 2000
"""Further members are tried up to this many."""
SECONDS = 3.0
"""Shared by all the groups of a stack."""


@dataclass(frozen=True, slots=True)
class Growth:
    address: Address
    size: int
    max_size: int
    reachable: int
    """The size that there is room for, were it the only group to grow."""
    exact: bool
    """False where the search stopped early, so that there may be room for more."""
    limited_by: str | None


def measure_growth(plan: Plan, room: Room, problems: Problems) -> list[Growth]:
    groups = [n for n in plan.nodes if isinstance(n.type, ScalingGroup) and n.roster and n.sample]
    if not groups or not room.inventory.hosts:
        return []
    others = [seat for seat in room.seats if seat.stack_id != plan.request.stack_id]
    spares = {node for group in groups if group.spare for node in group.spare.walk()}
    standing = [*others, *(seat for node, seat in plan.seats.items() if node not in spares)]
    found = [g for group in groups if (g := _growth(plan, room, group, standing, len(groups)))]
    for growth in found:
        if growth.exact and growth.reachable < growth.max_size:
            message = f"{growth.address} can grow to {growth.reachable}, not to its max_size"
            location = plan.site.nodes[growth.address].source.locate(["max_size"])
            problems.warn(location, f"{message} of {growth.max_size}", growth.limited_by)
    return found


def _growth(
    plan: Plan, room: Room, group: Node, standing: Sequence[Seat], share: int
) -> Growth | None:
    from hotseat.placement.analysis.headroom import headroom

    assert isinstance(group.type, ScalingGroup) and group.roster and group.sample
    sample, size = group.sample, len(group.roster.members)
    seats = [s for n in sample.walk() if (s := plan.seats.get(n) or plan.sample_seats.get(n))]
    if not seats:
        return None
    max_size = group.type.bounds(group.planned.properties)[1]
    allowed, quota = _quota_allows(plan, room, sample)

    def grown(extra: int) -> Problem:
        copies = (c for n in range(extra) for c in _copy(seats, sample.address, f"+{n + 1}"))
        return problem_of(room.inventory, [*standing, *copies])

    most = min(max_size - size, allowed)
    found = headroom(grown, min(most, MOST_TRIED), time_limit=SECONDS / share)
    limited_by = found.limited_by or (quota if found.extra == allowed < max_size - size else None)
    exact = found.exact and not found.extra == MOST_TRIED < most
    return Growth(group.address, size, max_size, size + found.extra, exact, limited_by)


def _copy(seats: Sequence[Seat], member: Address, mark: str) -> Iterator[Seat]:
    """The seats of one more member. Rules inside the member are its own; the others are shared."""
    for seat in seats:
        memberships = []
        for membership in seat.memberships:
            bond = membership.bond
            own = bond.name is None and Address(bond.origin.address).within(member)
            inside = Address(membership.member.partition("/")[2]).within(member)
            bond = replace(bond, key=bond.key + mark) if own else bond
            memberships.append(Membership(bond, membership.member + (mark if inside else "")))
        yield replace(
            seat, key=seat.key + mark, host=None, prefer=None, memberships=tuple(memberships)
        )


def _quota_allows(plan: Plan, room: Room, member: Node) -> tuple[int, str | None]:
    """How many more members the quotas leave room for, and which quota says so."""
    unlimited: tuple[int, str | None] = (2**31, None)
    if not room.inventory.quotas:
        return unlimited
    each, used = Counter[str](), Counter(room.quota_used)
    for node in member.walk():
        each.update({} if node.deferred else node.type.quota(node.planned.properties, plan.site))
    changing = [node for node in plan.nodes if node.action is not Action.KEEP and not node.deferred]
    for node in changing:
        used.update(node.type.quota(node.planned.properties, plan.site))
    for record in (*plan.removed, *(node.record for node in changing if node.record)):
        used.subtract(type_of(record).quota(record.properties, plan.site))
    allowed = [
        (max(limit - used[name], 0) // each[name], f"the quota of {name} is {limit}")
        for name, limit in room.inventory.quotas.items()
        if limit >= 0 and each[name]
    ]
    return min([unlimited, *allowed], key=lambda entry: entry[0])
