"""Refuses a plan whose end state cannot exist, or cannot be reached in any order."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

from hotseat.address import Address
from hotseat.clouds.interface import DEPENDENTS
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Problems
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.goal import CurrentState
from hotseat.plan.graph import Node, deferred_around
from hotseat.plan.handover.contests import Handovers
from hotseat.plan.handover.holders import Held
from hotseat.plan.handover.releases import Releases
from hotseat.resources.holdings import FREE, ITSELF, Block, Holding, Slot, itself
from hotseat.resources.outsiders import Outsider, Outsiders
from hotseat.resources.record import Record
from hotseat.resources.registry import is_plug_in
from hotseat.resources.slots import as_needed
from hotseat.template.values import Unknown


class Refusals:
    def __init__(
        self, handovers: Handovers, state: CurrentState, lookups: StackLookups, problems: Problems
    ) -> None:
        self._handovers, self._holders, self._state = handovers, handovers.holders, state
        self._nodes: Mapping[Address, Node] = lookups.nodes
        self._problems, self._said = problems, set[object]()
        catalog = lookups.catalog
        self._outsiders = Outsiders(catalog.existing, catalog.search)

    def report(self, releases: Releases) -> None:
        holders = self._holders
        for address, holdings in holders.taking.items():
            for holding in holdings:
                taken = Held(self._nodes[address].planned, holding)
                self._check_sole_holder(taken)
                self._check_needs(taken)
        self.report_deletions()
        for record in self._state.records:
            if dropped := holders.given_up.get(record.token):
                self._check_unused(record, filter(None, (one.slot for one in dropped)))
        for shortage in self._handovers.shortages:
            if shortage.needed > shortage.size:
                subnet = self._nodes[shortage.subnet.record.address]
                counts = f"{shortage.size} addresses, and {shortage.needed} are needed"
                message = f"{subnet.address} has {counts}"
                self._problems.error(subnet.source.locate(["cidr"]), message)
        report_blocked(releases, self._nodes, self._problems)
        for node, provider in self._handovers.unordered:
            if node.lets_go:
                message = f"{node.address} must wait for {provider.address}, which waits for it"
                self._problems.error(
                    node.source.location,
                    message,
                    "drop the `depends_on` that leads from the second to the first",
                )

    def report_deletions(self, *, of_outsiders: bool = True) -> None:
        for token, record in self._holders.going.items():
            if token not in self._holders.retained:
                self._check_unused(record, self._holders.slots_of(record), of_outsiders)

    def _check_sole_holder(self, taken: Held) -> None:
        record, holding = taken
        if (slot := holding.slot) is None or slot.value is FREE or holding.is_shared:
            return
        if (
            sum(
                other.record is record
                for other in self._holders.after.matching(slot)
                if other.holding.slot == slot
            )
            > 1
        ):
            self._refuse(
                taken, f"asks for {self._holders.words(taken)} twice", key=[record.token, slot]
            )
        had = {held.record.token for held in self._holders.before.matching(slot)}
        for other in self._holders.after.matching(slot):
            own, rival = record.token, other.record.token
            is_same = isinstance(slot.value, Block) or other.holding.slot == slot
            if (
                rival == own
                or not is_same
                or {own, rival} <= had
                or deferred_around(other.record.address, self._nodes)
            ):
                continue
            if rival in self._holders.retained:
                message = f"the retained {other.record.address} keeps"
            elif rival in had:
                message = f"{other.record.address} holds and keeps"
            else:
                message = f"{other.record.address} asks for too"
            self._refuse(
                taken, f"asks for {self._holders.words(taken)}, which {message}", key={own, rival}
            )
            return
        if not had and slot.is_certain:
            for outsider in filter(self._is_foreign, self._outsiders.holding(slot)):
                what = self._holders.words(taken)
                message = f"asks for {what}, which {outsider} holds outside this stack"
                self._refuse(taken, message, hint=outsider.hint)
                return

    def _check_needs(self, taken: Held) -> None:
        # The cloud gives an address of whichever family it has a subnet for.
        needs = [
            need
            for need in taken.holding.needs
            if not (isinstance(need.value, Block) and need.value.prefixlen == 0)
        ]
        if missing := self._first_missing(needs, taken.holding.via):
            what = self._whose(missing, taken)
            self._refuse(taken, f"needs {what}, which the stack would not have")

    def _first_missing(self, needs: Iterable[Slot], via: Slot | None) -> Slot | None:
        holders = self._holders
        for need in needs:
            if need.what == ITSELF:
                if need.scope in self._deleted_ids:
                    return need
            elif providers := holders.provided_after.matching(need):
                if via and via.what == need.what and not self._may_be_provided(need, via):
                    return Slot(f"{need.what} to {{}}", need.scope, holders.name_of(via.value))
                missing = [self._first_missing(further, via) for _, further in providers]
                if all(missing):
                    return missing[0]
            elif self._is_stacks_to_provide(need):
                return need
        return None

    def _may_be_provided(self, need: Slot, via: Slot) -> bool:
        wanted, provided = need._replace(value=via.value), self._holders.provided_after
        may_be = provided.matching(wanted) or any(provided.perhaps_matching(wanted))
        return bool(may_be) or not wanted.is_certain

    def _is_stacks_to_provide(self, need: Slot) -> bool:
        """It has provided it so far, or makes the object on which it would be."""
        if not need.is_certain or any(self._holders.provided_after.perhaps_matching(need)):
            return False
        if self._has_unknown_parts:
            return False
        return isinstance(need.scope, Unknown) or bool(self._holders.provided_before.matching(need))

    def _whose(self, need: Slot, taken: Held) -> str:
        owner = self._holders.words(taken, itself(need.scope))
        return (
            owner
            if need.what == ITSELF
            else f"{self._holders.words(taken, as_needed(need))} on {owner}"
        )

    def _check_unused(
        self, holder: Record, slots: Iterable[Slot], of_outsiders: bool = True
    ) -> None:
        """What is outside the stack, or retained, cannot be made to let go."""
        holders = self._holders
        for slot in slots:
            users = [
                f"the retained {user.record.address}"
                for user in (holders.users_of([slot]) if holders.retained else ())
                if user.record.token in holders.retained and _pins(user.holding, slot)
            ]
            if of_outsiders:
                users += map(str, filter(self._is_foreign, self._outsiders.needing(slot)))
            if of_outsiders and slot == itself(holder.physical_id):
                held = self._state.unsettled.get(holder.token, {}).get(DEPENDENTS, ())
                outsiders = dict.fromkeys(Outsider(kind, (one,)) for kind, one in held)
                users += map(str, filter(self._is_foreign, outsiders))
            if users:
                node = self._nodes.get(holder.address)
                fate = "go" if holder.token in holders.going else "change"
                more = f", and {len(users) - 3} more" * (len(users) > 3)
                message = f"{holder.address} cannot {fate} while it is used by "
                location = node.source.location if node else None
                self._problems.error(location, message + ", ".join(users[:3]) + more)
                return

    def _is_foreign(self, outsider: Outsider) -> bool:
        # The stack may attach its volume to someone else's server.
        if outsider.kind is Kind.SERVER and any(self._holders.users_of([itself(outsider.ids[0])])):
            return False
        return outsider.kind not in self._kinds_in_doubt and self._own_ids.isdisjoint(outsider.ids)

    def _refuse(
        self, taken: Held, message: str, *, hint: str | None = None, key: Iterable[Hashable] = ()
    ) -> None:
        node, holding = self._nodes[taken.record.address], taken.holding
        names = [name for name in holding.properties if name in node.planned.properties]
        location = node.source.locate(names[:1])
        # A group's members are written once, and a clash has two sides.
        keys = {(location, holding.slot and holding.slot.what), frozenset(key) or location}
        if self._said.isdisjoint(keys):
            self._problems.error(location, f"{node.address} {message}", hint)
        self._said |= keys

    @cached_property
    def _deleted_ids(self) -> set[object]:
        holders = self._holders
        deleted = (r for token, r in holders.going.items() if token not in holders.retained)
        return {s.scope for record in deleted for s in holders.slots_of(record) if s.what == ITSELF}

    @cached_property
    def _own_ids(self) -> set[str]:
        missing = {token for token, drift in self._state.drifts.items() if drift.missing}
        standing = (r for r in self._state.records if r.token not in missing or len(r.parts) > 1)
        parts = (part for record in standing for part in record.parts.values())
        return {part.id for part in parts if part.id}

    @cached_property
    def _kinds_in_doubt(self) -> set[str]:
        """An object whose id was never recorded may be the one that an interrupted run made."""
        parts = (part for record in self._state.records for part in record.parts.values())
        return {part.kind for part in parts if part.id is None}

    @cached_property
    def _has_unknown_parts(self) -> bool:
        """A plug-in need not declare what it provides."""
        return any(node.deferred or is_plug_in(node.planned.type) for node in self._nodes.values())


def report_blocked(releases: Releases, nodes: Mapping[Address, Node], problems: Problems) -> None:
    for held, why in {pair[0].record.token: pair for pair in releases.blocked}.values():
        address = held.record.address
        location = nodes[address].source.location if address in nodes else None
        message = f"{address} would have to let go of {releases.holders.words(held)}"
        problems.error(
            location,
            f"{message}, since {why}; only its deletion does that",
            f"take {address} out in one update, and put it back in the next",
        )


def _pins(holding: Holding, slot: Slot) -> bool:
    """The cloud itself undoes the rest, as it frees a floating IP whose port is deleted."""
    is_direct = any(need.matches(slot) for need in holding.needs)
    return is_direct and (isinstance(slot.value, Block) or not holding.can_release)
