"""Asks Nova to move a server to a named host."""

from datetime import UTC, datetime, timedelta
from typing import Any

from hotseat.clouds.interface import Busy, HostRefused
from hotseat.clouds.openstack.service import Service, path

_BY_A_FILTER = "not enough hosts available"
_STILL_COUNTED = timedelta(minutes=5)
"""A host tells the scheduler that a server has left it live only in its next periodic report.

By default that comes within three minutes. Until then, the server keeps its group off that host.
"""


def migrate(nova: Service, server_id: str, host: str, *, is_live: bool) -> None:
    where = path("servers", server_id, "action")
    how: dict[str, Any] = {"block_migration": "auto"}
    if nova.newest < (2, 25):
        how = {"block_migration": False, "disk_over_commit": False}
    try:
        if not is_live and nova.newest >= (2, 56):  # Before that, a cold one cannot name a host.
            nova.call("POST", where, {"migrate": {"host": host}})
        else:
            # From 2.30 the scheduler checks the host. From 2.34 its refusal is no longer the reply.
            nova.call("POST", where, {"os-migrateLive": {"host": host, **how}}, version=(2, 30))
    except HostRefused as refusal:
        if _BY_A_FILTER in str(refusal) and _has_just_been_left(nova, host):
            raise Busy("Nova's scheduler still counts a server that has left the host") from None
        raise


def _has_just_been_left(nova: Service, host: str) -> bool:
    since = (datetime.now(UTC) - _STILL_COUNTED).strftime("%Y-%m-%dT%H:%M:%S")
    query = {"source_compute": host, "migration_type": "live-migration"}
    query |= {"changes-since": since} if nova.newest >= (2, 59) else {}
    return any(
        one["status"] in ("running", "completed") and (one["updated_at"] or "") >= since
        for one in nova.pages("/os-migrations", "migrations", query)
    )
