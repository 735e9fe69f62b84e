"""Two projects and the operator on one embedded cloud."""

from dataclasses import replace

import pytest

from hotseat.clouds.interface import CloudError, Conflict, HostRefused, NotFound, OverQuota
from hotseat.clouds.kinds import QUOTAS, Kind
from hotseat.clouds.local.cloud import LocalCloud
from hotseat.clouds.local.handlers import SERVED
from hotseat.inventory.builtin import DEFAULT_FLAVORS
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Host

SIZE = {"vcpus": 2, "ram_mb": 16384, "disk_gb": 200}
ONE_HOST = Inventory([Host("h1", SIZE, SIZE)], DEFAULT_FLAVORS)
SECRET = "payroll"
OF_BALANCERS = {kind for kind in SERVED if kind.startswith(("load", "li", "pool", "health", "l7"))}
OPEN_TO_ALL = {Kind.BALANCER_FLAVOR, Kind.BALANCER_ZONE}
NEVER_MADE = {*QUOTAS, Kind.SECRET_PAYLOAD}


@pytest.fixture
def clouds(tmp_path):
    views = [LocalCloud(tmp_path, project) for project in ("a", "b", "local")]
    views[2].initialise(ONE_HOST, 0)
    yield views
    for view in views:
        view.close()


def make(cloud, kind, **spec):
    return cloud.create(kind, spec, "token")["id"]


def boot(cloud, **more):
    spec = {"name": SECRET, "flavorRef": "m1.tiny", "imageRef": "cirros", "networks": "none"}
    return make(cloud, Kind.SERVER, **spec | more)


def one_of_each(cloud):
    made = {}

    def add(kind, **spec):
        made[kind] = make(cloud, kind, name=SECRET, **spec)
        return made[kind]

    network = add(Kind.NETWORK)
    subnet = add(Kind.SUBNET, network_id=network, cidr="10.0.0.0/24")
    add(Kind.TRUNK, port_id=add(Kind.PORT, network_id=network))
    add(Kind.ROUTER_INTERFACE, router_id=add(Kind.ROUTER), subnet_id=subnet)
    add(Kind.FLOATING_IP, floating_network_id="public")
    add(Kind.ADDRESS_SCOPE)
    add(Kind.SECURITY_GROUP_RULE, security_group_id=add(Kind.SECURITY_GROUP))
    add(Kind.KEYPAIR, public_key=SECRET)
    add(Kind.SERVER_GROUP, policy="affinity")
    add(Kind.FLAVOR, vcpus=1, ram=1, **{"os-flavor-access:is_public": False})
    add(Kind.VOLUME_TYPE, is_public=False)
    volume = add(Kind.VOLUME, size=1)
    for kind in (Kind.VOLUME_SNAPSHOT, Kind.VOLUME_BACKUP):
        add(kind, volume_id=volume)
    made[Kind.SERVER] = boot(cloud)
    add(Kind.VOLUME_ATTACHMENT, volumeId=volume, serverId=made[Kind.SERVER])
    order = {"algorithm": "aes", "bit_length": 128, "name": SECRET}
    more = {
        Kind.RBAC_POLICY: {
            "object_type": "network",
            "object_id": network,
            "target_tenant": "c",
            "action": "access_as_shared",
        },
        Kind.PORT_FORWARDING: {"internal_port_id": made[Kind.PORT]}
        | {
            "internal_ip_address": cloud.resolve(Kind.PORT, made[Kind.PORT])["fixed_ips"][0][
                "ip_address"
            ]
        },
        Kind.KEY_ORDER: {"type": "key", "meta": order},
    }
    for kind in Kind:
        if kind in SERVED - OF_BALANCERS - OPEN_TO_ALL - NEVER_MADE and kind not in made:
            parent = kind.spec.parent
            add(
                kind,
                **({parent: made[kind.referent(parent)]} if parent else {}),
                **more.get(kind, {}),
            )
    return made


def test_no_verb_reaches_another_projects_object(clouds):
    a, b, operator = clouds
    made = one_of_each(a)
    before = {kind: a.read(kind, [one])[one] for kind, one in made.items()}
    for kind, one in made.items():
        assert b.read(kind, [one]) == {}, kind
        assert b.search(kind, {}) == b.search(kind, {"name": SECRET}) == []
        assert b.find(kind, {}, "token") == []
        b.delete(kind, one)
        if one == SECRET:  # Its name is its id, and each project may assume one of that name.
            assert b.resolve(kind, one)["assumed"]
            continue
        for verb, *rest in ([b.resolve], [b.update, {}], [b.act, "any", {}], [b.log]):
            with pytest.raises(NotFound):
                verb(kind, one, *rest)
        assert operator.read(kind, [one])
    assert b.resolve(Kind.VOLUME, SECRET)["assumed"]
    assert SECRET not in b.inventory().flavors
    assert b.ports_of([made[Kind.ROUTER]]) == [] != a.ports_of([made[Kind.ROUTER]])
    assert {kind: a.read(kind, [one])[one] for kind, one in made.items()} == before


def test_no_spec_can_refer_to_another_projects_object(clouds):
    a, b, _ = clouds
    made = one_of_each(a)
    mapped = {"uuid": made[Kind.VOLUME], "destination_type": "volume"}
    for more in (
        {"networks": [{"uuid": made[Kind.NETWORK]}]},
        {"networks": [{"port": made[Kind.PORT]}]},
        {"flavorRef": made[Kind.FLAVOR]},
        {"imageRef": made[Kind.IMAGE]},
        {"scheduler_hints": {"group": made[Kind.SERVER_GROUP]}},
        {"block_device_mapping_v2": [mapped]},
    ):
        with pytest.raises(NotFound):
            boot(b, **more)
    with pytest.raises(NotFound):
        make(b, Kind.VOLUME, snapshot_id=made[Kind.VOLUME_SNAPSHOT])


@pytest.mark.parametrize("field", ["_project", "_serial", "_given", "assumed"])
def test_a_spec_cannot_write_the_books_own_fields(clouds, field):
    with pytest.raises(CloudError, match="there is no field"):
        make(clouds[0], Kind.NETWORK, **{field: 1})
    with pytest.raises(CloudError, match="there is no field"):
        clouds[0].update(Kind.NETWORK, make(clouds[0], Kind.NETWORK), {field: 1})


def test_each_project_has_its_own_names_quota_and_assumed_things(clouds):
    clouds[2].initialise(replace(ONE_HOST, quotas={"key_pairs": 1}), 0)
    for cloud in clouds:
        make(cloud, Kind.KEYPAIR, name="key", public_key=cloud.project_id)
        make(cloud, Kind.PORT, network_id="private", fixed_ips=[{"ip_address": "10.0.0.5"}])
        make(cloud, Kind.SECURITY_GROUP_RULE, security_group_id="default")
        assert cloud.resolve(Kind.ROUTER, "edge")["description"] == ""
        cloud.update(Kind.ROUTER, "edge", {"description": cloud.project_id})
    for cloud in clouds:
        assert cloud.resolve(Kind.KEYPAIR, "key")["public_key"] == cloud.project_id
        assert cloud.survey().quota_used == {"key_pairs": 1, "port": 1, "security_group_rule": 1}
        with pytest.raises(OverQuota):
            make(cloud, Kind.KEYPAIR, name="another", public_key="k")
    clouds[2].initialise(replace(ONE_HOST, listed={"router": [{"name": "edge"}]}), 0)
    assert len(clouds[1].search(Kind.ROUTER, {})) == 1


def test_a_shared_network_is_used_by_all_and_changed_by_its_owner_alone(clouds):
    a, b, _ = clouds
    network = make(a, Kind.NETWORK, name="net", shared=True)
    subnet = make(a, Kind.SUBNET, network_id=network, cidr="10.0.0.0/24")
    address = {"network_id": network, "fixed_ips": [{"ip_address": "10.0.0.5"}]}
    make(b, Kind.PORT, name=SECRET, **address)
    with pytest.raises(Conflict, match="already in use"):
        make(a, Kind.PORT, **address)
    with pytest.raises(Conflict, match=r"in use by another project$"):
        a.delete(Kind.NETWORK, network)
    for attempt in (
        lambda: b.update(Kind.NETWORK, network, {"name": "mine"}),
        lambda: b.delete(Kind.SUBNET, subnet),
        lambda: make(b, Kind.SUBNET, network_id=network, cidr="10.1.0.0/24"),
        lambda: make(b, Kind.ROUTER_INTERFACE, router_id="edge", subnet_id=subnet),
    ):
        with pytest.raises(CloudError, match="is another project's"):
            attempt()
    own = make(b, Kind.NETWORK, name="net")
    assert b.resolve(Kind.NETWORK, "net")["id"] == own


def test_a_shared_network_does_not_displace_an_assumed_one_that_is_in_use(clouds):
    a, b, operator = clouds
    boot(b, networks=[{"uuid": "private"}])
    shared = make(a, Kind.NETWORK, name="private", shared=True)
    assert b.resolve(Kind.NETWORK, "private")["assumed"]
    assert operator.resolve(Kind.NETWORK, "private")["id"] == shared


def test_a_listed_thing_is_used_by_all_and_tells_of_no_user(clouds):
    a, b, operator = clouds
    listed = {kind: [{"name": "it"}] for kind in ("volume", "port")}
    listed["server_group"] = [{"name": "it", "policy": "anti-affinity"}]
    operator.initialise(replace(ONE_HOST, listed=listed), 0)
    mapped = [{"uuid": "it", "destination_type": "volume", "delete_on_termination": True}]
    hints = {"scheduler_hints": {"group": "it"}}
    server = boot(a, networks=[{"port": "it"}], block_device_mapping_v2=mapped, **hints)
    assert server not in str([b.search(Kind(kind), {}) for kind in listed])
    with pytest.raises(Conflict, match=r"attached to another project$"):
        boot(b, block_device_mapping_v2=mapped)
    with pytest.raises(HostRefused, match="anti-affinity"):
        boot(b, **hints)
    a.delete(Kind.SERVER, server)
    for attempt in (
        lambda: b.delete(Kind.VOLUME, "it"),
        lambda: b.act(Kind.VOLUME, "it", "os-extend", {"new_size": 9}),
        lambda: b.update(Kind.PORT, "it", {"name": "mine"}),
    ):
        with pytest.raises(CloudError, match="is the inventory's"):
            attempt()
    boot(b, networks=[{"port": "it"}], block_device_mapping_v2=mapped)


def test_hosts_hold_the_servers_of_every_project(clouds):
    a, b, operator = clouds
    servers = [boot(a), boot(b)]
    with pytest.raises(HostRefused):
        boot(b)
    assert [occupant.id for occupant in b.survey().occupants] == servers
    assert operator.fail_hosts(["h1"]) == servers
    assert "h1" not in str(a.resolve(Kind.SERVER, servers[0])["fault"])
    operator.delete(Kind.SERVER, servers[0])
    assert [one["id"] for one in operator.objects()] == servers[1:]


def test_a_pool_member_finds_only_its_own_projects_server_whoever_acts(clouds):
    a, b, operator = clouds
    at = {"networks": [{"uuid": "private", "fixed_ip": "10.0.0.5"}]}
    member = {"pool_id": "pool", "address": "10.0.0.5", "protocol_port": 80}
    boot(a, **at)
    own = make(a, Kind.POOL_MEMBER, **member)
    assert b.create(Kind.POOL_MEMBER, member, "token")["server_name"] is None
    boot(operator, name="operators", **at)
    assert operator.update(Kind.POOL_MEMBER, own, {})["server_name"] == SECRET
