"""How far each scaling group of a plan can really grow."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from hotseat.address import Address
from hotseat.diagnostics import Diagnostic, Severity
from hotseat.placement.model import Problem
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.plan.rules.seats import Membership, Seat, problem_of
from hotseat.plan.schedule.capacity import Capacities, Capacity
from hotseat.resources.container import ScalingGroup

MOST_TRIED = 2000
"""Further members are tried up to this many."""
SECONDS = 3.0
"""Shared by all the groups of a stack."""


@dataclass(frozen=True, slots=True)
class GroupHeadroom:
    address: Address
    size: int
    max_size: int
    reachable: int
    """The size that there is room for, were it the only group to grow."""
    exact: bool
    """False where the search stopped early, so that there may be room for more."""
    limited_by: str | None


def measure_headroom(plan: Plan, capacities: Capacities) -> list[GroupHeadroom]:
    """A group whose members have servers in several regions grows as far as all allow."""
    least: dict[Address, GroupHeadroom] = {}
    for region in plan.parts:
        for found in _measure(plan.in_region(region), capacities[region]):
            if found.address not in least or found.reachable < least[found.address].reachable:
                least[found.address] = found
    return list(least.values())


def _measure(plan: Plan, capacity: Capacity) -> list[GroupHeadroom]:
    groups = [n for n in plan.nodes if isinstance(n.type, ScalingGroup) and n.roster and n.sample]
    if not groups or not capacity.inventory.hosts:
        return []
    others = [seat for seat in capacity.seats if seat.stack_id != plan.request.stack_id]
    spares = {node for group in groups if group.spare for node in group.spare.walk()}
    standing = [*others, *(seat for node, seat in plan.seats.items() if node not in spares)]
    return [g for group in groups if (g := _growth(plan, capacity, group, standing, len(groups)))]


def headroom_warnings(plan: Plan, headroom: Sequence[GroupHeadroom]) -> list[Diagnostic]:
    return [
        Diagnostic(
            Severity.WARNING,
            f"{group.address} can grow to {group.reachable}, "
            f"not to its max_size of {group.max_size}",
            plan.lookups.nodes[group.address].source.locate(["max_size"]),
            group.limited_by,
        )
        for group in headroom
        if group.exact and group.reachable < group.max_size
    ]


def _growth(
    plan: Plan, capacity: Capacity, group: Node, standing: Sequence[Seat], share: int
) -> GroupHeadroom | None:
    from hotseat.placement.analysis.headroom import headroom

    assert isinstance(group.type, ScalingGroup) and group.roster and group.sample
    sample, size = group.sample, len(group.roster.members)
    seats = [s for n in sample.walk() if (s := plan.seats.get(n) or plan.sample_seats.get(n))]
    if not seats:
        return None
    max_size = group.type.bounds(group.planned.properties)[1]
    allowed, quota = _quota_allows(plan, capacity, sample)
    others = (seat for seat in standing if not seat.address.within(sample.address))
    shared = {membership for seat in others for membership in seat.memberships}

    def grown(extra: int) -> Problem:
        marks = (f"+{n + 1}" for n in range(extra))
        copies = (copy for mark in marks for copy in _copy(seats, sample.address, mark, shared))
        return problem_of(capacity.inventory, [*standing, *copies])

    most = min(max_size - size, allowed)
    found = headroom(grown, min(most, MOST_TRIED), time_limit=SECONDS / share)
    limited_by = found.limited_by or (quota if found.extra == allowed < max_size - size else None)
    exact = found.exact and not found.extra == MOST_TRIED < most
    return GroupHeadroom(group.address, size, max_size, size + found.extra, exact, limited_by)


def _copy(
    seats: Sequence[Seat], member: Address, mark: str, shared: Collection[Membership]
) -> Iterator[Seat]:
    """The seats of one more member. Rules inside the member are its own; the others are shared."""
    for seat in seats:
        memberships = []
        for membership in seat.memberships:
            group_rule = membership.group_rule
            own = group_rule.name is None and Address(group_rule.origin.address).within(member)
            inside = Address(membership.member.partition("/")[2]).within(member)
            inside &= membership not in shared  # Its siblings count as one with it.
            group_rule = replace(group_rule, key=group_rule.key + mark) if own else group_rule
            memberships.append(Membership(group_rule, membership.member + (mark if inside else "")))
        yield replace(
            seat, key=seat.key + mark, host=None, prefer=None, memberships=tuple(memberships)
        )


def _quota_allows(plan: Plan, capacity: Capacity, member: Node) -> tuple[int, str | None]:
    """How many more members the quotas leave room for, and which quota says so."""
    unlimited: tuple[int, str | None] = (2**31, None)
    if not capacity.inventory.quotas:
        return unlimited
    each, used = Counter[str](), Counter(capacity.quota_used)
    for node in (one for one in member.walk() if one.planned.region == plan.lookups.region):
        each.update({} if node.deferred else node.type.quota(node.planned.properties, plan.lookups))
    changing = [node for node in plan.nodes if node.action is not Action.KEEP and not node.deferred]
    for node in changing:
        used.update(node.type.quota(node.planned.properties, plan.lookups))
    for record in (*plan.removed, *(node.record for node in changing if node.record)):
        used.subtract(type_of(record).quota(record.properties, plan.lookups))
    allowed = [
        (max(limit - used[name], 0) // each[name], f"the quota of {name} is {limit}")
        for name, limit in capacity.inventory.quotas.items()
        if limit >= 0 and each[name]
    ]
    return min([unlimited, *allowed], key=lambda entry: entry[0])
