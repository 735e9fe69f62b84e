"""The `hotseat` command. A subcommand's module is imported only when it runs."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from hotseat.cli.render.screen import Screen
from hotseat.diagnostics import InvalidInput, did_you_mean

SECTIONS = {
    "Templates": {"validate": "validate", "types": "types"},
    "Building": {"plan": "up", "up": "up", "down": "up", "recover": "recover"},
    "Looking": dict.fromkeys(("list", "show", "outputs", "events", "check"), "show"),
    "Operating": dict.fromkeys(
        ("scale", "signal", "cancel", "hook", "mark-unhealthy", "rename", "suspend", "resume"),
        "operate",
    ),
    "Placement": {
        "explain": "explain",
        "what-if": "explain",
        "evacuate": "migrate",
        "rebalance": "migrate",
        "maintain": "maintain",
        "capacity": "capacity",
        "groups": "groups",
    },
    "Clouds": {
        "doctor": "doctor",
        "cloud": "cloud",
        "inventory": "inventory",
    },
    "From Heat": {"import": "import_", "let-go": "import_", "hand-back": "import_"},
    "Guests and alarms": {"logs": "logs", "metric": "metric"},
    "Service": {"serve": "serve", "worker": "worker", "db": "db", "ui": "ui"},
    "Shell": {"completion": "completion"},
}
"""For each command, the module of `commands` in which it stands."""
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
_ELSEWHERE = {
    **dict.fromkeys(("apply", "create", "deploy", "update"), "up"),
    **dict.fromkeys(("delete", "destroy"), "down"),
    "status": "show",
}
"""Other tools' words for a command."""
_SERVER_HELP = "Have this `hotseat serve` do the work. By default, HOTSEAT_SERVER."


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"hotseat.cli.commands.{_MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (args[0] in _MODULES or args[0].startswith("-") or ctx.resilient_parsing):
            meant = _ELSEWHERE.get(args[0])
            hint = f"did you mean {meant!r}?" if meant else did_you_mean(args[0], _MODULES)
            message = f"there is no command {args[0]!r}"
            raise InvalidInput.because(message, hint=hint or "see `hotseat --help`")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(14), c.get_short_help_str(62)) for n, c in commands if c]
                )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hotseat", message="hotseat %(version)s")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, also on failure.")
@click.option("--server", "server_urls", metavar="URL", multiple=True, help=_SERVER_HELP)
def hotseat(as_json: bool, server_urls: tuple[str, ...]) -> None:
    """Run Heat templates unchanged: place the whole stack first, then build it.

    \b
      hotseat plan shop.yaml       what would change, and where each server would go
      hotseat up shop.yaml         build it, or bring it up to date
      hotseat cloud map            racks and hosts, with what stands on them
      hotseat down shop            delete it

    Stacks are built on the embedded cloud unless --cloud says otherwise. Exit status: 0 done,
    1 failed, 2 invalid input, 3 cannot be placed, 4 undecided in time.
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command, and give its exit status."""
    from hotseat.cli.errors import report_failure

    screen = Screen(as_json="--json" in arguments)
    try:
        hotseat.main(arguments, "hotseat", standalone_mode=False, obj=screen)
    except (Exception, KeyboardInterrupt) as error:
        if (status := report_failure(screen, error)) is None:
            raise
        return status
    return screen.finish()


def main() -> None:
    # A large stack is millions of small objects without cycles; collecting often only costs time.
    gc.set_threshold(1_000_000, 30, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
