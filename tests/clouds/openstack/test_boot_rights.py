"""The service user boots nothing that Nova would refuse the member."""

import json

import pytest

from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind

BOOT = "POST /nova/v2.1/servers"
SPEC = {
    "name": "web",
    "host": "h1",
    "flavorRef": "1",
    "imageRef": "i1",
    "networks": [{"port": "p1"}],
}
ROOT = {"boot_index": 0, "destination_type": "volume", "source_type": "volume", "uuid": "v1"}


def image_with(**device):
    return {
        "block_device_mapping": json.dumps(
            [{"boot_index": 0, "destination_type": "volume"} | device]
        )
    }


VISIBLE = {
    "nova/v2.1/flavors/1": {"flavor": {"disk": 1}},
    "nova/v2.1/flavors/diskless": {"flavor": {"disk": 0}},
    "nova/v2.1/os-server-groups/g1": {"server_group": {"project_id": "demo"}},
    "nova/v2.1/os-server-groups/theirs": {"server_group": {"project_id": "other"}},
    "glance/v2/images/i1": {"id": "i1"},
    "glance/v2/images/own-snapshot": image_with(snapshot_id="s1"),
    "glance/v2/images/their-snapshot": image_with(snapshot_id="unseen"),
    "glance/v2/images/their-kernel": {"kernel_id": "unseen"},
    "cinder/v3/demo/volumes/v1": {"volume": {"id": "v1"}},
    "cinder/v3/demo/snapshots/s1": {"snapshot": {"volume_id": "v1"}},
    "cinder/v3/demo/types": {"volume_types": [{"id": "1", "name": "hdd"}]},
    "neutron/v2.0/networks": {"networks": [{"id": "n1"}]},
    "neutron/v2.0/networks/n1": {"network": {"id": "n1", "router:external": True, "shared": True}},
    "neutron/v2.0/networks/n2": {"network": {"id": "n2", "router:external": True}},
    "neutron/v2.0/ports/p1": {"port": {"network_id": "n1", "tenant_id": "demo"}},
    "neutron/v2.0/ports/outside": {"port": {"network_id": "n2", "tenant_id": "demo"}},
    "neutron/v2.0/ports/theirs": {"port": {"network_id": "n1", "tenant_id": "other"}},
}


@pytest.fixture
def cloud(remote):
    remote.on(BOOT, {"server": {"id": "s1"}})
    for where, body in VISIBLE.items():
        remote.on(f"GET /{where}", body)
    return remote.cloud(privileged=remote.session("operator"))


@pytest.mark.parametrize(
    ("asked", "why"),
    [
        ({"networks": [{"uuid": "n1"}]}, "only with ports that exist"),
        ({"networks": None}, "only with ports that exist"),
        ({"networks": [{"port": "outside"}]}, "external network n2"),
        ({"networks": [{"port": "theirs"}]}, "another project's"),
        ({"flavorRef": "diskless"}, "flavor with no disk"),
        ({"flavorRef": "unseen"}, "unseen"),
        ({"imageRef": "their-snapshot"}, "unseen"),
        ({"imageRef": "their-kernel"}, "unseen"),
        ({"security_groups": [{"name": "unseen"}]}, "unseen"),
        ({"scheduler_hints": {"group": "theirs"}}, "another project's"),
        ({"scheduler_hints": {"same_host": ["unseen"]}}, "unseen"),
        ({"block_device_mapping_v2": [ROOT | {"uuid": "unseen"}]}, "unseen"),
        ({"block_device_mapping_v2": [ROOT | {"volume_type": "unseen"}]}, "unseen"),
        ({"hypervisor_hostname": "h1"}, "with hypervisor_hostname"),
    ],
)
def test_what_a_member_may_not_do_is_refused(remote, cloud, asked, why):
    with pytest.raises(CloudError, match=why):
        cloud.create(Kind.SERVER, SPEC | asked, "t1")
    assert not remote.asked(BOOT)
    assert {sent.user for sent in remote.requests} == {"user"}


@pytest.mark.parametrize(
    "asked",
    [
        {"networks": "none", "scheduler_hints": {"group": "g1"}},
        {"flavorRef": "diskless", "imageRef": "own-snapshot"},
        {
            "flavorRef": "diskless",
            "imageRef": "",
            "block_device_mapping_v2": [ROOT | {"volume_type": "hdd"}],
        },
    ],
)
def test_what_a_member_may_do_is_booted(remote, cloud, asked):
    cloud.create(Kind.SERVER, SPEC | asked, "t1")
    assert [sent.user for sent in remote.asked(BOOT)] == ["operator"]


def test_without_a_service_user_nova_checks_all_and_makes_the_ports(remote, cloud):
    own = remote.cloud()
    own.create(Kind.SERVER, SPEC | {"networks": [{"uuid": "n1"}]}, "t1")
    assert [sent.line for sent in remote.requests] == ["GET /nova/v2.1/", BOOT]
    assert (own.lacks("ports-by-nova"), bool(cloud.lacks("ports-by-nova"))) == (None, True)
