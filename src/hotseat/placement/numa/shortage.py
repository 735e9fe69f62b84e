"""Says in words why cells do not take a guest."""

from collections.abc import Sequence

from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import SMALL_PAGE, Device, Guest, ThreadPolicy
from hotseat.placement.numa.needs import Resource, amount_of, free_in, needs_of, page_size
from hotseat.placement.wording import counted, listed


def shortage(hosts: Sequence[Cells], guest: Guest) -> str:
    """Of these hosts, none of which takes it: "16 pinned CPUs are free, and no cell has 5"."""
    for device, amount, _ in guest.devices:
        if all(_total(cells, device) < amount for cells in hosts):
            return f"no host has {amount_of(device, amount)} free"
    if len(guest.cells) > max(len(cells.rooms) for cells in hosts):
        return f"no host has {counted(len(guest.cells), 'cell')}"
    for index, wanted in enumerate(guest.cells):
        page_kb = guest.pages if isinstance(guest.pages, int) else SMALL_PAGE
        if wanted.ram_mb * 1024 % page_kb:
            return f"{wanted.ram_mb:,} MB are no whole number of pages of {page_size(page_kb)}"
        for resource, amount in needs_of(guest, index).items():
            free = [free_in(cells, n, resource) for cells in hosts for n in range(len(cells.rooms))]
            if max(free) < amount:
                return _too_little(resource, sum(free), amount)
    return (
        f"there is no {asks_for(guest)}"
        if len(guest.cells) < 2
        else f"no host has {asks_for(guest)}"
    )


def asks_for(guest: Guest) -> str:
    """`cell with 2 pinned CPUs and 10 pages of 1 GiB`, `2 cells, each with 4 pinned CPUs`."""
    parts = [needs_of(guest, index) for index in range(len(guest.cells))]
    each = [listed(amount_of(*need) for need in part.items()) for part in parts if part]
    further = [amount_of(d, n) for d, n, _ in guest.devices if not parts or d not in parts[0]]
    if not each:
        return f"host with {listed(further)}"
    if len(parts) == 1:
        what = f"cell with {each[0]}"
    else:
        what = f"{len(parts)} cells, " + (
            f"each with {each[0]}" if len(set(each)) == 1 else f"with {'; '.join(each)}"
        )
    threads = {
        ThreadPolicy.REQUIRE: ", pinned to whole cores",
        ThreadPolicy.ISOLATE: " on a host without threads",
    }
    return (
        what
        + threads.get(guest.threads, "")
        + (f", and {listed(further)} near enough" if further else "")
    )


def _too_little(resource: Resource, free: int, amount: int) -> str:
    if not free:
        return f"no cell has {amount_of(resource, amount)} free"
    said, needed = amount_of(resource, free), amount_of(resource, amount).split()[0]
    return f"{said} {'is' if said.startswith('1 ') else 'are'} free, and no cell has {needed}"


def _total(cells: Cells, device: Device) -> int:
    return sum(free_in(cells, cell, device) for cell in range(len(cells.rooms)))
