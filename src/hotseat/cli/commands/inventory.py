"""`hotseat inventory`: a copy of what a cloud has."""

import json
from pathlib import Path

import click

from hotseat.cli.options import cloud_option, command
from hotseat.cli.render.screen import Screen, count, plain
from hotseat.engine.client.protocol import Client
from hotseat.engine.files import write_private


@command()
@cloud_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save it here instead of printing it.",
)
def inventory(screen: Screen, client: Client, cloud_name: str | None, out: Path | None) -> None:
    """Save a cloud's hosts and their use, to rehearse against.

    \b
      hotseat inventory --cloud production --out production.json
      hotseat plan shop.yaml --inventory production.json
    """
    copy = client.clouds.copy(cloud_name)
    document = copy.document
    text = json.dumps(document, indent=2)
    if out is None:
        screen.answer(document, lambda: screen.write_exactly(text))
        return
    write_private(out, f"{text}\n")
    hosts, racks = count(copy.host_count, "host"), count(copy.rack_count, "rack")
    said = f"Saved {hosts} in {racks} to {plain(out)}."
    screen.answer(document, lambda: screen.write(said))
