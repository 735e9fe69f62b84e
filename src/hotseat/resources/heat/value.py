"""OS::Heat::Value."""

from collections.abc import Iterable
from typing import Any

from hotseat.diagnostics import Severity
from hotseat.resources.base import Properties, ResourceType, Site
from hotseat.template import limits
from hotseat.template.constraints import AllowedValues
from hotseat.template.conversions import AS_PROPERTY, FOR_PROPERTY
from hotseat.template.model import ParameterType
from hotseat.template.schema import ANY, STRING, Attribute, Finding, Property
from hotseat.template.values import Unknown, extent, kind_of


class NamedValue(ResourceType):
    """Gives a value a name, so that it is written once. It is worked out in the plan."""

    name = "OS::Heat::Value"
    properties = {
        "value": Property(ANY, "The value.", required=True, updatable=True),
        "type": Property(
            STRING,
            "What the value must be. It is checked, and not converted.",
            updatable=True,
            constraints=(AllowedValues(tuple(kind.value for kind in ParameterType)),),
        ),
    }
    attributes = {"value": Attribute("The value.")}

    def check(self, properties: Properties, site: Site) -> Iterable[Finding]:
        value, kind = properties.get("value"), properties.get("type")
        # Values that read values could otherwise double in size, or in depth, at every step.
        count, depth = extent(value, limits.RESULT_VALUES)
        if count > limits.RESULT_VALUES or depth > limits.DEPTH:
            most = f"{limits.RESULT_VALUES:,} values or {limits.DEPTH} levels"
            yield Finding(("value",), f"value: it is larger than the limit of {most}")
        if not isinstance(kind, str) or value is None or isinstance(value, Unknown):
            return
        try:
            converted = FOR_PROPERTY[AS_PROPERTY[ParameterType(kind)]](value)
        except ValueError as fault:
            yield Finding(("value",), f"value: {kind_of(value)} {fault}")
            return
        if kind_of(converted) != kind_of(value):
            message = f"value: it stays {kind_of(value)}, as in Heat, since 'type' does not convert"
            yield Finding(("value",), message, severity=Severity.WARNING)

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"value": properties.get("value")}
