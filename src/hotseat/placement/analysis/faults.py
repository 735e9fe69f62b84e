"""What is wrong with where servers stand, in parts that can be mended one at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import TypeAlias

from hotseat.placement.analysis.board import Board, members_of
from hotseat.placement.model import Allowed, Apart, Exclusive, Rule, Together


@dataclass(frozen=True, slots=True)
class Fault:
    servers: Sequence[str]
    """Those whose moving would help, the likeliest first."""
    needed: int
    """At least this many of them must move."""

    @property
    def size(self) -> tuple[int, int]:
        return self.needed, len(self.servers)


Probe: TypeAlias = Callable[[], Fault | None]
"""Looks at one place on a board. No step makes a new fault, so no other needs looking at."""


def on_hosts(board: Board, keys: Iterable[str], hosts: Collection[str]) -> list[Probe]:
    """To evacuate, count it as a fault of each server that it stands on one of the hosts."""
    return [partial(_misplaced, board, key, hosts.__contains__) for key in keys]


def broken(board: Board) -> list[Probe]:
    """Every breach of a hard rule or of a host's size."""
    probes: list[Probe] = [partial(_overfilled, board, host) for host in board.hosts]
    for rule in board.problem.rules:
        probes += _probes(board, rule)
    return [probe for probe in probes if probe()]


def fewest_moves(probes: Iterable[Probe]) -> int:
    """A lower bound: faults that have no server in common need moves of their own."""
    counted: set[str] = set()
    total = 0
    for fault in sorted(filter(None, (probe() for probe in probes)), key=lambda f: -f.needed):
        if counted.isdisjoint(fault.servers):
            counted.update(fault.servers)
            total += fault.needed
    return total


def _probes(board: Board, rule: Rule) -> Iterator[Probe]:
    if isinstance(rule, Together | Apart) and rule.soft:
        return

    def is_barred(host: str) -> bool:
        if isinstance(rule, Allowed):
            return host not in rule.hosts
        return board.domain(host, rule.level) is None

    for member in members_of(rule):
        barred = (key for key in member if is_barred(board.where[key]))
        yield from (partial(_misplaced, board, key, is_barred) for key in barred)
    if isinstance(rule, Together):
        yield partial(_scattered, board, rule)
    elif isinstance(rule, Apart):
        yield from (partial(_crowded, board, rule, domain) for domain in board.tallies[rule])
    elif isinstance(rule, Exclusive):
        yield from (partial(_shared, board, rule, domain) for domain in board.tallies[rule])


def _misplaced(board: Board, key: str, is_barred: Callable[[str], bool]) -> Fault | None:
    return Fault([key], 1) if is_barred(board.where[key]) else None


def _overfilled(board: Board, name: str) -> Fault | None:
    host, demand = board.hosts[name], board.demand
    faults = []
    for resource, load in board.load[name].items():
        askers = [key for key in board.occupants(name) if demand[key].get(resource)]
        askers.sort(key=lambda key: (-demand[key][resource], key))
        sizes = [demand[key][resource] for key in askers]
        excess = load - host.capacity.get(resource, 0)
        if askers and excess > 0:
            too_little = sum(freed < excess for freed in accumulate(sizes))
            faults.append(Fault(askers, min(too_little + 1, len(askers))))
        elif too_large := sum(size > host.total.get(resource, 0) for size in sizes):
            faults.append(Fault(askers[:too_large], too_large))
    servers = list(dict.fromkeys(key for fault in faults for key in fault.servers))
    return Fault(servers, max(fault.needed for fault in faults)) if faults else None


def _scattered(board: Board, rule: Together) -> Fault | None:
    parts = [members[0] for members in board.tallies[rule].values()]
    return _all_but_largest(parts, 1)


def _crowded(board: Board, rule: Apart, domain: str) -> Fault | None:
    return _all_but_largest(list(board.tallies[rule].get(domain, {}).values()), rule.limit)


def _shared(board: Board, rule: Exclusive, domain: str) -> Fault | None:
    tenants = board.tallies[rule].get(domain, {}).get(0)
    if not tenants:
        return None
    if board.is_used_by_others(domain, rule.level):
        return Fault(sorted(tenants), len(tenants))
    outsiders = set(board.occupants(domain, rule.level)) - board.tenants[rule.name]
    return _all_but_largest([outsiders, tenants], 1) if outsiders else None


def _all_but_largest(parts: list[set[str]], may_stay: int) -> Fault | None:
    if len(parts) <= may_stay:
        return None
    ordered = sorted(map(sorted, parts), key=lambda part: (-len(part), part))[::-1]
    return Fault([key for part in ordered for key in part], sum(map(len, ordered[:-may_stay])))
