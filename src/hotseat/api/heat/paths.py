"""How Heat's URLs name a stack, and the links that lead to one."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from hotseat.api.errors import NotFound, NotSupported
from hotseat.api.heat.inspection import call_for, inspected_scope, only_to_look_at
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access, Routes, reply
from hotseat.engine.views.scopes import ScopeView, StackTree, find_nested
from hotseat.store.lease import as_it_is
from hotseat.store.model import LOCAL, Stack

full_paths = Routes("/v1/{project}")
short_paths = Routes("/v1/{project}/stacks/{stack}")
"""They lack the id, and redirect to the path that has it."""
stack_paths = Routes("/v1/{project}/stacks/{stack_name}/{stack_id}")

StackHandler = Callable[[Call, ScopeView], Any]


def on_stack(
    method: str, suffix: str = "", *, access: Access | None = None, deleted: bool = False
) -> Callable[[StackHandler], StackHandler]:
    """Declare a route under a stack. With `deleted`, it also finds a deleted one by its id."""
    is_for_readers = method == "GET" and access is None

    def permit(call: Call, scope: ScopeView) -> None:
        if not (is_for_readers or call.caller.owns(scope.stack)):
            raise only_to_look_at(f"the stack {scope.name}", scope.stack.owner)

    def redirect(call: Call) -> Response:
        scope = scope_named(call, call.path["stack"], deleted=deleted)
        permit(call, scope)
        query = call.request.url.query
        location = url_of(call, scope) + suffix + (f"?{query}" if query else "")
        return reply({"code": "302 Found", "title": "Found"}, 302, location=location)

    def declare(handler: StackHandler) -> StackHandler:
        @wraps(handler)
        def with_scope(call: Call) -> Any:
            name, stack_id = call.path["stack_name"], call.path["stack_id"]
            scope = _scope(call, stack_id, deleted)
            if scope is None or scope.id != stack_id or name not in (scope.name, stack_id):
                raise _no_stack(name)
            permit(call, scope)
            return handler(call_for(call, scope.stack), scope)

        stack_paths.on(method, suffix, access=access)(with_scope)
        if suffix.count("/") <= 1:
            short_paths.on(method, suffix, access=access)(redirect)
        return handler

    return declare


def scope_named(call: Call, name_or_id: str, *, deleted: bool = False) -> ScopeView:
    if scope := _scope(call, name_or_id, deleted):
        return scope
    raise _no_stack(name_or_id)


def _scope(call: Call, name_or_id: str, deleted: bool) -> ScopeView | None:
    own = _own_scope(call, name_or_id, deleted)
    return own or inspected_scope(call, name_or_id, deleted=deleted)


def _own_scope(call: Call, name_or_id: str, deleted: bool) -> ScopeView | None:
    if stack := call.find(name_or_id):
        return StackTree(call.workspace, stack).root
    if (gone := call.tenants.stack(name_or_id)) and call.caller.owns(gone):
        return StackTree(call.workspace, gone).root if deleted else None
    # A nested stack's id is a UUID, and its name has dashes too.
    return find_nested(call.workspace, call.stacks(), name_or_id) if "-" in name_or_id else None


def _no_stack(name: str) -> NotFound:
    return NotFound(f"The Stack ({name}) could not be found.")


def whole(scope: ScopeView, doing: str) -> Stack:
    """The stack, for what cannot be done to a part of one."""
    if scope.address:
        raise NotSupported(f"{doing} a nested stack is not supported; use {scope.stack.name}.")
    return scope.stack


def as_shown(stack: Stack) -> Stack:
    """What a server or a worker left is taken up again, but not what a person interrupted."""
    return as_it_is(stack) if stack.owner == LOCAL else stack


def stack_url(call: Call, name: str, stack_id: str) -> str:
    project = quote(call.path["project"], safe="")
    return f"{call.request.base_url}v1/{project}/stacks/{quote(name, safe='')}/{stack_id}"


def url_of(call: Call, scope: ScopeView) -> str:
    return stack_url(call, scope.name, scope.id)


def links(**hrefs: str | None) -> list[dict[str, str]]:
    return [{"href": href, "rel": rel} for rel, href in hrefs.items() if href]


def accepted() -> Response:
    return reply({"code": "202 Accepted", "title": "Accepted"}, 202)
