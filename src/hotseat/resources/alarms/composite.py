"""`OS::Aodh::CompositeAlarm`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from hotseat.resources.alarms import thresholds
from hotseat.resources.alarms.alarm import COMMON, Alarm, Readings
from hotseat.resources.alarms.samples import AlarmState, Verdict
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.shorthand import one_of
from hotseat.template.constraints import Length
from hotseat.template.properties import check_properties
from hotseat.template.schema import LIST, MAP, STRING, Finding, Property
from hotseat.template.values import Path, Value, is_known

_RULE = "composite_rule"
_JOINT = {
    "operator": Property(STRING, required=True, updatable=True, constraints=one_of("or", "and")),
    "rules": Property(
        LIST,
        "Each is another such map, or a threshold with its `type`.",
        required=True,
        updatable=True,
        constraints=(Length(min=2),),
    ),
}
_LEAVES = {
    one.aodh_type: one()
    for one in (
        *(thresholds.MeterAlarm, thresholds.ResourceAlarm),
        *(thresholds.ResourcesAlarm, thresholds.MetricsAlarm),
    )
}


class CompositeAlarm(Alarm):
    """On several thresholds, of which all or any must be crossed."""

    name = "OS::Aodh::CompositeAlarm"
    aodh_type = "composite"
    properties = COMMON | {_RULE: Property(MAP, required=True, updatable=True, keys=_JOINT)}

    def rule(self, properties: Properties) -> dict[str, Any]:
        return _for_aodh(properties[_RULE])

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for path, rule in _leaves(properties[_RULE], [_RULE]):
            if is_known(rule) and not (isinstance(rule, dict) and "type" in rule):
                yield Finding(path, "a rule needs a type, or an operator and a list of rules")
                return
        yield from super().check(properties, lookups)

    def check_own(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for path, rule in filter(
            lambda leaf: is_known(leaf[1]), _leaves(properties[_RULE], [_RULE])
        ):
            if str(rule["type"]) not in _LEAVES:
                yield Finding(path, f"without Aodh, a rule's type is one of {', '.join(_LEAVES)}")
                continue
            findings: list[Finding] = []
            alarm, given = _as_alarm(rule, findings)
            yield from (replace(one, path=path) for one in findings or alarm.check(given, lookups))

    def metrics(self, properties: Properties) -> Mapping[str, float]:
        spans: dict[str, float] = {}
        for _, rule in _leaves(properties[_RULE], []):
            alarm, given = _as_alarm(rule, [])
            spans |= {name: max(n, spans.get(name, 0)) for name, n in alarm.metrics(given).items()}
        return spans

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        return _judge(properties[_RULE], readings)


def _is_joint(rule: Value) -> bool:
    has_operator = isinstance(rule, dict) and rule.get("operator") in ("or", "and")
    return has_operator and isinstance(rule.get("rules"), list)


def _leaves(rule: Value, path: Path) -> Iterator[tuple[Path, Any]]:
    if not _is_joint(rule):
        yield path, rule
        return
    for at, inner in enumerate(rule["rules"]):
        yield from _leaves(inner, [*path, "rules", at])


def _for_aodh(rule: Properties) -> dict[str, Any]:
    return (
        {rule["operator"]: list(map(_for_aodh, rule["rules"]))} if _is_joint(rule) else dict(rule)
    )


def _as_alarm(rule: Properties, findings: list[Finding]) -> tuple[Alarm, Properties]:
    alarm = _LEAVES[rule["type"]]
    given = {name: value for name, value in rule.items() if name != "type"}
    return alarm, check_properties(alarm.properties, given, findings)


def _judge(rule: Properties, readings: Readings) -> Verdict:
    """A threshold with too few samples decides nothing."""
    if not _is_joint(rule):
        alarm, given = _as_alarm(rule, [])
        return alarm.judge(given, readings, AlarmState.UNKNOWN)
    verdicts = [_judge(inner, readings) for inner in rule["rules"]]
    strongest_first = [AlarmState.ALARM, AlarmState.UNKNOWN, AlarmState.OK]
    choose = min if rule["operator"] == "or" else max
    state = choose((one.state for one in verdicts), key=strongest_first.index)
    return Verdict(state, "; ".join(one.reason for one in verdicts if one.state is state))
