"""Octavia's availability zones, which have their names for ids."""

from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.plain import Plain
from hotseat.clouds.openstack.service import Query


class Zones(Plain):
    kind = Kind.BALANCER_ZONE

    def unwrapped(self, reply: Any) -> CloudObject:
        return _identified(super().unwrapped(reply))

    def listing(self, query: Query) -> list[CloudObject]:
        return list(map(_identified, super().listing(query)))


def _identified(raw: CloudObject) -> CloudObject:
    return raw | {"id": raw["name"]}
