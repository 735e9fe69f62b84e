"""What has happened to stacks. The oldest events of each are dropped as new ones come."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

from hotseat.budget import give_way
from hotseat.store import codec
from hotseat.store.connection import Connection
from hotseat.store.database import Database
from hotseat.store.model import Event, EventCode

KEEP_EVENTS = 100_000
"""For each stack."""
REASON_CHARACTERS = 4000
_TRIM_EVERY = 1000
_ANY_NUMBER = 2**62
_FIRST_READ, _LONGEST_READ = 128, 8192


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._untrimmed: dict[str, int] = {}
        """By stack, how many this process has added since it last looked."""

    def add(self, connection: Connection, stack_id: str, happened: Sequence[Event]) -> None:
        if not happened:
            return
        connection.insert("events", [_row(stack_id, event) for event in happened])
        with self._lock:
            added = self._untrimmed[stack_id] = self._untrimmed.get(stack_id, 0) + len(happened)
        if added >= _TRIM_EVERY:
            self.trim(connection, stack_id)

    def trim(self, connection: Connection, stack_id: str) -> None:
        with self._lock:
            self._untrimmed.pop(stack_id, None)
        newest = "SELECT id FROM events WHERE stack_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        if last := connection.value(newest, stack_id, KEEP_EVENTS):
            connection.run("DELETE FROM events WHERE stack_id = ? AND id <= ?", stack_id, last)

    def of(
        self, stack_id: str, *, after: int = 0, before: int | None = None, last: int | None = None
    ) -> list[Event]:
        """Oldest first."""
        which = "stack_id = ? AND id > ? AND id < ? ORDER BY id DESC LIMIT ?"
        most = _ANY_NUMBER if last is None else last
        return self._read(which, stack_id, after, before or _ANY_NUMBER, most)[::-1]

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
        given = {column: value for column, value in given.items() if value is not None}
        order = "id <= ? ORDER BY id DESC" if newest_first else "id >= ? ORDER BY id"
        which = " AND ".join([*(f"{column} = ?" for column in given), f"{order} LIMIT ?"])
        start, size = start or (_ANY_NUMBER if newest_first else 0), _FIRST_READ
        while True:
            yield from (some := self._read(which, *given.values(), start, size))
            if len(some) < size:
                return
            start, size = some[-1].id + (-1 if newest_first else 1), min(size * 4, _LONGEST_READ)

    def _read(self, which: str, *parameters: object) -> list[Event]:
        give_way()
        columns = "time, address, status, reason, type, physical_id, id, admin_reason, code, hook"
        rows = self._database.rows(f"SELECT {columns} FROM events WHERE {which}", *parameters)
        return [
            Event(
                time, at, status, why, kind, own_id, n, more or "", code and EventCode(code), hook
            )
            for time, at, status, why, kind, own_id, n, more, code, hook in rows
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
