"""Which servers stand on which hosts of a cloud, at one moment."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import InvalidInput, did_you_mean
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Level, Problem
from hotseat.plan.rules.seats import Role, Seat, problem_of
from hotseat.plan.schedule.capacity import Capacity

T = TypeVar("T")


@dataclass(frozen=True)
class Occupancy:
    """Its servers are called `stack:address`."""

    workspace: Workspace
    capacity: Capacity

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self.capacity.inventory, self.capacity.seats)

    def cautiously(self, ask: Callable[[Problem], T], is_good: Callable[[T], bool]) -> T:
        """Keep servers to what Nova may ask of them, unless that leaves no good answer."""
        presuming = problem_of(self.capacity.inventory, self.capacity.seats, presuming=True)
        if len(presuming.rules) > len(self.problem.rules) and is_good(answer := ask(presuming)):
            return answer
        return ask(self.problem)

    @cached_property
    def seats(self) -> dict[str, Seat]:
        return {seat.key: seat for seat in self.capacity.seats}

    def hosts_in(self, places: Iterable[str]) -> frozenset[str]:
        """A place is a host, rack, cluster or zone; `rack:r1` tells apart two with one name."""
        named: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for host in self.capacity.inventory.hosts:
            for level in Level:
                if domain := host.domain(level):
                    for name in (domain, f"{level}:{domain}"):
                        named[name][f"{level}:{domain}"].add(host.name)
        hosts: set[str] = set()
        for place in places:
            if place not in named:
                message = f"there is no host, rack, cluster or zone {place!r}"
                hint = did_you_mean(place, named) or "`hotseat cloud map` shows them"
                raise InvalidInput.because(message, hint=hint)
            first, *others = named[place].values()
            if any(other != first for other in others):
                hint = f"write {' or '.join(named[place])}"
                raise InvalidInput.because(f"{place!r} names several things", hint=hint)
            hosts |= first
        return frozenset(hosts)


def occupancy_of(workspace: Workspace, cloud: Cloud, *, busy: Iterable[str] = ()) -> Occupancy:
    """Room that is held for moves counts only for the `busy` stacks, which are making them."""
    capacity, moving = survey_capacity(workspace, cloud), set(busy)
    if not capacity.inventory.hosts:
        raise InvalidInput.because(
            f"the cloud {cloud.name!r} does not show its hosts to this user",
            hint="this command needs the right to see hypervisors",
        )
    seats = [s for s in capacity.seats if s.stack_id in moving or s.role is not Role.HOLD]
    return Occupancy(workspace, replace(capacity, seats=seats))
