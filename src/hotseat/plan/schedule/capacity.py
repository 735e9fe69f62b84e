"""What a cloud has room for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hotseat.clouds.interface import Candidates, Hold, Particulars
from hotseat.inventory.model import Inventory
from hotseat.plan.rules.seats import NamedGroup, Seat


@dataclass(frozen=True, slots=True)
class Capacity:
    """A cloud's hosts and every claim on them, at one moment."""

    inventory: Inventory
    seats: Sequence[Seat] = ()
    """Of all stacks, and of servers that no stack manages."""
    quota_used: Mapping[str, int] = field(default_factory=dict)
    groups: Sequence[NamedGroup] = ()
    generation: int = 0
    """A reservation holds only if no other was made since this one."""
    promised: Sequence[Seat] = ()
    """What the stack that is being planned has reserved and not begun to build."""
    has_duplicates: bool = False
    """Whether a runner that lost its turn has made a server in vain, which is about to go."""
    presumed_quotas: Mapping[str, int] = field(default_factory=dict)
    candidates: Candidates | None = None
    particulars: Mapping[str, Particulars] = field(default_factory=dict)
    """By server id, after a survey of everyone."""
    has_everyone: bool = True
    holds: Mapping[str, Hold] = field(default_factory=dict)
    """By host, those for the exclusivity groups of this store's stacks."""
    site: str = ""


Capacities = Mapping[str | None, Capacity]
"""By region."""
