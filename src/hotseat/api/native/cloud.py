"""The whole cloud, which is for admins alone: its map, its failures, and emptying its hosts."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from hotseat.api.errors import BadRequest, Conflict
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.routing import route
from hotseat.api.native.stacks import MapReply
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.cloud.room import capacity_of
from hotseat.engine.cloud.what_if import what_if as loss_of
from hotseat.engine.cloud.what_if import worst_failures
from hotseat.engine.moves import relocation
from hotseat.engine.moves.journal import Stopped
from hotseat.engine.results.hosts import CapacityView, LossView, RelocationView, WorstLosses
from hotseat.engine.views.map import whole_cloud_map


class SearchQuery(Struct, kw_only=True):
    time_limit: Annotated[int, Meta(ge=1, le=300, description="Seconds to search.")] = 20


class LossQuery(SearchQuery):
    lose: list[str] = field(default_factory=list)


class CapacityQuery(SearchQuery):
    flavor: list[str] = field(default_factory=list)


class EvacuationQuery(SearchQuery):
    place: list[str]


class EvacuationRequest(Struct):
    """If the `moves` now differ from those given, none is made. `partial` moves what can move."""

    places: list[str]
    moves: list[Any] | None = None
    partial: bool | None = None


def _cloud(call: Call) -> Cloud:
    return call.whole_cloud(call.service.settings.cloud)


def _relocation(call: Call, places: list[str], time_limit: int) -> relocation.Relocation:
    if not places:
        raise BadRequest("name at least one host, rack or zone to empty")
    return relocation.plan_evacuation(call.tenants.shared, _cloud(call), places, time_limit)


@route("GET", "/cloud/map", access=Access.ADMIN)
def map_cloud(call: Call) -> MapReply:
    """Every host and every server. A server's group is its stack."""
    return {"map": whole_cloud_map(call.workspace, _cloud(call))}


@route("GET", "/cloud/what-if", access=Access.ADMIN)
def what_if(call: Call, query: LossQuery) -> LossView | WorstLosses:
    """What losing some hosts, racks or zones would do. Without any, the worst at each level."""
    # A failure takes the servers of every project.
    now = occupancy_of(call.tenants.shared, _cloud(call))
    if query.lose:
        return loss_of(now, query.lose, query.time_limit)
    return worst_failures(now, query.time_limit)


@route("GET", "/cloud/capacity", access=Access.ADMIN)
def capacity(call: Call, query: CapacityQuery) -> CapacityView:
    """How many more of each flavor fit, what is stranded, and which failures the cloud survives."""
    now = occupancy_of(call.tenants.shared, _cloud(call))
    return capacity_of(now, query.flavor, query.time_limit)


@route("GET", "/cloud/evacuation", access=Access.ADMIN)
def plan_evacuation(call: Call, query: EvacuationQuery) -> RelocationView:
    """The moves that would empty some hosts. Nothing is touched."""
    return _relocation(call, query.place, query.time_limit).view()


@route("POST", "/cloud/evacuation", access=Access.ADMIN)
def evacuate(call: Call, query: SearchQuery, body: EvacuationRequest) -> RelocationView:
    """Disable and empty some hosts, and answer when that is done. A 409 says how far it got."""
    relocation.finish_interrupted(call.tenants.shared, _cloud(call))
    planned, progress = _relocation(call, body.places, query.time_limit), relocation.Progress()
    found = planned.view()
    if body.moves is not None and body.moves != found["moves"]:
        raise Conflict("the cloud has changed since these moves were planned; plan again")
    if found["status"] != "placed" and not body.partial:
        raise Conflict("not every server can move, so none was moved", evacuation=found)
    try:
        relocation.carry_out(call.tenants.shared, _cloud(call), planned.as_shown(), progress)
    except Stopped as failure:
        if found["status"] == "placed" or progress.moved < len(found["moves"]):
            raise Conflict(str(failure), evacuation=found | {"moved": progress.moved}) from None
    return found | {"moved": progress.moved}
