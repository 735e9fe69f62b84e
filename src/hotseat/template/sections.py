"""Reads the fixed parts of a file: maps with known keys, whose values have known kinds."""

from collections.abc import Collection, Iterator
from typing import Any

from hotseat.diagnostics import Code, Location, Problems, Severity, did_you_mean
from hotseat.template.positions import COLUMN_BITS, ListNode, MapNode, Source
from hotseat.template.values import Value, kind_of


def key_location(node: MapNode, key: str) -> Location:
    return node.source.location(node.marks[key][0])


def value_location(node: MapNode, key: str) -> Location:
    key_mark, mark = node.marks[key]
    return node.source.location(
        mark if mark >> COLUMN_BITS == key_mark >> COLUMN_BITS else key_mark
    )


def located_items(node: ListNode) -> Iterator[tuple[Value, Location]]:
    return zip(node, map(node.source.location, node.marks), strict=True)


def check_keys(
    node: MapNode,
    allowed: Collection[str],
    what: str,
    problems: Problems,
    severity: Severity = Severity.ERROR,
) -> None:
    for key in node:
        if key not in allowed:
            hint = did_you_mean(key, allowed) or f"the choices are {', '.join(allowed)}"
            at, code = key_location(node, key), Code.UNKNOWN_SECTION if what == "section" else None
            problems.add(severity, at, f"unknown {what} {key!r}", hint, code, str(key))


def field(node: MapNode, key: str, kind: type | tuple[type, ...], problems: Problems) -> Any:
    """`node[key]`, or None if it is absent, empty, or reported as being of another kind."""
    value = node.get(key)
    if value is None or isinstance(value, kind):
        return value
    wanted = " or ".join(kind_of(one()) for one in (kind if isinstance(kind, tuple) else (kind,)))
    problems.error(value_location(node, key), f"{key!r} must be {wanted}, not {kind_of(value)}")
    return None


def section(node: MapNode, key: str, problems: Problems) -> MapNode:
    """The map under `key`, which may be absent or empty."""
    found: MapNode | None = field(node, key, dict, problems) if node.get(key) else None
    return found or empty_map(node.source)


def empty_map(source: Source) -> MapNode:
    node = MapNode()
    node.source, node.mark, node.marks = source, 0, {}
    return node


def prose(node: MapNode, key: str) -> str | None:
    """A description or a label. Heat takes any value for one."""
    return None if node.get(key) is None else str(node[key])
