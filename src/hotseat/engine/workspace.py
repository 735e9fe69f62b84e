"""Where hotseat keeps its state, and how it reaches clouds."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hotseat.clouds.interface import Cloud, CloudError
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.dispatch import Dispatcher
from hotseat.engine.extras import require_extra
from hotseat.engine.object_owners import makers
from hotseat.plan.rights import ADMIN, Rights
from hotseat.store.encryption import Cipher
from hotseat.store.model import Stack, StoreError

if TYPE_CHECKING:
    from hotseat.clouds.local.cloud import LocalCloud
    from hotseat.plan.goal import Goal
    from hotseat.store.store import Store

LOCAL = "local"
"""The embedded cloud's name, and the owner of the stacks that the command line makes."""
_STORE_FILE = "store.sqlite"


class Workspace:
    """Opens nothing until it is needed, so that looking changes nothing on disk."""

    dispatcher: Dispatcher | None = None
    """Who runs the operations that are begun here, if not the caller."""
    rights = ADMIN
    """Of whoever works here, and hears what is said."""

    def __init__(
        self,
        home: Path,
        *,
        database_url: str | None = None,
        key: str | None = None,
        owner: str = LOCAL,
        connect: Callable[[str], Cloud] | None = None,
    ) -> None:
        self.home, self.database_url, self.owner = home, database_url, owner
        self.cipher = Cipher(home / "key", key)
        self._connect = connect or self._connect_by_name
        self._clouds: dict[str, Cloud] = {}
        self._local: dict[str, LocalCloud] = {}

    @classmethod
    def from_environment(cls, variables: Mapping[str, str] = os.environ) -> Self:
        if not (home := variables.get("HOTSEAT_HOME")):
            from platformdirs import user_data_dir

            home = user_data_dir("hotseat")
        folder = Path(os.path.expanduser(home)).absolute()  # noqa: PTH111 - Path's may raise
        if file := next((part for part in (folder, *folder.parents) if part.is_file()), None):
            hint = "set HOTSEAT_HOME to a folder"
            raise InvalidInput.because(f"the home cannot be {folder}: {file} is a file", hint=hint)
        return cls(
            folder,
            database_url=variables.get("HOTSEAT_DATABASE_URL") or None,
            key=variables.get("HOTSEAT_KEY") or None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for cloud in {*self._clouds.values(), *self._local.values()}:
            cloud.close()
        self._clouds, self._local = {}, {}
        if "store" in vars(self):
            self.store.database.close()

    @cached_property
    def store(self) -> "Store":
        from hotseat.store.database import Database
        from hotseat.store.store import Store

        store = Store(Database(self.database_url or self.home / _STORE_FILE), self.cipher)
        try:
            store.check_key()
        except StoreError:
            store.database.close()
            raise
        return store

    @property
    def has_store(self) -> bool:
        return bool(self.database_url) or (self.home / _STORE_FILE).exists()

    def rights_for(self, goal: "Goal") -> Rights:
        """A member's goal gains nothing by an admin's carrying it on."""
        return replace(self.rights, is_admin=self.rights.is_admin and goal.by_admin is not False)

    def local_cloud(self, project_id: str = LOCAL) -> "LocalCloud":
        from hotseat.clouds.local.cloud import LocalCloud

        if project_id not in self._local:
            cloud = LocalCloud(self.home / "cloud", project_id, self._makers)
            self._local.setdefault(project_id, cloud)
        return self._local[project_id]

    def _makers(self) -> dict[str, str]:
        return makers(self.store, LOCAL) if self.has_store else {}

    def cloud(self, name: str = LOCAL) -> Cloud:
        if name not in self._clouds:
            self._clouds[name] = self._connect(name)
        return self._clouds[name]

    def _connect_by_name(self, name: str) -> Cloud:
        if name == LOCAL:
            return self.local_cloud()
        require_extra("openstack", "OpenStack")
        from hotseat.clouds.openstack.cloud import connect

        return connect(name)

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

    def own_stack(self, name: str) -> Stack | None:
        found = self.store.stacks(owner=self.owner, name=name) if self.has_store else []
        return found[0] if found else None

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
