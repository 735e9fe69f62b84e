"""An admin may look at other projects' stacks, as a reader there who also sees hosts."""

import re
from dataclasses import replace

from hotseat.api.errors import Forbidden
from hotseat.api.http.request import Call
from hotseat.clouds.interface import Cloud, CloudError
from hotseat.engine.views.scopes import ScopeView, StackTree, find_nested
from hotseat.store.model import LOCAL, OF_BOOKINGS, Stack

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def inspecting(call: Call, project: str) -> Call:
    """The same request, by a reader of that project."""
    caller = replace(
        call.caller, project=project, may_write=False, is_operator=False, connect=_no_cloud
    )
    return Call(call.service, call.request, call.data, caller)


def _no_cloud(name: str) -> Cloud:
    raise CloudError("the token is for another project than the stack's")


def call_for(call: Call, stack: Stack) -> Call:
    """The call for which this stack is to be shown."""
    return call if call.caller.owns(stack) else inspecting(call, stack.owner)


def may_inspect(call: Call, owner: str) -> bool:
    """The command line's stacks are the operator's, and bookings are no stacks."""
    return call.caller.is_admin and owner != LOCAL and not owner.endswith(OF_BOOKINGS)


def visible_stacks(call: Call, *, deleted: bool = False) -> list[Stack]:
    """The caller's, and those that they may inspect. Oldest first."""
    if not call.caller.is_admin:
        return call.stacks(deleted=deleted)
    stacks = call.tenants.stacks(deleted=deleted)
    return [one for one in stacks if call.caller.owns(one) or may_inspect(call, one.owner)]


def inspected_stack(call: Call, stack_id: str) -> Stack | None:
    """Deleted or not. As in Heat, a name means only a stack of the caller's own project."""
    stack = call.tenants.stack(stack_id)
    if stack and not call.caller.owns(stack) and may_inspect(call, stack.owner):
        return stack
    return None


def inspected_scope(call: Call, stack_id: str, *, deleted: bool) -> ScopeView | None:
    """The same, or a stack that is nested in one."""
    if not (call.caller.is_admin and _ID.fullmatch(stack_id)):
        return None
    if stack := inspected_stack(call, stack_id):
        return StackTree(call.workspace, stack).root if deleted or not stack.deleted_at else None
    return find_nested(call.workspace, visible_stacks(call), stack_id)


def only_to_look_at(what: str, project: str) -> Forbidden:
    return Forbidden(
        f"{what} belongs to the project {project}, and from another an admin may only look at it; "
        "use a token of that project"
    )
