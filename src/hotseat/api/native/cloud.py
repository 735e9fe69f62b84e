"""The whole cloud, which is for admins alone: its map, its room and its failures."""

from typing import Annotated

from msgspec import Meta, Struct, field

from hotseat.api.heat.inspection import visible_stacks
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.api.native.routing import route
from hotseat.api.native.stacks import ServerQuery
from hotseat.clouds.interface import Cloud
from hotseat.engine.cloud.occupancy import occupancy_of
from hotseat.engine.cloud.room import capacity_of
from hotseat.engine.cloud.what_if import what_if as loss_of
from hotseat.engine.cloud.what_if import worst_failures
from hotseat.engine.results.hosts import (
    CapacityView,
    CloudMap,
    HostExplanation,
    LossView,
    WorstLosses,
)
from hotseat.engine.views.whole_cloud import explain_server, whole_cloud_map


class SearchQuery(Struct, kw_only=True):
    time_limit: Annotated[int, Meta(ge=1, le=300, description="Seconds to search.")] = 20


class LossQuery(SearchQuery):
    lose: list[str] = field(default_factory=list)


class CapacityQuery(SearchQuery):
    flavor: list[str] = field(default_factory=list)


def served_cloud(call: Call) -> Cloud:
    return call.whole_cloud(call.service.settings.cloud)


@route("GET", "/cloud/map", access=Access.ADMIN)
def map_cloud(call: Call) -> CloudMap:
    """Every host and every server. A server's group is its stack."""
    may_open = {stack.id for stack in visible_stacks(call)}
    return whole_cloud_map(call.tenants.shared, served_cloud(call), may_open)


@route("GET", "/cloud/explanation", access=Access.ADMIN)
def explain_any_server(call: Call, query: ServerQuery) -> HostExplanation:
    """Why a server is on its host, whoever made it. It is named by its key on the cloud's map."""
    return explain_server(occupancy_of(call.tenants.shared, served_cloud(call)), query.server)


@route("GET", "/cloud/what-if", access=Access.ADMIN)
def what_if(call: Call, query: LossQuery) -> LossView | WorstLosses:
    """What losing some hosts, racks or zones would do. Without any, the worst at each level."""
    # A failure takes the servers of every project.
    now = occupancy_of(call.tenants.shared, served_cloud(call))
    if query.lose:
        return loss_of(now, query.lose, query.time_limit)
    return worst_failures(now, query.time_limit)


@route("GET", "/cloud/capacity", access=Access.ADMIN)
def capacity(call: Call, query: CapacityQuery) -> CapacityView:
    """How many more of each flavor fit, what is stranded, and which failures the cloud survives."""
    now = occupancy_of(call.tenants.shared, served_cloud(call))
    return capacity_of(now, query.flavor, query.time_limit)
