"""The one operation that moves servers on a cloud: its lease, its events, and the room it needs.

It is stored as a stack without resources, whose owner lists it to nobody. For each move there is a
seat on the target, so that no stack takes that room. Those that a killed run leaves say where it
stopped.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import CannotProceed
from hotseat.engine.workspace import Workspace
from hotseat.plan.rules.seats import Role, Seat
from hotseat.store import codec
from hotseat.store.lease import describe, is_running, this_runner
from hotseat.store.model import OF_BOOKINGS, Event, EventCode, Fenced, Stack, Stale, Watch
from hotseat.store.operation import Operation
from hotseat.store.seats import Reservation
from hotseat.store.store import JournalBatch

_OWNER = f"/moves{OF_BOOKINGS}"
_BEAT_SECONDS = 1.0
_BUSY = "servers of this cloud are being moved by {}; wait, or run `hotseat cloud cancel`"


class Stopped(CannotProceed):
    """The work ended early, with every server whole. The message says why."""


class Cancelled(Stopped):
    def __init__(self) -> None:
        super().__init__("it was cancelled")


def stored_moves(workspace: Workspace, cloud: Cloud) -> Stack | None:
    if not workspace.has_store:
        return None
    return next((s for s in workspace.store.stacks(owner=_OWNER) if s.site == cloud.site), None)


def cancel_moves(workspace: Workspace, cloud: Cloud) -> bool:
    """Tells whether any were under way. Those that have begun are finished."""
    if (stack := stored_moves(workspace, cloud)) and is_running(stack):
        workspace.store.ask_to_cancel(stack, "stop")
        return True
    return False


def refuse_if_busy(stored: Stack | None) -> None:
    if stored and is_running(stored):
        raise CannotProceed(_BUSY.format(describe(stored)))


class MoveJournal:
    """Every write raises Fenced once another runner has taken over."""

    def __init__(self, workspace: Workspace, stack: Stack, watch: Watch | None) -> None:
        self._store, self._stack, self._watch = workspace.store, stack, watch
        self._written = 0.0
        self.is_cancelled = False

    def holds(self) -> list[Seat]:
        seats = self._store.seats.on(self._stack.site).seats
        own = (s for s in seats if s.stack_id == self._stack.id and s.role is Role.HOLD)
        return sorted(own, key=lambda seat: seat.token)

    def reserve(self, holds: Sequence[Seat], generation: int | None) -> None:
        """In place of those before. Raises Stale if someone has reserved since the survey."""
        seats = [replace(hold, stack_id=self._stack.id) for hold in holds]
        self._store.redirect(self._stack, None, Reservation(generation, seats, ()))

    def free(self, holds: Sequence[Seat]) -> None:
        self._commit(JournalBatch(forgotten=[hold.token for hold in holds]))

    def note(self, key: str, value: object) -> None:
        """Keep a JSON value for later runs. None removes it."""
        self._stack.notes = {k: v for k, v in (self._stack.notes | {key: value}).items() if v}
        self._save()

    def tell(self, subject: str, status: str, reason: str = "", *, waits: bool = False) -> None:
        event = Event(
            time.time(), subject, status, reason, code=EventCode.WAITING if waits else None
        )
        self._commit(JournalBatch(events=[event]))
        if self._watch:
            self._watch(event)

    def beat(self) -> bool:
        """Show that the runner lives, if that is due."""
        if is_due := time.monotonic() > self._written + _BEAT_SECONDS:
            self._commit(JournalBatch())
        return is_due

    def stop_if_cancelled(self) -> None:
        self._commit(JournalBatch())
        if self.is_cancelled:
            raise Cancelled

    def close(self) -> None:
        """It keeps the seats of moves that may still be under way."""
        if self.holds():
            self._store.let_go(self._stack)
        else:
            self._stack.runner = None
            self._save()

    def _save(self) -> None:
        self._commit(JournalBatch(stack=codec.stack_row(self._stack, self._store.cipher)))

    def _commit(self, batch: JournalBatch) -> None:
        self.is_cancelled = bool(self._store.commit(self._stack, batch))
        self._written = time.monotonic()


@contextmanager
def journal_of(workspace: Workspace, cloud: Cloud, watch: Watch | None) -> Iterator[MoveJournal]:
    where = cloud.name, cloud.site, cloud.project_id
    name = f"moves {codec.digest(cloud.site)[:8]}"
    stack = stored_moves(workspace, cloud) or Stack(
        str(uuid.uuid4()), name, _OWNER, *where, Operation().complete(), time.time()
    )
    refuse_if_busy(stack)
    stack.runner = this_runner()
    try:
        workspace.store.begin(stack)
    except Stale:
        raise CannotProceed(_BUSY.format("another process")) from None
    journal = MoveJournal(workspace, stack, watch)
    try:
        yield journal
    except Fenced:
        raise CannotProceed("another process has taken these moves over") from None
    finally:
        with suppress(Fenced):
            journal.close()
