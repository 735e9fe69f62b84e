"""Maps and lists that remember where they were written."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from hotseat.diagnostics import Location
from hotseat.template.values import Path, Value

Mark: TypeAlias = int
"""A line and a column, from 0, packed into one number: a large file has a million of them."""

COLUMN_BITS = 28


@dataclass(slots=True, eq=False)
class Source:
    """One file's text, and what reading it brought to light."""

    file: str
    text: str
    spellings: dict[Mark, tuple[str, Value]] = field(default_factory=dict)
    """Bare words that YAML read as something else (`NO`, `22:22`), and what it made of them."""
    repeats: list[tuple[str, Mark, Mark]] = field(default_factory=list)
    """Keys that a map has twice: the key, the mark that lost and the mark that won."""
    secret_lines: set[int] = field(default_factory=set)

    def location(self, mark: Mark) -> Location:
        line, column = divmod(mark, 1 << COLUMN_BITS)
        text = "" if line in self.secret_lines else self.text
        return Location(self.file, line + 1, column + 1, text)

    def is_secret(self, mark: Mark) -> bool:
        return mark >> COLUMN_BITS in self.secret_lines


class MapNode(dict[str, Any]):
    __slots__ = ("mark", "marks", "source")
    source: Source
    mark: Mark
    marks: dict[str, tuple[Mark, Mark]]
    """For each key, where it and its value start."""


class ListNode(list[Any]):
    __slots__ = ("mark", "marks", "source")
    source: Source
    mark: Mark
    marks: list[Mark]


class Written:
    """Something else that was made from a map in a file, such as a function call."""

    __slots__ = ("node",)
    node: MapNode


def locate(node: Value, path: Path, fallback: Location, *, key: bool = False) -> Location:
    """Where the deepest part of `path` stands that a document or an expression has.

    That is the start of its value, or with `key` the key that names it. A map or a list that
    begins on a later line than its key is always found at the key.
    """
    found: tuple[Source, Mark] | None = None
    for step in path:
        if isinstance(node, MapNode) and isinstance(step, str) and step in node:
            key_mark, mark = node.marks[step]
            at_key = key or mark >> COLUMN_BITS != key_mark >> COLUMN_BITS
            found, node = (node.source, key_mark if at_key else mark), node[step]
        elif isinstance(node, ListNode) and isinstance(step, int) and 0 <= step < len(node):
            found, node = (node.source, node.marks[step]), node[step]
        else:
            break
    if found:
        return found[0].location(found[1])
    if isinstance(node, Written):
        node = node.node
    if isinstance(node, MapNode | ListNode) and not (path and fallback.line):
        return node.source.location(node.mark)
    return fallback


def spelling(node: Value, key: str | int) -> str | None:
    """How `node[key]` was written, if YAML read it as something else: `NO`, `0755`, `3.10`."""
    if isinstance(node, MapNode) and isinstance(key, str):
        mark = node.marks[key][1]
    elif isinstance(node, ListNode) and isinstance(key, int):
        mark = node.marks[key]
    else:
        return None
    return node.source.spellings.get(mark, (None,))[0]
