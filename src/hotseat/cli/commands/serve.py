"""`hotseat serve`."""

import signal
import sys
from dataclasses import fields, replace
from pathlib import Path
from urllib.parse import urlsplit

import click

from hotseat.api.http.origins import origin_of
from hotseat.api.settings import DEFAULT_PORT, Limits, Settings
from hotseat.cli.options import cloud_option, home_command
from hotseat.cli.render.screen import Screen, plain
from hotseat.engine.extras import require_extra
from hotseat.engine.home import TOKEN_FILE, HomeWorkspace
from hotseat.store.model import LOCAL

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OF_KEYSTONE = "openstack"
_LIMITS = [field.name for field in fields(Limits) if field.name != "operations_at_once"]


def _url(ctx: click.Context, param: click.Parameter, given: str | None) -> str | None:
    if given is not None and origin_of(given) is None:
        raise click.BadParameter(f"{given!r} is no URL that begins with http:// or https://")
    return given


def _origins(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    for url in given:
        if origin_of(url) is None or urlsplit(url).path not in ("", "/"):
            raise click.BadParameter(f"{url!r} is no origin, such as https://example.org")
    return given


def _command(ctx: click.Context, param: click.Parameter, given: str | None) -> str | None:
    if given is not None and not given.strip():
        raise click.BadParameter("it is empty")
    return given


def _limits(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Limits:
    numbers = {name: number for name, _, number in (pair.partition("=") for pair in given)}
    for name, number in numbers.items():
        if name not in _LIMITS:
            raise click.BadParameter(f"there is no limit {name!r}; there are {', '.join(_LIMITS)}")
        if not number.isdecimal() or not int(number):
            raise click.BadParameter(f"{name} must be a whole number above 0")
    return Limits(**{name: int(number) for name, number in numbers.items()})


@home_command(warns=False)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 takes a free one.",
)
@click.option("--no-auth", is_flag=True, help="Want no token. Only on loopback.")
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this certificate (PEM).")
@click.option("--tls-key", type=_FILE, help="The certificate's key, if it has a file of its own.")
@click.option(
    "--keystone",
    metavar="URL",
    callback=_url,
    help="Accept this Keystone's tokens, and build in each caller's project.",
)
@click.option(
    "--allow-origin",
    "origins",
    metavar="URL",
    multiple=True,
    callback=_origins,
    help="Let templates fetch files from this scheme, host and port.",
)
@click.option(
    "--limit",
    "limits",
    metavar="NAME=NUMBER",
    multiple=True,
    callback=_limits,
    help=f"One of {', '.join(_LIMITS)}.",
)
@click.option(
    "--operations",
    type=click.IntRange(0),
    default=Limits().operations_at_once,
    show_default=True,
    help="How many may be busy at once. 0, with PostgreSQL, leaves all to workers.",
)
@click.option(
    "--maintenance-command",
    metavar="COMMAND",
    callback=_command,
    help="Run by sh for each host of a maintenance from a browser. $HOTSEAT_HOST names the host.",
)
@cloud_option
def serve(
    screen: Screen,
    workspace: HomeWorkspace,
    host: str,
    port: int,
    no_auth: bool,
    tls_cert: Path | None,
    tls_key: Path | None,
    keystone: str | None,
    origins: tuple[str, ...],
    limits: Limits,
    operations: int,
    maintenance_command: str | None,
    cloud_name: str | None,
) -> None:
    """Serve Heat's API, Valet's and hotseat's own.

    It listens on loopback, and wants the token that it writes to the file `token` in its home.

    \b
      hotseat serve
      hotseat serve --no-auth --port 8004
      hotseat serve --keystone https://keystone.example.org/v3 --host 0.0.0.0 --tls-cert api.pem
    """
    require_extra("server", "the service")
    if keystone:
        require_extra("openstack", "--keystone")
    if keystone and no_auth:
        raise click.UsageError("--keystone and --no-auth exclude each other")
    if keystone and cloud_name not in (None, LOCAL, _OF_KEYSTONE):
        raise click.UsageError("with --keystone, the cloud is the catalogue's, or --cloud local")
    if not operations and not workspace.database_url:
        raise click.UsageError("--operations 0 needs PostgreSQL, where workers can take the work")
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    from hotseat.api.server import Server
    from hotseat.api.service import open_service
    from hotseat.worker.logs import log_to_standard_error

    settings = Settings(
        no_auth=no_auth,
        keystone_url=keystone,
        cloud=cloud_name or (_OF_KEYSTONE if keystone else LOCAL),
        allowed_origins=origins,
        maintenance_command=maintenance_command,
        limits=replace(limits, operations_at_once=operations),
    )
    tls = (tls_cert, tls_key or tls_cert) if tls_cert else None
    # At the default of 5 ms, busy threads pass the interpreter among themselves, and the event loop
    # waits up to seconds for it.
    sys.setswitchinterval(0.0002)
    server = Server(open_service(workspace, settings), host, port, tls)
    token_file = None if no_auth or keystone else str(workspace.home / TOKEN_FILE)

    def greet() -> None:
        screen.write(f"Serving on {server.url}; Heat's API is at {server.url}/v1/PROJECT")
        screen.write(f"In a browser, open {server.url}/ui")
        if token_file:
            screen.write(f"Send the token in {plain(token_file)} as X-Auth-Token.")

    screen.answer({"url": server.url, "token_file": token_file}, greet)
    sys.stdout.flush()
    log_to_standard_error()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    server.run()
