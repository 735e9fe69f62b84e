"""`hotseat recover`."""

from pathlib import PurePosixPath

import click

from hotseat.cli import complete
from hotseat.cli.options import command, input_options, yes_option
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.engine.client.protocol import Client, PlanRequest
from hotseat.engine.client.sources import Sources
from hotseat.engine.results.plans import ChangeView


@command()
@click.argument("template", type=click.Path(readable=False), required=False)
@click.option(
    "--stack",
    "name",
    metavar="NAME",
    shell_complete=complete.stacks,
    help="By default, the template's stem.",
)
@input_options
@click.option(
    "--existing",
    is_flag=True,
    help="Keep the template, environments and parameters that an outdated store has.",
)
@click.option("--dry-run", is_flag=True, help="Show what is found, and store nothing.")
@yes_option
def recover(
    screen: Screen,
    client: Client,
    template: str | None,
    name: str | None,
    environments: tuple[str, ...],
    parameters: dict[str, str],
    cloud_name: str | None,
    existing: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Make a stack's records anew, when its store is lost or old.

    They come from the labels in the cloud, and from the template and parameters of its last `up`.
    Nothing in the cloud is changed.

    \b
      hotseat recover shop.yaml -e production.yaml --cloud production
    """
    if not template and not (existing and name):
        raise click.UsageError("give a TEMPLATE, or --existing with --stack")
    sources = client.gather(Sources.named(template, environments, parameters))
    request = PlanRequest(name or PurePosixPath(template or "").stem, sources, cloud_name, existing)
    found = client.recoveries.find(request)
    screen.diagnostics(found.diagnostics)
    holds = f"{count(found.resource_count, 'resource')} with {count(found.object_count, 'object')}"
    screen.write(f"Found {plain(found.name)} ({found.id}): {holds}.")
    if found.changes:
        screen.write("", "It differs from the template, so the next `up` would do this:")
        rows = ([one["action"], plain(one["address"]), plain(_why(one))] for one in found.changes)
        screen.table([], rows, indent="  ")
    if not dry_run:
        screen.confirm("Take it over? `down` would then delete those objects.", yes=yes)
        found = client.recoveries.store(request, found.id)
        screen.write(f"Recovered {plain(found.name)}.")
    facts = {field: getattr(found, field) for field in ("name", "id", "resource_count", "changes")}
    screen.answer({**facts, **diagnostics_json(found.diagnostics)}, lambda: None)


def _why(change: ChangeView) -> str:
    return "; ".join([*(one["property"] for one in change["differences"]), *change["notes"]])
