"""Plans again for an operation that is under way, within what its first plan showed."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hotseat.address import Address
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.cloud.drift import find_drifts
from hotseat.engine.stacks.plan import Proposal, Refused, propose
from hotseat.engine.stacks.reservations import reservation_of
from hotseat.engine.workspace import Workspace
from hotseat.execution.converge import CannotPlan, Convergence
from hotseat.execution.supervision import operate
from hotseat.plan.consent import Consent
from hotseat.plan.goal import NOTHING
from hotseat.plan.losses import beyond
from hotseat.plan.planner import Plan
from hotseat.plan.schedule.eligibility import Setbacks
from hotseat.plan.schedule.scheduler import Schedule
from hotseat.plan.schedule.transition import Preferences
from hotseat.store.lease import is_running
from hotseat.store.model import Prior, Stack, Stale, Watch

_DUPLICATE_SECONDS = 30
"""How long an operation waits for room that a duplicate holds."""


class PlanOutdated(CannotProceed):
    """The stack has changed, so that the plan no longer says what would happen."""


def keep_within(consent: Consent, proposal: Proposal, operation_id: str | None = None) -> None:
    if unshown := [record.address for record in beyond(consent, proposal.plan, operation_id)]:
        listed = ", ".join(unshown[:3]) + (", ..." if len(unshown) > 3 else "")
        raise PlanOutdated(f"the plan did not show that {listed} would go; plan again")


def converge(
    workspace: Workspace, stack: Stack, proposal: Proposal | None, watch: Watch | None = None
) -> Stack:
    """Run a stack that has been taken to its stored goal. Without a plan in hand, it makes one."""
    planner = _Replanner(workspace, stack, proposal)
    schedule = proposal.schedule if proposal else None
    return operate(workspace, stack, lambda run: Convergence(run, planner).run(schedule), watch)


class _Replanner:
    def __init__(self, workspace: Workspace, stack: Stack, proposal: Proposal | None) -> None:
        self._workspace, self._stack, self._latest = workspace, stack, proposal

    def has_recovered(self, plan: Plan) -> bool:
        drifts = plan.state.drifts
        lost = [r for r in plan.state.records if r.token in drifts and drifts[r.token].is_lost]
        try:
            now = find_drifts(self._workspace.cloud_of(self._stack), lost) if lost else {}
        except CloudError:
            return True
        return any(record.token not in now or not now[record.token].is_lost for record in lost)

    def plan(self, consent: Consent | None, prior: Prior | None, setbacks: Setbacks) -> Schedule:
        if prior and self._latest and not self._latest.plan.rollback:
            self._latest = None  # A rollback owes nothing to the plan that it undoes.
        try:
            self._latest = self._propose_and_reserve(consent, prior, setbacks)
        except (InvalidInput, Refused, PlanOutdated, CloudError) as error:
            if isinstance(error, Refused) and error.proposal.rights.sees_all:
                raise CannotPlan("it cannot be placed", str(error)) from None
            raise CannotPlan(str(error)) from None
        return self._latest.schedule

    def _propose_and_reserve(
        self, consent: Consent | None, prior: Prior | None, setbacks: Setbacks
    ) -> Proposal:
        store, stack, earlier = self._workspace.store, self._stack, self._latest
        goal = prior.goal if prior else earlier.goal if earlier else store.goal(stack.id)
        preferences = replace(
            earlier.preferences if earlier else Preferences(),
            prefer=earlier.placements if earlier else {},
            keeps_promise=False,
            setbacks=setbacks,
        )
        scaling, patience = stack.scaling, time.monotonic() + _DUPLICATE_SECONDS
        plan = partial(
            propose,
            self._workspace,
            stack,
            goal or NOTHING,
            fetch=earlier.fetch if earlier else None,
            sizes={Address(scaling.address): scaling.size} if scaling else None,
            prior=prior.records if prior else None,
        )
        while True:
            proposal = plan(preferences=preferences)
            if not proposal.is_placed and any(one.promised for one in proposal.capacities.values()):
                # Another stack may have reserved one place for a server and for its successor.
                kept = plan(preferences=replace(preferences, keeps_promise=True))
                proposal = kept if _is_as_reserved(kept) else proposal
            if not proposal.is_placed:
                if not self._may_pass(proposal) or time.monotonic() > patience:
                    raise Refused(proposal)
                time.sleep(0.5)
                continue
            if consent is not None and prior is None:
                keep_within(consent, proposal, stack.operation.id)
            with suppress(Stale):
                # A creation that is rolled back keeps its goal, to be tried again.
                store.redirect(stack, goal and proposal.goal, reservation_of(proposal))
                return proposal

    def _may_pass(self, refused: Proposal) -> bool:
        """Whether the room may be held by a server that another runner has made in vain."""
        workspace, stack, region = self._workspace, self._stack, refused.schedule.refused_in
        others = workspace.store.stacks_not_idle() if refused.capacities[region].promised else ()
        if any(one.id != stack.id and is_running(one) for one in others):
            return True
        cloud = workspace.cloud_of(stack).in_region(region)
        return survey_capacity(workspace, cloud).has_duplicates


def _is_as_reserved(proposal: Proposal) -> bool:
    reservation = reservation_of(proposal) if proposal.is_placed else None
    return reservation is not None and not reservation.claims_more
