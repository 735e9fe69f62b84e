"""Hosts from CSV, as spreadsheets save it, turned into the maps that JSON would have given."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

from hotseat.diagnostics import InvalidInput, Location, Problems
from hotseat.inventory.columns import Column, column_of, read_columns, units_in, with_units
from hotseat.inventory.fields import TWO_READINGS
from hotseat.inventory.hosts import HOST_KEYS, PER_CLASS, SIZES
from hotseat.inventory.units import BadUnit, is_size, size_of, split_unit, worth

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_SUMS = re.compile(r"((grand |sub-?)?totals?|sum)( .*|:)?|.* total", re.IGNORECASE)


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
    columns = read_columns(header.cells, table.location, problems)
    problems.raise_errors()

    table["hosts"] = []
    try:
        for line, cells in _rows(text, header.delimiter):
            where = Location(file, line, source=text)
            is_remark = line < header.line or cells[0].startswith("#")
            if cells == header.cells:
                continue
            if units := units_in(columns, cells, is_remark=is_remark):
                earlier, columns = columns, with_units(columns, units, where, problems)
                if table["hosts"] and columns != earlier:
                    hint = "put them right under the header"
                    problems.error(where, "these units come after the first host", hint)
            elif is_remark:
                continue
            elif _SUMS.fullmatch(next(filter(None, cells))):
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
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BrokenRow(line, error) from error


def _find_header(text: str) -> _Header | None:
    """The first row that names two of a host's keys. It also shows which delimiter is in use."""
    for delimiter in _DELIMITERS:
        try:
            rows = (row for row in _rows(text[:65536], delimiter) if not row[1][0].startswith("#"))
            for line, cells in islice(rows, _ROWS_ABOVE_HEADER):
                if len({column_of(cell).key for cell in cells} & set(HOST_KEYS)) >= 2:
                    return _Header(delimiter, line, cells)
        except _BrokenRow:
            continue
    return None


def _host(
    columns: list[Column | None],
    cells: list[str],
    where: Location,
    delimiter: str,
    problems: Problems,
) -> Row:
    host = Row(where)
    for column, cell in zip(columns, cells, strict=False):
        if not column or not cell:
            continue
        key, resource_class = column.place
        value: Any = cell
        if key in PER_CLASS and cell.startswith("{"):
            value = _embedded_map(cell, where)
            if column.unit:
                problems.error(where, f"a map cannot take its column's unit {column.unit!r}")
        elif column.is_ratio:
            value = cell.replace(",", ".")
            value += "%" if column.is_percent and not value.endswith("%") else ""
        elif column.is_number:
            value = _amount(cell, column, delimiter, where, problems)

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


def _amount(
    cell: str, column: Column, delimiter: str, where: Location, problems: Problems
) -> int | str:
    """The number as JSON would have it, with the cell's own unit, or else its column's."""
    written, unit = (cell, None) if cell.isdecimal() else split_unit(cell)
    unit = unit or column.unit
    if unit is None:
        if column.needs_unit and (size := size_of(column.measures)):
            message = f"{cell!r} has no unit, and its column {column.heading!r} states none"
            problems.error(
                where, message, f"head it as '{column.heading} ({size.unit})' or the like"
            )
        return _count(written, delimiter, where, problems)
    # With no delimiter to go by, a single separator has two readings.
    may_be_decimal = _is_whole_as_decimal(written, unit, column)
    number = _count(written, None if may_be_decimal else delimiter, where, problems)
    return f"{number} {unit}" if is_size(unit) or written != cell else number


def _is_whole_as_decimal(written: str, unit: str, column: Column) -> bool:
    """`1.750 TiB` is a sound size in either reading, and `1.024 GB` only in one."""
    try:
        factor = worth(unit, column.measures) if TWO_READINGS.fullmatch(written) else 1
    except BadUnit:
        return False
    return factor > 1 and (Fraction(written.replace(",", ".")) * factor).denominator == 1


def _count(cell: str, delimiter: str | None, where: Location, problems: Problems) -> int | str:
    """A whole number as a locale spells it. Where commas are decimal, semicolons delimit."""
    if cell.isdecimal() and len(cell) < 20:
        return int(cell)
    grouping = "." if delimiter == ";" else ","
    if delimiter and re.fullmatch(
        rf"[1-9]\d{{0,2}}([\s'_\u2019{grouping}]\d{{3}})+([.,]0\d?)?", cell
    ):
        return re.sub(r"[.,]0\d?$|\D", "", cell)
    if TWO_READINGS.fullmatch(cell):
        digits = re.sub(r"\D", "", cell)
        message = f"{cell!r} could be {digits} or a decimal number"
        problems.error(where, message, "write it in digits alone")
        return digits
    return cell.replace(",", ".") if delimiter != "," else cell
