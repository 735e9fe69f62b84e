"""From servers and rules to kinds and ties, in time linear in the problem."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np

from hotseat.placement.model import Allowed, Apart, Exclusive, Level, Rule, Server, Together
from hotseat.placement.solver.exclusivity import ExclusiveDomains
from hotseat.placement.solver.fleet import Fleet, Floats, HostSet, host_set
from hotseat.placement.solver.instance import (
    ALONE,
    ExclusiveOwner,
    Instance,
    Restriction,
    Tie,
    UnitClass,
)
from hotseat.placement.wording import agreeing

_Item = TypeVar("_Item", bound=Hashable)
_Shape = tuple[int | None, ...]
_Mark = tuple[Tie, int] | Restriction | ExclusiveOwner
_PUBLIC = ExclusiveOwner()


def fold(fleet: Fleet, servers: Sequence[Server], rules: Sequence[Rule]) -> Instance:
    """`servers` are the new ones. A key that is neither among them nor standing is ignored."""
    return _Folding(fleet, servers, rules).instance()


def merged(groups: Iterable[Sequence[_Item]]) -> list[list[_Item]]:
    """The groups, with those that overlap made one."""
    home: dict[_Item, list[_Item]] = {}
    for group in groups:
        joined: list[_Item] = []
        for item in group:
            other = home.get(item) or [item]
            if other is not joined:
                smaller, joined = sorted((other, joined), key=len)
                joined += smaller
                home.update(dict.fromkeys([item, *smaller], joined))
    return list({id(group): group for group in home.values()}.values())


class _Folding:
    """Each rule leaves a mark on its units. Units with the same shape and marks are one kind."""

    def __init__(self, fleet: Fleet, servers: Sequence[Server], rules: Sequence[Rule]) -> None:
        self.fleet = fleet
        self.new = {server.key: server for server in servers}
        self.claims = ExclusiveDomains(
            fleet, [rule for rule in rules if isinstance(rule, Exclusive)]
        )
        self.ties: list[Tie] = []
        self.sizes: dict[tuple[_Shape, ...], tuple[Floats, HostSet]] = {}
        self.tenancies: dict[str, ExclusiveOwner] = {}

        # Once one of its servers stands, a hard `Together` is no more than a choice of hosts.
        group_rules: dict[Level, list[list[str]]] = defaultdict(list)
        others = []
        for rule in rules:
            if isinstance(rule, Together) and not rule.soft and not self._is_anchored(rule):
                group_rules[rule.level].append([key for key in rule.servers if key in self.new])
            else:
                others.append(rule)

        fused = {key: keys for keys in merged(group_rules.pop(Level.HOST, [])) for key in keys}
        self.servers_of: list[list[Server]] = []
        self.unit_of: dict[str, int] = {}
        for key, server in self.new.items():
            if key not in fused:
                self.unit_of[key] = len(self.servers_of)
                self.servers_of.append([server])
            elif key not in self.unit_of:
                self.unit_of.update(dict.fromkeys(fused[key], len(self.servers_of)))
                self.servers_of.append([self.new[mate] for mate in fused[key]])
        self.marks: list[list[_Mark]] = [[] for _ in self.servers_of]

        for level, groups in group_rules.items():
            for keys in merged(groups):
                self._tie_together(level, keys, soft=False)
        for rule in others:
            self._add(rule)
        self._mark_tenancies()

    def instance(self) -> Instance:
        resources = self.fleet.resources
        kinds: dict[Hashable, UnitClass] = {}
        kind_of, has_cells = [], self.fleet.has_cells
        shape_of: dict[int, _Shape] = {}  # By identity: servers of one flavor share their demand.
        for unit, (servers, marks) in enumerate(zip(self.servers_of, self.marks, strict=True)):
            shapes: tuple[_Shape, ...] = ()
            prefer = None
            for server in servers:
                if (shape := shape_of.get(id(server.demand))) is None:
                    shape = shape_of[id(server.demand)] = tuple(map(server.demand.get, resources))
                shapes += (shape,)
                prefer = prefer or server.prefer
            guests = [(s.guest, s.turn) for s in servers if s.guest] if has_cells else ()
            traits = (shapes, prefer, *guests, *marks)
            kind = kinds.get(traits)
            if kind is None:
                kind = kinds[traits] = self._kind(shapes, marks, prefer)
            kind.units.append(unit)
            kind_of.append(kind)
        offering = np.maximum(np.count_nonzero(self.fleet.free, axis=1), 1)
        scale = np.maximum(self.fleet.free.sum(axis=1) / offering, 1)
        return Instance(
            self.fleet, list(kinds.values()), self.ties, kind_of, self.servers_of, scale
        )

    def _add(self, rule: Rule) -> None:
        match rule:
            case Apart():
                self._tie_apart(rule)
            case Together(soft=True):
                self._tie_together(rule.level, rule.servers, soft=True)
            case Together():
                if units := self._units(rule.servers):
                    held = self._standing_domains(rule.level, rule.servers)
                    hosts = self.fleet.domains(rule.level).host_set(held)
                    phrase = f"the {rule.level} where {rule.origin.address} stands"
                    self._mark(units, Restriction(hosts, phrase))
            case Allowed():
                if units := self._units(rule.servers):
                    self._mark(units, Restriction(self.fleet.named(rule.hosts), rule.reason))
            case Exclusive():
                own = ExclusiveOwner(frozenset([rule.name]), frozenset([(rule.level, rule.name)]))
                for key in filter(self.new.__contains__, rule.servers):
                    known = self.tenancies.get(key)
                    self.tenancies[key] = _joined([known, own]) if known else own

    def _tie_together(self, level: Level, keys: Sequence[str], *, soft: bool) -> None:
        if units := self._units(keys):
            tie = Tie(level, self.fleet.domains(level), together=True, soft=soft, size=len(keys))
            tie.standing = dict.fromkeys(self._standing_domains(level, keys), 1)
            tie.footholds = {(0, domain) for domain in tie.standing}
            self.ties.append(tie)
            self._mark(units, (tie, 0))

    def _tie_apart(self, rule: Apart) -> None:
        unit_of = self.unit_of
        if unit_of.keys().isdisjoint(chain.from_iterable(rule.members)):
            return
        domains = self.fleet.domains(rule.level)
        tie = Tie(rule.level, domains, False, rule.soft, len(rule.members), rule.limit)
        tie.partitions = rule.partitions
        self.ties.append(tie)
        alone = (tie, ALONE)
        for number, member in enumerate(rule.members):
            if len(member) == 1 and (unit := unit_of.get(member[0])) is not None:
                self.marks[unit].append(alone)
                continue
            units, held = self._units(member), self._standing_domains(rule.level, member)
            for domain in held:
                tie.standing[domain] = tie.standing.get(domain, 0) + 1
                if units:
                    tie.footholds.add((number, domain))
            self._mark(units, alone if len(units) == 1 and not held else (tie, number))

    def _mark_tenancies(self) -> None:
        for unit in self._units(self.tenancies):
            each = [self.tenancies.get(server.key, _PUBLIC) for server in self.servers_of[unit]]
            self.marks[unit].append(each[0] if len(each) == 1 else _joined(each))
            if any(tenancy.names != each[0].names for tenancy in each):
                self.marks[unit].append(Restriction(0, "that only some of them are exclusive"))

    def _kind(
        self, shapes: tuple[_Shape, ...], marks: list[_Mark], prefer: str | None
    ) -> UnitClass:
        ties, restrictions, tenancy = [], [], _PUBLIC
        for mark in marks:
            if isinstance(mark, Restriction):
                restrictions.append(mark)
            elif isinstance(mark, ExclusiveOwner):
                tenancy = mark
            else:
                ties.append(mark)
        restrictions += self.claims.restrictions(tenancy)
        region = self.fleet.enabled
        for tie, _ in ties:
            if not tie.soft and region & ~tie.domains.covered:
                outside = len(tie.domains.hosts_in(tie.domains.outside))
                phrase = f"that {agreeing(outside, 'host is', 'hosts are')} in no {tie.level}"
                restrictions.append(Restriction(tie.domains.covered, phrase))
        for restriction in restrictions:
            region &= restriction.hosts
        demand, large_enough = self._size(shapes)
        preferred = self.fleet.index.get(prefer) if prefer else None
        kind = UnitClass(
            demand, region & large_enough, region, restrictions, ties, tenancy, preferred, []
        )
        for tie in dict(ties):
            tie.kinds.append(kind)
        return kind

    def _size(self, shapes: tuple[_Shape, ...]) -> tuple[Floats, HostSet]:
        if shapes not in self.sizes:
            each = np.array([[amount or 0 for amount in shape] for shape in shapes], float)
            demand, largest = each.sum(axis=0), each.max(axis=0)
            fits = (self.fleet.free >= demand[:, None]) & (self.fleet.total >= largest[:, None])
            self.sizes[shapes] = demand, host_set(np.logical_and.reduce(fits))
        return self.sizes[shapes]

    def _is_anchored(self, rule: Together) -> bool:
        if rule.level is Level.HOST:
            return any(key in self.fleet.home for key in rule.servers)
        return bool(self._standing_domains(rule.level, rule.servers))

    def _standing_domains(self, level: Level, keys: Iterable[str]) -> list[int]:
        if not self.fleet.home:
            return []
        domains = self.fleet.domains(level)
        hosts = (host for host in map(self.fleet.home.get, keys) if host is not None)
        return sorted({domains.of[host] for host in hosts} - {domains.outside})

    def _units(self, keys: Iterable[str]) -> list[int]:
        return list({self.unit_of[key]: None for key in keys if key in self.unit_of})

    def _mark(self, units: Iterable[int], mark: _Mark) -> None:
        for unit in units:
            self.marks[unit].append(mark)


def _joined(tenancies: Sequence[ExclusiveOwner]) -> ExclusiveOwner:
    return ExclusiveOwner(
        frozenset(name for tenancy in tenancies for name in tenancy.names),
        frozenset(claim for tenancy in tenancies for claim in tenancy.claims),
    )
