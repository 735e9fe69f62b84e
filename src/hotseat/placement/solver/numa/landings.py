"""Whether the units on a host all land in its cells, and in which order."""

from collections import defaultdict
from collections.abc import Iterable

from hotseat.placement.model import Server
from hotseat.placement.numa.model import Claim
from hotseat.placement.numa.order import Boot, Order, Sequencer, can_interleave, in_stages
from hotseat.placement.solver.instance import Instance
from hotseat.placement.solver.layout import Layout

_WORK = 1_000
"""States that the search for one host's order may visit, at the least effort."""


class Landings:
    def __init__(self, instance: Instance, *, is_staged: bool = False) -> None:
        self.instance, self.is_staged = instance, is_staged
        self.cells = instance.fleet.cells
        self.work = _WORK
        boots = {
            kind: [self._boot(s) for s in instance.servers_of[kind.units[0]] if s.guest]
            for kind in instance.kinds
        }
        self.sequencer = Sequencer(boot for own in boots.values() for boot in own)
        numbers = self.sequencer.numbers
        self.boots_of = {kind: tuple(numbers[boot] for boot in own) for kind, own in boots.items()}

    def order(self, host: int, units: Iterable[int]) -> Order:
        if (cells := self.cells[host]) is None:
            return Order([])
        kind_of = self.instance.kind_of
        numbers = (number for unit in units for number in self.boots_of[kind_of[unit]])
        return self.sequencer.order(cells, numbers, self.work)

    def all_land(self, host: int, units: Iterable[int]) -> bool:
        return self.order(host, units).steps is not None

    def claims(self, layout: Layout) -> dict[str, Claim] | None:
        """In each host's order. None if dependencies would have hosts wait for one another."""
        claims: dict[str, Claim] = {}
        turns = []
        for host, units in enumerate(layout.residents):
            alike = defaultdict(list)
            for server in (s for unit in sorted(units) for s in self.instance.servers_of[unit]):
                if server.guest:
                    alike[self.sequencer.numbers[self._boot(server)]].append(server)
            steps = self.order(host, units).steps if alike else []
            assert steps is not None
            booted = [(alike[number].pop(0), claim) for number, claim in steps]
            claims |= {server.key: claim for server, claim in booted}
            turns.append([server.turn for server, _ in booted])
        return claims if can_interleave(turns) else None

    def _boot(self, server: Server) -> Boot:
        assert server.guest
        return Boot(server.guest, in_stages(server.turn) if self.is_staged else server.turn)
