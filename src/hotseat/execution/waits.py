"""Says what each resource is waiting for, and how long it may."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from hotseat.clouds.kinds import Kind
from hotseat.execution.journal import Journal
from hotseat.plan.evaluate.records import View
from hotseat.resources.record import Record, State
from hotseat.store.model import DEFAULT_TIMEOUT_MINUTES, EventCode, Stack

QUIET_SECONDS = 5.0
"""A wait that is over sooner is not worth an event."""
USUAL_MINUTES = 10.0
MINUTES = {
    **dict.fromkeys((Kind.SERVER, Kind.VOLUME, Kind.VOLUME_SNAPSHOT, Kind.SHARE), 30.0),
    Kind.LOAD_BALANCER: 30.0,
    **dict.fromkeys((Kind.IMAGE, Kind.VOLUME_BACKUP), 50.0),
}
"""How long one object may take over one thing."""


class Waits:
    def __init__(self, stack: Stack, journal: Journal, view: View) -> None:
        self._journal, self._view = journal, view
        self._stretch = max(1.0, stack.options.minutes_allowed / DEFAULT_TIMEOUT_MINUTES)
        self.told: dict[object, str] = {}
        """The waits that have been announced and are not over, each with its resource's address."""

    def seconds(self, minutes: float) -> float:
        """Whoever gives the operation longer than usual gives each wait as much more."""
        return minutes * 60 * self._stretch

    def seconds_for(self, kind: Kind) -> float:
        return self.seconds(MINUTES.get(kind, USUAL_MINUTES))

    @contextmanager
    def naming(self, record: Record, what: str, *, at_once: bool = False) -> Iterator[None]:
        """Meanwhile `show`, the events and the progress say "waiting" and then `what`."""
        key, before = object(), record.reason

        def announce() -> None:
            reason = self._view.secrets.redact(f"waiting {what}")
            self.told[key] = f"{record.address} was {reason}"
            if record.state is State.IN_PROGRESS:
                record.reason = reason
                self._journal.note(record)
            self._journal.tell(record, f"{record.verb}_IN_PROGRESS", reason, code=EventCode.WAITING)

        timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, announce)
        if at_once:
            timer.cancel()
            announce()
        try:
            yield
        finally:
            timer.cancel()
            if self.told.pop(key, None) and record.state is State.IN_PROGRESS:
                record.reason = before
                self._journal.note(record)
