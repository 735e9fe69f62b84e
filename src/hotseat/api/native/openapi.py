"""The OpenAPI description, made from the routes' annotations."""

from functools import cache
from types import UnionType
from typing import Any, TypedDict, Union, get_args, get_origin

import msgspec

from hotseat.api.http.routing import Access
from hotseat.api.native.routing import PREFIX, Signature, signatures

_ABOUT = (
    "What hotseat adds to Heat's API: plans, maps, explanations, failures, evacuation and samples "
    "for alarms. Each operation's `x-access` is the least role that may call it."
)
_STACK = {
    "name": "stack",
    "in": "path",
    "required": True,
    "description": "A name or an id. A deleted stack can still be read by its id.",
    "schema": {"type": "string"},
}


class Cause(TypedDict):
    type: str
    message: str


class Error(TypedDict):
    """In Heat's form."""

    code: int
    title: str
    error: Cause


@cache
def description() -> dict[str, Any]:
    shapes = [Error, *(t for s in signatures for t in (s.query, s.body, *_results(s)) if t)]
    references, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for one in signatures:
        paths.setdefault(one.path, {})[one.method.lower()] = _operation(one, schemas, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "hotseat", "version": "1", "description": _ABOUT},
        "servers": [{"url": PREFIX}],
        "security": [{"token": []}, {"bearer": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"},
                "bearer": {"type": "http", "scheme": "bearer"},
            },
            "schemas": components,
        },
    }


def _results(signature: Signature) -> tuple[Any, ...]:
    result = signature.result
    return get_args(result) if get_origin(result) in (Union, UnionType) else (result,)


def _operation(
    signature: Signature, schemas: dict[Any, Any], components: dict[str, Any]
) -> dict[str, Any]:
    results = [schemas[result] for result in _results(signature)]
    query = components[signature.query.__name__] if signature.query else {"properties": {}}
    parameters: list[dict[str, Any]] = [_STACK] * ("{stack}" in signature.path)
    parameters += [
        {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
        for name, schema in query["properties"].items()
    ]
    body = signature.body and {
        "required": bool(components[signature.body.__name__].get("required")),
        **_json(schemas[signature.body]),
    }
    result = results[0] if len(results) == 1 else {"oneOf": results}
    return {
        "operationId": signature.name,
        "x-access": signature.access.name.lower(),
        "summary": signature.summary,
        "parameters": parameters,
        **({"security": []} if signature.access is Access.PUBLIC else {}),
        **({"requestBody": body} if body else {}),
        "responses": {
            str(signature.status): {"description": "The answer.", **_json(result)},
            "default": {"description": "A refusal.", **_json(schemas[Error])},
        },
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
