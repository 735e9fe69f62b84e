"""Operations on a whole stack that need no plan: delete, suspend, resume and cancel."""

import time
from dataclasses import replace

from hotseat.diagnostics import InvalidInput
from hotseat.engine.cloud.named_groups import refuse_dropping_used
from hotseat.engine.stacks.plan import Proposal
from hotseat.engine.stacks.replan import converge
from hotseat.engine.stacks.retention import refuse_undermining_retained
from hotseat.engine.workspace import Workspace
from hotseat.execution.converge import NOT_UNDOABLE
from hotseat.execution.run import Run
from hotseat.execution.supervision import conclude, operate
from hotseat.execution.suspension import suspend_or_resume
from hotseat.execution.teardown import tear_down
from hotseat.plan.consent import Consent
from hotseat.plan.rules.permissions import refuse_deleting_from_the_cloud
from hotseat.resources.record import State, Verb
from hotseat.store.lease import StackBusy, is_running, this_runner
from hotseat.store.model import Stack, Stale, Watch

_POLL_SECONDS = 0.1


def perform(
    workspace: Workspace,
    stack: Stack,
    verb: Verb,
    watch: Watch | None = None,
    *,
    abandons: bool = False,
    as_read: bool = False,
) -> Stack:
    """Delete, suspend or resume the stack. Deleting waits for no other operation.

    A deletion that `abandons` leaves everything in the cloud. One of the stack `as_read` is
    refused if another operation has begun since.
    """
    cloud = workspace.cloud_of(stack)
    if verb is Verb.DELETE:
        records = [] if abandons else workspace.store.records(stack.id)
        if not workspace.rights.is_admin:
            refuse_deleting_from_the_cloud(records)
        refuse_undermining_retained(cloud, records, workspace.rights)
        refuse_dropping_used(workspace, stack.site, stack.id)
    else:
        _refuse_out_of_turn(stack, verb)
    if abandons and is_running(stack):
        raise StackBusy(stack)
    dispatcher, operation = workspace.dispatcher, stack.operation.then(verb, abandons=abandons)
    begun = replace(stack, operation=operation, runner=dispatcher.runner)
    force = verb is Verb.DELETE and not abandons
    try:
        workspace.store.begin(
            begun, consent=Consent(), force=force, same_epoch=as_read, also=dispatcher.enqueue
        )
    except Stale:
        raise StackBusy(workspace.stack(stack.id)) from None
    dispatcher.dispatch(begun.id, lambda: carry_on(workspace, begun, watch))
    return begun


def _refuse_out_of_turn(stack: Stack, verb: Verb) -> None:
    if is_running(stack):
        raise StackBusy(stack)
    paused = stack.verb in (Verb.SUSPEND, Verb.RESUME)
    if not paused and (verb is Verb.RESUME or stack.state is not State.COMPLETE):
        raise InvalidInput.because(f"cannot {verb.lower()} {stack.name}, which is {stack.status}")


def delete(workspace: Workspace, name: str, watch: Watch | None = None) -> Stack:
    return perform(workspace, workspace.stack(name), Verb.DELETE, watch)


def carry_on(
    workspace: Workspace, stack: Stack, watch: Watch | None = None, proposal: Proposal | None = None
) -> Stack:
    """Finish whatever the store says that a stack, which has been taken, is doing."""
    if stack.verb is Verb.DELETE:
        return operate(workspace, stack, tear_down, watch)
    if stack.verb in (Verb.SUSPEND, Verb.RESUME):
        return operate(workspace, stack, suspend_or_resume, watch)
    return converge(workspace, stack, proposal, watch)


def ask_to_cancel(workspace: Workspace, stack: Stack, *, rollback: bool) -> None:
    """Of whoever runs the operation in progress, or takes it up."""
    if stack.state is not State.IN_PROGRESS:
        raise InvalidInput.because(f"nothing to cancel: the stack {stack.name} is {stack.status}")
    if rollback and stack.operation.follows_goal and not stack.operation.is_undoable:
        hint = "`hotseat cancel --no-rollback` stops it, and `hotseat up` finishes it"
        raise InvalidInput.because(NOT_UNDOABLE, hint=hint)
    workspace.store.ask_to_cancel(stack, "rollback" if rollback else "stop")


def cancel(
    workspace: Workspace,
    stack: Stack,
    *,
    rollback: bool,
    watch: Watch | None = None,
    wait: bool = True,
) -> Stack:
    """Stop the operation in progress. Unless it is to `wait`, a runner is only asked to."""
    store = workspace.store
    ask_to_cancel(workspace, stack, rollback=rollback)
    if not wait and is_running(stack):
        return stack
    while (now := store.stack(stack.id) or stack).state is State.IN_PROGRESS or is_running(now):
        # A newer operation drops the request. A runner that only takes this one up keeps it.
        if now.epoch != stack.epoch and not now.cancel:
            raise StackBusy(now)
        if not is_running(now) and (taken := store.take(stack.id, this_runner())):
            return _cancel_abandoned(workspace, taken, rollback, watch)
        time.sleep(_POLL_SECONDS)
    return now


def _cancel_abandoned(
    workspace: Workspace, stack: Stack, rollback: bool, watch: Watch | None
) -> Stack:
    if rollback and stack.operation.follows_goal:
        stack.operation = stack.operation.roll_back()
        return converge(workspace, stack, None, watch)

    async def stop(run: Run) -> None:
        await run.load_stored()
        run.give_up("it was cancelled")
        conclude(run)

    return operate(workspace, stack, stop, watch)
