"""What expressions evaluate to: JSON values, any part of which may not be known yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from hotseat.address import Address

Value: TypeAlias = Any
Path: TypeAlias = Sequence[str | int]


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that only exists once something has been made."""

    id_of: Address | None = None
    """Set where the value is that resource's id, so references can be followed in a plan."""


UNKNOWN = Unknown()
_KINDS = {bool: "a boolean", str: "text", list: "a list", dict: "a map", Unknown: "unknown"}


def is_known(value: Value) -> bool:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
        elif isinstance(item, Unknown):
            return False
    return True


def identical(one: Value, other: Value) -> bool:
    """Equal, and of the same types: 1 is not true."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(identical(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        return all(map(identical, one, other))
    return isinstance(one, str) or type(one) is type(other)


def select(value: Value, path: Path) -> Value:
    """Follow a `get_attr` path. A miss gives null, as in Heat."""
    for key in path:
        if isinstance(value, Unknown) or isinstance(key, Unknown):
            return UNKNOWN
        try:
            value = value[key]
        except (KeyError, IndexError, TypeError):
            return None
    return value


def kind_of(value: Value) -> str:
    """What to call a value in a message that must not show it."""
    for kind, name in _KINDS.items():
        if isinstance(value, kind):
            return name
    return "null" if value is None else "a number"


def shown(value: Value, secret: bool = False) -> str:
    """A value as the subject of a message."""
    if secret:
        return "the hidden value"
    if isinstance(value, dict | list):
        return kind_of(value)
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return repr(f"{value[:57]}..." if isinstance(value, str) and len(value) > 60 else value)


def extent(value: Value, most: int) -> tuple[int, int]:
    """How many values it holds (counted until past `most`), and how deep it is nested."""
    count = depth = 0
    level = [value]
    while level and count <= most:
        below: list[Value] = []
        count += len(level)
        for item in level:
            if isinstance(item, str):
                count += len(item) // 100
            elif isinstance(item, (dict, list)):
                below += item.values() if isinstance(item, dict) else item
                if count + len(below) > most:
                    return count + len(below), depth
        level, depth = below, depth + bool(below)
    return count, depth
