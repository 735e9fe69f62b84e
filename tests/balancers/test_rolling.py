"""Groups behind a balancer lose no request, whichever way their members join it."""

import os
import signal

import pytest

from hotseat.clouds.kinds import Kind
from support.balancers import (
    HTTP,
    address_of,
    answers,
    eventually,
    get,
    is_refused,
    load,
    member,
    octavia,
    processes_in,
    rackspace,
    ref,
    resource,
    server,
    slow_post,
)

pytestmark = pytest.mark.system

CHECK = {"type": "HTTP", "delay": 1, "timeout": 1}
RACKSPACE_CHECK = CHECK | {"attemptsBeforeDeactivation": 2, "path": "/", "statusRegex": "200"}


def stack(hotseat, way, release, size=2, **server_properties):
    """A group of servers that answer with their release, behind the balancer `lb`."""
    inside = {"server": server({"get_param": "release"}, **server_properties)}
    joins, target = {"get_param": "target"}, "none"
    if way == "nodes":
        listed = [{"addresses": {"get_attr": ["web", "outputs_list", "address"]}, "port": HTTP}]
        around = {"lb": rackspace(nodes=listed, healthMonitor=RACKSPACE_CHECK)}
    elif way == "LBNode":
        around, target = {"lb": rackspace(healthMonitor=RACKSPACE_CHECK)}, ref("lb")
        inside["node"] = resource(
            "Rackspace::Cloud::LBNode", load_balancer=joins, address=address_of("server"), port=HTTP
        )
    elif way == "PoolMember":
        check = resource("OS::Octavia::HealthMonitor", pool=ref("pool"), max_retries=3, **CHECK)
        around, target = octavia() | {"check": check}, ref("pool")
        inside["member"] = member(address_of("server"), pool=joins)
    else:
        pool = {"protocol": "HTTP", "subnet": "private-subnet", "lb_method": "ROUND_ROBIN"}
        servers = {"get_attr": ["web", "outputs_list", "id"]}
        around = {
            "pool": resource("OS::Neutron::Pool", **pool, vip={"protocol_port": 80}),
            "lb": resource(
                "OS::Neutron::LoadBalancer",
                pool_id=ref("pool"),
                protocol_port=HTTP,
                members=servers,
            ),
        }
    hotseat.write(
        "member.yaml",
        {
            "parameters": {name: {"type": "string"} for name in ("release", "target")},
            "resources": inside,
            "outputs": {"address": {"value": address_of("server")}, "id": {"value": ref("server")}},
        },
    )
    web = resource(
        "OS::Heat::AutoScalingGroup",
        min_size=size,
        max_size=size,
        rolling_updates={"min_in_service": 1, "max_batch_size": 1},
        resource=resource("member.yaml", release=release, target=target),
    )
    return {"resources": around | {"web": web}}


def launch(hotseat, template):
    hotseat.up(template, "--run-servers")
    return hotseat.resources()["lb"]["endpoints"][0]


@pytest.mark.parametrize(
    ("way", "policy"),
    [
        ("PoolMember", "REPLACE"),
        ("PoolMember", "REBUILD"),
        ("LBNode", "REPLACE"),
        ("LBNode", "REBUILD"),
        ("nodes", "REBUILD"),
        ("first generation, with no monitor", "REPLACE"),
    ],
)
def test_a_roll_and_a_scale_in_lose_no_request(live, way, policy):
    def template(release, size=2):
        return stack(live, way, release, size, user_data_update_policy=policy)

    front = launch(live, template("blue"))
    with load(slow_post(front)):
        live.up(template("green"))
        assert answers(front) == {"green": 6}
        live.up(template("green", 1))
    assert live.changes(template("green", 1)) == {}


@pytest.mark.parametrize("way", ["nodes", "PoolMember"])
def test_a_release_that_never_turns_healthy_stops_the_roll(live, way, monkeypatch):
    front = launch(live, stack(live, way, "blue"))
    with load(slow_post(front)) as answered:
        monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "2")
        failed = live.up(stack(live, way, "broken"), status=1)
        assert "did not turn healthy" in failed["status_reason"]
        monkeypatch.delenv("HOTSEAT_HEALTH_SECONDS")
        assert set(answered) == {"blue"}
        live.up(stack(live, way, "green"))
    assert answers(front) == {"green": 6}
    assert len(live.objects("pool_member")) == len(live.objects("server")) == 2


def test_a_first_build_does_not_fail_on_an_application_that_is_not_up(live, monkeypatch):
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "1")
    front = launch(live, stack(live, "PoolMember", "broken", 1))
    assert any("not healthy yet" in event["reason"] for event in live.events())
    assert get(front).status == 503


def test_a_member_that_turns_healthy_later_serves_with_no_command_running(live, monkeypatch):
    monkeypatch.setenv("HOTSEAT_HEALTH_SECONDS", "0")
    late = server("", "#!/bin/sh\nsleep 1; cd /tmp; exec python3 -m http.server 8080")
    listed = [{"addresses": [address_of("late")], "port": HTTP}]
    front = launch(live, {"resources": {"late": late, "lb": rackspace(nodes=listed)}})
    eventually(lambda: get(front).status == 200)


@pytest.mark.parametrize("way", ["nodes", "PoolMember"])
def test_after_a_reboot_check_fails_and_up_brings_everything_back(live, way):
    template = stack(live, way, "blue", 1)
    front, before = launch(live, template), live.ids()
    for pid in processes_in(live.home):
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: is_refused(front))
    assert "not running" in str(live.json("check", "main", status=1))
    assert live.changes(template) == {"lb": "update"}
    assert not processes_in(live.home)
    assert launch(live, template) == front
    assert (get(front).text, live.ids()) == ("blue", before)
    live.json("check", "main")
    live.json("down", "main", "--yes")
    assert is_refused(front)
    eventually(lambda: not processes_in(live.home))


def test_a_member_that_was_deleted_by_hand_counts_as_removed(live):
    front = launch(live, stack(live, "PoolMember", "blue"))
    with live.workspace() as workspace:
        workspace.local_cloud().delete(Kind.POOL_MEMBER, live.objects("pool_member")[0]["id"])
    live.up(stack(live, "PoolMember", "green"))
    assert answers(front) == {"green": 6}
    assert len(live.objects("pool_member")) == 2
