"""A VPC is a network with a router. A route table is another router, which takes subnets over."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources.aws.dialect import Dialect
from hotseat.resources.aws.instances import PAIRS, ec2_only
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import CloudResource, id_of, resolve, ties
from hotseat.resources.holdings import Holding, Slot, itself
from hotseat.resources.neutron import networks
from hotseat.resources.neutron.common import ANY_ROUTE, about
from hotseat.resources.nova.floating_ips import external_network_id
from hotseat.resources.record import Record, Verb
from hotseat.resources.shorthand import TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.schema import STRING, Attribute, Finding, Property

GATEWAY = "external_gateway_info"
_NEEDED = Property(STRING, required=True)
TAGS = replace(PAIRS, ignored="Neutron's tags have no values")
_ROUTED = ("other interfaces", ANY_ROUTE)


class VPC(CloudResource):
    """A network, and a router that joins its subnets."""

    name = "AWS::EC2::VPC"
    kind = Kind.NETWORK
    properties = {
        "CidrBlock": Property(STRING, "Only its subnets' ranges count."),
        "InstanceTenancy": replace(
            ec2_only(), default="default", constraints=one_of("default", "dedicated")
        ),
        "Tags": TAGS,
    }

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return {"network": 1, "router": 1}

    async def create(self, step: Step) -> None:
        network = await step.make(Kind.NETWORK, {"name": step.name})
        await step.make(Kind.ROUTER, {"name": network["name"]}, "router")
        step.record.attributes = {"show": network}


class Subnet(Dialect):
    """A subnet on a VPC's network and router."""

    name = "AWS::EC2::Subnet"
    kind = Kind.SUBNET
    native = networks.Subnet()
    properties = {
        "VpcId": _NEEDED,
        "CidrBlock": _NEEDED,
        "AvailabilityZone": Property(STRING, "It is only given back as the attribute."),
        "Tags": TAGS,
    }
    attributes = {"AvailabilityZone": Attribute()}
    becomes = {"VpcId": "network", "CidrBlock": "cidr"}

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        return {native: properties.get(name) for name, native in self.becomes.items()}

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"AvailabilityZone": properties.get("AvailabilityZone")}

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return [*super().provides(properties, lookups), *_ROUTED]

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return {"subnet": 1, "port": 1}

    async def own_attributes(self, step: Step) -> dict[str, Any]:
        return self.predict(step.properties)

    async def create(self, step: Step) -> None:
        await super().create(step)
        if router_id := await router_of(step, step.record.shown["network_id"]):
            await _join(step, id_of(step), router_id)

    async def delete(self, step: Step) -> None:
        network_id = step.record.shown.get("network_id")
        if network_id and (router_id := await router_of(step, network_id)):
            await _leave(step, id_of(step), router_id)
        await super().delete(step)


class RouteTable(CloudResource):
    """A router for some of a VPC's subnets. It leads outside while a gateway is attached."""

    name = "AWS::EC2::RouteTable"
    kind = Kind.ROUTER
    counts_as = "router"
    properties = {"VpcId": _NEEDED, "Tags": TAGS}

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return about("route tables", lookups, Kind.NETWORK, properties["VpcId"])

    async def spec(self, step: Step) -> dict[str, Any]:
        spec: dict[str, Any] = {"name": step.name}
        for attachment in _of_vpc(step, GatewayAttachment):
            if network_id := attachment.data.get("network_id"):
                spec[GATEWAY] = {"network_id": network_id}
        return spec


class RouteTableAssociation(ResourceType):
    """Moves a subnet from its VPC's router to a route table."""

    name = "AWS::EC2::SubnetRouteTableAssociation"
    is_stateless = True
    properties = {"RouteTableId": _NEEDED, "SubnetId": naming(Kind.SUBNET, required=True)}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        subnet = lookups.identity(Kind.SUBNET, given["SubnetId"])
        yield Holding(("SubnetId",), Slot("the route table of {of}", subnet), (itself(subnet),))
        yield from ties("RouteTableId", Kind.ROUTER, given["RouteTableId"], lookups)

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return _ROUTED

    async def create(self, step: Step) -> None:
        subnet_id = await resolve(step, Kind.SUBNET, step.properties["SubnetId"])
        table_id = await resolve(step, Kind.ROUTER, step.properties["RouteTableId"])
        subnet = await step.read(Kind.SUBNET, subnet_id) or {}
        usual_id = await router_of(step, subnet.get("network_id", ""))
        step.record.data["ends"] = [subnet_id, table_id, usual_id]
        if usual_id:
            await _leave(step, subnet_id, usual_id)
        await _join(step, subnet_id, table_id)

    async def delete(self, step: Step) -> None:
        if ends := step.record.data.get("ends"):
            subnet_id, table_id, usual_id = ends
            await _leave(step, subnet_id, table_id)
            is_going = step.stack_verb is Verb.DELETE and _is_deleted_too(step.lookup(subnet_id))
            if usual_id and not is_going:
                with suppress(NotFound):
                    await _join(step, subnet_id, usual_id)


def _is_deleted_too(record: Record | None) -> bool:
    return bool(record and not record.external and record.deletion_policy != "Retain")


class InternetGateway(ResourceType):
    """Stands for the cloud's one external network."""

    name = "AWS::EC2::InternetGateway"
    properties = {"Tags": TAGS}


class GatewayAttachment(ResourceType):
    """Joins all of a VPC's route tables in this stack to the external network."""

    name = "AWS::EC2::VPCGatewayAttachment"
    properties = {"VpcId": _NEEDED, "InternetGatewayId": TEXT, "VpnGatewayId": TEXT}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties.get("VpnGatewayId"):
            yield Finding(["VpnGatewayId"], "there are no VPN gateways")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        network = lookups.identity(Kind.NETWORK, record.properties["VpcId"])
        yield Holding(("VpcId",), Slot("the internet gateway of {of}", network))

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return ["gateways"]

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return about("route tables", lookups, Kind.NETWORK, properties["VpcId"])

    async def create(self, step: Step) -> None:
        step.record.data["network_id"] = await external_network_id(step)
        await self._lead(step, {"network_id": step.record.data["network_id"]})

    async def delete(self, step: Step) -> None:
        if "network_id" in step.record.data:
            with suppress(NotFound):
                await self._lead(step, {})

    async def _lead(self, step: Step, gateway: Mapping[str, str]) -> None:
        for table in _of_vpc(step, RouteTable):
            if table.physical_id and not table.external:
                await step.update(Kind.ROUTER, str(table.physical_id), {GATEWAY: gateway})


async def router_of(step: Step, network_id: str) -> str | None:
    """That of a VPC. As in Heat, one of another stack is known by having the network's name."""
    vpc = step.lookup(network_id)
    if vpc and not vpc.external:
        return vpc.parts["router"].id if "router" in vpc.parts else None
    name = (await step.read(Kind.NETWORK, network_id) or {}).get("name") if network_id else None
    routers: list[CloudObject] = await step.search(Kind.ROUTER, name=name) if name else []
    return str(routers[0]["id"]) if len(routers) == 1 else None


def _of_vpc(step: Step, wanted: type[ResourceType]) -> list[Record]:
    vpc = step.properties["VpcId"]
    return [r for r in step.records() if r.type == wanted.name and r.properties.get("VpcId") == vpc]


async def _join(step: Step, subnet_id: str, router_id: str) -> None:
    """Whoever takes the subnet off that router finds the interface, so it is kept as no part."""
    if not await step.search(Kind.ROUTER_INTERFACE, subnet_id=subnet_id) and not step.is_adopting:
        ends = {"router_id": router_id, "subnet_id": subnet_id}
        await step.make(Kind.ROUTER_INTERFACE, ends, "interface")
    step.record.parts.pop("interface", None)


async def _leave(step: Step, subnet_id: str, router_id: str) -> None:
    for found in await step.search(Kind.ROUTER_INTERFACE, router_id=router_id, subnet_id=subnet_id):
        await step.delete(Kind.ROUTER_INTERFACE, found["id"])
