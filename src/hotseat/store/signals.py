"""The signals that resources have been sent and have not yet used up."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from hotseat.diagnostics import CannotProceed
from hotseat.store import codec
from hotseat.store.database import Database
from hotseat.store.encryption import Cipher
from hotseat.store.events import EventLog
from hotseat.store.model import Event
from hotseat.store.tables import signals, stacks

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
        row = {"stack_id": stack_id, "token": token, "size": size}
        stored = sql.select(sql.func.coalesce(sql.func.sum(signals.c.size), 0))
        stored = stored.where(signals.c.stack_id == stack_id)
        told = stacks.update().filter_by(id=stack_id).values(signalled=stacks.c.signalled + 1)
        with self._database.writing() as connection:
            connection.execute(told)  # That also has a stack's signals arrive one by one.
            for query, most, whose in (
                (stored.where(signals.c.token == token), RESOURCE_BYTES, event.address),
                (stored, STACK_BYTES, "the stack"),
            ):
                if connection.scalars(query).one() + size > most:
                    raise TooManySignals(f"{whose} keeps at most {most >> 20} MiB of signals")
            number = sql.select(stacks.c.signalled).filter_by(id=stack_id).scalar_subquery()
            body = self._cipher.encrypt(text)
            connection.execute(signals.insert().values(**row, number=number, body=body))
            self._events.add(connection, stack_id, [event])

    def of(self, stack_id: str, token: str | None = None, *, after: int = 0) -> list[Signal]:
        """Oldest first."""
        query = signals.select().filter_by(stack_id=stack_id).where(signals.c.number > after)
        query = query if token is None else query.filter_by(token=token)
        return self._read(query.order_by(signals.c.id))

    def latest(self, stack_id: str, token: str) -> Signal | None:
        query = signals.select().filter_by(stack_id=stack_id, token=token)
        return next(iter(self._read(query.order_by(signals.c.id.desc()).limit(1))), None)

    def drop(self, connection: Connection, stack_id: str, numbers: Sequence[int]) -> None:
        for start in range(0, len(numbers), 5000):
            some = signals.c.number.in_(numbers[start : start + 5000])
            connection.execute(signals.delete().filter_by(stack_id=stack_id).where(some))

    def _read(self, query: sql.Select[Any]) -> list[Signal]:
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        return [Signal(r.number, r.token, json.loads(self._cipher.decrypt(r.body))) for r in rows]
