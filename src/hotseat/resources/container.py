"""Types that hold other resources: nested stacks and groups. The planner expands them."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from hotseat.address import Address
from hotseat.resources.base import BadAttribute, Properties, ResourceType
from hotseat.resources.record import Record
from hotseat.template.schema import Finding
from hotseat.template.values import Path, Value, is_known


class Inside(Protocol):
    """Reads the resources in a container."""

    def exists(self, address: Address) -> bool: ...

    def is_up(self, address: Address) -> bool:
        """Whether it was made and has not failed."""

    def reference(self, address: Address) -> Value: ...

    def attribute(self, address: Address, path: Path) -> Value: ...


class Container(ResourceType):
    def read(self, record: Record, name: str, path: Path, inside: Inside) -> Value:
        """Like `attribute`, with a view of what the container holds."""
        raise NotImplementedError


def asked_of_one(name: str, path: Path) -> Path:
    """The member's attribute, with its path, that `resource.NAME...` reads. Empty for its id."""
    return [*filter(None, name.split(".", 2)[2:]), *path]


def read_child(address: Address, attribute: str, path: Path, inside: Inside) -> Value:
    """What follows `resource.NAME` in an attribute's name and path."""
    full = [attribute, *path] if attribute else path
    return inside.attribute(address, full) if full else inside.reference(address)


@dataclass(frozen=True, slots=True)
class Member:
    type: Value
    properties: Value = None
    metadata: Value = None
    update_policy: Value = None
    deletion_policy: str = "Delete"
    timeout: Value = None
    """Minutes in which a member that is a template's file must be built."""


@dataclass(frozen=True, slots=True)
class Pace:
    batch_size: int = 1
    pause: float = 0
    min_in_service: int = 0

    @classmethod
    def of(cls, policy: Mapping[str, Any] | None) -> "Pace | None":
        if policy is None or not is_known(policy):
            return None
        return cls(policy["max_batch_size"], policy["pause_time"], policy.get("min_in_service", 0))


@dataclass(frozen=True, slots=True)
class Census:
    """How a group stands, for deciding who is in it next."""

    most: int
    """A roster need not go past this size, which is refused anyway."""
    record: Record | None = None
    redefined: bool = False
    """Whether its properties differ from those that it was last built with."""
    size: int | None = None
    """The size that a signal or the user has asked for."""
    failed: Collection[str] = ()
    ids: Mapping[str, Value] = field(default_factory=dict)
    domains: Mapping[str, Sequence[Hashable]] = field(default_factory=dict)
    """For each member, the domains in which it counts for a `spread` rule."""
    crowd: Counter[Hashable] = field(default_factory=Counter)

    @property
    def data(self) -> Mapping[str, Any]:
        return self.record.data if self.record else {}


@dataclass(frozen=True, slots=True)
class Roster:
    members: Sequence[str]
    spare: str
    """A name that no member has: for a stand-in during a roll, or to check an empty group."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """What else to remember."""
    leaving: Mapping[str, str] = field(default_factory=dict)
    """Who goes, and why."""
    creating: Pace | None = None
    rolling: Pace | None = None
    in_order: bool = False
    """Each member depends on the one before."""
    findings: Sequence[Finding] = ()


class Group(Container):
    """Its record's data lists `members`; during a roll, also `spares` and `withdrawn`."""

    definition: ClassVar[tuple[str, ...]] = ()
    """The path, in the group's properties, of a member's properties."""
    shape: ClassVar[tuple[str, ...]] = ()
    """The properties that must be known before the members can be listed."""
    sized_by: ClassVar[tuple[str, ...]] = ()
    """The properties of which the largest says how many members it begins with."""

    def undecided(self, properties: Properties) -> list[str]:
        """The properties that are not yet known well enough to list the members."""
        return [name for name in self.shape if not is_known(properties.get(name))]

    def borrow(
        self, properties: Properties, own_id: Value, lookup: Callable[[Value], Record | None]
    ) -> Properties:
        """What `member` is given: the properties, and what it needs from beyond them."""
        return properties

    def roster(self, properties: Properties, policy: Properties, census: Census) -> Roster:
        raise NotImplementedError

    def member(self, properties: Properties, name: str) -> Member:
        raise NotImplementedError

    def asked_of_members(self, name: str, path: Path) -> Path:
        """The attribute of each member that this attribute of the group reads, if any."""
        return ()

    def serving(self, record: Record, inside: Inside) -> dict[str, Address]:
        withdrawn = record.data.get("withdrawn", ())
        names = (*record.data.get("members", ()), *record.data.get("spares", ()))
        addresses = {name: record.address.child(name) for name in names if name not in withdrawn}
        return {name: address for name, address in addresses.items() if inside.is_up(address)}

    def references(self, record: Record, inside: Inside) -> dict[str, Value]:
        return {name: inside.reference(at) for name, at in self.serving(record, inside).items()}

    def collect(self, record: Record, name: str, path: Path, inside: Inside) -> dict[str, Value]:
        """One attribute of every member, by member."""
        asked = self.asked_of_members(name, path)
        if not asked or not isinstance(asked[0], str):
            raise BadAttribute(
                f"{name!r} of {record.address!r} needs a member's attribute after it"
            )
        return {n: inside.attribute(at, asked) for n, at in self.serving(record, inside).items()}


class ScalingGroup(Group):
    """A group whose size signals change. Its record's data also holds `cooldown_until`."""

    cools_when_made: ClassVar[bool] = True

    def bounds(self, properties: Properties) -> tuple[int, int]:
        raise NotImplementedError

    def cooldown(self, properties: Properties) -> float:
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class Adjustment:
    """What a scaling policy does when it is signalled. One of the three amounts is set."""

    group_id: str
    change: float | None = None
    exact: float | None = None
    percent: float | None = None
    min_step: int | None = None
    cooldown: float | None = None
    """None leaves it to the group."""
    rest: float = 0
    """Seconds after it has run in which this policy alone is ignored."""

    def applied_to(self, size: int) -> int:
        if self.exact is not None:
            return int(self.exact)
        if self.percent is None:
            return size + int(self.change or 0)
        # Heat rounds toward zero but moves by at least one, and an empty group stays empty.
        change = size * self.percent / 100
        step = max(int(abs(change)), 1 if change else 0, self.min_step or 0)
        return size + (step if change > 0 else -step)


class Scaler(ResourceType):
    """A resource that resizes a group when it is signalled."""

    takes_signals = True

    def stands_for(self, record: Record) -> str | None:
        """The id of the policy to which it passes its signals, if it is none itself."""
        return None

    def adjustment(self, record: Record, details: Any) -> Adjustment | str:
        """What this signal asks for, or why it is ignored."""
        raise NotImplementedError
