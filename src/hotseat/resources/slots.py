"""The things in a cloud that can have only one holder, as the types of every service name them."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from hotseat.clouds.kinds import Kind
from hotseat.resources.holdings import ALL, Slot, Wildcard
from hotseat.template.values import UNKNOWN, Unknown, Value

ADDRESS = "the address {}"
"""On a network."""
MAC = "the MAC address {}"
"""On a network."""
SUBNET = "the range {}"
"""On a network."""
ROUTE_OUT = "a router to an external network"
"""On a network, for a block of its addresses."""
GATEWAY_ADDRESS = "a gateway address"
"""Of a subnet."""
GATEWAY = "an external gateway"
"""Of a router."""
INTERFACE = "a router interface for {}"
"""Of a router."""
PORT = "the port {of}"
"""Only one server, router or trunk can use it."""
PORT_ADDRESS = "the address of {of}"
"""Of a port."""
ROUTED_ADDRESS = "an address that a floating IP can lead to"
"""Of a port."""
FLOATING = "the floating address of {of}"
"""Of a port and an external network."""
TARGET = "the floating IP {of}"
VOLUME = "the volume {of}"
VOLUME_MODE = "the volume's {}"
"""What can change only while it is detached."""
RULE = "the same rule in {of}"
"""Of a security group."""
NAME = "the name {!r}"
"""Among the objects of a kind."""

ANY_IPV4, ANY_IPV6 = IPv4Network("0.0.0.0/0"), IPv6Network("::/0")


def address(network: Hashable, text: Value) -> Slot:
    return Slot(ADDRESS, network, text if isinstance(text, Wildcard) else _spelt(text))


def block(text: Value) -> Hashable:
    """An address counts as a block of one. What cannot be read is refused elsewhere."""
    return _block(text) if isinstance(text, str) else UNKNOWN


def mac(network: Hashable, text: Value) -> Slot:
    return Slot(MAC, network, text.lower().replace("-", ":") if isinstance(text, str) else UNKNOWN)


def unique_name(kind: Kind, name: Value) -> Slot:
    return Slot(NAME, kind, known(name))


def unique(kind: Kind, values: Sequence[Hashable]) -> Slot:
    """For these values of a kind's unique fields."""
    *others, last = values
    field = kind.spec.unique[-1]
    if kind.spec.unique == ("name",):
        return unique_name(kind, last)
    if field in kind.spec.references:
        return Slot(f"the one {kind.noun} of {{of}}", (last, kind))
    return Slot(f"a {kind.noun} with the {field} {{!r}}", (*others, kind), last)


def routed_address(port: Hashable, text: Value = None) -> Slot:
    return Slot(ROUTED_ADDRESS, port, _spelt(text) if text else ALL)


def floating(port: Hashable, external: Hashable, text: Value = None) -> Slot:
    return Slot(FLOATING, (port, external), _spelt(text) if text else ALL)


def volume_modes(volume: Hashable) -> tuple[Slot, ...]:
    return tuple(Slot(VOLUME_MODE.format(name), volume, ALL) for name in ("read_only", "backup_id"))


def as_needed(slot: Slot) -> Slot:
    """The same, worded for the one that needs it."""
    if slot.what in (ROUTED_ADDRESS, PORT_ADDRESS):
        return slot._replace(what=ADDRESS if isinstance(slot.value, str) else "an address")
    if slot.what != SUBNET:
        return slot
    if isinstance(slot.value, IPv4Network | IPv6Network):
        value = slot.value[0] if slot.value.num_addresses == 1 else slot.value
        return Slot("a subnet that has {}", slot.scope, value)
    return slot._replace(what="a subnet")


def known(value: Value) -> Hashable:
    """A scalar as a slot's value."""
    return value if isinstance(value, str | int | float | Unknown | None) else UNKNOWN


def _spelt(text: Value) -> Hashable:
    """One spelling for each address."""
    parsed = block(text)
    return str(parsed[0]) if isinstance(parsed, IPv4Network | IPv6Network) else UNKNOWN


@lru_cache(maxsize=4096)
def _block(text: str) -> Hashable:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return UNKNOWN
