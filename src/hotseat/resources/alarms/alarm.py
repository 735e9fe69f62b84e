"""What all alarms share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC
from typing import Any, ClassVar, Protocol

from hotseat.clouds.interface import CloudObject, Unsupported
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources.alarms.cron import check_cron, fires
from hotseat.resources.alarms.samples import AlarmState, Sample, Verdict
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import entries, id_of
from hotseat.resources.record import MAIN, Record
from hotseat.resources.signals.urls import SignalPath
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import AllowedValues, Custom, Range
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Finding, Property

ACTIONS = {
    AlarmState.ALARM: "alarm_actions",
    AlarmState.OK: "ok_actions",
    AlarmState.UNKNOWN: "insufficient_data_actions",
}
HEAL = ("trust+heat://", "heat://")
LOG = "log://"
_WINDOW = {
    "name": Property(STRING, required=True),
    "description": Property(STRING),
    "start": Property(STRING, required=True, constraints=(Custom("cron_expression"),)),
    "duration": Property(INTEGER, "Seconds.", required=True, constraints=(Range(min=0),)),
    "timezone": Property(STRING, constraints=(Custom("timezone"),)),
}
_QUEUES = Property(
    LIST, default=[], updatable=True, items=Property(STRING), ignored="hotseat has no Zaqar queues"
)
COMMON = {
    "description": Property(STRING, updatable=True),
    "enabled": Property(BOOLEAN, default=True, updatable=True),
    **dict.fromkeys(ACTIONS.values(), Property(LIST, "URLs to signal.", updatable=True)),
    **dict.fromkeys(("alarm_queues", "ok_queues", "insufficient_data_queues"), _QUEUES),
    "repeat_actions": Property(
        BOOLEAN, "Act at each evaluation, not only on a change.", default=True, updatable=True
    ),
    "severity": Property(
        STRING,
        default="low",
        updatable=True,
        constraints=(AllowedValues(("low", "moderate", "critical")),),
    ),
    "time_constraints": Property(
        LIST, "When it is evaluated.", default=[], items=Property(MAP, keys=_WINDOW)
    ),
}


class Readings(Protocol):
    """What an alarm may look at when hotseat judges it."""

    now: float

    def samples(self, metric: str) -> Sequence[Sample]: ...

    def server(self, server_id: str) -> Mapping[str, Any] | None:
        """A server of the stack, as the cloud last showed it."""

    def prometheus(self, query: str) -> Sequence[Sample]: ...

    def pool(self, name_or_id: str) -> CloudObject | None: ...


class Alarm(ResourceType):
    """It has a main part if it is Aodh's, and none if hotseat judges it."""

    kind = Kind.ALARM
    is_watched = True
    aodh_type: ClassVar[str]
    is_gone_from_aodh: ClassVar[bool] = False
    """Only some older releases have its type, and no API tells which this one is."""

    def rule(self, properties: Properties) -> dict[str, Any]:
        """Aodh's `<type>_rule`."""
        return {name: value for name, value in properties.items() if name not in COMMON}

    def metrics(self, properties: Properties) -> Mapping[str, float]:
        """Those that it reads, each with how many seconds back."""
        return {}

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        raise NotImplementedError

    def check_own(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        """What stands in the way when hotseat judges it."""
        return ()

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if not lookups.lacks(Kind.ALARM):
            if not self.is_gone_from_aodh:
                return
            message = (
                f"Aodh has dropped the type {self.aodh_type!r}; "
                "unless this cloud's still takes it, hotseat evaluates the alarm itself"
            )
            yield Finding([], message, severity=Severity.WARNING)
        yield from self.check_own(properties, lookups)
        for at, window in enumerate(entries(properties["time_constraints"])):
            try:
                check_cron(window["start"] if isinstance(window["start"], str) else "@daily")
            except ValueError as error:
                yield Finding(["time_constraints", at, "start"], str(error))
        for name in ACTIONS.values():
            for at, url in enumerate(_listed(properties.get(name))):
                if isinstance(url, str) and not (url.startswith((*HEAL, LOG)) or _is_ours(url)):
                    message = f"{name}[{at}] will not be called: it is no signal URL of hotseat's"
                    yield Finding([name, at], message, severity=Severity.WARNING)

    def is_judged_here(self, record: Record) -> bool:
        """Wholly, or beside Aodh for the sake of an action that only hotseat can take."""
        if record.external or not record.properties["enabled"]:
            return False
        return MAIN not in record.parts or any(self.own_actions(record, one) for one in ACTIONS)

    def is_beyond_aodh(self, url: str) -> bool:
        """Whether only hotseat can take this action."""
        return False

    def own_actions(self, record: Record, state: AlarmState) -> list[str]:
        urls = self.actions(record.properties, state)
        return list(filter(self.is_beyond_aodh, urls)) if MAIN in record.parts else urls

    def is_in_season(self, properties: Properties, now: float) -> bool:
        from zoneinfo import ZoneInfo

        def is_open(window: Properties) -> bool:
            zone = ZoneInfo(window["timezone"]) if window.get("timezone") else UTC
            return fires(window["start"], now - window["duration"], now, zone)

        return any(map(is_open, windows)) if (windows := properties["time_constraints"]) else True

    def actions(self, properties: Properties, state: AlarmState) -> list[str]:
        return [str(url) for url in _listed(properties.get(ACTIONS[state])) if url]

    def aodh_actions(self, properties: Properties) -> dict[str, list[str]]:
        """The URL is credential enough, so Aodh need not be trusted with the user's token."""
        return {
            name: [
                url.removeprefix("trust+") if _is_ours(url) else url
                for url in self.actions(properties, state)
                if not self.is_beyond_aodh(url)
            ]
            for state, name in ACTIONS.items()
        }

    async def create(self, step: Step) -> None:
        if step.lacks(Kind.ALARM):
            return
        try:
            step.record.attributes = {"show": await step.make(Kind.ALARM, self._spec(step))}
        except Unsupported:
            await step.unmake()  # An interrupted run may have left its intent.
            step.note(f"this Aodh has no type {self.aodh_type!r}, so hotseat evaluates the alarm")

    async def update(self, step: Step, changed: Collection[str]) -> None:
        if MAIN in step.record.parts:
            spec = {"description": ""} | self._spec(step)
            try:
                found = await step.update(Kind.ALARM, id_of(step), spec)
            except Unsupported:
                raise ResourceFailed(
                    f"this Aodh no longer has the type {self.aodh_type!r}: "
                    "mark the alarm unhealthy, and the next update has hotseat evaluate it"
                ) from None
            step.record.attributes = {"show": found}

    async def suspend(self, step: Step) -> None:
        await self._enable(step, enabled=False)

    async def resume(self, step: Step) -> None:
        await self._enable(step, enabled=step.properties["enabled"])

    async def _enable(self, step: Step, *, enabled: bool) -> None:
        if MAIN in step.record.parts:
            await step.update(Kind.ALARM, id_of(step), {"enabled": enabled})

    def _spec(self, step: Step) -> dict[str, Any]:
        given = step.properties
        plain = ("description", "enabled", "repeat_actions", "severity", "time_constraints")
        spec = {name: given[name] for name in plain if name in given}
        for name, urls in self.aodh_actions(given).items():
            spec[name] = urls
            if any(_is_ours(url) and "://127." in url for url in urls):
                step.note("Aodh cannot reach a URL on loopback: set HOTSEAT_SIGNAL_URL")
        rule = {f"{self.aodh_type}_rule": self.rule(given)}
        return spec | rule | {"name": step.name, "type": self.aodh_type}


def _is_ours(url: str) -> bool:
    return SignalPath.within(url) is not None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
