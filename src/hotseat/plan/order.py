"""Orders that no template states: what Heat infers, and that in which things are deleted."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from hotseat.address import Address
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.graph import Action, Node
from hotseat.plan.unread import UnreadMembers
from hotseat.resources.record import Record

K = TypeVar("K", bound=Hashable)
_LIMITS = "limits"
"""What counts against a quota waits for what sets one."""


def infer_dependencies(nodes: Sequence[Node], lookups: StackLookups, order: "Order") -> None:
    """Make each node wait for what provides the things that it awaits, at any depth."""
    # A creation that failed on its definition has no properties to go by.
    usable = [
        node
        for node in nodes
        if not (node.deferred or node.planned.external or (node.held and node.planned.is_empty))
    ]
    providers: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in usable:
        for label in node.type.provides(node.planned.properties, lookups):
            providers[label].append(node)
        if node.type.limits(node.planned.properties):
            providers[_LIMITS].append(node)
    if not providers:
        return
    for node in (one for one in usable if one.planned.region == lookups.region):
        labels = node.type.awaits(node.planned.properties, lookups)
        if _LIMITS in providers and node.type.quota(node.planned.properties, lookups):
            labels = [*labels, _LIMITS]
        for provider in dict.fromkeys(p for label in labels for p in providers.get(label, ())):
            if provider is node or provider.address in node.after:
                continue
            if order.allows(node, provider):
                if not node.held:
                    node.planned.needs.append(provider.address)
                if provider.action is not Action.KEEP:
                    node.after = [*node.after, provider.address]
                order.added(node, [provider])


def keep_needs_of(unread: UnreadMembers, nodes: Sequence[Node]) -> None:
    """What an earlier plan inferred about them still holds."""
    for node in nodes:
        if node.record and not node.held:
            node.planned.needs += filter(unread.hold, node.record.needs)


class Order:
    """Tells whether one more dependency would close a cycle. An inferred one then gives way."""

    def __init__(self, nodes: Mapping[Address, Node]) -> None:
        self._nodes = nodes
        self._inferred: defaultdict[Address, list[Address]] = defaultdict(list)
        self._upstream: dict[Node, set[Address]] = {}

    def put_after(self, node: Node, others: Sequence[Node]) -> bool:
        """Have it wait for each of these that it can, in this plan only. True if that is all."""
        waits = {*node.after, *node.planned.needs}
        new = [other for other in others if other.address not in waits]
        allowed = [other for other in new if self.allows(node, other)]
        if allowed:
            node.after = [*node.after, *(other.address for other in allowed)]
            self.added(node, allowed)
        return len(allowed) == len(new)

    def allows(self, node: Node, provider: Node) -> bool:
        if provider not in self._upstream:
            self._upstream[provider] = self._all_before(provider)
        before = self._upstream[provider]
        # Members of a group may be built in batches, so none may wait for another.
        for member in node.address.lineage():
            if member in before or member == provider.address:
                return False
            if self._is_paced(member.parent) and not provider.address.within(member):
                inside = (address.within(member.parent) for address in before)
                if provider.address.within(member.parent) or any(inside):
                    return False
        return True

    def added(self, node: Node, providers: Sequence[Node]) -> None:
        changed = {node.address}
        self._inferred[node.address] += [provider.address for provider in providers]
        for group in filter(self._is_paced, node.address.parent.lineage()):
            # Its later batches wait for them too.
            outside = [one.address for one in providers if not one.address.within(group)]
            self._inferred[group] += outside
            if outside:
                changed.add(group)
        for other, before in list(self._upstream.items()):
            addresses = other.address.lineage() if len(changed) > 1 else [other.address]
            reached = (at for one in before for at in one.lineage()) if len(changed) > 1 else ()
            if node.address in before or not changed.isdisjoint((*addresses, *reached)):
                del self._upstream[other]

    def _is_paced(self, address: Address) -> bool:
        roster = group.roster if (group := self._nodes.get(address)) else None
        return bool(roster and (roster.creating or roster.rolling))

    def _all_before(self, node: Node) -> set[Address]:
        """What must be done before this node is."""
        found: set[Address] = set()
        pending = [node.address]
        while pending:
            current = self._nodes[pending.pop()]
            waits = [*current.planned.needs, *current.after]
            for around in current.address.lineage():
                waits += self._inferred.get(around, ())
            for address in (*waits, *(child.address for child in current.children)):
                if address not in found and address in self._nodes:
                    found.add(address)
                    pending.append(address)
        return found


def deletion_order(records: Iterable[Record]) -> dict[Hashable, list[Hashable]]:
    """For each record's token, what must be done first, in an order that respects that.

    Besides tokens there are gates, which only wait: one for each address that is needed, so that
    a thousand users of a group of a thousand make two thousand edges and not a million.
    """
    doomed = list(records)
    first: dict[Hashable, list[Hashable]] = {record.token: [] for record in doomed}
    for record in doomed:
        for address in record.needs:
            first.setdefault(("users", address), []).append(record.token)
        for address in record.address.parent.lineage():
            first.setdefault(("contents", address), []).append(record.token)
    for record in doomed:
        gates = [("users", address) for address in record.address.lineage()]
        gates.append(("contents", record.address))
        first[record.token] = [gate for gate in gates if gate in first]
    return without_cycles(first)


def without_cycles(first: Mapping[K, Sequence[K]]) -> dict[K, list[K]]:
    """Records from different updates can need each other; the edge that closes a ring is cut."""
    ordered: dict[K, list[K]] = {}
    entered: set[K] = set()
    for start in first:
        path = [] if start in entered else [(start, iter(first[start]))]
        entered.add(start)
        while path:
            key, remaining = path[-1]
            following = next((other for other in remaining if other not in entered), None)
            if following is None:
                path.pop()
                ordered[key] = [other for other in first[key] if other in ordered]
            else:
                entered.add(following)
                path.append((following, iter(first[following])))
    return ordered
