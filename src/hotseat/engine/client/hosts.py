"""`protocol.Hosts`, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from hotseat.address import natural_order
from hotseat.engine.cloud.occupancy import Occupancy, occupancy_in, occupancy_of
from hotseat.engine.cloud.what_if import what_if, worst_failures
from hotseat.engine.files import FileContents
from hotseat.engine.results.hosts import (
    COMMAND_BEGUN,
    IN_MAINTENANCE,
    CapacityView,
    HostExplanation,
    LossView,
    MaintenanceOrders,
    MaintenanceView,
    UsageByLevel,
    WorstLosses,
)
from hotseat.engine.views.hosts import explain_host, usage_by_level
from hotseat.engine.workspace import Workspace
from hotseat.store.model import LOCAL


@dataclass
class LocalHosts:
    workspace: Workspace

    def usage(self, cloud: str | None) -> UsageByLevel:
        return usage_by_level(self._occupancy(cloud))

    def places(self, cloud: str | None) -> list[str]:
        hosts = self.workspace.local_cloud().inventory().hosts if cloud in (None, LOCAL) else ()
        return sorted({at for h in hosts for at in (h.name, h.rack, h.cluster, h.zone) if at})

    def explain(self, stack: str, address: str) -> HostExplanation:
        return explain_host(self.workspace, self.workspace.stack(stack), address)

    def lose(self, cloud: str | None, places: Sequence[str], time_limit: float) -> LossView:
        return what_if(self._occupancy(cloud), places, time_limit)

    def worst_losses(self, cloud: str | None, time_limit: float) -> WorstLosses:
        return worst_failures(self._occupancy(cloud), time_limit)

    def capacity(
        self,
        cloud: str | None,
        inventory: FileContents | None,
        flavors: Sequence[str],
        time_limit: float,
    ) -> CapacityView:
        from hotseat.engine.cloud.room import capacity_of

        now = occupancy_in(self.workspace, inventory) if inventory else self._occupancy(cloud)
        return capacity_of(now, flavors, time_limit)

    def rehearse_maintenance(
        self, inventory: FileContents, orders: MaintenanceOrders
    ) -> MaintenanceView:
        from hotseat.engine.moves.maintenance import plan_maintenance

        return plan_maintenance(occupancy_in(self.workspace, inventory), orders, None).view()

    def switch(self, cloud: str | None, places: Sequence[str], *, is_on: bool) -> list[str]:
        hosts = sorted(self._occupancy(cloud).hosts_in(places), key=natural_order)
        administration = self.workspace.cloud(cloud or LOCAL).administration()
        switches = administration.switches()
        for host in hosts:
            # A host that a maintenance has disabled becomes the user's, and stays disabled.
            if (
                is_on
                or switches[host].is_on
                or switches[host].reason in (IN_MAINTENANCE, COMMAND_BEGUN)
            ):
                administration.set_switch(host, is_on=is_on)
        return hosts

    def _occupancy(self, cloud: str | None) -> Occupancy:
        return occupancy_of(self.workspace, self.workspace.cloud(cloud or LOCAL))
