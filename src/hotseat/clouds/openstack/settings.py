"""What an operator can choose about one cloud, besides the credentials."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hotseat.clouds.interface import CloudError
from hotseat.inventory.nova_settings import READERS, NovaSettings, read_flag
from hotseat.placement.numa.model import Topology
from hotseat.template.limits import FILE_BYTES


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    region: str | None = None
    interface: str = "public"
    endpoints: Mapping[str, str] = field(default_factory=dict)
    """URLs that stand in for the catalogue's, by service type."""
    project_id: str | None = None
    """For an admin, the project to look at in place of the token's. Nothing can be made there."""
    key_owner: str | None = None
    """The user whose key pairs a bare name means, if not whoever is signed in."""
    timeout: float = 120.0
    pauses: tuple[float, ...] = (0.5, 1, 2, 4, 8)
    """Seconds before each further attempt at a call that is safe to repeat."""
    calls_at_once: int = 8
    poll_seconds: float = 1.0
    rack_key: str = "rack"
    cluster_key: str = "cluster"
    host_pattern: re.Pattern[str] | None = None
    """Its groups `rack` and `cluster` apply to hosts that no aggregate says this of."""
    hardware: Mapping[str, Topology] = field(default_factory=dict)
    relaxed_policy: bool = False
    """Members may make what by default only an admin may."""
    nova: NovaSettings = field(default_factory=NovaSettings)
    # These three are Nova's too. None means that nobody has stated them.
    allow_resize_to_same_host: bool | None = None
    max_instances_per_host: int | None = None
    unified_limits: bool | None = None

    def for_region(self, name: str, stated: "Settings | None") -> "Settings":
        """Addresses and hardware are this region's alone, unless they are `stated` otherwise."""
        other = stated or self
        endpoints = {
            api: url for api, url in other.endpoints.items() if url != self.endpoints.get(api)
        }
        hardware = {} if other.hardware == self.hardware else other.hardware
        return replace(other, region=name, endpoints=endpoints, hardware=hardware)

    def with_options(self, options: Mapping[str, Any]) -> "Settings":
        """These settings, changed by what a user wrote."""
        own: dict[str, Any] = {}
        of_nova: dict[str, Any] = {}
        for name, value in options.items():
            if name not in OPTIONS:
                raise CloudError(f"unknown setting {name!r}; there are {', '.join(OPTIONS)}")
            try:
                if name in READERS:
                    of_nova[name] = READERS[name](value)
                else:
                    own[name] = OPTIONS[name](str(value))
            except (ValueError, re.error) as error:
                raise CloudError(f"the setting {name} cannot be {value!r}: {error}") from None
        return replace(self, nova=replace(self.nova, **of_nova), **own)


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError("it must be above 0 and at most 3600")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 256:
        raise ValueError("it must be a whole number from 1 to 256")
    return int(text)


def _instances(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10**6:
        raise ValueError("it must be a whole number from 1 to 1,000,000")
    return int(text)


def _hardware(file: str) -> dict[str, Topology]:
    from hotseat.inventory.reader import read_hardware

    try:
        with Path(file).expanduser().open("rb") as stream:
            return read_hardware(stream.read(FILE_BYTES + 1), file)
    except OSError as error:
        raise ValueError(error.strerror) from None


def _host_pattern(text: str) -> re.Pattern[str]:
    pattern = re.compile(text)
    if not {"rack", "cluster"} & set(pattern.groupindex):
        raise ValueError("it needs a group (?P<rack>...) or (?P<cluster>...)")
    return pattern


OPTIONS: Mapping[str, Any] = {
    "calls_at_once": _count,
    "poll_seconds": _seconds,
    "rack_key": str,
    "cluster_key": str,
    "host_pattern": _host_pattern,
    "hardware": _hardware,
    "relaxed_policy": read_flag,
    **READERS,
    "allow_resize_to_same_host": read_flag,
    "max_instances_per_host": _instances,
    "unified_limits": read_flag,
}
"""The settings that a user may write, and how each is read."""
