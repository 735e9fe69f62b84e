"""What a resource type can do while the engine works on one resource."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Any, Protocol

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.resources.holdings import Slot
from hotseat.resources.record import MAIN, Record, Verb


class ResourceFailed(Exception):
    """The resource cannot reach its goal. The message is for the user."""


class Polling(Enum):
    """When the agent on a server is answered."""

    NEVER = auto()
    """None polls hotseat."""
    MEANWHILE = auto()
    """Only while an operation runs, since no service is behind its URL."""
    ALWAYS = auto()


class Step(Protocol):
    """Any line of a lifecycle method can be the last to run, and the method then runs again.

    So `make` is journalled, and whatever else a type does must be safe to repeat. Calls are
    retried while the cloud is busy, and every wait on it has a deadline of its own.
    """

    record: Record
    """A type sets its `physical_id`, `attributes` and `data`. They are saved when it returns."""
    properties: Mapping[str, Any]
    """The goal: checked, with defaults filled in. A property that is not set is absent."""
    name: str
    """The name for an object that the template leaves unnamed: `stack-resource-suffix`."""
    stack_id: str
    stack_verb: Verb
    """What the stack as a whole is doing: CREATE for a first build, DELETE for `down`."""
    operation_id: str
    """The same when an interrupted operation is taken up, and another for each new one."""
    host: str | None
    """Where placement wants the server, if hosts can be named."""
    hints: Mapping[str, Any]
    """Otherwise, the `availability_zone` and `scheduler_hints` that keep its rules."""
    assume_signals: bool
    run_servers: bool
    is_adopting: bool
    """What it would make or set stands already, and every write is dropped."""

    def lacks(self, feature: str) -> str | None: ...

    async def make(self, kind: Kind, spec: Spec, part: str = MAIN) -> CloudObject:
        """Make a cloud object exactly once. The main part's id becomes the physical id."""

    async def unmake(self, part: str = MAIN) -> None:
        """Delete a part, if there is one, and wait until it is gone."""

    async def read(self, kind: Kind, object_id: str) -> CloudObject | None: ...

    async def read_once(self, kind: Kind, object_id: str) -> CloudObject | None:
        """The object as this operation first saw it. Others share it, so leave it unchanged."""

    async def search(self, kind: Kind, **filters: Any) -> list[CloudObject]: ...

    async def ports_of(self, server_id: str) -> list[CloudObject]: ...

    async def resolve(self, kind: Kind, name_or_id: str) -> str:
        """The id of the object meant."""

    async def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject: ...

    async def act(self, kind: Kind, object_id: str, action: str, **arguments: Any) -> None: ...

    async def delete(self, kind: Kind, object_id: str) -> None:
        """Delete a security group's rule, a pool's member or a router's interface, and wait."""

    async def until(
        self,
        kind: Kind,
        object_id: str,
        done: Callable[[CloudObject], bool],
        what: str = "to be ready",
    ) -> CloudObject:
        """Poll, together with all other waiters, until `done`. It may raise ResourceFailed.

        The user is told that it waits for that object, and then `what`.
        """

    def waiting(self, what: str, *, at_once: bool = False) -> AbstractContextManager[None]:
        """For any other wait: tell the user "waiting" and then `what`, unless it is soon over."""

    def patience(self, minutes: float) -> float:
        """In seconds, and longer where the user has given the operation longer than usual."""

    async def failure_of(self, server_id: str, action: str) -> str | None:
        """Why the last such action on a server came to nothing, after the cloud had accepted it."""

    async def sleep(self, seconds: float) -> None: ...

    async def save(self) -> None:
        """Commit the record now."""

    def amend(self, other: Record) -> None:
        """Have a change to another record's `data` saved with the next commit."""

    def note(self, message: str) -> None:
        """Tell the user something, as an event of this resource."""

    def is_spoken_for(self, slot: Slot) -> bool:
        """Whether the plan gives this to another resource."""

    def lookup(self, physical_id: str) -> Record | None:
        """The resource of this stack that has this id, at any depth."""

    def records(self) -> Collection[Record]:
        """All of this stack's."""

    def name_of(self, other: Record) -> str:
        """What `name` is for another resource of this stack."""

    def enclosing_stack(self) -> tuple[str, str]:
        """The name and id of the stack, nested or not, that Heat would say holds this resource."""

    async def answer_agent(self, server_id: str) -> Polling:
        """From now on, answer the polls of this server's agent, whichever stack made it."""

    async def signal_url(self) -> str:
        """An unguessable URL that signals this resource and no other."""

    async def signals(self, target: Record, seen: int, seconds: float) -> list[Any]:
        """All that `target` was sent, as soon as that is more than `seen` or the time is up."""

    def use_up_signals(self) -> None:
        """Those that this resource has been given are dropped, when its record is next saved."""
