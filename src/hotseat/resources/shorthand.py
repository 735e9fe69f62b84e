"""Short ways to declare the properties that many types have."""

from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.template.constraints import AllowedValues, Constraint, Custom
from hotseat.template.schema import BOOLEAN, STRING, Property

TEXT = Property(STRING)
CHANGEABLE_TEXT = Property(STRING, updatable=True)
ENABLED = Property(BOOLEAN, default=True, updatable=True)


def one_of(*values: str | int) -> tuple[Constraint, ...]:
    return (AllowedValues(values),)


def naming(kind: Kind, description: str = "", **more: Any) -> Property:
    """One that gives the name or id of an object of this kind."""
    return Property(STRING, description, constraints=(Custom(kind.spec.constraints[0]),), **more)
