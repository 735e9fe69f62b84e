import heapq
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

from hotseat.placement.analysis.moves import evacuate, rebalance, repairs
from hotseat.placement.analysis.steps import Move, Restraints
from hotseat.placement.analysis.waves import Request, plan_waves
from hotseat.placement.model import Apart, Level, Origin, Problem, Together
from hotseat.placement.verify import violations
from support.tiny_clouds import apart, host, random_cloud, server, together


def standing(problem, where):
    return replace(problem, servers=[replace(s, host=where[s.key]) for s in problem.servers])


def start_of(problem):
    return {s.key: s.host for s in problem.servers}


def keeps_the_rules(problem, where, targets):
    return not violations(standing(problem, where | dict.fromkeys(targets)), targets)


def carry_out(problem, steps):
    """Where all stand in the end. The verifier judges each step, and each move within one."""
    unbound = replace(problem, rules=[r for r in problem.rules if not isinstance(r, Together)])
    where = start_of(problem)
    for step in steps:
        assert keeps_the_rules(problem, where, {move.server: move.target for move in step})
        for move in step:
            assert where[move.server] == move.source != move.target
            assert keeps_the_rules(unbound, where, {move.server: move.target})
            where[move.server] = move.target
    return where


def bound_sets(problem):
    for levels in ([Level.HOST], [Level.HOST, Level.RACK]):
        sets = []
        for rule in problem.rules:
            if isinstance(rule, Together) and rule.level in levels:
                joined = set(rule.servers).union(*(s for s in sets if s & set(rule.servers)))
                sets = [*(s for s in sets if not s & joined), joined]
        yield from ((levels[-1], sorted(keys)) for keys in sets)


def fewest_by_brute_force(problem, is_done, closed=()):
    hosts = {h.name: h for h in problem.hosts}
    open_hosts = [name for name in hosts if name not in closed]
    queue, seen = [(0, sorted(start_of(problem).items()))], set()
    while queue:
        cost, position = heapq.heappop(queue)
        where = dict(position)
        if tuple(position) in seen:
            continue
        seen.add(tuple(position))
        if is_done(where):
            return cost
        options = [{key: name} for key in where for name in open_hosts if name != where[key]]
        for level, keys in bound_sets(problem):
            for domain in {h.domain(level) for h in problem.hosts}:
                inside = [name for name in open_hosts if hosts[name].domain(level) == domain]
                movers = [key for key in keys if hosts[where[key]].domain(level) != domain]
                for targets in product(inside, repeat=len(movers)):
                    options.append(dict(zip(movers, targets, strict=True)))
        for targets in options:
            reached = sorted((where | targets).items())
            if tuple(reached) not in seen and keeps_the_rules(problem, where, targets):
                heapq.heappush(queue, (cost + len(targets), reached))
    return None


SEEDS = range(150)


def test_evacuation_takes_as_few_moves_as_brute_force():
    outcomes = Counter()
    for seed in SEEDS:
        problem = random_cloud(seed)
        closed = {"h0", "h1"} if seed % 3 == 0 else {"h0"}
        itinerary = evacuate(problem, closed)
        where = carry_out(problem, itinerary.steps)
        fewest = fewest_by_brute_force(
            problem, lambda w, c=closed: c.isdisjoint(w.values()), closed
        )
        assert itinerary.proved, seed
        assert set(itinerary.stuck) == {key for key in where if where[key] in closed}, seed
        assert (None if itinerary.stuck else len(itinerary.moves)) == fewest, seed
        bystanders = any(move.source not in closed for move in itinerary.moves)
        outcomes["refused" if itinerary.stuck else "bystanders" if bystanders else "direct"] += 1
    assert min(outcomes[kind] for kind in ("refused", "bystanders", "direct")) >= 5


def test_repair_takes_as_few_moves_as_brute_force():
    lengths = set()
    for seed in SEEDS:
        problem = random_cloud(seed)

        def is_whole(where, problem=problem):
            return not violations(standing(problem, where), {}, strict=True)

        itinerary = rebalance(problem, tolerance=None)
        where = carry_out(problem, itinerary.steps)
        fewest = fewest_by_brute_force(problem, is_whole)
        assert is_whole(where) == (not itinerary.stuck), seed
        assert (None if itinerary.stuck else len(itinerary.moves)) == fewest, seed
        assert repairs(problem) == itinerary.moves, seed
        lengths.add(fewest)
    assert lengths >= {None, 0, 1, 2, 3}


def test_evening_out_load_keeps_every_rule():
    moves = 0
    for seed in SEEDS:
        problem = random_cloud(seed)
        itinerary = rebalance(problem)
        carry_out(problem, itinerary.steps)
        moves += itinerary.purposes.count("load")
    assert moves > 10


def test_two_anti_affine_servers_are_not_both_sent_to_the_one_free_host():
    hosts = [host("h1"), host("h2"), host("h3")]
    problem = Problem(hosts, [server("a", "h1"), server("b", "h2")], [apart("ab")])
    itinerary = evacuate(problem, ["h1", "h2"])
    assert itinerary.conflict.rules == problem.rules
    assert itinerary.moves == [Move("a", "h1", "h3")]
    assert itinerary.stuck == {"b": "1 host: holds another member (apart)"}


def test_a_rule_broken_from_outside_is_repaired_by_one_move():
    problem = Problem([host("h1"), host("h2")], [server(key, "h1") for key in "ab"], [apart("ab")])
    assert repairs(problem) == [Move("b", "h1", "h2")]


@pytest.fixture
def bound_pair():
    servers = [server(key, "h1") for key in "abc"]
    return Problem([host("h1"), host("h2")], servers, [together("ab")])


def test_servers_that_affinity_binds_move_as_one_step(bound_pair):
    steps = evacuate(bound_pair, ["h1"]).steps
    assert [[move.server for move in step] for step in steps] == [["a", "b"], ["c"]]


def test_servers_that_nova_will_not_move_are_named(bound_pair):
    itinerary = evacuate(bound_pair, ["h1"], restraints=Restraints(bound_pair.rules))
    assert itinerary.moves == [Move("c", "h1", "h2")]
    assert itinerary.stuck == dict.fromkeys(
        "ab",
        "Nova moves no server of the affinity group together; "
        "delete or shelve all but one, or delete the group",
    )


def test_a_member_of_several_servers_changes_racks_as_one():
    hosts = [host(f"{rack}h{n}", 1, rack=rack) for rack in ("r1", "r2", "r3") for n in (1, 2)]
    servers = [server("a", "r1h1"), server("b", "r1h2"), server("c", "r2h1")]
    rules = [together("ab", Level.RACK), Apart(Level.RACK, ["ab", "c"], Origin("apart"))]
    [step] = evacuate(Problem(hosts, servers, rules), ["r1h1"]).steps
    assert {move.target for move in step} == {"r3h1", "r3h2"}


def test_a_large_cloud_with_scattered_room_moves_one_bystander():
    hosts = [host(f"h{n}", 8) for n in range(100)]
    servers = [server(f"s{n}-{i}", f"h{n}") for n in range(1, 100) for i in range(7)]
    problem = Problem(hosts, [server("big", "h0", 2), *servers])
    itinerary = evacuate(problem, ["h0"])
    assert carry_out(problem, itinerary.steps)["big"] != "h0"
    assert (len(itinerary.moves), itinerary.proved) == (2, True)


def test_an_uneven_spread_is_evened_with_the_fewest_moves():
    hosts = [host(f"h{n}", 10, zone=f"z{n}") for n in range(3)]
    servers = [server(key, "h0") for key in "abcdef"] + [server("g", "h1")]
    problem = Problem(hosts, servers, [apart("abcdefg", Level.ZONE, soft=True)])
    itinerary = rebalance(problem, tolerance=None)
    assert sorted(Counter(carry_out(problem, itinerary.steps).values()).values()) == [2, 2, 3]
    assert itinerary.purposes == ["soft rule"] * 3


def test_a_soft_affinity_group_is_gathered_and_not_scattered_again_for_load():
    servers = [server("a", "h1"), server("b", "h1"), server("c", "h2")]
    problem = Problem([host("h1"), host("h2")], servers, [together("abc", soft=True)])
    assert rebalance(problem).moves == [Move("c", "h2", "h1")]


def test_load_is_evened_out_and_then_left_alone():
    problem = Problem([host(f"h{n}", 10) for n in range(3)], [server(k, "h0") for k in "abcdefghi"])
    where = carry_out(problem, rebalance(problem, tolerance=0.1).steps)
    assert sorted(Counter(where.values()).values()) == [3, 3, 3]
    assert rebalance(standing(problem, where), tolerance=0.1).steps == []


def test_maintenance_leaves_out_exactly_the_hosts_that_brute_force_cannot_empty():
    outcomes = Counter()
    for seed in SEEDS:
        problem = random_cloud(seed)
        if violations(problem, {}, strict=True):  # A move that mends a rule cannot be taken back.
            continue
        problem = replace(problem, hosts=[replace(one, enabled=True) for one in problem.hosts])
        names = [one.name for one in problem.hosts]
        found = plan_waves(Request(problem, names, Restraints()), time_limit=600)
        steps = []
        for wave in found.waves:
            steps += wave.steps
            assert set(wave.hosts).isdisjoint(carry_out(problem, steps).values()), seed
            assert set(wave.hosts).isdisjoint(m.target for step in wave.steps for m in step), seed
        done = [name for wave in found.waves for name in wave.hosts]
        assert sorted([*done, *found.left_out]) == names, seed
        for name in found.left_out:
            assert (
                fewest_by_brute_force(problem, lambda w, n=name: n not in w.values(), [name])
                is None
            ), seed
        outcomes[bool(found.left_out)] += 1
    assert min(outcomes[True], outcomes[False]) > 2
