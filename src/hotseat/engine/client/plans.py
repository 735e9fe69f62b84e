"""`protocol.Plans`, in this process."""

import uuid
from collections import Counter
from dataclasses import asdict, replace

from hotseat.diagnostics import InvalidInput, Location
from hotseat.engine.client.protocol import (
    Choices,
    InConflict,
    NotPlaced,
    Offer,
    Outcome,
    PlanRequest,
)
from hotseat.engine.client.sources import Fetch, Sources
from hotseat.engine.results.hosts import origin_view, whereabouts_of
from hotseat.engine.stacks.plan import Proposal, Refused, propose, stack_named
from hotseat.engine.views.stack import stack_view
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Infeasible, Placed
from hotseat.plan.evaluate.regions import qualified
from hotseat.plan.goal import Goal
from hotseat.plan.schedule.transition import Preferences
from hotseat.store.lease import describe, is_running
from hotseat.store.model import HEAL_TAG, Options, Watch


class LocalPlans:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._offered: dict[str, tuple[Proposal, bool]] = {}

    def make(self, request: PlanRequest) -> Offer:
        workspace, goal = self._workspace, request.sources.goal
        stack = stack_named(workspace, request.stack, request.cloud)
        stored = workspace.store.goal(stack.id) if stack.revision else None
        kept = stored if request.existing else None
        if request.existing and stored is None:
            raise InvalidInput.because(f"there is no stack {stack.name!r} for --existing to keep")
        proposal = propose(
            workspace,
            stack,
            kept.amended(goal) if kept else goal,
            fetch=self._fetch(request.sources, kept),
            options=_chosen(stack.options, request.choices),
            preferences=Preferences(may_move=request.may_move),
            inventory_file=request.inventory,
        )
        if stored:
            _note_forgotten_parameters(stored, proposal)
        offer = self._offer(proposal)
        if request.wants_ticket and proposal.is_placed:
            from hotseat.engine.stacks.saved_plans import issue_ticket

            offer = replace(offer, ticket=issue_ticket(workspace, proposal))
        if request.wants_drawing:
            from hotseat.engine.views.plan import drawn_plan

            offer = replace(offer, drawing=drawn_plan(proposal))
        return offer

    def make_scaling(self, stack: str, group: str, size: int) -> Offer:
        from hotseat.engine.stacks.scale import propose_size

        return self._offer(propose_size(self._workspace, self._workspace.stack(stack), group, size))

    def load(self, ticket: str, file: str, choices: Choices) -> Offer:
        from hotseat.engine.stacks.saved_plans import BadTicket, redeem_ticket

        try:
            proposal = redeem_ticket(self._workspace, ticket)
        except BadTicket as refusal:
            raise InvalidInput.because(f"cannot use this plan: {refusal}", Location(file)) from None
        chosen = replace(proposal, options=_chosen(proposal.options, choices))
        return self._offer(chosen, exactly=True)

    def apply(self, offer_id: str, watch: Watch) -> Outcome:
        return self._apply(*self._offered[offer_id], watch)

    def _apply(self, proposal: Proposal, exactly: bool, watch: Watch) -> Outcome:
        from hotseat.engine.stacks.scale import resize
        from hotseat.engine.stacks.submit import apply

        workspace = self._workspace
        try:
            if proposal.plan.request.sizes:
                done = resize(workspace, proposal, watch)
                return Outcome(stack_view(workspace, done.stack), done.failed)
            stack = apply(workspace, proposal, watch, exactly=exactly)
        except Refused as refusal:
            raise NotPlaced(offer_of(refusal.proposal)) from None
        return Outcome(stack_view(workspace, stack), not stack.operation.has_succeeded)

    def _fetch(self, sources: Sources, kept: Goal | None) -> Fetch:
        return sources.read_here

    def _offer(self, proposal: Proposal, *, exactly: bool = False) -> Offer:
        offer = offer_of(proposal, uuid.uuid4().hex)
        self._offered[offer.id] = proposal, exactly
        return offer


def offer_of(proposal: Proposal, offer_id: str = "") -> Offer:
    stack, answer, changes = proposal.stack, proposal.answer, proposal.changes
    sees_all = proposal.rights.sees_all
    placed = answer.hosts if isinstance(answer, Placed) and sees_all else {}
    regions = {seat.key: node.planned.region for node, seat in proposal.plan.seats.items()}
    arrivals = {key: qualified(regions.get(key), host) for key, host in placed.items()}
    named = {*arrivals.values(), *(qualified(c.region, c.host) for c in changes if c.host)}
    places = {
        name: whereabouts_of(host)
        for region, capacity in (proposal.capacities.items() if sees_all else ())
        for host in capacity.inventory.hosts
        if (name := qualified(region, host.name)) in named
    }
    return Offer(
        offer_id,
        proposal.to_json(),
        proposal.diagnostics(),
        stack.cloud,
        proposal.preferences.objective,
        destroys=sum(change.destroys for change in changes),
        takes_up=sum(change.is_taken_up for change in changes),
        arrivals=arrivals,
        places=places,
        conflict=_conflict(answer) if isinstance(answer, Infeasible) else (),
        supersedes=f"the {stack.verb.lower()} by {describe(stack)}" if is_running(stack) else None,
    )


def _conflict(answer: Infeasible) -> list[InConflict]:
    servers = Counter(server.origin for server in answer.servers if server.demand)
    is_rule = {rule.origin: True for rule in answer.rules}
    is_rule |= {server.origin: False for server in answer.servers}
    return [InConflict(origin_view(at), servers[at], rule) for at, rule in is_rule.items()]


def _chosen(before: Options, choices: Choices) -> Options:
    given = {name: value for name, value in asdict(choices).items() if value is not None}
    if (heal := given.pop("heal", None)) is not None:
        given["tags"] = [tag for tag in before.tags if tag != HEAL_TAG] + [HEAL_TAG] * heal
    return replace(before, **given)


def _note_forgotten_parameters(earlier: Goal, proposal: Proposal) -> None:
    """Leaving out a -P quietly undoes the update that gave it."""
    stack, plan = proposal.stack, proposal.plan
    for name in earlier.parameters:
        was = stack.parameters.get(name)
        if name not in plan.request.goal.parameters and plan.parameters.get(name, was) != was:
            message = f"the parameter {name} changes, since it was given last time and is not now"
            proposal.problems.notice(None, message, "--existing keeps what was given before")
