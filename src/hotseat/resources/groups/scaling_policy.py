"""`OS::Heat::ScalingPolicy`."""

from collections.abc import Iterable
from typing import Any

from hotseat.resources.base import Lookups, Properties
from hotseat.resources.container import Adjustment, Scaler
from hotseat.resources.record import Record
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Range
from hotseat.template.schema import INTEGER, NUMBER, STRING, Attribute, Finding, Property

_PERCENT = "percent_change_in_capacity"


def alarm_state(details: Any) -> str:
    """The state that an alarm's notification reports. Any other signal counts as an alarm."""
    if not isinstance(details, dict):
        return "alarm"
    return str(details.get("current", details.get("state", "alarm"))).lower()


class ScalingPolicy(Scaler):
    """Resizes a scaling group when it is signalled."""

    name = "OS::Heat::ScalingPolicy"
    properties = {
        "auto_scaling_group_id": Property(STRING, "The group.", required=True),
        "adjustment_type": Property(
            STRING,
            "What the adjustment means.",
            required=True,
            updatable=True,
            constraints=(AllowedValues(("change_in_capacity", "exact_capacity", _PERCENT)),),
        ),
        "scaling_adjustment": Property(
            NUMBER, "A change, a size or a percentage.", required=True, updatable=True
        ),
        "min_adjustment_step": Property(
            INTEGER,
            "The fewest members that a percentage adds or removes.",
            updatable=True,
            constraints=(Range(min=0),),
        ),
        "cooldown": Property(
            NUMBER, "Seconds after scaling in which the group ignores signals.", updatable=True
        ),
    }
    attributes = {
        "alarm_url": Attribute("A URL that signals this policy.", secret=True),
        "signal_url": Attribute("The same URL.", secret=True),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        kind = properties["adjustment_type"]
        if "min_adjustment_step" in properties and isinstance(kind, str) and kind != _PERCENT:
            yield Finding(["min_adjustment_step"], f"min_adjustment_step goes only with {_PERCENT}")

    async def create(self, step: Step) -> None:
        step.record.attributes = dict.fromkeys(self.attributes, await step.signal_url())

    def adjustment(self, record: Record, details: Any) -> Adjustment | str:
        if (state := alarm_state(details)) != "alarm":
            return f"the alarm's state is {state!r}"
        kind, amount = record.properties["adjustment_type"], record.properties["scaling_adjustment"]
        return Adjustment(
            record.properties["auto_scaling_group_id"],
            change=amount if kind == "change_in_capacity" else None,
            exact=amount if kind == "exact_capacity" else None,
            percent=amount if kind == _PERCENT else None,
            min_step=record.properties.get("min_adjustment_step"),
            cooldown=record.properties.get("cooldown"),
        )
