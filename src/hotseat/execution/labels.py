"""Keeps the label on each of a stack's objects true. A refusal fails nothing."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from hotseat.clouds.interface import Cloud, CloudError, Label, NoReply, NotFound, Unsupported
from hotseat.clouds.kinds import Kind, named
from hotseat.execution.run import Halted, Run
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.record import MAIN, Part, Record
from hotseat.store.model import Stack

BUSY_SECONDS = 60.0
"""How long a label waits for a busy object. A balancer can be stuck in a change for good."""


def label_for(stack: Stack, record: Record, part: str) -> Label:
    return Label(stack.name, stack.id, record.token, record.address, part)


def outdated(stack: Stack, records: Iterable[Record]) -> Iterator[tuple[Record, Part, Label]]:
    """The parts that should have another label than they were given, each with that label."""
    for record in records:
        if not (record.retired and record.deletion_policy == "Retain"):  # Or else it is leaving.
            for name, part in _bearers(record):
                if part.id and part.label != (label := label_for(stack, record, name)):
                    yield record, part, label


async def relabel(run: Run) -> None:
    """What cannot be labelled now is tried again by the next operation."""
    refused: set[tuple[Cloud, Kind]] = set()
    told: set[str] = set()

    def put_on(cloud: Cloud, kind: Kind, object_id: str, label: Label) -> bool:
        if (cloud, kind) in refused:
            return False
        try:
            cloud.label(kind, object_id, label)
        except (Unsupported, NoReply):  # The others of its kind would fare no better.
            refused.add((cloud, kind))
            raise
        return True

    async def update(record: Record, part: Part, label: Label) -> None:
        waiting = partial(run.waits.naming, record)
        try:
            calls = run.calls.in_region(record.region)
            arguments = calls.cloud, Kind(part.kind), part.id, label
            if await calls.call(put_on, *arguments, waiting=waiting, patience=BUSY_SECONDS):
                part.label = label
                run.journal.note(record)
        except CloudError as error:
            if part.kind not in told:
                told.add(part.kind)
                _tell(run, record, f"the {named(part.kind, part.id)} cannot be labelled: {error}")

    async with asyncio.TaskGroup() as group:
        for one in outdated(run.stack, run.records.values()):
            group.create_task(update(*one))


async def unlabel(run: Run, record: Record) -> bool:
    """For a resource that leaves the stack, and stays in the cloud. False during an outage."""
    if not (parts := dict(_bearers(record))):
        return True
    for part in parts.values():
        part.label = None
    # If it stays in the stack after all, its labels must be known to be missing.
    run.journal.note(record)
    await run.journal.commit()
    return all([await unlabel_part(run, record, name) for name in parts])


async def unlabel_part(run: Run, record: Record, name: str, only: str | None = None) -> bool:
    """Its object and any duplicate, or `only` the one with this id. False during an outage."""
    part, label = record.parts[name], label_for(run.stack, record, name)
    kind, ids = Kind(part.kind), {only or part.id}
    try:
        calls = run.calls.in_region(record.region)
        call = partial(calls.call, waiting=partial(run.waits.naming, record), patience=BUSY_SECONDS)
        if part.spec is not None and not only:
            ids |= {
                found["id"] for found in await call(calls.cloud.find, kind, part.spec, part.token)
            }
        for object_id in filter(None, ids):
            with suppress(NotFound):
                await call(calls.cloud.unlabel, kind, object_id, label)
    except CloudError as error:
        _tell(run, record, f"the {named(kind, only or part.id)} keeps this stack's label: {error}")
        return not isinstance(error, NoReply)
    return True


async def unlabel_or_halt(run: Run, record: Record) -> None:
    """After an outage the record must still be there, and sound, for another try."""
    if not await unlabel(run, record):
        run.give_up(f"{record.address}: the cloud did not answer when its label was to come off")
        raise Halted


def _bearers(record: Record) -> Iterator[tuple[str, Part]]:
    for name, part in () if record.external else record.parts.items():
        if Kind(part.kind).spec.bears_label and (name != MAIN or type_of(record).owns_object):
            yield name, part


def _tell(run: Run, record: Record, message: str) -> None:
    run.journal.tell(record, record.status, run.view.secrets.redact(message))
