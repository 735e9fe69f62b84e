"""What a server's image and ports ask of its host."""

from collections.abc import Iterator

from hotseat.clouds.interface import Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.ledger import Ledger
from hotseat.inventory.listed import PHYSICAL_NETWORK


def boot_image(ledger: Ledger, server: Body, spec: Spec | None = None) -> Body:
    """Also the one that its boot volume is made from, which `spec` tells. Empty if it has gone."""
    for device in (spec or {}).get("block_device_mapping_v2") or ():
        if device.get("boot_index") == 0 and (source := device.get("uuid")):
            volume = ledger.stored(Kind.VOLUME, source) or {}
            server["_volume_image"] = volume.get("imageRef") or source
    image_id = server["image"]["id"] if server["image"] else server.get("_volume_image")
    return (image_id and ledger.stored(Kind.IMAGE, image_id)) or {}


def direct_ports(ledger: Ledger, server: Body, spec: Spec | None) -> list[tuple[str, str | None]]:
    """The physical network and the NUMA policy of each: of a boot's `spec`, or as it stands."""
    found = []
    for port in _ports(ledger, server, spec):
        if port.get("binding:vnic_type") in ("direct", "macvtap"):
            network = ledger.stored(Kind.NETWORK, port["network_id"]) or {}
            if physical := network.get(PHYSICAL_NETWORK):
                found.append((physical, port.get("numa_affinity_policy")))
    return found


def _ports(ledger: Ledger, server: Body, spec: Spec | None) -> Iterator[Body]:
    if spec is None:
        yield from ledger.referrers(Kind.PORT, server["id"])
    elif ledger.estate.profiler.has_cells and isinstance(spec.get("networks"), list):
        yield from filter(
            None, (ledger.stored(Kind.PORT, n["port"]) for n in spec["networks"] if n.get("port"))
        )
