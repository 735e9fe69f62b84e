"""Finds a cloud's capacity: the store's reservations, corrected by what the cloud reports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hotseat.address import Address
from hotseat.clouds.interface import Cloud, CloudUsage, Hold, Occupant
from hotseat.engine.cloud.unmanaged import unmanaged_seats
from hotseat.engine.workspace import Workspace
from hotseat.inventory.model import Inventory
from hotseat.placement.model import FOREIGN, Origin
from hotseat.plan.evaluate.regions import regions_of
from hotseat.plan.rules.exclusive_hosts import tenancies_of
from hotseat.plan.rules.seats import Membership, Role, Seat
from hotseat.plan.schedule.capacity import Capacity
from hotseat.plan.unread import UnreadMembers
from hotseat.resources.record import Record
from hotseat.store.model import LOCAL
from hotseat.store.seats import Reservations


def survey_capacity(
    workspace: Workspace,
    cloud: Cloud,
    stack_id: str | None = None,
    records: Sequence[Record] = (),
    *,
    of_everyone: bool = False,
) -> Capacity:
    """Every claim on the cloud's hosts, corrected by where the servers really are.

    The seats of `stack_id` are cut down to those of its `records`, and keyed by plain address.
    Those of other projects keep their room and rules, but no name that the workspace may not see.
    Unless `of_everyone`, other projects' servers may count only as their hosts' `used`.
    """
    # Claims come first, so that no server made meanwhile is taken for gone.
    reserved = workspace.store.seats.on(cloud.site) if workspace.has_store else Reservations()
    promised = _take_up(reserved.seats, stack_id, records, None)
    survey = cloud.administration().survey() if of_everyone else cloud.survey()
    return _reconcile(workspace, cloud, stack_id, reserved, promised, survey)


def survey_for_plan(
    workspace: Workspace,
    cloud: Cloud,
    stack_id: str,
    records: Sequence[Record],
    unread: UnreadMembers | None,
) -> Capacity:
    """The same, but a server that only takes room may count only as its host's `used`."""
    reserved = (
        workspace.store.seats.concerning(
            stack_id, cloud.site, unread=unread.group if unread else None
        )
        if workspace.has_store
        else Reservations()
    )
    promised = _take_up(reserved.seats, stack_id, records, unread)
    survey = cloud.survey({one for s in reserved.seats for one in (s.token, s.server_id) if one})
    capacity = _reconcile(workspace, cloud, stack_id, reserved, promised, survey)
    for seat in capacity.seats if unread else ():
        if seat.stack_id == stack_id and unread and unread.hold(seat.address):
            seat.stack_id = None  # Like another's, it binds the plan and is no part of it.
    return capacity


def _take_up(
    seats: Sequence[Seat],
    stack_id: str | None,
    records: Sequence[Record],
    unread: UnreadMembers | None,
) -> list[Seat]:
    """Tell the stack's seats of their servers. Gives those that have no record yet."""
    ids, promised = {record.token: record.physical_id for record in records}, []
    for seat in (seat for seat in seats if seat.stack_id == stack_id):
        if seat.token in ids:
            seat.server_id = found if isinstance(found := ids[seat.token], str) else None
        elif not (unread and unread.hold(seat.address)):
            promised.append(seat)
    return promised


def _reconcile(
    workspace: Workspace,
    cloud: Cloud,
    stack_id: str | None,
    reserved: Reservations,
    promised: Sequence[Seat],
    survey: CloudUsage,
) -> Capacity:
    unclaimed = {occupant.id: occupant for occupant in survey.occupants}
    by_token = {occupant.token: occupant.id for occupant in survey.occupants}
    unreachable, holders = survey.inventory.unreachable, reserved.holders
    seats, unlisted, keys = [], [], set[str]()
    for seat in sorted({*reserved.seats} - {*promised}, key=_in_order):
        holder = holders.get(seat.stack_id or "")
        is_unlisted = not survey.has_everyone and holder and holder.project_id != cloud.project_id
        if occupant := unclaimed.pop(seat.server_id or by_token.get(seat.token, ""), None):
            _correct(seat, occupant, own=seat.stack_id == stack_id)
        elif seat.server_id and is_unlisted:
            unlisted.append(seat)
        elif seat.server_id and not (seat.role is Role.BOOKING or seat.host in unreachable):
            continue
        if seat.host is None and survey.inventory.hosts:
            continue
        seat.key = seat.address
        if seat.stack_id != stack_id:
            _qualify(seat, reserved.name_of(seat.stack_id) or "?")
        if seat.key in keys:
            seat.key += f" ({seat.token[:6]})"
        keys.add(seat.key)
        seats.append(seat)
    unmanaged = [occupant for occupant in unclaimed.values() if occupant.host]
    seats += unmanaged_seats(unmanaged, survey.inventory, keys)
    if not workspace.rights.sees_all:
        visible = {one for one, its in holders.items() if workspace.owner in (LOCAL, its.owner)}
        for number, seat in enumerate(seat for seat in seats if seat.stack_id not in visible):
            _anonymise(seat, f"another server ({number + 1})")
    tokens = {seat.token for seat in reserved.seats}
    tenants = {tenant for seat in seats for _, tenant in tenancies_of(seat)} if survey.holds else ()
    holds = {host: hold for host, hold in survey.holds.items() if hold.tenant in tenants}
    foreign = {host: hold for host, hold in survey.holds.items() if host not in holds}
    return Capacity(
        _with_use(survey.inventory, foreign, unlisted),
        seats,
        survey.quota_used,
        reserved.groups,
        reserved.generation,
        promised,
        any(one.token in tokens for one in unmanaged),
        survey.presumed_quotas,
        survey.candidates,
        {one.id: one.particulars for one in survey.occupants if one.particulars},
        survey.has_everyone,
        holds,
        cloud.site,
    )


def _in_order(seat: Seat) -> tuple[str, str, str]:
    return seat.stack_id or "", seat.address, seat.token


def survey_regions(
    workspace: Workspace,
    cloud: Cloud,
    stack_id: str,
    records: Sequence[Record],
    *,
    of_everyone: bool = False,
) -> dict[str | None, Capacity]:
    """The stack's own, and each other one in which it has records."""
    return {
        region: survey_capacity(
            workspace, cloud.in_region(region), stack_id, records, of_everyone=of_everyone
        )
        for region in regions_of(records)
    }


def _with_use(inventory: Inventory, holds: Mapping[str, Hold], seats: Sequence[Seat]) -> Inventory:
    """What others hold counts as used. What these seats take does not, or it would count twice."""
    if not (holds or seats):
        return inventory
    used = {host.name: Counter(host.used) for host in inventory.hosts}
    for seat in (seat for seat in seats if seat.host in used):
        used[str(seat.host)] -= Counter(seat.demand)
    for host, hold in holds.items():
        used[host]["ram_mb"] += hold.ram_mb
    return replace(inventory, hosts=[replace(h, used=dict(used[h.name])) for h in inventory.hosts])


def _correct(seat: Seat, occupant: Occupant, *, own: bool) -> None:
    seat.server_id, seat.claim = occupant.id, occupant.claim or seat.claim
    if occupant.host and occupant.host != seat.host:
        seat.reserved_host, seat.host = seat.host, occupant.host
    if occupant.demand and occupant.demand != seat.demand:
        # Another stack may be about to resize into the room that it reserved.
        seat.demand = occupant.demand if own else _larger(occupant.demand, seat.demand)
    # A group that did not exist when the seat was reserved went by its token until now.
    group = occupant.server_group
    if group and any(m.group_rule.by_nova and m.group_rule.key != group for m in seat.memberships):
        seat.memberships = tuple(
            Membership(replace(m.group_rule, key=group), m.member) if m.group_rule.by_nova else m
            for m in seat.memberships
        )


def _larger(one: Mapping[str, int], other: Mapping[str, int]) -> dict[str, int]:
    return {name: max(one.get(name, 0), other.get(name, 0)) for name in (*one, *other)}


def _qualify(seat: Seat, stack_name: str) -> None:
    """Name another stack's server and rules as `stack:address`."""

    def qualified(origin: Origin) -> Origin:
        return Origin(f"{stack_name}:{origin.address}", origin.location)

    seat.key, seat.origin = f"{stack_name}:{seat.address}", qualified(seat.origin)
    seat.memberships = tuple(
        Membership(replace(m.group_rule, origin=qualified(m.group_rule.origin)), m.member)
        for m in seat.memberships
    )


def _anonymise(seat: Seat, key: str) -> None:
    seat.key, seat.address, seat.origin, seat.restrictions = key, Address(key), FOREIGN, ()
    seat.profile = None
    seat.memberships = tuple(
        Membership(replace(m.group_rule, origin=FOREIGN), m.member) for m in seat.memberships
    )
