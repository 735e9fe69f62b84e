"""What the cloud says of servers now: what they are called, where they answer, and if they live."""

from collections.abc import Iterable, Mapping

from hotseat.clouds.interface import UNSEEN, Cloud, CloudObject, Particulars
from hotseat.clouds.kinds import Kind
from hotseat.clouds.statuses import ips_of
from hotseat.engine.cloud.drift import read_surely
from hotseat.engine.results.hosts import ServerFacts
from hotseat.plan.evaluate.records import type_of
from hotseat.plan.schedule.capacity import Capacity
from hotseat.resources.record import MAIN, Record
from hotseat.template.values import select

GONE: ServerFacts = {"cloud_status": "DELETED", "is_dead": True}


def surveyed_facts(*capacities: Capacity) -> Mapping[str, ServerFacts]:
    """By the tokens of their seats, after a survey of everyone."""
    return {
        seat.token: _surveyed(known)
        for capacity in capacities
        for seat in capacity.seats
        if (known := capacity.particulars.get(seat.server_id or ""))
    }


def read_facts(cloud: Cloud, records: Iterable[Record]) -> Mapping[str, ServerFacts]:
    """By the tokens of their records, with no more rights than the stack's project has."""
    servers = {r.token: r for r in records if MAIN in r.parts and r.parts[MAIN].kind == Kind.SERVER}
    objects = read_surely(cloud, list(servers.values()))
    return {token: _read(servers[token], found) for token, found in objects.items()}


def _surveyed(known: Particulars) -> ServerFacts:
    return {
        "name": known.name,
        "project": known.project or "",
        "flavor": known.flavor or "",
        "ips": list(known.ips),
        "cloud_status": known.status,
        "is_dead": known.is_dead,
    }


def _read(record: Record, found: CloudObject | None) -> ServerFacts:
    if found is None:
        return GONE
    if UNSEEN in found:
        return {"cloud_status": "UNKNOWN"}
    return {
        "name": found["name"],
        "flavor": str(select(found, ("flavor", "original_name")) or ""),
        "ips": ips_of(found),
        "cloud_status": found["status"],
        "is_dead": bool(type_of(record).fault(record, found)),
    }
