"""Pieces of configuration for servers. Each is kept in its record, and needs no cloud object."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import yaml

from hotseat.diagnostics import Severity
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import entries
from hotseat.resources.record import Record
from hotseat.template.constraints import AllowedValues, Length
from hotseat.template.conversions import EMPTY, FOR_PROPERTY
from hotseat.template.schema import (
    ANY,
    BOOLEAN,
    LIST,
    MAP,
    NUMBER,
    STRING,
    Attribute,
    Finding,
    Property,
)
from hotseat.template.values import UNKNOWN, Path, Value, is_known, select

GROUP = Property(STRING, "The tool on the server that applies it.", default="Heat::Ungrouped")

_TYPES = {
    "String": STRING,
    "Number": NUMBER,
    "CommaDelimitedList": LIST,
    "Json": MAP,
    "Boolean": BOOLEAN,
}
_VARIABLE = {
    "name": Property(STRING, "Its name.", required=True),
    "description": Property(STRING, "What it is for."),
    "type": Property(
        STRING, "Its type.", default="String", constraints=(AllowedValues(tuple(_TYPES)),)
    ),
}
INPUT = {
    **_VARIABLE,
    "default": Property(ANY, "Its value where a deployment gives none."),
    "replace_on_change": Property(BOOLEAN, "A new value replaces the deployment.", default=False),
}
_OUTPUT = {
    **_VARIABLE,
    "error_output": Property(BOOLEAN, "Any value for it means failure.", default=False),
}
_DEPLOYABLE = {
    "group": GROUP,
    "options": Property(MAP, "Options for that tool."),
    "inputs": Property(LIST, "What a deployment passes in.", items=Property(MAP, keys=INPUT)),
    "outputs": Property(LIST, "What the server reports back.", items=Property(MAP, keys=_OUTPUT)),
}


def typed_default(declared: Properties) -> Value:
    """An input's default as Heat converts it. Raises ValueError if it is not of the type."""
    nature, default = _TYPES[declared["type"]], declared.get("default")
    if default is None:
        return EMPTY[nature]
    if default == "" or (nature is MAP and isinstance(default, str)):
        return default
    if nature is LIST and isinstance(default, str):
        return default.split(",")
    if nature is MAP and isinstance(default, list):
        return json.dumps(default)
    return FOR_PROPERTY[nature](default)


class SoftwareConfig(ResourceType):
    """A script or a manifest, for a server's user data or for a deployment."""

    name = "OS::Heat::SoftwareConfig"
    properties = {"config": Property(STRING, "The text."), **_DEPLOYABLE}
    attributes = {"config": Attribute("The text.")}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for at, declared in enumerate(entries(properties.get("inputs"))):
            try:
                if is_known(declared):
                    typed_default(declared)
            except ValueError as fault:
                message = f"inputs[{at}].default is passed on as it is, since it {fault}"
                yield Finding(["inputs", at, "default"], message, severity=Severity.WARNING)

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"config": properties.get("config")}

    def attribute(self, record: Record, name: str, path: Path) -> Value:
        if name != "show":
            return super().attribute(record, name, path)
        given = {
            key: record.properties.get(key, EMPTY[declared.type])
            for key, declared in self.properties.items()
        }
        return select({"id": record.physical_id, **given}, path)


class StructuredConfig(SoftwareConfig):
    """Configuration that is a map. A deployment fills in each `{get_input: NAME}` in it."""

    name = "OS::Heat::StructuredConfig"
    properties = {"config": Property(MAP, "The configuration."), **_DEPLOYABLE}
    attributes = {"config": Attribute("The configuration.")}


class SoftwareComponent(SoftwareConfig):
    """A config for each action. A deployment of it runs at those, whatever its own `actions`."""

    name = "OS::Heat::SoftwareComponent"
    _CONFIG = {
        "tool": Property(STRING, "The tool on the server that applies it.", required=True),
        "config": Property(STRING, "The text."),
        "actions": Property(
            LIST, default=["CREATE", "UPDATE"], constraints=(Length(min=1),), items=Property(STRING)
        ),
    }
    properties = {
        "configs": Property(
            LIST, required=True, constraints=(Length(min=1),), items=Property(MAP, keys=_CONFIG)
        ),
        **{name: one for name, one in _DEPLOYABLE.items() if name != "group"},
    }
    attributes = {"config": Attribute("A map that holds `configs`.")}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        listed = (one["actions"] for one in entries(properties["configs"]))
        actions = Counter(action for some in listed if is_known(some) for action in some)
        for action in (action for action, count in actions.items() if count > 1):
            yield Finding(["configs"], f"only one of the configs can be for {action}")

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"config": {"configs": properties["configs"]}}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


class CloudConfig(ResourceType):
    """A map, written out as cloud-init's `#cloud-config`."""

    name = "OS::Heat::CloudConfig"
    properties = {"cloud_config": Property(MAP, "The directives for cloud-init.")}
    attributes = {"config": Attribute("The text.")}

    def translate(self, properties: dict[str, Any]) -> dict[str, Any]:
        return (
            properties | {"cloud_config": {}}
            if properties.get("cloud_config", {}) is None
            else properties
        )

    def predict(self, properties: Properties) -> dict[str, Any]:
        directives = properties.get("cloud_config")
        if not is_known(directives):
            return {"config": UNKNOWN}
        text = "null\n" if directives is None else yaml.dump(directives, Dumper=_Dumper)
        return {"config": f"#cloud-config\n{text}"}
