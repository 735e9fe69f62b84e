"""`hotseat db`."""

import click

from hotseat.cli.options import command
from hotseat.cli.render.screen import Screen, count, plain
from hotseat.diagnostics import InvalidInput
from hotseat.engine.home import HomeWorkspace
from hotseat.store.lease import StackBusy, is_running


@click.group()
def db() -> None:
    """Move the store to PostgreSQL."""


@command()
@click.argument("url")
def copy(screen: Screen, workspace: HomeWorkspace, url: str) -> None:
    """Copy the store into an empty PostgreSQL database.

    The source is left as it is. The copy is encrypted with the same key.

    \b
      hotseat db copy postgresql://hotseat@db.example/hotseat
    """
    from hotseat.store.copying import copy_store
    from hotseat.store.database import Database

    if not workspace.has_store:
        raise InvalidInput.because(f"there is no store in {workspace.home}")
    stacks = workspace.stacks()
    if busy := next((s for s in stacks if is_running(s)), None):
        raise StackBusy(busy)
    target = Database(url)
    try:
        rows = copy_store(workspace.store.database, target)
    finally:
        target.close()
    done = f"Copied {count(len(stacks), 'stack')} to {plain(target.label)}."
    advice = "Set HOTSEAT_DATABASE_URL to use it, and keep the store's key."
    document = {"stack_count": len(stacks), "row_count": rows}
    screen.answer(document, lambda: screen.write(done, advice))


db.add_command(copy)
