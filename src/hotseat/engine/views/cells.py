"""How full the NUMA cells of hosts are."""

from collections.abc import Mapping

from hotseat.engine.results.hosts import CellView, Portion
from hotseat.placement.model import Problem
from hotseat.placement.numa.fit import Cells, Room
from hotseat.placement.standing import cells_now


def cell_views(problem: Problem) -> Mapping[str, list[CellView]]:
    """By host, for those that have cells."""
    now, _ = cells_now(problem.hosts, problem.servers)
    return {host: [_view(room, cells) for room in cells.rooms] for host, cells in now.items()}


def _view(room: Room, cells: Cells) -> CellView:
    cell = room.cell
    devices = {kind: _portion(count, room.free_devices(kind)) for kind, count in cell.devices}
    return {
        "pinned_cpus": _portion(cell.dedicated, room.pinned),
        "shared_cpus": {"used": room.shared_used, "capacity": int(cell.shared * cells.cpu_ratio)},
        "ram_mb": {"used": room.ram_used, "capacity": int(cell.ram_mb * cells.ram_ratio)},
        "huge_pages": {
            str(size): _portion(count, room.free_kb(size) // size)
            for size, count in cell.huge_pages
        },
        "aliases": {kind.name: portion for kind, portion in devices.items() if not kind.is_vf},
        "vfs": {kind.name: portion for kind, portion in devices.items() if kind.is_vf},
    }


def _portion(capacity: int, free: int) -> Portion:
    return {"used": capacity - free, "capacity": capacity}
