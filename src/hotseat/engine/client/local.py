"""The client that works in this process. Each part is imported when a command first needs it."""

from functools import cached_property

from hotseat.engine.client import protocol
from hotseat.engine.client.sources import Sources
from hotseat.engine.extras import require_extra
from hotseat.engine.workspace import Workspace
from hotseat.store.model import LOCAL


class LocalClient:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def gather(self, sources: Sources) -> Sources:
        return sources

    @cached_property
    def stacks(self) -> protocol.Stacks:
        from hotseat.engine.client.stacks import LocalStacks

        return LocalStacks(self._workspace)

    @cached_property
    def plans(self) -> protocol.Plans:
        from hotseat.engine.client.plans import LocalPlans

        return LocalPlans(self._workspace)

    @cached_property
    def operations(self) -> protocol.Operations:
        from hotseat.engine.client.operations import LocalOperations

        return LocalOperations(self._workspace)

    @cached_property
    def clouds(self) -> protocol.Clouds:
        from hotseat.engine.client.clouds import LocalClouds

        return LocalClouds(self._workspace)

    @cached_property
    def hosts(self) -> protocol.Hosts:
        from hotseat.engine.client.hosts import LocalHosts

        return LocalHosts(self._workspace)

    @cached_property
    def alarms(self) -> protocol.Alarms:
        from hotseat.engine.client.alarms import LocalAlarms

        return LocalAlarms(self._workspace)

    @cached_property
    def imports(self) -> protocol.Imports:
        require_extra("openstack", "moving stacks from Heat")
        from hotseat.engine.client.imports import LocalImports

        return LocalImports(self._workspace)

    @cached_property
    def recoveries(self) -> protocol.Recoveries:
        from hotseat.engine.client.recoveries import LocalRecoveries

        return LocalRecoveries(self._workspace)

    def migrations(self, cloud: str | None) -> protocol.Migrations:
        from hotseat.engine.client.migrations import LocalMigrations

        return LocalMigrations(self._workspace, self._workspace.cloud(cloud or LOCAL))

    def named_groups(self, cloud: str | None) -> protocol.NamedGroups:
        from hotseat.engine.cloud.named_groups import Groups

        return Groups(self._workspace, self._workspace.cloud(cloud or LOCAL))
