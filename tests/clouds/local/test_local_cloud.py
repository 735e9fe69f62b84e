import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotseat.clouds.interface import Busy, CloudError, Conflict, HostRefused, NotFound, OverQuota
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.cloud import LocalCloud
from hotseat.inventory.builtin import DEFAULT_FLAVORS
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Host

SIZE = {"vcpus": 4, "ram_mb": 16384, "disk_gb": 200}
HOSTS = [Host(f"h{n}", SIZE, SIZE, zone="a" if n < 3 else "b") for n in (1, 2, 3)]
SMALL = Inventory(HOSTS, DEFAULT_FLAVORS)


def network(name, *cidrs, external=False):
    subnets = [{"name": f"{name}{n}", "cidr": cidr} for n, cidr in enumerate(cidrs)]
    return {"name": name, "external": external, "subnets": subnets}


@pytest.fixture
def cloud(tmp_path):
    cloud = LocalCloud(tmp_path / "cloud")
    yield cloud
    cloud.close()


def make(cloud, kind, **spec):
    return cloud.create(kind, spec, "token")


def boot(cloud, flavor="m1.tiny", **more):
    spec = {"name": "vm", "flavorRef": flavor, "imageRef": "cirros", "networks": "none"} | more
    return make(cloud, Kind.SERVER, **{name: value for name, value in spec.items() if value})


def test_reading_creates_no_file_and_later_sees_what_another_process_made(cloud, tmp_path):
    assert len(cloud.inventory().hosts) >= 48
    assert cloud.objects() == cloud.survey().occupants == []
    assert cloud.resolve(Kind.IMAGE, "cirros")["assumed"]
    assert not (tmp_path / "cloud").exists()

    other = LocalCloud(tmp_path / "cloud")
    other.initialise(SMALL, 0)
    server = boot(other, host="h2")
    other.close()
    assert cloud.inventory().hosts == tuple(HOSTS)
    assert cloud.objects() == [{"kind": "server", "id": server["id"], "name": "vm", "host": "h2"}]


def test_a_file_that_is_no_database_is_named_in_the_error(cloud, tmp_path):
    (tmp_path / "cloud").mkdir()
    (tmp_path / "cloud" / "cloud.sqlite3").write_text("not a database, but long enough" * 10)
    with pytest.raises(CloudError, match=r"cannot use .*cloud\.sqlite3"):
        cloud.objects()


def test_an_assumed_network_takes_any_address_once(cloud):
    private = cloud.resolve(Kind.NETWORK, "private")
    fixed_ips = [{"subnet_id": "any-name", "ip_address": "172.20.1.5"}]
    assert (
        make(cloud, Kind.PORT, network_id=private["id"], fixed_ips=fixed_ips)["fixed_ips"]
        == fixed_ips
    )
    with pytest.raises(Conflict, match=r"172\.20\.1\.5 is already in use"):
        boot(cloud, networks=[{"uuid": private["id"], "fixed_ip": "172.20.1.5"}])
    assert [thing["kind"] for thing in cloud.objects()] == ["port"]


def test_what_was_deleted_is_not_assumed(cloud):
    made = make(cloud, Kind.NETWORK, name="mine")
    cloud.delete(Kind.NETWORK, made["id"])
    with pytest.raises(NotFound):
        make(cloud, Kind.PORT, network_id=made["id"])


def test_only_the_built_in_inventory_assumes_flavors_and_zones(cloud):
    assert boot(cloud, "2 GB Performance", availability_zone="dfw")["status"] == "ACTIVE"
    cloud.initialise(replace(cloud.inventory(), assumes_unknown=False), 0)
    with pytest.raises(NotFound, match="no flavor"):
        boot(cloud, "2 GB Performance")
    with pytest.raises(CloudError, match="no availability zone 'dfw'"):
        boot(cloud, availability_zone="dfw")


@pytest.mark.parametrize(
    ("networks", "joined"),
    [
        (None, ["private"]),
        ([], []),
        ([network("lan", "10.1.0.0/24"), network("wan", "10.2.0.0/24", external=True)], ["lan"]),
        ([network("lan")], ["lan"]),
    ],
)
def test_a_server_without_networks_joins_the_one_that_nova_would_choose(cloud, networks, joined):
    cloud.initialise(replace(SMALL, listed={} if networks is None else {"network": networks}), 0)
    assert list(boot(cloud, networks=None)["addresses"]) == joined


def test_a_server_without_networks_is_refused_where_several_are_possible(cloud):
    cloud.initialise(replace(SMALL, listed={"network": [network("a"), network("b")]}), 0)
    with pytest.raises(Conflict, match="2 networks are possible"):
        boot(cloud, networks=None)


@pytest.mark.parametrize(
    ("change", "spec", "reason"),
    [
        ({"enabled": False}, {}, "it is disabled"),
        ({"used": {"vcpus": 4}}, {}, "too little vcpus"),
        ({"capacity": SIZE | {"vcpus": 64}}, {"flavor": "m1.xlarge"}, "too little vcpus"),
        ({}, {"availability_zone": "b"}, "not in zone 'b'"),
        ({"name": "other"}, {}, "there is no such host"),
    ],
)
def test_a_host_says_why_it_refuses(cloud, change, spec, reason):
    cloud.initialise(replace(SMALL, hosts=[replace(HOSTS[0], **change), *HOSTS[1:]]), 0)
    with pytest.raises(HostRefused, match=reason):
        boot(cloud, host="h1", **spec)
    assert cloud.objects() == []


@pytest.mark.parametrize(
    ("policy", "rules", "counts"),
    [
        ("affinity", {}, [4]),
        ("anti-affinity", {}, [1, 1, 1]),
        ("anti-affinity", {"max_server_per_host": 2}, [2, 2, 2]),
        ("soft-affinity", {}, [4, 3]),
        ("soft-anti-affinity", {}, [3, 2, 2]),
    ],
)
def test_of_seven_unpinned_members_a_group_takes_what_its_policy_allows(
    cloud, policy, rules, counts
):
    cloud.initialise(SMALL, 0)
    group = make(cloud, Kind.SERVER_GROUP, name="g", policy=policy, rules=rules)
    for _ in range(7):
        try:
            boot(cloud, scheduler_hints={"group": group["id"]})
        except HostRefused:
            break
    hosts = Counter(occupant.host for occupant in cloud.survey().occupants)
    assert sorted(hosts.values(), reverse=True) == counts


def test_hints_put_a_server_beside_or_away_from_another(cloud):
    cloud.initialise(replace(SMALL, hosts=HOSTS[:2]), 0)
    first = boot(cloud, availability_zone="a:h2")
    assert boot(cloud, scheduler_hints={"same_host": first["id"]})["host"] == "h2"
    assert boot(cloud, scheduler_hints={"different_host": [first["id"]]})["host"] == "h1"


def test_a_resize_in_place_needs_only_the_difference(cloud):
    cloud.initialise(replace(SMALL, hosts=HOSTS[:1]), 0)
    server = boot(cloud, "m1.medium")
    cloud.act(Kind.SERVER, server["id"], "resize", {"flavorRef": "m1.large", "host": "h1"})
    assert cloud.survey().quota_used == {"instances": 1, "cores": 4, "ram": 8192}
    with pytest.raises(HostRefused):
        boot(cloud)


def test_a_stacks_flavor_and_aggregate_join_the_inventory_and_steer_servers(cloud):
    cloud.initialise(SMALL, 0)
    aggregate = make(cloud, Kind.AGGREGATE, name="fast")
    cloud.update(Kind.AGGREGATE, aggregate["id"], {"hosts": ["h3"], "metadata": {"ssd": "yes"}})
    make(cloud, Kind.FLAVOR, name="quick", vcpus=1, ram=64, extra_specs={"ssd": "yes"})
    assert cloud.inventory().flavors["quick"].ram_mb == 64
    assert boot(cloud, "quick")["host"] == "h3"
    with pytest.raises(Conflict, match="already in zone 'b'"):
        cloud.update(Kind.AGGREGATE, aggregate["id"], {"availability_zone": "c"})


@pytest.mark.parametrize(
    ("quota", "kind", "spec"),
    [
        ({"cores": 3}, Kind.SERVER, {"name": "vm", "flavorRef": "m1.medium", "imageRef": "i"}),
        ({"port": 1}, Kind.SERVER, {"name": "vm", "flavorRef": "m1.tiny", "imageRef": "i"}),
        ({"gigabytes": 15}, Kind.VOLUME, {"size": 10}),
        ({"floatingip": 1}, Kind.FLOATING_IP, {"floating_network_id": "public"}),
        ({"security_group_rule": 3}, Kind.SECURITY_GROUP, {"name": "g"}),
    ],
)
def test_a_quota_refuses_the_second_until_the_first_is_gone(cloud, quota, kind, spec):
    cloud.initialise(replace(SMALL, quotas=quota), 0)
    first = make(cloud, kind, **spec)
    before = cloud.objects()
    with pytest.raises(OverQuota, match=next(iter(quota))):
        make(cloud, kind, **spec)
    assert cloud.objects() == before
    cloud.delete(kind, first["id"])
    assert cloud.survey().quota_used == {}
    make(cloud, kind, **spec)


def test_with_latency_an_object_is_busy_until_its_time_has_come(cloud, monkeypatch):
    cloud.initialise(SMALL, latency=3600)
    server, volume = boot(cloud), make(cloud, Kind.VOLUME, size=1)
    attachment = {"serverId": server["id"], "volumeId": volume["id"]}
    assert (server["status"], volume["status"]) == ("BUILD", "creating")
    with pytest.raises(Busy):
        make(cloud, Kind.VOLUME_ATTACHMENT, **attachment)

    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert cloud.resolve(Kind.SERVER, "vm")["status"] == "ACTIVE"
    assert make(cloud, Kind.VOLUME_ATTACHMENT, **attachment)["status"] == "attaching"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hosts": HOSTS[1:]}, "hosts that the new inventory lacks: h1"),
        ({"listed": {"network": [network("other")]}}, "lacks (network|subnet) 'lan0?'"),
    ],
)
def test_a_new_inventory_must_keep_what_is_in_use(cloud, change, message):
    inventory = replace(SMALL, listed={"network": [network("lan", "10.1.0.0/24")]})
    cloud.initialise(inventory, 0)
    server = boot(cloud, host="h1", networks=None)
    with pytest.raises(Conflict, match=message):
        cloud.initialise(replace(inventory, **change), 0)
    cloud.initialise(replace(inventory, hosts=HOSTS[:1]), 0)
    assert cloud.resolve(Kind.SERVER, "vm")["addresses"] == server["addresses"]


def test_a_port_gets_an_address_of_each_family(cloud):
    made = make(cloud, Kind.NETWORK)
    for cidr, version in [("2001:db8::/64", 6), ("10.0.0.0/24", 4), ("10.0.1.0/24", 4)]:
        make(cloud, Kind.SUBNET, network_id=made["id"], cidr=cidr, ip_version=version)
    port = make(cloud, Kind.PORT, network_id=made["id"])
    assert [ip_address(fixed["ip_address"]).version for fixed in port["fixed_ips"]] == [4, 6]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(["any", "any", "any", "free", 2, 3, 4, 5, 6]), max_size=25))
def test_addresses_are_never_shared_and_run_out_only_when_all_are_taken(tmp_path_factory, moves):
    cloud = LocalCloud(tmp_path_factory.mktemp("cloud"))
    network_id = make(cloud, Kind.NETWORK)["id"]
    make(cloud, Kind.SUBNET, network_id=network_id, cidr="10.0.0.0/29", gateway_ip="10.0.0.1")
    pool, held = {f"10.0.0.{n}" for n in range(2, 7)}, {}
    for move in moves:
        if move == "free":
            if held:
                cloud.delete(Kind.PORT, held.pop(min(held)))
            continue
        named = {} if move == "any" else {"fixed_ips": [{"ip_address": f"10.0.0.{move}"}]}
        free = (pool if move == "any" else {f"10.0.0.{move}"}) - held.keys()
        try:
            port = make(cloud, Kind.PORT, network_id=network_id, **named)
        except Conflict:
            assert not free
        else:
            assert port["fixed_ips"][0]["ip_address"] in free
            held[port["fixed_ips"][0]["ip_address"]] = port["id"]
    cloud.close()


CHURN = """
import pathlib, sys
from hotseat.clouds.interface import HostRefused
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.cloud import LocalCloud

cloud = LocalCloud(pathlib.Path(sys.argv[1]))
spec = {"name": "vm", "flavorRef": "m1.tiny", "imageRef": "cirros"}
for turn in range(10**6):
    try:
        cloud.create(Kind.SERVER, spec, "token")
    except HostRefused:
        for occupant in cloud.survey().occupants[:1]:
            cloud.delete(Kind.SERVER, occupant.id)
    if turn == 40:
        print(flush=True)
"""


def test_the_books_balance_after_several_processes_are_killed_at_work(cloud, tmp_path):
    cloud.initialise(SMALL, 0)
    command = [sys.executable, "-c", CHURN, tmp_path / "cloud"]
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]:
        with process:
            process.stdout.readline()
            process.kill()
        assert process.returncode == -signal.SIGKILL

    survey, kinds = cloud.survey(), Counter(thing["kind"] for thing in cloud.objects())
    assert max(Counter(occupant.host for occupant in survey.occupants).values()) == 4
    assert kinds["server"] == kinds["port"] == survey.quota_used["cores"]
    assert (
        len({port["fixed_ips"][0]["ip_address"] for port in cloud.search(Kind.PORT, {})})
        == kinds["port"]
    )
