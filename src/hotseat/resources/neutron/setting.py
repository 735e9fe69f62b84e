"""A base for types that make no object, but set something on one: a route, say, on a router."""

from contextlib import suppress
from typing import Any, ClassVar

from hotseat.clouds.interface import NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Properties, ResourceType, Succession
from hotseat.resources.record import MAIN, Part, Record
from hotseat.resources.step import Step

_HOLDERS = "settings"


class Setting(ResourceType):
    """The object is its main part only so that a plan looks at it for drift. It is never deleted.

    When a resource is renamed, two hold the same setting for a while. So where the object is the
    stack's own, its record says who holds what, and only the last to go undoes it.
    """

    subject: ClassVar[Kind]
    owns_object = False

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        raise NotImplementedError

    def succession(self, old: Record, new: Properties) -> Succession:
        return Succession.DELETE_FIRST

    async def intend(self, step: Step, object_id: str, setting: Any) -> None:
        """Note what is about to be set, so that a delete after a crash undoes it."""
        record = step.record
        if (before := record.parts.get(MAIN)) and before.id != object_id:
            await self.delete(step)
        record.parts[MAIN] = Part(self.subject, record.token, object_id)
        record.data["setting"] = setting
        if owner := step.lookup(object_id):
            owner.data[_HOLDERS] = owner.data.get(_HOLDERS, {}) | {record.token: setting}
            step.amend(owner)

    async def delete(self, step: Step) -> None:
        record = step.record
        if not (watched := record.parts.get(MAIN)):
            return
        object_id, setting, others = str(watched.id), record.data["setting"], []
        if owner := step.lookup(object_id):
            owner.data.get(_HOLDERS, {}).pop(record.token, None)
            step.amend(owner)
            others = settings_on(owner)
        if setting not in others:
            with suppress(NotFound):
                await self.undo(step, object_id, setting)
        del record.parts[MAIN]


def settings_on(owner: Record) -> list[Any]:
    """What other resources of the stack have set on this one's object."""
    return list(owner.data.get(_HOLDERS, {}).values())
