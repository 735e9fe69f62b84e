"""Questions about where servers stand. They change nothing."""

import click

from hotseat.cli import complete
from hotseat.cli.options import address_argument, cloud_option, command, stack_argument
from hotseat.cli.render.map import some
from hotseat.cli.render.plan import written_at
from hotseat.cli.render.screen import Screen, count, plain, styled
from hotseat.cli.render.whole_cloud import show_unseen, with_project
from hotseat.engine.client.protocol import Client
from hotseat.engine.results.hosts import BelowMinimum, HostExplanation, LossView, LostMajority

_SERVERS_SHOWN = 20

time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, 86400, min_open=True),
    default=20.0,
    metavar="SECONDS",
    help="How long to search. By default 20.",
)


@command()
@stack_argument
@address_argument
def explain(screen: Screen, client: Client, name: str, address: str) -> None:
    """Say why a server is on its host, and not on the others.

    \b
      hotseat explain shop db/0/server
    """
    found = client.hosts.explain(name, address)
    screen.answer(found, lambda: _show_explanation(screen, found))


def _show_explanation(screen: Screen, found: HostExplanation) -> None:
    domains = {"rack": found["rack"], "cluster": found["cluster"], "zone": found["zone"]}
    places = [f"{level} {name}" for level, name in domains.items() if name]
    place = plain(f" ({', '.join(places)})") if places else ""
    screen.write(f"{plain(found['address'])} is on {styled(found['host'], bold=True)}{place}.")
    screen.write(f"Why: {plain(found['why'])}.")
    needs = ", ".join(f"{amount:,} {name}" for name, amount in found["demand"].items() if amount)
    screen.write("", f"It needs {plain(needs)}" + (", and keeps:" if found["rules"] else "."))
    rules = ([plain(r["address"]), plain(r["asks"]), written_at(r)] for r in found["rules"])
    screen.table([], rules, indent="  ")
    rows = [
        [str(len(out["hosts"])), plain(out["reason"]), plain(out["rule"] or ""), some(out["hosts"])]
        for out in found["ruled_out"]
    ]
    if others := found["alternatives"]:
        rows.append([str(len(others)), styled("could take it too", "green"), "", some(others)])
    if rows:
        screen.write("", "The other hosts:")
        screen.table(["COUNT", "VERDICT", "RULE", "HOSTS"], rows, indent="  ")


@command("what-if")
@click.option(
    "--lose",
    "places",
    multiple=True,
    metavar="PLACE",
    shell_complete=complete.places,
    help="A host, rack, cluster or zone that fails. Give it again to lose several at once.",
)
@time_limit_option
@cloud_option
def lose_hosts(
    screen: Screen,
    client: Client,
    places: tuple[str, ...],
    time_limit: float,
    cloud_name: str | None,
) -> None:
    """Show what the failure of a host, rack or zone would do.

    Which servers go, which groups lose their majority or fall below min_size, and whether
    what was lost can be placed again. Without --lose, the worst host, rack and zone to lose.

    \b
      hotseat what-if --lose r1
      hotseat what-if
    """
    if places:
        loss = client.hosts.lose(cloud_name, places, time_limit)

        def render_loss() -> None:
            _show_loss(screen, f"Losing {', '.join(places)}", loss)
            show_unseen(screen, loss["unseen"])

        screen.answer(loss, render_loss)
        return
    found = client.hosts.worst_losses(cloud_name, time_limit)
    worst = found["worst"]

    def render() -> None:
        if not (worst or found["unseen"]):
            screen.write("No server stands on this cloud, so no failure takes one.")
        for before, loss in zip([None, *worst], worst, strict=False):
            title = f"The worst {loss['level']} to lose, {loss['lose'][0]},"
            if before:
                screen.write()
            if before and before["hosts"] == loss["hosts"]:
                screen.write(styled(f"{title} takes the same.", bold=True))
            else:
                _show_loss(screen, title, loss)
            if loss["undecided"]:
                undecided = count(loss["undecided"], loss["level"])
                screen.write(f"  For {undecided}, time ran out before a recovery was found.")
        show_unseen(screen, found["unseen"])

    screen.answer(found, render)


def _show_loss(screen: Screen, title: str, loss: LossView) -> None:
    servers, hosts = loss["servers"], loss["hosts"]
    among = f" on {count(len(hosts), 'host')}" if len(hosts) > 1 else ""
    taken = count(len(servers), "server") + among if servers else "no server"
    taken += " that is known" * bool(loss["unseen"] and not servers)
    screen.write(styled(f"{title} takes {taken}{':' if servers else '.'}", bold=True))
    rows = [
        [
            plain(with_project(key, loss["projects"])),
            plain(host),
            plain(f"→ {to}") if (to := loss["placements"].get(key)) else "",
        ]
        for key, host in list(servers.items())[:_SERVERS_SHOWN]
    ]
    screen.table([], rows, indent="    ")
    if len(servers) > _SERVERS_SHOWN:
        screen.write(f"    ... and {len(servers) - _SERVERS_SHOWN:,} more; --json lists all")
    harms: list[tuple[LostMajority | BelowMinimum, str]] = []
    harms += [(group, "loses its majority") for group in loss["majorities_lost"]]
    harms += [(g, f"falls below its min_size of {g['min_size']}") for g in loss["below_min_size"]]
    for group, harm in harms:
        left = f"{group['left']} of {group['size']} left"
        screen.write(f"  {plain(group['address'])} {styled(harm, 'red')}: {left}.")
    if servers and not harms:
        screen.write("  No group loses its majority or falls below its min_size.")
    if servers and loss["status"] == "placed":
        screen.write(f"  What is lost {styled('can be placed again', 'green')} within the rules.")
    elif servers:
        verdict = "cannot" if loss["status"] == "infeasible" else "may or may not"
        verdict = styled(f"{verdict} be placed again", "red")
        screen.write(f"  What is lost {verdict}: {plain(loss['reason'])}.")
        if loss["fixes"]:
            screen.write("  Any one of these would make room:")
        for fix in loss["fixes"]:
            screen.write(f"    - {plain(fix)}")
