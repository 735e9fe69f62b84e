"""IP addresses: reading them, and handing them out."""

from collections.abc import Collection
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeAlias

from hotseat.clouds.interface import CloudError, Conflict
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.ledger import Ledger

Block: TypeAlias = IPv4Network | IPv6Network

# Neutron picks at random, so it seldom takes an address that the same template names for another
# port. Starting well into the pool does as much, and gives the same addresses on every run.
_START = 137


@lru_cache(maxsize=1024)
def parse_address(text: str) -> IPv4Address | IPv6Address:
    try:
        return ip_address(str(text))
    except ValueError:
        raise CloudError(f"'{text}' is not an IP address") from None


@lru_cache(maxsize=1024)
def parse_block(text: str) -> Block:
    try:
        return ip_network(str(text), strict=False)
    except ValueError:
        raise CloudError(f"'{text}' is not a CIDR") from None


def holding(network_id: str, address: str) -> str:
    """The label that whoever holds this address links to."""
    return f"ip:{address} on {network_id}"


def is_held(ledger: Ledger, network: Body, address: str) -> bool:
    """An assumed network is each project's own; on any other, all projects' addresses count."""
    is_linked = ledger.is_linked if network.get("assumed") else ledger.is_linked_by_anyone
    return is_linked(holding(network["id"], address))


def pools_of(subnet: Body) -> list[tuple[int, int]]:
    return [
        (int(parse_address(pool["start"])), int(parse_address(pool["end"])))
        for pool in subnet["allocation_pools"]
    ]


def claim(ledger: Ledger, network: Body, text: str, besides: Collection[str] = ()) -> str:
    """The address in its usual spelling, if it is free. Linking to its label then takes it."""
    address = str(parse_address(text))
    if address in besides or is_held(ledger, network, address):
        raise Conflict(f"IP address {address} is already in use")
    return address


def allocate(ledger: Ledger, network: Body, subnet: Body, besides: Collection[str] = ()) -> str:
    """The next free address after the last one handed out, going round the subnet's pools."""
    pools = pools_of(subnet)
    size = sum(last - first + 1 for first, last in pools)
    spell = IPv4Address if subnet["ip_version"] == 4 else IPv6Address
    start = ledger.tally(subnet["id"]).get("handed out", 0)
    for turn in range(start, start + size):
        offset = (min(_START, size * 11 // 20) + turn) % size
        for first, last in pools:
            if offset <= last - first:
                break
            offset -= last - first + 1
        address = str(spell(first + offset))
        if address not in besides and not is_held(ledger, network, address):
            ledger.set_tally(subnet["id"], "handed out", turn + 1)
            return address
    raise Conflict(f"subnet {label(subnet)} has no free address")
