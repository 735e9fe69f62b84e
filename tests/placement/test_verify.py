"""The verifier finds each sort of fault, and blames standing servers only when strict."""

import pytest

from hotseat.placement.model import Apart, Level, Origin, Problem
from hotseat.placement.verify import violations
from support.problems import apart, cloud, exclusive, group, host, in_zone, together

HOSTS = [
    *cloud(zones=2, hosts=2),
    host("off", enabled=False),
    host("loose"),
    host("busy", rack="b", used={"vcpus": 7}),
    host("stretched", vcpus=1, capacity={"vcpus": 8, "ram_mb": 64}),
]
A, A2, B = "z0r0h0", "z0r0h1", "z1r0h0"
WEB = group("web", 3, vcpus=2)

FAULTS = [
    ([], ["busy", A, A], "busy holds 9 vcpus of 8"),
    ([], ["stretched", A, A], "web/0 needs 2 vcpus; stretched has 1"),
    ([together("rack", WEB)], [A, A2, B], "servers that must share a rack are in z0r0, z1r0"),
    ([together("rack", WEB[:1])], ["loose", A, A], "web/0 is on loose, which is in no rack"),
    ([apart("rack", WEB)], [A, A2, B], "rack z0r0 holds 2 members; at most 1 may share it"),
    ([apart("host", WEB, limit=2)], [A, A, A], f"host {A} holds 3 members; at most 2 may share it"),
    ([exclusive("rack", WEB[:1], "x")], [A, A2, B], "rack z0r0 is kept for x, but holds web/1"),
    ([in_zone("z0", HOSTS, WEB)], [A, A, B], f"web/2 is on {B}, against availability_zone z0"),
]


def messages(servers, rules, hosts, **options):
    new = [server.key for server in servers if server.host is None]
    placement = dict(zip(new, hosts, strict=False))
    return [v.message for v in violations(Problem(HOSTS, servers, rules), placement, **options)]


@pytest.mark.parametrize(("rules", "hosts", "message"), FAULTS)
def test_a_fault_is_named(rules, hosts, message):
    assert messages(WEB, rules, hosts) == [message]


@pytest.mark.parametrize(("rules", "hosts", "message"), FAULTS)
def test_a_fault_of_standing_servers_is_borne_unless_strict(rules, hosts, message):
    standing = group("web", 3, vcpus=2, on=hosts)
    assert messages(standing, rules, []) == []
    assert messages(standing, rules, [], strict=True) == [message]


@pytest.mark.parametrize(
    ("hosts", "message"),
    [
        ([A, A], "web/2 has no host"),
        ([A, A, "nowhere"], "web/2 is on nowhere, which does not exist"),
        ([A, A, "off"], "off is disabled"),
    ],
)
def test_each_new_server_needs_an_enabled_host(hosts, message):
    assert messages(WEB, [], hosts) == [message]


def test_a_standing_server_may_not_be_moved():
    problem = Problem(HOSTS, group("web", 1, on=[A]))
    assert [found.servers for found in violations(problem, {"web/0": B})] == [["web/0"]]


@pytest.mark.parametrize(
    ("rule", "standing", "harmless", "worse"),
    [
        (apart("host", WEB), [A, A], B, A),
        (together("host", WEB), [A, B], B, A2),
        (exclusive("host", WEB[:1], "x"), [A, A], B, A),
        (exclusive("host", WEB[1:], "x"), [A, A], B, A),
    ],
)
def test_a_broken_rule_may_not_be_made_worse(rule, standing, harmless, worse):
    servers = group("web", 3, on=standing)
    assert not messages(servers, [rule], [harmless])
    assert messages(servers, [rule], [worse])


def test_a_member_of_several_servers_counts_once_in_each_domain_that_it_touches():
    rule = Apart(Level.HOST, [["web/0", "web/1"], ["web/2"]], Origin("rule"))
    assert not messages(WEB, [rule], [A, A, B])
    assert messages(WEB, [rule], [A, B, B])


def test_exclusive_rules_of_one_name_share_but_not_with_what_others_placed():
    one = group("one", 2)
    rules = [exclusive("host", [server], "x") for server in one]
    assert not messages(one, rules, [A, A])
    assert messages(one, rules, [A, "busy"]) == ["host busy is kept for x, but others use it"]


def test_soft_rules_are_never_violated():
    rules = [apart("host", WEB, soft=True), together("host", WEB, soft=True)]
    assert not messages(WEB, rules, [A, A, B], strict=True)
