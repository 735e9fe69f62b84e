"""Each dialect's resources come, change and go, whether or not a proxy is installed."""

import json
import os
import sys

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers import TYPES
from hotseat.resources.registry import find_type
from support.balancers import (
    address_of,
    eventually,
    member,
    nodes,
    octavia,
    processes_in,
    rackspace,
    ref,
    resource,
    server,
)
from support.shared import SHARED, needs_shared

WEB = {"web": server("web", "#!/bin/sh")}


def second_generation(prefix, limit):
    check = {"pool": ref("pool"), "type": "HTTP", "delay": limit, "timeout": 1, "max_retries": 1}
    rule = {"l7policy": ref("policy"), "type": "PATH", "compare_type": "EQUAL_TO"}
    return octavia(prefix, listener={"connection_limit": limit}) | {
        "member": member(address_of("web"), prefix, weight=limit),
        "check": resource(f"{prefix}HealthMonitor", **check),
        "policy": resource(
            f"{prefix}L7Policy", listener=ref("listener"), action="REJECT", position=limit
        ),
        "rule": resource(f"{prefix}L7Rule", **rule, value=f"/{limit}"),
    }


def first_generation(limit):
    pool = {"protocol": "TCP", "subnet": "private-subnet", "monitors": [ref("check")]}
    pool |= {"lb_method": ["SOURCE_IP", "ROUND_ROBIN"][limit % 2], "vip": {"protocol_port": 80}}
    joins = {"pool_id": ref("pool"), "protocol_port": 80}
    return {
        "check": resource(
            "OS::Neutron::HealthMonitor", type="TCP", delay=limit, timeout=1, max_retries=1
        ),
        "pool": resource("OS::Neutron::Pool", **pool),
        "lb": resource("OS::Neutron::LoadBalancer", **joins, members=[ref("web")] * (limit % 2)),
        "member": resource("OS::Neutron::PoolMember", **joins, address="192.0.2.1", weight=limit),
    }


def from_rackspace(limit):
    node = {"load_balancer": ref("lb"), "address": "192.0.2.1", "port": 80, "weight": limit}
    return {
        "lb": rackspace(nodes=[nodes("web", port=limit)], port=80 + limit, timeout=limit),
        "node": resource("Rackspace::Cloud::LBNode", **node),
    }


DIALECTS = {
    "Octavia": lambda limit: second_generation("OS::Octavia::", limit),
    "LBaaS": lambda limit: second_generation("OS::Neutron::LBaaS::", limit),
    "first generation": first_generation,
    "Rackspace": from_rackspace,
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_balancer_is_built_changed_in_place_and_leaves_nothing(hotseat, dialect):
    before, after = ({"resources": WEB | DIALECTS[dialect](limit)} for limit in (5, 6))
    hotseat.up(before)
    ids = hotseat.ids()
    assert hotseat.changes(before) == {}
    assert set(hotseat.changes(after).values()) == {"update"}
    hotseat.up(after)
    assert (hotseat.changes(after), hotseat.ids()) == ({}, ids)
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []
    assert not list(hotseat.home.glob("cloud/balancers/*"))
    eventually(lambda: not processes_in(hotseat.home))


@pytest.mark.system
@pytest.mark.parametrize(
    "change",
    [
        {"listener": {"protocol_port": 81}},
        {"listener": {"protocol": "TCP"}, "pool": {"protocol": "TCP"}},
        {"check": {"type": "TCP"}},
        {"member": {"monitor_port": 81}},
        {"lb": {"vip_subnet": "another"}},
    ],
    ids=str,
)
def test_what_only_one_may_have_is_replaced_without_a_conflict(hotseat, change):
    resources = WEB | DIALECTS["Octavia"](5)
    del resources["policy"], resources["rule"]
    hotseat.up({"resources": resources})
    count = len(hotseat.objects())
    for name, properties in change.items():
        resources[name]["properties"] |= properties
    hotseat.up({"resources": resources})
    assert (hotseat.changes({"resources": resources}), len(hotseat.objects())) == ({}, count)


def test_nodes_are_told_apart_by_address_and_port(hotseat):
    places = [("192.0.2.1", 180), ("192.0.2.11", 80), ("2001:DB8::1", 80), ("2001:db8::1", 80)]
    listed = [{"addresses": [address, ""], "port": port} for address, port in places]
    template = {"resources": {"lb": rackspace(nodes=[*listed, {"addresses": [], "port": 1}])}}
    hotseat.up(template)
    assert (len(hotseat.objects("pool_member")), hotseat.changes(template)) == (3, {})


def test_a_balancer_with_no_nodes_can_be_updated(hotseat):
    for timeout in (5, 6):
        hotseat.up({"resources": {"lb": rackspace(timeout=timeout)}})
    assert hotseat.resources()["lb"]["status"] == "UPDATE_COMPLETE"


def test_the_last_nodes_stay_when_their_group_is_emptied(hotseat):
    for addresses in (["192.0.2.1"], []):
        hotseat.up({"resources": {"lb": rackspace(nodes=[{"addresses": addresses, "port": 80}])}})
    assert [one["address"] for one in hotseat.resources()["lb"]["members"]] == ["192.0.2.1"]
    hotseat.up({"resources": {"lb": rackspace(nodes=[{"addresses": ["192.0.2.2"], "port": 80}])}})
    assert [one["address"] for one in hotseat.resources()["lb"]["members"]] == ["192.0.2.2"]


@pytest.mark.system
@pytest.mark.parametrize("kind", [Kind.POOL_MEMBER, Kind.LISTENER, Kind.POOL])
def test_a_part_that_was_deleted_by_hand_is_found_and_put_back(hotseat, kind):
    template = {"resources": WEB | {"lb": rackspace(nodes=[nodes("web")])}}
    hotseat.up(template)
    kinds = sorted(one["kind"] for one in hotseat.objects())
    with hotseat.workspace() as workspace:
        workspace.local_cloud().delete(kind, hotseat.objects(kind)[0]["id"])
    assert "is gone" in json.dumps(hotseat.json("check", "main", status=1))
    hotseat.up(template)
    assert sorted(one["kind"] for one in hotseat.objects()) == kinds


def test_a_shared_virtual_ip_cannot_share_a_port_but_for_tcp_and_udp(hotseat):
    shared = {"virtualIps": [{"id": {"get_attr": ["lb", "virtualIps", 0, "id"]}}], "port": 53}
    resources = {
        "lb": rackspace(protocol="DNS_TCP", port=53),
        "udp": rackspace(protocol="DNS_UDP", **shared),
    }
    hotseat.up({"resources": resources})
    refused = hotseat.up({"resources": resources | {"tcp": rackspace(**shared)}}, status=2)
    assert "port 53, which lb holds and keeps" in refused["errors"][0]["message"]


def test_five_members_of_a_slow_balancer_join_once_each(hotseat):
    hotseat.json("cloud", "init", "--latency", "0.1")
    hotseat.up({"resources": octavia() | {f"m{n}": member(f"192.0.2.{n}") for n in range(1, 6)}})
    assert len(hotseat.objects("pool_member")) == 5


def test_without_the_programs_the_stack_is_rehearsed_and_says_what_to_install(hotseat, monkeypatch):
    for name in ("haproxy", "nginx", "bwrap"):
        useless = hotseat.folder / hotseat.write(f"bin/{name}", "#!/bin/sh\nexit 1\n")
        useless.chmod(0o755)
    monkeypatch.setenv("PATH", f"{hotseat.folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    balancers = {p: rackspace(protocol=p, nodes=[nodes("web")]) for p in ("HTTP", "UDP")}
    file = hotseat.write("main.yaml", {"resources": WEB | balancers})
    command = hotseat.start("up", file, "--run-servers", "--json")
    stdout, stderr = command.communicate(timeout=60)
    assert command.returncode == 0, stderr
    assert "install haproxy" in stderr
    assert "install nginx" in stderr
    assert "the sandbox" in stderr or sys.platform != "linux"
    assert [one.get("endpoints") for one in json.loads(stdout)["resources"]] == [[], [], None]


def test_only_servers_and_balancers_have_logs(hotseat):
    hotseat.up({"resources": WEB | {"value": resource("OS::Heat::Value", value=1)}})
    assert "has no log" in hotseat.run("logs", "main", "value").stderr
    assert "--run-servers" in hotseat.run("logs", "main", "web").stderr


@needs_shared
@pytest.mark.parametrize("name", TYPES)
def test_a_type_has_every_property_and_attribute_that_heat_gave_it(name):
    recorded = {}
    for file in ("heat-resource-schemas.json", "retired-resource-schemas.json"):
        recorded |= json.loads((SHARED / "conformance" / file).read_text())["types"]
    ours = find_type(name)
    names = {old for new, known in ours.properties.items() for old in (new, *known.formerly)}
    assert ours.name == name
    assert names >= set(recorded[name]["properties"])
    assert {*ours.attributes, "show"} >= set(recorded[name]["attributes"])
