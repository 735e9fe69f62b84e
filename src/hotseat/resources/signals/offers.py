"""What deployments offer to the agents on servers, as their records hold it."""

from collections.abc import Iterable, Mapping
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.record import MAIN, Record
from hotseat.resources.signals.agent import DEPLOYED

FETCHED = "fetched_offer"
"""In a signal: the id of an offer that wants no report, and that its agent has fetched."""


def server_of(record: Record) -> str | None:
    """The id of the server that this is, or that it has made an offer to."""
    if "offer" in record.data:
        return str(record.data["server_id"])
    if record.type == DEPLOYED:
        return record.physical_id if isinstance(record.physical_id, str) else None
    main = record.parts.get(MAIN)
    return main.id if main and main.kind == Kind.SERVER else None


def offers_to(server_id: str, records: Iterable[Record]) -> list[dict[str, Any]]:
    """Oldest first."""
    offering = (one for one in records if "offer" in one.data and server_of(one) == server_id)
    return [one.data["offer"] for one in sorted(offering, key=lambda one: one.created_at)]


def in_order(offers: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """As Heat lists them under `deployments` in a server's metadata, and agents apply them."""
    return sorted(offers, key=lambda offer: offer["name"] or "")


def awaits_fetch(record: Record) -> bool:
    """Whether it has an action under way on which no report will come."""
    return (
        "reports_before" in record.data and record.properties.get("signal_transport") == "NO_SIGNAL"
    )
