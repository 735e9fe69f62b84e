"""`protocol.Migrations`, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.moves import relocation
from hotseat.engine.moves.journal import Stopped, cancel_moves
from hotseat.engine.moves.maintenance import Maintainer, plan_maintenance
from hotseat.engine.moves.planned import HostCommands, PlannedMaintenance, PlannedMoves
from hotseat.engine.results.hosts import MaintenanceOrders, MaintenanceView
from hotseat.engine.workspace import Workspace
from hotseat.store.model import Watch


@dataclass
class LocalMigrations:
    workspace: Workspace
    cloud: Cloud

    def finish_interrupted(self, watch: Watch) -> None:
        relocation.finish_interrupted(self.workspace, self.cloud, watch)

    def plan_evacuation(
        self, places: Sequence[str], relaxed: Sequence[str], time_limit: float
    ) -> PlannedMoves:
        found = relocation.plan_evacuation(self.workspace, self.cloud, places, time_limit, relaxed)
        return found.as_shown()

    def plan_rebalancing(self, tolerance: float | None, time_limit: float) -> PlannedMoves:
        found = relocation.plan_rebalancing(self.workspace, self.cloud, tolerance, time_limit)
        return found.as_shown()

    def carry_out(self, moves: PlannedMoves, per_host: int, watch: Watch) -> tuple[int, str | None]:
        progress = relocation.Progress()
        try:
            relocation.carry_out(self.workspace, self.cloud, moves, progress, watch, per_host)
        except Stopped as failure:
            return progress.moved, str(failure)
        return progress.moved, None

    def plan_maintenance(self, orders: MaintenanceOrders) -> PlannedMaintenance:
        now = occupancy_of(self.workspace, self.cloud)
        return plan_maintenance(now, orders, self.cloud).as_shown(self.cloud)

    def maintain(
        self, planned: PlannedMaintenance, commands: HostCommands, watch: Watch
    ) -> tuple[MaintenanceView, int, str | None]:
        maintainer, failure = Maintainer(self.workspace, self.cloud, planned, commands), None
        try:
            maintainer.run(watch)
        except Stopped as stop:
            failure = str(stop)
        return maintainer.view(), maintainer.progress.moved, failure

    def cancel(self) -> bool:
        return cancel_moves(self.workspace, self.cloud)
