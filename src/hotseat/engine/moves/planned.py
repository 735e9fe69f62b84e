"""Moves and maintenances as they were shown: all that it takes to carry them out, in any process.

Each move is verified again before it is made.
"""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hotseat.engine.results.hosts import MaintenanceOrders, MaintenanceView, RelocationView

_RETRY_SECONDS = 24 * 3600
"""For so long after a round has left hosts out, the same command is for those alone."""


@dataclass(frozen=True, slots=True)
class PlannedMoves:
    view: RelocationView
    emptied: Sequence[str]
    relaxed: Sequence[str]


@dataclass(slots=True)
class Round:
    """One pass over some hosts, which may take several runs."""

    hosts: list[str]
    """Empty for the whole cloud."""
    command: str | None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    since: float | None = None
    ended: float | None = None
    done: list[str] = field(default_factory=list)

    @property
    def purpose(self) -> tuple[list[str], bool]:
        """A round without a command patches nothing, and so never stands for one that does."""
        return self.hosts, self.command is None

    @property
    def is_over(self) -> bool:
        return self.ended is not None and time.time() > self.ended + _RETRY_SECONDS


@dataclass(frozen=True, slots=True)
class PlannedMaintenance:
    view: MaintenanceView
    orders: MaintenanceOrders
    round: Round
    site: str
    """A short digest, which tells this cloud's hosts from another's."""


@dataclass(frozen=True, slots=True)
class CommandState:
    log: str
    status: int | None = None
    """None while it runs."""
    last_words: str = ""
    is_inherited: bool = False


HostCommands = Callable[[Sequence[str]], Mapping[str, CommandState]]
"""Told again and again which hosts await their command, it says how far each that has begun is.

It raises Stopped, also when it is told of no host, if nobody is there to run a command.
"""
