"""Each service's types against the real service, built by hotseat and built by the real Heat."""

import json
import secrets
from copy import deepcopy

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
from support.stacks import resource, server, stack

pytestmark = pytest.mark.system
REAL = [name for name in services.TEMPLATES if name != "chains"]
NEED_AN_ADMIN = ("qos", "neutron", "cinder", "keystone", "octavia", "octavia_quota", "manila")
NO_NETWORK = [{"allocate_network": "none"}]
NOT_AS_IN_HEAT = {"balancer", "octavia_quota"}
"""Heat boots a Fedora guest for the one, and fails on the other with a TypeError."""
EMPTY_IN_HEAT = {"component", "rules"}
"""It has no `config` for a component, and remembers a policy's rules from before it had any."""


@pytest.fixture(scope="module")
def url():
    with services.serving_files() as url:
        yield url


@pytest.fixture
def project(tmp_path, service):
    beside("barbican", "designate", "swift", "neutron", "glance", "manila", "aodh")
    project = Project("ref-operator" if service in NEED_AN_ADMIN else "ref-demo", tmp_path)
    yield project
    for left in project.run("list")["stacks"]:
        project.run("down", left["name"], "--yes")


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


def in_steps(service, cloud, name):
    """The template, after what Heat needs first to get round two faults of its own."""
    whole = services.document(service)
    draft = deepcopy(whole) | {"outputs": {}}
    if service == "glance":  # It sets these while Glance imports, and one of the two is lost.
        del draft["resources"]["image"]["properties"]["extra_properties"]
        yield draft
    if service == "aws":  # It cannot attach a gateway beside a route table.
        table = draft["resources"].pop("table")
        for later in ("routing", "own_address", "pointing"):
            del draft["resources"][later]
        yield draft
        yield draft | {"resources": draft["resources"] | {"table": table}}
        [router] = (r for r in cloud.search(Kind.ROUTER, {}) if f"{name}-table" in r["name"])
        public = {"network_id": cloud.resolve(Kind.NETWORK, "public")["id"]}
        cloud.update(Kind.ROUTER, router["id"], {"external_gateway_info": public})
    yield whole


def built_by_heat(cloud, service, name, url):
    heat, made = heat_of(cloud), None
    for template in in_steps(service, cloud, name):
        body = {"template": json.dumps(template, default=str)}
        body["parameters"] = services.parameters(service, url)
        if made:
            heat.service.call("PUT", made.path, body)
        else:
            reply = heat.service.call("POST", "/stacks", body | {"stack_name": name})
            made = StackName(name, reply["stack"]["id"])
        eventually(lambda made=made: "PROGRESS" not in heat.state_of(made)["stack_status"], 300)
        shown = heat.service.get(made.path)["stack"]
        assert shown["stack_status"].endswith("COMPLETE"), shown["stack_status_reason"]
    return {one["output_key"]: one["output_value"] for one in shown["outputs"]}


@pytest.mark.parametrize("service", [name for name in REAL if name not in NOT_AS_IN_HEAT])
def test_a_stack_of_heats_is_imported_with_heats_outputs_and_lives_on(project, service, name, url):
    outputs = built_by_heat(project.cloud, service, name, url)
    imported = project.run("import", name, "--yes")
    assert (imported["verdict"], imported["changes"]) == ("imported", [])
    for key, value in project.run("show", name)["outputs"].items():
        assert value == outputs[key] or (key in EMPTY_IN_HEAT and not outputs[key]), key
    records = services.live_a_life(project.run, project.cloud, project.home, service, name, url)
    assert_gone(project.cloud, records)


@pytest.mark.parametrize("service", ["heat"])
def test_no_type_that_heat_lists_is_missing(project):
    listed = heat_of(project.admin).service.get("/resource_types")["resource_types"]
    assert len(listed) > 130
    assert sorted(set(listed) - set(type_names())) == []


def test_two_regions_carry_one_stack_through_a_kill_and_are_left_as_they_were(tmp_path):
    environment = beside("region-two")
    project = Project("ref-operator", tmp_path, environment)
    far = project.cloud.in_region("RegionTwo")
    before = {kind: far.search(kind, {}) for kind in (Kind.SERVER, Kind.SERVER_GROUP)}

    def site(count):
        members = {f"s{n}": server("m1.tiny", "spread", networks=NO_NETWORK) for n in range(count)}
        spread = resource("OS::Nova::ServerGroup", policies=["anti-affinity"])
        return {"heat_template_version": "2021-04-16"} | stack(spread=spread, **members)

    def written(count):
        template, context = site(2), {"region_name": "RegionTwo"}
        part = resource("OS::Heat::Stack", template=json.dumps(site(count)), context=context)
        template["resources"]["far"] = part
        (file := tmp_path / "regions.yaml").write_text(json.dumps(template))
        return file

    # The stack's own region has hosts enough for five.
    assert project.run("plan", written(5), status=3)["reason"].startswith("in the region RegionTwo")
    with project.start("up", written(4)) as process:
        eventually(lambda: len(far.search(Kind.SERVER, {})) > len(before[Kind.SERVER]))
        process.kill()
    built = project.run("up", written(4))
    there = {one["physical_id"] for one in built["resources"] if one["address"].startswith("far/s")}
    hosts = [one.host for one in far.survey().occupants if one.id in there]
    assert sorted(hosts) == ["r1h1", "r1h2", "r2h1", "r9h1"]
    assert len(far.search(Kind.SERVER, {})) == len(before[Kind.SERVER]) + 4
    assert project.run("plan", written(4))["changes"] == []
    project.run("check", "regions")
    project.run("down", "regions", "--yes")
    assert {kind: far.search(kind, {}) for kind in before} == before
    assert project.additions() == []
