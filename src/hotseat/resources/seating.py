"""What servers and groups of servers ask of placement, in the template's own terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from hotseat.placement.model import Level
from hotseat.template.values import Value


class Policy(StrEnum):
    AFFINITY = "affinity"
    DIVERSITY = "diversity"
    QUORUM_DIVERSITY = "quorum-diversity"
    EXCLUSIVITY = "exclusivity"
    SPREAD = "spread"
    PARTITION = "partition"
    SOFT_AFFINITY = "soft-affinity"

    @property
    def is_soft(self) -> bool:
        return self in (Policy.SPREAD, Policy.SOFT_AFFINITY)

    @property
    def nova_name(self) -> str:
        """The policy of the server group that keeps it among hosts. Exclusivity has none."""
        kin = Policy.DIVERSITY if self in (Policy.QUORUM_DIVERSITY, Policy.PARTITION) else self
        return {policy: name for name, policy in NOVA_POLICIES.items()}[kin]


NOVA_POLICIES = {
    "affinity": Policy.AFFINITY,
    "anti-affinity": Policy.DIVERSITY,
    "soft-affinity": Policy.SOFT_AFFINITY,
    "soft-anti-affinity": Policy.SPREAD,
}


@dataclass(frozen=True, slots=True)
class SeatRequest:
    """A reference here is a name, an id, or an unknown id."""

    flavor: Value
    boots_from_volume: bool = False
    availability_zone: Value = None
    """A zone, or `zone:host`."""
    server_group: Value = None
    same_host: Sequence[Value] = ()
    different_host: Sequence[Value] = ()
    locations: Sequence[Value] = ()
    named_groups: Sequence[Value] = ()
    image: Value = None
    devices: Sequence[Mapping[str, Value]] = ()
    """As in a server's `block_device_mapping_v2`, each with its `boot_index`."""
    interfaces: Sequence[Mapping[str, Value]] = ()
    """As in a server's `networks`."""


@dataclass(frozen=True, slots=True)
class GroupSpec:
    policy: Policy | None
    """None where this only adds `members` to the named group `joins`."""
    level: Level = Level.HOST
    limit: int = 1
    name: str | None = None
    """Groups of one project with the same name, policy and level are one, across stacks."""
    members: Sequence[Value] = ()
    entries: Sequence[int] = ()
    """For each member, the position of the entry that lists it. An entry may be a list."""
    joins: Value = None
    by_nova: bool = False
    """A Nova server group, which servers join by a hint and the cloud itself enforces."""
    declared: bool = False
    """A named group that other stacks can look up and join, with these two besides."""
    description: str = ""
    projects: Sequence[str] = ()
