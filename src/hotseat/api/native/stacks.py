"""Looking at stacks, deleting one, and feeding its alarms."""

from typing import Annotated, TypedDict

from msgspec import Meta, Struct

from hotseat.api.errors import Conflict, Forbidden
from hotseat.api.heat.inspection import call_for, inspected_stack, only_to_look_at, visible_stacks
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.routing import route
from hotseat.clouds.interface import Cloud, CloudError
from hotseat.engine.client.stacks import LocalStacks
from hotseat.engine.results.hosts import HostExplanation, Map
from hotseat.engine.results.stacks import (
    AlarmView,
    EventPage,
    GroupSize,
    OutputsView,
    StackHeading,
    StackOverview,
)
from hotseat.engine.signals import alarms
from hotseat.engine.stacks.actions import perform
from hotseat.engine.views.hosts import explain_host
from hotseat.engine.views.map import stack_map
from hotseat.engine.views.scopes import StackTree
from hotseat.engine.views.stack import contents_of, event_page, group_sizes, heading, overview
from hotseat.resources.record import Verb
from hotseat.store.model import Stack
from hotseat.template.secrecy import masked


class StackList(TypedDict):
    stacks: list[StackHeading]


class Begun(TypedDict):
    """The operation is stored, and runs after this reply."""

    stack: StackHeading


class MapReply(TypedDict):
    map: Map


class GroupList(TypedDict):
    groups: list[GroupSize]


class AlarmList(TypedDict):
    alarms: list[AlarmView]


class ListQuery(Struct):
    all_projects: bool = False


class DeleteQuery(Struct):
    contents: str | None = None


class EventQuery(Struct):
    after: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    before: Annotated[int, Meta(gt=0, lt=2**31)] | None = None
    last: Annotated[int, Meta(ge=0, le=5000)] = 200


class ServerQuery(Struct):
    server: str


class SampleRequest(Struct):
    """`server` is an address or an id. Without it, the sample is of the whole stack."""

    metric: str
    value: Annotated[float, Meta(gt=-1e300, lt=1e300)]
    server: str | None = None


def watched(call: Call) -> Stack:
    """A deleted stack is still found by its id, so that its deletion can be watched to the end."""
    named = call.path["stack"]
    return (
        call.find(named)
        or inspected_stack(call, named)
        or next((stack for stack in call.stacks(deleted=True) if stack.id == named), None)
        or call.stack(named)
    )


def changeable(call: Call) -> Stack:
    named = call.path["stack"]
    if (theirs := inspected_stack(call, named)) and not theirs.deleted_at:
        raise only_to_look_at(f"the stack {theirs.name}", theirs.owner)
    return call.stack(named)


def changed_since_shown(stack: Stack) -> Conflict:
    return Conflict(f"The stack {stack.name} has changed since it was shown.", "StackChanged")


def _outside(call: Call, stack: Stack) -> Cloud | None:
    """An admin sees the hosts of another project's stack from their own project."""
    if call.caller.owns(stack):
        return None
    cloud = call.workspace.cloud(stack.cloud)
    if cloud.site != stack.site:
        raise CloudError(f"the stack {stack.name} is on {stack.site}, and not on {cloud.site}")
    return cloud


@route("GET", "/stacks")
def list_stacks(call: Call, query: ListQuery) -> StackList:
    """The caller's stacks, oldest first. An admin may ask for those of all projects."""
    if query.all_projects and not call.caller.is_admin:
        raise Forbidden("only an admin may list other projects' stacks")
    stacks = visible_stacks(call) if query.all_projects else call.stacks()
    return {"stacks": [call_for(call, stack).discreet(heading(stack)) for stack in stacks]}


@route("GET", "/stacks/{stack}")
def show_stack(call: Call) -> StackOverview:
    """A stack, with its resources at every depth. Hidden values are masked."""
    call = call_for(call, stack := watched(call))
    return call.discreet(overview(call.workspace, stack))


@route("DELETE", "/stacks/{stack}", status=202)
def delete_stack(call: Call, query: DeleteQuery) -> Begun:
    """Begin to delete a stack. 409 if `contents` is given, and is no longer the stack's."""
    stack, was_shown = changeable(call), query.contents is not None
    if was_shown and query.contents != contents_of(StackTree(call.workspace, stack)):
        raise changed_since_shown(stack)
    with call.delegating(stack):
        return {"stack": heading(perform(call.workspace, stack, Verb.DELETE, as_read=was_shown))}


@route("GET", "/stacks/{stack}/outputs", access=Access.WRITE)
def reveal_outputs(call: Call) -> OutputsView:
    """The outputs, with the values of those that hold a secret."""
    return LocalStacks(call.workspace).outputs(changeable(call).id)


@route("GET", "/stacks/{stack}/map")
def map_stack(call: Call) -> MapReply:
    """The stack's servers and rules, and the load of every host."""
    stack = watched(call)
    drawn = stack_map(call.workspace, stack, _outside(call, stack))
    return {"map": call_for(call, stack).discreet(drawn)}


@route("GET", "/stacks/{stack}/events")
def list_events(call: Call, query: EventQuery) -> EventPage:
    """The latest events, oldest first. Ask again with the last id to follow a stack."""
    call = call_for(call, stack := watched(call))
    page = event_page(
        call.workspace, stack, after=query.after, before=query.before, last=query.last
    )
    return call.discreet(page)


@route("GET", "/stacks/{stack}/groups")
def list_groups(call: Call) -> GroupList:
    """Each group's size, now and over time."""
    return {"groups": group_sizes(call.workspace, watched(call))}


@route("GET", "/stacks/{stack}/explanation", access=Access.ADMIN)
def explain_server(call: Call, query: ServerQuery) -> HostExplanation:
    """Why a server is on its host, and not on the others."""
    stack = inspected_stack(call, call.path["stack"]) or call.stack(call.path["stack"])
    outside = _outside(call, stack)
    found = explain_host(call.workspace, stack, query.server, outside)
    secrets = StackTree(call.workspace, stack).view.secrets.known if outside else ()
    shown: HostExplanation = masked(found, secrets)
    return shown


@route("POST", "/stacks/{stack}/samples")
def push_sample(call: Call, body: SampleRequest) -> AlarmList:
    """Add a sample, and evaluate the alarms that read its metric."""
    stack = changeable(call)
    done = alarms.push(call.workspace, stack, body.metric, body.value, server=body.server)
    return {"alarms": [one.view() for one in done]}
