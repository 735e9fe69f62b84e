"""What is told of hosts, of the rules that hold on them, and of moves between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from hotseat.placement.model import Answer, Host, Infeasible, Origin, Placed

Verdict = Literal["placed", "infeasible", "undecided"]
EVACUATED, IN_MAINTENANCE = "hotseat evacuate", "hotseat maintain"
"""The reasons that Nova shows for disabled hosts. A maintenance enables only those with its own."""
COMMAND_BEGUN = "hotseat maintain: its command has not succeeded"
"""Replaces `IN_MAINTENANCE` until it has, so that no run enables a half-patched host."""
PER_HOST = 2
"""By default, the most servers that leave or reach one host at a time."""


def verdict_of(answer: Answer) -> Verdict:
    if isinstance(answer, Placed):
        return "placed"
    return "infeasible" if isinstance(answer, Infeasible) else "undecided"


class OriginView(TypedDict):
    """A resource, and where it is written."""

    address: str
    file: str | None
    line: int | None


def origin_view(origin: Origin) -> OriginView:
    at = origin.location
    return {
        "address": origin.address,
        "file": at.file if at else None,
        "line": at.line if at else None,
    }


class RuleView(OriginView):
    asks: str


class Whereabouts(TypedDict):
    rack: str | None
    cluster: str | None
    zone: str | None


def whereabouts_of(host: Host | None) -> Whereabouts:
    if host is None:
        return {"rack": None, "cluster": None, "zone": None}
    return {"rack": host.rack, "cluster": host.cluster, "zone": host.zone}


class Load(TypedDict):
    name: str
    capacity: dict[str, int]
    used: dict[str, int]
    free: dict[str, int]
    server_count: int


class Portion(TypedDict):
    used: int
    capacity: int


class CellView(TypedDict):
    """What servers that are bound to a NUMA cell take of it. Page sizes are in KiB."""

    pinned_cpus: Portion
    shared_cpus: Portion
    ram_mb: Portion
    huge_pages: dict[str, Portion]
    aliases: dict[str, Portion]
    vfs: dict[str, Portion]


class MapHost(Load, Whereabouts):
    """In a refusal, `obstacle` is what keeps the first unplaced server from this host."""

    enabled: bool
    failed: bool
    disabled_reason: str | None
    obstacle: str | None
    cells: list[CellView]


class ServerFacts(TypedDict, total=False):
    """As the cloud has them. `cloud_status` is Nova's, such as ACTIVE."""

    name: str
    project: str
    flavor: str
    ips: list[str]
    cloud_status: str
    is_dead: bool


class MapServer(ServerFacts):
    """Its `mark` is keep, create, update, replace, delete, leave, spare, tried or unplaced.

    `status` is that of its resource, and `cells` are the numbers of those that it is bound to.
    """

    key: str
    group: str | None
    host: NotRequired[str | None]
    demand: dict[str, int]
    mark: str
    address: NotRequired[str]
    status: NotRequired[str]
    id: NotRequired[str]
    stack_id: NotRequired[str]
    cells: NotRequired[list[int]]


class MapRule(RuleView):
    """The like rules of a group's members are one entry, with their `count`."""

    level: str | None
    at_fault: bool
    servers: list[str]
    count: int


class Map(TypedDict):
    """Only an admin's has hosts."""

    hosts: list[MapHost]
    servers: list[MapServer]
    rules: list[MapRule]


class CloudMap(TypedDict):
    """`unseen` is what is left out."""

    map: Map
    unseen: list[str]


class HostUsage(Load, Whereabouts):
    total: dict[str, int]
    enabled: bool
    failed: bool
    disabled_reason: str | None
    servers: list[str]


class DomainUsage(Load):
    total: dict[str, int]
    hosts: list[str]


class WholeCloud(TypedDict):
    """`projects` are those of the servers that no stack has. `unseen` is what is left out."""

    projects: dict[str, str]
    unseen: list[str]


class UsageByLevel(WholeCloud):
    dead: list[str]
    hosts: list[HostUsage]
    racks: list[DomainUsage]
    clusters: list[DomainUsage]
    zones: list[DomainUsage]


class RuledOut(TypedDict):
    reason: str
    rule: str | None
    hosts: list[str]


class HostExplanation(Whereabouts):
    stack: str | None
    address: str
    host: str | None
    demand: dict[str, int]
    why: str
    rules: list[RuleView]
    ruled_out: list[RuledOut]
    alternatives: list[str]


class LostMajority(OriginView):
    size: int
    left: int


class BelowMinimum(TypedDict):
    address: str
    size: int
    left: int
    min_size: int


class LossView(WholeCloud):
    """`status` and what follows say whether the lost servers can be placed again."""

    lose: list[str]
    hosts: list[str]
    servers: dict[str, str | None]
    majorities_lost: list[LostMajority]
    below_min_size: list[BelowMinimum]
    status: Verdict
    placements: dict[str, str]
    reason: str | None
    fixes: list[str]


class WorstLoss(LossView):
    """`undecided` counts the domains of this level for which time ran out."""

    level: str
    undecided: int


class WorstLosses(TypedDict):
    worst: list[WorstLoss]
    unseen: list[str]


MoveView = TypedDict("MoveView", {"step": int, "server": str, "from": str, "to": str, "why": str})


class StuckServer(TypedDict):
    server: str
    host: str | None
    reason: str


class RelocationView(WholeCloud):
    """`moved` counts the moves that have been made."""

    status: Verdict
    moves: list[MoveView]
    fewest: bool
    stuck: list[StuckServer]
    reason: str | None
    conflict: list[str]
    conflict_locations: list[OriginView]
    moved: NotRequired[int]


@dataclass(frozen=True, slots=True)
class MaintenanceOrders:
    places: Sequence[str] = ()
    """Without any, every host."""
    command: str | None = None
    at_once: int | None = None
    per_host: int = PER_HOST
    relaxed: Sequence[str] = ()
    time_limit: float = 20.0
    timeout_minutes: float = 120.0
    restarts: bool = False
    """Whether to forget which hosts an unfinished run has done."""


class WaveView(TypedDict):
    hosts: list[str]
    moves: list[MoveView]


class LeftOut(TypedDict):
    host: str
    reason: str | None
    stuck: list[StuckServer]


class MaintenanceView(WholeCloud):
    """`done` are the hosts that have had their turn, also in an earlier run that began `since`."""

    status: Verdict
    waves: list[WaveView]
    fewest_waves: int
    left_out: list[LeftOut]
    done: list[str]
    since: str | None


class FlavorRoom(TypedDict):
    fits: int
    zones: dict[str, int]


class Stranded(TypedDict):
    """What is `free` on hosts that no flavor fits, for `lack` of one resource."""

    lack: str
    hosts: list[str]
    free: dict[str, int]


class Addition(TypedDict):
    like: str
    count: int


class Survival(TypedDict):
    """Of the loss of any one domain. `add` is None if no more hosts were found to help."""

    level: str
    status: Verdict
    worst: str | None
    reason: str | None
    add: list[Addition] | None


class CapacityView(TypedDict):
    """`demands` say what one server of each flavor takes of its host."""

    flavors: dict[str, FlavorRoom]
    demands: dict[str, dict[str, int]]
    stranded: list[Stranded]
    survival: list[Survival]
    unseen: list[str]


class NamedGroupView(TypedDict):
    """In Valet's words. Only an admin is told of its stack, its servers and their hosts."""

    id: str
    name: str
    type: str
    level: str
    description: str
    members: list[str]
    stack: str | None
    servers: dict[str, str | None]
