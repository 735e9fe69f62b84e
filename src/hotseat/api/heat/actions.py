"""Suspending, resuming and checking a stack, and cancelling its update."""

from starlette.responses import Response

from hotseat.api.errors import BadRequest, NotSupported
from hotseat.api.heat.paths import on_stack, whole
from hotseat.api.http.request import Call
from hotseat.api.http.routing import reply
from hotseat.engine.stacks.actions import cancel
from hotseat.engine.stacks.check import check_and_mark
from hotseat.engine.views.scopes import ScopeView
from hotseat.resources.record import State, Verb
from hotseat.store.model import Stack


@on_stack("POST", "/actions")
def act(call: Call, scope: ScopeView) -> Response:
    stack = whole(scope, "An action on")
    match list(call.body):
        case ["suspend" | "resume" as action]:
            call.begin(stack, Verb(action.upper()))
        case ["check"]:
            check_and_mark(call.workspace, stack)
        case ["cancel_update"]:
            _cancel(call, stack, rollback=True)
        case ["cancel_without_rollback"]:
            _cancel(call, stack, rollback=False)
        case [action]:
            raise BadRequest(f"Invalid action {action} specified")
        case named:
            raise BadRequest("Multiple actions specified" if named else "No action specified")
    return reply(None)


def _cancel(call: Call, stack: Stack, *, rollback: bool) -> None:
    verbs = (Verb.UPDATE,) if rollback else (Verb.CREATE, Verb.UPDATE)
    if stack.state is not State.IN_PROGRESS or stack.verb not in verbs:
        raise NotSupported(f"Cancelling update when stack is {stack.status} is not supported.")
    cancel(call.workspace, stack, rollback=rollback, wait=False)
