"""The URLs by which guests and alarms signal one resource."""

import secrets

from hotseat.engine.workshop import Workshop
from hotseat.resources.record import Record

DEFAULT_BASE = "http://127.0.0.1:8004"


async def signal_url(shop: Workshop, record: Record) -> str:
    key = record.data.setdefault("signal_key", secrets.token_urlsafe(24))
    return f"{DEFAULT_BASE}/signal/{shop.stack.id}/{key}"
