"""Packs guests onto few hosts, by patterns.

The patterns know no rules. So units that must share a rack go first, to wherever they spoil the
least of what the hosts could still hold. Those with other rules then take seats in the patterns,
and the patterns are chosen again for the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Domains, Floats, Indexes, Mask
from hotseat.placement.solver.instance import UnitClass
from hotseat.placement.solver.layout import NOWHERE, Layout
from hotseat.placement.solver.numa.landings import Landings
from hotseat.placement.solver.numa.patterns import Filler, TooMany, Ways, choose_patterns

_Parts: TypeAlias = tuple[tuple[int, ...], ...]
"""What each of a guest's cells needs."""

_DOMAINS_TRIED = 5
_REPRICINGS = 10
_OPENING, _OFF_PATTERN = 1e-4, 1e-2
"""They break ties in favour of a host that is in use, and before that, of a seat in a pattern."""


def pack_by_prices(landings: Landings, objective: Objective, deadline: Deadline) -> Layout | None:
    """The layout may leave units without a host, and its guests need not all land."""
    try:
        return _Packer(landings, objective, deadline).run()
    except TooMany:
        return None


@dataclass(slots=True)
class _State:
    """Each by host."""

    rooms: Indexes
    closed: Mask
    seats: Indexes
    """What is left of its pattern."""

    def copy(self) -> "_State":
        return _State(self.rooms.copy(), self.closed.copy(), self.seats.copy())


class _Packer:
    def __init__(self, landings: Landings, objective: Objective, deadline: Deadline) -> None:
        instance = landings.instance
        self._fleet, self._kind_of, self._deadline = instance.fleet, instance.kind_of, deadline
        self._layout = Layout(instance, objective)
        parts = _parts_by_kind(landings)
        if 2 * sum(len(kind.units) for kind in parts) < len(instance.kind_of):
            raise TooMany
        guests = sorted(set(parts.values()), key=lambda own: (len(own), own), reverse=True)
        self._guest_of = {kind: guests.index(own) for kind, own in parts.items()}
        step = np.maximum(np.gcd.reduce([part for own in guests for part in own]), 1)
        self._ways = _ways(guests, step)
        rooms = _rooms(landings) // step
        seats = np.zeros((len(rooms), len(self._ways.guests)), np.intp)
        self._state = _State(rooms, self._fleet.empty.copy(), seats)
        self._filler = Filler(self._ways, rooms.max(axis=(0, 1)), self._waiting())
        sizes = (self._ways.needs / np.maximum(rooms.mean(axis=(0, 1)), 1)).sum(axis=(1, 2)) / 2
        self._filler.set_prices(sizes[[self._ways.of(n)[0] for n in range(len(guests))]])

    def run(self) -> Layout:
        kinds = sorted(self._guest_of, key=lambda k: (self._guest_of[k], -len(k.units)))
        together = dict.fromkeys(t for k in kinds for t, _ in k.ties if t.together and not t.soft)
        weights = {tie: sum(map(self._value, tie.kinds)) for tie in together}
        spent = allowance = sum(weights.values()) / _REPRICINGS
        for tie in sorted(together, key=weights.__getitem__, reverse=True):
            if spent >= allowance:  # What seemed plentiful may have become scarce.
                self._choose_patterns()
                spent = 0
            own = sorted(
                filter(self._guest_of.__contains__, tie.kinds), key=self._guest_of.__getitem__
            )
            self._seat_together([u for kind in own for u in self._unseated(kind)], tie.domains)
            spent += weights[tie]
        tied = [kind for kind in kinds if kind.ties or kind.restrictions]
        wide = [
            kind
            for kind in kinds
            if self._ways.needs[self._ways.of(self._guest_of[kind])[0], 1].any()
        ]
        for batch in (tied, wide, kinds):
            if any(self._unseated(kind) for kind in batch):
                self._choose_patterns()
                self._seat_by_patterns(batch)
        return self._layout

    def _waiting(self) -> Indexes:
        counts = np.zeros(max(self._guest_of.values()) + 1, np.intp)
        for kind, guest in self._guest_of.items():
            counts[guest] += len(self._unseated(kind))
        return counts

    def _unseated(self, kind: UnitClass) -> list[int]:
        return [unit for unit in kind.units if self._layout.host_of[unit] == NOWHERE]

    def _value(self, kind: UnitClass) -> float:
        guest = self._guest_of.get(kind)
        return 0 if guest is None else len(kind.units) * float(self._filler.prices[guest])

    def _choose_patterns(self) -> None:
        state, waiting = self._state, self._waiting()
        state.seats = choose_patterns(
            self._filler, self._ways, state.rooms, state.closed, waiting, self._deadline
        )

    def _put(self, unit: int, host: int, way: int) -> bool:
        if not self._layout.has_room(self._kind_of[unit], host) or self._layout.put(unit, host):
            return False
        state = self._state
        state.rooms[host] -= self._ways.needs[way]
        state.closed[host] = False
        if state.seats[host, way]:
            state.seats[host, way] -= 1
        else:
            state.seats[host] = self._filler.patterns(state.rooms[host][None])[1][0]
        return True

    def _seat_by_patterns(self, kinds: Sequence[UnitClass]) -> None:
        """Hosts are taken in their order, so a partition fills one rack before the next."""
        for kind in kinds:
            self._deadline.check()
            units, ways = self._unseated(kind), self._ways.of(self._guest_of[kind])
            seats = self._state.seats[:, ways] * self._fleet.mask(kind.hosts)[:, None]
            for host, way in np.argwhere(seats).tolist() if units else ():
                while (
                    units
                    and self._state.seats[host, ways[way]]
                    and self._put(units[-1], host, ways[way])
                ):
                    units.pop()
                if not units:
                    break
        for kind in kinds:
            for unit in self._unseated(kind):
                self._seat_at_least_loss(unit, np.flatnonzero(self._fleet.mask(kind.hosts)))

    def _seat_at_least_loss(self, unit: int, hosts: Indexes) -> bool:
        self._deadline.check()
        ways = self._ways.of(self._guest_of[self._kind_of[unit]])
        losses = self._losses(self._state, hosts, ways).ravel()
        choices = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()].tolist()
        return any(
            self._put(unit, int(hosts[n // len(ways)]), ways[n % len(ways)]) for n in choices
        )

    def _losses(self, state: _State, hosts: Indexes, ways: Sequence[int]) -> Floats:
        """By host and way, how much less the host can hold in all, once it has taken that way."""
        rooms, now = state.rooms[hosts], self._filler.values(state.rooms[hosts])
        now = np.where(state.closed[hosts], np.maximum(now, 1) + _OPENING, now)
        then = np.column_stack([self._filler.values(rooms - self._ways.needs[way]) for way in ways])
        losses: Floats = now[:, None] - then + _OFF_PATTERN * (state.seats[hosts][:, ways] <= 0)
        return losses.round(6)

    def _seat_together(self, units: Sequence[int], domains: Domains) -> None:
        before = self._state.copy()
        for domain in self._best_domains(units, domains) if units else ():
            self._layout.checkpoint()
            hosts = domains.hosts_in(domain)
            masks = (self._fleet.mask(self._kind_of[unit].hosts)[hosts] for unit in units)
            if all(
                self._seat_at_least_loss(u, hosts[mask])
                for u, mask in zip(units, masks, strict=True)
            ):
                return
            self._layout.roll_back()
            self._state = before.copy()

    def _best_domains(self, units: Sequence[int], domains: Domains) -> list[int]:
        """By what the units would spoil in each, which is tried in all domains at once."""
        state, total = self._state.copy(), np.zeros(domains.outside)
        for kind, alike in groupby(units, self._kind_of.__getitem__):
            ways, everywhere = self._ways.of(self._guest_of[kind]), np.arange(len(state.rooms))
            losses = self._losses(state, everywhere, ways)
            losses[~self._fleet.mask(kind.hosts)] = np.inf
            for _ in alike:
                self._deadline.check()
                least = losses.min(axis=1)
                ranked = np.lexsort((least, domains.array))
                hosts = ranked[np.searchsorted(domains.array[ranked], np.arange(domains.outside))]
                total += least[hosts]
                hosts = hosts[np.isfinite(least[hosts])]
                taken = np.array(ways)[losses[hosts].argmin(axis=1)]
                state.rooms[hosts] -= self._ways.needs[taken]
                state.seats[hosts, taken] -= 1
                state.closed[hosts] = False
                losses[hosts] = self._losses(state, hosts, ways)
        best = np.argsort(total.round(5), kind="stable")[:_DOMAINS_TRIED].tolist()
        return [domain for domain in best if np.isfinite(total[domain])]


def _parts_by_kind(landings: Landings) -> dict[UnitClass, _Parts]:
    """Of the kinds whose unit is one guest, of one cell or two."""
    sequencer, servers_of = landings.sequencer, landings.instance.servers_of
    parts = {
        kind: tuple(sequencer.amounts.parts(sequencer.boots[boots[0]].guest))
        for kind, boots in landings.boots_of.items()
        if len(boots) == len(servers_of[kind.units[0]]) == 1
    }
    return {kind: own for kind, own in parts.items() if 0 < len(own) <= 2 and all(map(any, own))}


def _ways(guests: Sequence[_Parts], step: Indexes) -> Ways:
    pairs = [(*own, (0,) * len(step))[:2] for own in guests]
    ways = [(n, way) for n, pair in enumerate(pairs) for way in dict.fromkeys([pair, pair[::-1]])]
    return Ways(np.array([n for n, _ in ways]), np.array([way for _, way in ways]) // step)


def _rooms(landings: Landings) -> Indexes:
    hosts, amounts = landings.instance.fleet.hosts, landings.sequencer.amounts
    rooms = np.zeros((len(hosts), 2, len(amounts.resources)), np.intp)
    for host, cells in enumerate(landings.cells):
        if cells and len(cells.rooms) > 2:
            raise TooMany
        if cells and hosts[host].enabled:
            rooms[host, : len(cells.rooms)] = amounts.rooms(cells)
    return rooms
