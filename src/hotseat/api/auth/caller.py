"""Who is asking, and how that is found out."""

import hmac
import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from hotseat.api.errors import Forbidden, Unauthorized
from hotseat.atomic_files import creating
from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import CannotProceed
from hotseat.engine.access.keyring import Grant
from hotseat.store.model import LOCAL, Stack


def _granting_nothing(stack: Stack, gives_goal: bool) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True, slots=True, kw_only=True)
class Caller:
    project: str
    """The owner of the stacks that the caller makes and sees."""
    project_name: str
    user: str
    user_id: str
    """Users of two domains may have one name."""
    may_write: bool
    is_admin: bool
    """May see hosts, and what concerns the whole cloud."""
    is_operator: bool = False
    """Has the rights of the server's own account, and so also sees the command line's stacks."""
    connect: Callable[[str], Cloud] = field(repr=False)
    """Gives the named cloud with the caller's rights."""
    granting: Callable[[Stack, bool], AbstractContextManager[Grant | None]] = _granting_nothing
    """Around the storing of an operation, and given whether that changes the stack's goal."""
    renew: Callable[[str], None] | None = None
    """Has the clouds from `connect` go on with a newer token of the same caller."""

    @property
    def full_name(self) -> str:
        return f"{self.user} of {self.project}"

    def owns(self, stack: Stack) -> bool:
        return stack.owner == self.project or (
            self.is_operator and LOCAL in (stack.owner, self.project)
        )


class Authority(Protocol):
    def identify(self, token: str | None, project: str | None) -> Caller:
        """`project` is the one that the request names, if any. It may block.

        Raises Unauthorized or Forbidden.
        """


class OwnToken:
    """Whoever can read the server's token is its operator. With no token, everybody is."""

    def __init__(self, token: str | None, connect: Callable[[str], Cloud]) -> None:
        self._token, self._connect = token, connect

    def identify(self, token: str | None, project: str | None) -> Caller:
        if self._token and not hmac.compare_digest((token or "").encode(), self._token.encode()):
            raise Unauthorized("send the server's token in the header X-Auth-Token")
        if project and not project.isprintable():
            raise Forbidden("that cannot be a project's name")
        return Caller(
            project=project or LOCAL,
            project_name=project or LOCAL,
            user="operator",
            user_id="operator",
            may_write=True,
            is_admin=True,
            is_operator=True,
            connect=self._connect,
        )


def own_token(file: Path) -> str:
    """The token in the file, which is made, for its owner alone to read, if there is none."""
    if not file.exists():
        with creating(file) as draft:
            draft.write_text(f"{secrets.token_urlsafe(32)}\n")
    if not (token := file.read_text(errors="replace").strip()):
        raise CannotProceed(f"{file} is empty; delete it, and a new token is made")
    return token
