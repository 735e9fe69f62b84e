"""The sockets on which this machine reaches a balancer.

They are opened here and lent to each proxy. So they survive a change of proxy without refusing a
client, and stay on the host's loopback while the proxy runs inside a stack's network.
"""

import json
import socket
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hotseat.clouds.balancer_model import join_place
from hotseat.clouds.local.balancing.proxy.programs import Refused
from hotseat.clouds.local.sandbox.resident import read_json, write_private

_REMEMBERED = Path("doors.json")


class Door(NamedTuple):
    """Where a listener would like to be."""

    host: str
    port: int
    udp: bool


class Doors:
    def __init__(self) -> None:
        self._open: dict[Door, socket.socket] = {}
        self._last: dict[Door, tuple[str, int]] = {
            Door(*door): tuple(place) for door, place in read_json(_REMEMBERED) or ()
        }

    def __getitem__(self, door: Door) -> socket.socket:
        return self._open[door]

    def endpoint(self, door: Door) -> str:
        return join_place(*self._last[door])

    def port(self, door: Door) -> int:
        return self._last[door][1] if door in self._open else door.port

    def open(self, wanted: Collection[Door]) -> None:
        """Each gets the port that it asks for if that can be had, and otherwise another."""
        for door in wanted:
            if door not in self._open:
                self._open[door] = self._bind_somewhere(door, {other.port for other in wanted})
                self._last[door] = self._open[door].getsockname()[:2]
                write_private(_REMEMBERED, json.dumps(list(self._last.items())))

    def close_others(self, kept: Collection[Door]) -> None:
        for door in self._open.keys() - kept:
            self._open.pop(door).close()

    def renew(self, door: Door) -> None:
        """Give a UDP door a new socket. The old one gets no more, but can still send replies."""
        with self._open[door] as old:
            old.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            new = self._open[door] = _bind(self._last[door], udp=True, beside=True)
            new.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
            with suppress(OSError):
                old.connect((self._last[door][0], 9))

    def _bind_somewhere(self, door: Door, spoken_for: set[int]) -> socket.socket:
        why = None
        for place in self._choices(door, spoken_for):
            try:
                return _bind(place, udp=door.udp)
            except OSError as error:
                why = error.strerror
        raise Refused(f"cannot listen on {door.host}: {why}")

    def _choices(self, door: Door, spoken_for: set[int]) -> Iterator[tuple[str, int]]:
        if door in self._last:
            yield self._last[door]
        unprivileged = {8000 + door.port} - spoken_for if door.port < 1024 else ()
        # Not every system has all of 127/8, or IPv6.
        is_loopback = door.host.startswith("127.") or door.host == "::1"
        for host in (door.host, "127.0.0.1") if is_loopback else (door.host,):
            for port in (door.port, *unprivileged, 0):
                yield host, port


def _bind(place: tuple[str, int], *, udp: bool, beside: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in place[0] else socket.AF_INET
    made = socket.socket(family, socket.SOCK_DGRAM if udp else socket.SOCK_STREAM)
    try:
        # For TCP this only passes over closed connections; for UDP it shares the port.
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, beside or not udp)
        made.bind(place)
        if not udp:
            made.listen(socket.SOMAXCONN)
    except OSError:
        made.close()
        raise
    return made
