"""Finds things by the slot that they hold or need."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from hotseat.resources.holdings import ALL, Block, Slot

T = TypeVar("T")


class SlotIndex(Generic[T]):
    def __init__(self) -> None:
        self._scopes: dict[tuple[str, Hashable], dict[Hashable, list[T]]] = {}
        self._uncertain: list[tuple[Slot, T]] = []

    def add(self, slot: Slot, item: T) -> None:
        if slot.is_certain:
            values = self._scopes.setdefault((slot.what, slot.scope), {})
            values.setdefault(slot.value, []).append(item)
        else:
            self._uncertain.append((slot, item))

    def matching(self, slot: Slot) -> list[T]:
        """Those that are sure to."""
        values = self._scopes.get((slot.what, slot.scope))
        if not values or not slot.is_certain:
            return []
        if slot.value is not ALL and not isinstance(slot.value, Block):
            return [*values.get(slot.value, ()), *values.get(ALL, ())]
        return [
            item
            for value, items in values.items()
            if slot.may_match(slot._replace(value=value))
            for item in items
        ]

    def perhaps_matching(self, slot: Slot) -> Iterator[T]:
        """Those for which it depends on what is not known yet."""
        return (item for other, item in self._uncertain if slot.may_match(other))
