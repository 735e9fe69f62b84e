"""From the body of a request to a goal and its options, and back to what Heat shows of them."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from hotseat.api.errors import BadRequest, NotSupported
from hotseat.api.heat.queries import truth, whole_number
from hotseat.api.http.masking import MASK
from hotseat.api.http.request import Call
from hotseat.diagnostics import Problems
from hotseat.engine.stacks.plan import Fetch
from hotseat.engine.views.scopes import environment_of, parsed
from hotseat.plan.goal import Goal
from hotseat.store.model import Options
from hotseat.template import limits
from hotseat.template.document import decode, load_document
from hotseat.template.paths import is_template_name, is_url
from hotseat.template.values import extent

# The parts of a request that have no names of their own.
TEMPLATE, ENVIRONMENT, KEPT_ENVIRONMENT = "(template)", "(environment)", "(earlier environment)"
_VALUES = ("parameters", "parameter_defaults")
_LONGEST_TAG = 80


def goal_of(call: Call, body: Mapping[str, Any] | None = None) -> Goal:
    goal = _given(call, call.body if body is None else body)
    if not goal.template:
        raise BadRequest("No template specified")
    return goal


def patched(call: Call, stored: Goal) -> Goal:
    """The stored goal, with what the request gives laid over it."""
    given, earlier = _given(call, call.body), environment_of(stored)
    cleared = call.strings("clear_parameters")
    overridden = {*cleared, *given.parameters, *_set_by(given, given.environments, "parameters")}
    kept = {
        n: v
        for n, v in (earlier.parameters | dict(stored.parameters)).items()
        if n not in overridden
    }
    environment = {**earlier.to_json(), "parameters": {}}
    dropped = {TEMPLATE, ENVIRONMENT, *_copies(stored, given)} - {given.template or stored.template}
    files = {name: text for name, text in stored.files.items() if name not in dropped}
    return Goal(
        given.template or stored.template,
        {**files, **given.files, KEPT_ENVIRONMENT: _text(environment)},
        [KEPT_ENVIRONMENT, *given.environments],
        {**kept, **given.parameters},
        inherited=list(kept),
    )


def _copies(stored: Goal, given: Goal) -> set[str]:
    """`fetch_for` leaves a copy of a file under each path that it served. They go with it."""
    earlier = _by_tail({name: text for name, text in stored.files.items() if name in given.files})
    return {
        name
        for name, text in stored.files.items()
        if any(earlier.get(tail) == text for tail in _tails(name))
        if not is_url(name) or is_url(stored.template)
    }


def _given(call: Call, body: Mapping[str, Any]) -> Goal:
    if body.get("files_container"):
        raise NotSupported("files_container is not supported; send the files in the request.")
    files = {name: _text(content) for name, content in _map(body, "files").items()}
    named = _names(body.get("environment_files") or (), "environment_files")
    parameters = _map(body, "parameters")
    if extent(parameters, limits.RESULT_VALUES)[1] > limits.DEPTH:
        raise BadRequest(f"the parameters are nested more than {limits.DEPTH} deep")
    goal = Goal("", files, named, parameters)
    if environment := body.get("environment"):
        files[ENVIRONMENT] = _text(_beyond_files(environment, goal))
        goal = replace(goal, environments=[ENVIRONMENT, *named])
    if body.get("template") is not None:
        files[TEMPLATE] = _text(body["template"])
        return replace(goal, template=TEMPLATE)
    if url := body.get("template_url"):
        try:
            files[str(url)] = decode(call.fetch(str(url)), str(url))
        except OSError as error:
            raise BadRequest(f"Could not retrieve template {url}: {error}") from None
    return replace(goal, template=str(url or ""))


def _beyond_files(environment: Any, goal: Goal) -> Any:
    """The client sends its environment files merged as well, and no value may be merged twice."""
    if not goal.environments or not isinstance(environment, dict):
        return environment
    rest = {key: part for key, part in environment.items() if key != "parameter_merge_strategies"}
    for section in _VALUES:
        if isinstance(values := rest.get(section), dict):
            twice = _set_by(goal, goal.environments, section)
            rest[section] = {name: value for name, value in values.items() if name not in twice}
    return rest


def _set_by(goal: Goal, files: Iterable[str], section: str) -> set[str]:
    documents = [load_document(goal.files.get(name, ""), name, Problems()) for name in files]
    sections = [one.get(section) for one in documents if isinstance(one, dict)]
    return {name for values in sections if isinstance(values, dict) for name in values}


def _map(body: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(value := body.get(name) or {}, dict):
        raise BadRequest(f"{name} must be an object")
    return value


def _names(value: Any, name: str) -> list[str]:
    if not isinstance(value, list | tuple) or not all(isinstance(one, str) for one in value):
        raise BadRequest(f"{name} must be a list of strings")
    return list(value)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if extent(content, limits.RESULT_VALUES)[1] > limits.DEPTH:
        raise BadRequest(f"a document is nested more than {limits.DEPTH} deep")
    return json.dumps(content, indent=1, ensure_ascii=False)


def fetch_for(call: Call, goal: Goal) -> Fetch:
    """Heat looks a file up by the name as written; hotseat, relative to the file that names it."""
    relative = _by_tail(goal.files)

    def fetch(name: str) -> bytes:
        for tail in _tails(name):
            if tail in relative and (not is_url(name) or is_url(goal.template)):
                return relative[tail].encode()
        return call.fetch(name)

    return fetch


def _by_tail(files: Mapping[str, str]) -> dict[str, str]:
    return {
        re.sub(r"^(\.\./)+", "", posixpath.normpath(name)): text
        for name, text in files.items()
        if not is_url(name)
    }


def _tails(name: str) -> list[str]:
    """The longest first."""
    parts = name.split("/")[-limits.INCLUDE_DEPTH :]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def options_of(call: Call, before: Options, *, keep_tags: bool = False) -> Options:
    body, options = call.body, replace(before)
    if body.get("disable_rollback") is not None:
        options.rollback = not truth("disable_rollback", body["disable_rollback"])
    if body.get("timeout_mins") is not None:
        options.timeout_minutes = whole_number("timeout_mins", body["timeout_mins"]) or None
    if body.get("tags") is not None or not keep_tags:
        options.tags = _tags(body.get("tags") or [])
    return options


def _tags(given: Any) -> list[str]:
    tags = _names(given.split(",") if isinstance(given, str) else given, "tags")
    for tag in tags:
        if len(tag) > _LONGEST_TAG or "," in tag:
            raise BadRequest(f"a tag has at most {_LONGEST_TAG} characters, and no comma")
    return tags


def files_of(goal: Goal) -> dict[str, str]:
    unnamed = (goal.template, ENVIRONMENT, KEPT_ENVIRONMENT)
    return {name: text for name, text in goal.files.items() if name not in unnamed}


def environment_json(goal: Goal, hidden: Iterable[str] = ()) -> dict[str, Any]:
    """As in Heat, it includes the parameters, and lists each template that is used as a type."""
    shown = environment_of(goal).to_json()
    shown["parameters"] = {**shown["parameters"], **goal.parameters}
    template = parsed(goal.template, goal.files[goal.template])
    for resource in template.resources.values() if template else ():
        if is_template_name(resource.type):
            shown["resource_registry"].setdefault(resource.type, resource.type)
    for section in _VALUES:
        shown[section] = shown[section] | {name: MASK for name in hidden if name in shown[section]}
    return shown
