"""Copies a home's store into another database."""

from typing import NamedTuple

from hotseat.diagnostics import InvalidInput
from hotseat.engine.home import HomeWorkspace
from hotseat.store.copying import copy_store
from hotseat.store.database import Database
from hotseat.store.lease import StackBusy, is_running


class Copied(NamedTuple):
    target: str
    """The database, without its password."""
    stacks: int
    rows: int


def copy_store_to(workspace: HomeWorkspace, url: str) -> Copied:
    if not workspace.has_store:
        raise InvalidInput.because(f"there is no store in {workspace.home}")
    stacks = workspace.stacks()
    if busy := next(filter(is_running, stacks), None):
        raise StackBusy(busy)
    target = Database(url)
    try:
        return Copied(target.label, len(stacks), copy_store(workspace.store.database, target))
    finally:
        target.close()
