"""Finds a cloud's capacity: the store's reservations, corrected by what the cloud reports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hotseat.address import Address
from hotseat.clouds.interface import Cloud, Occupant
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import FOREIGN, Origin
from hotseat.plan.rules.seats import GroupRule, Membership, Role, Seat
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import Record


def survey_capacity(
    workspace: Workspace, cloud: Cloud, stack_id: str | None = None, records: Sequence[Record] = ()
) -> Capacity:
    """Every claim on the cloud's hosts, corrected by where the servers really are.

    The seats of `stack_id` are cut down to those of its `records`, and keyed by plain address.
    Those of other projects keep their room and rules, but no name that the workspace may not see.
    """
    # Claims come first, so that no server made meanwhile is taken for gone.
    reservations = workspace.store.reservations(cloud.site) if workspace.has_store else None
    survey = cloud.survey()
    unclaimed = {occupant.id: occupant for occupant in survey.occupants}
    by_token = {occupant.token: occupant.id for occupant in survey.occupants}
    unreachable = survey.inventory.unreachable
    own = {record.token: record for record in records}
    names = reservations.stack_names if reservations else {}
    seats, promised, keys = [], [], set()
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
    seats += map(_unmanaged, unmanaged)
    if not workspace.rights.sees_all:
        visible = {stack.id for stack in workspace.stacks()}
        for number, seat in enumerate(seat for seat in seats if seat.stack_id not in visible):
            _anonymise(seat, f"another server ({number + 1})")
    has_duplicates = any(one.token in tokens for one in unmanaged)
    groups, generation = (reservations.groups, reservations.generation) if reservations else ((), 0)
    return Capacity(
        survey.inventory,
        seats,
        survey.quota_used,
        groups,
        generation,
        promised,
        has_duplicates,
        survey.presumed_quotas,
        survey.candidates,
    )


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


def _unmanaged(occupant: Occupant) -> Seat:
    key, group = f"server {occupant.id}", occupant.server_group
    memberships = (Membership(GroupRule(group, None, by_nova=True), key),) if group else ()
    return Seat(
        occupant.id,
        None,
        Address(key),
        occupant.demand,
        Origin(key),
        occupant.host,
        memberships,
        key=key,
        server_id=occupant.id,
        role=Role.UNMANAGED,
        claim=occupant.claim,
    )
