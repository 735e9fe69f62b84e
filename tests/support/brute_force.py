"""Random placement problems small enough to solve by trying everything."""

import itertools
from collections import Counter

from hotseat.placement.model import (
    Allowed,
    Apart,
    Exclusive,
    Host,
    Level,
    Origin,
    Problem,
    Server,
    Together,
)
from hotseat.placement.verify import violations


def tiny_problem(chance, *, soft=False):
    """Any mix of rules, on hosts of any state, with some servers already in place."""
    hosts = [_host(chance, f"h{number}") for number in range(chance.randint(2, 4))]
    names = [host.name for host in hosts]
    shapes = [_shape(chance) for _ in range(chance.randint(1, 3))]
    groups = [Origin("a"), Origin("b")]
    servers = [
        Server(
            f"new{number}",
            chance.choice(shapes),
            chance.choice(groups),
            prefer=chance.choice(names) if chance.random() < 0.1 else None,
        )
        for number in range(chance.randint(1, 5))
    ] + [
        Server(f"old{number}", _shape(chance), groups[0], chance.choice([*names * 5, "gone"]))
        for number in range(chance.choice([0, 0, 1, 2, 3]))
    ]
    keys = [server.key for server in servers]
    rules = [
        tiny_rule(chance, Origin(f"rule{number}"), keys, names, soft)
        for number in range(chance.randint(0, 3) + soft)
    ]
    return Problem(hosts, servers, rules)


def _host(chance, name):
    total = {"vcpus": chance.choice([4, 6, 8]), "ram_mb": chance.choice([6, 8, 12])}
    if chance.random() < 0.7:
        total["VGPU"] = 2
    return Host(
        name,
        total,
        {**total, "vcpus": total["vcpus"] * chance.choice([1, 1, 2])},
        {"vcpus": chance.randint(0, 5)} if chance.random() < 0.2 else {},
        *(
            None if chance.random() < 0.08 else f"{level}{chance.randrange(count)}"
            for level, count in (("r", 3), ("c", 2), ("z", 3))
        ),
        enabled=chance.random() > 0.07,
    )


def _shape(chance):
    shape = {"vcpus": chance.choice([0, 1, 1, 2, 2, 3, 5]), "ram_mb": chance.randint(1, 4)}
    return shape | ({"VGPU": 1} if chance.random() < 0.1 else {})


def tiny_rule(chance, origin, keys, hosts, soft=False):
    some = chance.sample(keys, chance.randint(1, min(len(keys), 4)))
    level = chance.choice([Level.HOST, *Level])
    soft = soft and chance.random() < 0.7
    match chance.choice("TAA" if soft else "TTAAAEELP"):
        case "T":
            return Together(level, some, origin, soft)
        case "A":
            members = [[key] for key in some]
            if len(members) > 2 and chance.random() < 0.3:
                members[0] += members.pop()
            return Apart(level, members, origin, chance.choice([1, 1, 2]), soft, "limit")
        case "P":
            members = [part for part in (some[::2], some[1::2]) if part]
            return Apart(level, members, origin, partitions=True)
        case "E":
            return Exclusive(level, chance.choice("xy"), some, origin)
    return Allowed(frozenset(chance.sample(hosts, len(hosts) - 1)), some, origin, "a zone")


def placements(problem):
    """Every sound placement."""
    keys = [server.key for server in problem.servers if server.host is None]
    names = [host.name for host in problem.hosts if host.enabled]
    for choice in itertools.product(names, repeat=len(keys)):
        hosts = dict(zip(keys, choice, strict=True))
        if not violations(problem, hosts):
            yield hosts


def hosts_opened(problem, hosts):
    busy = {server.host for server in problem.servers}
    busy |= {host.name for host in problem.hosts if any(host.used.values())}
    return len(set(hosts.values()) - busy)


def soft_cost(problem, hosts, sort):
    """As docs/solver.md defines it: pairs that share a domain, and domains that a group spans."""
    by_name = {host.name: host for host in problem.hosts}
    where = {server.key: server.host or hosts[server.key] for server in problem.servers}
    cost = 0
    for rule in problem.rules:
        if not isinstance(rule, sort) or not rule.soft:
            continue
        members = rule.members if isinstance(rule, Apart) else [rule.servers]
        touching = Counter(
            domain
            for member in members
            for domain in {
                by_name[where[key]].domain(rule.level)
                for key in member
                if key in hosts
                or (where[key] in by_name and by_name[where[key]].domain(rule.level))
            }
        )
        outside = touching.pop(None, 0)
        if isinstance(rule, Apart):
            cost += outside * len(members) + sum(n * (n - 1) // 2 for n in touching.values())
        else:
            cost += outside * len(rule.servers) + len(touching)
    return cost
