"""`OS::Neutron::NetworkGateway`."""

from collections.abc import Iterable
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cloud_resource import entries, same
from hotseat.resources.neutron.common import NAME, NeutronResource
from hotseat.resources.shorthand import naming, one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Length, Range
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property

_DEVICE = dict.fromkeys(("id", "interface_name"), Property(STRING, required=True))
_CONNECTION = {
    "network": naming(Kind.NETWORK, required=True, formerly=("network_id",)),
    "segmentation_type": Property(STRING, default="flat", constraints=one_of("flat", "vlan")),
    "segmentation_id": Property(INTEGER, constraints=(Range(0, 4094),)),
}


class NetworkGateway(NeutronResource):
    """Joins networks to physical ones, on VMware's NSX."""

    name = "OS::Neutron::NetworkGateway"
    kind = Kind.NETWORK_GATEWAY
    properties = {
        "name": NAME,
        "devices": Property(
            LIST,
            "A change replaces the gateway.",
            required=True,
            updatable=True,
            constraints=(Length(min=1),),
            items=Property(MAP, keys=_DEVICE),
        ),
        "connections": Property(
            LIST, default={}, updatable=True, items=Property(MAP, keys=_CONNECTION)
        ),
    }
    attributes = {"default": Attribute()}
    fields = same("name", "devices")
    lists = ("connections",)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for at, given in enumerate(entries(properties["connections"])):
            nature, number = given["segmentation_type"], given.get("segmentation_id")
            if (nature == "vlan" and not number) or (nature == "flat" and number):
                message = "a vlan connection needs a segmentation_id, and a flat one has none"
                yield Finding(["connections", at], message)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.REPLACE if name == "devices" else super().effect(name, old, new)

    async def items(self, step: Step, name: str) -> list[Any]:
        given = await super().items(step, name)
        return [{"segmentation_id": 0, "network_id": one.pop("network"), **one} for one in given]

    async def delete(self, step: Step) -> None:
        await self.empty_lists(step)
        await super().delete(step)
