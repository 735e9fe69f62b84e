"""For a server: which operations a request has begun, and how far each of them is."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hotseat.diagnostics import InvalidInput
from hotseat.engine.client.protocol import Outcome
from hotseat.engine.client.wire import Begun, OperationPage
from hotseat.engine.dispatch import Dispatcher, Queue
from hotseat.engine.views.stack import stack_view
from hotseat.engine.workspace import Workspace
from hotseat.execution.supervision import Superseded
from hotseat.resources.record import State
from hotseat.store.connection import Connection
from hotseat.store.lease import was_interrupted
from hotseat.store.model import Event, Stack
from hotseat.store.store import Store

_BESIDE_OPERATIONS = ("SIGNAL_", "CHECK_")


class Recorder(Dispatcher):
    """Passes operations on to a queue, and notes each."""

    def __init__(self, store: Store, queue: Queue) -> None:
        self._store, self._queue = store, queue
        self._uncommitted: dict[str, Begun] = {}
        self.begun: list[Begun] = []

    @property
    def runner(self) -> str:
        return self._queue.runner

    def enqueue(self, stack_id: str, connection: Connection) -> None:
        # Only here can neither its worker nor a newer operation have got in between.
        self._uncommitted[stack_id] = _begun(*self._store.begun(connection, stack_id))
        self._queue.enqueue(stack_id, connection)

    def dispatch(self, stack_id: str, run_here: Callable[[], object], plan: object = None) -> None:
        self.begun.append(self._uncommitted.pop(stack_id))
        self._queue.dispatch(stack_id, run_here, plan)

    def note_cancelled(self, stack: Stack) -> None:
        last = self._store.events.of(stack.id, last=1)
        self.begun.append(replace(_begun(stack, last[0].id if last else 0), is_cancelled=True))


def _begun(stack: Stack, after: int) -> Begun:
    own = stack.operation
    returns_to = own.before.id if own.before else None
    return Begun(stack.id, stack.name, own.id, after, own.scaling, returns_to)


def operation_page(workspace: Workspace, queue: Queue, begun: Begun, after: int) -> OperationPage:
    """Raises Superseded. An operation whose runner has died is given to another."""
    if (stack := workspace.stack_by_id(begun.stack_id)) is None:
        raise InvalidInput.because(f"there is no stack {begun.stack_name!r}")
    events = _for_caller(workspace, workspace.store.events.of(stack.id, after=after))
    if stack.operation.id == begun.operation_id and stack.operation.is_unfinished:
        if was_interrupted(stack):
            with workspace.store.database.writing() as connection:
                queue.enqueue(stack.id, connection)
            queue.wake(stack.id)
        return OperationPage(events, None)
    failed = _has_failed(workspace, stack, begun)
    return OperationPage(events, Outcome(stack_view(workspace, stack), failed))


def _has_failed(workspace: Workspace, stack: Stack, begun: Begun) -> bool:
    """A scaling that has begun since remembers the operation before it. Any other does not."""
    known = {one.id: one for one in (stack.operation, stack.operation.before) if one}
    if own := known.get(begun.operation_id):
        is_failed_rollback = own.rolls_back and own.state is State.FAILED
        return is_failed_rollback if begun.is_cancelled else not own.has_succeeded
    if begun.returns_to in known:
        for event in workspace.store.events.of(stack.id, after=begun.after):
            if not event.address and event.status in ("UPDATE_COMPLETE", "UPDATE_FAILED"):
                return event.status == "UPDATE_FAILED" and not begun.is_cancelled
    raise Superseded(stack)


def _for_caller(workspace: Workspace, events: Sequence[Event]) -> list[Event]:
    return [
        replace(event.for_admin() if workspace.rights.sees_all else event, admin_reason="")
        for event in events
        if not event.status.startswith(_BESIDE_OPERATIONS)
    ]
