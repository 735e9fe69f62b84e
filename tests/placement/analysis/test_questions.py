from dataclasses import replace

import pytest

from hotseat.placement.analysis.board import Board
from hotseat.placement.analysis.explain import explain
from hotseat.placement.analysis.headroom import Headroom, headroom
from hotseat.placement.analysis.loss import lose, worst_losses
from hotseat.placement.analysis.usage import usage
from hotseat.placement.model import Infeasible, Level, Placed, Problem
from hotseat.placement.verify import violations
from support.tiny_clouds import apart, host, random_cloud, server


def test_the_board_admits_a_server_exactly_where_the_verifier_does():
    for seed in range(300):
        problem = random_cloud(seed)
        board = Board(problem)
        for one in problem.servers:
            servers = [replace(s, host=None) if s is one else s for s in problem.servers]
            for name in board.hosts.keys() - {one.host}:
                wrong = violations(replace(problem, servers=servers), {one.key: name})
                assert board.admits(one.key, name) == (not wrong), (seed, one.key, name)


def test_a_racks_free_room_leaves_out_disabled_and_overfilled_hosts():
    hosts = [
        host("h1", rack="r1", used={"vcpus": 1}),
        host("h2", rack="r1", enabled=False),
        host("h3", rack="r1", used={"vcpus": 6}),
        host("h4"),
    ]
    rack, rackless = usage(Problem(hosts, [server("a", "h1"), server("b", "gone")]), Level.RACK)
    assert (rack.name, rack.servers, rackless.name) == ("r1", ["a"], None)
    assert [rack.capacity["vcpus"], rack.used["vcpus"], rack.free["vcpus"]] == [12, 8, 2]


def test_an_explanation_counts_the_other_hosts_by_reason():
    hosts = [
        host("home", rack="r1"),
        host("h2", rack="r2"),
        host("h3", rack="r2"),
        host("full", rack="r3", used={"vcpus": 4}),
        host("off", rack="r3", enabled=False),
    ]
    rule = apart("ab", Level.RACK)
    found = explain(Problem(hosts, [server("a", "home"), server("b", "h2")], [rule]), "a")
    assert found.why == "home is the only host that can take it"
    assert [(out.reason, out.rule, out.hosts) for out in found.ruled_out] == [
        ("its rack holds another member", rule, ["h2", "h3"]),
        ("has less than 1 vcpus free", None, ["full"]),
        ("disabled", None, ["off"]),
    ]


@pytest.mark.parametrize(
    ("b_on", "rules", "why"),
    [
        ("h2", [], "of the 2 hosts that can take it, none is less loaded than h1"),
        ("h1", [], "1 is now less loaded than h1"),
        ("h2", [apart("ab", soft=True)], "h1 suits its soft rules best"),
        ("h1", [apart("ab", soft=True)], "h2 would now suit its soft rules better"),
        ("h1", [apart("ab")], "would not be put on h1 today (holds another member)"),
    ],
)
def test_an_explanation_compares_the_host_with_those_that_would_do(b_on, rules, why):
    problem = Problem([host("h1"), host("h2")], [server("a", "h1"), server("b", b_on)], rules)
    assert why in explain(problem, "a").why


def test_an_explanation_counts_every_host_that_would_do():
    servers = [server("a", "h1"), server("b", "h2")]
    found = explain(
        Problem([*map(host, ("h1", "h2", "h3"))], servers, [apart("ab", soft=True)]), "a"
    )
    assert found.alternatives == ["h3", "h2"]
    assert found.why.startswith("of the 3 hosts that can take it, 2 suit its soft rules best")


def growing(hosts, *, anti_affine=False):
    sizes = []

    def grown(extra):
        sizes.append(extra)
        servers = [server("old", "h0"), *(server(f"new{n}", None) for n in range(extra))]
        rules = [apart([one.key for one in servers])] if anti_affine else []
        return Problem([host(f"h{n}") for n in range(hosts)], servers, rules)

    return grown, sizes


def test_a_group_that_can_reach_its_maximum_takes_one_solve():
    grown, sizes = growing(3)
    assert headroom(grown, 11, time_limit=60) == Headroom(11, exact=True)
    assert sizes == [11]


@pytest.mark.parametrize(("anti_affine", "extra"), [(False, 11), (True, 2)])
def test_headroom_stops_at_room_or_rules_however_far_the_maximum(anti_affine, extra):
    grown, sizes = growing(3, anti_affine=anti_affine)
    found = headroom(grown, 10**9, time_limit=60)
    assert (found.extra, found.exact) == (extra, True)
    assert found.limited_by
    assert len(sizes) <= 10


def test_headroom_without_time_claims_nothing():
    assert headroom(growing(3)[0], 5, time_limit=0) == Headroom(0, exact=False)


@pytest.fixture
def quorum():
    hosts = [host(f"{rack}h{n}", rack=rack) for rack in ("r1", "r2") for n in (1, 2)]
    servers = [server("a", "r1h1"), server("b", "r1h2"), server("c", "r2h1")]
    return Problem(hosts, servers, [apart("abc")])


def test_a_lost_hosts_server_can_be_placed_again(quorum):
    loss = lose(quorum, ["r1h1"], time_limit=60)
    assert (loss.servers, loss.minorities, loss.recovery.hosts) == (["a"], [], {"a": "r2h2"})


def test_the_worst_rack_takes_the_majority_and_leaves_too_few_hosts(quorum):
    by_host, by_rack = worst_losses(quorum, time_limit=60)
    assert isinstance(by_host.loss.recovery, Placed)
    assert (by_rack.level, by_rack.domain, by_rack.loss.servers) == (Level.RACK, "r1", ["a", "b"])
    assert [minority.left for minority in by_rack.loss.minorities] == [1]
    assert isinstance(by_rack.loss.recovery, Infeasible)


def test_a_loss_without_recovery_is_worse_than_a_larger_one():
    servers = [server("big", "large", 6), *(server(key, "h1") for key in "abc")]
    problem = Problem([host("h1"), host("h2"), host("large", 6)], servers)
    [worst] = worst_losses(problem, time_limit=60)
    assert (worst.domain, worst.undecided) == ("large", 0)
