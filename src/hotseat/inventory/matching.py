"""Zones, and the operators with which an extra spec asks for a value."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from hotseat.inventory.model import Inventory

DEFAULT_ZONE = "nova"
"""Nova's name for the zone of hosts that were put in none."""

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


def hosts_in_zone(inventory: Inventory, zone: str) -> frozenset[str] | None:
    """None if there is no such zone."""
    hosts = frozenset(host.name for host in inventory.hosts if (host.zone or DEFAULT_ZONE) == zone)
    return hosts or None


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
