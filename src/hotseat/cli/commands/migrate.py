"""Commands that migrate servers, of every project on a cloud."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from hotseat.cli.commands.explain import time_limit_option
from hotseat.cli.options import cloud_option, command, places_argument, together, yes_option
from hotseat.cli.render.plan import STATUS_OF, written_at
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, Status, count, diagnostics_json, plain, styled
from hotseat.cli.render.whole_cloud import cloud_words, show_moves, show_stuck, show_unseen
from hotseat.diagnostics import Problems
from hotseat.engine.client.protocol import Client, Migrations
from hotseat.engine.moves.planned import PlannedMoves
from hotseat.engine.results.hosts import PER_HOST, RelocationView

per_host_option = click.option(
    "--per-host",
    type=click.IntRange(1),
    default=PER_HOST,
    metavar="N",
    help=f"The most servers that leave or reach one host at a time. By default {PER_HOST}.",
)
relax_option = click.option(
    "--relax",
    "relaxed",
    multiple=True,
    metavar="RULE",
    help="A rule, as STACK:ADDRESS, that may bend. `hotseat rebalance` mends it afterwards.",
)
_options = together(
    click.option("--dry-run", is_flag=True, help="Show the moves, and make none."),
    click.option("--partial", is_flag=True, help="Move what can be moved, if not all can."),
    per_host_option,
    yes_option,
    time_limit_option,
    cloud_option,
)


@command()
@places_argument
@relax_option
@_options
def evacuate(
    screen: Screen,
    client: Client,
    places: tuple[str, ...],
    relaxed: tuple[str, ...],
    time_limit: float,
    **how: Any,
) -> None:
    """Disable some hosts and move every server off them, within the rules.

    A place is a host, rack, cluster or zone. The fewest moves are shown first, in an order in
    which every step keeps every rule. If a server cannot move, it is named and nothing is touched.
    The exit status is 0 only once the hosts have been seen to be empty.

    \b
      hotseat evacuate r1h3
      hotseat evacuate r1 r2h1 --dry-run
    """

    def plan(migrations: Migrations) -> PlannedMoves:
        return migrations.plan_evacuation(places, relaxed, time_limit)

    _relocate(screen, client, plan, places, **how)


@command()
@click.option("--rules-only", is_flag=True, help="Leave uneven load as it is.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 100),
    default=20,
    metavar="PERCENT",
    help="By how much of its capacity a host may be fuller than another. By default 20.",
)
@_options
def rebalance(
    screen: Screen,
    client: Client,
    rules_only: bool,
    tolerance: float,
    time_limit: float,
    **how: Any,
) -> None:
    """Mend broken rules, then even out spreads and load.

    The moves are shown first, and every step keeps every rule.

    \b
      hotseat rebalance
      hotseat rebalance --rules-only --yes
    """

    def plan(migrations: Migrations) -> PlannedMoves:
        return migrations.plan_rebalancing(None if rules_only else tolerance / 100, time_limit)

    _relocate(screen, client, plan, (), **how)


def _relocate(
    screen: Screen,
    client: Client,
    plan: Callable[[Migrations], PlannedMoves],
    places: Sequence[str],
    *,
    dry_run: bool,
    partial: bool,
    per_host: int,
    yes: bool,
    cloud_name: str | None,
) -> None:
    migrations = client.migrations(cloud_name)
    if not dry_run:
        with progress(screen) as watch:
            migrations.finish_interrupted(watch)
    moves, problems = plan(migrations), Problems()
    found, where = moves.view | {"moved": 0}, ", ".join(places)
    goes_on = found["status"] == "placed" or (partial and bool(found["moves"]))
    _show(screen, found, f"empty {where}" if places else "rebalance the cloud", goes_on=goes_on)
    if not goes_on or (dry_run and places):
        screen.status = STATUS_OF[found["status"]]
    elif (found["moves"] or places) and not dry_run:
        making = count(len(found["moves"]), "move")
        question = f"Disable {where}, and make {making}?" if places else f"Make {making}?"
        screen.confirm(question, yes=yes)
        screen.advice = "the same command takes up the rest"
        with progress(screen, len(found["moves"])) as watch:
            found["moved"], failure = migrations.carry_out(moves, per_host, watch)
        if found["moves"]:
            screen.write(f"Made {count(found['moved'], 'move')}.")
        if failure:
            problems.error(None, failure, "the same command plans the rest again")
            screen.status = Status.FAILED
        elif places:
            state = "empty, and disabled until `hotseat cloud enable`"
            screen.write(
                plain(f"{where} of {cloud_words(cloud_name or client.clouds.default())}: {state}.")
            )
    screen.diagnostics(problems)
    screen.answer({**found, **diagnostics_json(problems)}, lambda: None)


def _show(screen: Screen, found: RelocationView, aim: str, *, goes_on: bool) -> None:
    moves, is_whole = found["moves"], found["status"] == "placed"
    if not is_whole:
        verdict = "Cannot" if found["status"] == "infeasible" else "Found no way to"
        reason = f": {found['reason']}" if found["reason"] else ""
        screen.write(f"{styled(verdict, 'red', bold=True)} {plain(aim + reason)}.")
        rules = ([plain(at["address"]), written_at(at)] for at in found["conflict_locations"])
        screen.table([], rules, indent="  ")
    if found["stuck"]:
        screen.write("", "These would stay where they are:")
        show_stuck(screen, found["stuck"], found["projects"])
    show_unseen(screen, found["unseen"])
    if found["stuck"] or found["unseen"]:
        screen.write()
    if not goes_on:
        rest = f" --partial makes the {count(len(moves), 'move')} that can be made." * bool(moves)
        screen.write(f"Nothing was touched.{rest}")
    elif moves:
        fewest = f", the fewest that {'does' if len(moves) == 1 else 'do'} it" * found["fewest"]
        in_part = " in part" * (not is_whole)
        screen.write(f"To {plain(aim)}{in_part}: {count(len(moves), 'move')}{fewest}.", "")
        show_moves(screen, moves, found["projects"])
        screen.write()
    else:
        screen.write(f"No server needs to move to {plain(aim)}.")
