"""A copy of a cloud as it stands, to rehearse against."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import Cloud, CloudObject, Occupant
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import CannotProceed
from hotseat.inventory.cells import joined
from hotseat.inventory.listed import PHYSICAL_NETWORK
from hotseat.inventory.matching import DEFAULT_ZONE
from hotseat.inventory.model import Aggregate, Inventory, ListedServer
from hotseat.inventory.profile import TENANT_KEY, Profiler
from hotseat.inventory.servers import needs_of
from hotseat.store.model import LOCAL

_KNOWN_BY_NAME = (Kind.IMAGE, Kind.KEYPAIR, Kind.ROUTER, Kind.SECURITY_GROUP, Kind.VOLUME_TYPE)
_SUBNET_FIELDS = (
    "cidr",
    "gateway_ip",
    "allocation_pools",
    "enable_dhcp",
    "dns_nameservers",
    "segment_id",
)
_IMAGE_FIELDS = ("min_", "size", "disk_format", "architecture", "hw_", "os_secure_boot", "trait:")
"""How the fields begin that bear on where a server fits."""


def snapshot(cloud: Cloud, *, with_things: bool) -> Inventory:
    """Everyone's servers are listed, and the quotas are what is left of them.

    `with_things` also lists images, networks and the like, so that a rehearsal checks them.
    """
    if reason := cloud.lacks("hosts"):
        raise CannotProceed(f"an inventory is made of hosts, and {reason}")
    survey = cloud.administration().survey()
    inventory = survey.inventory
    used = {host.name: Counter(host.used) for host in inventory.hosts}
    claims = {host.name: [host.topology.taken] for host in inventory.hosts if host.topology}
    for host, hold in survey.holds.items():
        used[host]["ram_mb"] += hold.ram_mb
    present = [occupant for occupant in survey.occupants if occupant.host in used]
    # A file cannot say which cells a listed server has.
    for occupant in (one for one in present if one.claim or not one.particulars):
        used[str(occupant.host)].update(occupant.demand)
        if occupant.host in claims and occupant.claim:
            claims[occupant.host].append(occupant.claim)
    listed = {**inventory.listed, **(_things(cloud) if with_things else {})}
    listed = {kind: _uniquely_named(things) for kind, things in listed.items()}
    return replace(
        inventory,
        servers=list(_servers(present, inventory, listed.get("server_group", ()))),
        hosts=[
            replace(
                host,
                used=dict(+used[host.name]),
                topology=host.topology and host.topology._replace(taken=joined(claims[host.name])),
            )
            for host in inventory.hosts
        ],
        aggregates=[
            Aggregate(
                one.name, one.hosts.intersection(used), _as_local(one.metadata, cloud.project_id)
            )
            for one in inventory.aggregates
        ],
        quotas={
            name: max(limit - survey.quota_used.get(name, 0), 0)
            for name, limit in inventory.quotas.items()
        },
        listed=listed,
    )


def _servers(
    occupants: Sequence[Occupant], inventory: Inventory, groups: Sequence[Mapping[str, Any]]
) -> Iterator[ListedServer]:
    names = Counter(one.particulars.name for one in occupants if one.particulars)
    group_names = {group.get("id", group["name"]): group["name"] for group in groups}
    zones, profiler = {host.zone or DEFAULT_ZONE for host in inventory.hosts}, Profiler(inventory)
    for occupant in occupants:
        if (known := occupant.particulars) and not occupant.claim:
            server = ListedServer(
                known.name if names[known.name] == 1 else f"{known.name} ({occupant.id})",
                str(occupant.host),
                known.flavor if known.flavor in inventory.flavors else None,
                None,
                known.project,
                known.zone if known.zone in zones else None,
                group_names.get(occupant.server_group),
                known.status,
            )
            is_as_flavor = (
                server.flavor and needs_of(server, inventory, profiler)[2] == occupant.demand
            )
            yield server if is_as_flavor else replace(server, resources=occupant.demand)


def _as_local(metadata: Mapping[str, str], project_id: str) -> dict[str, str]:
    """Whoever rehearses stands in for this project."""
    return {
        key: ",".join(LOCAL if one.strip() == project_id else one for one in value.split(","))
        if key.startswith(TENANT_KEY)
        else value
        for key, value in metadata.items()
    }


def _things(cloud: Cloud) -> dict[str, list[CloudObject]]:
    def usable(kind: Kind) -> list[CloudObject]:
        """An admin is shown every project's."""
        return [
            found
            for found in cloud.search(kind, {})
            if found.get("tenant_id") in (None, cloud.project_id)
            or found.get("shared")
            or found.get("router:external")
        ]

    things: dict[str, list[CloudObject]] = {
        kind.value: [_only(found, _fields_of(kind, found)) for found in usable(kind)]
        for kind in _KNOWN_BY_NAME
        if not cloud.lacks(kind)
    }
    subnets = defaultdict(list)
    for subnet in cloud.search(Kind.SUBNET, {}):
        subnets[subnet["network_id"]].append(_only(subnet, _SUBNET_FIELDS))
    things["network"] = [
        _only(network, ("shared", "mtu", PHYSICAL_NETWORK))
        | {
            "external": bool(network.get("router:external")),
            "subnets": _uniquely_named(subnets[network["id"]]),
        }
        for network in usable(Kind.NETWORK)
    ]
    return things


def _fields_of(kind: Kind, found: CloudObject) -> list[str]:
    return [
        name
        for name in found
        if kind is Kind.IMAGE and name.startswith(_IMAGE_FIELDS) and found[name]
    ]


def _only(found: CloudObject, fields: Iterable[str] = ()) -> CloudObject:
    return {name: found[name] for name in ("name", "id", *fields) if found.get(name) is not None}


def _uniquely_named(things: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """What shares its name can only be meant by its id."""
    names = Counter(thing.get("name") for thing in things)
    return [
        thing if thing.get("name") and names[thing["name"]] == 1 else {**thing, "name": thing["id"]}
        for thing in things
    ]
