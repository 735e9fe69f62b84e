"""The solver agrees with trying everything, on tiny clouds with every mix of rules."""

import os
from dataclasses import replace
from random import Random

import pytest

from hotseat.placement.model import (
    Apart,
    Exclusive,
    Infeasible,
    Objective,
    Placed,
    Problem,
    Together,
)
from hotseat.placement.solve import place
from hotseat.placement.solver.deadline import Deadline
from hotseat.placement.solver.fleet import Fleet
from hotseat.placement.solver.fold import fold
from hotseat.placement.solver.patterns import pack_by_patterns
from support.brute_force import hosts_opened, placements, soft_cost, tiny_problem

CASES = int(os.environ.get("PLACEMENT_CASES", 120))
"""Raise it for a longer hunt."""


def problems(**options):
    return ((seed, tiny_problem(Random(seed), **options)) for seed in range(CASES))


def has_placement(problem):
    return next(placements(problem), None) is not None


def test_pack_opens_the_fewest_hosts_and_knows_it():
    verdicts = set()
    for seed, problem in problems():
        fewest = min((hosts_opened(problem, hosts) for hosts in placements(problem)), default=None)
        answer = place(problem, objective=Objective.PACK, explain=False)
        verdicts.add(type(answer))
        if fewest is None:
            assert isinstance(answer, Infeasible), f"seed {seed}"
        else:
            assert isinstance(answer, Placed), f"seed {seed}"
            found = hosts_opened(problem, answer.hosts), answer.hosts_opened, answer.lower_bound
            assert found == (fewest, fewest, fewest), f"seed {seed}"
    assert verdicts == {Placed, Infeasible}


def test_patterns_never_bound_or_refute_too_much():
    for seed, problem in problems():
        new = [server for server in problem.servers if server.host is None]
        instance = fold(Fleet(problem), new, problem.rules)
        if all(kind.hosts for kind in instance.kinds):
            packing = pack_by_patterns(instance, effort=1, deadline=Deadline(600))
            opened = [hosts_opened(problem, hosts) for hosts in placements(problem)]
            assert not (packing.impossible and opened), f"seed {seed}"
            assert all(packing.lower_bound <= count for count in opened), f"seed {seed}"
            assert not packing.host_of or packing.lower_bound == min(opened), f"seed {seed}"


def to_spread(problem, hosts):
    return soft_cost(problem, hosts, Apart | Together)


def to_pack(problem, hosts):
    opened = hosts_opened(problem, hosts)
    return soft_cost(problem, hosts, Apart), opened, soft_cost(problem, hosts, Together)


@pytest.mark.parametrize(
    ("objective", "rank"), [(Objective.SPREAD, to_spread), (Objective.PACK, to_pack)]
)
def test_soft_rules_are_kept_as_far_as_possible(objective, rank):
    for seed, problem in problems(soft=True):
        answer = place(problem, objective=objective, explain=False)
        sound = list(placements(problem))
        assert isinstance(answer, Placed if sound else Infeasible), f"seed {seed}"
        if sound:
            best = min(rank(problem, hosts) for hosts in sound)
            assert rank(problem, answer.hosts) == best, f"seed {seed}"
            assert answer.lower_bound <= min(hosts_opened(problem, h) for h in sound), (
                f"seed {seed}"
            )


def test_a_conflict_has_no_placement_but_has_one_without_any_of_its_parts():
    for seed, problem in problems():
        answer = place(problem)
        assert isinstance(answer, Placed) == has_placement(problem), f"seed {seed}"
        if isinstance(answer, Placed):
            continue
        standing = [server for server in problem.servers if server.host]
        conflict = Problem(problem.hosts, [*standing, *answer.servers], answer.rules)
        assert not has_placement(conflict), f"seed {seed}"
        for server in answer.servers:
            others = [other for other in conflict.servers if other is not server]
            assert has_placement(replace(conflict, servers=others)), f"seed {seed}"
        for rule in answer.rules:
            others = [other for other in answer.rules if part(other) != part(rule)]
            assert has_placement(replace(conflict, rules=others)), f"seed {seed}"


def part(rule):
    """`Exclusive` rules that share a name are one group."""
    return rule.name if isinstance(rule, Exclusive) else rule
