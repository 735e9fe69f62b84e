"""One run of a planned operation: until it ends, is paused, or must wait for an admin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.moves import relocation
from hotseat.engine.moves.host_command import shell_commands
from hotseat.engine.moves.journal import Cancelled, Stopped
from hotseat.engine.moves.maintenance import Maintainer
from hotseat.engine.moves.planned import CommandState, HostCommands, PlannedMaintenance
from hotseat.engine.moves.planned_operations import Maintaining, Moving, PlannedOperation
from hotseat.engine.results.operations import OperationProgress, OperationState
from hotseat.engine.workspace import Workspace
from hotseat.placement.wording import counted, listed
from hotseat.store.model import Event, EventCode

_MOST_WAITS_TOLD = 3


class _Awaited(Stopped):
    """Leaving the run is what frees its thread and its lease. The hosts stay disabled."""

    def __init__(self, hosts: Sequence[str]) -> None:
        self.hosts = list(hosts)


@dataclass
class OperationRun:
    workspace: Workspace
    cloud: Cloud
    command: str | None
    """The operator's. Without one, an admin says when the hosts of a wave are done."""
    before: OperationProgress | None
    """How the last run ended. To go on from there says that its awaited hosts are done."""
    is_unwanted: Callable[[], bool]
    report: Callable[[OperationProgress], None]

    def __post_init__(self) -> None:
        self._moved = self.before["moved"] if self.before else 0
        self._done = self.before["done"] if self.before else []
        self._waits: dict[str, str] = {}

    def progress(
        self, state: OperationState, reason: str | None = None, awaited: Sequence[str] = ()
    ) -> OperationProgress:
        waits = list(self._waits.values()) if state == "running" else []
        return {
            "state": state,
            "reason": reason,
            "moved": self._moved,
            "done": list(self._done),
            "awaited": list(awaited),
            "waits": waits[:_MOST_WAITS_TOLD],
        }

    def carry_out(self, operation: PlannedOperation) -> OperationProgress:
        """Raises what has made it fail."""
        try:
            relocation.finish_interrupted(self.workspace, self.cloud, self._watch)
            if self.before:
                operation = operation.rest(occupancy_of(self.workspace, self.cloud), self.cloud)
            self._stop_if_unwanted()
            lack = (
                self._move(operation)
                if isinstance(operation, Moving)
                else self._maintain(operation)
            )
        except _Awaited as wait:
            return self.progress("waiting", awaited=wait.hosts)
        except Cancelled:
            return self.progress("paused")
        return self.progress("incomplete" if lack else "done", lack)

    def _move(self, operation: Moving) -> str | None:
        """Gives what its plan has left undone."""
        view, before, made = operation.planned.view, self._moved, relocation.Progress()
        try:
            relocation.carry_out(self.workspace, self.cloud, operation.planned, made, self._watch)
        except Stopped as stop:
            if view["status"] == "placed" or made.moved < len(view["moves"]):
                raise
            return str(stop)
        finally:
            self._moved = before + made.moved  # Without those that were taken back.
        if view["stuck"] and not operation.places:
            return f"{counted(len(view['stuck']), 'server')} should move, and cannot"
        return None

    def _maintain(self, operation: Maintaining) -> str | None:
        planned, before = operation.planned, self._moved
        commands = partial(self._states, self._commands_for(planned))
        maintainer = Maintainer(self.workspace, self.cloud, planned, commands, exactly=True)
        self._done = planned.round.done  # The maintainer adds to it.
        try:
            maintainer.run(self._watch)
        finally:
            self._moved = before + maintainer.progress.moved
        left_out = [one["host"] for one in planned.view["left_out"]]
        return f"it has left out {listed(left_out)}" if left_out else None

    def _commands_for(self, planned: PlannedMaintenance) -> HostCommands:
        if self.command is None:
            return self._by_hand
        return shell_commands(self.workspace.home, planned, self.command)

    def _by_hand(self, hosts: Sequence[str]) -> Mapping[str, CommandState]:
        if not set(hosts) <= set(self.before["awaited"] if self.before else ()):
            raise _Awaited(hosts)
        return dict.fromkeys(hosts, CommandState(log="", status=0))

    def _states(self, commands: HostCommands, hosts: Sequence[str]) -> Mapping[str, CommandState]:
        if not hosts:  # A pause lets the commands that have begun come to their end.
            self._stop_if_unwanted()
        states = commands(hosts)
        for host, state in states.items():
            if state.status is not None and host in self._waits:
                del self._waits[host]
                self.report(self.progress("running"))
        return states

    def _stop_if_unwanted(self) -> None:
        if self.is_unwanted():
            raise Cancelled

    def _watch(self, event: Event) -> None:
        self._moved += event.status == "MOVE_COMPLETE"
        if event.code is EventCode.WAITING:
            self._waits[event.address] = f"{event.address}: {event.reason}"
        else:
            self._waits.pop(event.address, None)
        self.report(self.progress("running"))
