"""Finds a cloud's capacity: the store's reservations, corrected by what the cloud reports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hotseat.address import Address
from hotseat.clouds.interface import Cloud, Hold, Occupant
from hotseat.engine.cloud.unmanaged import unmanaged_seats
from hotseat.engine.workspace import Workspace
from hotseat.inventory.model import Inventory
from hotseat.placement.model import FOREIGN, Origin
from hotseat.plan.evaluate.regions import regions_of
from hotseat.plan.rules.exclusive_hosts import tenancies_of
from hotseat.plan.rules.seats import Membership, Role, Seat
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import Record
from hotseat.store.model import LOCAL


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
    reservations = workspace.store.reservations(cloud.site) if workspace.has_store else None
    survey = cloud.administration().survey() if of_everyone else cloud.survey()
    unclaimed = {occupant.id: occupant for occupant in survey.occupants}
    by_token = {occupant.token: occupant.id for occupant in survey.occupants}
    unreachable = survey.inventory.unreachable
    own = {record.token: record for record in records}
    names = reservations.stack_names if reservations else {}
    projects = reservations.stack_projects if reservations and not survey.has_everyone else {}
    seats, promised, unlisted, keys = [], [], [], set[str]()
    for seat in sorted(
        reservations.seats if reservations else (), key=lambda s: (s.stack_id, s.address)
    ):
        if seat.stack_id == stack_id:
            if seat.token not in own:
                promised.append(seat)
                continue
            physical_id = own[seat.token].physical_id
            seat.server_id = physical_id if isinstance(physical_id, str) else None
        occupant = unclaimed.pop(seat.server_id or by_token.get(seat.token, ""), None)
        if occupant:
            _correct(seat, occupant, own=seat.stack_id == stack_id)
        elif seat.server_id and projects.get(seat.stack_id or "") not in (None, cloud.project_id):
            unlisted.append(seat)
        elif seat.server_id and not (seat.role is Role.BOOKING or seat.host in unreachable):
            continue
        if seat.host is None and survey.inventory.hosts:
            continue
        seat.key = seat.address
        if seat.stack_id != stack_id:
            _qualify(seat, names.get(seat.stack_id or "", "?"))
        if seat.key in keys:
            seat.key += f" ({seat.token[:6]})"
        keys.add(seat.key)
        seats.append(seat)
    unmanaged = [occupant for occupant in unclaimed.values() if occupant.host]
    tokens = {seat.token for seat in reservations.seats} if reservations else set()
    if reservations and any(one.token and one.token not in tokens for one in unmanaged):
        # A runner that planned again meanwhile has new tokens for the same room, which is counted
        # already; or for other room, and then it has raised the generation.
        newer = {seat.token for seat in workspace.store.reservations(cloud.site).seats} - tokens
        unmanaged = [one for one in unmanaged if one.token not in newer]
    seats += unmanaged_seats(unmanaged, survey.inventory, keys)
    if not workspace.rights.sees_all:
        owners = reservations.stack_owners if reservations else {}
        visible = {one for one, owner in owners.items() if workspace.owner in (LOCAL, owner)}
        for number, seat in enumerate(seat for seat in seats if seat.stack_id not in visible):
            _anonymise(seat, f"another server ({number + 1})")
    has_duplicates = any(one.token in tokens for one in unmanaged)
    groups, generation = (reservations.groups, reservations.generation) if reservations else ((), 0)
    tenants = {tenant for seat in seats for _, tenant in tenancies_of(seat)} if survey.holds else ()
    holds = {host: hold for host, hold in survey.holds.items() if hold.tenant in tenants}
    foreign = {host: hold for host, hold in survey.holds.items() if host not in holds}
    return Capacity(
        _with_use(survey.inventory, foreign, unlisted),
        seats,
        survey.quota_used,
        groups,
        generation,
        promised,
        has_duplicates,
        survey.presumed_quotas,
        survey.candidates,
        {one.id: one.particulars for one in survey.occupants if one.particulars},
        survey.has_everyone,
        holds,
        cloud.site,
    )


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
