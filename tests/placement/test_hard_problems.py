"""Problems that defeat a greedy order, each built around a placement that is known."""

import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from hotseat.placement.model import (
    Apart,
    Host,
    Level,
    Objective,
    Origin,
    Placed,
    Problem,
    Server,
    Undecided,
)
from hotseat.placement.solve import place
from support.problems import apart, cloud, group, host, in_zone

UNHURRIED = {"time_limit": 600}


def cut_hosts(hosts, shapes, parts):
    """Servers that fill the hosts to the last vCPU and megabyte, cut in so many ways."""
    chance, servers = Random(1), []
    for shape in range(shapes):
        sizes = [_cuts(chance, total, parts) for total in (128, 512)]
        for part, size in enumerate(zip(*sizes, strict=True)):
            servers += group(f"s{shape}.{part}", hosts // shapes, *size)
    return servers


def _cuts(chance, total, parts):
    weights = [chance.uniform(1, 3) for _ in range(parts)]
    sizes = [int(total * weight / sum(weights)) for weight in weights[1:]]
    return [total - sum(sizes), *sizes]


def colouring(nodes):
    """Pairs that may not share a zone, drawn so that `n % 3` would be a solution."""
    chance, servers = Random(1), group("node", nodes)
    pairs = (chance.sample(range(nodes), 2) for _ in range(3 * nodes))
    rules = [apart("zone", [servers[a], servers[b]]) for a, b in pairs if (a - b) % 3]
    return Problem(cloud(zones=3, hosts=nodes // 16), servers, rules)


def test_a_cloud_is_filled_to_the_last_unit():
    problem = Problem(cloud(hosts=60, vcpus=128, ram_mb=512), cut_hosts(60, 4, parts=9))
    assert isinstance(place(problem, **UNHURRIED), Placed)


def test_servers_that_each_have_their_own_shape_are_packed_within_two_percent():
    problem = Problem(cloud(hosts=80, vcpus=128, ram_mb=512), cut_hosts(50, 50, parts=4))
    answer = place(problem, objective=Objective.PACK, **UNHURRIED)
    assert answer.lower_bound == 50 <= answer.hosts_opened <= 51


# A host of 8 by 8 takes one `c` alone, or any two of the others: 400 hosts in all.
AWKWARD = [*group("a", 300, 4, 1), *group("b", 300, 1, 4), *group("c", 100, 5, 5)]


def test_pack_proves_an_optimum_that_no_single_resource_shows():
    answer = place(
        Problem(cloud(hosts=600, ram_mb=8), AWKWARD), objective=Objective.PACK, **UNHURRIED
    )
    assert (answer.hosts_opened, answer.lower_bound) == (400, 400)


def test_a_cloud_too_small_for_any_mix_is_refuted():
    answer = place(Problem(cloud(hosts=399, ram_mb=8), AWKWARD), explain=False, **UNHURRIED)
    assert answer.reason == "every way to share 700 servers among 399 hosts overfills a host"


@pytest.mark.parametrize("nodes", [100, 1200])
def test_a_hidden_colouring_is_found(nodes):
    assert isinstance(place(colouring(nodes), **UNHURRIED), Placed)


def test_large_servers_leave_the_zone_that_small_ones_need():
    hosts = cloud(zones=3, hosts=40)
    small = group("small", 160, vcpus=2)
    problem = Problem(hosts, [*group("big", 160, vcpus=4), *small], [in_zone("z0", hosts, small)])
    assert isinstance(place(problem, **UNHURRIED), Placed)


def test_out_of_time_is_undecided_and_not_infeasible():
    answer = place(Problem([host("a")], group("web", 2)), time_limit=0)
    assert answer == Undecided("neither a placement nor a proof for 2 servers on 1 host within 0 s")


def in_new_process(script, **environment):
    tests = Path(__file__).parents[1]
    prelude = f"""if True:
        import sys
        sys.path[:0] = {[str(tests), str(tests / "placement")]!r}
        from support.problems import *
        from hotseat.placement.model import *
        from hotseat.placement.solve import place"""
    command = [sys.executable, "-c", prelude + script]
    return subprocess.check_output(command, text=True, env=os.environ | environment)


def test_the_answer_is_the_same_in_every_process():
    script = """
        from random import Random
        from support.brute_force import tiny_problem
        from test_hard_problems import colouring
        problems = [colouring(100), *(tiny_problem(Random(n), soft=n % 2) for n in range(30))]
        for problem in problems:
            answer = place(problem, objective=Objective.PACK, time_limit=600)
            print(getattr(answer, "hosts", None) or (answer.reason, answer.servers, answer.fixes))
    """
    assert len({in_new_process(script, PYTHONHASHSEED=seed) for seed in "12"}) == 1


def test_heavy_libraries_load_only_when_they_are_needed():
    script = """
        loaded = lambda: print([name for name in ("numpy", "ortools") if name in sys.modules])
        hosts, web, db = cloud(zones=2, racks=3, hosts=2), group("web", 7), group("db", 2)
        place(Problem(hosts, group("web", 1, on=["z0r0h0"])))
        loaded()
        rules = [apart("zone", web, soft=True), together("rack", db), apart("host", db)]
        assert place(Problem(hosts, web + db, rules)).hosts
        assert place(Problem(hosts, web + db, rules[1:]), objective=Objective.PACK).hosts
        assert place(Problem(hosts, web + db, [*rules, apart("rack", web)])).fixes
        loaded()
    """
    assert in_new_process(script).splitlines() == ["[]", "['numpy']"]


def partitioned(*sizes, level=Level.RACK):
    """30 racks of 10 hosts, each of which holds 8 servers."""
    room = {"vcpus": 8}
    hosts = [Host(f"h{n}", room, room, rack=f"r{n // 10}") for n in range(300)]
    members = [[f"p{number}/{n}" for n in range(size)] for number, size in enumerate(sizes)]
    servers = [Server(key, {"vcpus": 1}, Origin(key[:2])) for keys in members for key in keys]
    return Problem(hosts, servers, [Apart(level, members, Origin("apart"), partitions=True)])


@pytest.mark.parametrize("objective", Objective)
@pytest.mark.parametrize("sizes", [(800, 800, 800), (1520, 560, 160, 80, 1)])
def test_partitions_that_need_every_rack_get_them(objective, sizes):
    assert isinstance(place(partitioned(*sizes), objective=objective), Placed)


def test_partitions_spread_over_all_hosts():
    assert len(set(place(partitioned(200, 200, 200)).hosts.values())) == 300


def test_partitions_are_refused_by_counting_their_racks():
    answer = place(partitioned(801, 801, 790), explain=False)
    assert answer.reason == "3 partitions need 32 racks (11 + 11 + 10); 30 have room"
