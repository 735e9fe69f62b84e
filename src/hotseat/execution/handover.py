"""Has resources let go of what others are about to take."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from hotseat.clouds.interface import CloudError
from hotseat.execution.removal import Removal
from hotseat.execution.run import Halted, Run
from hotseat.execution.step import EngineStep
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.handover.releases import Release
from hotseat.resources.record import Record, State, Verb
from hotseat.resources.step import ResourceFailed


class Handover:
    def __init__(self, run: Run, removal: Removal) -> None:
        self._run, self._removal = run, removal
        self._turns: defaultdict[Release, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._outcomes: dict[Release, bool] = {}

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
                self._outcomes[release] = is_free and await self._perform(release)
        return self._outcomes[release]

    async def _perform(self, release: Release) -> bool:
        record = self._run.records.get(release.record.token)
        if record is None:
            return True
        if release.deletes:
            return await self._removal.remove([record])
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
