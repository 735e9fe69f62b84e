"""What an admin offers: flavors, and aggregates of hosts."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.inventory import model
from hotseat.inventory.matching import as_specs
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, agrees, id_of, is_set, same
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    NUMBER,
    STRING,
    Attribute,
    Finding,
    Property,
)
from hotseat.template.values import is_known

_SIZES = ("vcpus", "ram", "disk", "ephemeral", "swap")


class Flavor(CloudResource):
    """A size of server. Only an admin can make one."""

    name = "OS::Nova::Flavor"
    kind = Kind.FLAVOR
    properties = {
        "tenants": Property(
            LIST,
            "The ids of the projects that may use a flavor that is not public.",
            default=[],
            updatable=True,
            items=Property(STRING, constraints=(Custom("keystone.project"),)),
        ),
        "flavorid": Property(STRING),
        "name": Property(STRING),
        "ram": Property(INTEGER, "In MB.", required=True),
        "vcpus": Property(INTEGER, required=True),
        "disk": Property(INTEGER, "In GB.", default=0),
        "swap": Property(INTEGER, "In MB.", default=0),
        "ephemeral": Property(INTEGER, "In GB.", default=0),
        "rxtx_factor": Property(NUMBER, default=1.0),
        "extra_specs": Property(MAP, updatable=True),
        "is_public": Property(BOOLEAN, default=True),
    }
    attributes = {"is_public": Attribute(), "extra_specs": Attribute()}
    fields = same(
        "name", "ram", "vcpus", "disk", "swap", "rxtx_factor", "extra_specs", "tenants"
    ) | {
        "flavorid": "id",
        "ephemeral": "OS-FLV-EXT-DATA:ephemeral",
        "is_public": "os-flavor-access:is_public",
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name in _SIZES:
            least = int(name in ("vcpus", "ram"))
            if isinstance(properties[name], int) and properties[name] < least:
                yield Finding((name,), f"{name!r} must be at least {least}")
        if properties["is_public"] is True and properties.get("tenants"):
            yield Finding(("tenants",), "a public flavor has no tenants", "set is_public: false")

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"is_public": properties["is_public"]}

    def as_flavor(self, properties: Properties) -> model.Flavor | None:
        sizes, specs = [properties[name] for name in _SIZES], properties.get("extra_specs") or {}
        if not is_known([sizes, specs]):
            return None
        vcpus, ram, disk, ephemeral, swap = sizes
        name = properties.get("name")
        known_as = name if name and isinstance(name, str) else "the stack's own flavor"
        return model.Flavor(known_as, vcpus, ram, disk, ephemeral, swap, as_specs(specs))

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        for name in ("name", "flavorid"):
            if (given := record.properties.get(name)) not in (None, "", "auto"):
                yield Holding((name,), slots.unique_name(self.kind, given))

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        return super().attributes_of(found) | {"is_public": found[self.fields["is_public"]]}

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        if spec.get("id") == "auto":
            del spec["id"]
        return spec | {"extra_specs": as_specs(spec.get("extra_specs", {}))}


class HostAggregate(CloudResource):
    """A set of hosts with metadata, or a zone. Only an admin can make one."""

    name = "OS::Nova::HostAggregate"
    kind = Kind.AGGREGATE
    properties = {
        "name": Property(STRING, required=True, updatable=True),
        "availability_zone": Property(STRING, updatable=True),
        "hosts": Property(
            LIST, updatable=True, items=Property(STRING, constraints=(Custom("nova.host"),))
        ),
        "metadata": Property(MAP, default={}, updatable=True),
    }
    fields = same("name", "availability_zone")
    resets = {"availability_zone": None}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        yield Holding(("name",), slots.unique_name(self.kind, given["name"]))
        hosts = given.get("hosts") if is_set(given.get("availability_zone")) else None
        for host in hosts if isinstance(hosts, list) else ():
            slot = Slot("the zone of a host", slots.known(host))
            yield Holding(("hosts", "availability_zone"), slot, can_release=True, is_shared=True)

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        leaving = {holding.slot.scope for holding in holdings if holding.slot}
        if found := await step.read(self.kind, id_of(step)):
            hosts = [host for host in found["hosts"] if host not in leaving]
            await step.update(self.kind, found["id"], {"hosts": hosts})

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return ["aggregates"]

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        wanted = _contents(record.properties)
        moved = {name: found[name] for name in wanted if not agrees(wanted[name], found[name])}
        return super().drift(record, found) | moved

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        changes = {k: v for k, v in _contents(step.properties).items() if v != found[k]}
        return await step.update(self.kind, found["id"], changes) if changes else found

    async def delete(self, step: Step) -> None:
        if (main := step.record.parts.get(MAIN)) and main.id:
            with suppress(NotFound):
                await step.update(self.kind, main.id, {"hosts": []})
        await step.unmake()


def _contents(aggregate: Properties) -> dict[str, Any]:
    return {"hosts": aggregate.get("hosts") or [], "metadata": as_specs(aggregate["metadata"])}
