"""Which hosts a zone or a flavor allows, as Nova's scheduler decides it."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hotseat.inventory.model import Flavor, Inventory

DEFAULT_ZONE = "nova"
"""Nova's name for the zone of hosts that were put in none."""

_AGGREGATE_SCOPE = "aggregate_instance_extra_specs:"
# Nova gives these a meaning of their own, although they have no scope.
_UNSCOPED_SETTINGS = frozenset({"group_policy", "hide_hypervisor_id"})
_TRAIT_SPEC = re.compile(r"trait[\w-]*:(\w+)")

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
}
_NUMERIC = _COMPARISONS | {"=": operator.ge}
_TEXTUAL = {
    f"s{sign}": compare
    for sign, compare in (_COMPARISONS | {"<": operator.lt, ">": operator.gt}).items()
}

_UNMODELLED = {
    "hw:numa_": "a NUMA layout",
    "hw:mem_page_size": "huge pages",
    "hw:cpu_policy": "pinned CPUs",
    "hw:cpu_dedicated_mask": "pinned CPUs",
    "hw:cpu_thread_policy": "a CPU thread policy",
    "hw:cpu_realtime": "real-time CPUs",
    "hw:emulator_threads_policy": "CPUs for emulator threads",
    "hw:pci_numa_affinity_policy": "PCI devices near its NUMA node",
    "hw:mem_encryption": "encrypted memory",
    "hw:pmem": "persistent memory",
    "hw:tpm_": "a virtual TPM",
    "pci_passthrough:": "PCI devices",
    "accel:": "an accelerator",
    "capabilities:": "a hypervisor's capabilities",
}
_ASKS_NOTHING = frozenset({"", "false", "no", "shared", "prefer", "small", "any"})


def hosts_in_zone(inventory: Inventory, zone: str) -> frozenset[str] | None:
    """None if there is no such zone."""
    hosts = frozenset(host.name for host in inventory.hosts if (host.zone or DEFAULT_ZONE) == zone)
    return hosts or None


def hosts_for_flavor(inventory: Inventory, flavor: Flavor) -> frozenset[str] | None:
    """The hosts that meet the flavor's `extra_specs`; None if it is content with any."""
    allowed = list(_hosts_by_spec(inventory, flavor))
    return frozenset(set.intersection(*allowed)) if allowed else None


def unmodelled(flavor: Flavor) -> list[str]:
    """What the flavor asks of a host that an inventory cannot say: `huge pages (hw:...=1GB)`."""
    specs: defaultdict[str, list[str]] = defaultdict(list)
    for key, value in flavor.extra_specs.items():
        for prefix, phrase in _UNMODELLED.items():
            if key.startswith(prefix) and value.lower() not in _ASKS_NOTHING:
                specs[phrase].append(f"{key}={value}")
    return [f"{phrase} ({', '.join(asked)})" for phrase, asked in specs.items()]


def as_specs(given: Mapping[Any, Any]) -> dict[str, str]:
    """Extra specs or metadata as Nova holds them: text, with YAML's `true` as it was written."""
    return {
        str(key): str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in given.items()
    }


def satisfies(value: str, requirement: str) -> bool:
    """Whether a metadata value meets an extra spec such as `>= 4` or `<or> ssd <or> nvme`."""
    sign, *operands = requirement.split() or [""]
    if sign == "<or>":
        return value in operands[::2]
    if sign == "<all-in>":
        return bool(operands) and all(word in value for word in operands)
    if sign == "<in>":
        return bool(operands) and operands[0] in value
    if sign in _TEXTUAL:
        return bool(operands) and _TEXTUAL[sign](value, operands[0])
    if sign in _NUMERIC:
        try:
            return bool(operands) and _NUMERIC[sign](float(value), float(operands[0]))
        except ValueError:
            return False
    return value == requirement


def _hosts_by_spec(inventory: Inventory, flavor: Flavor) -> Iterator[set[str]]:
    for key, requirement in flavor.extra_specs.items():
        if trait := _TRAIT_SPEC.fullmatch(key):
            yield {
                host.name
                for host in inventory.hosts
                if (trait[1] in inventory.traits.get(host.name, ())) == (requirement != "forbidden")
            }
        elif key.startswith(_AGGREGATE_SCOPE) or not (":" in key or key in _UNSCOPED_SETTINGS):
            yield _hosts_with(inventory, key.removeprefix(_AGGREGATE_SCOPE), requirement)


def _hosts_with(inventory: Inventory, key: str, requirement: str) -> set[str]:
    # An aggregate may list several values for a key, and any one of them will do.
    return {
        host
        for aggregate in inventory.aggregates
        if key in aggregate.metadata
        and any(satisfies(one.strip(), requirement) for one in aggregate.metadata[key].split(","))
        for host in aggregate.hosts
    }
