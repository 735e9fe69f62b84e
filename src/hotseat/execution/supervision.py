"""Runs work on a stack that has been taken: journalled, fenced, timed and open to cancelling."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed
from hotseat.execution.context import Context
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.resources.record import State
from hotseat.store.model import EventCode, Fenced, Stack, StoreError, Watch

GRACE_SECONDS = 30.0
"""After a failure, how long the resources already under way are given to finish."""


class Superseded(CannotProceed):
    def __init__(self, stack: Stack) -> None:
        super().__init__(f"a newer operation has taken the stack {stack.name} over")


def operate(
    context: Context,
    stack: Stack,
    work: Callable[[Run], Awaitable[None]],
    watch: Watch | None,
) -> Stack:
    """`work` sets the stack's final state. An interrupted stack is left to be resumed."""
    try:
        asyncio.run(_operate(context, stack, work, watch))
    except Fenced:
        raise Superseded(stack) from None
    except BaseException:
        with suppress(StoreError):
            context.store.let_go(stack)
        raise
    return stack


async def _operate(
    context: Context,
    stack: Stack,
    work: Callable[[Run], Awaitable[None]],
    watch: Watch | None,
) -> None:
    run = Run(context, stack, context.cloud_of(stack), watch)
    news = asyncio.Event()
    tell = partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)
    with context.store.pulse.keeping(stack, tell):
        await _run_to_end(run, work, news)


async def _run_to_end(
    run: Run, work: Callable[[Run], Awaitable[None]], news: asyncio.Event
) -> None:
    writer = asyncio.create_task(run.journal.write())
    listener = asyncio.create_task(_listen(run, news))
    worker = asyncio.create_task(_work_and_let_go(run, work))
    try:
        done, _ = await asyncio.wait(
            [writer, listener, worker], return_when=asyncio.FIRST_COMPLETED
        )
        for task in sorted(done, key=lambda task: task is worker):
            task.result()
    except ExceptionGroup as errors:
        raise _first_leaf(errors) from None
    except Fenced:
        await _stop(worker)
        await run.calls.drain()
        await _delete_unrecorded(run)
        raise
    finally:
        await _stop(worker)
        await run.calls.drain()
        await _stop(listener)
        await _stop(writer)
        for stop_listening in filter(None, run.listening.values()):
            await asyncio.to_thread(stop_listening)


async def _listen(run: Run, news: asyncio.Event) -> None:
    while await news.wait():
        news.clear()
        run.journal.hurry()
        await run.inbox.hear_news()


async def _work_and_let_go(run: Run, work: Callable[[Run], Awaitable[None]]) -> None:
    await work(run)
    run.stack.runner = None
    run.journal.note_stack()
    await run.journal.commit()


async def _stop(task: asyncio.Future[Any]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


def _first_leaf(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


async def _delete_unrecorded(run: Run) -> None:
    """A runner that lost its turn deletes what it made that its successor will never look for."""
    records = run.store.records(run.stack.id)
    parts = {part.token: part for record in records for part in record.parts.values()}
    for token, (region, kind, object_id) in run.journal.unconfirmed.items():
        part = parts.get(token)
        if part is None or part.id not in (None, object_id):
            with suppress(CloudError):
                await run.gate.delete_unrecorded(region, kind, object_id)


async def supervise(
    run: Run, work: Awaitable[bool], deadline: float, *, cancellable: bool = True
) -> bool:
    """Await one pass, and cut it short when it fails, is cancelled or runs out of time."""

    async def failed_a_while_ago() -> None:
        await run.failed.wait()
        await asyncio.sleep(GRACE_SECONDS)

    task, grace = asyncio.ensure_future(work), asyncio.create_task(failed_a_while_ago())
    ends: list[asyncio.Future[Any]] = [task, grace, *([run.journal.cancel] if cancellable else [])]
    try:
        await asyncio.wait(
            ends, timeout=deadline - time.time(), return_when=asyncio.FIRST_COMPLETED
        )
        if task.done():
            return task.result()
        waiting = next(iter(run.waits.told.values()), None)
    finally:
        await _stop(task)
        await _stop(grace)
    await run.calls.drain()
    if cancellable and run.journal.cancel.done():
        run.give_up("it was cancelled")
    elif not run.failures:
        minutes = run.stack.options.minutes_allowed
        late = f"it was not done within its timeout of {minutes:g} minutes"
        run.give_up(f"{late}: {waiting}" if waiting else late)
    return False


def deadline_of(stack: Stack) -> float:
    return time.time() + 60 * stack.options.minutes_allowed


def announce(run: Run, remark: str = "") -> None:
    """Tell where the stack's operation stands."""
    run.journal.note_stack()
    run.journal.tell(None, run.stack.status, remark or run.stack.reason)


def conclude(run: Run) -> None:
    """End the stack's operation, and leave no resource in progress."""
    stack = run.stack
    if run.failures:
        first, others = run.failures[0], len(run.failures) - 1
        for record in run.records.values():
            if record.state is State.IN_PROGRESS:
                run.mark(
                    record, record.verb, State.FAILED, f"it was stopped: {first}", EventCode.STOPPED
                )
        why = f"{first} (and {others} more)" if others else first
        status, stack.operation = f"{stack.verb}_FAILED", stack.operation.fail(why)
    else:
        behind = ", ".join(sorted(run.left_behind)) if stack.operation.rolls_back else ""
        remarks = [f"{behind} may read an outdated value until the next update"] if behind else []
        if spared := ", ".join(sorted(run.spared)):
            remarks.append(f"{spared} stays, since a port that stood before would go with it")
        why = "; ".join(remarks)
        status, stack.operation = f"{stack.verb}_COMPLETE", stack.operation.complete(why)
    run.journal.note_stack()
    run.journal.tell(None, status, why)


async def sweep_duplicates(run: Run) -> None:
    """Look again wherever an earlier runner, or a lost reply, may have made something twice."""
    for record in list(run.records.values()):
        if any(part.spec is not None for part in record.parts.values()):
            try:
                await EngineStep(run, record).find_lost_parts()
            except CloudError as error:
                run.journal.tell(record, record.status, f"could not look for a duplicate: {error}")
