"""An inventory from a user's file: JSON, YAML, or hosts alone in CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from hotseat.diagnostics import InvalidInput, Location, Problems, did_you_mean
from hotseat.inventory.builtin import DEFAULT_FLAVORS
from hotseat.inventory.cells import TOPOLOGY_KEYS, read_topology
from hotseat.inventory.fields import Fields, describe
from hotseat.inventory.hosts import SIZES, Policy, read_host, read_pattern
from hotseat.inventory.invisibles import as_seen
from hotseat.inventory.listed import KINDS, read_listed
from hotseat.inventory.model import RESOURCES_SPEC, Aggregate, Flavor, Inventory
from hotseat.inventory.nova_settings import EMBEDDED, READERS, NovaSettings
from hotseat.inventory.servers import read_servers
from hotseat.inventory.table import is_table, locate_cell, read_table
from hotseat.placement.model import Host
from hotseat.placement.numa.model import Topology
from hotseat.template.document import decode, load_document
from hotseat.template.limits import FILE_BYTES
from hotseat.template.positions import locate

_KEYS = (
    "hosts",
    "flavors",
    "aggregates",
    "overcommit",
    "standby",
    "host_pattern",
    "quotas",
    "assume_unknown",
    "nova",
    "servers",
    *(f"{kind}s" for kind in KINDS),
)
_FLAVOR_KEYS = ("name", "id", *SIZES, "ephemeral_gb", "swap_mb", "extra_specs")
_QUOTAS = (
    "cores",
    "ram",
    "instances",
    "key_pairs",
    "server_groups",
    "server_group_members",
    "volumes",
    "gigabytes",
    "snapshots",
    "backups",
    "network",
    "subnet",
    "port",
    "router",
    "floatingip",
    "security_group",
    "security_group_rule",
    "loadbalancer",
    "listener",
    "pool",
    "member",
    "health_monitor",
)
_CLASS_QUOTA = re.compile(r"class:[A-Z][A-Z0-9_]*")
_UNLIMITED = -1


def read_inventory(data: bytes, file: str, problems: Problems) -> Inventory:
    """Raises InvalidInput with every mistake in the file. Warnings are left in `problems`."""
    text = as_seen(decode(data, file))
    return _read_faultless_json(text, file) or _inventory(_load(text, file, problems))


def read_hardware(data: bytes, file: str) -> dict[str, Topology]:
    """The cells of a real cloud's hosts, by name. Raises InvalidInput with every mistake."""
    cloud = _load(as_seen(decode(data, file)), file, Problems()).about("the hardware file")
    cloud.check_keys(["hosts"], required=["hosts"])
    found = {}
    for name, fields in cloud.entries("hosts", "host"):
        fields.check_keys(("name", *TOPOLOGY_KEYS), required=["cells"])
        if "cells" in fields and (topology := read_topology(fields)):
            found[name] = topology
    cloud.problems.raise_errors()
    return found


def _read_faultless_json(text: str, file: str) -> Inventory | None:
    """Finding positions takes most of a large file's time, and only mistakes need them."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(values := dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return values

    if not text.lstrip().startswith("{") or len(text) > FILE_BYTES or "\\ud" in text.lower():
        return None
    problems = Problems()
    try:
        document = json.loads(text, object_pairs_hook=without_repeats)
        inventory = _inventory(Fields(document, "", problems, lambda *_: Location(file)))
    except (ValueError, RecursionError, InvalidInput):
        return None
    return None if any(problems) else inventory


def _inventory(cloud: Fields) -> Inventory:
    cloud.check_keys(_KEYS, required=["hosts"])
    if cloud.values.get("hosts") in ([], {}):
        cloud.error("hosts", "it lists no hosts")

    policy, pattern = Policy().overridden_by(cloud), read_pattern(cloud)
    hosts: dict[str, Host] = {}
    traits: dict[str, frozenset[str]] = {}
    architectures: dict[str, str] = {}
    joined: defaultdict[str, set[str]] = defaultdict(set)
    for name, fields in cloud.entries("hosts", "host"):
        hosts[name] = read_host(name, fields, policy, pattern)
        if own_traits := fields.names("traits"):
            traits[name] = frozenset(own_traits)
        if architecture := fields.text("architecture"):
            architectures[name] = architecture
        for aggregate in fields.names("aggregates"):
            joined[aggregate].add(name)

    aggregates = _aggregates(cloud, hosts, joined)
    inventory = Inventory(
        hosts=tuple(hosts.values()),
        flavors=_flavors(cloud) if "flavors" in cloud else DEFAULT_FLAVORS,
        aggregates=aggregates,
        traits=traits,
        quotas=_quotas(cloud.section("quotas")),
        listed=read_listed(cloud),
        assumes_unknown=cloud.flag("assume_unknown", False),
        architectures=architectures,
        nova=_nova_settings(cloud.section("nova")) if "nova" in cloud else EMBEDDED,
    )
    inventory = replace(inventory, servers=read_servers(cloud, inventory))
    cloud.problems.raise_errors()
    return inventory


def _load(text: str, file: str, problems: Problems) -> Fields:
    suffix = PurePath(file).suffix.lower()
    if suffix in (".csv", ".tsv") or (suffix not in (".json", ".yaml", ".yml") and is_table(text)):
        return Fields(read_table(text, file, problems), "the inventory", problems, locate_cell)

    document = load_document(text, file, problems)
    problems.raise_errors()
    if not isinstance(document, Mapping):
        raise InvalidInput.because(
            f"an inventory is a map with the key 'hosts', and this is {describe(document)}",
            Location(file, 1, source=text),
        )

    def locate_in_file(container: Any, key: Any) -> Location:
        return locate(container, () if key is None else (key,), Location(file), key=True)

    return Fields(document, "the inventory", problems, locate_in_file)


def _aggregates(
    cloud: Fields, hosts: dict[str, Host], joined: dict[str, set[str]]
) -> tuple[Aggregate, ...]:
    """As in Nova, an aggregate's `availability_zone` puts its hosts in that zone, in `hosts`."""
    aggregates = []
    for name, fields in cloud.entries("aggregates", "aggregate"):
        fields.check_keys(("name", "hosts", "metadata"))
        metadata = fields.labels("metadata")
        zone = metadata.get("availability_zone")
        members = joined.pop(name, set()).union(fields.names("hosts"))
        if unknown := sorted(members - hosts.keys()):
            message = f"there is no host {', '.join(map(repr, unknown[:10]))}"
            fields.error("hosts", message, did_you_mean(unknown[0], hosts))
        for member in sorted(members & hosts.keys()) if zone else ():
            if hosts[member].zone not in (None, zone):
                message = f"host {member!r} cannot be in both {hosts[member].zone!r} and {zone!r}"
                fields.error("metadata", message)
            hosts[member] = replace(hosts[member], zone=zone)
        aggregates.append(Aggregate(name, frozenset(members), metadata))

    declared = [aggregate.name for aggregate in aggregates]
    for name, members in joined.items():
        if declared:
            message = f"host {min(members)!r} names the aggregate {name!r}, which is not listed"
            cloud.error("aggregates", message, did_you_mean(name, declared))
        # Where none is described, as in CSV, an aggregate's name is all that flavors can ask for.
        aggregates.append(Aggregate(name, frozenset(members), {name: "true"}))
    return tuple(aggregates)


def _flavors(cloud: Fields) -> dict[str, Flavor]:
    flavors: dict[str, Flavor] = {}
    by_id: dict[str, str] = {}
    for name, fields in cloud.entries("flavors", "flavor"):
        fields.check_keys(_FLAVOR_KEYS, required=SIZES)
        flavors[name] = flavor = Flavor(
            name,
            vcpus=fields.whole("vcpus", least=1) or 0,
            ram_mb=fields.whole("ram_mb", least=1) or 0,
            disk_gb=fields.whole("disk_gb") or 0,
            ephemeral_gb=fields.whole("ephemeral_gb") or 0,
            swap_mb=fields.whole("swap_mb") or 0,
            extra_specs=_extra_specs(fields),
            id=fields.text("id"),
        )
        if flavor.id and by_id.setdefault(flavor.id, name) != name:
            fields.error("id", f"flavor {by_id[flavor.id]!r} has the id {flavor.id!r} too")
    return flavors


def _extra_specs(flavor: Fields) -> dict[str, str]:
    specs = flavor.labels("extra_specs")
    for key, value in specs.items():
        if RESOURCES_SPEC.fullmatch(key) and not re.fullmatch(r"[0-9]{1,12}", value):
            flavor.section("extra_specs").expect(key, "a whole number, 0 or more")
        elif re.match(r"trait[\w-]*:", key) and value not in ("required", "forbidden"):
            flavor.section("extra_specs").expect(key, "required or forbidden")
    return specs


def _quotas(section: Fields) -> dict[str, int]:
    known = [*_QUOTAS, *(name for name in section.values if _CLASS_QUOTA.fullmatch(str(name)))]
    section.check_keys(known)
    limits = {name: section.whole(name, _UNLIMITED) for name in section.values if name in known}
    return {name: limit for name, limit in limits.items() if limit is not None and limit >= 0}


def _nova_settings(section: Fields) -> NovaSettings:
    section.check_keys(READERS)
    stated = {}
    for name in filter(section.__contains__, READERS):
        try:
            value = section.get(name) if name == "default_schedule_zone" else section.values[name]
            stated[name] = READERS[name](value)
        except ValueError as fault:
            section.error(name, f"{name} cannot be {describe(section.get(name))}: {fault}")
    return NovaSettings(**stated)
