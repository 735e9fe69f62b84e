"""Which of the sound placements is chosen, on clouds too large for brute force."""

from collections import Counter
from dataclasses import replace

import pytest

from hotseat.placement.model import Objective, Problem
from hotseat.placement.solve import place
from support.problems import apart, cloud, counts, exclusive, group, host, together

CLOUD = cloud(zones=3, racks=4, hosts=30)


@pytest.mark.parametrize("objective", Objective)
@pytest.mark.parametrize(
    ("count", "standing", "expected"),
    [
        (4, [], [2, 1, 1]),
        (5, [], [2, 2, 1]),
        (200, [], [67, 67, 66]),
        (6, ["z0r0h0", "z0r1h0"], [2, 2, 2]),
        (7, ["z0r0h0"] * 4, [4, 2, 1]),
    ],
)
def test_a_spread_is_even(count, standing, expected, objective):
    web = group("web", count, on=standing)
    problem = Problem(CLOUD, [*group("other", 150, vcpus=3), *web], [apart("zone", web, soft=True)])
    assert counts(problem, place(problem, objective=objective), "zone", web) == expected


def test_a_spread_is_as_even_as_room_allows():
    hosts = [h for h in CLOUD if h.zone != "z0" or h.name == "z0r0h0"]
    web = group("web", 120, vcpus=4)
    problem = Problem(hosts, web, [apart("zone", web, soft=True)])
    assert counts(problem, place(problem), "zone", web) == [59, 59, 2]


@pytest.mark.parametrize("objective", Objective)
def test_spreads_at_several_levels_are_all_even(objective):
    web = group("web", 130)
    problem = Problem(
        CLOUD, web, [apart(level, web, soft=True) for level in ("host", "rack", "zone")]
    )
    answer = place(problem, objective=objective)
    assert counts(problem, answer, "zone", web) == [44, 43, 43]
    assert counts(problem, answer, "rack", web) == [11] * 10 + [10] * 2
    assert counts(problem, answer, "host", web) == [1] * 130


@pytest.mark.parametrize(("count", "expected"), [(8, [8]), (13, [8, 5])])
def test_soft_affinity_finds_the_few_hosts_with_room_for_it(count, expected):
    hosts = [
        host(f"h{n}", vcpus=80, used={"vcpus": 72 if n in (700, 900) else 75}) for n in range(1100)
    ]
    hosts += [host("small", vcpus=2)]
    job = group("job", count)
    problem = Problem(
        hosts, [*group("other", 20, vcpus=5), *job], [together("host", job, soft=True)]
    )
    assert counts(problem, place(problem), "host", job) == expected


def test_soft_affinity_joins_its_standing_servers():
    job = group("job", 120, on=["z2r1h7"])
    problem = Problem(CLOUD, job, [together("rack", job, soft=True)])
    assert counts(problem, place(problem), "rack", job) == [120]


@pytest.mark.parametrize(
    ("objective", "expected"), [(Objective.SPREAD, [2]), (Objective.PACK, [1, 1])]
)
def test_soft_affinity_gives_way_only_to_pack(objective, expected):
    hosts = [host("a", used={"vcpus": 4}), host("b", used={"vcpus": 4}), host("empty")]
    job = group("job", 2, vcpus=4)
    problem = Problem(hosts, job, [together("host", job, soft=True)])
    assert counts(problem, place(problem, objective=objective), "host", job) == expected


def test_spread_loads_hosts_in_proportion_to_their_size():
    hosts = [
        host("small", 10, 100),
        host("large", 30, 300),
        host("busy", 10, 100, used={"vcpus": 8, "ram_mb": 80}),
    ]
    answer = place(Problem(hosts, group("web", 20, ram_mb=10)))
    assert Counter(answer.hosts.values()) == {"small": 5, "large": 15}


def test_spread_goes_round_the_racks_where_load_does_not_decide():
    web = group("web", 12)
    problem = Problem(CLOUD, web)
    assert counts(problem, place(problem), "rack", web) == [1] * 12


def test_spread_gives_an_exclusive_group_no_more_than_it_needs():
    own_hosts, own_rack = group("a", 10), group("b", 10)
    rules = [exclusive("host", own_hosts, "a"), exclusive("rack", own_rack, "b")]
    problem = Problem(CLOUD, [*own_hosts, *own_rack], rules)
    answer = place(problem)
    assert counts(problem, answer, "host", own_hosts) == [5, 5]
    assert counts(problem, answer, "rack", own_rack) == [10]
    assert counts(problem, answer, "host", own_rack) == [1] * 10


def test_pack_gathers_the_rest_on_the_hosts_that_rules_open():
    ring = group("ring", 20)
    rules = [together("rack", ring), apart("host", ring)]
    answer = place(Problem(CLOUD, [*ring, *group("web", 140)], rules), objective=Objective.PACK)
    assert (answer.hosts_opened, answer.lower_bound) == (20, 20)


@pytest.mark.parametrize("objective", Objective)
def test_a_preferred_host_is_taken(objective):
    wanted = ["z1r2h3", "z2r0h9"]
    web = [replace(server, prefer=wanted[n % 2]) for n, server in enumerate(group("web", 16))]
    answer = place(Problem(CLOUD, [*group("big", 200, vcpus=8), *web]), objective=objective)
    assert [answer.hosts[server.key] for server in web] == wanted * 8


@pytest.mark.parametrize("soft", [False, True])
def test_a_rule_speaks_against_a_preferred_host(soft):
    web = group("web", 3, prefer="z1r2h3")
    answer = place(Problem(CLOUD, web, [apart("host", web, soft=soft)]))
    assert len(set(answer.hosts.values())) == 3
    assert "z1r2h3" in answer.hosts.values()
