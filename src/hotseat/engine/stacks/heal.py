"""For a stack that asks for it: replaces failed group members, and restores broken rules."""

import time
from collections.abc import Iterable

from hotseat.address import Address
from hotseat.engine.stacks.check import check
from hotseat.engine.stacks.plan import Proposal, propose
from hotseat.engine.stacks.submit import apply
from hotseat.engine.workspace import Workspace
from hotseat.plan.graph import Action
from hotseat.plan.losses import consent_to
from hotseat.plan.planner import Plan
from hotseat.resources.base import Effect
from hotseat.resources.record import Record, State, Verb
from hotseat.store.lease import is_running
from hotseat.store.model import HEAL_TAG, Event, Stack
from hotseat.template.values import is_known

_SAID = "healing"


def is_wanted(stack: Stack) -> bool:
    return HEAL_TAG in stack.options.tags


def heal(workspace: Workspace, stack: Stack) -> None:
    """A stack whose last operation failed is left for a person, and not retried for ever."""
    if stack.state is not State.COMPLETE or stack.verb is Verb.SUSPEND or is_running(stack):
        return
    found = check(workspace, stack).deviations
    ailing = {Address(each.address) for each in found if each.kind in ("gone", "failed")}
    if not ailing and not any(each.kind == "rule broken" for each in found):
        return
    mend(workspace, stack, ailing, [each.address for each in found])


def mend(workspace: Workspace, stack: Stack, ailing: set[Address], faults: Iterable[str]) -> str:
    """Replace the members that hold these resources, unless that does harm. Says which it was."""
    proposal = propose(workspace, stack, workspace.goal_of(stack))
    if why := _objection(proposal, ailing):
        _say_once(workspace, stack, said := f"not healed: {why}")
        return said
    _say_once(workspace, stack, said := f"healing {', '.join(sorted(faults))}")
    apply(workspace, proposal, exactly=True)
    return said


def _objection(proposal: Proposal, ailing: set[Address]) -> str | None:
    """Nobody is there to ask, so nothing may be destroyed or interrupted but a broken member."""
    plan = proposal.plan
    if not proposal.is_placed:
        return str(getattr(proposal.answer, "reason", ""))
    if not proposal.changes:
        return "no move mends it"
    members = {
        address
        for broken in ailing
        for address in broken.lineage()
        if (group := plan.lookups.nodes.get(address.parent)) and group.roster
    }
    for change in proposal.changes:
        node = plan.lookups.nodes.get(change.address)
        gentle = change.action is Action.UPDATE and node is not None and not node.interrupts
        if not gentle and members.isdisjoint(change.address.lineage()):
            return f"that would {change.action} {change.address}, which is in no broken member"
    consent = consent_to(plan)
    for record in plan.state.records:
        if record.token in consent.delete and record.is_irreplaceable:
            return f"that would give up the data or the address of {record.address}"
        is_hit = record.token in consent.delete or record.token in consent.interrupt
        if is_hit and not _follows_from_fault(plan, record, ailing):
            return f"that would cost {record.address}, which is not broken"
    return None


def _follows_from_fault(plan: Plan, record: Record, ailing: set[Address]) -> bool:
    """Whether it is broken, or only changes since it reads something that is made anew."""
    node = plan.lookups.nodes.get(record.address)
    if node is None or node.record is not record:
        return False
    drastic = (cause for cause in node.causes if cause.effect > Effect.UPDATE)
    is_broken = not ailing.isdisjoint(record.address.lineage())
    return is_broken or not any(is_known(cause.new) for cause in drastic)


def _say_once(workspace: Workspace, stack: Stack, message: str) -> None:
    store, said = workspace.store, [stack.revision, message]
    if store.entries.get(_SAID, stack.id) != said:
        store.entries.put(_SAID, stack.id, said, stack.id)
        store.add_event(stack.id, Event(time.time(), "", "CHECK_FAILED", message))
