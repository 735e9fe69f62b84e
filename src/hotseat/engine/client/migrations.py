"""`protocol.Migrations`, in this process."""

import uuid
from collections.abc import Sequence

from hotseat.clouds.interface import Cloud
from hotseat.engine.client.protocol import Moves
from hotseat.engine.cloud import migrate
from hotseat.engine.workspace import Workspace
from hotseat.store.model import Watch


class LocalMigrations:
    def __init__(self, workspace: Workspace, cloud: Cloud) -> None:
        self._workspace, self._cloud = workspace, cloud
        self._planned: dict[str, migrate.Relocation] = {}

    def finish_interrupted(self, watch: Watch) -> None:
        migrate.finish_interrupted(self._workspace, self._cloud, watch)

    def plan_evacuation(self, places: Sequence[str], time_limit: float) -> Moves:
        return self._moves(
            migrate.plan_evacuation(self._workspace, self._cloud, places, time_limit)
        )

    def plan_rebalancing(self, tolerance: float | None, time_limit: float) -> Moves:
        planned = migrate.plan_rebalancing(self._workspace, self._cloud, tolerance, time_limit)
        return self._moves(planned)

    def carry_out(self, moves: Moves, watch: Watch) -> tuple[int, str | None]:
        try:
            migrate.carry_out(self._workspace, self._planned[moves.id], watch)
        except migrate.MoveFailed as failure:
            return failure.made, str(failure)
        return len(moves.view["moves"]), None

    def _moves(self, planned: migrate.Relocation) -> Moves:
        emptied = [host for host in planned.occupancy.problem.hosts if host.name in planned.emptied]
        moves = Moves(
            uuid.uuid4().hex,
            planned.view(),
            still_used=[host.name for host in emptied if any(host.used.values())],
            still_enabled=[host.name for host in emptied if host.enabled],
        )
        self._planned[moves.id] = planned
        return moves
