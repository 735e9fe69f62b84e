"""`hotseat plan`, `up` and `down`."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import click

from hotseat.cli import complete
from hotseat.cli.options import command, input_options, stack_argument, together, yes_option
from hotseat.cli.render.plan import answer_with_plan, show_plan
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, count, diagnostics_json, plain
from hotseat.cli.render.stack import answer_with_stack
from hotseat.diagnostics import InvalidInput
from hotseat.engine.files import load, read_file_or_url
from hotseat.engine.stacks.plan import Proposal, Refused, propose, stack_named
from hotseat.engine.workspace import Workspace
from hotseat.plan.goal import Goal
from hotseat.plan.schedule.transition import Preferences
from hotseat.resources.record import Verb
from hotseat.store.lease import describe, is_running
from hotseat.store.model import HEAL_TAG, Stack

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

    def propose(
        self, workspace: Workspace, inventory: Path | None = None, **options: Any
    ) -> Proposal:
        if not self.template and not (self.existing and self.name):
            raise click.UsageError("give a TEMPLATE, or --existing with --stack")
        name = self.name or PurePosixPath(self.template or "").stem
        stack = stack_named(workspace, name, self.cloud_name)
        options |= {"objective": self.objective, "time_limit": self.time_limit}
        given = {key: value for key, value in options.items() if value is not None}
        proposal = propose(
            workspace,
            stack,
            self._goal(workspace, stack),
            fetch=read_file_or_url,
            options=replace(stack.options, **given),
            preferences=Preferences(may_move=self.rebalance),
            inventory_file=inventory,
        )
        if stack.revision:
            _note_forgotten_parameters(workspace, proposal)
        return proposal

    def _goal(self, workspace: Workspace, stack: Stack) -> Goal:
        goal = load(self.template or "", self.environments, self.parameters)
        if not self.existing:
            return goal
        stored = workspace.store.goal(stack.id) if stack.revision else None
        if stored is None:
            raise InvalidInput.because(f"there is no stack {stack.name!r} for --existing to keep")
        return stored.amended(goal if self.template else replace(goal, template=""))


def _note_forgotten_parameters(workspace: Workspace, proposal: Proposal) -> None:
    """Leaving out a -P quietly undoes the update that gave it."""
    stack, plan = proposal.stack, proposal.plan
    earlier = workspace.store.goal(stack.id)
    for name in earlier.parameters if earlier else ():
        was = stack.parameters.get(name)
        if name not in plan.request.goal.parameters and plan.parameters.get(name, was) != was:
            message = f"the parameter {name} changes, since it was given last time and is not now"
            proposal.problems.notice(None, message, "--existing keeps what was given before")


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
    workspace: Workspace,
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
    proposal = _Inputs(**inputs).propose(workspace, inventory, timeout_minutes=timeout)
    if out and proposal.is_placed:
        from hotseat.engine.stacks.saved_plans import save_plan

        save_plan(workspace, proposal, out)
    if page:
        from hotseat.web.page import save_plan_page

        save_plan_page(proposal, page)
    answer_with_plan(screen, proposal, everything=everything)
    if page:
        screen.say(f"Drawn in {plain(page)}.")
    if out and proposal.is_placed:
        screen.say(f"Saved. `hotseat up --plan {plain(out)}` carries out exactly this.")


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
    workspace: Workspace,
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
    options: dict[str, Any] = {"rollback": rollback, "timeout_minutes": timeout}
    options |= {"assume_signals": assume_signals, "run_servers": run_servers}
    if saved:
        from hotseat.engine.stacks.saved_plans import load_plan

        if any(inputs.values()):
            raise click.UsageError("a saved plan holds its own template, stack and parameters")
        proposal = load_plan(workspace, saved)
        proposal.options = replace(
            proposal.options, **{k: v for k, v in options.items() if v is not None}
        )
    else:
        proposal = _Inputs(**inputs).propose(workspace, **options)
    if heal is not None:
        tags = [tag for tag in proposal.options.tags if tag != HEAL_TAG] + [HEAL_TAG] * heal
        proposal.options = replace(proposal.options, tags=tags)
    if not approved(screen, proposal, yes=yes or saved is not None, everything=everything):
        return
    from hotseat.engine.stacks.submit import apply

    if is_running(proposal.stack):
        screen.say(
            f"Taking over from the {proposal.stack.verb.lower()} by {describe(proposal.stack)}."
        )
    screen.advice = "what was built stands, and the same command takes up the rest"
    try:
        with progress(screen, len(proposal.changes)) as watch:
            stack = apply(workspace, proposal, watch, exactly=saved is not None)
    except Refused as refusal:
        answer_with_plan(screen, refusal.proposal)
    else:
        answer_with_stack(screen, workspace, stack, diagnostics_json(proposal.diagnostics()))


def approved(screen: Screen, proposal: Proposal, *, yes: bool, everything: bool = False) -> bool:
    """Show the plan, and ask if it destroys anything. False if it is refused."""
    if not proposal.is_placed:
        answer_with_plan(screen, proposal)
        return False
    screen.diagnostics(proposal.diagnostics())
    show_plan(screen, proposal, everything=everything)
    if destroyed := sum(change.destroys for change in proposal.changes):
        screen.confirm(f"Delete or replace {count(destroyed, 'resource')}?", yes=yes)
    if proposal.changes:
        screen.say()
    return True


@command()
@stack_argument
@yes_option
def down(screen: Screen, workspace: Workspace, name: str, yes: bool) -> None:
    """Delete a stack and all that it made.

    What has `deletion_policy: Retain` or an `external_id` stays in the cloud.

    \b
      hotseat down shop
    """
    from hotseat.engine.stacks.actions import perform

    stack = workspace.stack(name)
    total = workspace.store.count_records(stack.id)
    screen.confirm(f"Delete {stack.name} and its {count(total, 'resource')}?", yes=yes)
    screen.advice = "the same command deletes the rest"
    with progress(screen, total) as watch:
        stack = perform(workspace, stack, Verb.DELETE, watch)
    answer_with_stack(screen, workspace, stack)
