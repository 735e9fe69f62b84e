"""Hosts from CSV, as spreadsheets save it, turned into the maps that JSON would have given."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from hotseat.diagnostics import InvalidInput, Location, Problems, did_you_mean
from hotseat.inventory.fields import REMARKS
from hotseat.inventory.hosts import HOST_KEYS, PER_CLASS, SIZES

_Column: TypeAlias = tuple[str, str | None]
"""A host's key, and the resource class within it: `used.vcpus`."""

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_RATIOS = ("overcommit", "standby")
_NESTED = re.compile(rf"({'|'.join(PER_CLASS)})[._:/]+(\w+)")
_SUMS = re.compile(r"((grand |sub-?)?totals?|sum)( .*|:)?|.* total", re.IGNORECASE)
_HEADINGS = [*HOST_KEYS, *(f"{key}.{size}" for key in PER_CLASS[1:] for size in SIZES)]
_SYNONYMS = {"host": "name", "hostname": "name", "availability_zone": "zone"}


class Row(dict[str, Any]):
    """A host's keys, or those of one of its sections, with the line that they came from."""

    def __init__(self, location: Location) -> None:
        self.location = location


@dataclass(frozen=True, slots=True)
class _Header:
    delimiter: str
    line: int
    cells: list[str]


def is_table(text: str) -> bool:
    return _find_header(text) is not None


def locate_cell(container: Any, key: Any) -> Location:
    row: Row = container[key] if isinstance(container, list) else container
    return row.location


def read_table(text: str, file: str, problems: Problems) -> Row:
    header = _find_header(text)
    if header is None:
        raise InvalidInput.because(
            "no row names the columns",
            Location(file, 1, source=text),
            f"begin with one such as name,rack,{','.join(SIZES)}",
        )
    table = Row(Location(file, header.line, source=text))
    columns = _columns(header, table.location, problems)
    problems.raise_errors()

    table["hosts"] = []
    try:
        for line, cells in _rows(text, header.delimiter):
            if line <= header.line or cells == header.cells:
                continue
            where = Location(file, line, source=text)
            if _SUMS.fullmatch(next(filter(None, cells))):
                problems.notice(where, "this row holds sums, and is not read as a host")
            elif len(cells) > len(columns):
                message = f"this row has {len(cells)} cells, and the header has {len(columns)}"
                hint = f"put a value that holds {header.delimiter!r} in double quotes"
                problems.error(where, message, hint)
            else:
                table["hosts"].append(_host(columns, cells, where, header.delimiter, problems))
    except _BrokenRow as broken:
        problems.error(Location(file, broken.line, source=text), f"broken CSV: {broken.cause}")
    return table


@dataclass
class _BrokenRow(Exception):
    line: int
    cause: csv.Error


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that says something, with its first line, and without empty cells at its end."""
    # Strict, or a quote that is never closed would swallow the hosts below it.
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("#"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BrokenRow(line, error) from error


def _find_header(text: str) -> _Header | None:
    """The first row that names two of a host's keys. It also shows which delimiter is in use."""
    for delimiter in _DELIMITERS:
        try:
            for line, cells in islice(_rows(text[:65536], delimiter), _ROWS_ABOVE_HEADER):
                if len({_column(cell)[0] for cell in cells} & set(HOST_KEYS)) >= 2:
                    return _Header(delimiter, line, cells)
        except _BrokenRow:
            continue
    return None


def _column(heading: str) -> _Column:
    words = re.sub(r"[\s()-]+", "_", heading.lower()).strip("_")
    if nested := _NESTED.fullmatch(words):
        return nested[1], nested[2] if nested[2] in SIZES else nested[2].upper()
    return _SYNONYMS.get(words, words), None


def _columns(header: _Header, where: Location, problems: Problems) -> list[_Column | None]:
    """None for a column that is passed over: spreadsheets hold more than an inventory needs."""
    columns: list[_Column | None] = []
    errors_before = problems.error_count
    for heading in header.cells:
        column = _column(heading)
        if column in columns:
            problems.error(where, f"there are two columns {heading!r}")
        elif column[0] not in HOST_KEYS and heading and column[0] not in REMARKS:
            if hint := did_you_mean(column[0], _HEADINGS):
                problems.error(where, f"unknown column {heading!r}", hint)
            else:
                problems.warn(where, f"the column {heading!r} is not read")
        columns.append(column if column[0] in HOST_KEYS else None)
    if problems.error_count == errors_before:
        for key in ("name", *SIZES):
            if (key, None) not in columns:
                problems.error(where, f"there is no column {key!r}")
    return columns


def _host(
    columns: list[_Column | None],
    cells: list[str],
    where: Location,
    delimiter: str,
    problems: Problems,
) -> Row:
    host = Row(where)
    for column, cell in zip(columns, cells, strict=False):
        if not column or not cell:
            continue
        key, resource_class = column
        value: Any = cell
        if key in PER_CLASS and cell.startswith("{"):
            value = _embedded_map(cell, where)
        elif key in _RATIOS:
            value = cell.replace(",", ".")
        elif key in SIZES or key in PER_CLASS:
            value = _count(cell, delimiter, where, problems)

        if resource_class is None:
            host[key] = value
        elif isinstance(section := host.setdefault(key, Row(where)), Row):
            section[resource_class] = value
        else:
            problems.error(where, f"{key} is given both whole and for {resource_class}")
    return host


def _embedded_map(cell: str, where: Location) -> Row | str:
    """A cell such as `{"vcpus": 4}`, as scripts write a nested map. If it is none, the text."""
    section = Row(where)
    try:
        section.update(json.loads(cell.replace("'", '"')))
    except (ValueError, RecursionError):
        return cell
    return section


def _count(cell: str, delimiter: str, where: Location, problems: Problems) -> int | str:
    """A whole number as a locale spells it. Where commas are decimal, semicolons delimit."""
    if cell.isdecimal() and len(cell) < 20:
        return int(cell)
    grouping = "." if delimiter == ";" else ","
    if re.fullmatch(rf"[1-9]\d{{0,2}}([\s'_\u2019{grouping}]\d{{3}})+([.,]0\d?)?", cell):
        return re.sub(r"[.,]0\d?$|\D", "", cell)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        digits = re.sub(r"\D", "", cell)
        message = f"{cell!r} could be {digits} or a decimal number"
        problems.error(where, message, "write it in digits alone")
        return digits
    return cell.replace(",", ".") if delimiter != "," else cell
