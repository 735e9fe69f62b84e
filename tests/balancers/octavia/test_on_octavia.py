"""All four dialects on a real Octavia, whose drivers carry no traffic."""

import os

import pytest

from hotseat.clouds.interface import NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.octavia import members
from hotseat.clouds.openstack.service import OCTAVIA
from hotseat.execution.step import EngineStep
from support.balancers import member, octavia, rackspace, ref, resource
from support.openstack import reference_cloud, reference_environment

pytestmark = pytest.mark.system

ON = ("--cloud", "ref-demo")


class Tenant:
    def __init__(self, hotseat):
        self.hotseat, self.cloud = hotseat, reference_cloud("ref-demo")
        self.stack = f"lb-{os.urandom(3).hex()}"
        private = self.cloud.resolve(Kind.NETWORK, "private")
        self.subnet = self.cloud.resolve(Kind.SUBNET, private["subnets"][0])

    def address(self, number):
        return f"{self.subnet['cidr'].rpartition('.')[0]}.{200 + number}"

    def up(self, resources, **more):
        """Build, and find that the same template then changes nothing."""
        template = {"resources": resources, **more}
        built = self.hotseat.up(template, *ON, stack=self.stack)
        assert self.hotseat.changes(template, *ON, stack=self.stack) == {}
        self.ids = {entry["address"]: entry["physical_id"] for entry in built["resources"]}
        return built

    def listed(self, where, key=None, **query):
        """As Octavia itself tells it."""
        return self.cloud.account.service(OCTAVIA).pages(f"/lbaas/{where}", key or where, query)

    def members(self, pool_id):
        found = self.listed(f"pools/{pool_id}/members", "members")
        return sorted((member["address"], member["weight"]) for member in found)

    def balancers(self):
        return [one for one in self.listed("loadbalancers") if one["name"].startswith(self.stack)]


@pytest.fixture
def tenant(hotseat, monkeypatch):
    for name, value in reference_environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("HOTSEAT_DRAIN_SECONDS", "0.1")
    monkeypatch.setenv("HOTSEAT_POLL_SECONDS", "0.3")
    tenant = Tenant(hotseat)
    yield tenant
    if hotseat.json("list")["stacks"]:
        hotseat.json("down", tenant.stack, "--yes")
    assert tenant.balancers() == []


def test_the_second_generation_is_built_and_rolled_past_a_member_that_is_gone(tenant):
    old = "OS::Neutron::LBaaS::"

    def resources(numbers, value):
        rule = {"l7policy": ref("policy"), "type": "PATH", "compare_type": "EQUAL_TO"}
        check = {"pool": ref("pool"), "type": "TCP", "delay": 5, "timeout": 1, "max_retries": 1}
        made = octavia() | {
            "check": resource(f"{old}HealthMonitor", **check, url_path="/"),
            "policy": resource(f"{old}L7Policy", listener=ref("listener"), action="REJECT"),
            "rule": resource("OS::Octavia::L7Rule", **rule, value=value),
        }
        made["lb"]["properties"]["vip_subnet"] = tenant.subnet["id"]
        for n in numbers:
            made[f"m{n}"] = member(
                tenant.address(n), old, subnet=tenant.subnet["id"], weight=len(value)
            )
        return made

    tenant.up(resources([1, 2, 3], "/"))
    assert tenant.members(tenant.ids["pool"]) == [(tenant.address(n), 1) for n in (1, 2, 3)]
    tenant.cloud.delete(Kind.POOL_MEMBER, tenant.ids["m1"])
    tenant.up(resources([3, 4], "/b"))
    assert tenant.members(tenant.ids["pool"]) == [(tenant.address(n), 2) for n in (3, 4)]
    (rule,) = tenant.listed(f"l7policies/{tenant.ids['policy']}/rules", "rules")
    assert rule["value"] == "/b"


def test_the_first_generation_is_built(tenant):
    vip = {"protocol_port": 443, "session_persistence": {"type": "SOURCE_IP"}}
    pool = {"protocol": "HTTPS", "subnet_id": tenant.subnet["id"], "lb_method": "ROUND_ROBIN"}

    def resources(delay):
        check = {"type": "HTTPS", "delay": delay, "timeout": 1, "max_retries": 2}
        joins = {"pool_id": ref("pool"), "protocol_port": 443}
        return {
            "check": resource("OS::Neutron::HealthMonitor", **check),
            "pool": resource("OS::Neutron::Pool", **pool, vip=vip, monitors=[ref("check")]),
            "lb": resource("OS::Neutron::LoadBalancer", **joins, members=[]),
            "member": resource("OS::Neutron::PoolMember", **joins, address=tenant.address(1)),
        }

    outputs = {"port": {"value": {"get_attr": ["pool", "vip", "port_id"]}}}
    tenant.up(resources(5))
    built = tenant.up(resources(6), outputs=outputs)
    assert [one["vip_port_id"] for one in tenant.balancers()] == [built["outputs"]["port"]]
    assert tenant.members(tenant.ids["pool"]) == [(tenant.address(1), 1)]
    assert [one["delay"] for one in tenant.listed("healthmonitors", name=tenant.ids["check"])] == [
        6
    ]


def test_a_rackspace_balancer_is_built_shared_and_changed_in_place(tenant):
    def listed(*numbers, **more):
        return [{"addresses": list(map(tenant.address, numbers)), "port": 80, **more}]

    check = {"type": "HTTP", "delay": 1.5, "timeout": 1, "attemptsBeforeDeactivation": 2}
    check |= {"path": "/", "statusRegex": "^[23]0[01]$", "hostHeader": "example.test"}
    denied = [{"address": "128.0.0.0/1", "type": "DENY"}]
    first = rackspace(nodes=listed(1, 2), healthMonitor=check, accessList=denied, algorithm=None)
    outputs = {"ip": {"value": {"get_attr": ["lb", "PublicIp"]}}}
    built = tenant.up({"lb": first}, outputs=outputs)
    floating = tenant.cloud.resolve(Kind.FLOATING_IP, built["outputs"]["ip"])
    (balancer,) = tenant.balancers()
    assert floating["port_id"] == balancer["vip_port_id"]
    own = {"loadbalancer_id": balancer["id"]}
    assert [one["allowed_cidrs"] for one in tenant.listed("listeners", **own)] == [["0.0.0.0/1"]]
    (pool,) = tenant.listed("pools", **own)
    (monitor,) = tenant.listed("healthmonitors", id=pool["healthmonitor_id"])
    assert (monitor["expected_codes"], monitor["domain_name"]) == (
        "200,201,300,301",
        "example.test",
    )

    weighted = {"algorithm": "WEIGHTED_ROUND_ROBIN", "nodes": listed(2, 3, weight=7)}
    shared = [{"id": {"get_attr": ["lb", "virtualIps", 0, "id"]}}]
    node = {"load_balancer": ref("other"), "address": tenant.address(4), "port": 80}
    tenant.up(
        {
            "lb": rackspace(protocol="TCP", port=81, **weighted),
            "other": rackspace(port=82, virtualIps=shared),
            "node": resource("Rackspace::Cloud::LBNode", **node),
        }
    )
    assert [one["id"] for one in tenant.balancers()] == [tenant.ids["lb"]] == [balancer["id"]]
    assert {
        (one["protocol"], one["protocol_port"]): tenant.members(one["default_pool_id"])
        for one in tenant.listed("listeners", **own)
    } == {
        ("TCP", 81): [(tenant.address(2), 7), (tenant.address(3), 7)],
        ("HTTP", 82): [(tenant.address(4), 1)],
    }
    tenant.hotseat.json("down", tenant.stack, "--yes")
    assert tenant.cloud.read(Kind.FLOATING_IP, [floating["id"]]) == {}


def test_a_member_is_held_at_weight_0_and_gets_its_weight_though_no_health_is_reported(
    tenant, monkeypatch
):
    def resources(*numbers):
        made = octavia()
        made["lb"]["properties"]["vip_subnet"] = tenant.subnet["id"]
        at = {"subnet": tenant.subnet["id"], "weight": 3}
        return made | {f"m{n}": member(tenant.address(n), **at) for n in numbers}

    meanwhile = []

    async def sleep(step, seconds):
        meanwhile.append(tenant.members(tenant.ids["pool"]))

    monkeypatch.setattr(members, "HEARTBEAT_SECONDS", 0)
    monkeypatch.setattr(EngineStep, "sleep", sleep)
    tenant.up(resources(1))
    check = {"pool": ref("pool"), "type": "TCP", "delay": 1, "timeout": 1, "max_retries": 1}
    tenant.up(resources(1, 2) | {"check": resource("OS::Octavia::HealthMonitor", **check)})
    first, second = tenant.address(1), tenant.address(2)
    assert meanwhile == [[(first, 3), (second, 0)]]
    assert tenant.members(tenant.ids["pool"]) == [(first, 3), (second, 3)]
    tenant.hotseat.json("check", tenant.stack)


def test_a_plan_refuses_at_its_line_what_the_clouds_only_provider_would(tenant):
    made = octavia(pool={"lb_algorithm": "SOURCE_IP_PORT"})
    made["lb"]["properties"]["vip_subnet"] = tenant.subnet["id"]
    (error,) = tenant.hotseat.plan({"resources": made}, *ON, status=2)["errors"]
    assert "cannot be SOURCE_IP_PORT: the provider amphora takes only" in error["message"]
    lines = (tenant.hotseat.folder / "main.yaml").read_text().splitlines()
    assert "lb_algorithm" in lines[error["line"] - 1]


def test_an_admin_lists_and_finds_by_name_only_their_own_projects_balancers(tenant):
    made = octavia(pool={"name": tenant.stack})
    made["lb"]["properties"] |= {"vip_subnet": tenant.subnet["id"], "name": tenant.stack}
    tenant.up(made)
    insider, outsider = reference_cloud("ref-operator"), reference_cloud("ref-admin")
    for kind, own in ((Kind.LOAD_BALANCER, tenant.ids["lb"]), (Kind.POOL, tenant.ids["pool"])):
        assert insider.resolve(kind, tenant.stack)["id"] == own
        assert own not in [one["id"] for one in outsider.search(kind, {})]
        with pytest.raises(NotFound):
            outsider.resolve(kind, tenant.stack)
    # What an admin's stack has put into another project is still seen whole.
    assert outsider.resolve(Kind.LOAD_BALANCER, tenant.ids["lb"])["pools"] == [{"id": own}]


def test_a_plan_names_what_octavia_lacks(tenant, chain):
    tls = {"certificate": chain[2], "privatekey": chain[3]}
    balancer = rackspace(sslTermination=tls, contentCaching="ENABLED", algorithm="RANDOM")
    file = tenant.hotseat.write("main.yaml", {"resources": {"lb": balancer}})
    result = tenant.hotseat.run("plan", file, *ON)
    assert result.status == 2
    assert "error: sslTermination cannot be built: Octavia takes" in result.stderr
    assert "warning: contentCaching has no effect: Octavia has no cache" in result.stderr
    assert "warning: ROUND_ROBIN stands in for RANDOM" in result.stderr
