"""A small HTTP server for signal URLs, for when no service is running."""

import json
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import BoundedSemaphore, Event, Thread
from typing import Any

from hotseat.engine.signals.polls import consult
from hotseat.engine.signals.receive import MAX_BODY_BYTES, TOO_LARGE, Reply, deliver
from hotseat.engine.workspace import Workspace
from hotseat.execution.whereabouts import SERVICES, own_address, port_of, split_address
from hotseat.resources.step import ResourceFailed
from hotseat.store.lease import SILENT_SECONDS, this_runner
from hotseat.store.model import StoreError

_MOST_CONNECTIONS = 256
_POLL_SECONDS = 0.05


class Listener(ThreadingTCPServer):
    """Signals go through the store, so the commands of one home share a port, and any answers."""

    allow_reuse_address = allow_reuse_port = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, workspace: Workspace, address: str) -> None:
        host, port = split_address(address)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Request)
        self.workspace = workspace
        self._room = BoundedSemaphore(_MOST_CONNECTIONS)
        Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._room.acquire()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        self._room.release()

    def stop(self) -> None:
        """A guest whose signal ended the last wait is still owed its answer."""
        self.shutdown()
        self.server_close()
        for _ in range(_MOST_CONNECTIONS):
            if not self._room.acquire(timeout=_Request.timeout):
                return


class _Request(BaseHTTPRequestHandler):
    server: Listener
    timeout = 5
    # Under HTTP/1.0, curl would wait a second for `100 Continue` before a large body.
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        is_head = self.command == "HEAD"
        self._answer(lambda: consult(self.server.workspace, self.path, is_head=is_head))

    do_HEAD = do_GET

    def do_POST(self) -> None:
        self._answer(self._signal)

    do_PUT = do_POST

    def _signal(self) -> Reply:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 20):
            return Reply(HTTPStatus.LENGTH_REQUIRED, {"error": "a signal needs a Content-Length"})
        if int(length) > MAX_BODY_BYTES:
            return TOO_LARGE
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            return Reply(HTTPStatus.BAD_REQUEST, {"error": "the body was cut short"})
        return deliver(self.server.workspace, self.path, body)

    def _answer(self, reply_of: Callable[[], Reply]) -> None:
        try:
            reply = reply_of()
        except StoreError:
            reply = Reply(HTTPStatus.SERVICE_UNAVAILABLE, {"error": "the store cannot be reached"})
        body = json.dumps(reply.document).encode() + b"\n"
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        """A request's path holds its key."""


@contextmanager
def serving(workspace: Workspace, base_url: str) -> Iterator[None]:
    """For the HTTP service: meanwhile new URLs point at it, and those made without it work too."""

    store, done = workspace.store, Event()

    def announce() -> None:
        service = {"runner": this_runner(), "heartbeat": time.time()}
        store.entries.put(SERVICES, base_url.rstrip("/"), service)

    def keep_announcing() -> None:
        while not done.wait(SILENT_SECONDS / 3):
            with suppress(StoreError):
                announce()

    announce()
    announcer, listener = Thread(target=keep_announcing, daemon=True), None
    announcer.start()
    with suppress(OSError, ResourceFailed):
        listener = Listener(workspace, own_address(lambda: port_of(workspace.home)))
    try:
        yield
    finally:
        done.set()
        announcer.join()
        if listener:
            listener.stop()
        with suppress(StoreError):
            store.entries.put(SERVICES, base_url.rstrip("/"), None)
