"""Stand-ins on loopback for members whose servers do not run. Each answers with a name."""

import re
import socket
import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

SELF_SIGNED = "self-signed.pem"
_SECONDS_BEFORE_GREETING = 0.3
_MOST = 1 << 16
_REQUEST = re.compile(rb"[A-Z]+ \S+ HTTP/1")
_TLS_HELLO = b"\x16\x03"


class Role(NamedTuple):
    name: str
    udp: bool


class Responders:
    def __init__(self) -> None:
        self._playing: dict[str, tuple[Role, socket.socket]] = {}

    def port(self, member_id: str) -> int:
        return int(self._playing[member_id][1].getsockname()[1])

    def cast(self, roles: Mapping[str, Role]) -> None:
        """Have exactly these, by member. Connections that are open are still answered."""
        for member_id, (role, listener) in list(self._playing.items()):
            if roles.get(member_id) != role:
                del self._playing[member_id]
                with listener, suppress(OSError):
                    listener.shutdown(socket.SHUT_RDWR)
        for member_id in roles.keys() - self._playing.keys():
            role = roles[member_id]
            listener = socket.socket(type=socket.SOCK_DGRAM if role.udp else socket.SOCK_STREAM)
            listener.bind(("127.0.0.1", 0))
            if not role.udp:
                listener.listen(socket.SOMAXCONN)
            answer = f"{role.name}\n".encode(errors="replace")
            serve = _serve_datagrams if role.udp else _serve_connections
            threading.Thread(target=serve, args=(listener, answer), daemon=True).start()
            self._playing[member_id] = role, listener


def _serve_datagrams(listener: socket.socket, answer: bytes) -> None:
    with suppress(OSError):
        while sender := listener.recvfrom(_MOST)[1]:
            listener.sendto(answer, sender)


def _serve_connections(listener: socket.socket, answer: bytes) -> None:
    with suppress(OSError):
        while True:
            client, _ = listener.accept()
            threading.Thread(target=_converse, args=(client, answer), daemon=True).start()


def _converse(client: socket.socket, answer: bytes) -> None:
    """Speak whatever the client speaks first: TLS, HTTP, or neither."""
    with client, suppress(OSError, ValueError):
        client.settimeout(_SECONDS_BEFORE_GREETING)
        if (opening := _peek(client)).startswith(b"PROXY "):
            client.recv(opening.find(b"\n") + 1)
            opening = _peek(client)
        if opening.startswith(_TLS_HELLO):
            client.settimeout(10)
            with _tls().wrap_socket(client, server_side=True) as secured:
                _answer(secured, answer)
        else:
            _answer(client, answer, greet=not opening)


def _peek(client: socket.socket) -> bytes:
    try:
        return client.recv(_MOST, socket.MSG_PEEK)
    except TimeoutError:
        return b""


def _answer(client: socket.socket, answer: bytes, *, greet: bool = False) -> None:
    heard = b""
    client.settimeout(_SECONDS_BEFORE_GREETING)
    with suppress(TimeoutError):
        heard = b"" if greet else client.recv(_MOST)
    client.settimeout(10)
    if _REQUEST.match(heard):
        head = (
            "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\n"
            f"Content-Length: {len(answer)}\r\nConnection: close\r\n\r\n"
        )
        answer = head.encode() + (b"" if heard.startswith(b"HEAD ") else answer)
    client.sendall(answer)
    # Closing on a request that is not read to its end would reset the connection.
    client.shutdown(socket.SHUT_WR)
    while client.recv(_MOST):
        pass


@cache
def _tls() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(SELF_SIGNED)
    return context
