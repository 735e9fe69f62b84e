"""What a plan must know of a server's `networks`."""

from collections.abc import Hashable, Iterator
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import by_name, either, entries, is_set, ties, within
from hotseat.resources.holdings import ALL, Holding, Slot, itself
from hotseat.resources.neutron.addressing import address_holdings, subnet_facts
from hotseat.resources.neutron.common import about, network_of, routes_from
from hotseat.resources.neutron.floating_ips import pointing
from hotseat.resources.nova.addresses import own_addresses
from hotseat.resources.record import Record
from hotseat.template.schema import Finding
from hotseat.template.values import UNKNOWN, Unknown, Value, select

_NETWORKS = ("networks",)


def wanted_interfaces(properties: Properties) -> list[dict[str, Any]]:
    return [one for one in entries(properties.get("networks")) if not one.get("allocate_network")]


def allocation(properties: Properties) -> Value:
    return select(properties, ("networks", 0, "allocate_network")) or None


def check_interfaces(properties: Properties) -> Iterator[Finding]:
    given = entries(properties.get("networks"))
    for at, entry in enumerate(given):
        yield from within(("networks", at), _check_entry(entry, alone=len(given) == 1))
    groups = properties.get("security_groups")
    if given and isinstance(groups, list) and any(groups) and any(e.get("port") for e in given):
        yield Finding(
            ("security_groups",),
            "security_groups has no effect on a port that is given in 'networks'",
            "set them on the port",
            Severity.WARNING,
        )


def _check_entry(entry: Properties, *, alone: bool) -> Iterator[Finding]:
    if is_set(entry.get("allocate_network")):
        if not alone or sum(map(is_set, entry.values())) > 1:
            yield Finding(("allocate_network",), "allocate_network must be all that 'networks' has")
        return
    if not any(is_set(entry.get(name)) for name in ("network", "subnet", "port")):
        yield Finding((), "one of 'network', 'subnet', 'port' and 'allocate_network' is needed")
    yield from either(entry, "port", "fixed_ip")
    if entry.get("port_extra_properties"):
        yield from either(entry, "port", "port_extra_properties")


def awaited(properties: Properties, lookups: Lookups) -> Iterator[Hashable]:
    for entry in wanted_interfaces(properties):
        network, port = entry.get("network"), entry.get("port")
        if is_set(port):
            yield from about("trunk", lookups, Kind.PORT, port)
            yield from by_name(Kind.PORT, port)
        else:
            yield from about("subnets", lookups, Kind.NETWORK, network)
            yield from by_name(Kind.NETWORK, network)
            yield from by_name(Kind.SUBNET, entry.get("subnet"))
        if is_set(entry.get("floating_ip")):
            yield from routes_from(
                lookups, network or network_of(lookups, port or entry.get("subnet"))
            )


def ports_made(properties: Properties) -> int:
    if wanted := wanted_interfaces(properties):
        return sum(not is_set(entry.get("port")) for entry in wanted)
    return int(allocation(properties) != "none")


def interface_holdings(record: Record, lookups: Lookups) -> Iterator[Holding]:
    given = record.properties
    groups = given.get("security_groups")
    if ports_made(given):
        yield from ties("security_groups", Kind.SECURITY_GROUP, groups, lookups, can_release=True)
    networks = given.get("networks")
    is_made = isinstance(record.attributes.get("addresses"), dict)
    for entry in networks if isinstance(networks, list) else filter(None, [networks]):
        if isinstance(entry, Unknown):
            yield Holding(_NETWORKS, Slot(slots.PORT, UNKNOWN), can_release=True)
            yield Holding(_NETWORKS, slots.address(UNKNOWN, UNKNOWN), can_release=True)
        elif not entry.get("allocate_network"):
            yield from _asked_for(entry, lookups, is_made=is_made)
    if is_made:
        yield from _as_made(record, lookups)


def _asked_for(entry: Properties, lookups: Lookups, *, is_made: bool) -> Iterator[Holding]:
    floating = None if is_made else entry.get("floating_ip")
    if is_set(entry.get("port")):
        if not is_made:
            yield _plugged(lookups.identity(Kind.PORT, entry["port"]))
        if is_set(floating):
            yield from pointing(_NETWORKS, floating, entry["port"], lookups)
        return
    if is_set(entry.get("network")):
        network = lookups.identity(Kind.NETWORK, entry["network"])
    else:
        network, _ = subnet_facts(lookups, entry.get("subnet", UNKNOWN))
    if is_set(mac := select(entry, ("port_extra_properties", "mac_address"))):
        yield Holding(_NETWORKS, slots.mac(network, mac), can_release=True)
    if is_made:
        return
    yield Holding(_NETWORKS, needs=(itself(network),), can_release=True)
    if select(entry, ("port_extra_properties", "no_fixed_ips")) is True:
        return
    yield Holding(_NETWORKS, needs=(Slot(slots.SUBNET, network, ALL),))
    request = {"subnet": entry.get("subnet"), "ip_address": entry.get("fixed_ip")}
    for holding in address_holdings(_NETWORKS, None, network, [request], lookups):
        yield holding._replace(provisions=())
        routes = [need for provision in holding.provisions for need in provision.needs]
        if routes and is_set(floating):
            target = Slot(slots.TARGET, slots.known(floating))
            yield Holding(_NETWORKS, target, tuple(routes), can_release=True, is_shared=True)


def _as_made(record: Record, lookups: Lookups) -> Iterator[Holding]:
    """Its record knows the ports, and the addresses that the cloud chose."""
    entries = zip(wanted_interfaces(record.properties), record.data.get("ports", ()), strict=False)
    given = [port for entry, port in entries if port and is_set(entry.get("port"))]
    yield from map(_plugged, given)
    for port, network, address in own_addresses(record.attributes["addresses"]):
        if port in given:
            # The server's attributes, and what reads them, follow its port's address.
            needs = (Slot(slots.PORT_ADDRESS, port, slots.address(network, address).value),)
            yield Holding(_NETWORKS, needs=needs, can_release=True)
        else:
            yield Holding(_NETWORKS, needs=(itself(network),), can_release=True)
            yield from address_holdings(
                _NETWORKS, port, network, [{"ip_address": address}], lookups
            )
    for floating, port in record.data.get("floating", ()):
        yield from pointing(_NETWORKS, floating, port, lookups)


def _plugged(port: Hashable) -> Holding:
    return Holding(_NETWORKS, Slot(slots.PORT, port), (itself(port),), can_release=True)
