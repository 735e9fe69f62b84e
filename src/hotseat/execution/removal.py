"""Deletes resources, each after all that needs it."""

import asyncio
from collections.abc import Hashable, Iterable

from hotseat.address import Address
from hotseat.clouds.interface import CloudError, Conflict, Frozen
from hotseat.execution.gate import FROZEN_PARTS, NotAllowed
from hotseat.execution.labels import unlabel_or_halt
from hotseat.execution.run import Halted, Run
from hotseat.execution.step import EngineStep
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.order import deletion_order
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.step import ResourceFailed


class Removal:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._begun: dict[str, asyncio.Task[bool]] = {}
        self.reasons: dict[str, str] = {}
        """By address, why a group's member goes."""

    async def remove(self, records: Iterable[Record], *, hooks: bool = True) -> bool:
        """Whether all are gone. Several callers may ask for the same record."""
        standing = self._run.records
        doomed = {r.token: standing[r.token] for r in records if r.token in standing}
        if not doomed:
            return True
        retained = {r.address for r in doomed.values() if r.deletion_policy == "Retain"}
        tasks: dict[Hashable, asyncio.Task[bool]] = {}
        async with asyncio.TaskGroup() as group:
            for key, first in deletion_order(doomed.values()).items():
                record = doomed.get(key) if isinstance(key, str) else None
                if record and record.token in self._begun:
                    tasks[key] = self._begun[record.token]
                    continue
                keep = record is not None and bool(retained) and _is_retained(record, retained)
                work = self._in_turn([tasks[other] for other in first], record, keep, hooks)
                tasks[key] = group.create_task(work)
                if record:
                    self._begun[record.token] = tasks[key]
        return all([await task for task in tasks.values()])

    async def _in_turn(
        self, first: list[asyncio.Task[bool]], record: Record | None, keep: bool, hooks: bool
    ) -> bool:
        for task in first:
            if not await task:
                return False
        if record is None:
            return True
        whole = record.verb is not Verb.DELETE and not record.never_created and len(record.parts)
        try:
            self._run.gate.admit_removal(record)
        except NotAllowed as refusal:
            self._run.give_up(f"{record.address}: {refusal}")
            return False
        try:
            await self._delete(record, keep or record.external, hooks)
        except Halted:
            return False
        except (ResourceFailed, CloudError) as error:
            reason = str(error)
            refused = isinstance(error, Conflict | Frozen) and whole and whole == len(record.parts)
            if refused and self._run.stack.verb is not Verb.DELETE:
                # It is unharmed, so a template that wants it back need not replace it.
                record.verb, reason = Verb.UPDATE, f"it could not be deleted: {error}"
            self._run.fail(record, reason)
            return False
        return True

    async def _delete(self, record: Record, keep: bool, hooks: bool) -> None:
        run, step = self._run, EngineStep(self._run, record)
        if hooks:
            await step.pass_hook("pre-delete")
        reason = "it stays in the cloud" if keep else self.reasons.get(record.address, "")
        if record.is_empty and type_of(record).kind:
            reason = "nothing had been made"
        if keep:
            type_of(record).stay(step)
            await unlabel_or_halt(run, record)
        if keep and not record.external and run.may_roll_back:
            run.journal.tell(record, "DELETE_IN_PROGRESS", reason)
            if hooks:
                await step.pass_hook("post-delete")
            run.set_aside(record)
            run.journal.tell(record, "DELETE_COMPLETE", reason)
            return
        run.mark(record, Verb.DELETE, State.IN_PROGRESS, reason)
        if not keep:
            await step.find_lost_parts()
            try:
                await type_of(record).delete(step)
            except Frozen as frozen:
                self._leave_to_balancer(record, frozen)
            for part in reversed(list(record.parts)):
                await step.unmake(part)
        if hooks:
            await step.pass_hook("post-delete")
        run.mark(record, Verb.DELETE, State.COMPLETE, reason)
        run.forget(record)

    def _leave_to_balancer(self, record: Record, frozen: Frozen) -> None:
        """What cannot be taken out of a balancer goes with it, if the balancer goes too."""
        for holder in self._run.records.values():
            is_going = holder.retired or holder.token in self._begun
            holds = any(part.id == frozen.balancer_id for part in holder.parts.values())
            if holds and is_going and holder.deletion_policy != "Retain":
                inside = [n for n, part in record.parts.items() if part.id != frozen.balancer_id]
                ids = [record.parts.pop(name).id for name in inside]
                holder.data[FROZEN_PARTS] = [*holder.data.get(FROZEN_PARTS, ()), *ids]
                self._run.journal.note(holder)
                return
        raise frozen


def _is_retained(record: Record, retained: set[Address]) -> bool:
    """A nested stack that is retained keeps all that is in it."""
    own = record.deletion_policy == "Retain"
    return own or not retained.isdisjoint(record.address.parent.lineage())
