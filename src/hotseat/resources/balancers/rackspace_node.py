"""`Rackspace::Cloud::LBNode`."""

from collections.abc import Collection
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.health import is_in_service
from hotseat.resources.balancers.piece import ADDRESS, STATE, Piece, watch
from hotseat.resources.balancers.rackspace import WEIGHTED
from hotseat.resources.balancers.rackspace_model import node
from hotseat.resources.balancers.rackspace_schema import NODE
from hotseat.resources.balancers.roster import Roster, pool_of
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Range
from hotseat.template.schema import INTEGER, STRING, Property


class LBNode(Piece):
    """One node of a Rackspace balancer. It is complete once healthy, and drained before it goes."""

    name = "Rackspace::Cloud::LBNode"
    kind = Kind.POOL_MEMBER
    owns_object = False
    counts_as = "member"
    properties = {
        "load_balancer": Property(STRING, "The balancer's id.", required=True),
        "address": Property(STRING, "The node's address.", required=True, constraints=(ADDRESS,)),
        **NODE,
        "draining_timeout": Property(
            INTEGER,
            "The most seconds that it may take to drain; 0 for the usual.",
            updatable=True,
            default=0,
            constraints=(Range(min=0),),
        ),
    }

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        is_idle = record.properties["condition"] == "ENABLED" and not is_in_service(found)
        return {STATE: "it was left withdrawn"} if is_idle or found.get("draining") else {}

    def report(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {"health": found["operating_status"]}

    async def create(self, step: Step) -> None:
        pool_id = await pool_of(step, step.properties["load_balancer"])
        if not (pool := pool_id and await step.read(Kind.POOL, pool_id)):
            raise ResourceFailed(f"there is no load balancer {step.properties['load_balancer']}")
        wanted = node(
            step.properties["address"], step.properties, weighted=WEIGHTED in pool["tags"]
        )
        (member,) = await self._roster(step, pool["id"]).set([wanted])
        watch(step, self.kind, member["id"])
        step.record.attributes = self.attributes_of(member)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.create(step)

    async def delete(self, step: Step) -> None:
        if pool_id := await pool_of(step, step.properties["load_balancer"]):
            await self._roster(step, pool_id).set(())

    async def withdraw(self, step: Step) -> None:
        if pool_id := await pool_of(step, step.properties["load_balancer"]):
            await self._roster(step, pool_id).withdraw()

    async def rejoin(self, step: Step) -> None:
        await self.create(step)

    def _roster(self, step: Step, pool_id: str) -> Roster:
        return Roster(step, pool_id, step.record.token, step.properties["draining_timeout"])
