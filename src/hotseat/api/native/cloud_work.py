"""Changing the whole cloud, which is for admins alone."""

from typing import Any

from msgspec import Struct

from hotseat.api.errors import BadRequest, Conflict
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.cloud import SearchQuery, served_cloud
from hotseat.api.native.routing import route
from hotseat.engine.moves import relocation
from hotseat.engine.moves.journal import Stopped
from hotseat.engine.results.hosts import RelocationView


class EvacuationQuery(SearchQuery):
    place: list[str]


class EvacuationRequest(Struct):
    """If the `moves` now differ from those given, none is made. `partial` moves what can move."""

    places: list[str]
    moves: list[Any] | None = None
    partial: bool | None = None


def _relocation(call: Call, places: list[str], time_limit: int) -> relocation.Relocation:
    if not places:
        raise BadRequest("name at least one host, rack or zone to empty")
    return relocation.plan_evacuation(call.tenants.shared, served_cloud(call), places, time_limit)


@route("GET", "/cloud/evacuation", access=Access.ADMIN)
def plan_evacuation(call: Call, query: EvacuationQuery) -> RelocationView:
    """The moves that would empty some hosts. Nothing is touched."""
    return _relocation(call, query.place, query.time_limit).view()


@route("POST", "/cloud/evacuation", access=Access.ADMIN)
def evacuate(call: Call, query: SearchQuery, body: EvacuationRequest) -> RelocationView:
    """Disable and empty some hosts, and answer when that is done. A 409 says how far it got."""
    relocation.finish_interrupted(call.tenants.shared, served_cloud(call))
    planned, progress = _relocation(call, body.places, query.time_limit), relocation.Progress()
    found = planned.view()
    if body.moves is not None and body.moves != found["moves"]:
        raise Conflict("the cloud has changed since these moves were planned; plan again")
    if found["status"] != "placed" and not body.partial:
        raise Conflict("not every server can move, so none was moved", evacuation=found)
    try:
        relocation.carry_out(call.tenants.shared, served_cloud(call), planned.as_shown(), progress)
    except Stopped as failure:
        if found["status"] == "placed" or progress.moved < len(found["moves"]):
            raise Conflict(str(failure), evacuation=found | {"moved": progress.moved}) from None
    return found | {"moved": progress.moved}
