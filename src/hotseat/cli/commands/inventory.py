"""`hotseat inventory`: a copy of what a cloud has."""

import json
from pathlib import Path

import click

from hotseat.cli.options import cloud_option, home_command
from hotseat.cli.render.screen import Screen, count, plain
from hotseat.engine.files import write_private
from hotseat.engine.workspace import Workspace
from hotseat.store.model import LOCAL


@home_command()
@cloud_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save it here instead of printing it.",
)
def inventory(
    screen: Screen, workspace: Workspace, cloud_name: str | None, out: Path | None
) -> None:
    """Save a cloud's hosts and their use, to rehearse against.

    \b
      hotseat inventory --cloud production --out production.json
      hotseat plan shop.yaml --inventory production.json
    """
    from hotseat.engine.cloud.export import snapshot
    from hotseat.inventory.writer import to_json

    name = cloud_name or LOCAL
    copy = snapshot(workspace.cloud(name), with_things=name != LOCAL)
    document = to_json(copy)
    text = json.dumps(document, indent=2)
    if out is None:
        screen.answer(document, lambda: screen.write_exactly(text))
        return
    write_private(out, f"{text}\n")
    racks = len({host.rack for host in copy.hosts} - {None})
    said = f"Saved {count(len(copy.hosts), 'host')} in {count(racks, 'rack')} to {plain(out)}."
    screen.answer(document, lambda: screen.write(said))
