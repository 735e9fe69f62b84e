"""A base for types that make no object, but set something on one: a route, say, on a router."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import by_name
from hotseat.resources.holdings import Holding
from hotseat.resources.lists import SharedList, references_in, with_ids
from hotseat.resources.record import MAIN, Part, Record
from hotseat.resources.step import Step


class Setting(ResourceType):
    """The object is its main part only so that a plan looks for drift. It is never deleted."""

    subject: ClassVar[Kind]
    owns_object = False

    @property
    def acts_on(self) -> Kind:
        return self.subject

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


class ListSetting(Setting):
    """Keeps some items in one of that object's lists. It has two properties, for those two."""

    shared_list: ClassVar[SharedList]
    holder: ClassVar[str]
    """The property that names the object."""

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        return ()

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        for name, schema in self.properties.items():
            for kind, reference in references_in(schema, properties.get(name)):
                yield from by_name(kind, reference)

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        shared = self.shared_list
        return (
            {shared.field: found.get(shared.field)} if shared.is_incomplete(record, found) else {}
        )

    async def items(self, step: Step) -> list[Any]:
        name = self.shared_list.field
        return list(await with_ids(step, self.properties[name], step.properties.get(name) or []))

    async def create(self, step: Step) -> None:
        object_id = await step.resolve(self.subject, step.properties[self.holder])
        await self.intend(step, object_id, None)
        await self.shared_list.keep(step, object_id, await self.items(step))
        step.record.attributes = {"show": None}

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        await self.shared_list.keep(step, object_id, [])

    def stay(self, step: Step) -> None:
        self.shared_list.leave_in_place(step)
