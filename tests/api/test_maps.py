"""What maps tell of servers and cells, and to whom."""

from dataclasses import replace

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.administration import occupant_of
from support.busy_cloud import busy, listed
from support.harness import hosts
from support.heat_api import VERSION, server
from support.stacks import ref, resource
from support.telco import GIB, telco, with_vf

pytestmark = pytest.mark.usefixtures("quick_polls")


def get(heat, path, status=200, **query):
    return heat.client.ask("GET", f"/hotseat/v1{path}", status=status, **query)


def servers(heat, path):
    return {one["key"]: one for one in get(heat, f"{path}/map")["map"]["servers"]}


def template(**resources):
    return {**VERSION, "resources": resources}


def test_both_maps_tell_a_servers_name_id_and_ips(hotseat, heat):
    hotseat.cloud(hosts())
    made = template(
        port=resource("OS::Neutron::Port", network="private"),
        db=server(name="ledger", networks=[{"port": ref("port")}]),
        ip=resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    )
    own = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
    made["outputs"] = {"ips": {"value": [own, {"get_attr": ["ip", "floating_ip_address"]}]}}
    ips = hotseat.up(made)["outputs"]["ips"]
    expected = {"name": "ledger", "id": hotseat.ids()["db"], "ips": ips, "flavor": "small"}
    for found in (servers(heat, "/stacks/main")["db"], servers(heat, "/cloud")["main:db"]):
        assert found.items() >= (expected | {"cloud_status": "ACTIVE", "is_dead": False}).items()


def test_a_name_that_is_made_of_a_secret_is_masked(hotseat, heat):
    hotseat.cloud(hosts())
    made = template(
        word=resource("OS::Heat::RandomString"),
        one=server(name={"get_attr": ["word", "value"]}),
        two=server(name={"list_join": ["-", ["db", {"get_param": "key"}]]}),
    )
    made["parameters"] = {"key": {"type": "string", "hidden": True, "default": "swordfish"}}
    hotseat.plan(made, "--html", "plan.html")
    assert "swordfish" not in (hotseat.folder / "plan.html").read_text()
    hotseat.up(made)
    for path in ("/stacks/main", "/cloud"):
        assert [one["name"] for one in servers(heat, path).values()] == ["(hidden)", "db-(hidden)"]


def test_a_member_learns_that_a_server_is_dead_and_nothing_of_others(hotseat, as_user):
    hotseat.cloud(busy(listed("controller-0", "r1h1"), per_rack=1))
    member, admin = as_user("ann.a.member"), as_user("eve.b.admin")
    member.create(template(db=server()))
    hotseat.json("cloud", "fail", "r1h1", "--yes")
    seen = get(member, "/stacks/main/map")
    assert [one["is_dead"] for one in seen["map"]["servers"]] == [True]
    assert not [word for word in ("r1h1", "controller", "theirs") if word in str(seen)]
    get(member, "/cloud/explanation", 403, server="controller-0")

    everyones = servers(admin, "/cloud")
    assert {key: one["project"] for key, one in everyones.items()} == {
        "controller-0": "theirs",
        "main:db": "a",
    }
    assert servers(admin, f"/stacks/{everyones['main:db']['stack_id']}")["db"]["is_dead"]


def test_an_admin_is_led_to_no_stack_that_is_out_of_their_sight(hotseat, as_user):
    hotseat.up(template(db=server("m1.tiny")))
    assert "stack_id" not in servers(as_user("eve.b.admin"), "/cloud")["main:db"]


def test_a_server_that_was_deleted_by_hand_stays_on_its_stacks_map(hotseat, heat):
    hotseat.up(template(db=server("m1.tiny")))
    with hotseat.workspace() as workspace:
        workspace.local_cloud().delete(Kind.SERVER, hotseat.ids()["db"])
    gone = servers(heat, "/stacks/main")["db"]
    assert (gone["cloud_status"], gone["is_dead"]) == ("DELETED", True)


def test_the_clouds_map_says_what_it_cannot_see(hotseat, heat):
    inventory = hosts()
    inventory["hosts"][1]["used"] = {"vcpus": 1}
    hotseat.cloud(inventory)
    [spot] = get(heat, "/cloud/map")["unseen"]
    assert spot.startswith("r1h2: ")


def test_any_server_of_the_cloud_is_explained(hotseat, heat):
    hotseat.cloud(busy(listed("controller-0", "r1h1", "large"), per_rack=2))
    hotseat.up(template(db=server()))
    theirs = get(heat, "/cloud/explanation", server="controller-0")
    assert (theirs["stack"], theirs["why"]) == (None, "r1h1 is the only host that can take it")
    ours = get(heat, "/cloud/explanation", server="main:db")
    assert ours == get(heat, "/stacks/main/explanation", server="db")
    assert (
        "did you mean" in get(heat, "/cloud/explanation", 400, server="main:d")["error"]["message"]
    )


def test_cells_are_counted_and_told_only_to_an_admin(hotseat, as_user):
    hotseat.cloud(telco())
    member, admin = as_user("ann.a.member"), as_user("eve.a.admin")
    member.create(template(**with_vf("upf", "pin3", "sriov1")))
    assert "cells" not in servers(member, "/stacks/main")["upf"]
    for path in ("/stacks/main", "/cloud"):
        found = get(admin, f"{path}/map")["map"]
        idle, taken = found["hosts"][0]["cells"]
        assert found["servers"][0]["cells"] == [1]
        assert idle["pinned_cpus"] == {"used": 0, "capacity": 8}
        assert taken["pinned_cpus"] == {"used": 3, "capacity": 8}
        assert taken["huge_pages"][GIB] == {"used": 3, "capacity": 16}
        assert taken["vfs"] == {"physnet1": {"used": 1, "capacity": 2}}
    assert get(admin, "/cloud/capacity", flavor="pin3")["demands"]["pin3"]["PCPU"] == 3


def test_a_server_without_a_host_is_on_the_clouds_map(hotseat, heat, monkeypatch):
    hotseat.cloud(busy(listed("shelved", "r1h1")))
    monkeypatch.setattr(
        "hotseat.clouds.local.administration.occupant_of",
        lambda body, particulars: replace(occupant_of(body, particulars), host=None),
    )
    shelved = servers(heat, "/cloud")["shelved"]
    assert (shelved["host"], shelved["project"], shelved["demand"]) == (None, "theirs", {})
