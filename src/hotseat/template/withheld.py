"""Stand-ins for secrets that a stack was built with, and that hotseat was never told.

A stand-in is text, and a secret, so it goes wherever the value would. A resource that has one can
be compared with its template and deleted. Nothing that holds one may be sent to a cloud.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from hotseat.template.secrecy import texts
from hotseat.template.values import Value, select

OF_RESOURCE = "/"
"""Begins the name of a stand-in for what a resource has generated. Its address follows."""
_SIGN = "withheld_value_"
_STAND_IN = re.compile(rf"{_SIGN}((?:[0-9a-f]{{2}})+)_")
"""Only letters, digits and underscores, which no way of quoting changes."""


def stand_in(name: str, *path: Value) -> str:
    """For a hidden parameter, or the part of it at this path."""
    return f"{_SIGN}{json.dumps([name, *path]).encode().hex()}_"


def source_of(value: Value) -> list[Value] | None:
    """The name and the path, if the value is one whole stand-in."""
    if isinstance(value, str) and _SIGN in value and (found := _STAND_IN.fullmatch(value)):
        with suppress(ValueError):
            source = json.loads(bytes.fromhex(found[1]))
            return source if isinstance(select(source, [0]), str) else None
    return None


def stand_ins(value: Value) -> set[str]:
    """All that are somewhere in the value."""
    holding = (text for text in texts(value, keys=True) if _SIGN in text)
    return {one[0] for text in holding for one in _STAND_IN.finditer(text) if source_of(one[0])}


def withheld_in(value: Value) -> set[str]:
    """The names of the secrets whose stand-ins are in the value."""
    return {source[0] for source in map(source_of, stand_ins(value)) if source}


def is_withheld(value: Value) -> bool:
    return isinstance(value, str) and _SIGN in value and bool(stand_ins(value))


def could_be(ours: str, text: str) -> bool:
    """Whether some values in the place of its stand-ins would give this text."""
    around = _STAND_IN.split(ours)[::2]
    return bool(re.fullmatch(".+".join(map(re.escape, around)), text, re.DOTALL))


def filled(value: Value, given: Mapping[str, Value]) -> Value:
    """With the values of these parameters in place of their stand-ins."""

    def meant(source: Sequence[Value]) -> Value:
        part = select(given[source[0]], source[1:])
        return "" if part is None else part

    def inside_text(found: re.Match[str]) -> str:
        if not (source := source_of(found[0])) or source[0] not in given:
            return found[0]
        part = meant(source)
        return json.dumps(part, sort_keys=True) if isinstance(part, dict | list) else str(part)

    if isinstance(value, dict):
        return {filled(key, given): filled(part, given) for key, part in value.items()}
    if isinstance(value, list):
        return [filled(part, given) for part in value]
    if (source := source_of(value)) and source[0] in given:
        return meant(source)
    return _STAND_IN.sub(inside_text, value) if is_withheld(value) else value
