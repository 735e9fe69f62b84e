"""Finds which of a server's ports serves as which entry of its `networks`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hotseat.clouds.interface import CloudObject
from hotseat.resources import slots
from hotseat.resources.base import Properties
from hotseat.resources.record import Record
from hotseat.template.values import UNKNOWN

READDRESSED = "readdressed"
"""In a server's `data`: the ports that have given up an address, and are to get one again."""
MADE_WITH = ("mac_address", "binding:vnic_type")
"""What cannot change on a port that is in use."""


@dataclass(slots=True)
class Interface:
    entry: Properties
    port_id: str | None = None
    """Known in advance only for a port that is given."""
    network_id: str | None = None
    subnet_id: str | None = None
    part: str | None = None
    """Set where Nova cannot make the port that is asked for, so that the server owns one."""

    @property
    def is_given(self) -> bool:
        return bool(self.entry.get("port"))

    @property
    def extra(self) -> Properties:
        return self.entry.get("port_extra_properties") or {}

    @property
    def request(self) -> dict[str, str]:
        asked = {"subnet_id": self.subnet_id, "ip_address": self.entry.get("fixed_ip")}
        return {name: value for name, value in asked.items() if value}

    def fits(self, port: CloudObject, *, at_any_address: bool = False) -> bool:
        if self.is_given:
            return bool(port["id"] == self.port_id)
        asked = {name: self.extra[name] for name in MADE_WITH if self.extra.get(name)}
        request = self.request
        return (
            self.network_id in (None, port["network_id"])
            and all(_alike(value, port.get(name, value)) for name, value in asked.items())
            and (
                at_any_address or not request or any(_meets(f, request) for f in port["fixed_ips"])
            )
        )


def match_ports(
    record: Record, wanted: Sequence[Interface], ports: Sequence[CloudObject]
) -> list[CloudObject | None]:
    """For each interface, the port that serves as it. The most particular choose first."""
    data = record.data
    held, readdressed = data.get("ports", []), data.get(READDRESSED, ())
    given = given_ports(record)
    spare = sorted(ports, key=lambda p: held.index(p["id"]) if p["id"] in held else len(held))
    matches: list[CloudObject | None] = [None] * len(wanted)
    ranked = sorted(
        enumerate(wanted),
        key=lambda pair: (
            not pair[1].port_id,
            not pair[1].extra.get("mac_address"),
            not pair[1].entry.get("fixed_ip"),
            not pair[1].subnet_id,
        ),
    )
    for at, interface in ranked:
        fitting = [
            port
            for port in spare
            if interface.port_id in (None, port["id"])
            and (interface.is_given or port["id"] not in given)
            and (
                interface.port_id or interface.fits(port, at_any_address=port["id"] in readdressed)
            )
        ]
        if fitting:
            matches[at] = port = next(filter(interface.fits, fitting), fitting[0])
            spare.remove(port)
    return matches


def given_ports(record: Record) -> set[str | None]:
    """These are not the server's to change, and cannot stand in for a port that is made for it."""
    return set(record.data.get("given", ())) - {part.id for part in record.parts.values()}


def _meets(fixed: Mapping[str, str], request: Mapping[str, str]) -> bool:
    return all(_alike(value, fixed.get(name, "")) for name, value in request.items())


def _alike(one: str, other: str) -> bool:
    """Neutron respells addresses."""
    same_address = slots.block(one) == slots.block(other) != UNKNOWN
    return same_address or one.lower().replace("-", ":") == other.lower().replace("-", ":")
