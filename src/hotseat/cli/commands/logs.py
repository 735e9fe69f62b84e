"""`hotseat logs`."""

import click

from hotseat.cli.options import address_argument, command, stack_argument
from hotseat.cli.render.screen import Screen, plain, styled
from hotseat.engine.client.protocol import Client


@command()
@stack_argument
@address_argument
@click.option("--tail", type=click.IntRange(min=1), metavar="N", help="Only the newest N lines.")
def logs(screen: Screen, client: Client, name: str, address: str, tail: int | None) -> None:
    """Show what a server has printed, or a balancer has logged.

    For a group or a nested stack, that of everything inside. An embedded server prints only in
    a stack that was built with --run-servers.

    \b
      hotseat logs shop web/0
      hotseat logs shop web --tail 20
    """
    found = client.stacks.logs(name, address)
    lines = {at: text.splitlines()[-(tail or 0) :] for at, text in found.items()}

    def render() -> None:
        for at, its_lines in lines.items():
            source = "" if at == address else styled(f"{at} | ", dim=True)
            for line in its_lines:
                screen.write(source + plain(line.expandtabs()))

    screen.answer({"logs": [{"address": at, "lines": its} for at, its in lines.items()]}, render)
