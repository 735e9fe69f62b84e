"""The AWS types that stand for a nested stack."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import ClassVar

from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import entries
from hotseat.resources.groups.nested import Enclosure
from hotseat.resources.shorthand import one_of
from hotseat.template.constraints import AllowedPattern
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, Value, is_known

_OUTPUT = "Outputs."


class Stack(Enclosure):
    """A stack within this one, from a template's URL. `Outputs.NAME` reads its outputs."""

    name = "AWS::CloudFormation::Stack"
    source, is_at_url, parameters_in = "TemplateURL", True, "Parameters"
    properties = {
        "TemplateURL": Property(STRING, required=True, updatable=True),
        "Parameters": Property(MAP, updatable=True),
        "TimeoutInMinutes": Property(INTEGER, updatable=True),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        url = properties["TemplateURL"]
        if isinstance(url, str) and not url.lower().startswith(("http://", "https://")):
            hint = "for a file, give its name as the resource's type"
            yield Finding(["TemplateURL"], "TemplateURL must begin with http:// or https://", hint)

    def timeout(self, properties: Properties) -> float | None:
        return properties.get("TimeoutInMinutes") or None

    def attribute_names(self, outputs: Iterable[str]) -> list[str]:
        return [_OUTPUT + name for name in outputs]

    def output_behind(self, attribute: str) -> str:
        return attribute.removeprefix(_OUTPUT)


class Packaged(Enclosure):
    """Its template comes with hotseat. The resources in it have the names that Heat's have."""

    file: ClassVar[str]

    def template(self, properties: Properties) -> Value:
        return files(__package__).joinpath(self.file).read_text()


def _text(*allowed: str, default: str | None = None) -> Property:
    constraints = one_of(*allowed) if allowed else ()
    return Property(
        STRING, required=default is None, default=default, updatable=True, constraints=constraints
    )


_COMPARISONS = {
    "GreaterThanOrEqualToThreshold": "ge",
    "GreaterThanThreshold": "gt",
    "LessThanThreshold": "lt",
    "LessThanOrEqualToThreshold": "le",
}
_STATISTICS = {
    "SampleCount": "count",
    "Average": "avg",
    "Sum": "sum",
    "Minimum": "min",
    "Maximum": "max",
}
_AS_THEY_ARE = {
    "AlarmDescription": "description",
    "MetricName": "meter_name",
    "Period": "period",
    "EvaluationPeriods": "evaluation_periods",
    "Threshold": "threshold",
    "AlarmActions": "alarm_actions",
    "OKActions": "ok_actions",
    "InsufficientDataActions": "insufficient_data_actions",
}
_BY_NAME_ALONE = "a metric is known by its name alone"


class Alarm(Packaged):
    """An `OS::Aodh::Alarm` in CloudWatch's spelling."""

    name = "AWS::CloudWatch::Alarm"
    file = "alarm.yaml"
    properties = {
        **dict.fromkeys(("MetricName", "Period", "EvaluationPeriods", "Threshold"), _text()),
        "AlarmDescription": _text(default="An alarm"),
        "ComparisonOperator": _text(*_COMPARISONS),
        "Statistic": _text(*_STATISTICS),
        **dict.fromkeys(
            ("AlarmActions", "OKActions", "InsufficientDataActions", "Dimensions"),
            Property(LIST, default=[], updatable=True),
        ),
        "Namespace": Property(
            STRING, default="system/linux", updatable=True, ignored=_BY_NAME_ALONE
        ),
        "Units": Property(STRING, default="None", updatable=True, ignored=_BY_NAME_ALONE),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        given = properties["Dimensions"]
        for at, one in enumerate(given if isinstance(given, list) else ()):
            if is_known(one) and not (isinstance(one, dict) and one.keys() == {"Name", "Value"}):
                yield Finding(["Dimensions", at], "a dimension is a map of Name and Value")

    def parameters(self, properties: Properties) -> Value:
        def translated(name: str, words: dict[str, str]) -> Value:
            return words.get(properties[name], UNKNOWN)

        dimensions: Sequence[Properties] = entries(properties["Dimensions"])
        is_whole = is_known([one.get("Name") for one in dimensions])
        is_whole &= isinstance(properties["Dimensions"], list)
        alarm = {native: properties[name] for name, native in _AS_THEY_ARE.items()} | {
            "statistic": translated("Statistic", _STATISTICS),
            "comparison_operator": translated("ComparisonOperator", _COMPARISONS),
            "matching_metadata": {d["Name"]: d["Value"] for d in dimensions}
            if is_whole
            else UNKNOWN,
        }
        return {"alarm": alarm}


def _matching(pattern: str, default: str | None = None, *, secret: bool = False) -> Property:
    """What goes into the server's script, and must stay text there."""
    return Property(
        STRING,
        required=default is None,
        default=default,
        updatable=True,
        secret=secret,
        constraints=(AllowedPattern(pattern),),
    )


class Database(Packaged):
    """A server that installs MariaDB. The parameter default `DBImage` chooses its image."""

    name = "AWS::RDS::DBInstance"
    file = "database.yaml"
    properties = {
        "Engine": _text("MySQL"),
        "DBInstanceClass": Property(STRING, "`db.` and a flavor.", required=True, updatable=True),
        **dict.fromkeys(("DBName", "MasterUsername"), _matching("[A-Za-z0-9_]+")),
        "MasterUserPassword": _matching("[ -~]+", secret=True),
        "Port": _matching("[0-9]+", "3306"),
        "KeyName": _text(default=""),
        "AllocatedStorage": Property(
            STRING, required=True, updatable=True, ignored="the flavor's disk holds the data"
        ),
        "DBSecurityGroups": Property(
            LIST, default=[], updatable=True, ignored="its port is open to every address"
        ),
    }
    attributes = dict.fromkeys(("Endpoint.Address", "Endpoint.Port"), Attribute())

    def parameters(self, properties: Properties) -> Value:
        size = properties["DBInstanceClass"]
        given = ("DBName", "MasterUsername", "MasterUserPassword", "Port", "KeyName")
        flavor = size.removeprefix("db.") if isinstance(size, str) else size
        return {name: properties[name] for name in given} | {"DBFlavor": flavor}
