"""Looking at stacks: the list, one stack, and its template, environment, files and outputs."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from hotseat.api.errors import NotFound
from hotseat.api.heat import goals, messages
from hotseat.api.heat.inspection import call_for, visible_stacks
from hotseat.api.heat.masking import secrets_in, without_secrets
from hotseat.api.heat.paths import as_shown, full_paths, links, on_stack, url_of
from hotseat.api.heat.queries import (
    Fields,
    across_projects,
    filtered,
    flag,
    next_link,
    ordered,
    page,
)
from hotseat.api.http.masking import MASK
from hotseat.api.http.request import Call
from hotseat.engine.views.scopes import ScopeView, StackTree
from hotseat.engine.views.stack import timestamp
from hotseat.resources.record import Record
from hotseat.store.model import MADE_BY, Options, Stack
from hotseat.template.model import ParameterType, Template
from hotseat.template.parameters import pseudo_parameters
from hotseat.template.positions import plain

NO_DESCRIPTION = "No description"
NO_OUTPUT_DESCRIPTION = "No description given"


def _life(scope: ScopeView) -> Stack | Record:
    return scope.record or as_shown(scope.stack)


_FILTERS: Fields[ScopeView] = {
    "id": lambda scope: scope.id,
    "name": lambda scope: scope.name,
    "status": lambda scope: _life(scope).state,
    "action": lambda scope: _life(scope).verb,
    "tenant": lambda scope: scope.stack.owner,
    "username": lambda scope: scope.stack.notes.get(MADE_BY),
    "owner_id": lambda scope: scope.parent and scope.parent.id,
}
_SORT_KEYS: Fields[ScopeView] = {
    "stack_name": _FILTERS["name"],
    "stack_status": _FILTERS["status"],
    "creation_time": lambda scope: _life(scope).created_at,
    "updated_time": lambda scope: _life(scope).updated_at or 0,
}
_TAG_TESTS = {
    "tags": set[str].issubset,
    "tags_any": lambda named, own: not named.isdisjoint(own),
    "not_tags": lambda named, own: not named.issubset(own),
    "not_tags_any": set[str].isdisjoint,
}


@full_paths.on("GET", "/stacks")
def list_stacks(call: Call) -> dict[str, Any]:
    found = _listed(call)
    shown = [
        summary(call_for(call, scope.stack), scope)
        | ({"project": scope.stack.owner} if call.caller.is_admin else {})
        for scope in page(call, found, _FILTERS["id"])
    ]
    count = {"count": len(found)} if flag(call, "with_count") else {}
    return {"stacks": shown, **count, **next_link(call, shown)}


@full_paths.on("GET", "/stacks/detail")
def list_in_detail(call: Call) -> dict[str, Any]:
    found = page(call, _listed(call), _FILTERS["id"])
    return {"stacks": [_detail(call_for(call, scope.stack), scope) for scope in found]}


def _listed(call: Call) -> list[ScopeView]:
    deleted = flag(call, "show_deleted")
    everywhere = across_projects(call)
    stacks = visible_stacks(call, deleted=deleted) if everywhere else call.stacks(deleted=deleted)
    scopes = [StackTree(call.workspace, stack).root for stack in stacks]
    if flag(call, "show_nested"):
        scopes = [inner for root in scopes for inner in root.within(-1)]
    for name, passes in _TAG_TESTS.items():
        if given := call.query.get(name) or call.query.get(name.replace("_", "-")):
            scopes = [one for one in scopes if passes(set(given.split(",")), _tags(one))]
    return ordered(call, filtered(call, scopes, _FILTERS), _SORT_KEYS)


def _tags(scope: ScopeView) -> list[str]:
    return [] if scope.address else scope.stack.options.tags


def summary(call: Call, scope: ScopeView) -> dict[str, Any]:
    stack, life, parent = scope.stack, _life(scope), scope.parent
    return {
        "id": scope.id,
        "links": links(self=url_of(call, scope)),
        "stack_name": scope.name,
        "description": "" if parent else stack.description,
        "stack_status": life.status,
        "stack_status_reason": messages.stack_reason(life.status, call.discreet(life.reason)),
        "creation_time": timestamp(life.created_at),
        "updated_time": timestamp(life.updated_at),
        "deletion_time": timestamp(stack.deleted_at),
        "stack_owner": stack.notes.get(MADE_BY),
        "parent": parent and parent.id,
        "stack_user_project_id": stack.project_id,
        "tags": _tags(scope) or None,
    }


def _detail(call: Call, scope: ScopeView) -> dict[str, Any]:
    stack, template = scope.stack, scope.template
    pseudo = {"stack_name": scope.name, "stack_id": scope.id, "project_id": stack.project_id}
    parameters = parameters_json(template, scope.parameters, scope.hidden_parameters, pseudo)
    description = template.description if template else None
    return summary(call, scope) | {
        **settings_json(stack.options, description if scope.address else stack.description),
        "parameters": call.discreet(parameters),
        "tags": _tags(scope),
    }


def settings_json(options: Options, description: str | None) -> dict[str, Any]:
    return {
        "description": description or NO_DESCRIPTION,
        "template_description": description or NO_DESCRIPTION,
        "disable_rollback": not options.rollback,
        "timeout_mins": options.timeout_minutes,
        "capabilities": [],
        "notification_topics": [],
    }


def parameters_json(
    template: Template | None,
    values: Mapping[str, Any],
    hidden: Collection[str],
    pseudo: Mapping[str, str],
) -> dict[str, Any]:
    """Heat shows every value as text."""

    def text(name: str, value: Any) -> str:
        declared = template.parameters.get(name) if template else None
        if name in hidden:
            return MASK
        if isinstance(value, list) and declared and declared.type is ParameterType.LIST:
            return ",".join(map(str, value))
        return json.dumps(value) if isinstance(value, list | dict) else str(value)

    own = {f"OS::{name}": value for name, value in pseudo.items()}
    own = pseudo_parameters(template, **pseudo) if template else own
    return own | {name: text(name, value) for name, value in values.items()}


@on_stack("GET", deleted=True)
def show_stack(call: Call, scope: ScopeView) -> dict[str, Any]:
    shown = _detail(call, scope)
    if flag(call, "resolve_outputs", default=True):
        shown["outputs"] = [_output(call, scope, name) for name in _output_names(scope)]
    return {"stack": shown}


def _output_names(scope: ScopeView) -> list[str]:
    return list(scope.template.outputs) if scope.template else []


def _output_heading(scope: ScopeView, name: str) -> dict[str, Any]:
    described = scope.template and scope.template.outputs[name].description
    return {"output_key": name, "description": described or NO_OUTPUT_DESCRIPTION}


def _output(call: Call, scope: ScopeView, name: str) -> dict[str, Any]:
    masked = not call.caller.may_write and scope.output_is_secret(name)
    value = MASK if masked else call.discreet(scope.outputs.get(name))
    error = scope.output_errors.get(name)
    failure = {"output_error": messages.output_error(error)} if error else {}
    return _output_heading(scope, name) | {"output_value": value} | failure


@on_stack("GET", "/outputs")
def list_outputs(call: Call, scope: ScopeView) -> dict[str, Any]:
    return {"outputs": [_output_heading(scope, name) for name in _output_names(scope)]}


@on_stack("GET", "/outputs/{output}")
def show_output(call: Call, scope: ScopeView) -> dict[str, Any]:
    if (name := call.path["output"]) not in _output_names(scope):
        raise NotFound(f"Specified output key {name} not found.", "NotFound")
    return {"output": _output(call, scope, name)}


@on_stack("GET", "/template")
def show_template(call: Call, scope: ScopeView) -> Any:
    return template_json(call, scope)


def template_json(call: Call, scope: ScopeView) -> Any:
    """For a group, the template that Heat would have written for its members."""
    if scope.template:
        secret = scope.record and "template" in scope.record.hidden
        document = plain(scope.template.document)
        if call.caller.may_write:
            return document
        return {} if secret else _for_reader(scope, document)
    members = {
        record.address.name: {
            "type": record.written_type,
            "properties": masked_properties(record.properties, record.hidden),
        }
        for record in scope.records
    }
    return call.discreet({"heat_template_version": "2015-04-30", "resources": members})


def _for_reader(scope: ScopeView, document: Any) -> Any:
    return without_secrets(document, secrets_in(scope.tree, scope.tree.goal))


def masked_properties(properties: Mapping[str, Any], hidden: Collection[str]) -> dict[str, Any]:
    return {name: MASK if name in hidden else value for name, value in properties.items()}


@on_stack("GET", "/environment")
def show_environment(call: Call, scope: ScopeView) -> dict[str, Any]:
    goal = scope.tree.goal
    shown = goals.environment_json(goal, scope.tree.hidden_inputs)
    if scope.address:
        shown["parameters"] = masked_properties(scope.parameters, scope.hidden_parameters)
    return shown if call.caller.may_write else call.discreet(_for_reader(scope, shown))


@on_stack("GET", "/files")
def show_files(call: Call, scope: ScopeView) -> Any:
    """An environment file may hold hidden parameters, which are not for readers."""
    goal = scope.tree.goal
    files = goals.files_of(goal)
    if call.caller.may_write:
        return files
    return _for_reader(scope, {n: text for n, text in files.items() if n not in goal.environments})
