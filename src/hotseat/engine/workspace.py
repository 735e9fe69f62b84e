"""Whose stacks a use case works on, with which rights, and how it reaches the store and clouds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.dispatch import Dispatcher
from hotseat.plan.goal import NOTHING, Goal
from hotseat.plan.rights import ADMIN, Rights
from hotseat.store.encryption import Cipher
from hotseat.store.model import FROM_HEAT, LOCAL, Stack

if TYPE_CHECKING:
    from hotseat.clouds.local.cloud import LocalCloud
    from hotseat.store.store import Store


class Workspace(ABC):
    """`HomeWorkspace` opens a home, and `ProjectWorkspace` is one project's view of it."""

    dispatcher = Dispatcher()
    rights = ADMIN
    """Of whoever works here, and hears what is said."""

    def __init__(
        self, home: Path, cipher: Cipher, owner: str, connect: Callable[[str], Cloud]
    ) -> None:
        self.home, self.cipher, self.owner, self._connect = home, cipher, owner, connect
        self._clouds: dict[str, Cloud] = {}

    @property
    @abstractmethod
    def store(self) -> "Store": ...

    @property
    def has_store(self) -> bool:
        return True

    @abstractmethod
    def local_cloud(self, project_id: str = LOCAL) -> "LocalCloud": ...

    @abstractmethod
    def listen(self, address: str) -> Callable[[], None]:
        """Take signals at HOST:PORT, until the result is called. Raises OSError."""

    def expose_to_guests(self, host: str, port: int) -> None:
        from hotseat.clouds.local.sandbox.control import expose

        cloud = self.local_cloud()
        for region in (None, *cloud.other_regions()):
            expose(cloud.in_region(region).folder, host, port)

    def rights_for(self, goal: Goal) -> Rights:
        """A member's goal gains nothing by an admin's carrying it on."""
        return replace(self.rights, is_admin=self.rights.is_admin and goal.by_admin is not False)

    def cloud(self, name: str = LOCAL) -> Cloud:
        if name not in self._clouds:
            self._clouds[name] = self._connect(name)
        return self._clouds[name]

    def cloud_of(self, stack: Stack) -> Cloud:
        if self.owner == LOCAL == stack.site and stack.project_id != LOCAL:
            return self.local_cloud(stack.project_id)
        cloud = self.cloud(stack.cloud)
        # Anywhere else, all of the stack would seem to have vanished.
        if (cloud.site, cloud.project_id) != (stack.site, stack.project_id):
            raise CloudError(
                f"the stack {stack.name} is in project {stack.project_id} on {stack.site}, but "
                f"the cloud {stack.cloud!r} now means project {cloud.project_id} on {cloud.site}"
            )
        return cloud

    def stacks(self) -> list[Stack]:
        """The command line sees every owner's stacks; anyone else, their own."""
        owner = None if self.owner == LOCAL else self.owner
        return self.store.stacks(owner=owner) if self.has_store else []

    def stack_by_id(self, stack_id: str) -> Stack | None:
        """Deleted or not. Another owner's is as absent as one that never was."""
        stack = self.store.stack(stack_id) if self.has_store else None
        return stack if stack and self.owner in (LOCAL, stack.owner) else None

    def goal_of(self, stack: Stack) -> Goal:
        return self.store.goal(stack.id) or NOTHING

    def own_stack(self, name: str) -> Stack | None:
        """One that the command line has imported by name is both its own and its project's."""
        owner = None if self.owner == LOCAL else self.owner
        named = self.store.stacks(owner=owner, name=name) if self.has_store else []
        imported = (one for one in named if one.notes.get(FROM_HEAT, {}).get("by") == self.owner)
        return next((one for one in named if one.owner == self.owner), None) or next(imported, None)

    def stack(self, name_or_id: str) -> Stack:
        if own := self.own_stack(name_or_id):
            return own
        visible = self.stacks()
        found = [stack for stack in visible if name_or_id in (stack.name, stack.id)]
        if len(found) > 1:
            ids = ", ".join(stack.id for stack in found)
            raise InvalidInput.because(
                f"several stacks are named {name_or_id!r}", hint=f"use {ids}"
            )
        if not found:
            hint = did_you_mean(name_or_id, [stack.name for stack in visible])
            raise InvalidInput.because(f"there is no stack {name_or_id!r}", hint=hint)
        return found[0]
