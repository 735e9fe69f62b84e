"""`hotseat capacity`: what still fits, and which failures the cloud survives."""

from pathlib import Path

import click

from hotseat.cli.commands.explain import time_limit_option
from hotseat.cli.options import command, hosts_options
from hotseat.cli.render.map import some
from hotseat.cli.render.screen import Screen, count, plain, styled
from hotseat.cli.render.whole_cloud import show_unseen
from hotseat.engine.client.protocol import Client
from hotseat.engine.files import contents_of
from hotseat.engine.results.hosts import CapacityView, Survival


@command()
@click.option(
    "--flavor",
    "flavors",
    multiple=True,
    metavar="NAME",
    help="Only this one. Give it again for more.",
)
@time_limit_option
@hosts_options
def capacity(
    screen: Screen,
    client: Client,
    flavors: tuple[str, ...],
    time_limit: float,
    cloud_name: str | None,
    inventory: Path | None,
) -> None:
    """Show how many more servers fit, and whether the cloud survives a failure.

    \b
      hotseat capacity
      hotseat capacity --flavor m1.large --cloud production
    """
    file = contents_of(inventory) if inventory else None
    found = client.hosts.capacity(cloud_name, file, flavors, time_limit)
    screen.answer(found, lambda: _show(screen, found))


def _show(screen: Screen, found: CapacityView) -> None:
    rooms = found["flavors"]
    zones = list(next(iter(rooms.values()))["zones"]) if rooms else []
    zones = zones if len(zones) > 1 else []
    screen.write("How many more fit, if only that flavor is booted:")
    rows = (
        [plain(name), *(f"{n:,}" for n in (room["fits"], *(room["zones"][z] for z in zones)))]
        for name, room in rooms.items()
    )
    screen.table(["FLAVOR", "FITS", *map(plain, zones)], rows, indent="  ")
    if found["stranded"]:
        screen.write("", "Stranded on hosts that take none of these:")
    stranded = (
        [
            plain(one["lack"]),
            plain(", ".join(f"{amount:,} {name}" for name, amount in one["free"].items())),
            some(one["hosts"]),
        ]
        for one in found["stranded"]
    )
    screen.table(["FOR LACK OF", "FREE", "HOSTS"], stranded, indent="  ")
    screen.write()
    for survival in found["survival"]:
        _show_survival(screen, survival, is_sure=not found["unseen"])
    show_unseen(screen, found["unseen"])


def _show_survival(screen: Screen, found: Survival, *, is_sure: bool) -> None:
    level = found["level"]
    if found["status"] == "placed":
        who = "Every server" if is_sure else "Every known server"
        screen.write(f"{who} finds room again after the loss of any {level}.")
        return
    verdict = "does not survive" if found["status"] == "infeasible" else "may not survive"
    lost = plain(f"{level} {found['worst']}: {found['reason']}")
    screen.write(f"It {styled(verdict, 'red')} the loss of {lost}.")
    if found["add"]:
        hosts = ", ".join(
            f"{count(a['count'], 'host')} like {plain(a['like'])}" for a in found["add"]
        )
        where = "a new rack of the same zone" if level == "rack" else "the same rack"
        screen.write(f"  It survives any {level} with {hosts}, in {where}.")
