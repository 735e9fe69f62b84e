"""A port's fixed addresses: what they hold and need, and how they are given up and taken again."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from ipaddress import ip_address
from typing import Any

from hotseat.clouds.interface import CloudObject, Conflict
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups
from hotseat.resources.cloud_resource import is_set
from hotseat.resources.holdings import ALL, FREE, Holding, Provision, Slot, itself
from hotseat.resources.step import Step
from hotseat.template.values import UNKNOWN, Unknown, Value, select

Request = dict[str, Any]
"""One of a port's `fixed_ips`, as Neutron spells it."""


def subnet_facts(lookups: Lookups, subnet: Value) -> tuple[Hashable, Hashable]:
    """Its network and its block."""
    if record := lookups.lookup(lookups.identity(Kind.SUBNET, subnet)):
        shown = record.shown
        network = shown.get("network_id") or record.properties.get("network", UNKNOWN)
        cidr = shown.get("cidr") or record.properties.get("cidr")
        return lookups.identity(Kind.NETWORK, network), slots.block(cidr)
    found = lookups.find(Kind.SUBNET, subnet) or {}
    if found.get("assumed") or "network_id" not in found:
        return ("the network of", subnet), slots.ANY_IPV4
    return found["network_id"], slots.block(found.get("cidr"))


def address_holdings(
    properties: tuple[str, ...],
    port: Hashable,
    network: Hashable,
    requests: Sequence[Value],
    lookups: Lookups,
    *,
    can_release: bool = True,
) -> Iterator[Holding]:
    """Each request may give an `ip_address` or a `subnet`. With neither, the cloud chooses."""
    for request in requests:
        text, subnet = select(request, ["ip_address"]), select(request, ["subnet"])
        if is_set(text):
            blocks = [slots.block(text)]
        elif is_set(subnet):
            blocks = [subnet_facts(lookups, subnet)[1]]
        else:
            blocks = [slots.ANY_IPV4, slots.ANY_IPV6]
        for block in blocks:
            slot = slots.address(network, text if is_set(text) else FREE)
            value = slot.value if isinstance(slot.value, str) else ALL
            route = Slot(slots.ROUTE_OUT, network, block)
            provisions = [Provision(Slot(slots.PORT_ADDRESS, port, value))]
            if getattr(block, "version", 4) == 4:
                provisions.append(Provision(Slot(slots.ROUTED_ADDRESS, port, value), (route,)))
            needs = (Slot(slots.SUBNET, network, block),)
            yield Holding(properties, slot, needs, tuple(provisions), can_release)


def requests_in(fixed_ips: Value) -> list[Value]:
    """A template's `fixed_ips`, for `address_holdings`."""
    if isinstance(fixed_ips, Unknown):
        return [UNKNOWN]
    return [one for one in fixed_ips or () if not isinstance(one, dict) or any(one.values())] or [
        {}
    ]


async def let_go(step: Step, port: CloudObject, holdings: Sequence[Holding]) -> None:
    """Take these addresses and security groups off a port."""
    needed = {need for holding in holdings if not holding.slot for need in holding.needs}
    kept = {
        "fixed_ips": remaining_addresses(port, holdings),
        "security_groups": [one for one in port["security_groups"] if itself(one) not in needed],
    }
    if changes := {name: value for name, value in kept.items() if value != port[name]}:
        await step.update(Kind.PORT, port["id"], changes)


def remaining_addresses(port: CloudObject, holdings: Sequence[Holding]) -> list[Request]:
    held, network = {holding.slot for holding in holdings}, port["network_id"]
    return [f for f in port["fixed_ips"] if slots.address(network, f["ip_address"]) not in held]


async def give_addresses(
    step: Step, port: CloudObject, requests: Sequence[Request], former: Collection[str]
) -> CloudObject:
    """Where the choice is the cloud's, the port keeps its address, or gets back a `former` one."""
    subnets = await step.search(Kind.SUBNET, network_id=port["network_id"])
    named = {_spelt(request["ip_address"]) for request in requests if "ip_address" in request}
    spare = [fixed for fixed in port["fixed_ips"] if _spelt(fixed["ip_address"]) not in named]
    free = [text for text in former if _spelt(text) not in named]
    free = [t for t in free if not step.is_spoken_for(slots.address(port["network_id"], t))]
    plain, hopeful = [], []
    for request in requests or _one_of_each_family(spare, subnets, free):
        kept = next((fixed for fixed in spare if request.items() <= fixed.items()), None)
        if kept:
            spare.remove(kept)
        plain.append(kept or request)
        own = [subnet for subnet in subnets if subnet["id"] == request.get("subnet_id")]
        again = next((text for text in free if any(_lies_in(text, one) for one in own)), None)
        if again and "ip_address" not in plain[-1]:
            free.remove(again)
            hopeful.append(request | {"ip_address": again})
        else:
            hopeful.append(plain[-1])
    if hopeful != plain:
        try:
            return await step.update(Kind.PORT, port["id"], {"fixed_ips": hopeful})
        except Conflict:
            step.note("its former address has been taken, so it gets another")
    if plain == port["fixed_ips"]:
        return port
    return await step.update(Kind.PORT, port["id"], {"fixed_ips": plain})


def _one_of_each_family(
    held: Sequence[Request], subnets: Sequence[CloudObject], former: Sequence[str]
) -> list[Request]:
    """As Neutron gives a new port."""
    by_version: dict[int, Request] = {}
    for fixed in held:
        by_version.setdefault(ip_address(fixed["ip_address"]).version, fixed)
    for subnet in sorted(subnets, key=lambda one: not any(_lies_in(text, one) for text in former)):
        by_version.setdefault(subnet["ip_version"], {"subnet_id": subnet["id"]})
    return [by_version[version] for version in sorted(by_version)]


def _lies_in(text: str, subnet: CloudObject) -> bool:
    address: Any = ip_address(text)
    return address.version == subnet["ip_version"] and any(
        ip_address(pool["start"]) <= address <= ip_address(pool["end"])
        for pool in subnet["allocation_pools"]
    )


def _spelt(text: str) -> str:
    return str(ip_address(text))
