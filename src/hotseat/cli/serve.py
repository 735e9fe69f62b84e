"""`hotseat serve`."""

import signal
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from hotseat.api.settings import DEFAULT_PORT, Limits, Settings
from hotseat.cli.options import cloud_option, command
from hotseat.cli.screen import Screen, plain
from hotseat.diagnostics import InvalidInput
from hotseat.engine.workspace import LOCAL, Workspace

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--no-auth", is_flag=True, help="Want no token. Only on loopback.")
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this certificate (PEM).")
@click.option("--tls-key", type=_FILE, help="The certificate's key, if it has a file of its own.")
@cloud_option
def serve(
    screen: Screen,
    workspace: Workspace,
    host: str,
    port: int,
    no_auth: bool,
    tls_cert: Path | None,
    tls_key: Path | None,
    cloud_name: str | None,
) -> None:
    """Serve Heat's API, Valet's and hotseat's own.

    \b
      hotseat serve
      hotseat serve --no-auth --port 8004
    """
    if find_spec("uvicorn") is None or find_spec("starlette") is None:
        hint = 'install it from a clone with: pip install ".[server]"'
        raise InvalidInput.because("serving needs hotseat's `server` extra", hint=hint)
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    from hotseat.api.logs import log_to_standard_error
    from hotseat.api.server import Server
    from hotseat.api.service import TOKEN_FILE, open_service

    settings = Settings(no_auth=no_auth, cloud=cloud_name or LOCAL, limits=Limits())
    tls = (tls_cert, tls_key or tls_cert) if tls_cert else None
    server = Server(open_service(workspace, settings), host, port, tls)
    token_file = None if no_auth else str(workspace.home / TOKEN_FILE)

    def greet() -> None:
        screen.write(f"Serving on {server.url}; Heat's API is at {server.url}/v1/PROJECT")
        if token_file:
            screen.write(f"Send the token in {plain(token_file)} as X-Auth-Token.")

    screen.answer({"url": server.url, "token_file": token_file}, greet)
    sys.stdout.flush()
    log_to_standard_error()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    server.run()
