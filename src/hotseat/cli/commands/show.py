"""`hotseat list`, `show`, `outputs`, `events` and `check`."""

import time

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
from hotseat.engine.client.protocol import Client
from hotseat.engine.results.stacks import EventView

_FOLLOW_SECONDS = 0.5


@command("list")
def list_stacks(screen: Screen, client: Client) -> None:
    """List the stacks."""
    stacks = client.stacks.all()
    rows = [
        [
            plain(s["name"]),
            status_text(s["status"]),
            plain(s["cloud"]),
            s["updated_at"] or s["created_at"] or "",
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
def show(screen: Screen, client: Client, name: str) -> None:
    """Show a stack's resources, hosts and outputs.

    \b
      hotseat show shop
      hotseat show shop --json | jq '.resources[] | select(.host)'
    """
    stack = client.stacks.show(name)

    def render() -> None:
        show_heading(screen, stack)
        screen.write(styled(f"id {stack['id']}, on the cloud {stack['cloud']}", dim=True), "")
        show_resources(screen, stack)
        show_balancers(screen, stack)
        show_outputs(screen, stack, heading=True)

    screen.answer(stack, render)


@command()
@stack_argument
@click.argument("output", required=False, shell_complete=complete.outputs)
def outputs(screen: Screen, client: Client, name: str, output: str | None) -> None:
    """Show a stack's outputs, or one of them bare.

    \b
      hotseat outputs shop
      hotseat outputs shop web_addresses
    """
    stack = client.stacks.outputs(name)
    values, errors = stack["outputs"], stack["output_errors"]
    if output is None:
        document = {"outputs": values, "output_errors": errors}
        screen.answer(document, lambda: show_outputs(screen, stack))
    elif output in values:
        text = as_text(values[output])
        screen.answer(
            {"outputs": {output: values[output]}},
            lambda: screen.write(plain(text)) if on_terminal() else screen.write_exactly(text),
        )
    elif output in errors:
        raise InvalidInput.because(f"the output {output!r} fails: {errors[output]}")
    else:
        hint = did_you_mean(output, values)
        raise InvalidInput.because(f"the stack {stack['name']} has no output {output!r}", hint=hint)


@command()
@stack_argument
@click.argument("address", required=False, shell_complete=complete.addresses)
@click.option("--tail", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@click.option("--follow", "-f", is_flag=True, help="Go on until the running operation ends.")
def events(
    screen: Screen,
    client: Client,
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
    page = client.stacks.events(name)
    stack = page["stack"]

    def wanted(found: list[EventView]) -> list[EventView]:
        return [e for e in found if not address or f"{e['address']}/".startswith(f"{address}/")]

    def render(found: list[EventView]) -> None:
        rows = [
            [
                e["time"] or "",
                status_text(e["status"]),
                plain(e["address"] or stack["name"]),
                plain(e["reason"]),
            ]
            for e in found
        ]
        if not screen.as_json:
            screen.table([], rows)

    happened = wanted(page["events"])[-(tail or 0) :]
    if (
        address
        and not (happened or follow)
        and address not in (known := client.stacks.addresses(name))
    ):
        message = f"the stack {stack['name']} has no resource {address!r}"
        raise InvalidInput.because(message, hint=did_you_mean(address, known))
    render(happened)
    while follow and page["running"]:
        time.sleep(_FOLLOW_SECONDS)
        page = client.stacks.events(stack["id"], happened[-1]["id"] if happened else 0)
        render(new := wanted(page["events"]))
        happened += new
    screen.answer({"events": happened}, lambda: None)


@command("check")
@stack_argument
def check_stack(screen: Screen, client: Client, name: str) -> None:
    """Find what is gone, changed or moved, and broken rules.

    It changes nothing, and exits with 1 if the cloud differs from the stack.

    \b
      hotseat check shop
    """
    found = client.stacks.check(name)
    stack, drift, repairs = plain(found["stack"]), found["drift"], found["repairs"]
    screen.status = Status.FAILED if drift else Status.DONE

    def render() -> None:
        if not drift:
            screen.write(f"{stack} is as it was built, and keeps all its rules.")
            return
        rows = [[plain(d["address"]), styled(d["kind"], "red"), plain(d["message"])] for d in drift]
        screen.table(["ADDRESS", "DRIFT", "DETAIL"], rows)
        if repairs:
            screen.write("", "These moves mend the rules:")
            for move in repairs:
                screen.write(plain(f"  {move['server']}: {move['from']} → {move['to']}"))
        flags = "--existing --rebalance" if repairs else "--existing"
        addresses = client.stacks.addresses(name) if repairs else ()
        if any(move["server"] not in addresses for move in repairs):
            screen.write("", "`hotseat rebalance --rules-only` makes these moves.")
        elif any(one["kind"] != "unheld" for one in drift):
            screen.write("", f"`hotseat up --stack {stack} {flags}` repairs the stack.")

    screen.answer(found, render)
