"""Placement on a cloud that does not let its user see or name hosts.

Zones can still be chosen, so the solver places servers in zones as if each were one endless host.
Rules about hosts are handed to Nova: as a server group where one can say it, else as hints.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Problems, did_you_mean
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Answer, Apart, Host, Infeasible, Level, Placed, Together
from hotseat.placement.solve import place
from hotseat.placement.verify import violations
from hotseat.plan.graph import Action, Node
from hotseat.plan.planner import Plan
from hotseat.plan.rules.seats import GroupRule, Membership, Seat, problem_of
from hotseat.plan.schedule.capacity import Capacity
from hotseat.plan.schedule.nova_hints import HostRule, NovaHints, Peer, group_prefix
from hotseat.resources.seating import Policy

_ENDLESS = {"vcpus": 10**6}
_ONE = {"vcpus": 1}


def place_without_hosts(
    plan: Plan, capacity: Capacity, problems: Problems, time_limit: float
) -> tuple[Answer, dict[Node, NovaHints]]:
    """Raises InvalidInput for the rules that cannot be kept."""
    if not plan.seats and not plan.sample_seats:
        return Placed({}), {}
    why = plan.lookups.lacks("hosts") or "the cloud shows no hosts"
    zones = [zone["name"] for zone in capacity.inventory.listed.get("zone", ())]
    _refuse_what_needs_hosts(plan, zones, why, problems)
    problems.rewrite(plan.context.view.secrets.redact)
    problems.raise_errors()
    problems.notice(None, f"capacity is unknown, since {why}: Nova may yet find no room")
    placement = _HostlessPlacement(plan, capacity, problems)
    answer = placement.broken_already() or placement.choose_zones(zones, time_limit)
    if isinstance(answer, Placed):
        placement.hand_over_host_rules()
        return Placed({}), placement.hints
    return answer, {}


def _refuse_what_needs_hosts(
    plan: Plan, zones: Sequence[str], why: str, problems: Problems
) -> None:
    for node, seat in (*plan.seats.items(), *plan.sample_seats.items()):
        for group_rule in (membership.group_rule for membership in seat.memberships):
            if group_rule.policy is Policy.EXCLUSIVITY:
                reason, hint = "only an admin sees who else is on a host", None
            elif group_rule.level in (Level.RACK, Level.CLUSTER):
                reason, hint = (
                    f"{group_rule.level}s cannot be told apart",
                    "use the level zone or host",
                )
            else:
                continue
            message = f"{group_rule.origin.address} cannot be kept: {why}, and {reason}"
            problems.error(group_rule.origin.location, message, hint)
        for restriction in seat.restrictions:
            at = node.source.locate(["availability_zone"])
            if restriction.only is not None:
                problems.error(at, f"{restriction.reason} names hosts, but {why}")
            elif restriction.zone and zones and restriction.zone not in zones:
                hint = did_you_mean(restriction.zone, zones)
                problems.error(at, f"there is no zone {restriction.zone!r}", hint)


class _HostlessPlacement:
    def __init__(self, plan: Plan, capacity: Capacity, problems: Problems) -> None:
        self._plan, self._capacity, self._problems = plan, capacity, problems
        self.hints: dict[Node, NovaHints] = {}
        self._nodes = {seat: node for node, seat in plan.seats.items()}
        others = [seat for seat in capacity.seats if seat.stack_id != plan.request.stack_id]
        self._group_rules: dict[str, GroupRule] = {}
        self._members: defaultdict[str, dict[Seat, str]] = defaultdict(dict)
        for seat in (*self._nodes, *others):
            for membership in seat.memberships:
                if seat in self._nodes or membership.group_rule.key in self._group_rules:
                    self._group_rules.setdefault(membership.group_rule.key, membership.group_rule)
                    self._members[membership.group_rule.key][seat] = membership.member
        self._arriving = {
            seat: None
            for seat, node in self._nodes.items()
            if node.action in (Action.CREATE, Action.REPLACE) or node.replaces
        }

    def _server(self, seat: Seat) -> CloudObject:
        """The server that has, or last had, this seat. Empty if there is none."""
        record = self._nodes[seat].record if seat in self._nodes else None
        server_id = record.physical_id if record else seat.server_id
        found = server_id and self._plan.lookups.catalog.resolve(Kind.SERVER, str(server_id))
        return found if isinstance(found, dict) else {}

    def _hints_for(self, seat: Seat) -> NovaHints:
        return self.hints.setdefault(self._nodes[seat], NovaHints())

    def broken_already(self) -> Infeasible | None:
        """A rule that is new to servers that stand cannot be met by moving them."""
        before = {seat.token: seat.memberships for seat in self._capacity.seats}
        for seat in self._nodes.keys() - self._arriving.keys():
            for membership in set(seat.memberships) - set(before.get(seat.token, ())):
                if broken := self._breach(membership.group_rule):
                    return broken
        return None

    def _breach(self, group_rule: GroupRule) -> Infeasible | None:
        if group_rule.by_nova or group_rule.is_soft:
            return None
        field = "hostId" if group_rule.level is Level.HOST else "OS-EXT-AZ:availability_zone"
        seats = [
            _stand_in(seat, [Membership(group_rule, member)], self._server(seat).get(field))
            for seat, member in self._members[group_rule.key].items()
            if seat not in self._arriving
        ]
        seats = [seat for seat in seats if seat.host]
        domains = _endless_hosts(sorted({seat.host for seat in seats if seat.host}))
        problem = problem_of(domains, seats, expected=self._members[group_rule.key])
        for broken in violations(problem, {}, strict=True):
            servers = ", ".join(broken.servers)
            reason = f"servers that stand already break {group_rule.origin.address} ({servers})"
            return Infeasible(f"{reason}, and only an admin can move them", problem.rules)
        return None

    def choose_zones(self, zones: Sequence[str], time_limit: float) -> Answer:
        seats = {seat: self._in_zones(seat) for seat in self._zoned()}
        if not any(seat in self._arriving for seat in seats):
            return Placed({})
        known = sorted({*zones, *(seat.host for seat in seats.values() if seat.host)})
        counted = [s for seat, s in seats.items() if s.host or seat in self._arriving]
        problem = problem_of(_endless_hosts(known, usable=zones), counted)
        answer = place(problem, time_limit=time_limit)
        if isinstance(answer, Placed):
            for seat in seats.keys() & self._arriving.keys():
                self._hints_for(seat).zone = answer.hosts[seat.key]
        elif isinstance(answer, Infeasible):
            # Its advice would be about hosts that do not exist.
            return replace(answer, fixes=())
        return answer

    def _zoned(self) -> Iterator[Seat]:
        """The servers in a rule about zones, and those that must share a host with one."""
        pending = [
            key for key, group_rule in self._group_rules.items() if group_rule.level is Level.ZONE
        ]
        seen: set[Seat | str] = set(pending)
        while pending:
            for seat in self._members[pending.pop()]:
                if seat not in seen:
                    seen.add(seat)
                    yield seat
                    ties = [
                        m.group_rule.key
                        for m in seat.memberships
                        if m.group_rule.policy is Policy.AFFINITY
                    ]
                    pending += [key for key in ties if key not in seen]
                    seen.update(ties)

    def _in_zones(self, seat: Seat) -> Seat:
        memberships = [
            Membership(replace(m.group_rule, level=Level.ZONE), m.member)
            for m in seat.memberships
            if m.group_rule.level is Level.ZONE or m.group_rule.policy is Policy.AFFINITY
        ]
        zone = self._server(seat).get("OS-EXT-AZ:availability_zone") or None
        if seat not in self._arriving:
            return _stand_in(seat, memberships, zone)
        named = tuple(restriction for restriction in seat.restrictions if restriction.zone)
        # A successor, or a build that is taken up again, would like the zone that it had.
        return replace(_stand_in(seat, memberships, None), restrictions=named, prefer=zone)

    def hand_over_host_rules(self) -> None:
        """A server can join one group, so the largest hard rules have the first pick."""
        grouped = {
            seat for seat in self._nodes if any(m.group_rule.by_nova for m in seat.memberships)
        }
        quotas = self._capacity.inventory.quotas
        existing = {
            group["name"] for group in self._capacity.inventory.listed.get("server_group", ())
        }
        spare = quotas.get("server_groups", 10**6) - self._capacity.quota_used.get(
            "server_groups", 0
        )
        spare -= sum(n.type.kind is Kind.SERVER_GROUP and not n.record for n in self._plan.nodes)
        group_rules = [
            b for b in self._group_rules.values() if b.level is Level.HOST and not b.by_nova
        ]
        group_rules.sort(key=lambda b: (b.is_soft, -len(self._members[b.key]), b.key))
        for group_rule in group_rules:
            members = self._members[group_rule.key]
            arriving = [seat for seat in members if seat in self._arriving]
            rule = self._rule(group_rule)
            if not arriving:
                continue
            obstacle = self._why_no_group(rule)
            if not obstacle and not grouped.isdisjoint(arriving):
                obstacle = "a server can be in only one server group"
            if not obstacle and rule.group not in existing and spare < 1:
                obstacle = "the quota of server groups is used up"
            if obstacle:
                self._warn_of_hints(rule, obstacle)
                rule = replace(rule, group=None)
            else:
                grouped.update(arriving)
                spare -= rule.group not in existing
            if rule.group or rule.is_hard:
                for seat in arriving:
                    self._hints_for(seat).rules[rule] = members[seat]

    def _rule(self, group_rule: GroupRule) -> HostRule:
        members = self._members[group_rule.key]
        peers = [
            Peer(member, seat.address)
            if seat in self._nodes
            else Peer(member, None, seat.server_id)
            for seat, member in members.items()
        ]
        alone = [_stand_in(seat, [Membership(group_rule, m)], None) for seat, m in members.items()]
        rule = problem_of(_endless_hosts(()), alone).rules[0]
        assert isinstance(rule, Apart | Together)
        limit = rule.limit if isinstance(rule, Apart) else 1
        # A group cannot be changed, so a quorum whose limit moves gets a new one.
        digest = blake2b(
            f"{group_rule.key} {group_rule.policy} {limit}".encode(), digest_size=6
        ).hexdigest()
        owner = None if group_rule.name else self._plan.request.stack_id
        return HostRule(group_rule, peers, limit, group_prefix(owner) + digest)

    def _why_no_group(self, rule: HostRule) -> str | None:
        lacks, peers = self._plan.lookups.lacks, rule.peers
        if len(peers) >= self._capacity.inventory.quotas.get("server_group_members", 10**6):
            return "a server group's quota of members has no room for them and a replacement"
        if not rule.is_hard:
            return lacks("soft-policies")
        if rule.group_rule.policy is Policy.AFFINITY:
            return None
        if len({peer.member for peer in peers}) < len(peers):
            return "some of its members are several servers"
        return lacks("server-group-rules") if rule.limit > 1 else None

    def _warn_of_hints(self, rule: HostRule, obstacle: str) -> None:
        origin = rule.group_rule.origin
        if rule.is_hard:
            message = (
                f"{origin.address} is kept by scheduler hints, since {obstacle}. Its servers boot "
                "one at a time, and fail if this cloud ignores the hints"
            )
        else:
            message = f"{origin.address} is only a wish, and has no effect here, since {obstacle}"
        self._problems.warn(origin.location, message)


def _stand_in(seat: Seat, memberships: Sequence[Membership], domain: str | None) -> Seat:
    return replace(
        seat,
        demand=_ONE,
        host=domain,
        memberships=tuple(memberships),
        restrictions=(),
        profile=None,
    )


def _endless_hosts(names: Sequence[str], usable: Sequence[str] = ()) -> Inventory:
    hosts = [Host(name, _ENDLESS, _ENDLESS, zone=name, enabled=name in usable) for name in names]
    return Inventory(hosts, {})
