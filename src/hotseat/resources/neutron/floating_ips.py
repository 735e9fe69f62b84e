"""Floating IPs, and their association with ports."""

from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties, Succession
from hotseat.resources.cloud_resource import id_of, is_set, may_equal, resolve, same
from hotseat.resources.neutron.common import (
    ADDRESS,
    DNS_DOMAIN,
    NETWORK,
    PORT,
    SUBNET,
    NeutronResource,
    about,
    network_of,
    routes_from,
)
from hotseat.resources.neutron.routers import check_external
from hotseat.resources.neutron.setting import Setting, settings_on
from hotseat.resources.record import Record
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import MAP, STRING, Attribute, Finding, Property

_FIXED_IP = Property(STRING, "Which of the port's addresses.", updatable=True, constraints=ADDRESS)
_FREE = {"port_id": None}


class FloatingIP(NeutronResource):
    """An address on an external network that leads to a port."""

    name = "OS::Neutron::FloatingIP"
    kind = Kind.FLOATING_IP
    counts_as = "floatingip"
    properties = {
        "floating_network": Property(
            STRING, required=True, constraints=NETWORK, formerly=("floating_network_id",)
        ),
        "floating_subnet": Property(STRING, constraints=SUBNET),
        "value_specs": Property(MAP, "Further fields for Neutron.", default={}),
        "port_id": Property(STRING, updatable=True, constraints=PORT),
        "fixed_ip_address": _FIXED_IP,
        "floating_ip_address": Property(STRING, constraints=ADDRESS),
        "dns_name": Property(STRING, updatable=True, constraints=(Custom("rel_dns_name"),)),
        "dns_domain": DNS_DOMAIN,
    }
    attributes = {
        **dict.fromkeys(
            ("tenant_id", "floating_network_id", "floating_ip_address", "port_id"), Attribute()
        ),
        **dict.fromkeys(("router_id", "fixed_ip_address"), Attribute(changes_with=("port_id",))),
    }
    fields = same(
        "port_id", "fixed_ip_address", "floating_ip_address", "dns_name", "dns_domain"
    ) | {
        "floating_network": "floating_network_id",
        "floating_subnet": "subnet_id",
    }
    references = {
        "floating_network": Kind.NETWORK,
        "floating_subnet": Kind.SUBNET,
        "port_id": Kind.PORT,
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        yield from check_external(("floating_network",), properties["floating_network"], lookups)
        if is_set(properties.get("fixed_ip_address")) and not is_set(properties.get("port_id")):
            yield Finding(("fixed_ip_address",), "'fixed_ip_address' needs 'port_id'")

    def succession(self, old: Record, new: Properties) -> Succession:
        if may_equal(old.attributes.get("floating_ip_address"), new.get("floating_ip_address")):
            return Succession.DELETE_FIRST
        contested = may_equal(old.properties.get("port_id"), new.get("port_id"))
        return Succession.HAND_OVER if contested else Succession.CREATE_FIRST

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield from about("subnets", lookups, Kind.NETWORK, properties["floating_network"])
        if is_set(port := properties.get("port_id")):
            yield from routes_from(lookups, network_of(lookups, port))

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        if settings_on(record):
            return {}  # An association overrules its own port_id, and looks for drift itself.
        changed = super().drift(record, found)
        if record.properties.get("port_id") and found["port_id"] != record.data.get("port"):
            changed["port_id"] = found["port_id"]
        return changed

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """Neutron takes the port and its address together."""
        if moved := not {"port_id", "fixed_ip_address"}.isdisjoint(changed):
            changed = {*changed, "port_id", "fixed_ip_address"}
        changes = await super().changes(step, changed)
        if moved and not changes["fixed_ip_address"]:
            del changes["fixed_ip_address"]
        return changes

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        step.record.data["port"] = found["port_id"]
        return self.attributes_of(found)

    async def release(self, step: Step, successor: Properties) -> None:
        await step.update(self.kind, id_of(step), _FREE)

    async def reclaim(self, step: Step) -> None:
        held = {name: step.record.attributes[name] for name in ("port_id", "fixed_ip_address")}
        await step.update(self.kind, id_of(step), held)


class Association(Setting):
    """Points a floating IP at a port."""

    subject = Kind.FLOATING_IP
    target: ClassVar[str]
    """The property that says where it points."""

    async def pair(self, step: Step) -> tuple[str, dict[str, Any]]:
        """The floating IP's id, and the fields that point it."""
        raise NotImplementedError

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {} if found["port_id"] == record.data["setting"] else {self.target: found["port_id"]}

    async def create(self, step: Step) -> None:
        floating_id, fields = await self.pair(step)
        await self.intend(step, floating_id, fields["port_id"])
        step.record.attributes = {"show": await step.update(self.subject, floating_id, fields)}

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.create(step)

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        await dissociate(step, object_id, setting)


class FloatingIPAssociation(Association):
    """Points a floating IP at a port."""

    name = "OS::Neutron::FloatingIPAssociation"
    target = "port_id"
    properties = {
        "floatingip_id": Property(STRING, required=True, updatable=True),
        "port_id": Property(STRING, required=True, updatable=True, constraints=PORT),
        "fixed_ip_address": _FIXED_IP,
    }

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return routes_from(lookups, network_of(lookups, properties["port_id"]))

    async def pair(self, step: Step) -> tuple[str, dict[str, Any]]:
        fields = {"port_id": await resolve(step, Kind.PORT, step.properties["port_id"])}
        if address := step.properties.get("fixed_ip_address"):
            fields["fixed_ip_address"] = address
        return await floating_ip_id(step, step.properties["floatingip_id"]), fields


async def floating_ip_id(step: Step, reference: str) -> str:
    """People give a floating IP's address as often as its id."""
    is_address = reference.replace(".", "").isdigit()
    found = await step.search(Kind.FLOATING_IP, floating_ip_address=reference) if is_address else []
    return str(found[0]["id"]) if found else reference


async def dissociate(step: Step, floating_id: str, port_id: str) -> None:
    """Free a floating IP, unless it has since been pointed at another port."""
    found = await step.read(Kind.FLOATING_IP, floating_id)
    if found and found["port_id"] == port_id:
        with suppress(NotFound):
            await step.update(Kind.FLOATING_IP, floating_id, _FREE)
