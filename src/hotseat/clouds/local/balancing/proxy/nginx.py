"""Keep nginx, which carries UDP, in line with a layout.

Each change starts a new process on new sockets, while the old one passes on its last replies.
"""

import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_network
from pathlib import Path

from hotseat.clouds.balancer_model import join_place
from hotseat.clouds.interface import Spec
from hotseat.clouds.local.balancing.proxy.doors import Door, Doors
from hotseat.clouds.local.balancing.proxy.programs import Nginx, end, launch
from hotseat.clouds.local.balancing.proxy.reach import Reach, Target
from hotseat.clouds.local.sandbox.resident import write_private

_SECONDS_FOR_LAST_REPLIES = 2
_BALANCE = {
    "LEAST_CONNECTIONS": "least_conn",
    "RANDOM": "random",
    "SOURCE_IP": "hash $remote_addr consistent",
    "SOURCE_IP_PORT": "hash $remote_addr$remote_port consistent",
}
_PREAMBLE = """\
daemon off;
pid nginx.pid;
error_log stderr emerg;
events { worker_connections 4096; }
stream {
log_format brief '$remote_addr [$time_local] $protocol $status $bytes_sent $upstream_addr';
limit_conn_zone $binary_remote_addr zone=clients:1m;
limit_conn_zone $server_port zone=listeners:1m;
"""


class Datagrams:
    def __init__(self, program: Nginx, doors: Doors) -> None:
        self._program, self._doors = program, doors
        self._process: subprocess.Popen[bytes] | None = None
        self._setup: object = None
        self._lent: set[Door] = set()
        self._up: set[Target] = set()
        self._used: set[str] = set()
        self._elders: list[tuple[subprocess.Popen[bytes], set[str], float]] = []

    @property
    def has_died(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def health(self) -> dict[str, bool]:
        return {target.member_id: True for target in self._up}

    def busy(self) -> set[str]:
        """The members from which a reply may still be due."""
        while self._elders and self._elders[0][2] < time.monotonic():
            end(self._elders.pop(0)[0])
        return self._used.union(*(members for _, members, _ in self._elders))

    def steer(
        self,
        fronts: Sequence[tuple[Spec, Sequence[Door]]],
        pools: Sequence[Spec],
        targets: Mapping[str, Sequence[Target]],
        reach: Reach,
    ) -> None:
        """A monitor of any type asks here whether the member's port is open."""
        self._up = {
            target
            for pool in pools
            for target in targets[pool["id"]]
            if (target in self._up and not pool["monitor"])
            or target.is_listening(udp=not pool["monitor"] or pool["monitor"]["type"] != "TCP")
        }
        text, used = _PREAMBLE, set()
        for listener, doors in fronts:
            pool = next((one for one in pools if one["id"] == listener["default_pool_id"]), None)
            chosen = self._choose(targets[pool["id"]] if pool else ())
            used |= {target.member_id for target in chosen}
            places = [self._doors.endpoint(door) for door in doors]
            places += [join_place(own, listener["protocol_port"]) for own in reach.addresses]
            text += _block(f"upstream to-{listener['id']}", _upstream(pool, chosen))
            text += _block("server", _server(listener, places))
        if (text, reach.entrance) == self._setup:
            return
        lent = {door for _, doors in fronts for door in doors}
        successor = self._start(f"{text}}}\n", lent, reach) if fronts else None
        if self._process:
            due = time.monotonic() + (_SECONDS_FOR_LAST_REPLIES if successor else 0)
            self._elders.append((self._process, self._used, due))
        self._process, self._setup = successor, (text, reach.entrance)
        self._lent, self._used = lent, used

    def close(self) -> None:
        for process in filter(None, (self._process, *(elder for elder, _, _ in self._elders))):
            end(process)

    def _choose(self, targets: Sequence[Target]) -> list[Target]:
        usable = [target for target in targets if target in self._up and target.weight]
        return [target for target in usable if not target.backup] or usable

    def _start(self, text: str, lent: set[Door], reach: Reach) -> "subprocess.Popen[bytes]":
        if module := self._program.stream_module:
            text = f'load_module "{module}";\n{text}'
        if reach.entrance:
            # It is root there, of a namespace that may have no other user to change to.
            text = f"user root root;\n{text}"
        write_private(Path("nginx.conf"), text)
        Path("nginx.pid").unlink(missing_ok=True)
        for door in lent & self._lent:
            self._doors.renew(door)
        sockets = [self._doors[door].fileno() for door in lent]
        command = [*reach.entrance, self._program.path, "-p", f"{Path.cwd()}/", "-c", "nginx.conf"]
        # This is how nginx hands its sockets to a new version of itself.
        inherited = {"NGINX": "".join(f"{descriptor};" for descriptor in sockets)}
        for door in lent:
            self._doors[door].setblocking(False)
        return launch(command, sockets, Path("nginx.pid").exists, inherited)


def _block(title: str, directives: Iterator[str]) -> str:
    return f"{title} {{\n" + "".join(f"  {directive};\n" for directive in directives) + "}\n"


def _upstream(pool: Spec | None, targets: Sequence[Target]) -> Iterator[str]:
    if not (pool and targets):
        yield "server 127.0.0.1:9 down"
        return
    algorithm = "SOURCE_IP" if pool["session_persistence"] else pool["lb_algorithm"]
    if algorithm in _BALANCE:
        yield _BALANCE[algorithm]
    for target in targets:
        yield f"server {join_place(target.host, target.port)} weight={target.weight:d}"


def _server(listener: Spec, places: Sequence[str]) -> Iterator[str]:
    yield from (f"listen {place} udp" for place in places)
    if cidrs := listener["allowed_cidrs"]:
        yield from (f"allow {ip_network(cidr, strict=False)}" for cidr in cidrs)
        yield "deny all"
    if most := listener["connections_per_client"]:
        yield f"limit_conn clients {min(most, 65535):d}"
    if listener["connection_limit"] > 0:
        yield f"limit_conn listeners {min(listener['connection_limit'], 65535):d}"
    if listener["connection_logging"]:
        yield "access_log access.log brief"
    if listener["per_datagram"]:
        yield from ("proxy_requests 1", "proxy_responses 1")
    yield f"proxy_timeout {listener['timeout_member_data']:d}ms"
    yield f"proxy_pass to-{listener['id']}"
