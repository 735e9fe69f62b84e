"""`hotseat cloud`: setting up the embedded cloud, and the hosts of any."""

from pathlib import Path

import click

from hotseat.address import natural_order
from hotseat.cli.options import cloud_option, command, home_command, places_argument, yes_option
from hotseat.cli.render.map import show_map, some
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.clouds.interface import Conflict
from hotseat.diagnostics import InvalidInput, Location, Problems
from hotseat.engine.client.protocol import Client
from hotseat.engine.files import contents_of, read_inventory_file
from hotseat.engine.workspace import Workspace


@click.group()
def cloud() -> None:
    """Set up the embedded cloud, and see or switch the hosts of any."""


@home_command()
@click.option(
    "--inventory",
    "file",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Its hosts, as JSON, YAML or CSV. By default, the built-in ones.",
)
@click.option(
    "--latency",
    type=click.FloatRange(0, 86400),
    default=0,
    metavar="SECONDS",
    help="How long each object takes to become ready.",
)
@click.option("--region", metavar="NAME", help="Set up a further region, with hosts of its own.")
def init(
    screen: Screen, workspace: Workspace, file: Path | None, latency: float, region: str | None
) -> None:
    """Give the embedded cloud its hosts. What stacks have made stays.

    \b
      hotseat cloud init --inventory hosts.yaml
      hotseat cloud init --latency 2
      hotseat cloud init --region RegionTwo --inventory more-hosts.yaml
    """
    from hotseat.inventory.builtin import built_in

    problems = Problems()
    inventory = read_inventory_file(contents_of(file), problems) if file else built_in()
    try:
        embedded = workspace.local_cloud()
        (embedded.add_region(region) if region else embedded).initialise(inventory, latency)
    except Conflict as conflict:
        raise InvalidInput.because(str(conflict), Location(str(file)) if file else None) from None
    screen.diagnostics(problems)
    racks = {host.rack for host in inventory.hosts} - {None}
    sizes = {"host": len(inventory.hosts), "rack": len(racks), "flavor": len(inventory.flavors)}
    has = ", ".join(count(size, noun) for noun, size in sizes.items())
    counts = {f"{noun}_count": size for noun, size in sizes.items()}
    document = {**counts, "latency": latency, **diagnostics_json(problems)}
    which = f"region {region}" if region else "cloud"
    screen.answer(document, lambda: screen.write(f"The embedded {which} has {has}."))


@home_command()
def objects(screen: Screen, workspace: Workspace) -> None:
    """List all that stacks have made, as the cloud itself has it."""
    embedded = workspace.local_cloud()
    found, regions = embedded.objects(), embedded.other_regions()
    for region in regions:
        found += [thing | {"region": region} for thing in embedded.in_region(region).objects()]
    keys = ["kind", "name", "host", "id", *(["region"] if regions else [])]
    rows = ([plain(thing.get(key) or "") for key in keys] for thing in found)
    if not found:
        screen.say("The embedded cloud holds nothing.")
    screen.answer({"objects": found}, lambda: screen.table([key.upper() for key in keys], rows))


@command("map")
@cloud_option
@click.option("--all", "every", is_flag=True, help="Name every server and host, however many.")
def map_(screen: Screen, client: Client, cloud_name: str | None, every: bool) -> None:
    """Show racks and hosts, with their load and their servers.

    \b
      hotseat cloud map
      hotseat cloud map --cloud openstack --all
    """
    found = client.hosts.usage(cloud_name)
    screen.answer(found, lambda: show_map(screen, found, every=every))


@command()
@places_argument
@cloud_option
def disable(
    screen: Screen, client: Client, places: tuple[str, ...], cloud_name: str | None
) -> None:
    """Have hosts take no new servers.

    A place is a host, rack, cluster or zone. What stands there stays until `hotseat evacuate`.

    \b
      hotseat cloud disable r1h1
    """
    hosts = client.hosts.switch(cloud_name, places, is_on=False)
    screen.answer({"hosts": hosts}, lambda: screen.write(f"Disabled {some(hosts)}."))


@command()
@places_argument
@cloud_option
def enable(screen: Screen, client: Client, places: tuple[str, ...], cloud_name: str | None) -> None:
    """Have disabled hosts take servers again, and embedded ones that have failed.

    \b
      hotseat cloud enable r1h1
    """
    hosts = client.hosts.switch(cloud_name, places, is_on=True)
    screen.answer({"hosts": hosts}, lambda: screen.write(f"Enabled {some(hosts)}."))


@command()
@cloud_option
def cancel(screen: Screen, client: Client, cloud_name: str | None) -> None:
    """Stop an evacuate, rebalance or maintain that is running.

    Moves and commands that have begun are finished, and no other is begun.

    \b
      hotseat cloud cancel
    """
    is_asked = client.migrations(cloud_name).cancel()
    said = "It stops once what has begun is finished." if is_asked else "No server is being moved."
    screen.answer({"cancelled": is_asked}, lambda: screen.write(said))


@home_command()
@places_argument
@yes_option
def fail(screen: Screen, workspace: Workspace, places: tuple[str, ...], yes: bool) -> None:
    """Lose embedded hosts, to rehearse the recovery.

    They are disabled, and their servers break for good. `hotseat what-if` only imagines it.

    \b
      hotseat cloud fail r1h1
    """
    hosts = _hosts_in(workspace, places)
    screen.confirm(f"Break every server on {some(hosts)}?", yes=yes)
    broken = workspace.local_cloud().fail_hosts(hosts)
    said = f"Lost {some(hosts)}, and with that {count(len(broken), 'server')}."
    said += " `hotseat check STACK` shows a stack's." * bool(broken)
    screen.answer({"hosts": hosts, "servers": broken}, lambda: screen.write(said))


def _hosts_in(workspace: Workspace, places: tuple[str, ...]) -> list[str]:
    from hotseat.engine.cloud.occupancy import occupancy_of

    found = occupancy_of(workspace, workspace.local_cloud()).hosts_in(places)
    return sorted(found, key=natural_order)


for subcommand in (init, map_, objects, disable, enable, cancel, fail):
    cloud.add_command(subcommand)
