"""The settings of nova.conf that decide which hosts take a server, and that no API shows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class NovaSettings:
    """Each has Nova's name for it, and is None where the operator has not stated it."""

    enabled_filters: tuple[str, ...] | None = None
    limit_tenants_to_placement_aggregate: bool | None = None
    placement_aggregate_required_for_tenants: bool | None = None
    enable_isolated_aggregate_filtering: bool | None = None
    query_placement_for_image_type_support: bool | None = None
    image_metadata_prefilter: bool | None = None
    cross_az_attach: bool | None = None
    default_schedule_zone: str | None = None

    def restricts(self, name: str) -> bool | None:
        """Whether this filter, or this setting, keeps servers off hosts."""
        if name not in READERS:
            return None if self.enabled_filters is None else name in self.enabled_filters
        stated = getattr(self, name)
        return None if stated is None else bool(stated) != (name == "cross_az_attach")


def setting_for(name: str) -> str:
    """What states whether this filter, or this setting, applies."""
    return name if name in READERS else "enabled_filters"


def read_flag(value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("it must be true or false")
    return str(value).lower() == "true"


def _read_filters(value: object) -> tuple[str, ...]:
    """A list, or the line of nova.conf. Operators have filters of their own, so any name goes."""
    names = value if isinstance(value, list) else str(value).replace(",", " ").split()
    if not all(isinstance(name, str) and re.fullmatch(r"[A-Z]\w+", name) for name in names):
        raise ValueError("it must list filters by name, such as ComputeFilter")
    return tuple(names)


def _read_zone(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("it must be a zone's name")
    return str(value)


READERS: Mapping[str, Callable[[object], Any]] = {
    "enabled_filters": _read_filters,
    "limit_tenants_to_placement_aggregate": read_flag,
    "placement_aggregate_required_for_tenants": read_flag,
    "enable_isolated_aggregate_filtering": read_flag,
    "query_placement_for_image_type_support": read_flag,
    "image_metadata_prefilter": read_flag,
    "cross_az_attach": read_flag,
    "default_schedule_zone": _read_zone,
}
"""How each setting is read from what a user wrote. They raise ValueError."""

EMBEDDED = NovaSettings(
    enabled_filters=("AggregateInstanceExtraSpecsFilter",),
    limit_tenants_to_placement_aggregate=False,
    placement_aggregate_required_for_tenants=False,
    enable_isolated_aggregate_filtering=False,
    query_placement_for_image_type_support=False,
    image_metadata_prefilter=False,
    cross_az_attach=True,
)
"""Those of an inventory that says nothing about them."""
