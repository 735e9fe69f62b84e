"""Wait conditions, and the handles that guests signal."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from hotseat.diagnostics import Severity
from hotseat.resources.base import Effect, Lookups, Properties, ResourceType
from hotseat.resources.record import Record, id_from
from hotseat.resources.registry import find_type
from hotseat.resources.signals.urls import URL, SignalPath
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import AllowedValues, Range
from hotseat.template.schema import INTEGER, NUMBER, STRING, Attribute, Finding, Property
from hotseat.template.values import Value

TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL")
REHEARSE = "--assume-signals rehearses without"
_SUCCESS, _FAILURE = "SUCCESS", "FAILURE"
_TOLD = "failures_told"
"""In a handle's data: how many signals it had when a FAILURE among them last failed a wait."""
_DATA = "Each signal's data by id, as JSON."
_MAX_REASON = 500
_TIMEOUT = (Range(1, 43200),)


def check_transport(properties: Properties) -> Iterable[Finding]:
    if properties.get("signal_transport") == "ZAQAR_SIGNAL":
        message = "ZAQAR_SIGNAL has no queue behind it: the guest is given a URL instead"
        yield Finding(["signal_transport"], message, severity=Severity.WARNING)


@dataclass(frozen=True, slots=True)
class Report:
    """What one signal says."""

    status: Value
    reason: Value
    data: Value


class Handle(ResourceType):
    """A URL that guests signal, for a wait condition."""

    name = "OS::Heat::WaitConditionHandle"
    takes_signals = True
    properties = {
        "signal_transport": Property(
            STRING,
            "All but NO_SIGNAL give a URL that takes POST and PUT.",
            default="TOKEN_SIGNAL",
            constraints=(AllowedValues((*TRANSPORTS, "TOKEN_SIGNAL")),),
        )
    }
    attributes = {
        "token": Attribute("For scripts that send one; the URL alone is enough.", secret=True),
        "endpoint": Attribute("The URL.", secret=True),
        "curl_cli": Attribute("A command that signals; add --data-binary JSON.", secret=True),
        "signal": Attribute("A map whose `alarm_url` is the URL.", secret=True),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return check_transport(properties)

    async def create(self, step: Step) -> None:
        if step.properties.get("signal_transport") == "NO_SIGNAL":
            step.record.attributes = {"signal": {}}
            return
        url = await step.signal_url()
        step.record.attributes = {
            "token": step.record.token,
            "endpoint": url,
            # Templates put it inside quotes of either kind, and the URL needs none. It has no
            # --retry-connrefused, since a curl before 7.52, as in CentOS 7, would refuse to run.
            "curl_cli": f"curl -i --retry 5 -X POST {url}",
            "signal": {"alarm_url": url},
        }

    def objection(self, details: Any) -> str | None:
        """Why this signal cannot be counted, if it cannot."""
        if details is not None and not isinstance(details, dict):
            return "a signal must be a JSON object"
        if _field(details, "status", _SUCCESS) not in (_SUCCESS, _FAILURE):
            return f"a signal's status must be {_SUCCESS} or {_FAILURE}"
        return None

    def counts_once(self, details: Any) -> bool:
        """Whether sending it again changes nothing."""
        has_id = _field(details, "id", _field(details, "UniqueId", None)) is not None
        return has_id and _field(details, "status", _SUCCESS) == _SUCCESS

    def reports(self, sent: Sequence[Any]) -> dict[str, Report]:
        """By id. A signal without one gets the next number, and a repeated id counts once."""
        reports: dict[str, Report] = {}
        for details in (one for one in sent if not self.objection(one)):
            number = len(reports) + 1
            reports[str(_field(details, "id", _field(details, "UniqueId", number)))] = Report(
                _field(details, "status", _SUCCESS),
                _field(details, "reason", f"Signal {number} received"),
                _field(details, "data", None),
            )
        return reports


def _field(details: Any, name: str, default: Value) -> Value:
    """Heat's spelling or CloudFormation's."""
    given = details if isinstance(details, dict) else {}
    value = given.get(name, given.get(name.capitalize()))
    return default if value is None else value


class CfnHandle(Handle):
    """A handle whose reference is its URL."""

    name = "AWS::CloudFormation::WaitConditionHandle"
    properties = {}
    attributes = {"show": Attribute(secret=True)}
    """Having a secret attribute keeps the reference out of plans."""

    def reference(self, record: Record) -> Value:
        return record.data.get(URL, record.physical_id)

    async def create(self, step: Step) -> None:
        await step.signal_url()


class UpdateHandle(CfnHandle):
    """A handle that is new after each change to the stack's files or parameters."""

    name = "OS::Heat::UpdateWaitConditionHandle"
    is_single_use = True


class SwiftHandle(Handle):
    """A handle whose reference is its URL, and which has a `curl_cli` too."""

    name = "OS::Heat::SwiftSignalHandle"
    properties = {}
    attributes = {name: Handle.attributes[name] for name in ("token", "endpoint", "curl_cli")}

    def reference(self, record: Record) -> Value:
        return record.data.get(URL, record.physical_id)


def handle_id(reference: Value) -> Value:
    """Some handles are referred to by their URL."""
    path = SignalPath.within(reference) if isinstance(reference, str) else None
    return id_from(path.token) if path else reference


class WaitCondition(ResourceType):
    """Complete once its handle has had enough signals. One that reports FAILURE fails it."""

    name = "OS::Heat::WaitCondition"
    properties = {
        "handle": Property(STRING, "The handle.", required=True),
        "timeout": Property(NUMBER, "Seconds to wait.", required=True, constraints=_TIMEOUT),
        "count": Property(
            INTEGER, "How many signals.", default=1, updatable=True, constraints=(Range(min=1),)
        ),
    }
    attributes = {"data": Attribute(_DATA, changes_with=("count",), reported=True)}
    spelling: ClassVar[tuple[str, str, str, str]] = ("handle", "timeout", "count", "data")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        name = self.spelling[0]
        handle = lookups.lookup(properties[name])
        kind = handle and find_type(handle.type)
        if handle and kind and not isinstance(kind, Handle) and not kind.takes_anything:
            yield Finding([name], f"{handle.address} is no wait condition handle")

    async def create(self, step: Step) -> None:
        reference, timeout, count = (step.properties[name] for name in self.spelling[:3])
        handle = step.lookup(handle_id(reference))
        kind = handle and find_type(handle.type)
        if handle is None or not isinstance(kind, Handle):
            raise ResourceFailed(
                f"its {self.spelling[0]} is no wait condition handle of this stack"
            )
        reports = await _await_reports(step, handle, kind, count, timeout)
        data = {signal_id: report.data for signal_id, report in reports.items()}
        step.record.attributes = {self.spelling[3]: json.dumps(data)}

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.create(step)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.NONE if name == self.spelling[1] else super().effect(name, old, new)


async def _await_reports(
    step: Step, handle: Record, kind: Handle, count: int, seconds: float
) -> dict[str, Report]:
    deadline, told = time.monotonic() + seconds, None
    sent = await step.signals(handle, 0, 0)
    while True:
        standing = _without_failures(sent, before=handle.data.get(_TOLD, 0))
        reports = kind.reports(standing)
        if failures := [str(r.reason) for r in reports.values() if r.status == _FAILURE]:
            handle.data[_TOLD] = len(sent)
            step.amend(handle)
            raise ResourceFailed(f"a signal reported FAILURE: {'; '.join(failures)[:_MAX_REASON]}")
        if len(reports) >= count:
            return reports
        if step.assume_signals:
            step.note(f"assuming {count - len(reports)} of {count} signals to {handle.address}")
            return kind.reports([*standing, *[None] * (count - len(reports))])
        progress = f"{len(reports)} of {count} signals to {handle.address} have come"
        if (left := deadline - time.monotonic()) <= 0:
            raise ResourceFailed(f"after {seconds:g} s only {progress}; {REHEARSE} them")
        seen = len(sent)
        with step.waiting(
            f"up to {left:.0f} s: {progress}; {REHEARSE} them", at_once=told != progress
        ):
            sent, told = await step.signals(handle, seen, left), progress
        for fault in filter(None, map(kind.objection, sent[seen:])):
            step.note(f"ignored: {fault}")


def _without_failures(sent: Sequence[Any], *, before: int) -> list[Any]:
    """A FAILURE fails one wait. Otherwise no later `up` could succeed, whatever was mended."""
    earlier = (one for one in sent[:before] if _field(one, "status", _SUCCESS) != _FAILURE)
    return [*earlier, *sent[before:]]


class SwiftSignal(WaitCondition):
    """A wait condition. Its signals need no Swift."""

    name = "OS::Heat::SwiftSignal"
    properties = WaitCondition.properties | {
        "count": Property(INTEGER, "How many signals.", default=1, constraints=(Range(1, 1000),))
    }


class CfnWaitCondition(WaitCondition):
    """A wait condition in CloudFormation's spelling."""

    name = "AWS::CloudFormation::WaitCondition"
    spelling = ("Handle", "Timeout", "Count", "Data")
    properties = {
        "Handle": WaitCondition.properties["handle"],
        "Timeout": Property(INTEGER, "Seconds to wait.", required=True, constraints=_TIMEOUT),
        "Count": WaitCondition.properties["count"],
    }
    attributes = {"Data": Attribute(_DATA, changes_with=("Count",), reported=True)}
