"""Planning touches nothing and gives a ticket. Handing the ticket in carries out that plan."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from hotseat.api.heat import goals
from hotseat.api.http.request import Call
from hotseat.api.native.routing import route
from hotseat.api.native.stacks import Begun
from hotseat.diagnostics import InvalidInput
from hotseat.engine.results.plans import Diagnostics, DrawnPlan, diagnostics_view
from hotseat.engine.stacks import scale
from hotseat.engine.stacks.plan import Fetch, Proposal, Refused, propose, stack_named
from hotseat.engine.stacks.saved_plans import issue_ticket, redeem_ticket
from hotseat.engine.views.plan import drawn_plan
from hotseat.engine.views.stack import heading
from hotseat.placement.model import Objective
from hotseat.plan.goal import Goal
from hotseat.plan.rules.permissions import NotPermitted
from hotseat.store.model import Stack


class Planning(Struct):
    stack: str
    existing: bool | None = None
    objective: Objective | None = None
    rollback: bool | None = None


class PlanRequest(Planning):
    """The template and its inputs are as in Heat's API. `existing` keeps whatever is not given."""

    template: str | dict[str, Any] | None = None
    template_url: str | None = None
    files: dict[str, Any] | None = None
    environment: str | dict[str, Any] | None = None
    environment_files: list[str] | None = None
    parameters: dict[str, Any] | None = None


class ScalingRequest(Struct):
    group: str
    size: Annotated[float, Meta(multiple_of=1, gt=-1e300, lt=1e300)]


class TicketRequest(Struct):
    ticket: str


class OfferedPlan(DrawnPlan):
    """As `hotseat plan --json` prints it, with a map and, if it is placed, a ticket."""

    ticket: str | None


class InvalidPlan(Diagnostics):
    stack: str
    status: Literal["invalid"]


@route("POST", "/plans")
def plan_stack(call: Call, body: PlanRequest) -> OfferedPlan | InvalidPlan:
    """Plan and place a stack, new or not. A template with mistakes is an answer too."""

    def read(stack: Stack) -> tuple[Goal, Fetch]:
        stored = call.workspace.goal_of(stack) if body.existing else None
        goal = goals.patched(call, stored) if stored else goals.goal_of(call)
        return goal, goals.fetch_for(call, goal)

    return planned(call, body, read)


def planned(
    call: Call, body: Planning, read: Callable[[Stack], tuple[Goal, Fetch]]
) -> OfferedPlan | InvalidPlan:
    workspace = call.workspace
    stack = call.stack(body.stack) if body.existing else call.find(body.stack)
    try:
        stack = stack or stack_named(workspace, body.stack, call.service.settings.cloud)
        goal, fetch = read(stack)
        objective = body.objective or stack.options.objective
        options = replace(stack.options, objective=objective, rollback=bool(body.rollback))
        proposal = propose(workspace, stack, goal, fetch=fetch, options=options)
    except NotPermitted:
        raise
    except InvalidInput as mistakes:
        name = stack.name if stack else body.stack
        return InvalidPlan(stack=name, status="invalid", **diagnostics_view(mistakes.diagnostics))
    return _offer(call, proposal)


@route("POST", "/stacks/{stack}/scaling-plans")
def plan_scaling(call: Call, body: ScalingRequest) -> OfferedPlan:
    """Plan another size for a scaling group."""
    stack = call.stack(call.path["stack"])
    size = int(body.size)
    return _offer(call, scale.propose_size(call.workspace, stack, body.group, size, reads_all=True))


def _offer(call: Call, proposal: Proposal) -> OfferedPlan:
    try:
        call.admit(proposal)
        ticket = issue_ticket(call.workspace, proposal)
    except Refused:
        ticket = None
    return {**drawn_plan(proposal), "ticket": ticket}


@route("POST", "/operations", status=202)
def apply_plan(call: Call, body: TicketRequest) -> Begun:
    """Carry out the plan that gave this ticket. 409 if it is no longer the same plan."""
    proposal = redeem_ticket(call.workspace, body.ticket)
    if proposal.stack.revision:
        call.stack(proposal.stack.id)
    if proposal.plan.request.sizes:
        with call.submitting(proposal):
            stack = scale.resize(call.workspace, proposal).stack
    else:
        stack = call.submit(proposal)
    return {"stack": heading(stack)}
