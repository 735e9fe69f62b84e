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
        line, column = mark >> COLUMN_BITS, mark & (1 << COLUMN_BITS) - 1
        text = "" if line in self.secret_lines else self.text
        return Location(self.file, line + 1, column + 1, text)

    def is_secret(self, mark: Mark) -> bool:
        return mark >> COLUMN_BITS in self.secret_lines


class MapNode(dict[str, Any]):
    __slots__ = ("mark", "marks", "plain", "source")
    source: Source
    plain: Value
    mark: Mark
    marks: dict[str, tuple[Mark, Mark]]
    """For each key, where it and its value start."""


class ListNode(list[Any]):
    __slots__ = ("mark", "marks", "plain", "source")
    source: Source
    plain: Value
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
    found = node.source.spellings.get(mark)
    return found[0] if found else None


def plain(value: Value) -> Value:
    """A document's value as ordinary maps and lists. The copy is shared: never change it."""
    if not isinstance(value, (MapNode, ListNode)):
        return value
    if not hasattr(value, "plain"):
        if isinstance(value, MapNode):
            value.plain = {key: plain(item) for key, item in value.items()}
        else:
            value.plain = [plain(item) for item in value]
    return value.plain


def conceal(node: MapNode, key: str) -> None:
    """Keep the lines on which `node[key]` is written out of every diagnostic."""
    source = node.source
    first = node.marks[key][0] >> COLUMN_BITS
    pending = [(node.marks[key][1], node[key])]
    source.secret_lines.add(first)
    while pending:
        mark, value = pending.pop()
        source.secret_lines.add(mark >> COLUMN_BITS)
        if isinstance(value, MapNode):
            source.secret_lines.update(at >> COLUMN_BITS for at, _ in value.marks.values())
            pending += [(value.marks[name][1], item) for name, item in value.items()]
        elif isinstance(value, ListNode):
            pending += zip(value.marks, value, strict=True)
    for repeated, lost, won in source.repeats:
        if repeated == key and won == node.marks[key][0]:
            source.secret_lines.add(lost >> COLUMN_BITS)
