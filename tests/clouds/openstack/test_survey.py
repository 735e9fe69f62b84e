import re

import pytest

from hotseat.clouds.interface import Occupant
from support.scripted_openstack import Reply

NOVA = "GET /nova/v2.1"
SMALL = {"vcpus": 2, "ram": 1024, "disk": 10}


def node(host, state="up", status="enabled"):
    sizes = {"vcpus": 16, "memory_mb": 4096, "local_gb": 100, "local_gb_used": 7}
    names = {"id": f"id-{host}", "hypervisor_hostname": f"{host}.test", "service": {"host": host}}
    return {"state": state, "status": status, **sizes, **names}


def summary(host, **resources):
    amounts = {name: {"capacity": size, "used": used} for name, (size, used) in resources.items()}
    return {"root_provider_uuid": f"id-{host}", "traits": [], "resources": amounts}


@pytest.fixture(autouse=True)
def three_hosts(remote):
    """`a1` is overcommitted and has a GPU, `a2` is down and shares its disks, and `b1` is full."""
    nodes = [node("a1"), node("a2", state="down"), node("b1", status="disabled")]
    remote.on(f"{NOVA}/os-hypervisors", {"hypervisors": nodes[:1]})
    remote.on(f"{NOVA}/os-hypervisors/detail", {"hypervisors": nodes})
    aggregate = {"id": 1, "name": "x", "availability_zone": None, "hosts": ["a1"]}
    remote.on(f"{NOVA}/os-aggregates", {"aggregates": [aggregate | {"metadata": {"rack": "x"}}]})
    zones = [{"host": host, "zone": "main"} for host in ("a1", "a2", "b1")]
    remote.on(f"{NOVA}/os-services", {"services": zones})
    summaries = {
        "id-a1": summary("a1", VCPU=(64, 7), MEMORY_MB=(3584, 2048), DISK_GB=(100, 10)),
        "gpu": summary("a1", VGPU=(4, 1)),
        "id-a2": summary("a2", VCPU=(16, 0), MEMORY_MB=(4096, 0)),
    }
    remote.on("GET /placement/allocation_candidates", {"provider_summaries": summaries})
    providers = "GET /placement/resource_providers"
    stock = {"total": 4096, "reserved": 96, "allocation_ratio": 1.5}
    trees = {"id-b1": [{"uuid": "id-b1"}]}
    remote.on(
        providers, lambda asked: {"resource_providers": trees.get(asked.query.get("in_tree"), [])}
    )
    remote.on(f"{providers}/id-b1/inventories", {"inventories": {"MEMORY_MB": stock}})
    remote.on(f"{providers}/id-b1/usages", {"usages": {"MEMORY_MB": 6000}})
    remote.on(f"{providers}/id-b1/traits", {"traits": ["CUSTOM_OLD"]})
    flavor = {"id": "1", "name": "small", "swap": "", "extra_specs": {}, **SMALL}
    remote.on(f"{NOVA}/flavors/detail", {"flavors": [flavor]})
    remote.on(f"{NOVA}/os-server-groups", {"server_groups": []})
    remote.on(f"{NOVA}/servers/detail", {"servers": []})


def hosts_of(survey):
    return {host.name: host for host in survey.inventory.hosts}


def test_hosts_have_their_capacity_use_and_state(remote):
    survey = remote.cloud().survey()
    a1, a2, b1 = survey.inventory.hosts
    assert a1.total == {"vcpus": 16, "ram_mb": 4096, "disk_gb": 100, "VGPU": 4}
    assert a1.capacity == {"vcpus": 64, "ram_mb": 3584, "disk_gb": 100, "VGPU": 4}
    assert a1.used == {"vcpus": 7, "ram_mb": 2048, "disk_gb": 10, "VGPU": 1}
    assert (a2.capacity["disk_gb"], a2.used) == (100, {"disk_gb": 7})
    assert b1.capacity["ram_mb"] == b1.used["ram_mb"] == 6000
    assert [(host.enabled, host.zone) for host in (a1, a2, b1)] == [
        (True, "main"),
        (False, "main"),
        (False, "main"),
    ]
    assert survey.inventory.traits["b1"] == {"CUSTOM_OLD"}


def test_an_aggregate_names_a_rack_before_the_host_pattern_does(remote):
    survey = remote.cloud(host_pattern=re.compile(r"(?P<rack>[ab])\d")).survey()
    assert [host.rack for host in survey.inventory.hosts] == ["x", "a", "b"]


def test_the_projects_servers_are_occupants_even_before_they_show_a_host(remote):
    running = {"id": "s1", "status": "ACTIVE", "OS-EXT-SRV-ATTR:host": "a1", "image": {"id": "i"}}
    building = {"id": "s2", "status": "BUILD", "image": "", "tags": ["hotseat:t2"]}
    remote.on(
        f"{NOVA}/servers/detail", {"servers": [s | {"flavor": SMALL} for s in (running, building)]}
    )
    remote.on("GET /placement/allocations/s2", {"allocations": {"id-a1": {}}})
    group = {"id": "g1", "name": "web", "policy": "affinity", "members": ["s1"]}
    remote.on(f"{NOVA}/os-server-groups", {"server_groups": [group]})
    survey = remote.cloud().survey()
    assert survey.occupants == [
        Occupant("s1", None, "a1", {"vcpus": 2, "ram_mb": 1024, "disk_gb": 10}, "g1"),
        Occupant("s2", "t2", "a1", {"vcpus": 2, "ram_mb": 1024, "disk_gb": 0}),
    ]
    assert hosts_of(survey)["a1"].used == {"vcpus": 3, "VGPU": 1}


def test_a_service_that_is_down_is_asked_for_its_quotas_only_once(remote):
    remote.on("GET /cinder/v3/demo/limits", Reply(503))
    assert remote.cloud().survey().inventory.quotas == {}
    assert len(remote.asked("GET /cinder/v3/demo/limits")) == 1


@pytest.mark.parametrize("status", [403, 404])
def test_a_member_sees_flavors_zones_and_quotas_but_no_hosts(remote, status):
    remote.on(f"{NOVA}/os-hypervisors", Reply(status))
    zones = [
        {"zoneName": name, "zoneState": {"available": name == "up"}} for name in ("up", "down")
    ]
    remote.on(f"{NOVA}/os-availability-zone", {"availabilityZoneInfo": zones})
    limits = {"maxTotalCores": 20, "totalCoresUsed": 3, "maxTotalInstances": -1}
    remote.on(f"{NOVA}/limits", {"limits": {"absolute": limits}})
    cloud = remote.cloud()
    survey = cloud.survey()
    assert cloud.lacks("hosts") == "this user may not see or name hosts"
    assert (survey.inventory.hosts, list(survey.inventory.flavors)) == ((), ["small"])
    assert survey.inventory.listed["zone"] == [{"name": "up"}]
    assert (survey.inventory.quotas, survey.quota_used["cores"]) == ({"cores": 20}, 3)
