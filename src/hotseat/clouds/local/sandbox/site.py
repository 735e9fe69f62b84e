"""The background process that runs one stack's servers, on a network of their own.

Its folder has a file for each server that should run. Every address is on the one link, so the
servers reach each other whatever their subnets, and nothing leads out but the relays.
"""

import hashlib
import itertools
import os
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from hotseat.clouds.local.sandbox.control import BRIDGE
from hotseat.clouds.local.sandbox.jail import Jail
from hotseat.clouds.local.sandbox.namespaces import Network, become_root_of_own_namespace
from hotseat.clouds.local.sandbox.relay import Relay
from hotseat.clouds.local.sandbox.resident import Post, read_json

_OWN_ADDRESSES = {4: "169.254.0.1", 6: "fd00:686f:7473::1"}


def _addressing(device: str, addresses: list[str]) -> list[str]:
    commands = [f"link set {device} up"]
    for address in map(ip_address, addresses):
        commands.append(f"address replace {address} dev {device}{' nodad' * (address.version > 4)}")
        commands.append(f"route replace {'::/0' if address.version > 4 else '0/0'} dev {device}")
    return commands


def _mac(addresses: list[str]) -> str:
    """A server that takes over an address is then at once where its neighbours expect it."""
    return "02:" + hashlib.sha256(addresses[0].encode()).digest()[:5].hex(":")


class Site:
    def __init__(self) -> None:
        self._user = become_root_of_own_namespace()
        self._hub = Network.new()
        self._hub.configure(
            [
                "link set lo up",
                f"link add {BRIDGE} address {_mac([BRIDGE])} type bridge mcast_snooping 0",
                *_addressing(BRIDGE, [_OWN_ADDRESSES[4]]),
            ]
        )
        with suppress(OSError):  # The machine may have no IPv6.
            self._hub.configure(_addressing(BRIDGE, [_OWN_ADDRESSES[6]]))
        self._links = (f"v{number}" for number in itertools.count())
        self._running: dict[str, tuple[Jail, list[str], ExitStack]] = {}
        self._failures: dict[str, str] = {}

    def state(self) -> dict[str, Any]:
        process = f"/proc/{os.getpid()}"
        return {
            "user": f"{process}/ns/user",
            "network": f"{process}/fd/{self._hub.descriptor}",
            "servers": {
                server_id: {"pid": jail.pid, "addresses": addresses}
                for server_id, (jail, addresses, _) in self._running.items()
            },
            "failures": dict(self._failures),
        }

    def advance(self) -> bool:
        """Stop or start one server, if any needs it."""
        wanted = {path.stem for path in Path().glob("*.server")}
        self._failures = {key: why for key, why in self._failures.items() if key in wanted}
        for server_id, (jail, _, undo) in self._running.items():
            if server_id not in wanted or not jail.is_running:
                undo.close()
                del self._running[server_id]
                self._failures[server_id] = "its sandbox ended"
                return True
        for server_id in wanted - self._running.keys() - self._failures.keys():
            try:
                if server := read_json(Path(f"{server_id}.server")):
                    self._start(server_id, server)
                else:
                    self._failures[server_id] = "its record is damaged"
            except OSError as error:
                self._failures[server_id] = str(error)
            return True
        return False

    def close(self) -> None:
        for jail, _, _ in self._running.values():
            jail.end()

    def _start(self, server_id: str, server: dict[str, Any]) -> None:
        addresses, link = server["addresses"], next(self._links)
        with ExitStack() as undo:
            # Last of all, so that the server's peers still hear its connections close.
            undo.callback(self._unplug, link)
            jail = Jail(
                server["name"],
                addresses,
                server["files"],
                server["boot"],
                log=Path(f"{server_id}.log"),
                user=self._user,
                private=[Path(folder) for folder in server["private"]],
            )
            undo.callback(jail.end)
            inside = Network(f"/proc/{jail.pid}/ns/net")
            try:
                if addresses:
                    peer = f"peer name eth0 address {_mac(addresses)} netns {jail.pid}"
                    self._hub.configure(
                        [
                            f"link add {link} type veth {peer}",
                            f"link set {link} master {BRIDGE} up",
                            # A balancer that is gone may have had one of them.
                            *(f"address flush dev {BRIDGE} to {one}" for one in addresses),
                        ]
                    )
                    inside.configure(_addressing("eth0", addresses))
                for host, port in server["exposed"]:
                    undo.callback(Relay(inside, host, port).close)
            finally:
                inside.close()
            jail.release()
            self._running[server_id] = (jail, addresses, undo.pop_all())

    def _unplug(self, link: str) -> None:
        with suppress(OSError):  # The kernel may have been quicker.
            self._hub.configure([f"link delete {link}"])


def main() -> None:
    post, site = Post(), Site()
    try:
        while True:
            busy = site.advance()
            post.say(site.state())
            post.wait(0 if busy else 1)
    finally:
        site.close()


if __name__ == "__main__":
    main()
