"""The servers that an inventory lists, which no stack made."""

from collections.abc import Collection
from contextlib import suppress

from hotseat.diagnostics import did_you_mean
from hotseat.inventory.fields import Fields
from hotseat.inventory.guest import Unbootable, guest_of
from hotseat.inventory.matching import DEFAULT_ZONE
from hotseat.inventory.model import Flavor, Inventory, ListedServer
from hotseat.inventory.profile import Profiler
from hotseat.placement.model import Amounts
from hotseat.placement.numa.model import Guest

_KEYS = ("name", "host", "flavor", "resources", "project", "zone", "server_group", "status")


def read_servers(cloud: Fields, inventory: Inventory) -> tuple[ListedServer, ...]:
    hosts = {host.name for host in inventory.hosts}
    zones = {host.zone or DEFAULT_ZONE for host in inventory.hosts}
    groups = {group["name"] for group in inventory.listed.get("server_group", ())}
    servers = []
    for name, fields in cloud.entries("servers", "server"):
        fields.check_keys(_KEYS, required=["host"] if "resources" in fields else ["host", "flavor"])
        amounts = fields.section("resources", "{vcpus: 2, ram_mb: 4096}")
        resources = {str(key): amounts.whole(key) or 0 for key in amounts.values}
        servers.append(
            ListedServer(
                name,
                _one_of(fields, "host", hosts) or "",
                _one_of(fields, "flavor", inventory.flavors),
                resources or None,
                fields.text("project"),
                _one_of(fields, "zone", zones),
                _one_of(fields, "server_group", groups),
                (fields.text("status") or "ACTIVE").upper(),
            )
        )
    return tuple(servers)


def group_ids(inventory: Inventory) -> dict[str, str]:
    """By name. A group that is listed without an id goes by its name."""
    return {g["name"]: g.get("id", g["name"]) for g in inventory.listed.get("server_group", ())}


def needs_of(
    server: ListedServer, inventory: Inventory, profiler: Profiler
) -> tuple[Flavor, Guest | None, Amounts]:
    flavor, guest = inventory.flavors.get(server.flavor or "", Flavor("", 0, 0, 0)), None
    with suppress(Unbootable):  # It has booted, so its image gave what the flavor lacks.
        guest = guest_of(flavor, {})
    return (
        flavor,
        guest,
        server.resources or profiler.demand(flavor, guest, boots_from_volume=False),
    )


def _one_of(fields: Fields, key: str, known: Collection[str]) -> str | None:
    if (name := fields.text(key)) is not None and name not in known:
        fields.error(
            key, f"there is no {key.replace('_', ' ')} {name!r}", did_you_mean(name, known)
        )
    return name
