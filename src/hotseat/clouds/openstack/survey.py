"""A live cloud's room: hosts, flavors, the project's servers or everyone's, and its quotas."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from hotseat.clouds.interface import CloudObject, CloudUsage, Occupant
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.compute import Flavors, ServerGroups, as_flavor
from hotseat.clouds.openstack.hardware import CellCensus
from hotseat.clouds.openstack.hosts import HostCensus
from hotseat.clouds.openstack.particulars import with_particulars
from hotseat.clouds.openstack.quotas import read_quotas
from hotseat.clouds.openstack.servers import Servers, token_of
from hotseat.clouds.openstack.service import NOVA
from hotseat.inventory.cells import amounts_of
from hotseat.inventory.guest import Unbootable, guest_of
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profiler
from hotseat.placement.numa.model import Claim


def take_survey(servers: Servers, *, sees_hosts: bool, of_everyone: bool = False) -> CloudUsage:
    """`of_everyone` may raise Forbidden."""
    account = servers.account
    with ThreadPoolExecutor(2) as pool:
        quotas = pool.submit(read_quotas, account)
        flavors = pool.submit(Flavors(account, account).search, {})
        # Use is read before the servers. One that boots in between then makes its host look
        # emptier, which Nova corrects by refusing. The other order would count it twice, and
        # could "prove" that a stack does not fit.
        census = HostCensus(servers.operator) if sees_hosts else None
        seeing = servers.operator if of_everyone else account
        collection = ServerGroups(seeing, seeing)
        whose = {"all_projects": True} if of_everyone else {}
        groups = list(map(collection.view, collection.listing(whose)))
        cells = CellCensus(servers, census.inventory) if census else None
        present = servers.everyones() if of_everyone else servers.listing({})
        occupants = list(
            _occupants(servers, present, groups, census, cells.claims if cells else {})
        )
    hosts = Inventory((), {})
    if census and cells:
        hosts = cells.described(census.without(occupants), has_everyone=of_everyone)
    if of_everyone:
        occupants = with_particulars(occupants, map(servers.view, present), hosts, servers.operator)
    listed = {"server_group": [_summary(group) for group in groups]}
    limits = [quota for quota in quotas.result() if quota.limit >= 0]
    inventory = replace(
        hosts,
        flavors={one["name"]: as_flavor(one["name"], one) for one in flavors.result()},
        quotas={quota.name: quota.limit for quota in limits if not quota.is_presumed},
        listed=listed if census else listed | {"zone": _zones(account)},
    )
    return CloudUsage(
        inventory,
        occupants,
        {quota.name: quota.used for quota in quotas.result()},
        {quota.name: quota.limit for quota in limits if quota.is_presumed},
        census.candidates if census else None,
        of_everyone,
        census.holds if census else {},
    )


def _occupants(
    servers: Servers,
    present: Sequence[CloudObject],
    groups: Sequence[CloudObject],
    census: HostCensus | None,
    claims: Mapping[str, Claim],
) -> Iterator[Occupant]:
    group_of = {member: group["id"] for group in groups for member in group["members"]}
    inventory = census.inventory if census else Inventory((), {})
    profiler = Profiler(inventory)
    for raw in present:
        server = servers.view(raw)
        flavor, host = as_flavor("", server["flavor"]), server["host"]
        claim, guest = claims.get(server["id"]), None
        with suppress(Unbootable):  # It has booted, so its image gave what the flavor lacks.
            guest = guest_of(flavor, {})
        demand = profiler.demand(flavor, guest, boots_from_volume=not server.get("image"))
        if claim and (pinned := amounts_of(claim)).get("PCPU"):
            demand = {**demand, "vcpus": pinned.get("vcpus", 0), "PCPU": pinned["PCPU"]}
        if inventory.has_bare_metal and not demand["ram_mb"]:
            continue
        if census and host is None and server["status"] == "BUILD":
            host = census.host_claimed_by(server["id"])
        yield Occupant(server["id"], token_of(raw), host, demand, group_of.get(server["id"]), claim)


def _summary(group: CloudObject) -> CloudObject:
    return {name: group[name] for name in ("id", "name", "policy", "rules") if group[name]}


def _zones(account: Account) -> list[CloudObject]:
    zones = account.service(NOVA).get("/os-availability-zone")["availabilityZoneInfo"]
    return [{"name": zone["zoneName"]} for zone in zones if zone["zoneState"]["available"]]
