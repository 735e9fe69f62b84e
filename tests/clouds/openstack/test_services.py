"""Each service's types against the real service, built by hotseat and built by the real Heat."""

import secrets

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.heat import Heat, StackName
from hotseat.clouds.openstack.service import HEAT
from hotseat.plan.evaluate.records import type_of
from hotseat.resources.record import MAIN
from hotseat.resources.registry import type_names
from support import services
from support.openstack import Project, beside
from support.service import eventually

pytestmark = pytest.mark.system
REAL = [name for name in services.TEMPLATES if name != "chains"]
NEED_AN_ADMIN = ("qos", "neutron", "cinder", "keystone", "octavia", "octavia_quota", "manila")
NOT_AS_IN_HEAT = {"balancer", "octavia_quota"}
"""Heat boots a Fedora guest for the one, and fails on the other with a TypeError."""


@pytest.fixture(scope="module")
def url():
    with services.serving_files() as url:
        yield url


@pytest.fixture
def project(tmp_path, service):
    beside("barbican", "designate", "swift", "neutron", "glance", "manila", "aodh")
    project = Project("ref-operator" if service in NEED_AN_ADMIN else "ref-demo", tmp_path)
    yield project
    for stack in project.run("list")["stacks"]:
        project.run("down", stack["name"], "--yes")


@pytest.fixture
def name(service):
    return f"{service}{secrets.token_hex(3)}"


def assert_gone(cloud, records):
    for record in records.values():
        for name, part in record.parts.items():
            if name != MAIN or type_of(record).owns_object:
                assert cloud.read(Kind(part.kind), [part.id]) == {}, record.address


@pytest.mark.parametrize("service", REAL)
def test_a_stack_is_made_updated_mended_and_deleted(project, service, name, url):
    assert project.run("up", *services.arguments(service, name, url))["output_errors"] == {}
    records = services.live_a_life(project.run, project.cloud, project.home, service, name, url)
    assert_gone(project.cloud, records)


def heat_of(cloud):
    if not (url := cloud.account.service(HEAT).endpoint):
        pytest.skip("the reference cloud runs without Heat")
    return Heat(cloud.account, url)


def built_by_heat(heat, service, name, url):
    template = services.TEMPLATES[service].read_text()
    body = {"stack_name": name, "template": template}
    body["parameters"] = services.parameters(service, url)
    stack = StackName(name, heat.service.call("POST", "/stacks", body)["stack"]["id"])
    eventually(lambda: "PROGRESS" not in heat.state_of(stack)["stack_status"], 300)
    shown = heat.service.get(stack.path)["stack"]
    assert shown["stack_status"] == "CREATE_COMPLETE", shown["stack_status_reason"]
    return {one["output_key"]: one["output_value"] for one in shown["outputs"]}


@pytest.mark.parametrize("service", [name for name in REAL if name not in NOT_AS_IN_HEAT])
def test_a_stack_of_heats_is_imported_with_heats_outputs_and_lives_on(project, service, name, url):
    outputs = built_by_heat(heat_of(project.cloud), service, name, url)
    imported = project.run("import", name, "--yes")
    assert (imported["verdict"], imported["changes"]) == ("imported", [])
    assert project.run("show", name)["outputs"] == outputs
    records = services.live_a_life(project.run, project.cloud, project.home, service, name, url)
    assert_gone(project.cloud, records)


@pytest.mark.parametrize("service", ["heat"])
def test_no_type_that_heat_lists_is_missing(project):
    listed = heat_of(project.admin).service.get("/resource_types")["resource_types"]
    assert len(listed) > 130
    assert sorted(set(listed) - set(type_names())) == []
