"""Commands that migrate servers, of every stack on a cloud."""

from collections.abc import Callable
from typing import Any

import click

from hotseat.cli.commands.explain import time_limit_option
from hotseat.cli.options import cloud_option, command, places_argument, together, yes_option
from hotseat.cli.render.map import some
from hotseat.cli.render.plan import STATUS_OF, written_at
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, Status, count, diagnostics_json, plain, styled
from hotseat.diagnostics import Problems
from hotseat.engine.client.protocol import Client, Migrations, Moves
from hotseat.engine.results.hosts import RelocationView
from hotseat.store.model import LOCAL

_options = together(
    click.option("--dry-run", is_flag=True, help="Show the moves, and make none."),
    click.option("--partial", is_flag=True, help="Move what can be moved, if not all can."),
    yes_option,
    time_limit_option,
    cloud_option,
)


@command()
@places_argument
@_options
def evacuate(
    screen: Screen, client: Client, places: tuple[str, ...], time_limit: float, **how: Any
) -> None:
    """Move every server off some hosts, within the rules.

    A place is a host, rack, cluster or zone. The fewest moves are shown first, in an order in
    which every step keeps every rule. If a server cannot move, it is named and nothing is touched.

    \b
      hotseat evacuate r1h3
      hotseat evacuate r1 r2h1 --dry-run
    """

    def plan(migrations: Migrations) -> Moves:
        return migrations.plan_evacuation(places, time_limit)

    _relocate(screen, client, plan, f"empty {', '.join(places)}", **how)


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

    def plan(migrations: Migrations) -> Moves:
        return migrations.plan_rebalancing(None if rules_only else tolerance / 100, time_limit)

    _relocate(screen, client, plan, "rebalance the cloud", **how)


def _relocate(
    screen: Screen,
    client: Client,
    plan: Callable[[Migrations], Moves],
    aim: str,
    *,
    dry_run: bool,
    partial: bool,
    yes: bool,
    cloud_name: str | None,
) -> None:
    migrations = client.migrations(cloud_name)
    if not dry_run:
        with progress(screen) as watch:
            migrations.finish_interrupted(watch)
    moves, problems = plan(migrations), Problems()
    found = moves.view | {"moved": 0}
    _show(screen, found, aim, partial=partial)
    if found["stuck"] and not (partial and found["moves"]):
        screen.status = STATUS_OF[found["status"]]
    elif found["moves"] and not dry_run:
        screen.confirm(f"Make {count(len(found['moves']), 'move')}?", yes=yes)
        screen.advice = "the same command takes up the rest"
        with progress(screen, len(found["moves"])) as watch:
            found["moved"], failure = migrations.carry_out(moves, watch)
        if failure:
            problems.error(None, failure, "the same command plans the rest again")
            screen.status = Status.FAILED
        else:
            screen.write(f"Made {count(found['moved'], 'move')}.")
    if screen.status is Status.DONE:
        _remark_on_hosts(cloud_name or LOCAL, moves, problems, dry_run=dry_run)
    screen.diagnostics(problems)
    screen.answer({**found, **diagnostics_json(problems)}, lambda: None)


def _show(screen: Screen, found: RelocationView, aim: str, *, partial: bool) -> None:
    moves, stuck = found["moves"], found["stuck"]
    if stuck:
        verdict = "Cannot" if found["status"] == "infeasible" else "Found no way to"
        reason = f": {found['reason']}" if found["reason"] else ""
        screen.write(f"{styled(verdict, 'red', bold=True)} {plain(aim + reason)}.")
        rules = ([plain(at["address"]), written_at(at)] for at in found["conflict_locations"])
        screen.table([], rules, indent="  ")
        screen.write("", "These would stay where they are:")
        rows = ([plain(s["server"]), plain(s["host"]), plain(s["reason"])] for s in stuck)
        screen.table(["SERVER", "HOST", "WHY"], rows, indent="  ")
        screen.write()
    if stuck and not (partial and moves):
        rest = f" --partial makes the {count(len(moves), 'move')} that can be made." * bool(moves)
        screen.write(f"Nothing was touched.{rest}")
    elif moves:
        fewest = f", the fewest that {'does' if len(moves) == 1 else 'do'} it" * found["fewest"]
        screen.write(
            f"To {plain(aim)}{' in part' * bool(stuck)}: {count(len(moves), 'move')}{fewest}.", ""
        )
        steps = (
            [*map(plain, (m["step"], m["server"], m["from"], m["to"], m["why"]))] for m in moves
        )
        screen.table(["STEP", "SERVER", "FROM", "TO", "WHY"], steps, indent="  ")
        screen.write()
    else:
        screen.write(f"No server needs to move to {plain(aim)}.")


def _remark_on_hosts(cloud: str, moves: Moves, problems: Problems, *, dry_run: bool) -> None:
    if moves.still_used:
        problems.warn(None, f"what hotseat did not place stays on {some(moves.still_used)}")
    if not dry_run and (enabled := moves.still_enabled):
        embedded = f"`hotseat cloud disable {' '.join(enabled)}` stops that"
        hint = embedded if cloud == LOCAL else "disable the compute service to stop that"
        problems.notice(None, f"new servers can still be put on {some(enabled)}", hint)
