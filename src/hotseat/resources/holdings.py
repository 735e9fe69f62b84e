"""How a type says what its resource holds that can have only one holder, and what that rests on.

From this alone, `plan/handover/` orders every release before its take, across the whole stack.
"""

from collections.abc import Hashable
from enum import Enum
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import NamedTuple, TypeAlias

from hotseat.template.values import UNKNOWN

Block: TypeAlias = IPv4Network | IPv6Network


class Wildcard(Enum):
    FREE = "whichever is free"
    """The cloud picks one, so it is taken after those that others ask for by value."""
    ALL = "any in its scope"
    """It matches every value."""


FREE, ALL = Wildcard.FREE, Wildcard.ALL


class Slot(NamedTuple):
    """Something with one holder. Values that are blocks of addresses clash where they overlap."""

    what: str
    """Its kind, in words for a plan. `{}` stands for the value, and `{of}` for the scope."""
    scope: Hashable
    """The object within which it is unique, by `Lookups.identity`."""
    value: Hashable = None

    @property
    def is_certain(self) -> bool:
        return not _has_unknown(self)

    def matches(self, other: "Slot") -> bool:
        """For sure, and whatever the values that are not known yet turn out to be."""
        return self.may_match(other) and self.is_certain and other.is_certain

    def may_match(self, other: "Slot") -> bool:
        return _may_equal(self, other)


def itself(object_id: Hashable) -> Slot:
    """What every resource holds until it is deleted: its own object."""
    return Slot(ITSELF, object_id)


ITSELF = "{of}"


class Provision(NamedTuple):
    """What others can rely on through a holding, for as long as its own `needs` stand too."""

    slot: Slot
    needs: tuple[Slot, ...] = ()


class Stock(NamedTuple):
    """The addresses that the cloud draws from, as ranges with both their ends."""

    ranges: tuple[tuple[int, int], ...]

    @property
    def size(self) -> int:
        return sum(last - first + 1 for first, last in self.ranges)

    def has(self, address: Hashable) -> bool:
        number = int(ip_address(address)) if isinstance(address, str) else -1
        return any(first <= number <= last for first, last in self.ranges)


class Holding(NamedTuple):
    properties: tuple[str, ...]
    """Those that ask for it. An update of the first takes it again after a release."""
    slot: Slot | None = None
    needs: tuple[Slot, ...] = ()
    """It must be let go of before their holders can give these up."""
    provisions: tuple[Provision, ...] = ()
    can_release: bool = False
    """Whether the type's `release` lets go of it. Otherwise only a deletion does."""
    is_shared: bool = False
    """Several may hold it, but one that gives it up does so before another takes it."""
    stock: Stock | None = None
    """What a holding that needs this slot gets whichever is free from."""
    via: Slot | None = None
    """Of this kind, what its needs rest on in turn must have this value."""
    takes_along: Slot | None = None
    """The object of another resource that the cloud deletes together with this one."""


def _has_unknown(value: Hashable) -> bool:
    return any(map(_has_unknown, value)) if isinstance(value, tuple) else value == UNKNOWN


def _may_equal(one: Hashable, other: Hashable) -> bool:
    if one is ALL or other is ALL or UNKNOWN in (one, other):
        return True
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_may_equal, one, other))
    if isinstance(one, Block) and isinstance(other, Block):
        return one.version == other.version and one.overlaps(other)
    return one == other
