"""What a command line and a server of the same version say to each other.

The routes and the forms of their requests and results all follow from the protocol's annotations.
"""

import inspect
import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import StrEnum
from typing import Any, Protocol, get_type_hints

from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, Diagnostic, InvalidInput, Location
from hotseat.engine.client import protocol
from hotseat.engine.client.declarations import DECLARED, Access, Effect, served
from hotseat.engine.client.protocol import NotPlaced, Offer, Outcome
from hotseat.engine.moves.planned import CommandState
from hotseat.store.model import Event
from hotseat.store.operation import Scaling
from hotseat.template.values import Value

PREFIX = "/hotseat/v1/client"
CALLBACKS = ("watch", "commands")
"""The arguments that stay with the client."""


class SignIn(StrEnum):
    NONE = "none"
    TOKEN = "token"
    KEYSTONE = "keystone"


@dataclass(frozen=True, slots=True)
class Greeting:
    """No version may change this form."""

    version: str
    sign_in: str


def own_version() -> str:
    from importlib.metadata import version

    return version("hotseat")


@dataclass(frozen=True, slots=True)
class Failure:
    """It is InvalidInput if it has diagnostics, and NotPlaced if it has an offer."""

    message: str
    diagnostics: Sequence[Diagnostic] = ()
    offer: Offer | None = None
    is_of_cloud: bool = False

    def error(self) -> Exception:
        if self.diagnostics:
            return InvalidInput(self.diagnostics)
        if self.offer:
            return NotPlaced(self.offer)
        return (CloudError if self.is_of_cloud else CannotProceed)(self.message)


@dataclass(frozen=True, slots=True)
class Begun:
    """An operation that is stored, and that a worker runs."""

    stack_id: str
    stack_name: str
    operation_id: str
    after: int
    """The last event that is not its own."""
    scaling: Scaling | None = None
    returns_to: str | None = None
    """The id of the operation that the stack shows again once a scaling has succeeded."""
    is_cancelled: bool = False
    """The command has asked it to stop, and has failed only if its rollback does."""


@dataclass(frozen=True, slots=True)
class Reply:
    result: Value = None
    failure: Failure | None = None
    begun: Sequence[Begun] = ()
    job: str | None = None


@dataclass(frozen=True, slots=True)
class OperationPage:
    events: Sequence[Event]
    outcome: Outcome | None
    """None while it runs."""


@dataclass(frozen=True, slots=True)
class JobPage:
    events: Sequence[Event]
    awaited: Sequence[str]
    """The hosts that are empty and disabled, and wait for their command."""
    reply: Reply | None
    """None while it runs."""


class Following(Protocol):
    """A part that only a server has. Each page holds the events `after` the one given."""

    @served(Effect.READS, Access.WRITE)
    def operation(self, begun: Begun, after: int) -> OperationPage: ...

    @served(Effect.READS, Access.ADMIN)
    def job(self, job_id: str, after: int, reports: Mapping[str, CommandState]) -> JobPage: ...

    @served(Effect.READS, Access.ADMIN)
    def leave_job(self, job_id: str) -> None:
        """It stops once the moves that have begun are finished."""


@dataclass(frozen=True, slots=True)
class Method:
    part: str
    function: Callable[..., object]
    is_on_one_cloud: bool
    """Its part is made for a cloud, whose name is sent among the arguments."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def path(self) -> str:
        return f"{PREFIX}/{self.part}/{self.name}"

    @property
    def effect(self) -> Effect:
        return DECLARED[self.function][0]

    @property
    def access(self) -> Access:
        return DECLARED[self.function][1]

    def annotations(self) -> Mapping[str, Any]:
        """Of the arguments, and under `return` of the result."""
        cloud = {"cloud": str | None} if self.is_on_one_cloud else {}
        return cloud | get_type_hints(self.function)


def all_methods() -> Iterator[Method]:
    """Declared or not."""
    parts: list[tuple[str, type, bool]] = [("following", Following, False)]
    for name, member in _public(protocol.Client):
        part = get_type_hints(getattr(member, "fget", member))["return"]
        if Protocol in part.__bases__:
            parts.append((name, part, not isinstance(member, property)))
    for name, part, is_on_one_cloud in parts:
        yield from (Method(name, function, is_on_one_cloud) for _, function in _public(part))


def _public(part: type) -> list[tuple[str, Any]]:
    return [(name, member) for name, member in inspect.getmembers(part) if name[0] != "_"]


METHODS = {(one.part, one.name): one for one in all_methods() if one.function in DECLARED}


def encode(value: object) -> str:
    """By `json`, which unlike msgspec keeps all that `--json` prints: NaN, and lone surrogates."""
    return json.dumps(value, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, Location):  # The file's other lines may hold secrets.
        line = value.source_line
        value = replace(value, source="" if line is None else "\n" * (value.line - 1) + f"{line}\n")
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    raise TypeError(f"a {type(value).__name__} cannot be sent")
