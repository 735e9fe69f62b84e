"""An admin of another project looks at a member's stack with the `openstack` command."""

import json
import subprocess
from pathlib import Path

import pytest

from support.openstack import SCRIPT

pytestmark = pytest.mark.system


def stack(*words):
    script = 'eval "$("$0" env ref-admin)"; OS_INTERFACE=admin exec openstack stack "$@"'
    words = ["bash", "-c", script, SCRIPT, *words]
    return subprocess.run(words, capture_output=True, text=True, timeout=300)


def read(*words):
    done = stack(*words, "-f", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_admin_inspects_a_stack_and_cannot_delete_it(heat, cloud, admin, name):
    body = {"stack_name": name, "parameters": {"label": name}}
    body["template"] = Path(__file__).with_name("server.yaml").read_text()
    stack_id = heat.ask("POST", "/stacks", body, 201)["stack"]["id"]
    heat.settled(f"/stacks/{stack_id}", "CREATE_COMPLETE")
    (listed,) = read("list")
    assert (listed["ID"], listed["Project"]) == (stack_id, cloud.current_project_id)
    assert read("list", "--property", f"tenant={admin.current_project_id}") == []
    assert read("show", stack_id)["parameters"]["label"] == name
    resources = read("resource", "list", "-n", "5", stack_id)
    assert {one["resource_name"] for one in resources} == {"port", "vm", "group", "0"}
    assert read("event", "list", stack_id)[-1]["resource_status"] == "CREATE_COMPLETE"
    assert "Forbidden" in stack("delete", "--yes", stack_id).stdout

    (server,) = cloud.compute.servers(name=name)
    host = admin.compute.get_server(server.id).compute_host
    client, native = heat.client.with_token(admin.auth_token), f"/hotseat/v1/stacks/{stack_id}"
    assert [one["host"] for one in client.ask("GET", f"{native}/map")["map"]["servers"]] == [host]
    assert client.ask("GET", f"{native}/explanation", server="vm")["host"] == host
