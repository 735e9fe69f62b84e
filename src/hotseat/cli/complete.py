"""What the shell offers for an argument. Nothing here asks a real cloud."""

import re
from collections.abc import Callable, Iterable
from functools import wraps

import click

from hotseat.cli.render.screen import plain
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client.local import LocalClient
from hotseat.engine.home import HomeWorkspace
from hotseat.store.model import LOCAL

Suggester = Callable[[click.Context, click.Parameter, str], list[str]]
_BARE_WORD = re.compile(r"(?!-)(?:[\w./+-]|[^\x00-\x7f])+")


def _is_bare_word(name: str) -> bool:
    """click's scripts split, expand or insert unquoted any other name, each shell in its way."""
    return bool(_BARE_WORD.fullmatch(name)) and name.isprintable() and plain(name) == name


def _suggester(choices: Callable[[HomeWorkspace, click.Context], Iterable[str]]) -> Suggester:
    @wraps(choices)
    def suggest(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
        # A complaint would land in the middle of the line; the command will make it.
        try:
            with HomeWorkspace.from_environment() as workspace:
                matches = {one for one in choices(workspace, ctx) if one.startswith(begun)}
                return sorted(filter(_is_bare_word, matches))
        except (InvalidInput, CannotProceed, CloudError, OSError):
            return []

    return suggest


@_suggester
def stacks(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return [stack.name for stack in workspace.stacks()]


@_suggester
def addresses(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return LocalClient(workspace).stacks.addresses(ctx.params.get("name") or "")


@_suggester
def scaling_groups(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    stack = ctx.params.get("name") or ""
    return LocalClient(workspace).stacks.addresses(stack, only_scaling_groups=True)


@_suggester
def outputs(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return workspace.stack(ctx.params.get("name") or "").outputs


@_suggester
def places(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    if ctx.params.get("cloud_name") not in (None, LOCAL):
        return []
    hosts = workspace.local_cloud().inventory().hosts
    return filter(None, (at for h in hosts for at in (h.name, h.rack, h.cluster, h.zone)))
