"""`protocol.Stacks`, in this process."""

from collections.abc import Mapping
from dataclasses import dataclass

from hotseat.engine.results.stacks import CheckView, EventPage, OutputsView, StackSummary, StackView
from hotseat.engine.views.stack import event_page, stack_view, summary
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import ScalingGroup


@dataclass
class LocalStacks:
    workspace: Workspace

    def all(self) -> list[StackSummary]:
        return list(map(summary, self.workspace.stacks()))

    def show(self, stack: str) -> StackView:
        return stack_view(self.workspace, self.workspace.stack(stack))

    def outputs(self, stack: str) -> OutputsView:
        found = self.workspace.stack(stack)
        return {
            "name": found.name,
            "outputs": found.outputs,
            "hidden_outputs": found.hidden_outputs,
            "output_errors": found.output_errors,
        }

    def size(self, stack: str) -> tuple[str, int]:
        found = self.workspace.stack(stack)
        return found.name, self.workspace.store.count_records(found.id)

    def events(self, stack: str, after: int = 0) -> EventPage:
        found = self.workspace.stack_by_id(stack) or self.workspace.stack(stack)
        return event_page(self.workspace, found, after=after)

    def addresses(self, stack: str, *, only_scaling_groups: bool = False) -> list[str]:
        records = self.workspace.store.records(self.workspace.stack(stack).id)
        return [
            record.address
            for record in records
            if not record.retired
            if not only_scaling_groups or isinstance(type_of(record), ScalingGroup)
        ]

    def check(self, stack: str) -> CheckView:
        from hotseat.engine.stacks.check import check

        found = self.workspace.stack(stack)
        checkup = check(self.workspace, found)
        return {
            "stack": found.name,
            "drift": [
                {"address": one.address, "kind": one.kind, "message": one.message}
                for one in checkup.deviations
            ],
            "repairs": list(checkup.repairs),
        }

    def logs(self, stack: str, address: str) -> Mapping[str, str]:
        from hotseat.engine.views.logs import read_logs

        return read_logs(self.workspace, self.workspace.stack(stack), address)
