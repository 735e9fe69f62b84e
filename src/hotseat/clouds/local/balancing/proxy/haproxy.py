"""Keep HAProxy in line with a layout, and lose no request on the way.

Members come and go through the runtime API. Any other change starts a new HAProxy on the same
sockets, and the old one leaves when its clients have.
"""

import csv
import itertools
import re
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotseat.clouds.interface import Spec
from hotseat.clouds.local.balancing.proxy.haproxy_config import (
    Config,
    backend_name,
    is_checked,
    server_words,
)
from hotseat.clouds.local.balancing.proxy.programs import Refused, end, launch
from hotseat.clouds.local.balancing.proxy.reach import Target
from hotseat.clouds.local.sandbox.resident import write_private

_MOST_RETIRED = 500
_COMMANDS_AT_ONCE = 40
# A key may be a client's cookie, so only those are taken that cannot end a command.
_STUCK = re.compile(r"^\w+: key=([\w.:=%+/|~-]+) use=.* server_id=(\d+)", re.ASCII | re.MULTILINE)


@dataclass(slots=True)
class _Server:
    pool_id: str
    target: Target
    number: int
    weight: int = 0
    admitted: bool = False
    """It has been healthy. Until then it has no weight, for HAProxy takes it to be up."""
    up: bool = False

    @property
    def name(self) -> str:
        return f"{backend_name(self.pool_id)}/member-{self.number}"


class HAProxy:
    def __init__(self, program: str) -> None:
        self._program = program
        self._numbers = itertools.count(1)
        self._process: subprocess.Popen[bytes] | None = None
        self._socket = ""
        self._setup: object = None
        self._servers: dict[Target, _Server] = {}
        self._leaving: list[_Server] = []
        self._retired = 0
        self._elders: list[tuple[subprocess.Popen[bytes], set[str]]] = []
        """Earlier processes that still have clients, and the members that they may send them to."""

    @property
    def has_died(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def health(self) -> dict[str, bool]:
        return {target.member_id: server.up for target, server in self._servers.items()}

    def busy(self) -> set[str]:
        """The members that a request may still reach."""
        self._elders = [elder for elder in self._elders if elder[0].poll() is None]
        servers = (*self._servers.values(), *self._leaving)
        return {server.target.member_id for server in servers}.union(
            *(members for _, members in self._elders)
        )

    def set_up(
        self,
        config: Config,
        pools: Sequence[Spec],
        targets: Mapping[str, Sequence[Target]],
        entrance: Sequence[str],
        sockets: Collection[int],
    ) -> None:
        """Start a new process, unless the one that runs has these settings."""
        # A server's own line holds some of its pool's settings.
        setup = config, entrance, [{**pool, "members": None, "name": None} for pool in pools]
        if setup == self._setup and self._retired < _MOST_RETIRED:
            return
        kept, lines = {}, dict[str, list[str]]()
        for pool in pools:
            for target in targets[pool["id"]]:
                if (server := self._servers.get(target)) and server.up:
                    kept[target] = server
                    words = server_words(pool, target, server.number, server.weight)
                    lines.setdefault(pool["id"], []).append(f"member-{server.number} {words}")
        successor, path = None, f"admin-{next(self._numbers)}"
        if config.fronts or config.backends:
            for name, content in config.files.items():
                write_private(Path(name), content)
            files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
            most = min((files - 1000) // 3, 20_000) if files > 2000 else 100
            write_private(Path("haproxy.cfg"), config.text(lines, path, most))
            command = [*entrance, self._program, "-db", "-f", str(Path("haproxy.cfg").absolute())]
            successor = launch(command, sockets, lambda: _answers(path))
            self._pass_on_sticky_clients(pools, path)
        self._retire()
        self._process, self._socket, self._setup = successor, path, setup
        self._servers, self._leaving, self._retired = kept, [], 0
        for unused in Path().glob("kept-*"):
            if unused.name not in config.files:
                unused.unlink()

    def steer(
        self, pools: Sequence[Spec], targets: Mapping[str, Sequence[Target]], cut: Collection[str]
    ) -> None:
        """Move each member a step towards its goal. Those to be `cut` lose their connections."""
        if self._process is None:
            return
        rows = csv.DictReader(_ask(self._socket, "show stat -1 4 -1").lstrip("# ").splitlines())
        stats = {f"{row['pxname']}/{row['svname']}": row for row in rows if row["svname"]}
        self._leaving = [server for server in self._leaving if stats[server.name]["scur"] != "0"]
        commands: list[str] = []
        wanted = set()
        for pool in pools:
            for target in targets[pool["id"]]:
                wanted.add(target)
                if server := self._servers.get(target):
                    commands += self._follow(pool, target, server, stats[server.name])
                elif target.is_listening(udp=False):
                    commands += self._add(pool, target)
        for target in self._servers.keys() - wanted:
            # It stays in HAProxy until the next process: pooled connections block `del server`.
            server = self._servers.pop(target)
            commands.append(f"set server {server.name} state maint")
            self._leaving.append(server)
            self._retired += 1
        for server in self._leaving:
            if server.target.member_id in cut:
                commands.append(f"shutdown sessions server {server.name}")
        if complaint := _tell(self._socket, commands).replace("New server registered.", "").strip():
            self._setup = None  # What it holds is no longer known, so the next layout starts anew.
            raise Refused(f"HAProxy refused a member: {complaint}")

    def close(self) -> None:
        for process in filter(None, (self._process, *(elder for elder, _ in self._elders))):
            end(process)

    def _add(self, pool: Spec, target: Target) -> list[str]:
        server = self._servers[target] = _Server(pool["id"], target, next(self._numbers))
        commands = [f"add server {server.name} {server_words(pool, target, server.number, 0)}"]
        if is_checked(pool, target):
            commands.append(f"enable health {server.name}")
        if (pool["session_persistence"] or {}).get("type") == "HTTP_COOKIE":
            commands.append(f"enable dynamic-cookie backend {backend_name(pool['id'])}")
        commands.append(f"enable server {server.name}")
        if not is_checked(pool, target):
            commands += self._follow(pool, target, server, {"status": "no check"})
        return commands

    def _follow(self, pool: Spec, target: Target, server: _Server, stat: Spec) -> list[str]:
        commands = []
        if server.admitted:
            server.up = not stat["status"].startswith("DOWN")
        elif not is_checked(pool, target):
            server.admitted = server.up = True
        elif stat["check_status"].endswith("OK"):
            # One good check is enough for a newcomer; `rise` is for those that have failed.
            commands.append(f"set server {server.name} health up")
            server.admitted = server.up = True
        if server.admitted and server.weight != target.weight:
            commands.append(f"set weight {server.name} {target.weight:d}")
            server.weight = target.weight
        return commands

    def _pass_on_sticky_clients(self, pools: Sequence[Spec], successor: str) -> None:
        """HAProxy's own way, a `peers` section, does nothing in a process's first ten seconds."""
        for pool in pools if self._process else ():
            if pool["session_persistence"]:
                table = backend_name(pool["id"])
                stuck = _STUCK.findall(_ask(self._socket, f"show table {table}"))
                _tell(
                    successor, [f"set table {table} key {k} data.server_id {n}" for k, n in stuck]
                )

    def _retire(self) -> None:
        if self._process is None:
            return
        servers = (*self._servers.values(), *self._leaving)
        self._elders.append((self._process, {server.target.member_id for server in servers}))
        self._process.send_signal(signal.SIGUSR1)
        # It closes all its listeners together. From then on, no new client meets the old settings.
        deadline = time.monotonic() + 5
        while _answers(self._socket) and time.monotonic() < deadline:
            time.sleep(0.005)
        Path(self._socket).unlink()


def _ask(path: str, command: str) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        connection.connect(path)
        connection.sendall(f"{command}\n".encode())
        return b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode(errors="replace")


def _tell(path: str, commands: Sequence[str]) -> str:
    starts = range(0, len(commands), _COMMANDS_AT_ONCE)
    return "".join(_ask(path, ";".join(commands[at : at + _COMMANDS_AT_ONCE])) for at in starts)


def _answers(path: str) -> bool:
    try:
        return bool(_ask(path, "show version"))
    except OSError:
        return False
