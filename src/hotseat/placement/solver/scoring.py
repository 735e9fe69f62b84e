"""How good each host is for the next unit of a kind."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.counting import shares
from hotseat.placement.solver.fleet import Floats, Indexes, Mask
from hotseat.placement.solver.instance import ALONE, Kind, Tie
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

    def __init__(self, layout: Layout, kinds: Sequence[Kind], opened: Mask, closed: Mask) -> None:
        """`kinds` are in the order in which they will be dealt."""
        self.layout, self.opened, self._closed = layout, opened, closed.copy()
        self._fleet = fleet = layout.instance.fleet
        self.entry = np.where(opened, 0, np.where(closed, -_CLOSED, -np.inf))
        self.entry -= fleet.round_the_racks * 2.0**-40
        # To spread, room counts as a part of its host. To pack, all hosts should fill up at once.
        packing = layout.objective is Objective.PACK
        whole = fleet.largest[:, None] if packing else np.maximum(fleet.capacity, 1)
        self._rate: Floats = np.ones_like(fleet.free) / whole
        self._waiting: dict[Tie, dict[Kind, None]] = {}
        """By `Together`, its kinds that have yet to be dealt."""
        for kind in kinds:
            for tie, _ in kind.ties:
                if tie.together:
                    self._waiting.setdefault(tie, {})[kind] = None

    def sheet(self, kind: Kind) -> "Sheet":
        for tie, _ in kind.ties:
            if tie.together:
                del self._waiting[tie][kind]
        # Each resource counts for as much as the kind needs of it.
        weight = kind.demand / self.layout.instance.scale
        return Sheet(self, kind, self._rate * (weight / (sum(weight.tolist()) or 1))[:, None])

    def open(self, host: int) -> None:
        self.opened[host], self._closed[host] = True, False
        self.entry[host] += _CLOSED

    def bond_penalty(self, tie: Tie, kind: Kind) -> Floats:
        """By host: keep to the domain of a hard `Together`, or choose one that holds it all."""
        domains = tie.domains
        if held := self.layout.rulebook.tallies[tie].members:
            return np.where(domains.array == next(iter(held)), 0, np.inf)
        # Repair cannot move the units out again, so a domain with room to spare is best.
        spare = np.minimum.reduce(self.layout.room * self._rate) * self.opened
        spare = domains.total(spare) / (domains.total(self.opened) + 1)
        penalty: Floats = _HOPELESS * self.shortfall(tie, kind) - 2 * spare
        return penalty[domains.array]

    def shortfall(self, tie: Tie, kind: Kind) -> Floats:
        """By domain, the part of a `Together` that it has no room for, from this kind on."""
        kinds, room = [kind, *self._waiting[tie]], self.layout.room
        lacking = 1 - shares(self._fleet, kinds, tie.domains, room, self.opened)
        if lacking.min() == 0 or not self._closed.any() or tie in self.layout.rulebook.pliant:
            return lacking
        at_best = shares(self._fleet, kinds, tie.domains, room, self.opened | self._closed)
        return 1 - at_best + lacking / 1024


class Sheet:
    """The scores for one kind, kept up to date as its units are seated."""

    def __init__(self, scorer: Scorer, kind: Kind, rate: Floats) -> None:
        layout = scorer.layout
        self._scorer, self._kind, self._rate = scorer, kind, rate
        self._soft = [(tie, member) for tie, member in kind.ties if tie.soft]
        # A soft rule yields to room, so it must not draw units to a host that has none.
        firm = any(tie not in layout.rulebook.pliant for tie, _ in self._soft)
        self._overloaded = _HOPELESS if firm else _OVERLOADED

        left = layout.room - kind.demand[:, None]
        self._full = np.minimum.reduce(left) < 0
        left *= rate
        scores = np.add.reduce(left)
        scores += scorer.entry
        scores -= self._full * self._overloaded
        if kind.prefer is not None:
            scores[kind.prefer] += _PREFERRED
        for tie, _ in kind.ties:
            if tie.together and not tie.soft:
                scores -= scorer.bond_penalty(tie, kind)
        self._scores = np.where(layout.instance.fleet.mask(kind.hosts), scores, -np.inf)
        self._tolls = [self._tolls_of(tie, member, kind) for tie, member in self._soft]
        self._drop: Floats | None = None
        self._draw_near()

    def best(self) -> int | None:
        scores = self._scores
        for (tie, _), tolls in zip(self._soft, self._tolls, strict=True):
            pliant = tie in self._scorer.layout.rulebook.pliant
            scores = scores - (tolls * (_PLIANT_TOLL if pliant else _FIRM_TOLL))[tie.domains.array]
        host = int(scores.argmax())
        return None if scores.item(host) == -np.inf else host

    def strike(self, hosts: Indexes) -> None:
        self._scores[hosts] = -np.inf

    def opened(self, host: int) -> None:
        self._scorer.open(host)
        self._scores[host] += _CLOSED

    def seated(self, host: int, dealt: int) -> None:
        """The host has taken the last of so many units, and there are more to come."""
        layout, kind = self._scorer.layout, self._kind
        if self._drop is None:
            self._drop = np.add.reduce(self._rate * kind.demand[:, None])
        self._scores[host] -= self._drop[host]
        if dealt == 1:
            self._draw_near()
        if not self._full[host] and not layout.has_room(kind, host):
            self._full[host] = True
            self._scores[host] -= self._overloaded
        for index, (tie, member) in enumerate(self._soft):
            tolls, domain = self._tolls[index], tie.domains.of[host]
            if not tie.together:
                tolls[domain] = layout.rulebook.tallies[tie].toll(domain) if member == ALONE else 0
            elif self._full[host]:
                rest = replace(kind, units=kind.units[dealt:])
                self._tolls[index] = self._tolls_of(tie, member, rest)
            else:
                tolls[domain] = 0

    def _draw_near(self) -> None:
        """A member of an `Apart` takes no second seat in a domain that it touches already."""
        for tie, member in self._kind.ties:
            if member != ALONE and not tie.together and not tie.soft:
                for domain in self._scorer.layout.rulebook.tallies[tie].touches.get(member, ()):
                    self._scores[tie.domains.hosts_in(domain)] += _FAMILIAR

    def _tolls_of(self, tie: Tie, member: int, waiting: Kind) -> Floats:
        """By domain, what a soft tie charges for the next unit."""
        tally = self._scorer.layout.rulebook.tallies[tie]
        tolls = np.zeros(tie.domains.outside + 1)
        if tie.together:
            tolls += 1 + _GRADES * self._scorer.shortfall(tie, waiting)
        for domain in [*tally.members, tie.domains.outside]:
            tolls[domain] = 0 if domain in tally.touches.get(member, ()) else tally.toll(domain)
        return tolls
