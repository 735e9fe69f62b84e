"""What Placement holds: for each compute node, the devices below it, and what nodes share."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from hotseat.clouds.interface import CloudError, CloudObject, NoReply
from hotseat.clouds.openstack.service import Service, path
from hotseat.inventory.model import INSTANCES, PLACEMENT_NAMES, RESOURCES_SPEC, STANDARD_CLASSES
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Amounts

_SHARES = "MISC_SHARES_VIA_AGGREGATE"
_NAMED_GROUPS = (1, 33)


@dataclass(slots=True)
class Room:
    """What one provider has, or a compute node together with the providers below it."""

    capacity: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)
    traits: set[str] = field(default_factory=set)
    devices: list["Room"] = field(default_factory=list)

    def add(self, resource_class: str, capacity: int, used: int) -> None:
        name = STANDARD_CLASSES.get(resource_class, resource_class)
        self.capacity[name] += capacity
        self.used[name] += used

    def free(self, name: str) -> int:
        return max(self.capacity[name] - self.used[name], 0)

    def include(self, other: "Room", *, is_device: bool) -> None:
        self.capacity.update(other.capacity)
        self.used.update(other.used)
        self.traits |= other.traits
        self.devices += [other] if is_device else []


class Providers:
    """One reading, in a number of calls that hardly grows with the cloud."""

    def __init__(self, placement: Service) -> None:
        self._placement = placement
        self._root_of: dict[str, str] = {}
        self._rooms: defaultdict[str, Room] = defaultdict(Room)
        summaries = {}
        if placement.newest >= (1, 29):
            candidates = placement.get("/allocation_candidates", {"resources": "MEMORY_MB:1"})
            summaries = candidates["provider_summaries"]
        for provider, summary in summaries.items():
            room = Room(traits=set(summary["traits"]))
            for name, amounts in summary["resources"].items():
                room.add(name, amounts["capacity"], amounts["used"])
            self._note(summary["root_provider_uuid"], provider, room)
        self.with_free_memory = frozenset(self._rooms)
        """The ids of compute nodes."""

    @cached_property
    def ids_by_name(self) -> dict[str, str]:
        """Of the providers that are below no other."""
        return {p["name"]: p["uuid"] for p in self._listing() if not p.get("parent_provider_uuid")}

    def room_of(self, root: str) -> Room:
        if root not in self._rooms:  # A node with no free memory is no candidate.
            has_trees = self._placement.newest >= (1, 14)
            tree = [one["uuid"] for one in self._listing(in_tree=root)] if has_trees else [root]
            for provider in tree:
                self._note(root, provider, self._read(provider))
        return self._rooms[root]

    def shared(self) -> Iterator[tuple[Room, set[str]]]:
        """Each sharing provider, and the ids of the nodes that draw on it."""
        for sharing in self._listing(required=_SHARES) if self._placement.newest >= (1, 18) else ():
            provider = sharing["uuid"]
            if aggregates := self._part(provider, "aggregates"):
                members = self._listing(member_of="in:" + ",".join(aggregates))
                roots = {one["root_provider_uuid"] for one in members if one["uuid"] != provider}
                yield self._read(provider), roots

    def claimed_by(self, server_id: str) -> set[str]:
        """Placement knows where a server is going before the server itself says so."""
        return self._roots(self._placement.get(path("allocations", server_id))["allocations"])

    def candidates(
        self, demand: Amounts, profile: Profile, aggregates: Collection[str]
    ) -> set[str] | None:
        """The nodes that could take one such server now. None if Placement will not say.

        A sharing provider counts only if it is itself in one of the `aggregates`.
        """
        if self._placement.newest < (1, 29):
            return None
        query = _request(demand, profile)
        if aggregates and "resources" in query:
            query["member_of"] = "in:" + ",".join(aggregates)
        try:
            reply = self._placement.call(
                "GET", "/allocation_candidates", query=query, version=_NAMED_GROUPS
            )
        except NoReply:
            raise
        except CloudError:  # It knows no such trait, class or kind of request.
            return None
        return self._roots([p for one in reply["allocation_requests"] for p in one["allocations"]])

    def _roots(self, providers: Collection[str]) -> set[str]:
        return {self._root_of.get(provider, provider) for provider in providers}

    def _note(self, root: str, provider: str, room: Room) -> None:
        self._root_of[provider] = root
        self._rooms[root].include(room, is_device=provider != root)

    def _read(self, provider: str) -> Room:
        room, used = Room(), self._part(provider, "usages")
        for name, stock in self._part(provider, "inventories").items():
            capacity = int((stock["total"] - stock["reserved"]) * stock["allocation_ratio"])
            room.add(name, capacity, used.get(name, 0))
        if self._placement.newest >= (1, 6):
            room.traits.update(self._part(provider, "traits"))
        return room

    def _part(self, provider: str, part: str) -> CloudObject:
        found: CloudObject = self._placement.get(path("resource_providers", provider, part))[part]
        return found

    def _listing(self, **query: str) -> list[CloudObject]:
        listed: list[CloudObject] = self._placement.get("/resource_providers", query)[
            "resource_providers"
        ]
        return listed


def _request(demand: Amounts, profile: Profile) -> dict[str, str]:
    """A flavor's numbered groups each want one provider. The rest of the demand is one group."""
    amounts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    amounts[""].update({PLACEMENT_NAMES.get(n, n): demand[n] for n in demand if n != INSTANCES})
    for key, value in profile.extra_specs:
        if (spec := RESOURCES_SPEC.fullmatch(key)) and spec[1] and value.isdecimal():
            amounts[spec[1]][spec[2]] += int(value)
            amounts[""][spec[2]] -= int(value)
    groups = {suffix: +counted for suffix, counted in amounts.items() if +counted}
    query = {
        f"resources{suffix}": ",".join(f"{name}:{amount}" for name, amount in counted.items())
        for suffix, counted in groups.items()
    }
    traits = sorted(set(profile.traits()))
    for suffix in groups:
        if asked := [name if needed else f"!{name}" for at, name, needed in traits if at == suffix]:
            query[f"required{suffix}"] = ",".join(asked)
    if len(groups.keys() - {""}) > 1:
        isolates = ("group_policy", "isolate") in profile.extra_specs
        query["group_policy"] = "isolate" if isolates else "none"
    return query
