"""Resizes a scaling group, by hand or by one of its policies."""

import time
from dataclasses import dataclass, replace
from typing import Any

from hotseat.address import Address
from hotseat.diagnostics import InvalidInput
from hotseat.engine.records import load_record, record_named_by
from hotseat.engine.stacks.actions import carry_on
from hotseat.engine.stacks.plan import Proposal, Refused, propose
from hotseat.engine.stacks.submit import submit
from hotseat.engine.workspace import Workspace
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import Scaler, ScalingGroup
from hotseat.resources.record import Record, State, Verb
from hotseat.store.lease import StackBusy, is_running, was_interrupted
from hotseat.store.model import Event, Stack, Stale, Watch
from hotseat.store.operation import Scaling

_POLICY_RAN = "policy ran"


@dataclass(frozen=True, slots=True)
class Signalled:
    stack: Stack
    message: str
    ignored: bool = False
    proposal: Proposal | None = None
    failed: bool = False


def signal_event(record: Record, reason: str) -> Event:
    physical_id = str(record.physical_id) if record.physical_id else None
    return Event(time.time(), record.address, "SIGNAL_COMPLETE", reason, record.type, physical_id)


def apply_policy(
    workspace: Workspace,
    stack: Stack,
    policy: Record,
    resource_type: Scaler,
    details: Any,
    watch: Watch | None,
) -> Signalled:
    def ignore(why: str) -> Signalled:
        workspace.store.add_event(stack.id, signal_event(policy, f"ignored: {why}"))
        return Signalled(stack, f"the signal was ignored: {why}", ignored=True)

    adjustment = resource_type.adjustment(policy, details)
    if isinstance(adjustment, str):
        return ignore(adjustment)
    group = record_named_by(workspace, stack, policy, adjustment.group_id)
    group_type = type_of(group) if group else None
    if group is None or not isinstance(group_type, ScalingGroup):
        raise InvalidInput.because(f"{policy.address} names no scaling group of this stack")
    if is_running(stack):
        return ignore(
            f"{stack.scaling.address} is being scaled"
            if stack.scaling
            else f"the stack is {stack.status}"
        )
    if stack.scaling and (finished := _finish_interrupted(workspace, stack, stack.scaling, watch)):
        return finished
    if stack.verb is Verb.SUSPEND:
        return ignore("the stack is suspended")
    if (left := group.data.get("cooldown_until", 0) - time.time()) > 0:
        return ignore(f"{group.address} is cooling down for another {left:.0f} s")
    ran = workspace.store.entries.get(_POLICY_RAN, policy.token, 0)
    if (left := ran + adjustment.rest - time.time()) > 0:
        return ignore(f"{policy.address} is cooling down for another {left:.0f} s")
    size, (least, most) = len(group.data["members"]), group_type.bounds(group.properties)
    wanted = min(max(adjustment.applied_to(size), least), most)
    if wanted == size:
        return ignore(f"{group.address} stays at {size}, between {least} and {most}")
    cooldown = adjustment.cooldown
    cooldown = group_type.cooldown(group.properties) if cooldown is None else cooldown
    try:
        proposal = propose_size(workspace, stack, group.address, wanted)
        workspace.store.add_event(
            stack.id, signal_event(policy, f"{group.address}: {size} to {wanted}")
        )
        done = resize(workspace, proposal, watch, cooldown=cooldown)
        if adjustment.rest and not done.failed:
            workspace.store.entries.put(_POLICY_RAN, policy.token, time.time(), stack.id)
        return done
    except StackBusy:
        return ignore("another operation began at the same moment")
    except Refused as refusal:
        ignore(f"{group.address} cannot go to {wanted}: {refusal}")
        raise


def _finish_interrupted(
    workspace: Workspace, stack: Stack, scaling: Scaling, watch: Watch | None
) -> Signalled | None:
    """The same signal, sent again after a crash, finishes its work rather than doing it twice."""
    dispatcher = workspace.dispatcher
    taken = replace(stack, runner=dispatcher.runner)
    try:
        workspace.store.begin(taken, also=dispatcher.enqueue)
    except Stale:
        return None
    dispatcher.dispatch(taken.id, lambda: carry_on(workspace, taken, watch))
    message = f"the interrupted scaling of {scaling.address} to {scaling.size} was taken up"
    return _scaled(taken, message, None)


def propose_size(
    workspace: Workspace, stack: Stack, address: str, size: int, *, reads_all: bool = False
) -> Proposal:
    if is_running(stack):
        raise StackBusy(stack)
    if was_interrupted(stack) and not stack.scaling:
        hint = "run that command again, or `hotseat cancel`"
        raise InvalidInput.because(f"the stack's {stack.verb.lower()} was interrupted", hint=hint)
    group = load_record(workspace, stack, address)
    resource_type = type_of(group)
    if not isinstance(resource_type, ScalingGroup):
        raise InvalidInput.because(
            f"{address} ({group.written_type}) is no scaling group",
            hint="change its count, and run `hotseat up`" if "members" in group.data else None,
        )
    least, most = resource_type.bounds(group.properties)
    if not least <= size <= most:
        raise InvalidInput.because(f"{address} may have from {least} to {most} members, not {size}")
    goal = workspace.goal_of(stack)
    return propose(workspace, stack, goal, sizes={Address(address): size}, reads_all=reads_all)


def resize(
    workspace: Workspace, proposal: Proposal, watch: Watch | None = None, *, cooldown: float = 0
) -> Signalled:
    ((address, size),) = proposal.plan.request.sizes.items()
    scaling = Scaling(address, size, cooldown, only_adds=proposal.plan.state.unread is not None)
    stack, proposal = submit(workspace, proposal, watch, scaling=scaling)
    return _scaled(stack, scaling.describe(is_done=not stack.scaling), proposal)


def _scaled(stack: Stack, message: str, proposal: Proposal | None) -> Signalled:
    """A scaling that succeeds returns the stack to its status before, which may be a failure."""
    failed = stack.state is State.FAILED and stack.operation.scaling is not None
    return Signalled(stack, stack.reason if failed else message, proposal=proposal, failed=failed)
