"""What a caller may ask for, beyond what each method declares. Every argument passes here.

The operator, who holds the server's own token, may do what a command on the server's machine may.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hotseat.api.http.request import Call
from hotseat.diagnostics import InvalidInput
from hotseat.engine.client.protocol import Choices, PlanRequest
from hotseat.engine.client.wire import Begun
from hotseat.engine.moves.planned import PlannedMaintenance
from hotseat.engine.results.hosts import MaintenanceOrders
from hotseat.engine.results.imports import HeatOrders
from hotseat.engine.samples import prometheus_url
from hotseat.placement.model import Objective

LONGEST_SEARCH_SECONDS = 300
_LAST_EVENT = 2**31 - 1


def permitted(call: Call, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with their cloud named. An argument is known by its name, in any method."""
    return {name: _permitted(call, name, value) for name, value in arguments.items()}


def _permitted(call: Call, name: str, value: Any) -> Any:
    caller = call.caller
    match name, value:
        case "cloud", _:
            return _cloud(call, value)
        case _, PlanRequest():
            return _plan_request(call, value)
        case _, HeatOrders():
            return replace(value, cloud=_cloud(call, value.cloud))
        case _, Choices():
            _permitted(call, "time_limit", value.time_limit)
            _require(value.objective in (None, *Objective), "there is no such objective")
            _require((value.timeout_minutes or 0) >= 0, "a timeout cannot be negative")
            if not caller.is_operator:
                _require(not value.run_servers, "--run-servers would run code on the server")
        case _, PlannedMaintenance():
            _permitted(call, "orders", value.orders)
        case _, MaintenanceOrders():
            for field in ("time_limit", "per_host", "at_once"):
                _permitted(call, field, getattr(value, field))
        case "time_limit", float() | int():
            most = LONGEST_SEARCH_SECONDS
            _require(0 < value <= most, f"a server searches for at most {most} seconds")
        case "per_host" | "at_once", int():
            _require(value > 0, f"{name} must be above 0")
        case _, Begun():
            _permitted(call, "after", value.after)
        case "after", int():
            _require(0 <= value <= _LAST_EVENT, "there is no such event")
        case "url", _ if not caller.is_operator:
            only = "a server asks only the Prometheus that its own HOTSEAT_PROMETHEUS_URL names"
            _require(value == prometheus_url(), only)
    return value


def _cloud(call: Call, name: str | None) -> str:
    own = call.service.settings.cloud
    _require(call.caller.is_operator or name in (None, own), "the server chooses the cloud")
    return name or own


def _plan_request(call: Call, request: PlanRequest) -> PlanRequest:
    _permitted(call, "choices", request.choices)
    if not call.caller.is_admin:
        _require(not request.may_move, "only an admin may have servers migrate")
        # Hosts that were made up would show which names the real ones have.
        _require(not request.inventory, "at a server, only an admin may plan on an --inventory")
    is_remembered = request.cloud is None and call.workspace.own_stack(request.stack)
    return request if is_remembered else replace(request, cloud=_cloud(call, request.cloud))


def _require(is_met: bool, otherwise: str) -> None:
    if not is_met:
        raise InvalidInput.because(otherwise)
