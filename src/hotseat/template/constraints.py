"""Constraints on parameters and properties."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

from hotseat.template.values import Value


@dataclass(frozen=True, slots=True)
class Range:
    min: float | None = None
    max: float | None = None
    description: str | None = None


@dataclass(frozen=True, slots=True)
class Length:
    min: int | None = None
    max: int | None = None
    description: str | None = None


@dataclass(frozen=True, slots=True)
class Modulo:
    step: int
    offset: int
    description: str | None = None


@dataclass(frozen=True, slots=True)
class AllowedValues:
    values: tuple[Value, ...]
    description: str | None = None


@dataclass(frozen=True, slots=True)
class AllowedPattern:
    pattern: str
    description: str | None = None


@dataclass(frozen=True, slots=True)
class Custom:
    """One of Heat's named constraints: a format (`ip_addr`) or a cloud's thing (`nova.flavor`)."""

    name: str
    description: str | None = None


Constraint: TypeAlias = Range | Length | Modulo | AllowedValues | AllowedPattern | Custom


class Directory(Protocol):
    """Answers the custom constraints that name something in the cloud."""

    def objection(self, constraint: str, value: str) -> str | None:
        """Why `value` names no such thing, or None if it does."""
