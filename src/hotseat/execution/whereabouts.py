"""Where new signal URLs point.

That is `HOTSEAT_SIGNAL_URL` if it is set, else a `hotseat serve` that is running, and else an
address where each operation that may be signalled listens itself.
"""

import os
import secrets
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hotseat.atomic_files import creating
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import is_alive

SERVICES = "service"
"""The topic under which each running service announces its URL."""
_PORT_FILE = "signal-port"
_PORTS = range(20_000, 32_768)
"""Below those that kernels give to outgoing connections."""


@dataclass(frozen=True, slots=True)
class Whereabouts:
    base: str
    """What the URLs begin with."""
    address: str | None
    """Where an operation listens, if no service is behind them."""
    is_stated: bool
    """Whether a setting says so."""


def whereabouts(services: Sequence[str], port: Callable[[], int]) -> Whereabouts:
    """`port` is asked only if no setting names one. Raises ResourceFailed for a bad setting."""
    base, listen = _stated_base(), os.environ.get("HOTSEAT_SIGNAL_LISTEN")
    if base and not listen:
        return Whereabouts(base, None, is_stated=True)
    if services and not listen:
        return Whereabouts(min(services, key=is_loopback), None, is_stated=False)
    address = own_address(port)
    if not base and _is_wildcard(f"//{address}"):
        raise ResourceFailed(f"no guest can reach {listen}: set HOTSEAT_SIGNAL_URL as well")
    return Whereabouts(base or f"http://{address}", address, is_stated=bool(listen))


def running(announced: Mapping[str, Any]) -> list[str]:
    """The URLs of the services that are still there."""
    return [url for url, one in announced.items() if is_alive(one["runner"], one["heartbeat"])]


def _stated_base() -> str:
    base = os.environ.get("HOTSEAT_SIGNAL_URL", "").rstrip("/")
    if base and not base.startswith(("http://", "https://")):
        raise ResourceFailed(f"HOTSEAT_SIGNAL_URL must begin with http:// or https://: {base!r}")
    if base and (not _host_in(base) or _is_wildcard(base)):
        raise ResourceFailed(f"HOTSEAT_SIGNAL_URL must name one host: {base!r}")
    return base


def own_address(port: Callable[[], int]) -> str:
    given = os.environ.get("HOTSEAT_SIGNAL_LISTEN") or "127.0.0.1"
    try:
        parts = urlsplit(f"//{given}")
        if parts.hostname and parts.netloc == given and parts.port != 0:
            return given if parts.port else f"{given}:{port()}"
    except ValueError:
        pass
    raise ResourceFailed(f"HOTSEAT_SIGNAL_LISTEN must be HOST or HOST:PORT, not {given!r}")


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def is_loopback(url: str) -> bool:
    """By its text alone: what a name means to a guest cannot be looked up from here."""
    address = _address_in(url)
    return address.is_loopback if address else "localhost" in _host_in(url).split(".")


def _is_wildcard(url: str) -> bool:
    address = _address_in(url)
    return address is not None and address.is_unspecified


def _address_in(url: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(_host_in(url))
    return None


def _host_in(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def port_of(home: Path) -> int:
    """One port for each home, chosen once, so that URLs outlive the command that made them."""
    if not (home / _PORT_FILE).exists():
        with creating(home / _PORT_FILE) as draft:
            draft.write_text(str(_free_port()))
    return chosen_port(home)


def chosen_port(home: Path) -> int:
    """0 if none has been chosen yet."""
    file = home / _PORT_FILE
    if not file.exists():
        return 0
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
