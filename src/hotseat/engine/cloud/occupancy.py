"""Which servers stand on which hosts of a cloud, at one moment."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from hotseat.clouds.interface import Cloud, Particulars
from hotseat.diagnostics import InvalidInput, Problems, did_you_mean
from hotseat.engine.cloud.capacity import survey_capacity
from hotseat.engine.cloud.unmanaged import listed_capacity
from hotseat.engine.files import FileContents, read_inventory_file
from hotseat.engine.workspace import Workspace
from hotseat.placement.model import Host, Level, Problem
from hotseat.placement.wording import counted, listed
from hotseat.plan.rules.seats import Role, Seat, problem_of
from hotseat.plan.schedule.capacity import Capacity

T = TypeVar("T")


@dataclass(frozen=True)
class Occupancy:
    """Everyone's servers. Those of stacks are called `stack:address`, and others by their names."""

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

    def particulars(self, key: str) -> Particulars | None:
        return self.capacity.particulars.get(self.seats[key].server_id or "")

    def projects(self, keys: Iterable[str]) -> dict[str, str]:
        """Of those among the servers that no stack has."""
        found = ((key, self.particulars(key)) for key in keys if not self.seats[key].stack_id)
        return {key: known.project for key, known in found if known and known.project}

    @cached_property
    def dead(self) -> frozenset[str]:
        return frozenset(k for k in self.seats if (known := self.particulars(k)) and known.is_dead)

    def unlisted_on(self, host: Host) -> str | None:
        """Why there may be more on a host than the servers that are known."""
        if host.name in self.capacity.inventory.unreachable:
            return "its cell is down"
        if not (host.used.get("ram_mb", 0) > 0 or host.used.get("vcpus", 0) > 0):
            return None
        if not self.capacity.has_everyone:
            return "it holds servers of other projects, which this user may not see"
        if self.capacity.candidates:
            return (
                "Placement has room allocated there to no server; see `nova-manage placement audit`"
            )
        return "part of it is `used` by what the inventory does not list as servers"

    def blind_spots(self, names: Collection[str] | None = None) -> list[str]:
        """What an answer about these hosts, or all, leaves out."""
        inventory, by_cause = self.capacity.inventory, defaultdict(list)
        for host in inventory.hosts:
            if (names is None or host.name in names) and (cause := self.unlisted_on(host)):
                by_cause[cause].append(host.name)
        found = [f"{listed(hosts)}: {cause}" for cause, hosts in by_cause.items()]
        if inventory.unidentified and names is None:
            found.append(f"Nova does not tell of {counted(inventory.unidentified, 'more host')}")
        return found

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


def survey_occupancy(workspace: Workspace, cloud: Cloud) -> Occupancy:
    """Room that is reserved for moves does not count."""
    capacity = survey_capacity(workspace, cloud, of_everyone=True)
    seats = [seat for seat in capacity.seats if seat.role is not Role.HOLD]
    return Occupancy(workspace, replace(capacity, seats=seats))


def occupancy_of(workspace: Workspace, cloud: Cloud) -> Occupancy:
    """For a question that has no answer without the hosts."""
    occupancy = survey_occupancy(workspace, cloud)
    if not occupancy.capacity.inventory.hosts:
        raise InvalidInput.because(
            f"the cloud {cloud.name!r} does not show its hosts to this user",
            hint="this command needs the right to see hypervisors",
        )
    return occupancy


def occupancy_in(workspace: Workspace, file: FileContents) -> Occupancy:
    """Of an inventory, whatever stacks there are."""
    return Occupancy(workspace, listed_capacity(read_inventory_file(file, Problems())))
