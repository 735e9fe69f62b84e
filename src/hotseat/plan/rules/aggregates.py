"""A stack's servers are built after its host aggregates, and so are placed as if those stood."""

from collections.abc import Iterable
from dataclasses import replace

from hotseat.clouds.kinds import Kind
from hotseat.inventory.matching import as_specs
from hotseat.inventory.model import Aggregate, Inventory
from hotseat.plan.graph import Node
from hotseat.template.values import is_known


def with_aggregates(inventory: Inventory, nodes: Iterable[Node]) -> Inventory:
    planned: dict[str, Aggregate] = {}
    zones: dict[str, str] = {}
    for node in nodes:
        given = node.planned.properties
        if node.type.kind is Kind.AGGREGATE and not node.planned.external and is_known(given):
            name, hosts = given.get("name") or node.address, frozenset(given.get("hosts") or ())
            planned[name] = Aggregate(name, hosts, as_specs(given.get("metadata") or {}))
            if zone := given.get("availability_zone"):
                zones |= dict.fromkeys(hosts, zone)
    if not planned:
        return inventory
    return replace(
        inventory,
        hosts=[replace(host, zone=zones.get(host.name, host.zone)) for host in inventory.hosts],
        aggregates=[*(a for a in inventory.aggregates if a.name not in planned), *planned.values()],
    )
