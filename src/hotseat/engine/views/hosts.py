"""What stands on each host, and why a server stands where it does."""

from hotseat.address import natural_order
from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput
from hotseat.engine.cloud.occupancy import Occupancy, occupancy_of
from hotseat.engine.records import record_at
from hotseat.engine.results.hosts import (
    DomainUsage,
    HostExplanation,
    Load,
    UsageByLevel,
    origin_view,
    whereabouts_of,
)
from hotseat.engine.workspace import Workspace
from hotseat.placement.analysis.explain import demand_of, explain
from hotseat.placement.analysis.usage import Usage, usage
from hotseat.placement.model import Level
from hotseat.plan.rules.seats import Seat
from hotseat.store.model import Stack


def usage_by_level(occupancy: Occupancy) -> UsageByLevel:
    """The totals, free amounts and servers of each host, rack, cluster and zone."""

    def domains(level: Level) -> list[DomainUsage]:
        return [
            {**load_of(found), "total": dict(found.total), "hosts": [h.name for h in found.hosts]}
            for found in usage(occupancy.problem, level)
            if found.name
        ]

    return {
        "projects": occupancy.projects(occupancy.seats),
        "unseen": occupancy.blind_spots(),
        "dead": sorted(occupancy.dead, key=natural_order),
        "hosts": [
            {
                **load_of(found),
                **whereabouts_of(host),
                "total": dict(found.total),
                "enabled": host.enabled,
                "failed": host.failed,
                "disabled_reason": host.disabled_reason,
                "servers": sorted(found.servers, key=natural_order),
            }
            for found in usage(occupancy.problem, Level.HOST)
            for host in found.hosts
        ],
        "racks": domains(Level.RACK),
        "clusters": domains(Level.CLUSTER),
        "zones": domains(Level.ZONE),
    }


def load_of(found: Usage) -> Load:
    return {
        "name": found.name or "",
        "capacity": dict(found.capacity),
        "used": dict(found.used),
        "free": dict(found.free),
        "server_count": len(found.servers),
    }


def explain_host(
    workspace: Workspace, stack: Stack, address: str, outside: Cloud | None = None
) -> HostExplanation:
    """Why a server is on its host. A member that holds just one server stands for it.

    `outside` is the stack's cloud as an admin of another project reaches it.
    """
    records = workspace.store.records(stack.id)
    at = record_at(stack, records, address).address
    inside = {r.token: r for r in records if not r.retired and r.address.within(at)}
    region = next((record.region for record in inside.values() if record.host), None)
    occupancy = occupancy_of(workspace, (outside or workspace.cloud_of(stack)).in_region(region))
    seats = [seat for seat in occupancy.capacity.seats if seat.token in inside]
    if len(seats) != 1:
        some = sorted((seat.address for seat in seats), key=natural_order)[:3]
        hint = f"name one, such as {', '.join(some)}" if some else None
        what = f"holds {len(seats)} servers" if seats else "is no server that stands on a host"
        raise InvalidInput.because(f"{address} {what}", hint=hint)
    return explain_seat(occupancy, seats[0], stack)


def explain_seat(occupancy: Occupancy, seat: Seat, stack: Stack | None) -> HostExplanation:
    found = explain(occupancy.problem, seat.key)
    host = next((host for host in occupancy.problem.hosts if host.name == found.host), None)
    return {
        "stack": stack.name if stack else None,
        "address": seat.address if stack else seat.key,
        **whereabouts_of(host),
        "host": found.host,
        "demand": dict(seat.demand),
        "why": found.why,
        "rules": [{**origin_view(rule.origin), "asks": demand_of(rule)} for rule in found.rules],
        "ruled_out": [
            {
                "reason": out.reason,
                "rule": out.rule.origin.address if out.rule else None,
                "hosts": list(out.hosts),
            }
            for out in found.ruled_out
        ],
        "alternatives": list(found.alternatives),
    }
