"""Where a resource stands in its stack, however deeply it is nested."""

from collections.abc import Iterator


class Address(str):
    """Resource names from the root down, joined by "/": `web/0/server`. The root is empty."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]

    @property
    def parent(self) -> "Address":
        return Address(self.rpartition("/")[0])

    def child(self, name: str) -> "Address":
        return Address(f"{self}/{name}" if self else name)

    def lineage(self) -> Iterator["Address"]:
        """This address, then each one that encloses it, short of the root."""
        address = self
        while address:
            yield address
            address = address.parent

    def within(self, other: str) -> bool:
        """Whether this is `other` or something inside it."""
        return not other or self == other or self.startswith(f"{other}/")


ROOT = Address("")


def natural_order(address: str) -> list[tuple[int, str]]:
    """A sort key that puts `web/2` before `web/10`, and a group before its members."""
    return [(len(name) if name.isdigit() else 0, name) for name in address.split("/")]
