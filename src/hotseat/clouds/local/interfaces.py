"""How servers are joined to networks."""

from collections.abc import Sequence
from typing import Any

from hotseat.clouds.interface import CloudError, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.ledger import Ledger

ASSUMED_NETWORK = "private"
"""Where a server with no `networks` goes, if the inventory lists none."""


def plug_all(
    ledger: Ledger, server: Body, networks: Sequence[Spec] | str | None, groups: Sequence[str]
) -> None:
    if networks is None or networks == "auto":
        networks = [{"uuid": network_id} for network_id in _default_networks(ledger)]
    if not isinstance(networks, str):
        for request in networks:
            _plug(ledger, server, request, groups)


def _plug(ledger: Ledger, server: Body, request: Spec, groups: Sequence[str]) -> None:
    """Attach the port that is named, or make one that lasts as long as it is attached."""
    server["_plugged"] = order = server.get("_plugged", 0) + 1
    owner = {"device_id": server["id"], "device_owner": "compute:nova", "_order": order}
    if request.get("port"):
        port = ledger.need(Kind.PORT, request["port"])
        if port["device_id"]:
            raise Conflict(f"port {label(port)} is in use by '{port['device_id']}'")
        ledger.save(Kind.PORT, port | owner)
        return
    spec: dict[str, Any] = {"network_id": request.get("uuid"), "_made_for_server": True, **owner}
    if request.get("fixed_ip"):
        spec["fixed_ips"] = [{"ip_address": request["fixed_ip"]}]
    if groups:
        spec["security_groups"] = list(groups)
    port = ledger.make(Kind.PORT, spec)
    if not port["fixed_ips"]:
        raise CloudError(f"network '{port['_network']}' needs a subnet for a server to boot on it")


def unplug(ledger: Ledger, port: Body) -> None:
    if port.get("_made_for_server"):
        ledger.delete(Kind.PORT, port["id"])
    else:
        ledger.save(Kind.PORT, port | {"device_id": "", "device_owner": ""})


def addresses_of(ledger: Ledger, server: Body) -> dict[str, list[dict[str, Any]]]:
    addresses: dict[str, list[dict[str, Any]]] = {}
    ports = ledger.referrers(Kind.PORT, server["id"])
    for port in sorted(ports, key=lambda port: port.get("_order", 0)):
        network = ledger.stored(Kind.NETWORK, port["network_id"])
        floating = ledger.referrers(Kind.FLOATING_IP, port["id"])
        held = [(fixed["ip_address"], "fixed") for fixed in port["fixed_ips"]]
        held += [(one["floating_ip_address"], "floating") for one in floating]
        for address, nature in held:
            addresses.setdefault(network["name"] if network else port["_network"], []).append(
                {
                    "addr": address,
                    "version": 6 if ":" in address else 4,
                    "OS-EXT-IPS:type": nature,
                    "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
                }
            )
    return addresses


def _default_networks(ledger: Ledger) -> list[str]:
    if not ledger.estate.lists(Kind.NETWORK):
        return [ASSUMED_NETWORK]
    inner = [body for body in ledger.all(Kind.NETWORK) if not body["router:external"]]
    usable = [body["id"] for body in ledger.nearest(inner)]
    if len(usable) > 1:
        raise Conflict(f"{len(usable)} networks are possible; name one in the server's `networks`")
    return usable
