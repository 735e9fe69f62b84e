"""Sets of secrets. A container holds only their URLs."""

from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, by_name, entries, is_set, same, ties
from hotseat.resources.holdings import Holding
from hotseat.resources.lists import references_in
from hotseat.resources.record import Record
from hotseat.resources.shorthand import TEXT, naming
from hotseat.resources.step import Step
from hotseat.template.schema import LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import Value, is_known


def _holding(*names: str) -> dict[str, Property]:
    return {"name": TEXT} | {f"{name}_ref": naming(Kind.SECRET) for name in names}


class Container(CloudResource):
    kind = Kind.SECRET_CONTAINER
    is_shared = True
    attributes = dict.fromkeys(("status", "container_ref", "secret_refs", "consumers"), Attribute())
    fields = same("name")
    nature: ClassVar[str]
    needed: ClassVar[tuple[str, ...]] = ()

    def secrets(self, properties: Properties) -> list[tuple[Value, Value]]:
        """The name and the reference of each."""
        given = ((name, one) for name, one in properties.items() if is_set(one))
        return [(name.removesuffix("_ref"), one) for name, one in given if name != "name"]

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name in (name for name in self.needed if not is_set(properties.get(name))):
            yield Finding([], f"Barbican needs the property {name!r}")
        for column, what in zip(zip(*self.secrets(properties), strict=True), _PARTS, strict=False):
            known = list(filter(is_known, column))
            if len(set(known)) < len(known):
                yield Finding([], f"no two of a container's secrets may have the same {what}")

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        for name, value in record.properties.items():
            held = [one for _, one in references_in(self.properties[name], value)]
            yield from ties(name, Kind.SECRET, held, lookups)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        for name, value in properties.items():
            for kind, reference in references_in(self.properties[name], value):
                yield from by_name(kind, reference)

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        held = {one["name"]: one["secret_ref"] for one in found.get("secret_refs", ())}
        return super().attributes_of(found) | {"secret_refs": held}

    async def spec(self, step: Step) -> dict[str, Any]:
        held = [
            {"name": name, "secret_ref": await step.resolve(Kind.SECRET, reference)}
            for name, reference in self.secrets(step.properties)
        ]
        return await super().spec(step) | {"type": self.nature, "secret_refs": held}


_PARTS = ("name", "reference")


class GenericContainer(Container):
    """Any secrets, each under a name."""

    name = "OS::Barbican::GenericContainer"
    nature = "generic"
    _HELD = {"name": Property(STRING, required=True), "ref": naming(Kind.SECRET, required=True)}
    properties = {"name": TEXT, "secrets": Property(LIST, items=Property(MAP, keys=_HELD))}

    def secrets(self, properties: Properties) -> list[tuple[Value, Value]]:
        return [(one["name"], one["ref"]) for one in entries(properties.get("secrets"))]


class CertificateContainer(Container):
    """A certificate with its key, as a balancer's listener takes them."""

    name = "OS::Barbican::CertificateContainer"
    nature, needed = "certificate", ("certificate_ref",)
    properties = _holding("certificate", "private_key", "private_key_passphrase", "intermediates")


class RSAContainer(Container):
    """A pair of keys."""

    name = "OS::Barbican::RSAContainer"
    nature, needed = "rsa", ("private_key_ref", "public_key_ref")
    properties = _holding("private_key", "private_key_passphrase", "public_key")
