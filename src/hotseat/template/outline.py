"""Reads the outline of ordinary block YAML a line at a time, and equal lines only once.

It knows only dashes, bare keys, bare values and `{function: name}`. Any other value goes to the
YAML library, as a fragment that holds just its entry. It reports nothing: at a mistake, an anchor
or an unusual key it raises `Irregular`, and the library must read the whole file.
"""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import Any, TypeAlias

from hotseat.template import limits
from hotseat.template.positions import COLUMN_BITS, ListNode, MapNode, Mark, Source
from hotseat.template.scalars import misleads, read_plain
from hotseat.template.values import Value, extent

_LINE = re.compile(
    r"""
    ([ ]*+) ((?:-(?:[ ]++|\Z))*+)
    (?: ([A-Za-z_](?:[\w./-]|:(?=[\w:])){0,200}+) : (?:[ ]++|\Z) )?+
    (?:
        ([\w/] (?:[!-9;-~]++ | :(?=[!-~]) | [ ]++(?=[!"$-~]))*+)?+
        [ ]*+ (?:(?<![^ ])\#[\t -~\xa0-\ud7ff]*+)?+ \Z
        | (.)
    )
    """,
    re.ASCII | re.VERBOSE,
)
"""Indentation, dashes, a key, and then a bare value or the first character of another."""
_WORD = r"[A-Za-z_][\w.-]{0,200}+"
_CALL = re.compile(
    rf"{{ *({_WORD}): +(?:({_WORD})|(\[ *{_WORD}(?:, *{_WORD})* *\])) *}} *", re.ASCII
)
"""`{get_param: size}` or `{get_attr: [server, name]}`."""
_BLOCK_HEADER = re.compile(r"[|>][-+0-9]*\s*(#.*)?$")
_EXPLICIT_KEY = re.compile(r"^[ :-]*\?(\s|$)", re.MULTILINE)
"""If it has no value, the library places the null at whatever follows the fragment."""
_UNCOUNTED = "\x85\u2028\u2029\ufeff"
"""The library counts lines or columns differently after these."""
_SAMPLE_LINES = 10_000
_DEEPEST = limits.DEPTH // 2 - 1
"""For the outline and for a fragment, so that together they are within the limit."""


class Irregular(Exception):
    pass


class _Form(Enum):
    SCALAR = auto()
    OPEN = auto()
    """Nothing follows the key or the dash: the value is what comes next, or else null."""
    COLLECTION = auto()
    SPANNING = auto()
    """It needs the lines below, or has a spelling to note: it is read anew each time."""


_Entry: TypeAlias = tuple[int, str | None, _Form, Value, Mark]
"""The column of a key or a dash; the key; the form of its value, the value, and where that starts.

Marks count from the entry's own line, so lines that are written alike are read once.
"""


def is_repetitive(text: str) -> bool:
    """As large templates are. Where most lines differ, the library alone is the quicker."""
    lines = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    return len(set(lines)) < len(lines) / 3


def read_outline(source: Source, read_fragment: Callable[[Source], Value]) -> Value:
    """Raises Irregular, as `read_fragment` must for what it cannot read or what has an anchor."""
    if any(character in source.text for character in _UNCOUNTED):
        raise Irregular
    reader = _Reader(source, read_fragment)
    document = reader.read()
    source.spellings.update(reader.spellings)
    return document


class _Reader:
    def __init__(self, source: Source, read_fragment: Callable[[Source], Value]) -> None:
        self.source, self.read_fragment = source, read_fragment
        self.lines = source.text.split("\n")
        self.spellings: dict[Mark, tuple[str, Value]] = {}

    def read(self) -> Value:
        """One loop with its state in local names, since a call for each line doubles the cost."""
        source, known = self.source, dict[str, list[_Entry] | None]()
        scalar, opening, collection = _Form.SCALAR, _Form.OPEN, _Form.COLLECTION
        root = ListNode([None])
        root.marks = [0]
        node: Any = root
        indent, is_open = -1, True
        outer: list[tuple[Any, int]] = []
        last_key: Any = None
        last_line = key_mark = 0
        numbered = islice(enumerate(self.lines), self._start(), None)
        for number, text in numbered:
            if (entries := known.get(text)) is None:
                entries = known[text] = self._entries(text)
            if entries is None or (entries and not is_open and entries[0][0] > indent):
                self._read_on(node, last_key, indent, last_line, number, numbered)
                is_open = False
                continue
            line = number << COLUMN_BITS
            for column, key, form, value, start in entries:
                mark = line + column
                # A list may stand in the same column as its key.
                if is_open and (
                    column > indent or (column == indent and key is None and last_key is not None)
                ):
                    inner: Any = ListNode() if key is None else MapNode()
                    inner.source, inner.mark = source, mark
                    inner.marks = [] if key is None else {}
                    if last_key is None:
                        node[-1], node.marks[-1] = inner, mark
                    else:
                        node[last_key], node.marks[last_key] = inner, (key_mark, mark)
                    outer.append((node, indent))
                    node, indent = inner, column
                    if len(outer) > _DEEPEST:
                        raise Irregular
                else:
                    while column < indent:
                        node, indent = outer.pop()
                    if key is not None and outer and outer[-1][1] == column:
                        node, indent = outer.pop()
                    if column != indent or (key is None) != (type(node) is ListNode):
                        raise Irregular
                if form is collection:
                    value = self._moved(value, line)
                if key is None:
                    node.append(value)
                    node.marks.append(line + start)
                elif key in node:
                    raise Irregular
                else:
                    node[key] = value
                    node.marks[key] = mark, line + start
                last_key, key_mark, last_line, is_open = key, mark, number, form is opening
                if not (is_open or form is scalar or form is collection):
                    self._read_on(node, key, indent, number, number, numbered)
        return root[0]

    def _start(self) -> int:
        """The first line after the `---` that may begin the document."""
        for number, text in enumerate(self.lines):
            if self._entries(text) != []:
                return number + 1 if text == "---" else number
        return 0

    def _entries(self, text: str) -> list[_Entry] | None:
        """None if the line has neither a dash nor a bare key, and is no comment."""
        found = _LINE.match(text)
        assert found
        spaces, dashes, key, word, other = found.groups()
        entries: list[_Entry] = []
        column = len(spaces)
        if dashes:
            columns = [at for at, sign in enumerate(dashes, column) if sign == "-"]
            entries = [(at, None, _Form.OPEN, None, at + 1) for at in columns]
            column = entries.pop()[0] if key is None else column + len(dashes)
        elif key is None:
            return None if word or other else entries
        if key and read_plain(key) is not key:
            return None
        if word:
            value = read_plain(word)
            form = _Form.SPANNING if value is not word and misleads(word, value) else _Form.SCALAR
            entries.append((column, key, form, value, found.start(4)))
        elif other == "{" and (call := _simple_call(text, found.start(5))):
            entries.append((column, key, _Form.COLLECTION, call, call.mark))
        elif other:
            entries.append((column, key, *self._within_line(text, column)))
        else:
            entries.append((column, key, _Form.OPEN, None, column + len(key or "") + 1))
        return entries

    def _within_line(self, text: str, column: int) -> tuple[_Form, Value, Mark]:
        if not _BLOCK_HEADER.search(text):
            try:
                value, start, fragment = self._fragment(text, column)
            except Irregular:
                return _Form.SPANNING, None, 0
            if not fragment.spellings:
                is_collection = isinstance(value, dict | list)
                return _Form.COLLECTION if is_collection else _Form.SCALAR, value, start
        return _Form.SPANNING, None, 0

    def _read_on(
        self,
        node: Any,
        key: str | None,
        column: int,
        first: int,
        reached: int,
        numbered: Iterator[tuple[int, str]],
    ) -> None:
        """Read the node's last entry again, with all the lines that are indented below it."""
        lines, end, deeper = self.lines, first + 1, " " * (column + 1)
        while end < len(lines) and (lines[end].startswith(deeper) or not lines[end].strip(" ")):
            end += 1
        was_read = next(reversed(self.spellings), -1) >> COLUMN_BITS >= first
        if column < 0 or end <= reached or was_read:
            raise Irregular
        text = "\n".join(lines[first:end]) + ("\n" if end < len(lines) else "")
        value, start, fragment = self._fragment(text, column)
        line = first << COLUMN_BITS
        self.spellings.update((line + mark, found) for mark, found in fragment.spellings.items())
        if isinstance(value, dict | list):
            value = self._moved(value, line)
        if key is None:
            node[-1], node.marks[-1] = value, line + start
        else:
            node[key], node.marks[key] = value, (line + column, line + start)
        for _ in range(end - reached - 1):
            next(numbered)

    def _fragment(self, text: str, column: int) -> tuple[Value, Mark, Source]:
        """The value of the entry that begins in this column, and where the value starts."""
        fragment = Source(self.source.file, " " * column + text[column:])
        if "?" in text and _EXPLICIT_KEY.search(fragment.text):
            raise Irregular
        holder = self.read_fragment(fragment)
        if not isinstance(holder, MapNode | ListNode) or len(holder) != 1 or fragment.repeats:
            raise Irregular
        if len(text) > _DEEPEST and extent(holder, len(text))[1] >= _DEEPEST:
            raise Irregular
        if isinstance(holder, ListNode):
            return holder[0], holder.marks[0], fragment
        [(key, value)] = holder.items()
        return value, holder.marks[key][1], fragment

    def _moved(self, node: Any, line: Mark) -> Value:
        """A copy of a fragment's map or list, as it stands in the file."""
        copy: Any
        if type(node) is MapNode:
            copy = MapNode(node)
            copy.marks = marks = {}
            for key, (key_mark, mark) in node.marks.items():
                marks[key] = line + key_mark, line + mark
            parts: Any = node.items()
        else:
            copy = ListNode(node)
            copy.marks = [line + mark for mark in node.marks]
            parts = enumerate(node)
        copy.source, copy.mark = self.source, line + node.mark
        for key, part in parts:
            if type(part) is MapNode or type(part) is ListNode:
                copy[key] = self._moved(part, line)
        return copy


def _simple_call(text: str, start: int) -> MapNode | None:
    """The map from there to the line's end, if it is a `_CALL` whose words are all text."""
    if not (found := _CALL.fullmatch(text, start)):
        return None
    name, argument, listed = found.groups()
    words = [name, argument]
    if listed:
        items = list(re.compile(_WORD).finditer(text, *found.span(3)))
        argument = ListNode(item[0] for item in items)
        argument.mark, argument.marks = found.start(3), [item.start() for item in items]
        words = [name, *argument]
    if any(read_plain(word) is not word for word in words):
        return None
    call = MapNode({name: argument})
    call.mark, call.marks = start, {name: (found.start(1), found.start(3 if listed else 2))}
    return call
