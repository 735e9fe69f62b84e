"""A cloud's hosts, from Nova and Placement, in a number of calls that hardly grows with them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.compute import Aggregates
from hotseat.clouds.openstack.service import NOVA, PLACEMENT, path
from hotseat.inventory.model import STANDARD_CLASSES, Aggregate
from hotseat.placement.model import Amounts, Host

_HYPERVISOR_SIZES = {"vcpus": "vcpus", "ram_mb": "memory_mb", "disk_gb": "local_gb"}


@dataclass(slots=True)
class _Room:
    """What Placement holds for one compute node and the providers below it."""

    capacity: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)
    traits: set[str] = field(default_factory=set)

    def add(self, resource_class: str, capacity: int, used: int) -> None:
        name = STANDARD_CLASSES.get(resource_class, resource_class)
        self.capacity[name] += capacity
        self.used[name] += used


class HostCensus:
    """One reading. The hosts' `used` is all that Placement has allocated, to anyone."""

    def __init__(self, operator: Account) -> None:
        self._settings = operator.settings
        self._nova = operator.service(NOVA)
        self._placement = operator.service(PLACEMENT)
        # From 2.88 this listing has no sizes, and asks every host for its uptime.
        nodes = [
            node
            for node in self._nova.pages("/os-hypervisors/detail", "hypervisors")
            if node.get("hypervisor_type") != "ironic"
        ]
        aggregates = Aggregates(operator, operator).search({})
        providers = self._provider_ids(nodes)
        self._host_of = {
            providers[_node(node)]: _host(node) for node in nodes if _node(node) in providers
        }
        rooms = self._rooms()
        self.aggregates = [
            Aggregate(one["name"], frozenset(one["hosts"]), one["metadata"]) for one in aggregates
        ]
        self.traits = {name: frozenset(room.traits) for name, room in rooms.items()}
        by_host = {_host(node): node for node in nodes if _host(node) in rooms}
        zones = self._zones(aggregates, by_host)
        racks = self._domains("rack", self._settings.rack_key, by_host)
        clusters = self._domains("cluster", self._settings.cluster_key, by_host)
        self.hosts = [
            Host(
                name,
                *_sizes(node, rooms[name]),
                rack=racks.get(name),
                cluster=clusters.get(name),
                zone=zones.get(name),
                enabled=node["state"] == "up" and node["status"] == "enabled",
            )
            for name, node in sorted(by_host.items())
        ]

    def host_claimed_by(self, server_id: str) -> str | None:
        """Placement knows where a server is going before the server itself says so."""
        claims = self._placement.get(path("allocations", server_id))["allocations"]
        return next((self._host_of[one] for one in claims if one in self._host_of), None)

    def _provider_ids(self, nodes: Sequence[CloudObject]) -> dict[str, str]:
        if self._nova.newest >= (2, 53):
            return {_node(node): node["id"] for node in nodes}
        providers = self._placement.get("/resource_providers")["resource_providers"]
        return {provider["name"]: provider["uuid"] for provider in providers}

    def _rooms(self) -> dict[str, _Room]:
        rooms: defaultdict[str, _Room] = defaultdict(_Room)
        summaries = {}
        if self._placement.newest >= (1, 29):
            candidates = self._placement.get("/allocation_candidates", {"resources": "MEMORY_MB:1"})
            summaries = candidates["provider_summaries"]
        for summary in summaries.values():
            if host := self._host_of.get(summary["root_provider_uuid"]):
                rooms[host].traits.update(summary["traits"])
                for name, amounts in summary["resources"].items():
                    rooms[host].add(name, amounts["capacity"], amounts["used"])
        # A host with no free memory is no candidate.
        for root in self._host_of.keys() - summaries.keys():
            for provider in self._tree(root):
                self._read_provider(provider, rooms[self._host_of[root]])
        return dict(rooms)

    def _tree(self, root: str) -> list[str]:
        if self._placement.newest < (1, 14):
            return [root]
        tree = self._placement.get("/resource_providers", {"in_tree": root})
        return [provider["uuid"] for provider in tree["resource_providers"]]

    def _read_provider(self, provider: str, room: _Room) -> None:
        def read(part: str) -> CloudObject:
            found: CloudObject = self._placement.get(path("resource_providers", provider, part))[
                part
            ]
            return found

        used = read("usages")
        for name, stock in read("inventories").items():
            capacity = int((stock["total"] - stock["reserved"]) * stock["allocation_ratio"])
            room.add(name, capacity, used.get(name, 0))
        if self._placement.newest >= (1, 6):
            room.traits.update(read("traits"))

    def _zones(self, aggregates: Sequence[CloudObject], hosts: Iterable[str]) -> dict[str, str]:
        zones = {
            host: aggregate["availability_zone"]
            for aggregate in aggregates
            if aggregate["availability_zone"]
            for host in aggregate["hosts"]
        }
        if any(host not in zones for host in hosts):  # Only the services name the default zone.
            services = self._nova.get("/os-services", {"binary": "nova-compute"})["services"]
            return {service["host"]: service["zone"] for service in services if "zone" in service}
        return zones

    def _domains(self, level: str, key: str, hosts: Iterable[str]) -> dict[str, str]:
        domains = {}
        if (pattern := self._settings.host_pattern) and level in pattern.groupindex:
            matches = ((host, pattern.search(host)) for host in hosts)
            domains = {host: match[level] for host, match in matches if match and match[level]}
        for aggregate in self.aggregates:
            if key in aggregate.metadata:
                domains |= dict.fromkeys(aggregate.hosts, aggregate.metadata[key])
        return domains


def _node(hypervisor: CloudObject) -> str:
    return str(hypervisor["hypervisor_hostname"])


def _host(hypervisor: CloudObject) -> str:
    """The service's name, which pins and aggregates use. It is often not the node's."""
    return str(hypervisor["service"]["host"])


def _sizes(node: CloudObject, room: _Room) -> tuple[Amounts, Amounts, Amounts]:
    """The raw total, the capacity, and what is used."""
    capacity, used = dict(room.capacity), dict(room.used)
    if "disk_gb" not in capacity:  # Its disks are on storage that several hosts share.
        capacity["disk_gb"], used["disk_gb"] = node["local_gb"], node["local_gb_used"]
    raw = {name: node[key] for name, key in _HYPERVISOR_SIZES.items() if name in capacity}
    return capacity | raw, capacity, used
