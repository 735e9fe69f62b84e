"""Brings the labels on a stack's objects up to date, outside an operation."""

from hotseat.engine.stacks.edit import take_at_rest
from hotseat.engine.workspace import Workspace
from hotseat.execution import labels
from hotseat.execution.run import Run
from hotseat.execution.supervision import operate
from hotseat.store.model import Stack, Watch


def relabel(workspace: Workspace, stack: Stack, watch: Watch | None = None) -> Stack:
    """The stack's status stays as it is. A refused label is an event. Raises StackBusy."""
    records = workspace.store.records(stack.id)
    if not any(labels.outdated(stack, records)):
        return stack

    async def work(run: Run) -> None:
        run.load(records)
        await labels.relabel(run)

    return operate(workspace, take_at_rest(workspace, stack), work, watch)
