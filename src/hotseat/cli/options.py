"""Arguments and options that several commands share."""

import json
import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from hotseat.cli import complete
from hotseat.cli.connect import connected, named_server, server_option
from hotseat.cli.render.screen import Screen
from hotseat.diagnostics import Diagnostic, Severity
from hotseat.engine.client.protocol import Detached, NotPlaced
from hotseat.engine.home import HomeWorkspace

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[Callable[..., None]], click.Command]


def command(name: str | None = None) -> Decorator:
    """A command with --json and --server, whose function takes the screen and a `Client` first."""

    def run(function: Callable[..., None], ctx: click.Context, arguments: dict[str, Any]) -> None:
        with connected(ctx) as (client, cloud):
            arguments |= {"cloud_name": cloud} if "cloud_name" in arguments else {}
            try:
                function(ctx.obj, client, **arguments)
            except NotPlaced as refusal:
                from hotseat.cli.render.plan import answer_with_plan

                answer_with_plan(ctx.obj, refusal.offer)
            except Detached as detached:
                ctx.obj.advice = str(detached)
                raise

    return _command(name, run, server_option())


def home_command(name: str | None = None, *, warns: bool = True) -> Decorator:
    """One that is about this machine's own home or files, and takes its workspace instead.

    It `warns` if a server is named, which the user might think that it acts on.
    """

    def run(function: Callable[..., None], ctx: click.Context, arguments: dict[str, Any]) -> None:
        if warns and named_server(ctx):
            said = f"`{ctx.command_path}` is about this machine, and not about the server"
            ctx.obj.diagnostics([Diagnostic(Severity.WARNING, said)])
        with HomeWorkspace.from_environment() as workspace:
            function(ctx.obj, workspace, **arguments)

    return _command(name, run, server_option(hidden=True))


def _command(
    name: str | None,
    run: Callable[[Callable[..., None], click.Context, dict[str, Any]], None],
    server: click.Option,
) -> Decorator:
    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def with_context(as_json: bool, server_urls: object, **arguments: Any) -> None:
            ctx = click.get_current_context()
            screen: Screen = ctx.obj
            screen.as_json = as_json or ctx.find_root().params.get("as_json", False)
            _refuse_accidents(ctx)
            run(function, ctx, arguments)

        built = click.command(name)(with_context)
        # `metric push` had a --server of its own first, and tells the two apart itself.
        if not any("--server" in param.opts for param in built.params):
            built.params.append(server)
        built.params.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        )
        return built

    return decorate


def _refuse_accidents(ctx: click.Context) -> None:
    """Values that click lets through, and that nobody means."""
    for param in ctx.command.params:
        value = ctx.params.get(param.name or "")
        if isinstance(value, float) and not math.isfinite(value):
            raise click.BadParameter("it must be a finite number", ctx, param)
        # From an unset shell variable, `--stack ""` would act on the default stack.
        if value == "" and param.name in ("name", "cloud_name"):
            raise click.BadParameter("it is empty", ctx, param)
        try:
            json.dumps(value, ensure_ascii=False, default=str).encode()
        except UnicodeEncodeError:
            raise click.BadParameter("it is not valid UTF-8", ctx, param) from None


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def parameter_pairs(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if not all(pair.partition("=")[0] and "=" in pair for pair in given):
        raise click.BadParameter("each must look like KEY=VALUE")
    return {key: value for key, _, value in (pair.partition("=") for pair in given)}


stack_argument = click.argument("name", metavar="STACK", shell_complete=complete.stacks)
address_argument = click.argument("address", shell_complete=complete.addresses)
places_argument = click.argument(
    "places", nargs=-1, required=True, metavar="PLACE...", shell_complete=complete.places
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
cloud_option = click.option(
    "--cloud",
    "cloud_name",
    metavar="NAME",
    help="local (the default), openstack (the OS_* variables), or an entry of clouds.yaml.",
)
hosts_options = together(
    cloud_option,
    click.option(
        "--inventory",
        type=click.Path(readable=False, path_type=Path),
        metavar="FILE",
        help="Hosts and servers to ask about, in place of a cloud's.",
    ),
)
input_options = together(
    click.option(
        "-e",
        "--environment",
        "environments",
        multiple=True,
        type=click.Path(readable=False),
        metavar="FILE",
        help="An environment file. Later ones win.",
    ),
    click.option(
        "-P",
        "--parameter",
        "parameters",
        multiple=True,
        metavar="KEY=VALUE",
        callback=parameter_pairs,
        help="A parameter's value, taken whole.",
    ),
    cloud_option,
)
