"""A JSON Schema of HOT templates, for editors, made from the types' own declarations.

It helps with completion and catches strange names. It never refuses what hotseat accepts, so it
leaves values that Heat converts, and anything that a function gives, to `hotseat validate`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from hotseat.resources.base import ResourceType
from hotseat.resources.reference import notes_on, summary_of
from hotseat.template.constraints import AllowedValues, Range
from hotseat.template.declarations import APPLIES_TO
from hotseat.template.functions import FUNCTIONS
from hotseat.template.model import DELETION_POLICIES, ParameterType
from hotseat.template.schema import Property, Schema, ValueType
from hotseat.template.versions import HOT_KEY, INTRODUCED, REMOVED, VERSIONS

Json: TypeAlias = dict[str, Any]

_CALL = {"$ref": "#/definitions/call"}
_WRITTEN_AS = {
    ValueType.STRING: ["string", "integer", "boolean"],
    ValueType.INTEGER: ["number", "string", "boolean"],
    ValueType.NUMBER: ["number", "string", "boolean"],
    ValueType.BOOLEAN: ["boolean", "string"],
    ValueType.LIST: ["array"],
    ValueType.MAP: ["object"],
}


def editor_schema(resource_types: Iterable[ResourceType]) -> Json:
    functions = {
        name: {"description": f"{name}: {FUNCTIONS[name].usage}"}
        for name in (*INTRODUCED, *REMOVED)
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Heat Orchestration Template",
        **_closed(
            {
                HOT_KEY: {"enum": list(VERSIONS[HOT_KEY])},
                "description": {},
                "parameter_groups": {"type": ["array", "null"]},
                "parameters": _each(_parameter()),
                "conditions": _each({"type": ["boolean", "object"]}),
                "resources": _each(_resource(list(resource_types))),
                "outputs": _each(
                    {
                        "type": "object",
                        "properties": {"value": {}, "description": {}, "condition": {}},
                        "required": ["value"],
                    }
                ),
            },
            required=[HOT_KEY],
        ),
        "definitions": {"call": {**_closed(functions), "minProperties": 1, "maxProperties": 1}},
    }


def _closed(properties: Mapping[str, Json], **more: Any) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False, **more}


def _each(entry: Json) -> Json:
    return {"type": ["object", "null"], "additionalProperties": entry}


def _parameter() -> Json:
    constraint = _closed({name: {} for name in (*APPLIES_TO, "description")})
    return _closed(
        {
            "type": {"enum": [kind.value for kind in ParameterType]},
            "constraints": {"type": ["array", "null"], "items": constraint},
            "tags": {"type": ["array", "null"]},
            **{name: {} for name in ("label", "description", "default", "hidden", "immutable")},
        },
        required=["type"],
    )


def _resource(resource_types: list[ResourceType]) -> Json:
    names = [
        {"const": resource_type.name, "description": summary_of(resource_type)}
        for resource_type in resource_types
    ]
    policies = [*DELETION_POLICIES, *map(str.lower, DELETION_POLICIES)]
    return _closed(
        {
            "type": {"anyOf": [*names, {"type": "string"}]},
            "depends_on": {"type": ["string", "array", "null"], "items": {"type": "string"}},
            "deletion_policy": {"anyOf": [{"enum": policies}, _CALL]},
            **{
                k: {"type": ["object", "null"]} for k in ("properties", "metadata", "update_policy")
            },
            **{key: {} for key in ("description", "condition", "external_id")},
        },
        required=["type"],
        allOf=[
            _by_type(resource_type)
            for resource_type in resource_types
            if not resource_type.takes_anything
        ],
    )


def _by_type(resource_type: ResourceType) -> Json:
    parts = {"properties": resource_type.properties, "update_policy": resource_type.update_policy}
    return {
        "if": {"properties": {"type": {"const": resource_type.name}}, "required": ["type"]},
        "then": {"properties": {key: _or_call(_map(schema)) for key, schema in parts.items()}},
    }


def _or_call(written: Json) -> Json:
    return {"anyOf": [written, _CALL, {"type": "null"}]}


def _map(schema: Schema) -> Json:
    properties = {name: _property(spec) for name, spec in schema.items()}
    for name, spec in schema.items():
        properties |= {old: {"description": f"An older name for {name}."} for old in spec.formerly}
    return _closed(properties)


def _property(spec: Property) -> Json:
    about: Json = {"description": notes_on(spec)}
    if spec.default is not None:
        about["default"] = spec.default
    if spec.type is ValueType.ANY:
        return about
    written: Json = _map(spec.keys) if spec.keys is not None else {"type": _WRITTEN_AS[spec.type]}
    if spec.items:
        written["items"] = _property(spec.items)
    for rule in spec.constraints:
        if isinstance(rule, Range):
            bounds = {"minimum": rule.min, "maximum": rule.max}
            written |= {key: bound for key, bound in bounds.items() if bound is not None}
        elif isinstance(rule, AllowedValues) and spec.type is ValueType.STRING:
            # A bare 4 is read as "4".
            written["anyOf"] = [{"enum": list(rule.values)}, {"type": "integer"}]
    return about | _or_call(written)
