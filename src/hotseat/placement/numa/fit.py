"""What fits a host's cells, and which of them Nova takes: for the solver and the embedded cloud."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from hotseat.placement.numa.model import (
    SMALL_PAGE,
    Cell,
    Claim,
    CpuPolicy,
    Device,
    DevicePolicy,
    Guest,
    PagePolicy,
    Share,
    ThreadPolicy,
    Topology,
)


class Room(NamedTuple):
    """What is left of one cell."""

    cell: Cell
    pinned: int
    cores: tuple[int, ...]
    """The free dedicated threads of each core. Empty where a core has one thread."""
    shared_used: int
    ram_used: int
    pages: tuple[tuple[int, int], ...]
    """Each size, largest first, and the KiB that are free in it."""
    devices: tuple[tuple[Device, int], ...]

    def free_kb(self, page_kb: int) -> int:
        return next((free for size, free in self.pages if size == page_kb), 0)

    def free_devices(self, device: Device) -> int:
        return next((free for kind, free in self.devices if kind == device), 0)


class Cells(NamedTuple):
    """A host's cells at one moment. Equal ones behave alike, so they can be keys."""

    rooms: tuple[Room, ...]
    pack: bool
    cpu_ratio: float
    ram_ratio: float

    @classmethod
    def of(cls, topology: Topology, claims: Iterable[Claim] = ()) -> "Cells":
        rooms = tuple(_empty(cell, topology.threads) for cell in topology.cells)
        cells = cls(rooms, topology.pack, topology.cpu_ratio, topology.ram_ratio)
        for claim in (topology.taken, *claims):
            cells = cells.after(claim)
        return cells

    def after(self, claim: Claim) -> "Cells":
        """It is not checked. A claim from before the host changed may name a cell that is gone."""
        rooms = list(self.rooms)
        for share in claim.shares:
            if share.cell < len(rooms):
                rooms[share.cell] = _less(rooms[share.cell], share)
        for cell, device, amount in claim.devices:
            if cell < len(rooms):
                left = ((kind, n - amount * (kind == device)) for kind, n in rooms[cell].devices)
                rooms[cell] = rooms[cell]._replace(devices=tuple(left))
        return Cells(tuple(rooms), *self[1:])

    def land(self, guest: Guest) -> Claim | None:
        """What Nova gives the guest if it boots now. The host's totals are not looked at."""
        # The scheduler tries it first, in its own order of cells, and only then the host.
        if self.pack and not self._first_fit(guest, pack=False):
            return None
        return self._first_fit(guest, pack=self.pack)

    def share(self, cell: int, guest: Guest, index: int, page_kb: int | None) -> Share | None:
        """What one of the guest's cells would take of this one, with pages of that size."""
        room, wanted = self.rooms[cell], guest.cells[index]
        if not _has_memory(room, guest, wanted.ram_mb, page_kb):
            return None
        cores = _pins(room, guest, index)
        if cores is None or not self._has_shared(room, guest, index):
            return None
        pinned = guest.pinned_in(index)
        return Share(cell, wanted.shared, pinned, wanted.ram_mb, page_kb or SMALL_PAGE, cores)

    def devices_for(
        self, guest: Guest, cells: Sequence[int]
    ) -> tuple[tuple[int, Device, int], ...] | None:
        """Those that a guest on these cells gets."""
        taken: list[tuple[int, Device, int]] = []
        for device, amount, policy in guest.devices:
            free = [room.free_devices(device) for room in self.rooms]
            for cell, kind, earlier in taken:
                free[cell] -= earlier * (kind == device)
            sources = sorted(cells) if cells else range(len(free))
            if sum(free[cell] for cell in sources) < amount:
                sources = self._further_off(sorted(cells), policy)
            for cell in sources:
                if part := min(max(free[cell], 0), amount):
                    taken.append((cell, device, part))
                    amount -= part
            if amount:
                return None
        return tuple(taken)

    def _further_off(self, cells: list[int], policy: DevicePolicy) -> list[int]:
        """Where a device may come from that the guest's own cells lack."""
        everywhere = range(len(self.rooms))
        if policy is DevicePolicy.SOCKET:
            sockets = {self.rooms[cell].cell.socket for cell in cells}
            return [cell for cell in everywhere if self.rooms[cell].cell.socket in sockets]
        if policy is DevicePolicy.PREFERRED:
            return [*cells, *(cell for cell in everywhere if cell not in cells)]
        return []

    def _first_fit(self, guest: Guest, *, pack: bool) -> Claim | None:
        attempt = _Attempt(self, guest)
        for cells in permutations(self._preference(guest, pack), len(guest.cells)):
            fits = all(attempt.fits(index, cell) for index, cell in enumerate(cells))
            if fits and (devices := self.devices_for(guest, cells)) is not None:
                shares = attempt.shares_on(cells)
                return None if shares is None else Claim(shares, devices)
        return None

    def _preference(self, guest: Guest, pack: bool) -> Sequence[int]:
        cells = range(len(self.rooms))
        if not 0 < len(guest.cells) < len(cells):
            return cells
        sign = 1 if pack else -1

        def rank(cell: int) -> tuple[int, int, int]:
            room = self.rooms[cell]
            devices = sum(free for _, free in room.devices)
            cpus = -room.shared_used if guest.cpus is CpuPolicy.SHARED else room.pinned
            ram = room.cell.ram_mb - room.ram_used
            return -devices if guest.devices else devices, sign * cpus, sign * ram

        return sorted(cells, key=rank)

    def _has_shared(self, room: Room, guest: Guest, index: int) -> bool:
        wanted, cell = guest.cells[index], room.cell
        return guest.cpus is CpuPolicy.DEDICATED or (
            wanted.shared <= cell.shared
            and room.shared_used + wanted.shared <= cell.shared * self.cpu_ratio
            and room.ram_used + wanted.ram_mb <= cell.ram_mb * self.ram_ratio
        )


class _Attempt:
    """Nova's search carries two things from one cell that it tries to the next.

    A page size that one cell has settled stays, even if that cell then proves too small. And it
    remembers each verdict under the host's cell that the guest's last fitted, not under the guest's
    own number, so one guest cell may be judged by another's verdict.
    """

    def __init__(self, cells: Cells, guest: Guest) -> None:
        self._cells, self._guest = cells, guest
        self._labels = list(range(len(guest.cells)))
        self._pages = [guest.pages] * len(guest.cells)
        self._pinned_on: list[int | None] = [None] * len(guest.cells)
        self._shares: dict[tuple[int, int], Share] = {}
        self._verdicts: dict[tuple[int, int], bool] = {}

    def fits(self, index: int, cell: int) -> bool:
        pair = cell, self._labels[index]
        if pair not in self._verdicts:
            self._verdicts[pair] = self._try(index, cell)
        if self._verdicts[pair]:
            self._labels[index] = cell
        return self._verdicts[pair]

    def shares_on(self, cells: Sequence[int]) -> tuple[Share, ...] | None:
        """None where Nova has gone by another's verdict, and would give what is not there."""
        shares = []
        for index, cell in enumerate(cells):
            page_kb, share = self._pages[index], self._shares.get((index, cell))
            if isinstance(page_kb, PagePolicy):
                return None
            if self._guest.cpus is CpuPolicy.SHARED:
                share = share or self._cells.share(cell, self._guest, index, page_kb)
            elif self._pinned_on[index] != cell:
                return None
            if share is None:
                return None
            shares.append(share)
        return tuple(shares)

    def _try(self, index: int, cell: int) -> bool:
        guest, room = self._guest, self._cells.rooms[cell]
        ram_mb = guest.cells[index].ram_mb
        for page_kb in page_sizes(room, self._pages[index]):
            if _has_memory(room, guest, ram_mb, page_kb):
                self._pages[index] = page_kb
                share = self._cells.share(cell, guest, index, page_kb)
                if share:
                    self._shares[index, cell] = share
                if share or _is_pinned_in_vain(room, guest, index):
                    self._labels[index] = self._pinned_on[index] = cell
                return share is not None
        return False


def page_sizes(room: Room, asked: int | PagePolicy | None) -> Sequence[int | None]:
    """Those that could serve, in the order in which Nova tries them."""
    if not isinstance(asked, PagePolicy):
        return [asked]
    return [size for size, _ in room.pages if asked is PagePolicy.ANY or size > SMALL_PAGE]


def _is_pinned_in_vain(room: Room, guest: Guest, index: int) -> bool:
    """Nova pins a mixed guest's CPUs before it looks at how much of the shared ones is in use."""
    has_shared = guest.cpus is CpuPolicy.MIXED and guest.cells[index].shared <= room.cell.shared
    return has_shared and _pins(room, guest, index) is not None


def _has_memory(room: Room, guest: Guest, ram_mb: int, page_kb: int | None) -> bool:
    if page_kb is None and guest.cpus is CpuPolicy.SHARED:  # Only this may be overcommitted.
        return ram_mb * 1024 <= _small_kb(room.cell)
    page_kb = page_kb or SMALL_PAGE
    return ram_mb * 1024 <= room.free_kb(page_kb) and not ram_mb * 1024 % page_kb


def _pins(room: Room, guest: Guest, index: int) -> tuple[int, ...] | None:
    """The cores of the CPUs that it would be pinned to, or None if it cannot be."""
    if guest.cpus is CpuPolicy.SHARED:
        return ()
    own, wanted = guest.cells[index].pinned, guest.pinned_in(index)
    if wanted > room.pinned or (not own and (wanted or guest.threads is ThreadPolicy.ISOLATE)):
        return None
    if not room.cores:
        return None if guest.threads is ThreadPolicy.REQUIRE else ()
    if guest.threads is ThreadPolicy.ISOLATE:
        return None
    cores = _choose_cores(room.cores, own, in_pairs=guest.threads is ThreadPolicy.REQUIRE)
    if cores is None or wanted == own:
        return cores
    return *cores, next(n for n, free in enumerate(room.cores) if free > cores.count(n))


def _choose_cores(free: Sequence[int], count: int, *, in_pairs: bool) -> tuple[int, ...] | None:
    """As many threads of each core as will go round; failing that, whichever are free."""
    for each in range(max(free), in_pairs, -1):
        cores = [core for core, threads in enumerate(free) if threads >= each for _ in range(each)]
        if len(cores) >= count:
            return tuple(cores[:count])
    return None if in_pairs else tuple(_threads(free))[:count]


def _threads(free: Sequence[int]) -> Iterator[int]:
    return (core for core, threads in enumerate(free) for _ in range(threads))


def _empty(cell: Cell, threads: int) -> Room:
    cpus = cell.shared + cell.dedicated
    starts = range(0, cpus, threads) if min(threads, cpus) > 1 else ()
    cores = tuple(max(min(first + threads, cpus) - max(first, cell.shared), 0) for first in starts)
    pages = [(size, size * count) for size, count in sorted(cell.huge_pages, reverse=True)]
    pages.append((SMALL_PAGE, _small_kb(cell)))
    return Room(cell, cell.dedicated, cores, 0, 0, tuple(pages), cell.devices)


def _small_kb(cell: Cell) -> int:
    return cell.ram_mb * 1024 - sum(size * count for size, count in cell.huge_pages)


def _less(room: Room, share: Share) -> Room:
    cores = room.cores
    if cores and share.pinned:
        free, unknown = list(cores), share.pinned
        for core in share.cores:
            if core < len(free) and free[core]:
                free[core], unknown = free[core] - 1, unknown - 1
        for core in _choose_cores(free, unknown, in_pairs=False) or ():
            free[core] -= 1
        cores = tuple(free)
    kb = share.ram_mb * 1024
    return Room(
        room.cell,
        room.pinned - share.pinned,
        cores,
        room.shared_used + share.shared,
        room.ram_used + share.ram_mb,
        tuple([(size, left - kb * (size == share.page_kb)) for size, left in room.pages]),
        room.devices,
    )
