"""`hotseat groups`: Valet's named groups."""

from typing import Any

import click

from hotseat.cli.options import cloud_option, command
from hotseat.cli.render.screen import Screen, count, plain, styled
from hotseat.engine.client.protocol import Client
from hotseat.engine.results.hosts import NamedGroupView


@click.group()
def groups() -> None:
    """Keep placement rules that several stacks share by name.

    A server joins one with `metadata: {valet: {groups: [NAME]}}`, or through an
    OS::Valet::GroupAssignment.
    """


@command("list")
@cloud_option
def list_(screen: Screen, client: Client, cloud_name: str | None) -> None:
    """List the named groups."""
    found = client.named_groups(cloud_name).all()
    if not found:
        screen.say("There are no named groups. `hotseat groups create` makes one.")
    rows = (
        [g["name"], g["type"], g["level"], len(g["servers"]), g["stack"] or "", g["description"]]
        for g in found
    )
    headers = ["NAME", "TYPE", "LEVEL", "SERVERS", "STACK", "DESCRIPTION"]
    screen.answer(
        {"groups": found}, lambda: screen.table(headers, ([*map(plain, r)] for r in rows))
    )


@command()
@click.argument("name")
@cloud_option
def show(screen: Screen, client: Client, name: str, cloud_name: str | None) -> None:
    """Show a group, with its servers and their hosts."""
    group = client.named_groups(cloud_name).show(name)
    screen.answer({"group": group}, lambda: _show(screen, group))


@command()
@click.argument("name")
@click.option(
    "--type",
    "policy",
    required=True,
    metavar="TYPE",
    help="affinity, diversity, quorum-diversity, exclusivity or spread.",
)
@click.option("--level", required=True, metavar="LEVEL", help="host, rack, cluster or zone.")
@click.option("--description", default="", help="What it is for.")
@click.option(
    "--member",
    "members",
    multiple=True,
    metavar="PROJECT",
    help="Another project that may use an exclusivity group.",
)
@cloud_option
def create(screen: Screen, client: Client, cloud_name: str | None, **fields: Any) -> None:
    """Make a named group.

    \b
      hotseat groups create databases --type diversity --level rack
    """
    group = client.named_groups(cloud_name).create(**fields)
    screen.answer({"group": group}, lambda: _show(screen, group))


@command()
@click.argument("name")
@cloud_option
def delete(screen: Screen, client: Client, name: str, cloud_name: str | None) -> None:
    """Delete a group that no server is in."""
    group = client.named_groups(cloud_name).delete(name)
    message = plain(f"The group {group['name']} is deleted.")
    screen.answer({"group": group}, lambda: screen.write(message))


def _show(screen: Screen, group: NamedGroupView) -> None:
    rule = f"{group['type']} at {group['level']} level, {count(len(group['servers']), 'server')}"
    screen.write(f"{styled(group['name'], bold=True)}: {rule}")
    facts = {
        "id": group["id"],
        "description": group["description"],
        "declared by": group["stack"],
        "shared with": ", ".join(group["members"]),
    }
    screen.table([], ([name, plain(value)] for name, value in facts.items() if value), indent="  ")
    if servers := group["servers"]:
        screen.write()
        rows = ([plain(key), plain(host or "")] for key, host in servers.items())
        screen.table(["SERVER", "HOST"], rows, indent="  ")


for subcommand in (list_, show, create, delete):
    groups.add_command(subcommand)
