"""What stands on each host, and why a server stands where it does."""

from typing import Any

from hotseat.address import natural_order
from hotseat.diagnostics import InvalidInput
from hotseat.engine.cloud.occupancy import Occupancy, occupancy_of, origin_json
from hotseat.engine.records import record_at
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis.explain import demand_of, explain
from hotseat.placement.analysis.usage import Usage, usage
from hotseat.placement.model import Level
from hotseat.store.model import Stack


def cloud_map(occupancy: Occupancy) -> dict[str, list[dict[str, Any]]]:
    """The totals, free amounts and servers of each host, rack, cluster and zone."""
    return {
        f"{level}s": [
            _usage_json(found, level) for found in usage(occupancy.problem, level) if found.name
        ]
        for level in Level
    }


def _usage_json(found: Usage, level: Level) -> dict[str, Any]:
    amounts = {name: dict(getattr(found, name)) for name in ("total", "capacity", "used", "free")}
    entry = {"name": found.name, **amounts, "server_count": len(found.servers)}
    if level is not Level.HOST:
        return entry | {"hosts": [host.name for host in found.hosts]}
    [host] = found.hosts
    place = {name: getattr(host, name) for name in ("rack", "cluster", "zone", "enabled")}
    return entry | place | {"servers": sorted(found.servers, key=natural_order)}


def explain_host(workspace: Workspace, stack: Stack, address: str) -> dict[str, Any]:
    """Why a server is on its host. A member that holds just one server stands for it."""
    records = workspace.store.records(stack.id)
    at = record_at(stack, records, address).address
    inside = {r.token for r in records if not r.retired and r.address.within(at)}
    occupancy = occupancy_of(workspace, workspace.cloud_of(stack))
    seats = [seat for seat in occupancy.capacity.seats if seat.token in inside]
    if len(seats) != 1:
        some = sorted((seat.address for seat in seats), key=natural_order)[:3]
        hint = f"name one, such as {', '.join(some)}" if some else None
        what = f"holds {len(seats)} servers" if seats else "is no server that stands on a host"
        raise InvalidInput.because(f"{address} {what}", hint=hint)
    [seat] = seats
    found = explain(occupancy.problem, seat.key)
    host = next((host for host in occupancy.problem.hosts if host.name == found.host), None)
    return {
        "stack": stack.name,
        "address": seat.address,
        **{level.value: host and host.domain(level) for level in Level},
        "host": found.host,
        "demand": dict(seat.demand),
        "why": found.why,
        "rules": [origin_json(rule.origin) | {"asks": demand_of(rule)} for rule in found.rules],
        "ruled_out": [
            {"reason": out.reason, "rule": out.rule and out.rule.origin.address, "hosts": out.hosts}
            for out in found.ruled_out
        ],
        "alternatives": found.alternatives,
    }
