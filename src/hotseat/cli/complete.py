"""What the shell offers for an argument. Nothing here asks a real cloud."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

import click

from hotseat.cli.connect import connected
from hotseat.cli.render.screen import plain
from hotseat.clouds.interface import CloudError
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.client.protocol import Client

Suggester = Callable[[click.Context, click.Parameter, str], list[str]]
_BARE_WORD = re.compile(r"(?!-)(?:[\w./+-]|[^\x00-\x7f])+")


def _is_bare_word(name: str) -> bool:
    """click's scripts split, expand or insert unquoted any other name, each shell in its way."""
    return bool(_BARE_WORD.fullmatch(name)) and name.isprintable() and plain(name) == name


def _suggester(choices: Callable[[Client, Mapping[str, Any]], Iterable[str]]) -> Suggester:
    @wraps(choices)
    def suggest(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
        # A complaint would land in the middle of the line; the command will make it.
        try:
            with connected(ctx) as (client, cloud):
                found = choices(client, ctx.params | {"cloud_name": cloud})
                return sorted(
                    filter(_is_bare_word, {one for one in found if one.startswith(begun)})
                )
        except (InvalidInput, CannotProceed, CloudError, OSError):
            return []

    return suggest


@_suggester
def stacks(client: Client, given: Mapping[str, Any]) -> Iterable[str]:
    return [stack["name"] for stack in client.stacks.all()]


@_suggester
def addresses(client: Client, given: Mapping[str, Any]) -> Iterable[str]:
    return client.stacks.addresses(given.get("name") or "")


@_suggester
def scaling_groups(client: Client, given: Mapping[str, Any]) -> Iterable[str]:
    return client.stacks.addresses(given.get("name") or "", only_scaling_groups=True)


@_suggester
def outputs(client: Client, given: Mapping[str, Any]) -> Iterable[str]:
    return client.stacks.outputs(given.get("name") or "")["outputs"]


@_suggester
def places(client: Client, given: Mapping[str, Any]) -> Iterable[str]:
    return client.hosts.places(given["cloud_name"])
