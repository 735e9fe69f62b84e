"""What a template function is made of."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from hotseat.template import limits
from hotseat.template.positions import Written
from hotseat.template.values import Unknown, Value, extent, kind_of
from hotseat.template.versions import Version


class Misuse(Exception):
    """A function cannot work with its arguments. The message shows no value: it may be secret."""


class WrongForm(Misuse):
    """The kind of misuse that is best explained by showing how the function is written."""


class Caller(Protocol):
    version: Version

    def warn(self, message: str, hint: str | None = None) -> None: ...


@dataclass(frozen=True, slots=True)
class Function:
    usage: str
    apply: Callable[[Value, Caller], Value] | None = None
    """From evaluated arguments to the result. None where the evaluator does it itself."""
    shape: Callable[[Value, Version], None] | None = None
    """Checks the arguments as they are written. What it refuses, Heat refuses up front."""
    positional: bool = True
    """With a shape, each argument keeps its place, also where an `if` gives nothing for it."""
    checked_late: bool = False
    """Heat lets a bad shape pass in a resource that a condition switches off."""


def is_call(value: Value) -> bool:
    return isinstance(value, Written)


def expect(value: Value, kind: type | tuple[type, ...], what: str) -> None:
    """Unknown may turn out to be anything, so it passes."""
    if not isinstance(value, kind) and not isinstance(value, Unknown):
        first = kind[0] if isinstance(kind, tuple) else kind
        raise WrongForm(f"{what} must be {kind_of(first())}, not {kind_of(value)}")


def expect_count(arguments: Value, least: int, most: int | None) -> None:
    expect(arguments, list, "the arguments")
    count = len(arguments)
    if count < least or (most is not None and count > most):
        wanted = f"{least} or more" if most is None else f"{least} or {most}"
        raise WrongForm(f"it takes {least if least == most else wanted} arguments, not {count}")


def takes(least: int, most: int | None) -> Callable[[Value, Version], None]:
    """The shape of a function whose arguments are written out as a list."""

    def shape(arguments: Value, version: Version) -> None:
        expect_written(arguments, list)
        expect_count(arguments, least, most)

    return shape


def expect_written(arguments: Value, kind: type) -> None:
    if is_call(arguments):
        raise WrongForm(f"the arguments must be written out as {kind_of(kind())}")
    expect(arguments, kind, "the arguments")


def expect_keys(arguments: Value, *required: str) -> None:
    expect_written(arguments, dict)
    if missing := [key for key in required if key not in arguments]:
        raise WrongForm(f"{' and '.join(map(repr, missing))} must be given")


def can_compare(value: Value) -> bool:
    """Whether `==` tells the truth. An id that is yet to be made equals only itself."""
    if isinstance(value, dict | list):
        return all(map(can_compare, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, Unknown) or value.id_of is not None


def limit_values(count: int) -> None:
    if count > limits.RESULT_VALUES:
        raise Misuse(f"the result is larger than the limit of {limits.RESULT_VALUES:,} values")


def limit_characters(count: int) -> None:
    if count > limits.RESULT_CHARACTERS:
        raise Misuse(f"the result is longer than the limit of {limits.RESULT_CHARACTERS >> 20} MiB")


def as_json(value: Value) -> str:
    limit_values(extent(value, limits.RESULT_VALUES)[0])
    return json.dumps(value, sort_keys=True)
