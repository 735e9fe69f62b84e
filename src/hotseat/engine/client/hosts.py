"""`protocol.Hosts`, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from hotseat.engine.cloud.occupancy import Occupancy, occupancy_of
from hotseat.engine.cloud.what_if import what_if, worst_failures
from hotseat.engine.results.hosts import HostExplanation, LossView, UsageByLevel, WorstLoss
from hotseat.engine.views.hosts import explain_host, usage_by_level
from hotseat.engine.workspace import Workspace
from hotseat.store.model import LOCAL


@dataclass
class LocalHosts:
    workspace: Workspace

    def usage(self, cloud: str | None) -> UsageByLevel:
        return usage_by_level(self._occupancy(cloud))

    def explain(self, stack: str, address: str) -> HostExplanation:
        return explain_host(self.workspace, self.workspace.stack(stack), address)

    def lose(self, cloud: str | None, places: Sequence[str], time_limit: float) -> LossView:
        return what_if(self._occupancy(cloud), places, time_limit)

    def worst_losses(self, cloud: str | None, time_limit: float) -> list[WorstLoss]:
        return worst_failures(self._occupancy(cloud), time_limit)

    def _occupancy(self, cloud: str | None) -> Occupancy:
        return occupancy_of(self.workspace, self.workspace.cloud(cloud or LOCAL))
