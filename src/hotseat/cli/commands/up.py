"""`hotseat plan`, `up` and `down`."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import click

from hotseat.cli import complete
from hotseat.cli.options import command, input_options, stack_argument, together, yes_option
from hotseat.cli.plan_file import save_plan, ticket_in
from hotseat.cli.render.plan import answer_with_plan, show_plan
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.cli.render.stack import answer_with_outcome
from hotseat.engine.client.protocol import Choices, Client, Offer, PlanRequest
from hotseat.engine.client.sources import Sources
from hotseat.engine.files import contents_of

_planning_options = together(
    click.argument("template", type=click.Path(readable=False), required=False),
    click.option(
        "--stack",
        "name",
        metavar="NAME",
        shell_complete=complete.stacks,
        help="By default, the template's stem.",
    ),
    input_options,
    click.option(
        "--existing",
        is_flag=True,
        help="Keep the stack's template, environments and parameters, but for those given.",
    ),
    click.option(
        "--objective",
        type=click.Choice(["spread", "pack"]),
        help="Balance the load (the default), or open the fewest empty hosts.",
    ),
    click.option(
        "--time-limit",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="SECONDS",
        help="For placement. By default 20.",
    ),
    click.option("--rebalance", is_flag=True, help="Let servers migrate to meet a new rule."),
    click.option("--all", "everything", is_flag=True, help="List every member of large groups."),
)
_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="MINUTES",
    help="Fail if building takes longer. By default 60.",
)


@dataclass(frozen=True)
class _Inputs:
    template: str | None
    name: str | None
    environments: tuple[str, ...]
    parameters: dict[str, str]
    cloud_name: str | None
    existing: bool
    objective: str | None
    time_limit: float | None
    rebalance: bool

    def request(
        self, client: Client, choices: Choices, inventory: Path | None = None
    ) -> PlanRequest:
        if not self.template and not (self.existing and self.name):
            raise click.UsageError("give a TEMPLATE, or --existing with --stack")
        sources = Sources.named(self.template, self.environments, self.parameters)
        return PlanRequest(
            self.name or PurePosixPath(self.template or "").stem,
            client.gather(sources),
            self.cloud_name,
            self.existing,
            self.rebalance,
            contents_of(inventory) if inventory else None,
            replace(choices, objective=self.objective, time_limit=self.time_limit),
        )


@command()
@_planning_options
@click.option(
    "--inventory",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Place on these hosts instead of the cloud's.",
)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the plan, for `up --plan`."
)
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the plan, or the refusal, as one page that needs nothing else.",
)
@_timeout_option
def plan(
    screen: Screen,
    client: Client,
    timeout: float | None,
    inventory: Path | None,
    out: Path | None,
    page: Path | None,
    everything: bool,
    **inputs: Any,
) -> None:
    """Show what would change, and where servers would go.

    Nothing is touched. If the stack cannot be placed, it says why and what would make it fit.

    \b
      hotseat plan shop.yaml -P databases=2
      hotseat plan shop.yaml --inventory production.json --objective pack
      hotseat plan shop.yaml --out shop.plan
      hotseat plan shop.yaml --html review.html
    """
    if inventory and out:
        raise click.UsageError("a plan for another --inventory cannot be saved with --out")
    request = _Inputs(**inputs).request(client, Choices(timeout_minutes=timeout), inventory)
    offer = client.plans.make(replace(request, wants_ticket=bool(out), wants_drawing=bool(page)))
    saved = out if offer.ticket else None
    if saved:
        save_plan(offer, saved)
    if page and offer.drawing:
        from hotseat.web.page import save_plan_page

        save_plan_page(offer.drawing, page)
    answer_with_plan(screen, offer, everything=everything)
    if page:
        screen.say(f"Drawn in {plain(page)}.")
    if saved:
        screen.say(f"Saved. `hotseat up --plan {plain(saved)}` carries out exactly this.")


@command()
@_planning_options
@click.option(
    "--plan",
    "saved",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Carry out a saved plan.",
)
@yes_option
@click.option("--rollback", is_flag=True, help="If it fails, return to how the stack was.")
@_timeout_option
@click.option(
    "--heal/--no-heal",
    default=None,
    help="Have `hotseat serve` replace failed members and restore broken rules.",
)
@click.option(
    "--assume-signals/--await-signals",
    default=None,
    help="Let wait conditions and deployments complete by themselves.",
)
@click.option(
    "--run-servers/--no-run-servers",
    default=None,
    help="Really run the embedded servers' user_data, in a sandbox.",
)
def up(
    screen: Screen,
    client: Client,
    saved: Path | None,
    yes: bool,
    timeout: float | None,
    rollback: bool,
    heal: bool | None,
    assume_signals: bool | None,
    run_servers: bool | None,
    everything: bool,
    **inputs: Any,
) -> None:
    """Create or update a stack, or finish an interrupted run.

    It asks before it deletes or replaces anything. A stack remembers its cloud, --objective,
    --time-limit, --timeout, --heal, --assume-signals and --run-servers.

    \b
      hotseat up shop.yaml -e production.yaml
      hotseat up --stack shop --existing -P release=2.1 --rollback
      hotseat up --plan shop.plan
    """
    choices = Choices(
        timeout_minutes=timeout,
        rollback=rollback,
        assume_signals=assume_signals,
        run_servers=run_servers,
        heal=heal,
    )
    if saved and any(inputs.values()):
        raise click.UsageError("a saved plan holds its own template, stack and parameters")
    if saved:
        offer = client.plans.load(ticket_in(saved), str(saved), choices)
    else:
        offer = client.plans.make(_Inputs(**inputs).request(client, choices))
    if not approved(screen, offer, yes=yes or saved is not None, everything=everything):
        return
    if offer.supersedes:
        screen.say(f"Taking over from {offer.supersedes}.")
    screen.advice = "what was built stands, and the same command takes up the rest"
    with progress(screen, len(offer.plan["changes"])) as watch:
        outcome = client.plans.apply(offer.id, watch)
    answer_with_outcome(screen, outcome, diagnostics_json(offer.diagnostics))


def approved(screen: Screen, offer: Offer, *, yes: bool, everything: bool = False) -> bool:
    """Show the plan, and ask if it destroys anything. False if it is refused."""
    if offer.plan["status"] != "placed":
        answer_with_plan(screen, offer)
        return False
    screen.diagnostics(offer.diagnostics)
    show_plan(screen, offer, everything=everything)
    if offer.destroys:
        screen.confirm(f"Delete or replace {count(offer.destroys, 'resource')}?", yes=yes)
    if offer.plan["changes"]:
        screen.say()
    return True


@command()
@stack_argument
@yes_option
def down(screen: Screen, client: Client, name: str, yes: bool) -> None:
    """Delete a stack and all that it made.

    What has `deletion_policy: Retain` or an `external_id` stays in the cloud.

    \b
      hotseat down shop
    """
    called, total = client.stacks.size(name)
    screen.confirm(f"Delete {called} and its {count(total, 'resource')}?", yes=yes)
    screen.advice = "the same command deletes the rest"
    with progress(screen, total) as watch:
        outcome = client.operations.delete(name, watch)
    answer_with_outcome(screen, outcome)
