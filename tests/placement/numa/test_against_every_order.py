"""On tiny clouds, the solver lands all servers exactly when some choice of hosts and order does."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import permutations
from random import Random

import pytest

from hotseat.inventory.cells import totals_of
from hotseat.inventory.guest import Unbootable
from hotseat.placement.model import Host, Infeasible, Objective, Origin, Placed, Problem, Server
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Turn
from hotseat.placement.solve import place
from support.brute_force import placements, tiny_rule
from support.random_cells import guest_for, random_host, random_server, topology_of

CASES = int(os.environ.get("PLACEMENT_CASES", 50))


def tiny_cloud(draw):
    shapes = [topology_of(random_host(draw, cells=(1, 2, 2, 2, 3))) for _ in range(2)]
    hosts = []
    for number in range(draw.randint(1, 3)):
        totals = totals_of(topology := draw.choice(shapes))
        hosts.append(Host(f"h{number}", totals, totals, rack=f"r{number // 2}", topology=topology))
    kinds = [some_server(draw, hosts) for _ in range(draw.randint(2, 4))]
    servers = [replace(draw.choice(kinds), key=f"new{n}") for n in range(draw.randint(2, 5))]
    if draw.random() < 0.4:
        servers = in_turns(draw, servers)
    for host in hosts:
        old = draw.choice(kinds)
        if draw.random() < 0.3 and (claim := Cells.of(host.topology).land(old.guest)):
            servers.append(replace(old, key=f"on {host.name}", host=host.name, claim=claim))
    keys, names = [server.key for server in servers], [host.name for host in hosts]
    rules = [tiny_rule(draw, Origin("rule"), keys, names) for _ in range(draw.choice([0, 0, 1]))]
    return Problem(hosts, servers, rules)


def some_server(draw, hosts):
    """One that lands on some host by itself, so that the company decides."""
    while True:
        asked = random_server(draw, mistakes=0)
        try:
            guest = guest_for(asked)
        except Unbootable:
            continue
        if guest and any(Cells.of(host.topology).land(guest) for host in hosts):
            pinned = sum(map(guest.pinned_in, range(len(guest.cells))))
            demand = {"PCPU": pinned, "ram_mb": asked["ram_mb"]}
            return Server("", demand, Origin("vm"), guest=guest)


def in_turns(draw, servers):
    """Each may wait for some of those before it, and so for all that they wait for."""
    afters = []
    for number in range(len(servers)):
        afters.append(0)
        for earlier in range(number):
            afters[-1] |= (1 << earlier | afters[earlier]) * (draw.random() < 0.4)
    return [replace(s, turn=Turn(1 << n, afters[n])) for n, s in enumerate(servers)]


def lands(problem, hosts, order):
    cells = {
        host.name: Cells.of(
            host.topology, [s.claim for s in problem.servers if s.host == host.name]
        )
        for host in problem.hosts
    }
    for server in order:
        host = hosts[server.key]
        if not (claim := cells[host].land(server.guest)):
            return False
        cells[host] = cells[host].after(claim)
    return True


def orders(servers):
    for order in permutations(servers):
        if not any(
            s.turn.after & later.turn.own for n, s in enumerate(order) for later in order[n:]
        ):
            yield order


def by_host(hosts, order):
    keys = defaultdict(list)
    for key in order:
        keys[hosts[key]].append(key)
    return frozenset(map(tuple, keys.values()))


@pytest.mark.parametrize("objective", Objective)
def test_there_is_a_placement_exactly_when_some_order_lands(objective):
    verdicts = Counter()
    for seed in range(CASES):
        problem = tiny_cloud(Random(f"{objective} {seed}"))
        possible = list(orders([server for server in problem.servers if not server.host]))
        answer = place(problem, objective=objective, explain=False)
        verdicts[type(answer)] += 1
        if isinstance(answer, Placed):
            planned = by_host(answer.hosts, answer.claims)
            kept = [o for o in possible if by_host(answer.hosts, [s.key for s in o]) == planned]
            assert kept, f"seed {seed}: the hosts would wait for one another"
            assert lands(problem, answer.hosts, kept[0]), f"seed {seed}"
        else:
            assert isinstance(answer, Infeasible), f"seed {seed}: {answer.reason}"
            tried = ((hosts, order) for hosts in placements(problem) for order in possible)
            assert not any(lands(problem, *one) for one in tried), f"seed {seed}: {answer.reason}"
    assert min(verdicts[Placed], verdicts[Infeasible]) > CASES / 5
