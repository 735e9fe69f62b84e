"""Prometheus's /metrics."""

from collections import Counter

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, Histogram
from prometheus_client import generate_latest as render
from starlette.responses import Response

from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access, Routes
from hotseat.store.lease import QUEUED, as_it_is, is_running

routes = Routes()
_process = CollectorRegistry()
_requests = Histogram(
    "hotseat_request_seconds",
    "How long this process took to answer requests.",
    ["method", "route", "status"],
    registry=_process,
)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")


def observe_request(method: str, route: str, status: int, seconds: float) -> None:
    # A caller chooses the method, and must not be able to make labels without end.
    _requests.labels(method if method in _METHODS else "other", route, status).observe(seconds)


@routes.on("GET", "/metrics", access=Access.ADMIN)
def metrics(call: Call) -> Response:
    stacks, now = call.tenants.stacks(), CollectorRegistry()
    by_status = Gauge("hotseat_stacks", "Stacks of all projects.", ["status"], registry=now)
    for status, count in Counter(as_it_is(stack).status for stack in stacks).items():
        by_status.labels(status).set(count)
    waiting = Gauge(
        "hotseat_operations_waiting", "Operations that wait for a worker.", registry=now
    )
    waiting.set(sum(stack.runner == QUEUED and is_running(stack) for stack in stacks))
    return Response(render(_process) + render(now), headers={"Content-Type": CONTENT_TYPE_LATEST})
