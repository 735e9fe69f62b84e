"""What must be known of a stack's resources in order to adopt them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from hotseat.address import Address
from hotseat.engine.adoption.ownership import Ownership
from hotseat.plan.graph import Node
from hotseat.resources.record import Part, Record, State, Verb


@dataclass(frozen=True, slots=True)
class Standing:
    """A resource whose making has at least begun."""

    physical_id: str | None
    nested_name: str | None = None
    """The name of the stack that it stands for, if it is a nested stack."""
    verb: Verb = Verb.ADOPT
    state: State = State.COMPLETE
    reason: str = ""
    created_at: float | None = None
    updated_at: float | None = None
    must_exist: bool = False
    """Whether it is a mistake, and no drift, if the cloud does not have it."""
    name_prefix: str = ""
    """What the names begin with of objects that were made on its side."""
    token: str | None = None
    parts: Mapping[str, Part] = field(default_factory=dict)
    """Those that are known."""
    by_looks: Ownership | None = None
    """Where nothing tells its id, its object is the one that is as its template says."""
    replaces: "Standing | None" = None
    """An older one at the same address, which has yet to be deleted."""
    record: Record | None = None
    """The one that the store has, if that is still right."""

    @property
    def never_worked(self) -> bool:
        return self.verb is Verb.CREATE and self.state is State.FAILED


class Source(Protocol):
    """Every method may block."""

    def standing(self, node: Node) -> Standing | None:
        """None for one that was never made."""

    def members(self, group: Address) -> list[str]:
        """Oldest first."""

    def template(self, address: Address) -> str | None:
        """That of a nested stack, if it is known."""

    def attributes(self, address: Address) -> dict[str, Any]:
        """They are asked for what neither the cloud nor the template tells."""
