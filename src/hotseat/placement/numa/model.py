"""A host's cells, what a server asks of them, and what it takes."""

from enum import StrEnum
from typing import NamedTuple

SMALL_PAGE = 4
"""In KiB, as all page sizes are. A cell's memory that is in no huge page is in these."""


class CpuPolicy(StrEnum):
    SHARED = "shared"
    DEDICATED = "dedicated"
    MIXED = "mixed"


class ThreadPolicy(StrEnum):
    PREFER = "prefer"
    REQUIRE = "require"
    ISOLATE = "isolate"


class PagePolicy(StrEnum):
    """A page size that the host settles."""

    LARGE = "large"
    ANY = "any"


class DevicePolicy(StrEnum):
    """How near to its cells a server's device must be."""

    REQUIRED = "required"
    LEGACY = "legacy"
    SOCKET = "socket"
    PREFERRED = "preferred"


class Device(NamedTuple):
    """A kind of PCI device: those of an alias, or the virtual functions on a physical network."""

    name: str
    is_vf: bool = False

    def __str__(self) -> str:
        return f"VF on {self.name}" if self.is_vf else f"{self.name} device"


class DeviceRequest(NamedTuple):
    device: Device
    amount: int = 1
    policy: DevicePolicy = DevicePolicy.LEGACY


class GuestCell(NamedTuple):
    shared: int
    pinned: int
    ram_mb: int


class Guest(NamedTuple):
    """What a server asks of a host's cells. Each of its own needs another one of the host's."""

    cells: tuple[GuestCell, ...] = ()
    """Empty for a server that floats over the whole host, and only has devices."""
    cpus: CpuPolicy = CpuPolicy.SHARED
    threads: ThreadPolicy = ThreadPolicy.PREFER
    pages: int | PagePolicy | None = None
    isolates_emulator: bool = False
    """Whether its first cell takes one more pinned CPU."""
    devices: tuple[DeviceRequest, ...] = ()

    def pinned_in(self, index: int) -> int:
        return self.cells[index].pinned + (self.isolates_emulator and index == 0)

    def migrating(self, claim: "Claim | None") -> "Guest":
        """A guest that moves live keeps the page size that its first host settled."""
        is_settled = isinstance(self.pages, PagePolicy) and claim and claim.shares
        return self._replace(pages=claim.shares[0].page_kb) if claim and is_settled else self

    @property
    def has_passthrough(self) -> bool:
        """By default, Nova migrates no such guest live. Direct ports move with it."""
        return any(not request.device.is_vf for request in self.devices)


class Share(NamedTuple):
    """What a server takes of one of its host's cells."""

    cell: int
    shared: int
    pinned: int
    ram_mb: int
    page_kb: int = SMALL_PAGE
    cores: tuple[int, ...] = ()
    """Where cores have several threads, the core of each pinned CPU, if that is known."""


class Claim(NamedTuple):
    shares: tuple[Share, ...] = ()
    devices: tuple[tuple[int, Device, int], ...] = ()
    """Each with its cell, and how many."""

    @property
    def cells(self) -> tuple[int, ...]:
        return tuple(share.cell for share in self.shares)


class Cell(NamedTuple):
    shared: int
    dedicated: int
    ram_mb: int
    huge_pages: tuple[tuple[int, int], ...] = ()
    """Each size, and how many pages have it."""
    devices: tuple[tuple[Device, int], ...] = ()
    socket: int = 0


class Topology(NamedTuple):
    """CPUs are numbered cell after cell, the shared ones first, with a core's threads adjacent."""

    cells: tuple[Cell, ...]
    threads: int = 1
    pack: bool = False
    """Whether the host fills its fuller cell first. Nova's default is the emptier."""
    cpu_ratio: float = 1
    ram_ratio: float = 1
    taken: Claim = Claim()
    """By servers that the problem does not list."""


class Turn(NamedTuple):
    """Where a server stands among the dependencies of a plan, as sets of bits.

    It boots only after every server whose `own` bit is in its `after`.
    """

    own: int = 0
    after: int = 0


ANY_TIME = Turn()
