"""The seats and named groups that stacks have reserved.

The cloud itself tells how loaded each host is. So a plan reads another stack's seat only while its
server may not stand yet, or if it is bound by a rule that other stacks can join.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from hotseat.budget import giving_way
from hotseat.plan.rules.seats import NamedGroup, Role, Seat
from hotseat.store import codec
from hotseat.store.connection import Connection
from hotseat.store.database import Database
from hotseat.store.encryption import Cipher
from hotseat.store.model import Stack, Stale

OUTSIDE = "(address IS NULL OR substr(address, 1, ?) <> ?)"
"""Of records, given the length and the text of a prefix. 0.1.0 indexed no address."""
_SELECT = """SELECT stack_id, token, body, seats.site, live_name, project_id, owner
    FROM seats JOIN stacks ON id = stack_id WHERE"""


class Concerns(IntEnum):
    """Whose plans must know of a seat, beyond its load."""

    NOBODY = 0
    ITS_STACK = 1
    EVERYONE = 2


_SHARED = f"concerns = {Concerns.EVERYONE}"


@dataclass(frozen=True, slots=True)
class Holder:
    """A stack with a seat or a named group."""

    name: str
    project_id: str
    owner: str


@dataclass(frozen=True, slots=True)
class Reservations:
    """Seats on one cloud, and all its named groups."""

    generation: int = 0
    seats: Sequence[Seat] = ()
    groups: Sequence[NamedGroup] = ()
    holders: Mapping[str, Holder] = field(default_factory=dict)
    """By id."""

    def name_of(self, stack_id: str | None) -> str | None:
        holder = self.holders.get(stack_id or "")
        return holder.name if holder else None


@dataclass(frozen=True, slots=True)
class Reservation:
    """The seats and named groups of one stack, in place of those that it had."""

    generation: int | None
    """That of the claims which it was made around; None if it claims nothing new."""
    seats: Sequence[Seat]
    groups: Sequence[NamedGroup]
    elsewhere: Mapping[str, int] = field(default_factory=dict)
    """By site, the generations of the other regions in which it claims something new."""
    is_partial: bool = False
    """The stack's other seats stay."""

    @property
    def claims_more(self) -> bool:
        return self.generation is not None or bool(self.elsewhere)


class Seats:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database, self._cipher = database, cipher

    def of(self, stack_id: str) -> list[Seat]:
        """In every region."""
        return self._decoded(self._database.rows(f"{_SELECT} stack_id = ?", stack_id))

    def on(self, site: str) -> Reservations:
        return self._read(site, {"TRUE": ()})

    def shared_on(self, site: str) -> Reservations:
        """With all that are in named groups."""
        return self._read(site, {_SHARED: ()})

    def concerning(self, stack_id: str, site: str, *, unread: str | None = None) -> Reservations:
        """Those that a plan for this stack needs. It leaves what is in `unread` as it is."""
        own, prefix = f"stack_id = ? AND concerns < {Concerns.EVERYONE}", f"{unread}/"
        outside = f"SELECT token FROM records WHERE stack_id = ? AND {OUTSIDE}"
        wanted: dict[str, Sequence[object]] = {_SHARED: ()}
        if unread is None:
            return self._read(site, wanted | {own: [stack_id]})
        wanted[f"stack_id = ? AND concerns = {Concerns.ITS_STACK}"] = [stack_id]
        # The sum keeps SQLite from going through the index of all the group's seats.
        beside = f"stack_id = ? AND token IN ({outside}) AND concerns + 0 = {Concerns.NOBODY}"
        return self._read(site, wanted | {beside: [stack_id, stack_id, len(prefix), prefix]})

    def _read(self, site: str, conditions: Mapping[str, Sequence[object]]) -> Reservations:
        declared = """SELECT body, stack_id, live_name, stacks.project_id, owner
            FROM named_groups LEFT JOIN stacks ON stacks.id = stack_id
            WHERE named_groups.site = ? ORDER BY named_groups.name"""
        with self._database.reading() as connection:
            generation = connection.value("SELECT generation FROM sites WHERE site = ?", site)
            groups = connection.rows(declared, site)
            held = [
                row
                for which, given in conditions.items()
                for row in connection.rows(f"{_SELECT} {which} AND seats.site = ?", *given, site)
            ]
        stacks = {row[0]: row[-3:] for row in held} | {row[1]: row[-3:] for row in groups}
        return Reservations(
            generation or 0,
            self._decoded(held),
            [codec.group_from(row[0]) for row in groups],
            {stack_id: Holder(*found) for stack_id, found in stacks.items() if found[0]},
        )

    def _decoded(self, rows: Sequence[Sequence[str]]) -> list[Seat]:
        seats = []
        for stack_id, token, body, site, *_ in giving_way(rows):
            seats.append(seat := codec.seat_from(stack_id, token, body, self._cipher))
            seat.site = site
        return seats

    def reserve(self, connection: Connection, stack: Stack, reservation: Reservation) -> None:
        """Raises Stale if another reservation has been made since its generation."""
        generations = {stack.site: reservation.generation, **reservation.elsewhere}
        change = "UPDATE sites SET generation = generation + 1 WHERE site = ? AND generation = ?"
        # Always in one order, or two transactions could wait for each other.
        for site, generation in sorted(generations.items()):
            if generation == 0:
                connection.insert("sites", [{"site": site, "generation": 1}])
            elif generation and not connection.run(change, site, generation):
                raise Stale
        for table in ("named_groups",) if reservation.is_partial else ("named_groups", "seats"):
            connection.run(f"DELETE FROM {table} WHERE stack_id = ?", stack.id)
        self.put(connection, stack, reservation.seats)
        groups = [codec.group_row(stack.site, group) for group in reservation.groups]
        connection.insert("named_groups", groups)

    def put(self, connection: Connection, stack: Stack, seats: Sequence[Seat]) -> None:
        rows = [
            {
                "stack_id": stack.id,
                "token": seat.token,
                "site": seat.site or stack.site,
                "body": codec.seat_text(seat, self._cipher),
                "concerns": int(Concerns.EVERYONE),
                "concerns_once_built": int(_concerns_once_built(seat)),
            }
            for seat in seats
        ]
        connection.insert("seats", rows, key=("stack_id", "token"))

    def settle(self, connection: Connection, stack_id: str, *, are_built: bool) -> None:
        """When an operation ends, the seats that no record has taken up are free."""
        pending = f"stack_id = ? AND {_SHARED}"
        unused = f"""DELETE FROM seats WHERE {pending} AND NOT EXISTS (
            SELECT 1 FROM records WHERE records.stack_id = seats.stack_id
            AND records.token = seats.token
        )"""
        connection.run(unused, stack_id)
        if are_built:
            connection.run(
                f"UPDATE seats SET concerns = concerns_once_built WHERE {pending}", stack_id
            )

    def save_group(self, site: str, group: NamedGroup) -> None:
        """Raises Stale if the project has another group of that name."""
        with self._database.writing() as connection:
            connection.insert("named_groups", [codec.group_row(site, group)], key=("id",))

    def delete_group(self, group_id: str) -> None:
        self._database.run("DELETE FROM named_groups WHERE id = ?", group_id)


def _concerns_once_built(seat: Seat) -> Concerns:
    rules = [membership.group_rule for membership in seat.memberships]
    is_shared = any(rule.by_nova or rule.name is not None for rule in rules)
    if is_shared or seat.guest or seat.claim or seat.role is not Role.SERVER:
        return Concerns.EVERYONE
    return Concerns.ITS_STACK if rules else Concerns.NOBODY
