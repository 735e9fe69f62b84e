"""The inventory that is used where none is given, on which any template can be rehearsed."""

from itertools import product

from hotseat.inventory.model import Flavor, Inventory
from hotseat.placement.model import Host

DEFAULT_FLAVORS = {
    flavor.name: flavor
    for flavor in (
        Flavor("m1.tiny", vcpus=1, ram_mb=512, disk_gb=1, id="1"),
        Flavor("m1.small", vcpus=1, ram_mb=2048, disk_gb=20, id="2"),
        Flavor("m1.medium", vcpus=2, ram_mb=4096, disk_gb=40, id="3"),
        Flavor("m1.large", vcpus=4, ram_mb=8192, disk_gb=80, id="4"),
        Flavor("m1.xlarge", vcpus=8, ram_mb=16384, disk_gb=160, id="5"),
    )
}
"""OpenStack's customary sizes, with their customary ids."""


def built_in() -> Inventory:
    """72 hosts in 9 racks. Each of the 3 clusters is a zone, and holds 6,144 of `m1.small`."""
    total = {"vcpus": 64, "ram_mb": 512 * 1024, "disk_gb": 8000}
    capacity = total | {"vcpus": 4 * total["vcpus"]}
    hosts = []
    for rack, slot in product(range(1, 10), range(1, 9)):
        cluster = (rack + 2) // 3
        hosts.append(
            Host(
                f"r{rack}h{slot}",
                total,
                capacity,
                rack=f"r{rack}",
                cluster=f"c{cluster}",
                zone=f"az{cluster}",
            )
        )
    return Inventory(tuple(hosts), DEFAULT_FLAVORS, assumes_unknown=True)
