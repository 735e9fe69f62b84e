"""Refutations by counting what cells hold. Each is sound, and says its arithmetic."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from operator import ge

import numpy as np

from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Guest
from hotseat.placement.numa.needs import Amounts, ways
from hotseat.placement.numa.shortage import asks_for, shortage
from hotseat.placement.solver.counting import confinements
from hotseat.placement.solver.fleet import HostSet, host_set
from hotseat.placement.solver.instance import Instance, UnitClass
from hotseat.placement.solver.proofs import Proof


def guests_of(instance: Instance, kind: UnitClass) -> list[Guest]:
    return [server.guest for server in instance.servers_of[kind.units[0]] if server.guest]


def narrow(instance: Instance) -> Iterator[Proof]:
    """Takes from each kind the hosts whose cells cannot hold even one. Yields those left none."""
    fleet = instance.fleet
    alike = {cells: number for number, cells in enumerate(dict.fromkeys(fleet.cells))}
    sorts = np.array([alike[cells] for cells in fleet.cells], np.intp)

    @cache
    def holding(guest: Guest) -> HostSet:
        holds = [cells is None or next(ways(cells, guest), None) is not None for cells in alike]
        return host_set(np.array(holds, bool)[sorts])

    for kind in instance.kinds:
        for guest in guests_of(instance, kind):
            if kind.hosts and not kind.hosts & holding(guest):
                who = instance.servers_of[kind.units[0]][0].origin.address
                why = shortage(_cells_of(instance, kind.hosts), guest)
                yield Proof(f"{who} fits no host's cells: {why}", [kind])
            kind.hosts &= holding(guest)


def too_few_cells(instance: Instance, amounts: Amounts) -> Iterator[Proof]:
    """More guests need at least as much as one of them does, than the cells can hold of that."""
    for hosts, kinds in confinements(instance.kinds):
        present = Counter(_cells_of(instance, hosts))
        if present.total() < hosts.bit_count():  # Some have no cells, and take any number.
            continue
        rooms = [(amounts.rooms(cells), times) for cells, times in present.items()]
        guests = {kind: [g for g in guests_of(instance, kind) if g.cells] for kind in kinds}
        parts = {guest: amounts.parts(guest) for own in guests.values() for guest in own}
        for guest, own in parts.items():
            least = tuple(map(min, zip(*own, strict=True)))
            if not any(least):
                continue
            larger = {g for g in parts if sum(all(map(ge, p, least)) for p in parts[g]) >= len(own)}
            counts = {k: len(k.units) * sum(map(larger.__contains__, guests[k])) for k in kinds}
            most = sum(_most(room, least, len(own)) * times for room, times in rooms)
            if (wanted := sum(counts.values())) > most:
                what = ("a " if len(own) == 1 else "") + asks_for(guest)
                what += " or more" if len(larger) > 1 else ""
                reason = f"{wanted:,} servers each need {what}; the cells have room for {most:,}"
                yield Proof(reason, [kind for kind in kinds if counts[kind]])


def _most(rooms: Sequence[Sequence[int]], part: Sequence[int], width: int) -> int:
    """Of guests that each take such a part from `width` different cells."""
    fitting = sorted(
        min(free // n for free, n in zip(room, part, strict=True) if n) for room in rooms
    )
    if len(fitting) < width:
        return 0
    return min(
        sum(fitting[: len(fitting) - skipped]) // (width - skipped) for skipped in range(width)
    )


def _cells_of(instance: Instance, hosts: HostSet) -> list[Cells]:
    fleet = instance.fleet
    return [
        cells for host in np.flatnonzero(fleet.mask(hosts)).tolist() if (cells := fleet.cells[host])
    ]
