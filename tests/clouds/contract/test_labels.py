import json
import uuid

import pytest

from hotseat.clouds.interface import Label, Labelled
from hotseat.clouds.kinds import LABELLED, Kind
from hotseat.clouds.local.cloud import LocalCloud
from support.openstack import reference_cloud

LONG = "Größe, 2/😀 a:b+c%41/" * 6


def new_label(address="web/0", part=""):
    name = f"Läden-{uuid.uuid4().hex}" * 6
    return Label(name, str(uuid.uuid4()), uuid.uuid4().hex, address, part)


def labels(cloud, kind, label):
    return {found.id: found.label for found in cloud.labelled(kind, label.stack_name)}


def change(tenant, verb, kind, thing, label):
    tenant.wait(lambda: getattr(tenant.cloud, verb)(kind, thing["id"], label) is None)


def make_one(tenant, kind, **spec):
    if kind is Kind.SERVER:
        return tenant.server(**spec)
    if kind is Kind.LOAD_BALANCER:
        spec["vip_subnet_id"] = tenant.subnet()["id"]
    return tenant.make(kind, **spec, **({"size": 1} if kind is Kind.VOLUME else {}))


@pytest.mark.parametrize("kind", [Kind.SERVER, Kind.NETWORK, Kind.VOLUME, Kind.LOAD_BALANCER])
def test_a_label_is_found_changed_and_removed_and_never_shows(cloud, tenant, kind):
    label = new_label(LONG, "port 1")
    thing = make_one(tenant, kind, label=label)
    assert cloud.labelled(kind, label.stack_name) == [Labelled(kind, thing["id"], label)]
    assert cloud.labelled(kind, label.stack_name.lower()) == []

    users = {"metadata": {"a": "1"}} if kind is Kind.VOLUME else {"tags": ["a"]}
    tenant.wait(lambda: cloud.update(kind, thing["id"], users))
    assert labels(cloud, kind, label) == {thing["id"]: label}
    for address in ("web", "Web"):
        change(tenant, "label", kind, thing, label._replace(address=address))
        assert labels(cloud, kind, label) == {thing["id"]: label._replace(address=address)}
    shown = tenant.read(kind, thing)
    assert users.items() <= shown.items()
    assert label.stack_id not in json.dumps([thing, shown])

    change(tenant, "unlabel", kind, thing, label._replace(stack_id=str(uuid.uuid4())))
    assert list(labels(cloud, kind, label)) == [thing["id"]]
    change(tenant, "unlabel", kind, thing, label)
    assert labels(cloud, kind, label) == {}
    assert users.items() <= tenant.read(kind, thing).items()


def test_every_other_kind_that_bears_a_label_is_found_by_it(cloud, tenant):
    label = new_label()

    def make(kind, **spec):
        return tenant.make(kind, label=label, **spec)["id"]

    subnet = tenant.subnet(label=label)
    port = tenant.port(subnet, label=label)
    make(Kind.ROUTER)
    make(Kind.SECURITY_GROUP, name=tenant.name())
    make(Kind.FLOATING_IP, floating_network_id=tenant.id_of(Kind.NETWORK, "public"))
    if not cloud.lacks(Kind.TRUNK):
        make(Kind.TRUNK, port_id=port["id"])
    balancer = tenant.make(Kind.LOAD_BALANCER, vip_subnet_id=subnet["id"])["id"]
    listener = make(Kind.LISTENER, loadbalancer_id=balancer, protocol="HTTP", protocol_port=80)
    pool = make(Kind.POOL, listener_id=listener, protocol="HTTP", lb_algorithm="ROUND_ROBIN")
    make(Kind.HEALTH_MONITOR, pool_id=pool, type="TCP", delay=5, timeout=1, max_retries=3)
    make(Kind.L7_POLICY, listener_id=listener, action="REJECT")

    moved = label._replace(address="moved")
    for kind, thing in tenant.made:
        if kind not in (Kind.NETWORK, Kind.LOAD_BALANCER):
            assert labels(cloud, kind, label) == {thing["id"]: label}
            change(tenant, "label", kind, thing, moved)
            assert labels(cloud, kind, label) == {thing["id"]: moved}
    tried = {kind for kind, _ in tenant.made} | {Kind.SERVER, Kind.VOLUME, Kind.TRUNK}
    assert tried == set(LABELLED)


def test_an_admin_finds_no_other_projects_objects(cloud, tenant):
    label, is_local = new_label(), cloud.name == "local"
    admin = cloud if is_local else reference_cloud("ref-admin")
    tenant.cloud = LocalCloud(cloud.folder, "demo") if is_local else cloud
    for kind in (Kind.SERVER, Kind.NETWORK, Kind.VOLUME, Kind.LOAD_BALANCER):
        make_one(tenant, kind, label=label)
        assert labels(tenant.cloud, kind, label)
        assert not labels(admin, kind, label)


@pytest.mark.parametrize("source", ["source_volid", "snapshot_id", "backup_id"])
def test_a_copy_of_a_volume_does_not_inherit_its_label(cloud, tenant, source):
    label = new_label()
    original = copied = tenant.make(Kind.VOLUME, label=label, size=1)
    if kind := {"snapshot_id": Kind.VOLUME_SNAPSHOT, "backup_id": Kind.VOLUME_BACKUP}.get(source):
        copied = tenant.make(kind, volume_id=original["id"])
    tenant.make(Kind.VOLUME, size=1, **{source: copied["id"]})
    assert list(labels(cloud, Kind.VOLUME, label)) == [original["id"]]
