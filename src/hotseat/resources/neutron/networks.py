"""Networks and subnets."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from ipaddress import IPv4Network, ip_address, ip_network
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import either, entries, is_set, same
from hotseat.resources.holdings import Holding, Slot, Stock
from hotseat.resources.neutron.addressing import subnet_facts
from hotseat.resources.neutron.common import (
    ADDRESS,
    ADMIN_STATE_UP,
    CIDR,
    DNS_DOMAIN,
    NAME,
    NETWORK,
    QOS_POLICY,
    TAGS,
    TENANT_ID,
    VALUE_SPECS,
    NeutronResource,
    about,
)
from hotseat.resources.record import Record
from hotseat.resources.shorthand import naming
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Range
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    STRING,
    Attribute,
    Finding,
    Property,
)
from hotseat.template.values import UNKNOWN, Unknown, Value, is_known, select

_NETWORK_FIELDS = same(
    "name",
    "admin_state_up",
    "shared",
    "tenant_id",
    "port_security_enabled",
    "dns_domain",
    "availability_zone_hints",
)
NETWORK_TYPES = ("local", "vlan", "vxlan", "gre", "geneve", "flat")
SEGMENT = ("network_type", "physical_network", "segmentation_id")
_IPV6_MODE = Property(
    STRING, constraints=(AllowedValues(("dhcpv6-stateful", "dhcpv6-stateless", "slaac")),)
)


class Net(NeutronResource):
    """A virtual network."""

    name = "OS::Neutron::Net"
    kind = Kind.NETWORK
    counts_as = "network"
    properties = {
        "name": NAME,
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": TENANT_ID,
        "shared": Property(BOOLEAN, "Whether all projects see it.", default=False, updatable=True),
        "dhcp_agent_ids": Property(
            LIST, updatable=True, ignored="Neutron chooses the DHCP agents itself"
        ),
        "port_security_enabled": Property(BOOLEAN, updatable=True),
        "qos_policy": QOS_POLICY,
        "dns_domain": DNS_DOMAIN,
        "availability_zone_hints": Property(LIST),
        "tags": TAGS,
    }
    attributes = {
        **dict.fromkeys(("status", "name", "subnets", "admin_state_up", "tenant_id"), Attribute()),
        "port_security_enabled": Attribute(),
        "mtu": Attribute(changes_with=("value_specs",)),
        "qos_policy_id": Attribute(changes_with=("qos_policy",)),
        "l2_adjacency": Attribute(),
        "segments": Attribute(),
    }
    fields = _NETWORK_FIELDS | {"qos_policy": "qos_policy_id"}
    references = {"qos_policy": Kind.QOS_POLICY}
    resets = {"port_security_enabled": True, "qos_policy_id": None}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        extra = record.properties.get("value_specs")
        yield from segment_holdings(
            ("value_specs",), [select(extra, [f"provider:{n}"]) for n in SEGMENT]
        )


class ProviderNet(NeutronResource):
    """A network that maps onto a physical one. Only an admin can make one."""

    name = "OS::Neutron::ProviderNet"
    kind = Kind.NETWORK
    counts_as = "network"
    properties = {
        "name": NAME,
        "network_type": Property(
            STRING,
            required=True,
            updatable=True,
            constraints=(AllowedValues(NETWORK_TYPES),),
        ),
        "physical_network": Property(STRING, updatable=True),
        "segmentation_id": Property(STRING, updatable=True),
        "admin_state_up": ADMIN_STATE_UP,
        "shared": Property(BOOLEAN, "Whether all projects see it.", default=True, updatable=True),
        "port_security_enabled": Property(BOOLEAN, updatable=True),
        "router_external": Property(BOOLEAN, default=False, updatable=True),
        "tags": TAGS,
        "dns_domain": DNS_DOMAIN,
        "availability_zone_hints": Property(LIST, updatable=True),
        "tenant_id": TENANT_ID,
    }
    attributes = dict.fromkeys(("status", "subnets", "segments"), Attribute())
    fields = _NETWORK_FIELDS | {
        "network_type": "provider:network_type",
        "physical_network": "provider:physical_network",
        "segmentation_id": "provider:segmentation_id",
        "router_external": "router:external",
    }
    resets = {
        "port_security_enabled": True,
        "provider:physical_network": None,
        "provider:segmentation_id": None,
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties["network_type"] == "flat" and is_set(properties.get("segmentation_id")):
            yield Finding(("segmentation_id",), "a flat network has no segmentation_id")

    def refusal(self, name: str, old: Properties, new: Properties) -> str | None:
        is_fixed = name == "availability_zone_hints"
        return f"Neutron cannot change a network's {name}" if is_fixed else None

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        return segment_holdings(SEGMENT, [record.properties.get(name) for name in SEGMENT])


class Subnet(NeutronResource):
    """A block of addresses on a network."""

    name = "OS::Neutron::Subnet"
    kind = Kind.SUBNET
    counts_as = "subnet"
    properties = {
        "network": Property(STRING, required=True, constraints=NETWORK, formerly=("network_id",)),
        "subnetpool": naming(Kind.SUBNET_POOL),
        "prefixlen": Property(INTEGER, constraints=(Range(min=0),)),
        "cidr": Property(STRING, constraints=CIDR),
        "value_specs": VALUE_SPECS,
        "name": NAME,
        "ip_version": Property(INTEGER, default=4, constraints=(AllowedValues((4, 6)),)),
        "dns_nameservers": Property(LIST, default=[], updatable=True),
        "gateway_ip": Property(
            STRING,
            "By default, or with `auto`, the first address; empty for no gateway.",
            updatable=True,
        ),
        "enable_dhcp": Property(BOOLEAN, default=True, updatable=True),
        "allocation_pools": Property(
            LIST,
            updatable=True,
            items=Property(
                MAP,
                keys=dict.fromkeys(
                    ("start", "end"), Property(STRING, required=True, constraints=ADDRESS)
                ),
            ),
        ),
        "tenant_id": TENANT_ID,
        "host_routes": Property(
            LIST,
            updatable=True,
            items=Property(
                MAP,
                keys={
                    "destination": Property(STRING, required=True, constraints=CIDR),
                    "nexthop": Property(STRING, required=True, constraints=ADDRESS),
                },
            ),
        ),
        "ipv6_ra_mode": _IPV6_MODE,
        "ipv6_address_mode": _IPV6_MODE,
        "segment": naming(Kind.SEGMENT, updatable=True),
        "tags": TAGS,
    }
    _shown = (
        "name",
        "tenant_id",
        "allocation_pools",
        "gateway_ip",
        "host_routes",
        "ip_version",
        "cidr",
        "dns_nameservers",
        "enable_dhcp",
    )
    attributes = dict.fromkeys((*_shown, "network_id"), Attribute())
    fields = same(*_shown, "prefixlen", "ipv6_ra_mode", "ipv6_address_mode") | {
        "network": "network_id",
        "subnetpool": "subnetpool_id",
        "segment": "segment_id",
    }
    references = {"network": Kind.NETWORK, "subnetpool": Kind.SUBNET_POOL, "segment": Kind.SEGMENT}
    resets = {"gateway_ip": None, "segment_id": None}

    def translate(self, properties: dict[str, Any]) -> dict[str, Any]:
        """Here a null is not the same as leaving it out: it asks for no gateway."""
        gateway = properties.get("gateway_ip", "")
        if gateway == "auto":
            return {name: value for name, value in properties.items() if name != "gateway_ip"}
        return properties | {"gateway_ip": ""} if gateway is None else properties

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        yield from either(properties, "cidr", "subnetpool", needed=True)
        yield from either(properties, "cidr", "prefixlen")
        modes = [name for name in ("ipv6_ra_mode", "ipv6_address_mode") if properties.get(name)]
        if modes and properties["ip_version"] == 4:
            yield Finding((modes[0],), f"{modes[0]!r} needs ip_version 6")
        values = [properties[name] for name in modes]
        if len(modes) == 2 and is_known(values) and values[0] != values[1]:
            yield Finding((modes[1],), "ipv6_ra_mode and ipv6_address_mode must be equal")
        yield from _check_addresses(properties)

    def predict(self, properties: Properties) -> dict[str, Any]:
        predicted = super().predict(properties)
        # Neutron rewrites 10.0.0.7/24 as 10.0.0.0/24.
        if block := _block(properties.get("cidr")):
            predicted["cidr"] = str(block)
        return predicted

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        network, block = subnet_facts(lookups, record.physical_id)
        names = ("cidr", "allocation_pools", "gateway_ip")
        yield Holding(names, Slot(slots.SUBNET, network, block), stock=_stock(record, block))
        if gateway := gateway_of(record):
            yield Holding(("gateway_ip",), Slot(slots.GATEWAY_ADDRESS, record.physical_id, gateway))

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().provides(properties, lookups)
        yield from about("subnets", lookups, Kind.NETWORK, properties["network"])

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        if step.properties.get("gateway_ip") == "":
            spec["gateway_ip"] = None
        return spec

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """What is left out becomes what Neutron gives a new subnet, which it does not do itself."""
        changes, wanted = await super().changes(step, changed), step.properties
        if {"gateway_ip", "allocation_pools"}.isdisjoint(changed):
            return changes
        block = _block(step.record.attributes["cidr"])
        gateway = wanted.get("gateway_ip", _default_gateway(block)) or None
        if "gateway_ip" in changed:
            changes["gateway_ip"] = gateway
        changes["allocation_pools"] = wanted.get("allocation_pools") or _pools_around(
            gateway, block
        )
        return changes


def gateway_of(subnet: Record) -> Hashable:
    if shown := subnet.shown:
        return slots.known(shown.get("gateway_ip"))
    if (given := subnet.properties.get("gateway_ip")) is not None:
        return slots.known(given) or None
    block = _block(subnet.properties.get("cidr"))
    return _default_gateway(block) if block else UNKNOWN


def _stock(subnet: Record, block: Hashable) -> Stock | None:
    pools, gateway = subnet.properties.get("allocation_pools"), gateway_of(subnet)
    if not (isinstance(block, IPv4Network) and is_known([pools, gateway])):
        return None
    ends = ((pool["start"], pool["end"]) for pool in pools or _pools_around(gateway, block))
    return Stock(tuple((int(ip_address(start)), int(ip_address(end))) for start, end in ends))


def _pools_around(gateway: Value, block: Any) -> list[dict[str, str]]:
    first, last = block[0] + 1, block[-1] - (block.version == 4)
    spans = [(first, last)]
    if (address := _address(gateway)) and address in block:
        spans = [(first, address - 1), (address + 1, last)]
    return [{"start": str(start), "end": str(end)} for start, end in spans if start <= end]


def segment_holdings(properties: tuple[str, ...], values: Sequence[Value]) -> Iterator[Holding]:
    nature, physical, number = map(slots.known, values)
    if nature == "flat":
        yield Holding(properties, Slot("the flat physical network", physical))
    elif is_set(nature) and is_set(number):
        number = number if isinstance(number, Unknown) else str(number)
        yield Holding(properties, Slot("the segmentation id {}", (nature, physical), number))


def _default_gateway(block: Any) -> str:
    return str(block[min(1, block.num_addresses - 1)])


def _block(cidr: Value) -> Any:
    try:
        return ip_network(cidr, strict=False) if isinstance(cidr, str) else None
    except ValueError:
        return None


def _address(text: Value) -> Any:
    try:
        return ip_address(text) if isinstance(text, str) else None
    except ValueError:
        return None


def _check_addresses(properties: Properties) -> Iterable[Finding]:
    """What Neutron would refuse only once half the stack is built."""
    gateway = properties.get("gateway_ip")
    if gateway and isinstance(gateway, str) and not _address(gateway):
        yield Finding(("gateway_ip",), f"{gateway!r} is not an IP address")
    if not (block := _block(properties.get("cidr"))):
        return
    version = properties["ip_version"]
    if isinstance(version, int) and block.version != version:
        yield Finding(("cidr",), f"{block} is not IPv{version}", f"set ip_version: {block.version}")
        return
    gateway = _address(gateway)
    for at, pool in enumerate(entries(properties.get("allocation_pools"))):
        start, end = _address(pool.get("start")), _address(pool.get("end"))
        if not (start and end):
            continue
        if not (start in block and end in block and start <= end):
            yield Finding(("allocation_pools", at), f"{start} to {end} is not a range in {block}")
        elif gateway and gateway in block and start <= gateway <= end:
            yield Finding(("gateway_ip",), f"the gateway {gateway} lies within an allocation pool")
