"""`hotseat ui`."""

import signal
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from hotseat.api.settings import Settings
from hotseat.cli.connect import named_server
from hotseat.cli.options import cloud_option, home_command
from hotseat.cli.render.screen import Screen, plain
from hotseat.engine.extras import require_extra
from hotseat.engine.files import write_private
from hotseat.engine.home import TOKEN_FILE, HomeWorkspace
from hotseat.store.model import LOCAL

_OPENING_SECONDS = 5


@home_command(warns=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@cloud_option
def ui(
    screen: Screen, workspace: HomeWorkspace, port: int, no_browser: bool, cloud_name: str | None
) -> None:
    """See racks, stacks and plans in a browser.

    It serves on loopback until Ctrl-C. The link holds the token that signs you in. With
    --server or HOTSEAT_SERVER, it only opens that server's page.

    \b
      hotseat ui
      hotseat ui --port 8004 --no-browser
    """
    if url := named_server(click.get_current_context()):
        _open_at_server(screen, url, cloud_name, no_browser=no_browser)
        return
    require_extra("server", "the browser view")
    from hotseat.api.auth.caller import own_token
    from hotseat.api.server import Server
    from hotseat.api.service import open_service

    server = Server(open_service(workspace, Settings(cloud=cloud_name or LOCAL)), "127.0.0.1", port)
    # Browsers send no fragment, so the token reaches no log.
    link = f"{server.url}/ui#token={own_token(workspace.home / TOKEN_FILE)}"
    screen.answer({"url": link}, lambda: screen.write(f"Open {plain(link)}", "Ctrl-C stops it."))
    sys.stdout.flush()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    with TemporaryDirectory(prefix="hotseat-") as private:
        if not no_browser:
            threading.Thread(target=_open, args=(link, Path(private)), daemon=True).start()
        server.run()


def _open_at_server(screen: Screen, url: str, cloud_name: str | None, *, no_browser: bool) -> None:
    from hotseat.engine.client.connection import Connection

    connection = Connection(url, cloud_name, screen.say)
    link = f"{connection.url}/ui" + (f"#token={token}" if (token := connection.token()) else "")
    screen.answer({"url": link}, lambda: screen.write(f"Open {plain(link)}"))
    with TemporaryDirectory(prefix="hotseat-") as private:
        if not no_browser and _open(link, Path(private)):
            time.sleep(_OPENING_SECONDS)  # The browser has yet to read the file.


def _open(link: str, folder: Path) -> bool:
    """By way of a file, since other users can read a browser's command line."""
    import html
    import webbrowser

    page = folder / "open.html"
    write_private(page, f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">')
    return webbrowser.open(page.as_uri())
