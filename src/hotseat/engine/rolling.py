"""Builds a group's members batch by batch, while whatever reads the group follows it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from hotseat.clouds.interface import CloudError
from hotseat.engine.step import EngineStep
from hotseat.engine.workshop import Unbuildable
from hotseat.plan.graph import Action, Batch, Node
from hotseat.plan.scope import Scope, TemplateScope
from hotseat.plan.view import type_of
from hotseat.resources.base import ResourceType
from hotseat.resources.container import Container
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed, Step

if TYPE_CHECKING:
    from hotseat.engine.walk import Walk


async def run_group(walk: "Walk", group: Node, record: Record, scope: Scope) -> bool:
    """It stops at the first batch that fails, and leaves that batch's old resources standing."""
    roll = _Roll(walk, group, record, scope)
    for batch in group.batches:
        await asyncio.sleep(batch.pause)
        if not await roll.run_batch(batch):
            return False
    return await roll.finish()


class _Roll:
    def __init__(self, walk: "Walk", group: Node, record: Record, scope: Scope) -> None:
        self._walk, self._run = walk, walk.run
        self._group, self._record, self._scope = group, record, scope
        self._rolls = any(batch.rolls for batch in group.batches)
        # An interrupted roll may have left members out of service.
        self._withdrawn = set(record.data.get("withdrawn", ()))
        self._spares = [group.spare.address.name] if group.spare else []
        self._publish()

    def _publish(self) -> None:
        passing = {"withdrawn": sorted(self._withdrawn), "spares": self._spares}
        self._record.data = self._group.planned.data | {k: v for k, v in passing.items() if v}
        self._run.journal.note(self._record)

    async def run_batch(self, batch: Batch) -> bool:
        if batch.rolls and (stopping := [m for m in batch.members if m.is_interrupted]):
            self._withdrawn.update(member.address.name for member in stopping)
            self._publish()
            if not await self._follow() or not await self._tell(stopping, lambda t: t.withdraw):
                return False
        if not await self._walk.run_all(batch.members, self._scope):
            return False
        if back := [member for member in batch.members if member.address.name in self._withdrawn]:
            if not await self._tell(back, lambda kind: kind.rejoin):
                return False
            self._withdrawn.difference_update(member.address.name for member in back)
            self._publish()
        changed = back or any(member.action is not Action.KEEP for member in batch.members)
        if not self._rolls:
            return True
        if changed and not await self._follow():
            return False
        addresses = {node.address for member in batch.members for node in member.walk()}
        replaced = [
            node.record for member in batch.members for node in member.walk() if node.record
        ]
        removed = [
            r for r in self._walk.plan.removed if not addresses.isdisjoint(r.address.lineage())
        ]
        return await self._walk.removal.remove(
            [*removed, *filter(self._walk.plan.is_discarded, replaced)]
        )

    async def finish(self) -> bool:
        self._spares, self._withdrawn = [], set()
        self._publish()
        if self._group.spare is None:
            return True
        spare = self._group.spare.address
        self._walk.removal.reasons[spare] = "it only stood in during the roll"
        inside = [record for record in self._run.records.values() if record.address.within(spare)]
        return await self._follow() and await self._walk.removal.remove(inside)

    async def _tell(
        self,
        members: Sequence[Node],
        verb: Callable[[ResourceType], Callable[[Step], Awaitable[None]]],
    ) -> bool:
        async def tell(record: Record) -> None:
            try:
                await verb(type_of(record))(EngineStep(self._run, record))
            except (ResourceFailed, CloudError) as error:
                self._run.give_up(f"{record.address}: {error}")

        records = self._run.view.records
        async with asyncio.TaskGroup() as tasks:
            for node in (node for member in members for node in member.walk()):
                if node.address in records:
                    tasks.create_task(tell(records[node.address]))
        return not self._run.failures

    async def _follow(self) -> bool:
        """Update the group's readers in its own scope, then those of each scope around it."""
        walk = self._walk
        async with walk.following:
            for address in self._group.address.lineage():
                parent, scope = (
                    walk.plan.lookups.nodes.get(address.parent),
                    walk.scopes[address.parent],
                )
                follows_change = {address}
                for sibling in parent.children if parent else walk.plan.roots:
                    if not follows_change.isdisjoint(sibling.reads):
                        follows_change.add(sibling.address)
                        if not await self._refresh(sibling, scope):
                            return False
                if parent and isinstance(scope, TemplateScope):
                    walk.note_outputs(self._run.view.records[parent.address], scope)
            walk.note_stack_outputs()
        return True

    async def _refresh(self, node: Node, scope: Scope) -> bool:
        walk, record = self._walk, self._run.view.records.get(node.address)
        if (
            record is None
            or record.never_created
            or node.deferred
            or type_of(record) is not node.type
        ):
            return True
        try:
            definition, properties = walk.evaluate(node, scope)
            if not isinstance(node.type, Container):
                return await walk.lifecycle.follow(node, record, definition, properties)
            inner = walk.open(node, record, definition, properties)
        except Unbuildable:
            # Halfway through a roll a reader may make no sense; it is judged when its turn comes.
            return True
        for child in node.children:
            if not await self._refresh(child, inner):
                return False
        if isinstance(inner, TemplateScope):
            walk.note_outputs(record, inner)
        return True
