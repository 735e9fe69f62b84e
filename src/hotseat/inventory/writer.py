"""An inventory as plain data, in the format that the reader takes, and back again."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from hotseat.diagnostics import Location, Problems
from hotseat.inventory.cells import read_topology, topology_json, totals_of
from hotseat.inventory.fields import Fields
from hotseat.inventory.model import STANDARD_CLASSES, Aggregate, Flavor, Inventory, ListedServer
from hotseat.inventory.nova_settings import EMBEDDED, READERS, NovaSettings
from hotseat.placement.model import Host

_SIZES = tuple(STANDARD_CLASSES.values())


def to_json(inventory: Inventory) -> dict[str, Any]:
    """Overcommit and standby are written as the `capacity` that they result in."""
    return {
        "flavors": {name: _flavor_json(flavor) for name, flavor in inventory.flavors.items()},
        "hosts": [_host_json(host, inventory) for host in inventory.hosts],
        "aggregates": {
            aggregate.name: {"hosts": sorted(aggregate.hosts), "metadata": dict(aggregate.metadata)}
            for aggregate in inventory.aggregates
        },
        "quotas": dict(inventory.quotas),
        "assume_unknown": inventory.assumes_unknown,
        **({} if inventory.nova == EMBEDDED else {"nova": _nova_json(inventory.nova)}),
        **({"servers": list(map(_server_json, inventory.servers))} if inventory.servers else {}),
        **{f"{kind}s": list(map(dict, things)) for kind, things in inventory.listed.items()},
    }


def from_json(data: Mapping[str, Any]) -> Inventory:
    """The inverse of `to_json`. It checks nothing: a user's file goes through the reader."""
    rest = dict(data)
    hosts = rest.pop("hosts")
    return Inventory(
        hosts=tuple(map(_host, hosts)),
        flavors={name: Flavor(name, **fields) for name, fields in rest.pop("flavors").items()},
        aggregates=tuple(
            Aggregate(name, frozenset(fields["hosts"]), fields["metadata"])
            for name, fields in rest.pop("aggregates").items()
        ),
        traits={host["name"]: frozenset(host["traits"]) for host in hosts if "traits" in host},
        quotas=rest.pop("quotas"),
        assumes_unknown=rest.pop("assume_unknown"),
        architectures={h["name"]: h["architecture"] for h in hosts if "architecture" in h},
        nova=_nova(rest.pop("nova")) if "nova" in rest else EMBEDDED,
        servers=tuple(ListedServer(**fields) for fields in rest.pop("servers", ())),
        listed={key.removesuffix("s"): things for key, things in rest.items()},
    )


def _nova_json(nova: NovaSettings) -> dict[str, Any]:
    stated = ((name, value) for name, value in asdict(nova).items() if value is not None)
    return {name: list(value) if isinstance(value, tuple) else value for name, value in stated}


def _nova(stated: Mapping[str, Any]) -> NovaSettings:
    return NovaSettings(**{name: READERS[name](value) for name, value in stated.items()})


def _flavor_json(flavor: Flavor) -> dict[str, Any]:
    fields = asdict(flavor)
    del fields["name"]
    return {key: value for key, value in fields.items() if value or key in _SIZES}


def _server_json(server: ListedServer) -> dict[str, Any]:
    return {key: value for key, value in asdict(server).items() if value}


def _host_json(host: Host, inventory: Inventory) -> dict[str, Any]:
    total = {**host.total, **(totals_of(host.topology) if host.topology else {})}
    optional = {
        "rack": host.rack,
        "cluster": host.cluster,
        "zone": host.zone,
        "resources": {name: size for name, size in total.items() if name not in _SIZES},
        "capacity": {
            name: host.capacity.get(name, 0)
            for name, size in total.items()
            if host.capacity.get(name, 0) != size or host.topology
        },
        "used": dict(host.used),
        "architecture": inventory.architectures.get(host.name),
        "traits": sorted(inventory.traits.get(host.name, ())),
        "failed": host.failed,
        "disabled_reason": host.disabled_reason,
    }
    return {
        "name": host.name,
        **{name: total.get(name, 0) for name in _SIZES},
        **(topology_json(host.topology) if host.topology else {}),
        **{key: value for key, value in optional.items() if value},
        "enabled": host.enabled,
    }


def _host(fields: Mapping[str, Any]) -> Host:
    total = {name: fields[name] for name in _SIZES} | fields.get("resources", {})
    return Host(
        fields["name"],
        total,
        total | fields.get("capacity", {}),
        fields.get("used", {}),
        fields.get("rack"),
        fields.get("cluster"),
        fields.get("zone"),
        fields["enabled"],
        read_topology(Fields(fields, "", Problems(), lambda *_: Location(""))),
        fields.get("failed", False),
        fields.get("disabled_reason"),
    )
