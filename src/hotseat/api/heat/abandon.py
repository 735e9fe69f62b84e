"""A stack as a document: exporting it, abandoning its resources, and adopting them."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hotseat.address import ROOT, Address
from hotseat.api.errors import BadRequest
from hotseat.api.heat import goals
from hotseat.api.heat.messages import in_heats_words
from hotseat.api.heat.paths import on_stack, whole
from hotseat.api.heat.stacks import template_json
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access
from hotseat.diagnostics import Problems
from hotseat.engine.adoption.export import heats_data, heats_id
from hotseat.engine.adoption.source import Standing
from hotseat.engine.adoption.stack import adopt_stack
from hotseat.engine.views.scopes import ScopeView, is_container
from hotseat.plan.graph import Node
from hotseat.resources.record import Record, Verb
from hotseat.resources.step import ResourceFailed
from hotseat.store.model import MADE_BY, Stack
from hotseat.store.operation import Operation
from hotseat.template.document import load_document
from hotseat.template.positions import plain


def document(call: Call, scope: ScopeView, *, secrets: bool) -> dict[str, Any]:
    """Only with its `secrets` is it enough to adopt the stack from."""
    stack, goal = scope.stack, scope.tree.goal
    hidden = () if secrets else scope.tree.hidden_inputs
    withheld = () if secrets else goal.environments
    return _scope_json(call, scope, secrets) | {
        "environment": goals.environment_json(goal, hidden),
        "files": {n: text for n, text in goals.files_of(goal).items() if n not in withheld},
        "project_id": stack.project_id,
        "stack_user_project_id": stack.project_id,
        "tags": stack.options.tags,
    }


def _scope_json(call: Call, scope: ScopeView, secrets: bool) -> dict[str, Any]:
    life = scope.record or scope.stack
    return {
        "name": scope.name,
        "id": scope.id,
        "action": life.verb,
        "status": life.state,
        "template": template_json(call, scope),
        "resources": {
            record.address.name: _scope_json(call, ScopeView(scope.tree, record.address), secrets)
            if is_container(record.type)
            else _resource_json(record, secrets)
            for record in scope.records
        },
    }


def _resource_json(record: Record, secrets: bool) -> dict[str, Any]:
    return {
        "name": record.address.name,
        "type": record.written_type,
        "resource_id": heats_id(record),
        "action": record.verb,
        "status": record.state,
        "metadata": record.metadata if secrets else {},
        "resource_data": heats_data(record) if secrets else {},
    }


@on_stack("GET", "/export", access=Access.WRITE)
def export_stack(call: Call, scope: ScopeView) -> dict[str, Any]:
    whole(scope, "Exporting")
    return document(call, scope, secrets=True)


@on_stack("DELETE", "/abandon")
def abandon_stack(call: Call, scope: ScopeView) -> dict[str, Any]:
    """The stack is deleted, and all that it made stays in the cloud."""
    stack = whole(scope, "Abandoning")
    exported = document(call, scope, secrets=True)

    call.begin(stack, Verb.DELETE, abandons=True)
    return exported


class _AbandonedStack:
    """What an abandoned stack left, as its document lists it."""

    def __init__(self, exported: Mapping[str, Any]) -> None:
        self.entries: dict[Address, Mapping[str, Any]] = {ROOT: exported}
        pending = [ROOT]
        while pending:
            outer = pending.pop()
            for name, entry in _object(self.entries[outer].get("resources") or {}).items():
                self.entries[address := outer.child(name)] = _object(entry)
                pending.append(address)

    def standing(self, node: Node) -> Standing | None:
        if (entry := self.entries.get(node.address)) is None:
            raise ResourceFailed("the template has it, but the adopt data does not")
        is_nested = "resources" in entry
        physical_id = entry.get("id" if is_nested else "resource_id")
        name = str(entry.get("name")) if is_nested else None
        return Standing(str(physical_id) if physical_id else None, name, must_exist=True)

    def members(self, group: Address) -> list[str]:
        return list(self.entries[group].get("resources") or ())

    def template(self, address: Address) -> str | None:
        template = self.entries.get(address, {}).get("template")
        return json.dumps(template) if template else None

    def attributes(self, address: Address) -> dict[str, Any]:
        return dict(_object(self.entries[address].get("resource_data") or {}))


def _object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadRequest("Invalid adopt data: it is not what abandoning a stack gives")
    return value


def adopt(call: Call, stack: Stack) -> Stack:
    """Each resource is read from the cloud with the caller's rights. All is taken, or nothing."""
    given = call.body["adopt_stack_data"]
    if isinstance(given, str):
        given = plain(load_document(given, "adopt_stack_data", Problems()))
    exported = _object(given)
    abandoned = _AbandonedStack(exported)
    call.admit_stack(stack, len(abandoned.entries) - 1)
    sent = {name: value for name, value in call.body.items() if value}
    files = _object(exported.get("files") or {}) | _object(sent.get("files", {}))
    goal = goals.goal_of(call, exported | sent | {"files": files})
    stack.options = goals.options_of(call, stack.options)
    stack.notes[MADE_BY] = call.caller.user
    stack.operation, stack.created_at = Operation(Verb.ADOPT).complete(), time.time()
    goal = replace(goal, by_admin=call.caller.is_admin)
    with in_heats_words(goal), call.adopting(stack):
        return adopt_stack(call.workspace, stack, goal, abandoned).store("adopted")
