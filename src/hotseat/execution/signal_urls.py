"""The URLs by which guests and alarms signal one resource, and who listens at them.

A URL points at `HOTSEAT_SIGNAL_URL` if that is set, else at a `hotseat serve` that is running,
and else at an address where each operation that may be signalled listens itself.
"""

import asyncio
import os
import secrets
import socket
from contextlib import suppress
from dataclasses import replace
from ipaddress import IPv4Address
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from hotseat.atomic_files import creating
from hotseat.execution.context import Context
from hotseat.execution.run import Run
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import Scaler
from hotseat.resources.record import Record
from hotseat.resources.signals.urls import URL, SignalPath
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import is_running
from hotseat.store.model import LOCAL, Stack

_LISTENS_AT = "signal_listener"
SERVICES = "service"
_PORTS = range(20_000, 32_768)
"""Below those that kernels give to outgoing connections."""


async def signal_url(run: Run, record: Record) -> str:
    """A resource keeps its URL for life, since guests and other resources hold copies."""
    if URL not in record.data:
        base, address = await asyncio.to_thread(_whereabouts, run.context, run.stack)
        path = SignalPath(run.stack.id, record.token, secrets.token_hex(20))
        record.data[URL] = f"{base}{path}"
        if address:
            record.data[_LISTENS_AT] = address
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
    if address is None or isinstance(type_of(record), Scaler) or address in run.listening:
        return
    try:
        run.listening[address] = run.context.listen(address)
    except OSError as error:
        run.listening[address] = None
        message = f"cannot listen on {address} ({error.strerror}); `hotseat signal` still works"
        run.journal.tell(record, record.status, message)


def _whereabouts(context: Context, stack: Stack) -> tuple[str, str | None]:
    """What new URLs begin with, and the address to listen on if no service is behind them."""
    base = os.environ.get("HOTSEAT_SIGNAL_URL", "").rstrip("/")
    if base and not base.startswith(("http://", "https://")):
        raise ResourceFailed(f"HOTSEAT_SIGNAL_URL must begin with http:// or https://: {base!r}")
    if not os.environ.get("HOTSEAT_SIGNAL_LISTEN"):
        if base:
            return base, None
        for url, service in context.store.entries(SERVICES).items():
            if is_running(replace(stack, **service)):
                return url, None
    address = own_address(context.home)
    if not base and split_address(address)[0] in ("0.0.0.0", "::"):
        raise ResourceFailed(f"no guest can reach {address}: set HOTSEAT_SIGNAL_URL as well")
    return base or f"http://{address}", address


def own_address(home: Path) -> str:
    given = os.environ.get("HOTSEAT_SIGNAL_LISTEN") or "127.0.0.1"
    try:
        parts = urlsplit(f"//{given}")
        if parts.hostname and parts.netloc == given and parts.port != 0:
            return given if parts.port else f"{given}:{_port_of(home)}"
    except ValueError:
        pass
    raise ResourceFailed(f"HOTSEAT_SIGNAL_LISTEN must be HOST or HOST:PORT, not {given!r}")


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def _port_of(home: Path) -> int:
    """One port for each home, chosen once, so that URLs outlive the command that made them."""
    file = home / "signal-port"
    if not file.exists():
        with creating(file) as draft:
            draft.write_text(str(_free_port()))
    port = file.read_bytes().strip()
    if not (port.isdigit() and len(port) <= 5 and 0 < int(port) < 2**16):
        raise ResourceFailed(
            f"{file} is damaged: put back the port of this home's signal URLs, "
            "or delete it to have a new one chosen"
        )
    return int(port)


def _free_port() -> int:
    for _ in range(100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := secrets.choice(_PORTS)))
            return port
    raise ResourceFailed("there is no free port for signals: set HOTSEAT_SIGNAL_LISTEN")


def _let_guests_reach(context: Context, url: SplitResult) -> None:
    with suppress(ValueError):
        if url.port and IPv4Address(url.hostname).is_loopback:
            context.expose_to_guests(str(url.hostname), url.port)
