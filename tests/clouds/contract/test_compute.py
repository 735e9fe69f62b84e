import uuid

import pytest

from hotseat.clouds.interface import Conflict, HostRefused, NotFound
from hotseat.clouds.kinds import Kind

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"


def test_a_pinned_server_stands_on_its_host_and_is_found_by_its_token(cloud, tenant):
    token = uuid.uuid4().hex
    server = tenant.server(token=token, host="r3h1", tags=["web"], metadata={"role": "web"})

    assert (server["status"], server["host"]) == ("ACTIVE", "r3h1")
    assert server["OS-EXT-AZ:availability_zone"] == "az2"
    assert (server["tags"], server["metadata"]) == (["web"], {"role": "web"})
    assert [one["id"] for one in cloud.find(Kind.SERVER, {}, token)] == [server["id"]]
    [occupant] = [one for one in cloud.survey().occupants if one.id == server["id"]]
    assert (occupant.token, occupant.host) == (token, "r3h1")
    assert occupant.demand == {"vcpus": 1, "ram_mb": 512, "disk_gb": 1}

    changes = {"name": tenant.name(), "metadata": {"tier": "1"}, "tags": ["db"]}
    assert changes.items() <= cloud.update(Kind.SERVER, server["id"], changes).items()
    assert [one["id"] for one in cloud.find(Kind.SERVER, {}, token)] == [server["id"]]


def test_a_host_that_is_too_small_refuses(tenant):
    flavor = tenant.make(Kind.FLAVOR, name=tenant.name(), vcpus=17, ram=512, disk=1)
    with pytest.raises(HostRefused):
        tenant.server(flavor["name"], host="r1h1")


def test_anti_affinity_holds_against_a_pin_and_a_migration(tenant):
    group = tenant.make(Kind.SERVER_GROUP, name=tenant.name(), policy="anti-affinity")
    hints = {"group": group["id"]}
    tenant.server(host="r1h1", scheduler_hints=hints)
    with pytest.raises(HostRefused):
        tenant.server(host="r1h1", scheduler_hints=hints)
    second = tenant.server(scheduler_hints=hints)
    assert second["host"] != "r1h1"
    with pytest.raises(HostRefused):
        tenant.act(Kind.SERVER, second, "migrate", host="r1h1")


def test_a_server_is_moved_resized_rebuilt_and_suspended(tenant):
    server = tenant.server(host="r1h2")

    tenant.act(Kind.SERVER, server, "migrate", host="r2h1")
    assert tenant.until(Kind.SERVER, server, "ACTIVE")["host"] == "r2h1"

    tenant.act(Kind.SERVER, server, "resize", flavorRef=tenant.id_of(Kind.FLAVOR, "m1.small"))
    tenant.until(Kind.SERVER, server, "VERIFY_RESIZE")
    tenant.act(Kind.SERVER, server, "confirmResize")
    assert tenant.until(Kind.SERVER, server, "ACTIVE")["flavor"]["original_name"] == "m1.small"

    tenant.act(Kind.SERVER, server, "rebuild", imageRef=server["image"]["id"], user_data="IyE=")
    tenant.until(Kind.SERVER, server, "ACTIVE")
    for action, status in [("suspend", "SUSPENDED"), ("resume", "ACTIVE")]:
        tenant.act(Kind.SERVER, server, action)
        tenant.until(Kind.SERVER, server, status)


def test_a_given_port_outlives_its_server_and_one_made_for_it_does_not(cloud, tenant):
    subnet = tenant.subnet()
    given = tenant.port(subnet, "192.0.2.10")
    server = tenant.server(
        networks=[{"port": given["id"]}, {"uuid": subnet["network_id"], "fixed_ip": "192.0.2.11"}]
    )
    [addresses] = server["addresses"].values()
    assert sorted(one["addr"] for one in addresses) == ["192.0.2.10", "192.0.2.11"]
    with pytest.raises(Conflict):
        tenant.server(networks=[{"port": given["id"]}])

    tenant.act(Kind.SERVER, server, "detach_interface", port_id=given["id"])
    tenant.wait(lambda: not tenant.read(Kind.PORT, given)["device_id"])
    tenant.act(Kind.SERVER, server, "attach_interface", port_id=given["id"])
    assert len(cloud.search(Kind.PORT, {"device_id": server["id"]})) == 2
    both = cloud.ports_of([server["id"], "no such server"])
    assert [port["device_id"] for port in both] == [server["id"]] * 2
    assert cloud.ports_of([]) == []

    tenant.delete(Kind.SERVER, server)
    [left] = cloud.search(Kind.PORT, {"network_id": subnet["network_id"]})
    assert (left["id"], left["device_id"]) == (given["id"], "")


def test_a_key_pair_is_known_by_a_name_that_it_shares_with_no_other(tenant):
    key = tenant.make(Kind.KEYPAIR, name=tenant.name(), public_key=PUBLIC_KEY)
    assert (key["id"], key["public_key"]) == (key["name"], PUBLIC_KEY)
    with pytest.raises(Conflict):
        tenant.make(Kind.KEYPAIR, name=key["name"], public_key=PUBLIC_KEY)


def test_a_flavors_extra_specs_are_replaced_whole(cloud, tenant):
    spec = {"name": tenant.name(), "vcpus": 1, "ram": 64, "disk": 1, "extra_specs": {"a:b": "1"}}
    flavor = tenant.make(Kind.FLAVOR, **spec)
    assert spec.items() <= cloud.resolve(Kind.FLAVOR, spec["name"]).items()
    changes = {"extra_specs": {"c:d": "2"}}
    assert changes.items() <= cloud.update(Kind.FLAVOR, flavor["id"], changes).items()


def test_an_aggregate_takes_and_gives_up_hosts(cloud, tenant):
    aggregate = tenant.make(Kind.AGGREGATE, name=tenant.name())
    for changes in ({"hosts": ["r1h1"], "metadata": {"ssd": "true"}}, {"hosts": []}):
        assert changes.items() <= cloud.update(Kind.AGGREGATE, aggregate["id"], changes).items()


@pytest.mark.parametrize("kind", [Kind.FLAVOR, Kind.IMAGE, Kind.NETWORK, Kind.SUBNET])
def test_a_name_that_means_nothing_is_not_found(cloud, kind):
    with pytest.raises(NotFound):
        cloud.resolve(kind, "no-such-thing")


def test_a_stopped_server_is_moved_cold_and_stays_stopped(tenant):
    server = tenant.server(host="r1h1")
    tenant.act(Kind.SERVER, server, "os-stop")
    tenant.until(Kind.SERVER, server, "SHUTOFF")
    tenant.act(Kind.SERVER, server, "migrate_cold", host="r1h2")
    tenant.until(Kind.SERVER, server, "VERIFY_RESIZE")
    tenant.act(Kind.SERVER, server, "confirmResize")
    assert tenant.until(Kind.SERVER, server, "SHUTOFF")["host"] == "r1h2"
