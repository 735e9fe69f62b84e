"""Keeps a stack from changing while one of its servers moves, and tells it of the arrival."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from hotseat.clouds.interface import Cloud
from hotseat.engine.moves.journal import Stopped
from hotseat.engine.workspace import Workspace
from hotseat.execution.host_holds import keep_holds, may_hold
from hotseat.plan.rules.seats import Seat
from hotseat.store import codec
from hotseat.store.lease import is_running, this_runner
from hotseat.store.model import Event, Fenced, Stack, Stale
from hotseat.store.store import JournalBatch


class MovingStacks:
    def __init__(self, workspace: Workspace, cloud: Cloud) -> None:
        self._store, self._cloud = workspace.store, cloud
        self._taken: dict[str, Stack] = {}
        self._moving = Counter[str]()
        self._changed: dict[str, Stack] = {}

    def take(self, seat: Seat) -> None:
        if seat.stack_id is None:
            return
        if seat.stack_id not in self._taken:
            stack = self._store.stack(seat.stack_id)
            try:
                if stack is None or is_running(stack):
                    raise Stale
                self._store.begin(taken := replace(stack, runner=this_runner()))
            except Stale:
                raise Stopped(f"the stack of {seat.key} is busy") from None
            self._taken[seat.stack_id] = taken
        self._moving[seat.stack_id] += 1

    def release(self, seat: Seat) -> None:
        if seat.stack_id in self._taken:
            self._moving[seat.stack_id] -= 1
            if not self._moving[seat.stack_id]:
                self._store.let_go(self._taken.pop(seat.stack_id))

    def note_arrival(self, seat: Seat, source: str, target: str) -> None:
        """If an operation has taken the stack over meanwhile, its own plan has seen the host."""
        if not (stack := self._taken.get(seat.stack_id or "")):
            return
        self._changed[stack.id] = stack
        stored = [s for s in self._store.seats.of(stack.id) if s.token == seat.token]
        batch = JournalBatch(seats=[replace(one, host=target, claim=None) for one in stored])
        for record in self._store.records_at(stack.id, seat.address):
            if record.token == seat.token:
                record.host = target
                said = "UPDATE_COMPLETE", "moved to another host"
                event = Event(time.time(), record.address, *said, record.type, seat.server_id)
                batch.events = [replace(event, admin_reason=f"moved from {source} to {target}")]
                batch.records = [codec.record_row(record, self._store.cipher)]
        with suppress(Fenced):
            self._store.commit(stack, batch)

    def beat(self) -> None:
        for stack in self._taken.values():
            with suppress(Fenced):
                self._store.commit(stack, JournalBatch())

    def keep_holds(self) -> None:
        """Exclusive hosts follow their servers."""
        for stack in self._changed.values():
            if may_hold(self._store, self._cloud, stack):
                keep_holds(self._store, self._cloud, stack)

    def let_go(self) -> None:
        for stack in self._taken.values():
            self._store.let_go(stack)
