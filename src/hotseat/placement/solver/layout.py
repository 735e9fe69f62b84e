"""A placement in the making. Hard rules always hold in it; hosts may be overloaded."""

from collections.abc import Sequence

import numpy as np

from hotseat.placement.model import Objective
from hotseat.placement.solver.fleet import Domains, Floats, Mask, how_many
from hotseat.placement.solver.instance import Instance, UnitClass
from hotseat.placement.solver.rulebook import FIRM, Rulebook, Tolerance

NOWHERE = -1


class Layout:
    def __init__(self, instance: Instance, objective: Objective) -> None:
        self.instance, self.objective = instance, objective
        self.rulebook = Rulebook(instance, objective)
        self.host_of = [NOWHERE] * len(instance.kind_of)
        self.residents: list[list[int]] = [[] for _ in instance.fleet.hosts]
        self.room: Floats = instance.fleet.free.copy()
        """Negative where a host is overloaded."""
        self._room_of = list(self.room.T)
        self._changed: dict[int, None] = {}
        self._origins: dict[int, int] = {}
        """Where each unit that has moved since the checkpoint was then."""

    def put(self, unit: int, host: int) -> Domains | None:
        """Seat a unit, unless a hard rule objects to the host's domain at the level returned."""
        kind = self.instance.kind_of[unit]
        if objection := self.rulebook.enter(kind, host):
            self.rulebook.leave(kind, host)
        else:
            self._seat(unit, host)
        return objection

    def lift(self, unit: int) -> None:
        self.rulebook.leave(self.instance.kind_of[unit], self.host_of[unit])
        self._unseat(unit)

    def exchange(
        self, moves: Sequence[tuple[int, int]], tolerance: Tolerance = Tolerance.NONE
    ) -> int | None:
        """Make all the (unit, host) moves, or return a unit whose move a rule forbids."""
        kind_of, rulebook = self.instance.kind_of, self.rulebook
        for unit, host in moves:
            if not kind_of[unit].hosts >> host & 1:
                return unit
        cost, culprit = rulebook.cost, None
        for unit, _ in moves:
            rulebook.leave(kind_of[unit], self.host_of[unit])
        for unit, host in moves:
            if rulebook.enter(kind_of[unit], host) and culprit is None:
                culprit = unit
        if culprit is None and rulebook.cost - cost > tolerance:
            culprit = next(u for u, _ in moves if any(tie.soft for tie, _ in kind_of[u].ties))
        for unit, host in moves:
            if culprit is None:
                self._unseat(unit)
                self._seat(unit, host)
            else:
                rulebook.leave(kind_of[unit], host)
                rulebook.enter(kind_of[unit], self.host_of[unit])
        return culprit

    def take_changed(self) -> list[int]:
        """The hosts whose residents have changed since the last call."""
        changed, self._changed = list(self._changed), {}
        return changed

    def checkpoint(self) -> None:
        self._origins.clear()

    def roll_back(self) -> None:
        """Return to the last checkpoint."""
        origins = list(self._origins.items())
        for unit, _ in origins:
            if self.host_of[unit] != NOWHERE:
                self.lift(unit)
        for unit, host in origins:
            if host != NOWHERE:
                self.put(unit, host)
        self.checkpoint()

    def overloaded(self) -> list[int]:
        hosts: list[int] = (np.minimum.reduce(self.room) < 0).nonzero()[0].tolist()
        return hosts

    def has_room(self, kind: UnitClass, host: int) -> bool:
        return bool((kind.demand <= self._room_of[host]).all())

    def occupied(self) -> Mask:
        """The hosts that hold a new unit."""
        return np.array(list(map(bool, self.residents)), bool)

    def hosts_opened(self) -> int:
        return how_many(self.occupied() & self.instance.fleet.empty)

    def rank(self) -> tuple[int, int, int]:
        """The lower the better: firm soft ties, then the hosts opened to pack, then pliant ties."""
        firm, pliant = divmod(self.rulebook.cost, FIRM)
        return firm, self.hosts_opened() if self.objective is Objective.PACK else 0, pliant

    def hosts(self) -> dict[str, str]:
        """The placement, by the names of servers and hosts."""
        names = [host.name for host in self.instance.fleet.hosts]
        seats = zip(self.instance.servers_of, self.host_of, strict=True)
        return {server.key: names[host] for servers, host in seats for server in servers}

    def _seat(self, unit: int, host: int) -> None:
        self._origins.setdefault(unit, NOWHERE)
        self.host_of[unit] = host
        self.residents[host].append(unit)
        self._changed[host] = None
        self._room_of[host] -= self.instance.kind_of[unit].demand

    def _unseat(self, unit: int) -> None:
        host, self.host_of[unit] = self.host_of[unit], NOWHERE
        self._origins.setdefault(unit, host)
        self.residents[host].remove(unit)
        self._changed[host] = None
        self._room_of[host] += self.instance.kind_of[unit].demand
