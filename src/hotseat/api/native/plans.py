"""Planning touches nothing and gives a ticket. Handing the ticket in carries out that plan."""

from dataclasses import replace
from typing import Any

from starlette.responses import Response

from hotseat.api.errors import BadRequest
from hotseat.api.heat import goals
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Routes, reply
from hotseat.api.native.showing import PREFIX, heading, number_in_body
from hotseat.diagnostics import InvalidInput
from hotseat.engine.stacks import scale
from hotseat.engine.stacks.plan import Proposal, Refused, propose, stack_named
from hotseat.engine.stacks.saved_plans import issue_ticket, redeem_ticket
from hotseat.engine.views.plan import diagnostics_document, plan_document
from hotseat.placement.model import Objective
from hotseat.plan.goal import NOTHING
from hotseat.plan.rules.permissions import NotPermitted
from hotseat.store.model import Options, Stack

routes = Routes(PREFIX)


@routes.on("POST", "/plans")
def plan_stack(call: Call) -> dict[str, Any]:
    """A template with mistakes is an answer too, as is a stack that does not fit."""
    name, existing = call.required("stack", str), call.optional("existing", bool)
    try:
        stack = call.stack(name) if existing else call.find(name)
        stack = stack or stack_named(call.workspace, name, call.service.settings.cloud)
        if existing:
            goal = goals.patched(call, call.store.goal(stack.id) or NOTHING)
        else:
            goal = goals.goal_of(call)
        fetch = goals.fetch_for(call, goal)
        proposal = propose(call.workspace, stack, goal, fetch=fetch, options=_options(call, stack))
    except NotPermitted:
        raise
    except InvalidInput as mistakes:
        found = diagnostics_document(mistakes.diagnostics)
        return {"stack": name, "status": "invalid", **found}
    return _offer(call, proposal)


def _options(call: Call, stack: Stack) -> Options:
    objective = call.optional("objective", str) or stack.options.objective
    if objective not in list(Objective):
        raise BadRequest(f"objective must be {' or '.join(Objective)}")
    rollback = bool(call.optional("rollback", bool))
    return replace(stack.options, objective=objective, rollback=rollback)


@routes.on("POST", "/stacks/{stack}/scaling-plans")
def plan_scaling(call: Call) -> dict[str, Any]:
    stack = call.stack(call.path["stack"])
    group, size = call.required("group", str), number_in_body(call, "size")
    if size != int(size):
        raise BadRequest("size must be a whole number")
    return _offer(call, scale.propose_size(call.workspace, stack, group, int(size)))


def _offer(call: Call, proposal: Proposal) -> dict[str, Any]:
    try:
        call.admit(proposal)
        ticket = issue_ticket(call.workspace, proposal)
    except Refused:
        ticket = None
    return plan_document(proposal) | {"ticket": ticket}


@routes.on("POST", "/operations")
def apply_plan(call: Call) -> Response:
    proposal = redeem_ticket(call.workspace, call.required("ticket", str))
    if proposal.stack.revision:
        call.stack(proposal.stack.id)
    if proposal.plan.request.sizes:
        call.admit(proposal)
        with call.caller.delegating(proposal.stack):
            stack = scale.resize(call.workspace, proposal).stack
    else:
        stack = call.submit(proposal)
    return reply({"stack": heading(stack)}, 202)
