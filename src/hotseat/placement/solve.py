"""The one way in: a problem to an answer."""

from collections import defaultdict
from typing import Any

from hotseat.placement.model import (
    Allowed,
    Answer,
    Apart,
    Exclusive,
    Infeasible,
    Objective,
    Placed,
    Problem,
    Together,
    Undecided,
)
from hotseat.placement.verify import violations


def place(
    problem: Problem,
    *,
    objective: Objective = Objective.SPREAD,
    time_limit: float = 20.0,
    explain: bool = True,
) -> Answer:
    """Give a host to each server that has none, or prove that it cannot be done."""
    if all(server.host for server in problem.servers):
        return Placed({})
    hosts = _one_by_one(problem, objective)
    if hosts is None:
        answer = _exactly(problem, time_limit)
        if isinstance(answer, Infeasible) and explain:
            rules = list(problem.rules)
            for rule in problem.rules[:50]:
                fewer = [other for other in rules if other is not rule]
                trial = Problem(problem.hosts, problem.servers, fewer)
                if isinstance(place(trial, time_limit=2, explain=False), Infeasible):
                    rules = fewer
            new = [server for server in problem.servers if not server.host]
            return Infeasible(answer.reason, rules, [] if rules else new)
        if not isinstance(answer, Placed):
            return answer
        hosts = dict(answer.hosts)
    if wrong := violations(problem, hosts):
        raise AssertionError(wrong[0].message)
    busy = {server.host for server in problem.servers}
    busy |= {host.name for host in problem.hosts if any(host.used.values())}
    return Placed(hosts, len(set(hosts.values()) - busy))


def _one_by_one(problem: Problem, objective: Objective) -> dict[str, str] | None:
    by_name = {host.name: host for host in problem.hosts}
    where = {server.key: server.host for server in problem.servers if server.host in by_name}
    load = {host.name: defaultdict(int, host.used) for host in problem.hosts}
    rules: dict[str, list[Any]] = defaultdict(list)
    for rule in problem.rules:
        members = rule.members if isinstance(rule, Apart) else [rule.servers]
        for member in members:
            for key in member:
                rules[key].append(rule)
    for server in problem.servers:
        if server.host in by_name:
            for resource, amount in server.demand.items():
                load[server.host][resource] += amount
    found: dict[str, str] = {}
    for server in problem.servers:
        if server.host:
            continue
        options = [
            host
            for host in problem.hosts
            if host.enabled
            and all(
                amount <= host.total.get(name, 0)
                and load[host.name][name] + amount <= host.capacity.get(name, 0)
                for name, amount in server.demand.items()
                if amount
            )
        ]
        cost: dict[str, int] = defaultdict(int)
        for rule in rules[server.key]:
            if isinstance(rule, Allowed):
                options = [host for host in options if host.name in rule.hosts]
            elif not isinstance(rule, Exclusive):
                members = rule.members if isinstance(rule, Apart) else [rule.servers]
                count: dict[str | None, int] = defaultdict(int)
                for member in members:
                    if isinstance(rule, Together) or server.key not in member:
                        for domain in {
                            by_name[str(where[key])].domain(rule.level)
                            for key in member
                            if key in where
                        }:
                            count[domain] += 1
                if rule.soft:
                    sign = 1 if isinstance(rule, Apart) else -1
                    for host in options:
                        cost[host.name] += sign * count.get(host.domain(rule.level), 0)
                elif isinstance(rule, Apart):
                    options = [h for h in options if count[h.domain(rule.level)] < rule.limit]
                elif count:
                    options = [h for h in options if h.domain(rule.level) in count]
        if not options:
            return None
        sign = -1 if objective is Objective.PACK else 1
        best = min(
            options,
            key=lambda h: (cost[h.name], h.name != server.prefer, sign * load[h.name]["vcpus"]),
        )
        where[server.key] = found[server.key] = best.name
        for resource, amount in server.demand.items():
            load[best.name][resource] += amount
    return None if violations(problem, found) else found


def _exactly(problem: Problem, time_limit: float) -> Answer:
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    by_name = {host.name: host for host in problem.hosts}
    new = {server.key: server for server in problem.servers if not server.host}
    if len(new) * len(by_name) > 200_000:
        return Undecided("too large")
    on: dict[str, dict[str, Any]] = {}
    for server in problem.servers:
        if server.host:
            on[server.key] = {server.host: 1} if server.host in by_name else {}
            continue
        on[server.key] = {
            host.name: model.new_bool_var("")
            for host in problem.hosts
            if host.enabled and all(n <= host.total.get(r, 0) for r, n in server.demand.items())
        }
        model.add_exactly_one(on[server.key].values())
    for host in problem.hosts:
        for resource in sorted({resource for s in new.values() for resource in s.demand}):
            free = host.capacity.get(resource, 0) - host.used.get(resource, 0)
            free -= sum(s.demand.get(resource, 0) for s in problem.servers if s.host == host.name)
            load = sum(s.demand.get(resource, 0) * on[k].get(host.name, 0) for k, s in new.items())
            model.add(load <= max(free, 0))

    def touched(rule: Any, keys: Any, *, bound: bool = True) -> dict[Any, Any]:
        found: dict[Any, Any] = {}
        for key in sorted(keys, key=new.__contains__):
            for name, there in on[key].items():
                domain = by_name[name].domain(rule.level)
                if domain is None:
                    if bound and key in new:
                        model.add(there == 0)
                elif key not in new:
                    found[domain] = 1
                elif not isinstance(found.get(domain), int):
                    if domain not in found:
                        found[domain] = model.new_bool_var("")
                    model.add_implication(there, found[domain])
        return found

    for rule in problem.rules:
        if isinstance(rule, Allowed):
            for key in filter(new.__contains__, rule.servers):
                model.add(sum(x for name, x in on[key].items() if name not in rule.hosts) == 0)
        elif isinstance(rule, Exclusive):
            named = [r for r in problem.rules if isinstance(r, Exclusive) and r.name == rule.name]
            strangers = sorted(on.keys() - {key for r in named for key in r.servers})
            dirty = {h.domain(rule.level): 1 for h in problem.hosts if any(h.used.values())}
            others = touched(rule, strangers, bound=False) | dirty
            for domain, x in touched(rule, [k for k in rule.servers if k in new]).items():
                model.add(x + others.get(domain, 0) <= 1)
            arrivals = touched(rule, [k for k in strangers if k in new], bound=False)
            for domain in touched(rule, [k for k in rule.servers if k not in new]):
                model.add(arrivals.get(domain, 0) == 0)
        elif isinstance(rule, Together) and not rule.soft:
            used = touched(rule, rule.servers).values()
            model.add(sum(used) <= max(1, sum(isinstance(x, int) for x in used)))
        elif isinstance(rule, Apart) and not rule.soft:
            counts = defaultdict(list)
            for member in rule.members:
                for domain, x in touched(rule, member).items():
                    counts[domain].append(x)
            for xs in counts.values():
                model.add(sum(xs) <= max(rule.limit, sum(isinstance(x, int) for x in xs)))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = time_limit
    solver.parameters.num_workers = 1
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return Infeasible(f"no way to place {len(new)} servers on {len(by_name)} hosts")
    if status == cp_model.UNKNOWN:
        return Undecided(f"no answer within {time_limit:g} s")
    return Placed({k: name for k in new for name, x in on[k].items() if solver.value(x)})
