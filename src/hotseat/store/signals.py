"""The signals that resources have been sent and have not yet used up."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from hotseat.diagnostics import CannotProceed
from hotseat.store import codec
from hotseat.store.connection import Connection
from hotseat.store.database import Database
from hotseat.store.encryption import Cipher
from hotseat.store.events import EventLog
from hotseat.store.model import Event

RESOURCE_BYTES = 3 << 20
STACK_BYTES = 64 << 20
_LEAST_BYTES = 256
"""What even an empty one counts for, so that their number is bounded too."""


class Signal(NamedTuple):
    number: int
    token: str
    """Of the record that it is for."""
    details: Any


class TooManySignals(CannotProceed):
    pass


class Signals:
    def __init__(self, database: Database, cipher: Cipher, events: EventLog) -> None:
        self._database, self._cipher, self._events = database, cipher, events

    def add(self, stack_id: str, token: str, details: Any, event: Event) -> None:
        """Whether or not an operation is running. Raises TooManySignals."""
        text = codec.dumps(details)
        size = max(len(text), _LEAST_BYTES)
        stored = "SELECT coalesce(sum(size), 0) FROM signals WHERE stack_id = ?"
        with self._database.writing() as connection:
            # This also has a stack's signals arrive one by one.
            connection.run("UPDATE stacks SET signalled = signalled + 1 WHERE id = ?", stack_id)
            own = connection.value(f"{stored} AND token = ?", stack_id, token)
            for total, most, whose in (
                (own, RESOURCE_BYTES, event.address),
                (connection.value(stored, stack_id), STACK_BYTES, "the stack"),
            ):
                if total + size > most:
                    raise TooManySignals(f"{whose} keeps at most {most >> 20} MiB of signals")
            number = connection.value("SELECT signalled FROM stacks WHERE id = ?", stack_id)
            row = {"stack_id": stack_id, "token": token, "size": size, "number": number}
            connection.insert("signals", [row | {"body": self._cipher.encrypt(text)}])
            self._events.add(connection, stack_id, [event])

    def of(self, stack_id: str, *, after: int = 0) -> list[Signal]:
        """Oldest first."""
        return self._read("stack_id = ? AND number > ? ORDER BY number", stack_id, after)

    def sent_to(self, stack_id: str, token: str, *, last: int = 2**31) -> list[Signal]:
        """Newest first."""
        which = "stack_id = ? AND token = ? ORDER BY number DESC LIMIT ?"
        return self._read(which, stack_id, token, last)

    def drop(self, connection: Connection, stack_id: str, numbers: Sequence[int]) -> None:
        statement = "DELETE FROM signals WHERE stack_id = ? AND number = ?"
        connection.run_for_each(statement, ((stack_id, number) for number in numbers))

    def _read(self, which: str, *parameters: object) -> list[Signal]:
        query = f"SELECT number, token, body FROM signals WHERE {which}"
        return [
            Signal(number, token, json.loads(self._cipher.decrypt(body)))
            for number, token, body in self._database.rows(query, *parameters)
        ]
