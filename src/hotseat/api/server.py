"""Listens, and serves the app until it is told to stop."""

import socket
import ssl
from pathlib import Path

import uvicorn

from hotseat.api.app import make_app
from hotseat.api.service import Service
from hotseat.api.signals import signals_to
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client.sign_in import is_loopback

_GRACE_SECONDS = 10


class Server:
    """It listens from the moment it is made, so a client need not wait for `run`."""

    def __init__(
        self, service: Service, host: str, port: int, tls: tuple[Path, Path] | None = None
    ) -> None:
        """`tls` is a certificate and its key. Port 0 is any free one."""
        if service.settings.no_auth and not is_loopback(host):
            raise InvalidInput.because(f"--no-auth works only on loopback, not on {host}")
        config = uvicorn.Config(
            make_app(service),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            ssl_certfile=tls[0] if tls else None,
            ssl_keyfile=tls[1] if tls else None,
        )
        try:
            config.load()
        except ssl.SSLError:
            raise InvalidInput.because("TLS needs a certificate and its key, in PEM") from None
        self._service, self._uvicorn = service, uvicorn.Server(config)
        self._socket = _listen(host, port)
        name = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if tls else 'http'}://{name}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        with self._socket, signals_to(self._service, self.url):
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise CannotProceed(f"cannot listen on {host}, port {port}: {cause}") from None
    # Accepted connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
