"""Elastic addresses, which are floating IPs."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.aws.networks import GATEWAY, router_of
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, either, id_of, is_set, recall, resolve
from hotseat.resources.holdings import Holding
from hotseat.resources.neutron.common import ADDRESS, routes_from
from hotseat.resources.neutron.floating_ips import (
    Association,
    dissociate,
    floating_ip_id,
    pointed_by,
    pointing,
)
from hotseat.resources.nova.floating_ips import external_network_id, first_address_of, first_port_of
from hotseat.resources.record import MAIN, Record
from hotseat.resources.shorthand import CHANGEABLE_TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.schema import STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, Value

_INSTANCE = naming(Kind.SERVER, updatable=True)
_TARGETS = ("InstanceId", "NetworkInterfaceId")


class ElasticIP(CloudResource):
    """A floating IP on the cloud's one external network. Its reference is its address."""

    name = "AWS::EC2::EIP"
    kind = Kind.FLOATING_IP
    counts_as = "floatingip"
    properties = {
        "Domain": Property(STRING, "Every address serves a VPC too.", constraints=one_of("vpc")),
        "InstanceId": _INSTANCE,
    }
    attributes = {"AllocationId": Attribute("The floating IP's id.")}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        if not is_set(server := record.properties.get("InstanceId")):
            return ()
        port = record.data.get("port") or first_port_of(lookups, server)
        had = record.shown.get("fixed_ip_address")
        return pointing(("InstanceId",), record.physical_id, port, lookups, had=had)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return routes_from(lookups, None) if is_set(properties.get("InstanceId")) else ()

    def reference(self, record: Record) -> Value:
        return record.data.get("address") or record.shown.get("floating_ip_address", UNKNOWN)

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        return {"show": found, "AllocationId": found["id"]}

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        has_moved = record.data.get("port") not in (None, found["port_id"])
        return {"InstanceId": found["port_id"]} if has_moved else {}

    async def spec(self, step: Step) -> dict[str, Any]:
        return {"floating_network_id": await external_network_id(step)}

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        return {}

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        data = step.record.data
        data["address"] = found["floating_ip_address"]
        if server := step.properties.get("InstanceId"):
            fields = await first_address_of(step, server)
            data["port"] = fields["port_id"]
            return await step.update(self.kind, found["id"], fields)
        if port_id := data.get("port"):
            await dissociate(step, found["id"], port_id)
            del data["port"]
        return await self.current(step) if port_id else found

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        for _, port_id in pointed_by(holdings):
            await dissociate(step, id_of(step), port_id)


class ElasticIPAssociation(Association):
    """Points an elastic address at an instance or an interface."""

    name = "AWS::EC2::EIPAssociation"
    properties = {
        "EIP": Property(STRING, "The address.", updatable=True, constraints=ADDRESS),
        "AllocationId": CHANGEABLE_TEXT,
        "InstanceId": _INSTANCE,
        "NetworkInterfaceId": CHANGEABLE_TEXT,
    }
    target = "InstanceId"

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from either(properties, "EIP", "AllocationId", needed=True)
        if not any(is_set(properties.get(name)) for name in _TARGETS):
            yield Finding([], "one of 'InstanceId' and 'NetworkInterfaceId' is needed")

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        floating = record.parts[MAIN].id if MAIN in record.parts else given.get("AllocationId")
        port = record.data.get("setting") or given.get("NetworkInterfaceId")
        port = port or first_port_of(lookups, given.get("InstanceId"))
        had = record.shown.get("fixed_ip_address")
        return pointing(tuple(given), floating or UNKNOWN, port, lookups, had=had)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return routes_from(lookups, None)

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        given = (name for name in _TARGETS if is_set(record.properties.get(name)))
        return dict.fromkeys(given, found["port_id"]) if super().drift(record, found) else {}

    async def pair(self, step: Step) -> tuple[str, dict[str, Any]]:
        given = step.properties
        floating_id = await floating_ip_id(step, given.get("AllocationId") or given["EIP"])
        if not (interface := given.get("NetworkInterfaceId")):
            return floating_id, await first_address_of(step, given["InstanceId"])
        port_id = await resolve(step, Kind.PORT, interface)
        await _lead_outside(step, await recall(step, Kind.PORT, port_id))
        return floating_id, {"port_id": port_id}


async def _lead_outside(step: Step, port: CloudObject) -> None:
    """As in Heat, an address for an interface gives its VPC's own router a gateway."""
    router_id = await router_of(step, port.get("network_id", ""))
    router = await step.read(Kind.ROUTER, router_id) if router_id else None
    if router and not router[GATEWAY]:
        gateway = {"network_id": await external_network_id(step)}
        await step.update(Kind.ROUTER, router["id"], {GATEWAY: gateway})
