"""Named groups, and the projects that may use them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from starlette.responses import Response

from hotseat.api.errors import Conflict, NotFound
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Routes, reply
from hotseat.engine.cloud.named_groups import GroupConflict, GroupNotFound, Groups

routes = Routes("/valet/v1")
_FIELDS = ("id", "name", "type", "level", "description", "members")


@contextmanager
def _groups(call: Call) -> Iterator[Groups]:
    try:
        yield Groups(call.workspace, call.workspace.cloud(call.service.settings.cloud))
    except GroupNotFound as error:
        raise NotFound(str(error)) from None
    except GroupConflict as error:
        raise Conflict(str(error)) from None


def _public(group: Mapping[str, object]) -> dict[str, Any]:
    """Its servers may be another project's, and their hosts are for admins."""
    return {name: group[name] for name in _FIELDS}


@routes.on("GET", "/status")
def status(call: Call) -> dict[str, Any]:
    call.tenants.check_store()
    return {"status": {"type": "success", "message": "ok"}}


@routes.on("GET", "/groups")
def list_groups(call: Call) -> dict[str, Any]:
    with _groups(call) as groups:
        return {"groups": [_public(group) for group in groups.all()]}


@routes.on("POST", "/groups")
def create_group(call: Call) -> Response:
    rule = call.required("name", str), call.required("type", str), call.required("level", str)
    with _groups(call) as groups:
        return reply(_public(groups.create(*rule, call.optional("description", str) or "")), 201)


@routes.on("GET", "/groups/{group}")
def show_group(call: Call) -> dict[str, Any]:
    with _groups(call) as groups:
        return {"group": _public(groups.show(call.path["group"]))}


@routes.on("PUT", "/groups/{group}")
def describe_group(call: Call) -> Response:
    with _groups(call) as groups:
        groups.show(call.path["group"])
        changed = groups.update(call.path["group"], call.required("description", str))
    return reply(_public(changed), 201)


@routes.on("DELETE", "/groups/{group}")
def delete_group(call: Call) -> None:
    with _groups(call) as groups:
        groups.delete(call.path["group"])


@routes.on("PUT", "/groups/{group}/members")
def add_members(call: Call) -> Response:
    with _groups(call) as groups:
        held = groups.show(call.path["group"])["members"]
        added = call.strings("members", required=True)
        return reply(_public(groups.update(call.path["group"], members=[*held, *added])), 201)


@routes.on("DELETE", "/groups/{group}/members")
def remove_members(call: Call) -> None:
    with _groups(call) as groups:
        groups.update(call.path["group"], members=[])


@routes.on("GET", "/groups/{group}/members/{member}")
def find_member(call: Call) -> None:
    _others(call)


@routes.on("DELETE", "/groups/{group}/members/{member}")
def remove_member(call: Call) -> None:
    with _groups(call) as groups:
        groups.update(call.path["group"], members=_others(call))


def _others(call: Call) -> list[str]:
    """The group's members, but for the one in the path, which must be among them."""
    with _groups(call) as groups:
        members = groups.show(call.path["group"])["members"]
    if call.path["member"] not in members:
        raise NotFound(f"the project {call.path['member']} is no member of the group")
    return [project for project in members if project != call.path["member"]]
