"""Rackspace's servers and networks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.aws.balanced import Balanced
from hotseat.resources.balancers.roster import pool_of
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.neutron.common import CIDR
from hotseat.resources.nova.server import Server
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Length
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Attribute, Property
from hotseat.template.values import Path, Value, select

BALANCERS = Property(
    LIST,
    "The balancers that each member joins.",
    default=[],
    items=Property(
        MAP,
        keys={
            "loadBalancerId": Property(STRING, required=True),
            "port": Property(INTEGER, "The member's port. By default, the balancer's own."),
        },
    ),
)


class CloudServer(Server):
    """A Nova server whose user data is passed on as it is."""

    name = "Rackspace::Cloud::Server"
    properties = {
        **Server.properties,
        "user_data_format": replace(Server.properties["user_data_format"], default="RAW"),
        "save_admin_pass": Property(
            BOOLEAN, default=False, ignored="`admin_pass` gives only a password that you set"
        ),
    }
    attributes = {
        **Server.attributes,
        "privateIPv4": Attribute("On `private`, or else its first.", changes_with=("networks",)),
        "admin_pass": Attribute("The property of that name.", secret=True),
    }

    def attribute(self, record: Record, name: str, path: Path) -> Value:
        if name == "admin_pass":
            return record.properties.get(name, "")
        if name not in ("privateIPv4", "accessIPv4"):
            return super().attribute(record, name, path)
        if name == "privateIPv4":
            known = super().attribute(record, "networks", ["private", 0])
        else:
            known = super().attribute(record, name, ())
        # Rackspace fills both in; other clouds leave them empty.
        return select(known or super().attribute(record, "first_address", ()), path)


class ScaledServer(Balanced, CloudServer):
    """A member of an Auto Scale group, which the group defines from its launchConfiguration."""

    name = "Rackspace::AutoScale::Server"
    properties = CloudServer.properties | {"loadBalancers": replace(BALANCERS, updatable=True)}

    async def pools(self, step: Step) -> Sequence[tuple[str, int]]:
        found = []
        for given in step.properties["loadBalancers"]:
            balancer_id = given["loadBalancerId"]
            if not (pool_id := await pool_of(step, balancer_id)):
                raise ResourceFailed(f"there is no load balancer {balancer_id}")
            own = step.lookup(balancer_id)
            if not (port := given.get("port") or (own and own.properties.get("port"))):
                raise ResourceFailed(f"the load balancer {balancer_id} needs a port for its nodes")
            found.append((pool_id, port))
        return found


class Network(ResourceType):
    """A network with one subnet."""

    name = "Rackspace::Cloud::Network"
    kind = Kind.NETWORK
    properties = {
        "label": Property(STRING, "Its name.", required=True, constraints=(Length(3, 64),)),
        "cidr": Property(STRING, "Its addresses.", required=True, constraints=CIDR),
    }
    attributes = {"cidr": Attribute(), "label": Attribute()}

    def predict(self, properties: Properties) -> dict[str, Any]:
        return dict(properties)

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        block = slots.block(record.properties["cidr"])
        yield Holding(("cidr",), Slot(slots.SUBNET, record.physical_id, block))

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return {"network": 1, "subnet": 1}

    async def create(self, step: Step) -> None:
        label, block = step.properties["label"], ip_network(step.properties["cidr"], strict=False)
        network = await step.make(Kind.NETWORK, {"name": label})
        subnet = {"network_id": network["id"], "cidr": str(block), "ip_version": block.version}
        await step.make(Kind.SUBNET, subnet | {"name": label}, "subnet")
        step.record.attributes = self.predict(step.properties) | {"show": network}
