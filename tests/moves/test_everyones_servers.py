"""Law 6: an answer about the cloud counts every server, whoever made it, or says what it lacks."""

import pytest

from hotseat.clouds.kinds import Kind
from support.busy_cloud import busy, disabled, listed, standing
from support.stacks import rule, scaling_group, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")


def test_they_are_shown_by_name_and_project(hotseat):
    hotseat.cloud(busy(listed("vm", "r1h1")))
    assert "vm (theirs)" in hotseat.run("cloud", "map").stdout
    loss = hotseat.json("what-if", "--lose", "r1h1")
    assert (loss["servers"], loss["projects"]) == ({"vm": "r1h1"}, {"vm": "theirs"})
    assert "vm (theirs)" in hotseat.run("evacuate", "r1h1", "--dry-run").stdout


def test_they_take_room_from_a_plan_on_the_cloud_and_on_its_saved_inventory(hotseat):
    hotseat.cloud(busy(listed("a", "r1h1", "large"), listed("b", "r1h2"), per_rack=2))
    hotseat.write("saved.json", hotseat.json("inventory"))
    for where in ((), ("--inventory", "saved.json")):
        assert hotseat.plan(stack(vm=server("medium")), *where)["placements"] == {"vm": "r1h2"}
        hotseat.plan(stack(vm=server("large")), *where, status=3)


def test_a_saved_inventory_lists_them_with_what_binds_them(hotseat):
    bound = listed("a", "r1h1", zone="az1", server_group="apart", status="SHUTOFF")
    odd = {"name": "b", "host": "r1h2", "resources": {"vcpus": 3}, "status": "ACTIVE"}
    hotseat.cloud(busy(bound, odd, groups={"apart": "anti-affinity"}))
    hotseat.up(stack(own=server(name="own")))
    saved = hotseat.json("inventory")
    assert saved["servers"][:2] == [bound, odd]
    assert saved["servers"][2]["name"] == "own"
    assert not any("used" in host for host in saved["hosts"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"host": "r9h9"}, "there is no host 'r9h9'"),
        ({"flavor": "smal"}, "there is no flavor 'smal'"),
        ({"zone": "mars"}, "there is no zone 'mars'"),
        ({"server_group": "g"}, "there is no server group 'g'"),
        ({"hots": "r1h1"}, "unknown key 'hots'"),
    ],
)
def test_a_mistake_in_a_listed_server_is_told_at_its_line(hotseat, change, words):
    file = hotseat.write("hosts.json", busy(listed("vm", "r1h1") | change))
    (error,) = hotseat.json("capacity", "--inventory", file, status=2)["errors"]
    assert words in error["message"]
    line = (hotseat.folder / file).read_text().splitlines()[error["line"] - 1]
    assert f'"{next(iter(change))}"' in line


class TestEvacuating:
    def test_it_keeps_their_groups_and_zones_and_leaves_the_host_disabled(self, hotseat):
        servers = [listed(f"db{n}", f"r1h{n}", server_group="apart", zone="az1") for n in (1, 2)]
        cloud = busy(*servers, racks=2, zones=2, groups={"apart": "anti-affinity"})
        hotseat.cloud(cloud)
        hotseat.json("evacuate", "r1h1", "--yes")
        assert standing(hotseat) == {"db1": "r1h3", "db2": "r1h2"}
        assert disabled(hotseat) == {"r1h1": "hotseat evacuate"}
        (stuck,) = hotseat.json("evacuate", "r1h2", "--yes", status=3)["stuck"]
        assert "its zone az1" in stuck["reason"]
        assert disabled(hotseat).keys() == {"r1h1"}

    def test_a_stopped_server_moves_cold_and_stays_stopped(self, hotseat):
        hotseat.cloud(busy(listed("vm", "r1h1", status="SHUTOFF")))
        hotseat.json("evacuate", "r1h1", "--yes")
        (saved,) = hotseat.json("inventory")["servers"]
        assert (saved["host"] != "r1h1", saved["status"]) == (True, "SHUTOFF")

    def test_the_host_is_disabled_before_the_first_move(self, hotseat, intercepts):
        hotseat.cloud(busy(listed("vm", "r1h1")))
        seen = []
        intercepts["act"] = lambda act, *words: (seen.append(disabled(hotseat)), act(*words))
        hotseat.json("evacuate", "r1h1", "--yes")
        assert seen == [{"r1h1": "hotseat evacuate"}]

    def test_a_migration_that_is_accepted_and_not_made_is_a_failure(self, hotseat, intercepts):
        hotseat.cloud(busy(listed("vm", "r1h1")))
        intercepts["act"] = lambda *_: None
        (error,) = hotseat.json("evacuate", "r1h1", "--yes", status=1)["errors"]
        assert "it is on r1h1" in error["message"]

    def test_a_server_that_arrives_meanwhile_is_seen(self, hotseat, intercepts):
        hotseat.cloud(busy(listed("a", "r1h1"), listed("b", "r1h3")))

        def sneak_in(act, *words):
            act(*words)
            hotseat.json("cloud", "enable", "r1h1")
            act(Kind.SERVER, "b", "migrate", {"host": "r1h1"})

        intercepts["act"] = sneak_in
        (error,) = hotseat.json("evacuate", "r1h1", "--yes", status=1)["errors"]
        assert error["message"] == "r1h1 is not empty: it holds b"

    def test_a_host_that_is_enabled_meanwhile_is_a_failure(self, hotseat, intercepts):
        hotseat.cloud(busy(listed("a", "r1h1")))
        intercepts["act"] = lambda act, *words: (act(*words), hotseat.json("cloud", "enable", "r1"))
        (error,) = hotseat.json("evacuate", "r1h1", "--yes", status=1)["errors"]
        assert error["message"] == "someone has enabled r1h1 meanwhile"

    def test_it_asks_before_it_disables_an_empty_host(self, hotseat):
        hotseat.cloud(busy())
        hotseat.json("evacuate", "r1h1", status=2)
        assert disabled(hotseat) == {}

    def test_what_is_used_and_not_listed_gets_no_all_clear(self, hotseat):
        cloud = busy()
        cloud["hosts"][0]["used"] = {"vcpus": 1}
        hotseat.cloud(cloud)
        assert hotseat.json("evacuate", "r1h1", "--yes", status=3)["unseen"]
        for words in (("what-if", "--lose", "r1h1"), ("what-if",), ("cloud", "map"), ("capacity",)):
            assert "no all-clear" in hotseat.run(*words).stdout
        assert not hotseat.json("what-if", "--lose", "r1h2")["unseen"]

    def test_a_relaxed_rule_bends_until_it_is_rebalanced(self, hotseat):
        hotseat.cloud(busy())
        hotseat.up(stack(db=scaling_group(server(), 3), apart=rule("diversity", "host", "db")))
        hotseat.json("evacuate", "r1h1", "--yes", status=3)
        hotseat.json("evacuate", "r1h1", "--relax", "main:apar", status=2)
        hotseat.json("evacuate", "r1h1", "--relax", "main:apart", "--yes")
        hotseat.json("cloud", "enable", "r1h1")
        hotseat.json("rebalance", "--rules-only", "--yes")
        assert sorted(hotseat.hosts().values()) == ["r1h1", "r1h2", "r1h3"]

    def test_a_server_group_cannot_be_relaxed(self, hotseat):
        hotseat.cloud(busy(listed("a", "r1h1", server_group="g"), groups={"g": "anti-affinity"}))
        (error,) = hotseat.json("evacuate", "r1h1", "--relax", "g", status=2)["errors"]
        assert "Nova does not relax" in error["message"]

    @pytest.mark.parametrize("most", [1, 3])
    def test_moves_run_at_once_within_the_limit_of_a_host(self, hotseat, intercepts, most):
        hotseat.cloud(
            busy(*(listed(name, "r1h1") for name in "abcd"), per_rack=5), "--latency", 0.2
        )
        moving = []

        def count(act, *words):
            act(*words)
            with hotseat.workspace() as workspace:
                found = workspace.local_cloud().read(Kind.SERVER, "abcd").values()
            moving.append(sum(one["status"] == "MIGRATING" for one in found))

        intercepts["act"] = count
        hotseat.json("evacuate", "r1h1", "--per-host", most, "--yes")
        assert 1 + (most > 1) <= max(moving) <= most

    def test_a_move_waits_for_the_one_that_makes_its_room(self, hotseat):
        servers = [listed("big", "r1h1", "large"), listed("a", "r1h2"), listed("b", "r1h3")]
        hotseat.cloud(busy(*servers), "--latency", 0.1)
        events = hotseat.run("evacuate", "r1h1", "--yes").stderr
        assert events.index("MOVE_COMPLETE") < events.index("big: moving")

    def test_it_can_be_cancelled_and_only_one_runs_at_a_time(self, hotseat, intercepts):
        hotseat.cloud(busy(*(listed(name, "r1h1") for name in "abc")))

        def cancel(act, *words):
            assert "being moved by" in hotseat.run("rebalance", "--yes").stderr
            assert hotseat.json("cloud", "cancel")["cancelled"]
            act(*words)

        intercepts["act"] = cancel
        stopped = hotseat.json("evacuate", "r1h1", "--per-host", 1, "--yes", status=1)
        assert (stopped["moved"], stopped["errors"][0]["message"]) == (1, "it was cancelled")
        assert not hotseat.json("cloud", "cancel")["cancelled"]
        assert hotseat.json("list")["stacks"] == []


class TestWhatIsDead:
    def test_a_failed_host_is_told_from_a_disabled_one(self, hotseat):
        hotseat.cloud(busy(listed("a", "r1h1"), listed("b", "r1h2")))
        hotseat.json("cloud", "fail", "r1h1", "--yes")
        hotseat.json("cloud", "disable", "r1h2")
        shown = hotseat.run("cloud", "map").stdout
        assert "failed a (theirs) [dead]" in shown
        assert "disabled b (theirs)\n" in shown
        (stuck,) = hotseat.json("evacuate", "r1h1", status=3)["stuck"]
        assert "its host is down" in stuck["reason"]

    def test_it_is_no_survivor(self, hotseat):
        hotseat.cloud(busy(per_rack=4))
        group = scaling_group(server(), 3)
        group["properties"]["min_size"] = 2
        hotseat.up(stack(db=group, apart=rule("diversity", "host", "db")))
        first, second, _ = hotseat.hosts().values()
        assert not hotseat.json("what-if", "--lose", second)["majorities_lost"]
        hotseat.json("cloud", "fail", first, "--yes")
        loss = hotseat.json("what-if", "--lose", second)
        assert [one["left"] for one in (*loss["majorities_lost"], *loss["below_min_size"])] == [
            1,
            1,
        ]


def test_an_intruder_on_an_exclusive_host_is_moved_off(hotseat):
    hotseat.cloud(busy(listed("theirs", "r1h3")))
    own = rule("exclusivity", "host", "web")
    own["properties"]["group_name"] = "own"
    hotseat.up(stack(web=scaling_group(server(), 2), own=own), "--objective", "pack")
    (home,) = set(hotseat.hosts().values())
    with hotseat.workspace() as workspace:
        workspace.local_cloud().act(Kind.SERVER, "theirs", "migrate", {"host": home})
    assert "`hotseat rebalance --rules-only`" in hotseat.run("check", "main").stdout
    hotseat.json("rebalance", "--rules-only", "--yes")
    assert standing(hotseat)["theirs"] != home
    hotseat.json("check", "main")
