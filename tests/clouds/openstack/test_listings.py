"""What the scripted server assumes about listings, held against the real services."""

import pytest

from hotseat.clouds.interface import NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.service import NEUTRON, NOVA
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
