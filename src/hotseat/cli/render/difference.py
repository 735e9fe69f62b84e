"""An old and a new value as text, in which what differs can always be seen."""

import json
from collections.abc import Iterator
from itertools import takewhile

from hotseat.cli.render.screen import plain, shortened, styled
from hotseat.engine.results.plans import DifferenceView
from hotseat.plan.foresight import KNOWN_LATER
from hotseat.template.secrecy import HIDDEN

_EFFECTS = {
    "replace": "replaces it",
    "interrupt": "interrupts it",
    "record": "only recorded",
    "add": "new",
    "remove": "removed",
}
_WIDEST_VALUE, _CONTEXT, _MOST_LINES = 60, 20, 12


def difference_lines(found: DifferenceView) -> Iterator[str]:
    name, old, new = plain(found["property"]), found["old"], found["new"]
    remarks = [_EFFECTS[found["effect"]]] if found["effect"] in _EFFECTS else []
    remarks += [f"follows {found['follows']}"] if found["follows"] else []
    are_texts = isinstance(old, str) and isinstance(new, str)
    if are_texts and old != new and _squeezed(old) == _squeezed(new):
        remarks.append("only in white space")
    remark = styled(f"  ({'; '.join(remarks)})", dim=True) if remarks else ""
    if are_texts and "\n" in old and "\n" in new:
        yield f"{name}:{remark}"
        yield from _differing_lines(old, new)
    elif found["property"] == "type" and are_texts:
        yield f"{name}: {plain(shortened(old))} → {plain(shortened(new))}{remark}"
    else:
        pairs = zip(_quoted(old), _quoted(new), strict=False)
        alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        yield f"{name}: {_value(old, alike)} → {_value(new, alike)}{remark}"


def _differing_lines(old: str, new: str) -> Iterator[str]:
    from difflib import unified_diff

    lines = list(unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""))[2:]
    lines = [line for line in lines if not line.startswith("@@")]
    squeezed = {(line[0], _squeezed(line[1:])) for line in lines}
    for line in lines[:_MOST_LINES]:
        sign, text, bare = line[0], line[1:], _squeezed(line[1:])
        looks_alike = not bare or {("+", bare), ("-", bare)} <= squeezed
        yield styled(
            f"  {sign} {_quoted(text) if looks_alike else text}", "green" if sign == "+" else "red"
        )
    if len(lines) > _MOST_LINES:
        yield f"  ... {len(lines) - _MOST_LINES} more lines"


def _value(value: object, alike: int) -> str:
    """A long one is cut down to where it begins to differ."""
    if value is None or value in (HIDDEN, KNOWN_LATER):
        return styled(value or "(not set)", dim=True)
    text = _quoted(value)
    if alike > _WIDEST_VALUE - _CONTEXT:
        text = f"...{text[alike - _CONTEXT :]}"
    return plain(text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}...")


def _quoted(value: object) -> str:
    """Any space but the plain one is spelt out."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(f"\\u{ord(c):04x}" if c.isspace() and c != " " else c for c in text)


def _squeezed(text: str) -> str:
    return "".join(text.split())
