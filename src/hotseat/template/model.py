"""A parsed template. HOT and CloudFormation both come to this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hotseat.diagnostics import Location
from hotseat.template.constraints import Constraint
from hotseat.template.expressions import Expression
from hotseat.template.values import Value
from hotseat.template.versions import NEWTON, Version

DELETION_POLICIES = ("Delete", "Retain", "Snapshot")
POLICY_HINT = f"the choices are {', '.join(DELETION_POLICIES)}"


def read_policy(written: Value, version: Version) -> str | None:
    for policy in DELETION_POLICIES:
        if written == policy or (written == policy.lower() and version.since(NEWTON)):
            return policy
    return None


class ParameterType(StrEnum):
    STRING = "string"
    NUMBER = "number"
    BOOLEAN = "boolean"
    LIST = "comma_delimited_list"
    JSON = "json"


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: ParameterType
    location: Location
    default: Value = None
    """Converted to the type. None where there is none, and Unknown where it was refused."""
    hidden: bool = False
    immutable: bool = False
    constraints: tuple[Constraint, ...] = ()
    label: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    raw_default: Value = None
    """A default that gives no value of the type. Heat minds that only once it is needed."""

    @property
    def required(self) -> bool:
        return self.default is None and self.raw_default is None


@dataclass(frozen=True, slots=True)
class ParameterGroup:
    label: str | None
    description: str | None
    parameters: tuple[str, ...]


class ResourceDefinition(NamedTuple):
    name: str
    type: str
    """As written: a template's file is relative to the template that names it."""
    location: Location
    type_location: Location
    properties: Expression = None
    metadata: Expression = None
    update_policy: Expression = None
    deletion_policy: Expression = None
    external_id: Expression = None
    condition: Expression = None
    depends_on: Sequence[tuple[str, Location]] = ()
    description: str | None = None


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    value: Expression
    location: Location
    condition: Expression = None
    description: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    file: str
    version: Version
    description: str | None
    parameters: Mapping[str, Parameter]
    parameter_groups: Sequence[ParameterGroup]
    resources: Mapping[str, ResourceDefinition]
    outputs: Mapping[str, Output]
    conditions: Mapping[str, Expression]
    mappings: Mapping[str, Value]
    document: Value
    """The file as it was read, with no function parsed."""
