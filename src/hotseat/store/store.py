"""Reads, and the few writes, each of which is one transaction."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from hotseat.budget import giving_way
from hotseat.plan.consent import Consent
from hotseat.plan.goal import Goal
from hotseat.plan.rules.seats import NamedGroup, Seat
from hotseat.resources.record import Record, State
from hotseat.resources.signals.offers import server_of
from hotseat.store import codec
from hotseat.store.database import Database
from hotseat.store.encryption import Cipher
from hotseat.store.events import EventLog
from hotseat.store.model import OF_BOOKINGS, Event, Fenced, Prior, Stack, Stale
from hotseat.store.pulse import Pulse
from hotseat.store.signals import Signals
from hotseat.store.tables import (
    entries,
    events,
    goals,
    groups,
    operations,
    prior_records,
    records,
    seats,
    signals,
    sites,
    stacks,
)

KEEP_DELETED_SECONDS = 30 * 24 * 3600
KEEP_DELETED = 100
"""For each owner."""
_RUNNER_COLUMNS = ("epoch", "revision", "heartbeat", "cancel")


@dataclass(frozen=True, slots=True)
class Reservations:
    """All reservations and named groups on one cloud."""

    generation: int = 0
    seats: Sequence[Seat] = ()
    groups: Sequence[NamedGroup] = ()
    stack_names: dict[str, str] = field(default_factory=dict)
    stack_projects: dict[str, str] = field(default_factory=dict)
    stack_owners: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reservation:
    """All the seats and named groups of one stack, in place of those that it had."""

    generation: int | None
    """That of the claims which it was made around; None if it claims nothing new."""
    seats: Sequence[Seat]
    groups: Sequence[NamedGroup]
    elsewhere: Mapping[str, int] = field(default_factory=dict)
    """By site, the generations of the other regions in which it claims something new."""


@dataclass(slots=True)
class JournalBatch:
    """One group commit of a stack's journal, already in stored form."""

    records: Sequence[dict[str, str | None]] = ()
    forgotten: Collection[str] = ()
    seats: Sequence[Seat] = ()
    events: Sequence[Event] = ()
    stack: dict[str, Any] | None = None
    used_signals: Sequence[int] = ()


class Store:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self.database, self.cipher = database, cipher
        self.events, self.pulse = EventLog(database), Pulse(database)
        self.signals = Signals(database, cipher, self.events)

    def check_key(self) -> None:
        """With a lost or wrong key, a new stack would be encrypted with a second one."""
        newest = sql.select(stacks.c.details).where(stacks.c.live_name.is_not(None))
        with self.database.reading() as connection:
            details = connection.scalar(newest.order_by(stacks.c.created_at.desc()).limit(1))
        self.cipher.decrypt(details or "")

    def stacks(
        self, *, owner: str | None = None, name: str | None = None, deleted: bool = False
    ) -> list[Stack]:
        """Oldest first."""
        query = stacks.select().order_by(stacks.c.created_at)
        query = query if deleted else query.where(stacks.c.live_name.is_not(None))
        owners = stacks.c.owner
        query = query.where(~owners.endswith(OF_BOOKINGS) if owner is None else owners == owner)
        query = query if name is None else query.where(stacks.c.name == name)
        return self._stacks(query)

    def stacks_not_idle(self) -> list[Stack]:
        """With all that are being worked on."""
        query = stacks.select().filter_by(is_idle=False).where(stacks.c.live_name.is_not(None))
        return self._stacks(query.where(~stacks.c.owner.endswith(OF_BOOKINGS)))

    def _stacks(self, query: sql.Select[Any]) -> list[Stack]:
        with self.database.reading() as connection:
            rows = connection.execute(query).mappings().all()
        return [codec.stack_from(row, self.cipher) for row in giving_way(rows)]

    def count_stacks(self, owner: str) -> int:
        query = sql.select(sql.func.count(stacks.c.live_name)).filter_by(owner=owner)
        with self.database.reading() as connection:
            return connection.scalar(query) or 0

    def mark_idle(self, stack: Stack) -> None:
        """Unless it has changed since it was read. Any change takes the mark off."""
        change = stacks.update().filter_by(id=stack.id, revision=stack.revision, runner=None)
        with self.database.writing() as connection:
            connection.execute(change.values(is_idle=True))

    def stack(self, stack_id: str) -> Stack | None:
        with self.database.reading() as connection:
            row = connection.execute(stacks.select().filter_by(id=stack_id)).mappings().first()
        return codec.stack_from(row, self.cipher) if row else None

    def begun(self, connection: Connection, stack_id: str) -> tuple[Stack, int]:
        """Inside the transaction of `begin`: the stack, and the last event before its operation."""
        row = connection.execute(stacks.select().filter_by(id=stack_id)).mappings().one()
        last = sql.select(sql.func.max(events.c.id)).where(events.c.stack_id == stack_id)
        return codec.stack_from(row, self.cipher), connection.scalar(last) or 0

    def goal(self, stack_id: str) -> Goal | None:
        with self.database.reading() as connection:
            text = connection.scalar(sql.select(goals.c.current).filter_by(stack_id=stack_id))
        return codec.goal_from(text, self.cipher) if text else None

    def consent(self, stack_id: str) -> Consent | None:
        """What the unfinished operation may destroy. None if 0.1.0 began it, and stored none."""
        with self.database.reading() as connection:
            text = connection.scalar(sql.select(operations.c.consent).filter_by(stack_id=stack_id))
        return codec.consent_from(text) if text else None

    def prior(self, stack_id: str) -> Prior:
        """Of an unfinished operation that is undoable."""
        ours = {"stack_id": stack_id}
        with self.database.reading() as connection:
            goal = connection.scalar(sql.select(goals.c.fallback).filter_by(**ours))
            outputs = connection.scalars(sql.select(operations.c.prior_outputs).filter_by(**ours))
            values, hidden = json.loads(self.cipher.decrypt(outputs.first() or "[{}, []]"))
        stood = self._records_in(prior_records, stack_id)
        return Prior(codec.goal_from(goal, self.cipher) if goal else None, stood, values, hidden)

    def records(self, stack_id: str) -> list[Record]:
        return self._records_in(records, stack_id)

    def _records_in(self, table: sql.Table, stack_id: str) -> list[Record]:
        with self.database.reading() as connection:
            texts = connection.scalars(sql.select(table.c.body).filter_by(stack_id=stack_id)).all()
        return [codec.record_from(text, self.cipher) for text in giving_way(texts)]

    def records_at(self, stack_id: str, address: str) -> list[Record]:
        """The one that stands there, and those that it has replaced. No other is decrypted."""
        query = sql.select(records.c.body).filter_by(stack_id=stack_id)
        # As one condition, SQLite would not use the index.
        either = query.filter_by(address=address).union_all(query.filter_by(address=None))
        with self.database.reading() as connection:
            texts = connection.scalars(either).all() if "\0" not in address else []
        found = (codec.record_from(text, self.cipher) for text in texts)
        return [record for record in found if record.address == address]

    def record(self, stack_id: str, token: str) -> Record | None:
        query = sql.select(records.c.body).filter_by(stack_id=stack_id, token=token)
        with self.database.reading() as connection:
            text = connection.scalar(query)
        return codec.record_from(text, self.cipher) if text else None

    def deployments_on(self, server_id: str, stack: Stack) -> list[tuple[str, Record]]:
        """Those in any stack of this one's project, each with its stack's id."""
        # 0.1.0 indexed nothing, and delivered only within a stack.
        older = (records.c.stack_id == stack.id) & records.c.address.is_(None)
        found = self._about_server(server_id, stack, older)
        return [(stack_id, record) for stack_id, record in found if "offer" in record.data]

    def server(self, server_id: str, stack: Stack) -> Record | None:
        """The server's record, if any stack of this one's project has made it."""
        found = self._about_server(server_id, stack, records.c.address.is_(None))
        return next((record for _, record in found if "offer" not in record.data), None)

    def _about_server(
        self, server_id: str, stack: Stack, unindexed: sql.ColumnElement[bool]
    ) -> Iterator[tuple[str, Record]]:
        """The rows without an index come last, and are read only if they are asked for."""
        query = (
            sql.select(records.c.stack_id, records.c.body)
            .join(stacks, stacks.c.id == records.c.stack_id)
            .where(stacks.c.site == stack.site, stacks.c.project_id == stack.project_id)
        )
        for condition in (records.c.server == codec.digest(server_id), unindexed):
            with self.database.reading() as connection:
                rows = connection.execute(query.where(condition)).all()
            for row in rows:
                if server_of(record := codec.record_from(row.body, self.cipher)) == server_id:
                    yield row.stack_id, record

    def count_records(self, stack_id: str) -> int:
        query = sql.select(sql.func.count()).select_from(records).filter_by(stack_id=stack_id)
        with self.database.reading() as connection:
            return connection.scalar(query) or 0

    def seats_of(self, stack_id: str) -> list[Seat]:
        """In every region."""
        with self.database.reading() as connection:
            rows = connection.execute(seats.select().filter_by(stack_id=stack_id)).all()
        return [self._seat_from(row) for row in rows]

    def _seat_from(self, row: Any) -> Seat:
        seat = codec.seat_from(row.stack_id, row.token, row.body, self.cipher)
        seat.site = row.site
        return seat

    def reservations(self, site: str) -> Reservations:
        with self.database.reading() as connection:
            generation = connection.scalar(sql.select(sites.c.generation).filter_by(site=site))
            held = seats.select().filter_by(site=site)
            named = sql.select(groups.c.body).filter_by(site=site).order_by(groups.c.name)
            names = sql.select(stacks.c.id, stacks.c.live_name, stacks.c.project_id, stacks.c.owner)
            holders = (sql.select(one.c.stack_id).filter_by(site=site) for one in (seats, groups))
            names = names.where(stacks.c.id.in_(sql.union(*holders)))
            rows = [connection.execute(query).all() for query in (held, named, names)]
        return Reservations(
            generation or 0,
            [self._seat_from(row) for row in rows[0]],
            [codec.group_from(row.body) for row in rows[1]],
            {row.id: row.live_name for row in rows[2] if row.live_name},
            {row.id: row.project_id for row in rows[2] if row.live_name},
            {row.id: row.owner for row in rows[2] if row.live_name},
        )

    def begin(
        self,
        stack: Stack,
        *,
        goal: Goal | None = None,
        consent: Consent | None = None,
        reservation: Reservation | None = None,
        force: bool = False,
        also: Callable[[str, Connection], None] | None = None,
    ) -> None:
        """Store the stack as given, and take it from whoever runs it.

        With `consent`, its operation is a new one. Raises Stale if it has changed since it was
        read, unless `force`, or if another reservation has been made. `also` joins the
        transaction, to queue a job for instance.
        """
        row = codec.stack_row(stack, self.cipher) | {"heartbeat": time.time(), "cancel": None}
        change = stacks.update().filter_by(id=stack.id, deleted_at=None)
        change = change if force else change.filter_by(revision=stack.revision)
        raised = {"epoch": stacks.c.epoch + 1, "revision": stacks.c.revision + 1}
        statement = change.values(row | raised)
        first = stacks.insert().values(row | {"epoch": 1, "revision": 1})
        try:
            with self.database.writing() as connection:
                written = connection.execute(statement if stack.revision else first)
                if stack.revision and not written.rowcount:
                    raise Stale
                turn = _turn(connection, stack.id)
                if consent is not None:
                    self._set_operation(connection, stack, consent)
                if goal:
                    self._set_goal(connection, stack.id, goal)
                if reservation:
                    self._reserve(connection, stack, reservation)
                if also:
                    also(stack.id, connection)
        except IntegrityError:
            raise Stale from None
        stack.epoch, stack.revision, stack.cancel = turn.epoch, turn.revision, None

    def adopt(
        self,
        stack: Stack,
        goal: Goal,
        standing: Sequence[Record],
        reservation: Reservation,
        event: Event,
    ) -> None:
        """Store a stack with these records, in place of any that it had. Raises Stale."""
        rows = [{"stack_id": stack.id} | codec.record_row(one, self.cipher) for one in standing]

        def replace_records(stack_id: str, connection: Connection) -> None:
            _drop_operation(connection, stack_id)
            connection.execute(records.delete().filter_by(stack_id=stack_id))
            self.database.upsert(connection, records, rows)
            self.events.add(connection, stack_id, [event])

        self.begin(stack, goal=goal, reservation=reservation, also=replace_records)

    def forget_deleted(self, stack_id: str) -> None:
        """So that its id is free again."""
        with self.database.writing() as connection:
            _purge(connection, (stacks.c.id == stack_id) & stacks.c.deleted_at.is_not(None))

    def take(self, stack_id: str, runner: str) -> Stack | None:
        """Take the stack as it is from whoever runs it. None if there is no such stack."""
        change = stacks.update().filter_by(id=stack_id, deleted_at=None)
        change = change.values(epoch=stacks.c.epoch + 1, runner=runner, heartbeat=time.time())
        with self.database.writing() as connection:
            if not connection.execute(change).rowcount:
                return None
            row = connection.execute(stacks.select().filter_by(id=stack_id)).mappings().one()
        return codec.stack_from(row, self.cipher)

    def let_go(self, stack: Stack) -> None:
        """Leave the stack as it is, for whoever comes next."""
        change = stacks.update().filter_by(id=stack.id, epoch=stack.epoch).values(runner=None)
        with self.database.writing() as connection:
            connection.execute(change)

    def redirect(self, stack: Stack, goal: Goal | None, reservation: Reservation | None) -> None:
        """For the stack's runner: set another goal, or other seats. Raises Fenced or Stale."""
        try:
            with self.database.writing() as connection:
                self._fence(connection, stack, changes=True)
                if goal:
                    self._set_goal(connection, stack.id, goal)
                if reservation:
                    self._reserve(connection, stack, reservation)
        except IntegrityError:
            raise Stale from None

    def commit(self, stack: Stack, batch: JournalBatch) -> str | None:
        """Write for the stack's runner, and give any request to cancel. Raises Fenced."""
        ours = {"stack_id": stack.id}
        with self.database.writing() as connection:
            changes = bool(batch.records or batch.forgotten or batch.stack)
            cancel = self._fence(connection, stack, changes=changes)
            self.database.upsert(connection, records, [ours | row for row in batch.records])
            self.database.upsert(connection, seats, _seat_rows(stack, batch.seats, self.cipher))
            _delete_tokens(connection, records, stack.id, batch.forgotten)
            _delete_tokens(connection, signals, stack.id, batch.forgotten)
            _delete_tokens(connection, seats, stack.id, batch.forgotten)
            self.signals.drop(connection, stack.id, batch.used_signals)
            self.events.add(connection, stack.id, batch.events)
            if batch.stack:
                row = {k: v for k, v in batch.stack.items() if k not in _RUNNER_COLUMNS}
                connection.execute(stacks.update().filter_by(id=stack.id).values(row))
                if row["runner"] is None and row["state"] != State.IN_PROGRESS:
                    _drop_operation(connection, stack.id)
                if row["runner"] is None:
                    self._tidy(connection, stack, deleted=row["deleted_at"] is not None)
        return cancel

    def ask_to_cancel(self, stack: Stack, how: str) -> None:
        """Of whoever runs the operation, who may have taken it up since the stack was read."""
        change = stacks.update().filter_by(id=stack.id, verb=stack.verb, state=stack.state)
        with self.database.writing() as connection:
            connection.execute(change.values(cancel=how))

    def add_event(self, stack_id: str, event: Event) -> None:
        with self.database.writing() as connection:
            self.events.add(connection, stack_id, [event])

    def save_group(self, site: str, group: NamedGroup) -> None:
        """Raises Stale if the project has another group of that name."""
        try:
            with self.database.writing() as connection:
                self.database.upsert(connection, groups, [codec.group_row(site, group)])
        except IntegrityError:
            raise Stale from None

    def delete_group(self, group_id: str) -> None:
        with self.database.writing() as connection:
            connection.execute(groups.delete().filter_by(id=group_id))

    def entries(self, topic: str, key: str | None = None) -> dict[str, Any]:
        query = sql.select(entries.c.key, entries.c.body).filter_by(topic=topic)
        with self.database.reading() as connection:
            rows = connection.execute(query if key is None else query.filter_by(key=key)).all()
        return {row.key: json.loads(self.cipher.decrypt(row.body)) for row in rows}

    def count_entries(self, topic: str) -> int:
        with self.database.reading() as connection:
            query = sql.select(sql.func.count()).select_from(entries).filter_by(topic=topic)
            return connection.scalar(query) or 0

    def size_of_entries(self, prefix: str, suffix: str = "") -> int:
        """As they are stored, in the topics that begin and end so."""
        query = sql.select(sql.func.sum(sql.func.length(entries.c.body)))
        query = query.where(entries.c.topic.startswith(prefix, autoescape=True))
        query = query.where(entries.c.topic.endswith(suffix, autoescape=True))
        with self.database.reading() as connection:
            return connection.scalar(query) or 0

    def topics(self, prefix: str) -> list[str]:
        query = sql.select(entries.c.topic).where(entries.c.topic.startswith(prefix)).distinct()
        with self.database.reading() as connection:
            return list(connection.scalars(query))

    def put_entry(self, topic: str, key: str, value: Any, stack_id: str | None = None) -> None:
        """Keep a JSON value, encrypted, until the stack is deleted. None removes it."""
        with self.database.writing() as connection:
            if value is None:
                connection.execute(entries.delete().filter_by(topic=topic, key=key))
            else:
                body = self.cipher.encrypt(codec.dumps(value))
                row = {"topic": topic, "key": key, "stack_id": stack_id, "body": body}
                self.database.upsert(connection, entries, [row])

    def change_entry(
        self, connection: Connection, topic: str, stack_id: str, change: Callable[[Any], Any]
    ) -> None:
        """The one whose key is the stack's id, within a transaction. None leaves it as it is."""
        key = {"topic": topic, "key": stack_id}
        body = connection.scalar(sql.select(entries.c.body).filter_by(**key).with_for_update())
        if (value := change(body and json.loads(self.cipher.decrypt(body)))) is not None:
            row = key | {"stack_id": stack_id, "body": self.cipher.encrypt(codec.dumps(value))}
            self.database.upsert(connection, entries, [row])

    def _fence(self, connection: Connection, stack: Stack, *, changes: bool) -> str | None:
        change = stacks.update().filter_by(id=stack.id, epoch=stack.epoch)
        change = change.values(heartbeat=time.time(), revision=stacks.c.revision + int(changes))
        if not connection.execute(change).rowcount:
            raise Fenced
        turn = _turn(connection, stack.id)
        stack.revision = turn.revision
        cancel: str | None = turn.cancel
        return cancel

    def _set_operation(self, connection: Connection, stack: Stack, consent: Consent) -> None:
        stack_id, is_undoable = stack.id, stack.operation.is_undoable
        _drop_operation(connection, stack_id)
        row = {"stack_id": stack_id, "consent": codec.consent_text(consent)}
        outputs = self.cipher.encrypt(codec.dumps([stack.outputs, stack.hidden_outputs]))
        connection.execute(operations.insert().values(**row, prior_outputs=outputs))
        if is_undoable:
            names = prior_records.c.keys()
            standing = sql.select(*(records.c[name] for name in names)).filter_by(stack_id=stack_id)
            connection.execute(prior_records.insert().from_select(names, standing))
            ours = goals.update().filter_by(stack_id=stack_id)
            connection.execute(ours.values(fallback=goals.c.current))

    def _set_goal(self, connection: Connection, stack_id: str, goal: Goal) -> None:
        row = {"stack_id": stack_id, "current": codec.goal_text(goal, self.cipher)}
        self.database.upsert(connection, goals, [row])

    def _reserve(self, connection: Connection, stack: Stack, reservation: Reservation) -> None:
        # Always in one order, or two transactions could wait for each other.
        generations = {stack.site: reservation.generation, **reservation.elsewhere}
        for site, generation in sorted(generations.items()):
            if generation:
                change = sites.update().filter_by(site=site, generation=generation)
                if not connection.execute(change.values(generation=generation + 1)).rowcount:
                    raise Stale
            elif generation == 0:
                connection.execute(sites.insert().values(site=site, generation=1))
        for table, rows in (
            (seats, _seat_rows(stack, reservation.seats, self.cipher)),
            (groups, [codec.group_row(stack.site, group) for group in reservation.groups]),
        ):
            connection.execute(table.delete().filter_by(stack_id=stack.id))
            if rows:
                connection.execute(table.insert(), rows)

    def _tidy(self, connection: Connection, stack: Stack, *, deleted: bool) -> None:
        """When an operation ends: free unused seats, and drop what nobody will ask for."""
        ours = {"stack_id": stack.id}
        recorded = sql.select(records.c.token).filter_by(**ours)
        connection.execute(seats.delete().filter_by(**ours).where(seats.c.token.not_in(recorded)))
        self.events.trim(connection, stack.id)
        if deleted:
            for table in (goals, groups, signals, entries):
                connection.execute(table.delete().filter_by(**ours))
            gone = sql.select(stacks.c.id).filter_by(owner=stack.owner, live_name=None)
            oldest = gone.order_by(stacks.c.deleted_at.desc()).offset(KEEP_DELETED)
            _purge(connection, stacks.c.id.in_(oldest))
            _purge(connection, stacks.c.deleted_at < time.time() - KEEP_DELETED_SECONDS)


def _purge(connection: Connection, which: sql.ColumnElement[bool]) -> None:
    if gone := connection.scalars(sql.select(stacks.c.id).where(which).limit(1000)).all():
        connection.execute(events.delete().where(events.c.stack_id.in_(gone)))
        connection.execute(stacks.delete().where(stacks.c.id.in_(gone)))


def _drop_operation(connection: Connection, stack_id: str) -> None:
    for table in (operations, prior_records):
        connection.execute(table.delete().filter_by(stack_id=stack_id))
    connection.execute(goals.update().filter_by(stack_id=stack_id).values(fallback=None))


def _turn(connection: Connection, stack_id: str) -> Any:
    """Read apart from the write, since RHEL 9's SQLite is older than RETURNING."""
    query = sql.select(stacks.c.epoch, stacks.c.revision, stacks.c.cancel).filter_by(id=stack_id)
    return connection.execute(query).one()


def _seat_rows(stack: Stack, held: Sequence[Seat], cipher: Cipher) -> list[dict[str, Any]]:
    return [
        {"stack_id": stack.id, "site": seat.site or stack.site, "token": seat.token}
        | {"body": codec.seat_text(seat, cipher)}
        for seat in held
    ]


def _delete_tokens(
    connection: Connection, table: sql.Table, stack_id: str, tokens: Collection[str]
) -> None:
    ordered = list(tokens)
    for start in range(0, len(ordered), 5000):
        some = table.c.token.in_(ordered[start : start + 5000])
        connection.execute(table.delete().filter_by(stack_id=stack_id).where(some))
