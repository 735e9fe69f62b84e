"""Chooses who does a command's work: this process, or the server that is named."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from hotseat.engine.client.local import LocalClient
from hotseat.engine.client.protocol import Client
from hotseat.engine.home import HomeWorkspace
from hotseat.store.model import LOCAL


def server_option(*, hidden: bool = False) -> click.Option:
    said = "Have this `hotseat serve` do the work. By default, HOTSEAT_SERVER."
    return click.Option(
        ["--server", "server_urls"], metavar="URL", multiple=True, help=said, hidden=hidden
    )


def named_server(ctx: click.Context) -> str | None:
    given = [url for one in (ctx.find_root(), ctx) for url in one.params.get("server_urls") or ()]
    return given[-1] if given else os.environ.get("HOTSEAT_SERVER") or None


@contextmanager
def connected(ctx: click.Context) -> Iterator[tuple[Client, str | None]]:
    """The client, and the cloud to ask it about. Behind Keystone, --cloud only signs in."""
    cloud, url = ctx.params.get("cloud_name"), named_server(ctx)
    if url is None:
        with HomeWorkspace.from_environment() as workspace:
            yield LocalClient(workspace), cloud
        return
    from hotseat.engine.client.connection import Connection
    from hotseat.engine.client.remote import RemoteClient
    from hotseat.engine.client.wire import SignIn

    entry = None if cloud == LOCAL else cloud
    connection = Connection(url, entry, None if ctx.resilient_parsing else ctx.obj.say)
    is_used_up = entry and connection.sign_in == SignIn.KEYSTONE
    yield RemoteClient(connection), None if is_used_up else cloud
