"""Two other ways to place servers, written for comparison. Both begin with an empty stack."""

from collections import defaultdict

import numpy as np
from ortools.sat.python import cp_model
from placement_cases import RESOURCES

from hotseat.placement.model import (
    Allowed,
    Answer,
    Apart,
    Exclusive,
    Infeasible,
    Level,
    Placed,
    Problem,
    Together,
    Undecided,
)


def one_at_a_time(problem: Problem) -> Answer:
    """Nova's way: for each server in turn, filter the hosts and take the one with most free RAM.

    Every hard rule is a filter, and each filter is one NumPy operation over all hosts, which is
    far quicker than Nova's loop. A server with no valid host is passed over, as in Heat.
    """
    hosts = problem.hosts
    total = np.array([[host.total[name] for host in hosts] for name in RESOURCES])
    free = np.array([[h.capacity[name] - h.used.get(name, 0) for h in hosts] for name in RESOURCES])
    enabled = np.array([host.enabled for host in hosts])
    domains = {
        level: np.unique([host.domain(level) for host in hosts], return_inverse=True)[1]
        for level in Level
    }
    in_use = np.array([any(host.used.values()) for host in hosts])
    kept = np.zeros(len(hosts), bool)
    passing, roles, tenancy = {}, defaultdict(list), {}
    for rule in problem.rules:
        if isinstance(rule, Exclusive):
            passing[rule] = np.zeros(len(hosts), bool)
            tenancy.update(dict.fromkeys(rule.servers, rule))
        elif not getattr(rule, "soft", False):
            passing[rule] = enabled
            if isinstance(rule, Allowed):
                passing[rule] = np.array([host.name in rule.hosts for host in hosts])
            for member, keys in enumerate(_members(rule)):
                for key in keys:
                    roles[key].append((rule, member))

    present, homes, placed = defaultdict(set), {}, {}
    for server in problem.servers:
        demand = np.array([[server.demand[name]] for name in RESOURCES])
        valid = enabled & (free >= demand).all(axis=0) & (total >= demand).all(axis=0)
        for rule, member in roles[server.key]:
            valid &= passing[rule] | homes.get((rule, member), False)
        if own := tenancy.get(server.key):
            occupied = np.bincount(domains[own.level], in_use | kept)[domains[own.level]] > 0
            valid &= passing[own] | ~occupied
        else:
            valid &= ~kept
        host = np.where(valid, free[RESOURCES.index("ram_mb")], -1).argmax()
        if not valid[host]:
            continue
        placed[server.key], in_use[host] = hosts[host].name, True
        free[:, host] -= demand[:, 0]
        if own:
            passing[own] |= domains[own.level] == domains[own.level][host]
            kept |= passing[own]
        for rule, member in roles[server.key]:
            if isinstance(rule, Allowed):
                continue
            domain = domains[rule.level][host]
            here = domains[rule.level] == domain
            if isinstance(rule, Together):
                passing[rule] = here
                continue
            if len(rule.members[member]) > 1:
                homes[rule, member] = here
            present[rule, domain].add(member)
            if len(present[rule, domain]) == rule.limit:
                passing[rule] = passing[rule] & ~here
    return Placed(placed) if len(placed) == len(problem.servers) else Undecided("No valid host")


def plain_cp_sat(problem: Problem, seconds: float) -> Answer:
    """The textbook model: a Boolean for each server and host, and the fewest hosts opened."""
    model = cp_model.CpModel()
    hosts = [host for host in problem.hosts if host.enabled]
    on = {
        server.key: {
            host.name: model.new_bool_var("")
            for host in hosts
            if all(server.demand[name] <= host.total[name] for name in RESOURCES)
        }
        for server in problem.servers
    }
    for choices in on.values():
        model.add_exactly_one(choices.values())
    opened = {host.name: model.new_bool_var("") for host in hosts}
    for host in hosts:
        here = [(s.demand, on[s.key][host.name]) for s in problem.servers if host.name in on[s.key]]
        for name in RESOURCES:
            free = max(host.capacity[name] - host.used.get(name, 0), 0)
            model.add(sum(demand[name] * x for demand, x in here) <= free * opened[host.name])
    model.minimize(sum(opened[host.name] for host in hosts if not any(host.used.values())))

    def touches(keys, level):
        """By domain, a Boolean that holds if one of the servers is there."""
        found = defaultdict(lambda: model.new_bool_var(""))
        for key in keys:
            for host in hosts:
                if host.name in on[key]:
                    model.add_implication(on[key][host.name], found[host.domain(level)])
        return found

    for rule in problem.rules:
        match rule:
            case Allowed():
                for key in rule.servers:
                    model.add_bool_and([~x for h, x in on[key].items() if h not in rule.hosts])
            case Together(soft=False):
                model.add_at_most_one(touches(rule.servers, rule.level).values())
            case Apart(soft=False):
                members = defaultdict(list)
                for member in rule.members:
                    for domain, x in touches(member, rule.level).items():
                        members[domain].append(x)
                for xs in members.values():
                    model.add(sum(xs) <= rule.limit)
            case Exclusive():
                others = touches([key for key in on if key not in rule.servers], rule.level)
                in_use = {h.domain(rule.level) for h in problem.hosts if any(h.used.values())}
                for domain, x in touches(rule.servers, rule.level).items():
                    model.add(x + others[domain] <= (domain not in in_use))

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return Infeasible("proved by CP-SAT")
    if status == cp_model.UNKNOWN:
        return Undecided("out of time")
    return Placed({key: host for key in on for host, x in on[key].items() if solver.value(x)})


def _members(rule):
    return rule.members if isinstance(rule, Apart) else [rule.servers]
