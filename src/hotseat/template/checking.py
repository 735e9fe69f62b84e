"""Whether a value keeps its constraints."""

from collections.abc import Iterable, Iterator, Sized
from typing import assert_never

from hotseat.diagnostics import did_you_mean
from hotseat.template import limits
from hotseat.template.constraints import (
    AllowedPattern,
    AllowedValues,
    Constraint,
    Custom,
    Directory,
    Length,
    Modulo,
    Range,
)
from hotseat.template.formats import CLOUD_CONSTRAINTS, FORMATS, format_fault
from hotseat.template.patterns import compile_pattern
from hotseat.template.values import Unknown, Value, shown
from hotseat.template.withheld import is_withheld

_LISTED = 12


def violations(
    constraints: Iterable[Constraint], value: Value, directory: Directory | None, secret: bool
) -> Iterator[tuple[str, str | None]]:
    """A message and a hint for each constraint that a value of the right type breaks."""
    for constraint in constraints:
        itemwise = isinstance(value, list) and not isinstance(constraint, Length)
        for item in value if itemwise else (value,):
            if isinstance(item, Unknown):
                continue
            if (fault := _fault(constraint, item, directory, secret)) and not is_withheld(item):
                hint = constraint.description
                if not hint and not secret and isinstance(constraint, AllowedValues):
                    hint = did_you_mean(item, map(str, constraint.values))
                yield fault, hint and " ".join(hint.split())
                break


def describe(constraint: Constraint) -> str:
    """What the constraint asks for, as the reference and the messages put it."""
    match constraint:
        case Range(low, high):
            return _bounds(low, high)
        case Length(low, high):
            return f"of length {_bounds(low, high)}"
        case Modulo(step, offset):
            return f"a multiple of {step}" + (f", plus {offset}" if offset else "")
        case AllowedValues(values):
            return f"one of {', '.join(map(shown, values))}"
        case AllowedPattern(pattern):
            return f"text that matches {pattern}"
        case Custom(name):
            return FORMATS[name][0] if name in FORMATS else f"a {name}"
        case _:
            assert_never(constraint)


def _bounds(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"{high} or less" if low is None else f"{low} or more"
    return str(low) if low == high else f"from {low} to {high}"


def _within(number: float, low: float | None, high: float | None) -> bool:
    return (low is None or number >= low) and (high is None or number <= high)


def _fault(
    constraint: Constraint, value: Value, directory: Directory | None, secret: bool
) -> str | None:
    match constraint:
        case Range(low, high):
            holds = _within(value, low, high)
        case Length(low, high):
            holds = isinstance(value, Sized) and _within(len(value), low, high)
        case Modulo(step, offset):
            holds = value % step == offset
        case AllowedValues(values):
            holds = value in values
            if not holds and len(values) > _LISTED:
                return f"{shown(value, secret)} is not among the {len(values)} allowed values"
        case AllowedPattern(pattern):
            try:
                holds = bool(compile_pattern(pattern).fullmatch(value))
            except TimeoutError:
                return f"the pattern runs longer than the limit of {limits.PATTERN_SECONDS} s"
        case Custom(name):
            return _custom_fault(name, value, directory, secret)
        case _:
            assert_never(constraint)
    return None if holds else f"{shown(value, secret)} is not {describe(constraint)}"


def _custom_fault(name: str, value: Value, directory: Directory | None, secret: bool) -> str | None:
    if name in FORMATS:
        fault = format_fault(name, value)
        return fault and f"{shown(value, secret)} {fault}"
    if name not in CLOUD_CONSTRAINTS:
        return f"there is no custom constraint {name!r}"
    if directory is None or (name == "nova.keypair" and not value):
        return None
    objection = directory.objection(name, str(value))
    return f"the hidden value names no {name}" if objection and secret else objection
