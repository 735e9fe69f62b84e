"""Evacuating and rebalancing: moves across all stacks of a cloud, planned and then made.

A stack is taken only while its own servers move. Before they do, a second seat, a hold, is
reserved on each target, so that no other stack takes that room. A hold is dropped in the commit
that records the arrival. The holds that a killed run leaves thus say where it stopped.
"""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from hotseat.address import Address
from hotseat.clouds.interface import Cloud, CloudError
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import CannotProceed
from hotseat.engine.cloud.occupancy import Occupancy, occupancy_of
from hotseat.engine.results.hosts import RelocationView, Verdict, origin_view
from hotseat.engine.workspace import Workspace
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.execution.supervision import operate
from hotseat.placement.analysis import moves
from hotseat.placement.analysis.moves import Itinerary
from hotseat.placement.analysis.steps import Move, Restraints
from hotseat.placement.model import Problem
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.rules.seats import Role, Seat
from hotseat.plan.schedule.repairs import restraints_on
from hotseat.resources.seating import Policy
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import is_running, this_runner
from hotseat.store.model import Stack, Stale, Watch
from hotseat.store.store import Reservation

_MOVABLE = ("ACTIVE", "PAUSED")
_CHANGED = "the cloud has changed, so that the moves which are left are no longer safe"


class MoveFailed(CannotProceed):
    def __init__(self, message: str, made: int = 0) -> None:
        super().__init__(message)
        self.made = made
        """How many moves were made before it. No later one was."""


@dataclass(frozen=True)
class Relocation:
    cloud: Cloud
    occupancy: Occupancy
    itinerary: Itinerary
    emptied: frozenset[str] = frozenset()

    def view(self) -> RelocationView:
        found, seats = self.itinerary, self.occupancy.seats
        conflict = found.conflict
        purposes = found.purposes or [
            "evacuate" if any(move.source in self.emptied for move in step) else "make room"
            for step in found.steps
        ]
        refusal: Verdict = "infeasible" if found.proved else "undecided"
        return {
            "status": refusal if found.stuck else "placed",
            "moves": [
                {"step": number, "server": m.server, "from": m.source, "to": m.target, "why": why}
                for number, (step, why) in enumerate(zip(found.steps, purposes, strict=True), 1)
                for m in step
            ],
            "fewest": found.proved
            and not found.stuck
            and {"load", "soft rule"}.isdisjoint(purposes),
            "stuck": [
                {"server": key, "host": seats[key].host, "reason": reason}
                for key, reason in found.stuck.items()
            ],
            "reason": conflict.reason if conflict else None,
            "conflict": [rule.origin.address for rule in conflict.rules] if conflict else [],
            "conflict_locations": [origin_view(r.origin) for r in conflict.rules]
            if conflict
            else [],
        }


def plan_evacuation(
    workspace: Workspace, cloud: Cloud, places: Sequence[str], time_limit: float
) -> Relocation:
    occupancy, fixed = _survey(workspace, cloud)
    hosts = occupancy.hosts_in(places)

    def evacuate(problem: Problem) -> Itinerary:
        restraints = _restraints(problem, occupancy, fixed)
        return moves.evacuate(problem, hosts, restraints=restraints, time_limit=time_limit)

    return Relocation(cloud, occupancy, occupancy.cautiously(evacuate, _is_whole), hosts)


def plan_rebalancing(
    workspace: Workspace, cloud: Cloud, tolerance: float | None, time_limit: float
) -> Relocation:
    occupancy, fixed = _survey(workspace, cloud)

    def rebalance(problem: Problem) -> Itinerary:
        restraints = _restraints(problem, occupancy, fixed)
        return moves.rebalance(
            problem, tolerance=tolerance, restraints=restraints, time_limit=time_limit
        )

    return Relocation(cloud, occupancy, occupancy.cautiously(rebalance, _is_whole))


def _is_whole(itinerary: Itinerary) -> bool:
    return not itinerary.stuck


def carry_out(workspace: Workspace, relocation: Relocation, watch: Watch | None = None) -> None:
    """Make the moves, one at a time. Raises MoveFailed."""
    seats, cloud = relocation.occupancy.seats, relocation.cloud
    order = [(n, move) for n, step in enumerate(relocation.itinerary.steps) for move in step]
    legs = [list(leg) for _, leg in groupby(order, lambda entry: seats[entry[1].server].stack_id)]
    generation, made = None, 0
    try:
        for leg in legs:
            holds = [_hold(seats[m.server], m, step, index) for index, (step, m) in enumerate(leg)]
            sources = {seats[move.server].token: move.source for _, move in reversed(leg)}
            stack = None
            while stack is None:
                # While nobody else reserves anything, what was confirmed once still holds.
                if generation is None:
                    generation = _confirm(workspace, cloud, order[made:])
                stack = _take(workspace, holds, sources, generation)
                generation = generation + 1 if stack else None
            _follow(workspace, stack, holds, watch)
            made += len(leg)
    except MoveFailed as failure:
        failure.made += made
        raise


def finish_interrupted(workspace: Workspace, cloud: Cloud, watch: Watch | None = None) -> None:
    """Complete the step that a killed run was making, and free the room held for later ones."""
    if not workspace.has_store:
        return
    seats = workspace.store.reservations(cloud.site).seats
    holds = sorted((s for s in seats if s.role is Role.HOLD), key=lambda seat: seat.token)
    for stack in workspace.stacks():
        own = [hold for hold in holds if hold.stack_id == stack.id]
        if own and stack.project_id == cloud.project_id and not is_running(stack):
            taken = replace(stack, runner=this_runner())
            # Whatever becomes of it, the plan that follows starts from where the servers are.
            with suppress(Stale, MoveFailed):
                workspace.store.begin(taken)
                _follow(workspace, taken, next(_steps(own)), watch)


def _survey(workspace: Workspace, cloud: Cloud) -> tuple[Occupancy, dict[str, str]]:
    """Also, for each server that cannot move, why."""
    stacks = {stack.id: stack for stack in workspace.stacks()}
    busy = {stack.id for stack in stacks.values() if is_running(stack)}
    occupancy = occupancy_of(workspace, cloud, busy=busy)
    seats = occupancy.capacity.seats
    unreachable = occupancy.capacity.inventory.unreachable
    managed = (seat for seat in seats if seat.stack_id and seat.host not in unreachable)
    servers = cloud.read(Kind.SERVER, [seat.server_id for seat in managed if seat.server_id])

    def hindrance(seat: Seat) -> str | None:
        stack = stacks.get(seat.stack_id or "")
        if seat.role is Role.UNMANAGED:
            return None
        if stack is None or stack.project_id != cloud.project_id:
            return "it is another project's"
        if seat.host in unreachable:
            return "its cell is down"
        if stack.id in busy:
            return f"the stack {stack.name} is busy"
        if seat.server_id not in servers:
            return f"it is yet to be built; finish or delete the stack {stack.name} first"
        status = servers[seat.server_id or ""]["status"]
        return None if status in _MOVABLE else f"it is {status}, and cannot migrate live"

    return occupancy, {seat.key: why for seat in seats if (why := hindrance(seat))}


def _restraints(problem: Problem, occupancy: Occupancy, fixed: Mapping[str, str]) -> Restraints:
    restraints = restraints_on(problem, occupancy.capacity.seats)
    return replace(restraints, fixed={**restraints.fixed, **fixed})


def _confirm(workspace: Workspace, cloud: Cloud, left: Sequence[tuple[int, Move]]) -> int:
    """Check the moves against the cloud as it is now, and give the generation that was seen."""
    occupancy, fixed = _survey(workspace, cloud)
    restraints = _restraints(occupancy.problem, occupancy, fixed)
    steps = (tuple(move for _, move in step) for _, step in groupby(left, lambda entry: entry[0]))
    if not moves.is_safe(occupancy.problem, steps, restraints):
        raise MoveFailed(_CHANGED)
    return occupancy.capacity.generation


def _hold(seat: Seat, move: Move, step: int, position: int) -> Seat:
    """It counts as the same member as the server, so others keep away from both its hosts."""
    return Seat(
        f"{step:08}:{position:08}:{seat.token}",
        seat.stack_id,
        Address(f"{seat.address} (moving)"),
        seat.demand,
        seat.origin,
        move.target,
        tuple(m for m in seat.memberships if m.group_rule.policy is not Policy.AFFINITY),
        role=Role.HOLD,
        holds_for=seat.token,
        step=step,
        guest=seat.guest,
    )


def _steps(holds: Sequence[Seat]) -> Iterator[list[Seat]]:
    return (list(step) for _, step in groupby(holds, lambda hold: hold.step))


def _take(
    workspace: Workspace, holds: Sequence[Seat], sources: Mapping[str, str], generation: int
) -> Stack | None:
    """Take the holds' stack and reserve them. None if someone else got in between."""
    stack = workspace.store.stack(str(holds[0].stack_id))
    if stack is None or is_running(stack):
        return None
    reservations = workspace.store.reservations(stack.site)
    seats = [s for s in reservations.seats if s.stack_id == stack.id and s.role is not Role.HOLD]
    for seat in seats:
        seat.host = sources.get(seat.token, seat.host)  # Someone may have moved it by hand.
    groups = [group for group in reservations.groups if group.stack_id == stack.id]
    taken = replace(stack, runner=this_runner())
    try:
        workspace.store.begin(taken, reservation=Reservation(generation, [*seats, *holds], groups))
    except Stale:
        return None
    return taken


def _follow(workspace: Workspace, stack: Stack, holds: Sequence[Seat], watch: Watch | None) -> None:
    """Move the servers of a stack that has been taken to their holds."""
    records, reservations = (
        workspace.store.records(stack.id),
        workspace.store.reservations(stack.site),
    )
    seats = {seat.token: seat for seat in reservations.seats if seat.stack_id == stack.id}
    failures: list[MoveFailed] = []

    async def take_step(run: Run, step: Sequence[Seat]) -> None:
        homes: list[tuple[Seat, str | None]] = []
        for hold in step:
            seat = seats[str(hold.holds_for)]
            home = seat.host
            if failure := await _migrate(run, seat, hold.host):
                message = f"{stack.name}:{seat.address} did not reach {hold.host}: {failure}"
                failures.append(MoveFailed(message, holds.index(step[0])))
                # Those that it is bound to come back, so that the rule is whole again.
                for other, host in reversed(homes):
                    await _migrate(run, other, host)
                return
            homes.append((seat, home))
            run.journal.forget(replace(run.records[seat.token], token=hold.token))
            await run.journal.commit()

    async def work(run: Run) -> None:
        run.load(records)
        for step in _steps(holds):
            if not failures:
                await take_step(run, step)

    operate(workspace, stack, work, watch and _qualified(watch, stack))
    if failures:
        raise failures[0]


async def _migrate(run: Run, seat: Seat, host: str | None) -> str | None:
    """Gives the reason for a failure. The server is as good as before, so its status stays."""
    record, way = run.records[seat.token], f"moved from {seat.host} to {host}"
    run.journal.tell(record, "UPDATE_IN_PROGRESS", "moving to another host", f"moving to {host}")
    try:
        async with asyncio.timeout(60 * run.stack.options.minutes_allowed):
            await type_of(record).update(EngineStep(run, record, host=host), [])
    except (ResourceFailed, CloudError, TimeoutError) as error:
        reason = str(error) or "it took too long"
        run.journal.tell(record, "UPDATE_FAILED", "it could not be moved", reason)
        return reason
    record.host = seat.host = host
    seat.claim = None  # The next survey tells it.
    run.journal.note(record)
    run.journal.note_seat(seat)
    run.journal.tell(record, "UPDATE_COMPLETE", "moved to another host", way)
    return None


def _qualified(watch: Watch, stack: Stack) -> Watch:
    return lambda event: watch(replace(event, address=f"{stack.name}:{event.address}"))
