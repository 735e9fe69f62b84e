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
