from collections import Counter

import pytest

from hotseat.clouds.interface import HostRefused
from hotseat.clouds.kinds import Kind
from hotseat.engine.moves.journal import Stopped
from hotseat.engine.moves.relocation import Progress, carry_out, plan_evacuation
from support.busy_cloud import disabled
from support.harness import hosts
from support.placing import (
    in_group,
    many,
    migrate_by_hand,
    nova_group,
    rule,
    scaling,
    server,
    servers,
    stack,
)

pytestmark = pytest.mark.usefixtures("quick_polls")

PACK = "--objective", "pack"


def real_hosts(hotseat):
    return sorted(thing["host"] for thing in hotseat.objects("server"))


def the_host(hotseat):
    [host] = set(hotseat.hosts().values())
    return host


def test_the_map_counts_the_servers_of_all_stacks(hotseat):
    hotseat.cloud(hosts(2, 3))
    hotseat.up(stack(a=server("large", availability_zone=":r2h1")))
    hotseat.up(stack(b=server(availability_zone=":r2h1")), stack="other")
    found = hotseat.json("cloud", "map")
    assert [rack["free"]["vcpus"] for rack in found["racks"]] == [24, 19]
    assert found["hosts"][3]["servers"] == ["main:a", "other:b"]
    [line] = [line for line in hotseat.run("cloud", "map").stdout.split("\n") if "main:a" in line]
    assert line.split()[:4] == ["r2h1", "█████···", "62%", "5/8"]


def test_explain_names_the_rule_that_keeps_a_server_from_other_hosts(hotseat):
    hotseat.cloud(hosts(3, 2))
    hotseat.up(stack(db=many(3, server()), apart=rule("diversity", "rack", ["db"])))
    found = hotseat.json("explain", "main", "db/1")
    assert found["host"] == hotseat.hosts()["db/1"]
    assert [(out["rule"], len(out["hosts"])) for out in found["ruled_out"]] == [("main:apart", 4)]
    assert len(found["alternatives"]) == 1
    text = hotseat.run("explain", "main", "db/1").stdout
    assert "at most 1 of 3 members per rack  main.yaml:" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explain main db", "db holds 2 servers"),
        ("explain main apart", "apart is no server"),
        ("explain main dbs", "has no resource 'dbs'"),
        ("what-if --lose r9", "there is no host, rack, cluster or zone 'r9'"),
        ("evacuate r1", "'r1' names several things"),
        ("evacuate rack:r1", "there is no terminal on which to ask"),
    ],
)
def test_a_bad_request_touches_nothing(hotseat, words, message):
    cloud = hosts(3, 1)
    cloud["hosts"][2]["zone"] = "r1"
    hotseat.cloud(cloud)
    pinned = server(scheduler_hints={"locations": ["r1h1", "r2h1"]})
    hotseat.up(stack(db=many(2, pinned), apart=rule("spread", "rack", ["db"])))
    assert message in hotseat.json(*words.split(), status=2)["errors"][0]["message"]
    assert real_hosts(hotseat) == ["r1h1", "r2h1"]


def test_what_if_names_the_groups_that_a_failure_cripples(hotseat):
    hotseat.cloud(hosts(2, 2))
    hotseat.up(stack(web=scaling(4, 4, server()), apart=rule("diversity", "host", ["web"])))
    loss = hotseat.json("what-if", "--lose", "r1")
    assert sorted(loss["servers"].values()) == ["r1h1", "r1h2"]
    assert [(g["address"], g["left"]) for g in loss["majorities_lost"]] == [("main:apart", 2)]
    assert loss["below_min_size"] == [{"address": "main:web", "size": 4, "left": 2, "min_size": 4}]
    assert loss["status"] == "infeasible"
    worst = hotseat.json("what-if")["worst"]
    assert [(w["level"], len(w["servers"])) for w in worst] == [("host", 1), ("rack", 2)]
    assert "main:web falls below its min_size of 4: 3 of 4 left" in hotseat.run("what-if").stdout


def test_evacuation_moves_the_servers_of_all_stacks_and_leaves_nothing_to_plan(hotseat):
    hotseat.cloud(hosts(1, 3))
    template = stack(servers("ab"), near=rule("affinity", "host", "ab"))
    hotseat.up(template, *PACK)
    hotseat.up(stack(servers("c")), *PACK, stack="other")
    host, ids = the_host(hotseat), hotseat.ids()
    shown = hotseat.json("evacuate", host, "--dry-run")
    assert real_hosts(hotseat) == [host] * 3
    done = hotseat.json("evacuate", host, "--yes")
    assert (done["moves"], done["moved"], done["fewest"]) == (shown["moves"], 3, True)
    assert host not in real_hosts(hotseat)
    assert real_hosts(hotseat) == sorted([the_host(hotseat)] * 2 + [hotseat.hosts("other")["c"]])
    assert (hotseat.ids(), hotseat.changes(template)) == (ids, {})
    assert hotseat.json("check", "main")["drift"] == []
    assert hotseat.events()[-1]["reason"] == f"moved from {host} to {the_host(hotseat)}"


def test_two_anti_affine_servers_are_never_both_sent_to_the_one_free_host(hotseat):
    hotseat.cloud(hosts(1, 3))
    hotseat.up(stack(servers("ab", **in_group()), group=nova_group("anti-affinity")))
    before = real_hosts(hotseat)
    refusal = hotseat.json("evacuate", *before, "--yes", status=3)
    assert (refusal["conflict"], refusal["moved"]) == (["main:group"], 0)
    assert real_hosts(hotseat) == before
    assert hotseat.json("evacuate", *before, "--yes", "--partial", status=1)["moved"] == 1
    assert len(set(real_hosts(hotseat))) == 2


def test_servers_that_cannot_move_are_named_beforehand(hotseat):
    hotseat.cloud(hosts(1, 2))
    hotseat.up(stack(servers("ab", **in_group()), group=nova_group("affinity")))
    host = the_host(hotseat)
    hotseat.up(stack(c=server(availability_zone=f":{host}")), stack="pinned")
    hotseat.up(stack(servers("d")), *PACK, stack="asleep")
    hotseat.json("suspend", "asleep")
    stuck = hotseat.json("evacuate", host, "--yes", status=3)["stuck"]
    assert {entry["server"]: entry["reason"].partition(";")[0] for entry in stuck} == {
        "main:a": "Nova moves no server of the affinity group main:group",
        "main:b": "Nova moves no server of the affinity group main:group",
        "pinned:c": f"1 host: not allowed by availability_zone :{host} (pinned:c)",
        "asleep:d": "it is SUSPENDED",
    }


def test_a_rule_broken_from_outside_is_found_and_mended_by_one_move(hotseat):
    hotseat.cloud(hosts(1, 2))
    hotseat.up(stack(servers("ab"), apart=rule("diversity", "host", "ab")))
    migrate_by_hand(hotseat, "b", hotseat.hosts()["a"])
    checked = hotseat.json("check", "main", status=1)
    assert ("apart", "rule broken") in [(d["address"], d["kind"]) for d in checked["drift"]]
    assert len(checked["repairs"]) == 1
    assert [move["why"] for move in hotseat.json("rebalance", "--yes")["moves"]] == ["repair"]
    assert real_hosts(hotseat) == ["r1h1", "r1h2"]
    assert hotseat.events()[-1]["reason"] == "moved from {a} to {b}".format(**hotseat.hosts())
    assert hotseat.json("check", "main")["drift"] == []


def test_rebalancing_spreads_over_hosts_that_were_added(hotseat):
    hotseat.cloud(hosts(1, 1))
    hotseat.up(
        stack(web=many(4, server()), job=many(4, server()), r=rule("spread", "rack", ["web"]))
    )
    hotseat.cloud(hosts(2, 1))
    moves = hotseat.json("rebalance", "--rules-only", "--yes")["moves"]
    assert [(move["server"][:8], move["why"]) for move in moves] == [("main:web", "soft rule")] * 2
    assert [move["why"] for move in hotseat.json("rebalance", "--yes")["moves"]] == ["load"] * 2
    assert Counter(real_hosts(hotseat)) == {"r1h1": 4, "r2h1": 4}
    assert "No server needs to move" in hotseat.run("rebalance").stdout


def test_moves_are_not_made_if_another_stack_took_their_room_meanwhile(hotseat):
    hotseat.cloud(hosts(1, 2, vcpus=4))
    hotseat.up(stack(a=server("large")))
    with hotseat.workspace() as workspace:
        relocation = plan_evacuation(workspace, workspace.cloud(), [the_host(hotseat)], 20)
        hotseat.up(stack(servers("b")), stack="other")
        with pytest.raises(Stopped, match="the cloud has changed"):
            carry_out(workspace, workspace.cloud(), relocation.as_shown(), Progress())


@pytest.fixture
def bound_pair(hotseat):
    hotseat.cloud(hosts(2, 2))
    rules = {"near": rule("affinity", "rack", "ab"), "apart": rule("diversity", "host", "ab")}
    hotseat.up(stack(servers("ab"), rules))
    return hotseat.hosts()


def on_migration(intercepts, number, happen):
    """Let something happen in place of the cloud's nth migration, which it may go on with."""
    calls = []

    def intercepted(act, kind, *arguments):
        calls.append(kind is Kind.SERVER)
        if sum(calls) == number:
            return happen(lambda: act(kind, *arguments))
        return act(kind, *arguments)

    intercepts["act"] = intercepted


def test_a_step_that_a_host_refuses_half_way_is_taken_back(hotseat, bound_pair, intercepts):
    def refuse(migrate):
        raise HostRefused("not today")

    on_migration(intercepts, 2, refuse)
    failed = hotseat.json("evacuate", bound_pair["a"], "--yes", status=1)
    assert ("not today" in failed["errors"][0]["message"], failed["moved"]) == (True, 0)
    assert (hotseat.hosts(), real_hosts(hotseat)) == (bound_pair, sorted(bound_pair.values()))
    assert hotseat.json("check", "main")["drift"] == []
    assert disabled(hotseat).keys() == {bound_pair["a"]}


class Killed(BaseException):
    pass


@pytest.mark.in_process("the process that moves the servers dies")
@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("has_moved", [False, True])
def test_the_same_command_finishes_a_step_that_was_cut_short(
    hotseat, bound_pair, intercepts, number, has_moved
):
    def die(migrate):
        if has_moved:
            migrate()
        raise Killed

    on_migration(intercepts, number, die)
    with pytest.raises(Killed):
        hotseat.run("evacuate", bound_pair["a"], "--yes")
    hotseat.json("evacuate", bound_pair["a"], "--yes")
    assert sorted(hotseat.hosts().values()) == real_hosts(hotseat)
    assert set(real_hosts(hotseat)).isdisjoint(bound_pair.values())
    assert hotseat.json("check", "main")["drift"] == []


def test_the_room_that_a_move_needs_is_held_against_other_stacks(hotseat, intercepts):
    hotseat.cloud(hosts(1, 2, vcpus=4))
    hotseat.up(stack(a=server("large")))

    def compete(migrate):
        hotseat.plan(stack(servers("b")), stack="other", status=3)
        migrate()

    on_migration(intercepts, 1, compete)
    home = the_host(hotseat)
    assert hotseat.json("evacuate", home, "--yes")["moved"] == 1
    hotseat.json("cloud", "enable", home)
    hotseat.plan(stack(servers("b")), stack="other")
