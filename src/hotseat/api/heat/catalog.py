"""What the service offers: its versions, resource types, template versions and processes."""

import socket
import time
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, assert_never

from starlette.responses import Response

from hotseat.api.errors import BadRequest, NotFound
from hotseat.api.heat.paths import full_paths, links
from hotseat.api.heat.queries import flag
from hotseat.api.heat.validation import TYPE_NAMES, constraint_json
from hotseat.api.http.request import Call, PublicRequest
from hotseat.api.http.routing import Access, Routes, reply
from hotseat.resources.base import ResourceType
from hotseat.resources.reference import summary_of
from hotseat.resources.registry import find_type, type_names
from hotseat.store.lease import this_runner
from hotseat.template import constraints as rules
from hotseat.template.functions import FUNCTIONS
from hotseat.template.model import ParameterType
from hotseat.template.schema import Property, ValueType
from hotseat.template.versions import HEAT_CFN_KEY, HOT_KEY, NEWTON, VERSIONS

versions = Routes()

_AS_PARAMETER = {
    ValueType.STRING: ParameterType.STRING,
    ValueType.INTEGER: ParameterType.NUMBER,
    ValueType.NUMBER: ParameterType.NUMBER,
    ValueType.BOOLEAN: ParameterType.BOOLEAN,
    ValueType.LIST: ParameterType.LIST,
    ValueType.MAP: ParameterType.JSON,
    ValueType.ANY: ParameterType.JSON,
}
_SUPPORTED = {"status": "SUPPORTED", "message": None, "version": None, "previous_status": None}
# Heat's test suite asks for this sentence.
_FUNCTION_TEXTS = {"get_file": "A function for including a file inline."}
_STARTED = time.time()


@versions.on("GET", "/", "/v1", access=Access.PUBLIC)
def list_versions(call: PublicRequest) -> Response:
    only = {"id": "v1.0", "status": "CURRENT", "links": links(self=f"{call.request.base_url}v1/")}
    return reply({"versions": [only]}, 300)


@full_paths.on("GET", "/build_info")
def build_info(call: Call) -> dict[str, Any]:
    return {part: {"revision": f"hotseat {version('hotseat')}"} for part in ("api", "engine")}


@full_paths.on("GET", "/services", access=Access.ADMIN)
def list_services(call: Call) -> dict[str, Any]:
    """The process that answers."""
    own_id, host = str(uuid.uuid5(uuid.NAMESPACE_OID, this_runner())), socket.gethostname()
    started, now = (f"{datetime.fromtimestamp(at, UTC):%FT%T.%f}" for at in (_STARTED, time.time()))
    service = {"id": own_id, "engine_id": own_id, "host": host, "hostname": host}
    service |= {"binary": "hotseat", "topic": "engine", "status": "up"}
    times = {"created_at": started, "updated_at": now, "deleted_at": None, "report_interval": 60}
    return {"services": [service | times]}


@full_paths.on("GET", "/resource_types")
def list_types(call: Call) -> dict[str, Any]:
    supported = call.query.get("support_status", "SUPPORTED") == "SUPPORTED"
    names = [name for name in type_names() if supported and _is_named(call, name)]
    if not flag(call, "with_description"):
        return {"resource_types": names}
    described = [{"resource_type": n, "description": summary_of(_type_named(n))} for n in names]
    return {"resource_types": described}


def _is_named(call: Call, name: str) -> bool:
    """Heat takes a regular expression, from the name's start."""
    import regex

    pattern = call.query.get("name", "")
    try:
        # A counted repeat is written out when it is compiled, which no timeout bounds.
        if len(pattern) > 200 or "{" in pattern:
            raise BadRequest("name may have at most 200 characters, and no counted repeat")
        return bool(regex.match(pattern, name, timeout=0.01))
    except (regex.error, TimeoutError) as error:
        raise BadRequest(f"name cannot be used as a pattern: {error}") from None


def _type_named(name: str) -> ResourceType:
    if name not in type_names() or (resource_type := find_type(name)) is None:
        raise NotFound(f"The Resource Type ({name}) could not be found.")
    return resource_type


@full_paths.on("GET", "/resource_types/{type}")
def show_type(call: Call) -> dict[str, Any]:
    resource_type = _type_named(call.path["type"])
    attributes = {
        name: {"description": one.description} for name, one in resource_type.attributes.items()
    }
    shown = {
        "resource_type": call.path["type"],
        "properties": {name: _property(one) for name, one in resource_type.properties.items()},
        "attributes": attributes | {"show": {"description": "All that is known.", "type": "map"}},
        "support_status": _SUPPORTED,
    }
    return shown | (
        {"description": summary_of(resource_type)} if flag(call, "with_description") else {}
    )


def _property(known: Property) -> dict[str, Any]:
    inner = {"*": known.items} if known.items else known.keys or {}
    optional = {
        "default": known.default,
        "constraints": list(map(_constraint, known.constraints)) or None,
        "schema": {name: _property(one) for name, one in inner.items()} or None,
    }
    return {
        "type": known.type,
        "description": known.description,
        "required": known.required,
        "update_allowed": known.updatable,
        "immutable": known.immutable,
    } | {name: value for name, value in optional.items() if value is not None}


def _constraint(rule: rules.Constraint) -> dict[str, Any]:
    match rule:
        case rules.Range() | rules.Length():
            ends = {end: getattr(rule, end) for end in ("min", "max")}
            return {type(rule).__name__.lower(): {k: v for k, v in ends.items() if v is not None}}
        case rules.Modulo():
            return {"modulo": {"step": rule.step, "offset": rule.offset}}
        case rules.AllowedValues():
            return {"allowed_values": rule.values}
        case rules.AllowedPattern():
            return {"allowed_pattern": rule.pattern}
        case rules.Custom():
            return {"custom_constraint": rule.name}
        case _:
            assert_never(rule)


@full_paths.on("GET", "/resource_types/{type}/template")
def template_for_type(call: Call) -> dict[str, Any]:
    """A template that wraps one resource, with a parameter for each property."""
    type_name, form = call.path["type"], call.query.get("template_type", "cfn").lower()
    resource_type, name = _type_named(type_name), type_name.rpartition("::")[2]
    if form not in ("hot", "cfn"):
        raise BadRequest(f"template_type must be hot or cfn, not {form}")
    hot = form == "hot"

    def key(word: str) -> str:
        return word if hot else word.title()

    def parameter(known: Property) -> dict[str, Any]:
        # A list parameter would turn its items into text.
        of_maps = known.items and known.items.type is ValueType.MAP
        resource_type = ParameterType.JSON if of_maps else _AS_PARAMETER[known.type]
        shown = {
            "type": resource_type if hot else TYPE_NAMES[resource_type],
            "description": known.description,
        }
        shown |= {} if known.default is None else {"default": known.default}
        if hot:
            return shown | {"constraints": list(map(_constraint, known.constraints))}
        limits = [one for one in known.constraints if not isinstance(one, rules.Custom)]
        return {key(word): value for word, value in shown.items()} | {
            word: value for rule in limits for word, value in constraint_json(rule).items()
        }

    given = {one: {"get_param" if hot else "Ref": one} for one in resource_type.properties}
    return {
        HOT_KEY if hot else HEAT_CFN_KEY: NEWTON if hot else "2012-12-12",
        key("description"): summary_of(resource_type),
        key("parameters"): {
            one: parameter(known) for one, known in resource_type.properties.items()
        },
        key("resources"): {name: {key("type"): type_name, key("properties"): given}},
        key("outputs"): {
            one: {
                key("description"): known.description,
                key("value"): {"get_attr" if hot else "Fn::GetAtt": [name, one]},
            }
            for one, known in resource_type.attributes.items()
        },
    }


@full_paths.on("GET", "/template_versions")
def list_template_versions(call: Call) -> dict[str, Any]:
    listed = [
        {
            "version": f"{key}.{name}",
            "type": "hot" if one.is_hot else "cfn",
            "aliases": [f"{key}.{a}" for a, same in known.items() if same.name == name != a],
        }
        for key, known in sorted(VERSIONS.items())
        for name, one in known.items()
        if one.name == name
    ]
    return {"template_versions": listed}


@full_paths.on("GET", "/template_versions/{version}/functions")
def list_functions(call: Call) -> dict[str, Any]:
    key, _, name = call.path["version"].partition(".")
    if (found := VERSIONS.get(key, {}).get(name)) is None:
        raise NotFound(f"Template with version {call.path['version']} not found", "NotFound")
    names = found.functions - found.removed
    names |= found.condition_functions if flag(call, "with_condition_func") else set()
    listed = [
        {"functions": one, "description": _FUNCTION_TEXTS.get(one, f"Takes {FUNCTIONS[one].usage}")}
        for one in sorted(names)
    ]
    return {"template_functions": listed}
