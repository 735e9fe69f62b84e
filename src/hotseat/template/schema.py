"""How a resource type describes its properties and attributes."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import TypeAlias

from hotseat.diagnostics import Code, Severity
from hotseat.template.constraints import Constraint
from hotseat.template.values import Path, Value


class ValueType(StrEnum):
    STRING = "string"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    LIST = "list"
    MAP = "map"
    ANY = "any"


STRING, INTEGER, NUMBER, BOOLEAN, LIST, MAP, ANY = ValueType


@dataclass(frozen=True, slots=True)
class Property:
    type: ValueType
    description: str = ""
    _: KW_ONLY
    required: bool = False
    default: Value = None
    updatable: bool = False
    """Whether a change is made in place. Otherwise it replaces the resource."""
    immutable: bool = False
    """A change is refused."""
    constraints: tuple[Constraint, ...] = ()
    keys: "Schema | None" = None
    """For a map, the keys that it may have. None allows any."""
    items: "Property | None" = None
    formerly: tuple[str, ...] = ()
    """Older names. They are read as this one, so switching between them changes nothing."""
    secret: bool = False
    ignored: str | None = None
    """Why setting this has no effect. Whoever sets it is warned."""


Schema: TypeAlias = Mapping[str, Property]


@dataclass(frozen=True, slots=True)
class Attribute:
    description: str = ""
    _: KW_ONLY
    changes_with: tuple[str, ...] = ()
    """Properties, besides one of the same name, whose update in place alters this attribute."""
    secret: bool = False
    reported: bool = False
    """A guest sends it, so it is not made of the properties, and may quote any secret."""


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to say about a property. The caller knows which line the path leads to."""

    path: Path
    message: str
    hint: str | None = None
    severity: Severity = Severity.ERROR
    code: Code | None = None
