"""`AWS::EC2::NetworkInterface`."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.aws.dialect import Dialect, overlaid
from hotseat.resources.aws.instances import ec2_only
from hotseat.resources.aws.networks import TAGS
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import recall, resolve
from hotseat.resources.holdings import Holding
from hotseat.resources.neutron import ports
from hotseat.resources.neutron.addressing import subnet_facts
from hotseat.resources.record import Record
from hotseat.resources.shorthand import TEXT, naming
from hotseat.resources.step import Step
from hotseat.template.schema import BOOLEAN, LIST, Attribute, Property
from hotseat.template.values import UNKNOWN, select

_NETWORK = "the subnet's network"
"""No property of an interface, but what a port needs to be told."""


class NetworkInterface(Dialect):
    """A Neutron port."""

    name = "AWS::EC2::NetworkInterface"
    kind = Kind.PORT
    native = ports.Port()
    properties = {
        "SubnetId": naming(Kind.SUBNET, required=True),
        "PrivateIpAddress": TEXT,
        "Description": TEXT,
        "GroupSet": Property(LIST, "Its security groups.", updatable=True),
        "SourceDestCheck": ec2_only(BOOLEAN),
        "Tags": TAGS,
    }
    attributes = {"PrivateIpAddress": Attribute()}
    becomes = {
        **dict.fromkeys(("SubnetId", "PrivateIpAddress"), "fixed_ips"),
        "GroupSet": "security_groups",
        "Description": "value_specs",
    }

    def in_native_terms(self, properties: Properties) -> dict[str, Any]:
        address = {
            "subnet": properties["SubnetId"],
            "ip_address": properties.get("PrivateIpAddress"),
        }
        described = {"description": text} if (text := properties.get("Description")) else {}
        return {
            "network": properties.get(_NETWORK, UNKNOWN),
            "fixed_ips": [address],
            "security_groups": properties.get("GroupSet"),
            "value_specs": described,
        }

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        network, _ = subnet_facts(lookups, record.properties["SubnetId"])
        return super().holdings(_on(record, network), lookups)

    async def create(self, step: Step) -> None:
        await super().create(await _with_network(step))

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await super().update(await _with_network(step), changed)

    async def own_attributes(self, step: Step) -> dict[str, Any]:
        return {"PrivateIpAddress": select(step.record.shown, ("fixed_ips", 0, "ip_address"))}


def _on(record: Record, network: Hashable) -> Record:
    return replace(record, properties=record.properties | {_NETWORK: network})


async def _with_network(step: Step) -> Step:
    subnet_id = await resolve(step, Kind.SUBNET, step.properties["SubnetId"])
    subnet = await recall(step, Kind.SUBNET, subnet_id)
    return overlaid(step, properties={**step.properties, _NETWORK: subnet["network_id"]})
