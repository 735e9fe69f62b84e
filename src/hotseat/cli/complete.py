"""What the shell offers for an argument. Nothing here asks a real cloud."""

import re
from collections.abc import Callable, Iterable
from functools import wraps

import click

from hotseat.cli.render.screen import plain
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.home import HomeWorkspace
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.container import ScalingGroup
from hotseat.resources.record import Record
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


def _records(workspace: HomeWorkspace, ctx: click.Context) -> list[Record]:
    stack = workspace.stack(ctx.params.get("name") or "")
    return [record for record in workspace.store.records(stack.id) if not record.retired]


@_suggester
def stacks(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return [stack.name for stack in workspace.stacks()]


@_suggester
def addresses(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return [record.address for record in _records(workspace, ctx)]


@_suggester
def scaling_groups(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return [r.address for r in _records(workspace, ctx) if isinstance(type_of(r), ScalingGroup)]


@_suggester
def outputs(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    return workspace.stack(ctx.params.get("name") or "").outputs


@_suggester
def places(workspace: HomeWorkspace, ctx: click.Context) -> Iterable[str]:
    if ctx.params.get("cloud_name") not in (None, LOCAL):
        return []
    hosts = workspace.local_cloud().inventory().hosts
    return filter(None, (at for h in hosts for at in (h.name, h.rack, h.cluster, h.zone)))
