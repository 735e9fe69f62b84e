"""Whether a host takes a server, and which one does when none is named: Nova's filters."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from hotseat.clouds.interface import CloudError, HostRefused
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.boot_sources import boot_image
from hotseat.clouds.local.ledger import Ledger
from hotseat.inventory.model import Flavor
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Host
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import Claim, Guest
from hotseat.placement.numa.plain import claim_from
from hotseat.placement.numa.shortage import shortage


def host_scope(host: str) -> str:
    """The scope of the tallies of what servers take from this host."""
    return f"host {host}"


def group_seat(group_id: str, host: str) -> str:
    """The label that a group's members on one host link to."""
    return f"{group_id} on {host}"


def host_cells(host: str) -> str:
    """The label that the servers link to which hold some of this host's cells."""
    return f"cells of {host}"


def claim_of(server: Body) -> Claim | None:
    return claim_from(server["_claim"]) if server.get("_claim") else None


def profile_of(ledger: Ledger, server: Body, flavor: Flavor, guest: Guest | None) -> Profile:
    return ledger.estate.profiler.profile(
        flavor,
        boot_image(ledger, server),
        server.get("tenant_id") or ledger.project_id,
        boots_from_volume=server["_on_volume"],
        names_zone=bool(server["_zone"]),
        guest=guest,
    )


class Scheduler:
    """For one server, whose body has its new demand and, if it stands somewhere, its old usage."""

    def __init__(self, ledger: Ledger, server: Body, flavor: Flavor, guest: Guest | None) -> None:
        self._ledger, self._guest = ledger, guest
        self._server = server
        self._estate = estate = ledger.estate
        profile = profile_of(ledger, server, flavor, guest)
        # A setting that its inventory does not state is off.
        self._conditions = estate.conditions.facts(replace(profile, flavor_label="the flavor"))
        self._zone = estate.hosts_in(server["_zone"]) if server["_zone"] else None
        if server["_zone"] and self._zone is None and not estate.inventory.assumes_unknown:
            raise CloudError(f"there is no availability zone '{server['_zone']}'")
        self._group = (server["_group"] and ledger.get(Kind.SERVER_GROUP, server["_group"])) or {}
        self._policy = self._group.get("policy")

    def choose(self, named: str | None, hints: Body | None = None) -> str:
        """The host that is named, or else the one with most memory free."""
        near, far = (self._hosts_of(hints or {}, key) for key in ("same_host", "different_host"))
        if named:
            host = self._estate.hosts.get(named)
            if objection := self._objection(host, near, far) if host else "there is no such host":
                raise HostRefused(f"No valid host was found: {objection}")
            return named
        objections = {
            host.name: self._objection(host, near, far) for host in self._estate.inventory.hosts
        }
        willing = [name for name, objection in objections.items() if not objection]
        if not willing:
            counted = Counter(objections.values()).most_common()
            reasons = "; ".join(f"{objection} ({count})" for objection, count in counted)
            raise HostRefused(f"No valid host was found: {reasons or 'there are no hosts'}")
        return max(willing, key=self._appeal)

    def claim_on(self, name: str) -> Claim | None:
        """What it takes of the cells of a host that has been chosen."""
        cells = self._guest and self._cells(self._estate.hosts[name])
        return cells.land(self._guest) if cells and self._guest else None

    def _cells(self, host: Host) -> Cells | None:
        others = self._others(host_cells(host.name), -1) if host.topology else ()
        return host.topology and Cells.of(host.topology, filter(None, map(claim_of, others)))

    def _appeal(self, name: str) -> tuple[bool, int, int]:
        sign = {"soft-affinity": 1, "soft-anti-affinity": -1}.get(self._policy or "")
        peers = sign * len(self._peers(name)) if sign else 0
        return name == self._server["host"], peers, self._free(self._estate.hosts[name])["ram_mb"]

    def _objection(self, host: Host, near: Collection[str], far: Collection[str]) -> str | None:
        if not host.enabled:
            return "it is disabled"
        if self._zone is not None and host.name not in self._zone:
            return f"it is not in zone '{self._server['_zone']}'"
        for condition in self._conditions:
            if host.name not in condition.hosts:
                return f"it is ruled out by {condition.reason}"
        if (near and host.name not in near) or host.name in far:
            return "a same_host or different_host hint rules it out"
        free = self._free(host)
        for name, amount in self._server["_demand"].items():
            if amount and amount > min(free.get(name, 0), host.total.get(name, 0)):
                return f"it has too little {name}"
        if self._guest and (cells := self._cells(host)) and not cells.land(self._guest):
            return shortage([cells], self._guest)
        if self._breaks_group(host.name):
            return f"it would break the {self._policy} of server group {label(self._group)}"
        return None

    def _free(self, host: Host) -> dict[str, int]:
        scope = host_scope(host.name)
        taken, own = self._ledger.tally(scope), self._server.get("_usage", {}).get(scope, {})
        return {
            name: capacity - host.used.get(name, 0) - taken.get(name, 0) + own.get(name, 0)
            for name, capacity in host.capacity.items()
        }

    def _breaks_group(self, host: str) -> bool:
        if self._policy == "anti-affinity":
            limit = int(self._group["rules"].get("max_server_per_host", 1))
            return len(self._peers(host, limit + 1)) >= limit
        if self._policy == "affinity":
            return any(peer["host"] != host for peer in self._others(self._group["id"], 2))
        return False

    def _peers(self, host: str, limit: int = -1) -> list[Body]:
        return self._others(group_seat(self._group["id"], host), limit)

    def _others(self, target: str, limit: int) -> list[Body]:
        servers = self._ledger.everyones_referrers(Kind.SERVER, target, limit)
        return [server for server in servers if server["id"] != self._server["id"]]

    def _hosts_of(self, hints: Body, key: str) -> set[str]:
        ids = hints.get(key) or ()
        servers = (
            self._ledger.stored(Kind.SERVER, one)
            for one in ([ids] if isinstance(ids, str) else ids)
        )
        return {server["host"] for server in servers if server}
