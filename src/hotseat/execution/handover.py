"""Has resources let go of what others are about to take."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from hotseat.clouds.interface import CloudError
from hotseat.execution.removal import Removal
from hotseat.execution.run import Halted, Run
from hotseat.execution.step import EngineStep
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.graph import Node
from hotseat.plan.handover.releases import Release
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.resources.base import Properties
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.step import ResourceFailed


class Handover:
    def __init__(self, run: Run, schedule: Schedule, removal: Removal) -> None:
        self._run, self._schedule, self._removal = run, schedule, removal
        self._turns: defaultdict[Release | str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._outcomes: dict[Release, bool] = {}
        self._updated: set[str] = set()

    async def make_way(self, node: Node, properties: Properties, *, replaces: bool) -> bool:
        """Before the node's resource is made, or else updated."""
        plan, planned = self._schedule.plan, self._schedule.releases.get(node.address, ())
        if not await self.carry_out([r for r in planned if replaces or not r.is_for_successor]):
            return False
        handovers = plan.parts[node.planned.region].handovers
        if not handovers.is_undecided(node):
            return True
        try:
            nodes = plan.lookups.nodes
            late = await asyncio.to_thread(handovers.late_releases, node, properties, nodes)
        except CloudError as error:
            self._run.give_up(f"{node.address}: {error}")
            return False
        own = None if replaces or node.record is None else node.record.token
        return await self.carry_out([one for one in late if one.record.token != own])

    @asynccontextmanager
    async def updating(self, record: Record) -> AsyncIterator[None]:
        """From then on the resource has what it asks for, and is not made to let go again."""
        async with self._turns[record.token]:
            self._updated.add(record.token)
            yield

    async def carry_out(self, releases: Sequence[Release]) -> bool:
        """Whether all are done. Several callers may ask for the same one."""
        if not releases:
            return True
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._once(release)) for release in releases]
        return all(task.result() for task in tasks)

    async def _once(self, release: Release) -> bool:
        async with self._turns[release]:
            if release not in self._outcomes:
                is_free = await self.carry_out(release.first) and not self._run.failures
                async with self._turns[release.record.token]:
                    self._outcomes[release] = is_free and await self._perform(release)
        return self._outcomes[release]

    async def _perform(self, release: Release) -> bool:
        record = self._run.records.get(release.record.token)
        if record is None or record.token in self._updated:
            return True
        if release.deletes:
            remove = self._removal.remove
            return await remove([record]) and await remove(release.taken_along)
        # A status that says what is wrong with it must outlast this.
        if is_sound := record.state is State.COMPLETE:
            self._run.mark(
                record, Verb.UPDATE, State.IN_PROGRESS, f"it lets go, since {release.why}"
            )
        try:
            await self._let_go(record, release)
        except Halted:
            return False
        except (ResourceFailed, CloudError) as error:
            if is_sound:
                self._run.fail(record, f"it could not let go: {error}")
            else:
                self._run.give_up(f"{record.address}: it could not let go: {error}")
            return False
        if is_sound and (release.is_for_good or release.is_for_successor):
            self._run.mark(record, Verb.UPDATE, State.COMPLETE, "it has let go")
        return True

    async def _let_go(self, record: Record, release: Release) -> None:
        step = EngineStep(self._run, record)
        await step.find_lost_parts()
        if record.physical_id or record.parts:
            names = (holding.properties[0] for holding in release.holdings)
            record.released = list(dict.fromkeys((*record.released, *names)))
            await step.save()
            await type_of(record).release(step, release.holdings)
            await step.save()
