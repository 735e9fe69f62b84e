"""Lists in a cloud object that others add to as well, such as a user's roles.

A resource notes each item before it adds it, and takes out only what it has noted. So what
someone else had put there stays, and an item that two resources want stays until both are done.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import CONSTRAINT_KINDS, Kind, named
from hotseat.resources.record import Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import Property
from hotseat.template.values import Value


@dataclass(frozen=True, slots=True)
class SharedList:
    kind: Kind
    field: str
    noun: str = ""
    """What follows `add_` and `remove_` in its actions, if not the field's name."""
    unique: tuple[str, ...] = ()
    """The keys in which no two items are alike."""

    def is_incomplete(self, record: Record, found: CloudObject) -> bool:
        there = self._in(found)
        return any(item not in there for item in self._notes(record).get("wanted", ()))

    def strangers(self, record: Record, found: CloudObject) -> list[Any]:
        wanted = self._notes(record).get("wanted", ())
        return [item for item in self._in(found) if item not in wanted]

    async def keep(self, step: Step, object_id: str, wanted: Sequence[Any]) -> None:
        """Have these in the list, and no other that this resource has put there."""
        added = self._notes(step.record).get("added", [])
        if not (wanted or added):
            step.record.data.pop(self._key, None)
            return
        step.record.data[self._key] = {"of": object_id, "wanted": list(wanted), "added": added}
        found = await step.read(self.kind, object_id)
        if found is None and wanted:
            raise ResourceFailed(f"the {named(self.kind, object_id)} no longer exists")
        there = self._in(found or {})
        for item in [item for item in added if item not in wanted]:
            if item in there and item not in self._added_by_others(step, object_id):
                await self._remove(step, object_id, item)
            added.remove(item)
        for item in [one for one in there if self._stands_in_for(one, added)]:
            await self._remove(step, object_id, item)
        missing = [item for at, item in enumerate(wanted) if item not in (*there, *wanted[:at])]
        ours = wanted if step.is_adopting else [*missing, *self._added_by_others(step, object_id)]
        added += (item for item in wanted if item in ours and item not in added)
        if missing and not step.is_adopting:
            await self._act(step, object_id, "add", missing)
            if self.is_incomplete(step.record, await step.read(self.kind, object_id) or {}):
                raise ResourceFailed(f"the cloud accepted its {self.field}, but does not show them")

    def leave_in_place(self, step: Step) -> None:
        """For a resource that is retained: no other takes out what this one wants."""
        own = self._notes(step.record)
        for other in (one for one in step.records() if own and one.token != step.record.token):
            if (notes := self._notes(other)).get("of") == own["of"]:
                notes["added"][:] = [item for item in notes["added"] if item not in own["wanted"]]
                step.amend(other)

    def _stands_in_for(self, item: Any, added: Sequence[Any]) -> bool:
        """Whether it is one of those, which someone has changed."""
        is_alike = (all(item.get(key) == own.get(key) for key in self.unique) for own in added)
        return bool(self.unique) and item not in added and any(is_alike)

    async def _remove(self, step: Step, object_id: str, item: Any) -> None:
        await self._act(step, object_id, "remove", [item])
        what = f"to drop one of its {self.field}"
        await step.until(self.kind, object_id, lambda seen: item not in self._in(seen), what)

    async def _act(self, step: Step, object_id: str, verb: str, items: list[Any]) -> None:
        action = f"{verb}_{self.noun or self.field}"
        await step.act(self.kind, object_id, action, **{self.field: items})

    def _added_by_others(self, step: Step, object_id: str) -> list[Any]:
        others = (self._notes(one) for one in step.records() if one.token != step.record.token)
        return [item for notes in others if notes.get("of") == object_id for item in notes["added"]]

    def _in(self, found: CloudObject) -> list[Any]:
        return found.get(self.field) or []

    def _notes(self, record: Record) -> dict[str, Any]:
        notes: dict[str, Any] = record.data.get(self._key, {})
        return notes

    @property
    def _key(self) -> str:
        return f"{self.field} of a {self.kind}"


def references_in(schema: Property, value: Value) -> Iterator[tuple[Kind, Value]]:
    """The objects that a value names, at any depth, as far as its constraints tell."""
    if isinstance(value, list) and schema.items:
        for item in value:
            yield from references_in(schema.items, item)
    elif isinstance(value, dict) and schema.keys:
        for key in value.keys() & schema.keys.keys():
            yield from references_in(schema.keys[key], value[key])
    elif kind := _kind_named_by(schema):
        yield kind, value


async def with_ids(step: Step, schema: Property, value: Value) -> Value:
    """The value with an id for each such name, and without what is not set."""
    if isinstance(value, list) and schema.items:
        return [await with_ids(step, schema.items, item) for item in value if item]
    if isinstance(value, dict) and (keys := schema.keys):
        return {
            k: await with_ids(step, keys[k], v) for k, v in value.items() if v not in (None, "")
        }
    kind = _kind_named_by(schema)
    return await step.resolve(kind, value) if kind else value


def _kind_named_by(schema: Property) -> Kind | None:
    names = (one.name for one in schema.constraints if isinstance(one, Custom))
    return next((CONSTRAINT_KINDS[name] for name in names if name in CONSTRAINT_KINDS), None)
