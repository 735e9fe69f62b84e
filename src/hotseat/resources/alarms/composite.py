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
from hotseat.template.values import Value, is_known

_RULE = "composite_rule"
_RULES = (_RULE, "rules")
_JOINT = {
    "operator": Property(STRING, required=True, updatable=True, constraints=one_of("or", "and")),
    "rules": Property(
        LIST,
        "Each is a threshold with its `type`, or a list of rules under `and` or `or`.",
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
        known = filter(is_known, _leaves(properties[_RULE]))
        if all(isinstance(rule, dict) and "type" in rule for rule in known):
            return super().check(properties, lookups)
        return [Finding(_RULES, "a rule needs a type, or a list of rules under `and` or `or`")]

    def check_own(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for rule in filter(is_known, _leaves(properties[_RULE])):
            if str(rule["type"]) not in _LEAVES:
                yield Finding(_RULES, f"without Aodh, a rule's type is one of {', '.join(_LEAVES)}")
                continue
            findings: list[Finding] = []
            alarm, given = _as_alarm(rule, findings)
            yield from (replace(f, path=_RULES) for f in findings or alarm.check(given, lookups))

    def metrics(self, properties: Properties) -> Mapping[str, float]:
        spans: dict[str, float] = {}
        for rule in _leaves(properties[_RULE]):
            alarm, given = _as_alarm(rule, [])
            spans |= {name: max(n, spans.get(name, 0)) for name, n in alarm.metrics(given).items()}
        return spans

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        return _judge(properties[_RULE], readings)


def _joint(rule: Value) -> tuple[str, list[Any]] | None:
    """Its operator and its rules. The outermost has Heat's form, and those within have Aodh's."""
    if not isinstance(rule, dict):
        return None
    for operator in ("or", "and"):
        rules = rule.get("rules") if rule.get("operator") == operator else rule.get(operator)
        if isinstance(rules, list) and rules:
            return operator, rules
    return None


def _leaves(rule: Value) -> Iterator[Any]:
    if joint := _joint(rule):
        for inner in joint[1]:
            yield from _leaves(inner)
    else:
        yield rule


def _for_aodh(rule: Properties) -> dict[str, Any]:
    joint = _joint(rule)
    return {joint[0]: list(map(_for_aodh, joint[1]))} if joint else dict(rule)


def _as_alarm(rule: Properties, findings: list[Finding]) -> tuple[Alarm, Properties]:
    alarm = _LEAVES[rule["type"]]
    given = {name: value for name, value in rule.items() if name != "type"}
    return alarm, check_properties(alarm.properties, given, findings)


def _judge(rule: Properties, readings: Readings) -> Verdict:
    """A threshold with too few samples decides nothing."""
    if not (joint := _joint(rule)):
        alarm, given = _as_alarm(rule, [])
        return alarm.judge(given, readings, AlarmState.UNKNOWN)
    verdicts = [_judge(inner, readings) for inner in joint[1]]
    strongest_first = [AlarmState.ALARM, AlarmState.UNKNOWN, AlarmState.OK]
    choose = min if joint[0] == "or" else max
    state = choose((one.state for one in verdicts), key=strongest_first.index)
    return Verdict(state, "; ".join(one.reason for one in verdicts if one.state is state))
