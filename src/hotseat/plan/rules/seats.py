"""A seat is one server's claim on a host, with the rules that bind it.

Seats are stored, so the rules of every stack can be kept without expanding its templates.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import assert_never

from hotseat.address import Address
from hotseat.inventory.conditions import Condition, Conditions
from hotseat.inventory.matching import hosts_in_zone
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profile
from hotseat.placement.model import (
    FOREIGN,
    Allowed,
    Amounts,
    Apart,
    Exclusive,
    Level,
    Origin,
    Problem,
    Rule,
    Server,
    Together,
    quorum_limit,
)
from hotseat.placement.numa.model import ANY_TIME, Claim, Guest, Turn
from hotseat.resources.seating import Policy

GROUPS_PER_PROJECT = 1000
DESCRIPTION_CHARACTERS = 1000
"""Of named groups, which every plan on their cloud reads."""


@dataclass(frozen=True, slots=True)
class GroupRule:
    """A group and its rule. Seats whose rules have the same key are in one group."""

    key: str
    policy: Policy | None
    """None where all that is known of a server is that it is in this Nova group."""
    level: Level = Level.HOST
    limit: int = 1
    name: str | None = None
    by_nova: bool = False
    origin: Origin = field(default=Origin(""), compare=False)

    @property
    def is_soft(self) -> bool:
        return self.policy is not None and self.policy.is_soft

    @property
    def tenant(self) -> tuple[str, str]:
        """Of a named group: its project and name. Groups with both alike may share hosts."""
        project_id, _, _, name = self.key.split("/", 3)
        return project_id, name


@dataclass(frozen=True, slots=True)
class Membership:
    group_rule: GroupRule
    member: str
    """Servers with the same member count as one."""


@dataclass(frozen=True, slots=True)
class Restriction:
    """Which hosts a template lets a server have: a zone, or a list."""

    reason: str
    zone: str | None = None
    only: tuple[str, ...] | None = None
    never: tuple[str, ...] = ()

    def hosts(self, inventory: Inventory) -> frozenset[str]:
        allowed = frozenset(host.name for host in inventory.hosts).difference(self.never)
        if self.zone is not None:
            allowed &= hosts_in_zone(inventory, self.zone) or frozenset()
        return allowed if self.only is None else allowed.intersection(self.only)


class Role(StrEnum):
    SERVER = "server"
    """Of a stack's server. It lapses once that server is gone from the cloud."""
    HOLD = "hold"
    """Keeps room for a server that is about to move there."""
    BOOKING = "booking"
    """Holds whether or not its server has been booted, as Valet's plans do."""
    UNMANAGED = "unmanaged"
    """Of a server that no stack has. It is found by a survey, and never stored."""


@dataclass(slots=True, eq=False)
class Seat:
    token: str
    """That of the server's record."""
    stack_id: str | None
    """None for a server that no stack manages."""
    address: Address
    demand: Amounts
    origin: Origin
    host: str | None = None
    memberships: tuple[Membership, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    key: str = ""
    """What placement calls it, and messages too: the address, qualified where that is needed."""
    server_id: str | None = None
    """Known once the cloud has been surveyed."""
    reserved_host: str | None = None
    """Set where the server is no longer on the host that was reserved for it."""
    prefer: str | None = None
    role: Role = Role.SERVER
    holds_for: str | None = None
    """For a hold: the token of the seat of the server that moves."""
    step: int = 0
    """For a hold: the step of the migration in which that server moves."""
    profile: Profile | None = None
    """None where it is not known, or may not be told of."""
    guest: Guest | None = None
    claim: Claim | None = None
    site: str | None = None
    """If it is not given, that of its stack."""

    # These hold for one plan, and are not stored.

    unmodelled: tuple[str, ...] = ()
    """What it asks of a host that no inventory can say."""
    conditions: tuple[Condition, ...] = ()
    turn: Turn = ANY_TIME
    is_pinned: bool = True
    """If not, Nova's scheduler chooses its host, and `host` only keeps room for it."""


@dataclass(frozen=True, slots=True)
class NamedGroup:
    """A rule that servers of any stack can join by name."""

    id: str
    project_id: str
    name: str
    policy: Policy
    level: Level
    description: str = ""
    projects: Sequence[str] = ()
    """Other projects that may use it."""
    stack_id: str | None = None
    """The stack that declares it, if one does."""
    by_admin: bool = False
    """Whether an admin made it, or last said which projects may use it."""

    @property
    def is_granted(self) -> bool:
        # Only the operator works in the project `local`, and did before this was recorded.
        return self.by_admin or self.project_id == "local"

    @property
    def key(self) -> str:
        """That of its servers' rules, which `GroupRule.tenant` reads."""
        return f"{self.project_id}/{self.policy}/{self.level}/{self.name}"


def problem_of(
    inventory: Inventory,
    seats: Iterable[Seat],
    leaving: Iterable[Seat] = (),
    *,
    expected: Iterable[Seat] = (),
    beside: bool = False,
    presuming: bool = False,
) -> Problem:
    """Seats without a host are to be placed.

    Servers that are `leaving` still take room and still count for hard rules. With `beside`, one
    counts as the same member as its successor, which must then stand in the same domain; Nova's
    own groups make no such allowance. Those `expected` later only count toward a quorum's size.
    `presuming` also keeps servers to what Nova may ask of them, unless their hosts show otherwise.
    """
    staying, going = list(seats), list(leaving)
    servers = [
        Server(s.key, s.demand, s.origin, s.host, s.prefer, s.guest, s.claim, s.turn)
        for s in (*staying, *going)
    ]
    groups: dict[str, _Group] = defaultdict(_Group)
    restricted: dict[tuple[Restriction | Condition, Origin], list[str]] = defaultdict(list)
    conditions = Conditions(inventory)
    for seat in staying:
        for membership in seat.memberships:
            groups[membership.group_rule.key].join(membership, seat)
        for restriction in seat.restrictions:
            restricted[restriction, seat.origin].append(seat.key)
        for condition in seat.conditions:
            restricted[condition, seat.origin].append(seat.key)
        for condition in conditions.of(seat.profile) if seat.profile else ():
            if not condition.presumes or (presuming and seat.host in condition.hosts):
                restricted[condition, seat.origin].append(seat.key)
    for seat in going:
        for membership in seat.memberships:
            groups[membership.group_rule.key].linger(membership, seat, beside)
    for seat in expected:
        for membership in seat.memberships:
            if membership.group_rule.policy is Policy.QUORUM_DIVERSITY:
                groups[membership.group_rule.key].expected.add(membership.member)
    tenants = _tenant_names(group.group_rule for group in groups.values() if group.group_rule)
    rules = [rule for group in groups.values() for rule in group.rules(tenants)]
    allowed = {
        r: r.hosts if isinstance(r, Condition) else r.hosts(inventory)
        for r in dict.fromkeys(r for r, _ in restricted)
    }
    rules += [
        Allowed(allowed[r], keys, origin, r.reason) for (r, origin), keys in restricted.items()
    ]
    return Problem(inventory.hosts, servers, rules, pools=inventory.pools)


def _tenant_names(group_rules: Iterable[GroupRule]) -> dict[tuple[str, str], str]:
    """A different name for each tenant, which tells of no project and of no foreign group."""
    names: dict[tuple[str, str], str] = {}
    namesakes = Counter[str]()
    exclusive = (
        group_rule for group_rule in group_rules if group_rule.policy is Policy.EXCLUSIVITY
    )
    for group_rule in sorted(exclusive, key=lambda group_rule: group_rule.origin == FOREIGN):
        if group_rule.tenant not in names:
            name = "another project" if group_rule.origin == FOREIGN else group_rule.tenant[1]
            namesakes[name] += 1
            names[group_rule.tenant] = (
                name if namesakes[name] == 1 else f"{name} ({namesakes[name]})"
            )
    return names


class _Group:
    def __init__(self) -> None:
        self.group_rule: GroupRule | None = None
        self.members: dict[str, list[str]] = {}
        self.lingering: list[str] = []
        self.succeeded: dict[str, list[str]] = {}
        self.expected: set[str] = set()

    def join(self, membership: Membership, seat: Seat) -> None:
        self._learn(membership.group_rule)
        self.members.setdefault(membership.member, []).append(seat.key)

    def linger(self, membership: Membership, seat: Seat, beside: bool) -> None:
        self._learn(membership.group_rule)
        if membership.group_rule.policy is Policy.PARTITION:
            self.members.setdefault(membership.member, []).append(seat.key)
        elif beside and not membership.group_rule.by_nova and membership.member in self.members:
            self.succeeded.setdefault(membership.member, []).append(seat.key)
        else:
            self.lingering.append(seat.key)

    def _learn(self, group_rule: GroupRule) -> None:
        """Of its servers' rules, keep the first that says the rule and may be told of."""
        known = self.group_rule
        if known is None or known.policy is None or (group_rule.policy and known.origin == FOREIGN):
            self.group_rule = group_rule

    def rules(self, tenants: Mapping[tuple[str, str], str]) -> Iterator[Rule]:
        group_rule = self.group_rule
        if group_rule is None or group_rule.policy is None:
            return
        level, origin = group_rule.level, group_rule.origin
        members = list(self.members.values())
        servers = [key for member in members for key in member]
        match group_rule.policy:
            case Policy.AFFINITY:
                yield Together(
                    level, servers + (self.lingering if group_rule.by_nova else []), origin
                )
            case Policy.SOFT_AFFINITY:
                yield Together(level, servers, origin, soft=True)
            case Policy.SPREAD:
                yield Apart(level, members, origin, soft=True)
            case Policy.EXCLUSIVITY:
                going = [key for keys in self.succeeded.values() for key in keys]
                yield Exclusive(
                    level, tenants[group_rule.tenant], servers + self.lingering + going, origin
                )
            case Policy.PARTITION:
                yield Apart(level, members, origin, partitions=True)
            case Policy.DIVERSITY | Policy.QUORUM_DIVERSITY:
                yield from self._apart(group_rule)
            case _:
                assert_never(group_rule.policy)

    def _apart(self, group_rule: GroupRule) -> Iterator[Rule]:
        limit = group_rule.limit
        if quorum := group_rule.policy is Policy.QUORUM_DIVERSITY:
            limit = quorum_limit(len(self.expected.union(self.members)))
        members = [keys + self.succeeded.get(name, []) for name, keys in self.members.items()]
        members += [[key] for key in self.lingering]
        limit_name = "max_server_per_host" if group_rule.by_nova else None
        yield Apart(
            group_rule.level,
            members,
            group_rule.origin,
            limit,
            limit_name=limit_name,
            quorum=quorum,
        )
        for name, keys in self.succeeded.items():
            yield Together(group_rule.level, self.members[name] + keys, group_rule.origin)


def spread_domains(
    inventory: Inventory, seats: Iterable[Seat]
) -> Mapping[Seat, list[tuple[str, str | None]]]:
    """For each seat in a `spread` rule: the rule, and the domain in which it counts."""
    hosts = {host.name: host for host in inventory.hosts}
    found = {
        seat: [
            (
                m.group_rule.key,
                hosts[seat.host].domain(m.group_rule.level) if seat.host in hosts else None,
            )
            for m in seat.memberships
            if m.group_rule.policy is Policy.SPREAD
        ]
        for seat in seats
        if seat.memberships
    }
    return {seat: domains for seat, domains in found.items() if domains}
