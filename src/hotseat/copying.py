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


def nested_copy(value: Any) -> Any:
    """Of maps and lists at any depth, many times as fast as `copy.deepcopy`."""
    if isinstance(value, dict):
        return {key: nested_copy(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else nested_copy(item) for item in value]
    return value
