"""Evacuations, rebalances and maintenances that go on after the reply, for admins alone."""

from typing import Annotated, TypedDict

from msgspec import Meta, Struct, field

from hotseat.api.errors import Conflict
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access, explained, token_of
from hotseat.api.native.cloud import served_cloud
from hotseat.api.native.routing import route
from hotseat.engine.client.cloud_operations import CloudOperations
from hotseat.engine.moves.tickets import Outdated
from hotseat.engine.results.operations import CloudOperation


class CloudTicket(Struct, forbid_unknown_fields=True):
    """From a plan of an evacuation, a rebalance or a maintenance."""

    ticket: str


class ChosenOperation(Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]


class GoingOn(ChosenOperation):
    """One that is waiting goes on only if `done` names the hosts that it awaits."""

    done: list[str] = field(default_factory=list)


class CloudOperationList(TypedDict):
    operations: list[CloudOperation]


def _operations(call: Call) -> CloudOperations:
    caller, command = call.caller, call.service.settings.maintenance_command
    return CloudOperations(
        call.tenants.shared, served_cloud(call), caller.full_name, caller.renew, command, explained
    )


@route("GET", "/cloud/operations", access=Access.ADMIN)
def list_operations(call: Call) -> CloudOperationList:
    """Those of every admin that have not been dismissed, oldest first."""
    token = token_of(call.request) if call.caller.renew else None
    return {"operations": _operations(call).all(token)}


@route("POST", "/cloud/operations", access=Access.ADMIN, status=202)
def begin_operation(call: Call, body: CloudTicket) -> CloudOperationList:
    """Carry out exactly what was planned. A 409 of the type PlanOutdated has touched nothing."""
    try:
        _operations(call).begin(body.ticket, call.caller.user)
    except Outdated as refusal:
        raise Conflict(str(refusal), "PlanOutdated") from None
    return list_operations(call)


@route("POST", "/cloud/operations/pause", access=Access.ADMIN, status=202)
def pause_operation(call: Call, body: ChosenOperation) -> CloudOperationList:
    """Stop it, once the moves and commands that have begun are finished."""
    _operations(call).pause(body.id)
    return list_operations(call)


@route("POST", "/cloud/operations/go-on", access=Access.ADMIN, status=202)
def go_on_with_operation(call: Call, body: GoingOn) -> CloudOperationList:
    """Take up the rest of one that is paused, waiting or interrupted, with your own rights."""
    _operations(call).go_on(body.id, body.done)
    return list_operations(call)


@route("POST", "/cloud/operations/dismiss", access=Access.ADMIN)
def dismiss_operation(call: Call, body: ChosenOperation) -> CloudOperationList:
    """Forget one that is not at work. The hosts and servers stay as they are."""
    _operations(call).dismiss(body.id)
    return list_operations(call)
