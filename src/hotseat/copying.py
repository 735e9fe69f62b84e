"""A shallow copy of a dataclass, for those of which a large stack has tens of thousands."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


def shallow_copy(instance: T) -> T:
    """Several times as quick as `dataclasses.replace` or `copy.copy`."""
    own: Any = type(instance)
    copied: T = own(*_field_reader(own)(instance))
    return copied


@cache
def _field_reader(dataclass: Any) -> Callable[[object], tuple[Any, ...]]:
    return attrgetter(*(field.name for field in fields(dataclass)))
