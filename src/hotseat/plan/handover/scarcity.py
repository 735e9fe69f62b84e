"""Finds the stack's subnets that have too few addresses for old and new together, or at all."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hotseat.address import Address
from hotseat.plan.graph import Node
from hotseat.plan.handover.holders import Held, Holders
from hotseat.resources.holdings import ALL, FREE, Holding, Slot, Stock

_UNSEEN = 3
"""Addresses that the cloud may use itself, as for DHCP."""


@dataclass(frozen=True, slots=True)
class Shortage:
    subnet: Held
    size: int
    needed: int
    """In the end."""
    drawing: list[Node]
    leaving: list[Held]


def shortages(holders: Holders, nodes: Mapping[Address, Node]) -> Iterator[Shortage]:
    drawing: defaultdict[tuple[Address, Slot], list[Node]] = defaultdict(list)
    subnets: dict[Address, Held] = {}
    for address, holdings in holders.taking.items():
        for holding in holdings:
            if subnet := _only_source(holders, holding):
                assert holding.slot is not None
                subnets[subnet.record.address] = subnet
                drawing[subnet.record.address, holding.slot._replace(value=ALL)].append(
                    nodes[address]
                )
    for (at, addresses), takers in drawing.items():
        stock = subnets[at].holding.stock or Stock(())
        staying = _within(stock, holders.after.matching(addresses))
        leaving = list(filter(holders.gives_up, _within(stock, holders.before.matching(addresses))))
        needed = len(staying) + len(takers)
        peak = needed + len(leaving) - _spared_by_rolls(takers, nodes)
        if needed > stock.size or (leaving and peak > stock.size - _UNSEEN):
            yield Shortage(subnets[at], stock.size, needed, takers, leaving)


def _only_source(holders: Holders, holding: Holding) -> Held | None:
    if holding.slot is None or holding.slot.value is not FREE:
        return None
    sources = [source for need in holding.needs for source in holders.after.matching(need)]
    return sources[0] if len(sources) == 1 and sources[0].holding.stock else None


def _within(stock: Stock, held: list[Held]) -> list[Held]:
    return [one for one in held if one.holding.slot and stock.has(one.holding.slot.value)]


def _spared_by_rolls(takers: list[Node], nodes: Mapping[Address, Node]) -> int:
    """A roll deletes each batch's old resources before it makes the next."""
    spared, members = 0, defaultdict[Address, Counter[Address]](Counter)
    for node in (taker for taker in takers if taker.replaces):
        for member in node.address.lineage():
            if (group := nodes.get(member.parent)) and group.roster and group.roster.rolling:
                members[member.parent][member] += 1
                break
    for address, counts in members.items():
        pace = (roster := nodes[address].roster) and roster.rolling
        spared += sum(sorted(counts.values(), reverse=True)[pace.batch_size if pace else 0 :])
    return spared
