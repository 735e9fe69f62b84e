"""`hotseat list`, `show`, `outputs`, `events` and `check`."""

import time
from dataclasses import asdict

import click

from hotseat.cli import complete
from hotseat.cli.options import command, stack_argument
from hotseat.cli.render.screen import Screen, Status, on_terminal, plain, status_text, styled
from hotseat.cli.render.stack import (
    as_text,
    show_balancers,
    show_heading,
    show_outputs,
    show_resources,
)
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.records import record_at
from hotseat.engine.stacks.check import check
from hotseat.engine.views.stack import event_json, stack_view, summary, timestamp
from hotseat.engine.workspace import Workspace
from hotseat.store.lease import is_running
from hotseat.store.model import Event

_FOLLOW_SECONDS = 0.5


@command("list")
def list_stacks(screen: Screen, workspace: Workspace) -> None:
    """List the stacks."""
    stacks = [summary(stack) for stack in workspace.stacks()]
    rows = [
        [
            plain(s["name"]),
            status_text(s["status"]),
            plain(s["cloud"]),
            s["updated_at"] or s["created_at"],
        ]
        for s in stacks
    ]
    if not stacks:
        screen.say("There are no stacks. `hotseat up TEMPLATE` makes one.")
    screen.answer(
        {"stacks": stacks}, lambda: screen.table(["NAME", "STATUS", "CLOUD", "CHANGED"], rows)
    )


@command()
@stack_argument
def show(screen: Screen, workspace: Workspace, name: str) -> None:
    """Show a stack's resources, hosts and outputs.

    \b
      hotseat show shop
      hotseat show shop --json | jq '.resources[] | select(.host)'
    """
    stack = workspace.stack(name)
    document = stack_view(workspace, stack)

    def render() -> None:
        show_heading(screen, document)
        screen.write(styled(f"id {stack.id}, on the cloud {stack.cloud}", dim=True), "")
        show_resources(screen, document)
        show_balancers(screen, document)
        show_outputs(screen, stack, heading=True)

    screen.answer(document, render)


@command()
@stack_argument
@click.argument("output", required=False, shell_complete=complete.outputs)
def outputs(screen: Screen, workspace: Workspace, name: str, output: str | None) -> None:
    """Show a stack's outputs, or one of them bare.

    \b
      hotseat outputs shop
      hotseat outputs shop web_addresses
    """
    stack = workspace.stack(name)
    if output is None:
        document = {"outputs": stack.outputs, "output_errors": stack.output_errors}
        screen.answer(document, lambda: show_outputs(screen, stack))
    elif output in stack.outputs:
        value = stack.outputs[output]
        text = as_text(value)
        screen.answer(
            {"outputs": {output: value}},
            lambda: screen.write(plain(text)) if on_terminal() else screen.write_exactly(text),
        )
    elif output in stack.output_errors:
        raise InvalidInput.because(f"the output {output!r} fails: {stack.output_errors[output]}")
    else:
        hint = did_you_mean(output, stack.outputs)
        raise InvalidInput.because(f"the stack {stack.name} has no output {output!r}", hint=hint)


@command()
@stack_argument
@click.argument("address", required=False, shell_complete=complete.addresses)
@click.option("--tail", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@click.option("--follow", "-f", is_flag=True, help="Go on until the running operation ends.")
def events(
    screen: Screen,
    workspace: Workspace,
    name: str,
    address: str | None,
    tail: int | None,
    follow: bool,
) -> None:
    """Show what has happened to a stack, and why.

    \b
      hotseat events shop --tail 20
      hotseat events shop web/0
    """
    stack, store = workspace.stack(name), workspace.store

    def since(number: int) -> list[Event]:
        found = store.events(stack.id, after=number)
        return [e for e in found if not address or f"{e.address}/".startswith(f"{address}/")]

    def render(found: list[Event]) -> None:
        rows = [
            [
                timestamp(e.time) or "",
                status_text(e.status),
                plain(e.address or stack.name),
                plain(e.reason),
            ]
            for e in found
        ]
        if not screen.as_json:
            screen.table([], rows)

    happened = since(0)[-tail:] if tail else since(0)
    if address and not (happened or follow):
        record_at(stack, store.records(stack.id), address)
    render(happened)
    while follow:
        follow = is_running(store.stack(stack.id) or stack)
        render(new := since(happened[-1].id if happened else 0))
        happened += new
        time.sleep(_FOLLOW_SECONDS * follow)
    screen.answer({"events": [event_json(event) for event in happened]}, lambda: None)


@command("check")
@stack_argument
def check_stack(screen: Screen, workspace: Workspace, name: str) -> None:
    """Find what is gone, changed or moved, and broken rules.

    It changes nothing, and exits with 1 if the cloud differs from the stack.

    \b
      hotseat check shop
    """
    stack = workspace.stack(name)
    found = check(workspace, stack)
    screen.status = Status.FAILED if found.deviations else Status.DONE

    def render() -> None:
        if not found.deviations:
            screen.write(f"{plain(stack.name)} is as it was built, and keeps all its rules.")
            return
        rows = [
            [plain(d.address), styled(d.kind, "red"), plain(d.message)] for d in found.deviations
        ]
        screen.table(["ADDRESS", "DRIFT", "DETAIL"], rows)
        if found.repairs:
            screen.write("", "These moves mend the rules:")
            for move in found.repairs:
                screen.write(plain(f"  {move['server']}: {move['from']} → {move['to']}"))
        flags = "--existing --rebalance" if found.repairs else "--existing"
        screen.write("", f"`hotseat up --stack {plain(stack.name)} {flags}` repairs the stack.")

    drift = [asdict(deviation) for deviation in found.deviations]
    screen.answer({"stack": stack.name, "drift": drift, "repairs": list(found.repairs)}, render)
