"""How full each host, rack, cluster and zone is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from hotseat.placement.model import Host, Level, Problem


@dataclass(slots=True)
class Usage:
    name: str | None
    """None stands for the hosts that are in no domain of the level."""
    hosts: list[Host] = field(default_factory=list)
    servers: list[str] = field(default_factory=list)
    total: Counter[str] = field(default_factory=Counter)
    capacity: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)
    free: Counter[str] = field(default_factory=Counter)
    """What new servers can take: nothing of a host that is disabled or overfilled."""


def usage(problem: Problem, level: Level) -> Sequence[Usage]:
    """Of each domain, in the order of the inventory."""
    residents: dict[str | None, list[str]] = {host.name: [] for host in problem.hosts}
    load: dict[str | None, Counter[str]] = {host.name: Counter(host.used) for host in problem.hosts}
    for server in problem.servers:
        if server.host in load:
            residents[server.host].append(server.key)
            load[server.host].update(server.demand)

    domains: dict[str | None, Usage] = {}
    for host in problem.hosts:
        name = host.domain(level)
        domain = domains.get(name) or domains.setdefault(name, Usage(name))
        domain.hosts.append(host)
        domain.servers += residents[host.name]
        for resource, capacity in host.capacity.items():
            used = load[host.name][resource]
            domain.total[resource] += host.total.get(resource, 0)
            domain.capacity[resource] += capacity
            domain.used[resource] += used
            domain.free[resource] += max(capacity - used, 0) if host.enabled else 0
    return list(domains.values())
