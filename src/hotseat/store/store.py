"""Reads, and the few writes, each of which is one transaction."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hotseat.budget import giving_way
from hotseat.plan.consent import Consent
from hotseat.plan.goal import Goal
from hotseat.plan.rules.seats import Seat
from hotseat.resources.record import Record, State
from hotseat.resources.signals.offers import server_of
from hotseat.store import codec
from hotseat.store.connection import Connection, assignments, marks
from hotseat.store.database import Database
from hotseat.store.encryption import Cipher
from hotseat.store.entries import Entries
from hotseat.store.events import EventLog
from hotseat.store.model import OF_BOOKINGS, Event, Fenced, Prior, Stack, Stale
from hotseat.store.pulse import Pulse
from hotseat.store.seats import OUTSIDE, Reservation, Seats
from hotseat.store.signals import Signals

KEEP_DELETED_SECONDS = 30 * 24 * 3600
KEEP_DELETED = 100
"""For each owner."""
_RUNNER_COLUMNS = ("epoch", "revision", "heartbeat", "cancel")
_BY_TOKEN = "stack_id", "token"


@dataclass(slots=True)
class JournalBatch:
    """One group commit of a stack's journal, already in stored form."""

    records: Sequence[dict[str, object]] = ()
    forgotten: Collection[str] = ()
    seats: Sequence[Seat] = ()
    events: Sequence[Event] = ()
    stack: dict[str, Any] | None = None
    used_signals: Sequence[int] = ()


class Store:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self.database, self.cipher = database, cipher
        self.events, self.pulse = EventLog(database), Pulse(database)
        self.signals, self.seats = Signals(database, cipher, self.events), Seats(database, cipher)
        self.entries = Entries(database, cipher)

    def check_key(self) -> None:
        """With a lost or wrong key, a new stack would be encrypted with a second one."""
        query = "SELECT details FROM stacks WHERE live_name IS NOT NULL ORDER BY created_at DESC"
        self.cipher.decrypt(self.database.value(f"{query} LIMIT 1") or "")

    def stacks(
        self, *, owner: str | None = None, name: str | None = None, deleted: bool = False
    ) -> list[Stack]:
        """Oldest first."""
        given = {"owner NOT LIKE ?": f"%{OF_BOOKINGS}"} if owner is None else {"owner = ?": owner}
        given |= {} if name is None else {"name = ?": name}
        which = " AND ".join([*given, *([] if deleted else ["live_name IS NOT NULL"])])
        return self._stacks(f"{which} ORDER BY created_at", *given.values())

    def stacks_not_idle(self) -> list[Stack]:
        """With all that are being worked on."""
        which = "is_idle = FALSE AND live_name IS NOT NULL AND owner NOT LIKE ?"
        return self._stacks(which, f"%{OF_BOOKINGS}")

    def stack(self, stack_id: str) -> Stack | None:
        return next(iter(self._stacks("id = ?", stack_id)), None)

    def _stacks(self, which: str, *parameters: object) -> list[Stack]:
        with self.database.reading() as connection:
            rows = connection.named_rows(f"SELECT * FROM stacks WHERE {which}", *parameters)
        return [codec.stack_from(row, self.cipher) for row in giving_way(rows)]

    def _stack_in(self, connection: Connection, stack_id: str) -> Stack:
        [row] = connection.named_rows("SELECT * FROM stacks WHERE id = ?", stack_id)
        return codec.stack_from(row, self.cipher)

    def count_stacks(self, owner: str) -> int:
        return int(
            self.database.value("SELECT count(live_name) FROM stacks WHERE owner = ?", owner)
        )

    def mark_idle(self, stack: Stack) -> None:
        """Unless it has changed since it was read. Any change takes the mark off."""
        change = "UPDATE stacks SET is_idle = TRUE WHERE id = ? AND revision = ? AND runner IS NULL"
        self.database.run(change, stack.id, stack.revision)

    def begun(self, connection: Connection, stack_id: str) -> tuple[Stack, int]:
        """Inside the transaction of `begin`: the stack, and the last event before its operation."""
        last = connection.value("SELECT max(id) FROM events WHERE stack_id = ?", stack_id)
        return self._stack_in(connection, stack_id), last or 0

    def goal(self, stack_id: str) -> Goal | None:
        text = self.database.value('SELECT "current" FROM goals WHERE stack_id = ?', stack_id)
        return codec.goal_from(text, self.cipher) if text else None

    def consent(self, stack_id: str) -> Consent | None:
        """What the unfinished operation may destroy. None if 0.1.0 began it, and stored none."""
        text = self.database.value("SELECT consent FROM operations WHERE stack_id = ?", stack_id)
        return codec.consent_from(text) if text else None

    def prior(self, stack_id: str) -> Prior:
        """Of an unfinished operation that is undoable."""
        with self.database.reading() as connection:
            goal = connection.value("SELECT fallback FROM goals WHERE stack_id = ?", stack_id)
            query = "SELECT prior_outputs FROM operations WHERE stack_id = ?"
            outputs = connection.value(query, stack_id)
        values, hidden = json.loads(self.cipher.decrypt(outputs or "[{}, []]"))
        stood = self._records("SELECT body FROM prior_records WHERE stack_id = ?", stack_id)
        return Prior(codec.goal_from(goal, self.cipher) if goal else None, stood, values, hidden)

    def records(self, stack_id: str) -> list[Record]:
        return self._records("SELECT body FROM records WHERE stack_id = ?", stack_id)

    def records_outside(self, stack_id: str, container: str) -> list[Record]:
        """No other is decrypted. The container itself is among them."""
        query, prefix = (
            f"SELECT body FROM records WHERE stack_id = ? AND {OUTSIDE}",
            f"{container}/",
        )
        found = self._records(query, stack_id, len(prefix), prefix)
        return [record for record in found if not record.address.startswith(prefix)]

    def records_to_watch(self, stack_id: str) -> list[Record]:
        """With all that are of a type that `is_watched`."""
        query = "SELECT body FROM records WHERE stack_id = ? AND may_be_watched"
        return self._records(query, stack_id)

    def records_at(self, stack_id: str, address: str) -> list[Record]:
        """The one that stands there, and those that it has replaced. No other is decrypted."""
        # As one condition, SQLite would not use the index.
        own = "SELECT body FROM records WHERE stack_id = ? AND address"
        either = f"{own} = ? UNION ALL {own} IS NULL"
        found = [] if "\0" in address else self._records(either, stack_id, address, stack_id)
        return [record for record in found if record.address == address]

    def record(self, stack_id: str, token: str) -> Record | None:
        query = "SELECT body FROM records WHERE stack_id = ? AND token = ?"
        return next(iter(self._records(query, stack_id, token)), None)

    def _records(self, query: str, *parameters: object) -> list[Record]:
        texts = self.database.column(query, *parameters)
        return [codec.record_from(text, self.cipher) for text in giving_way(texts)]

    def deployments_on(self, server_id: str, stack: Stack) -> list[tuple[str, Record]]:
        """Those in any stack of this one's project, each with its stack's id."""
        # 0.1.0 indexed nothing, and delivered only within a stack.
        found = self._about_server(server_id, stack, "stack_id", stack.id)
        return [(stack_id, record) for stack_id, record in found if "offer" in record.data]

    def server(self, server_id: str, stack: Stack) -> Record | None:
        """The server's record, if any stack of this one's project has made it."""
        found = self._about_server(server_id, stack, "project_id", stack.project_id)
        return next((record for _, record in found if "offer" not in record.data), None)

    def _about_server(
        self, server_id: str, stack: Stack, column: str, value: str
    ) -> Iterator[tuple[str, Record]]:
        """The rows without an index, that have this value, are read only if they are asked for."""
        query = """SELECT stack_id, body FROM records JOIN stacks ON id = stack_id
            WHERE site = ? AND project_id = ? AND """
        for which, wanted in (
            ("server = ?", codec.digest(server_id)),
            (f"address IS NULL AND {column} = ?", value),
        ):
            rows = self.database.rows(query + which, stack.site, stack.project_id, wanted)
            for stack_id, body in rows:
                if server_of(record := codec.record_from(body, self.cipher)) == server_id:
                    yield stack_id, record

    def count_records(self, stack_id: str) -> int:
        return int(self.database.value("SELECT count(*) FROM records WHERE stack_id = ?", stack_id))

    def begin(
        self,
        stack: Stack,
        *,
        goal: Goal | None = None,
        consent: Consent | None = None,
        reservation: Reservation | None = None,
        force: bool = False,
        same_epoch: bool = False,
        also: Callable[[str, Connection], None] | None = None,
    ) -> None:
        """Store the stack as given, and take it from whoever runs it.

        With `consent`, its operation is a new one. Raises Stale if it has changed since it was
        read, unless `force`, or if another reservation has been made; with `same_epoch`, also if
        anyone has taken it since. `also` joins the transaction, to queue a job for instance.
        """
        row = codec.stack_row(stack, self.cipher) | {"heartbeat": time.time(), "cancel": None}
        with self.database.writing() as connection:
            if stack.revision:
                _raise_epoch(connection, row, force=force)
            else:
                connection.insert("stacks", [row | {"epoch": 1, "revision": 1}])
            epoch, revision, _ = _turn(connection, stack.id)
            if same_epoch and epoch != stack.epoch + 1:
                raise Stale
            if consent is not None:
                self._set_operation(connection, stack, consent)
            if goal:
                self._set_goal(connection, stack.id, goal)
            if reservation:
                self.seats.reserve(connection, stack, reservation)
            if also:
                also(stack.id, connection)
        stack.epoch, stack.revision, stack.cancel = epoch, revision, None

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
            _clear(connection, stack_id, "records")
            connection.insert("records", rows, key=_BY_TOKEN)
            self.seats.settle(connection, stack_id, are_built=stack.operation.has_succeeded)
            self.events.add(connection, stack_id, [event])

        self.begin(stack, goal=goal, reservation=reservation, also=replace_records)

    def forget_deleted(self, stack_id: str) -> None:
        """So that its id is free again."""
        with self.database.writing() as connection:
            _purge(connection, "id = ? AND deleted_at IS NOT NULL", stack_id)

    def take(self, stack_id: str, runner: str) -> Stack | None:
        """Take the stack as it is from whoever runs it. None if there is no such stack."""
        change = """UPDATE stacks SET epoch = epoch + 1, runner = ?, heartbeat = ?, is_idle = FALSE
            WHERE id = ? AND deleted_at IS NULL"""
        with self.database.writing() as connection:
            is_taken = connection.run(change, runner, time.time(), stack_id)
            return self._stack_in(connection, stack_id) if is_taken else None

    def let_go(self, stack: Stack) -> None:
        """Leave the stack as it is, for whoever comes next."""
        change = "UPDATE stacks SET runner = NULL WHERE id = ? AND epoch = ?"
        self.database.run(change, stack.id, stack.epoch)

    def redirect(self, stack: Stack, goal: Goal | None, reservation: Reservation | None) -> None:
        """For the stack's runner: set another goal, or other seats. Raises Fenced or Stale."""
        with self.database.writing() as connection:
            self._fence(connection, stack, changes=True)
            if goal:
                self._set_goal(connection, stack.id, goal)
            if reservation:
                self.seats.reserve(connection, stack, reservation)

    def commit(self, stack: Stack, batch: JournalBatch) -> str | None:
        """Write for the stack's runner, and give any request to cancel. Raises Fenced."""
        ours = {"stack_id": stack.id}
        with self.database.writing() as connection:
            changes = bool(batch.records or batch.forgotten or batch.stack)
            cancel = self._fence(connection, stack, changes=changes)
            connection.insert("records", [ours | row for row in batch.records], key=_BY_TOKEN)
            self.seats.put(connection, stack, batch.seats)
            for table in ("records", "signals", "seats"):
                _delete_tokens(connection, table, stack.id, batch.forgotten)
            self.signals.drop(connection, stack.id, batch.used_signals)
            self.events.add(connection, stack.id, batch.events)
            if batch.stack:
                row = {k: v for k, v in batch.stack.items() if k not in ("id", *_RUNNER_COLUMNS)}
                change = f"UPDATE stacks SET {assignments(row)} WHERE id = ?"
                connection.run(change, *row.values(), stack.id)
                if row["runner"] is None and row["state"] != State.IN_PROGRESS:
                    _drop_operation(connection, stack.id)
                if row["runner"] is None:
                    self._tidy(connection, stack, deleted=row["deleted_at"] is not None)
        return cancel

    def ask_to_cancel(self, stack: Stack, how: str) -> None:
        """Of whoever runs the operation, who may have taken it up since the stack was read."""
        change = """UPDATE stacks SET cancel = ?
            WHERE id = ? AND verb = ? AND state = ? AND COALESCE(updated_at, 0) = ?"""
        self.database.run(change, how, stack.id, stack.verb, stack.state, stack.updated_at or 0)

    def add_event(self, stack_id: str, event: Event) -> None:
        with self.database.writing() as connection:
            self.events.add(connection, stack_id, [event])

    def _fence(self, connection: Connection, stack: Stack, *, changes: bool) -> str | None:
        change = (
            "UPDATE stacks SET heartbeat = ?, revision = revision + ? WHERE id = ? AND epoch = ?"
        )
        if not connection.run(change, time.time(), int(changes), stack.id, stack.epoch):
            raise Fenced
        _, stack.revision, cancel = _turn(connection, stack.id)
        return cancel

    def _set_operation(self, connection: Connection, stack: Stack, consent: Consent) -> None:
        _drop_operation(connection, stack.id)
        row = {"stack_id": stack.id, "consent": codec.consent_text(consent)}
        outputs = self.cipher.encrypt(codec.dumps([stack.outputs, stack.hidden_outputs]))
        connection.insert("operations", [row | {"prior_outputs": outputs}])
        if stack.operation.is_undoable:
            standing = "SELECT stack_id, token, body FROM records WHERE stack_id = ?"
            connection.run(
                f"INSERT INTO prior_records (stack_id, token, body) {standing}", stack.id
            )
            connection.run('UPDATE goals SET fallback = "current" WHERE stack_id = ?', stack.id)

    def _set_goal(self, connection: Connection, stack_id: str, goal: Goal) -> None:
        row = {"stack_id": stack_id, "current": codec.goal_text(goal, self.cipher)}
        connection.insert("goals", [row], key=("stack_id",))

    def _tidy(self, connection: Connection, stack: Stack, *, deleted: bool) -> None:
        """When an operation ends: free unused seats, and drop what nobody will ask for."""
        self.seats.settle(connection, stack.id, are_built=stack.operation.has_succeeded)
        self.events.trim(connection, stack.id)
        if deleted:
            _clear(connection, stack.id, "goals", "named_groups", "signals", "entries")
            older = "owner = ? AND live_name IS NULL ORDER BY deleted_at DESC"
            _purge(connection, older, stack.owner, keep=KEEP_DELETED)
            _purge(connection, "deleted_at < ?", time.time() - KEEP_DELETED_SECONDS)


def _raise_epoch(connection: Connection, row: Mapping[str, Any], *, force: bool) -> None:
    given = {name: value for name, value in row.items() if name not in ("id", "epoch", "revision")}
    change = f"""UPDATE stacks SET {assignments(given)}, epoch = epoch + 1, revision = revision + 1
        WHERE id = ? AND deleted_at IS NULL AND (? OR revision = ?)"""
    if not connection.run(change, *given.values(), row["id"], force, row["revision"]):
        raise Stale


def _clear(connection: Connection, stack_id: str, *tables: str) -> None:
    for table in tables:
        connection.run(f"DELETE FROM {table} WHERE stack_id = ?", stack_id)


def _purge(connection: Connection, which: str, value: object, *, keep: int = 0) -> None:
    """A hundred at most, so that no one transaction is long."""
    query = f"SELECT id FROM stacks WHERE {which} LIMIT 100 OFFSET ?"
    for stack_id in sorted(connection.column(query, value, keep)):
        _clear(connection, stack_id, "events")
        connection.run("DELETE FROM stacks WHERE id = ?", stack_id)


def _drop_operation(connection: Connection, stack_id: str) -> None:
    _clear(connection, stack_id, "operations", "prior_records")
    change = "UPDATE goals SET fallback = NULL WHERE stack_id = ? AND fallback IS NOT NULL"
    connection.run(change, stack_id)


def _turn(connection: Connection, stack_id: str) -> tuple[int, int, str | None]:
    """Read apart from the write, since RHEL 9's SQLite is older than RETURNING."""
    query = "SELECT epoch, revision, cancel FROM stacks WHERE id = ?"
    [(epoch, revision, cancel)] = connection.rows(query, stack_id)
    return epoch, revision, cancel


def _delete_tokens(
    connection: Connection, table: str, stack_id: str, tokens: Collection[str]
) -> None:
    ordered = list(tokens)
    for some in (ordered[start : start + 5000] for start in range(0, len(ordered), 5000)):
        statement = f"DELETE FROM {table} WHERE stack_id = ? AND token IN ({marks(some)})"
        connection.run(statement, stack_id, *some)
