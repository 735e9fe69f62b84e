"""The hosts of an inventory file: their size, their room, and where they stand."""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from hotseat.diagnostics import did_you_mean
from hotseat.inventory.cells import TOPOLOGY_KEYS, amounts_of, read_topology, totals_of
from hotseat.inventory.fields import LARGEST, Fields, is_text
from hotseat.inventory.model import STANDARD_CLASSES
from hotseat.placement.model import Amounts, Host
from hotseat.placement.numa.model import Topology

SIZES = tuple(STANDARD_CLASSES.values())
DOMAINS = ("rack", "cluster", "zone")
PER_CLASS = ("resources", "overcommit", "standby", "capacity", "used")
"""The keys of a host that hold a number for each resource class."""
HOST_KEYS = (
    "name",
    *DOMAINS,
    *SIZES,
    *PER_CLASS,
    "enabled",
    "disabled_reason",
    "failed",
    "architecture",
    "traits",
    "aggregates",
)

FURTHER_CLASS = re.compile(r"[A-Z][A-Z0-9_]*")

# pdk15r05c001 is node 001 in rack 05 of region pdk15. Rack numbers repeat between regions.
_VALET_PATTERN = r"(?i)^(?P<rack>[a-z]+\d+[a-z]?r\d+)[a-z]\d+"


@dataclass(frozen=True, slots=True)
class Policy:
    """How much of a host's size is handed out, by resource class."""

    overcommit: dict[str, Fraction] = field(default_factory=dict)
    standby: dict[str, Fraction] = field(default_factory=dict)

    def overridden_by(self, fields: Fields, total: Amounts | None = None) -> "Policy":
        """With a host's own keys, or, where there is no `total`, those of the whole cloud."""
        if "overcommit" not in fields and "standby" not in fields:
            return self
        return Policy(
            self.overcommit | _overcommit(fields, total), self.standby | _standby(fields, total)
        )

    def capacity(self, total: Amounts) -> dict[str, int]:
        capacity = dict(total)
        for name in total.keys() & (self.overcommit.keys() | self.standby.keys()):
            ratio = self.overcommit.get(name, 1)
            if name in self.standby:
                ratio *= 1 - self.standby[name]
            capacity[name] = total[name] * ratio.numerator // ratio.denominator
        return capacity


def read_pattern(cloud: Fields) -> re.Pattern[str] | None:
    """The pattern whose named groups read a host's rack, cluster and zone from its name."""
    text = cloud.text("host_pattern")
    if text is None:
        return None
    try:
        pattern = re.compile(_VALET_PATTERN if text.lower() == "valet" else text)
    except (re.error, OverflowError, RecursionError) as error:
        cloud.error("host_pattern", f"host_pattern is no regular expression: {error}")
        return None
    if not pattern.groupindex or not pattern.groupindex.keys() <= set(DOMAINS):
        cloud.error(
            "host_pattern",
            "host_pattern needs groups named rack, cluster or zone, and no others",
            r"such as '^(?P<rack>r\d+)-', or the word valet",
        )
        return None
    return pattern


def read_host(name: str, fields: Fields, cloud: Policy, pattern: re.Pattern[str] | None) -> Host:
    has_cells = "cells" in fields
    fields.check_keys((*HOST_KEYS, *TOPOLOGY_KEYS), required=["disk_gb"] if has_cells else SIZES)
    total = {size: fields.whole(size) or 0 for size in SIZES} | _further_classes(fields)
    if topology := read_topology(fields):
        for size, amount in totals_of(topology).items():
            if total.get(size) not in (None, 0, amount):
                fields.error(size, f"its cells have {amount} {size}, so leave that out")
            total[size] = amount
    policy = cloud.overridden_by(fields, total)
    if topology:
        policy, topology = _with_ratios(policy, topology, fields)
    capacity = policy.capacity(total)
    capacity |= _capacity(fields, total)
    if max(capacity.values()) > LARGEST:
        fields.error("overcommit", f"its capacity is more than {LARGEST:,}")

    match = pattern.search(name) if pattern else None
    from_name = match.groupdict() if match else {}
    if pattern and not match and any(level not in fields for level in pattern.groupindex):
        fields.error(
            "name",
            "its name does not match host_pattern",
            f"give it a {' and a '.join(pattern.groupindex)} of its own",
        )
    rack, cluster, zone = (fields.text(level) or from_name.get(level) or None for level in DOMAINS)
    used = _used(fields, total)
    if topology:
        used = used | {
            n: max(taken, used.get(n, 0)) for n, taken in amounts_of(topology.taken).items()
        }
    failed, reason = fields.flag("failed", False), fields.text("disabled_reason")
    enabled = fields.flag("enabled", True) and not failed
    if enabled and reason:
        fields.error("disabled_reason", "disabled_reason has no meaning without `enabled: false`")
    return Host(name, total, capacity, used, rack, cluster, zone, enabled, topology, failed, reason)


def _with_ratios(policy: Policy, topology: Topology, fields: Fields) -> tuple[Policy, Topology]:
    """A host's overcommit holds in each of its cells, and can be given in either way."""
    overcommit = {name: ratio for name, ratio in policy.overcommit.items() if name != "PCPU"}
    for key, name in (("cpu_ratio", "vcpus"), ("ram_ratio", "ram_mb")):
        if key in fields:
            overcommit[name] = Fraction(str(getattr(topology, key)))
    cpus, ram = (float(overcommit.get(name, 1)) for name in ("vcpus", "ram_mb"))
    return Policy(overcommit, policy.standby), topology._replace(cpu_ratio=cpus, ram_ratio=ram)


def _further_classes(host: Fields) -> dict[str, int]:
    if "resources" not in host:
        return {}
    section = host.section("resources", "{VGPU: 4}")
    sizes = {}
    for name in section.values:
        if own_key := STANDARD_CLASSES.get(name, name if name in SIZES else None):
            section.error(name, f"{name} belongs in the host's own key {own_key}")
        elif not FURTHER_CLASS.fullmatch(str(name)):
            section.error(name, f"{name!r} is no resource class", "write it as VGPU or CUSTOM_FPGA")
        else:
            sizes[name] = section.whole(name) or 0
    return sizes


def _capacity(host: Fields, total: Amounts) -> dict[str, int]:
    if "capacity" not in host:
        return {}
    section = host.section("capacity", "{vcpus: 2}")
    return {name: section.whole(name) or 0 for name in _classes(section, total)}


def _used(host: Fields, total: Amounts) -> dict[str, int]:
    """Whoever works it out as size less free room may get less than 0, and means that room."""
    if "used" not in host:
        return {}
    section = host.section("used", "{vcpus: 2}")
    used = {name: section.whole(name, -LARGEST) or 0 for name in _classes(section, total)}
    for name in (name for name, amount in used.items() if amount < 0):
        section.warn(name, f"{name} is negative, so more is free than the host's capacity")
    return used


def _overcommit(fields: Fields, total: Amounts | None) -> dict[str, Fraction]:
    section = fields.section("overcommit", "{vcpus: 4}")
    return {
        name: ratio
        for name in _classes(section, total)
        if (ratio := section.ratio(name, "a number above 0", lambda ratio: ratio > 0))
    }


def _standby(fields: Fields, total: Amounts | None) -> dict[str, Fraction]:
    def share(section: Fields, key: str) -> Fraction:
        wanted = "a share below 1, such as 0.1 or 10%"
        return section.ratio(key, wanted, lambda share: 0 <= share < 1) or Fraction(0)

    if is_text(fields.values.get("standby")):
        return dict.fromkeys(SIZES, share(fields, "standby"))
    section = fields.section("standby", "{ram_mb: 0.1}")
    return {name: share(section, name) for name in _classes(section, total)}


def _classes(section: Fields, total: Amounts | None) -> list[str]:
    """The keys that name a resource class: one that the host has, where there is a host."""
    known = []
    for name in section.values:
        is_further = bool(FURTHER_CLASS.fullmatch(str(name))) and name not in STANDARD_CLASSES
        if name in (total or SIZES) or (total is None and is_further):
            known.append(name)
        else:
            close = did_you_mean(STANDARD_CLASSES.get(name, name), total or SIZES)
            hint = section.spelling_hint(name, SIZES) or close
            message = f"unknown resource class {name!r}"
            section.error(name, message, hint or f"known: {', '.join(total or SIZES)}")
    return known
