"""What is done to a stack without a plan: cancelling, suspending, resuming and clearing hooks."""

from typing import TypedDict

from msgspec import Struct

from hotseat.api.http.request import Call
from hotseat.api.native.routing import route
from hotseat.api.native.stacks import Begun, changeable, changed_since_shown, watched
from hotseat.engine.client.operations import LocalOperations
from hotseat.engine.results.stacks import HookView
from hotseat.engine.stacks.actions import cancel
from hotseat.engine.views.stack import heading, hooks_waited_at, operation_of
from hotseat.resources.record import Verb
from hotseat.store.model import Stack


class CancelRequest(Struct):
    rollback: bool
    operation: str | None = None


class SuspendRequest(Struct):
    operation: str | None = None


class HookRequest(Struct):
    address: str


class HookList(TypedDict):
    hooks: list[HookView]


class ClearedHook(TypedDict):
    hook: str | None


def _as_shown(call: Call, operation: str | None) -> Stack:
    stack = changeable(call)
    if operation not in (None, operation_of(stack)):
        raise changed_since_shown(stack)
    return stack


@route("POST", "/stacks/{stack}/cancel", status=202)
def cancel_operation(call: Call, body: CancelRequest) -> Begun:
    """Have the operation in progress stop, and perhaps undo itself. 409 for a past `operation`."""
    stack = _as_shown(call, body.operation)
    return {"stack": heading(cancel(call.workspace, stack, rollback=body.rollback, wait=False))}


@route("POST", "/stacks/{stack}/suspend", status=202)
def suspend_stack(call: Call, body: SuspendRequest) -> Begun:
    """Begin to suspend a stack. 409 for a past `operation`."""
    return {"stack": heading(call.begin(_as_shown(call, body.operation), Verb.SUSPEND))}


@route("POST", "/stacks/{stack}/resume", status=202)
def resume_stack(call: Call) -> Begun:
    """Begin to resume a stack."""
    return {"stack": heading(call.begin(changeable(call), Verb.RESUME))}


@route("GET", "/stacks/{stack}/hooks")
def list_hooks(call: Call) -> HookList:
    """The resources that wait at a hook."""
    return {"hooks": hooks_waited_at(call.workspace, watched(call))}


@route("POST", "/stacks/{stack}/hooks")
def clear_hook(call: Call, body: HookRequest) -> ClearedHook:
    """Let a resource go on from the hook at which it waits."""
    return {"hook": LocalOperations(call.workspace).clear_hook(changeable(call).id, body.address)}
