"""Takes hosts through maintenance in waves: disable, empty, run a command, and enable again.

Which hosts it has disabled, and on which its command has begun, is known from the reason that the
cloud shows for them. Which have had their turn is in the journal, until all have.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from hotseat.address import natural_order
from hotseat.clouds.interface import Cloud, CloudError
from hotseat.engine.cloud.occupancy import Occupancy, occupancy_of
from hotseat.engine.moves.journal import MoveJournal, Stopped, journal_of, stored_moves
from hotseat.engine.moves.planned import CommandState, HostCommands, PlannedMaintenance, Round
from hotseat.engine.moves.relocation import (
    Progress,
    Shift,
    Situation,
    disable,
    move_views,
    steps_of,
    stuck_views,
)
from hotseat.engine.results.hosts import (
    COMMAND_BEGUN,
    IN_MAINTENANCE,
    LeftOut,
    MaintenanceOrders,
    MaintenanceView,
    Verdict,
    WaveView,
)
from hotseat.engine.views.stack import timestamp
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis.waves import Request, Waves, plan_waves
from hotseat.placement.model import Host, Problem
from hotseat.placement.wording import listed
from hotseat.store.codec import digest
from hotseat.store.model import Watch

_NOTE = "maintenance"
_MOST_PLANS = 5
"""For one wave, on a cloud that keeps changing."""
_RETURN_MINUTES = 30


@dataclass(frozen=True)
class Maintenance:
    orders: MaintenanceOrders
    round: Round
    situation: Situation
    waves: Waves
    barred: Mapping[str, str]
    """The hosts that are left out whatever their servers are, and why."""

    def view(self) -> MaintenanceView:
        occupancy, found = self.situation.occupancy, self.waves
        left_out: list[LeftOut] = [
            {"host": host, "reason": reason, "stuck": []} for host, reason in self.barred.items()
        ]
        left_out += [
            {
                "host": host,
                "reason": way.conflict.reason if way.conflict else None,
                "stuck": stuck_views(occupancy, way.stuck),
            }
            for host, way in found.left_out.items()
        ]
        is_proved = self.barred or any(way.proved for way in found.left_out.values())
        refusal: Verdict = "infeasible" if is_proved else "undecided"
        named = [move.server for wave in found.waves for step in wave.steps for move in step]
        named += [key for way in found.left_out.values() for key in way.stuck]
        return {
            "status": refusal if left_out else "placed",
            "waves": [
                {"hosts": _sorted(wave.hosts), "moves": move_views(wave.steps, set(wave.hosts))}
                for wave in found.waves
            ],
            "fewest_waves": found.fewest,
            "left_out": sorted(left_out, key=lambda one: natural_order(one["host"])),
            "done": _sorted(self.round.done),
            "since": timestamp(self.round.since) if self.round.since else None,
            "projects": occupancy.projects(named),
            "unseen": occupancy.blind_spots(self.round.hosts or None),
        }

    def as_shown(self, cloud: Cloud) -> PlannedMaintenance:
        return PlannedMaintenance(self.view(), self.orders, self.round, digest(cloud.site)[:8])


def plan_maintenance(
    occupancy: Occupancy, orders: MaintenanceOrders, cloud: Cloud | None
) -> Maintenance:
    """Without a cloud, it is a rehearsal that knows of no earlier run."""
    fresh = Round(sorted(occupancy.hosts_in(orders.places)), orders.command)
    for earlier in open_rounds(occupancy.workspace, cloud) if cloud and not orders.restarts else ():
        is_retried = not earlier.ended or earlier.command == orders.command
        if earlier.purpose == fresh.purpose and is_retried:
            return _plan(occupancy, orders, replace(earlier, command=orders.command, ended=None))
    return _plan(occupancy, orders, fresh)


def open_rounds(workspace: Workspace, cloud: Cloud) -> list[Round]:
    stored = stored_moves(workspace, cloud)
    rounds = [Round(**fields) for fields in stored.notes.get(_NOTE, ())] if stored else []
    return [one for one in rounds if not one.is_over]


def _plan(occupancy: Occupancy, orders: MaintenanceOrders, under_way: Round) -> Maintenance:
    situation, inventory = Situation(occupancy, orders.relaxed), occupancy.capacity.inventory
    situation.check_relaxed()
    named, skipped = set(under_way.hosts), set(under_way.done)
    to_do = [h for h in inventory.hosts if (not named or h.name in named) and h.name not in skipped]

    def why_barred(host: Host) -> str | None:
        is_begun = host.disabled_reason == COMMAND_BEGUN
        if is_begun and orders.command is None:
            return "its command has not succeeded, and there is none to run now"
        return "it is down" if host.failed and not is_begun else occupancy.unlisted_on(host)

    reasons = {host.name: why_barred(host) for host in to_do}
    barred = {host: reason for host, reason in reasons.items() if reason}
    reopening = {h.name for h in to_do if h.disabled_reason in (IN_MAINTENANCE, COMMAND_BEGUN)}

    def plan(problem: Problem) -> Waves:
        problem, hosts = situation.bent(problem), reasons.keys() - barred.keys()
        request = Request(problem, hosts, situation.restraints(problem), orders.at_once, reopening)
        return plan_waves(request, orders.time_limit)

    waves = occupancy.cautiously(plan, lambda found: not found.left_out)
    return Maintenance(orders, under_way, situation, waves, barred)


class Maintainer:
    def __init__(
        self,
        workspace: Workspace,
        cloud: Cloud,
        planned: PlannedMaintenance,
        commands: HostCommands,
        *,
        exactly: bool = False,
    ) -> None:
        """With `exactly`, it stops where it would otherwise plan again."""
        self._workspace, self._cloud, self._commands = workspace, cloud, commands
        self._administration = cloud.administration()
        self._orders, self._round = planned.orders, planned.round
        self._latest, self._exactly = planned.view, exactly
        self.progress = Progress()
        self._other_rounds: list[Round] = []

    def view(self) -> MaintenanceView:
        """The latest plan, with the hosts that are done."""
        done, since = _sorted(self._round.done), timestamp(self._round.since)
        return {**self._latest, "done": done, "since": since}

    def run(self, watch: Watch | None) -> None:
        """Raises Stopped at the first failure. A host whose command failed stays disabled."""
        with journal_of(self._workspace, self._cloud, watch) as journal:
            rounds = open_rounds(self._workspace, self._cloud)
            self._other_rounds = [one for one in rounds if one.purpose != self._round.purpose]
            self._round.since = self._round.since or time.time()
            self._save(journal)
            try:
                self._reopen(journal, self._round.done)
                self._go_through_waves(journal)
            finally:
                self._save(journal)  # A runner that has been superseded must enable nothing.
                with suppress(CloudError):
                    self._enable_untouched()
            self._round.ended = time.time() if self._latest["left_out"] else 0
            self._save(journal)

    def _go_through_waves(self, journal: MoveJournal) -> None:
        orders, plans = self._orders, 0
        shift = Shift(
            self._workspace, self._cloud, journal, orders.relaxed, orders.per_host, self.progress
        )
        waves = list(self._latest["waves"])
        while waves or (waves := self._second_chance()):
            self._stop_if_unwanted(journal)
            disable(self._cloud, waves[0]["hosts"], IN_MAINTENANCE)
            if shift.make(steps_of(waves[0]["moves"]), set(waves[0]["hosts"])):
                self._serve(journal, shift, waves.pop(0)["hosts"])
                plans = 0
            elif self._exactly:
                raise Stopped("the cloud has changed, so that this wave cannot be emptied as shown")
            elif (plans := plans + 1) == _MOST_PLANS:
                raise Stopped("the cloud changes faster than a wave can be planned")
            else:
                journal.tell(
                    "the cloud", "PLAN_COMPLETE", "it has changed; the rest is planned anew"
                )
                waves = self._plan_again()

    def _stop_if_unwanted(self, journal: MoveJournal) -> None:
        journal.stop_if_cancelled()
        self._commands(())

    def _second_chance(self) -> list[WaveView]:
        """What kept a host out may have passed, as a server's task or a stack's update does."""
        return self._plan_again() if self._latest["left_out"] and not self._exactly else []

    def _plan_again(self) -> list[WaveView]:
        now = occupancy_of(self._workspace, self._cloud)
        self._latest = _plan(now, self._orders, self._round).view()
        return list(self._latest["waves"])

    def _serve(self, journal: MoveJournal, shift: Shift, hosts: Sequence[str]) -> None:
        shift.await_empty(hosts)
        self._stop_if_unwanted(journal)
        failures = self._run_commands(journal, hosts)
        self._reopen(journal, [host for host in hosts if host in self._round.done])
        if failures:
            raise Stopped("; ".join(failures))

    def _run_commands(self, journal: MoveJournal, hosts: Sequence[str]) -> list[str]:
        minutes, running, told, failures = self._orders.timeout_minutes, list(hosts), set[str](), []
        self._change_reason(hosts, IN_MAINTENANCE, COMMAND_BEGUN)
        for host in hosts:
            journal.tell(host, "MAINTAIN_IN_PROGRESS")
        deadline = time.monotonic() + 60 * minutes
        while running and time.monotonic() < deadline:
            for host, state in self._commands(tuple(running)).items():
                if state.status is None and host not in told:
                    told.add(host)
                    said = f"its command runs: {state.log}"
                    journal.tell(host, "MAINTAIN_IN_PROGRESS", said, waits=True)
                if state.status == 0:
                    self._note_done(journal, host, is_inherited=state.is_inherited)
                elif state.status is not None:
                    failures.append(_failure(host, state))
                    journal.tell(host, "MAINTAIN_FAILED", f"exit status {state.status}")
                if state.status is not None:
                    running.remove(host)
            self._pause(journal)
        if running:
            failures.append(
                f"the command for {listed(running)} still runs after {minutes:g} minutes"
            )
        return failures

    def _note_done(self, journal: MoveJournal, host: str, *, is_inherited: bool) -> None:
        if is_inherited:
            journal.tell(host, "MAINTAIN_IN_PROGRESS", "an earlier run's command has succeeded")
        self._change_reason([host], COMMAND_BEGUN, IN_MAINTENANCE)
        for one in (self._round, *self._other_rounds):
            if one.command == self._round.command and host not in one.done:
                one.done.append(host)
        self._save(journal)

    def _change_reason(self, hosts: Iterable[str], old: str, new: str) -> None:
        switches = self._administration.switches()
        for host in hosts:
            if switches[host].reason == old:
                self._administration.set_switch(host, is_on=False, reason=new)

    def _reopen(self, journal: MoveJournal, hosts: Collection[str]) -> None:
        """Each as soon as its compute service is up again."""
        deadline, waiting, told = time.monotonic() + 60 * _RETURN_MINUTES, set(hosts), set[str]()
        while True:
            switches = self._administration.switches() if waiting else {}
            waiting = {h for h in waiting if h in switches and switches[h].reason == IN_MAINTENANCE}
            for host in _sorted(waiting):
                if switches[host].is_up:
                    self._administration.set_switch(host, is_on=True)
                    journal.tell(host, "MAINTAIN_COMPLETE", "it is enabled again")
                    waiting.remove(host)
                elif host not in told:
                    told.add(host)
                    journal.tell(host, "MAINTAIN_IN_PROGRESS", "waiting until it is up", waits=True)
            if not waiting:
                return
            if time.monotonic() > deadline:
                raise Stopped(f"{listed(waiting)} is still down after {_RETURN_MINUTES} minutes")
            journal.stop_if_cancelled()
            self._pause(journal)

    def _enable_untouched(self) -> None:
        """Those that were disabled, in any run, for a wave that did not come about."""
        for host, switch in self._administration.switches().items():
            if switch.reason == IN_MAINTENANCE and switch.is_up:
                self._administration.set_switch(host, is_on=True)

    def _save(self, journal: MoveJournal) -> None:
        rounds = (self._round, *self._other_rounds)
        journal.note(_NOTE, [asdict(one) for one in rounds if not one.is_over])

    def _pause(self, journal: MoveJournal) -> None:
        journal.beat()
        time.sleep(self._cloud.poll_seconds)


def _failure(host: str, state: CommandState) -> str:
    said = f": {state.last_words}" if state.last_words else ""
    return f"the command for {host} exited with status {state.status}{said}"


def _sorted(hosts: Iterable[str]) -> list[str]:
    return sorted(hosts, key=natural_order)
