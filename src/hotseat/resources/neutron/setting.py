"""A base for types that make no object, but set something on one: a route, say, on a router."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, ResourceType
from hotseat.resources.holdings import Holding
from hotseat.resources.record import MAIN, Part, Record
from hotseat.resources.step import Step


class Setting(ResourceType):
    """The object is its main part only so that a plan looks for drift. It is never deleted."""

    subject: ClassVar[Kind]
    owns_object = False

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        raise NotImplementedError

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        raise NotImplementedError

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        is_undone = record.released and MAIN not in record.parts
        return () if is_undone else self.setting_holdings(record, lookups)

    async def intend(self, step: Step, object_id: str, setting: Any) -> None:
        """Note what is about to be set, so that a delete after a crash undoes it."""
        record = step.record
        if (before := record.parts.get(MAIN)) and before.id != object_id:
            await self.delete(step)
        record.parts[MAIN] = Part(self.subject, record.token, object_id)
        record.data["setting"] = setting

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.create(step)

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        await self.delete(step)

    async def delete(self, step: Step) -> None:
        if watched := step.record.parts.get(MAIN):
            with suppress(NotFound):
                await self.undo(step, str(watched.id), step.record.data["setting"])
            del step.record.parts[MAIN]
