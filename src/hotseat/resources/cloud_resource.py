"""A base for types that stand for one cloud object, so that each is mostly a declaration."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any, ClassVar

from hotseat.clouds.interface import DEPENDENTS, CloudObject, Conflict
from hotseat.clouds.kinds import Kind, named, own_id
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.holdings import Holding, itself
from hotseat.resources.lists import SharedList, references_in, with_ids
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import LIST, MAP, STRING, Finding
from hotseat.template.values import UNKNOWN, Path, Value, select
from hotseat.template.withheld import is_withheld

_EMPTY: Mapping[str, Value] = {STRING: "", LIST: [], MAP: {}}
_KEPT_WHILE_USED = frozenset(
    {Kind.NETWORK, Kind.SUBNET, Kind.PORT, Kind.ROUTER, Kind.SECURITY_GROUP}
    | {Kind.LOAD_BALANCER, Kind.LISTENER, Kind.POOL}
)
"""Besides those that the row of the user's kind refers to."""


class CloudResource(ResourceType):
    kind: ClassVar[Kind]
    fields: ClassVar[Mapping[str, str]] = {}
    """The field of the spec for each property that is passed on. See also `same`."""
    references: ClassVar[Mapping[str, Kind]] = {}
    """Of those, the properties that name another object, or a list of them."""
    loose_references: ClassVar[Collection[str]] = ()
    """Those whose object the cloud deletes even while this one refers to it."""
    resets: ClassVar[Mapping[str, Value]] = {}
    """What a field becomes when its property is removed, where that is not just empty."""
    lists: ClassVar[Collection[str]] = ()
    """The properties whose items are added one by one, to the object's list of that name."""
    unique_in_lists: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For any of those, the keys in which no two of its items are alike."""
    counts_as: ClassVar[str | None] = None
    """The quota that each one counts against."""
    is_shared: ClassVar[bool] = False
    """Whether other resources change the object, so that outputs must read it afresh."""

    @property
    def acts_on(self) -> Kind:
        return self.kind

    # Planning.

    def referents(self, properties: Properties) -> Mapping[str, Kind]:
        """`references`, for a type in which they depend on the values."""
        return self.references

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {
            name: properties[name]
            for name in self.attributes
            if name in self.fields and name not in self.references and is_set(properties.get(name))
        }

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        for name, kind in self.referents(record.properties).items():
            is_kept = kind in _KEPT_WHILE_USED or kind in self.kind.spec.references.values()
            if is_kept and name not in self.loose_references:
                had = select(record.attributes, ("show", self.fields[name]))
                given = record.properties.get(name)
                yield from ties(name, kind, (had or given) if is_set(given) else None, lookups)
        if self.kind.spec.unique:
            yield from self._uniqueness(record.properties, lookups)

    def _uniqueness(self, properties: Properties, lookups: Lookups) -> Iterator[Holding]:
        by_field, referents = {f: n for n, f in self.fields.items()}, self.referents(properties)
        names = [by_field[field] for field in self.kind.spec.unique]
        values = [
            lookups.identity(referents[name], given)
            if is_set(given := properties.get(name)) and name in referents
            else slots.known(given)
            for name in names
        ]
        if is_set(values[-1]):  # A name that is made up is never taken.
            yield Holding(tuple(reversed(names)), slots.unique(self.kind, values))

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return by_name(self.kind, properties.get("name") or properties.get("id"))

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        for name, kind in self.referents(properties).items():
            yield from by_name(kind, properties.get(name))
        for name in self.lists:
            for kind, reference in references_in(self.properties[name], properties.get(name)):
                yield from by_name(kind, reference)

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return {self.counts_as: 1} if self.counts_as else {}

    # Reading.

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Of what the template sets and an update can put back."""
        return {
            name: found[field]
            for name, field in self.fields.items()
            if is_set(record.properties.get(name))
            and self.properties[name].updatable
            and name not in self.references
            and field in found
            and not agrees(record.properties[name], found[field])
        } | {
            name: found.get(name)
            for name in self.lists
            if SharedList(self.kind, name).is_incomplete(record, found)
        }

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        if DEPENDENTS in found:
            found = {name: value for name, value in found.items() if name != DEPENDENTS}
        if self.kind.spec.is_nested:
            found = found | {"id": own_id(self.kind, found["id"])}
        return super().attributes_of(found)

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        held = (named(*one) for one in found.get(DEPENDENTS, ()) if not is_own(own_id(*one)))
        if others := [] if record.external else list(dict.fromkeys(held)):
            more = f" and {len(others) - 1} more" * (len(others) > 1)
            yield f"the {others[0]}{more}, from outside this stack, keeps it from being deleted"

    def fault(self, record: Record, found: CloudObject) -> str | None:
        """One that has once worked may still serve, or hold data, whatever its status says."""
        return self.failure(found) if record.never_created else None

    def trouble(self, found: CloudObject) -> str | None:
        return self.failure(found)

    def failure(self, found: CloudObject) -> str | None:
        """Why the object will never be ready, if it will not."""
        status = str(found.get("status"))
        broken = status.lower().startswith("error")
        return f"the {self.kind.noun} is in status {status}" if broken else None

    def is_ready(self, found: CloudObject) -> bool:
        return found.get("status") != "BUILD"

    # Acting.

    async def spec(self, step: Step) -> dict[str, Any]:
        """The object that `step.properties` ask for."""
        spec: dict[str, Any] = {"name": step.name} if "name" in self.fields else {}
        referents = self.referents(step.properties)
        for name, field in self.fields.items():
            if is_set(value := step.properties.get(name)):
                kind = referents.get(name)
                spec[field] = await ids_of(step, kind, value) if kind else value
        return spec

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """The fields that an update sends."""
        spec, changes = await self.spec(step), {}
        for name in changed:
            if field := self.fields.get(name):
                if field in spec:
                    changes[field] = spec[field]
                elif field in self.resets:
                    changes[field] = self.resets[field]
                elif (nature := self.properties[name].type) in _EMPTY:
                    changes[field] = None if name in self.references else _EMPTY[nature]
        return changes

    async def items(self, step: Step, name: str) -> list[Any]:
        """What one of the `lists` asks for, as the object shows it."""
        return list(await with_ids(step, self.properties[name], step.properties.get(name) or []))

    async def keep_lists(self, step: Step, changed: Collection[str]) -> None:
        for name in (name for name in self.lists if name in changed):
            wanted = await self.items(step, name)
            shared = SharedList(self.kind, name, unique=self.unique_in_lists.get(name, ()))
            await shared.keep(step, self.object_id(step), wanted)

    async def empty_lists(self, step: Step) -> None:
        for name in self.lists:
            await SharedList(self.kind, name).keep(step, self.object_id(step), [])

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        """Do what takes further calls, and give the object as it then is.

        After a create, `changed` holds every property that is set.
        """
        return found

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        """The attributes, with any that take further calls."""
        return self.attributes_of(found)

    async def create(self, step: Step) -> None:
        found = await self.ready(step, await step.make(self.kind, await self.spec(step)))
        await self.keep_lists(step, step.properties.keys())
        found = await self.complete(step, found, step.properties.keys())
        step.record.attributes = await self.describe(step, found)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        before = step.record.shown
        if changes := await self.changes(step, changed):
            found = await step.update(self.kind, self.object_id(step), changes)
        else:
            found = await self.current(step)
        found = await self.ready(step, found)
        await self.keep_lists(step, changed)
        found = await self.complete(step, found, changed)
        step.record.attributes = await self.describe(step, found)
        for name in changed:
            field = self.fields.get(name, "")
            is_shown = field in changes and field in found and field in before
            if is_shown and _was_ignored(changes[field], before[field], found[field]):
                raise ResourceFailed(
                    f"the cloud accepted the change of {name}, but does not show it"
                )

    async def delete(self, step: Step) -> None:
        main = step.record.parts.get(MAIN)
        if self.kind.spec.has_dependents and main and main.id:
            for held in (await step.read(self.kind, main.id) or {}).get(DEPENDENTS, ())[:1]:
                raise Conflict(f"the {named(self.kind, main.id)} still has the {named(*held)}")
        await step.unmake()

    def stay(self, step: Step) -> None:
        for name in self.lists:
            SharedList(self.kind, name).leave_in_place(step)

    async def refresh(self, step: Step) -> dict[str, Any]:
        if not self.is_shared:
            return {}
        found = await self.current(step)
        fresh = self.attributes_of(found).items()
        return {name: value for name, value in fresh if value is not None or name in found}

    def object_id(self, step: Step) -> str:
        """As the cloud's verbs take it."""
        main = step.record.parts.get(MAIN) if self.kind.spec.is_nested else None
        return str(main.id) if main else id_of(step)

    async def current(self, step: Step) -> CloudObject:
        if found := await step.read(self.kind, self.object_id(step)):
            return found
        raise ResourceFailed(f"{self.kind.noun} {id_of(step)} no longer exists")

    async def ready(self, step: Step, found: CloudObject) -> CloudObject:
        """Wait until the object is ready, which costs no call if it is already."""

        def is_over(seen: CloudObject) -> bool:
            if failure := self.failure(seen):
                raise ResourceFailed(failure)
            return self.is_ready(seen)

        return found if is_over(found) else await step.until(self.kind, found["id"], is_over)


def same(*names: str) -> dict[str, str]:
    """The `fields` that have their property's name."""
    return {name: name for name in names}


def is_set(value: Value) -> bool:
    """Templates say "none" with an empty string, since a parameter cannot be null."""
    return value is not None and value != ""


def ties(
    name: str, kind: Kind, references: Value, lookups: Lookups, *, can_release: bool = False
) -> Iterator[Holding]:
    """For a property that refers to objects which cannot be deleted meanwhile."""
    for one in filter(is_set, references if isinstance(references, list) else [references]):
        needs = (itself(lookups.identity(kind, one)),)
        yield Holding((name,), needs=needs, can_release=can_release)


def entries(value: Value) -> list[dict[str, Any]]:
    """The maps of a list, as far as they are known."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def agrees(wanted: Value, found: Value) -> bool:
    """A cloud may fill in a map's other keys, reorder a list and give a number as text."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            agrees(value, found.get(key)) for key, value in wanted.items() if is_set(value)
        )
    if isinstance(wanted, list):
        return (
            isinstance(found, list)
            and all(any(agrees(one, other) for other in found) for one in wanted)
            and all(any(agrees(one, other) for one in wanted) for other in found)
        )
    if isinstance(wanted, bool):
        return str(wanted).lower() == str(found).lower()
    return str(wanted) == str(found) or is_withheld(wanted)


def _was_ignored(asked: Value, before: Value, after: Value) -> bool:
    """A cloud may respell what it is given, so only a value that has not moved at all counts."""
    is_emptied = not asked and not after
    return before == after and not is_emptied and not agrees(_folded(asked), _folded(after))


def _folded(value: Value) -> Value:
    return json.loads(json.dumps(value).lower())


def either(properties: Properties, *names: str, needed: bool = False) -> Iterator[Finding]:
    """Refuses more than one of these properties, and if one is `needed` also none."""
    given = [name for name in names if is_set(properties.get(name))]
    # One that is not known yet may turn out to be empty.
    certain = [name for name in given if properties[name] is not UNKNOWN]
    if len(certain) > 1:
        yield Finding((certain[1],), f"{certain[0]!r} and {certain[1]!r} exclude each other")
    elif needed and not given:
        yield Finding((), f"one of {' and '.join(map(repr, names))} is needed")


def within(path: Path, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Findings about a part of a property, as findings about the resource."""
    return (replace(finding, path=(*path, *finding.path)) for finding in findings)


def digest(value: Value) -> str:
    """A short name for a part that is known by its content."""
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def as_text(mapping: Mapping[Any, Value]) -> dict[str, str]:
    """Metadata holds only text, so any other value goes as JSON."""
    return {
        str(key): value if isinstance(value, str) else json.dumps(value)
        for key, value in mapping.items()
    }


def by_name(kind: Kind, names: Value) -> list[Hashable]:
    """Labels that order whatever refers to an object by name after the resource that makes it."""
    listed = names if isinstance(names, list) else [names]
    return [("named", kind, name) for name in listed if name and isinstance(name, str)]


def id_of(step: Step) -> str:
    """The physical id of a resource that has been made."""
    return str(step.record.physical_id)


async def resolve(step: Step, kind: Kind, reference: str) -> str:
    """The id of the object meant, which costs no call for the id of one of the stack's own."""
    return reference if step.lookup(reference) else await step.resolve(kind, reference)


async def ids_of(step: Step, kind: Kind, value: Value) -> Value:
    if isinstance(value, list):
        return [await resolve(step, kind, str(one)) for one in value if is_set(one)]
    return await resolve(step, kind, value)


async def recall(step: Step, kind: Kind, object_id: str) -> CloudObject:
    """An object as the stack last saw it if it is the stack's own, and otherwise as it is."""
    record = step.lookup(object_id)
    shown: CloudObject = (record and record.attributes.get("show")) or {}
    if shown.get("id") == object_id:
        return shown
    # Every server and port on someone else's network asks about that same network.
    read = step.read_once if kind in (Kind.NETWORK, Kind.SUBNET) else step.read
    return await read(kind, object_id) or {"id": object_id}
