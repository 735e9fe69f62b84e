"""Which deployments the agent on a server is served."""

import pytest

from support.guests import call
from support.harness import hosts
from support.heat_api import server


@pytest.fixture
def owner(hotseat, as_user):
    hotseat.cloud(hosts())
    return as_user("ann.shop.member")


@pytest.fixture
def web(owner):
    """The server's id, and a function that gives what its agent is served."""
    path = owner.create({"resources": {"web": server(user_data_format="SOFTWARE_CONFIG")}})
    settings = owner.get(f"{path}/resources/web/metadata")["metadata"]["os-collect-config"]
    url = settings["request"]["metadata_url"]
    server_id = owner.resources(path)["web"]["physical_resource_id"]
    return server_id, lambda: call(url, method="GET")[1]["deployments"]


def config_of(heat, text, **more):
    body = {"name": text, "config": text, **more}
    return heat.ask("POST", "/software_configs", body)["software_config"]["id"]


def deploy(heat, server_id, config_id):
    body = {"server_id": server_id, "config_id": config_id}
    made = heat.ask("POST", "/software_deployments", body)["software_deployment"]
    return f"/software_deployments/{made['id']}"


def silent_on(server_id, name):
    given = {"server": server_id, "name": name, "signal_transport": "NO_SIGNAL"}
    return {"resources": {"it": {"type": "OS::Heat::SoftwareDeployment", "properties": given}}}


def test_a_deployment_made_through_the_api_is_served_until_it_is_deleted(owner, web):
    server_id, served = web
    inputs = [{"name": "given", "value": "1"}, {"name": "left", "default": "2"}]
    path = deploy(owner, server_id, config_of(owner, "first", inputs=inputs))
    assert [one["value"] for one in served()[0]["inputs"]] == ["1", "2"]
    assert owner.get(f"/software_deployments/metadata/{server_id}")["metadata"] == served()
    owner.ask("PUT", path, {"config_id": config_of(owner, "second")})
    assert [one["config"] for one in served()] == ["second"]
    owner.ask("DELETE", path, status=204)
    assert served() == []


def test_an_agent_is_served_by_its_whole_project_and_by_no_other(owner, web, as_user):
    server_id, served = web
    for heat, name in ((as_user("bob.shop.member"), "ours"), (as_user("eve.other.member"), "not")):
        heat.create(silent_on(server_id, f"{name} 2"), name="more")
        deploy(heat, server_id, config_of(heat, f"{name} 1"))
    assert [one["name"] for one in served()] == ["ours 1", "ours 2"]
