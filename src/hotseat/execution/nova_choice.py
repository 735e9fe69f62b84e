"""Lets Nova's scheduler choose a server's host, within the rules that only hotseat knows."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace

from hotseat.clouds.interface import HostRefused
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.placement.model import FOREIGN
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.nova_choices import NovaChoices

_MOST_HINTS = 200


class Misplaced(HostRefused):
    def __init__(self, host: str, rule: str) -> None:
        super().__init__(f"Nova put it on a host that breaks {rule}")
        self.host = host


class NovaChooser:
    """Many clouds ignore hints, so each choice is checked."""

    def __init__(self, run: Run, choices: NovaChoices) -> None:
        self._run, self._choices = run, choices
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def seating(self, seat: Seat, step: EngineStep) -> AsyncIterator[None]:
        # Servers with rules among them go one at a time, since each narrows the next one's hosts.
        has_peers = any(not membership.group_rule.by_nova for membership in seat.memberships)
        async with self._turn if has_peers else nullcontext():
            step.host, step.hints = None, {"scheduler_hints": self._hints(seat)}
            yield
            if (host := step.record.host) is None:
                return
            if rule := self._choices.forbidden(seat).get(host):
                raise Misplaced(host, rule)
            self._choices.land(seat, host)
            self._run.journal.note_seat(replace(seat, host=host))

    def _hints(self, seat: Seat) -> dict[str, list[str]]:
        """A hint names hosts by servers that stand on them."""
        if not (forbidden := self._choices.forbidden(seat)):
            return {}
        permitted = self._choices.permitted(seat)
        if len(near := self._one_server_on_each(permitted)) == len(permitted) > 0:
            return {"same_host": near}
        far = self._one_server_on_each(forbidden)
        return {"different_host": far} if far else {}

    def _one_server_on_each(self, hosts: Collection[str]) -> list[str]:
        ids = (filter(None, map(self._id_of, self._choices.standing_on(h))) for h in sorted(hosts))
        return [one for on_host in ids if (one := next(on_host, None))][:_MOST_HINTS]

    def _id_of(self, seat: Seat) -> str | None:
        record = self._run.records.get(seat.token)
        if record and record.host and isinstance(record.physical_id, str):
            return record.physical_id
        return None if seat.origin == FOREIGN else seat.server_id
