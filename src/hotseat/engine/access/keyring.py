"""Whose rights a stack's work runs with: its operation's now, and unattended work's later."""

import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hotseat.store.connection import Connection
from hotseat.store.model import DELEGATIONS
from hotseat.store.store import Store

UNATTENDED = (
    "signals, alarms and schedules cannot scale or heal the stack, "
    "until someone who may delegate has updated it"
)
"""What it means to have no standing delegation."""


@dataclass(frozen=True, slots=True)
class Delegation:
    """A trust, or an application credential."""

    auth_url: str
    user_id: str
    project_id: str
    is_admin: bool
    id: str
    secret: str | None = field(default=None, repr=False)
    """Only an application credential has one."""
    key_owner: str | None = None
    """Where the service user stands in for a stack's owner, that owner."""

    @property
    def url(self) -> str:
        if self.secret is None:
            return f"{self.auth_url}/OS-TRUST/trusts/{self.id}"
        return f"{self.auth_url}/users/{self.user_id}/application_credentials/{self.id}"


@dataclass(frozen=True, slots=True)
class Token:
    """The caller's own, where Keystone lets them delegate nothing."""

    auth_url: str
    user_id: str
    token: str = field(repr=False)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells two operations' use of one token apart."""


@dataclass(frozen=True, slots=True)
class Keyring:
    standing: Delegation | None = None
    """For unattended work. It is from whoever gave the stack its goal."""
    lent: Delegation | Token | None = None
    """For the latest operation alone, if that does not run with `standing`."""
    retired: tuple[Delegation, ...] = ()
    """A superseded runner may hold one, so they are revoked only once an operation has ended."""

    @property
    def spent(self) -> tuple[Delegation | Token, ...]:
        """What has no use while no operation is in progress."""
        return (*self.retired, self.lent) if self.lent else self.retired

    def then(self, standing: Delegation | None, lent: Delegation | Token | None) -> "Keyring":
        former = (one for one in (*self.spent, self.standing) if isinstance(one, Delegation))
        return Keyring(standing, lent, tuple(one for one in former if one != standing))

    def without(self, gone: tuple[Delegation | Token, ...]) -> "Keyring":
        retired = tuple(one for one in self.retired if one not in gone)
        return replace(self, lent=None if self.lent in gone else self.lent, retired=retired)


@dataclass(frozen=True, slots=True)
class Grant:
    """The rights that a caller gives with one operation."""

    credential: Delegation | Token
    gives_goal: bool
    void: Delegation | None = None
    """The caller's standing delegation, if it gives no token any more."""

    def onto(self, keyring: Keyring | None) -> Keyring:
        """Nobody's goal is ever carried on, unattended, with another user's rights."""
        before, given = keyring or Keyring(), self.credential
        is_own = before.standing is not None and before.standing.user_id == given.user_id
        if isinstance(given, Delegation) and (self.gives_goal or is_own or keyring is None):
            return before.then(given, None)
        is_over = (self.gives_goal and not is_own) or before.standing == self.void
        return before.then(None if is_over else before.standing, given)


def keyring_of(store: Store, stack_id: str) -> Keyring | None:
    """None for a stack that no caller from Keystone has touched."""
    return _decoded(store.entries.get(DELEGATIONS, stack_id))


def change_keyring(
    store: Store,
    connection: Connection,
    stack_id: str,
    change: Callable[[Keyring | None], Keyring | None],
) -> None:
    """As part of a transaction, so that it and the operation that it is for are stored as one."""

    def stored(before: Any) -> dict[str, Any] | None:
        after = change(keyring := _decoded(before))
        return asdict(after) if after and after != keyring else None

    store.entries.change(connection, DELEGATIONS, stack_id, stored)


def _decoded(stored: Any) -> Keyring | None:
    if not stored:
        return None
    if isinstance(stored, list):  # As 0.1.0 wrote it: delegations, oldest first.
        stored = {"standing": stored[-1], "lent": None, "retired": stored[:-1]}
    standing, lent = stored["standing"], stored["lent"]
    return Keyring(
        standing and Delegation(**standing),
        lent and (Token if "token" in lent else Delegation)(**lent),
        tuple(Delegation(**one) for one in stored["retired"]),
    )
