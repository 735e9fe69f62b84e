"""A group's server that keeps itself in the group's load balancers."""

from collections.abc import Collection, Sequence

from hotseat.resources.balancers.roster import Roster, server_nodes
from hotseat.resources.base import ResourceType
from hotseat.resources.cloud_resource import id_of
from hotseat.resources.step import Step

_JOINED = "pools"


class Balanced(ResourceType):
    """Put before a server's type: it joins once it is up, and is drained before it goes."""

    async def pools(self, step: Step) -> Sequence[tuple[str, int]]:
        """The id of each pool that it belongs in, and its own port there."""
        raise NotImplementedError

    async def create(self, step: Step) -> None:
        await super().create(step)
        await self.rejoin(step)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await super().update(step, changed)
        await self.rejoin(step)

    async def delete(self, step: Step) -> None:
        for roster in _rosters(step).values():
            await roster.set(())
        await super().delete(step)

    async def withdraw(self, step: Step) -> None:
        for roster in _rosters(step).values():
            await roster.withdraw()

    async def rejoin(self, step: Step) -> None:
        wanted, data = await self.pools(step), step.record.data
        pool_ids = [pool_id for pool_id, _ in wanted]
        # Noted first, so that a deletion after a crash still finds every pool.
        data[_JOINED] = list(dict.fromkeys((*pool_ids, *data.get(_JOINED, ()))))
        for pool_id, roster in _rosters(step).items():
            ports = [port for pool, port in wanted if pool == pool_id]
            await roster.set([n for p in ports for n in await server_nodes(step, [id_of(step)], p)])
        data[_JOINED] = pool_ids


def _rosters(step: Step) -> dict[str, Roster]:
    joined = step.record.data.get(_JOINED, ())
    return {pool_id: Roster(step, pool_id, step.record.token) for pool_id in joined}
