"""Writes down what a runner does, in group commits that the stack's epoch fences."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hotseat.budget import give_way
from hotseat.clouds.kinds import Kind
from hotseat.plan.evaluate.secrets import shown_id
from hotseat.plan.rules.seats import Seat
from hotseat.resources.record import Record
from hotseat.store import codec
from hotseat.store.model import Event, EventCode, Stack, Watch
from hotseat.store.store import JournalBatch, Store

FLUSH_SECONDS = 0.5
"""How long a note that nobody waits for may stay unwritten."""


class Journal:
    """Notes are committed in order, so waiting for one commit covers all that was noted before.

    Only an intent needs waiting for. A result can be lost in a crash, since the step that gave
    it is then run again.
    """

    def __init__(self, store: Store, stack: Stack, watch: Watch | None) -> None:
        self._store, self._stack, self._watch = store, stack, watch
        self._records: dict[str, Record] = {}
        self._forgotten: list[str] = []
        self._seats: list[Seat] = []
        self._events: list[Event] = []
        self._stack_noted = False
        self._waiting: list[asyncio.Future[None]] = []
        self._used_signals: list[int] = []
        self._noted, self._wanted = asyncio.Event(), asyncio.Event()
        self.unconfirmed: dict[str, tuple[str | None, Kind, str]] = {}
        """By their part's token, the region, kind and id of each object not yet recorded."""
        self.cancel: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Resolves when someone asks to cancel the operation."""

    def note(self, record: Record) -> None:
        give_way()
        self._records[record.token] = record
        self._noted.set()

    def forget(self, record: Record) -> None:
        self._records.pop(record.token, None)
        self._forgotten.append(record.token)
        self._noted.set()

    def note_seat(self, seat: Seat) -> None:
        self._seats.append(seat)
        self._noted.set()

    def note_used_signals(self, numbers: Iterable[int]) -> None:
        self._used_signals += numbers
        self._noted.set()

    def note_stack(self) -> None:
        self._stack_noted = True
        self._noted.set()

    def tell(
        self,
        record: Record | None,
        status: str,
        reason: str = "",
        admin_reason: str = "",
        code: EventCode | None = None,
        hook: str | None = None,
    ) -> None:
        """Add an event of a resource, or with None of the stack."""
        address, type_name = (record.address, record.type) if record else ("", "")
        physical_id = shown_id(record) if record else self._stack.id
        event = Event(
            *(time.time(), address, status, reason, type_name, physical_id),
            admin_reason=admin_reason,
            code=code,
            hook=hook,
        )
        self._events.append(event)
        self._noted.set()
        if self._watch:
            self._watch(event.for_admin())

    async def commit(self) -> None:
        """Return once all that has been noted is durable, and the stack is known to be ours."""
        durable = asyncio.get_running_loop().create_future()
        self._waiting.append(durable)
        self.hurry()
        await durable

    def hurry(self) -> None:
        """Commit now, which also tells whether the stack has been taken or cancelled."""
        self._noted.set()
        self._wanted.set()

    async def write(self) -> None:
        """Runs beside the operation, and ends it by raising Fenced or StoreError."""
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1, "journal") as writer:
            while True:
                await self._noted.wait()
                with suppress(TimeoutError):
                    async with asyncio.timeout(FLUSH_SECONDS):
                        await self._wanted.wait()
                self._noted.clear()
                self._wanted.clear()
                waiting, self._waiting = self._waiting, []
                known = [p.token for r in self._records.values() for p in r.parts.values() if p.id]
                batch = self._take_batch()
                cancel = await loop.run_in_executor(writer, self._store.commit, self._stack, batch)
                for token in known:
                    self.unconfirmed.pop(token, None)
                if cancel and not self.cancel.done():
                    self.cancel.set_result(cancel)
                for durable in waiting:
                    if not durable.done():
                        durable.set_result(None)

    def _take_batch(self) -> JournalBatch:
        cipher = self._store.cipher
        batch = JournalBatch(
            [codec.record_row(record, cipher) for record in self._records.values()],
            self._forgotten,
            self._seats,
            self._events,
            codec.stack_row(self._stack, cipher) if self._stack_noted else None,
            self._used_signals,
        )
        self._records, self._forgotten, self._seats, self._events = {}, [], [], []
        self._stack_noted, self._used_signals = False, []
        return batch
