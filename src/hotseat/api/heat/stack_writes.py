"""Creating, updating and deleting a stack. It is planned and placed before the reply."""

import re

from starlette.responses import Response

from hotseat.api.errors import BadRequest, NotSupported, StackExists
from hotseat.api.heat import goals
from hotseat.api.heat.abandon import adopt
from hotseat.api.heat.messages import in_heats_words
from hotseat.api.heat.paths import accepted, full_paths, links, on_stack, stack_url, whole
from hotseat.api.http.request import Call
from hotseat.api.http.routing import reply
from hotseat.engine.stacks.plan import Proposal, propose, stack_named
from hotseat.engine.views.scopes import ScopeView
from hotseat.plan.goal import Goal
from hotseat.resources.record import Verb
from hotseat.store.model import Options, Stack

_NAME = re.compile(r"[A-Za-z][\w.-]{0,254}", re.ASCII)


def new_stack(call: Call) -> Stack:
    if not (name := call.optional("stack_name", str)):
        raise BadRequest("No stack name specified")
    if not _NAME.fullmatch(name):
        message = (
            f"{name!r} cannot be a stack's name: begin with a letter, and use at most 255 "
            "letters, digits, '_', '-' and '.'"
        )
        raise BadRequest(message, "StackValidationFailed")
    cloud = call.service.settings.cloud
    if call.find(name) or (stack := stack_named(call.workspace, name, cloud)).revision:
        raise StackExists(name)
    call.admit_another_stack()
    return stack


def plan_creation(call: Call) -> Proposal:
    stack = new_stack(call)
    return plan(call, stack, goals.goal_of(call), goals.options_of(call, stack.options))


def plan_update(call: Call, scope: ScopeView) -> Proposal:
    stack, existing = updatable(scope), call.request.method == "PATCH"
    goal = goals.patched(call, scope.tree.goal) if existing else goals.goal_of(call)
    return plan(call, stack, goal, goals.options_of(call, stack.options, keep_tags=existing))


def updatable(scope: ScopeView) -> Stack:
    stack = whole(scope, "Updating")
    if stack.verb in (Verb.SUSPEND, Verb.DELETE):
        raise NotSupported(f"Updating a stack when it is {stack.status} is not supported.")
    return stack


def plan(call: Call, stack: Stack, goal: Goal, options: Options) -> Proposal:
    with in_heats_words(goal):
        fetch = goals.fetch_for(call, goal)
        return propose(call.workspace, stack, goal, fetch=fetch, options=options)


@full_paths.on("POST", "/stacks")
def create_stack(call: Call) -> Response:
    if call.body.get("adopt_stack_data"):
        stack = adopt(call, new_stack(call))
    else:
        stack = call.submit(plan_creation(call))
    url = stack_url(call, stack.name, stack.id)
    return reply({"stack": {"id": stack.id, "links": links(self=url)}}, 201, location=url)


@on_stack("PUT")
@on_stack("PATCH")
def update_stack(call: Call, scope: ScopeView) -> Response:
    call.submit(plan_update(call, scope))
    return accepted()


@on_stack("DELETE")
def delete_stack(call: Call, scope: ScopeView) -> None:
    call.begin(whole(scope, "Deleting"), Verb.DELETE)
