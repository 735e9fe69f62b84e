"""Finds where and in which order a plan can be carried out, or proves that it cannot."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hotseat.address import ROOT, Address
from hotseat.diagnostics import Problems
from hotseat.placement.model import Answer, Infeasible, Placed, Undecided
from hotseat.placement.wording import counted
from hotseat.plan.evaluate.regions import qualified
from hotseat.plan.graph import Node
from hotseat.plan.handover.refusals import report_blocked
from hotseat.plan.handover.releases import Release
from hotseat.plan.planner import Plan
from hotseat.plan.schedule.batches import Batch, Roll, batches_of, find_rolls
from hotseat.plan.schedule.capacity import Capacities, Capacity
from hotseat.plan.schedule.fixes import with_parameters
from hotseat.plan.schedule.nova_choices import NovaChoices
from hotseat.plan.schedule.nova_hints import NovaHints
from hotseat.plan.schedule.quota import fit_quotas, warn_of_quotas
from hotseat.plan.schedule.transition import Preferences, Transition
from hotseat.resources.record import Record


@dataclass(frozen=True, slots=True)
class Schedule:
    plan: Plan
    """A copy of the plan, whose seats have hosts, with the moves and deletions that room needs."""
    answer: Answer
    seconds: float
    batches: Mapping[Node, Sequence[Batch]] = field(default_factory=dict)
    """For each group that changes."""
    releases: Mapping[Address, Sequence[Release]] = field(default_factory=dict)
    """What lets go, or is deleted, before the resource at each address is made or updated.

    Those of the root come before all else.
    """
    removes_first: bool = False
    """What is removed goes before anything is made, since the quota has no room for both."""
    hints: Mapping[Node, NovaHints] = field(default_factory=dict)
    """Where hosts cannot be named: what to tell the cloud's own scheduler about each server."""
    choices: Mapping[str | None, NovaChoices] = field(default_factory=dict)
    """For each region whose hosts can be named, if some servers are left to that scheduler."""
    has_wishes: bool = False
    boot_order: Mapping[str, Sequence[Address]] = field(default_factory=dict)
    """For each host with new servers that are bound to its cells, all its new servers.

    The hosts of other regions are `qualified`.
    """
    refused_in: str | None = None
    """The region of which the answer speaks, unless the plan is placed."""


@dataclass(frozen=True, slots=True)
class _Placement:
    """Of one region's servers."""

    answer: Answer
    removes_first: bool = False
    in_the_way: Mapping[Node, Sequence[Record]] = field(default_factory=dict)
    hints: Mapping[Node, NovaHints] = field(default_factory=dict)
    choices: NovaChoices | None = None
    has_wishes: bool = False
    boot_order: Mapping[str, Sequence[Address]] = field(default_factory=dict)


def make_schedule(
    plan: Plan, capacities: Capacities, preferences: Preferences, problems: Problems
) -> Schedule:
    """What is only presumed about the cloud is never the reason for a refusal."""
    found = Problems()
    schedule = _schedule(plan, capacities, preferences, found, with_wishes=True)
    if schedule.has_wishes and not isinstance(schedule.answer, Placed):
        found = Problems()
        schedule = _schedule(plan, capacities, preferences, found, with_wishes=False)
    found.rewrite(plan.context.view.secrets.redact)
    problems.merge(found)
    return schedule


def _schedule(
    plan: Plan,
    capacities: Capacities,
    preferences: Preferences,
    problems: Problems,
    *,
    with_wishes: bool,
) -> Schedule:
    began, plan = time.perf_counter(), plan.copy()
    rolls = find_rolls(plan.nodes)
    preferences = replace(preferences, time_limit=preferences.time_limit / len(plan.parts))
    placed: dict[str | None, _Placement] = {}
    for region in plan.parts:
        part, capacity = plan.in_region(region), capacities[region]
        found = placed[region] = _place(part, capacity, rolls, preferences, problems, with_wishes)
        if not isinstance(found.answer, Placed):
            refusal, seconds = _refusal(found.answer, plan, region), time.perf_counter() - began
            return Schedule(plan, refusal, seconds, has_wishes=found.has_wishes, refused_in=region)
        warn_of_quotas(part, rolls, capacity, problems)
    removes_first = any(one.removes_first for one in placed.values())
    # These come first, since a member that is deleted early is out of service in its batch.
    releases = defaultdict[Address, list[Release]](list)
    for region, one in placed.items():
        before = _releases(plan.in_region(region), one.in_the_way, removes_first, problems)
        for address, own in before.items():
            releases[address] += own
    batches, seconds = batches_of(plan.nodes, rolls), time.perf_counter() - began
    return Schedule(
        plan,
        _together([one.answer for one in placed.values() if isinstance(one.answer, Placed)]),
        seconds,
        batches,
        dict(releases),
        removes_first,
        {node: hints for one in placed.values() for node, hints in one.hints.items()},
        {region: one.choices for region, one in placed.items() if one.choices},
        any(one.has_wishes for one in placed.values()),
        {
            qualified(region, host): order
            for region, one in placed.items()
            for host, order in one.boot_order.items()
        },
    )


def _place(
    plan: Plan,
    capacity: Capacity,
    rolls: Sequence[Roll],
    preferences: Preferences,
    problems: Problems,
    with_wishes: bool,
) -> _Placement:
    refusal, removes_first = fit_quotas(plan, rolls, capacity.inventory.quotas, capacity.quota_used)
    if refusal:
        return _Placement(refusal)
    if not capacity.inventory.hosts:
        from hotseat.plan.schedule.without_hosts import place_without_hosts

        answer, hints = place_without_hosts(plan, capacity, problems, preferences.time_limit)
        return _Placement(answer, removes_first, hints=hints)
    if not plan.seats:
        return _Placement(Placed({}), removes_first)
    if preferences.keeps_promise:
        own = plan.request.stack_id
        built = [seat for seat in capacity.seats if seat.server_id or seat.stack_id == own]
        pins = {str(seat.address): seat.host for seat in capacity.promised if seat.host}
        capacity, preferences = replace(capacity, seats=built), replace(preferences, pin=pins)
    transition = Transition(plan, capacity, rolls, preferences, problems)
    answer = transition.find(with_wishes=with_wishes)
    if isinstance(answer, Infeasible) and (more := capacity.inventory.unidentified):
        answer = Undecided(f"{answer.reason}; but Nova does not tell of {counted(more, 'host')}")
    return _Placement(
        answer,
        removes_first,
        transition.in_the_way,
        choices=transition.choices_for_nova(),
        has_wishes=transition.has_wishes,
        boot_order=transition.keep_boot_order() if isinstance(answer, Placed) else {},
    )


def _refusal(answer: Infeasible | Undecided, plan: Plan, region: str | None) -> Answer:
    if isinstance(answer, Infeasible):
        redact = plan.context.view.secrets.redact
        fixes = [redact(fix) for fix in with_parameters(answer, plan)]
        answer = replace(answer, reason=redact(answer.reason), fixes=fixes, fewer={})
    return replace(answer, reason=f"in the region {region}, {answer.reason}") if region else answer


def _together(answers: Sequence[Placed]) -> Placed:
    if len(answers) == 1:
        return answers[0]
    return Placed(
        {key: host for one in answers for key, host in one.hosts.items()},
        sum(one.hosts_opened for one in answers),
        sum(one.lower_bound for one in answers),
        {key: claim for one in answers for key, claim in one.claims.items()},
    )


def _releases(
    plan: Plan,
    in_the_way: Mapping[Node, Sequence[Record]],
    removes_first: bool,
    problems: Problems,
) -> Mapping[Address, Sequence[Release]]:
    """Those of the plan, and those that want of room or of quota adds."""
    nodes, handovers = plan.lookups.nodes, plan.parts[plan.lookups.region].handovers
    releases, holders = handovers.releases(nodes), handovers.holders
    for node, records in in_the_way.items():
        why = "there is no room for old and new together"
        releases.before[node.address] += [releases.delete(r, why, node.address) for r in records]
    for record in plan.removed if removes_first else ():
        if record.token not in holders.retained:
            releases.before[ROOT] += releases.clear(
                record, holders.slots_of(record), "goes first for want of quota"
            )
    releases.finish()
    if not (plan.rollback or plan.request.sizes):
        report_blocked(releases, nodes, problems)
    return dict(releases.before)
