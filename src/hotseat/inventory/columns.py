"""What each column of a table of hosts holds, and in which unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from hotseat.diagnostics import Location, Problems, did_you_mean
from hotseat.inventory.fields import REMARKS
from hotseat.inventory.hosts import HOST_KEYS, PER_CLASS, SIZES
from hotseat.inventory.units import BadUnit, is_count, is_size, size_of, worth

_RATIOS = ("overcommit", "standby")
_RATIO_UNITS = ("%", "percent", "ratio", "factor", "share", "x")
_NESTED = re.compile(rf"({'|'.join(PER_CLASS)})[._:/]+(\w+)")
_BRACKETED = re.compile(r"(.+?) ?[(\[] ?(?:in )?([^()\[\]]+?) ?[)\]]", re.IGNORECASE)
_TRAILING = re.compile(r"(.+?)(?: in |[ _,/-]+)([a-z]{2,}|%)", re.IGNORECASE)
_HEADINGS = [*HOST_KEYS, *(f"{key}.{size}" for key in PER_CLASS[1:] for size in SIZES)]
_SYNONYMS = {"host": "name", "hostname": "name", "availability_zone": "zone"}
_WITHOUT_UNIT = dict.fromkeys(("ram", "memory", "mem"), "ram_mb") | {"disk": "disk_gb"}


@dataclass(frozen=True, slots=True)
class Column:
    heading: str
    key: str
    resource_class: str | None = None
    """Within the key: `used.vcpus`."""
    unit: str | None = None
    """That of a cell which has none, where the heading or a row of units states it."""
    needs_unit: bool = False
    """The heading is a word such as `RAM`, which implies none."""

    @property
    def place(self) -> tuple[str, str | None]:
        return self.key, self.resource_class

    @property
    def measures(self) -> str:
        return self.resource_class or self.key

    @property
    def is_ratio(self) -> bool:
        return self.key in _RATIOS

    @property
    def is_number(self) -> bool:
        return self.key in SIZES or self.key in PER_CLASS

    @property
    def is_percent(self) -> bool:
        return (self.unit or "").lower() in _RATIO_UNITS[:2]

    def knows(self, unit: str) -> bool:
        """Whether the word is a unit at all, if only of the wrong sort."""
        return is_size(unit) or is_count(unit, self.measures) or unit.lower() in _RATIO_UNITS


def column_of(heading: str) -> Column:
    whole = _named(heading, heading)
    for pattern in (_BRACKETED, _TRAILING):
        match = (
            pattern.fullmatch(" ".join(normalize("NFKC", heading).split()))
            if len(heading) < 100
            else None
        )
        if not match or not (column := _named(heading, match[1])).is_number:
            continue
        if whole.measures in SIZES and not whole.needs_unit:
            # The key `ram_mb` is only the column's name, and `RAM (MB)` states a unit.
            is_stated = size_of(whole.measures) and whole.measures not in heading.lower()
            return replace(whole, unit=match[2]) if is_stated and not whole.is_ratio else whole
        is_class = column.measures.isupper()  # Its own name may end like a unit.
        if pattern is _BRACKETED or (column.knows(match[2]) and not is_class):
            return replace(column, unit=match[2], needs_unit=False)
    return whole


def _named(heading: str, name: str) -> Column:
    words = re.sub(r"[\s()-]+", "_", name.lower()).strip("_")
    nested = _NESTED.fullmatch(words)
    last = nested[2] if nested else _SYNONYMS.get(words, words)
    size = _WITHOUT_UNIT.get(last, last)
    if not nested:
        return Column(heading, size, needs_unit=size != last)
    needs_unit = size != last and nested[1] not in _RATIOS
    return Column(heading, nested[1], size if size in SIZES else size.upper(), None, needs_unit)


def read_columns(
    headings: Sequence[str], where: Location, problems: Problems
) -> list[Column | None]:
    """None for a column that is passed over: spreadsheets hold more than an inventory needs."""
    given = list(map(column_of, headings))
    certain = {column.place for column in given if not _is_vague(column)}
    columns: list[Column | None] = []
    errors_before = problems.error_count
    for column in given:
        heading, is_read = column.heading, column.key in HOST_KEYS
        if _is_vague(column) and column.place in certain:
            is_read = False
            problems.warn(where, f"the column {heading!r} is not read")
        elif any(other and other.place == column.place for other in columns):
            problems.error(where, f"there are two columns {heading!r}")
        elif column.unit:
            _worth(column, column.unit, where, problems)
        elif not is_read and heading and column.key not in REMARKS:
            if hint := did_you_mean(column.key, _HEADINGS):
                problems.error(where, f"unknown column {heading!r}", hint)
            else:
                problems.warn(where, f"the column {heading!r} is not read")
        columns.append(column if is_read else None)
    if problems.error_count == errors_before:
        for key in ("name", *SIZES):
            if not any(column and column.place == (key, None) for column in columns):
                problems.error(where, f"there is no column {key!r}")
    return columns


def _is_vague(column: Column) -> bool:
    """Beside `disk_gb`, a column `Disk` or `Disk (model)` holds something else."""
    return column.needs_unit or bool(column.unit and not column.knows(column.unit))


def _worth(column: Column, unit: str, where: Location, problems: Problems) -> object:
    """Equal for units that mean the same. None, with an error, for one that does not fit."""
    try:
        if not column.is_ratio:
            return worth(unit, column.measures)
        if unit.lower() not in _RATIO_UNITS:
            raise BadUnit("it is a ratio", "give it without a unit, or in %")
    except BadUnit as bad:
        message = f"the column {column.heading!r} cannot be in {unit!r}: {bad.cause}"
        problems.error(where, message, bad.hint)
        return None
    return replace(column, unit=unit).is_percent


def units_in(
    columns: Sequence[Column | None], cells: Sequence[str], *, is_remark: bool
) -> dict[int, str]:
    """By column, if this is a row of units. A remark is one only if it plainly gives a size's."""
    units, name, all_known = {}, "", True
    for number, (column, cell) in enumerate(zip(columns, cells, strict=False)):
        if column and (column.is_number or column.key == "name"):
            if any(map(str.isdigit, cell)):
                return {}
            word = cell.strip("()[] -\u2013\u2014").removeprefix("in ")
            if not column.is_number:
                name = word
            elif word and not (number == 0 and word.startswith("#") and is_remark):
                units[number] = word
                all_known = all_known and column.knows(word)
    sizes = list(filter(is_size, units.values()))
    if is_remark:
        return units if all_known and any(len(unit) > 1 for unit in sizes) else {}
    return units if sizes or not name else {}


def with_units(
    columns: Sequence[Column | None], units: dict[int, str], where: Location, problems: Problems
) -> list[Column | None]:
    changed = list(columns)
    for number, unit in units.items():
        column = columns[number]
        assert column
        new = _worth(column, unit, where, problems)
        if new is None:
            changed[number] = replace(column, needs_unit=False)
        elif column.unit and new != _worth(column, column.unit, where, problems):
            message = f"the column {column.heading!r} is said to be in {column.unit} and in {unit}"
            problems.error(where, message)
        else:
            changed[number] = replace(column, unit=unit, needs_unit=False)
    return changed
