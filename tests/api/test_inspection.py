"""What an admin gets of another project's stacks. test_isolation.py tries every route."""

import re

import pytest

from support.harness import hosts
from support.heat_api import HeatApi, scaling_template, server

pytestmark = pytest.mark.usefixtures("quick_polls")

SECRET = "az-s3cret"
A_SIGNAL_KEY = re.compile(r"/signal/\S*/[0-9a-f]{40}")


@pytest.fixture
def owner(as_user):
    return as_user("ann.a.member")


@pytest.fixture
def admin(as_user):
    return as_user("adam.b.admin")


def test_an_admin_follows_the_list_to_hosts_but_to_no_secret(hotseat, owner, admin):
    inventory = hosts(racks=3)
    hotseat.cloud(inventory | {"hosts": [one | {"zone": SECRET} for one in inventory["hosts"]]})
    template = scaling_template(server(availability_zone={"get_param": "zone"}))
    template["parameters"] = {"zone": {"type": "string", "hidden": True, "default": SECRET}}
    template["outputs"]["zone"] = {"value": {"get_param": "zone"}}
    path = owner.create(template)
    assert A_SIGNAL_KEY.search(str(owner.outputs(path)))
    (listed,) = admin.get("/stacks")["stacks"]
    assert (listed["project"], admin.linked(listed, "self")) == ("a", path)
    assert admin.get("/stacks", tenant="b")["stacks"] == []
    group = admin.linked(admin.resources(path)["web"], "nested")
    assert admin.resources(group).keys() == {"0", "1"}

    def native(part="", **query):
        return admin.client.ask("GET", f"/hotseat/v1/stacks{part}", **query)

    assert native()["stacks"] == []
    assert [one["project"] for one in native(all_projects=True)["stacks"]] == ["a"]
    shown, events, drawn = (native(f"/{listed['id']}{part}") for part in ("", "/events", "/map"))
    explained = native(f"/{listed['id']}/explanation", server="web/0")
    where = hotseat.hosts()
    assert {one["address"]: one["host"] for one in shown["resources"] if one["host"]} == where
    assert {one["key"]: one["host"] for one in drawn["map"]["servers"]} == where
    assert explained["host"] == where["web/0"]
    seen = [shown, events, drawn["map"]["rules"], explained, admin.get("/stacks/detail")]
    seen += [admin.get(path), admin.get(f"{path}/template"), admin.get(f"{group}/template")]
    assert SECRET not in str(seen)
    assert not A_SIGNAL_KEY.search(str(seen))


def test_an_admin_is_told_which_token_changes_a_stack_and_can_watch_it_go(owner, admin):
    path = owner.create({"resources": {"handle": {"type": "OS::Heat::WaitConditionHandle"}}})
    stack_id = path.rpartition("/")[2]
    for method, url in (
        ("PATCH", f"/v1/b{path}"),
        ("DELETE", f"/v1/b/stacks/{stack_id}"),
        ("POST", f"/v1/b{path}/resources/handle/signal"),
        ("GET", f"/v1/b{path}/export"),
        ("DELETE", f"/hotseat/v1/stacks/{stack_id}"),
    ):
        message = admin.client.ask(method, url, status=403)["error"]["message"]
        assert re.search("belongs to the project a, .* use a token of that project", message)
    owner.delete(path)
    assert admin.get(path)["stack"]["stack_status"] == "DELETE_COMPLETE"
    admin.ask("DELETE", path, status=404)


def test_an_admin_lists_the_software_of_a_project_that_has_no_stack(owner, admin):
    config = owner.ask("POST", "/software_configs", {"name": "c"})["software_config"]["id"]
    made = owner.ask("POST", "/software_deployments", {"config_id": config, "server_id": "s"})
    (listed,) = admin.get("/software_configs")["software_configs"]
    assert (listed["id"], listed["project"]) == (config, "a")
    assert admin.get("/software_deployments")["software_deployments"] == [*made.values()]


def test_an_admin_finds_neither_a_stack_of_the_command_line_nor_a_booking(hotseat, as_user, admin):
    wish = {"plan_name": "p", "stack_id": "booked", "resources": {"vm": server("m1.tiny")}}
    booking = as_user("ann.a.admin").client.ask("POST", "/valet/v1/plans", wish, 201)["plan"]
    for stack_id in (hotseat.up({"resources": {}})["id"], booking["id"]):
        assert admin.client.service.tenants.stack(stack_id)
        admin.ask("GET", f"/stacks/{stack_id}", status=404)


def test_the_operator_asks_for_all_projects_and_gets_links_that_work(heat):
    HeatApi(heat.client, "other").create({})
    assert heat.get("/stacks")["stacks"] == []
    (listed,) = heat.get("/stacks", global_tenant=True)["stacks"]
    assert heat.get(heat.linked(listed, "self"))["stack"]["id"] == listed["id"]
