"""`protocol.Clouds`, in this process."""

from dataclasses import dataclass

from hotseat.clouds.checkup import Observation, Topic
from hotseat.engine.client.protocol import InventoryCopy, Validation
from hotseat.engine.client.sources import Fetch, Sources
from hotseat.engine.workspace import Workspace
from hotseat.store.model import LOCAL

_FOR_ADMINS = (Topic.HOSTS, Topic.NOVA_SETTINGS)


@dataclass
class LocalClouds:
    workspace: Workspace

    def validate(self, sources: Sources, cloud: str | None) -> Validation:
        from hotseat.engine.stacks.validate import validate

        plan, problems = validate(self.workspace, sources.goal, self._fetch(sources), cloud)
        return Validation(len(plan.nodes), list(problems))

    def _fetch(self, sources: Sources) -> Fetch:
        return sources.read_here

    def default(self) -> str:
        return LOCAL

    def examine(self, cloud: str | None) -> list[Observation]:
        from hotseat.engine.cloud.doctor import examine

        found, sees_all = examine(self.workspace, cloud or LOCAL), self.workspace.rights.sees_all
        return [one for one in found if sees_all or one.topic not in _FOR_ADMINS]

    def copy(self, cloud: str | None) -> InventoryCopy:
        from hotseat.engine.cloud.export import snapshot
        from hotseat.inventory.writer import to_json

        name = cloud or LOCAL
        copy = snapshot(self.workspace.cloud(name), with_things=name != LOCAL)
        racks = {host.rack for host in copy.hosts} - {None}
        return InventoryCopy(to_json(copy), len(copy.hosts), len(racks))
