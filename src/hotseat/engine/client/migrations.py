"""`protocol.Migrations`, in this process."""

import uuid
from collections.abc import Sequence

from hotseat.clouds.interface import Cloud
from hotseat.engine.client.protocol import Moves, PlannedMaintenance
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.moves import relocation
from hotseat.engine.moves.journal import Stopped, cancel_moves
from hotseat.engine.moves.maintenance import Maintainer, Maintenance, plan_maintenance
from hotseat.engine.results.hosts import MaintenanceOrders, MaintenanceView
from hotseat.engine.workspace import Workspace
from hotseat.store.model import Watch


class LocalMigrations:
    def __init__(self, workspace: Workspace, cloud: Cloud) -> None:
        self._workspace, self._cloud = workspace, cloud
        self._relocations: dict[str, relocation.Relocation] = {}
        self._maintenances: dict[str, Maintenance] = {}

    def finish_interrupted(self, watch: Watch) -> None:
        relocation.finish_interrupted(self._workspace, self._cloud, watch)

    def plan_evacuation(
        self, places: Sequence[str], relaxed: Sequence[str], time_limit: float
    ) -> Moves:
        return self._moves(
            relocation.plan_evacuation(self._workspace, self._cloud, places, time_limit, relaxed)
        )

    def plan_rebalancing(self, tolerance: float | None, time_limit: float) -> Moves:
        planned = relocation.plan_rebalancing(self._workspace, self._cloud, tolerance, time_limit)
        return self._moves(planned)

    def carry_out(self, moves: Moves, per_host: int, watch: Watch) -> tuple[int, str | None]:
        planned, progress = self._relocations[moves.id], relocation.Progress()
        try:
            relocation.carry_out(self._workspace, planned, progress, watch, per_host)
        except Stopped as failure:
            return progress.moved, str(failure)
        return progress.moved, None

    def plan_maintenance(self, orders: MaintenanceOrders) -> PlannedMaintenance:
        planned = plan_maintenance(occupancy_of(self._workspace, self._cloud), orders, self._cloud)
        self._maintenances[planned.round.id] = planned
        return PlannedMaintenance(planned.round.id, planned.view())

    def maintain(
        self, planned: PlannedMaintenance, watch: Watch
    ) -> tuple[MaintenanceView, int, str | None]:
        maintainer = Maintainer(self._workspace, self._cloud, self._maintenances[planned.id])
        failure = None
        try:
            maintainer.run(watch)
        except Stopped as stop:
            failure = str(stop)
        return maintainer.planned.view(), maintainer.progress.moved, failure

    def cancel(self) -> bool:
        return cancel_moves(self._workspace, self._cloud)

    def _moves(self, planned: relocation.Relocation) -> Moves:
        moves = Moves(uuid.uuid4().hex, planned.view())
        self._relocations[moves.id] = planned
        return moves
