"""Narrows the hosts of a plan's new servers: by what Placement says, and by what is likely.

Only what is known can refuse a stack. A presumption about Nova's settings, or a lesson from a host
that has refused, is a wish: it is kept if the servers still fit, and given up if they do not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import gcd

from hotseat.address import Address
from hotseat.diagnostics import Problems
from hotseat.inventory.conditions import HARDWARE, Condition, Conditions
from hotseat.inventory.matching import hosts_in_zone
from hotseat.inventory.model import RESOURCES_SPEC, Inventory
from hotseat.inventory.nova_settings import setting_for
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Amounts, Host
from hotseat.plan.rules.seats import Seat
from hotseat.plan.schedule.capacity import Capacity

PINS_IN_A_ROW = 2
"""After that many hosts have refused a server, Nova's scheduler gets a turn."""


@dataclass(frozen=True, slots=True)
class Setback:
    """One try at building or moving a server that came to nothing."""

    said: str
    refused_by: str | None = None
    misplaced_on: str | None = None
    """A host that Nova chose, and that breaks a rule which Nova does not know."""


Setbacks = Mapping[Address, Sequence[Setback]]
_Wish = tuple[Condition, Sequence[Seat]]


class Eligibility:
    def __init__(
        self,
        capacity: Capacity,
        arriving: Sequence[Seat],
        vacated: Collection[str | None],
        setbacks: Setbacks,
    ) -> None:
        """`vacated` are the hosts on which the plan frees room."""
        self._capacity, self._arriving, self._setbacks = capacity, arriving, setbacks
        self._inventory = inventory = capacity.inventory
        self._conditions = Conditions(inventory)
        self._all = frozenset(host.name for host in inventory.hosts)
        shared = (pool.hosts for pool in inventory.pools if not pool.hosts.isdisjoint(vacated))
        self._vacated = self._all.intersection(vacated).union(*shared)
        self._alike: defaultdict[Hashable, list[Seat]] = defaultdict(list)
        for seat in arriving:
            self._alike[_likeness(seat)].append(seat)

    def inventory(self) -> Inventory:
        """Less what is free on a host's devices in pieces too small for any of the new servers."""
        units: dict[str, int] = {}
        for seat, *_ in self._alike.values() if self._inventory.devices else ():
            for key, value in seat.profile.extra_specs if seat.profile else ():
                if (spec := RESOURCES_SPEC.fullmatch(key)) and value.isdecimal() and int(value):
                    units[spec[2]] = gcd(units.get(spec[2], 0), int(value))

        shared = {pool.resource for pool in self._inventory.pools}

        def usable(host: Host) -> Host:
            devices = (
                {} if host.name in self._vacated else self._inventory.devices.get(host.name, {})
            )
            capacity = {
                name: host.capacity[name] - sum(free % unit for free in devices[name])
                for name, unit in units.items()
                if name in devices and name not in shared
            }
            return replace(host, capacity={**host.capacity, **capacity})

        hosts = list(map(usable, self._inventory.hosts)) if units else self._inventory.hosts
        return replace(self._inventory, hosts=hosts)

    def narrow(self, standing: Sequence[Seat], fits: Callable[[], bool] | None) -> bool:
        """Give the seats their conditions. Without `fits`, no wishes. Tells if any were kept."""
        wishes = list(self._lessons_of_each())
        for seats in self._alike.values():
            if offered := self._offered(seats[0]):
                # Room that the plan itself frees may be all that such a host lacks.
                _impose([(replace(offered, hosts=offered.hosts | self._vacated), seats)])
                wishes += [] if offered.hosts >= self._vacated else [(offered, seats)]
        wishes += [
            (one, s) for s in self._alike.values() for one in self._presumed(s[0]) if one.hosts
        ]
        wishes += self._lessons_for_all(standing)
        if not (fits and wishes):
            return False
        if _grant(wishes, fits):
            return True
        return fits() and _grant_most(wishes, fits)

    def conclude(self, problems: Problems, *, checks_pins: bool) -> None:
        """Once the seats have hosts: say what was presumed, and leave some to Nova's scheduler."""
        for seats in self._alike.values():
            presumed = self._presumed(seats[0])
            is_special = presumed or self._setbacks or seats[0].unmodelled or self._inventory.pools
            for seat in seats if is_special else ():
                unmet = [condition for condition in presumed if seat.host not in condition.hosts]
                for condition in unmet:
                    _tell_of(condition, seat, problems)
                # A pin that passes no filter would take the server where Nova means to keep it out.
                is_risky = not checks_pins and any(condition.hosts for condition in unmet)
                seat.is_pinned = not (is_risky or self._is_for_nova(seat))
                if not seat.is_pinned:
                    message = f"Nova's scheduler chooses the host of {seat.origin.address}"
                    problems.notice(seat.origin.location, message)

    def _is_for_nova(self, seat: Seat) -> bool:
        past = self._setbacks.get(seat.address, ())
        if len(past) >= PINS_IN_A_ROW and all(one.refused_by for one in past[-PINS_IN_A_ROW:]):
            return True
        if any(one.refused_by == seat.host for one in past) or self._draws_on_pool(seat):
            return True
        has_own_rules = any(not m.group_rule.by_nova for m in seat.memberships) or any(
            restriction.only is not None for restriction in seat.restrictions
        )
        # Wherever Nova put one that has been given cells, it would upset that host's order.
        is_unchecked = (seat.unmodelled or seat.guest) and not seat.claim
        is_exact = self._capacity.candidates is None or not is_unchecked
        return not (is_exact or has_own_rules or any(one.misplaced_on for one in past))

    def _draws_on_pool(self, seat: Seat) -> bool:
        """For a host that is named, Nova asks Placement only of that host's own providers."""
        return self._capacity.candidates is not None and any(
            seat.host in pool.hosts and seat.demand.get(pool.resource)
            for pool in self._inventory.pools
        )

    def _presumed(self, seat: Seat) -> list[Condition]:
        return self._conditions.presumptions(seat.profile or Profile())

    def _offered(self, seat: Seat) -> Condition | None:
        """Hosts that do not seem to suit stay, so that a refusal can tell what they lack."""
        profile = seat.profile or Profile()
        zone = next((one.zone for one in seat.restrictions if one.zone), profile.default_zone)
        hosts = passed_over(self._capacity, seat.demand, profile, zone)
        reason = "what Placement can allocate for its flavor"
        return Condition(reason, self._all - hosts) if hosts else None

    def _lessons_of_each(self) -> Iterator[_Wish]:
        for seat in self._arriving if self._setbacks else ():
            if refusers := self._refusers([seat]):
                yield self._avoiding(refusers), [seat]

    def _lessons_for_all(self, standing: Sequence[Seat]) -> Iterator[_Wish]:
        """A host that refused one server may refuse any, and hosts like it that one's likes."""
        if not (
            refusers := {s.refused_by for past in self._setbacks.values() for s in past} - {None}
        ):
            return
        yield self._avoiding(refusers), self._arriving
        kinds = _kinds_of_host(self._inventory)
        for likeness, seats in self._alike.items():
            pasts = (self._setbacks.get(seat.address, ()) for seat in seats)
            proven = {setback.misplaced_on for past in pasts for setback in past}
            proven |= {seat.host for seat in standing if _likeness(seat) == likeness}
            suspect = {kinds.get(host) for host in self._refusers(seats)}
            if suspect := suspect - {kinds.get(host) for host in proven}:
                yield self._avoiding({host for host in kinds if kinds[host] in suspect}), seats

    def _refusers(self, seats: Sequence[Seat]) -> set[str | None]:
        pasts = (self._setbacks.get(seat.address, ()) for seat in seats)
        return {setback.refused_by for past in pasts for setback in past} - {None}

    def _avoiding(self, hosts: Collection[str | None]) -> Condition:
        return Condition("the hosts that have refused", self._all.difference(hosts))


def passed_over(
    capacity: Capacity, demand: Amounts, profile: Profile, zone: str | None = None
) -> set[str]:
    """The hosts that Placement does not offer for such a server, although they seem to suit."""
    inventory, ask = capacity.inventory, capacity.candidates
    if not (ask and demand) or (offered := ask(demand, profile, zone)) is None:
        return set()
    limits = [condition.hosts for condition in Conditions(inventory).facts(profile)]
    limits += filter(None, [hosts_in_zone(inventory, zone) if zone else None])
    load: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for seat in capacity.seats:
        load[seat.host].update(seat.demand)
    return {
        host.name
        for host in inventory.hosts
        if host.enabled and host.name not in offered and all(host.name in one for one in limits)
        if _has_room(host, load[host.name], demand)
    }


def _likeness(seat: Seat) -> Hashable:
    return (
        *seat.demand.items(),
        seat.profile,
        seat.guest,
        seat.unmodelled,
        *(one.zone for one in seat.restrictions),
    )


def _kinds_of_host(inventory: Inventory) -> dict[str | None, Hashable]:
    """Hosts are of one kind if nothing but their racks and clusters tells them apart."""
    return {
        host.name: (
            host.zone,
            frozenset(host.total.items()),
            inventory.traits.get(host.name),
            inventory.architectures.get(host.name),
            host.topology and host.topology.cells,
            frozenset(
                aggregate.name
                for aggregate in inventory.aggregates
                if host.name in aggregate.hosts
                and not {host.rack, host.cluster}.intersection(aggregate.metadata.values())
            ),
        )
        for host in inventory.hosts
    }


def _has_room(host: Host, load: Mapping[str, int], demand: Amounts) -> bool:
    return all(
        amount <= host.total.get(name, 0)
        and amount <= host.capacity.get(name, 0) - host.used.get(name, 0) - load.get(name, 0)
        for name, amount in demand.items()
        if amount
    )


def _impose(wishes: Sequence[_Wish]) -> None:
    for condition, seats in wishes:
        for seat in seats:
            seat.conditions += (condition,)


def _grant(wishes: Sequence[_Wish], fits: Callable[[], bool]) -> bool:
    """All of them, or none."""
    before = {seat: seat.conditions for _, seats in wishes for seat in seats}
    _impose(wishes)
    if fits():
        return True
    for seat, conditions in before.items():
        seat.conditions = conditions
    return False


def _grant_most(wishes: Sequence[_Wish], fits: Callable[[], bool]) -> bool:
    """Of wishes that cannot all be granted, as many as can, the earlier ones first."""
    middle = len(wishes) // 2
    halves = (wishes[:middle], wishes[middle:]) if middle else ()
    granted = [_grant(half, fits) or _grant_most(half, fits) for half in halves]
    return any(granted)


def _tell_of(unmet: Condition, seat: Seat, problems: Problems) -> None:
    who, at, name = seat.origin.address, seat.origin.location, str(unmet.presumes)
    if name == HARDWARE:
        message = (
            f"there is no room for {who} within {unmet.reason}, so it is not checked against cells"
        )
        problems.warn(at, message, "describe the other hosts in the hardware file")
        return
    is_on = "false" if name == "cross_az_attach" else "on"
    hint = f"state Nova's {setting_for(name)} in the cloud's settings, and the plan will know"
    outcome = f"so {who} is placed without regard to that. Nova refuses it if {name} is {is_on}"
    if unmet.hosts:
        problems.warn(at, f"there is no room within {unmet.reason}, {outcome}", hint)
    else:
        problems.notice(at, f"no host meets {unmet.reason}, {outcome}", hint)
