"""Tries a stack on hosts that need not exist."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hotseat.engine.files import contents_of, read_file_or_url
from hotseat.engine.home import HomeWorkspace
from hotseat.engine.stacks.plan import Proposal, propose, stack_named
from hotseat.placement.model import Objective
from hotseat.plan.goal import Goal
from hotseat.store.model import Options


def place(
    goal: Goal,
    inventory: str | Path,
    *,
    objective: str = Objective.SPREAD,
    time_limit: float = Options().time_limit,
) -> Proposal:
    """Try a new stack on the hosts in an inventory file, with no store and no cloud."""
    with TemporaryDirectory() as home, HomeWorkspace(Path(home)) as nowhere:
        return propose(
            nowhere,
            stack_named(nowhere, "trial"),
            goal,
            fetch=read_file_or_url,
            options=Options(objective=objective, time_limit=time_limit),
            inventory_file=contents_of(Path(inventory)),
        )
