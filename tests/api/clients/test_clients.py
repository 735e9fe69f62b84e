"""The real `openstack` command and openstacksdk, which find the service in the catalogue."""

import json
import os
import subprocess

import openstack
import pytest

from support.harness import hosts
from support.heat_api import VERSION, scaling_template, server
from support.keystone import behind_keystone
from support.service import eventually

pytestmark = pytest.mark.system

MEMBER = {
    "parameters": {"flavor": {"type": "string"}},
    "resources": {"vm": server({"get_param": "flavor"}, user_data={"get_file": "boot.sh"})},
}
GROUP = scaling_template({"type": "My::Member", "properties": {"flavor": {"get_param": "flavor"}}})
GROUP["parameters"] = {"flavor": {"type": "string"}}


@pytest.fixture
def credentials(hotseat):
    hotseat.cloud(hosts(racks=3))
    hotseat.write("group.yaml", GROUP)
    hotseat.write("parts/member.yaml", MEMBER)
    hotseat.write("parts/boot.sh", "true")
    hotseat.write("env.yaml", {"resource_registry": {"My::Member": "parts/member.yaml"}})
    with behind_keystone(hotseat.home) as (_, keystone):
        yield {
            "auth_url": keystone.url,
            "username": "demo",
            "password": "any",
            "project_name": "demo",
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }


def racks(hotseat):
    with hotseat.workspace() as workspace:
        (stack,) = workspace.store.stacks()
        return sorted(one.host[:2] for one in workspace.store.records(stack.id) if one.host)


def test_the_openstack_command_takes_a_stack_through_its_life(hotseat, clients, credentials):
    environment = os.environ | {f"OS_{name.upper()}": text for name, text in credentials.items()}

    def stack(line, status=0):
        words = [clients / "openstack", "stack", *line.split()]
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr + done.stdout
        return done.stderr if status else done.stdout

    said = stack("create -t group.yaml -e env.yaml --parameter flavor=small --tags a --wait shop")
    assert "Stack CREATE completed successfully" in said
    (listed,) = json.loads(stack("list --tags a -f json"))
    assert (listed["Stack Name"], listed["Stack Status"]) == ("shop", "CREATE_COMPLETE")
    assert "UPDATE_COMPLETE" in stack("update --existing --parameter flavor=medium --wait shop")
    stack("resource signal shop grow")
    eventually(lambda: "UPDATE_COMPLETE" in stack("list"))
    servers = stack("resource list -n 2 --filter type=OS::Nova::Server -f json shop")
    assert [one["resource_status"][-8:] for one in json.loads(servers)] == ["COMPLETE"] * 3
    assert racks(hotseat) == ["r1", "r2", "r3"]
    hotseat.write("four.yaml", scaling_template(server(), size=4, most=4))
    assert "The stack cannot be placed" in stack("create -t four.yaml four", status=1)
    stack("delete --yes --wait shop")
    assert hotseat.objects() == []


def test_openstacksdk_takes_a_stack_through_its_life(hotseat, credentials):
    cloud = openstack.connect(**credentials, load_yaml_config=False, load_envvars=False)
    heat, files = cloud.orchestration, {"template_file": "group.yaml"}
    files["environment_files"] = ["env.yaml"]

    made = cloud.create_stack("shop", **files, wait=True, flavor="small")
    assert made.status == "CREATE_COMPLETE"
    assert [(one.name, one.id) for one in heat.stacks()] == [("shop", made.id)]
    updated = cloud.update_stack("shop", **files, wait=True, flavor="medium")
    assert (updated.status, updated.parameters["flavor"]) == ("UPDATE_COMPLETE", "medium")
    assert {one.name for one in heat.resources(made)} == {"web", "grow", "apart"}
    assert heat.get_stack_template(made).heat_template_version == VERSION["heat_template_version"]
    # The SDK has no call of its own for a signal.
    assert heat.post(f"/stacks/shop/{made.id}/resources/grow/signal").ok
    heat.wait_for_status(heat.get_stack(made.id), "UPDATE_COMPLETE", interval=0.1)
    outputs = {one["output_key"]: one["output_value"] for one in heat.get_stack(made.id).outputs}
    assert (outputs["size"], racks(hotseat)) == (3, ["r1", "r2", "r3"])
    assert cloud.delete_stack("shop", wait=True)
    assert (list(heat.stacks()), hotseat.objects()) == ([], [])
