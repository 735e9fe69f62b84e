"""One suite for both back ends. The embedded cloud is given the reference cloud's layout."""

import time
import uuid

import pytest

from hotseat.clouds.interface import Busy, CloudError, HostRefused
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.cloud import LocalCloud
from hotseat.inventory.builtin import DEFAULT_FLAVORS
from hotseat.inventory.model import Inventory
from hotseat.placement.model import Host
from support.openstack import reference_cloud

SIZE = {"vcpus": 16, "ram_mb": 32768, "disk_gb": 320}
REFERENCE = Inventory(
    [
        Host(f"r{rack}h{slot}", SIZE, SIZE, rack=f"r{rack}", zone="az2" if rack == 3 else "az1")
        for rack in (1, 2, 3)
        for slot in (1, 2)
    ],
    DEFAULT_FLAVORS,
    listed={
        "image": [{"name": "cirros"}],
        "network": [
            {"name": name, "external": external, "subnets": [{"name": f"{name}4", "cidr": cidr}]}
            for name, external, cidr in [
                ("private", False, "10.0.0.0/16"),
                ("public", True, "172.24.4.0/24"),
            ]
        ],
    },
)
SETTLED = {"ACTIVE", "DOWN", "ERROR", "available", "in-use", "attached", None}


class Tenant:
    """Uses a cloud as the engine would, and remembers what there is to clear away."""

    def __init__(self, cloud):
        self.cloud = cloud
        self.made = []

    def name(self):
        return f"contract-{uuid.uuid4().hex[:8]}"

    def id_of(self, kind, name):
        return self.cloud.resolve(kind, name)["id"]

    def read(self, kind, thing):
        return self.cloud.read(kind, [thing["id"]]).get(thing["id"])

    def wait(self, condition):
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            try:
                if result := condition():
                    return result
            except Busy:
                pass
            time.sleep(self.cloud.poll_seconds)
        raise TimeoutError

    def until(self, kind, thing, *statuses):
        def arrived():
            seen = self.read(kind, thing)
            idle = not seen.get("OS-EXT-STS:task_state")
            return idle and seen.get("status") in (statuses or SETTLED) and seen

        return self.wait(arrived)

    def make(self, kind, token=None, label=None, **spec):
        if reason := self.cloud.lacks(kind):
            pytest.skip(reason)
        token = token or uuid.uuid4().hex
        made = self.wait(lambda: self.cloud.create(kind, spec, token, label))
        self.made.append((kind, made))
        return self.until(kind, self.wait(lambda: self.cloud.settle(kind, spec, made)))

    def act(self, kind, thing, action, **arguments):
        self.wait(lambda: self.cloud.act(kind, thing["id"], action, arguments) is None)

    def delete(self, kind, thing):
        self.wait(lambda: self.cloud.delete(kind, thing["id"]) is None)
        self.wait(lambda: not self.read(kind, thing))

    def subnet(self, cidr="192.0.2.0/24", **more):
        network = self.make(Kind.NETWORK, name=self.name())
        return self.make(Kind.SUBNET, network_id=network["id"], cidr=cidr, ip_version=4, **more)

    def port(self, subnet, address=None, **more):
        if address:
            more["fixed_ips"] = [{"ip_address": address}]
        return self.make(Kind.PORT, network_id=subnet["network_id"], **more)

    def server(self, flavor="m1.tiny", **more):
        spec = {
            "name": self.name(),
            "flavorRef": self.id_of(Kind.FLAVOR, flavor),
            "imageRef": self.id_of(Kind.IMAGE, "cirros"),
            "networks": "none",
        }
        server = self.make(Kind.SERVER, **{k: v for k, v in (spec | more).items() if v})
        if server["status"] == "ERROR":
            message = server["fault"]["message"]
            raise (HostRefused if message.startswith("No valid host") else CloudError)(message)
        return server


@pytest.fixture(params=["local", pytest.param("openstack", marks=pytest.mark.system)])
def cloud(request, tmp_path):
    if request.param == "local":
        cloud = LocalCloud(tmp_path)
        cloud.initialise(REFERENCE, latency=0)
    else:
        cloud = reference_cloud()
    yield cloud
    cloud.close()


@pytest.fixture
def tenant(cloud):
    tenant = Tenant(cloud)
    yield tenant
    for kind, thing in reversed(tenant.made):
        tenant.delete(kind, thing)
