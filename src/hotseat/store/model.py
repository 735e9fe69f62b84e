"""What the store keeps besides records and seats, and how it refuses."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from hotseat.diagnostics import CannotProceed
from hotseat.resources.record import Record, State, Verb
from hotseat.store.operation import Operation, Scaling

if TYPE_CHECKING:
    from hotseat.plan.goal import Goal

LOCAL = "local"
"""The embedded cloud's name, and the owner of the stacks that the command line makes."""
DEFAULT_TIMEOUT_MINUTES = 60
OF_BOOKINGS = "/valet"
"""Ends the name of an owner whose stacks only hold seats. Only that owner lists them."""
DELEGATIONS = "delegations"
"""The topic under which the store keeps, for each stack, how to act for its owner."""
MADE_BY = "made by"
"""The note in which a stack has the name of the user who made it."""
REGIONS = "regions"
"""Among a stack's notes: the other regions in which it may have anything."""
FROM_HEAT = "from heat"
"""The note in which an imported stack has what Heat had of it, and whether Heat still has."""
HEAL_TAG = "hotseat:heal"
"""A tag, so that Heat's own clients can ask for healing too."""


class StoreError(CannotProceed):
    """The store cannot be read or written. The message is for the user."""


class Stale(Exception):
    """The stack or the reservations changed after they were read. Nothing was written."""


class Fenced(Exception):
    """Another operation has taken the stack over. Nothing was written."""


@dataclass(slots=True)
class Options:
    """How a stack's operations run. It is remembered from one to the next."""

    rollback: bool = False
    timeout_minutes: float | None = None
    assume_signals: bool = False
    run_servers: bool = False
    objective: str = "spread"
    time_limit: float = 20.0
    tags: list[str] = field(default_factory=list)

    @property
    def minutes_allowed(self) -> float:
        return self.timeout_minutes or DEFAULT_TIMEOUT_MINUTES


@dataclass(slots=True)
class Stack:
    id: str
    name: str
    owner: str
    """Names are unique for each owner."""
    cloud: str
    """As the user names it."""
    site: str
    project_id: str
    operation: Operation = field(default_factory=Operation)
    created_at: float = 0.0
    updated_at: float | None = None
    deleted_at: float | None = None
    epoch: int = 0
    """Rises whenever a runner takes the stack. A runner with an older one can write nothing."""
    revision: int = 0
    """Rises with every change. 0 means that the stack is not stored yet."""
    runner: str | None = None
    heartbeat: float = 0.0
    cancel: str | None = None
    """A request to the runner: `stop` or `rollback`."""
    description: str = ""
    options: Options = field(default_factory=Options)
    parameters: dict[str, Any] = field(default_factory=dict)
    hidden_parameters: list[str] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    output_errors: dict[str, str] = field(default_factory=dict)
    hidden_outputs: list[str] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)
    """What a front end or a periodic job remembers about the stack, under a key of its own."""

    @property
    def verb(self) -> Verb:
        return self.operation.heat_verb

    @property
    def state(self) -> State:
        return self.operation.state

    @property
    def reason(self) -> str:
        return self.operation.reason

    @property
    def scaling(self) -> Scaling | None:
        """One that has not ended."""
        return self.operation.scaling if self.operation.is_unfinished else None

    @property
    def status(self) -> str:
        return f"{self.verb}_{self.state}"

    @property
    def hidden_values(self) -> list[Any]:
        return [self.parameters.get(name) for name in self.hidden_parameters]


@dataclass(frozen=True, slots=True)
class Prior:
    """What stood when an operation began, which is what its rollback goes back to."""

    goal: "Goal | None"
    records: list[Record]
    outputs: dict[str, Any]
    hidden_outputs: list[str]


class EventCode(StrEnum):
    """The events that a program tells apart. A reason is for people, and may be reworded."""

    PAUSED = "paused"
    CLEARED = "cleared"
    WAITING = "waiting"
    STOPPED = "stopped"
    """The resource did not fail by itself: its operation ended while it was in progress."""


@dataclass(frozen=True, slots=True)
class Event:
    time: float
    address: str
    """Empty for the stack itself."""
    status: str
    reason: str = ""
    type: str = ""
    physical_id: str | None = None
    id: int = 0
    admin_reason: str = ""
    """The reason with the names of hosts, where it has any to give."""
    code: EventCode | None = None
    hook: str | None = None
    """At which the resource has paused, or which has been cleared."""

    def for_admin(self) -> "Event":
        return replace(self, reason=self.admin_reason) if self.admin_reason else self


Watch = Callable[[Event], None]
"""Told each event as it happens."""
