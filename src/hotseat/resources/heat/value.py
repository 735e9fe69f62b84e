"""OS::Heat::Value."""

from collections.abc import Iterable
from typing import Any

from hotseat.diagnostics import Severity
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.template.constraints import AllowedValues
from hotseat.template.conversions import AS_PROPERTY, FOR_PROPERTY, within_limits
from hotseat.template.model import ParameterType
from hotseat.template.schema import ANY, STRING, Attribute, Finding, Property
from hotseat.template.values import Unknown, kind_of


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

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        value, kind = properties.get("value"), properties.get("type")
        try:
            converted = within_limits(value)
            if isinstance(kind, str) and not isinstance(value, Unknown | None):
                converted = FOR_PROPERTY[AS_PROPERTY[ParameterType(kind)]](value)
        except ValueError as fault:
            yield Finding(("value",), f"value: {kind_of(value)} {fault}")
            return
        if converted is not value and kind_of(converted) != kind_of(value):
            message = f"value: it stays {kind_of(value)}, as in Heat, since 'type' does not convert"
            yield Finding(("value",), message, severity=Severity.WARNING)

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"value": properties.get("value")}
