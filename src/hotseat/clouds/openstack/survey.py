"""A live cloud's room: hosts, flavors, the project's servers, and its quotas."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudError, CloudObject, CloudUsage, Occupant
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.compute import Flavors, ServerGroups
from hotseat.clouds.openstack.hosts import HostCensus
from hotseat.clouds.openstack.servers import Servers, token_of
from hotseat.clouds.openstack.service import CINDER, NEUTRON, NOVA, Api, path
from hotseat.inventory.model import Flavor, Inventory
from hotseat.placement.model import Host

_LIMITS = {
    NOVA: {
        "cores": ("maxTotalCores", "totalCoresUsed"),
        "ram": ("maxTotalRAMSize", "totalRAMUsed"),
        "instances": ("maxTotalInstances", "totalInstancesUsed"),
        "server_groups": ("maxServerGroups", "totalServerGroupsUsed"),
        "server_group_members": ("maxServerGroupMembers", ""),  # A limit for each group.
    },
    CINDER: {
        "volumes": ("maxTotalVolumes", "totalVolumesUsed"),
        "gigabytes": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
    },
}
_NETWORK_QUOTAS = (
    "network",
    "subnet",
    "port",
    "router",
    "floatingip",
    "security_group",
    "security_group_rule",
)


def take_survey(servers: Servers, *, sees_hosts: bool) -> CloudUsage:
    account = servers.account
    with ThreadPoolExecutor(2) as pool:
        quotas = pool.submit(lambda: list(_quotas(account)))
        flavors = pool.submit(Flavors(account, account).search, {})
        # Use is read before the servers. One that boots in between then makes its host look
        # emptier, which Nova corrects by refusing. The other order would count it twice, and
        # could "prove" that a stack does not fit.
        census = HostCensus(servers.operator) if sees_hosts else None
        groups = ServerGroups(account, account).search({})
        occupants = list(_occupants(servers, groups, census))
    listed = {"server_group": [_summary(group) for group in groups]}
    inventory = Inventory(
        hosts=_vacated(census.hosts, occupants) if census else (),
        flavors={one["name"]: _flavor(one["name"], one) for one in flavors.result()},
        aggregates=census.aggregates if census else (),
        traits=census.traits if census else {},
        quotas={name: limit for name, limit, _ in quotas.result() if limit >= 0},
        listed=listed if census else listed | {"zone": _zones(account)},
    )
    return CloudUsage(inventory, occupants, {name: used for name, _, used in quotas.result()})


def _occupants(
    servers: Servers, groups: Sequence[CloudObject], census: HostCensus | None
) -> Iterator[Occupant]:
    group_of = {member: group["id"] for group in groups for member in group["members"]}
    for raw in servers.listing({}):
        server = servers.view(raw)
        host = server["host"]
        if census and host is None and server["status"] == "BUILD":
            host = census.host_claimed_by(server["id"])
        demand = _flavor("", server["flavor"]).demand(boots_from_volume=not server.get("image"))
        yield Occupant(server["id"], token_of(raw), host, demand, group_of.get(server["id"]))


def _vacated(hosts: Sequence[Host], occupants: Sequence[Occupant]) -> list[Host]:
    taken: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for occupant in occupants:
        taken[occupant.host].update(occupant.demand)
    return [replace(host, used=dict(Counter(host.used) - taken[host.name])) for host in hosts]


def _flavor(name: str, fields: CloudObject) -> Flavor:
    """From a flavor, or from the copy of one that a server holds."""
    return Flavor(
        name,
        vcpus=fields.get("vcpus", 0),
        ram_mb=fields.get("ram", 0),
        disk_gb=fields.get("disk", 0),
        ephemeral_gb=fields.get("OS-FLV-EXT-DATA:ephemeral") or fields.get("ephemeral") or 0,
        swap_mb=fields.get("swap") or 0,
        extra_specs=fields.get("extra_specs", {}),
        id=fields.get("id"),
    )


def _summary(group: CloudObject) -> CloudObject:
    return {name: group[name] for name in ("id", "name", "policy", "rules") if group[name]}


def _zones(account: Account) -> list[CloudObject]:
    zones = account.service(NOVA).get("/os-availability-zone")["availabilityZoneInfo"]
    return [{"name": zone["zoneName"]} for zone in zones if zone["zoneState"]["available"]]


def _quotas(account: Account) -> Iterator[tuple[str, int, int]]:
    """Each name, limit and use. A service that does not tell is left to enforce its own."""

    def ask(api: Api, where: str) -> Any:
        """Only once: a Cinder that is down must not hold up a plan that has no volumes."""
        return account.service(api).call("GET", where, repeatable=False)

    for api, names in _LIMITS.items():
        with suppress(CloudError):
            limits = ask(api, "/limits")["limits"]["absolute"]
            for name, (limit, used) in names.items():
                if limit in limits:
                    yield name, limits[limit], limits.get(used, 0)
    with suppress(CloudError):
        quotas = ask(NEUTRON, path("quotas", account.project_id, "details"))
        for name in _NETWORK_QUOTAS:
            if quota := quotas["quota"].get(name):
                yield name, quota["limit"], quota["used"] + quota["reserved"]
