"""Whatever rules a known placement happens to keep, the solver finds one that keeps them too."""

import os
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from hotseat.placement.model import Level, Objective, Placed, Problem
from hotseat.placement.solve import place
from hotseat.placement.verify import violations
from support.problems import apart, exclusive, group, host, in_zone, together

CASES = int(os.environ.get("PLACEMENT_CASES", 12))


def planted(chance):
    """A problem on up to 60 hosts whose zones cross its racks, and a placement for it."""
    hosts = [
        host(
            f"h{n}",
            chance.choice([16, 32]),
            chance.choice([64, 128]),
            rack=f"r{n // 5}",
            cluster=f"c{n // 20}",
            zone=f"z{chance.randrange(3)}",
        )
        for n in range(chance.randint(15, 60))
    ]
    servers, rules, where = [], [], {}
    room = {host.name: Counter(host.capacity) for host in hosts}

    def settle(name, choices):
        shape = chance.choice([(1, 2), (2, 8), (3, 6), (4, 32), (8, 16)])
        settled = []
        for server in group(name, chance.randint(2, 8), *shape):
            home = chance.choice(choices)
            if room[home.name] >= Counter(server.demand):
                room[home.name] -= Counter(server.demand)
                where[server.key] = home
                settled.append(server)
        servers.extend(settled)
        return settled

    shared = hosts
    for level in chance.sample([Level.HOST, Level.RACK], chance.randint(0, 2)):
        clean = [h for h in shared if all(x in shared for x in hosts if x.rack == h.rack)]
        kept = [h for h in shared if h.domain(level) == clean[-1].domain(level)]
        shared = [h for h in shared if h not in kept]
        rules.append(exclusive(level, settle(f"own{level}", kept), level.value))
    for number in range(int(len(hosts) * chance.uniform(0.3, 1.6))):
        level, near = chance.choice(list(Level)), chance.choice(shared)
        close = [h for h in shared if h.domain(level) == near.domain(level)]
        if chance.random() < 0.4 and (some := settle(f"near{number}", close)):
            zoned = level is Level.ZONE and chance.random() < 0.5
            rules.append(in_zone(near.zone, hosts, some) if zoned else together(level, some))
        else:
            some = settle(f"app{number}", shared)
        for level in chance.sample(list(Level), chance.randint(0, 2)):
            members = list({s.key: s for s in [*some, *chance.sample(servers, 1)]}.values())
            limit = max(Counter(where[s.key].domain(level) for s in members).values())
            rules.append(apart(level, members, limit=limit, soft=chance.random() < 0.1))
    standing = chance.choice([0, 0.3])
    servers = [
        replace(s, host=where.pop(s.key).name) if chance.random() < standing else s for s in servers
    ]
    return Problem(hosts, servers, rules), {key: home.name for key, home in where.items()}


@pytest.mark.parametrize("seed", range(CASES))
def test_a_planted_problem_is_placed(seed):
    problem, known = planted(Random(seed))
    assert not violations(problem, known, strict=True)
    answer = place(problem, objective=Objective.SPREAD, time_limit=600)
    assert isinstance(answer, Placed)
    busy = {server.host for server in problem.servers}
    assert answer.lower_bound <= len(set(known.values()) - busy)
