"""Adds up the sizes of a stack's values, since many that are each within their limit may not be."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

from hotseat import budget
from hotseat.template.values import Value

_ITEM_BYTES = 16


class Tally:
    def __init__(self) -> None:
        self._budget = budget.current()
        self.made = self.held = 0
        self._allowed = self._budget.value_bytes
        self._parts: dict[Hashable, tuple[int, int]] = {}
        self._last_held: tuple[Value, int] = None, 0

    @contextmanager
    def counting(self, part: Hashable = None) -> Iterator[None]:
        """What is evaluated meanwhile takes the place of what was last counted for this part."""
        made, held = self._parts.get(part, (0, 0))
        made, held = self.made, self.held = self.made - made, self.held - held
        reset = _counting.set(self)
        try:
            yield
        finally:
            _counting.reset(reset)
            self._parts[part] = self.made - made, self.held - held

    def admit(self, resources: int) -> None:
        self._allowed += resources * self._budget.bytes_per_resource

    def hold(self, value: Value) -> None:
        if self._budget.stack_bytes == inf or not value:
            return
        if value is not self._last_held[0]:  # A group's members share their properties.
            self._last_held = value, _size(value, self._budget.stack_bytes - self.held)
        self.held += self._last_held[1]

    @property
    def excess(self) -> str | None:
        if self.made > self._allowed:
            return f"the stack's functions make more than the limit of {_mib(self._allowed)} in all"
        if self.held > (most := self._budget.stack_bytes):
            return f"the stack's properties and outputs hold more than the limit of {_mib(most)}"
        return None


_counting: ContextVar[Tally | None] = ContextVar("tally", default=None)


def current() -> Tally | None:
    return _counting.get()


def count_made(size: int) -> None:
    """For a function that also makes what is inside its result."""
    if tally := _counting.get():
        tally.made += size


def count_held(value: Value) -> str | None:
    """Gives the limit that the stack is then past, if any."""
    if tally := _counting.get():
        tally.hold(value)
    return tally.excess if tally else None


def own_size(value: Value) -> int:
    """Without its items, which it may share with what it was made of."""
    if isinstance(value, str):
        return len(value)
    return len(value) * _ITEM_BYTES * 4 if isinstance(value, dict | list) else 0


def _size(value: Value, most: float) -> int:
    """About that of its JSON, counted until past `most`."""
    size, pending = 0, [value]
    while pending and size <= most:
        item = pending.pop()
        size += len(item) + 4 if isinstance(item, str) else _ITEM_BYTES
        if isinstance(item, dict):
            pending += (*item, *item.values())
        elif isinstance(item, list):
            pending += item
    return size


def _mib(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB"
