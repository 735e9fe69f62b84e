"""Alarms that compare a metric with a threshold."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources.alarms.alarm import COMMON, Alarm, Readings
from hotseat.resources.alarms.samples import (
    COMPARISONS,
    METRIC,
    PROMETHEUS,
    RATE,
    STATISTICS,
    AlarmState,
    Threshold,
    Verdict,
)
from hotseat.resources.alarms.selection import (
    Filter,
    facts_of,
    filter_of,
    metadata_field,
    parse_filter,
)
from hotseat.resources.base import Lookups, Properties
from hotseat.template.constraints import AllowedValues
from hotseat.template.schema import INTEGER, LIST, MAP, NUMBER, STRING, Finding, Property
from hotseat.template.values import Value, is_known

_DROPPED = "cpu_util"
_OPERATOR = Property(STRING, constraints=(AllowedValues(tuple(COMPARISONS)),))
_LIMIT = {
    "comparison_operator": replace(_OPERATOR, description="By default, eq.", updatable=True),
    "threshold": Property(NUMBER, required=True, updatable=True),
}
_PERIODS = {"evaluation_periods": Property(INTEGER, "How many must agree.", updatable=True)}
_PERIOD = Property(INTEGER, "A period's seconds. By default, 60.", updatable=True)
_GNOCCHI = {
    **COMMON,
    **_LIMIT,
    **_PERIODS,
    "aggregation_method": Property(STRING, "Such as mean, max or rate:mean.", updatable=True),
    "granularity": _PERIOD,
}
_NEEDED = Property(STRING, required=True, updatable=True)


class ThresholdAlarm(Alarm):
    spelling: ClassVar[tuple[str, str, str]] = ("metric", "aggregation_method", "granularity")

    def selection(self, properties: Properties) -> Filter:
        """The servers whose samples count. Those of no server always do. Raises ValueError."""
        return filter_of({})

    def metrics(self, properties: Properties) -> Mapping[str, float]:
        return dict.fromkeys(self._names(properties), self._threshold(properties).span)

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        selects = self.selection(properties)

        def counts(series: str) -> bool:
            if not series or series.startswith("{"):
                return True
            server = readings.server(series)
            return server is not None and selects(facts_of(server))

        names = self._names(properties)
        samples = [one for name in names for one in readings.samples(name) if counts(one.series)]
        samples.sort(key=lambda sample: sample.time)
        verdict = self._threshold(properties).judge(samples, readings.now, state)
        return replace(verdict, reason=f"{', '.join(names)}: {verdict.reason}")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name in (self.spelling[2], "evaluation_periods"):
            if isinstance(value := properties.get(name), int) and value < 1:
                yield Finding([name], f"{name} must be at least 1")
        if _DROPPED in self._names(properties) and not lookups.lacks(Kind.ALARM):
            message = f"the metric {_DROPPED!r} has no source: Ceilometer dropped it in Stein"
            hint = "unless your cloud still feeds it, use `cpu` with rate:mean, in nanoseconds"
            yield Finding([self.spelling[0]], message, hint, Severity.WARNING)
        yield from super().check(properties, lookups)

    def check_own(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        metric, method, _ = self.spelling
        for name in self._names(properties):
            if why := lookups.lacks(f"{METRIC}{name}"):
                hint = "feed it with `hotseat metric push` or `hotseat metric source`"
                yield Finding([metric], f"{why}, so this alarm cannot fire", hint, Severity.WARNING)
        watched = properties.get("resource_type")
        if isinstance(watched, str) and watched not in ("instance", "generic"):
            message = f"resource_type {watched!r} has no effect: without Aodh, servers are selected"
            yield Finding(["resource_type"], message, severity=Severity.WARNING)
        statistic = properties.get(method)
        if isinstance(statistic, str) and statistic.removeprefix(RATE) not in STATISTICS:
            hint = f"use {', '.join(STATISTICS)}, or one of them after {RATE}"
            yield Finding([method], f"without Aodh, {statistic!r} is not supported", hint)
        if is_known([properties.get(n) for n in ("query", "matching_metadata", "resource_id")]):
            try:
                self.selection(properties)
            except ValueError as error:
                yield Finding(["query"], f"query: {error}")

    def _names(self, properties: Properties) -> list[str]:
        given: Value = properties[self.spelling[0]]
        listed = given if isinstance(given, list) else [given]
        return [str(name) for name in listed if is_known(name)]

    def _threshold(self, properties: Properties) -> Threshold:
        return Threshold(
            properties.get("comparison_operator", "eq"),
            properties["threshold"],
            properties.get(self.spelling[1], "mean"),
            properties.get(self.spelling[2], 60),
            properties.get("evaluation_periods", 1),
        )


class ResourcesAlarm(ThresholdAlarm):
    """On one metric of all the servers that a query selects."""

    name = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    aodh_type = "gnocchi_aggregation_by_resources_threshold"
    properties = _GNOCCHI | dict.fromkeys(("metric", "query", "resource_type"), _NEEDED)

    def selection(self, properties: Properties) -> Filter:
        return parse_filter(properties["query"])


class ResourceAlarm(ThresholdAlarm):
    """On one metric of one server."""

    name = "OS::Aodh::GnocchiResourcesAlarm"
    aodh_type = "gnocchi_resources_threshold"
    properties = _GNOCCHI | dict.fromkeys(("metric", "resource_id", "resource_type"), _NEEDED)

    def selection(self, properties: Properties) -> Filter:
        return filter_of({"=": {"id": properties["resource_id"]}})


class MetricsAlarm(ThresholdAlarm):
    """On several metrics together."""

    name = "OS::Aodh::GnocchiAggregationByMetricsAlarm"
    aodh_type = "gnocchi_aggregation_by_metrics_threshold"
    spelling = ("metrics", "aggregation_method", "granularity")
    properties = _GNOCCHI | {"metrics": Property(LIST, required=True, updatable=True)}


class MeterAlarm(ThresholdAlarm):
    """On a Ceilometer meter. `OS::Ceilometer::Alarm` is this type."""

    name = "OS::Aodh::Alarm"
    aodh_type = "threshold"
    is_gone_from_aodh = True
    spelling = ("meter_name", "statistic", "period")
    _TERM = {
        "field": Property(STRING),
        "op": _OPERATOR,
        "value": Property(STRING),
        "type": Property(
            STRING,
            default="string",
            constraints=(AllowedValues(("integer", "float", "string", "boolean", "datetime")),),
        ),
    }
    properties = {
        **COMMON,
        **_LIMIT,
        **_PERIODS,
        "meter_name": Property(STRING, required=True),
        "period": _PERIOD,
        "statistic": Property(
            STRING,
            updatable=True,
            constraints=(AllowedValues(("count", "avg", "sum", "min", "max")),),
        ),
        "matching_metadata": Property(MAP, "Of the servers.", default={}, updatable=True),
        "query": Property(LIST, updatable=True, items=Property(MAP, keys=_TERM)),
    }

    def rule(self, properties: Properties) -> dict[str, Any]:
        rule = super().rule(properties)
        matching = rule.pop("matching_metadata")
        terms = [
            {"field": metadata_field(key), "op": "eq", "value": str(value)}
            for key, value in matching.items()
        ]
        return rule | {"query": [*rule.get("query", ()), *terms]}

    def selection(self, properties: Properties) -> Filter:
        terms = self.rule(properties)["query"]
        tests = [{t.get("op", "eq"): {t.get("field", ""): t.get("value")}} for t in terms]
        return filter_of({"and": tests})


class PrometheusAlarm(Alarm):
    """In alarm while every series that a query gives is across the threshold."""

    name = "OS::Aodh::PrometheusAlarm"
    aodh_type = "prometheus"
    properties = COMMON | _LIMIT | {"query": _NEEDED}

    def check_own(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if why := lookups.lacks(PROMETHEUS):
            message = f"the query has no source, so this alarm cannot fire: {why}"
            yield Finding(["query"], message, severity=Severity.WARNING)

    def judge(self, properties: Properties, readings: Readings, state: AlarmState) -> Verdict:
        values = [sample.value for sample in readings.prometheus(properties["query"])]
        if not values:
            return Verdict(AlarmState.UNKNOWN, "the query gives nothing")
        limit = Threshold(properties.get("comparison_operator", "eq"), properties["threshold"])
        crossed = sum(map(limit.is_crossed_by, values))
        reason = f"{crossed} of {len(values)} series are {limit.comparison} {limit.limit:g}"
        if 0 < crossed < len(values):
            return Verdict(AlarmState.OK if state is AlarmState.UNKNOWN else state, reason)
        return Verdict(AlarmState.ALARM if crossed else AlarmState.OK, reason)
