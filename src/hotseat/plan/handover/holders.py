"""Who holds what before a plan, who takes what in it, and who holds what afterwards."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hotseat.address import Address
from hotseat.copying import shallow_copy
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.goal import CurrentState
from hotseat.plan.graph import Action, Node
from hotseat.plan.handover.index import SlotIndex
from hotseat.plan.handover.lookups import RecordLookups
from hotseat.resources.base import Effect
from hotseat.resources.holdings import ALL, FREE, Holding, Slot, itself
from hotseat.resources.record import Record
from hotseat.template.secrecy import HIDDEN
from hotseat.template.values import Unknown


class Held(NamedTuple):
    record: Record
    holding: Holding


class Provided(NamedTuple):
    """A slot that a holding has or provides, with what else that takes."""

    by: Held
    needs: tuple[Slot, ...] = ()


class Holders:
    """It refers to no node, so it serves every copy of the plan."""

    def __init__(
        self,
        nodes: Sequence[Node],
        removed: Sequence[Record],
        state: CurrentState,
        lookups: StackLookups,
        released: Mapping[str, Collection[Holding]],
    ) -> None:
        """`released` has, by token, what an earlier round found that must be let go of."""
        self._released, self.region = released, lookups.region
        replaced = [n.record for n in nodes if n.record and n.replaces and n.certain]
        self.going = {record.token: record for record in (*removed, *replaced)}
        """By token, the records that the plan is sure to give up."""
        retaining = {r.address for r in self.going.values() if r.deletion_policy == "Retain"}
        self.retained = {
            token
            for token, record in (self.going.items() if retaining else ())
            if record.deletion_policy == "Retain"
            or not retaining.isdisjoint(record.address.parent.lineage())
        }
        """Those of them whose objects stay in the cloud."""
        self.standing: dict[str, list[Holding]] = {}
        """By token, for the records that have an object."""
        self.before, self.after = SlotIndex[Held](), SlotIndex[Held]()
        self.provided_before, self.provided_after = SlotIndex[Held](), SlotIndex[Provided]()
        self._users, self._relying = SlotIndex[Held](), SlotIndex[Slot]()
        self.taking: dict[Address, list[Holding]] = {}
        self.given_up: dict[str, set[Holding]] = {}
        """By token, what a record that stays, or may stay, no longer has afterwards."""
        self.unasked: set[tuple[str, Holding]] = set()
        """What an update keeps only since it asks for whichever is free."""
        changing = [n for n in nodes if n.action is not Action.KEEP and not n.deferred]
        self._planned = RecordLookups((node.planned for node in nodes if changing), lookups)
        earlier = RecordLookups(state.records if changing or removed else (), lookups)
        self.record_of = earlier.lookup
        if changing or removed:
            self._read_standing(state, earlier)
            self._read_planned(changing, state)

    def asked_by(self, node: Node, properties: Mapping[str, object]) -> list[Holding]:
        asked = _bare(node.planned, properties)
        return [] if node.planned.external else list(node.type.holdings(asked, self._planned))

    def is_released(self, token: str) -> bool:
        return token in self._released

    def gives_up(self, held: Held) -> bool:
        token = held.record.token
        return token in self.going or held.holding in self.given_up.get(token, ())

    def words(self, held: Held, slot: Slot | None = None) -> str:
        """For a plan or a refusal: the holding's own slot, or else this one that it needs."""
        record, holding = held
        is_secret = not set(record.hidden).isdisjoint(holding.properties)
        slot = slot or holding.slot or holding.needs[0]
        scope = self.name_of(slot.scope, is_secret=is_secret)
        return slot.what.format(HIDDEN if is_secret else slot.value, of=scope)

    def name_of(self, scope: Hashable, *, is_secret: bool = False) -> str:
        """An object's address, if it is the stack's."""
        scope = scope[0] if isinstance(scope, tuple) else scope
        if isinstance(scope, Unknown):
            return scope.id_of or "that is not known yet"
        if record := self.record_of(scope):
            return record.address
        return HIDDEN if is_secret else str(scope)

    def slots_of(self, record: Record) -> Iterator[Slot]:
        """All that goes when its object is deleted."""
        if record.token in self.standing:
            if type_of(record).owns_object:
                yield itself(record.physical_id)
            for holding in self.standing[record.token]:
                yield from slots_in(holding)
                yield from filter(None, [holding.takes_along])

    def taken_along_by(self, record: Record) -> Iterator[Record]:
        for holding in self.standing.get(record.token, ()):
            if holding.takes_along and (other := self.record_of(holding.takes_along.scope)):
                yield other

    def users_of(self, slots: Iterable[Slot]) -> Iterator[Held]:
        """What needs one of these, or something that is provided only as long as they stand."""
        for slot in slots:
            yield from self._users.matching(slot)
            yield from self.users_of(self._relying.matching(slot))

    def _read_standing(self, state: CurrentState, lookups: RecordLookups) -> None:
        for record in state.records:
            drift = state.drifts.get(record.token)
            if record.external or record.is_empty or (drift and drift.missing):
                continue
            resource_type, seen = type_of(record), record
            if found := state.unsettled.get(record.token):
                seen = shallow_copy(record)
                seen.attributes = record.attributes | {"show": found}
            holdings = list(resource_type.holdings(seen, lookups))
            if record.attempted is not None:
                holdings += resource_type.holdings(_bare(record, record.attempted), lookups)
            self.standing[record.token] = [h for h in dict.fromkeys(holdings) if not _is_free(h)]
            for holding in self.standing[record.token]:
                self._note_standing(Held(record, holding))

    def _note_standing(self, held: Held) -> None:
        holding = held.holding
        if holding.slot:
            self.before.add(holding.slot, held)
        for slot in slots_in(holding):
            self.provided_before.add(slot, held)
        for need in holding.needs:
            self._users.add(need, held)
        for provision in holding.provisions:
            for need in provision.needs:
                self._relying.add(need, provision.slot)

    def _read_planned(self, changing: Sequence[Node], state: CurrentState) -> None:
        accounted_for = set(self.going) - self.retained
        for node in changing:
            planned, old = node.planned, node.record
            taking = self.asked_by(node, planned.properties)
            if old and node.replaces and old.token not in self.going:
                accounted_for.add(old.token)
                self._keep(old, _changed(node, old), taking)
            had = node.revives or (None if node.replaces else old)
            kept: list[Holding] = []
            if had and not had.never_created:
                kept, taking = self._keep(had, _changed(node, had), taking)
            accounted_for.add(planned.token)
            if taking:
                self.taking[node.address] = taking
            for holding in (*kept, *taking):
                self._note_final(Held(planned, holding))
        for record in state.records:
            if record.token not in accounted_for:
                for holding in self.standing.get(record.token, ()):
                    if not (record.token in self.retained and holding.can_release):
                        self._note_final(Held(record, holding))

    def _keep(
        self, record: Record, changed: set[str], asked: Sequence[Holding]
    ) -> tuple[list[Holding], list[Holding]]:
        """What an update leaves as it is, and what it takes."""
        released = self._released.get(record.token, ())
        changed = changed.union(holding.properties[0] for holding in released)
        taking = [holding for holding in asked if not changed.isdisjoint(holding.properties)]
        # Those that name a value choose first.
        taking.sort(key=_is_free)
        is_settled = not record.released and record.attempted is None
        kept, given_up = [], set()
        for holding in self.standing.get(record.token, ()):
            if changed.isdisjoint(holding.properties):
                kept.append(holding)
                continue
            request = next((one for one in taking if _meets(holding, one)), None)
            is_intact = is_settled and holding not in released
            if request is None or (_is_free(request) and not is_intact):
                given_up.add(holding)
            elif is_intact and (_is_free(request) or set(request.needs) <= set(holding.needs)):
                kept.append(holding._replace(stock=request.stock))
                taking.remove(request)
                if _is_free(request):
                    self.unasked.add((record.token, holding))
        self.given_up[record.token] = given_up
        return kept, taking

    def _note_final(self, held: Held) -> None:
        if (slot := held.holding.slot) and slot.value is not FREE:
            self.after.add(slot, held)
            self.provided_after.add(slot, Provided(held))
        for provision in held.holding.provisions:
            self.provided_after.add(provision.slot, Provided(held, provision.needs))


def slots_in(holding: Holding) -> Iterator[Slot]:
    yield from filter(None, [holding.slot])
    yield from (provision.slot for provision in holding.provisions)


def _bare(record: Record, properties: Mapping[str, object]) -> Record:
    """One that shows only what these properties ask for, and nothing that it has been given."""
    return Record(record.token, record.address, record.type, dict(properties), record.physical_id)


def _changed(node: Node, record: Record) -> set[str]:
    causes = () if record is node.revives else node.causes
    names = {c.property for c in causes if c.property and c.effect is not Effect.NONE}
    return names.union(record.released)


def _is_free(holding: Holding) -> bool:
    return holding.slot is not None and holding.slot.value is FREE


def _meets(holding: Holding, request: Holding) -> bool:
    """Whether what is held already is what is asked for."""
    held, asked = holding.slot, request.slot
    if held is None or asked is None:
        return holding == request
    if held._replace(value=asked.value) != asked:
        return False
    if asked.value is FREE:
        return all(any(need.matches(had) for had in holding.needs) for need in request.needs)
    return asked.value in (ALL, held.value)
