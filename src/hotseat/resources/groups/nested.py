"""A template used as a resource, and `OS::Heat::Stack`."""

from collections.abc import Iterable
from typing import ClassVar

from hotseat.resources.base import BadAttribute, Effect, Lookups, Properties
from hotseat.resources.container import Container, Inside, read_child
from hotseat.resources.record import Record
from hotseat.template.schema import BOOLEAN, INTEGER, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, Path, Value, select


class NestedStack(Container):
    """Its record's attributes are the outputs, and its data has `stack_name`, `output_errors`."""

    name = "nested template"
    takes_anything = True

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.UPDATE

    def timeout(self, properties: Properties) -> float | None:
        """Minutes in which all inside must be built."""
        return None

    def attribute_names(self, outputs: Iterable[str]) -> list[str]:
        return list(outputs)

    def output_behind(self, attribute: str) -> str:
        return attribute

    def reference(self, record: Record) -> Value:
        own_choice = record.attributes.get("OS::stack_id")
        return record.physical_id if own_choice is None else own_choice

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        name = self.output_behind(name)
        if error := record.data.get("output_errors", {}).get(name):
            raise BadAttribute(f"output {name!r} of {record.address!r}: {error}")
        if name in record.attributes:
            return select(record.attributes[name], path)
        if name.startswith("resource."):
            child, _, attribute = name.removeprefix("resource.").partition(".")
            if not inside.exists(record.address.child(child)):
                raise BadAttribute(f"{record.address!r} holds no resource {child!r}")
            return read_child(record.address.child(child), attribute, path, inside)
        if "output_errors" in record.data:
            raise BadAttribute(f"{record.address!r} has no output {name!r}")
        return UNKNOWN


class Enclosure(NestedStack):
    """A type with properties of its own, from which a template and its parameters follow."""

    takes_anything = False
    source: ClassVar[str] = ""
    """The property that gives the template."""
    is_at_url: ClassVar[bool] = False
    parameters_in: ClassVar[str] = ""

    def template(self, properties: Properties) -> Value:
        """Its text, or its URL."""
        return properties[self.source]

    def parameters(self, properties: Properties) -> Value:
        return properties.get(self.parameters_in) or {}

    def region(self, properties: Properties) -> Value:
        return None

    def reference(self, record: Record) -> Value:
        return record.physical_id


class RemoteStack(Enclosure):
    """A stack within this one, from a template's text."""

    name = "OS::Heat::Stack"
    source, parameters_in = "template", "parameters"
    _OWN_RIGHTS = "the nested stack is built with this stack's own connection to the cloud"
    properties = {
        "template": Property(STRING, "The template's text.", required=True, updatable=True),
        "parameters": Property(MAP, "Its parameters.", default={}, updatable=True),
        "timeout": Property(INTEGER, "Minutes in which it must be built.", updatable=True),
        "context": Property(
            MAP,
            "Where it is built.",
            updatable=True,
            keys={
                "region_name": Property(STRING, "The region."),
                "credential_secret_id": Property(STRING, "Refused.", updatable=True),
                "ca_cert": Property(STRING, updatable=True, ignored=_OWN_RIGHTS),
                "insecure": Property(BOOLEAN, default=False, updatable=True, ignored=_OWN_RIGHTS),
            },
        ),
    }
    attributes = {
        "stack_name": Attribute("The nested stack's name."),
        "outputs": Attribute("Its outputs, by name."),
    }

    def timeout(self, properties: Properties) -> float | None:
        return properties.get("timeout") or None

    def region(self, properties: Properties) -> Value:
        return select(properties, ["context", "region_name"])

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if isinstance(select(properties, ["context", "credential_secret_id"]), str):
            message = f"credential_secret_id is not supported: {self._OWN_RIGHTS}"
            yield Finding(["context", "credential_secret_id"], message)
        region = self.region(properties)
        if region and isinstance(region, str) and (why := lookups.lacks(f"region:{region}")):
            yield Finding(["context", "region_name"], why)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        moves = name == "context" and self.region(old) != self.region(new)
        return Effect.REPLACE if moves else Effect.UPDATE

    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        failed = dict.fromkeys(record.data.get("output_errors", ()))
        found = {"stack_name": record.data.get("stack_name"), "outputs": record.attributes | failed}
        return select(found.get(name), path)
