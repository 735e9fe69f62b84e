"""The embedded cloud's books: objects, what refers to what, and running totals.

Links and tallies follow each object as it is saved, so no call has to look at all objects.

A ledger is one project's view. It finds only that project's objects and public ones, and changes
only the former. What looks further says so in its name, or is `users` of a shared thing.
"""

import json
import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from hotseat.clouds.interface import (
    Busy,
    CloudError,
    CloudObject,
    Conflict,
    NotFound,
    OverQuota,
    Spec,
)
from hotseat.clouds.kinds import QUOTAS, Kind, users_of
from hotseat.clouds.local.bodies import LISTED, OPERATOR, QUOTA, Body, is_listed, label, quota_scope
from hotseat.clouds.local.database import Database, MadeBy
from hotseat.clouds.local.estate import Estate
from hotseat.inventory.builtin import built_in
from hotseat.inventory.model import Inventory
from hotseat.inventory.writer import from_json, to_json

# Every id that is handed out carries this, as a UUID of version 8. So an unknown id with it is
# of something deleted, and one without it is of something outside, which may be assumed.
_MARK = "-85ea-"
_MARK_AT = slice(13, 19)
_DAMAGE = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


class Handler:
    """Every method runs inside one transaction, so raising a CloudError undoes all of it."""

    kind: ClassVar[Kind]
    defaults: ClassVar[Spec] = {}
    required: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[tuple[str, ...]] = ()
    """Fields that an update may not name."""
    linked: ClassVar[tuple[str, ...]] = ()
    """Fields by whose values it can be found: as a rule, the ids of other objects."""
    quota: ClassVar[str | None] = None
    """The quota that each one counts against."""
    building: ClassVar[str | None] = None
    """Its status until it is ready."""
    names_its_id: ClassVar[bool] = False
    """The caller may choose the id, so one that is gone looks like one that never was."""
    is_derived: ClassVar[bool] = False
    """It is not made, but comes with something else, so `assume` is asked for any id."""
    open_fields: ClassVar[tuple[str, ...]] = ()
    """What any project may change in a listed one, since using it does."""
    taken_by: ClassVar[str | None] = None
    """While this field is set, a listed one is seen only by the project that set it."""

    def __init__(self, ledger: "Ledger") -> None:
        self.ledger = ledger

    def build(self, object_id: str, spec: Spec) -> Body:
        """Check a spec and fill it in. The ledger stores the result."""
        for name in self.required:
            if spec.get(name) is None:
                raise CloudError(f"a {self.noun} needs '{name}'")
        return {**self.defaults, **spec, "id": object_id}

    def furnish(self, body: Body) -> None:
        """Make what a new object comes with, now that it is stored."""

    def assume(self, name: str) -> Body | None:
        """The object of this name, which the inventory says nothing about. Must not write."""
        return {**self.defaults, "id": name, "name": name}

    def adopt(self, entry: Body) -> Body:
        """The object that the inventory lists with these fields."""
        return {**self.defaults, **entry}

    def view(self, body: Body) -> CloudObject:
        seen = {key: value for key, value in body.items() if key[0] != "_"}
        if self.building and not self.is_ready(body):
            seen["status"] = body.get("_meanwhile", self.building)
        return seen

    def is_shared(self, body: Body, project: str) -> bool:
        """Whether a project that does not own it may see and use it."""
        return False

    def change(self, body: Body, changes: Spec) -> None:
        for name in changes:
            if name in self.fixed or name == "id":
                raise CloudError(f"'{name}' of a {self.noun} cannot be changed")
        body.update(changes)

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        raise CloudError(f"a {self.noun} has no action '{action}'")

    def remove(self, body: Body) -> None:
        """Refuse the deletion, or see to what goes with it."""

    def log(self, body: Body) -> str:
        raise CloudError(f"a {self.noun} keeps no log")

    def links(self, body: Body) -> Iterable[str]:
        """What `Ledger.referrers` finds it by: ids, and labels for what only one may hold."""
        return [body[name] for name in self.linked if body.get(name)]

    def usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        """What it adds to the ledger's tallies, by scope."""
        return {QUOTA: {self.quota: 1}} if self.quota else {}

    def given_usage(self, body: Body) -> Mapping[str, Mapping[str, int]]:
        """The same for one that is listed or assumed, which counts toward no quota."""
        return {}

    @property
    def noun(self) -> str:
        return self.kind.noun

    def is_ready(self, body: Body) -> bool:
        return bool(body.get("_ready_at", 0) <= self.ledger.now)

    def occupy(self, body: Body, meanwhile: str) -> None:
        """Show this status for as long as the cloud's latency."""
        body.update(_meanwhile=meanwhile, _ready_at=self.ledger.now + self.ledger.latency)

    def refuse_if_used(self, body: Body, by: Kind) -> None:
        for user in self.ledger.users(by, body, limit=1):
            holder = self.ledger.naming(by, user, f"{by.replace('_', ' ')} {label(user)}")
            raise Conflict(f"{self.noun} {label(body)} is in use by {holder}")


class Ledger:
    def __init__(
        self,
        folder: Path,
        project_id: str,
        made_by: MadeBy,
        handler_type: Callable[[Kind], type[Handler]],
    ) -> None:
        self.folder, self._handler_type = folder, handler_type
        self.project_id = project_id
        self.now = 0.0
        """When the transaction began."""
        self.memo: dict[Any, Any] = {}
        """For what a handler wants to work out only once in a transaction."""
        self._database = Database(folder, made_by)
        self._lock = threading.RLock()
        self._sql: sqlite3.Connection
        self._handlers: dict[Kind, Handler] = {}
        self._effects: list[Callable[[], object]] = []
        self._estate: Estate | None = None
        self._estate_checked = False

    # Transactions.

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction(writing=False)

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction(writing=True)

    def after_commit(self, effect: Callable[[], object]) -> None:
        """Run something that no rollback could undo, once the transaction has ended well."""
        self._effects.append(effect)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self, *, writing: bool) -> Iterator[None]:
        effects: list[Callable[[], object]] = []
        with self._lock:
            try:
                self._sql = self._database.connection(writing=writing)
                with self._sql:
                    self._sql.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                    self.now, self._effects, self._estate_checked = time.time(), effects, False
                    self.memo.clear()
                    yield
            except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
                raise
            except (sqlite3.DatabaseError, OSError, json.JSONDecodeError) as fault:
                raise self._explained(fault) from fault
        for effect in effects:
            effect()

    def _explained(self, fault: Exception) -> CloudError:
        code = getattr(fault, "sqlite_errorname", "")
        message = f"cannot use {self._database.path}: {getattr(fault, 'strerror', None) or fault}"
        if code in _DAMAGE or isinstance(fault, json.JSONDecodeError):
            message += "; it is damaged: restore it, or remove it and `hotseat up` rebuilds a stack"
        return (Busy if code.startswith("SQLITE_BUSY") else CloudError)(message)

    # Hosts, flavors and settings.

    @property
    def estate(self) -> Estate:
        if not (self._estate and self._estate_checked):
            revision = self.tally("estate").get("revision", 0)
            if not self._estate or self._estate.revision != revision:
                stored = self._sql.execute("SELECT inventory, latency FROM settings").fetchone()
                self._estate = Estate(
                    from_json(json.loads(stored[0])) if stored else built_in(),
                    self.all(Kind.FLAVOR),
                    self.everyones(Kind.AGGREGATE),
                    [body for kind in QUOTAS for body in self.everyones(kind)],
                    latency=stored[1] if stored else 0.0,
                    revision=revision,
                )
            self._estate_checked = True
        return self._estate

    @property
    def latency(self) -> float:
        return self.estate.latency

    def configure(self, inventory: Inventory, latency: float) -> None:
        self._sql.execute("DELETE FROM settings")
        self._sql.execute(
            "INSERT INTO settings VALUES (?, ?)", (_encode(to_json(inventory)), latency)
        )
        self._revise_estate()

    def _revise_estate(self) -> None:
        # Random, since a revision that was rolled back must never come again.
        self.set_tally("estate", "revision", int.from_bytes(os.urandom(7)))
        self._estate_checked = False

    # Whose objects are.

    def sees(self, kind: Kind, body: Body, project: str | None = None) -> bool:
        project = project or self.project_id
        return body["_project"] in (project, LISTED) or self.handler(kind).is_shared(body, project)

    def may_change(self, body: Body) -> bool:
        is_own = body["_project"] == self.project_id and not is_listed(body)
        return is_own or self.project_id == OPERATOR

    def require_own(self, kind: Kind, body: Body) -> None:
        if not self.may_change(body):
            whose = "the inventory's" if is_listed(body) else "another project's"
            raise CloudError(f"{self.handler(kind).noun} {label(body)} is {whose}")

    def naming(self, kind: Kind, body: Body, words: str) -> str:
        """For a message: the words that tell of this object, if the project may hear them."""
        return words if self.project_id == OPERATOR or self.sees(kind, body) else "another project"

    def nearest(self, bodies: list[Body]) -> list[Body]:
        """What another project shares counts last, so that it cannot make a choice ambiguous."""
        return [body for body in bodies if body["_project"] in (self.project_id, LISTED)] or bodies

    def _seen(self, kind: Kind, bodies: Iterable[Body], by_id: str = "") -> list[Body]:
        reaches_all = self.project_id == OPERATOR and str(by_id)[_MARK_AT] == _MARK
        return [body for body in bodies if reaches_all or self.sees(kind, body)]

    # Finding objects.

    def handler(self, kind: Kind) -> Handler:
        if kind not in self._handlers:
            self._handlers[kind] = self._handler_type(kind)(self)
        return self._handlers[kind]

    def stored(self, kind: Kind, object_id: str) -> Body | None:
        found = self._seen(kind, self.everyones_with(kind, object_id), object_id)
        return found[0] if found else None

    def get(self, kind: Kind, object_id: str) -> Body | None:
        """What is stored under this id, or else is assumed to exist."""
        if body := self.stored(kind, object_id):
            return body
        is_gone = object_id[_MARK_AT] == _MARK and not self.handler(kind).is_derived
        if not object_id or is_gone or self.estate.lists(kind):
            return None
        body = self.handler(kind).assume(object_id)
        return body and {"assumed": True, **body, "_given": True, "_project": self.project_id}

    def need(self, kind: Kind, object_id: str) -> Body:
        if body := self.get(kind, object_id):
            return body
        raise NotFound(f"there is no {self.handler(kind).noun} '{object_id}'")

    def all(self, kind: Kind) -> list[Body]:
        return self._seen(kind, self.everyones(kind))

    def named(self, kind: Kind, name: str) -> list[Body]:
        found = self._seen(kind, self._select("WHERE kind = ? AND name = ?", kind.value, name))
        # Another project must not take over a name that this one uses for something assumed.
        if self.is_linked(name):
            found = [body for body in found if body["_project"] in (self.project_id, LISTED)]
        return self.nearest(found)

    def bearing(self, kind: Kind, token: str) -> list[Body]:
        clause = "INDEXED BY objects_by_token WHERE token = ? AND kind = ? AND project = ?"
        return self._select(f"{clause} ORDER BY serial", token, kind.value, self.project_id)

    def referrers(self, kind: Kind, target: str) -> list[Body]:
        """The objects of this kind that link to `target`, oldest first."""
        return self._seen(kind, self.everyones_referrers(kind, target), target)

    def is_linked(self, target: str) -> bool:
        query = (
            "SELECT 1 FROM links JOIN objects USING (serial) "
            "WHERE target = ? AND project IN (?, ?) LIMIT 1"
        )
        return self._sql.execute(query, (target, self.project_id, LISTED)).fetchone() is not None

    def users(self, kind: Kind, used: Body, limit: int = -1) -> list[Body]:
        """Of any project, and so not to be shown. What is assumed, each project has for itself."""
        if used.get("assumed"):
            return self.referrers(kind, used["id"])
        return self.everyones_referrers(kind, used["id"], limit)

    def everyones(self, kind: Kind) -> list[Body]:
        return self._select("WHERE kind = ? ORDER BY serial", kind.value)

    def everyones_with(self, kind: Kind, object_id: str) -> list[Body]:
        return self._select("WHERE kind = ? AND id = ?", kind.value, object_id)

    def everyones_among(
        self, kind: Kind, ids_or_tokens: Collection[str], targets: Collection[str]
    ) -> list[Body]:
        """Those that have one of these ids or tokens, or that link to one of the targets."""
        clause = """WHERE serial IN (
            SELECT serial FROM json_each(?2) CROSS JOIN objects ON kind = ?1 AND objects.id = value
            UNION SELECT serial FROM json_each(?2) CROSS JOIN objects INDEXED BY objects_by_token
                ON kind = ?1 AND token = value
            UNION SELECT serial FROM json_each(?3) CROSS JOIN links ON kind = ?1 AND target = value
        ) ORDER BY serial"""
        return self._select(clause, kind.value, _encode([*ids_or_tokens]), _encode([*targets]))

    def everyones_referrers(self, kind: Kind, target: str, limit: int = -1) -> list[Body]:
        return self._select(
            "WHERE serial IN (SELECT serial FROM links WHERE target = ? AND kind = ? LIMIT ?)",
            target,
            kind.value,
            limit,
        )

    def is_linked_by_anyone(self, target: str) -> bool:
        query = "SELECT 1 FROM links WHERE target = ? LIMIT 1"
        return self._sql.execute(query, (target,)).fetchone() is not None

    def everyones_made(self) -> list[tuple[str, Body]]:
        """All but what is listed or assumed, oldest first."""
        rows = self._sql.execute("SELECT kind, body FROM objects WHERE NOT given ORDER BY serial")
        return [(kind, _decode(text)[0]) for kind, text in rows]

    def _select(self, clause: str, *values: object) -> list[Body]:
        bodies = []
        for serial, text in self._sql.execute(f"SELECT serial, body FROM objects {clause}", values):
            body = _decode(text)[0]
            body["_serial"] = serial
            bodies.append(body)
        return bodies

    # Changing objects.

    def make(self, kind: Kind, spec: Spec, token: str | None = None) -> Body:
        self._need_references(kind, spec)
        body = self.handler(kind).build(_new_id(), spec)
        body["_token"] = token
        if self.latency:
            body.setdefault("_ready_at", self.now + self.latency)
        self.save(kind, body)
        self.handler(kind).furnish(body)
        return body

    def update(self, kind: Kind, body: Body, changes: Spec) -> None:
        self._need_references(kind, changes)
        self.handler(kind).change(body, changes)
        self.save(kind, body)

    def _need_references(self, kind: Kind, fields: Spec) -> None:
        for name in filter(fields.get, kind.spec.references):
            self.need(kind.referent(name), fields[name])

    def save(self, kind: Kind, body: Body) -> None:
        handler = self.handler(kind)
        body.setdefault("_project", self.project_id)
        if not self.may_change(body):
            self._require_mere_use(kind, body)
        if is_listed(body):
            is_taken = handler.taken_by and body.get(handler.taken_by)
            body["_project"] = (body["_project"] or self.project_id) if is_taken else LISTED
        serial, project = body.pop("_serial", None), body["_project"]
        old_links, old_usage = body.get("_links", ()), body.get("_usage", {})
        referred = filter(None, map(body.get, kind.spec.references))
        body["_links"] = list(dict.fromkeys((*handler.links(body), *referred)))
        body["_usage"] = handler.given_usage(body) if body.get("_given") else handler.usage(body)
        name, text = body.get("name") or None, _encode(body)
        if serial is None:
            serial = self._sql.execute(
                "INSERT INTO objects VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (kind.value, body["id"], name, body.get("_token"), "_given" in body, text, project),
            ).lastrowid
        else:
            query = "UPDATE objects SET name = ?, body = ?, project = ? WHERE serial = ?"
            self._sql.execute(query, (name, text, project, serial))
        body["_serial"] = serial
        self._follow(kind, body, old_links, old_usage)

    def _require_mere_use(self, kind: Kind, body: Body) -> None:
        before = self.stored(kind, body["id"]) or {}
        changed = {name for name in (*before, *body) if before.get(name) != body.get(name)}
        if not changed.issubset(self.handler(kind).open_fields):
            self.require_own(kind, before or body)

    def delete(self, kind: Kind, object_id: str) -> None:
        if body := self.stored(kind, object_id):
            self.require_own(kind, body)
            parts = [u for u in users_of(kind) if u.spec.references.get(u.spec.parent) == kind]
            for user in (user for user in users_of(kind) if user not in parts):
                self.handler(kind).refuse_if_used(body, user)
            self.handler(kind).remove(body)
            for user in parts:
                for part in self.users(user, body):
                    self.erase(user, part)
            self.erase(kind, body)

    def erase(self, kind: Kind, body: Body) -> None:
        """Delete without asking the handler, for the owner of an object that guards itself."""
        self._sql.execute("DELETE FROM objects WHERE serial = ?", (body["_serial"],))
        self._follow(kind, body | {"_links": [], "_usage": {}}, body["_links"], body["_usage"])

    def _follow(self, kind: Kind, body: Body, old_links: Any, old_usage: Any) -> None:
        """Bring links and tallies in line with a body that was just written."""
        links, key = body["_links"], (kind.value, body["_serial"])
        if gone := [(target, *key) for target in old_links if target not in links]:
            query = "DELETE FROM links WHERE target = ? AND kind = ? AND serial = ?"
            self._sql.executemany(query, gone)
        if added := [(target, *key) for target in links if target not in old_links]:
            self._sql.executemany("INSERT INTO links VALUES (?, ?, ?)", added)
        if body["_usage"] != old_usage:
            self._count(body["_project"], old_usage, body["_usage"])
        if kind in (Kind.FLAVOR, Kind.AGGREGATE, *QUOTAS):
            self._revise_estate()

    # Running totals.

    def tally(self, scope: str) -> dict[str, int]:
        query = "SELECT name, amount FROM tallies WHERE scope = ? AND amount != 0"
        return dict(self._sql.execute(query, (scope,)))

    def tallies(self, prefix: str) -> dict[str, dict[str, int]]:
        """By scope, for those that begin so."""
        found = defaultdict[str, dict[str, int]](dict)
        query = "SELECT scope, name, amount FROM tallies WHERE scope GLOB ? AND amount != 0"
        for scope, name, amount in self._sql.execute(query, (f"{prefix}*",)):
            found[scope][name] = amount
        return found

    def set_tally(self, scope: str, name: str, amount: int) -> None:
        self._sql.execute("REPLACE INTO tallies VALUES (?, ?, ?)", (scope, name, amount))

    def drop_tally(self, scope: str) -> None:
        self._sql.execute("DELETE FROM tallies WHERE scope = ?", (scope,))

    def _count(
        self,
        project: str,
        old: Mapping[str, Mapping[str, int]],
        new: Mapping[str, Mapping[str, int]],
    ) -> None:
        if quotas := self.estate.quotas(project):
            used, held = self.tally(quota_scope(project)), old.get(QUOTA, {})
            for name, amount in new.get(QUOTA, {}).items():
                more = amount - held.get(name, 0)
                if more > 0 and name in quotas and used.get(name, 0) + more > quotas[name]:
                    raise OverQuota(
                        f"quota exceeded for {name}: {more} asked for, "
                        f"{used.get(name, 0)} of {quotas[name]} in use"
                    )
        self._sql.executemany(
            "INSERT INTO tallies VALUES (?, ?, ?) "
            "ON CONFLICT (scope, name) DO UPDATE SET amount = amount + excluded.amount",
            [
                (quota_scope(project) if scope == QUOTA else scope, name, sign * amount)
                for sign, usage in ((-1, old), (1, new))
                for scope, amounts in usage.items()
                for name, amount in amounts.items()
            ],
        )


def _new_id() -> str:
    digits = os.urandom(14).hex()
    return f"{digits[:8]}-{digits[8:12]}{_MARK}8{digits[13:16]}-{digits[16:]}"
