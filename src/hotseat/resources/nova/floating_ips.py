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
from hotseat.template.values import UNKNOWN, select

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
        if spec := await super().spec(step):
            return spec
        external = await step.search(Kind.NETWORK, **{"router:external": True})
        if len(external) == 1:
            return {"floating_network_id": external[0]["id"]}
        return {"floating_network_id": await step.resolve(Kind.NETWORK, _USUAL_POOL)}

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
        server = lookups.lookup(lookups.identity(Kind.SERVER, given["server_id"]))
        first = select(server.properties, ("networks", 0, "port")) if server else None
        if server and not first and isinstance(server.attributes.get("addresses"), dict):
            first = select(server.data, ("ports", 0))
        port = record.data.get("setting") or first or UNKNOWN
        had = select(record.attributes, ("show", "fixed_ip_address"))
        return pointing(names, floating, port, lookups, had=had)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return routes_from(lookups, None)

    async def pair(self, step: Step) -> tuple[str, dict[str, Any]]:
        """The server's first IPv4 address, in the order of its `networks` if that is known."""
        server_id = await resolve(step, Kind.SERVER, step.properties["server_id"])
        server = step.lookup(server_id)
        order = server.data.get("ports", []) if server else []
        ports = await step.ports_of(server_id)
        ports.sort(key=lambda port: order.index(port["id"]) if port["id"] in order else len(order))
        for port in ports:
            for fixed in port["fixed_ips"]:
                if ":" not in fixed["ip_address"]:
                    fields = {"port_id": port["id"], "fixed_ip_address": fixed["ip_address"]}
                    return await floating_ip_id(step, step.properties["floating_ip"]), fields
        raise ResourceFailed(f"server {server_id} has no IPv4 address for a floating IP")
