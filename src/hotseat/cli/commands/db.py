"""`hotseat db`."""

import click

from hotseat.cli.options import home_command
from hotseat.cli.render.screen import Screen, count, plain
from hotseat.engine.home import HomeWorkspace


@click.group()
def db() -> None:
    """Move the store to PostgreSQL."""


@home_command()
@click.argument("url")
def copy(screen: Screen, workspace: HomeWorkspace, url: str) -> None:
    """Copy the store into an empty PostgreSQL database.

    The source is left as it is. The copy is encrypted with the same key.

    \b
      hotseat db copy postgresql://hotseat@db.example/hotseat
    """
    from hotseat.engine.copy_store import copy_store_to

    copied = copy_store_to(workspace, url)
    done = f"Copied {count(copied.stacks, 'stack')} to {plain(copied.target)}."
    advice = "Set HOTSEAT_DATABASE_URL to use it, and keep the store's key."
    document = {"stack_count": copied.stacks, "row_count": copied.rows}
    screen.answer(document, lambda: screen.write(done, advice))


db.add_command(copy)
