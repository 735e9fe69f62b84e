"""Where a proxy finds each member.

Either the proxies run inside a stack's network and the members are its servers, or they run on
the host and the members are responders. A template's address is never used on the host.
"""

import socket
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hotseat.clouds.interface import Spec
from hotseat.clouds.local.balancing.proxy.responders import Responders, Role
from hotseat.clouds.local.sandbox.control import BRIDGE, site_in
from hotseat.clouds.local.sandbox.resident import find_program

_LISTENING, _UNCONNECTED = "0A", "07"


@dataclass(frozen=True, slots=True)
class Target:
    """A member at one place. If it moves, or its server reboots, it has to prove itself anew."""

    member_id: str
    host: str
    port: int
    backup: bool
    probe: tuple[str, int] | None = None
    """Where its monitor looks. A responder has no need of one."""
    pid: int | None = None
    """Of its server's first process."""
    weight: int = field(default=1, compare=False)

    def is_listening(self, *, udp: bool) -> bool:
        """Read from the server's socket table, so that no application sees a probe."""
        if self.pid is None or self.probe is None:
            return True
        table, state = ("udp", _UNCONNECTED) if udp else ("tcp", _LISTENING)
        own = _as_in_table(self.probe[0])
        for name in (table, f"{table}6"):
            with suppress(OSError), Path(f"/proc/{self.pid}/net/{name}").open() as rows:
                for _, local, _, its_state, *_ in map(str.split, rows):
                    host, _, port = local.partition(":")
                    on_it = host.endswith(own) or not host.strip("0")
                    if its_state == state and int(port, 16) == self.probe[1] and on_it:
                        return True
        return False


def _as_in_table(host: str) -> str:
    packed = socket.inet_pton(socket.AF_INET6 if ":" in host else socket.AF_INET, host)
    words = (packed[at : at + 4] for at in range(0, len(packed), 4))
    return "".join(f"{int.from_bytes(word, sys.byteorder):08X}" for word in words)


class Reach:
    def __init__(self) -> None:
        self.entrance: tuple[str, ...] = ()
        """The words that run a command inside the stack's network; none on the host."""
        self.addresses: tuple[str, ...] = ()
        """The balancer's own there, at which the servers reach it."""
        self._place: object = None
        self._responders = Responders()

    def targets(self, layout: Spec) -> dict[str, list[Target]]:
        """By pool, the members that are meant to serve and are there to be tried."""
        site = (layout["site"] and site_in(Path(layout["site"])).state()) or {}
        self._move(site, [virtual["address"] for virtual in layout["virtual_ips"]])
        pids = {
            address: server["pid"]
            for server in site.get("servers", {}).values()
            for address in server["addresses"]
        }
        roles = {
            member["id"]: Role(member["stand_in"], pool["protocol"] == "UDP")
            for pool in layout["pools"]
            for member in pool["members"]
            if member["stand_in"] is not None and not site
        }
        self._responders.cast(roles)
        return {
            pool["id"]: [
                self._target(pool, member, pids.get(member["address"]))
                for member in pool["members"]
                if member["admin_state_up"] and not member["draining"]
                if member["id"] in roles or member["address"] in pids
            ]
            for pool in layout["pools"]
        }

    def _target(self, pool: Spec, member: Spec, pid: int | None) -> Target:
        # HAProxy draws from as many points as a member has weight, and few make it uneven.
        weight = 256 if pool["lb_algorithm"] == "RANDOM" and member["weight"] else member["weight"]
        if pid is None:
            port = self._responders.port(member["id"])
            return Target(member["id"], "127.0.0.1", port, member["backup"], weight=weight)
        host, port = member["address"], member["protocol_port"]
        elsewhere = member if pool["monitor"] else {}
        probe = elsewhere.get("monitor_address") or host, elsewhere.get("monitor_port") or port
        return Target(member["id"], host, port, member["backup"], probe, pid, weight)

    def _move(self, site: dict[str, Any], addresses: Collection[str]) -> None:
        entrance: tuple[str, ...] = ()
        if site:
            namespaces = f"--user={site['user']}", f"--net={site['network']}"
            entrance = (find_program("nsenter") or "nsenter", *namespaces, "--preserve-credentials")
        if (entrance, addresses) != self._place:
            self.entrance, self._place = entrance, (entrance, addresses)
            self.addresses = tuple(one for one in addresses if site and self._claim(one))

    def _claim(self, address: str) -> bool:
        """It is never given back, since another balancer may share it. A server can take it."""
        command = [find_program("ip") or "ip", "address", "replace", address, "dev", BRIDGE]
        # It is deprecated, so that the proxy's own connections do not come from it.
        command += ["nodad", "preferred_lft", "0"] if ":" in address else []
        return subprocess.run([*self.entrance, *command], capture_output=True).returncode == 0
