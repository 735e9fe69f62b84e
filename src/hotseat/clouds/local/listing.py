"""Keeps the objects that an inventory lists in the ledger, beside those that stacks make."""

from collections.abc import Iterator

from hotseat.clouds.interface import Conflict
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.handlers import SERVED
from hotseat.clouds.local.ledger import Ledger
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import Profiler
from hotseat.inventory.servers import group_ids, needs_of
from hotseat.placement.numa.fit import Cells


def stock(ledger: Ledger, inventory: Inventory) -> None:
    """A listed thing without an id goes by its name, as it did while it was only assumed."""
    wanted: set[tuple[Kind, str]] = set()
    for kind, entry in _entries(inventory):
        entry.setdefault("id", entry["name"])
        old, *copies = ledger.everyones_with(kind, entry["id"]) or [{}]
        if old and any("_given" not in one for one in (old, *copies)):
            raise Conflict(f"the inventory lists {kind} {label(entry)}, which a stack has made")
        # Several projects may each have assumed it.
        for copy in copies:
            ledger.erase(kind, copy)
        # What calls have changed since, such as a port's device, outlasts a new inventory.
        body: Body = ledger.handler(kind).adopt(old | entry) | {"_given": True}
        body.pop("assumed", None)
        ledger.save(kind, body)
        wanted.add((kind, body["id"]))
    for kind in SERVED:
        for body in ledger.everyones(kind):
            if "_given" not in body or (kind, body["id"]) in wanted:
                continue
            if not ledger.is_linked_by_anyone(body["id"]) or ledger.estate.lists(kind):
                _withdraw(ledger, kind, body)


def _withdraw(ledger: Ledger, kind: Kind, body: Body) -> None:
    for user_kind in SERVED:
        users = ledger.everyones_referrers(user_kind, body["id"])
        if any("_given" not in user for user in users):
            raise Conflict(f"the new inventory lacks {kind} {label(body)}, which is in use")
    ledger.erase(kind, body)


def _entries(inventory: Inventory) -> Iterator[tuple[Kind, Body]]:
    for kind in Kind:
        for listed in inventory.listed.get(kind, ()):
            entry = dict(listed)
            subnets = entry.get("subnets", ()) if kind is Kind.NETWORK else ()
            yield kind, entry
            for subnet in subnets:
                yield Kind.SUBNET, {**subnet, "network_id": entry["id"]}
    groups = inventory.listed.get(Kind.SECURITY_GROUP)
    if groups is not None and all(group["name"] != "default" for group in groups):
        yield Kind.SECURITY_GROUP, {"name": "default"}
    yield from ((Kind.SERVER, body) for body in _servers(inventory))


def _servers(inventory: Inventory) -> Iterator[Body]:
    profiler = Profiler(inventory)
    groups = group_ids(inventory)
    cells = {host.name: Cells.of(host.topology) for host in inventory.hosts if host.topology}
    for server in inventory.servers:
        flavor, guest, demand = needs_of(server, inventory, profiler)
        claim = cells[server.host].land(guest) if guest and server.host in cells else None
        if claim:
            cells[server.host] = cells[server.host].after(claim)
        size = {"vcpus": flavor.vcpus, "ram": flavor.ram_mb, "disk": flavor.disk_gb}
        yield {
            "name": server.name,
            "tenant_id": server.project,
            "host": server.host,
            "status": server.status,
            "flavor": {"original_name": flavor.name, **size},
            "image": "",
            "_token": None,
            "_zone": server.zone or "",
            "_group": server.server_group and groups[server.server_group],
            "_on_volume": False,
            "_user_data": "",
            "_demand": demand,
            "_guest": guest,
            "_claim": claim,
        }
