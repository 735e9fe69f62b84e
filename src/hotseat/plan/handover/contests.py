"""Finds each slot that changes hands, and chooses between a wait and a release."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hotseat.address import Address
from hotseat.plan.graph import Action, Node, Succession, deferred_around
from hotseat.plan.handover.holders import Held, Holders, slots_in
from hotseat.plan.handover.releases import Release, Releases
from hotseat.plan.handover.scarcity import Shortage, shortages
from hotseat.plan.order import Order
from hotseat.resources.holdings import FREE, ITSELF, Holding, Slot
from hotseat.resources.record import Record


class Contest(NamedTuple):
    """Something must be let go of before the resource at `address` is made or updated."""

    address: Address
    held: Held
    why: str


@dataclass(slots=True)
class Handovers:
    holders: Holders
    contests: list[Contest] = field(default_factory=list)
    stranded: list[tuple[Held, Record]] = field(default_factory=list)
    """What stays, needs a record that goes, and can move to another only by being changed."""
    shortages: list[Shortage] = field(default_factory=list)
    unordered: list[tuple[Node, Node]] = field(default_factory=list)
    """Each would have to wait for the second, which waits for it."""

    def releases(self, nodes: Mapping[Address, Node]) -> Releases:
        holders, releases = self.holders, Releases(self.holders, nodes)
        for address, held, why in self.contests:
            releases.before[address] += releases.let_go(held, why, address)
        for node in nodes.values():
            old = node.record
            if old is None or node.action is Action.KEEP or old.region != holders.region:
                continue
            if node.replaces and node.succession is Succession.DELETE_FIRST:
                why = node.why_deleted_first
                releases.before[node.address].append(releases.delete(old, why, node.address))
            elif old.token not in holders.going:
                dropped = holders.given_up.get(old.token, ())
                in_order = (one for one in holders.standing.get(old.token, ()) if one in dropped)
                slots = [slot for holding in in_order for slot in slots_in(holding)]
                releases.before[node.address] += releases.clear(old, slots, besides_own=True)
        return releases

    def is_undecided(self, node: Node) -> bool:
        """Whether only its real values will tell whom it takes something from."""
        taken = (holding.slot for holding in self.holders.taking.get(node.address, ()))
        return bool(self.holders.standing) and any(slot and not slot.is_certain for slot in taken)

    def late_releases(
        self, node: Node, properties: Mapping[str, object], nodes: Mapping[Address, Node]
    ) -> Sequence[Release]:
        """Now that they are known. Only what the plan shows as giving something up does so."""
        holders, releases = self.holders, Releases(self.holders, nodes)
        found = [
            release
            for holding in holders.asked_by(node, properties)
            for held in (holders.before.matching(holding.slot) if holding.slot else ())
            if held.record.token != node.planned.token and holders.gives_up(held)
            for release in releases.let_go(held, f"{node.address} takes {holders.words(held)}")
        ]
        return releases.in_order(found)


def find_handovers(holders: Holders, nodes: Mapping[Address, Node], order: Order) -> Handovers:
    """It adds to the nodes' `after` where it is enough that one waits for another."""
    return _Finder(holders, nodes, order).find()


class _Finder:
    def __init__(self, holders: Holders, nodes: Mapping[Address, Node], order: Order) -> None:
        self._holders, self._nodes, self._order = holders, nodes, order
        self._found = Handovers(holders)

    def find(self) -> Handovers:
        taken = [
            (self._nodes[address], holding)
            for address, holdings in self._holders.taking.items()
            for holding in holdings
        ]
        # Waits that are needed come before those that only spare an interruption.
        for node, holding in taken if self._holders.standing else ():
            self._await_providers(node, holding.needs)
        self._name_before_drawing(taken)
        for node, holding in taken if self._holders.standing else ():
            self._contest(node, holding)
        self._found.shortages = list(shortages(self._holders, self._nodes))
        for shortage in self._found.shortages:
            self._free_addresses(shortage)
        for record in self._holders.going.values():
            if record.token not in self._holders.retained:
                self._move_users_off(record)
        return self._found

    def _await_providers(self, node: Node, needs: Sequence[Slot]) -> None:
        for need in (need for need in needs if need.what != ITSELF):
            for (record, holding), further in self._holders.provided_after.matching(need):
                is_taken = holding in self._holders.taking.get(record.address, ())
                if is_taken and (provider := self._nodes[record.address]) is not node:
                    is_ordered = self._order.put_after(node, [provider])
                    if node.record and not is_ordered:
                        self._found.unordered.append((node, provider))
                self._await_providers(node, further)

    def _name_before_drawing(self, taken: Sequence[tuple[Node, Holding]]) -> None:
        """Or the cloud might hand out the very address that another asks for, or wants back."""
        naming, returning, drawing = (
            defaultdict[Hashable, dict[Node, None]](dict) for _ in range(3)
        )
        for node, holding in taken:
            if slot := holding.slot:
                had_one = self._holders.is_released(node.planned.token) or bool(
                    node.record and node.record.released
                )
                rank = naming if slot.value is not FREE else returning if had_one else drawing
                rank[slot[:2]][node] = None
        for later, earlier in ((returning, naming), (drawing, naming), (drawing, returning)):
            for scope in [scope for scope in later if scope in earlier]:
                for node in later[scope]:
                    self._order.put_after(node, [one for one in earlier[scope] if one is not node])

    def _contest(self, node: Node, holding: Holding) -> None:
        if (slot := holding.slot) is None:
            return
        holders, contests = self._holders, self._found.contests
        if slot.value is FREE:
            why = f"{node.address} might otherwise get an address in it"
            for held in (one for need in holding.needs for one in holders.before.matching(need)):
                token = held.record.token
                if token in holders.going and token not in holders.retained:
                    contests.append(Contest(node.address, held, why))
            return
        for held in self._rivals(node, slot):
            record, other = held.record, self._nodes.get(held.record.address)
            is_own = record is node.record
            if is_own or holders.gives_up(held) or (record.token, held.holding) in holders.unasked:
                if holding.is_shared and record.token in holders.retained:
                    continue
                if is_own or not self._waits_for_update(node, held, other):
                    taker = "its successor" if is_own else node.address
                    what = "it" if held.holding.can_release else holders.words(held)
                    contests.append(Contest(node.address, held, f"{taker} takes {what}"))
            elif undecided := deferred_around(record.address, self._nodes):
                self._order.put_after(node, [undecided])

    def _free_addresses(self, shortage: Shortage) -> None:
        """A replacement gets the room of its predecessor, and any other that of what just goes."""
        why = f"{shortage.subnet.record.address} has no address to spare"
        by_address = defaultdict(list)
        for held in shortage.leaving:
            if held.record.token not in self._holders.retained:
                by_address[held.record.address].append(held)
        own = {node: by_address.pop(node.address, []) for node in dict.fromkeys(shortage.drawing)}
        others = [held for rest in by_address.values() for held in rest]
        for node, earlier in own.items():
            # An update gives up its own addresses by itself.
            for held in (earlier if node.replaces else []) if earlier else others:
                self._found.contests.append(Contest(node.address, held, why))

    def _rivals(self, node: Node, slot: Slot) -> Iterator[Held]:
        """A slot that is not known yet is left to `late_releases`, unless that could surprise."""
        holders, old = self._holders, node.record
        if slot.is_certain:
            rivals = holders.before.matching(slot)
        elif old and (node.is_server or any(holders.users_of(holders.slots_of(old)))):
            own = holders.standing.get(old.token, ())
            rivals = [Held(old, one) for one in own if one.slot and one.slot.may_match(slot)]
        else:
            rivals = []
        return (held for held in rivals if held.record.token != node.planned.token)

    def _waits_for_update(self, node: Node, held: Held, holder: Node | None) -> bool:
        """The holder then moves straight from the one to the other, with no interruption."""
        record = held.record
        if holder is None or holder.record is not record or holder.replaces:
            return False
        # One that asks for whichever is free would keep what it has.
        asked = (one.slot for one in self._holders.taking.get(holder.address, ()))
        may_keep = any(slot and slot.value is FREE for slot in asked)
        if may_keep or (record.token, held.holding) in self._holders.unasked:
            return False
        return self._order.put_after(node, [holder])

    def _move_users_off(self, going: Record) -> None:
        holders, why = self._holders, f"it depends on {going.address}, which goes"
        for user in holders.users_of(holders.slots_of(going)):
            if user.record.token in holders.going or holders.gives_up(user):
                continue
            # A mere reference moves to another object with no gap.
            if user.holding.can_release and user.holding.slot:
                self._found.contests.append(Contest(user.record.address, user, why))
            else:
                self._found.stranded.append((user, going))
        for holding in holders.standing.get(going.token, ()):
            if holding.is_shared and holding.slot:
                self._set_again(holding.slot, going)

    def _set_again(self, slot: Slot, going: Record) -> None:
        """One holder of a shared slot undoes it for all when it goes."""
        for other in self._holders.before.matching(slot):
            if other.holding.can_release and not self._holders.gives_up(other):
                why = f"{going.address} sets the same, and goes"
                self._found.contests.append(Contest(other.record.address, other, why))
