"""Resources, nested stacks, events, signals and deployments, through Heat's API."""

import pytest
import requests

from support.harness import hosts
from support.heat_api import VERSION, scaling_template, server
from support.service import eventually

pytestmark = pytest.mark.usefixtures("quick_polls")

INNER = VERSION | {
    "parameters": {
        "p": {"type": "string", "default": "d"},
        "h": {"type": "string", "hidden": True},
    },
    "resources": {"v": {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "p"}}}},
    "outputs": {"o": {"value": {"get_attr": ["v", "value"]}, "description": "It."}},
}
MEMBER = {"type": "inner.yaml", "properties": {"h": "swordfish"}}
NESTED = {
    "resources": {
        "first": {"type": "OS::Heat::TestResource", "metadata": {"a": 1}},
        "group": {
            "type": "OS::Heat::ResourceGroup",
            "depends_on": "first",
            "properties": {"count": 2, "resource_def": MEMBER},
        },
    }
}


def test_groups_and_nested_templates_are_stacks_of_their_own(heat):
    path = heat.create(NESTED, files={"inner.yaml": INNER})
    top = heat.resources(path)
    assert top["first"]["required_by"] == ["group"]
    assert heat.get(f"{path}/resources/first/metadata") == {"metadata": {"a": 1}}
    group = heat.linked(top["group"], "nested")
    assert heat.get(group)["stack"]["parent"] == path.rpartition("/")[2]
    member = heat.resources(group)["1"]
    assert (member["resource_type"], member["parent_resource"]) == ("inner.yaml", "group")
    inner = heat.get(f"/stacks/{member['physical_resource_id']}")["stack"]
    assert heat.get(f"/stacks/{inner['stack_name']}")["stack"] == inner
    assert inner["parent"] == top["group"]["physical_resource_id"]
    assert (inner["parameters"]["p"], inner["parameters"]["h"]) == ("d", "******")
    assert inner["outputs"] == [{"output_key": "o", "description": "It.", "output_value": "d"}]
    assert heat.get(heat.linked(inner, "self") + "/template") == INNER
    assert "swordfish" not in str(heat.get(f"{group}/template"))
    for depth, count in ((0, 2), (1, 4), (2, 6), ("MAX", 6)):
        assert len(heat.get(f"{path}/resources", nested_depth=depth)["resources"]) == count
    assert len(heat.get("/stacks")["stacks"]) == 1
    assert len(heat.get("/stacks", show_nested=True)["stacks"]) == 4
    assert heat.ask("DELETE", group, status=400)["error"]["type"] == "NotSupported"


def test_events_come_by_depth_and_after_a_marker(heat):
    path = heat.create(NESTED, files={"inner.yaml": INNER})
    events = heat.get(f"{path}/events", sort_dir="asc")["events"]
    assert [(one["resource_name"], one["resource_status"]) for one in events] == [
        ("main", "CREATE_IN_PROGRESS"),
        ("first", "CREATE_IN_PROGRESS"),
        ("first", "CREATE_COMPLETE"),
        ("group", "CREATE_IN_PROGRESS"),
        ("group", "CREATE_COMPLETE"),
        ("main", "CREATE_COMPLETE"),
    ]
    assert heat.get(f"{path}/events")["events"] == events[::-1]
    later = heat.get(f"{path}/events", sort_dir="asc", marker=events[1]["id"], limit=2)
    assert later["events"] == events[2:4]
    assert len(heat.get(f"{path}/events", resource_status="COMPLETE")["events"]) == 3
    deep = heat.get(f"{path}/events", nested_depth=2)["events"]
    # Two events for each of 4 stacks and 6 resources.
    assert len({one["id"] for one in deep}) == len(deep) == 20
    for event in deep:
        assert heat.get(heat.linked(event, "self"))["event"]["id"] == event["id"]
        assert heat.linked(event, "root_stack") == path


def test_a_signal_url_needs_no_token_and_is_good_for_one_resource(hotseat, heat):
    hotseat.cloud(hosts(racks=3))
    path = heat.create(scaling_template(server()))
    url = heat.outputs(path)["url"]
    assert url.startswith(heat.client.url)
    base, token, key = url.rsplit("/", 2)
    with hotseat.workspace() as workspace:
        others = {r.token for r in workspace.store.records(path.rpartition("/")[2])} - {token}
    for wrong in (f"{base}/{token}/{'0' * 40}", *(f"{base}/{other}/{key}" for other in others)):
        assert requests.post(wrong, timeout=60).status_code == 404
    assert requests.get(url, timeout=60).status_code == 404
    assert requests.post(url, timeout=60).status_code == 200
    heat.settled(path, "CREATE_COMPLETE")
    assert heat.outputs(path)["size"] == 3
    assert {host[:2] for host in hotseat.hosts().values()} == {"r1", "r2", "r3"}


def test_a_deployment_is_offered_to_its_server_and_ends_with_the_report(hotseat, heat):
    hotseat.cloud(hosts())
    config = {"group": "script", "config": "true", "outputs": [{"name": "said"}]}
    deployment = {"config": {"get_resource": "config"}, "server": {"get_resource": "vm"}}
    template = {
        "resources": {
            "vm": server(user_data_format="SOFTWARE_CONFIG"),
            "config": {"type": "OS::Heat::SoftwareConfig", "properties": config},
            "deploy": {"type": "OS::Heat::SoftwareDeployment", "properties": deployment},
        },
        "outputs": {"said": {"value": {"get_attr": ["deploy", "said"]}}},
    }
    path = heat.create(template, until=None)
    offered = eventually(
        lambda: heat.get(f"{path}/resources/vm/metadata")["metadata"].get("deployments")
    )
    vm = heat.resources(path)["vm"]["physical_resource_id"]
    assert heat.get(f"/software_deployments/metadata/{vm}")["metadata"] == offered
    (waiting,) = heat.get("/software_deployments")["software_deployments"]
    assert waiting["status"] == "IN_PROGRESS"
    heat.ask("POST", f"{path}/resources/deploy/signal", {"said": "hello"})
    heat.settled(path, "CREATE_COMPLETE")
    assert heat.outputs(path) == {"said": "hello"}
    (listed,) = heat.get("/software_deployments", server_id=vm)["software_deployments"]
    assert listed["id"] == waiting["id"] == heat.resources(path)["deploy"]["physical_resource_id"]
    assert (listed["status"], listed["output_values"]["said"]) == ("COMPLETE", "hello")
    assert (
        heat.get(f"/software_configs/{listed['config_id']}")["software_config"]["config"] == "true"
    )
    heat.ask("DELETE", f"/software_deployments/{listed['id']}", status=400)


def test_a_config_outlives_the_deployments_that_use_it(heat):
    config = heat.ask("POST", "/software_configs", {"name": "c", "inputs": [{"name": "a"}]})
    path = f"/software_configs/{config['software_config']['id']}"
    body = {"config_id": config["software_config"]["id"], "server_id": "s"}
    made = heat.ask("POST", "/software_deployments", body)["software_deployment"]
    heat.ask("DELETE", path, status=409)
    heat.ask("DELETE", f"/software_deployments/{made['id']}", status=204)
    heat.ask("DELETE", path, status=204)
    heat.ask("POST", "/software_deployments", body, status=404)
    heat.ask("POST", "/software_configs", {"inputs": [{"nmae": "a"}]}, status=400)


def test_every_type_and_template_version_is_described(heat):
    names = heat.get("/resource_types")["resource_types"]
    assert heat.get("/resource_types", name="OS::Heat::Rand")["resource_types"] == [
        "OS::Heat::RandomString"
    ]
    for name in names:
        assert heat.get(f"/resource_types/{name}")["resource_type"] == name
    for form in ("hot", "cfn"):
        template = heat.get("/resource_types/OS::Heat::RandomString/template", template_type=form)
        assert "length" in heat.ask("POST", "/validate", {"template": template})["Parameters"]
    for version in heat.get("/template_versions")["template_versions"]:
        path = f"/template_versions/{version['version']}/functions"
        assert heat.get(path, with_condition_func=True)["template_functions"]
