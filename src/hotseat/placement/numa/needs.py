"""What a guest's cell is sure to need of a host's, as amounts that add up.

They leave out threads, the choice among page sizes and devices that may be further off. So what
does not fit by these amounts does not fit at all, and what does may still not land.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import Literal, TypeAlias

from hotseat.placement.numa.fit import Cells, page_sizes
from hotseat.placement.numa.model import (
    SMALL_PAGE,
    CpuPolicy,
    Device,
    DevicePolicy,
    Guest,
    PagePolicy,
)
from hotseat.placement.wording import counted

Resource: TypeAlias = Literal["pinned", "shared"] | int | PagePolicy | Device
"""CPUs, MB in pages of one size or of several, or devices."""
Needs: TypeAlias = Mapping[Resource, int]

_NEAR = (DevicePolicy.REQUIRED, DevicePolicy.LEGACY)


def needs_of(guest: Guest, index: int) -> Needs:
    wanted = guest.cells[index]
    needs: dict[Resource, int] = {"pinned": guest.pinned_in(index), "shared": wanted.shared}
    if guest.pages or guest.cpus is not CpuPolicy.SHARED:
        needs[guest.pages or SMALL_PAGE] = wanted.ram_mb
    for device, amount, policy in guest.devices if len(guest.cells) == 1 else ():
        if policy in _NEAR:
            needs[device] = needs.get(device, 0) + amount
    return {resource: amount for resource, amount in needs.items() if amount}


def free_in(cells: Cells, cell: int, resource: Resource) -> int:
    room = cells.rooms[cell]
    if isinstance(resource, Device):
        free = room.free_devices(resource)
    elif isinstance(resource, int | PagePolicy):
        free = sum(max(room.free_kb(size or 0), 0) for size in page_sizes(room, resource)) // 1024
    elif resource == "pinned":
        free = room.pinned
    else:
        free = int(room.cell.shared * cells.cpu_ratio) - room.shared_used
    return max(free, 0)


class Amounts:
    """Needs and rooms as tuples, over the resources that some guests need."""

    def __init__(self, guests: Iterable[Guest]) -> None:
        self._needs = {g: [needs_of(g, n) for n in range(len(g.cells))] for g in guests}
        parts = (part for parts in self._needs.values() for part in parts)
        self.resources = list(dict.fromkeys(resource for part in parts for resource in part))

    def parts(self, guest: Guest) -> list[tuple[int, ...]]:
        """For each of its cells."""
        return [tuple(_draw(part, one) for one in self.resources) for part in self._needs[guest]]

    def rooms(self, cells: Cells) -> tuple[tuple[int, ...], ...]:
        numbers = range(len(cells.rooms))
        return tuple(tuple(free_in(cells, n, one) for one in self.resources) for n in numbers)


def _draw(needs: Needs, resource: Resource) -> int:
    """Memory in pages of one size is also memory in large ones, or in any."""
    if not isinstance(resource, PagePolicy):
        return needs.get(resource, 0)
    pools = (key for key in needs if isinstance(key, int | PagePolicy))
    is_any = resource is PagePolicy.ANY
    return sum(needs[key] for key in pools if is_any or key not in (SMALL_PAGE, PagePolicy.ANY))


def ways(cells: Cells, guest: Guest) -> Iterator[Sequence[int]]:
    """Each choice of the host's cells that would take the guest alone, were it free to choose."""
    rooms = range(len(cells.rooms))
    suits = [{n for n in rooms if _suits(cells, n, guest, i)} for i in range(len(guest.cells))]
    for chosen in permutations(rooms, len(guest.cells)) if all(suits) else ():
        if all(map(set.__contains__, suits, chosen)) and _has_devices(cells, guest, chosen):
            yield chosen


def _suits(cells: Cells, cell: int, guest: Guest, index: int) -> bool:
    sizes = page_sizes(cells.rooms[cell], guest.pages)
    return any(cells.share(cell, guest, index, size) for size in sizes)


def _has_devices(cells: Cells, guest: Guest, chosen: Sequence[int]) -> bool:
    """Each request by itself, since what one takes from another depends on what else has booted."""
    alone = (guest._replace(devices=(request,)) for request in guest.devices)
    return all(cells.devices_for(one, chosen) is not None for one in alone)


def amount_of(resource: Resource, amount: int) -> str:
    """`5 pinned CPUs`, `10 pages of 1 GiB`."""
    if isinstance(resource, Device):
        return (
            f"{counted(amount, 'VF')} on {resource.name}"
            if resource.is_vf
            else counted(amount, str(resource))
        )
    if resource in ("pinned", "shared"):
        return counted(amount, f"{resource} CPU")
    if isinstance(resource, int) and resource != SMALL_PAGE:
        return f"{counted(amount * 1024 // resource, 'page')} of {page_size(resource)}"
    return f"{amount:,} MB" + {
        SMALL_PAGE: " in small pages",
        PagePolicy.LARGE: " in huge pages",
    }.get(resource, "")


def page_size(kb: int) -> str:
    units = (
        (kb // size, unit)
        for size, unit in ((2**20, "GiB"), (2**10, "MiB"), (1, "KiB"))
        if not kb % size
    )
    return "{} {}".format(*next(units))
