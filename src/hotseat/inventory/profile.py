"""What a server's flavor, image and project ask of a host."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from hotseat.inventory.model import INSTANCES, Flavor, Inventory
from hotseat.placement.model import Amounts
from hotseat.placement.numa.model import CpuPolicy, Guest

Pairs: TypeAlias = tuple[tuple[str, str], ...]
Image: TypeAlias = Mapping[str, Any]
"""As Glance shows it, with its properties among its fields. Empty if it is not known."""

TENANT_KEY = "filter_tenant_id"
"""How the keys of aggregate metadata begin that name projects."""
DEVICE_TRAITS = {
    "hw_cdrom_bus": "COMPUTE_STORAGE_BUS_",
    "hw_disk_bus": "COMPUTE_STORAGE_BUS_",
    "hw_video_model": "COMPUTE_GRAPHICS_MODEL_",
    "hw_vif_model": "COMPUTE_NET_VIF_MODEL_",
    "hw_architecture": "HW_ARCH_",
    "hw_emulation_architecture": "COMPUTE_ARCH_",
}
"""For an image's property, how the trait begins of a host that can provide its value."""

_TRAIT_SPEC = re.compile(r"trait([\w-]*):(\w+)")
_OF_CELLS = {
    "hw:numa_": "a NUMA layout",
    "hw:mem_page_size": "a page size",
    "hw:cpu_policy": "pinned CPUs",
    "resources:PCPU": "pinned CPUs",
    "hw:cpu_thread_policy": "a CPU thread policy",
    "pci_passthrough:": "PCI devices",
}
_UNMODELLED = {
    "hw:mem_encryption": "encrypted memory",
    "hw:ephemeral_encryption": "encrypted disks",
    "hw:maxphysaddr_": "an address space of a certain size",
    "hw:virtio_packed_ring": "packed virtqueues",
    "hw:pmem": "persistent memory",
    "hw:tpm_": "a virtual TPM",
    "hw:firmware_stateless": "stateless firmware",
    "os:secure_boot": "secure boot",
    "accel:": "an accelerator",
    "capabilities:": "a hypervisor's capabilities",
}
_ASKS_NOTHING = frozenset({"", "0", "false", "no", "shared", "prefer", "optional", "disabled"})


@dataclass(frozen=True, slots=True)
class Profile:
    """All that Nova's scheduler reads of a server, but for its size, its zone and its hints.

    It holds only what could tell this cloud's hosts apart, so most servers have the same one.
    """

    extra_specs: Pairs = ()
    image: Pairs = ()
    flavor_name: str | None = None
    project_id: str | None = None
    default_zone: str | None = None
    volume_zones: tuple[str, ...] = ()
    segments: tuple[tuple[str, ...], ...] = ()
    """For each port on a routed network, the segments that can give it its address."""
    needs_cells: bool = False
    flavor_label: str = field(default="its flavor", compare=False)
    """What messages call the flavor, whose name may be a secret."""

    def traits(self) -> Iterator[tuple[str, str, bool]]:
        """The suffix of each trait's request group, the trait, and whether it is required."""
        for key, value in (*self.extra_specs, *self.image):
            if (spec := _TRAIT_SPEC.fullmatch(key)) and value in ("required", "forbidden"):
                yield spec[1], spec[2], value == "required"


class Profiler:
    def __init__(self, inventory: Inventory) -> None:
        self._nova = inventory.nova
        self._classes = {name for host in inventory.hosts for name in host.total}
        self.has_cells = any(host.topology for host in inventory.hosts)
        keys = {key for aggregate in inventory.aggregates for key in aggregate.metadata}
        self._names_flavors = "instance_type" in keys
        self._names_projects = any(key.startswith(TENANT_KEY) for key in keys)
        self._properties = {key for key in keys if key.startswith(("hw_", "os_", "img_"))}
        self._properties.update(DEVICE_TRAITS)

    def demand(self, flavor: Flavor, guest: Guest | None, *, boots_from_volume: bool) -> Amounts:
        """On a cloud that has no PCPU, Nova takes pinned CPUs from the shared ones."""
        demand = dict(flavor.demand(boots_from_volume=boots_from_volume))
        if guest and guest.cpus is not CpuPolicy.SHARED and "PCPU" in self._classes:
            pinned = sum(map(guest.pinned_in, range(len(guest.cells))))
            demand |= {"vcpus": sum(cell.shared for cell in guest.cells), "PCPU": pinned}
        return demand | {INSTANCES: 1} if INSTANCES in self._classes else demand

    def profile(
        self,
        flavor: Flavor,
        image: Image,
        project_id: str,
        *,
        boots_from_volume: bool,
        names_zone: bool,
        guest: Guest | None,
    ) -> Profile:
        properties = {
            key: str(value)
            for key, value in {"hw_architecture": image.get("architecture"), **image}.items()
            if value and (key in self._properties or (key[:6], value) == ("trait:", "required"))
        }
        if image.get("disk_format") and not boots_from_volume:
            properties["disk_format"] = str(image["disk_format"])
        tells_projects = self._names_projects or self._nova.placement_aggregate_required_for_tenants
        return Profile(
            tuple(sorted(flavor.extra_specs.items())),
            tuple(sorted(properties.items())),
            flavor.name if self._names_flavors else None,
            project_id if tells_projects else None,
            None if names_zone else self._nova.default_schedule_zone or None,
            needs_cells=self.has_cells and guest is not None,
            flavor_label=flavor.name if flavor.extra_specs else "its flavor",
        )


def unmodelled(asked: Mapping[str, Any]) -> list[str]:
    """What extra specs or an image ask that no inventory can say: `secure boot (KEY=required)`."""
    return _phrased(asked, _UNMODELLED)


def asked_of_cells(asked: Mapping[str, Any]) -> list[str]:
    """The same, for what only a host's cells can say."""
    return _phrased(asked, _OF_CELLS)


def _phrased(asked: Mapping[str, Any], phrases: Mapping[str, str]) -> list[str]:
    specs: defaultdict[str, list[str]] = defaultdict(list)
    for key, value in asked.items():
        as_spec = key.replace("_", ":", 1) if key.startswith(("hw_", "os_")) else key
        for prefix, phrase in phrases.items():
            if as_spec.startswith(prefix) and str(value).lower() not in _ASKS_NOTHING:
                specs[phrase].append(f"{key}={value}")
    return [f"{phrase} ({', '.join(written)})" for phrase, written in specs.items()]
