"""Works out what a server asks of a host, from its flavor, image, volumes and ports."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network

from hotseat.clouds.kinds import Kind
from hotseat.inventory.conditions import SEGMENT_AGGREGATE
from hotseat.inventory.model import Flavor, Inventory
from hotseat.inventory.profile import Image, Profile, Profiler, unmodelled
from hotseat.placement.model import Amounts
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.resources.cloud_resource import entries, is_set
from hotseat.resources.seating import SeatRequest
from hotseat.template.values import Value, is_known, select

_GB = 2**30
_UNUSABLE = ("deactivated", "killed", "deleted", "pending_delete", "queued")
_VNIC_TYPE = "binding:vnic_type"
_PLAIN_VNICS = ("normal", "baremetal")


@dataclass(frozen=True, slots=True)
class Shape:
    demand: Amounts
    """Empty where the flavor no longer exists."""
    profile: Profile
    unmodelled: tuple[tuple[str, str], ...] = ()
    """What no inventory can say, after who asks for it."""
    is_bare_metal: bool = False
    too_small: str | None = None
    """Why Nova refuses this image with this flavor or volume."""
    unusable: str | None = None
    """Why nothing can boot from the image."""


class Shapes:
    def __init__(self, lookups: StackLookups, inventory: Inventory, project_id: str) -> None:
        self._lookups, self._inventory, self._project_id = lookups, inventory, project_id
        self._profiler = Profiler(inventory)
        self._is_routed = any(a.name.startswith(SEGMENT_AGGREGATE) for a in inventory.aggregates)
        self._routed_subnets: dict[str, list[Mapping[str, Value]]] = {}

    def of(self, request: SeatRequest, flavor: Flavor) -> Shape:
        root = next((device for device in request.devices if device["boot_index"] == 0), {})
        image, on_volume = self._image(request, root), request.boots_from_volume
        demand = self._profiler.demand(flavor, image, boots_from_volume=on_volume)
        profile = self._profiler.profile(
            flavor,
            image,
            self._project_id,
            boots_from_volume=on_volume,
            names_zone=bool(request.availability_zone),
        )
        if request.devices or self._is_routed:
            zones, segments = self._volume_zones(request), self._port_segments(request)
            profile = replace(profile, volume_zones=zones, segments=segments)
        needs = [(flavor.name, need) for need in unmodelled(flavor.extra_specs)]
        needs += [("its image", need) for need in unmodelled(image)]
        needs += [("a port", need) for need in self._port_needs(request)]
        status = image.get("status", "active")
        return Shape(
            demand,
            profile,
            tuple(needs),
            is_bare_metal=self._inventory.has_bare_metal and not demand["ram_mb"],
            too_small=_too_small(flavor, image, root if on_volume else None),
            unusable=f"the image is {status}" if status in _UNUSABLE else None,
        )

    def _image(self, request: SeatRequest, root: Mapping[str, Value]) -> Image:
        """A volume remembers the properties of the image that it was made from."""
        find, volume = self._lookups.find, root.get("volume_id")
        if not request.boots_from_volume or is_set(root.get("image")):
            return find(Kind.IMAGE, root.get("image") or request.image) or {}
        if snapshot := find(Kind.VOLUME_SNAPSHOT, root.get("snapshot_id")):
            volume = snapshot.get("volume_id")
        if remembered := self._field(Kind.VOLUME, volume, "volume_image_metadata"):
            return dict(remembered)
        planned = self._lookups.owner(volume, Kind.VOLUME)
        found = find(Kind.IMAGE, planned.planned.properties.get("image")) if planned else None
        return {key: value for key, value in (found or {}).items() if key != "status"}

    def _volume_zones(self, request: SeatRequest) -> tuple[str, ...]:
        volumes = (device.get("volume_id") for device in request.devices)
        zones = (self._field(Kind.VOLUME, volume, "availability_zone") for volume in volumes)
        return tuple(sorted({zone for zone in zones if zone and isinstance(zone, str)}))

    def _port_needs(self, request: SeatRequest) -> Iterator[str]:
        for entry in request.interfaces:
            vnic = select(entry, ("port_extra_properties", _VNIC_TYPE))
            vnic = vnic or self._field(Kind.PORT, entry.get("port"), _VNIC_TYPE)
            if vnic and isinstance(vnic, str) and vnic not in _PLAIN_VNICS:
                yield f"a network device ({_VNIC_TYPE}={vnic})"
            if self._field(Kind.PORT, entry.get("port"), "resource_request"):
                yield "guaranteed bandwidth"

    def _port_segments(self, request: SeatRequest) -> tuple[tuple[str, ...], ...]:
        found = map(self._segments_of, request.interfaces) if self._is_routed else ()
        return tuple(segments for segments in found if segments)

    def _segments_of(self, entry: Mapping[str, Value]) -> tuple[str, ...]:
        """That of the subnet or the address that it names, and else all of its network's."""
        network, subnet, address = entry.get("network"), entry.get("subnet"), entry.get("fixed_ip")
        if is_set(port := entry.get("port")):
            network = self._field(Kind.PORT, port, "network_id", "network")
            fixed = next(iter(entries(self._field(Kind.PORT, port, "fixed_ips"))), {})
            subnet, address = fixed.get("subnet_id") or fixed.get("subnet"), fixed.get("ip_address")
        if is_set(subnet):
            segment = self._field(Kind.SUBNET, subnet, "segment_id", "segment")
            return (segment,) if segment and isinstance(segment, str) else ()
        if not (known := self._lookups.find(Kind.NETWORK, network)):
            return ()
        if known["id"] not in self._routed_subnets:
            subnets = self._lookups.catalog.search(Kind.SUBNET, {"network_id": known["id"]})
            subnets = subnets or entries(known.get("subnets"))
            self._routed_subnets[known["id"]] = [one for one in subnets if one.get("segment_id")]
        subnets_of_it = self._routed_subnets[known["id"]]
        holding = [one for one in subnets_of_it if _holds(one.get("cidr"), address)]
        return tuple(sorted({str(one["segment_id"]) for one in holding or subnets_of_it}))

    def _field(self, kind: Kind, reference: Value, name: str, written: str = "") -> Value:
        """Of an object that stands, or that the stack is to make with the property `written`."""
        node = self._lookups.owner(reference, kind)
        if node is None or node.planned.external:
            return (self._lookups.find(kind, reference) or {}).get(name)
        shown = select(node.planned.attributes, ("show", name))
        return shown if shown and is_known(shown) else node.planned.properties.get(written or name)


def _too_small(flavor: Flavor, image: Image, root_volume: Mapping[str, Value] | None) -> str | None:
    def number(name: str) -> int:
        return int(image[name]) if str(image.get(name)).isdecimal() else 0

    if flavor.ram_mb < (needed := number("min_ram")):
        return f"the image needs {needed} MB of memory, and {flavor.name} has {flavor.ram_mb}"
    if root_volume is None:
        needed = max(number("min_disk"), -(-number("size") // _GB))
        if 0 < flavor.disk_gb < needed:
            return f"the image needs {needed} GB of disk, and {flavor.name} has {flavor.disk_gb}"
    elif isinstance(size := root_volume.get("volume_size"), int) and 0 < size < number("min_disk"):
        return f"the image needs {number('min_disk')} GB of disk, and the volume has {size}"
    return None


def _holds(cidr: Value, address: Value) -> bool:
    with suppress(ValueError):
        return ip_address(str(address)) in ip_network(str(cidr), strict=False)
    return False
