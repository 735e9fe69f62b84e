"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

from hotseat.cli.screen import Screen
from hotseat.engine.workspace import Workspace

F = TypeVar("F", bound=Callable[..., Any])


def command(name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """A command with --json, whose function takes the screen and the workspace first."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def with_context(as_json: bool, **arguments: Any) -> None:
            screen: Screen = click.get_current_context().obj
            screen.as_json = as_json
            with Workspace.from_environment() as workspace:
                function(screen, workspace, **arguments)

        built = click.command(name)(with_context)
        built.params.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        )
        return built

    return decorate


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


def _stack_names(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    with Workspace.from_environment() as workspace:
        return [stack.name for stack in workspace.stacks() if stack.name.startswith(begun)]


stack_argument = click.argument("name", metavar="STACK", shell_complete=_stack_names)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
cloud_option = click.option(
    "--cloud",
    "cloud_name",
    metavar="NAME",
    help="local (the default), openstack (the OS_* variables), or an entry of clouds.yaml.",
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
