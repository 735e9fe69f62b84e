"""What the scripted server assumes about listings, held against the real services."""

import secrets

import pytest

from hotseat.clouds.interface import NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.service import GLANCE, NEUTRON, NOVA
from support.openstack import reference_cloud

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def cloud():
    return reference_cloud()


@pytest.mark.parametrize(
    ("api", "where", "key", "query", "count"),
    [
        (NOVA, "/os-hypervisors/detail", "hypervisors", {"limit": 4}, 6),
        (NEUTRON, "/networks", "networks", {"limit": 1, "name": ["public", "private"]}, 2),
    ],
)
def test_small_pages_add_up_to_the_whole(cloud, api, where, key, query, count):
    ids = [item["id"] for item in cloud.account.service(api).pages(where, key, query)]
    assert len(ids) == len(set(ids)) == count


def test_glance_takes_a_name_with_a_colon(cloud):
    with pytest.raises(NotFound, match="there is no image"):
        cloud.resolve(Kind.IMAGE, "ubuntu:24.04")


def test_every_service_tells_a_member_its_quotas():
    quotas = reference_cloud("ref-demo").survey().inventory.quotas
    assert {"cores", "server_group_members", "port", "floatingip", "volumes"} <= quotas.keys()


def test_to_an_admin_a_name_means_only_what_their_project_can_use(cloud):
    other, name = reference_cloud("ref-other"), f"theirs-{secrets.token_hex(4)}"
    network = other.create(Kind.NETWORK, {"name": name}, name)["id"]
    try:
        spec = {"name": name, "network_id": network, "cidr": "10.9.0.0/24", "ip_version": 4}
        subnet = other.create(Kind.SUBNET, spec | {"enable_dhcp": False}, name)["id"]
        for kind, theirs in ((Kind.NETWORK, network), (Kind.SUBNET, subnet)):
            with pytest.raises(NotFound, match=f"only another project has .* use its id: {theirs}"):
                cloud.resolve(kind, name)
            assert cloud.resolve(kind, theirs)["name"] == name
    finally:
        other.delete(Kind.NETWORK, network)
    (shared,) = cloud.resolve(Kind.NETWORK, "private")["subnets"]
    assert cloud.resolve(Kind.SUBNET, cloud.resolve(Kind.SUBNET, shared)["name"])["id"] == shared


def test_to_an_admin_a_name_means_no_private_image_of_another_project(cloud):
    glance, name = reference_cloud("ref-other").account.service(GLANCE), secrets.token_hex(8)
    theirs = glance.call("POST", "/images", {"name": name, "visibility": "private"})["id"]
    try:
        with pytest.raises(NotFound):
            cloud.resolve(Kind.IMAGE, name)
        assert cloud.resolve(Kind.IMAGE, theirs)["name"] == name
    finally:
        glance.call("DELETE", f"/images/{theirs}")
