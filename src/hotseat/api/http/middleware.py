"""What every request passes: an id, a line in the log, and the checks that --no-auth needs."""

import time
import uuid
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hotseat.api.errors import Forbidden
from hotseat.api.http.routing import reply_with
from hotseat.api.service import Service
from hotseat.engine.client.sign_in import is_loopback
from hotseat.worker.logs import note, request_id


class RequestMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, own_id, status = time.monotonic(), f"req-{uuid.uuid4()}", 500
        request_id.set(own_id)
        state = scope.setdefault("state", {})
        if len(scope["path"]) > 1:
            scope["path"] = scope["path"].removesuffix("/")

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-openstack-request-id", own_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        app = self._app
        if self._service.settings.no_auth and (why := _foreign(Headers(scope=scope))):
            app = reply_with(Forbidden(f"a server without authentication refuses {why}"))
        try:
            await app(scope, receive, send_marked)
        finally:
            seconds, caller = time.monotonic() - began, state.get("caller")
            route = state.get("route", "other")
            note(
                "request",
                method=scope["method"],
                # Where there is no caller, the path may be a signal URL, which is a secret.
                path=scope["path"] if caller else route,
                status=status,
                seconds=round(seconds, 4),
                project=caller and caller.project,
                user=caller and caller.user,
            )
            for observe in self._service.observers:
                observe(scope["method"], route, status, seconds)


def _foreign(headers: Headers) -> str | None:
    """Any page in the operator's browser can reach loopback, by its address or a rebound name."""
    host = headers.get("host", "localhost")
    try:
        name, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}"))
    except ValueError:
        return "a Host or Origin header that it cannot read"
    if not is_loopback(name or ""):
        return "a Host header that is not loopback"
    elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if origin.netloc != host or (elsewhere and headers.get("sec-fetch-mode") != "navigate"):
        return "requests from other origins"
    return None
