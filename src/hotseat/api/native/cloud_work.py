"""Planning to move the servers of the whole cloud, which is for admins alone."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from hotseat.api.errors import BadRequest, Conflict
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.cloud import SearchQuery, served_cloud
from hotseat.api.native.routing import route
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.moves import maintenance, relocation
from hotseat.engine.moves.journal import Stopped
from hotseat.engine.moves.planned_operations import BY_HAND, Maintaining, Moving
from hotseat.engine.moves.tickets import issuer
from hotseat.engine.results.hosts import MaintenanceOrders, MaintenanceView, RelocationView
from hotseat.engine.results.operations import Ticketed


class EvacuationQuery(SearchQuery):
    place: list[str]


class RebalanceQuery(SearchQuery):
    rules_only: bool = False
    tolerance: Annotated[
        float, Meta(ge=0, le=100, description="By how many percent a host may be fuller.")
    ] = 20


class MaintenanceQuery(SearchQuery):
    place: list[str] = field(default_factory=list)
    at_once: Annotated[int, Meta(ge=1, description="The most hosts in a wave.")] | None = None
    restart: bool = False


class RelocationOffer(RelocationView, Ticketed):
    """The `ticket` has /cloud/operations make these moves."""


class MaintenanceOffer(MaintenanceView, Ticketed):
    """Unless the service `runs_command`, it waits at each wave until an admin has done the work."""

    runs_command: bool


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
def plan_evacuation(call: Call, query: EvacuationQuery) -> RelocationOffer:
    """The moves that would empty some hosts. Nothing is touched."""
    issue = issuer(call.tenants.shared, served_cloud(call))
    planned = _relocation(call, query.place, query.time_limit).as_shown()
    return {**planned.view, **issue(Moving(planned, query.place, {}))}


@route("GET", "/cloud/rebalance", access=Access.ADMIN)
def plan_rebalance(call: Call, query: RebalanceQuery) -> RelocationOffer:
    """The moves that would mend broken rules, and even out load. Nothing is touched."""
    shared, cloud = call.tenants.shared, served_cloud(call)
    issue, share = issuer(shared, cloud), None if query.rules_only else query.tolerance / 100
    planned = relocation.plan_rebalancing(shared, cloud, share, query.time_limit).as_shown()
    choices = {"rules_only": query.rules_only, "tolerance": query.tolerance}
    return {**planned.view, **issue(Moving(planned, [], choices))}


@route("GET", "/cloud/maintenance", access=Access.ADMIN)
def plan_maintenance(call: Call, query: MaintenanceQuery) -> MaintenanceOffer:
    """The waves that would take some hosts, or all, through maintenance. Nothing is touched."""
    shared, cloud = call.tenants.shared, served_cloud(call)
    issue, command = issuer(shared, cloud), call.service.settings.maintenance_command
    orders = MaintenanceOrders(
        query.place,
        command or BY_HAND,
        query.at_once,
        time_limit=query.time_limit,
        restarts=query.restart,
    )
    found = maintenance.plan_maintenance(occupancy_of(shared, cloud), orders, cloud)
    planned = found.as_shown(cloud)
    return {**planned.view, **issue(Maintaining(planned)), "runs_command": bool(command)}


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
