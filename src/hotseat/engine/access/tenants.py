"""One store shared by many owners, each of whom reaches the cloud with their own rights."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.dispatch import Dispatcher
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.stacks import actions
from hotseat.engine.workspace import Workspace
from hotseat.execution.supervision import Superseded
from hotseat.plan.goal import Goal
from hotseat.plan.rights import Rights
from hotseat.resources.record import State
from hotseat.store import codec
from hotseat.store.lease import this_runner
from hotseat.store.model import DELEGATIONS, LOCAL, Event, Fenced, Stack, StoreError, Watch
from hotseat.store.store import JournalBatch, Store

if TYPE_CHECKING:
    from hotseat.clouds.local.cloud import LocalCloud
    from hotseat.engine.access.delegations import Credentials


class ProjectWorkspace(Workspace):
    """One owner's view of a home. It opens nothing, so it has nothing to close."""

    def __init__(
        self,
        shared: Workspace,
        owner: str,
        connect: Callable[[str], Cloud],
        rights: Rights,
        dispatcher: Dispatcher | None = None,
    ) -> None:
        super().__init__(shared.home, shared.cipher, owner, connect)
        self._shared, self.rights = shared, rights
        self.dispatcher = dispatcher or Dispatcher()

    @property
    def store(self) -> Store:
        return self._shared.store

    def local_cloud(self, project_id: str = LOCAL) -> "LocalCloud":
        return self._shared.local_cloud(project_id)

    def listen(self, address: str) -> Callable[[], None]:
        from hotseat.engine.signals.listener import Listener

        return Listener(self, address).stop


class _Unattended(ProjectWorkspace):
    """For work while the owner is away, which may do what the giver of its goal could."""

    def rights_for(self, goal: Goal) -> Rights:
        if goal.by_admin is None:
            return self.rights
        return replace(self.rights, is_admin=goal.by_admin)


class Tenants:
    """What a server and its workers share. It may be used from many threads."""

    def __init__(self, shared: HomeWorkspace) -> None:
        self.shared, self.store = shared, shared.store

    @cached_property
    def credentials(self) -> "Credentials":
        from hotseat.engine.access.delegations import Credentials

        return Credentials(self.store)

    def stacks(
        self, *, owner: str | None = None, name: str | None = None, deleted: bool = False
    ) -> list[Stack]:
        """Of any project, oldest first."""
        return self.store.stacks(owner=owner, name=name, deleted=deleted)

    def stack(self, stack_id: str) -> Stack | None:
        """Of any project, deleted or not."""
        return self.store.stack(stack_id)

    def check_store(self) -> None:
        """Raises StoreError while it cannot be read."""
        self.store.stack("")

    def workspace_of(self, stack: Stack, dispatcher: Dispatcher | None = None) -> Workspace:
        """For work on a stack while its owner is away: a queued operation, a signal, an alarm."""

        def connect(name: str) -> Cloud:
            if name == LOCAL:
                return self.shared.local_cloud(stack.project_id)
            if delegations := self._delegations(stack):
                return self.credentials.cloud_by(delegations)
            return self.shared.cloud(name)

        if stack.cloud == LOCAL:
            is_operators = stack.project_id == LOCAL
        else:
            is_operators = not self._delegations(stack)
        # What it says is stored for any reader, or sent to whoever has a signal URL.
        rights = Rights(is_admin=is_operators, sees_all=False)
        return _Unattended(self.shared, stack.owner, connect, rights, dispatcher)

    def _delegations(self, stack: Stack) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = self.store.entries(DELEGATIONS, stack.id).get(stack.id, [])
        return found

    def run(self, stack_id: str, watch: Watch | None = None) -> Stack | None:
        """Take the stack from whoever has it, and finish its operation. This is a job's body.

        None if there was nothing to do, or a newer operation took over. A StoreError leaves the
        operation to be taken up again; any other fault fails it.
        """
        stored = self.store.stack(stack_id)
        if stored is None or stored.state is not State.IN_PROGRESS:
            return None
        stack = self.store.take(stack_id, this_runner())
        if stack is None:
            return None
        if stack.state is not State.IN_PROGRESS:
            self.store.let_go(stack)
            return None
        try:
            return self._carry_on(stack, watch)
        except Superseded:
            return None
        except StoreError:
            raise
        except (CloudError, CannotProceed, InvalidInput) as error:
            return self.fail(stack, str(error))
        except Exception:
            self.fail(stack, "hotseat itself failed; the operator's log has the cause")
            raise

    def _carry_on(self, stack: Stack, watch: Watch | None) -> Stack:
        delegations = self._delegations(stack)
        ended = actions.carry_on(self.workspace_of(stack), stack, watch)
        if ended.deleted_at and delegations:
            self.credentials.revoke(delegations)
        return ended

    def fail(self, stack: Stack, reason: str) -> Stack:
        """End the operation of a stack that has been taken, without asking its cloud."""
        failed = replace(stack, operation=stack.operation.fail(reason), runner=None)
        event = Event(time.time(), "", failed.status, reason, physical_id=stack.id)
        row = codec.stack_row(failed, self.store.cipher)
        with suppress(Fenced):
            self.store.commit(failed, JournalBatch(events=[event], stack=row))
        return failed
