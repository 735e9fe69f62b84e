"""Puts the routes together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from hotseat import web
from hotseat.api import client, health, heat, metrics, native, signals, valet
from hotseat.api.errors import NotAllowed, NotFound
from hotseat.api.http.lanes import Lanes
from hotseat.api.http.middleware import RequestMiddleware
from hotseat.api.http.routing import reply_with
from hotseat.api.service import Service

_ADMISSIONS_AT_ONCE = 40
"""For each address. An unknown token waits for Keystone, and must keep no other waiting."""


def all_routes() -> list[BaseRoute]:
    return [
        *health.routes,
        *metrics.routes,
        *web.routes,
        *signals.routes,
        *heat.routes,
        *valet.routes,
        *native.routes,
        *client.routes,
    ]


def make_app(service: Service) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        await run_in_threadpool(service.dispatcher.start)
        yield
        await run_in_threadpool(service.dispatcher.stop)

    app = Starlette(
        routes=all_routes(),
        middleware=[Middleware(RequestMiddleware, service)],
        exception_handlers={404: _no_such_path, 405: _no_such_method},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    app.state.service, limits = service, service.settings.limits
    app.state.reads, app.state.changes = Lanes(limits.reads_at_once), Lanes(limits.changes_at_once)
    app.state.admissions = Lanes(_ADMISSIONS_AT_ONCE)
    service.observers.append(metrics.observe_request)
    return app


async def _no_such_path(request: Request, error: Exception) -> Response:
    return reply_with(NotFound("there is no such path", "HTTPNotFound"))


async def _no_such_method(request: Request, error: Exception) -> Response:
    return reply_with(NotAllowed(f"this path takes no {request.method}"))
