"""Ansible's `openstack.cloud.stack` and `stack_info`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.system

TEMPLATE = Path(__file__).with_name("server.yaml")


@pytest.fixture
def ansible(hotseat, clients, clouds):
    """Runs one module, and gives its result."""
    programs = clients / "ansible" / "bin"
    entry = clouds["ref-demo"] | {"orchestration_interface": "admin"}
    file = hotseat.folder / hotseat.write("clouds.json", {"clouds": {"demo": entry}})
    environment = os.environ | {
        "OS_CLIENT_CONFIG_FILE": str(file),
        "ANSIBLE_HOME": str(hotseat.folder / "ansible"),
        "ANSIBLE_LOAD_CALLBACK_PLUGINS": "true",
        "ANSIBLE_STDOUT_CALLBACK": "ansible.posix.json",
    }

    def run(module, **arguments):
        words = [programs / "ansible", "localhost", "-m", f"openstack.cloud.{module}"]
        words += ["-a", json.dumps({"cloud": "demo", **arguments})]
        done = subprocess.run(
            words, env=environment, input="", capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)["plays"][0]["tasks"][0]["hosts"]["localhost"]

    return run


def test_ansible_takes_a_stack_through_its_life(ansible, heat, cloud, name):
    def present(**parameters):
        given = {"template": str(TEMPLATE), "parameters": {"label": name, **parameters}}
        stack = ansible("stack", name=name, tags="shop,test", **given)["stack"]
        (server,) = cloud.compute.servers(name=name)
        return stack, server

    made, server = present()
    assert [one["id"] for one in heat.get("/stacks")["stacks"]] == [made["id"]]
    assert (made["status"], made["tags"]) == ("CREATE_COMPLETE", ["shop", "test"])
    assert (server.status, server.flavor.original_name) == ("ACTIVE", "m1.tiny")
    assert made["outputs"][0]["output_value"] == server.addresses["private"][0]["addr"]

    again, same = present()
    assert (again["id"], again["status"]) == (made["id"], "UPDATE_COMPLETE")
    assert (same.id, same.updated_at) == (server.id, server.updated_at)

    _, changed = present(flavor="m1.small", roles=["db"])
    assert (changed.id, changed.status) == (server.id, "ACTIVE")
    assert (changed.flavor.original_name, changed.metadata["roles"]) == ("m1.small", "db")
    (found,) = ansible("stack_info", name=name)["stacks"]
    assert (found["id"], found["parameters"]["flavor"]) == (made["id"], "m1.small")

    assert ansible("stack", name=name, state="absent")["changed"]
    assert [*cloud.compute.servers(name=name), *cloud.network.ports(name=name)] == []
    assert not ansible("stack", name=name, state="absent")["changed"]
    assert ansible("stack_info")["stacks"] == []
