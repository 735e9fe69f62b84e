"""A cloud's hosts, from Nova and Placement."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hotseat.clouds.interface import CloudObject, Occupant
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.compute import Aggregates
from hotseat.clouds.openstack.holds import Holds
from hotseat.clouds.openstack.nodes import Node, compute_services, list_nodes
from hotseat.clouds.openstack.providers import Providers, Room
from hotseat.clouds.openstack.service import NOVA, PLACEMENT
from hotseat.inventory.model import INSTANCES, Aggregate, Inventory
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Amounts, Host, Pool


class HostCensus:
    """One reading."""

    def __init__(self, operator: Account) -> None:
        self._settings, self._nova = operator.settings, operator.service(NOVA)
        self._providers = Providers(operator.service(PLACEMENT))
        nodes = list_nodes(self._nova, self._providers)
        listed = Aggregates(operator, operator).search({})
        self._aggregates = [
            Aggregate(a["name"], frozenset(a["hosts"]), a["metadata"]) for a in listed
        ]
        self._zone_of = {
            a["uuid"]: a["availability_zone"]
            for a in listed
            if a["availability_zone"] and "uuid" in a
        }
        self._host_of = {node.provider: node.host for node in nodes.virtual}
        rooms: defaultdict[str, Room] = defaultdict(Room)
        for node in nodes.virtual:
            own = self._providers.room_of(node.provider)
            rooms[node.host].include(own, is_device=False)
            rooms[node.host].devices += own.devices
        fullest = sorted(self._host_of, key=lambda node: rooms[self._host_of[node]].free("ram_mb"))
        held = Holds(operator.service(PLACEMENT)).among(fullest)
        self.holds = {self._host_of[node]: hold for node, hold in held.items()}
        for name, hold in self.holds.items():
            rooms[name].used["ram_mb"] -= hold.ram_mb
        pools = self._share_out(rooms)
        by_host = {node.host: node for node in nodes.virtual}
        zones = self._zones(listed, by_host)
        racks = self._domains("rack", self._settings.rack_key, by_host)
        clusters = self._domains("cluster", self._settings.cluster_key, by_host)
        hosts = [
            Host(
                name,
                *self._sizes(node, rooms[name]),
                rack=racks.get(name),
                cluster=clusters.get(name),
                zone=zones.get(name),
                enabled=node.enabled,
                failed=node.failed,
                disabled_reason=node.disabled_reason,
            )
            for name, node in sorted(by_host.items())
        ]
        self.inventory = Inventory(
            hosts,
            flavors={},
            aggregates=self._aggregates,
            traits={name: frozenset(room.traits) for name, room in rooms.items()},
            architectures={n.host: n.architecture for n in nodes.virtual if n.architecture},
            nova=self._settings.nova,
            devices={name: _free_by_device(room) for name, room in rooms.items() if room.devices},
            pools=pools,
            has_bare_metal=nodes.has_bare_metal,
            unreachable=nodes.unreachable,
            unidentified=nodes.unidentified,
        )
        """Its hosts' `used` is all that Placement has allocated, to anyone, but for holds."""

    def without(self, occupants: Sequence[Occupant]) -> Inventory:
        """The inventory as it would be if these servers were gone."""
        taken: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        for occupant in occupants:
            taken[occupant.host].update(occupant.demand)
        hosts = {
            host.name: replace(host, used=dict(Counter(host.used) - taken[host.name]))
            for host in self.inventory.hosts
        }
        pools = []
        for pool in self.inventory.pools:
            freed = sum(taken[name][pool.resource] for name in pool.hosts)
            pools.append(replace(pool, capacity=pool.capacity + freed))
            room = {pool.resource: pools[-1].capacity}
            for name in pool.hosts:
                host = hosts[name]
                hosts[name] = replace(
                    host, total={**host.total, **room}, capacity={**host.capacity, **room}
                )
        return replace(self.inventory, hosts=list(hosts.values()), pools=pools)

    def host_claimed_by(self, server_id: str) -> str | None:
        return min(self._hosts(self._providers.claimed_by(server_id)), default=None)

    def candidates(
        self, demand: Amounts, profile: Profile, zone: str | None
    ) -> frozenset[str] | None:
        aggregates = [uuid for uuid, its_zone in self._zone_of.items() if its_zone == zone]
        nodes = self._providers.candidates(demand, profile, aggregates)
        return None if nodes is None else self._hosts(nodes).union(self.holds)

    def _hosts(self, providers: Iterable[str]) -> frozenset[str]:
        return frozenset(self._host_of[one] for one in providers if one in self._host_of)

    def _share_out(self, rooms: dict[str, Room]) -> list[Pool]:
        """Give each host what is free on the providers that it shares. It has used none of that."""
        offers = [(room, self._hosts(nodes)) for room, nodes in self._providers.shared()]
        sources = Counter((host, name) for host, room in rooms.items() for name in room.capacity)
        sources.update(
            (host, name) for room, hosts in offers for host in hosts for name in room.capacity
        )
        pools = []
        for shared, hosts in offers:
            free = Room(Counter({n: shared.free(n) for n in shared.capacity}), traits=shared.traits)
            for host in hosts:
                rooms[host].include(free, is_device=True)
            for name, amount in free.capacity.items():
                # Where a host has several sources, nobody knows which one a server will take.
                if drawing := frozenset(host for host in hosts if sources[host, name] == 1):
                    pools.append(Pool(name, drawing, amount))
        return pools

    def _sizes(self, node: Node, room: Room) -> tuple[Amounts, Amounts, Amounts]:
        """The raw total, the capacity, and what is used."""
        capacity, used = dict(room.capacity), dict(room.used)
        own = capacity.keys() - _free_by_device(room).keys()
        raw = {name: size for name, size in node.size.items() if name in own}
        if "disk_gb" not in capacity and node.size:  # Before 1.18, what is shared cannot be listed.
            capacity["disk_gb"], used["disk_gb"] = node.size["disk_gb"], node.disk_used
        if most := self._settings.max_instances_per_host:
            capacity[INSTANCES], used[INSTANCES] = most, node.running
        return capacity | raw, capacity, used

    def _zones(self, aggregates: Sequence[CloudObject], hosts: Iterable[str]) -> dict[str, str]:
        zones = {
            host: aggregate["availability_zone"]
            for aggregate in aggregates
            if aggregate["availability_zone"]
            for host in aggregate["hosts"]
        }
        if any(host not in zones for host in hosts):  # Only the services name the default zone.
            return zones | {
                s["host"]: s["zone"] for s in compute_services(self._nova) if "zone" in s
            }
        return zones

    def _domains(self, level: str, key: str, hosts: Iterable[str]) -> dict[str, str]:
        domains = {}
        if (pattern := self._settings.host_pattern) and level in pattern.groupindex:
            matches = ((host, pattern.search(host)) for host in hosts)
            domains = {host: match[level] for host, match in matches if match and match[level]}
        for aggregate in self._aggregates:
            if key in aggregate.metadata:
                domains |= dict.fromkeys(aggregate.hosts, aggregate.metadata[key])
        return domains


def _free_by_device(room: Room) -> dict[str, list[int]]:
    free = defaultdict(list)
    for device in room.devices:
        for name in device.capacity:
            free[name].append(device.free(name))
    return dict(free)
