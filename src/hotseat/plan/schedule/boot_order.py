"""Keeps each host's boot order within what a plan's dependencies and batches allow."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import TypeAlias

from hotseat.address import Address
from hotseat.placement.numa.model import Turn
from hotseat.placement.numa.order import can_interleave
from hotseat.plan.graph import Node
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.batches import Batch
from hotseat.resources.signals.waits import Handle, WaitCondition

_Graph: TypeAlias = defaultdict[Hashable, set[Hashable]]
"""What comes before each moment. A node stands for its start, and its address for its end."""


def turns_of(
    nodes: Sequence[Node], guests: Sequence[Node], batches: Mapping[Node, Sequence[Batch]]
) -> dict[Node, Turn]:
    """Guests that the same others wait for share a bit, so a large group stays one kind."""
    graph = _moments(nodes, batches)
    _await_signallers(graph, nodes, guests)
    bits = {guest.address: 1 << number for number, guest in enumerate(guests)}
    before = _gathered(graph, bits)
    sets = list(dict.fromkeys(before[guest] for guest in guests if before[guest]))
    owns = [
        sum(1 << n for n, waited in enumerate(sets) if waited & bits[g.address]) for g in guests
    ]
    classes = {own: 1 << number for number, own in enumerate(dict.fromkeys(filter(None, owns)))}
    afters = {
        waited: sum(bit for own, bit in classes.items() if own >> n & 1)
        for n, waited in enumerate(sets)
    }
    return {
        guest: Turn(classes.get(own, 0), afters.get(before[guest], 0))
        for guest, own in zip(guests, owns, strict=True)
    }


def _moments(nodes: Sequence[Node], batches: Mapping[Node, Sequence[Batch]]) -> _Graph:
    graph: _Graph = defaultdict(set)
    for node in nodes:
        graph[node].update(node.after)
        graph[node.address].add(node)
        for child in node.children:
            graph[child].add(node)
            graph[node.address].add(child.address)
    for group, own in batches.items():
        for number, (earlier, later) in enumerate(pairwise(own)):
            graph[group, number].update(member.address for member in earlier.members)
            graph[group, number].update([(group, number - 1)] if number else [])
            for member in later.members:
                graph[member].add((group, number))
    return graph


def _await_signallers(graph: _Graph, nodes: Sequence[Node], guests: Sequence[Node]) -> None:
    """A wait condition ends only once the servers that were given its handle have booted."""
    handles = {node.address for node in nodes if isinstance(node.type, Handle)}
    for wait in (node for node in nodes if isinstance(node.type, WaitCondition)):
        before = _gathered(
            graph, dict.fromkeys(handles.intersection(wait.after), 1) | {wait.address: 2}
        )
        graph[wait.address].update(guest.address for guest in guests if before[guest] == 1)


def _gathered(graph: _Graph, marks: Mapping[Address, int]) -> dict[Hashable, int]:
    """For each moment, the marks of all ends at or before it."""
    found: dict[Hashable, int] = {}
    for moment in TopologicalSorter(graph).static_order():
        found[moment] = marks.get(moment, 0) if isinstance(moment, Address) else 0
        for earlier in graph.get(moment, ()):
            found[moment] |= found[earlier]
    return found


def by_host(seats: Iterable[Seat]) -> dict[str, list[Seat]]:
    found = defaultdict(list)
    for seat in seats:
        found[str(seat.host)].append(seat)
    return dict(found)


def successions(steps: Sequence[Sequence[Seat]]) -> Iterator[tuple[Seat, Seat]]:
    """Each guest with the one that its host boots next.

    The steps were placed one after another. Where the template has them run in another order, each
    keeps only its own.
    """
    whole = by_host(seat for step in steps for seat in step)
    is_whole = can_interleave([seat.turn for seat in order] for order in whole.values())
    for orders in [whole] if is_whole else map(by_host, steps):
        for order in orders.values():
            yield from pairwise(order)
