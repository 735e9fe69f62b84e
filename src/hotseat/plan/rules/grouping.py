"""Puts servers into the groups that a template names: Nova's, Valet's and those of hints."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hotseat.address import Address
from hotseat.budget import OverBudget
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Location, Problems, did_you_mean
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Level, Origin
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.graph import Action, Node
from hotseat.plan.rules.permissions import (
    refuse_sharing,
    refuse_ungranted,
)
from hotseat.plan.rules.seats import (
    DESCRIPTION_CHARACTERS,
    GROUPS_PER_PROJECT,
    GroupRule,
    Membership,
    NamedGroup,
    Restriction,
    Seat,
)
from hotseat.resources.container import Container
from hotseat.resources.record import id_from
from hotseat.resources.seating import NOVA_POLICIES, GroupSpec, Policy, SeatRequest
from hotseat.template.values import Unknown, Value, is_known

_HEIGHT = {level: height for height, level in enumerate(Level)}
TOGETHER = (Policy.AFFINITY, Policy.SOFT_AFFINITY)


@dataclass(frozen=True, slots=True)
class OtherStacks:
    """What a stack's rules can refer to beyond the stack."""

    groups: Sequence[NamedGroup] | None = None
    """None where they cannot be looked up, so that any name is taken on trust."""
    host_of: Callable[[str], str | None] | None = None
    """Of a server, by its id."""
    site: str | None = None
    """Where they stand."""


class Grouping:
    """Gives one region's seats their memberships, and finds the `declared` named groups."""

    def __init__(
        self,
        seats: Mapping[Node, Seat],
        groupings: Mapping[Node, GroupSpec],
        lookups: StackLookups,
        inventory: Inventory,
        stack_id: str,
        project_id: str,
        other_stacks: OtherStacks,
        problems: Problems,
    ) -> None:
        self._seats, self._groupings, self._lookups = seats, groupings, lookups
        self._stack_id, self._project_id, self._other_stacks = stack_id, project_id, other_stacks
        self._inventory, self._problems, self._rights = inventory, problems, lookups.catalog.rights
        self.declared: list[NamedGroup] = []
        self._group_rules: dict[Node, GroupRule] = {}
        self._joined: dict[Node, dict[str, Membership]] = defaultdict(dict)

    def join_all(self, requests: Mapping[Node, SeatRequest]) -> None:
        # Declarations first, since a rule may go by the name of one.
        for node, grouping in sorted(self._groupings.items(), key=lambda one: not one[1].declared):
            if grouping.policy:
                self._group_rules[node] = self._group_rule(node, grouping, grouping.policy)
        for node, request in requests.items():
            self._join_by_hints(node, request)
        self._assign_all()
        for node, seat in self._seats.items():
            seat.memberships = tuple(self._joined[node].values()) if node in self._joined else ()
            self._check_exclusivity(node, seat)

    def _group_rule(self, node: Node, grouping: GroupSpec, policy: Policy) -> GroupRule:
        planned, level = node.planned, grouping.level
        origin = Origin(node.address, node.source.location)
        self._require_level(level, "the rule", node.source.locate(["level"]))
        if grouping.by_nova:
            key = planned.physical_id if isinstance(planned.physical_id, str) else planned.token
            return GroupRule(key, policy, level, grouping.limit, by_nova=True, origin=origin)
        if grouping.name is None:
            return GroupRule(f"{self._stack_id}/{node.address}", policy, level, origin=origin)
        group = NamedGroup(
            id_from(planned.token),
            self._project_id,
            grouping.name,
            policy,
            level,
            grouping.description,
            tuple(grouping.projects),
            self._stack_id,
            by_admin=self._rights.is_admin,
        )
        if grouping.declared:
            group = group if self._rights.is_admin else self._as_it_stands(group, node)
            self._refuse_past_limits(group, node)
            for other in (*self._others(), *self.declared):
                if (other.project_id, other.name) == (group.project_id, group.name):
                    message = f"there is already a group named {group.name!r}"
                    self._problems.error(node.source.locate(["name"]), message)
            self.declared.append(group)
        elif policy is Policy.EXCLUSIVITY:
            rule = group.name, policy, level
            granted = (g for g in self._usable() if g.is_granted)
            group = next((g for g in granted if (g.name, g.policy, g.level) == rule), group)
        return self._joining(group, node)

    def _refuse_past_limits(self, group: NamedGroup, node: Node) -> None:
        if node.action is Action.KEEP:
            return
        if len(str(group.description)) > DESCRIPTION_CHARACTERS:
            message = f"a description has at most {DESCRIPTION_CHARACTERS:,} characters"
            self._problems.error(node.source.locate(["description"]), message)
        own = sum(other.project_id == group.project_id for other in self._others())
        if own + len(self.declared) >= GROUPS_PER_PROJECT:
            message = f"a project may have at most {GROUPS_PER_PROJECT:,} groups"
            raise OverBudget.because(message, node.source.location)

    def _as_it_stands(self, group: NamedGroup, node: Node) -> NamedGroup:
        """A member may keep a declaration that the stack has, and with it an admin's grant."""
        for stored in self._other_stacks.groups or ():
            same = (stored.stack_id, stored.key) == (group.stack_id, group.key)
            if same and set(stored.projects) == set(group.projects):
                return replace(group, by_admin=stored.by_admin)
        if group.projects and self._other_stacks.groups is not None:
            refuse_sharing(node)
        return group

    def _joining(self, group: NamedGroup, node: Node) -> GroupRule:
        """Every way into a named group leads through here."""
        if not self._rights.is_admin and self._other_stacks.groups is not None:
            refuse_ungranted(group, self._project_id, node)
        return named_rule(group, Origin(node.address, node.source.location))

    def _require_level(self, level: Level, subject: str, at: Location) -> None:
        if self._inventory.hosts and level not in self._levels:
            message = f"{subject} is at {level} level, but the inventory has no {level}s"
            self._problems.error(at, message)

    @cached_property
    def _levels(self) -> set[Level]:
        hosts = self._inventory.hosts
        return {level for level in Level if any(host.domain(level) for host in hosts)}

    def _others(self) -> list[NamedGroup]:
        return [g for g in self._other_stacks.groups or () if g.stack_id != self._stack_id]

    def _usable(self) -> list[NamedGroup]:
        usable = [
            group
            for group in (*self.declared, *self._others())
            if self._project_id in (group.project_id, *group.projects)
        ]
        return sorted(usable, key=lambda group: group.project_id != self._project_id)

    def _named(self, reference: Value, node: Node, path: list[str]) -> GroupRule | None:
        if (owner := self._lookups.owner(reference)) in self._group_rules:
            return self._group_rules[owner]
        usable, at = self._usable(), node.source.locate(path)
        for group in usable:
            if reference in (group.name, group.id):
                if group.stack_id != self._stack_id:
                    self._require_level(group.level, f"the group {group.name!r}", at)
                return self._joining(group, node)
        if not is_known(reference):
            message = f"the group that {node.address} joins is known only while it is built"
            self._problems.notice(at, message)
        elif self._other_stacks.groups is not None:
            hint = did_you_mean(reference, [group.name for group in usable])
            hint = hint or "`hotseat groups create` or an OS::Valet::Group makes one"
            self._problems.error(at, f"there is no group {reference!r}", hint)
        return None

    def _join(self, server: Node, group_rule: GroupRule, member: Node | None = None) -> None:
        if server in self._seats:
            name = f"{self._stack_id}/{(member or server).address}"
            self._joined[server].setdefault(group_rule.key, Membership(group_rule, name))

    def _join_by_hints(self, node: Node, request: SeatRequest) -> None:
        if request.server_group and (group_rule := self._server_group(node, request.server_group)):
            self._join(node, group_rule)
        for reference in request.named_groups:
            if group_rule := self._named(reference, node, ["metadata", "valet", "groups"]):
                self._join(node, group_rule)
        if request.same_host:
            self._keep_near(node, request.same_host)
        if request.different_host:
            self._keep_away(node, request.different_host)

    def _server_group(self, node: Node, reference: Value) -> GroupRule | None:
        owner = self._lookups.owner(reference, Kind.SERVER_GROUP)
        if owner in self._group_rules and self._group_rules[owner].by_nova:
            return self._group_rules[owner]
        found = self._lookups.find(Kind.SERVER_GROUP, reference)
        at = node.source.locate(["scheduler_hints", "group"])
        if found is None:
            named = owner.address if owner else reference
            self._problems.error(at, f"the scheduler hint group: {named!r} is no server group")
            return None
        policy = NOVA_POLICIES.get(found.get("policy") or "")
        limit = int((found.get("rules") or {}).get("max_server_per_host", 1))
        origin = Origin(self._seats[node].origin.address, at)
        return GroupRule(found["id"], policy, Level.HOST, limit, by_nova=True, origin=origin)

    def _keep_near(self, node: Node, references: Sequence[Value]) -> None:
        """Nova is content with the host of any one of the servers."""
        inside, hosts = self._hinted(node, "same_host", references)
        if hosts:
            near = Restriction("the scheduler hint same_host", only=hosts)
            self._seats[node].restrictions += (near,)
        elif inside:
            self._pair(node, inside[0], "same_host", Policy.AFFINITY)
        if len(inside) > (0 if hosts else 1):
            chosen = "one that stands" if hosts else inside[0].address
            at = node.source.locate(["scheduler_hints", "same_host"])
            self._problems.notice(at, f"same_host names several servers; it joins {chosen}")

    def _keep_away(self, node: Node, references: Sequence[Value]) -> None:
        inside, hosts = self._hinted(node, "different_host", references)
        for other in inside:
            self._pair(node, other, "different_host", Policy.DIVERSITY)
        if hosts:
            away = Restriction("the scheduler hint different_host", never=hosts)
            self._seats[node].restrictions += (away,)

    def _hinted(
        self, node: Node, hint: str, references: Sequence[Value]
    ) -> tuple[list[Node], tuple[str, ...]]:
        """The servers of this stack that a hint names, and the hosts of the others."""
        inside, hosts = [], []
        for reference in references:
            if (other := self._lookups.owner(reference, Kind.SERVER)) and other in self._seats:
                inside.append(other)
            elif host := self._host_of(str(reference)):
                hosts.append(host)
            elif self._inventory.hosts and self._other_stacks.host_of:
                message = f"{hint}: no server {reference!r} is known, so the hint has no effect"
                self._problems.warn(node.source.locate(["scheduler_hints", hint]), message)
        return inside, tuple(hosts)

    def _host_of(self, server_id: str) -> str | None:
        """To a member, another project's server is as unknown as one that never was."""
        host = self._other_stacks.host_of(server_id) if self._other_stacks.host_of else None
        if host is None or self._rights.is_admin:
            return host
        found = self._lookups.find(Kind.SERVER, server_id)
        return host if found and found.get("tenant_id") == self._project_id else None

    def _pair(self, node: Node, other: Node, hint: str, policy: Policy) -> None:
        key = f"{self._stack_id}/{node.address}/{hint}/{other.address}"
        at = node.source.locate(["scheduler_hints", hint])
        group_rule = GroupRule(key, policy, origin=Origin(self._seats[node].origin.address, at))
        self._join(node, group_rule)
        self._join(other, group_rule)

    def _assign_all(self) -> None:
        """Inner rules first, so that those around them know which servers count as one."""
        self._servers: dict[Node, list[Node]] = {}
        nova = {
            group_rule.key: node
            for node, group_rule in self._group_rules.items()
            if group_rule.by_nova
        }
        for server, memberships in self._joined.items():
            for key in memberships:
                if key in nova:
                    self._servers.setdefault(nova[key], []).append(server)
        for node, grouping in self._groupings.items():
            group_rule = self._group_rules.get(node)
            if group_rule is None and grouping.joins is not None:
                group_rule = self._named(grouping.joins, node, ["group"])
            if group_rule and not grouping.by_nova:
                self._group_rules[node] = group_rule
                self._servers[node] = []
                positions = grouping.entries or range(len(grouping.members))
                for position, reference in zip(positions, grouping.members, strict=True):
                    self._assign(node, group_rule, reference, position)

    def _assign(self, node: Node, group_rule: GroupRule, reference: Value, position: int) -> None:
        member, problems = self._lookups.owner(reference), self._problems
        at = node.source.locate(["resources", position])
        if member is None and isinstance(reference, Unknown):
            problems.notice(at, f"some members of {node.address} are known only while it is built")
        elif member is None:
            problems.error(at, f"{reference!r} is no server or group of this stack")
        elif member.planned.external:
            problems.notice(at, f"{member.address} is external, and the rule does not cover it")
        elif member in self._groupings and self._groupings[member].declared:
            message = f"the named group {member.address} cannot be nested"
            problems.error(at, message, "list its servers or its assignment instead")
        elif group_rule.policy is Policy.PARTITION and (inside := self._servers_in(member)):
            for server in inside:
                self._add_to_partition(node, server, group_rule, position)
        elif member in self._group_rules and group_rule.policy is not Policy.PARTITION:
            self._assign_group(node, group_rule, member, position)
        elif isinstance(member.type, Container):
            servers = [inner for inner in member.walk(samples=True) if inner in self._seats]
            for server, unit in self._units(servers, member, group_rule.level).items():
                self._add(node, server, group_rule, unit)
        elif member.is_server or member.deferred or member in self._groupings:
            self._add(node, member, group_rule, member)
        elif member.type.kind is Kind.VOLUME:
            problems.notice(at, f"{member.address} is a volume, and only servers are placed")
        else:
            kind = member.planned.written_type
            problems.error(at, f"{member.address} ({kind}) is no server or group of servers")

    def _servers_in(self, member: Node) -> Sequence[Node]:
        if member in self._group_rules:
            return self._servers.get(member, ())
        return [inner for inner in member.walk(samples=True) if inner in self._seats]

    def _add_to_partition(
        self, node: Node, server: Node, group_rule: GroupRule, position: int
    ) -> None:
        """A partition goes by its position, which makes it the same one in every stack."""
        membership = Membership(group_rule, f"partition {position}")
        if self._joined[server].setdefault(group_rule.key, membership) != membership:
            message = f"{self._seats[server].origin.address} is in two partitions of {node.address}"
            self._problems.error(node.source.locate(["resources", position]), message)
        self._servers[node].append(server)

    def _assign_group(self, node: Node, group_rule: GroupRule, inner: Node, position: int) -> None:
        nested, at = self._group_rules[inner], node.source.locate(["resources", position])
        if nested.policy not in TOGETHER and group_rule.policy is not Policy.AFFINITY:
            message = (
                f"the {nested.policy} group {inner.address} cannot be nested in {group_rule.policy}"
            )
            self._problems.error(at, message, "only affinity groups can; list its servers instead")
        elif _HEIGHT[nested.level] > _HEIGHT[group_rule.level]:
            message = (
                f"{inner.address} is at {nested.level} level, above this group's {group_rule.level}"
            )
            self._problems.error(at, message)
        else:
            for server in self._servers.get(inner, ()):
                self._add(
                    node, server, group_rule, inner if nested.policy is Policy.AFFINITY else server
                )

    def _add(self, node: Node, server: Node, group_rule: GroupRule, member: Node) -> None:
        self._join(server, group_rule, member)
        self._servers[node].append(server)

    def _units(self, servers: list[Node], container: Node, level: Level) -> dict[Node, Node]:
        """For each server, the first of those that affinity rules in the container tie it to."""
        tied: dict[str, list[Node]] = defaultdict(list)
        for server in servers:
            for group_rule in (
                membership.group_rule for membership in self._joined[server].values()
            ):
                is_low = (
                    group_rule.policy is Policy.AFFINITY
                    and _HEIGHT[group_rule.level] <= _HEIGHT[level]
                )
                if is_low and Address(group_rule.origin.address).within(container.address):
                    tied[group_rule.key].append(server)
        units: dict[Node, Node] = {}
        for first in servers:
            pending = [first]
            while pending:
                if (server := pending.pop()) not in units:
                    units[server] = first
                    for key in self._joined[server]:
                        pending += tied.pop(key, ())
        return units

    def _check_exclusivity(self, node: Node, seat: Seat) -> None:
        group_rules = [
            m.group_rule for m in seat.memberships if m.group_rule.policy is Policy.EXCLUSIVITY
        ]
        if len(group_rules) > 1:
            groups = " and ".join(group_rule.origin.address for group_rule in group_rules)
            message = f"{seat.origin.address} is in two exclusivity groups: {groups}"
            self._problems.error(group_rules[1].origin.location or node.source.location, message)


def named_rule(group: NamedGroup, origin: Origin) -> GroupRule:
    name = group.name if group.project_id == "local" else f"{group.name} of {group.project_id}"
    return GroupRule(group.key, group.policy, group.level, name=name, origin=origin)
