"""Refutations by counting. Each is sound, says its arithmetic, and finds nothing when in doubt."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hotseat.placement.model import Level
from hotseat.placement.solver.bounds import quotas
from hotseat.placement.solver.counting import blocks, confinements, needs, reach, seats, slots
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import HostSet, how_many
from hotseat.placement.solver.fold import merged
from hotseat.placement.solver.instance import ALONE, Instance, Tie, UnitClass, by_tenant, hard_ties
from hotseat.placement.wording import agreeing, counted, listed


@dataclass(frozen=True, slots=True)
class Proof:
    """These kinds cannot all be placed, even if no other new server is."""

    reason: str
    kinds: Sequence[UnitClass]
    by_counting: bool = True


def homeless(instance: Instance) -> Iterator[Proof]:
    """Units that no host takes."""
    return (Proof(_why_homeless(instance, k), [k]) for k in instance.kinds if not k.hosts)


def overfull(instance: Instance) -> Iterator[Proof]:
    """Units that need more than the hosts that they are confined to have."""
    for hosts, kinds in confinements(instance.kinds):
        yield from _too_large(instance, kinds, hosts)
        for kind in kinds:
            if kind.hosts == hosts and len(kind.units) > hosts.bit_count():
                yield from _too_few_slots(instance, kind, kinds)
        yield from _too_many_tenants(instance, kinds, hosts)


def overconstrained(
    instance: Instance, kinds: Sequence[UnitClass], deadline: Deadline
) -> Iterator[Proof]:
    """Ties of these kinds that cannot be kept."""
    ties = hard_ties(kinds)
    group_rules = [tie for tie in instance.ties if tie.together and not tie.soft]
    for level in Level:
        if apart := [tie for tie in ties if tie.level is level and not tie.together]:
            inner = (
                group_rule.kinds
                for group_rule in group_rules
                if group_rule.domains.nests_in(apart[0].domains)
            )
            clans = {kind: clan for clan in merged(inner) for kind in clan}
            for tie in apart:
                deadline.check()
                yield from _bound_and_apart(tie, clans)
                yield from _too_few_domains(instance, tie)
    for tie in ties:
        if tie.together:
            yield from _no_domain_holds(instance, tie)


def exhausted(instance: Instance, kinds: Sequence[UnitClass]) -> Proof:
    """The words for a refutation by complete search, which has no one sum to show."""
    fleet, ties = instance.fleet, hard_ties(kinds)
    levels = [level for level in Level if any(tie.level is level for tie in ties)] or [Level.HOST]
    usable = fleet.mask(reach(kinds))
    places = (counted(how_many(fleet.domains(x).total(usable)), x) for x in levels)
    ruled = ties or any(kind.tenancy.claims for kind in kinds)
    fault = "breaks a rule or overfills a host" if ruled else "overfills a host"
    servers = counted(len(instance.servers(kinds)), "server")
    reason = f"every way to share {servers} among {listed(places)} {fault}"
    return Proof(reason + _given(instance, kinds), kinds, by_counting=False)


def _why_homeless(instance: Instance, kind: UnitClass) -> str:
    fleet, servers = instance.fleet, instance.servers_of[kind.units[0]]
    who = servers[0].key
    if len(servers) > 1:
        who = f"the group of {len(servers):,} servers that must share a host"
    if not fleet.hosts:
        return f"{who} needs a host; there is none"
    if not fleet.enabled:
        return f"{who} needs a host; of {counted(len(fleet.hosts), 'host')}, none is enabled"
    if not kind.region:
        enabled = counted(fleet.enabled.bit_count(), "enabled host")
        return f"{who} needs a host; of {enabled}, none is left{_given(instance, [kind])}"
    mask = fleet.mask(kind.region)
    for index, name in enumerate(fleet.resources):
        largest = max(servers, key=lambda server: server.demand.get(name, 0))
        amount, total = largest.demand.get(name, 0), fleet.total[index, mask].max()
        if amount > total:
            has = f"the largest host has {total:,.0f}{_given(instance, [kind])}"
            return f"{largest.key} needs {amount:,} {name}; {has}"
    for name, amount, free in zip(fleet.resources, kind.demand, fleet.free[:, mask], strict=True):
        if amount > free.max():
            has = f"no host has more than {free.max():,.0f} free{_given(instance, [kind])}"
            return f"{who} needs {amount:,.0f} {name}; {has}"
    amounts = zip(fleet.resources, kind.demand, strict=True)
    shape = listed(f"{amount:,.0f} {name}" for name, amount in amounts if amount)
    hosts = counted(kind.region.bit_count(), "host")
    return f"{who} needs {shape}; of {hosts}, none has all of it{_given(instance, [kind])}"


def _too_large(instance: Instance, kinds: Sequence[UnitClass], hosts: HostSet) -> Iterator[Proof]:
    fleet, where = instance.fleet, counted(hosts.bit_count(), "host")
    shortages = []
    for sizes, needed in blocks(kinds):
        offered = sizes.total(fleet.free[sizes.resource, fleet.mask(hosts)])
        for row in np.flatnonzero(needed > offered)[:1]:
            size = sizes.wholes.item(row) / sizes.parts.item(row)
            shortages.append((row, sizes.resource, size, needed[row], offered[row], offered[0]))
    for row, resource, size, need, have, free in sorted(shortages):
        counting = [kind for kind in kinds if kind.demand[resource] >= size]
        name, count = fleet.resources[resource], len(instance.servers(counting))
        amount = f"{round(size, 2):,.12g} {name}"
        if row == 0:
            reason = f"{need:,.0f} {name}; {have:,.0f} are free on the {where} that could take one"
        elif need == count == sum(len(kind.units) for kind in counting):
            more = " or more" if any(kind.demand[resource] > size for kind in counting) else ""
            fit = agreeing(have, "fits", "fit")
            reason = (
                f"{amount}{more} each; the {free:,.0f} that are free on {where} lie so that {fit}"
            )
        else:
            reason = (
                f"{need:,.0f} whole blocks of {amount}; what is free on {where} makes {have:,.0f}"
            )
        yield Proof(f"{count:,} servers need {reason}{_given(instance, counting)}", counting)


def _too_few_slots(
    instance: Instance, kind: UnitClass, others: Sequence[UnitClass]
) -> Iterator[Proof]:
    """Hosts may each be short of a different resource, which no single one reveals."""
    fleet = instance.fleet
    room = int(slots(kind.demand, fleet.free)[fleet.mask(kind.hosts)].sum())
    no_smaller = [other for other in others if (other.demand >= kind.demand).all()]
    if (count := sum(len(other.units) for other in no_smaller)) > room:
        key = instance.servers_of[kind.units[0]][0].key
        reason = f"{count:,} servers are the size of {key} or larger; there is room for {room:,}"
        yield Proof(reason + _given(instance, no_smaller), no_smaller)


def _too_many_tenants(
    instance: Instance, kinds: Sequence[UnitClass], hosts: HostSet
) -> Iterator[Proof]:
    fleet, tenants = instance.fleet, by_tenant(kinds)
    if len(tenants) < 2:
        return
    needed = {tenant: quotas(fleet, own)[-1].empty_hosts for tenant, own in tenants.items()}
    empty = how_many(fleet.mask(hosts) & fleet.empty)
    if (total := sum(needed.values())) > empty:
        needy = [tenant for tenant in tenants if needed[tenant]]
        who = listed("+".join(sorted(tenant)) or "the other servers" for tenant in needy)
        reason = f"{who} need {counted(total, 'empty host')} in all; {agreeing(empty, 'is', 'are')}"
        yield Proof(f"{reason} empty", [kind for tenant in needy for kind in tenants[tenant]])
    for level in instance.exclusive_levels():
        claimants = {
            tenant: kind
            for tenant, own in tenants.items()
            for kind in own
            if len(tenant) == 1 and any(claimed is level for claimed, _ in kind.tenancy.claims)
        }
        usable = fleet.mask(reach(claimants.values()))
        if len(claimants) > (have := how_many(fleet.domains(level).total(usable))):
            reason = f"{len(claimants):,} exclusive groups need a {level} each"
            yield Proof(f"{reason}; {agreeing(have, 'is', 'are')} free", [*claimants.values()])


def _bound_and_apart(tie: Tie, clans: dict[UnitClass, list[UnitClass]]) -> Iterator[Proof]:
    """More members than the limit are held in one domain, by the kinds of a clan or by a unit."""
    alone: Counter[UnitClass] = Counter()
    shared: dict[UnitClass, set[int]] = {}
    rooted = {member for member, _ in tie.footholds}
    for kind in tie.kinds:
        head = clans[kind][0] if kind in clans else kind
        for other, member in kind.ties:
            if other is tie and member == ALONE:
                alone[head] += len(kind.units) if kind in clans else 1
            elif other is tie and member not in rooted:
                shared.setdefault(head, set()).add(member)
    for head in [*alone, *shared]:
        if (count := alone[head] + len(shared.get(head, ()))) > tie.limit:
            reason = f"affinity holds {count:,} members in one {tie.level}"
            yield Proof(f"{reason}; at most {tie.limit:,} may be there", clans.get(head, [head]))


def _too_few_domains(instance: Instance, tie: Tie) -> Iterator[Proof]:
    fleet = instance.fleet
    for hosts, kinds in reversed(list(confinements(tie.kinds))):
        found = seats(fleet, tie, kinds, fleet.free, fleet.mask(hosts))
        if found.members <= (room := found.by_domain.sum()):
            continue
        members = counted(found.members, "more member" if tie.standing else "member")
        need = "needs" if found.members == 1 else "need"
        domains = how_many(found.by_domain)
        if room == domains * tie.limit:
            wanted = counted(math.ceil(found.members / tie.limit), tie.level)
            rate = f" at {tie.limit:,} to a {tie.level}" if tie.limit > 1 else ""
            reason = f"{members} {need} {wanted}{rate}; {agreeing(domains, 'has', 'have')} room"
        else:
            reason = (
                f"{members} {need} room at {tie.limit:,} to a {tie.level} at most; "
                f"there is room for {room:,.0f}, on {counted(domains, tie.level)}"
            )
        if held := sum(count >= tie.limit for count in tie.standing.values()):
            reason += f", as standing members fill {counted(held, tie.level)}"
        yield Proof(reason + _given(instance, kinds), kinds)


def _no_domain_holds(instance: Instance, tie: Tie) -> Iterator[Proof]:
    fleet = instance.fleet
    who = f"{len(instance.servers(tie.kinds)):,} servers that must share a {tie.level}"
    possible = np.ones(tie.domains.outside + 1, bool)
    for need in needs(fleet, tie.kinds, tie.domains, fleet.free, fleet.mask(fleet.enabled)):
        possible &= need.by_domain >= need.amount
        if (most := need.by_domain.max()) >= need.amount:
            continue
        match need.subject:
            case Tie(level=level, limit=1):
                what = f"{counted(need.amount, level)} in it"
            case Tie(level=level, limit=limit):
                what = f"room for {need.amount:,.0f} members at {limit:,} to a {level}"
            case UnitClass(units=units):
                what = f"room for {need.amount:,.0f} like {instance.servers_of[units[0]][0].key}"
            case resource:
                what = f"{need.amount:,.0f} {fleet.resources[resource]}"
        reason = f"{who} need {what}; the best {tie.level} offers {most:,.0f}"
        yield Proof(reason + _given(instance, tie.kinds), tie.kinds)
    if not possible.any():
        reason = f"{who} need one that suits them all; of {tie.domains.outside:,}, none does"
        yield Proof(reason + _given(instance, tie.kinds), tie.kinds)


def _given(instance: Instance, kinds: Iterable[UnitClass]) -> str:
    """The restrictions that take enabled hosts away from the kinds, to end a sentence with."""
    enabled = instance.fleet.enabled
    phrases = [r.phrase for kind in kinds for r in kind.restrictions if enabled & ~r.hosts]
    return f", given {listed(phrases)}" if phrases else ""
