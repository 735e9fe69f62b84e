"""Brings a stack to its goal: reserve, build, plan again where need be, and roll back."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotseat.address import Address
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.cloud.drift import find_drifts
from hotseat.engine.stacks.plan import Proposal, Refused, propose
from hotseat.engine.workspace import Workspace
from hotseat.execution import nova_hints
from hotseat.execution.journal import Watch
from hotseat.execution.run import Run
from hotseat.execution.supervision import (
    announce,
    conclude,
    deadline_of,
    operate,
    supervise,
    sweep_duplicates,
)
from hotseat.execution.walk import Walk
from hotseat.plan.consent import Consent
from hotseat.plan.goal import NOTHING
from hotseat.plan.losses import beyond, consent_to
from hotseat.plan.planner import Plan
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.transition import Preferences
from hotseat.resources.record import State, Verb
from hotseat.store.lease import StackBusy, is_running, this_runner
from hotseat.store.model import Operation, Scaling, Stack, Stale
from hotseat.store.store import Reservation

SCALING_FAILED = "scaling failed: "
NOT_UNDOABLE = (
    "hotseat 0.1.0 began this operation and did not record what stood, so it cannot be rolled back"
)
MOST_REFUSALS = 5
"""How many times hosts may refuse one server before it fails."""
_DUPLICATE_SECONDS = 30
"""How long an operation waits for room that a duplicate holds."""
_LOSERS_TAKE_TURNS = threading.Lock()
"""Threads that planned again all at once would only outdate one another again."""


class PlanOutdated(CannotProceed):
    """The stack has changed, so that the plan no longer says what would happen."""


class NameTaken(PlanOutdated):
    """A stack of this name has been made since the plan for a new one."""


def apply(
    workspace: Workspace, proposal: Proposal, watch: Watch | None = None, *, exactly: bool = False
) -> Stack:
    """Carry the plan out, and give the stack as it ends. Raises Refused if it is not placed."""
    if proposal.is_trial:
        hint = "`plan_stack` makes one for a cloud"
        raise InvalidInput.because("a plan for an inventory file cannot be applied", hint=hint)
    stack, proposal = submit(workspace, proposal, this_runner(), exactly=exactly)
    return converge(workspace, stack, proposal, watch)


def submit(
    workspace: Workspace,
    proposal: Proposal,
    runner: str,
    *,
    scaling: Scaling | None = None,
    verb: Verb | None = None,
    exactly: bool = False,
    may_join: bool = True,
    also: Callable[[Any], None] | None = None,
) -> tuple[Stack, Proposal]:
    """Store the goal and reserve its hosts, in one transaction; an update supersedes a running one.

    If someone else got there first it plans again, within what the first plan showed, unless it
    must be carried out `exactly`. A new stack whose name was taken meanwhile becomes an update of
    that one, if it `may_join` it.
    """

    def begin(proposal: Proposal) -> tuple[Stack, Proposal]:
        if not proposal.is_placed:
            raise Refused(proposal)
        before, stack = proposal.stack, _begun(proposal, runner, scaling)
        stack.verb = verb or stack.verb
        operation = Operation(
            consent=consent_to(proposal.plan),
            is_undoable=not scaling,
            prior_outputs={} if scaling else before.outputs,
            prior_hidden_outputs=before.hidden_outputs,
        )
        workspace.store.begin(
            stack,
            goal=None if scaling else proposal.goal,
            operation=operation,
            reservation=reservation_of(proposal),
            also=also,
        )
        return stack, proposal

    with suppress(Stale):
        return begin(proposal)
    if exactly:
        raise PlanOutdated("the stack or the cloud has changed since the plan")
    consent = consent_to(proposal.plan)
    with _LOSERS_TAKE_TURNS:
        while True:
            proposal = _propose_again(workspace, proposal, runner, scaling, may_join)
            _keep_within(consent, proposal)
            with suppress(Stale):
                return begin(proposal)


def _begun(proposal: Proposal, runner: str, scaling: Scaling | None) -> Stack:
    before, now = proposal.stack, time.time()
    if before.verb is Verb.SUSPEND or (
        before.verb is Verb.RESUME and before.state is not State.COMPLETE
    ):
        hint = f"`hotseat resume {before.name}` first"
        raise InvalidInput.because(f"the stack {before.name} is suspended", hint=hint)
    creating = before.verb is Verb.CREATE and before.state is State.IN_PROGRESS
    return replace(
        before,
        verb=Verb.CREATE if creating else Verb.UPDATE,
        state=State.IN_PROGRESS,
        reason="",
        created_at=before.created_at or now,
        updated_at=None if creating else now,
        runner=runner,
        options=proposal.options,
        scaling=scaling,
        **described(proposal),
    )


def described(proposal: Proposal) -> dict[str, Any]:
    template = proposal.plan.template
    return {
        "description": template.description or "",
        "parameters": proposal.plan.parameters,
        "hidden_parameters": proposal.plan.hidden_parameters,
    }


def _propose_again(
    workspace: Workspace, earlier: Proposal, runner: str, scaling: Scaling | None, may_join: bool
) -> Proposal:
    store, stack = workspace.store, earlier.stack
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


def reservation_of(proposal: Proposal) -> Reservation | None:
    """None where the stack neither has nor wants seats or named groups."""
    plan, capacity, stack_id = proposal.plan, proposal.capacity, proposal.stack.id
    own = [seat for seat in capacity.seats if seat.stack_id == stack_id]
    seats = {seat.token: seat for seat in own}
    had_groups = any(group.stack_id == stack_id for group in capacity.groups)
    for node, seat in plan.seats.items():
        physical_id = node.planned.physical_id
        seat.server_id = physical_id if isinstance(physical_id, str) else None
        seats[seat.token] = seat
    if not (seats or plan.groups or had_groups):
        return None
    held = {_claim(seat) for seat in (*capacity.promised, *own) if not seat.reserved_host}
    known = {group.name for group in capacity.groups if group.stack_id == stack_id}
    is_new = any(_claim(seat) not in held for seat in plan.seats.values())
    is_new = is_new or any(group.name not in known for group in plan.groups)
    # A worker's first plan repeats the request's, and need not outdate everyone else's.
    return Reservation(capacity.generation if is_new else None, list(seats.values()), plan.groups)


def _claim(seat: Seat) -> Hashable:
    """What other stacks must know of a seat. Nova guards its own groups."""
    shared = (m.group_rule for m in seat.memberships if not m.group_rule.by_nova)
    return seat.address, seat.host, frozenset(seat.demand.items()), frozenset(shared)


def _keep_within(consent: Consent, proposal: Proposal, operation_id: str | None = None) -> None:
    if unshown := [record.address for record in beyond(consent, proposal.plan, operation_id)]:
        listed = ", ".join(unshown[:3]) + (", ..." if len(unshown) > 3 else "")
        raise PlanOutdated(f"the plan did not show that {listed} would go; plan again")


def converge(
    workspace: Workspace, stack: Stack, proposal: Proposal | None, watch: Watch | None = None
) -> Stack:
    """Run a stack that has been taken to its stored goal. Without a plan in hand, it makes one."""
    return operate(workspace, stack, lambda run: _Convergence(run).run(proposal), watch)


class _Convergence:
    def __init__(self, run: Run) -> None:
        self._run, self._stack, self._store = run, run.stack, run.workspace.store
        self._refused: dict[Address, list[str | None]] = {}
        self._operation = self._store.operation(self._stack.id)

    async def run(self, proposal: Proposal | None) -> None:
        run, stack = self._run, self._stack
        scaling = stack.scaling
        announce(
            run, State.IN_PROGRESS, f"{scaling.address} goes to {scaling.size}" if scaling else ""
        )
        await self._reach_goal(proposal)
        conclude(run)
        stack.scaling = None
        if scaling and run.failures:
            stack.reason = SCALING_FAILED + stack.reason
        elif scaling:
            verb, state, stack.reason = scaling.resting
            stack.verb, stack.state = Verb(verb), State(state)
        cancel = run.journal.cancel.result() if run.journal.cancel.done() else None
        wanted = cancel == "rollback" if cancel else stack.options.rollback
        if run.failures and wanted and not scaling and stack.verb is not Verb.ROLLBACK:
            await self._roll_back()

    async def _roll_back(self) -> None:
        run, stack, cause = self._run, self._stack, self._stack.reason
        stack.verb = Verb.ROLLBACK
        announce(run, State.IN_PROGRESS, cause)
        self._refused.clear()
        await self._reach_goal(None)
        conclude(run)
        stack.reason = (
            f"{cause}; the rollback failed too: {stack.reason}" if run.failures else cause
        )

    async def _reach_goal(self, proposal: Proposal | None) -> None:
        run, deadline = self._run, deadline_of(self._stack)
        cancellable = self._stack.verb is not Verb.ROLLBACK
        if proposal is None or await self._has_recovered(proposal.plan):
            proposal = await self._plan_again(proposal)
        while proposal:
            walk = Walk(run, proposal.plan)
            self._open_gate(proposal.plan)
            deferred = {node.address for node in proposal.plan.nodes if node.deferred}
            done = await supervise(run, walk.execute(), deadline, cancellable=cancellable)
            self._count_refusals()
            if done or run.failures:
                await sweep_duplicates(run)
                await nova_hints.tidy(run)
                await walk.note_live_outputs()
                if proposal.plan.rollback:
                    self._restore_outputs()
                return
            progress = bool(run.refusals)
            proposal = await self._plan_again(proposal)
            still = (
                {node.address: node.deferred for node in proposal.plan.nodes if node.deferred}
                if proposal
                else {}
            )
            if proposal and not progress and deferred <= still.keys():
                address = min(deferred, default=Address(""))
                run.give_up(f"{address}: {still.get(address)} never becomes known")
                return

    async def _has_recovered(self, plan: Plan) -> bool:
        """Whether something that the plan took for lost is sound by now, or being rescued."""
        drifts = plan.state.drifts
        lost = [r for r in plan.state.records if r.token in drifts and drifts[r.token].is_lost]
        try:
            now = await self._run.calls.call(find_drifts, self._run.cloud, lost) if lost else {}
        except CloudError:
            return True
        return any(record.token not in now or not now[record.token].is_lost for record in lost)

    def _open_gate(self, plan: Plan) -> None:
        if self._operation is None:
            # 0.1.0 stored no consent, and had whoever took its operation up go by the new plan.
            self._operation = Operation(consent=consent_to(plan))
        consent = self._operation.consent
        if plan.rollback:
            # Of what stood, a rollback only finishes the deletions that its operation had begun.
            begun = consent.delete - plan.rollback.kept
            gone = {token for token, drift in plan.state.drifts.items() if drift.missing}
            consent = Consent(begun, frozenset(gone), consent.interrupt)
        self._run.gate.open(self._operation.id, consent)

    def _restore_outputs(self) -> None:
        """The goal cannot give those that read a resource which has been renamed since."""
        stack, operation = self._stack, self._operation
        assert operation
        for name, value in operation.prior_outputs.items():
            if name in stack.outputs and stack.outputs[name] is None:
                stack.outputs[name] = value
                if name in operation.prior_hidden_outputs and name not in stack.hidden_outputs:
                    stack.hidden_outputs.append(name)

    def _count_refusals(self) -> None:
        for address, (host, said) in self._run.refusals.items():
            hosts = self._refused.setdefault(address, [])
            hosts.append(host)
            if len(hosts) >= MOST_REFUSALS:
                self._run.give_up(
                    f"{address}: refused by {len(hosts)} hosts",
                    f"{address}: refused by {', '.join(map(str, hosts))}: {said}",
                )

    async def _plan_again(self, earlier: Proposal | None) -> Proposal | None:
        await self._run.journal.commit()
        try:
            proposal = await asyncio.to_thread(self._propose_and_reserve, earlier)
        except (InvalidInput, Refused, PlanOutdated, CloudError) as error:
            if earlier is None or not self._run.records:
                self._run.load(await asyncio.to_thread(self._store.records, self._stack.id))
            if isinstance(error, Refused) and error.proposal.rights.sees_all:
                self._run.give_up("it cannot be placed", str(error))
            else:
                self._run.give_up(str(error))
            return None
        for name, value in described(proposal).items():
            setattr(self._stack, name, value)
        return proposal

    def _propose_and_reserve(self, earlier: Proposal | None) -> Proposal:
        stack, scaling, operation = self._stack, self._stack.scaling, self._operation
        goal, prior = None, None
        if stack.verb is not Verb.ROLLBACK:
            goal = earlier.goal if earlier else self._store.goal(stack.id)
        elif operation and operation.is_undoable:
            goal, prior = self._store.prior(stack.id)
        else:
            raise InvalidInput.because(NOT_UNDOABLE)
        preferences = replace(
            earlier.preferences if earlier else Preferences(),
            prefer=earlier.placements if earlier else {},
            avoid={host for hosts in self._refused.values() for host in hosts if host},
        )
        patience = time.monotonic() + _DUPLICATE_SECONDS
        while True:
            proposal = propose(
                self._run.workspace,
                stack,
                goal or NOTHING,
                fetch=earlier.fetch if earlier else None,
                preferences=preferences,
                sizes={Address(scaling.address): scaling.size} if scaling else None,
                prior=prior,
            )
            if not proposal.is_placed:
                if not proposal.capacity.has_duplicates or time.monotonic() > patience:
                    raise Refused(proposal)
                time.sleep(0.5)
                continue
            if operation and prior is None:
                _keep_within(operation.consent, proposal, operation.id)
            try:
                # A creation that is rolled back keeps its goal, to be tried again.
                self._store.redirect(stack, goal and proposal.goal, reservation_of(proposal))
            except Stale:
                continue
            return proposal
