"""`OS::Neutron::FloatingIPPortForward`."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set, same
from hotseat.resources.holdings import Holding
from hotseat.resources.neutron.common import ADDRESS, NeutronResource, network_of, routes_from
from hotseat.resources.neutron.floating_ips import floating_ip_id
from hotseat.resources.record import Record
from hotseat.resources.shorthand import naming, one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Range
from hotseat.template.schema import INTEGER, STRING, Finding, Property

_NUMBER = (Range(1, 65535),)


class PortForward(NeutronResource):
    """Leads one port of a floating IP to a port of a fixed address."""

    name = "OS::Neutron::FloatingIPPortForward"
    kind = Kind.PORT_FORWARDING
    is_stateless = True
    properties = {
        "floating_ip": Property(STRING, "Its id or address.", required=True),
        "external_port": Property(INTEGER, required=True, updatable=True, constraints=_NUMBER),
        "protocol": Property(
            STRING,
            required=True,
            updatable=True,
            constraints=one_of("tcp", "udp", "icmp", "icmp6", "sctp", "dccp"),
        ),
        "internal_port": naming(Kind.PORT, required=True, updatable=True),
        "internal_ip_address": Property(STRING, required=True, updatable=True, constraints=ADDRESS),
        "internal_port_number": Property(
            INTEGER, "By default, the external one.", updatable=True, constraints=_NUMBER
        ),
    }
    fields = same("external_port", "protocol", "internal_ip_address") | {
        "floating_ip": "floatingip_id",
        "internal_port": "internal_port_id",
        "internal_port_number": "internal_port",
    }
    references = {"floating_ip": Kind.FLOATING_IP, "internal_port": Kind.PORT}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        floating = lookups.lookup(properties["floating_ip"])
        if floating and is_set(floating.properties.get("port_id")):
            yield Finding(["floating_ip"], f"{floating.address} leads to a port as a whole")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        given = record.properties
        port = lookups.identity(Kind.PORT, given["internal_port"])
        route = slots.routed_address(port, given["internal_ip_address"])
        yield Holding(("internal_ip_address", "internal_port"), needs=(route,))

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield from routes_from(lookups, network_of(lookups, properties["internal_port"]))

    async def spec(self, step: Step) -> dict[str, Any]:
        given = step.properties
        floating_id = await floating_ip_id(step, given["floating_ip"])
        usual = {"internal_port": given["external_port"]}
        return usual | await super().spec(step) | {"floatingip_id": floating_id}

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """Neutron checks them together."""
        return await super().changes(step, self.properties.keys() - {"floating_ip"})
