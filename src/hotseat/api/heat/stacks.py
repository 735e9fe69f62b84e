"""Looking at stacks: the list, one stack, and its template, environment, files and outputs."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from hotseat.api.call import MADE_BY, Call
from hotseat.api.errors import NotFound
from hotseat.api.heat import goals, wording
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
from hotseat.api.masking import MASK
from hotseat.engine.inspecting import timestamp
from hotseat.engine.nesting import Branch, Tree
from hotseat.resources.record import Record
from hotseat.store.model import Options, Stack
from hotseat.template.model import ParameterType, Template
from hotseat.template.parameters import pseudo_parameters
from hotseat.template.positions import plain

NO_DESCRIPTION = "No description"
NO_OUTPUT_DESCRIPTION = "No description given"


def _life(branch: Branch) -> Stack | Record:
    return branch.record or as_shown(branch.stack)


_FILTERS: Fields[Branch] = {
    "id": lambda branch: branch.id,
    "name": lambda branch: branch.name,
    "status": lambda branch: _life(branch).state,
    "action": lambda branch: _life(branch).verb,
    "tenant": lambda branch: branch.stack.owner,
    "username": lambda branch: branch.stack.notes.get(MADE_BY),
    "owner_id": lambda branch: branch.parent and branch.parent.id,
}
_SORT_KEYS: Fields[Branch] = {
    "stack_name": _FILTERS["name"],
    "stack_status": _FILTERS["status"],
    "creation_time": lambda branch: _life(branch).created_at,
    "updated_time": lambda branch: _life(branch).updated_at or 0,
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
        summary(call, branch) | ({"project": branch.stack.owner} if call.caller.is_admin else {})
        for branch in page(call, found, _FILTERS["id"])
    ]
    count = {"count": len(found)} if flag(call, "with_count") else {}
    return {"stacks": shown, **count, **next_link(call, shown)}


@full_paths.on("GET", "/stacks/detail")
def list_in_detail(call: Call) -> dict[str, Any]:
    return {"stacks": [_detail(call, one) for one in page(call, _listed(call), _FILTERS["id"])]}


def _listed(call: Call) -> list[Branch]:
    deleted = flag(call, "show_deleted")
    everywhere = across_projects(call)
    stacks = call.store.stacks(deleted=deleted) if everywhere else call.stacks(deleted=deleted)
    branches = [Tree(call.store, stack).root for stack in stacks]
    if flag(call, "show_nested"):
        branches = [inner for root in branches for inner in root.within(-1)]
    for name, passes in _TAG_TESTS.items():
        if given := call.query.get(name) or call.query.get(name.replace("_", "-")):
            branches = [one for one in branches if passes(set(given.split(",")), _tags(one))]
    return ordered(call, filtered(call, branches, _FILTERS), _SORT_KEYS)


def _tags(branch: Branch) -> list[str]:
    return [] if branch.address else branch.stack.options.tags


def summary(call: Call, branch: Branch) -> dict[str, Any]:
    stack, life, parent = branch.stack, _life(branch), branch.parent
    return {
        "id": branch.id,
        "links": links(self=url_of(call, branch)),
        "stack_name": branch.name,
        "description": "" if parent else stack.description,
        "stack_status": life.status,
        "stack_status_reason": wording.stack_reason(life.status, call.discreet(life.reason)),
        "creation_time": timestamp(life.created_at),
        "updated_time": timestamp(life.updated_at),
        "deletion_time": timestamp(stack.deleted_at),
        "stack_owner": stack.notes.get(MADE_BY),
        "parent": parent and parent.id,
        "stack_user_project_id": stack.project_id,
        "tags": _tags(branch) or None,
    }


def _detail(call: Call, branch: Branch) -> dict[str, Any]:
    stack, template = branch.stack, branch.template
    pseudo = {"stack_name": branch.name, "stack_id": branch.id, "project_id": stack.project_id}
    parameters = parameters_json(template, branch.parameters, branch.hidden_parameters, pseudo)
    description = template.description if template else None
    return summary(call, branch) | {
        **settings_json(stack.options, description if branch.address else stack.description),
        "parameters": call.discreet(parameters),
        "tags": _tags(branch),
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
def show_stack(call: Call, branch: Branch) -> dict[str, Any]:
    shown = _detail(call, branch)
    if flag(call, "resolve_outputs", default=True):
        shown["outputs"] = [_output(call, branch, name) for name in _output_names(branch)]
    return {"stack": shown}


def _output_names(branch: Branch) -> list[str]:
    return list(branch.template.outputs) if branch.template else []


def _output_heading(branch: Branch, name: str) -> dict[str, Any]:
    described = branch.template and branch.template.outputs[name].description
    return {"output_key": name, "description": described or NO_OUTPUT_DESCRIPTION}


def _output(call: Call, branch: Branch, name: str) -> dict[str, Any]:
    masked = not call.caller.may_write and branch.output_is_secret(name)
    value = MASK if masked else call.discreet(branch.outputs.get(name))
    error = branch.output_errors.get(name)
    failure = {"output_error": wording.output_error(error)} if error else {}
    return _output_heading(branch, name) | {"output_value": value} | failure


@on_stack("GET", "/outputs")
def list_outputs(call: Call, branch: Branch) -> dict[str, Any]:
    return {"outputs": [_output_heading(branch, name) for name in _output_names(branch)]}


@on_stack("GET", "/outputs/{output}")
def show_output(call: Call, branch: Branch) -> dict[str, Any]:
    if (name := call.path["output"]) not in _output_names(branch):
        raise NotFound(f"Specified output key {name} not found.", "NotFound")
    return {"output": _output(call, branch, name)}


@on_stack("GET", "/template")
def show_template(call: Call, branch: Branch) -> Any:
    return template_json(call, branch)


def template_json(call: Call, branch: Branch) -> Any:
    """For a group, the template that Heat would have written for its members."""
    if branch.template:
        secret = branch.record and "template" in branch.record.hidden
        document = plain(branch.template.document)
        if call.caller.may_write:
            return document
        return {} if secret else _for_reader(branch, document)
    members = {
        record.address.name: {
            "type": record.written_type,
            "properties": masked_properties(record.properties, record.hidden),
        }
        for record in branch.records
    }
    return call.discreet({"heat_template_version": "2015-04-30", "resources": members})


def _for_reader(branch: Branch, document: Any) -> Any:
    return without_secrets(document, secrets_in(branch.tree, branch.tree.goal))


def masked_properties(properties: Mapping[str, Any], hidden: Collection[str]) -> dict[str, Any]:
    return {name: MASK if name in hidden else value for name, value in properties.items()}


@on_stack("GET", "/environment")
def show_environment(call: Call, branch: Branch) -> dict[str, Any]:
    goal = branch.tree.goal
    shown = goals.environment_json(goal, branch.tree.hidden_inputs)
    if branch.address:
        shown["parameters"] = masked_properties(branch.parameters, branch.hidden_parameters)
    return shown if call.caller.may_write else call.discreet(_for_reader(branch, shown))


@on_stack("GET", "/files")
def show_files(call: Call, branch: Branch) -> Any:
    """An environment file may hold hidden parameters, which are not for readers."""
    goal = branch.tree.goal
    files = goals.files_of(goal)
    if call.caller.may_write:
        return files
    return _for_reader(branch, {n: text for n, text in files.items() if n not in goal.environments})
