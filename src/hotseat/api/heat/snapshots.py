"""Snapshots of a stack's definition. They hold no disks, and say so."""

import time
import uuid
from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from hotseat.api.call import Call
from hotseat.api.errors import NotFound, TooLarge
from hotseat.api.heat.changing import plan, updatable
from hotseat.api.heat.custody import document
from hotseat.api.heat.masking import secrets_in, without_secrets
from hotseat.api.heat.paths import accepted, on_stack, whole
from hotseat.clouds.interface import Kind
from hotseat.engine.editing import edit
from hotseat.engine.inspecting import timestamp
from hotseat.engine.nesting import Branch, kind_named
from hotseat.engine.operation import announce
from hotseat.engine.workshop import Workshop
from hotseat.plan.goal import Goal
from hotseat.resources.record import State, Verb


def _topic(branch: Branch) -> str:
    return f"snapshots {whole(branch, 'A snapshot of').id}"


def _stored(call: Call, branch: Branch) -> dict[str, Any]:
    key = call.path["snapshot"]
    found: dict[str, Any] | None = call.store.entries(_topic(branch), key).get(key)
    if found is None:
        raise NotFound(f"Snapshot with id {key} not found", "NotFound")
    return found


@on_stack("POST", "/snapshots")
def take_snapshot(call: Call, branch: Branch) -> dict[str, Any]:
    stack, topic = branch.stack, _topic(branch)
    if len(call.store.entries(topic)) >= (most := call.service.settings.limits.snapshots_per_stack):
        raise TooLarge(f"a stack may have at most {most} snapshots")
    shown = {
        "id": str(uuid.uuid4()),
        "name": call.optional("name", str),
        "action": "CREATE",
        "status": "COMPLETE",
        "status_reason": _reason(branch),
        "creation_time": timestamp(now := time.time()),
        "data": document(call, branch, secrets=False),
    }

    def tell(shop: Workshop) -> None:
        # A stack that has failed, or is suspended, must go on saying so.
        if stack.state is State.COMPLETE and stack.verb is not Verb.SUSPEND:
            shop.stack.verb = Verb.SNAPSHOT
            announce(shop, State.COMPLETE, _reason(branch))

    edit(call.workspace, stack, [], tell)
    stored = {"shown": shown, "goal": asdict(branch.tree.goal), "time": now}
    stored["secrets"] = sorted(secrets_in(branch.tree, branch.tree.goal))
    call.store.put_entry(topic, str(shown["id"]), stored, stack.id)
    return shown


def _reason(branch: Branch) -> str:
    kinds = (kind_named(record.type) for record in branch.tree.view.records.values())
    if any(kind and kind.kind in (Kind.SERVER, Kind.VOLUME) for kind in kinds):
        return "The snapshot holds the stack's definition, but not what is on its disks"
    return "Stack SNAPSHOT completed successfully"


def _shown(call: Call, branch: Branch, stored: dict[str, Any]) -> Any:
    """It was written for the member who took it."""
    if call.caller.may_write:
        return stored["shown"]
    secrets = secrets_in(branch.tree, Goal(**stored["goal"]), stored.get("secrets", ()))
    data = without_secrets(stored["shown"]["data"], secrets)
    return call.discreet(stored["shown"] | {"data": data})


@on_stack("GET", "/snapshots")
def list_snapshots(call: Call, branch: Branch) -> dict[str, Any]:
    stored = sorted(call.store.entries(_topic(branch)).values(), key=lambda one: one["time"])
    return {"snapshots": [_shown(call, branch, one) for one in stored]}


@on_stack("GET", "/snapshots/{snapshot}")
def show_snapshot(call: Call, branch: Branch) -> dict[str, Any]:
    return {"snapshot": _shown(call, branch, _stored(call, branch))}


@on_stack("DELETE", "/snapshots/{snapshot}")
def delete_snapshot(call: Call, branch: Branch) -> None:
    call.store.put_entry(_topic(branch), _stored(call, branch)["shown"]["id"], None)


@on_stack("POST", "/snapshots/{snapshot}/restore")
def restore_snapshot(call: Call, branch: Branch) -> Response:
    goal, stack = Goal(**_stored(call, branch)["goal"]), updatable(branch)
    call.submit(plan(call, stack, goal, stack.options), Verb.RESTORE)
    return accepted()
