import pytest

from hotseat.inventory.builtin import built_in
from hotseat.inventory.conditions import Conditions
from hotseat.inventory.matching import hosts_in_zone, satisfies
from hotseat.inventory.model import Aggregate, Flavor, Inventory
from hotseat.inventory.profile import Profile, asked_of_cells, unmodelled
from hotseat.placement.model import Host

CLOUD = Inventory(
    hosts=[Host("a", {}, {}, zone="east"), Host("b", {}, {}, zone="east"), Host("c", {}, {})],
    flavors={},
    aggregates=[
        Aggregate("fast", frozenset("ab"), {"disk": "ssd, nvme"}),
        Aggregate("new", frozenset("bc"), {"generation": "9"}),
    ],
    traits={"a": frozenset({"AVX"})},
)


def flavor(specs):
    return Flavor("f", vcpus=2, ram_mb=512, disk_gb=10, extra_specs=specs)


@pytest.mark.parametrize(("zone", "hosts"), [("east", {"a", "b"}), ("nova", {"c"}), ("x", None)])
def test_hosts_in_no_zone_are_in_novas_default_zone(zone, hosts):
    assert hosts_in_zone(CLOUD, zone) == hosts


@pytest.mark.parametrize(
    ("specs", "hosts"),
    [
        ({}, None),
        ({"hw:cpu_cores": "2", "quota:disk_read_iops_sec": "9", "group_policy": "none"}, None),
        ({"disk": "nvme"}, "ab"),
        ({"aggregate_instance_extra_specs:disk": "ssd"}, "ab"),
        ({"disk": "ssd", "generation": ">= 8"}, "b"),
        ({"disk": "tape"}, ""),
        ({"colour": "s!= red"}, ""),
        ({"trait:AVX": "required"}, "a"),
        ({"trait1:AVX": "forbidden", "disk": "ssd"}, "b"),
    ],
)
def test_a_flavor_allows_the_hosts_that_meet_all_its_specs(specs, hosts):
    allowed = [one.hosts for one in Conditions(CLOUD).facts(Profile(tuple(specs.items())))]
    assert frozenset("abc").intersection(*allowed) == set("abc" if hosts is None else hosts)


@pytest.mark.parametrize(
    ("requirement", "met_by", "not_by"),
    [
        ("true", "true", "True"),
        ("= 4", "10", "3"),
        ("== 4", "4.0", "5"),
        ("!= 4", "5", "four"),
        ("<= 4", "4", "10"),
        ("s== 4", "4", "4.0"),
        ("s< 4", "10", "5"),
        ("<in> gcc", "has-gcc-12", "clang"),
        ("<all-in> aes mmx", "mmx aes sse", "aes"),
        ("<or> ssd <or> nvme", "nvme", "<or>"),
    ],
)
def test_requirements_use_novas_operators(requirement, met_by, not_by):
    assert satisfies(met_by, requirement)
    assert not satisfies(not_by, requirement)


@pytest.mark.parametrize(
    ("specs", "changed"),
    [
        ({"resources:VGPU": "1"}, {"VGPU": 1}),
        ({"resources1:VGPU": "1", "resources2:VGPU": "2"}, {"VGPU": 3}),
        ({"resources:PCPU": "2"}, {"PCPU": 2, "vcpus": 0}),
        ({"resources:CUSTOM_METAL": "1", "resources:VCPU": "0"}, {"CUSTOM_METAL": 1, "vcpus": 0}),
    ],
)
def test_resource_specs_add_to_or_replace_a_flavors_size(specs, changed):
    assert flavor(specs).demand() == {"vcpus": 2, "ram_mb": 512, "disk_gb": 10} | changed


def test_a_server_that_boots_from_a_volume_still_needs_ephemeral_disk_and_swap():
    size = Flavor("f", 1, 1, disk_gb=10, ephemeral_gb=3, swap_mb=1025)
    assert size.demand()["disk_gb"] == 15
    assert size.demand(boots_from_volume=True)["disk_gb"] == 5


def test_what_the_model_lacks_is_named():
    specs = {"hw:numa_nodes": "2", "hw:tpm_version": "2.0", "hw:cpu_policy": "shared"}
    assert unmodelled(specs) == ["a virtual TPM (hw:tpm_version=2.0)"]
    assert asked_of_cells(specs) == ["a NUMA layout (hw:numa_nodes=2)"]


def test_the_built_in_inventory_holds_ten_thousand_small_servers_in_three_zones():
    inventory = built_in()
    demand = inventory.flavors["m1.small"].demand()
    room = sum(min(h.capacity[name] // demand[name] for name in demand) for h in inventory.hosts)
    assert room >= 10_000
    assert {host.zone for host in inventory.hosts} == {"az1", "az2", "az3"}
