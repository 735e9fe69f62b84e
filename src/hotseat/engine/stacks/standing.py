"""Reads what stands of a stack, from the store and from the cloud, for a plan."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from hotseat.address import Address
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.drift import drifts_in, read_surely, unsettled_in
from hotseat.plan.evaluate.secrets import mark_older
from hotseat.plan.goal import CurrentState
from hotseat.plan.graph import Drift
from hotseat.plan.planner import Plan
from hotseat.plan.rules.seats import Seat, spread_domains
from hotseat.plan.schedule.capacity import Capacities
from hotseat.plan.unread import UnreadMembers
from hotseat.resources.record import Record, State
from hotseat.resources.seating import Policy
from hotseat.store.model import Stack
from hotseat.store.store import Store


def members_to_leave(
    store: Store, stack: Stack, sizes: Mapping[Address, int]
) -> UnreadMembers | None:
    """Those of a group that only grows, unless an earlier operation left work undone."""
    scaling = stack.scaling
    if len(sizes) != 1 or not (scaling.only_adds if scaling else stack.operation.has_succeeded):
        return None
    [(address, size)] = sizes.items()
    match store.records_at(stack.id, address):
        case [Record(state=State.COMPLETE, retired=False, data={"members": list(names)})]:
            load = partial(_records_of, store, stack)
            return UnreadMembers(address, names, load) if 0 < len(names) < size else None
    return None


def has_rules_among(unread: UnreadMembers, plan: Plan, capacities: Capacities) -> bool:
    """Whether the members that it has left out would have given the plan other rules."""
    own, inside = plan.request.stack_id, f"{unread.group}/"
    declared = {group.id for group in capacities[None].groups if group.stack_id == own}
    if declared != {group.id for group in plan.parts[None].groups}:
        return True
    stored = {s.token: s.memberships for c in capacities.values() for s in c.seats}
    for seat in plan.seats.values():
        # A member's hint binds the server that it names, too.
        if not set(stored.get(seat.token, ())) <= set(seat.memberships):
            return True
        # Servers that affinity ties together count as one in other rules, named after the first.
        rules = [membership.group_rule for membership in seat.memberships]
        ties = (rule.origin.address for rule in rules if rule.policy is Policy.AFFINITY)
        is_tied = any(not origin.startswith(inside) for origin in ties)
        if is_tied and len(rules) > 1 and seat.address.startswith(inside):
            return True
    return False


def _records_of(store: Store, stack: Stack) -> list[Record]:
    records = store.records(stack.id)
    mark_older(records, stack.hidden_values)
    return records


def records_for_plan(store: Store, stack: Stack, unread: UnreadMembers | None) -> list[Record]:
    return store.records_outside(stack.id, unread.group) if unread else store.records(stack.id)


def current_state(
    stack: Stack, cloud: Cloud, records: Sequence[Record], capacities: Capacities
) -> CurrentState:
    mark_older(records, stack.hidden_values)
    current = {record.token for record in records if not record.retired}
    spread: dict[Seat, list[Hashable]] = {}
    for region, capacity in capacities.items():
        for seat, domains in spread_domains(capacity.inventory, capacity.seats).items():
            spread[seat] = [(region, domain) for domain in domains]
    own = {seat.address: domains for seat, domains in spread.items() if seat.token in current}
    crowd = Counter[Hashable](domain for domains in spread.values() for domain in domains)
    objects = read_surely(cloud, records)
    drifts = drifts_in(objects, records)
    seats = (seat for capacity in capacities.values() for seat in capacity.seats)
    hosts = {seat.token: seat.host for seat in seats if seat.server_id}
    for record in records:
        if record.host and hosts.get(record.token, record.host) != record.host:
            drifts[record.token] = replace(
                drifts.get(record.token, Drift()), host=hosts[record.token]
            )
    unsettled = unsettled_in(objects, records, drifts)
    # Others know a reserved seat by its token, and would count a server with another one twice.
    promised = {s.address: s.token for capacity in capacities.values() for s in capacity.promised}
    return CurrentState(
        records, drifts, stack.parameters, own, crowd, unsettled=unsettled, promised=promised
    )
