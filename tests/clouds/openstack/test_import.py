"""Importing from a scripted Heat. `test_moving_from_heat.py` has the real one."""

import pytest

from support.scripted_heat import CREATED, ScriptedHeat, cloud_with_heat
from support.scripted_openstack import Reply, not_found
from support.stacks import attr, policy, probe, resource, scaling_group, stack

ALARM = "/aodh/v2/alarms/alarm-id"
LOGIN = {"str_replace": {"template": "login 'PW'", "params": {"PW": {"get_param": "password"}}}}
SHOP = stack(
    {"login": LOGIN},
    web=scaling_group(resource("OS::Heat::SoftwareConfig", config=LOGIN), 1, 3),
    grow=policy(1),
    salt=resource("OS::Heat::RandomString"),
    note=resource("OS::Heat::Value", value={"get_param": "note"}),
    alarm=resource(
        "OS::Aodh::GnocchiResourcesAlarm",
        metric="cpu",
        threshold=1,
        resource_id="any",
        resource_type="instance",
        alarm_actions=[attr("grow", "signal_url")],
    ),
) | {
    "parameters": {
        "password": {"type": "string", "hidden": True, "constraints": [{"length": {"max": 9}}]},
        "note": {"type": "string", "default": "first"},
    }
}


@pytest.fixture
def heat(remote, hotseat, monkeypatch, tmp_path):
    alarm = {"alarm_id": "alarm-id", "alarm_actions": ["trust+http://heat/signal"]}
    remote.on(f"GET {ALARM}", alarm)
    remote.on(f"PUT {ALARM}", lambda sent: sent.body)

    found = cloud_with_heat(remote, monkeypatch, tmp_path)
    found.add("shop", SHOP, {"password": "hunter22"}, ["password"], tags=["a"], timeout_mins=7)
    found.add("shop-web", {}, parent="shop")
    found.make("shop", "web", nested="shop-web")
    found.make("shop-web", "abc", config="login 'hunter22'")
    for name, shown in {"grow": {}, "alarm": {}, "salt": {"value": "pepper"}, "note": {}}.items():
        found.make("shop", name, **shown)
    return found


def members(hotseat):
    return [address for address in hotseat.resources("shop") if address.startswith("web/")]


def update(hotseat, *words, status=0):
    return hotseat.json("up", "--stack", "shop", "--existing", *words, status=status)


def messages(answer, kind="errors"):
    return " ".join(one["message"] for one in answer[kind])


def test_a_survey_says_what_each_stack_lacks_and_changes_nothing(hotseat, heat, remote):
    heat.add("dns", stack(zone=resource("OS::Vendor::Zone")))
    heat.add("busy", stack(), stack_status="UPDATE_IN_PROGRESS")
    found = {s["name"]: s for s in hotseat.json("import", "--all", "--dry-run")["stacks"]}
    assert {name: one["verdict"] for name, one in found.items()} == {
        "shop": "ready",
        "dns": "blocked",
        "busy": "blocked",
    }
    assert found["dns"]["unknown_types"] == ["OS::Vendor::Zone"]
    assert found["shop"]["missing_secrets"] == ["password"]
    assert "cannot scale or heal" in messages(found["shop"], "warnings")
    assert {one.line.split()[0] for one in remote.requests if "/v3/auth" not in one.line} == {"GET"}
    assert not hotseat.home.exists()


def test_one_stack_that_cannot_move_stops_no_other(hotseat, heat):
    heat.add("dns", stack(zone=resource("OS::Vendor::Zone")))
    hotseat.json("import", "--all", status=2)
    hotseat.json("import", "--all", "--yes", status=1)
    (shop,) = hotseat.json("list")["stacks"]
    assert (shop["id"], shop["status"], shop["created_at"]) == (
        "shop-id",
        "CREATE_COMPLETE",
        CREATED,
    )
    with hotseat.workspace() as workspace:
        stored = workspace.stack("shop")
    assert (stored.owner, stored.options.tags, stored.options.timeout_minutes) == ("demo", ["a"], 7)


@pytest.mark.parametrize("key", ["shop", "demo/shop", "shop-id"])
def test_secrets_come_from_a_file_and_are_checked(hotseat, heat, key):
    words = ("import", "--all", "--yes", "--secrets")
    wrong = hotseat.run(*words, hotseat.write("wrong.yaml", f"{key}: {{password: hunter2}}"))
    assert (wrong.status, "is not the one that stands" in wrong.stderr) == (1, True)
    assert "hunter2" not in wrong.stdout + wrong.stderr
    hotseat.json(*words, hotseat.write("right.yaml", f"{key}:\r\n  password: hunter22\r\n"))
    assert hotseat.json("outputs", "shop", "login")["outputs"] == {"login": "login 'hunter22'"}


@pytest.mark.parametrize("text", ["shop: hunter22", "- hunter22", "shop: {password: 'hunter22"])
def test_a_mistake_in_the_file_is_named_without_its_line(hotseat, heat, text):
    result = hotseat.run("import", "--all", "--yes", "--secrets", hotseat.write("bad.yaml", text))
    assert (result.status, "bad.yaml" in result.stderr) == (2, True)
    assert "hunter22" not in result.stderr


def test_secrets_come_from_heats_export_where_it_has_one(hotseat, heat):
    heat.exports = True
    assert hotseat.json("import", "shop")["missing_secrets"] == []
    hotseat.json("scale", "shop", "web", 2)


def test_a_stack_without_its_secret_refuses_only_what_needs_it(hotseat, heat, remote):
    assert hotseat.json("import", "shop")["changes"] == []
    assert hotseat.json("check", "shop")["drift"] == []
    assert "password" in hotseat.json("show", "shop")["output_errors"]["login"]
    assert "needs the hidden parameter 'password'" in messages(
        hotseat.json("scale", "shop", "web", 2, status=2)
    )
    update(hotseat, "-P", "note=second")
    hotseat.json("scale", "shop", "web", 0)
    remote.on(f"DELETE {ALARM}", lambda _: remote.on(f"GET {ALARM}", not_found) or Reply(204, ""))
    hotseat.json("down", "shop", "--yes")


def test_supplying_the_secret_changes_nothing_and_another_value_does(hotseat, heat):
    hotseat.json("import", "shop")
    plan = ("plan", "--stack", "shop", "--existing", "-P")
    assert hotseat.json(*plan, "password=hunter22")["changes"] == []
    changes = hotseat.json(*plan, "password=other")["changes"]
    assert {"address": "web/abc", "action": "replace"}.items() <= changes[-1].items()
    update(hotseat, "-P", "password=hunter22")
    hotseat.json("scale", "shop", "web", 2)
    assert members(hotseat) == ["web/abc", "web/0"]
    assert len(hotseat.json(*plan, "password=other")["changes"]) == 3


def test_another_import_brings_the_secret_and_what_heat_has_done_meanwhile(hotseat, heat):
    def url():
        with hotseat.workspace() as workspace:
            return workspace.store.records_at("shop-id", "grow")[0].data["signal_url"]

    hotseat.json("import", "shop")
    first = url()
    assert hotseat.json("import", "shop")["verdict"] == "unchanged"
    assert hotseat.json("import", "shop", "-P", "password=hunter22")["missing_secrets"] == []
    heat.make("shop-web", "def")
    assert hotseat.json("import", "shop")["missing_secrets"] == []
    assert (members(hotseat), url()) == (["web/abc", "web/def"], first)

    hotseat.json("scale", "shop", "web", 3)
    heat.make("shop-web", "ghi")
    assert "both Heat and hotseat" in messages(hotseat.json("import", "shop", status=2))
    (kept,) = hotseat.json("let-go", "shop", "--yes", status=1)["stacks"]
    assert (kept["is_released"], heat.stacks["shop"]["stack_status"]) == (False, "CREATE_COMPLETE")


def test_letting_go_abandons_nested_stacks_too_and_points_alarms_here(hotseat, heat, remote):
    hotseat.json("import", "shop")
    heat.make("shop-web", "def")
    assert not remote.asked(f"PUT {ALARM}")
    hotseat.json("let-go", "--all", "--yes")
    assert {one["stack_status"] for one in heat.stacks.values()} == {"DELETE_COMPLETE"}
    assert members(hotseat) == ["web/abc", "web/def"]
    (action,) = remote.asked(f"PUT {ALARM}")[-1].body["alarm_actions"]
    assert "/signal/shop-id/" in action
    assert hotseat.json("let-go", "--all", "--yes")["stacks"] == []


def test_heat_is_still_found_once_the_catalogue_points_at_hotseat(hotseat, heat, remote):
    remote.on("GET /heat/v1/demo/build_info", {"api": {"revision": "hotseat 1"}})
    assert "only hotseat" in messages(hotseat.json("import", "--all", "--yes", status=2))
    behind = ScriptedHeat(remote, "/old")
    for name in ("first", "second"):
        behind.add(name, stack())
    hotseat.json("import", "first", "--heat", f"{remote.url}/old/v1/%(tenant_id)s")
    assert hotseat.json("import", "second")["verdict"] == "imported"


def test_a_half_built_stack_comes_as_it_is_and_can_be_finished(hotseat, heat):
    template = stack(made=probe(), failed=probe(), later=probe(value=attr("failed", "output")))
    heat.add("half", template, stack_status="CREATE_FAILED", stack_status_reason="it broke")
    heat.make("half", "made")
    heat.make("half", "failed", status="CREATE_FAILED")
    heat.make("half", "later", status="INIT_COMPLETE")
    found = hotseat.json("import", "half")
    assert (found["status"], found["status_reason"]) == ("CREATE_FAILED", "it broke")
    actions = {one["address"]: one["action"] for one in found["changes"]}
    assert actions == {"failed": "replace", "later": "create"}
    made = hotseat.ids("half")["made"]
    assert (
        hotseat.json("up", "--stack", "half", "--existing", "--yes")["status"] == "UPDATE_COMPLETE"
    )
    assert hotseat.ids("half")["made"] == made
