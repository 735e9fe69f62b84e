"""What has happened to stacks. The oldest events of each are dropped as new ones come."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from hotseat.budget import give_way
from hotseat.store import codec
from hotseat.store.database import Database
from hotseat.store.model import Event, EventCode
from hotseat.store.tables import events

KEEP_EVENTS = 100_000
"""For each stack."""
REASON_CHARACTERS = 4000
_TRIM_EVERY = 1000
_FIRST_READ, _LONGEST_READ = 128, 8192


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._untrimmed: dict[str, int] = {}
        """By stack, how many this process has added since it last looked."""

    def add(self, connection: Connection, stack_id: str, happened: Sequence[Event]) -> None:
        if not happened:
            return
        connection.execute(_INSERT, [_row(stack_id, event) for event in happened])
        with self._lock:
            added = self._untrimmed[stack_id] = self._untrimmed.get(stack_id, 0) + len(happened)
        if added >= _TRIM_EVERY:
            self.trim(connection, stack_id)

    def trim(self, connection: Connection, stack_id: str) -> None:
        with self._lock:
            self._untrimmed.pop(stack_id, None)
        connection.execute(_TRIM, {"stack": stack_id, "kept": KEEP_EVENTS})

    def of(self, stack_id: str, *, after: int = 0, last: int | None = None) -> list[Event]:
        """Oldest first."""
        query = events.select().where(events.c.stack_id == stack_id, events.c.id > after)
        return self._read(query.order_by(events.c.id.desc()).limit(last))[::-1]

    def scan(
        self,
        stack_id: str,
        *,
        newest_first: bool = False,
        start: int | None = None,
        address: str | None = None,
        parent: str | None = None,
    ) -> Iterator[Event]:
        """From the one numbered `start` on, and read only as far as they are asked for."""
        if "\0" in (address or ""):
            return
        given = {"stack_id": stack_id, "address": address, "parent": parent}
        query = events.select().filter_by(**{k: v for k, v in given.items() if v is not None})
        query, size = (
            query.order_by(events.c.id.desc() if newest_first else events.c.id),
            _FIRST_READ,
        )
        while True:
            beyond = events.c.id <= start if newest_first and start else events.c.id >= (start or 0)
            yield from (some := self._read(query.where(beyond).limit(size)))
            start = some[-1].id + (-1 if newest_first else 1) if some else 0
            if len(some) < size or not start:
                return
            size = min(size * 4, _LONGEST_READ)

    def _read(self, query: sql.Select[Any]) -> list[Event]:
        give_way()
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        return [
            Event(
                *(row.time, row.address, row.status, row.reason, row.type, row.physical_id),
                *(row.id, row.admin_reason or "", row.code and EventCode(row.code), row.hook),
            )
            for row in rows
        ]


def _row(stack_id: str, event: Event) -> dict[str, Any]:
    return {
        "stack_id": stack_id,
        "time": event.time,
        "address": event.address,
        "parent": event.address.rpartition("/")[0],
        "status": event.status,
        "reason": codec.storable(event.reason[:REASON_CHARACTERS]),
        "admin_reason": codec.storable(event.admin_reason[:REASON_CHARACTERS]) or None,
        "type": event.type,
        "physical_id": event.physical_id,
        "code": event.code,
        "hook": event.hook,
    }


_INSERT = events.insert()
_OF_THE_STACK = events.c.stack_id == sql.bindparam("stack")
_NEWEST = sql.select(events.c.id).where(_OF_THE_STACK).order_by(events.c.id.desc())
_NEWEST_DROPPED = _NEWEST.offset(sql.bindparam("kept")).limit(1).scalar_subquery()
_TRIM = events.delete().where(_OF_THE_STACK, events.c.id <= _NEWEST_DROPPED)
