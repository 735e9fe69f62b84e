"""The one way out of a sandbox: a loopback port inside that leads to the same one outside."""

import socket
import threading
from contextlib import suppress

from hotseat.clouds.local.sandbox.namespaces import Network

_IP_FREEBIND = 15
_MOST_CONNECTIONS = 32


class Relay:
    def __init__(self, inside: Network, host: str, port: int) -> None:
        self._address = (host, port)
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        self._listener = inside.run(socket.socket)
        # The guest's loopback may not be up yet.
        self._listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
        self._listener.bind(self._address)
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while self._room.acquire():
                caller, _ = self._listener.accept()
                threading.Thread(target=self._connect, args=(caller,), daemon=True).start()

    def _connect(self, caller: socket.socket) -> None:
        with caller, suppress(OSError), socket.create_connection(self._address) as callee:
            asking = threading.Thread(target=_copy, args=(caller, callee), daemon=True)
            asking.start()
            _copy(callee, caller)
            asking.join()
        self._room.release()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
