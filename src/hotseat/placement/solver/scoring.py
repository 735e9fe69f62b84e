"""How good each host is for the next unit of a kind."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.counting import shares, slots
from hotseat.placement.solver.fleet import Floats, Indexes, Mask
from hotseat.placement.solver.instance import ALONE, Tie, UnitClass
from hotseat.placement.solver.layout import Layout

# A host's score is its room, from 0 to 1, changed by these. Each outweighs all those above it.
_FAMILIAR = 2.0**1
_PREFERRED = 2.0**2
_PLIANT_TOLL = 2.0**3
_OVERLOADED = 2.0**14
_CLOSED = 2.0**16
_FIRM_TOLL = 2.0**18
_HOPELESS = 2.0**38

_GRADES = 64
"""How finely domains are told apart by the part of a soft `Together` that they could hold."""


class Scorer:
    """What the kinds of one deal have in common: hosts that are open, or could be opened."""

    def __init__(
        self, layout: Layout, kinds: Sequence[UnitClass], opened: Mask, closed: Mask
    ) -> None:
        """`kinds` are in the order in which they will be dealt."""
        self.layout, self.opened, self._closed = layout, opened, closed.copy()
        self._fleet = fleet = layout.instance.fleet
        self.entry = np.where(opened, 0, np.where(closed, -_CLOSED, -inf))
        self.entry -= fleet.round_the_racks * 2.0**-40
        # To spread, room counts as a part of its host. To pack, all hosts should fill up at once.
        packing = layout.objective is Objective.PACK
        whole = fleet.largest[:, None] if packing else np.maximum(fleet.capacity, 1)
        self._rate: Floats = np.ones_like(fleet.free) / whole
        self._last_size = b""
        self._last_rates: tuple[Floats, Floats]
        """Kinds of one size mostly follow each other, and share these."""
        self._waiting: dict[Tie, dict[UnitClass, None]] = {}
        """By `Together`, its kinds that have yet to be dealt."""
        for kind in kinds:
            for tie, _ in kind.ties:
                if tie.together:
                    self._waiting.setdefault(tie, {})[kind] = None

    def sheet(self, kind: UnitClass) -> "Sheet":
        for tie, _ in kind.ties:
            if tie.together:
                del self._waiting[tie][kind]
        if (size := kind.demand.tobytes()) != self._last_size:
            # Each resource counts for as much as the kind needs of it.
            weight = kind.demand / self.layout.instance.scale
            rate = self._rate * (weight / (sum(weight.tolist()) or 1))[:, None]
            self._last_size = size
            self._last_rates = rate, np.add.reduce(rate * kind.demand[:, None])
        return Sheet(self, kind, *self._last_rates)

    def open(self, host: int) -> None:
        self.opened[host], self._closed[host] = True, False
        self.entry[host] += _CLOSED

    def bond_penalty(self, tie: Tie, kind: UnitClass) -> Floats:
        """By host: keep to the domain of a hard `Together`, or choose one that holds it all."""
        domains = tie.domains
        if held := self.layout.rulebook.tallies[tie].members:
            return np.where(domains.array == next(iter(held)), 0, inf)
        # Repair cannot move the units out again, so a domain with room to spare is best.
        spare = np.minimum.reduce(self.layout.room * self._rate) * self.opened
        spare = domains.total(spare) / (domains.total(self.opened) + 1)
        penalty: Floats = _HOPELESS * self.shortfall(tie, kind) - 2 * spare
        return penalty[domains.array]

    def shortfall(self, tie: Tie, kind: UnitClass) -> Floats:
        """By domain, the part of a `Together` that it has no room for, from this kind on.

        Where room on closed hosts counts, a trace is added for having to open them.
        """
        kinds, room = [kind, *self._waiting[tie]], self.layout.room
        lacking = 1 - shares(self._fleet, kinds, tie.domains, room, self.opened)
        if lacking.min() == 0 or not self._closed.any() or tie in self.layout.rulebook.pliant:
            return lacking
        at_best = shares(self._fleet, kinds, tie.domains, room, self.opened | self._closed)
        return 1 - at_best + lacking * (_CLOSED / _HOPELESS)


class Sheet:
    """The scores for one kind, kept up to date as its units are seated."""

    def __init__(self, scorer: Scorer, kind: UnitClass, rate: Floats, drop: Floats) -> None:
        """`rate` scores a host's room, and `drop` is what one unit takes from that score."""
        layout = scorer.layout
        self._scorer, self._kind = scorer, kind
        self._tolls = [_Tolls(scorer, kind, tie, member) for tie, member in kind.ties if tie.soft]
        # A soft rule yields to room, so it must not draw units to a host that has none.
        firm = any(tolls.weight == _FIRM_TOLL for tolls in self._tolls)
        self._overloaded = _HOPELESS if firm else _OVERLOADED

        left = layout.room - kind.demand[:, None]
        full = np.minimum.reduce(left) < 0
        scores = np.add.reduce(left * rate) + scorer.entry - full * self._overloaded
        self._scores = np.where(layout.instance.fleet.mask(kind.hosts), scores, -inf)
        if kind.prefer is not None:
            self._scores[kind.prefer] += _PREFERRED
        self._heed_company()
        if len(kind.units) > 1:
            # A memory view reads and writes one item several times as fast as its array.
            self._slots: Any = slots(kind.demand, layout.room).data
            self._cells: Any = self._scores.data
            self._drop: Any = drop.data

    def best(self) -> int | None:
        scores = self._scores
        for tolls in self._tolls:
            scores = scores - tolls.by_host()
        host = int(scores.argmax())
        return None if scores.item(host) == -inf else host

    def strike(self, hosts: Indexes) -> None:
        self._scores[hosts] = -inf

    def opened(self, host: int) -> None:
        self._scorer.open(host)
        self._scores[host] += _CLOSED

    def seated(self, host: int, dealt: int) -> None:
        """The host has taken the last of so many units, and there are more to come."""
        left = self._slots[host] = self._slots[host] - 1
        self._cells[host] -= self._drop[host] + (self._overloaded if left == 0 else 0)
        if dealt == 1:
            self._heed_company()
        for tolls in self._tolls:
            tolls.seated(host, dealt, full=left == 0)

    def _heed_company(self) -> None:
        """Follow the other units of the same member, in each hard tie."""
        for tie, member in self._kind.ties:
            if member == ALONE or tie.soft or (tie.partitions and self._kind.has_share):
                continue
            if tie.together:
                self._scores -= self._scorer.bond_penalty(tie, self._kind)
                continue
            # A member of an `Apart` takes no second seat in a domain that it touches already.
            for domain in self._scorer.layout.rulebook.tallies[tie].touches.get(member, ()):
                self._scores[tie.domains.hosts_in(domain)] += _FAMILIAR


class _Tolls:
    """What one soft tie charges for the next unit of a kind."""

    def __init__(self, scorer: Scorer, kind: UnitClass, tie: Tie, member: int) -> None:
        rulebook = scorer.layout.rulebook
        self._scorer, self._kind, self._tie, self._member = scorer, kind, tie, member
        self._tally = rulebook.tallies[tie]
        self.weight = _PLIANT_TOLL if tie in rulebook.pliant else _FIRM_TOLL
        self._by_domain = np.zeros(tie.domains.outside + 1)
        self._survey(kind)

    def by_host(self) -> Floats:
        return self._by_domain.take(self._tie.domains.array)

    def seated(self, host: int, dealt: int, *, full: bool) -> None:
        if self._tie.together and full:
            self._survey(replace(self._kind, units=self._kind.units[dealt:]))
        else:
            self._look_up(self._tie.domains.of[host])

    def _survey(self, waiting: UnitClass) -> None:
        if self._tie.together:
            shortfall = self._scorer.shortfall(self._tie, waiting)
            self._by_domain = self.weight * (1 + _GRADES * shortfall)
        for domain in [*self._tally.members, self._tie.domains.outside]:
            self._look_up(domain)

    def _look_up(self, domain: int) -> None:
        paid = domain in self._tally.touches.get(self._member, ())
        self._by_domain[domain] = 0 if paid else self.weight * self._tally.toll(domain)
