"""`/healthz`, which no limit applies to and no other request can hold up."""

import asyncio
import time

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hotseat.api.http.routing import explained, reply, reply_with

PATH = "/healthz"
_FRESH_SECONDS = 0.1


async def health(request: Request) -> Response:
    """503 while the store cannot be read. All who ask at about one time share one look at it."""
    state, now = request.app.state, time.monotonic()
    request.state.route = PATH
    began, look = getattr(state, "health", (now, None))
    if look is None or (look.done() and now - began > _FRESH_SECONDS):
        look = asyncio.ensure_future(asyncio.to_thread(state.service.tenants.check_store))
        state.health = now, look
    try:
        await asyncio.shield(look)
    except Exception as error:  # noqa: BLE001 - the edge of a request
        return reply_with(explained(error))
    return reply({"status": "ok"})


routes = [Route(PATH, health, methods=["GET"])]
