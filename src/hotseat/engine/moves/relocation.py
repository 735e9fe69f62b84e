"""Evacuating and rebalancing: moves across all projects of a cloud, planned and then made."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from hotseat.address import natural_order
from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.cloud.occupancy import Occupancy, occupancy_of
from hotseat.engine.moves.journal import MoveJournal, Stopped, journal_of, stored_moves
from hotseat.engine.moves.mover import Mover
from hotseat.engine.moves.planned import PlannedMoves
from hotseat.engine.results.hosts import (
    COMMAND_BEGUN,
    EVACUATED,
    IN_MAINTENANCE,
    PER_HOST,
    MoveView,
    RelocationView,
    StuckServer,
    Verdict,
    origin_view,
)
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis import moves
from hotseat.placement.analysis.moves import Itinerary
from hotseat.placement.analysis.steps import Move, Restraints, Step
from hotseat.placement.model import Apart, Exclusive, Problem, Together
from hotseat.placement.wording import listed
from hotseat.plan.rules.seats import Role, Seat
from hotseat.plan.schedule.repairs import restraints_on
from hotseat.store.lease import is_running
from hotseat.store.model import Stale, Watch

_CHANGED = "the cloud has changed, so that these moves are no longer safe"
_EMPTYING_SECONDS = 60.0


@dataclass(frozen=True)
class Situation:
    """Where everyone's servers stand, and what they may do."""

    occupancy: Occupancy
    relaxed: Collection[str] = ()
    """The rules that bend, by their addresses."""

    def bent(self, problem: Problem) -> Problem:
        """A rule that bends is kept as far as room allows. Exclusivity is set aside."""
        rules = [
            replace(rule, soft=True)
            if isinstance(rule, Apart | Together) and rule.origin.address in self.relaxed
            else rule
            for rule in problem.rules
            if not (isinstance(rule, Exclusive) and rule.origin.address in self.relaxed)
        ]
        return replace(problem, rules=rules)

    def restraints(self, problem: Problem) -> Restraints:
        capacity = self.occupancy.capacity
        found = restraints_on(problem, capacity.seats, capacity.particulars)
        return replace(found, fixed={**found.fixed, **self._hindrances})

    def allows(self, steps: Sequence[Step]) -> bool:
        problem = self.bent(self.occupancy.problem)
        return moves.is_safe(problem, steps, self.restraints(problem))

    def check_relaxed(self) -> None:
        rules = (m.group_rule for seat in self.occupancy.capacity.seats for m in seat.memberships)
        by_nova = {rule.origin.address: rule.by_nova for rule in rules}
        for name in self.relaxed:
            if name not in by_nova:
                hint = did_you_mean(name, by_nova) or "write it as STACK:ADDRESS"
                raise InvalidInput.because(f"there is no rule {name!r}", hint=hint)
            if by_nova[name]:
                raise InvalidInput.because(f"{name} is a server group, which Nova does not relax")

    @cached_property
    def _hindrances(self) -> dict[str, str]:
        capacity = self.occupancy.capacity
        managed = [seat for seat in capacity.seats if seat.stack_id]
        stacks = {s.id: s for s in self.occupancy.workspace.store.stacks()} if managed else {}

        def hindrance(seat: Seat) -> str | None:
            if seat.host in capacity.inventory.unreachable:
                return "its cell is down"
            if seat.role is Role.BOOKING or seat.stack_id not in stacks:
                return "a plan of Valet's has booked its host; delete that plan"
            stack = stacks[str(seat.stack_id)]
            if is_running(stack):
                return f"the stack {stack.name} is busy"
            if seat.server_id is None:
                return f"it is yet to be built; finish or delete the stack {stack.name} first"
            return None

        return {seat.key: why for seat in managed if (why := hindrance(seat))}


@dataclass(frozen=True)
class Relocation:
    situation: Situation
    itinerary: Itinerary
    emptied: frozenset[str] = frozenset()

    def view(self) -> RelocationView:
        found, occupancy = self.itinerary, self.situation.occupancy
        conflict, unseen = found.conflict, occupancy.blind_spots(self.emptied or None)
        shown = move_views(found.steps, self.emptied, found.purposes)
        refusal: Verdict = "infeasible" if found.proved else "undecided"
        return {
            "status": refusal
            if found.stuck
            else "infeasible"
            if unseen and self.emptied
            else "placed",
            "moves": shown,
            "fewest": found.proved
            and not found.stuck
            and {"load", "soft rule"}.isdisjoint(found.purposes),
            "stuck": stuck_views(occupancy, found.stuck),
            "reason": conflict.reason if conflict else None,
            "conflict": [rule.origin.address for rule in conflict.rules] if conflict else [],
            "conflict_locations": [origin_view(r.origin) for r in conflict.rules]
            if conflict
            else [],
            "projects": occupancy.projects([*(move["server"] for move in shown), *found.stuck]),
            "unseen": unseen,
        }

    def as_shown(self) -> PlannedMoves:
        return PlannedMoves(self.view(), sorted(self.emptied), list(self.situation.relaxed))


def move_views(
    steps: Sequence[Step], emptied: Collection[str], purposes: Sequence[str] = ()
) -> list[MoveView]:
    purposes = purposes or [
        "evacuate" if any(move.source in emptied for move in step) else "make room"
        for step in steps
    ]
    return [
        {"step": number, "server": m.server, "from": m.source, "to": m.target, "why": why}
        for number, (step, why) in enumerate(zip(steps, purposes, strict=True), 1)
        for m in step
    ]


def steps_of(shown: Sequence[MoveView]) -> list[Step]:
    return [
        tuple(Move(move["server"], move["from"], move["to"]) for move in step)
        for _, step in groupby(shown, lambda move: move["step"])
    ]


def stuck_views(occupancy: Occupancy, stuck: Mapping[str, str]) -> list[StuckServer]:
    return [
        {"server": key, "host": occupancy.seats[key].host, "reason": reason}
        for key, reason in stuck.items()
    ]


def plan_evacuation(
    workspace: Workspace,
    cloud: Cloud,
    places: Sequence[str],
    time_limit: float,
    relaxed: Collection[str] = (),
) -> Relocation:
    situation = Situation(occupancy := occupancy_of(workspace, cloud), relaxed)
    hosts = occupancy.hosts_in(places)
    situation.check_relaxed()

    def evacuate(problem: Problem) -> Itinerary:
        problem = situation.bent(problem)
        restraints = situation.restraints(problem)
        return moves.evacuate(problem, hosts, restraints=restraints, time_limit=time_limit)

    return Relocation(situation, occupancy.cautiously(evacuate, _is_whole), hosts)


def plan_rebalancing(
    workspace: Workspace, cloud: Cloud, tolerance: float | None, time_limit: float
) -> Relocation:
    situation = Situation(occupancy := occupancy_of(workspace, cloud))

    def rebalance(problem: Problem) -> Itinerary:
        restraints = situation.restraints(problem)
        return moves.rebalance(
            problem, tolerance=tolerance, restraints=restraints, time_limit=time_limit
        )

    return Relocation(situation, occupancy.cautiously(rebalance, _is_whole))


def _is_whole(itinerary: Itinerary) -> bool:
    return not itinerary.stuck


@dataclass(slots=True)
class Progress:
    """It stays true whatever is raised."""

    moved: int = 0


def carry_out(
    workspace: Workspace,
    cloud: Cloud,
    planned: PlannedMoves,
    progress: Progress,
    watch: Watch | None = None,
    per_host: int = PER_HOST,
) -> None:
    """Raises Stopped unless every move was made, and the hosts are then seen to be empty."""
    with journal_of(workspace, cloud, watch) as journal:
        disable(cloud, planned.emptied, EVACUATED)
        shift = Shift(workspace, cloud, journal, planned.relaxed, per_host, progress)
        if not shift.make(steps_of(planned.view["moves"])):
            raise Stopped(_CHANGED)
        shift.await_empty(frozenset(planned.emptied))


def finish_interrupted(workspace: Workspace, cloud: Cloud, watch: Watch | None = None) -> None:
    """Complete the steps that a killed run was making, and free the room held for later ones."""
    if stored_moves(workspace, cloud):
        with journal_of(workspace, cloud, watch) as journal:
            if journal.holds():
                Mover(journal, cloud, occupancy_of(workspace, cloud)).finish_interrupted()


def disable(cloud: Cloud, hosts: Iterable[str], reason: str) -> None:
    """One that is disabled already stays whose it is, unless a maintenance would enable it."""
    administration = cloud.administration()
    switches = administration.switches()
    for host in sorted(hosts, key=natural_order):
        is_taken_over = reason == EVACUATED and switches[host].reason in (
            IN_MAINTENANCE,
            COMMAND_BEGUN,
        )
        if switches[host].is_on or is_taken_over:
            administration.set_switch(host, is_on=False, reason=reason)


@dataclass(frozen=True)
class Shift:
    """Makes moves that were planned earlier, if the cloud as it is now still allows them."""

    workspace: Workspace
    cloud: Cloud
    journal: MoveJournal
    relaxed: Collection[str]
    per_host: int
    progress: Progress

    def make(self, steps: Sequence[Step], emptying: Collection[str] = ()) -> bool:
        """False, with nothing moved, if they are unsafe or would leave a server on those hosts."""
        while True:
            self.journal.stop_if_cancelled()
            now = Situation(occupancy_of(self.workspace, self.cloud), self.relaxed)
            moving = {move.server for step in steps for move in step}
            staying = (s for s in now.occupancy.capacity.seats if s.key not in moving)
            if any(seat.host in emptying for seat in staying) or not now.allows(steps):
                return False
            mover = Mover(self.journal, self.cloud, now.occupancy, self.per_host)
            try:
                with suppress(Stale):
                    mover.make(steps)
                    return True
            finally:
                self.progress.moved += mover.made

    def await_empty(self, hosts: Collection[str]) -> None:
        """By Nova's list of servers, and by Placement, which also knows of those on their way."""
        deadline = time.monotonic() + _EMPTYING_SECONDS
        while hosts:
            now = occupancy_of(self.workspace, self.cloud)
            left = [seat for seat in now.capacity.seats if seat.host in hosts]
            if left:
                where, who = listed(str(s.host) for s in left), listed(s.key for s in left)
                raise Stopped(f"{where} is not empty: it holds {who}")
            if enabled := [h.name for h in now.problem.hosts if h.name in hosts and h.enabled]:
                raise Stopped(f"someone has enabled {listed(enabled)} meanwhile")
            if not (unseen := now.blind_spots(hosts)):
                return
            if time.monotonic() > deadline or not now.capacity.candidates:
                raise Stopped(f"not seen to be empty: {'; '.join(unseen)}")
            self.journal.beat()
            time.sleep(self.cloud.poll_seconds)
