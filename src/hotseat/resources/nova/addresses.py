"""A server's address attributes: `addresses`, `networks` and `first_address`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.neutron.ports import surroundings
from hotseat.resources.step import Step

Addresses: TypeAlias = dict[str, list[dict[str, Any]]]
"""By network, as Nova lists them."""

_MAC = "OS-EXT-IPS-MAC:mac_addr"
_NATURE = "OS-EXT-IPS:type"


def summarised(addresses: Addresses) -> dict[str, Any]:
    networks = {key: [one["addr"] for one in listed] for key, listed in addresses.items()}
    first = next((listed[0] for listed in networks.values() if listed), "")
    return {"addresses": addresses, "networks": networks, "first_address": first}


def fixed_addresses(addresses: Addresses) -> Iterator[tuple[str, str]]:
    """Each with its network."""
    for network, listed in addresses.items():
        yield from ((network, one["addr"]) for one in listed if one.get(_NATURE) != "floating")


def own_addresses(addresses: Addresses) -> list[tuple[str, str, str]]:
    """Of a record: each fixed address, after its port and its network's id."""
    listed = (one for own in addresses.values() for one in own if one.get(_NATURE) != "floating")
    return list(
        {(one["port"], one["network"]["id"], one["addr"]): None for one in listed if "port" in one}
    )


def renewed(recorded: Addresses, current: Addresses) -> Addresses:
    """The interfaces that were recorded, in their order, with the addresses that they now have."""
    by_mac = defaultdict(list)
    for listed in current.values():
        for one in listed:
            by_mac[one.get(_MAC)].append(one)
    addresses: Addresses = {}
    for key, listed in recorded.items():
        addresses[key] = []
        for mac in dict.fromkeys(one[_MAC] for one in listed):
            before = [one for one in listed if one[_MAC] == mac]
            addresses[key] += [before[0] | one for one in by_mac[mac]] or before
    return addresses


async def address_attributes(step: Step, ports: Sequence[CloudObject]) -> dict[str, Any]:
    """From the ports, since Nova's own list of addresses lags behind a change.

    As in Heat, each network is there twice: by its name and by its id.
    """
    pointed: dict[str, list[str]] = {}
    for floating_id, port_id in step.record.data.get("floating", ()):
        if floating := await step.read(Kind.FLOATING_IP, floating_id):
            pointed.setdefault(port_id, []).append(floating["floating_ip_address"])
    addresses: Addresses = {}
    for port in ports:
        around = await surroundings(step, port)
        held = [(fixed["ip_address"], "fixed") for fixed in port["fixed_ips"]]
        held += [(address, "floating") for address in pointed.get(port["id"], ())]
        described = [
            {
                "addr": address,
                "version": 6 if ":" in address else 4,
                _NATURE: nature,
                _MAC: port["mac_address"],
                "port": port["id"],
                **around,
            }
            for address, nature in held
        ]
        for key in dict.fromkeys(filter(None, (around["network"].get("name"), port["network_id"]))):
            addresses.setdefault(key, []).extend(described)
    return summarised(addresses)
