"""Finds where and in which order a plan can be carried out, or proves that it cannot."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hotseat.address import ROOT, Address
from hotseat.diagnostics import Problems
from hotseat.placement.model import Answer, Infeasible, Placed, Undecided
from hotseat.placement.wording import counted
from hotseat.plan.graph import Node
from hotseat.plan.handover.refusals import report_blocked
from hotseat.plan.handover.releases import Release
from hotseat.plan.planner import Plan
from hotseat.plan.schedule.batches import Batch, batches_of, find_rolls
from hotseat.plan.schedule.capacity import Capacity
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
    choices: NovaChoices | None = None
    """Where hosts can be named, and some servers are still left to that scheduler."""
    has_wishes: bool = False
    boot_order: Mapping[str, Sequence[Address]] = field(default_factory=dict)
    """For each host with new servers that are bound to its cells, all its new servers."""


def make_schedule(
    plan: Plan, capacity: Capacity, preferences: Preferences, problems: Problems
) -> Schedule:
    """What is only presumed about the cloud is never the reason for a refusal."""
    found = Problems()
    schedule = _schedule(plan, capacity, preferences, found, with_wishes=True)
    if schedule.has_wishes and not isinstance(schedule.answer, Placed):
        found = Problems()
        schedule = _schedule(plan, capacity, preferences, found, with_wishes=False)
    found.rewrite(plan.context.view.secrets.redact)
    problems.merge(found)
    return schedule


def _schedule(
    plan: Plan,
    capacity: Capacity,
    preferences: Preferences,
    problems: Problems,
    *,
    with_wishes: bool,
) -> Schedule:
    began, plan = time.perf_counter(), plan.copy()
    rolls = find_rolls(plan.nodes)
    refusal, removes_first = fit_quotas(plan, rolls, capacity.inventory.quotas, capacity.quota_used)
    hints: Mapping[Node, NovaHints] = {}
    in_the_way: Mapping[Node, Sequence[Record]] = {}
    choices, has_wishes, boot_order = None, False, {}
    answer: Answer
    if refusal:
        answer = refusal
    elif not capacity.inventory.hosts:
        from hotseat.plan.schedule.without_hosts import place_without_hosts

        answer, hints = place_without_hosts(plan, capacity, problems, preferences.time_limit)
    elif plan.seats:
        transition = Transition(plan, capacity, rolls, preferences, problems)
        answer, in_the_way = transition.find(with_wishes=with_wishes), transition.in_the_way
        choices, has_wishes = transition.choices_for_nova(), transition.has_wishes
        boot_order = transition.keep_boot_order() if isinstance(answer, Placed) else {}
        if isinstance(answer, Infeasible) and (more := capacity.inventory.unidentified):
            answer = Undecided(
                f"{answer.reason}; but Nova does not tell of {counted(more, 'host')}"
            )
    else:
        answer = Placed({})
    if isinstance(answer, Infeasible):
        redact = plan.context.view.secrets.redact
        fixes = [redact(fix) for fix in with_parameters(answer, plan)]
        answer = replace(answer, reason=redact(answer.reason), fixes=fixes, fewer={})
    if not isinstance(answer, Placed):
        return Schedule(plan, answer, time.perf_counter() - began, has_wishes=has_wishes)
    warn_of_quotas(plan, rolls, capacity, problems)
    # These come first, since a member that is deleted early is out of service in its batch.
    releases = _releases(plan, in_the_way, removes_first, problems)
    batches, seconds = batches_of(plan.nodes, rolls), time.perf_counter() - began
    return Schedule(
        plan,
        answer,
        seconds,
        batches,
        releases,
        removes_first,
        hints,
        choices,
        has_wishes,
        boot_order,
    )


def _releases(
    plan: Plan,
    in_the_way: Mapping[Node, Sequence[Record]],
    removes_first: bool,
    problems: Problems,
) -> Mapping[Address, Sequence[Release]]:
    """Those of the plan, and those that want of room or of quota adds."""
    nodes, holders = plan.lookups.nodes, plan.handovers.holders
    releases = plan.handovers.releases(nodes)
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
