"""`hotseat maintain`: takes hosts through maintenance, in waves."""

from pathlib import Path
from typing import Any

import click

from hotseat.cli import complete
from hotseat.cli.commands.explain import time_limit_option
from hotseat.cli.commands.migrate import per_host_option, relax_option
from hotseat.cli.options import command, hosts_options, yes_option
from hotseat.cli.render.map import some
from hotseat.cli.render.plan import STATUS_OF
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, Status, count, diagnostics_json, plain, styled
from hotseat.cli.render.whole_cloud import cloud_words, show_stuck
from hotseat.diagnostics import InvalidInput, Problems
from hotseat.engine.client.protocol import Client
from hotseat.engine.files import contents_of
from hotseat.engine.home import home_folder
from hotseat.engine.moves.host_command import shell_commands
from hotseat.engine.results.hosts import MaintenanceOrders, MaintenanceView
from hotseat.store.model import LOCAL


@command()
@click.argument("places", nargs=-1, metavar="[PLACE]...", shell_complete=complete.places)
@click.option(
    "--run",
    "command",
    metavar="COMMAND",
    help="Run by sh once for each host, while that is empty and disabled. $HOTSEAT_HOST names it.",
)
@click.option("--at-once", type=click.IntRange(1), metavar="N", help="The most hosts in a wave.")
@click.option(
    "--timeout",
    "timeout_minutes",
    type=click.FloatRange(0, min_open=True),
    default=MaintenanceOrders().timeout_minutes,
    metavar="MINUTES",
    help="How long to wait for the command. By default 120.",
)
@click.option("--restart", "restarts", is_flag=True, help="Forget which hosts an earlier run did.")
@click.option("--dry-run", is_flag=True, help="Show the waves, and touch nothing.")
@relax_option
@per_host_option
@yes_option
@time_limit_option
@hosts_options
def maintain(
    screen: Screen,
    client: Client,
    dry_run: bool,
    yes: bool,
    cloud_name: str | None,
    inventory: Path | None,
    **given: Any,
) -> None:
    """Take hosts through maintenance, without breaking a rule.

    Each wave of hosts is disabled and emptied, gets the command, and is enabled again. With no
    place, every host has its turn. After a failure, the same command goes on where it stopped.

    \b
      hotseat maintain --dry-run
      hotseat maintain r1 --cloud production --run 'ssh "$HOTSEAT_HOST" sudo patch-host'
    """
    orders = MaintenanceOrders(**given)
    if inventory and not dry_run:
        raise InvalidInput.because("an inventory's hosts cannot be touched", hint="add --dry-run")
    if orders.command is not None and not orders.command.strip():
        raise InvalidInput.because("the command of --run is empty")
    if inventory:
        _answer_with_plan(screen, client.hosts.rehearse_maintenance(contents_of(inventory), orders))
        return
    migrations = client.migrations(cloud_name)
    if not dry_run:
        with progress(screen) as watch:
            migrations.finish_interrupted(watch)
    planned = migrations.plan_maintenance(orders)
    found = planned.view
    if dry_run or not (found["waves"] or found["since"]):
        _answer_with_plan(screen, found)
        return
    _show(screen, found)
    hosts = sum(len(wave["hosts"]) for wave in found["waves"])
    idly = ", with no command to run" * (orders.command is None)
    cloud = cloud_name or client.clouds.default()
    which = f"{count(hosts, 'host')} of {cloud_words(cloud)}"
    if orders.command and cloud_name is None and cloud == LOCAL:
        rehearsal = Problems()
        said = "only the embedded cloud's hosts are emptied, and the command runs for real"
        rehearsal.warn(None, said, "for real hosts, give --cloud; to rehearse, `--cloud local`")
        screen.diagnostics(rehearsal)
    screen.confirm(f"Take {which} through maintenance{idly}?", yes=yes)
    screen.advice = "the same command goes on where it stopped"
    moving = {move["server"] for wave in found["waves"] for move in wave["moves"]}
    commands = shell_commands(home_folder(), planned, orders.command)
    with progress(screen, hosts + len(moving)) as watch:
        latest, moved, failure = migrations.maintain(planned, commands, watch)
    problems = Problems()
    screen.write(f"{count(len(latest['done']), 'host')} done, with {count(moved, 'move')}.")
    if failure:
        problems.error(None, failure, screen.advice)
    elif left_out := [one["host"] for one in latest["left_out"]]:
        problems.error(
            None, f"left out: {some(left_out)}", "for a day, the same command is for these alone"
        )
    screen.status = Status.FAILED if any(problems) else Status.DONE
    screen.diagnostics(problems)
    document = {
        **latest,
        "waves": found["waves"],
        "fewest_waves": found["fewest_waves"],
        "moved": moved,
        **diagnostics_json(problems),
    }
    screen.answer(document, lambda: None)


def _answer_with_plan(screen: Screen, found: MaintenanceView) -> None:
    screen.status = STATUS_OF[found["status"]]
    screen.answer(found, lambda: _show(screen, found))


def _show(screen: Screen, found: MaintenanceView) -> None:
    waves, left_out = found["waves"], found["left_out"]
    if found["since"]:
        done = count(len(found["done"]), "host")
        screen.write(f"The run of {found['since']} has done {done}; --restart forgets that.", "")
    if waves:
        hosts, moves = (sum(len(wave[key]) for wave in waves) for key in ("hosts", "moves"))
        least = found["fewest_waves"]
        bound = "the fewest possible" if least == len(waves) else f"at least {least:,} are needed"
        in_waves = f"{count(len(waves), 'wave')} ({bound})"
        screen.write(f"{count(hosts, 'host')} in {in_waves}, with {count(moves, 'move')}.", "")
        rows = (
            [str(number), f"{len(wave['moves']):,}", some(wave["hosts"], 70)]
            for number, wave in enumerate(waves, 1)
        )
        screen.table(["WAVE", "MOVES", "HOSTS"], rows, indent="  ")
        screen.write()
    if left_out:
        names = some([one["host"] for one in left_out])
        screen.write(
            f"{styled('Left out', 'red', bold=True)}, since they cannot be emptied: {names}."
        )
        reasons = ([plain(one["host"]), plain(one["reason"])] for one in left_out if one["reason"])
        screen.table([], reasons, indent="  ")
        show_stuck(screen, [stuck for one in left_out for stuck in one["stuck"]], found["projects"])
        screen.write()
