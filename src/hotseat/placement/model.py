"""The question that placement is asked, and the answers that it can give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from hotseat.diagnostics import Location
from hotseat.placement.numa.model import ANY_TIME, Claim, Guest, Topology, Turn

Amounts: TypeAlias = Mapping[str, int]
"""By resource class: `vcpus`, `ram_mb`, `disk_gb`, or one such as `VGPU`. Absent means 0."""


class Level(StrEnum):
    """From the smallest domain up. A host lies in one rack; beyond that, levels may cross."""

    HOST = "host"
    RACK = "rack"
    CLUSTER = "cluster"
    ZONE = "zone"


class Objective(StrEnum):
    PACK = "pack"
    SPREAD = "spread"


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    total: Amounts
    """The raw size, which no single server may exceed."""
    capacity: Amounts
    """The total after overcommit and standby."""
    used: Amounts = field(default_factory=dict)
    """Taken by servers that the problem does not list. Any at all rules out exclusivity."""
    rack: str | None = None
    cluster: str | None = None
    zone: str | None = None
    enabled: bool = True
    topology: Topology | None = None
    """Without it, only the host's totals count."""
    failed: bool = False
    """Whether it is down. Then it is not enabled either."""
    disabled_reason: str | None = None

    def domain(self, level: Level) -> str | None:
        """None where the host has no such domain; a hard rule at that level cannot use it."""
        return self.name if level is Level.HOST else getattr(self, level)


@dataclass(frozen=True, slots=True)
class Pool:
    """A resource that several hosts draw on, such as shared storage. Each counts it in full."""

    resource: str
    hosts: frozenset[str]
    capacity: int
    """Less what servers take that the problem does not list."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The resource that asked for a server or a rule, for explanations."""

    address: str
    location: Location | None = None


FOREIGN = Origin("another project's rule")
"""Of what the one who asks may not be told of. It binds like any other, and no fix changes it."""


@dataclass(frozen=True, slots=True)
class Server:
    key: str
    demand: Amounts
    origin: Origin
    """Servers that one line of a template stands for, such as a group's members, share one."""
    host: str | None = None
    """Set for a server that stands already. It stays there."""
    prefer: str | None = None
    """A host to take if nothing speaks against it."""
    guest: Guest | None = None
    claim: Claim | None = None
    """What a standing server has of its host's cells, where that is known."""
    turn: Turn = ANY_TIME


@dataclass(frozen=True, slots=True, eq=False)
class Together:
    """The servers share one domain."""

    level: Level
    servers: Sequence[str]
    origin: Origin
    soft: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Apart:
    """At most `limit` members in a domain; if soft, as evenly as room allows.

    A member is one server, or several. It counts in each domain that holds one of them.
    """

    level: Level
    members: Sequence[Sequence[str]]
    origin: Origin
    limit: int = 1
    soft: bool = False
    limit_name: str | None = None
    """What the user calls the limit, where they can raise it: `max_server_per_host`."""
    quorum: bool = False
    """Whether the limit is `quorum_limit` of the members, and so falls with their number."""
    partitions: bool = False
    """Whether its members are sets of servers that may each take any number of domains."""


def quorum_limit(members: int) -> int:
    """The most members that can be lost while a majority remains, or 1."""
    return max((members - 1) // 2, 1)


@dataclass(frozen=True, slots=True, eq=False)
class Exclusive:
    """The domains of these servers hold only servers of `Exclusive` rules with the same name."""

    level: Level
    name: str
    servers: Sequence[str]
    origin: Origin


@dataclass(frozen=True, slots=True, eq=False)
class Allowed:
    """The servers stand on these hosts only."""

    hosts: frozenset[str]
    servers: Sequence[str]
    origin: Origin
    reason: str
    """What asks for it, as a phrase: `availability_zone az1`."""


Rule: TypeAlias = Together | Apart | Exclusive | Allowed


@dataclass(frozen=True, slots=True)
class Problem:
    """What standing servers already break or overfill is borne, but never made worse."""

    hosts: Sequence[Host]
    servers: Sequence[Server]
    rules: Sequence[Rule] = ()
    names_hosts: bool = True
    """Whether the fixes of a refusal may name hosts, racks and clusters. Its reason never does."""
    pools: Sequence[Pool] = ()


@dataclass(frozen=True, slots=True)
class Placed:
    hosts: Mapping[str, str]
    """A host for each server that had none."""
    hosts_opened: int = 0
    """How many hosts were empty and are no longer."""
    lower_bound: int = 0
    """No placement opens fewer hosts than this."""
    claims: Mapping[str, Claim] = field(default_factory=dict)
    """What the new servers take of their hosts' cells, if each host boots its own in this order."""


@dataclass(frozen=True, slots=True)
class Infeasible:
    """A proof that there is no placement, cut down to what is in conflict."""

    reason: str
    """One sentence of arithmetic: "4 members need 4 racks; 3 have room"."""
    rules: Sequence[Rule] = ()
    servers: Sequence[Server] = ()
    fixes: Sequence[str] = ()
    """Small changes, each of which was verified by solving again."""
    fewer: Mapping[str, tuple[Origin, int]] = field(default_factory=dict, compare=False)
    """For each fix that is to ask for fewer servers: of whom, and how many may stay."""


@dataclass(frozen=True, slots=True)
class Undecided:
    reason: str


Answer: TypeAlias = Placed | Infeasible | Undecided
