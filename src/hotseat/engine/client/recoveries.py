"""`protocol.Recoveries`, in this process."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.adoption.recovery import recover
from hotseat.engine.adoption.stack import Adoption
from hotseat.engine.client.protocol import PlanRequest, Recovery
from hotseat.engine.client.sources import Fetch, Sources
from hotseat.engine.results.plans import change_view
from hotseat.engine.stacks.plan import stack_named
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal


@dataclass
class LocalRecoveries:
    workspace: Workspace

    def find(self, request: PlanRequest) -> Recovery:
        return self._found(request)[1]

    def store(self, request: PlanRequest, stack_id: str) -> Recovery:
        adoption, found = self._found(request)
        if found.id != stack_id:
            raise InvalidInput.because(f"another stack {found.name} stands now")
        with self._storing(adoption):
            adoption.store("recovered from the cloud")
        return found

    def _found(self, request: PlanRequest) -> tuple[Adoption, Recovery]:
        workspace, goal, problems = self.workspace, request.sources.goal, Problems()
        stack = stack_named(workspace, request.stack, request.cloud)
        kept = workspace.store.goal(stack.id) if request.existing and stack.revision else None
        if request.existing and kept is None:
            raise InvalidInput.because(f"there is no stack {stack.name!r} for --existing to keep")
        fetch = self._fetch(request.sources, kept)
        adoption = recover(workspace, stack, kept.amended(goal) if kept else goal, fetch, problems)
        objects = sum(len(record.parts) for record in adoption.records)
        changes = [
            change_view(one, with_host=workspace.rights.sees_all) for one in adoption.changes()
        ]
        counts = len(adoption.records), objects
        return adoption, Recovery(stack.name, adoption.stack.id, *counts, changes, list(problems))

    def _fetch(self, sources: Sources, kept: Goal | None) -> Fetch:
        return sources.read_here

    def _storing(self, adoption: Adoption) -> AbstractContextManager[None]:
        return nullcontext()
