"""What a resource type is: a schema, what a plan must know of it, and a few verbs."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, ClassVar, Protocol, TypeAlias

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.inventory.model import Flavor
from hotseat.resources.holdings import Holding
from hotseat.resources.record import Record
from hotseat.resources.seating import GroupSpec, SeatRequest
from hotseat.resources.step import Step
from hotseat.template.schema import Attribute, Finding, Schema
from hotseat.template.values import UNKNOWN, Path, Value, select

Properties: TypeAlias = Mapping[str, Any]
"""Checked, with defaults filled in. In a plan, any part of any value may be Unknown."""


class Effect(IntEnum):
    """What changing a property does to a resource, from least to most."""

    NONE = 0
    UPDATE = 1
    INTERRUPT = 2
    """In place, but out of service meanwhile: a resize or a rebuild."""
    REPLACE = 3


class BadAttribute(Exception):
    """An attribute has no value. The message is for the user."""


class Lookups(Protocol):
    """What a type may ask while a plan is made."""

    def lacks(self, feature: str) -> str | None:
        """Why the cloud cannot do this, or None if it can."""

    def lookup(self, reference: Value) -> Record | None:
        """The planned resource whose id this is, whether or not the id is known yet."""

    def find(self, kind: Kind, reference: Value) -> CloudObject | None:
        """The object outside the stack that this names, if the cloud can tell."""

    def identity(self, kind: Kind, reference: Value) -> Hashable:
        """The same value for every way of referring to one thing: name, id or unknown id."""

    def flavor(self, reference: Value) -> Flavor | None: ...


class ResourceType:
    """Holds no state: one instance serves every resource of the type."""

    name: ClassVar[str]
    properties: ClassVar[Schema] = {}
    attributes: ClassVar[Mapping[str, Attribute]] = {}
    """`show`, which every type has, need not be listed."""
    update_policy: ClassVar[Schema] = {}
    takes_anything: ClassVar[bool] = False
    """Any property is accepted, and any attribute can be asked for."""
    inert: ClassVar[bool] = False
    """Its properties are not even evaluated."""
    kind: ClassVar[Kind | None] = None
    """The kind of cloud object that the physical id, or an `external_id`, names."""
    external_kind: ClassVar[Kind | None] = None
    """What an `external_id` is read as, where that tells more."""
    owns_object: ClassVar[bool] = True
    """False where its main part is another's object, which it watches and never deletes."""
    can_snapshot: ClassVar[bool] = False
    """Whether `delete` honours `deletion_policy: Snapshot`."""
    takes_signals: ClassVar[bool] = False
    is_watched: ClassVar[bool] = False
    """Whether a service may have to look at it as time passes."""
    has_open_attributes: ClassVar[bool] = False
    """It has attributes beyond those that it lists, so their names are not checked in a plan."""
    is_single_use: ClassVar[bool] = False
    """It is replaced whenever the stack is given other files or parameters."""
    is_disposable: ClassVar[bool] = False
    """It stands for nothing beyond its record, so even a rollback replaces one that failed."""
    is_stateless: ClassVar[bool] = False
    """It only joins other things, so it may be made again to let one of them change."""

    @property
    def acts_on(self) -> Kind | None:
        """What the cloud must have, and the user be allowed to change, for it to be built."""
        return None

    # Planning. These are pure, and see unknown values.

    def secrets_in(self, properties: Properties) -> Mapping[str, list[Value]]:
        """By property, the values that are secret though the schema cannot say so."""
        return {}

    def translate(self, properties: dict[str, Any]) -> dict[str, Any]:
        """Rewrite old forms that are more than another name. Must not change its argument."""
        return properties

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        """What the schema cannot say."""
        return ()

    def check_creation(self, record: Record, lookups: Lookups) -> Iterable[Finding]:
        """What matters only where it is to be made or rebuilt, and never to one that stands."""
        return ()

    def predict(self, properties: Properties) -> dict[str, Any]:
        """The attributes that follow from the properties alone."""
        return {}

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        """What it does when the property `name` differs, or may differ."""
        known = self.properties.get(name)
        return Effect.UPDATE if known and known.updatable else Effect.REPLACE

    def refusal(self, name: str, old: Properties, new: Properties) -> str | None:
        """Why the property `name` cannot change like this at all."""
        return None

    def obstacle(self, name: str, found: CloudObject) -> str | None:
        """Why the property `name` cannot change in place while the object is as it is now."""
        return None

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        """What it holds that has one holder, and what it needs of others.

        For what a plan asks for, the record has only its address, properties and id.
        """
        return ()

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        """Labels for what others wait for without saying so, such as a network's subnets."""
        return ()

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        """It is made after, and deleted before, whatever in the stack provides these."""
        return ()

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        """What it counts for, by OpenStack's names for quotas."""
        return {}

    def seat(self, properties: Properties) -> SeatRequest | None:
        """For a server, what it needs of a host."""
        return None

    def grouping(self, properties: Properties) -> GroupSpec | None:
        """For a group of servers, its rule."""
        return None

    def as_flavor(self, properties: Properties) -> Flavor | None:
        """For a flavor, its size, so that its servers can be placed before it exists."""
        return None

    def as_image(self, properties: Properties) -> Mapping[str, Value]:
        """The same for an image."""
        return {}

    def limits(self, properties: Properties) -> Mapping[str, Value]:
        """The quotas that it sets for its `project`."""
        return {}

    def least_seconds(self, properties: Properties) -> float:
        """How long its creation takes at the very least."""
        return 0

    # Reading.

    def has_attribute(self, name: str) -> bool:
        is_open = self.takes_anything or self.has_open_attributes
        return is_open or name in self.attributes or name == "show"

    def attribute(self, record: Record, name: str, path: Path) -> Value:
        """In a plan, what `record.attributes` lacks is not known yet."""
        missing = None if isinstance(record.physical_id, str) else UNKNOWN
        return select(record.attributes.get(name, missing), path)

    def reference(self, record: Record) -> Value:
        """What `get_resource` gives."""
        return record.physical_id

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        """The attributes of a resource whose main part looks like this."""
        return {"show": found} | {name: found.get(name) for name in self.attributes}

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """The real values of the properties that someone changed from outside."""
        return {}

    def is_anothers(self, record: Record, found: CloudObject) -> bool:
        """Where a name is the id: whether its object is gone, and this one has taken the name."""
        return False

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        """What has been done to it from outside that no update undoes.

        `is_own` tells whether the stack has, or names, the object with an id.
        """
        return ()

    def fault(self, record: Record, found: CloudObject) -> str | None:
        """Why the resource is dead, so that an update replaces it. ERROR alone is no proof."""
        return None

    def trouble(self, found: CloudObject) -> str | None:
        """What is wrong with it that is only reported, since it may still serve."""
        return None

    def report(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """Live facts for `show`, such as a balancer's endpoints."""
        return {}

    # Acting. Each returns when its work is complete, and may be run again after a crash.

    async def create(self, step: Step) -> None:
        """A resource that sets no physical id is given one."""
        step.record.attributes = self.predict(step.properties)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        """`step.record.properties` still holds the old values."""
        step.record.attributes |= self.predict(step.properties)

    async def delete(self, step: Step) -> None:
        """Also called for what was only half made. Parts left over are then deleted for it."""

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        """Let go of these, as far as it still has them. An `update` takes them again."""

    async def withdraw(self, step: Step) -> None:
        """Stop taking new work, since the group member that holds it is to be interrupted."""

    async def rejoin(self, step: Step) -> None:
        """Undo `withdraw`, and wait until healthy."""

    async def refresh(self, step: Step) -> dict[str, Any]:
        """The attributes that other resources may have changed since, for the stack's outputs."""
        return {}

    def stay(self, step: Step) -> None:
        """In the place of `delete`, for a resource that is retained."""

    async def suspend(self, step: Step) -> None: ...

    async def resume(self, step: Step) -> None: ...
