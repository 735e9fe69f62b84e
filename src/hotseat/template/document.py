"""YAML or JSON text to values that know their positions.

The YAML library gives events, and the tree is built here without recursion. Its own loader
is several times slower, and has no defence against deep nesting or alias bombs.
"""

import json
import re
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from hotseat import budget
from hotseat.diagnostics import InvalidInput, Location, Problems
from hotseat.template import limits
from hotseat.template.positions import (
    COLUMN_BITS,
    ListNode,
    MapNode,
    Mark,
    Source,
    locate,
    spelling,
)
from hotseat.template.scalars import TAG, as_key, misleads, read_plain, read_tagged
from hotseat.template.values import Value

__all__ = ["decode", "load_document", "locate", "read_source", "spelling", "warn_of_repeats"]

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_COLLECTION_TAGS = (None, "!", f"{TAG}map", f"{TAG}seq")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\n{}\[\]]|[^\s,:{}\[\]"]+')
_PARTS_IN_A_TURN = 256
_NO_KEY: Any = object()
_MERGE: Any = object()
_SYNTAX_HINTS = {
    "mapping values are not allowed": "check the indentation, and quote text that holds ': '",
    "did not find expected key": "check the indentation of this line and the ones above it",
    "could not find expected ':'": "a key needs a colon and a space after it",
    "cannot start any token": "quote text that starts with %, @ or `",
}
_CULPRITS = (
    ("^ *\t", "a tab is used for indentation", "indent with spaces"),
    ("(^ *|:|-)\xa0", "this is a no-break space", "type an ordinary space in its place"),
    ("^`(?=``)", "this line is a Markdown fence", "remove it, and the one at the end"),
)


def decode(data: bytes, file: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        byte = error.object[error.start]
        known = ", a no-break space in older encodings" if byte == 0xA0 else ""
        raise InvalidInput.because(
            f"the file is not {error.encoding.upper()} text: it has the byte 0x{byte:02x}{known}",
            Location(file, line),
            "save it as UTF-8",
        ) from None


def load_document(text: str, file: str, problems: Problems) -> Value:
    """The file's value, in which every key is text. None if it is empty, or broken."""
    source = Source(file, text)
    try:
        value = read_source(source)
    except InvalidInput as refusal:
        for error in refusal.errors:
            problems.error(error.location, error.message, error.hint)
        return None
    warn_of_repeats(source, problems)
    return value


def warn_of_repeats(source: Source, problems: Problems) -> None:
    for key, lost, won in source.repeats:
        problems.warn(
            source.location(won),
            f"{'a key' if source.is_secret(won) else f'the key {key!r}'} is repeated, "
            f"so its value on line {source.location(lost).line} is dropped",
        )


def read_source(source: Source) -> Value:
    """Raises InvalidInput. What deserves a warning is noted in `source`."""
    if len(source.text) > limits.FILE_BYTES:
        message = f"the file is larger than the limit of {limits.FILE_BYTES >> 20} MiB"
        raise InvalidInput.because(message, Location(source.file))
    text = source.text.lstrip("\ufeff")
    source.text = text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not re.match(r"\s*([{\[]|//.*\s*\{)", text):
        return _read_yaml(source)
    # JSON comes first, as in Heat, so 1e3 is a number in JSON and text in YAML.
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        try:
            return _read_yaml(source)
        except InvalidInput:
            if not re.match(r'[\s{\[]*["/]', text):
                raise
            mark = (error.lineno - 1 << COLUMN_BITS) + error.colno - 1
            message = f"invalid JSON: {error.msg.removesuffix(' at')}"
            hint = "JSON has no comments" if text[error.pos : error.pos + 1] == "/" else None
            raise InvalidInput.because(message, source.location(mark), hint) from None
    except (ValueError, RecursionError):  # Too long a number, or too deep: YAML says where.
        return _read_yaml(source)
    return _read_json(source)


class _Builder:
    """Builds the tree from the parts of a document, in the order in which they are written."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.documents = ListNode()
        self.documents.marks = []
        self.node: MapNode | ListNode = self.documents
        self.key: Any = _NO_KEY
        self.key_mark = self.parts = 0
        self.merged: list[MapNode] = []
        self.outer: list[tuple[MapNode | ListNode, Any, Mark, list[MapNode]]] = []

    def refuse(self, mark: Mark, message: str, hint: str | None = None) -> InvalidInput:
        return InvalidInput.because(message, self.source.location(mark), hint)

    def check_depth(self, further: int, mark: Mark) -> None:
        if len(self.outer) + further > limits.DEPTH:
            raise self.refuse(mark, f"nested deeper than the limit of {limits.DEPTH} levels")

    def open(self, node: MapNode | ListNode, mark: Mark) -> None:
        self.check_depth(1, mark)
        node.source, node.mark = self.source, mark
        if isinstance(node, MapNode):
            node.marks = {}
        else:
            node.marks = []
        self.outer.append((self.node, self.key, self.key_mark, self.merged))
        self.node, self.key, self.merged = node, _NO_KEY, []

    def close(self) -> MapNode | ListNode:
        node = self.node
        if self.merged and isinstance(node, MapNode):
            own = dict(node), node.marks
            node.clear()
            node.marks = {}
            for values, marks in [*((other, other.marks) for other in self.merged), own]:
                node.update(values)
                node.marks.update(marks)
        self.node, self.key, self.key_mark, self.merged = self.outer.pop()
        self.add(node, node.mark)
        return node

    def add(self, value: Value, mark: Mark) -> None:
        self.parts += 1
        if self.parts % _PARTS_IN_A_TURN == 0:
            budget.give_way()
        node, key = self.node, self.key
        if isinstance(node, ListNode):
            node.append("<<" if value is _MERGE else value)
            node.marks.append(mark)
        elif key is _NO_KEY:
            self.key = value if type(value) is str else self._odd_key(value, mark)
            self.key_mark = mark
        elif key is _MERGE:
            maps = value[::-1] if isinstance(value, list) else [value]
            if not all(isinstance(other, MapNode) for other in maps):
                raise self.refuse(mark, "<< merges a map, or a list of maps")
            self.merged += maps
            self.key = _NO_KEY
        else:
            if key in node:
                self.source.repeats.append((key, node.marks[key][0], self.key_mark))
            node[key] = "<<" if value is _MERGE else value
            node.marks[key] = (self.key_mark, mark)
            self.key = _NO_KEY

    def _odd_key(self, value: Value, mark: Mark) -> Any:
        if isinstance(value, dict | list):
            hint = "quote text that starts with {{, or fill in the placeholder"
            raise self.refuse(mark, "a key cannot be a map or a list", hint)
        return value if value is _MERGE else as_key(value)


def _read_json(source: Source) -> Value:
    """The text is known to be JSON."""
    builder = _Builder(source)
    line = line_start = 0
    for match in _JSON_TOKEN.finditer(source.text):
        token = match[0]
        mark = (line << COLUMN_BITS) + match.start() - line_start
        if token == "\n":
            line, line_start = line + 1, match.end()
        elif token in "{[":
            builder.open(MapNode() if token == "{" else ListNode(), mark)
        elif token in "}]":
            builder.close()
        elif token[0] == '"' and "\\" not in token:
            builder.add(token[1:-1], mark)
        else:
            value = json.loads(token)
            if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
                raise builder.refuse(mark, "invalid JSON: this text has half of a surrogate pair")
            builder.add(value, mark)
    return builder.documents[0]


def _read_yaml(source: Source) -> Value:
    builder = _Builder(source)
    try:
        _follow_events(_Parser(source.text), builder)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, source) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(source.text)
        at = found.start() if found else 0
        raise InvalidInput.because(
            f"invalid YAML: the character U+{ord(source.text[at]):04X} is not allowed",
            Location(source.file, source.text.count("\n", 0, at) + 1),
        ) from None
    documents = builder.documents
    filled = [index for index, document in enumerate(documents) if document is not None]
    if len(filled) > 1:
        message = "a second YAML document starts here, and a file may hold only one"
        raise builder.refuse(documents.marks[filled[1]], message)
    return documents[filled[0]] if filled else None


def _follow_events(parser: Any, builder: _Builder) -> None:
    words: dict[str, Value] = {"<<": _MERGE}
    misleading: set[str] = set()
    anchors: dict[str, Value] = {}
    open_anchors: list[str | None] = []
    sizes: dict[tuple[Mark, type], tuple[int, int]] = {}
    aliased = 0
    add = builder.add

    def define(anchor: str, value: Value, mark: Mark) -> None:
        if anchor in anchors:
            raise builder.refuse(mark, "an anchor of this name is defined already")
        anchors[anchor] = value

    for event in iter(parser.get_event, None):
        kind = type(event)
        start = event.start_mark
        mark = (start.line << COLUMN_BITS) + start.column
        if kind is ScalarEvent:
            value = text = event.value
            if event.tag is not None:
                try:
                    value = read_tagged(event.tag, text)
                except ValueError as error:
                    raise builder.refuse(mark, str(error), _tag_hint(event.tag)) from None
            elif not event.style:
                if (value := words.get(text, _NO_KEY)) is _NO_KEY:
                    value = words[text] = read_plain(text)
                    if value is not text and misleads(text, value):
                        misleading.add(text)
                if text in misleading:
                    builder.source.spellings[mark] = (text, value)
            if event.anchor:
                define(event.anchor, value, mark)
            add(value, mark)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if event.tag not in _COLLECTION_TAGS:
                message = f"unknown YAML tag {event.tag.replace(TAG, '!!')}"
                raise builder.refuse(mark, message, _tag_hint(event.tag))
            builder.open(MapNode() if kind is MappingStartEvent else ListNode(), mark)
            open_anchors.append(event.anchor)
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            node = builder.close()
            if anchor := open_anchors.pop():
                define(anchor, node, node.mark)
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                fault = "stands inside its own" if event.anchor in open_anchors else "has no"
                hint = "quote text that starts with *"
                raise builder.refuse(mark, f"this alias {fault} anchor", hint)
            count, depth = _expanded_size(anchors[event.anchor], sizes)
            builder.check_depth(depth, mark)
            aliased += count
            if aliased > limits.ALIASED_VALUES:
                message = f"aliases expand past the limit of {limits.ALIASED_VALUES:,} values"
                raise builder.refuse(mark, message)
            add(anchors[event.anchor], mark)


def _expanded_size(
    value: Value, sizes: dict[tuple[Mark, type], tuple[int, int]]
) -> tuple[int, int]:
    """How many values it holds, and how deep. The builder has bounded the recursion."""
    if not isinstance(value, MapNode | ListNode):
        return (1 + len(value) // 100 if isinstance(value, str) else 1), 0
    place = value.mark, type(value)
    if place not in sizes:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        inner = [_expanded_size(part, sizes) for part in parts]
        depth = max((depth for _, depth in inner), default=0)
        sizes[place] = 1 + sum(count for count, _ in inner), 1 + depth
    return sizes[place]


def _tag_hint(tag: str) -> str | None:
    if tag in ("!Ref", "!GetAtt", "!Join", "!Select", "!Sub", "!If", "!Equals", "!FindInMap"):
        name = "Ref" if tag == "!Ref" else f"Fn::{tag[1:]}"
        return f"short forms are not read; write {{{name}: ...}}"
    return "quote text that starts with !" if tag.startswith("!") else None


def _culprit(source: Source, line: int) -> InvalidInput | None:
    """A cause that is hard to see, on the line at which YAML gave up or just above it."""
    lines = source.text.split("\n", line + 1)
    for number in range(line, max(line - 3, -1), -1):
        for pattern, problem, hint in _CULPRITS:
            if (found := re.search(pattern, lines[number])) and (
                number == line or "\xa0" in pattern
            ):
                location = source.location((number << COLUMN_BITS) + found.end() - 1)
                return InvalidInput.because(f"invalid YAML: {problem}", location, hint)
    return None


def _syntax_error(error: yaml.MarkedYAMLError, source: Source) -> InvalidInput:
    problem = error.problem or "it cannot be read"
    at, opened = error.problem_mark, error.context_mark
    if opened and re.search("end of stream|expected ':'", problem):
        at = opened
    line = min(at.line, source.text.rstrip("\n").count("\n")) if at else 0
    location = source.location((line << COLUMN_BITS) + (at.column if at else 0))
    hint = next((hint for sign, hint in _SYNTAX_HINTS.items() if sign in problem), None)
    if culprit := _culprit(source, line):
        return culprit
    if error.context and opened and opened.line != line and not hint:
        problem += f" {error.context} that starts on line {opened.line + 1}"
    return InvalidInput.because(f"invalid YAML: {problem}", location, hint)
