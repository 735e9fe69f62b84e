"""Declares routes, and does for each what none may forget: rights, limits and errors."""

import asyncio
import json
import logging
from collections.abc import Callable
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hotseat.api.auth.caller import Caller
from hotseat.api.errors import (
    BadRequest,
    Bug,
    Forbidden,
    Refusal,
    TooLarge,
    TooOften,
    Unauthorized,
    refusal_for,
)
from hotseat.api.http.lanes import Lanes
from hotseat.api.http.request import Call, PublicRequest
from hotseat.api.rate_limit import READ_COST
from hotseat.api.service import Service
from hotseat.budget import give_way
from hotseat.engine.client.declarations import Access as Access
from hotseat.worker.logs import log, note

Handler = TypeVar("Handler", bound=Callable[[Any], Any])
_SLOW_DOWN_SECONDS = 0.1
"""A client that asks again at once would otherwise keep the event loop busy with refusals."""


def reply(document: Any, status: int = 200, **headers: str) -> Response:
    return Response(json.dumps(document), status, headers, "application/json")


def reply_with(refusal: Refusal, document: Any = None) -> Response:
    return reply(document or refusal.to_json(), refusal.status, **refusal.headers)


class Endpoint(Route):
    """The handler runs in a thread. It gives a Response, JSON, or None for 204."""

    def __init__(
        self,
        method: str,
        path: str,
        handler: Callable[[Any], Any],
        access: Access,
        *,
        reads: bool = False,
    ) -> None:
        super().__init__(path, self._answer, methods=[method], name=handler.__name__)
        self.method, self.handler, self.access = method, handler, access
        self._cost = READ_COST if reads or method == "GET" else 1.0

    async def _answer(self, request: Request) -> Response:
        service: Service = request.app.state.service
        limits = service.settings.limits
        request.state.route = self.path
        try:
            state = request.app.state
            async with state.admissions.entering(_sender(request)):
                caller = await state.admissions.run(lambda: self._admit(service, request))
            lanes: Lanes = state.reads if self._cost == READ_COST else state.changes
            # Guests send slowly, and many may have one address. So they take no turn meanwhile.
            data = b"" if caller else await _read(request, limits.signal_bytes)
            signalled = None if caller else request.path_params.get("stack_id")
            async with lanes.entering((_sender(request, caller), signalled)):
                if caller and self.method != "GET":
                    data = await _read(request, limits.body_bytes)
                return await lanes.run(lambda: self._handle(service, request, data, caller))
        except TooOften as refusal:
            await asyncio.sleep(_SLOW_DOWN_SECONDS)
            return reply_with(refusal)
        except Exception as error:  # noqa: BLE001 - the edge of a request
            return reply_with(explained(error))

    def _admit(self, service: Service, request: Request) -> Caller | None:
        cost = self._cost
        client = _sender(request, None)
        if "\0" in request.scope["path"]:
            raise BadRequest("a path cannot hold NUL")
        if self.access is Access.PUBLIC:
            service.rate_limiter.spend(client, cost)
            return None
        project = request.path_params.get("project") or request.headers.get("x-auth-project-id")
        try:
            caller = service.authority.identify(token_of(request), project)
        except Unauthorized:
            service.rate_limiter.spend(f"unknown {client}")
            raise
        request.state.caller = caller
        service.rate_limiter.spend(f"project {caller.project}", cost)
        if self.access is Access.ADMIN and not caller.is_admin:
            raise Forbidden("only an admin may do this")
        if self.access is Access.WRITE and not caller.may_write:
            raise Forbidden("a reader may not change anything")
        return caller

    def _handle(
        self, service: Service, request: Request, data: bytes, caller: Caller | None
    ) -> Response:
        call = Call(service, request, data, caller) if caller else None
        budget = service.settings.limits.budget(is_admin=bool(caller and caller.is_admin))
        try:
            with service.shares.working(caller.project if caller else _sender(request), budget):
                give_way()
                result = self.handler(call or PublicRequest(service, request, data))
        except Exception as error:  # noqa: BLE001 - the edge of a request
            refusal = explained(error)
            return reply_with(refusal, call and call.discreet(refusal.to_json()))
        if result is None:
            return Response(status_code=204)
        return result if isinstance(result, Response) else reply(result)


class Routes(list[Endpoint]):
    """Routes under one prefix. A path parameter named `project` must be the caller's."""

    def __init__(self, prefix: str = "") -> None:
        super().__init__()
        self.prefix = prefix

    def on(
        self, method: str, *paths: str, access: Access | None = None
    ) -> Callable[[Handler], Handler]:
        """Unless `access` says otherwise, GET needs a reader and all else a member."""
        needed = access or (Access.READ if method == "GET" else Access.WRITE)

        def declare(handler: Handler) -> Handler:
            self.extend(Endpoint(method, self.prefix + path, handler, needed) for path in paths)
            return handler

        return declare


def _sender(request: Request, caller: Caller | None = None) -> str:
    if caller:
        return f"project {caller.project}"
    return f"client {request.client.host if request.client else ''}"


def token_of(request: Request) -> str | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return request.headers.get("x-auth-token") or (bearer if scheme.lower() == "bearer" else None)


async def _read(request: Request, limit: int) -> bytes:
    too_large = TooLarge(f"the body may have at most {limit:,} bytes")
    if int(request.headers.get("content-length") or 0) > limit:
        raise too_large
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            if len(data) > limit:
                raise too_large
    except ClientDisconnect:
        raise BadRequest("the body was cut short") from None
    return bytes(data)


def explained(error: Exception) -> Refusal:
    refusal = refusal_for(error)
    if refusal is None:
        log.error("a request failed", exc_info=error)
        return Bug("hotseat itself failed; the operator's log has the cause, by the request's id")
    if refusal.status >= Bug.status:
        note(str(error), logging.ERROR)
    return refusal
