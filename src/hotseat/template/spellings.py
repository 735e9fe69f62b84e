"""Warns of bare words that YAML read as something else: `NO`, `22:22`, `0755`, `3.10`."""

from collections.abc import Iterator

from hotseat.diagnostics import Problems
from hotseat.template.positions import ListNode, MapNode, Mark, Source
from hotseat.template.values import Value, shown

# cloud-init takes a file's mode as the number that YAML makes of 0644.
_OCTAL_KEYS = ("permissions",)


def warn_of_text(node: MapNode, key: str, problems: Problems) -> None:
    """For a value that is meant to be text, or a list of texts, where every such word matters."""
    value = node[key]
    for mark in value.marks if isinstance(value, ListNode) else [node.marks[key][1]]:
        if mark in node.source.spellings:
            _warn(node.source, mark, problems)


def warn_of_data(node: Value, problems: Problems) -> None:
    """For a value of no known type, where `yes` and `2.50` are likely to be meant as read."""
    if not isinstance(node, MapNode | ListNode) or not node.source.spellings:
        return
    for mark, key, is_key in _marks(node):
        if mark in node.source.spellings:
            text, value = node.source.spellings[mark]
            if isinstance(value, bool):
                suspect = key is None or text == "NO" or text.lower() in ("on", "off")
            else:
                suspect = ":" in text or (isinstance(value, int) and key not in _OCTAL_KEYS)
            if suspect or is_key:
                _warn(node.source, mark, problems)


def _marks(root: MapNode | ListNode) -> Iterator[tuple[Mark, str | None, bool]]:
    """Each mark inside, the key that it stands under, and whether it is that key's own."""
    pending: list[Value] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, MapNode):
            for key, (key_mark, mark) in node.marks.items():
                yield key_mark, key, True
                if not isinstance(node[key], dict | list):
                    yield mark, key, False
            pending += node.values()
        elif isinstance(node, ListNode):
            for mark, item in zip(node.marks, node, strict=True):
                if not isinstance(item, dict | list):
                    yield mark, None, False
            pending += node


def _warn(source: Source, mark: Mark, problems: Problems) -> None:
    text, value = source.spellings[mark]
    if source.is_secret(mark):
        message = "YAML does not read this value as it is written"
    else:
        message = f"YAML reads {text} as {shown(value)}"
    problems.warn(source.location(mark), message, "put it in quotes if it is meant as text")
