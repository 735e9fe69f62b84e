"""A host's cells, as an inventory or a hardware file gives them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from hotseat.inventory.fields import Fields
from hotseat.inventory.units import PAGE, in_size, is_size, split_unit
from hotseat.placement.model import Amounts
from hotseat.placement.numa.model import SMALL_PAGE, Cell, Claim, Device, Share, Topology

TOPOLOGY_KEYS = ("cells", "threads", "pack", "cpu_ratio", "ram_ratio")
MOST_CELLS = 16
_MOST_CPUS, _MOST_THREADS = 4096, 8
_SIZES = ("shared", "dedicated", "ram_mb")
_POOLS = ("huge_pages", "aliases", "vfs")


def read_topology(host: Fields) -> Topology | None:
    if "cells" not in host:
        for key in filter(host.__contains__, TOPOLOGY_KEYS):
            host.error(key, f"{key} has no meaning without cells")
        return None
    listed = host.values["cells"]
    if not (isinstance(listed, list) and listed and all(isinstance(c, Mapping) for c in listed)):
        host.expect("cells", "a list of maps", "such as [{dedicated: 16, ram_mb: 65536}]")
        return None
    if len(listed) > MOST_CELLS:
        host.error("cells", f"it has more than {MOST_CELLS} cells")
        return None
    given = [host.about(f"{host.subject}, cell {n}", cell) for n, cell in enumerate(listed)]
    cells = tuple(_cell(number, fields) for number, fields in enumerate(given))
    used = [
        _used(number, fields.section("used"), cells[number]) for number, fields in enumerate(given)
    ]
    cpu_ratio, ram_ratio = (
        float(host.ratio(key, "above 0", lambda ratio: 0 < ratio < 10**4) or 1)
        for key in ("cpu_ratio", "ram_ratio")
    )
    threads = _at_most(host, "threads", _MOST_THREADS, least=1) or 1
    return Topology(cells, threads, host.flag("pack", False), cpu_ratio, ram_ratio, joined(used))


def totals_of(topology: Topology) -> dict[str, int]:
    shared, dedicated, ram_mb = (sum(getattr(c, size) for c in topology.cells) for size in _SIZES)
    return {"vcpus": shared, "ram_mb": ram_mb} | ({"PCPU": dedicated} if dedicated else {})


def amounts_of(claim: Claim) -> Amounts:
    """What its shares take of the host's totals."""
    amounts = Counter[str]()
    for share in claim.shares:
        amounts.update(vcpus=share.shared, PCPU=share.pinned, ram_mb=share.ram_mb)
    return +amounts


def joined(claims: Iterable[Claim]) -> Claim:
    each = list(claims)
    return Claim(
        tuple(s for c in each for s in c.shares), tuple(d for c in each for d in c.devices)
    )


def topology_json(topology: Topology) -> dict[str, Any]:
    cells = [
        {size: getattr(cell, size) for size in (*_SIZES, "socket")}
        | _pools_json(dict(cell.huge_pages), dict(cell.devices))
        | ({"used": used} if (used := _used_json(number, topology.taken)) else {})
        for number, cell in enumerate(topology.cells)
    ]
    return {key: getattr(topology, key) for key in TOPOLOGY_KEYS} | {"cells": cells}


def _cell(number: int, fields: Fields) -> Cell:
    fields.check_keys((*_SIZES, *_POOLS, "socket", "used"), required=["ram_mb"])
    shared, dedicated = (_at_most(fields, key, _MOST_CPUS) or 0 for key in _SIZES[:2])
    ram_mb, pages = fields.whole("ram_mb") or 0, _pages(fields)
    if sum(size * count for size, count in pages.items()) > ram_mb * 1024:
        fields.error(
            "huge_pages", f"its huge pages are more than its {ram_mb} MB", "sizes are in KiB"
        )
    socket = fields.whole("socket")
    devices = tuple(_devices(fields).items())
    return Cell(
        shared,
        dedicated,
        ram_mb,
        tuple(sorted(pages.items())),
        devices,
        number if socket is None else socket,
    )


def _used(number: int, fields: Fields, cell: Cell) -> Claim:
    """Its `ram_mb` counts what is in huge pages too."""
    fields.check_keys((*_SIZES, *_POOLS))
    shared, dedicated, ram_mb = (fields.whole(key) or 0 for key in _SIZES)
    if dedicated > cell.dedicated:
        fields.error("dedicated", f"the cell has only {cell.dedicated} dedicated CPUs")
    huge = [Share(number, 0, 0, size * n // 1024, size) for size, n in _pages(fields).items()]
    small = Share(number, shared, dedicated, max(ram_mb - sum(share.ram_mb for share in huge), 0))
    devices = tuple((number, device, amount) for device, amount in _devices(fields).items())
    return Claim(tuple(share for share in (small, *huge) if any(share[1:4])), devices)


def _pages(fields: Fields) -> dict[int, int]:
    section, pages = fields.section("huge_pages", "{1048576: 16}"), {}
    for size in section.values:
        if (kib := _page_kib(str(size))) in pages:
            section.error(size, f"pages of {kib} KiB are listed twice")
        elif kib > SMALL_PAGE:
            pages[kib] = section.whole(size) or 0
        else:
            section.error(
                size, f"{size!r} is no size of huge pages", "give it in KiB, as 2048 or 1048576"
            )
    return pages


def _page_kib(size: str) -> int:
    """0 if it is no size."""
    digits, unit = split_unit(size)
    if not (digits.isdecimal() and len(digits) < 13 and is_size(unit or PAGE.unit)):
        return 0
    kib = int(digits) * in_size(unit or PAGE.unit, PAGE)
    return int(kib) if kib.denominator == 1 else 0


def _devices(fields: Fields) -> dict[Device, int]:
    sections = ((fields.section(key, "{name: 2}"), key == "vfs") for key in _POOLS[1:])
    return {
        Device(str(name), is_vf): section.whole(name) or 0
        for section, is_vf in sections
        for name in section.values
    }


def _at_most(fields: Fields, key: str, most: int, least: int = 0) -> int | None:
    if (number := fields.whole(key, least)) is not None and number > most:
        fields.expect(key, f"at most {most:,}")
        return None
    return number


def _pools_json(pages: Mapping[int, int], devices: Mapping[Device, int]) -> dict[str, Any]:
    pools = {
        "huge_pages": {str(size): count for size, count in pages.items()},
        "aliases": {device.name: n for device, n in devices.items() if not device.is_vf},
        "vfs": {device.name: n for device, n in devices.items() if device.is_vf},
    }
    return {key: pool for key, pool in pools.items() if pool}


def _used_json(number: int, taken: Claim) -> dict[str, Any]:
    sizes, pages, devices = Counter[str](), Counter[int](), Counter[Device]()
    for share in (share for share in taken.shares if share.cell == number):
        sizes.update(shared=share.shared, dedicated=share.pinned, ram_mb=share.ram_mb)
        if share.page_kb != SMALL_PAGE:
            pages[share.page_kb] += share.ram_mb * 1024 // share.page_kb
    for cell, device, amount in taken.devices:
        devices[device] += amount * (cell == number)
    return dict(+sizes) | _pools_json(pages, +devices)
