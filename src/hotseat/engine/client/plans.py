"""`protocol.Plans`, in this process."""

import uuid
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from hotseat.diagnostics import InvalidInput
from hotseat.engine.client.protocol import (
    Choices,
    InConflict,
    NotPlaced,
    Offer,
    Outcome,
    PlanRequest,
)
from hotseat.engine.files import read_file_or_url
from hotseat.engine.results.hosts import origin_view, whereabouts_of
from hotseat.engine.results.plans import DrawnPlan
from hotseat.engine.stacks.plan import Proposal, Refused, propose, stack_named
from hotseat.engine.views.stack import stack_view
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Infeasible, Placed
from hotseat.plan.goal import Goal
from hotseat.plan.schedule.transition import Preferences
from hotseat.store.lease import describe, is_running
from hotseat.store.model import HEAL_TAG, Options, Watch


class LocalPlans:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._offered: dict[str, Proposal] = {}
        self._loaded: set[str] = set()

    def make(self, request: PlanRequest) -> Offer:
        stack, goal = stack_named(self._workspace, request.stack, request.cloud), request.goal
        stored = self._workspace.store.goal(stack.id) if stack.revision else None
        if request.existing and stored is None:
            raise InvalidInput.because(f"there is no stack {stack.name!r} for --existing to keep")
        proposal = propose(
            self._workspace,
            stack,
            stored.amended(goal) if stored and request.existing else goal,
            fetch=read_file_or_url,
            options=_chosen(stack.options, request.choices),
            preferences=Preferences(may_move=request.may_move),
            inventory_file=request.inventory,
        )
        if stored:
            _note_forgotten_parameters(stored, proposal)
        return self._offer(proposal)

    def make_scaling(self, stack: str, group: str, size: int) -> Offer:
        from hotseat.engine.stacks.scale import propose_size

        return self._offer(propose_size(self._workspace, self._workspace.stack(stack), group, size))

    def draw(self, offer: Offer) -> DrawnPlan:
        from hotseat.engine.views.plan import drawn_plan

        return drawn_plan(self._offered[offer.id])

    def save(self, offer: Offer, file: Path) -> None:
        from hotseat.engine.stacks.saved_plans import save_plan

        save_plan(self._workspace, self._offered[offer.id], file)

    def load(self, file: Path, choices: Choices) -> Offer:
        from hotseat.engine.stacks.saved_plans import load_plan

        proposal = load_plan(self._workspace, file)
        offer = self._offer(replace(proposal, options=_chosen(proposal.options, choices)))
        self._loaded.add(offer.id)
        return offer

    def apply(self, offer: Offer, watch: Watch) -> Outcome:
        from hotseat.engine.stacks.scale import resize
        from hotseat.engine.stacks.submit import apply

        workspace, proposal = self._workspace, self._offered[offer.id]
        try:
            if proposal.plan.request.sizes:
                done = resize(workspace, proposal, watch)
                return Outcome(stack_view(workspace, done.stack), done.failed)
            stack = apply(workspace, proposal, watch, exactly=offer.id in self._loaded)
        except Refused as refusal:
            raise NotPlaced(offer_of(refusal.proposal)) from None
        return Outcome(stack_view(workspace, stack), not stack.operation.has_succeeded)

    def _offer(self, proposal: Proposal) -> Offer:
        offer = offer_of(proposal)
        self._offered[offer.id] = proposal
        return offer


def offer_of(proposal: Proposal) -> Offer:
    stack, answer, changes = proposal.stack, proposal.answer, proposal.changes
    arrivals = dict(answer.hosts) if isinstance(answer, Placed) else {}
    named = {*arrivals.values(), *(change.host for change in changes)}
    hosts = (host for host in proposal.capacity.inventory.hosts if host.name in named)
    return Offer(
        uuid.uuid4().hex,
        proposal.to_json(),
        proposal.diagnostics(),
        stack.cloud,
        proposal.preferences.objective,
        destroys=sum(change.destroys for change in changes),
        takes_up=sum(change.is_taken_up for change in changes),
        arrivals=arrivals,
        places={host.name: whereabouts_of(host) for host in hosts},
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
