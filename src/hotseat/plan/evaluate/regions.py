"""A stack may have parts in other regions than its own, each of which is a cloud to itself.

A region goes by its name, and the stack's own by None.
"""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from hotseat.clouds.kinds import Kind
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import Container
from hotseat.resources.record import Record

T = TypeVar("T")
_EVERYWHERE = ""


def qualified(region: str | None, name: str) -> str:
    """Two regions may each have a host or a rack of one name."""
    return f"{region}/{name}" if region else name


def is_keystones(kind: Kind | None) -> bool:
    """One Keystone serves every region, so its objects count as in the stack's own."""
    return kind is not None and kind.spec.service == "keystone"


def is_regional(kind: Kind | None) -> bool:
    """Not so what Keystone keeps, and what is no cloud object."""
    return kind is not None and not is_keystones(kind)


def is_seen_from(region: str | None, record: Record) -> bool:
    return record.region == region or not is_regional(type_of(record).kind)


def records_in(region: str | None, records: Iterable[Record]) -> list[Record]:
    """With every container, since what one holds may be anywhere."""
    return [r for r in records if r.region == region or isinstance(type_of(r), Container)]


def regions_of(records: Iterable[Record]) -> list[str | None]:
    """The stack's own comes first, even if nothing stands there."""
    return [None, *sorted({record.region for record in records if record.region})]


class RegionalIndex(Generic[T]):
    """What a name or an id means in each region. Two may each have a key pair `main`."""

    def __init__(self) -> None:
        self.items: dict[tuple[str | None, Hashable], T] = {}

    def add(self, region: str | None, kind: Kind | None, key: Hashable, item: T) -> None:
        self.items[region if is_regional(kind) else _EVERYWHERE, key] = item

    def get(self, region: str | None, key: Hashable) -> T | None:
        return self.items.get((region, key)) or self.items.get((_EVERYWHERE, key))
