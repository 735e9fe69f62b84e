"""Signal URLs. Each is its own credential, and is good for one resource."""

import ipaddress
import socket
from contextlib import AbstractContextManager, suppress
from urllib.parse import urlsplit

from starlette.responses import Response

from hotseat.api.errors import NotFound
from hotseat.api.http.request import PublicRequest
from hotseat.api.http.routing import Access, Routes, reply
from hotseat.api.service import Service
from hotseat.engine.signals.listener import serving
from hotseat.engine.signals.polls import consult
from hotseat.engine.signals.receive import addressee, deliver
from hotseat.engine.stacks.budgets import budget_of

routes = Routes("/signal")
_PATH = "/{stack_id}/{token}/{key}"


def signals_to(service: Service, url: str) -> AbstractContextManager[None]:
    """Meanwhile, new signal URLs begin with this one."""
    parts = urlsplit(url)
    with suppress(ValueError):
        if ipaddress.ip_address(parts.hostname or "").is_unspecified:
            url = f"{parts.scheme}://{socket.getfqdn()}:{parts.port}"
    return serving(service.tenants.shared, url)


@routes.on("POST", _PATH, access=Access.PUBLIC)
@routes.on("PUT", _PATH, access=Access.PUBLIC)
def signal(call: PublicRequest) -> Response:
    """A scaling is planned and reserved before the reply, and built after it."""
    service, path = call.service, call.request.scope["path"]
    found = addressee(service.tenants.shared, path)
    if found is None:
        raise NotFound("no resource has this URL")
    stack = found[0]
    workspace = service.tenants.workspace_of(stack, service.dispatcher)
    with service.shares.working(stack.owner, budget_of(stack)):
        answer = deliver(workspace, path, call.data)
    return reply(answer.document, answer.status)


@routes.on("GET", _PATH, access=Access.PUBLIC)
def poll(call: PublicRequest) -> Response:
    """What the agent on a server asks for."""
    path, is_head = call.request.scope["path"], call.request.method == "HEAD"
    answer = consult(call.service.tenants.shared, path, is_head=is_head)
    return reply(answer.document, answer.status)
