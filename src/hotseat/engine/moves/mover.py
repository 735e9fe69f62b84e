"""Makes planned moves. Steps that do not depend on each other run at once."""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from hotseat.address import Address
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.occupancy import Occupancy
from hotseat.engine.moves.journal import Cancelled, MoveJournal, Stopped
from hotseat.engine.moves.migration import Migration, MigrationFailed
from hotseat.engine.moves.stacks import MovingStacks
from hotseat.engine.results.hosts import EVACUATED, IN_MAINTENANCE, PER_HOST
from hotseat.placement.analysis.steps import Move, Step
from hotseat.placement.model import Exclusive, Level
from hotseat.plan.rules.seats import Role, Seat
from hotseat.resources.seating import Policy

_MOST_AT_ONCE = 64


@dataclass(slots=True, eq=False)
class _Run:
    """One step. Its servers move in turn, and come back if one fails, to keep their rule."""

    left: list[Move]
    holds: Sequence[Seat] = ()
    made: list[Move] = field(default_factory=list)
    migration: Migration | None = None
    is_returning: bool = False


class Mover:
    def __init__(
        self, journal: MoveJournal, cloud: Cloud, occupancy: Occupancy, per_host: int = PER_HOST
    ) -> None:
        self._journal, self._cloud, self._occupancy = journal, cloud, occupancy
        self._administration, self._seats = cloud.administration(), occupancy.seats
        self._stacks, self._per_host = MovingStacks(occupancy.workspace, cloud), per_host
        self._vacated: defaultdict[str, float] = defaultdict(float)
        self._spare = Counter[str]()
        self._failures: list[str] = []
        self._reopened: dict[str, str] = {}
        self._hosts = {host.name: host for host in occupancy.problem.hosts}
        self._exclusive = {r.level for r in occupancy.problem.rules if isinstance(r, Exclusive)}
        self.made = 0

    def make(self, steps: Sequence[Step]) -> None:
        """Raises Stopped; or Stale, with nothing begun, if a stack has reserved room since."""
        runs = [
            _Run(list(step), [self._hold(move, number, at) for at, move in enumerate(step)])
            for number, step in enumerate(steps)
        ]
        if runs:
            holds = [hold for run in runs for hold in run.holds]
            self._journal.reserve(holds, self._occupancy.capacity.generation)
            self._follow(runs, [])

    def finish_interrupted(self) -> None:
        """See out what a killed run had begun. The next plan starts from wherever that ends."""
        by_id = {seat.server_id: seat for seat in self._seats.values()}
        begun, earlier = [], set[Seat]()
        for _, step in groupby(self._journal.holds(), lambda hold: hold.step):
            ends = {by_id[h.holds_for]: str(h.host) for h in step if h.holds_for in by_id}
            has_begun = any(
                seat.host == to or self._is_under_way(seat) for seat, to in ends.items()
            )
            if has_begun and earlier.isdisjoint(ends):
                sources = {seat: str(seat.reserved_host or seat.host) for seat in ends}
                begun.append(_Run([Move(s.key, sources[s], to) for s, to in ends.items()]))
            earlier.update(ends)
        with suppress(Stopped):
            self._follow([], begun)

    def _is_under_way(self, seat: Seat) -> bool:
        known = self._occupancy.particulars(seat.key)
        return known is not None and known.status in ("MIGRATING", "RESIZE")

    def _follow(self, waiting: list[_Run], running: list[_Run]) -> None:
        try:
            while True:
                if not (self._failures or self._journal.is_cancelled):
                    running += self._startable(waiting, running)
                    waiting = [run for run in waiting if run not in running]
                if not running:
                    break
                before, running = len(running), [run for run in running if self._advance(run)]
                if self._journal.beat():
                    self._stacks.beat()
                if len(running) == before:
                    time.sleep(self._cloud.poll_seconds)
            self._stacks.keep_holds()
            self._journal.reserve((), None)
        finally:
            self._stacks.let_go()
            for host, reason in self._reopened.items():
                self._administration.set_switch(host, is_on=False, reason=reason)
        if self._failures or waiting:
            raise Stopped(self._failures[0]) if self._failures else Cancelled()

    def _startable(self, waiting: Sequence[_Run], running: Sequence[_Run]) -> list[_Run]:
        """A step waits for each earlier one that frees its target or shares a rule with it."""
        ahead: set[Hashable] = {mark for run in running for mark in self._effects(run)}
        load = Counter(host for run in running for host in _hosts_of(run))
        found: list[_Run] = []
        for run in waiting:
            if len(running) + len(found) == _MOST_AT_ONCE:
                break
            hosts = _hosts_of(run)
            if ahead.isdisjoint(self._needs(run)) and all(load[h] < self._per_host for h in hosts):
                found.append(run)
                load.update(hosts)
            ahead.update(self._effects(run))
        return found

    def _effects(self, run: _Run) -> Iterator[Hashable]:
        for move in (*run.made, *run.left):
            yield "frees", move.source
            yield from self._ties(move)

    def _needs(self, run: _Run) -> Iterator[Hashable]:
        for move in run.left:
            yield "frees", move.target
            yield from self._ties(move)

    def _ties(self, move: Move) -> Iterator[Hashable]:
        seat = self._seats[move.server]
        yield "server", seat.key
        yield from (
            ("rule", m.group_rule.key) for m in seat.memberships if not m.group_rule.is_soft
        )
        if seat.guest:  # Which cell Nova chooses depends on all that came and went before.
            yield from (("cells", host) for host in (move.source, move.target))
        for host in filter(None, map(self._hosts.get, (move.source, move.target))):
            # Who may enter an exclusive rack depends on who has left it.
            yield from ((level, host.domain(level)) for level in self._exclusive - {Level.HOST})

    def _advance(self, run: _Run) -> bool:
        """Whether it goes on."""
        move = run.left[0]
        try:
            run.migration = run.migration or self._begin(move)
            before = run.migration.hindrance
            if not run.migration.advance():
                if run.migration.hindrance != before:
                    self._tell_of_wait(move, run.migration.hindrance)
                return True
            self._arrive(run, move)
        except (MigrationFailed, Stopped) as failure:
            self._fail(run, move, str(failure))
        if run.migration:
            self._end(move)
        run.migration = None
        if not run.left:
            self.made += 0 if run.is_returning else len(run.made)
            self._journal.free(run.holds)
        return bool(run.left)

    def _reopen(self, host: str) -> None:
        """A server can come back only to an enabled host. One that others disabled stays so."""
        reason = self._administration.switches()[host].reason
        if reason in (EVACUATED, IN_MAINTENANCE):
            self._administration.set_switch(host, is_on=True)
            self._reopened[host] = reason

    def _begin(self, move: Move) -> Migration:
        seat = self._seats[move.server]
        self._stacks.take(seat)
        self._journal.tell(seat.key, "MOVE_IN_PROGRESS")
        self._tell_of_wait(move)
        self._leave_spare(move.target, seat.demand.get("ram_mb", 0))
        vacated = self._vacated[move.target]
        return Migration(self._administration, str(seat.server_id), move.target, vacated)

    def _tell_of_wait(self, move: Move, hindrance: str | None = None) -> None:
        said = f"waiting to move to {move.target}: {hindrance}" if hindrance else None
        said = said or f"moving to {move.target}"
        self._journal.tell(move.server, "MOVE_IN_PROGRESS", said, waits=True)

    def _arrive(self, run: _Run, move: Move) -> None:
        self._vacated[move.source] = time.monotonic()
        self._stacks.note_arrival(self._seats[move.server], move.source, move.target)
        self._journal.tell(move.server, "MOVE_COMPLETE", f"on {move.target}")
        run.made.append(run.left.pop(0))

    def _fail(self, run: _Run, move: Move, reason: str) -> None:
        self._failures.append(f"{move.server} did not reach {move.target}: {reason}")
        self._journal.tell(move.server, "MOVE_FAILED", reason)
        if run.is_returning:
            del run.left[0]
        else:
            run.left = [Move(one.server, one.target, one.source) for one in reversed(run.made)]
            run.is_returning = True
            for back in run.left:
                self._reopen(back.target)

    def _end(self, move: Move) -> None:
        seat = self._seats[move.server]
        self._leave_spare(move.target, -seat.demand.get("ram_mb", 0))
        self._stacks.release(seat)

    def _leave_spare(self, host: str, more: int) -> None:
        if hold := self._occupancy.capacity.holds.get(host):
            self._spare[host] += more
            self._administration.hold(host, hold.tenant, self._spare[host])

    def _hold(self, move: Move, step: int, position: int) -> Seat:
        """It counts as the same member as the server, so others keep away from both its hosts."""
        seat = self._seats[move.server]
        memberships = (m for m in seat.memberships if m.group_rule.policy is not Policy.AFFINITY)
        return replace(
            seat,
            token=f"{step:08}:{position:08}",
            address=Address(f"{seat.key} (moving)"),
            host=move.target,
            memberships=tuple(memberships),
            restrictions=(),
            server_id=None,
            role=Role.HOLD,
            holds_for=seat.server_id,
            step=step,
            profile=None,
            claim=None,
        )


def _hosts_of(run: _Run) -> set[str]:
    return {host for move in run.left for host in (move.source, move.target)}
