"""Nova's compute nodes: which there are, and whose hosts they are."""

from collections import defaultdict
from dataclasses import dataclass, field

from hotseat.clouds.interface import CloudObject, NoReply
from hotseat.clouds.openstack.providers import Providers
from hotseat.clouds.openstack.service import Service
from hotseat.placement.model import Amounts

_LISTING = "/os-hypervisors/detail"
_SIZES = {"vcpus": "vcpus", "ram_mb": "memory_mb", "disk_gb": "local_gb"}


@dataclass(frozen=True, slots=True)
class Node:
    host: str
    """The service's name, which pins and aggregates use. It is often not the node's."""
    provider: str
    enabled: bool
    size: Amounts = field(default_factory=dict)
    disk_used: int = 0
    running: int = 0
    architecture: str | None = None
    failed: bool = False
    disabled_reason: str | None = None


@dataclass(frozen=True, slots=True)
class Nodes:
    virtual: list[Node]
    has_bare_metal: bool
    unreachable: frozenset[str] = frozenset()
    unidentified: int = 0


def list_nodes(nova: Service, providers: Providers) -> Nodes:
    """One cell that is down fails the listing of all hypervisors, but not that of the services."""
    try:
        first = nova.call("GET", _LISTING, repeatable=False)
    except NoReply:
        services = compute_services(nova)
        if any(map(_is_unreachable, services)):
            return _by_name(services, providers)
        first = nova.get(_LISTING)
    listed = _all_hypervisors(nova, first, providers)
    virtual = [one for one in listed if one.get("hypervisor_type") != "ironic"]
    has_ids = nova.newest >= (2, 53)
    ids = (
        h["id"] if has_ids else providers.ids_by_name.get(h["hypervisor_hostname"]) for h in virtual
    )
    nodes = [_node(one, provider) for one, provider in zip(virtual, ids, strict=True) if provider]
    return Nodes(nodes, has_bare_metal=len(virtual) < len(listed))


def compute_services(nova: Service) -> list[CloudObject]:
    services: list[CloudObject] = nova.get("/os-services", {"binary": "nova-compute"})["services"]
    return services


def _all_hypervisors(nova: Service, page: CloudObject, providers: Providers) -> list[CloudObject]:
    """Nova drops orphaned nodes from a page, and then takes the short page for the last."""
    listed: dict[str, CloudObject] = {}
    while fresh := [one for one in page["hypervisors"] if one["id"] not in listed]:
        listed |= {one["id"]: one for one in fresh}
        if not page.get("hypervisors_links") and providers.with_free_memory <= listed.keys():
            break
        page = nova.get(_LISTING, {"marker": fresh[-1]["id"]})
    return list(listed.values())


def _node(hypervisor: CloudObject, provider: str) -> Node:
    """From 2.88 the listing has no sizes, and asks every host for its uptime."""
    cpu = hypervisor.get("cpu_info") or {}
    return Node(
        str(hypervisor["service"]["host"]),
        provider,
        hypervisor["state"] == "up" and hypervisor["status"] == "enabled",
        {name: hypervisor[key] for name, key in _SIZES.items()},
        hypervisor["local_gb_used"],
        hypervisor.get("running_vms") or 0,
        cpu.get("arch") if isinstance(cpu, dict) else None,
        hypervisor["state"] == "down",
        hypervisor["service"].get("disabled_reason") if hypervisor["status"] != "enabled" else None,
    )


def _by_name(services: list[CloudObject], providers: Providers) -> Nodes:
    """A node is as a rule named as its host is, with or without the domain."""
    ids = providers.ids_by_name
    by_label = defaultdict(list)
    for name, provider in ids.items():
        by_label[name.partition(".")[0]].append(provider)
    nodes, unidentified = [], 0
    for service in services:
        host = service["host"]
        is_up = service.get("state") == "up" and service["status"] == "enabled"
        namesakes = [ids[host]] if host in ids else by_label[host.partition(".")[0]]
        if len(namesakes) == 1:
            nodes.append(Node(host, namesakes[0], is_up))
        else:
            unidentified += is_up
    unreachable = frozenset(service["host"] for service in services if _is_unreachable(service))
    # Ironic's nodes are named by their ids.
    return Nodes(nodes, any(name == one for name, one in ids.items()), unreachable, unidentified)


def _is_unreachable(service: CloudObject) -> bool:
    return bool(service["status"] == "UNKNOWN")
