"""Behind Keystone: tokens, roles, and who may see hosts."""

import re

import pytest

from hotseat import Kind
from hotseat.engine.signals.alarms import evaluate
from support.harness import hosts
from support.heat_api import scaling_template, server
from support.service import eventually

pytestmark = pytest.mark.usefixtures("quick_polls")

A_HOST = re.compile(r"\br\dh\d\b")


def test_a_token_needs_a_project_and_a_role_and_dies_when_revoked(as_user):
    for token, status in [
        ("ann.a.member", 200),
        ("ann.a.reader", 200),
        ("ann.a.heat_stack_user", 403),
        ("ann..admin", 403),
        ("ann.b.admin", 403),
        ("ann.local.admin", 403),
        ("ann.a.member.forged", 401),
    ]:
        as_user(token).client.ask("GET", "/v1/a/stacks", status=status)
    as_user.keystone.revoked.add("ann.a.member")
    eventually(lambda: as_user("ann.a.member").client.get("/v1/a/stacks").status_code == 401)


def test_projects_have_their_own_names_and_do_not_see_the_command_lines(hotseat, as_user):
    hotseat.up({"resources": {}})
    paths = [as_user(token).create({}) for token in ("ann.a.member", "bob.b.admin")]
    listed = as_user("bob.b.admin").get("/stacks")["stacks"]
    assert [f"/stacks/main/{stack['id']}" for stack in listed] == paths[::-1]
    assert listed[0]["stack_owner"] == "bob"
    as_user("bob.b.admin").ask("GET", "/stacks", global_tenant=True)


def test_a_reader_gets_no_secret_and_no_signal_url(hotseat, as_user):
    hotseat.cloud(hosts(racks=3))
    member, reader = as_user("ann.a.member"), as_user("rob.a.reader")
    template = scaling_template(server())
    template["resources"]["random"] = {"type": "OS::Heat::RandomString"}
    template["outputs"]["random"] = {"value": {"get_attr": ["random", "value"]}}
    template["parameters"] = {"h": {"type": "string", "hidden": True}}
    files = {"env": {"parameters": {"h": "swordfish"}}}
    path = member.create(template, files=files, environment_files=["env"])
    member.ask("POST", f"{path}/snapshots")
    outputs = member.outputs(path)
    parts = ("", "/resources?with_detail=true", "/events", "/environment", "/files", "/snapshots")
    seen = str([reader.get(path + part) for part in parts])
    assert reader.outputs(path)["size"] == 2
    for secret in (outputs["url"], outputs["random"], "swordfish"):
        assert secret not in seen
    reader.ask("GET", f"{path}/export", status=403)


def test_only_an_admin_sees_hosts_in_refusals_and_attributes(hotseat, as_user):
    hotseat.cloud(hosts(per_rack=1, vcpus=4))
    member, admin = as_user("ann.a.member"), as_user("adam.a.admin")
    template = {"resources": {"vm": server("large")}}
    template["outputs"] = {"all": {"value": {"get_attr": ["vm", "show"]}}}
    path = member.create(template)
    hints = {"same_host": [member.resources(path)["vm"]["physical_resource_id"]]}

    def seen_by(heat):
        return str(heat.refusal({"resources": {"vm": server(scheduler_hints=hints)}}, name="more"))

    assert A_HOST.search(seen_by(admin))
    parts = ("", "/resources?with_detail=true", "/export", "/events")
    for text in (seen_by(member), *(str(member.get(path + part)) for part in parts)):
        assert not A_HOST.search(text), text


def test_only_an_admin_names_a_host(hotseat, as_user):
    hotseat.cloud(hosts())
    for properties in (
        {"availability_zone": "az1:r1h2"},
        {"scheduler_hints": {"locations": ["r1h2"]}},
    ):
        as_user("ann.a.member").refusal({"resources": {"vm": server(**properties)}}, 403)
    as_user("adam.a.admin").create({"resources": {"vm": server(availability_zone="az1:r1h2")}})
    assert hotseat.hosts() == {"vm": "r1h2"}


def test_only_an_admin_is_told_where_a_server_was_moved(hotseat, as_user):
    hotseat.cloud(hosts())
    member, admin = as_user("ann.a.member"), as_user("adam.a.admin")
    path = member.create({"resources": {"vm": server()}})
    with hotseat.workspace() as workspace:
        elsewhere = min({"r1h1", "r1h2"} - set(hotseat.hosts().values()))
        server_id = hotseat.ids()["vm"]
        workspace.local_cloud("a").act(Kind.SERVER, server_id, "migrate", {"host": elsewhere})
    admin.ask("POST", f"{path}/actions", {"check": None})

    def seen_by(heat):
        native = heat.client.ask("GET", "/hotseat/v1/stacks/main/events")
        return [str(native), str(heat.get(f"{path}/events"))]

    assert all(f"it is on {elsewhere}" in text for text in seen_by(admin))
    assert all("it has been moved" in text and not A_HOST.search(text) for text in seen_by(member))


def test_a_members_alarm_does_not_query_the_operators_prometheus(hotseat, as_user, monkeypatch):
    monkeypatch.setenv("HOTSEAT_PROMETHEUS_URL", "http://127.0.0.1:1")
    alarm = {"type": "OS::Aodh::PrometheusAlarm", "properties": {"query": "up", "threshold": 1}}
    as_user("ann.a.member").create({"resources": {"alarm": alarm}})
    with hotseat.workspace() as workspace:
        [judged] = evaluate(workspace, workspace.stack("main"))
    assert "only an admin's stack may query it" in judged.reason
