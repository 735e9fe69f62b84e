"""Asks the cloud who holds or needs a slot, since it may be something outside the stack."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import NamedTuple

from hotseat.clouds.interface import CloudObject, Spec
from hotseat.clouds.kinds import Kind, named
from hotseat.resources import slots
from hotseat.resources.holdings import Slot
from hotseat.template.values import is_known

_GO_WITH_A_SUBNET = ("network:dhcp", "network:distributed")


class Outsider(NamedTuple):
    kind: Kind
    ids: tuple[str, ...]
    """Its own, and then that of what it belongs to."""
    hint: str | None = None

    def __str__(self) -> str:
        return f"the {named(self.kind, self.ids[0])}"


class Outsiders:
    """It finds only what the user may see. Each question is asked once."""

    def __init__(
        self,
        existing: Callable[[Kind, str], CloudObject | None],
        search: Callable[[Kind, Spec], list[CloudObject]],
    ) -> None:
        self._existing, self._search = existing, search
        self._on_network = cache(lambda kind, network: search(kind, {"network_id": network}))
        self._by_slot = cache(self._port_slots)

    def holding(self, slot: Slot) -> Iterator[Outsider]:
        what, scope, value = slot
        if what == slots.NAME and isinstance(scope, Kind):
            if found := self._existing(scope, str(value)):
                hint = "choose another name, or use that one with external_id"
                yield Outsider(scope, (found["id"],), hint)
        elif isinstance(scope, tuple) and isinstance(kind := scope[-1], Kind):
            yield from self._twins(kind, (*scope[:-1], value))
        elif not isinstance(scope, str):
            return
        elif what in (slots.ADDRESS, slots.MAC):
            yield from self._by_slot(scope).get(slot, ())
        elif what == slots.SUBNET:
            for subnet in self._on_network(Kind.SUBNET, scope):
                if slot.matches(Slot(what, scope, slots.block(subnet["cidr"]))):
                    yield Outsider(Kind.SUBNET, (subnet["id"],))
        elif what == slots.PORT:
            port = self._existing(Kind.PORT, scope) or {}
            if port.get("device_id") and port["device_owner"].startswith("compute:"):
                yield Outsider(Kind.SERVER, (port["device_id"],))
        elif what == slots.VOLUME:
            yield from self._attached_to(scope)

    def needing(self, slot: Slot) -> Iterator[Outsider]:
        what, scope, _ = slot
        if what == slots.SUBNET and isinstance(scope, str):
            for port in self._on_network(Kind.PORT, scope):
                blocks = (slots.block(fixed["ip_address"]) for fixed in port["fixed_ips"])
                is_on_it = any(slot.matches(Slot(what, scope, block)) for block in blocks)
                if is_on_it and not _goes_by_itself(port):
                    yield _port(port)
        elif any(slot.may_match(mode) for mode in slots.volume_modes(scope)):
            yield from self._attached_to(str(scope))

    def _twins(self, kind: Kind, values: tuple[Hashable, ...]) -> Iterator[Outsider]:
        if is_known(list(values)):
            for found in self._search(kind, dict(zip(kind.spec.unique, values, strict=False))):
                if not found.get("assumed"):
                    yield Outsider(kind, (found["id"],))

    def _attached_to(self, volume_id: str) -> Iterator[Outsider]:
        for attachment in (self._existing(Kind.VOLUME, volume_id) or {}).get("attachments", ()):
            yield Outsider(Kind.SERVER, (attachment["server_id"],))

    def _port_slots(self, network: str) -> dict[Slot, list[Outsider]]:
        held: dict[Slot, list[Outsider]] = {}
        for port in self._on_network(Kind.PORT, network):
            addresses = (slots.address(network, fixed["ip_address"]) for fixed in port["fixed_ips"])
            for slot in (*addresses, slots.mac(network, port["mac_address"])):
                held.setdefault(slot, []).append(_port(port))
        return held


def _port(port: CloudObject) -> Outsider:
    return Outsider(Kind.PORT, (port["id"], port["device_id"].removeprefix("lb-")))


def _goes_by_itself(port: CloudObject) -> bool:
    """With the subnet, or with a balancer whose own port has the address that counts."""
    is_amphoras = (
        port.get("name", "").startswith("octavia-lb-") and port["device_owner"] != "Octavia"
    )
    return is_amphoras or port["device_owner"] in _GO_WITH_A_SUBNET
