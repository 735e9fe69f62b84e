"""The standing members of a group that only grows, which its plan neither reads nor changes."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from hotseat.address import Address
from hotseat.resources.record import Record


class MembersNeeded(Exception):
    """The plan depends on them after all, and must be made from every record."""


class UnreadMembers:
    def __init__(
        self, group: Address, names: Sequence[str], load: Callable[[], Iterable[Record]]
    ) -> None:
        """`load` gives the stack's records."""
        self.group, self.names, self._load = group, names, load

    def hold(self, address: str) -> bool:
        """Whether this is one of them, or is inside one."""
        inner = address.removeprefix(f"{self.group}/")
        return inner != address and inner.partition("/")[0] in self._names

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def records(self) -> list[Record]:
        return [record for record in self._load() if self.hold(record.address)]
