import asyncio
import json
import shutil
import time
from datetime import UTC, datetime

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.engine.signals import alarms
from support.alarms import size
from support.balancers import rackspace
from support.cloud_stacks import found, seen, settles
from support.guests import call, user_data
from support.service import eventually, serving
from support.stacks import attr, bring_up, probe, ref, resource, server, stack

pytestmark = pytest.mark.system


@pytest.fixture(autouse=True)
def no_proxy_is_left(hotseat):
    """One leaves when its home is deleted."""
    yield
    shutil.rmtree(hotseat.home, ignore_errors=True)


def group(image="one", cooldown=0, least=2, **args):
    launched = {"server": {"name": "web", "flavorRef": "m1.tiny", "imageRef": image}}
    kind = "launch_stack" if "stack" in args else "launch_server"
    sizes = {"minEntities": least, "maxEntities": 5}
    return resource(
        "Rackspace::AutoScale::Group",
        groupConfiguration={"name": "web", "cooldown": cooldown, **sizes},
        launchConfiguration={"type": kind, "args": args if "stack" in args else launched | args},
    )


def policy(**given):
    usual = {"group": ref("web"), "name": "policy", "type": "webhook"}
    return resource("Rackspace::AutoScale::ScalingPolicy", **usual | given)


def sizes_after(hotseat, *signals):
    return [hotseat.json("signal", "main", address) and size(hotseat) for address in signals]


def test_each_kind_of_policy_scales_and_each_has_a_cooldown_of_its_own(hotseat):
    template = stack(
        web=group(),
        grow=policy(change=1, cooldown=3600),
        full=policy(desiredCapacity=9),
        less=policy(changePercent=-40),
    )
    hotseat.up(template)
    assert sizes_after(hotseat, "grow", "grow", "full", "less", "less") == [3, 3, 5, 3, 2]
    assert sorted(one["name"] for one in hotseat.objects("server")) == ["web-3", "web-4"]
    assert settles(hotseat, template)


def test_the_groups_cooldown_holds_every_policy_back(hotseat):
    hotseat.up(stack(web=group(cooldown=3600), grow=policy(change=1), more=policy(change=2)))
    assert sizes_after(hotseat, "grow", "more") == [3, 3]


def test_a_web_hook_runs_its_policy(hotseat):
    hook = resource("Rackspace::AutoScale::WebHook", name="hook", policy=ref("grow"))
    template = stack(
        {"url": attr("hook", "executeUrl")}, web=group(), grow=policy(change=2), hook=hook
    )
    with serving(hotseat.home):
        assert call(hotseat.up(template)["outputs"]["url"])[0] == 200
        eventually(lambda: size(hotseat) == 4)


def test_a_schedule_runs_once_when_its_time_has_come(hotseat):
    due = time.time() + 86400
    at = datetime.fromtimestamp(due, UTC).isoformat()
    hotseat.up(stack(web=group(), rush=policy(type="schedule", args={"at": at}, change=1)))
    sizes = []
    with hotseat.workspace() as workspace:
        for now in (due - 10, due + 10, due + 20):
            alarms.evaluate(workspace, workspace.stack("main"), now=now)
            sizes.append(size(hotseat))
    assert sizes == [2, 3, 3]


def test_a_new_image_rolls_through_one_at_a_time_and_the_balancer_follows(hotseat, watched):
    workspace, cloud = watched
    joins = [{"loadBalancerId": ref("lb"), "port": 8080}]
    hotseat.up(stack(lb=rackspace(), web=group(loadBalancers=joins)))
    before = {one["image"]["id"] for one in found(hotseat, "server")}
    changed = stack(lb=rackspace(), web=group("two", loadBalancers=joins))
    serving_meanwhile = []
    cloud.after = lambda *call: serving_meanwhile.append(
        sum(not member["draining"] for member in cloud.search(Kind.POOL_MEMBER, {}))
    )
    assert bring_up(workspace, hotseat.write("main.yaml", changed)).status == "UPDATE_COMPLETE"
    servers = found(hotseat, "server")
    assert before.isdisjoint(one["image"]["id"] for one in servers)
    assert min(serving_meanwhile) >= 1
    addresses = {net[0]["addr"] for one in servers for net in one["addresses"].values()}
    assert {member["address"] for member in found(hotseat, "pool_member")} == addresses
    assert settles(hotseat, changed)


@pytest.mark.parametrize("form", ["template", "template_url"])
def test_members_can_be_stacks(hotseat, form):
    member = stack(vm=server("m1.tiny", name={"get_param": "name"}))
    member |= {"heat_template_version": "2021-04-16", "parameters": {"name": {"type": "string"}}}
    given = json.dumps(member) if form == "template" else hotseat.write("member.yaml", member)
    launched = {form: given, "parameters": {"name": "shop"}, "timeout_mins": 5}
    template = stack(web=group(stack=launched), grow=policy(change=1))
    hotseat.up(template)
    hotseat.json("signal", "main", "grow")
    assert [one["name"] for one in hotseat.objects("server")] == ["shop"] * 3
    assert settles(hotseat, template)


@pytest.mark.parametrize("form", ["template", "template_url"])
def test_a_member_stack_fails_when_its_timeout_runs_out(hotseat, monkeypatch, form):
    real = asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda wait: real(0.05 if wait == 7 * 60 else wait))
    member = stack(slow=probe(wait_secs=2)) | {"heat_template_version": "2021-04-16"}
    given = json.dumps(member) if form == "template" else hotseat.write("member.yaml", member)
    failed = hotseat.up(stack(web=group(least=1, stack={form: given, "timeout_mins": 7})), status=1)
    assert "web/0: it was not done within its timeout of 7 minutes" in failed["status_reason"]


def test_a_server_stands_on_a_network_of_its_own(hotseat):
    template = stack(
        {name: attr("vm", name) for name in ("privateIPv4", "accessIPv4")},
        net=resource("Rackspace::Cloud::Network", label="inside", cidr="192.168.7.0/24"),
        vm=resource(
            "Rackspace::Cloud::Server",
            flavor="1 GB General Purpose v1",
            image="Ubuntu 14.04 LTS (Trusty Tahr) (PVHVM)",
            networks=[{"uuid": ref("net")}],
            user_data="as it is",
        ),
    )
    addresses = hotseat.up(template)["outputs"].values()
    assert [address.rpartition(".")[0] for address in addresses] == ["192.168.7"] * 2
    assert user_data(hotseat, seen(hotseat, "server", "vm")["name"]) == "as it is"
    assert settles(hotseat, template)


@pytest.mark.parametrize(
    ("resources", "complaint"),
    [
        ({"web": group(least=6)}, "minEntities (6) is greater than maxEntities (5)"),
        ({"web": group(stack={})}, "template_url"),
        ({"web": group(stack={"template": "{}", "files": {"a": "b"}})}, "own files"),
        ({"grow": policy(change=1, desiredCapacity=2)}, "desiredCapacity"),
        ({"grow": policy(change=1, type="schedule", args={"cron": "soon"})}, "five fields"),
    ],
)
def test_a_mistake_is_refused_by_name(hotseat, resources, complaint):
    assert complaint in " ".join(hotseat.errors(stack(**{"web": group()} | resources)))
