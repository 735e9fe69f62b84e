"""How many more servers of one kind the hosts take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from hotseat.placement.analysis.board import Board
from hotseat.placement.model import Allowed, Amounts, Origin, Problem, Server
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Guest


@dataclass(frozen=True, slots=True)
class Newcomer:
    demand: Amounts
    guest: Guest | None
    hosts: frozenset[str]
    """Those that its flavor allows."""


def room_for(problem: Problem, newcomers: Sequence[Newcomer]) -> list[dict[str, int]]:
    """For each kind, if it alone were booted: how many each host takes, where that is any."""
    keys, origin = [f"\0{number}" for number in range(len(newcomers))], Origin("")
    probes = list(zip(keys, newcomers, strict=True))
    servers = [Server(key, one.demand, origin, guest=one.guest) for key, one in probes]
    rules = [Allowed(one.hosts, [key], origin, "its flavor") for key, one in probes]
    board = Board(
        replace(problem, servers=[*problem.servers, *servers], rules=[*problem.rules, *rules])
    )
    return [_within_pools(board, one.demand, _by_host(board, key, one)) for key, one in probes]


def _by_host(board: Board, key: str, newcomer: Newcomer) -> dict[str, int]:
    @cache
    def landing(cells: Cells, guest: Guest, most: int) -> int:
        for count in range(most):
            if not (claim := cells.land(guest)):
                return count
            cells = cells.after(claim)
        return most

    found = {}
    for name, host in board.hosts.items():
        if board.admits(key, name):
            asked = ((resource, amount) for resource, amount in newcomer.demand.items() if amount)
            slots = min(
                ((host.capacity[r] - board.load[name][r]) // n for r, n in asked), default=0
            )
            cells, guest = board.cells(name), newcomer.guest
            found[name] = landing(cells, guest, slots) if cells and guest else slots
    return found


def _within_pools(board: Board, demand: Amounts, by_host: Mapping[str, int]) -> dict[str, int]:
    found = dict(by_host)
    for pool in board.problem.pools:
        if amount := demand.get(pool.resource):
            drawn = (board.demand[key] for host in pool.hosts for key in board.occupants(host))
            left = max(pool.capacity - sum(d.get(pool.resource, 0) for d in drawn), 0) // amount
            for host in sorted(pool.hosts & found.keys()):
                found[host] = min(found[host], left)
                left -= found[host]
    return {host: count for host, count in found.items() if count}
