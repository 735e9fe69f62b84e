"""What is told of hosts, of the rules that hold on them, and of moves between them."""

from typing import Literal, NotRequired, TypedDict

from hotseat.placement.model import Answer, Host, Infeasible, Origin, Placed

Verdict = Literal["placed", "infeasible", "undecided"]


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


class MapHost(Load, Whereabouts):
    """In a refusal, `obstacle` is what keeps the first unplaced server from this host."""

    enabled: bool
    obstacle: str | None


class MapServer(TypedDict):
    """Its `mark` is keep, create, update, replace, delete, leave, spare, tried or unplaced."""

    key: str
    group: str | None
    host: NotRequired[str | None]
    demand: dict[str, int]
    mark: str
    address: NotRequired[str]
    status: NotRequired[str]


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


class HostUsage(Load, Whereabouts):
    total: dict[str, int]
    enabled: bool
    servers: list[str]


class DomainUsage(Load):
    total: dict[str, int]
    hosts: list[str]


class UsageByLevel(TypedDict):
    hosts: list[HostUsage]
    racks: list[DomainUsage]
    clusters: list[DomainUsage]
    zones: list[DomainUsage]


class RuledOut(TypedDict):
    reason: str
    rule: str | None
    hosts: list[str]


class HostExplanation(Whereabouts):
    stack: str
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


class LossView(TypedDict):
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


MoveView = TypedDict("MoveView", {"step": int, "server": str, "from": str, "to": str, "why": str})


class StuckServer(TypedDict):
    server: str
    host: str | None
    reason: str


class RelocationView(TypedDict):
    """`moved` counts the moves that have been made."""

    status: Verdict
    moves: list[MoveView]
    fewest: bool
    stuck: list[StuckServer]
    reason: str | None
    conflict: list[str]
    conflict_locations: list[OriginView]
    moved: NotRequired[int]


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
