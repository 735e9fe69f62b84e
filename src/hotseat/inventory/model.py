"""A cloud's hosts and flavors, and what else it is known to hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hotseat.inventory.nova_settings import EMBEDDED, NovaSettings
from hotseat.placement.model import Amounts, Host, Pool

STANDARD_CLASSES = {"VCPU": "vcpus", "MEMORY_MB": "ram_mb", "DISK_GB": "disk_gb"}
"""Placement's names for the three resource classes that every host has, and ours."""
PLACEMENT_NAMES = {ours: theirs for theirs, ours in STANDARD_CLASSES.items()}

INSTANCES = "INSTANCES"
"""Where hosts have this class, each server takes one: Nova's `max_instances_per_host`."""

RESOURCES_SPEC = re.compile(r"resources([\w-]*):(\w+)")
"""An extra spec that asks for a resource class. The suffix names one of several request groups."""


@dataclass(frozen=True, slots=True)
class Flavor:
    name: str
    vcpus: int
    ram_mb: int
    disk_gb: int
    ephemeral_gb: int = 0
    swap_mb: int = 0
    extra_specs: Mapping[str, str] = field(default_factory=dict)
    id: str | None = None

    def demand(self, *, boots_from_volume: bool = False) -> Amounts:
        """What one server takes from its host."""
        root = 0 if boots_from_volume else self.disk_gb
        disk = root + self.ephemeral_gb + -(-self.swap_mb // 1024)
        demand = {"vcpus": self.vcpus, "ram_mb": self.ram_mb, "disk_gb": disk}
        asked: dict[str, int] = {}
        for key, value in self.extra_specs.items():
            if (spec := RESOURCES_SPEC.fullmatch(key)) and value.isdecimal():
                name = STANDARD_CLASSES.get(spec[2], spec[2])
                asked[name] = asked.get(name, 0) + int(value)
        # As in Nova: a spec replaces the flavor's own size, and pinned CPUs replace shared ones.
        if asked.get("PCPU"):
            demand["vcpus"] = 0
        return demand | asked

    def quota(self, *, boots_from_volume: bool) -> Amounts:
        """What one server counts for: in Nova's own quotas, and by class in unified limits."""
        demand = dict(self.demand(boots_from_volume=boots_from_volume))
        if self.extra_specs.get("hw:cpu_policy") in ("dedicated", "mixed"):
            demand["vcpus"] = 0  # How many count as shared depends on the cloud.
        by_class = {f"class:{PLACEMENT_NAMES.get(name, name)}": n for name, n in demand.items()}
        return {"cores": self.vcpus, "ram": self.ram_mb, **by_class}


@dataclass(frozen=True, slots=True)
class Aggregate:
    name: str
    hosts: frozenset[str]
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ListedServer:
    """One that an inventory lists. It counts on top of its host's `used`."""

    name: str
    host: str
    flavor: str | None = None
    resources: Amounts | None = None
    """What it takes, where that is not what its flavor asks for."""
    project: str | None = None
    zone: str | None = None
    """The one that was named at its boot, which binds it."""
    server_group: str | None = None
    status: str = "ACTIVE"


@dataclass(frozen=True, slots=True)
class Inventory:
    hosts: Sequence[Host]
    flavors: Mapping[str, Flavor]
    aggregates: Sequence[Aggregate] = ()
    traits: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By host name."""
    quotas: Mapping[str, int] = field(default_factory=dict)
    """By OpenStack's names: `cores`, `ram`, `instances`, `volumes`, `gigabytes`, `port`."""
    listed: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    """Other things by kind (`image`, `network`), each with at least a name.

    Of a kind that is listed, nothing else exists. Of any other kind, everything is assumed to.
    """
    assumes_unknown: bool = False
    """Whether unknown flavors and zones are assumed too, so any template can be rehearsed."""
    architectures: Mapping[str, str] = field(default_factory=dict)
    """By host name, where it is known."""
    nova: NovaSettings = EMBEDDED
    servers: Sequence[ListedServer] = ()

    # Only the survey of a real cloud has the rest.

    devices: Mapping[str, Mapping[str, Sequence[int]]] = field(default_factory=dict)
    """By host and resource class, what is free on each provider other than the host itself."""
    pools: Sequence[Pool] = ()
    has_bare_metal: bool = False
    hides_cells: bool = False
    """Whether a host without a topology may have cells all the same."""
    misdescribed: Sequence[str] = ()
    """The hosts of the hardware file that the cloud lacks, or has with other CPUs."""
    unreachable: frozenset[str] = frozenset()
    """The hosts of cells that are down. Nothing is known of their servers."""
    unidentified: int = 0
    """How many hosts that may take servers are left out, since Nova did not say which they are."""

    def flavor(self, name_or_id: str) -> Flavor | None:
        by_id = (flavor for flavor in self.flavors.values() if flavor.id == name_or_id)
        return self.flavors.get(name_or_id) or next(by_id, None)


def assumed_flavor(name: str) -> Flavor:
    """The size that an unknown flavor is rehearsed with."""
    return Flavor(name, vcpus=1, ram_mb=2048, disk_gb=20)
