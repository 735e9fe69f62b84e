"""Heat's routes for snapshots."""

import time
import uuid
from typing import Any

from starlette.responses import Response

from hotseat.api.errors import NotFound, TooLarge
from hotseat.api.heat.abandon import document
from hotseat.api.heat.masking import secrets_in, without_secrets
from hotseat.api.heat.paths import accepted, on_stack, whole
from hotseat.api.heat.stack_writes import plan, updatable
from hotseat.api.http.request import Call
from hotseat.clouds.kinds import Kind
from hotseat.engine.stacks.snapshots import Snapshot, Snapshots
from hotseat.engine.views.scopes import ScopeView, resource_type_named
from hotseat.engine.views.stack import timestamp
from hotseat.resources.record import Verb


def _snapshots(call: Call, scope: ScopeView) -> Snapshots:
    return Snapshots(call.workspace, whole(scope, "A snapshot of"))


def _named(call: Call, scope: ScopeView) -> Snapshot:
    if found := _snapshots(call, scope).find(call.path["snapshot"]):
        return found
    raise NotFound(f"Snapshot with id {call.path['snapshot']} not found", "NotFound")


@on_stack("POST", "/snapshots")
def take_snapshot(call: Call, scope: ScopeView) -> dict[str, Any]:
    snapshots, goal = _snapshots(call, scope), scope.tree.goal
    if len(snapshots.all()) >= (most := call.service.settings.limits.snapshots_per_stack):
        raise TooLarge(f"a stack may have at most {most} snapshots")
    shown = {
        "id": str(uuid.uuid4()),
        "name": call.optional("name", str),
        "action": "CREATE",
        "status": "COMPLETE",
        "status_reason": _reason(scope),
        "creation_time": timestamp(now := time.time()),
        "data": document(call, scope, secrets=False),
    }
    snapshots.keep(Snapshot(shown, goal, now, sorted(secrets_in(scope.tree, goal))), _reason(scope))
    return shown


def _reason(scope: ScopeView) -> str:
    resource_types = (
        resource_type_named(record.type) for record in scope.tree.view.records.values()
    )
    if any(
        resource_type and resource_type.kind in (Kind.SERVER, Kind.VOLUME)
        for resource_type in resource_types
    ):
        return "The snapshot holds the stack's definition, but not what is on its disks"
    return "Stack SNAPSHOT completed successfully"


def _shown(call: Call, scope: ScopeView, snapshot: Snapshot) -> Any:
    """It was written for the member who took it."""
    if call.caller.may_write:
        return snapshot.shown
    secrets = secrets_in(scope.tree, snapshot.goal, snapshot.secrets)
    data = without_secrets(snapshot.shown["data"], secrets)
    return call.discreet({**snapshot.shown, "data": data})


@on_stack("GET", "/snapshots")
def list_snapshots(call: Call, scope: ScopeView) -> dict[str, Any]:
    return {"snapshots": [_shown(call, scope, one) for one in _snapshots(call, scope).all()]}


@on_stack("GET", "/snapshots/{snapshot}")
def show_snapshot(call: Call, scope: ScopeView) -> dict[str, Any]:
    return {"snapshot": _shown(call, scope, _named(call, scope))}


@on_stack("DELETE", "/snapshots/{snapshot}")
def delete_snapshot(call: Call, scope: ScopeView) -> None:
    _snapshots(call, scope).delete(_named(call, scope))


@on_stack("POST", "/snapshots/{snapshot}/restore")
def restore_snapshot(call: Call, scope: ScopeView) -> Response:
    goal, stack = _named(call, scope).goal, updatable(scope)
    call.submit(plan(call, stack, goal, stack.options), Verb.RESTORE)
    return accepted()
