"""Rackspace Auto Scale's policies, and the web hooks that run them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from hotseat.diagnostics import Severity
from hotseat.resources.alarms.cron import fires
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import either
from hotseat.resources.container import Adjustment, Scaler
from hotseat.resources.record import Record
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues
from hotseat.template.schema import INTEGER, MAP, NUMBER, STRING, Attribute, Finding, Property
from hotseat.template.values import is_known

_AMOUNTS = ("change", "changePercent", "desiredCapacity")
_LABEL = Property(STRING, "A label.", required=True, updatable=True)


class ScalingPolicy(Scaler):
    """Resizes a group when a web hook, a schedule or `hotseat signal` runs it."""

    name = "Rackspace::AutoScale::ScalingPolicy"
    is_watched = True
    properties = {
        "group": Property(STRING, "The group's id.", required=True),
        "name": _LABEL,
        "change": Property(INTEGER, "Members to add or remove.", updatable=True),
        "changePercent": Property(NUMBER, "The same, as a percentage.", updatable=True),
        "desiredCapacity": Property(INTEGER, "A size.", updatable=True),
        "cooldown": Property(NUMBER, "Seconds before this policy runs again.", updatable=True),
        "type": Property(
            STRING,
            required=True,
            updatable=True,
            constraints=(AllowedValues(("webhook", "schedule", "cloud_monitoring")),),
        ),
        "args": Property(MAP, "For a schedule, `cron` or `at`, in UTC.", updatable=True),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from either(properties, *_AMOUNTS, needed=True)
        kind, args = properties["type"], properties.get("args") or {}
        if kind == "schedule" and is_known(args):
            try:
                _is_due(args, 0, 0)
            except ValueError as error:
                yield Finding(["args"], f"args: {error}")
            else:
                message = "a schedule is kept only while `hotseat serve` or a worker runs"
                yield Finding(["type"], message, severity=Severity.NOTICE)
        elif kind == "cloud_monitoring":
            message = "nothing runs a cloud_monitoring policy, since there is no such service"
            hint = "give it a WebHook, and point an OS::Aodh alarm at that"
            yield Finding(["type"], message, hint, Severity.WARNING)
        elif kind == "webhook" and args:
            yield Finding(["args"], "args has no effect on a webhook", severity=Severity.WARNING)

    def is_scheduled(self, record: Record) -> bool:
        return bool(record.properties["type"] == "schedule")

    def is_due(self, record: Record, after: float, until: float) -> bool:
        return _is_due(record.properties["args"], after, until)

    def adjustment(self, record: Record, details: Any) -> Adjustment | str:
        change, percent, exact = map(record.properties.get, _AMOUNTS)
        group_id, rest = record.properties["group"], record.properties.get("cooldown", 0)
        return Adjustment(group_id, change=change, exact=exact, percent=percent, rest=rest)


def _is_due(args: Properties, after: float, until: float) -> bool:
    if set(args) == {"cron"}:
        return fires(str(args["cron"]), after, until, UTC)
    if set(args) != {"at"}:
        raise ValueError("a schedule has either 'cron' or 'at'")
    at = datetime.fromisoformat(str(args["at"]))
    return after < (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp() <= until


class WebHook(Scaler):
    """A URL that runs a policy."""

    name = "Rackspace::AutoScale::WebHook"
    properties = {
        "policy": Property(STRING, "The policy's id.", required=True),
        "name": _LABEL,
        "metadata": Property(MAP, "Labels, which are kept with the hook.", updatable=True),
    }
    attributes = {
        "executeUrl": Attribute("A URL that runs the policy.", secret=True),
        "capabilityUrl": Attribute("The same URL.", secret=True),
    }

    async def create(self, step: Step) -> None:
        step.record.attributes = dict.fromkeys(self.attributes, await step.signal_url())

    def stands_for(self, record: Record) -> str | None:
        return str(record.properties["policy"])

    def adjustment(self, record: Record, details: Any) -> Adjustment | str:
        return "its policy is not in this stack"
