"""hotseat's own API, which the browser views use too. It describes itself at /openapi.json."""

from typing import Any, TypedDict

from hotseat.api.http.request import Call
from hotseat.api.native import (  # noqa: F401 - they declare routes
    cloud,
    cloud_operations,
    cloud_work,
    drafts,
    operations,
    plans,
    routing,
    sign_in,
    stacks,
    survey,
)
from hotseat.api.native.openapi import description
from hotseat.api.native.routing import route

routes = routing.routes


class CallerView(TypedDict):
    """`cloud` is that on which new stacks are built."""

    project: str
    project_name: str
    user: str
    may_write: bool
    is_admin: bool
    by_keystone: bool
    cloud: str


@route("GET", "/caller")
def show_caller(call: Call) -> CallerView:
    """Who the token says you are."""
    caller = call.caller
    return {
        "project": caller.project,
        "project_name": caller.project_name,
        "user": caller.user,
        "may_write": caller.may_write,
        "is_admin": caller.is_admin,
        "by_keystone": bool(call.service.settings.keystone_url),
        "cloud": call.service.settings.cloud,
    }


@route("GET", "/openapi.json")
def show_description(call: Call) -> dict[str, Any]:
    """This description."""
    return description()
