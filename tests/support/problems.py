"""Placement problems, written briefly."""

from collections import Counter

from hotseat.placement.model import (
    Allowed,
    Apart,
    Exclusive,
    Host,
    Level,
    Origin,
    Server,
    Together,
)


def host(name, vcpus=8, ram_mb=64, **fields):
    size = {"vcpus": vcpus, "ram_mb": ram_mb}
    return Host(name, size, fields.pop("capacity", size), **fields)


def cloud(zones=1, racks=1, hosts=1, **fields):
    """So many zones, racks to a zone and hosts to a rack. Each zone is a cluster too."""
    return [
        host(f"z{z}r{r}h{h}", rack=f"z{z}r{r}", cluster=f"c{z}", zone=f"z{z}", **fields)
        for z in range(zones)
        for r in range(racks)
        for h in range(hosts)
    ]


def group(name, count, vcpus=1, ram_mb=1, on=(), **fields):
    """The first servers stand `on` these hosts."""
    origin, demand = Origin(name), {"vcpus": vcpus, "ram_mb": ram_mb}
    homes = dict(enumerate(on))
    return [Server(f"{name}/{n}", demand, origin, homes.get(n), **fields) for n in range(count)]


def keys(servers):
    return [server.key for server in servers]


def apart(level, servers, name="apart", **fields):
    return Apart(Level(level), [[key] for key in keys(servers)], Origin(name), **fields)


def together(level, servers, name="together", **fields):
    return Together(Level(level), keys(servers), Origin(name), **fields)


def exclusive(level, servers, name):
    return Exclusive(Level(level), name, keys(servers), Origin(name))


def in_zone(zone, hosts, servers):
    names = frozenset(host.name for host in hosts if host.zone == zone)
    return Allowed(names, keys(servers), servers[0].origin, f"availability_zone {zone}")


def counts(problem, answer, level, servers):
    """How many of the servers each domain holds, the fullest first."""
    domains = {host.name: host.domain(Level(level)) for host in problem.hosts}
    held = Counter(domains[server.host or answer.hosts[server.key]] for server in servers)
    return sorted(held.values(), reverse=True)
