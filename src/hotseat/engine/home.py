"""A home: the folder, and perhaps the database, in which hotseat keeps its state."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput
from hotseat.engine.extras import require_extra
from hotseat.engine.object_owners import makers
from hotseat.engine.workspace import Workspace
from hotseat.store.encryption import Cipher
from hotseat.store.model import LOCAL, StoreError

if TYPE_CHECKING:
    from hotseat.clouds.local.cloud import LocalCloud
    from hotseat.store.store import Store

TOKEN_FILE = "token"
"""Holds the token of a server that has no Keystone."""
_STORE_FILE = "store.sqlite"


def home_folder(variables: Mapping[str, str] = os.environ) -> Path:
    if not (home := variables.get("HOTSEAT_HOME")):
        from platformdirs import user_data_dir

        home = user_data_dir("hotseat")
    folder = Path(os.path.expanduser(home)).absolute()  # noqa: PTH111 - Path's may raise
    if file := next((part for part in (folder, *folder.parents) if part.is_file()), None):
        hint = "set HOTSEAT_HOME to a folder"
        raise InvalidInput.because(f"the home cannot be {folder}: {file} is a file", hint=hint)
    return folder


class HomeWorkspace(Workspace):
    """Opens nothing until it is needed, so that looking changes nothing on disk."""

    def __init__(
        self,
        home: Path,
        *,
        database_url: str | None = None,
        key: str | None = None,
        owner: str = LOCAL,
        connect: Callable[[str], Cloud] | None = None,
    ) -> None:
        super().__init__(home, Cipher(home / "key", key), owner, connect or self._connect_by_name)
        self.database_url = database_url
        self._local: dict[str, LocalCloud] = {}

    @classmethod
    def from_environment(cls, variables: Mapping[str, str] = os.environ) -> Self:
        return cls(
            home_folder(variables),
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
    def database_label(self) -> str:
        """Where the store is, without a password."""
        return self.store.database.label

    @property
    def has_store(self) -> bool:
        return bool(self.database_url) or (self.home / _STORE_FILE).exists()

    def local_cloud(self, project_id: str = LOCAL) -> "LocalCloud":
        from hotseat.clouds.local.cloud import LocalCloud

        if project_id not in self._local:
            cloud = LocalCloud(self.home / "cloud", project_id, self._makers)
            self._local.setdefault(project_id, cloud)
        return self._local[project_id]

    def _makers(self) -> dict[str, str]:
        return makers(self.store, LOCAL) if self.has_store else {}

    def _connect_by_name(self, name: str) -> Cloud:
        if name == LOCAL:
            return self.local_cloud()
        require_extra("openstack", "OpenStack")
        from hotseat.clouds.openstack.cloud import connect

        return connect(name)

    def listen(self, address: str) -> Callable[[], None]:
        from hotseat.engine.signals.listener import Listener

        return Listener(self, address).stop
