"""Whether the guests of a real cloud could reach new signal URLs. Asking changes nothing."""

import socket
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from hotseat.engine.workspace import Workspace
from hotseat.execution.whereabouts import (
    SERVICES,
    chosen_port,
    is_loopback,
    running,
    split_address,
    whereabouts,
)
from hotseat.resources.step import ResourceFailed

_LISTEN = "set HOTSEAT_SIGNAL_LISTEN to an address of this machine that guests can reach"
_SERVE = "give `hotseat serve` a --host that guests can reach, or set HOTSEAT_SIGNAL_URL"


class Reachability(StrEnum):
    FINE = "fine"
    """Nothing that can be seen from here speaks against it."""
    LOOPBACK_AS_ASKED = "loopback as asked"
    """A setting says that signals come from this machine."""
    DOUBTFUL = "doubtful"
    UNREACHABLE = "unreachable"
    MISCONFIGURED = "misconfigured"
    """No URL can be made at all, on any cloud."""


@dataclass(frozen=True, slots=True)
class SignalReach:
    verdict: Reachability
    base: str | None
    """What new URLs begin with. It ends in `:PORT` where the home has not chosen one yet."""
    trouble: str | None = None
    remedy: str | None = None
    """None also where the trouble itself names the setting."""


def signal_reach(workspace: Workspace) -> SignalReach:
    services = running(workspace.store.entries.of(SERVICES)) if workspace.has_store else []
    try:
        where = whereabouts(services, partial(chosen_port, workspace.home))
    except ResourceFailed as fault:
        return SignalReach(Reachability.MISCONFIGURED, None, str(fault))
    base = f"{where.base[:-1]}PORT" if where.base.endswith(":0") else where.base
    if is_loopback(where.base):
        verdict = Reachability.LOOPBACK_AS_ASKED if where.is_stated else Reachability.UNREACHABLE
        trouble = f"signal URLs would begin with {base}, which only this machine can reach"
        return SignalReach(verdict, base, trouble, _LISTEN if where.address else _SERVE)
    if not (where.address or services):
        trouble = f"no `hotseat serve` of this home is running to answer at {base}"
        return SignalReach(
            Reachability.DOUBTFUL, base, trouble, "start one, or set HOTSEAT_SIGNAL_LISTEN as well"
        )
    if where.address and (why := _cannot_listen_on(split_address(where.address)[0])):
        remedy = f"{_LISTEN}; behind NAT, put the outer address in HOTSEAT_SIGNAL_URL"
        return SignalReach(Reachability.DOUBTFUL, base, why, remedy)
    return SignalReach(Reachability.FINE, base)


def _cannot_listen_on(host: str) -> str | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except (OSError, TypeError) as error:  # A name that IDNA cannot encode gives a TypeError.
        return f"this machine cannot listen on {host} ({getattr(error, 'strerror', error)})"
    return None
