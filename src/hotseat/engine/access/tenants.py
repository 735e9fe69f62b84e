"""One store shared by many owners, each of whom reaches the cloud with their own rights."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.access.keyring import UNATTENDED, Grant, Keyring, change_keyring, keyring_of
from hotseat.engine.dispatch import Dispatcher
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.stacks import actions
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.stacks.submit import Submitted
from hotseat.engine.workspace import Workspace
from hotseat.execution.supervision import Superseded
from hotseat.plan.goal import Goal
from hotseat.plan.rights import Rights
from hotseat.resources.record import State
from hotseat.store import codec
from hotseat.store.connection import Connection
from hotseat.store.lease import this_runner
from hotseat.store.model import DELEGATIONS, LOCAL, Event, Fenced, Stack, StoreError, Watch
from hotseat.store.store import JournalBatch, Store

if TYPE_CHECKING:
    from hotseat.clouds.local.cloud import LocalCloud
    from hotseat.engine.access.delegations import Credentials


class _Granting(Dispatcher):
    """Stores with each operation whose rights it has, so that none runs with another's."""

    def __init__(self, store: Store, inner: Dispatcher) -> None:
        self._store, self._inner = store, inner
        self.grant: Grant | None = None

    @property
    def runner(self) -> str:
        return self._inner.runner

    def enqueue(self, stack_id: str, connection: Connection) -> None:
        change = self.grant.onto if self.grant else _unattended
        change_keyring(self._store, connection, stack_id, change)
        self._inner.enqueue(stack_id, connection)

    def dispatch(self, stack_id: str, run_here: Callable[[], object], plan: object = None) -> None:
        self._inner.dispatch(stack_id, run_here, plan)


def _unattended(keyring: Keyring | None) -> Keyring | None:
    return keyring and keyring.then(keyring.standing, None)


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
        self.dispatcher = self._granting = _Granting(shared.store, dispatcher or Dispatcher())

    @property
    def store(self) -> Store:
        return self._shared.store

    def local_cloud(self, project_id: str = LOCAL) -> "LocalCloud":
        return self._shared.local_cloud(project_id)

    def listen(self, address: str) -> Callable[[], None]:
        from hotseat.engine.signals.listener import Listener

        return Listener(self, address).stop

    @contextmanager
    def running_with(self, grant: Grant | None) -> Iterator[None]:
        """An operation that is begun meanwhile gets these rights."""
        self._granting.grant = grant
        try:
            yield
        finally:
            self._granting.grant = None

    @contextmanager
    def adopting_with(self, grant: Grant | None, stack: Stack) -> Iterator[None]:
        """The same for a new stack that is stored without an operation to run."""
        if grant:
            with self.store.database.writing() as connection:
                keyring = Keyring(grant.onto(None).standing)
                change_keyring(self.store, connection, stack.id, lambda _: keyring)
        try:
            yield
        except Exception:
            if self.store.stack(stack.id) is None:
                self.store.entries.put(DELEGATIONS, stack.id, None)
            raise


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

        return Credentials()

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
        """For work on a stack while its owner is away: a signal, an alarm, healing."""
        return self._workspace(stack, _unattended(self._keyring(stack)), dispatcher)

    def _workspace(
        self, stack: Stack, keyring: Keyring | None, dispatcher: Dispatcher | None = None
    ) -> Workspace:
        def connect(name: str) -> Cloud:
            if name == LOCAL:
                return self.shared.local_cloud(stack.project_id)
            if keyring is None:
                return self.shared.cloud(name)
            if credential := keyring.lent or keyring.standing:
                return self.credentials.cloud_by(credential)
            raise CloudError(f"the stack has no delegation, so {UNATTENDED}")

        is_operators = stack.project_id == LOCAL if stack.cloud == LOCAL else keyring is None
        # What it says is stored for any reader, or sent to whoever has a signal URL.
        rights = Rights(is_admin=is_operators, sees_all=False)
        return _Unattended(self.shared, stack.owner, connect, rights, dispatcher)

    def _keyring(self, stack: Stack) -> Keyring | None:
        return None if stack.cloud == LOCAL else keyring_of(self.store, stack.id)

    def drop_spent_credentials(self, stack: Stack) -> None:
        """Unless an operation is in progress. Safe to repeat, and at any time."""
        # Read in this order, since a newer operation's credential comes only with its state.
        spent = (self._keyring(stack) or Keyring()).spent
        if spent and (now := self.store.stack(stack.id)) and now.state is not State.IN_PROGRESS:
            self.credentials.revoke(spent)
            with self.store.database.writing() as connection:
                change_keyring(self.store, connection, stack.id, lambda k: k and k.without(spent))

    def run(self, stack_id: str, watch: Watch | None = None, plan: object = None) -> Stack | None:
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
            return self._carry_on(
                stack, watch, plan.plan_for(stack) if isinstance(plan, Submitted) else None
            )
        except Superseded:
            return None
        except StoreError:
            raise
        except (CloudError, CannotProceed, InvalidInput) as error:
            return self.fail(stack, str(error))
        except Exception:
            self.fail(stack, "hotseat itself failed; the operator's log has the cause")
            raise

    def _carry_on(self, stack: Stack, watch: Watch | None, proposal: Proposal | None) -> Stack:
        keyring = self._keyring(stack)
        ended = actions.carry_on(self._workspace(stack, keyring), stack, watch, proposal)
        if ended.deleted_at and keyring:
            self.credentials.revoke([keyring.standing, *keyring.spent])
        self.drop_spent_credentials(ended)
        return ended

    def fail(self, stack: Stack, reason: str) -> Stack:
        """End the operation of a stack that has been taken, without asking its cloud."""
        failed = replace(stack, operation=stack.operation.fail(reason), runner=None)
        event = Event(time.time(), "", failed.status, reason, physical_id=stack.id)
        row = codec.stack_row(failed, self.store.cipher)
        with suppress(Fenced):
            self.store.commit(failed, JournalBatch(events=[event], stack=row))
        self.drop_spent_credentials(failed)
        return failed
