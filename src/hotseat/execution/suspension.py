"""Suspends a stack, or resumes it."""

import asyncio
from collections.abc import Hashable

from hotseat.clouds.interface import CloudError
from hotseat.execution.run import Run
from hotseat.execution.step import EngineStep
from hotseat.execution.supervision import announce, conclude, deadline_of, supervise
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.order import deletion_order
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.step import ResourceFailed


async def suspend_or_resume(run: Run) -> None:
    announce(run)
    await run.load_stored()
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
