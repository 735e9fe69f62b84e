"""Commands that act on a standing stack without a new template."""

import json
from collections.abc import Callable

import click

from hotseat.cli import complete
from hotseat.cli.commands.up import approved
from hotseat.cli.options import address_argument, command, stack_argument, yes_option
from hotseat.cli.render.plan import answer_with_plan
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, can_ask, count, diagnostics_json, plain
from hotseat.cli.render.stack import answer_with_outcome
from hotseat.engine.client.protocol import Client, Outcome
from hotseat.store.model import Watch


@command()
@stack_argument
@click.argument("group", shell_complete=complete.scaling_groups)
@click.argument("size", type=click.IntRange(0))
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@yes_option
def scale(
    screen: Screen, client: Client, name: str, group: str, size: int, dry_run: bool, yes: bool
) -> None:
    """Give a scaling group another size.

    It ignores the cooldown. What reads the group follows it.

    \b
      hotseat scale shop web 6
      hotseat scale shop web 3 --dry-run
    """
    offer = client.plans.make_scaling(name, group, size)
    if dry_run:
        answer_with_plan(screen, offer)
        return
    # A size is itself an instruction to delete members, so only a terminal is asked.
    if not approved(screen, offer, yes=yes or not can_ask()):
        return
    screen.advice = "the same command takes up the rest"
    with progress(screen, len(offer.plan["changes"])) as watch:
        outcome = client.plans.apply(offer.id, watch)
    if not outcome.failed:
        screen.say(f"{plain(group)} has {count(size, 'member')}.")
    answer_with_outcome(screen, outcome, diagnostics_json(offer.diagnostics))


@command()
@stack_argument
@address_argument
@click.option("--data", metavar="JSON", help="The signal's details.")
def signal(screen: Screen, client: Client, name: str, address: str, data: str | None) -> None:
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
    with progress(screen) as watch:
        done = client.operations.signal(name, address, details, watch)
    screen.diagnostics(done.diagnostics)
    screen.say(f"{plain(done.message)}.")
    extra = {"message": done.message, "ignored": done.ignored, **diagnostics_json(done.diagnostics)}
    if screen.as_json or done.failed or done.scaled:
        answer_with_outcome(screen, done, extra)


@command()
@stack_argument
@click.option("--rollback/--no-rollback", default=None, help="By default an update is rolled back.")
def cancel(screen: Screen, client: Client, name: str, rollback: bool | None) -> None:
    """Stop the operation in progress on a stack.

    \b
      hotseat cancel shop
      hotseat cancel shop --no-rollback
    """
    with progress(screen) as watch:
        outcome = client.operations.cancel(name, rollback, watch)
    answer_with_outcome(screen, outcome)


@command()
@stack_argument
@address_argument
def hook(screen: Screen, client: Client, name: str, address: str) -> None:
    """Let a resource go on from the hook at which it waits.

    \b
      hotseat hook shop db/server
    """
    waits_at = client.operations.clear_hook(name, address)
    message = plain(f"{address} goes on from {waits_at}.")
    screen.answer({"address": address, "hook": waits_at}, lambda: screen.write(message))


@command("mark-unhealthy")
@stack_argument
@address_argument
@click.argument("reason", default="by hand")
@click.option("--reset", is_flag=True, help="Mark it healthy again.")
def mark_unhealthy(
    screen: Screen, client: Client, name: str, address: str, reason: str, reset: bool
) -> None:
    """Have the next update replace a resource.

    A scaling group also removes it first.

    \b
      hotseat mark-unhealthy shop web/2 "its disk is failing"
    """
    client.operations.mark(name, address, reason, unhealthy=not reset)
    update = f"hotseat up --stack {name} --existing"
    message = f"{address} is healthy." if reset else f"`{update}` now replaces {address}."
    document = {"address": address, "unhealthy": not reset}
    screen.answer(document, lambda: screen.write(plain(message)))


@command()
@stack_argument
@click.argument("old", shell_complete=complete.addresses)
@click.argument("new")
def rename(screen: Screen, client: Client, name: str, old: str, new: str) -> None:
    """Give a resource a new address without replacing it.

    Rename it in the template too, then run `hotseat up`.

    \b
      hotseat rename shop db database
      hotseat rename shop cache backend/cache
    """
    moved = client.operations.rename(name, old, new)
    message = f"{old} is now {new} ({count(moved, 'resource')}). Rename it in the template too."
    screen.answer({"old": old, "new": new, "moved": moved}, lambda: screen.write(plain(message)))


@command()
@stack_argument
def suspend(screen: Screen, client: Client, name: str) -> None:
    """Suspend a stack's servers, dependents first."""
    _perform(screen, client, name, client.operations.suspend)


@command()
@stack_argument
def resume(screen: Screen, client: Client, name: str) -> None:
    """Resume a suspended stack."""
    _perform(screen, client, name, client.operations.resume)


def _perform(
    screen: Screen, client: Client, name: str, operation: Callable[[str, Watch], Outcome]
) -> None:
    screen.advice = "the same command takes up the rest"
    with progress(screen, client.stacks.size(name)[1]) as watch:
        outcome = operation(name, watch)
    answer_with_outcome(screen, outcome)
