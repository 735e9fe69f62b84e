"""Cron expressions of five fields, for schedules and for an alarm's time constraints."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Self

_FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 7, "sun mon tue wed thu fri sat"),
)
_WORDS = {
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@hourly": "0 * * * *",
}
_PART = re.compile(r"(?:[*?]|(\w{1,3})(?:-(\w{1,3}))?)(?:/([1-9]\d?))?")
_FURTHEST_BACK = 32 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Cron:
    fields: tuple[frozenset[int], ...]
    either_day: bool
    """Where both the day of the month and the weekday are given, one of them is enough."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        written = _WORDS.get(text.strip().lower(), text).lower().split()
        if len(written) != len(_FIELDS):
            raise ValueError(f"a cron expression has five fields, and {text!r} has {len(written)}")
        fields = tuple(_values(one, *limits) for one, limits in zip(written, _FIELDS, strict=True))
        return cls(fields, written[2][0] not in "*?" and written[4][0] not in "*?")

    def fires(self, after: float, until: float, zone: tzinfo) -> bool:
        """Whether it names a minute that begins after `after`, and no later than `until`."""
        first = int(max(after, until - _FURTHEST_BACK) // 60) + 1
        minutes = range(int(until // 60), first - 1, -1)
        return any(self._names(datetime.fromtimestamp(60 * minute, zone)) for minute in minutes)

    def _names(self, at: datetime) -> bool:
        minutes, hours, days, months, weekdays = self.fields
        day = (at.day in days, not weekdays.isdisjoint((at.isoweekday(), at.isoweekday() % 7)))
        on_the_day = any(day) if self.either_day else all(day)
        return on_the_day and at.minute in minutes and at.hour in hours and at.month in months


def _values(field: str, low: int, high: int, names: str) -> frozenset[int]:
    numbers = {name: number for number, name in enumerate(names.split(), low)}
    numbers |= {f"{n:0{width}}": n for n in range(low, high + 1) for width in (1, 2)}
    values: set[int] = set()
    for part in field.split(","):
        found = _PART.fullmatch(part)
        first, last, step = found.groups() if found else ("", "", "")
        start = low if first is None else numbers.get(first)
        stop = numbers.get(last) if last else high if first is None or step else start
        if start is None or stop is None or start > stop:
            raise ValueError(f"{part!r} is no value, range or step between {low} and {high}")
        values.update(range(start, stop + 1, int(step or 1)))
    return frozenset(values)
