"""Nova's old forms of floating IPs, which are Neutron's underneath."""

from collections.abc import Hashable, Iterable
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, recall, resolve
from hotseat.resources.holdings import Holding
from hotseat.resources.neutron.common import about, routes_from
from hotseat.resources.neutron.floating_ips import Association, floating_ip_id, pointing
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import STRING, Attribute, Property
from hotseat.template.values import UNKNOWN, Value, select

_USUAL_POOL = "public"


class FloatingIP(CloudResource):
    """An address on an external network, in its old form."""

    name = "OS::Nova::FloatingIP"
    kind = Kind.FLOATING_IP
    counts_as = "floatingip"
    properties = {"pool": Property(STRING, "An external network; by default the only one.")}
    attributes = {"pool": Attribute(), "ip": Attribute()}
    fields = {"pool": "floating_network_id"}
    references = {"pool": Kind.NETWORK}

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return about("subnets", lookups, Kind.NETWORK, properties.get("pool"))

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        pool = found["floating_network_id"]
        return {"show": found, "ip": found["floating_ip_address"], "pool": pool}

    async def spec(self, step: Step) -> dict[str, Any]:
        return await super().spec(step) or {"floating_network_id": await external_network_id(step)}

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        network = await recall(step, Kind.NETWORK, found["floating_network_id"])
        return self.attributes_of(found) | {"pool": network.get("name")}


class FloatingIPAssociation(Association):
    """Points a floating IP at a server's first address."""

    name = "OS::Nova::FloatingIPAssociation"
    target = "server_id"
    properties = {
        "server_id": Property(
            STRING, required=True, updatable=True, constraints=(Custom("nova.server"),)
        ),
        "floating_ip": Property(STRING, required=True, updatable=True),
    }

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given, names = record.properties, ("server_id", "floating_ip")
        floating = record.parts[MAIN].id if MAIN in record.parts else given["floating_ip"]
        port = record.data.get("setting") or first_port_of(lookups, given["server_id"])
        had = select(record.attributes, ("show", "fixed_ip_address"))
        return pointing(names, floating, port, lookups, had=had)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return routes_from(lookups, None)

    async def pair(self, step: Step) -> tuple[str, dict[str, Any]]:
        fields = await first_address_of(step, step.properties["server_id"])
        return await floating_ip_id(step, step.properties["floating_ip"]), fields


async def external_network_id(step: Step) -> str:
    """The only one, or else the one with the usual name."""
    external = await step.search(Kind.NETWORK, **{"router:external": True})
    if len(external) == 1:
        return str(external[0]["id"])
    return await step.resolve(Kind.NETWORK, _USUAL_POOL)


async def first_address_of(step: Step, reference: str) -> dict[str, Any]:
    """A server's first IPv4 address and its port, in the order of `networks` if that is known."""
    server_id = await resolve(step, Kind.SERVER, reference)
    server = step.lookup(server_id)
    order = server.data.get("ports", []) if server else []
    ports = await step.ports_of(server_id)
    ports.sort(key=lambda port: order.index(port["id"]) if port["id"] in order else len(order))
    for port in ports:
        for fixed in port["fixed_ips"]:
            if ":" not in fixed["ip_address"]:
                return {"port_id": port["id"], "fixed_ip_address": fixed["ip_address"]}
    raise ResourceFailed(f"server {server_id} has no IPv4 address for a floating IP")


def first_port_of(lookups: Lookups, reference: Value) -> Value:
    """The same, as far as a plan can tell."""
    server = lookups.lookup(lookups.identity(Kind.SERVER, reference))
    first = select(server.properties, ("networks", 0, "port")) if server else None
    if server and not first and isinstance(server.attributes.get("addresses"), dict):
        first = select(server.data, ("ports", 0))
    return first or UNKNOWN
