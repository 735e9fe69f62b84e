"""Keeps a placement within what hosts share. The solver itself counts only by host."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from hotseat.placement.model import (
    Allowed,
    Answer,
    Infeasible,
    Origin,
    Placed,
    Pool,
    Problem,
    Server,
    Undecided,
)
from hotseat.placement.wording import counted


def place_within_pools(problem: Problem, place: Callable[[Problem], Answer]) -> Answer:
    """Servers that overdraw a pool are kept off its hosts, and all are placed again."""
    for pool in problem.pools:
        if refusal := _refusal(problem, pool):
            return refusal
    bars: list[Allowed] = []
    while True:
        answer = place(replace(problem, rules=[*problem.rules, *bars], pools=()))
        if isinstance(answer, Infeasible) and bars:
            return Undecided("no placement was found that stays within what the hosts share")
        if not isinstance(answer, Placed) or not (more := list(_bars(problem, answer))):
            return answer
        bars += more


def _refusal(problem: Problem, pool: Pool) -> Infeasible | None:
    confined = _confined(problem, pool)
    needed, free = sum(_draw(server, pool) for server in confined), _free(problem, pool)
    if not confined or needed <= free:
        return None
    reason = (
        f"{counted(len(confined), 'server')} would take {needed} {pool.resource} from a pool "
        f"that hosts share; {max(free, 0)} are free"
    )
    return Infeasible(reason, servers=confined)


def _bars(problem: Problem, answer: Placed) -> Iterator[Allowed]:
    everywhere = frozenset(host.name for host in problem.hosts)
    for pool in problem.pools:
        confined = {server.key for server in _confined(problem, pool)}
        drawing = [s for s in problem.servers if answer.hosts.get(s.key) in pool.hosts]
        free, excess = _free(problem, pool), []
        for server in sorted(drawing, key=lambda server: server.key not in confined):
            if _draw(server, pool) <= max(free, 0):
                free -= _draw(server, pool)
            else:
                excess.append(server.key)
        if excess:
            yield Allowed(everywhere - pool.hosts, excess, Origin(""), "a pool that hosts share")


def _confined(problem: Problem, pool: Pool) -> list[Server]:
    """The new servers that can have the resource from this pool only."""
    others = {
        host.name
        for host in problem.hosts
        if host.enabled and host.capacity.get(pool.resource) and host.name not in pool.hosts
    }
    kept_off = {
        key
        for rule in problem.rules
        if isinstance(rule, Allowed) and others.isdisjoint(rule.hosts)
        for key in rule.servers
    }
    new = (server for server in problem.servers if server.host is None and _draw(server, pool))
    return [server for server in new if not others or server.key in kept_off]


def _free(problem: Problem, pool: Pool) -> int:
    return pool.capacity - sum(_draw(s, pool) for s in problem.servers if s.host in pool.hosts)


def _draw(server: Server, pool: Pool) -> int:
    return server.demand.get(pool.resource, 0)
