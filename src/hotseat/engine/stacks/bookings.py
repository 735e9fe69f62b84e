"""Valet's plans: hosts that are booked for servers which someone else will boot.

A booking is a stack with seats and no resources. It has an owner of its own, so that it does not
show among its project's stacks.
"""

import json
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.stacks.plan import Refused, propose
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Placed
from hotseat.placement.solve import place
from hotseat.plan.goal import Goal
from hotseat.plan.rules.seats import Restriction, Role, Seat, problem_of
from hotseat.resources.record import Verb
from hotseat.store import codec
from hotseat.store.model import OF_BOOKINGS, Stack, Stale
from hotseat.store.seats import Reservation
from hotseat.store.store import JournalBatch

_NAMES = "placement names"


class Bookings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._owner = workspace.owner + OF_BOOKINGS

    def all(self) -> list[Stack]:
        return self._store.stacks(owner=self._owner)

    def count(self) -> int:
        return self._store.count_stacks(self._owner)

    def seats(self, booking: Stack) -> dict[str, Seat]:
        held = self._store.seats.on(booking.site).seats
        return {str(seat.address): seat for seat in held if seat.stack_id == booking.id}

    def name_of(self, booking: Stack, placement: str) -> str:
        return str(booking.notes[_NAMES][placement])

    def make(
        self,
        cloud: str,
        key: str,
        name: str,
        resources: Mapping[str, Any],
        names: Mapping[str, str],
    ) -> Stack:
        """`key` is unique; `resources` are as in a template. Raises Refused."""
        template = {"heat_template_version": "2021-04-16", "resources": resources}
        goal = Goal("plan.json", {"plan.json": json.dumps(template, indent=1)})
        connection = self._workspace.cloud(cloud)
        where = cloud, connection.site, connection.project_id
        while True:
            if self._store.stacks(owner=self._owner, name=key):
                raise CannotProceed(f"there is already a plan for the stack {key}")
            booking = Stack(str(uuid.uuid4()), key, self._owner, *where, description=name)
            proposal = propose(self._workspace, booking, goal)
            if not proposal.is_placed:
                raise Refused(proposal)
            if not proposal.capacity.inventory.hosts:
                raise CannotProceed("this cloud does not show its hosts, so none can be booked")
            booking.operation, booking.created_at = booking.operation.complete(), time.time()
            booking.notes = {_NAMES: dict(names)}
            seats = [replace(s, role=Role.BOOKING) for s in proposal.plan.seats.values()]
            with suppress(Stale):
                self._store.begin(
                    booking, reservation=Reservation(proposal.capacity.generation, seats, ())
                )
                return booking

    def place_again(
        self,
        booking: Stack,
        placements: Collection[str],
        *,
        only: Sequence[str] | None = None,
        never: Sequence[str] = (),
        server_id: str | None = None,
    ) -> None:
        """Within the rules and these hosts. A placement keeps its host if that will do."""
        limit = Restriction(
            "the request", only=None if only is None else tuple(only), never=tuple(never)
        )
        while True:
            capacity = survey_capacity(self._workspace, self._workspace.cloud_of(booking))
            stored = self.seats(booking)
            if unknown := set(placements).difference(stored):
                raise InvalidInput.because(f"the plan has no server {min(unknown)!r}")
            moving = [
                s for s in capacity.seats if s.stack_id == booking.id and s.address in placements
            ]
            for seat in moving:
                seat.prefer, seat.host = seat.host, None
                seat.restrictions += (limit,)
            answer = place(problem_of(capacity.inventory, capacity.seats))
            if not isinstance(answer, Placed):
                raise InvalidInput.because(f"it cannot be placed: {answer.reason}")
            for seat in moving:
                booked = stored[seat.address]
                booked.host, booked.server_id = (
                    answer.hosts[seat.key],
                    server_id or booked.server_id,
                )
            with suppress(Stale):
                self._keep(booking, list(stored.values()), capacity.generation)
                return

    def drop(self, booking: Stack, placement: str) -> None:
        while True:
            generation = self._store.seats.on(booking.site).generation
            kept = [seat for name, seat in self.seats(booking).items() if name != placement]
            with suppress(Stale):
                self._keep(booking, kept, generation)
                return

    def delete(self, booking: Stack) -> None:
        self._store.begin(booking, force=True)
        booking.operation = booking.operation.then(Verb.DELETE).complete()
        booking.deleted_at = time.time()
        self._store.commit(
            booking, JournalBatch(stack=codec.stack_row(booking, self._store.cipher))
        )

    def _keep(self, booking: Stack, seats: Sequence[Seat], generation: int) -> None:
        if (now := self._store.stack(booking.id)) is None or now.deleted_at:
            raise CannotProceed("the plan has been deleted meanwhile")
        self._store.begin(now, reservation=Reservation(generation, seats, ()))
