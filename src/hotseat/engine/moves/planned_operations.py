"""Moves or a maintenance that a service carries out exactly as shown, in one run or in several."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from msgspec import Struct

from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.occupancy import Occupancy
from hotseat.engine.moves.journal import Stopped
from hotseat.engine.moves.maintenance import open_rounds
from hotseat.engine.moves.planned import PlannedMaintenance, PlannedMoves
from hotseat.engine.moves.relocation import Situation, steps_of
from hotseat.engine.results.hosts import MoveView, WaveView
from hotseat.engine.results.operations import OperationOutline

BY_HAND = "(by hand)"
"""Stands for the command where an admin does its work, and says when that is done."""


class Moving(Struct, frozen=True, tag=True):
    planned: PlannedMoves
    places: list[str]
    choices: dict[str, float | bool]

    def outline(self) -> OperationOutline:
        return {
            "kind": "evacuation" if self.places else "rebalance",
            "places": self.places,
            "choices": self.choices,
            "move_count": len(self.planned.view["moves"]),
            "waves": [],
        }

    def still_fits(self, now: Occupancy) -> bool:
        view = self.planned.view
        named = {one["server"] for one in view["moves"]} | {one["server"] for one in view["stuck"]}
        return _fits(now, view["moves"], self.planned.emptied, named)

    def rest(self, now: Occupancy, cloud: Cloud) -> "Moving":
        view = self.planned.view.copy()
        view["moves"] = _unmade(view["moves"], now)
        return Moving(replace(self.planned, view=view), self.places, self.choices)


class Maintaining(Struct, frozen=True, tag=True):
    planned: PlannedMaintenance

    def outline(self) -> OperationOutline:
        orders, waves = self.planned.orders, self.planned.view["waves"]
        return {
            "kind": "maintenance",
            "places": list(orders.places),
            "choices": {"at_once": orders.at_once} if orders.at_once else {},
            "move_count": sum(len(wave["moves"]) for wave in waves),
            "waves": [wave["hosts"] for wave in waves],
        }

    def still_fits(self, now: Occupancy) -> bool:
        """The moves of later waves are checked in their turn."""
        waves = self.planned.view["waves"]
        hosts = {host for wave in waves for host in wave["hosts"]}
        named = {move["server"] for wave in waves for move in wave["moves"]}
        return _fits(now, waves[0]["moves"] if waves else [], hosts, named)

    def rest(self, now: Occupancy, cloud: Cloud) -> "Maintaining":
        rounds = {one.id: one for one in open_rounds(now.workspace, cloud)}
        if (stored := rounds.get(self.planned.round.id)) is None:
            raise Stopped("another maintenance of these hosts has taken its place")
        view, done = self.planned.view.copy(), set(stored.done)
        waves: list[WaveView] = [
            {"hosts": hosts, "moves": wave["moves"]}
            for wave in view["waves"]
            if (hosts := [host for host in wave["hosts"] if host not in done])
        ]
        for begun in waves[:1]:
            is_empty = not any(seat.host in begun["hosts"] for seat in now.capacity.seats)
            begun["moves"] = [] if is_empty else _unmade(begun["moves"], now)
        view["waves"], own = waves, replace(stored, command=self.planned.round.command)
        return Maintaining(replace(self.planned, view=view, round=own))


PlannedOperation = Moving | Maintaining


def _fits(
    now: Occupancy, moves: Sequence[MoveView], hosts: Collection[str], named: Collection[str]
) -> bool:
    """The hosts are still there, hold only the named servers, and the moves are still safe."""
    return (
        set(hosts) <= {host.name for host in now.problem.hosts}
        and all(seat.key in named for seat in now.capacity.seats if seat.host in hosts)
        and Situation(now).allows(steps_of(moves))
    )


def _unmade(moves: Sequence[MoveView], now: Occupancy) -> list[MoveView]:
    """A server may move twice, so all up to the move that leads to its host count as made."""
    hosts = {seat.key: seat.host for seat in now.capacity.seats}
    reached = {m["server"]: at for at, m in enumerate(moves) if hosts.get(m["server"]) == m["to"]}
    return [move for at, move in enumerate(moves) if at > reached.get(move["server"], -1)]
