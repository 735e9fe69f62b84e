"""Turns an accepted plan into an operation: stores its goal, reserves its hosts, and has it run."""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from hotseat import budget
from hotseat.diagnostics import InvalidInput
from hotseat.engine.stacks.plan import Proposal, Refused, propose
from hotseat.engine.stacks.recheck import rechecked
from hotseat.engine.stacks.replan import PlanOutdated, converge, keep_within
from hotseat.engine.stacks.reservations import reservation_of
from hotseat.engine.workspace import Workspace
from hotseat.execution.converge import describe
from hotseat.plan.losses import consent_to
from hotseat.resources.record import Verb
from hotseat.store.lease import StackBusy, is_running
from hotseat.store.model import Stack, Stale, Watch
from hotseat.store.operation import Scaling

_LOSERS_TAKE_TURNS = WeakValueDictionary[str, threading.Semaphore]()
"""By owner. Threads that planned again all at once would only outdate one another again."""


class NameTaken(PlanOutdated):
    """A stack of this name has been made since the plan for a new one."""


def apply(
    workspace: Workspace, proposal: Proposal, watch: Watch | None = None, *, exactly: bool = False
) -> Stack:
    """Carry the plan out, and give the stack as it ends. Raises Refused if it is not placed."""
    return submit(workspace, proposal, watch, exactly=exactly).stack


class Submitted(NamedTuple):
    stack: Stack
    """As it ended, or in progress if the workspace's operations go to a queue."""
    proposal: Proposal
    """Another than the one given, if that was outdated."""

    def plan_for(self, taken: Stack) -> Proposal | None:
        """For the first runner of this very operation, which has none of the request's rights."""
        is_next = (taken.epoch, taken.revision) == (self.stack.epoch + 1, self.stack.revision)
        # Only to bring a resource back does a runner look things up through its plan.
        if is_next and not any(node.revives for node in self.proposal.plan.nodes):
            return replace(self.proposal, fetch=None)
        return None


def submit(
    workspace: Workspace,
    proposal: Proposal,
    watch: Watch | None = None,
    *,
    scaling: Scaling | None = None,
    verb: Verb | None = None,
    exactly: bool = False,
    may_join: bool = True,
) -> Submitted:
    """Store the goal and reserve its hosts, in one transaction; an update supersedes a running one.

    If someone else got there first it plans again, within what the first plan showed, unless it
    must be carried out `exactly`. A new stack whose name was taken meanwhile becomes an update of
    that one, if it `may_join` it.
    """
    if proposal.is_trial:
        hint = "`plan_stack` makes one for a cloud"
        raise InvalidInput.because("a plan for an inventory file cannot be applied", hint=hint)

    def begin(planned: Proposal) -> Stack | None:
        while not (begun := _begin(workspace, planned, scaling, verb)):
            budget.check()
            if not (same := rechecked(workspace, planned)):
                return None
            planned = same
        return begun

    stack = begin(proposal)
    if stack is None:
        if exactly:
            raise PlanOutdated("the stack or the cloud has changed since the plan")
        shown = consent_to(proposal.plan)
        with _LOSERS_TAKE_TURNS.setdefault(proposal.stack.owner, threading.Semaphore()):
            while stack is None:
                proposal = _propose_again(workspace, proposal, scaling, may_join)
                keep_within(shown, proposal)
                stack = begin(proposal)
    submitted = Submitted(stack, proposal)
    run_here = partial(converge, workspace, stack, proposal, watch)
    workspace.dispatcher.dispatch(stack.id, run_here, submitted)
    return submitted


def _begin(
    workspace: Workspace, proposal: Proposal, scaling: Scaling | None, verb: Verb | None
) -> Stack | None:
    """None if the stack or the reservations have changed since the plan."""
    before, now, dispatcher = proposal.stack, time.time(), workspace.dispatcher
    if not proposal.is_placed:
        raise Refused(proposal)
    if before.operation.leaves_suspended:
        hint = f"`hotseat resume {before.name}` first"
        raise InvalidInput.because(f"the stack {before.name} is suspended", hint=hint)
    last = before.operation
    operation = last.then_scale(scaling) if scaling else last.then_build(verb)
    stack = replace(
        before,
        operation=operation,
        created_at=before.created_at or now,
        updated_at=None if operation.verb is Verb.CREATE else now,
        runner=dispatcher.runner,
        options=proposal.options,
    )
    describe(stack, proposal.plan)
    try:
        workspace.store.begin(
            stack,
            goal=None if scaling else proposal.goal,
            consent=consent_to(proposal.plan),
            reservation=reservation_of(proposal),
            also=dispatcher.enqueue,
        )
    except Stale:
        return None
    return stack


def _propose_again(
    workspace: Workspace, earlier: Proposal, scaling: Scaling | None, may_join: bool
) -> Proposal:
    store, stack, runner = workspace.store, earlier.stack, workspace.dispatcher.runner
    stored = store.stacks(owner=stack.owner, name=stack.name)
    if stack.revision and (not stored or stored[0].id != stack.id):
        raise PlanOutdated(f"the stack {stack.name} has been deleted since the plan")
    if stored and not stack.revision and not may_join:
        raise NameTaken(f"the stack {stack.name} has been made since the plan")
    if stored and stored[0].revision != stack.revision:
        if scaling:
            raise StackBusy(stored[0])
        # A running operation would outdate every plan, so it is stopped first.
        stack = (store.take(stored[0].id, runner) if is_running(stored[0]) else None) or stored[0]
    return propose(
        workspace,
        stack,
        earlier.goal,
        fetch=earlier.fetch,
        options=earlier.options,
        preferences=replace(earlier.preferences, prefer=earlier.placements),
        sizes=earlier.plan.request.sizes,
    )
