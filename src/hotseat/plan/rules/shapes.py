"""Works out what a server asks of a host, from its flavor, image, volumes and ports."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from ipaddress import ip_address, ip_network

from hotseat.clouds.kinds import Kind
from hotseat.inventory.conditions import SEGMENT_AGGREGATE
from hotseat.inventory.guest import Unbootable, guest_of
from hotseat.inventory.listed import PHYSICAL_NETWORK
from hotseat.inventory.model import Flavor, Inventory
from hotseat.inventory.profile import Image, Profile, Profiler, asked_of_cells, unmodelled
from hotseat.placement.model import Amounts
from hotseat.placement.numa.model import Guest
from hotseat.plan.evaluate.lookups import StackLookups
from hotseat.plan.graph import Action
from hotseat.resources.cloud_resource import entries, is_set
from hotseat.resources.seating import SeatRequest
from hotseat.template.values import Value, is_known, select

_GB = 2**30
_UNUSABLE = ("deactivated", "killed", "deleted", "pending_delete", "queued")
_VNIC_TYPE = "binding:vnic_type"
_NEARNESS = "numa_affinity_policy"
_BY_VF = ("direct", "macvtap")
_PLAIN_VNICS = ("normal", "baremetal")
_POLICY = ("qos_policy_id", "qos_policy")
_MINIMA = (Kind.MINIMUM_BANDWIDTH_RULE, Kind.MINIMUM_PACKET_RATE_RULE)


@dataclass(frozen=True, slots=True)
class Shape:
    demand: Amounts
    """Empty where the flavor no longer exists."""
    profile: Profile
    unmodelled: tuple[tuple[str, str], ...] = ()
    """What no inventory can say, after who asks for it."""
    unchecked: tuple[tuple[str, str], ...] = ()
    """The same, for what the hosts' cells could say if they were known."""
    guest: Guest | None = None
    is_bare_metal: bool = False
    mismatch: tuple[str, str] | None = None
    """The property at fault, and why Nova refuses this flavor, image and volume together."""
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
        ports, port_needs = self._direct_ports(request)
        mismatch = _too_small(flavor, image, root if on_volume else None)
        try:
            guest = guest_of(flavor, image, ports)
        except Unbootable as fault:
            guest, mismatch = None, ("flavor", f"Nova refuses {flavor.name}: {fault}")
        demand = self._profiler.demand(flavor, guest, boots_from_volume=on_volume)
        profile = self._profiler.profile(
            flavor,
            image,
            self._project_id,
            boots_from_volume=on_volume,
            names_zone=bool(request.availability_zone),
            guest=guest,
        )
        if request.devices or self._is_routed:
            zones, segments = self._volume_zones(request), self._port_segments(request)
            profile = replace(profile, volume_zones=zones, segments=segments)
        askers = ((flavor.name, flavor.extra_specs), ("its image", image))
        needs = [(who, need) for who, asked in askers for need in unmodelled(asked)]
        unchecked = []
        if guest and not self._profiler.has_cells:
            unchecked = [(who, need) for who, asked in askers for need in asked_of_cells(asked)]
            unchecked += [
                ("a port", f"a VF on {network} ({_VNIC_TYPE}=direct)") for network, _ in ports
            ]
        status = image.get("status", "active")
        return Shape(
            demand,
            profile,
            (*needs, *(("a port", need) for need in port_needs)),
            tuple(unchecked),
            guest if self._profiler.has_cells else None,
            is_bare_metal=self._inventory.has_bare_metal and not demand["ram_mb"],
            mismatch=mismatch,
            unusable=f"the image is {status}" if status in _UNUSABLE else None,
        )

    def changes_cells(self, before: SeatRequest, after: SeatRequest, flavor: Flavor) -> bool:
        """Whether a rebuild would. Nova refuses that, since a rebuilt server keeps its claim."""
        images = [self._image(request, {}) for request in (before, after)]
        try:
            old, new = ((guest_of(flavor, i) or Guest())._replace(devices=()) for i in images)
        except Unbootable:
            return False
        return all(images) and old != new

    def _image(self, request: SeatRequest, root: Mapping[str, Value]) -> Image:
        """A volume remembers the properties of the image that it was made from."""
        find, volume = self._lookups.find, root.get("volume_id")
        if not request.boots_from_volume or is_set(root.get("image")):
            return self._image_named(root.get("image") or request.image)
        if snapshot := find(Kind.VOLUME_SNAPSHOT, root.get("snapshot_id")):
            volume = snapshot.get("volume_id")
        if remembered := self._field(Kind.VOLUME, volume, "volume_image_metadata"):
            return dict(remembered)
        planned = self._lookups.owner(volume, Kind.VOLUME)
        found = self._image_named(planned.planned.properties.get("image")) if planned else {}
        return {key: value for key, value in found.items() if key != "status"}

    def _image_named(self, reference: Value) -> Image:
        node = self._lookups.owner(reference, Kind.IMAGE)
        if node is None or node.planned.external or node.deferred:
            return self._lookups.find(Kind.IMAGE, reference) or {}
        standing = node.planned.shown if node.action is Action.KEEP else {}
        return standing or node.type.as_image(node.planned.properties)

    def _volume_zones(self, request: SeatRequest) -> tuple[str, ...]:
        volumes = (device.get("volume_id") for device in request.devices)
        zones = (self._field(Kind.VOLUME, volume, "availability_zone") for volume in volumes)
        return tuple(sorted({zone for zone in zones if zone and isinstance(zone, str)}))

    def _direct_ports(self, request: SeatRequest) -> tuple[list[tuple[str, str | None]], list[str]]:
        """The physical network and NUMA policy of each, and what other ports need of a host."""
        ports, needs = [], []
        for entry in request.interfaces:
            port, extra = entry.get("port"), entry.get("port_extra_properties")
            vnic = select(extra, [_VNIC_TYPE]) or self._field(Kind.PORT, port, _VNIC_TYPE)
            if vnic in _BY_VF and (network := self._physical_network(entry)):
                policy = select(extra, ("value_specs", _NEARNESS)) or self._field(
                    Kind.PORT, port, _NEARNESS
                )
                ports.append((network, policy if isinstance(policy, str) else None))
            elif vnic and isinstance(vnic, str) and vnic not in _PLAIN_VNICS:
                needs.append(f"a network device ({_VNIC_TYPE}={vnic})")
            if self._field(Kind.PORT, port, "resource_request") or self._is_guaranteed(entry):
                needs.append("guaranteed bandwidth")
        return ports, needs

    def _is_guaranteed(self, entry: Mapping[str, Value]) -> bool:
        """Whether the QoS policy of a port that is yet to be made sets a minimum."""
        policy = select(entry, ("port_extra_properties", "qos_policy")) or self._field(
            Kind.PORT, entry.get("port"), *_POLICY
        )
        policy = policy or self._field(Kind.NETWORK, self._network_of(entry), *_POLICY)
        if not is_set(policy):
            return False
        rules = entries((self._lookups.find(Kind.QOS_POLICY, policy) or {}).get("rules"))
        is_set_outside = any(str(rule.get("type")).startswith("minimum") for rule in rules)
        return is_set_outside or self._lookups.identity(Kind.QOS_POLICY, policy) in self._guarantors

    @cached_property
    def _guarantors(self) -> set[Hashable]:
        """The policies to which the stack itself adds a minimum."""
        rules = (node for node in self._lookups.nodes.values() if node.type.kind in _MINIMA)
        policies = (rule.planned.properties.get("policy") for rule in rules)
        return {self._lookups.identity(Kind.QOS_POLICY, policy) for policy in policies}

    def _network_of(self, entry: Mapping[str, Value]) -> Value:
        return (
            entry.get("network")
            or self._field(Kind.PORT, entry.get("port"), "network_id", "network")
            or self._field(Kind.SUBNET, entry.get("subnet"), "network_id", "network")
        )

    def _physical_network(self, entry: Mapping[str, Value]) -> str | None:
        network = self._network_of(entry)
        physical = self._field(Kind.NETWORK, network, PHYSICAL_NETWORK, "physical_network")
        return physical if isinstance(physical, str) else None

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
            segment = segment and self._lookups.identity(Kind.SEGMENT, segment)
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
        if shown and is_known(shown):
            return shown
        given = node.planned.properties
        return given.get(written or name) or select(given, ("value_specs", name))


def _too_small(
    flavor: Flavor, image: Image, root_volume: Mapping[str, Value] | None
) -> tuple[str, str] | None:
    def number(name: str) -> int:
        return int(image[name]) if str(image.get(name)).isdecimal() else 0

    if flavor.ram_mb < (needed := number("min_ram")):
        return (
            "image",
            f"the image needs {needed} MB of memory, and {flavor.name} has {flavor.ram_mb}",
        )
    if root_volume is None:
        needed = max(number("min_disk"), -(-number("size") // _GB))
        if 0 < flavor.disk_gb < needed:
            return (
                "image",
                f"the image needs {needed} GB of disk, and {flavor.name} has {flavor.disk_gb}",
            )
    elif isinstance(size := root_volume.get("volume_size"), int) and 0 < size < number("min_disk"):
        return (
            "image",
            f"the image needs {number('min_disk')} GB of disk, and the volume has {size}",
        )
    return None


def _holds(cidr: Value, address: Value) -> bool:
    with suppress(ValueError):
        return ip_address(str(address)) in ip_network(str(cidr), strict=False)
    return False
