"""Operations on a whole stack that need no plan: delete, suspend, resume and cancel."""

import asyncio
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.cloud.named_groups import refuse_dropping_used
from hotseat.engine.stacks.submit import NOT_UNDOABLE, converge
from hotseat.engine.workspace import Workspace
from hotseat.execution import nova_hints
from hotseat.execution.journal import Watch
from hotseat.execution.removal import Removal
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.execution.supervision import announce, conclude, deadline_of, operate, supervise
from hotseat.plan.consent import Consent
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.order import deletion_order
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import StackBusy, is_running, this_runner
from hotseat.store.model import Operation, Stack, Stale
from hotseat.template.library import Library

_POLL_SECONDS = 0.1


def begin(
    workspace: Workspace,
    stack: Stack,
    verb: Verb,
    runner: str,
    also: Callable[[Any], None] | None = None,
    *,
    abandons: bool = False,
) -> Stack:
    """Store that the stack is to be deleted, suspended or resumed. Deleting waits for nothing.

    A deletion that `abandons` leaves everything in the cloud.
    """
    workspace.cloud_of(stack)
    if verb is Verb.DELETE:
        refuse_dropping_used(workspace, stack.site, stack.id)
    else:
        _refuse_out_of_turn(stack, verb)
    if abandons and is_running(stack):
        raise StackBusy(stack)
    # Whoever abandoned it holds its resources by now.
    unfinished = workspace.store.operation(stack.id)
    operation = Operation(abandons=abandons or bool(unfinished and unfinished.abandons))
    begun = replace(
        stack, verb=verb, state=State.IN_PROGRESS, reason="", runner=runner, scaling=None
    )
    force = verb is Verb.DELETE and not abandons
    try:
        workspace.store.begin(begun, operation=operation, force=force, also=also)
    except Stale:
        raise StackBusy(workspace.stack(stack.id)) from None
    return begun


def _refuse_out_of_turn(stack: Stack, verb: Verb) -> None:
    if is_running(stack):
        raise StackBusy(stack)
    paused = stack.verb in (Verb.SUSPEND, Verb.RESUME)
    if not paused and (verb is Verb.RESUME or stack.state is not State.COMPLETE):
        raise InvalidInput.because(f"cannot {verb.lower()} {stack.name}, which is {stack.status}")


def perform(workspace: Workspace, stack: Stack, verb: Verb, watch: Watch | None = None) -> Stack:
    return carry_on(workspace, begin(workspace, stack, verb, this_runner()), watch)


def delete(workspace: Workspace, name: str, watch: Watch | None = None) -> Stack:
    return perform(workspace, workspace.stack(name), Verb.DELETE, watch)


def carry_on(workspace: Workspace, stack: Stack, watch: Watch | None = None) -> Stack:
    """Finish whatever the store says that a stack, which has been taken, is doing."""
    if stack.verb is Verb.DELETE:
        return operate(workspace, stack, _delete, watch)
    if stack.verb in (Verb.SUSPEND, Verb.RESUME):
        return operate(workspace, stack, _suspend_or_resume, watch)
    return converge(workspace, stack, None, watch)


def cancel(
    workspace: Workspace, stack: Stack, *, rollback: bool, watch: Watch | None = None
) -> Stack:
    """Stop the operation in progress, and return when the stack is at rest."""
    if stack.state is not State.IN_PROGRESS:
        raise InvalidInput.because(f"nothing to cancel: the stack {stack.name} is {stack.status}")
    store = workspace.store
    if rollback and _is_update(stack) and store.operation(stack.id) is None:
        hint = "`hotseat cancel --no-rollback` stops it, and `hotseat up` finishes it"
        raise InvalidInput.because(NOT_UNDOABLE, hint=hint)
    store.ask_to_cancel(stack, "rollback" if rollback else "stop")
    while (now := store.stack(stack.id) or stack).state is State.IN_PROGRESS or is_running(now):
        # A newer operation drops the request. A runner that only takes this one up keeps it.
        if now.epoch != stack.epoch and not now.cancel:
            raise StackBusy(now)
        if not is_running(now) and (taken := store.take(stack.id, this_runner())):
            return _cancel_abandoned(workspace, taken, rollback, watch)
        time.sleep(_POLL_SECONDS)
    return now


def _is_update(stack: Stack) -> bool:
    verbs = (Verb.CREATE, Verb.UPDATE, Verb.RESTORE, Verb.ROLLBACK)
    return stack.verb in verbs and not stack.scaling


def _cancel_abandoned(
    workspace: Workspace, stack: Stack, rollback: bool, watch: Watch | None
) -> Stack:
    if rollback and _is_update(stack):
        stack.verb = Verb.ROLLBACK
        return converge(workspace, stack, None, watch)

    async def stop(run: Run) -> None:
        await _load(run)
        stack.scaling = None
        run.give_up("it was cancelled")
        conclude(run)

    return operate(workspace, stack, stop, watch)


async def _load(run: Run) -> None:
    store, stack = run.workspace.store, run.stack
    run.load(await asyncio.to_thread(store.records, stack.id))
    goal = await asyncio.to_thread(store.goal, stack.id)
    if goal and goal.environments:
        library, ignored = Library(goal.files), Problems()
        if template := library.template(goal.template, ignored):
            run.environment = library.environment(goal.environments, template, ignored)


async def _delete(run: Run) -> None:
    stack = run.stack
    announce(run, State.IN_PROGRESS)
    await _load(run)
    operation = await asyncio.to_thread(run.workspace.store.operation, stack.id) or Operation()
    doomed = list(run.records.values())
    if operation.abandons:
        # Nothing is awaited, so that no stack is ever left half abandoned.
        for record in doomed:
            run.mark(record, Verb.DELETE, State.COMPLETE, "it stays in the cloud")
            run.forget(record)
    else:
        run.gate.open(operation.id, Consent(delete=frozenset(run.records)))
        await supervise(run, Removal(run).remove(doomed), deadline_of(stack))
        await nova_hints.tidy(run)
    conclude(run)
    if not run.failures:
        stack.deleted_at = time.time()
        stack.parameters, stack.outputs, stack.output_errors, stack.notes = {}, {}, {}, {}


async def _suspend_or_resume(run: Run) -> None:
    announce(run, State.IN_PROGRESS)
    await _load(run)
    await supervise(run, _in_order(run, run.stack.verb), deadline_of(run.stack))
    conclude(run)


async def _in_order(run: Run, verb: Verb) -> bool:
    """Suspending goes in the order of deleting, and resuming the other way."""
    records = {record.token: record for record in run.view.records.values()}
    order = deletion_order(records.values())
    if verb is Verb.RESUME:
        later: dict[Hashable, list[Hashable]] = {key: [] for key in reversed(order)}
        for key, first in order.items():
            for other in first:
                later[other].append(key)
        order = later

    async def in_turn(first: list[asyncio.Task[bool]], record: Record | None) -> bool:
        if not all([await task for task in first]):
            return False
        return record is None or await _pause_one(run, record, verb)

    tasks: dict[Hashable, asyncio.Task[bool]] = {}
    async with asyncio.TaskGroup() as group:
        for key, first in order.items():
            record = records.get(key) if isinstance(key, str) else None
            tasks[key] = group.create_task(in_turn([tasks[other] for other in first], record))
    return not run.failures


async def _pause_one(run: Run, record: Record, verb: Verb) -> bool:
    # One that is broken must still look broken to the next update.
    if record.external or (record.failed and record.verb not in (Verb.SUSPEND, Verb.RESUME)):
        return True
    resource_type, step = type_of(record), EngineStep(run, record)
    run.mark(record, verb, State.IN_PROGRESS)
    try:
        await (resource_type.suspend(step) if verb is Verb.SUSPEND else resource_type.resume(step))
    except (ResourceFailed, CloudError) as error:
        run.fail(record, str(error))
        return False
    run.mark(record, verb, State.COMPLETE)
    return True
