"""Deals units out like cards: the most constrained first, each to the best host for it.

Hard rules are kept. Capacity is not, where no open host has room; repair sees to that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.counting import shares, slots
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Floats, Mask, how_many
from hotseat.placement.solver.instance import ALONE, Kind, Tenant, Tie
from hotseat.placement.solver.layout import Layout
from hotseat.placement.solver.opening import Opening

# A host's score is its room, from 0 to 1, less these. Each outweighs all those above it.
_NOT_PREFERRED = 2.0**2
_OVERLOADED = 2.0**4
_CLOSED = 2.0**6
_SOFT_TOLL = 2.0**10
_HOPELESS = 2.0**32


class Dealer:
    """Deals for one tenant, and opens a host only where a rule asks for it."""

    def __init__(
        self,
        layout: Layout,
        opening: Opening,
        tenant: Tenant,
        objective: Objective,
        deadline: Deadline,
    ) -> None:
        self._layout, self._opening, self._tenant = layout, opening, tenant
        self._deadline = deadline
        self._fleet, self._scale = layout.instance.fleet, layout.instance.scale
        # To spread, room counts as a part of its host. To pack, all hosts should fill up at once.
        whole = self._fleet.capacity
        if objective is Objective.PACK:
            whole = np.broadcast_to(whole.max(axis=1, keepdims=True), whole.shape)
        self._rate: Floats = 1 / np.maximum(whole, 1)

    def deal(self, kinds: Sequence[Kind], *, closed: Mask | None = None) -> list[Kind]:
        """Seat the units that each kind lists; return the kinds of those that no host would have.

        `closed` are the hosts that may be opened: by default, all that the tenant could.
        """
        self._open = self._opening.opened(self._tenant)
        self._closed = self._opening.available(self._tenant) if closed is None else closed.copy()
        self._entry = np.where(self._open, 0, np.where(self._closed, -_CLOSED, -np.inf))
        ordered = self._in_order(kinds)
        self._waiting: dict[Tie, list[Kind]] = {}
        for kind in ordered:
            for tie in dict(kind.ties):
                if tie.together:
                    self._waiting.setdefault(tie, []).append(kind)
        return [kind for kind in ordered if not self._deal_kind(kind)]

    def _in_order(self, kinds: Sequence[Kind]) -> list[Kind]:
        sizes = (np.array([kind.demand for kind in kinds]) / self._scale).sum(axis=1).tolist()
        choice = {
            hosts: how_many(self._fleet.mask(hosts) & self._open)
            for hosts in {kind.hosts for kind in kinds}
        }
        most = max(max(choice.values()), 1)
        groups: dict[Tie, int] = {}

        def urgency(kind: Kind, size: float) -> tuple[float, ...]:
            bond = max((tie for tie, _ in kind.ties if tie.together), key=_size, default=None)
            return (
                kind.prefer is None,
                choice[kind.hosts] * 2 > most,
                -bond.size if bond else 0,
                groups.setdefault(bond, len(groups)) if bond else 0,
                not any(tie.soft for tie, _ in kind.ties),
                choice[kind.hosts] * 4 // (most + 1),
                -size,
            )

        keys = list(map(urgency, kinds, sizes))
        return [kinds[index] for index in sorted(range(len(kinds)), key=keys.__getitem__)]

    def _deal_kind(self, kind: Kind) -> bool:
        self._deadline.check()
        layout, demand = self._layout, kind.demand[:, None]
        soft = [(tie, member) for tie, member in kind.ties if tie.soft]
        # A soft rule yields to room, so it must not draw units to a host that has none.
        overloaded = _HOPELESS if soft else _OVERLOADED
        weight = kind.demand / self._scale
        rate = self._rate * (weight / (weight.sum() or 1))[:, None]
        left = layout.room - demand
        scores = np.add.reduce(left * rate)
        scores += self._entry
        scores -= overloaded * (np.minimum.reduce(left) < 0)
        scores[~self._fleet.mask(kind.hosts)] = -np.inf
        if kind.prefer is not None:
            scores[kind.prefer] += _NOT_PREFERRED
        for tie, _ in kind.ties:
            if tie.together and not tie.soft:
                scores -= self._bond_penalty(tie)
        if len(kind.units) > 1:
            drop, fitting = np.add.reduce(demand * rate), slots(kind.demand, layout.room)

        tolls = _Tolls(self, kind, soft) if soft else None
        for dealt, unit in enumerate(kind.units, 1):
            while True:
                host = int((scores - tolls.by_host if tolls else scores).argmax())
                if scores[host] == -np.inf:
                    return False
                objection = layout.put(unit, host)
                if objection is None:
                    break
                scores[objection.hosts_in(objection.of[host])] = -np.inf
            if not self._open[host]:
                self._open_host(host)
                scores[host] += _CLOSED
            if dealt < len(kind.units):
                fitting[host] -= 1
                scores[host] -= drop[host] + (overloaded if fitting[host] == 0 else 0)
                if tolls:
                    tolls.update(host, kind.units[dealt:])
        for tie in dict(kind.ties):
            if tie.together:
                self._waiting[tie].remove(kind)
        return True

    def _open_host(self, host: int) -> None:
        self._opening.open(self._tenant, host)
        self._open[host], self._closed[host], self._entry[host] = True, False, 0

    def _bond_penalty(self, tie: Tie) -> Floats:
        """Keep to the tie's domain; or, if it has none yet, choose one that could hold it all."""
        if held := self._layout.rulebook.tallies[tie].members:
            return np.where(tie.domains.array == next(iter(held)), 0, np.inf)
        return _HOPELESS * self._shortfall(tie, self._waiting[tie])[tie.domains.array]

    def _shortfall(self, tie: Tie, kinds: Sequence[Kind]) -> Floats:
        """By domain, the part of the kinds that it has no room for; closed hosts lose ties."""
        room = self._layout.room
        shortfall = 1 - shares(self._fleet, kinds, tie.domains, room, self._open)
        if self._closed.any() and shortfall.min() > 0:
            at_best = 1 - shares(self._fleet, kinds, tie.domains, room, self._open | self._closed)
            return at_best + shortfall / 1024
        return shortfall


class _Tolls:
    """What the soft ties of a kind charge for the next unit, on each host."""

    def __init__(self, dealer: Dealer, kind: Kind, ties: Sequence[tuple[Tie, int]]) -> None:
        self._dealer, self._kind, self._ties = dealer, kind, ties
        self._tallies = dealer._layout.rulebook.tallies
        self._by_tie = [self._by_domain(tie, member, kind.units) for tie, member in ties]
        self.by_host = self._sum()

    def update(self, host: int, waiting: list[int]) -> None:
        for index, (tie, member) in enumerate(self._ties):
            tolls, domain = self._by_tie[index], tie.domains.of[host]
            if tie.together:
                if tolls[domain]:
                    self._by_tie[index] = self._by_domain(tie, member, waiting)
            else:
                tolls[domain] = self._tallies[tie].toll(domain) if member == ALONE else 0
        self.by_host = self._sum()

    def _by_domain(self, tie: Tie, member: int, waiting: list[int]) -> Floats:
        tally = self._tallies[tie]
        tolls = np.zeros(tie.domains.outside + 1)
        if tie.together:
            rest = [replace(self._kind, units=waiting), *self._dealer._waiting[tie][1:]]
            tolls += 1 + self._dealer._shortfall(tie, rest) * 64
        for domain in [*tally.members, tie.domains.outside]:
            tolls[domain] = 0 if tally.touches.get((member, domain)) else tally.toll(domain)
        return tolls

    def _sum(self) -> Floats:
        pairs = zip(self._ties, self._by_tie, strict=True)
        total: Floats = np.add.reduce([tolls[tie.domains.array] for (tie, _), tolls in pairs])
        return _SOFT_TOLL * total


def _size(tie: Tie) -> int:
    return tie.size
