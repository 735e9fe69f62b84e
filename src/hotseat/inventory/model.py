"""A cloud's hosts and flavors, and what else it is known to hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hotseat.placement.model import Amounts, Host

STANDARD_CLASSES = {"VCPU": "vcpus", "MEMORY_MB": "ram_mb", "DISK_GB": "disk_gb"}
"""Placement's names for the three resource classes that every host has, and ours."""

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


@dataclass(frozen=True, slots=True)
class Aggregate:
    name: str
    hosts: frozenset[str]
    metadata: Mapping[str, str] = field(default_factory=dict)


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

    def flavor(self, name_or_id: str) -> Flavor | None:
        by_id = (flavor for flavor in self.flavors.values() if flavor.id == name_or_id)
        return self.flavors.get(name_or_id) or next(by_id, None)


def assumed_flavor(name: str) -> Flavor:
    """The size that an unknown flavor is rehearsed with."""
    return Flavor(name, vcpus=1, ram_mb=2048, disk_gb=20)
