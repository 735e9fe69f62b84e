"""Seats for the servers that no stack has, as a cloud shows them or an inventory lists them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import Occupant, Particulars
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profiler
from hotseat.inventory.servers import group_ids, needs_of
from hotseat.placement.model import Origin
from hotseat.plan.rules.seats import GroupRule, Membership, Restriction, Role, Seat
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.seating import NOVA_POLICIES


def unmanaged_seats(
    occupants: Iterable[Occupant], inventory: Inventory, taken: Iterable[str] = ()
) -> Iterator[Seat]:
    """Each goes by its name, where that is known, and no key is one of those `taken`."""
    listed = inventory.listed.get("server_group", ())
    rules = {rule.key: rule for rule in map(_group_rule, listed)}
    keys = set(taken)
    for occupant in occupants:
        known, group, member = occupant.particulars, occupant.server_group, f"server {occupant.id}"
        key = known.name if known else member
        key += f" ({occupant.id})" * (key in keys)
        keys.add(key)
        seat = Seat(
            occupant.id,
            None,
            Address(member),
            occupant.demand,
            Origin(key),
            occupant.host,
            key=key,
            server_id=occupant.id,
            role=Role.UNMANAGED,
            claim=occupant.claim,
        )
        if group:
            unknown = GroupRule(group, None, by_nova=True)
            seat.memberships = (
                Membership(rules.get(group, unknown) if known else unknown, member),
            )
        if known:
            seat.profile, seat.guest = known.profile, known.guest
        if known and known.zone:
            seat.restrictions = (Restriction(f"its zone {known.zone}", known.zone),)
        yield seat


def listed_capacity(inventory: Inventory) -> Capacity:
    """An inventory's hosts, with the servers that it lists."""
    occupants = list(_listed_occupants(inventory))
    particulars = {one.id: one.particulars for one in occupants if one.particulars}
    return Capacity(inventory, list(unmanaged_seats(occupants, inventory)), particulars=particulars)


def _listed_occupants(inventory: Inventory) -> Iterator[Occupant]:
    profiler, failed = Profiler(inventory), {host.name for host in inventory.hosts if host.failed}
    groups = group_ids(inventory)
    for server in inventory.servers:
        flavor, guest, demand = needs_of(server, inventory, profiler)
        profile = profiler.profile(
            flavor, {}, server.project or "", boots_from_volume=False, names_zone=True, guest=guest
        )
        particulars = Particulars(
            server.name,
            server.project,
            server.flavor,
            server.status,
            server.zone,
            profile,
            guest,
            is_dead=server.host in failed,
        )
        group = server.server_group and groups[server.server_group]
        yield Occupant(server.name, None, server.host, demand, group, particulars=particulars)


def _group_rule(group: Mapping[str, Any]) -> GroupRule:
    return GroupRule(
        group.get("id", group["name"]),
        NOVA_POLICIES.get(group["policy"]),
        limit=int(group.get("rules", {}).get("max_server_per_host", 1)),
        by_nova=True,
        origin=Origin(group["name"]),
    )
