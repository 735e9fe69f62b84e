"""Heat's API for whole stacks. The expected forms are those that a running Heat gives."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotseat.clouds.kinds import Kind
from support.harness import hosts
from support.heat_api import VERSION, HeatApi, server
from support.service import Client, eventually, serving
from support.stacks import scaling_group

pytestmark = pytest.mark.usefixtures("quick_polls")


def value(expression):
    return {"type": "OS::Heat::Value", "properties": {"value": expression}}


def slow(seconds):
    return {
        "type": "OS::Heat::TestResource",
        "properties": {"action_wait_secs": {"create": seconds}},
    }


ECHO = {
    "parameters": {name: {"type": "string", "default": "default"} for name in "abc"},
    "outputs": {name: {"value": {"get_param": name}} for name in "abc"},
}


def test_parameters_are_shown_as_text_and_hidden_ones_never(heat):
    declared = {
        "n": {"type": "number", "default": 1},
        "l": {"type": "comma_delimited_list", "default": ["a", "b"]},
        "j": {"type": "json", "default": [{"a": 1}]},
        "b": {"type": "boolean", "default": True},
        "h": {"type": "string", "hidden": True},
    }
    path = heat.create({"parameters": declared}, parameters={"h": "swordfish"})
    shown = heat.get(path)["stack"]["parameters"]
    assert [shown[name] for name in declared] == ["1", "a,b", '[{"a": 1}]', "True", "******"]
    assert shown["OS::stack_name"] == "main"
    assert heat.get(f"{path}/environment")["parameters"] == {"h": "******"}


def test_a_name_redirects_to_the_path_with_the_id(heat):
    path, client = heat.create({}), heat.client
    reply = client.get(f"{heat.prefix}/stacks/main/events?limit=1", allow_redirects=False)
    assert reply.status_code == 302
    assert reply.headers["location"] == f"{client.url}{heat.prefix}{path}/events?limit=1"
    heat.ask("GET", path.replace("main", "other"), status=404)


def test_the_list_filters_sorts_and_pages(heat):
    for name, tags in (("b", "x,y"), ("c", "x"), ("a", None)):
        heat.create({}, name, tags=tags)
    first = heat.get("/stacks", limit=1, with_count=True)
    for query, names in [
        ({}, "acb"),
        ({"sort_keys": "stack_name"}, "abc"),
        ({"sort_keys": "stack_name", "sort_dir": "desc"}, "cba"),
        ({"name": ["a", "b"]}, "ab"),
        ({"status": "FAILED"}, ""),
        ({"action": "CREATE", "status": "COMPLETE"}, "acb"),
        ({"tags": "x,y"}, "b"),
        ({"tags_any": "x,y"}, "cb"),
        ({"not_tags": "x,y"}, "ac"),
        ({"not_tags_any": "x,y"}, "a"),
        ({"marker": first["stacks"][0]["id"]}, "cb"),
    ]:
        listed = heat.client.get(f"{heat.prefix}/stacks", params=query).json()["stacks"]
        assert "".join(stack["stack_name"] for stack in listed) == names, query
    assert first["count"] == 3
    assert heat.get(heat.linked(first, "next"))["stacks"][0]["stack_name"] == "c"


def test_a_deleted_stack_is_found_by_its_id_alone(heat):
    path = heat.create({"resources": {"v": value(1)}})
    assert heat.delete(path)["deletion_time"]
    assert heat.get(f"{path}/events")["events"][0]["resource_status"] == "DELETE_COMPLETE"
    heat.ask("GET", "/stacks/main", status=404)
    heat.ask("DELETE", path, status=404)
    assert heat.get("/stacks")["stacks"] == []
    assert len(heat.get("/stacks", show_deleted=True)["stacks"]) == 1


def test_patch_keeps_what_it_does_not_give_and_put_does_not(heat):
    given = {"parameters": {"a": "first", "b": "first"}, "tags": "kept"}
    path = heat.create(ECHO, environment={"parameters": {"c": "first"}}, **given)
    for body, outputs in [
        ({"parameters": {"a": "second"}}, ["second", "first", "first"]),
        ({"environment": {"parameters": {"b": "third"}}}, ["second", "third", "first"]),
        ({"clear_parameters": ["a", "c"]}, ["default", "third", "default"]),
        ({"template": VERSION | ECHO}, ["default", "third", "default"]),
    ]:
        assert heat.change("PATCH", path, body)["tags"] == ["kept"]
        assert list(heat.outputs(path).values()) == outputs
    assert heat.change("PUT", path, heat.body(ECHO))["tags"] == []
    assert set(heat.outputs(path).values()) == {"default"}


def test_environment_files_that_also_come_merged_are_merged_once(heat):
    strategy = {"parameter_merge_strategies": {"a": "merge"}}
    files = {name: {"parameters": {"a": name}, **strategy} for name in ("x", "y")}
    merged = {"parameters": {"a": "y", "b": "own"}, **strategy}
    path = heat.create(ECHO, files=files, environment_files=["x", "y"], environment=merged)
    assert heat.outputs(path) == {"a": "xy", "b": "own", "c": "default"}


def test_a_file_is_found_by_the_name_as_written(heat):
    inner = VERSION | {"outputs": {"o": {"value": {"get_file": "lib/text"}}}}
    template = {
        "resources": {"r": {"type": "./lib/inner.yaml"}},
        "outputs": {"o": {"value": {"get_attr": ["r", "o"]}}},
    }
    path = heat.create(template, files={"./lib/inner.yaml": inner, "lib/text": "found"})
    assert heat.outputs(path) == {"o": "found"}


def test_a_stack_may_fill_the_cloud_and_the_next_is_refused_with_the_reason(hotseat, heat):
    hotseat.cloud(hosts(per_rack=2, vcpus=4))
    heat.create({"resources": {"a": server("large"), "b": server("large")}})
    refusal = heat.refusal({"resources": {"c": server()}}, name="more")
    assert refusal["error"]["type"] == "PlacementRefused"
    assert refusal["placement"]["conflict"] == ["c"]
    assert refusal["placement"]["reason"] in refusal["error"]["message"]
    assert len(heat.get("/stacks")["stacks"]) == 1
    assert len(hotseat.objects("server")) == 2


def test_of_many_creations_with_one_name_one_succeeds(heat):
    def create(number):
        body = heat.body({"resources": {"v": value(number)}})
        return heat.client.request("POST", f"{heat.prefix}/stacks", json=body).status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(create, range(6))) == [201] + [409] * 5
    heat.settled("/stacks/main", "CREATE_COMPLETE")


def test_a_mistake_is_named_by_its_path(heat):
    refusal = heat.refusal({"resources": {"v": value(1) | {"depends_on": "w"}}})
    assert refusal["error"]["message"].startswith(
        "resources.v.depends_on: there is no resource 'w'"
    )


def test_a_bad_body_is_refused_and_makes_nothing(heat):
    good, deep = heat.body({}), json.loads("[" * 200 + "]" * 200)
    fields = {
        "stack_name": [None, 5, "1st", "a/b", "a" * 256],
        "template": [None, "", "just text", [], 5, "a: [", {"heat_template_version": "x"}, deep],
        "parameters": [[1], "a=b", {"unknown": 1}, {"a": deep}],
        "files": [["a"], "a"],
        "environment": ["a: [", [1], {"nonsense": 1}],
        "environment_files": ["a", [1], ["missing"]],
        "tags": [5, [1], ["a,b"], "x" * 81],
        "timeout_mins": ["soon", -1, 1.5],
        "disable_rollback": ["perhaps"],
        "adopt_stack_data": ["text", {"resources": {"a": 1}}, {"resources": {}}],
        "files_container": ["swift"],
    }
    for name, values in fields.items():
        for bad in values:
            body = {"stack_name": "main"} if name == "adopt_stack_data" else good
            reply = heat.client.post(f"{heat.prefix}/stacks", json=body | {name: bad})
            assert reply.status_code == 400, (name, bad, reply.text)
    for data in (b"{", b"[]", b"\xff\xfe\xfd", b'{"a": NaN}', b'{"a": "\\ud800"}', b"[" * 100_000):
        assert heat.client.post(f"{heat.prefix}/stacks", data=data).status_code == 400
    assert heat.get("/stacks")["stacks"] == []


def test_an_update_can_be_previewed(heat):
    random = {"type": "OS::Heat::RandomString"}
    path = heat.create({"resources": {"same": value(1), "v": value(1), "r": random, "old": random}})
    longer = random | {"properties": {"length": 9}}
    body = heat.body({"resources": {"same": value(1), "v": value(2), "r": longer, "new": random}})
    changes = heat.ask("PUT", f"{path}/preview", body)["resource_changes"]
    assert {what: [one["resource_name"] for one in some] for what, some in changes.items()} == {
        "unchanged": ["same"],
        "added": ["new"],
        "updated": ["v"],
        "replaced": ["r"],
        "deleted": ["old"],
    }
    heat.settled(path, "CREATE_COMPLETE")


@pytest.mark.parametrize(
    ("action", "status"),
    [("cancel_update", "ROLLBACK_COMPLETE"), ("cancel_without_rollback", "UPDATE_FAILED")],
)
def test_an_update_can_be_cancelled(heat, action, status):
    path = heat.create({})
    heat.ask("POST", f"{path}/actions", {action: None}, 400)
    heat.ask("PUT", path, heat.body({"resources": {"r": slow(100)}}), 202)
    heat.change("POST", f"{path}/actions", {action: None}, 200, until=status)


def test_check_marks_what_is_gone_and_an_update_brings_it_back(hotseat, heat):
    hotseat.cloud(hosts())
    path = heat.create({"resources": {"a": server(), "b": server()}})
    heat.change("POST", f"{path}/actions", {"check": None}, 200, until="CHECK_COMPLETE")
    gone = heat.resources(path)["a"]["physical_resource_id"]
    with hotseat.workspace() as workspace:
        workspace.local_cloud().delete(Kind.SERVER, gone)
    heat.change("POST", f"{path}/actions", {"check": None}, 200, until="CHECK_FAILED")
    statuses = [one["resource_status"] for one in heat.resources(path).values()]
    assert statuses == ["CHECK_FAILED", "CHECK_COMPLETE"]
    heat.change("PATCH", path, {})
    assert len(hotseat.objects("server")) == 2


def test_a_snapshot_restores_the_definition(heat):
    path = heat.create(ECHO, parameters={"a": "before"})
    taken = heat.ask("POST", f"{path}/snapshots", {"name": "safe"})
    heat.settled(path, "SNAPSHOT_COMPLETE")
    heat.change("PATCH", path, {"parameters": {"a": "after"}})
    heat.change("POST", f"{path}/snapshots/{taken['id']}/restore", until="RESTORE_COMPLETE")
    assert heat.outputs(path)["a"] == "before"
    assert [one["name"] for one in heat.get(f"{path}/snapshots")["snapshots"]] == ["safe"]
    heat.ask("DELETE", f"{path}/snapshots/{taken['id']}", status=204)
    heat.ask("GET", f"{path}/snapshots/{taken['id']}", status=404)


def test_what_is_abandoned_stands_and_can_be_adopted(hotseat, heat):
    hotseat.cloud(hosts())
    group = {"count": 2, "resource_def": server()}
    ends = {"volume_id": {"get_resource": "disk"}, "instance_uuid": {"get_resource": "vm"}}
    template = {
        "resources": {
            "secret": {"type": "OS::Heat::RandomString"},
            "group": {"type": "OS::Heat::ResourceGroup", "properties": group},
            "vm": server(),
            "disk": {"type": "OS::Cinder::Volume", "properties": {"size": 1}},
            "link": {"type": "OS::Cinder::VolumeAttachment", "properties": ends},
        },
        "outputs": {
            "secret": {"value": {"get_attr": ["secret", "value"]}},
            "ids": {"value": {"get_attr": ["group", "refs"]}},
        },
    }
    path = heat.create(template)
    outputs, objects = heat.outputs(path), hotseat.objects()
    exported = heat.ask("DELETE", f"{path}/abandon")
    heat.settled(path, "DELETE_COMPLETE")
    assert hotseat.objects() == objects
    body = {"stack_name": "again", "adopt_stack_data": json.dumps(exported)}
    path = "/stacks/again/" + heat.ask("POST", "/stacks", body, 201)["stack"]["id"]
    heat.settled(path, "ADOPT_COMPLETE")
    heat.change("PATCH", path, {})
    assert (heat.outputs(path), hotseat.objects()) == (outputs, objects)
    heat.delete(path)
    assert hotseat.objects() == []


def test_an_adopted_scaling_group_grows(heat):
    path = heat.create({"resources": {"web": scaling_group(value(1), 2, most=3)}})
    exported = heat.ask("DELETE", f"{path}/abandon")
    heat.settled(path, "DELETE_COMPLETE")
    body = {"stack_name": "again", "adopt_stack_data": json.dumps(exported)}
    path = "/stacks/again/" + heat.ask("POST", "/stacks", body, 201)["stack"]["id"]
    heat.settled(path, "ADOPT_COMPLETE")
    grown = {
        "resources": {"web": scaling_group(value(1), 3)},
        "outputs": {"size": {"value": {"get_attr": ["web", "refs_map"]}}},
    }
    heat.change("PUT", path, heat.body(grown))
    assert sorted(heat.outputs(path)["size"]) == ["0", "1", "2"]


def test_the_command_line_and_the_service_see_each_others_stacks(hotseat, heat):
    hotseat.up(ECHO, "-P", "a=typed", stack="typed")
    path = "/stacks/typed/" + heat.get("/stacks/typed")["stack"]["id"]
    heat.change("PATCH", path, {"parameters": {"b": "sent"}})
    assert hotseat.json("show", "typed")["outputs"] == {"a": "typed", "b": "sent", "c": "default"}
    heat.create(ECHO, "sent")
    assert hotseat.json("down", "sent", "--yes")["status"] == "DELETE_COMPLETE"


@pytest.mark.parametrize("how", ["kill", "terminate", "kill in another container"])
def test_a_new_server_finishes_what_a_stopped_one_began(hotseat, monkeypatch, how):
    hotseat.cloud(hosts())
    hook = {"resource_registry": {"resources": {"b": {"hooks": "pre-create"}}}}
    template = {"resources": {"a": server(), "b": server() | {"depends_on": "a"}}}
    with hotseat.start("serve", "--port", 0, "--no-auth", "--json") as process:
        try:
            first = HeatApi(Client(json.loads(process.stdout.readline())["url"]))
            path = first.create(template, environment=hook, until=None)
            eventually(lambda: "paused" in str(first.get(f"{path}/events")))
        finally:
            getattr(process, how.split()[0])()
            process.communicate()
    if "container" in how:
        monkeypatch.setattr("hotseat.api.service.STALL_SECONDS", 1)
        with hotseat.workspace() as workspace:
            workspace.store.take(path.rpartition("/")[2], "1 1 1 elsewhere")
    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        eventually(lambda: str(heat.get(f"{path}/events")).count("paused") == 2)
        heat.ask("POST", f"{path}/resources/b/signal", {"unset_hook": "pre-create"})
        heat.settled(path, "CREATE_COMPLETE")
    assert len(hotseat.objects("server")) == 2
