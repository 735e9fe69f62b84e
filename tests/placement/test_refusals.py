"""What a user reads when there is no placement."""

from dataclasses import replace

import pytest

from hotseat.placement.model import Infeasible, Problem
from hotseat.placement.solve import place
from support.problems import apart, cloud, exclusive, group, host, in_zone, keys, together

THREE_RACKS = cloud(racks=3, hosts=2)
ZONES = cloud(zones=3, hosts=2)
WEB, DB = group("web", 4), group("db", 3)
NOVA = {"name": "anti", "limit_name": "max_server_per_host"}


def test_too_many_anti_affine_servers_are_refused_with_the_numbers_and_the_cures():
    rule = apart("host", WEB, **NOVA)
    answer = place(Problem(cloud(hosts=3), [*DB, *WEB], [apart("host", DB), rule]))
    assert answer == Infeasible(
        "4 members need 4 hosts; 3 have room",
        [rule],
        WEB,
        [
            "set max_server_per_host: 2 on anti",
            "add 1 more host like z0r0h0",
            "ask for 1 fewer server in web: 3, not 4",
            "drop the rule of anti",
        ],
    )


def test_the_sum_and_the_fixes_are_for_all_that_was_asked_though_fewer_are_in_conflict():
    web = group("web", 10)
    answer = place(Problem(cloud(hosts=3), web, [apart("host", web, **NOVA)]))
    assert answer.reason == "10 members need 10 hosts; 3 have room"
    assert keys(answer.servers) == keys(web[:4])
    assert answer.fixes[:3] == [
        "set max_server_per_host: 4 on anti",
        "add 7 more hosts like z0r0h0",
        "ask for 7 fewer servers in web: 3, not 10",
    ]


def case(hosts, servers, *rules):
    return Problem(hosts, servers, rules)


STANDING = group("web", 4, on=["z0r0h0", "z0r0h1", "z0r0h2"])
VOTERS = group("voter", 6)
CASES = {
    "racks": (
        case(THREE_RACKS, WEB, apart("rack", WEB)),
        "4 members need 4 racks; 3 have room",
        ["add 1 more rack like z0r0", "lower the level of apart to host"],
    ),
    "standing members": (
        case(cloud(hosts=3), STANDING, apart("host", STANDING)),
        "1 more member needs 1 host; none has room, as standing members fill 3 hosts",
        ["ask for 1 fewer server in web: 3, not 4"],
    ),
    "a disabled host": (
        case([*cloud(hosts=3), host("off", enabled=False)], WEB, apart("host", WEB)),
        "4 members need 4 hosts; 3 have room",
        ["enable 1 host: off"],
    ),
    "a zone": (
        case(ZONES, DB, apart("host", DB), in_zone("z1", ZONES, DB)),
        "3 members need 3 hosts; 2 have room, given availability_zone z1",
        ["add 1 more host like z1r0h0", "drop availability_zone z1 from db"],
    ),
    "a quorum, whose limit falls with its size": (
        case(cloud(racks=2), VOTERS, apart("rack", VOTERS, limit=2, quorum=True)),
        "6 members need 3 racks at 2 to a rack; 2 have room",
        ["ask for 4 fewer servers in voter: 2, not 6"],
    ),
    "too full": (
        case(THREE_RACKS, group("web", 30, vcpus=2)),
        "30 servers need 60 vcpus; 48 are free on the 6 hosts that could take one",
        ["add 2 more hosts like z0r0h0", "ask for 6 fewer servers in web: 24, not 30"],
    ),
    "too fragmented": (
        case(THREE_RACKS, group("web", 7, vcpus=5)),
        "7 servers need 5 vcpus each; the 48 that are free on 6 hosts lie so that 6 fit",
        ["add 1 more host like z0r0h0"],
    ),
    "too fragmented for a mix": (
        case(THREE_RACKS, [*group("big", 4, vcpus=6), *group("web", 5, vcpus=3)]),
        "9 servers need 13 whole blocks of 3 vcpus; what is free on 6 hosts makes 12",
        ["ask for 1 fewer server in web: 4, not 5", "ask for 1 fewer server in big: 3, not 4"],
    ),
    "too large": (
        case(THREE_RACKS, group("big", 1, vcpus=9)),
        "big/0 needs 9 vcpus; the largest host has 8",
        ["give big at most 8 vcpus"],
    ),
    "a resource that no host has": (
        case(THREE_RACKS, [replace(WEB[0], demand={"VGPU": 1})]),
        "web/0 needs 1 VGPU; the largest host has 0",
        ["leave out web"],
    ),
    "too large for one host": (
        case(cloud(hosts=2, vcpus=3), WEB, together("host", WEB)),
        "the group of 4 servers that must share a host needs 4 vcpus; no host has more than 3 free",
        ["widen the level of together to rack"],
    ),
    "too many for one rack": (
        case(THREE_RACKS, DB, together("rack", DB), apart("host", DB)),
        "3 servers that must share a rack need 3 hosts in it; the best rack offers 2",
        ["add 1 more host like z0r0h0"],
    ),
    "a contradiction": (
        case(THREE_RACKS, DB, together("host", DB), apart("rack", DB)),
        "affinity holds 3 members in one rack; at most 1 may be there",
        ["drop the rule of together", "drop the rule of apart"],
    ),
    "no empty host": (
        case(cloud(hosts=2, used={"vcpus": 1}), DB, exclusive("host", DB, "bank")),
        "db/0 needs a host; of 2 enabled hosts, none is left, given that bank shares no host",
        ["add 1 more host like z0r0h0"],
    ),
    "no racks": (
        case([host("a"), host("b"), host("c")], DB, apart("rack", DB)),
        "db/0 needs a host; of 3 enabled hosts, none is left, given that 3 hosts are in no rack",
        ["lower the level of apart to host"],
    ),
    "no hosts": (case([], DB), "db/0 needs a host; there is none", ["leave out db"]),
}


@pytest.mark.parametrize(("problem", "reason", "fixes"), CASES.values(), ids=CASES)
def test_a_refusal_gives_its_arithmetic_and_fixes(problem, reason, fixes):
    answer = place(problem)
    assert answer.reason == reason
    assert [fix for fix in fixes if fix not in answer.fixes] == []


def test_a_cloud_that_is_too_full_is_not_blamed_on_a_rule():
    web = group("web", 6, vcpus=8)
    answer = place(Problem(THREE_RACKS, [*web, *DB], [apart("host", web), apart("rack", DB)]))
    assert (answer.rules, len(answer.servers)) == ([], 7)


def test_an_odd_ring_is_found_among_innocents():
    ring, others = group("ring", 7), [group(f"app{n}", 2) for n in range(40)]
    rules = [apart("zone", [ring[n - 1], ring[n]], f"link{n}") for n in range(7)]
    innocent = [apart("zone", [*app[:1], ring[0]]) for app in others]
    servers = [server for app in [*others, ring] for server in app]
    answer = place(Problem(cloud(zones=2, hosts=20), servers, [*innocent, *rules]))
    assert (answer.rules, sorted(keys(answer.servers))) == (rules, keys(ring))


def test_a_fix_that_leaves_another_conflict_says_so():
    rules = [apart("host", WEB, **NOVA), together("host", DB), apart("host", DB)]
    answer = place(Problem(cloud(hosts=3), [*WEB, *DB], rules))
    assert answer.fixes
    assert all(fix.endswith(" (another conflict remains)") for fix in answer.fixes)


def test_without_explaining_there_is_a_reason_but_no_fix():
    answer = place(Problem(THREE_RACKS, WEB, [apart("rack", WEB)]), explain=False)
    assert (answer.reason, answer.fixes) == ("4 members need 4 racks; 3 have room", ())
