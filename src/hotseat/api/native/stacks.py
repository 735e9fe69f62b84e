"""Looking at stacks, deleting one, and feeding its alarms."""

from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access, Routes, reply
from hotseat.api.native.showing import PREFIX, heading, number_in_body, whole_in_query
from hotseat.engine.signals import alarms
from hotseat.engine.views.hosts import explain_host
from hotseat.engine.views.map import stack_map
from hotseat.engine.views.stack import event_json, group_sizes, overview
from hotseat.resources.record import Verb
from hotseat.store.model import Stack

routes = Routes(f"{PREFIX}/stacks")
_MOST_EVENTS = 5000


def _watched(call: Call) -> Stack:
    """A deleted stack is still found by its id, so that its deletion can be watched to the end."""
    named = call.path["stack"]
    return (
        call.find(named)
        or next((stack for stack in call.stacks(deleted=True) if stack.id == named), None)
        or call.stack(named)
    )


@routes.on("GET", "")
def list_stacks(call: Call) -> dict[str, Any]:
    return call.discreet({"stacks": list(map(heading, call.stacks()))})


@routes.on("GET", "/{stack}")
def show_stack(call: Call) -> dict[str, Any]:
    stack = _watched(call)
    document = overview(call.workspace, stack) | heading(stack)
    for entry in () if call.caller.is_admin else document["resources"]:
        del entry["host"]
    return call.discreet(document)


@routes.on("DELETE", "/{stack}")
def delete_stack(call: Call) -> Response:
    stack = call.begin(call.stack(call.path["stack"]), Verb.DELETE)
    return reply({"stack": heading(stack)}, 202)


@routes.on("GET", "/{stack}/map")
def map_stack(call: Call) -> dict[str, Any]:
    return {"map": stack_map(call.workspace, _watched(call))}


@routes.on("GET", "/{stack}/events")
def list_events(call: Call) -> dict[str, Any]:
    stack = _watched(call)
    after = whole_in_query(call, "after", 0, range(2**31))
    last = whole_in_query(call, "last", 200, range(_MOST_EVENTS + 1))
    events = call.store.events(stack.id, after=after, last=last)
    told = [event_json(event, is_admin=call.caller.is_admin) for event in events]
    return call.discreet({"stack": heading(stack), "events": told})


@routes.on("GET", "/{stack}/groups")
def list_groups(call: Call) -> dict[str, Any]:
    return {"groups": group_sizes(call.workspace, _watched(call))}


@routes.on("GET", "/{stack}/explanation", access=Access.ADMIN)
def explain_server(call: Call) -> dict[str, Any]:
    stack = call.stack(call.path["stack"])
    return explain_host(call.workspace, stack, call.query.get("server", ""))


@routes.on("POST", "/{stack}/samples")
def push_sample(call: Call) -> dict[str, Any]:
    stack = call.stack(call.path["stack"])
    metric, value = call.required("metric", str), number_in_body(call, "value")
    done = alarms.push(call.workspace, stack, metric, value, server=call.optional("server", str))
    return {"alarms": list(map(asdict, done))}
