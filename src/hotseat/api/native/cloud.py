"""The whole cloud, which is for admins alone: its map, its failures, and emptying its hosts."""

from typing import Any

from hotseat.api.errors import BadRequest, Conflict
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access, Routes
from hotseat.api.native.showing import PREFIX, whole_in_query
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud import migrate, occupancy
from hotseat.engine.cloud.what_if import what_if, worst_failures
from hotseat.engine.views.map import cloud_map_document
from hotseat.engine.workspace import Workspace

routes = Routes(f"{PREFIX}/cloud")


def _cloud(call: Call) -> Cloud:
    return call.workspace.cloud(call.service.settings.cloud)


def _movable(call: Call) -> Workspace:
    """The operator moves the servers of every project, and an admin those of their own."""
    return call.service.tenants.shared if call.caller.is_operator else call.workspace


def _time_limit(call: Call) -> int:
    return whole_in_query(call, "time_limit", 20, range(1, 301))


def _relocation(call: Call, places: list[str]) -> migrate.Relocation:
    if not places:
        raise BadRequest("name at least one host, rack or zone to empty")
    return migrate.plan_evacuation(_movable(call), _cloud(call), places, _time_limit(call))


@routes.on("GET", "/map", access=Access.ADMIN)
def map_cloud(call: Call) -> dict[str, Any]:
    return {"map": cloud_map_document(call.workspace, _cloud(call))}


@routes.on("GET", "/what-if", access=Access.ADMIN)
def lose_hosts(call: Call) -> dict[str, Any]:
    # A failure takes the servers of every project.
    now = occupancy.occupancy_of(call.service.tenants.shared, _cloud(call))
    if places := call.query.getlist("lose"):
        return what_if(now, places, _time_limit(call))
    return {"worst": worst_failures(now, _time_limit(call))}


@routes.on("GET", "/evacuation", access=Access.ADMIN)
def plan_evacuation(call: Call) -> dict[str, Any]:
    return _relocation(call, call.query.getlist("place")).to_json()


@routes.on("POST", "/evacuation", access=Access.ADMIN)
def evacuate(call: Call) -> dict[str, Any]:
    """It answers when the last move is made."""
    places, shown = call.strings("places"), call.optional("moves", list)
    partial = call.optional("partial", bool)
    migrate.finish_interrupted(_movable(call), _cloud(call))
    relocation = _relocation(call, places)
    found = relocation.to_json()
    if shown is not None and shown != found["moves"]:
        raise Conflict("the cloud has changed since these moves were planned; plan again")
    if found["stuck"] and not partial:
        raise Conflict("not every server can move, so none was moved", evacuation=found)
    try:
        migrate.carry_out(_movable(call), relocation)
    except migrate.MoveFailed as failure:
        raise Conflict(str(failure), evacuation=found | {"moved": failure.made}) from None
    return found | {"moved": len(found["moves"])}
