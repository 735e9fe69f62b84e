"""Commands that act on a standing stack without a new template."""

import json

import click

from hotseat.cli import complete
from hotseat.cli.commands.up import approved
from hotseat.cli.options import address_argument, command, stack_argument, yes_option
from hotseat.cli.render.plan import answer_with_plan
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, Status, can_ask, count, diagnostics_json, plain
from hotseat.cli.render.stack import answer_with_stack
from hotseat.engine.records import record_at_hook
from hotseat.engine.signals.receive import send_signal
from hotseat.engine.stacks.plan import Refused
from hotseat.engine.workspace import Workspace
from hotseat.resources.record import State, Verb


@command()
@stack_argument
@click.argument("group", shell_complete=complete.scaling_groups)
@click.argument("size", type=click.IntRange(0))
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@yes_option
def scale(
    screen: Screen, workspace: Workspace, name: str, group: str, size: int, dry_run: bool, yes: bool
) -> None:
    """Give a scaling group another size.

    It ignores the cooldown. What reads the group follows it.

    \b
      hotseat scale shop web 6
      hotseat scale shop web 3 --dry-run
    """
    from hotseat.engine.stacks.scale import propose_size, resize

    proposal = propose_size(workspace, workspace.stack(name), group, size)
    if dry_run:
        answer_with_plan(screen, proposal)
        return
    # A size is itself an instruction to delete members, so only a terminal is asked.
    if not approved(screen, proposal, yes=yes or not can_ask()):
        return
    screen.advice = "the same command takes up the rest"
    try:
        with progress(screen, len(proposal.changes)) as watch:
            done = resize(workspace, proposal, watch)
    except Refused as refusal:
        answer_with_plan(screen, refusal.proposal)
    else:
        if not done.failed:
            screen.say(f"{plain(group)} has {count(size, 'member')}.")
        answer_with_stack(screen, workspace, done.stack, diagnostics_json(proposal.problems))
        screen.status = Status.FAILED if done.failed else Status.DONE


@command()
@stack_argument
@address_argument
@click.option("--data", metavar="JSON", help="The signal's details.")
def signal(screen: Screen, workspace: Workspace, name: str, address: str, data: str | None) -> None:
    """Signal a scaling policy or a wait condition's handle.

    It returns when the signal's effect is complete.

    \b
      hotseat signal shop grow
      hotseat signal shop db/handle --data '{"status": "SUCCESS"}'
    """

    try:
        details = json.loads(data) if data else None
        json.dumps(details, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON: {error}", param_hint="--data") from None
    screen.advice = "the same command takes up the rest"
    try:
        with progress(screen) as watch:
            done = send_signal(workspace, workspace.stack(name), address, details, watch)
    except Refused as refusal:
        answer_with_plan(screen, refusal.proposal)
        return
    problems = done.proposal.plan.held_back() if done.proposal else []
    screen.diagnostics(problems)
    screen.say(f"{plain(done.message)}.")
    extra = {"message": done.message, "ignored": done.ignored, **diagnostics_json(problems)}
    if screen.as_json or done.failed or done.proposal:
        answer_with_stack(screen, workspace, done.stack, extra)
    screen.status = Status.FAILED if done.failed else Status.DONE


@command()
@stack_argument
@click.option("--rollback/--no-rollback", default=None, help="By default an update is rolled back.")
def cancel(screen: Screen, workspace: Workspace, name: str, rollback: bool | None) -> None:
    """Stop the operation in progress on a stack.

    \b
      hotseat cancel shop
      hotseat cancel shop --no-rollback
    """
    from hotseat.engine.stacks import actions

    stack = workspace.stack(name)
    rollback = stack.verb in (Verb.UPDATE, Verb.ROLLBACK) if rollback is None else rollback
    with progress(screen) as watch:
        stack = actions.cancel(workspace, stack, rollback=rollback, watch=watch)
    answer_with_stack(screen, workspace, stack)
    undone = stack.verb is Verb.ROLLBACK and stack.state is State.FAILED
    screen.status = Status.FAILED if undone else Status.DONE


@command()
@stack_argument
@address_argument
def hook(screen: Screen, workspace: Workspace, name: str, address: str) -> None:
    """Let a resource go on from the hook at which it waits.

    \b
      hotseat hook shop db/server
    """

    stack = workspace.stack(name)
    waits_at = record_at_hook(stack, workspace.store.records(stack.id), address).hook
    send_signal(workspace, stack, address, {"unset_hook": waits_at})
    message = plain(f"{address} goes on from {waits_at}.")
    screen.answer({"address": address, "hook": waits_at}, lambda: screen.write(message))


@command("mark-unhealthy")
@stack_argument
@address_argument
@click.argument("reason", default="by hand")
@click.option("--reset", is_flag=True, help="Mark it healthy again.")
def mark_unhealthy(
    screen: Screen, workspace: Workspace, name: str, address: str, reason: str, reset: bool
) -> None:
    """Have the next update replace a resource.

    A scaling group also removes it first.

    \b
      hotseat mark-unhealthy shop web/2 "its disk is failing"
    """
    from hotseat.engine.stacks import edit

    edit.mark_unhealthy(workspace, workspace.stack(name), address, reason, unhealthy=not reset)
    update = f"hotseat up --stack {name} --existing"
    message = f"{address} is healthy." if reset else f"`{update}` now replaces {address}."
    document = {"address": address, "unhealthy": not reset}
    screen.answer(document, lambda: screen.write(plain(message)))


@command()
@stack_argument
@click.argument("old", shell_complete=complete.addresses)
@click.argument("new")
def rename(screen: Screen, workspace: Workspace, name: str, old: str, new: str) -> None:
    """Give a resource a new address without replacing it.

    Rename it in the template too, then run `hotseat up`.

    \b
      hotseat rename shop db database
      hotseat rename shop cache backend/cache
    """
    from hotseat.engine.stacks import edit

    moved = edit.rename(workspace, workspace.stack(name), old, new)
    message = f"{old} is now {new} ({count(moved, 'resource')}). Rename it in the template too."
    screen.answer({"old": old, "new": new, "moved": moved}, lambda: screen.write(plain(message)))


@command()
@stack_argument
def suspend(screen: Screen, workspace: Workspace, name: str) -> None:
    """Suspend a stack's servers, dependents first."""
    _perform(screen, workspace, name, Verb.SUSPEND)


@command()
@stack_argument
def resume(screen: Screen, workspace: Workspace, name: str) -> None:
    """Resume a suspended stack."""
    _perform(screen, workspace, name, Verb.RESUME)


def _perform(screen: Screen, workspace: Workspace, name: str, verb: Verb) -> None:
    from hotseat.engine.stacks.actions import perform

    stack = workspace.stack(name)
    screen.advice = "the same command takes up the rest"
    with progress(screen, workspace.store.count_records(stack.id)) as watch:
        stack = perform(workspace, stack, verb, watch)
    answer_with_stack(screen, workspace, stack)
