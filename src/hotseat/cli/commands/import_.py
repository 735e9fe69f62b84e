"""`hotseat import`, `let-go` and `hand-back`: moving stacks from Heat, and back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from hotseat.cli.options import command, parameter_pairs, stack_argument, together, yes_option
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, Status, count, diagnostics_json, plain, styled
from hotseat.cli.secrets_file import read_secrets
from hotseat.diagnostics import Problems
from hotseat.engine.client.protocol import Client
from hotseat.engine.results.imports import HeatOrders, HeatStackView, ImportView, ReleaseView

_COLOURS = {"blocked": "red", "ready": "green", "imported": "green", "unchanged": "green"}
_where = together(
    click.option(
        "--cloud",
        "cloud_name",
        metavar="NAME",
        help="An entry of clouds.yaml. By default, the OS_* variables.",
    ),
    click.option(
        "--heat", "heat_url", metavar="URL", help="Where Heat is, if the catalogue no longer says."
    ),
    yes_option,
)
_choosing = together(
    click.argument("stack", required=False),
    click.option("--all", "is_for_all", is_flag=True, help="Every project's stacks, as an admin."),
    click.option(
        "--project",
        "projects",
        multiple=True,
        metavar="NAME",
        help="With --all, only this project's. It can be repeated.",
    ),
    _where,
)


def _orders(
    stack: str | None,
    is_for_all: bool,
    projects: tuple[str, ...],
    cloud_name: str | None,
    heat_url: str | None,
) -> HeatOrders:
    if is_for_all == (stack is not None) or stack == "":
        raise click.UsageError("give a STACK, or --all")
    if projects and not is_for_all:
        raise click.UsageError("--project goes with --all")
    if heat_url is not None and not heat_url.startswith(("http://", "https://")):
        raise click.BadParameter("it must begin with http:// or https://", param_hint="--heat")
    return HeatOrders(stack, projects, cloud_name, heat_url)


@command("import")
@_choosing
@click.option("--dry-run", is_flag=True, help="Survey what could move, and change nothing.")
@click.option(
    "--secrets",
    "secrets_file",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="The values of hidden parameters, by stack.",
)
@click.option(
    "-P",
    "--parameter",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=parameter_pairs,
    help="The value that a hidden parameter of STACK has.",
)
def import_(
    screen: Screen,
    client: Client,
    yes: bool,
    dry_run: bool,
    secrets_file: Path | None,
    parameters: dict[str, str],
    **chosen: Any,
) -> None:
    """Take stacks over from a running Heat.

    Nothing is changed, in Heat or in the cloud. Heat can still scale and delete them, until
    `hotseat let-go`. It can be run again, and then takes in what Heat has done meanwhile.

    \b
      hotseat import shop --cloud production -P db_password=...
      hotseat import --all --cloud admin --dry-run
      hotseat import --all --cloud admin --secrets secrets.yaml
    """
    imports = client.imports
    orders, problems = _orders(**chosen), Problems()
    if parameters and orders.is_for_all:
        raise click.UsageError("-P is for one stack; with --all, use --secrets")
    stacks = imports.in_heat(orders)
    secrets = read_secrets(secrets_file, stacks, problems) if secrets_file else {}
    screen.diagnostics(problems)
    if orders.is_for_all and stacks and not dry_run:
        screen.confirm(f"Import {_amount(stacks)}?", yes=yes)
    screen.advice = "the same command goes on where it stopped"
    results, told = [], Counter[str]()
    for stack in stacks:
        given = secrets.get(stack["id"], {}) | parameters
        results.append(found := imports.take(orders, stack["id"], given, is_survey=dry_run))
        _tell(screen, styled(found["verdict"].ljust(9), _COLOURS[found["verdict"]]), found, told)
    if orders.is_for_all or dry_run:
        _answer_for_many(screen, results, told, problems, dry_run=dry_run)
        return
    (found,) = results
    if found["verdict"] == "blocked":
        screen.status = Status.INVALID
        screen.answer(found, lambda: None)
        return
    is_visible = any(one["id"] == found["id"] for one in client.stacks.all())
    shown = dict(client.stacks.show(found["id"])) if is_visible else {}
    said = (
        f"Imported {plain(found['name'])}, with {count(found['resource_count'], 'resource')}. Heat "
        f"would still scale or delete them, until `hotseat let-go {plain(found['name'])}`."
    )
    screen.answer({**found, **shown}, lambda: screen.write(said))


def _answer_for_many(
    screen: Screen,
    results: Sequence[ImportView],
    told: Counter[str],
    problems: Problems,
    *,
    dry_run: bool,
) -> None:
    verdicts = Counter(one["verdict"] for one in results)
    screen.status = Status.FAILED if verdicts["blocked"] and not dry_run else Status.DONE
    words = {"ready": "can move", "unchanged": "imported before", "blocked": "cannot move"}
    sums = ", ".join(f"{number:,} {words.get(one, one)}" for one, number in verdicts.items())

    def render() -> None:
        screen.write(f"{_amount(results)}: {sums}." if results else "Heat has no such stacks.")
        types = Counter(name for one in results for name in one["unknown_types"])
        rows = [[plain(name), count(number, "stack")] for name, number in types.most_common()]
        _list(screen, "Types that hotseat lacks:", rows)
        lacking = (one for one in results if one["missing_secrets"])
        rows = [[_label(one), plain(", ".join(one["missing_secrets"]))] for one in lacking]
        _list(screen, "Hidden parameters to give with --secrets:", rows)
        rows = [
            [count(number, "stack"), plain(said)] for said, number in told.items() if number > 1
        ]
        _list(screen, "Said once above, and true of several:", rows)
        if verdicts["imported"]:
            screen.write("", "Heat would still scale or delete them, until `hotseat let-go --all`.")

    screen.answer({"stacks": results, **diagnostics_json(problems)}, render)


@command("let-go")
@_choosing
def let_go(screen: Screen, client: Client, yes: bool, **chosen: Any) -> None:
    """Have Heat forget stacks that were imported.

    Heat can then neither scale nor delete anything of theirs, and their alarms signal hotseat.
    No cloud object is made or deleted.

    \b
      hotseat let-go shop --cloud production
      hotseat let-go --all --cloud admin
    """
    imports = client.imports
    orders = _orders(**chosen)
    if stacks := imports.to_release(orders):
        which = _amount(stacks) if orders.is_for_all else stacks[0]["name"]
        screen.confirm(f"Have Heat forget {which}?", yes=yes)
    screen.advice = "the same command goes on where it stopped"
    results = []
    for stack in stacks:
        with progress(screen) as watch:
            results.append(found := imports.release(orders, stack["id"], watch))
        verdict = ("released ", "green") if found["is_released"] else ("in Heat  ", "red")
        _tell(screen, styled(*verdict), found, Counter())
    released = sum(one["is_released"] for one in results)
    screen.status = Status.DONE if released == len(results) else Status.FAILED
    said = f"Heat has let go of {released:,} of {count(len(results), 'stack')}."
    said = said if results else "No imported stack is still in Heat."
    screen.answer({"stacks": results}, lambda: screen.write(said))


@command("hand-back")
@stack_argument
@_where
def hand_back(
    screen: Screen,
    client: Client,
    name: str,
    cloud_name: str | None,
    heat_url: str | None,
    yes: bool,
) -> None:
    """Export a stack to Heat, and forget it here.

    Heat must have `enable_stack_adopt`. No cloud object is made or deleted.

    \b
      hotseat hand-back shop --cloud production
    """
    orders = _orders(name, False, (), cloud_name, heat_url)
    screen.diagnostics(warnings := client.imports.check_hand_back(orders))
    screen.confirm(f"Have Heat adopt {name}, and forget it here?", yes=yes)
    screen.advice = "the same command goes on where it stopped"
    with progress(screen) as watch:
        done = client.imports.hand_back(orders, watch)
    screen.status = Status.FAILED if done.failed else Status.DONE
    said = f"Heat has {plain(done.stack['name'])}, with the id {plain(done.id_in_heat)}."
    if done.failed:
        said += f" hotseat still has it too: {plain(done.stack['status_reason'])}"
    document = {"name": done.stack["name"], "id_in_heat": done.id_in_heat}
    screen.answer({**document, **diagnostics_json(warnings)}, lambda: screen.write(said))


def _tell(
    screen: Screen, verdict: str, found: ImportView | ReleaseView, told: Counter[str]
) -> None:
    """`told` counts the warnings, so that one about the whole cloud is not given for each stack."""
    screen.say(f"{verdict}  {_label(found)}")
    told.update(one["message"] for one in found["warnings"])
    for word, listed in (
        (styled("error", "red"), found["errors"]),
        (
            styled("warning", "yellow"),
            [one for one in found["warnings"] if told[one["message"]] == 1],
        ),
        (styled("note", "cyan"), found["notices"]),
    ):
        for one in listed:
            hint = styled(f" ({one['hint']})", dim=True) if one["hint"] else ""
            screen.say(f"    {word}: {plain(one['message'])}{hint}")


def _list(screen: Screen, heading: str, rows: Sequence[list[str]]) -> None:
    if rows:
        screen.write("", heading)
        screen.table([], rows, indent="  ")


def _label(stack: HeatStackView) -> str:
    return plain(f"{stack['project']}/{stack['name']}")


def _amount(stacks: Iterable[HeatStackView]) -> str:
    projects = [one["project_id"] for one in stacks]
    return f"{count(len(projects), 'stack')} of {count(len(set(projects)), 'project')}"
