"""Software configs and deployments that a project has made by itself, outside any stack."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

from hotseat.engine.workspace import Workspace
from hotseat.store.codec import digest
from hotseat.template.values import Value

SoftwareKind: TypeAlias = Literal["Software Config", "Deployment"]
Software: TypeAlias = Mapping[str, Value]
"""As its maker gave it, with an `id` and a `creation_time`. hotseat only keeps it."""


class ProjectSoftware:
    def __init__(self, workspace: Workspace, kind: SoftwareKind) -> None:
        self._store, self._topic = workspace.store, _prefix(kind) + workspace.owner

    def all(self) -> list[Software]:
        """Oldest first."""
        kept = self._store.entries.of(self._topic).values()
        return sorted(kept, key=lambda one: one["creation_time"])

    def count(self) -> int:
        return self._store.entries.count(self._topic)

    def has(self, software_id: str) -> bool:
        return self._store.entries.get(self._topic, software_id) is not None

    def keep(self, software: Software) -> None:
        self._store.entries.put(self._topic, software["id"], software)

    def delete(self, software_id: str) -> None:
        self._store.entries.put(self._topic, software_id, None)


def stored_size(workspace: Workspace) -> int:
    """Of all this owner's software, with the copy of a config that each deployment offers."""
    prefixes = *(_prefix(kind).rstrip() for kind in get_args(SoftwareKind)), "offers"
    return sum(workspace.store.entries.size(one, f" {workspace.owner}") for one in prefixes)


def owners_of_software(workspace: Workspace, kind: SoftwareKind) -> set[str]:
    return {
        topic.removeprefix(_prefix(kind)) for topic in workspace.store.entries.topics(_prefix(kind))
    }


def _prefix(kind: SoftwareKind) -> str:
    return f"{kind.lower()}s "


def offer(workspace: Workspace, deployment: Software, config: Software | None) -> None:
    """Have the agent on the deployment's server fetch this config. None takes the offer back."""
    topic = _offers(workspace.owner, deployment["server_id"])
    workspace.store.entries.put(topic, deployment["id"], config)


def offered_by(workspace: Workspace, owner: str, server_id: str) -> list[Software]:
    """The configs of this owner's deployments on a server, oldest first."""
    configs = workspace.store.entries.of(_offers(owner, server_id)).values()
    return sorted(configs, key=lambda config: config["creation_time"])


def _offers(owner: str, server_id: str) -> str:
    """A topic for each server, so that a poll reads nothing else."""
    return f"offers {digest(server_id)} {owner}"
