"""Floating IPs, and their association with ports."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set, resolve, same
from hotseat.resources.holdings import ALL, Holding, Slot, itself
from hotseat.resources.neutron.addressing import address_holdings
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
from hotseat.resources.record import MAIN, Record
from hotseat.resources.setting import Setting
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value, select

_FIXED_IP = Property(STRING, "Which of the port's addresses.", updatable=True, constraints=ADDRESS)
_FREE = {"port_id": None}
_POINTING = ("port_id", "fixed_ip_address")
_ASSOCIATIONS = "settings"
"""In a floating IP's `data`: the stack's associations that point it, by their tokens."""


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
    loose_references = ("port_id",)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        yield from check_external(("floating_network",), properties["floating_network"], lookups)
        if is_set(properties.get("fixed_ip_address")) and not is_set(properties.get("port_id")):
            yield Finding(("fixed_ip_address",), "'fixed_ip_address' needs 'port_id'")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        given, shown = record.properties, record.shown
        external = external_network(lookups, record.physical_id)
        text = shown.get("floating_ip_address") or given.get("floating_ip_address")
        request = {"ip_address": text, "subnet": given.get("floating_subnet")}
        for holding in address_holdings(
            ("floating_ip_address",), None, external, [request], lookups
        ):
            yield holding._replace(provisions=(), can_release=False)
        if is_set(port := given.get("port_id")) and not (shown and shown["port_id"] is None):
            port = port if record.data.get(_ASSOCIATIONS) else shown.get("port_id") or port
            asked, had = given.get("fixed_ip_address"), shown.get("fixed_ip_address")
            yield from pointing(_POINTING, record.physical_id, port, lookups, asked, had)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield from about("subnets", lookups, Kind.NETWORK, properties["floating_network"])
        if is_set(port := properties.get("port_id")):
            yield from routes_from(lookups, network_of(lookups, port))

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        if record.data.get(_ASSOCIATIONS):
            return {}  # An association overrules its own port_id, and looks for drift itself.
        changed = super().drift(record, found)
        if record.properties.get("port_id") and found["port_id"] != record.data.get("port"):
            changed["port_id"] = found["port_id"]
        return changed

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """Neutron takes the port and its address together."""
        if moved := not set(_POINTING).isdisjoint(changed):
            changed = {*changed, *_POINTING}
        changes = await super().changes(step, changed)
        if moved and not changes["fixed_ip_address"]:
            del changes["fixed_ip_address"]
        return changes

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        step.record.data["port"] = found["port_id"]
        return self.attributes_of(found)

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        for floating_id, port_id in pointed_by(holdings):
            await dissociate(step, floating_id, port_id)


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
        if owner := step.lookup(floating_id):
            owner.data.setdefault(_ASSOCIATIONS, {})[step.record.token] = fields["port_id"]
            step.amend(owner)
        step.record.attributes = {"show": await step.update(self.subject, floating_id, fields)}

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        await dissociate(step, object_id, setting)
        if owner := step.lookup(object_id):
            owner.data.get(_ASSOCIATIONS, {}).pop(step.record.token, None)
            step.amend(owner)


class FloatingIPAssociation(Association):
    """Points a floating IP at a port."""

    name = "OS::Neutron::FloatingIPAssociation"
    target = "port_id"
    properties = {
        "floatingip_id": Property(STRING, required=True, updatable=True),
        "port_id": Property(STRING, required=True, updatable=True, constraints=PORT),
        "fixed_ip_address": _FIXED_IP,
    }

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given, names = record.properties, (*_POINTING, "floatingip_id")
        floating = record.parts[MAIN].id if MAIN in record.parts else given["floatingip_id"]
        port = record.data.get("setting") or given["port_id"]
        had = select(record.attributes, ("show", "fixed_ip_address"))
        return pointing(names, floating, port, lookups, given.get("fixed_ip_address"), had)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return routes_from(lookups, network_of(lookups, properties["port_id"]))

    async def pair(self, step: Step) -> tuple[str, dict[str, Any]]:
        fields = {"port_id": await resolve(step, Kind.PORT, step.properties["port_id"])}
        if address := step.properties.get("fixed_ip_address"):
            fields["fixed_ip_address"] = address
        return await floating_ip_id(step, step.properties["floatingip_id"]), fields


def pointing(
    properties: tuple[str, ...],
    floating: Value,
    port: Value,
    lookups: Lookups,
    asked: Value = None,
    had: Value = None,
) -> Iterator[Holding]:
    """For a floating IP at a port's address: the one `asked` for, or the one that it `had`."""
    floating, port = slots.known(floating), lookups.identity(Kind.PORT, port)
    needs = (slots.routed_address(port, had or asked),)
    external = external_network(lookups, floating)
    at_port = slots.floating(port, external, asked)
    # An assumed network may be known by its name here and by its id there.
    is_known = external and not (lookups.find(Kind.NETWORK, external) or {}).get("assumed")
    via = Slot(slots.GATEWAY, ALL, external) if is_known else None
    target = Slot(slots.TARGET, floating)
    yield Holding(properties, target, (itself(floating),), can_release=True, is_shared=True)
    yield Holding(properties, at_port, (*needs, target), can_release=True, via=via)


def pointed_by(holdings: Sequence[Holding]) -> Iterator[tuple[str, str]]:
    """The floating IP and the port of each of these that `pointing` gave."""
    for holding in holdings:
        if holding.slot and holding.slot.what == slots.FLOATING:
            address, target = holding.needs
            yield str(target.scope), str(address.scope)


def external_network(lookups: Lookups, floating: Value) -> Hashable:
    if record := lookups.lookup(floating):
        given, shown = record.properties, record.shown
        network = shown.get("floating_network_id") or given.get("floating_network")
        network = network or given.get("pool")
    else:
        network = (lookups.find(Kind.FLOATING_IP, floating) or {}).get("floating_network_id")
    return lookups.identity(Kind.NETWORK, network) if is_set(network) else None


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
