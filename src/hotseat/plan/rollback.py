"""Plans the undoing of one operation, from the records that stood when it began.

Those records are the truth: each that the operation changed, replaced or deleted gets back the
definition that it had, what the operation made goes, and nothing else is touched. The goal of that
time may never have been reached, or a resource renamed since. So it gives only the order, the
batches, and new values for whatever reads a resource that must be made anew.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import Location
from hotseat.plan import diff
from hotseat.plan.definition import Definition
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.evaluate.records import View, type_of
from hotseat.plan.evaluate.regions import regions_of
from hotseat.plan.evaluate.secrets import EXTERNAL_ID, METADATA, given_secrets
from hotseat.plan.goal import CurrentState
from hotseat.plan.graph import Action, Cause, Node, Source
from hotseat.plan.handover.lookups import RecordLookups
from hotseat.plan.order import deletion_order
from hotseat.resources.base import Effect
from hotseat.resources.container import Container, Roster
from hotseat.resources.record import Record, State, Verb, id_from, token_for
from hotseat.template.secrecy import found_in, scalars
from hotseat.template.values import Unknown, Value, is_known

_OF_A_ROLL = ("members", "spares", "withdrawn")
_NOWHERE = Source(Location(""), Location(""))


class Rollback:
    def __init__(
        self, prior: Sequence[Record], state: CurrentState, lookups: StackLookups, seed: str
    ) -> None:
        self._state, self._lookups, self._seed = state, lookups, seed
        self._now = {record.token: record for record in state.records}
        stood = [record for record in prior if self._stood(record)]
        self._prior = {record.address: record for record in stood if not record.retired}
        self._current = {r.address: r for r in state.records if not r.retired}
        self.kept = {record.token for record in stood}
        """The tokens of what the rollback must leave standing."""
        self.spared = list(self._inseparable())
        """What the operation made, and what the cloud deletes only with something that stood."""
        self.kept |= self._with_what_they_need(self.spared)
        self.restored: list[Record] = []
        """The records of groups and nested stacks that the goal lacks, to be put back as such."""
        self.left_out: set[Address] = set()
        """The goal's resources that did not stand."""
        self._decided: set[Address] = set()
        self._made_anew: dict[str, Address] = {}
        """By the id that they had."""

    def _stood(self, prior: Record) -> bool:
        """Not so a creation that had made nothing, and that the operation took up."""
        if not prior.never_created or isinstance(type_of(prior), Container):
            return True
        return prior.token in self._now and self._now[prior.token].made_in == prior.made_in

    def _inseparable(self) -> Iterator[Record]:
        made = [record for record in self._now.values() if record.token not in self.kept]
        lookups = {
            region: RecordLookups(self._now.values(), self._lookups.in_region(region))
            for region in regions_of(made)
        }
        for record in (r for r in made if type_of(r).is_stateless and r.physical_id):
            standing = lookups[record.region]
            along = (holding.takes_along for holding in type_of(record).holdings(record, standing))
            owners = (standing.lookup(slot.scope) for slot in along if slot)
            if any(not one or one is record or one.token in self.kept for one in owners):
                yield record

    def _with_what_they_need(self, records: Sequence[Record]) -> set[str]:
        pending, tokens = list(records), set()
        while pending:
            if (record := pending.pop()).token not in tokens:
                tokens.add(record.token)
                around = (*record.needs, *record.address.lineage())
                pending += (self._current[at] for at in around if at in self._current)
        return tokens

    def prior_of(self, node: Node) -> Record | None:
        """What stood at the node's address, if the goal can speak for it."""
        prior = self._prior.get(node.address)
        return prior if prior and type_of(prior) is node.type else None

    def pin(self, node: Node, prior: Record, definition: Definition | None) -> Definition:
        """Give the node the definition that it had, with new ids for what is made anew."""

        def renewed(value: Value) -> Value:
            address = self._made_anew.get(value) if isinstance(value, str) else None
            return self._lookups.nodes[address].planned.physical_id if address else value

        properties = _mapped(prior.properties, renewed) if self._made_anew else prior.properties
        parts = {name: prior.properties.get(name) for name in prior.hidden}
        parts |= {METADATA: prior.metadata, EXTERNAL_ID: prior.external and prior.physical_id}
        secrets = {name: found_in(part, given_secrets(prior)) for name, part in parts.items()}
        node.pinned = replace(
            definition or Definition({}),
            properties=properties,
            secrets={name: held for name, held in secrets.items() if held},
            metadata=prior.metadata,
            deletion_policy=prior.deletion_policy,
            external_id=prior.physical_id if prior.external else None,
            checked={node.type.name: properties},
        )
        planned = node.planned
        planned.properties, planned.metadata = properties, prior.metadata
        planned.deletion_policy, planned.hidden = prior.deletion_policy, prior.hidden
        planned.secrets = list(given_secrets(prior))
        planned.type, planned.written_type = prior.type, prior.written_type
        planned.needs, planned.external = list(prior.needs), prior.external
        if prior.external:
            planned.physical_id, planned.attributes = prior.physical_id, prior.attributes
        elif isinstance(node.type, Container):
            planned.physical_id = id_from(planned.token)
        else:
            planned.attributes = node.type.predict(properties)
        return node.pinned

    def roster(self, node: Node, roster: Roster) -> Roster:
        """A group gets back the members that it had."""
        if (prior := self.prior_of(node)) is None:
            return roster
        data = {key: value for key, value in prior.data.items() if key not in _OF_A_ROLL}
        return replace(roster, members=prior.data.get("members", []), data=data, leaving={})

    def decide(self, node: Node, prior: Record) -> bool:
        """Set the node's action. False if nothing is to stand at its address."""
        alive = self._survivor(prior, follows=node.planned.properties != prior.properties)
        self._decided.add(node.address)
        if node.record and any(node.record is one for one in self.spared):
            _hold(node, node.record)
        elif alive is None:
            if prior.verb is Verb.DELETE:
                return False
            diff.decide(node, (), self._state, self._lookups.in_region(prior.region))
            node.follows_change = True
            # An id that the template chooses, as a key pair's is, comes back the same.
            if prior.physical_id not in scalars(prior.properties):
                self._made_anew[str(prior.physical_id)] = node.address
        elif alive.retired:
            diff.revive(node, alive)
        else:
            self._change_back(node, alive, prior)
        return True

    def _survivor(self, prior: Record, *, follows: bool) -> Record | None:
        """Its record now, unless the operation has cost it its object, or one that it `follows`."""
        record = self._now.get(prior.token)
        if record is None or (_is_untouched(record, prior) and not follows):
            return record
        drift = self._state.drifts.get(record.token, diff.NO_DRIFT)
        is_going = diff.is_past_saving(record) and not diff.is_past_saving(prior)
        is_spoilt = record.failed and not prior.failed and type_of(record).is_disposable
        if drift.missing or is_going or (is_spoilt and not record.retired):
            self.kept.discard(prior.token)
            return None
        return None if record.retired and drift.fault else record  # Its successor serves.

    def _change_back(self, node: Node, record: Record, prior: Record) -> None:
        wanted, is_container = node.planned, isinstance(node.type, Container)
        displaced = self._state.displaced.get(record.token, ())
        untouched = _is_untouched(record, prior) and not displaced
        if not is_container and (
            record.never_created or (untouched and wanted.properties == record.properties)
        ):
            _hold(node, record)
            return
        # What the operation changed is changed back in the same way, whatever the old policy says.
        reached = record.attempted or record.properties
        by_operation = {
            cause.property: node.type.effect(str(cause.property), prior.properties, reached)
            for cause in diff.compare(node.type, record, prior.properties)
        }
        lookups = self._lookups.in_region(record.region)
        causes = [
            replace(cause, effect=by_operation[cause.property])
            if by_operation.get(cause.property, Effect.REPLACE) < Effect.REPLACE
            else cause
            for cause in diff.compare(node.type, record, wanted.properties, lookups)
        ]
        if record.external or wanted.external:
            causes = [Cause(Effect.NONE, "external_id")] * (record.external != wanted.external)
        if not untouched:
            causes += [Cause(Effect.UPDATE, note="it is changed back")]
            causes += [*diff.taking_back(record), *displaced]
        for cause in causes if not is_container else ():
            worst = Effect.INTERRUPT if cause.property in by_operation else Effect.UPDATE
            if cause.effect > worst:
                node.waiting = True
                _hold(node, record)
                return
        causes = [replace(c, effect=min(c.effect, Effect.INTERRUPT)) for c in causes]
        node.causes = [*causes, *diff.redescribed(record, wanted)]
        diff.carry_on(node, record)
        # What reads a group must see each member leave and come back, and an address may differ.
        values = [v for name, v in node.planned.attributes.items() if name != "show"]
        node.follows_change = node.follows_change or node.interrupts or not is_known(values)

    def complete(self, roots: Sequence[Node]) -> list[Node]:
        """The goal's nodes, and one for each changed resource that the goal does not have."""
        nodes = {node.address: node for top in roots for node in top.walk()}
        for node in nodes.values():
            node.after = [address for address in node.after if address in nodes]
        others = {r.token: r for at, r in self._prior.items() if at not in self._decided}
        extra = []
        for prior in (
            others[key] for key in reversed(deletion_order(others.values())) if key in others
        ):
            if isinstance(type_of(prior), Container):
                record = self._now.get(prior.token)
                self.restored += [] if record and _is_untouched(record, prior) else [prior]
            elif (own := self._node_for(prior)) and (own.waiting or not own.held):
                needed = (nodes[at] for at in prior.needs if at in nodes)
                own.after = [one.address for one in needed if one.action is not Action.KEEP]
                self._lookups.add(own)
                extra.append(nodes.setdefault(own.address, own))
        return [*roots, *extra]

    def _node_for(self, prior: Record) -> Node | None:
        address = prior.address
        token = token_for(self._seed, address)
        planned = Record(token, address, "", {}, Unknown(address), state=State.COMPLETE)
        planned.region, record = prior.region, self._current.get(address)
        record = record if record and record.region == prior.region else None
        node = Node(address, type_of(prior), _NOWHERE, planned, record)
        self.pin(node, prior, None)
        return node if self.decide(node, prior) else None

    def removed(self, nodes: Sequence[Node]) -> Iterator[Record]:
        """What the operation made, but for what a node carries on or replaces."""
        handled = {node.record.token for node in nodes if node.record}
        for token, record in self._now.items():
            if token not in self.kept and token not in handled:
                yield record


def had_reached(prior: Record, node: Node) -> bool:
    """Whether the resource stood as the goal defines it, as far as a plan can know the values."""
    wanted = node.planned
    return (
        _agrees([wanted.properties, wanted.metadata], [prior.properties, prior.metadata])
        and (wanted.deletion_policy, wanted.external) == (prior.deletion_policy, prior.external)
        and set(node.after) <= set(prior.needs)
    )


def _agrees(wanted: Value, had: Value) -> bool:
    if isinstance(wanted, dict) and isinstance(had, dict):
        return all(_agrees(wanted.get(key), had.get(key)) for key in wanted.keys() | had.keys())
    if isinstance(wanted, list) and isinstance(had, list):
        return len(wanted) == len(had) and all(map(_agrees, wanted, had))
    return isinstance(wanted, Unknown) or bool(wanted == had)


def with_new_ids(pinned: Definition, view: View) -> Definition:
    """A pinned definition, once what it waited for has been made."""

    def known(value: Value) -> Value:
        return view.reference(value.id_of) if isinstance(value, Unknown) and value.id_of else value

    properties: dict[str, Any] = _mapped(pinned.properties, known)
    return replace(pinned, properties=properties, checked=dict.fromkeys(pinned.checked, properties))


def _hold(node: Node, record: Record) -> None:
    node.held, node.planned = True, record


def _is_untouched(record: Record, prior: Record) -> bool:
    fields = ("properties", "attempted", "metadata", "deletion_policy", "external")
    no_worse = record.state is State.COMPLETE or record.verb in (Verb.CREATE, Verb.CHECK)
    same_members = record.data.get("members") == prior.data.get("members")
    return (
        all(getattr(record, name) == getattr(prior, name) for name in fields)
        and not record.retired
        and set(record.released) <= set(prior.released)
        and (no_worse or record.status == prior.status)
        and same_members
    )


def _mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    return [_mapped(item, change) for item in value] if isinstance(value, list) else change(value)
