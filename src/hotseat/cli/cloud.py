"""`hotseat cloud`: the embedded cloud."""

from pathlib import Path

import click

from hotseat.cli.options import cloud_option, command
from hotseat.cli.screen import Screen, count, diagnostics_json, plain
from hotseat.clouds.interface import Conflict
from hotseat.diagnostics import InvalidInput, Location, Problems
from hotseat.engine.files import read_inventory_file
from hotseat.engine.workspace import LOCAL, Workspace


@click.group()
def cloud() -> None:
    """Set up the embedded cloud, and see what stands on it."""


@command()
@click.option(
    "--inventory",
    "file",
    type=click.Path(readable=False, path_type=Path),
    help="Its hosts, as JSON, YAML or CSV. By default, the built-in ones.",
)
@click.option(
    "--latency",
    type=click.FloatRange(0, 86400),
    default=0,
    metavar="SECONDS",
    help="How long each object takes to become ready.",
)
def init(screen: Screen, workspace: Workspace, file: Path | None, latency: float) -> None:
    """Give the embedded cloud its hosts. What stacks have made stays.

    \b
      hotseat cloud init --inventory hosts.yaml
      hotseat cloud init --latency 2
    """
    from hotseat.inventory.builtin import built_in

    problems = Problems()
    inventory = read_inventory_file(file, problems) if file else built_in()
    try:
        workspace.local_cloud().initialise(inventory, latency)
    except Conflict as conflict:
        raise InvalidInput.because(str(conflict), Location(str(file)) if file else None) from None
    screen.diagnostics(problems)
    sizes = {"hosts": len(inventory.hosts), "flavors": len(inventory.flavors)}
    sizes["racks"] = len({host.rack for host in inventory.hosts} - {None})
    has = ", ".join(count(sizes[f"{noun}s"], noun) for noun in ("host", "rack", "flavor"))
    document = {**sizes, "latency": latency, **diagnostics_json(problems)}
    screen.answer(document, lambda: screen.write(f"The embedded cloud has {has}."))


@command()
def objects(screen: Screen, workspace: Workspace) -> None:
    """List all that stacks have made, as the cloud itself has it."""
    found = workspace.local_cloud().objects()
    rows = (
        [plain(thing.get(key) or "") for key in ("kind", "name", "host", "id")] for thing in found
    )
    if not found:
        screen.say("The embedded cloud holds nothing.")
    screen.answer({"objects": found}, lambda: screen.table(["KIND", "NAME", "HOST", "ID"], rows))


@command("map")
@cloud_option
@click.option("--servers", "every", is_flag=True, help="Name every server, however many.")
def map_(screen: Screen, workspace: Workspace, cloud_name: str | None, every: bool) -> None:
    """Show racks and hosts, with their load and their servers.

    \b
      hotseat cloud map
      hotseat cloud map --cloud openstack --servers
    """
    from hotseat.cli.map_view import show_map
    from hotseat.engine.outlook import cloud_map, look_over

    found = cloud_map(look_over(workspace, workspace.cloud(cloud_name or LOCAL)))
    screen.answer(found, lambda: show_map(screen, found, every=every))


cloud.add_command(init)
cloud.add_command(map_)
cloud.add_command(objects)
