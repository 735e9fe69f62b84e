"""Snapshots of a stack's definition. They hold no disks, and say so."""

import time
import uuid
from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from hotseat.api.errors import NotFound, TooLarge
from hotseat.api.heat.abandon import document
from hotseat.api.heat.masking import secrets_in, without_secrets
from hotseat.api.heat.paths import accepted, on_stack, whole
from hotseat.api.heat.stack_writes import plan, updatable
from hotseat.api.http.request import Call
from hotseat.clouds.interface import Kind
from hotseat.engine.stacks.edit import edit
from hotseat.engine.views.scopes import ScopeView, resource_type_named
from hotseat.engine.views.stack import timestamp
from hotseat.execution.run import Run
from hotseat.execution.supervision import announce
from hotseat.plan.goal import Goal
from hotseat.resources.record import State, Verb


def _topic(scope: ScopeView) -> str:
    return f"snapshots {whole(scope, 'A snapshot of').id}"


def _stored(call: Call, scope: ScopeView) -> dict[str, Any]:
    key = call.path["snapshot"]
    found: dict[str, Any] | None = call.store.entries(_topic(scope), key).get(key)
    if found is None:
        raise NotFound(f"Snapshot with id {key} not found", "NotFound")
    return found


@on_stack("POST", "/snapshots")
def take_snapshot(call: Call, scope: ScopeView) -> dict[str, Any]:
    stack, topic = scope.stack, _topic(scope)
    if len(call.store.entries(topic)) >= (most := call.service.settings.limits.snapshots_per_stack):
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

    def tell(run: Run) -> None:
        # A stack that has failed, or is suspended, must go on saying so.
        if stack.state is State.COMPLETE and stack.verb is not Verb.SUSPEND:
            run.stack.operation = stack.operation.then(Verb.SNAPSHOT).complete(_reason(scope))
            announce(run)

    edit(call.workspace, stack, [], tell)
    stored = {"shown": shown, "goal": asdict(scope.tree.goal), "time": now}
    stored["secrets"] = sorted(secrets_in(scope.tree, scope.tree.goal))
    call.store.put_entry(topic, str(shown["id"]), stored, stack.id)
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


def _shown(call: Call, scope: ScopeView, stored: dict[str, Any]) -> Any:
    """It was written for the member who took it."""
    if call.caller.may_write:
        return stored["shown"]
    secrets = secrets_in(scope.tree, Goal(**stored["goal"]), stored.get("secrets", ()))
    data = without_secrets(stored["shown"]["data"], secrets)
    return call.discreet(stored["shown"] | {"data": data})


@on_stack("GET", "/snapshots")
def list_snapshots(call: Call, scope: ScopeView) -> dict[str, Any]:
    stored = sorted(call.store.entries(_topic(scope)).values(), key=lambda one: one["time"])
    return {"snapshots": [_shown(call, scope, one) for one in stored]}


@on_stack("GET", "/snapshots/{snapshot}")
def show_snapshot(call: Call, scope: ScopeView) -> dict[str, Any]:
    return {"snapshot": _shown(call, scope, _stored(call, scope))}


@on_stack("DELETE", "/snapshots/{snapshot}")
def delete_snapshot(call: Call, scope: ScopeView) -> None:
    call.store.put_entry(_topic(scope), _stored(call, scope)["shown"]["id"], None)


@on_stack("POST", "/snapshots/{snapshot}/restore")
def restore_snapshot(call: Call, scope: ScopeView) -> Response:
    goal, stack = Goal(**_stored(call, scope)["goal"]), updatable(scope)
    call.submit(plan(call, stack, goal, stack.options), Verb.RESTORE)
    return accepted()
