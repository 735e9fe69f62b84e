"""Judges samples against a threshold, as Aodh does."""

import operator
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

METRIC = "metric:"
"""Before a metric's name, the feature that a site lacks when nothing feeds the metric."""
PROMETHEUS = "prometheus"

COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("le", "ge", "eq", "lt", "gt", "ne")
}
STATISTICS: Mapping[str, Callable[[Sequence[float]], float]] = {
    "mean": statistics.fmean,
    "avg": statistics.fmean,
    "median": statistics.median,
    "sum": sum,
    "min": min,
    "max": max,
    "count": len,
    "first": operator.itemgetter(0),
    "last": operator.itemgetter(-1),
}
RATE = "rate:"


class AlarmState(StrEnum):
    OK = "ok"
    ALARM = "alarm"
    UNKNOWN = "insufficient data"


@dataclass(frozen=True, slots=True)
class Sample:
    time: float
    value: float
    series: str = ""
    """A server's id, a Prometheus series' labels, or nothing for the stack as a whole."""


@dataclass(frozen=True, slots=True)
class Verdict:
    state: AlarmState
    reason: str


@dataclass(frozen=True, slots=True)
class Threshold:
    comparison: str
    limit: float
    statistic: str = "mean"
    period: float = 60
    periods: int = 1

    @property
    def span(self) -> float:
        """How many seconds back it looks. A rate needs the period before its first."""
        return self.period * (self.periods + self.statistic.startswith(RATE))

    def judge(self, samples: Iterable[Sample], now: float, state: AlarmState) -> Verdict:
        """Periods are counted back from `now`. The state changes only when all of them agree."""
        values = self._by_period(samples, now)
        if len(values) < self.periods:
            return Verdict(AlarmState.UNKNOWN, f"{len(values)} of {self.periods} periods have data")
        crossed = [self.is_crossed_by(value) for value in values]
        if len(set(crossed)) == 1 or state is AlarmState.UNKNOWN:
            state = AlarmState.ALARM if crossed[-1] else AlarmState.OK
        shown = ", ".join(f"{value:g}" for value in values[-5:])
        return Verdict(state, f"{self.statistic} {shown}, against {self.comparison} {self.limit:g}")

    def is_crossed_by(self, value: float) -> bool:
        return COMPARISONS[self.comparison](value, self.limit)

    def _by_period(self, samples: Iterable[Sample], now: float) -> list[float]:
        """Oldest first, of the periods that have data."""
        summarise = STATISTICS[self.statistic.removeprefix(RATE)]
        by_age: defaultdict[int, list[Sample]] = defaultdict(list)
        for sample in samples:
            by_age[int(max(now - sample.time, 0) // self.period)].append(sample)
        values = []
        for age in sorted((age for age in by_age if age < self.periods), reverse=True):
            if not self.statistic.startswith(RATE):
                values.append(summarise([sample.value for sample in by_age[age]]))
                continue
            # Series by series, or a server that joins would look like a fall in the counter.
            later, earlier = (_by_series(by_age.get(at, ())) for at in (age, age + 1))
            both = later.keys() & earlier.keys()
            if rises := [summarise(later[one]) - summarise(earlier[one]) for one in both]:
                values.append(statistics.fmean(rises))
        return values


def _by_series(samples: Iterable[Sample]) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for sample in samples:
        found.setdefault(sample.series, []).append(sample.value)
    return found
