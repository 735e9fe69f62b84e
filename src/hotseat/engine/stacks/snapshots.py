"""Keeps a stack's definition as it was at some moment. A snapshot holds no disks, and says so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hotseat.engine.stacks.edit import edit
from hotseat.engine.workspace import Workspace
from hotseat.execution.run import Run
from hotseat.execution.supervision import announce
from hotseat.plan.goal import Goal
from hotseat.resources.record import State, Verb
from hotseat.store.codec import GOAL, fields_of
from hotseat.store.model import Stack
from hotseat.template.values import Value


@dataclass(frozen=True, slots=True)
class Snapshot:
    shown: Mapping[str, Value]
    """In the form of Heat's API, with its `id`."""
    goal: Goal
    time: float
    secrets: Sequence[str] = ()


class Snapshots:
    def __init__(self, workspace: Workspace, stack: Stack) -> None:
        self._workspace, self._stack, self._topic = workspace, stack, f"snapshots {stack.id}"

    def all(self) -> list[Snapshot]:
        """Oldest first."""
        stored = self._workspace.store.entries.of(self._topic).values()
        return sorted(map(_snapshot_from, stored), key=lambda snapshot: snapshot.time)

    def find(self, snapshot_id: str) -> Snapshot | None:
        stored = self._workspace.store.entries.get(self._topic, snapshot_id)
        return _snapshot_from(stored) if stored else None

    def keep(self, snapshot: Snapshot, remark: str) -> None:
        stack = self._stack

        def tell(run: Run) -> None:
            # A stack that has failed, or is suspended, must go on saying so.
            if stack.state is State.COMPLETE and stack.verb is not Verb.SUSPEND:
                run.stack.operation = stack.operation.then(Verb.SNAPSHOT).complete(remark)
                announce(run)

        edit(self._workspace, stack, [], tell)
        stored = fields_of(snapshot, ("shown", "time", "secrets"))
        stored["goal"] = fields_of(snapshot.goal, GOAL)
        self._workspace.store.entries.put(self._topic, snapshot.shown["id"], stored, stack.id)

    def delete(self, snapshot: Snapshot) -> None:
        self._workspace.store.entries.put(self._topic, snapshot.shown["id"], None)


def _snapshot_from(stored: Value) -> Snapshot:
    return Snapshot(**stored | {"goal": Goal(**stored["goal"])})
