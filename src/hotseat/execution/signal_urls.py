"""The URLs by which guests and alarms signal one resource, and who listens at them."""

import asyncio
import os
import secrets
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address
from urllib.parse import SplitResult, urlsplit

from hotseat.execution.context import Context
from hotseat.execution.run import Run
from hotseat.execution.whereabouts import (
    SERVICES,
    Whereabouts,
    is_loopback,
    port_of,
    running,
    whereabouts,
)
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import Scaler
from hotseat.resources.record import Record
from hotseat.resources.signals.agent import AGENT
from hotseat.resources.signals.urls import URL, SignalPath
from hotseat.resources.step import Polling
from hotseat.store.model import LOCAL, Stack

_LISTENS_AT = "signal_listener"


async def signal_url(run: Run, record: Record) -> str:
    """A resource keeps its URL for life, since guests and other resources hold copies."""
    if URL not in record.data:
        where = await asyncio.to_thread(_whereabouts, run.context)
        path = SignalPath(run.stack.id, record.token, secrets.token_hex(20))
        record.data[URL] = f"{where.base}{path}"
        if where.address:
            record.data[_LISTENS_AT] = where.address
        run.journal.note(record)
        await run.journal.commit()
    url: str = record.data[URL]
    run.view.secrets.keep(url)
    if run.stack.options.run_servers and run.stack.cloud == LOCAL:
        _let_guests_reach(run.context, urlsplit(url))
    listen_for(run, record)
    return url


def listen_again(run: Run) -> None:
    """Guests that an earlier run started may signal before this one gets to their waits."""
    for record in run.records.values():
        listen_for(run, record)


def listen_for(run: Run, record: Record) -> None:
    """Listen at the record's URL until the operation ends, if no service does."""
    address = record.data.get(_LISTENS_AT)
    if address is not None and not isinstance(type_of(record), Scaler):
        _listen(run, address, record)


async def answer_agent(run: Run, server_id: str, deployment: Record) -> Polling:
    server = run.lookup(server_id, deployment.region)
    if server is None or server.external:
        server = await asyncio.to_thread(run.store.server, server_id, run.stack)
    if server is None or AGENT not in server.data:
        return Polling.NEVER
    if address := server.data.get(_LISTENS_AT):
        _listen(run, address, deployment)
    if not _expects_guests(run.stack, server.data[URL]):
        return Polling.NEVER
    return Polling.MEANWHILE if address else Polling.ALWAYS


def _expects_guests(stack: Stack, url: str) -> bool:
    """A user who says where to listen expects them, whatever the cloud and the address."""
    if os.environ.get("HOTSEAT_SIGNAL_LISTEN"):
        return True
    return stack.options.run_servers if stack.site == LOCAL else not is_loopback(url)


def _listen(run: Run, address: str, record: Record) -> None:
    if address in run.listening:
        return
    try:
        run.listening[address] = run.context.listen(address)
    except OSError as error:
        run.listening[address] = None
        message = f"cannot listen on {address} ({error.strerror}); `hotseat signal` still works"
        run.journal.tell(record, record.status, message)


def _whereabouts(context: Context) -> Whereabouts:
    return whereabouts(running(context.store.entries.of(SERVICES)), partial(port_of, context.home))


def _let_guests_reach(context: Context, url: SplitResult) -> None:
    with suppress(ValueError):
        if url.port and IPv4Address(url.hostname).is_loopback:
            context.expose_to_guests(str(url.hostname), url.port)
