"""Orders that no template states: what Heat infers, and that in which things are deleted."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from hotseat.address import Address
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.graph import Action, Node
from hotseat.resources.record import Record


def infer_dependencies(nodes: Sequence[Node], lookups: StackLookups) -> None:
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
    if not providers:
        return
    order = _Order(lookups)
    for node in usable:
        labels = node.type.awaits(node.planned.properties, lookups)
        for provider in dict.fromkeys(p for label in labels for p in providers.get(label, ())):
            if provider is node or provider.address in node.after:
                continue
            if order.allows(node, provider):
                if not node.held:
                    node.planned.needs.append(provider.address)
                if provider.action is not Action.KEEP:
                    node.after = [*node.after, provider.address]
                order.added(node, provider)


class _Order:
    """Tells whether one more dependency would close a cycle. An inferred one then gives way."""

    def __init__(self, lookups: StackLookups) -> None:
        self._nodes = lookups.nodes
        self._inferred: defaultdict[Address, list[Address]] = defaultdict(list)
        self._upstream: dict[Node, set[Address]] = {}

    def allows(self, node: Node, provider: Node) -> bool:
        if provider not in self._upstream:
            self._upstream[provider] = self._all_before(provider)
        before = self._upstream[provider]
        if any(address in before for address in node.address.lineage()):
            return False
        # Members of a group may be built in batches, so none may wait for another.
        for member in node.address.lineage():
            group = self._nodes.get(member.parent)
            if group and group.roster and provider.address.within(group.address):
                paced = group.roster.creating or group.roster.rolling
                return not paced or provider.address.within(member)
        return True

    def added(self, node: Node, provider: Node) -> None:
        self._inferred[node.address].append(provider.address)
        self._upstream.pop(node, None)
        for other, before in list(self._upstream.items()):
            if node.address in before:
                del self._upstream[other]

    def _all_before(self, node: Node) -> set[Address]:
        """What must be done before this node is."""
        found: set[Address] = set()
        pending = [node.address]
        while pending:
            current = self._nodes[pending.pop()]
            waits = [*current.planned.needs, *self._inferred.get(current.address, ())]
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
    return _without_cycles(first)


def _without_cycles(first: dict[Hashable, list[Hashable]]) -> dict[Hashable, list[Hashable]]:
    """Records from different updates can need each other; the edge that closes a ring is cut."""
    ordered: dict[Hashable, list[Hashable]] = {}
    entered: set[Hashable] = set()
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
