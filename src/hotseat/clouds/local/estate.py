"""The inventory as it stands: what `cloud init` gave, and flavors and aggregates made since."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.inventory.conditions import Conditions
from hotseat.inventory.matching import hosts_in_zone
from hotseat.inventory.model import Aggregate, Flavor, Inventory
from hotseat.inventory.profile import Profiler


class Estate:
    """Changes rarely, so it is worked out once for each revision."""

    def __init__(
        self,
        given: Inventory,
        flavors: Sequence[Body],
        aggregates: Sequence[Body],
        limits: Sequence[Body],
        *,
        latency: float,
        revision: int,
    ) -> None:
        self.given, self._limits = given, limits
        self.latency = latency
        self.revision = revision
        zones = {
            host: body["availability_zone"]
            for body in aggregates
            if body["availability_zone"]
            for host in body["hosts"]
        }
        self.hosts = {
            host.name: replace(host, zone=zones[host.name]) if host.name in zones else host
            for host in given.hosts
        }
        self.inventory = replace(
            given,
            hosts=tuple(self.hosts.values()),
            flavors={**given.flavors, **{body["name"]: flavor_of(body) for body in flavors}},
            aggregates=(
                *given.aggregates,
                *(
                    Aggregate(body["name"], frozenset(body["hosts"]), body["metadata"])
                    for body in aggregates
                ),
            ),
        )
        self._zones: dict[str, frozenset[str] | None] = {}
        self.profiler, self.conditions = Profiler(self.inventory), Conditions(self.inventory)

    def quotas(self, project: str) -> Mapping[str, int]:
        """The inventory's, but for those that have been set for this project."""
        own = (body for body in self._limits if body["id"] == project)
        limits = {n: v for body in own for n, v in body.items() if n[0] != "_" and type(v) is int}
        return {n: limit for n, limit in {**self.given.quotas, **limits}.items() if limit >= 0}

    def lists(self, kind: Kind) -> bool:
        """Whether nothing of this kind exists but what is listed or made."""
        return (Kind.NETWORK if kind is Kind.SUBNET else kind) in self.inventory.listed

    def hosts_in(self, zone: str) -> frozenset[str] | None:
        if zone not in self._zones:
            self._zones[zone] = hosts_in_zone(self.inventory, zone)
        return self._zones[zone]


def flavor_of(body: Body) -> Flavor:
    return Flavor(
        body["name"],
        vcpus=body["vcpus"],
        ram_mb=body["ram"],
        disk_gb=body["disk"],
        ephemeral_gb=body["OS-FLV-EXT-DATA:ephemeral"],
        swap_mb=body["swap"],
        extra_specs=body["extra_specs"],
        id=body["id"],
    )
