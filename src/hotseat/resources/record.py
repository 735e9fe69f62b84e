"""What is remembered about one resource."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import Label
from hotseat.clouds.kinds import is_irreplaceable
from hotseat.copying import nested_copy, shallow_copy
from hotseat.template.values import Unknown

MAIN = ""
"""The name of the part that is the resource itself."""


def token_for(seed: str, address: Address) -> str:
    return blake2b(f"{seed}/{address}".encode(), digest_size=16).hexdigest()


def id_from(token: str) -> str:
    """The physical id of a resource that no cloud gives one: its token, written as a UUID."""
    return f"{token[:8]}-{token[8:12]}-4{token[13:16]}-a{token[17:20]}-{token[20:32]}"


class Verb(StrEnum):
    CREATE = "CREATE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    ROLLBACK = "ROLLBACK"
    SUSPEND = "SUSPEND"
    RESUME = "RESUME"
    CHECK = "CHECK"
    ADOPT = "ADOPT"
    SNAPSHOT = "SNAPSHOT"
    RESTORE = "RESTORE"


class State(StrEnum):
    IN_PROGRESS = "IN_PROGRESS"
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"


@dataclass(slots=True)
class Part:
    """One cloud object that a resource owns."""

    kind: str
    token: str
    id: str | None = None
    spec: dict[str, Any] | None = None
    """Kept from the intent to make the object until no duplicate of it can turn up."""
    label: Label | None = None
    """The one that the object is known to bear."""


@dataclass(slots=True)
class Record:
    """One life of a resource. A replacement is a new record at the same address."""

    token: str
    address: Address
    type: str
    """After the registry's mapping: a type's name, or a template's file."""
    properties: dict[str, Any]
    physical_id: str | Unknown | None = None
    """Unknown only in the records that a plan predicts."""
    attributes: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    """The type's own notes, as JSON."""
    parts: dict[str, Part] = field(default_factory=dict)
    verb: Verb = Verb.CREATE
    state: State = State.IN_PROGRESS
    reason: str = ""
    attempted: dict[str, Any] | None = None
    """The properties of an update that has begun and not ended."""
    written_type: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    needs: list[Address] = field(default_factory=list)
    """What must outlive it."""
    hidden: list[str] = field(default_factory=list)
    """The properties, and for a nested stack the outputs, that hold secrets."""
    secrets: list[str] | None = None
    """The texts of the secrets that it was given. None in a record of 0.1.0."""
    deletion_policy: str = "Delete"
    external: bool = False
    region: str | None = None
    """If that is not its stack's own."""
    host: str | None = None
    hook: str | None = None
    """The hook at which it waits."""
    retired: bool = False
    """Replaced, and waiting to be deleted or brought back by a rollback."""
    released: Sequence[str] = ()
    """The properties for which it has let go of something, or has begun to."""
    failed_check: bool = False
    """Its failure is a check's verdict and not the user's mark, so a plan looks for itself."""
    made_in: str = ""
    """The id of the operation that made it."""
    created_at: float = 0.0
    updated_at: float | None = None

    def copy(self) -> "Record":
        """One that can be worked on. Properties and metadata are only ever replaced whole."""
        own = shallow_copy(self)
        own.parts = {name: shallow_copy(part) for name, part in self.parts.items()}
        own.attributes, own.data = dict(self.attributes), nested_copy(self.data)
        return own

    @property
    def shown(self) -> dict[str, Any]:
        """Its main object as it was last seen. Empty if that is not known."""
        found = self.attributes.get("show")
        return found if isinstance(found, dict) else {}

    @property
    def status(self) -> str:
        return f"{self.verb}_{self.state}"

    @property
    def failed(self) -> bool:
        return self.state is State.FAILED

    @property
    def never_created(self) -> bool:
        """Whether its creation has begun and never succeeded."""
        return self.verb is Verb.CREATE and self.state is not State.COMPLETE

    @property
    def is_empty(self) -> bool:
        """Whether its creation has made nothing so far."""
        return self.never_created and not self.parts

    @property
    def is_irreplaceable(self) -> bool:
        return any(is_irreplaceable(part.kind) for part in self.parts.values())


def physical_name(stack_name: str, record: Record) -> str:
    suffix = f"-{record.token[:8]}"
    return f"{stack_name}-{record.address.replace('/', '-')}"[: 255 - len(suffix)] + suffix
