"""Routes whose annotations say what they take and give, and so are checked and described.

A handler takes the call, and perhaps a `query` and a `body`, each a msgspec Struct.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import getdoc
from typing import Any, TypeVar, get_origin, get_type_hints

import msgspec
from starlette.responses import Response

from hotseat.api.errors import BadRequest
from hotseat.api.http.request import Call, PublicRequest
from hotseat.api.http.routing import Access, Routes, reply

PREFIX = "/hotseat/v1"
Handler = TypeVar("Handler", bound=Callable[..., object])


@dataclass(frozen=True, slots=True)
class Signature:
    method: str
    path: str
    name: str
    summary: str
    access: Access
    query: type[msgspec.Struct] | None
    body: type[msgspec.Struct] | None
    status: int
    result: Any


routes = Routes(PREFIX)
signatures: list[Signature] = []


def route(
    method: str, path: str, *, access: Access | None = None, status: int = 200
) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        query, body = hints.get("query"), hints.get("body")

        @routes.on(method, path, access=access)
        @wraps(handler)
        def checked(call: PublicRequest) -> Response:
            try:
                given = {"query": _query(call, query)} if query else {}
                given |= {"body": msgspec.convert(call.body, body)} if body else {}
            except msgspec.ValidationError as error:
                if isinstance(call, Call) and "stack" in call.path:
                    call.stack(call.path["stack"])  # That there is none is the greater mistake.
                raise BadRequest(str(error)) from None
            result = handler(call, **given)
            return reply(call.discreet(result) if isinstance(call, Call) else result, status)

        named = handler.__name__, getdoc(handler) or "", routes[-1].access
        signatures.append(Signature(method, path, *named, query, body, status, hints["return"]))
        return handler

    return declare


def _query(call: PublicRequest, shape: type[msgspec.Struct]) -> object:
    fields = [field for field in msgspec.structs.fields(shape) if field.name in call.query]
    lists = {field.name for field in fields if get_origin(field.type) is list}
    given: dict[str, object] = {field.name: call.query[field.name] for field in fields}
    given |= {name: call.query.getlist(name) for name in lists}
    return msgspec.convert(given, shape, strict=False)
