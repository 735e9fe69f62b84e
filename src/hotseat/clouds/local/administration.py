"""What the operator may do to the embedded cloud's hosts, and to everyone's servers."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import (
    Cloud,
    CloudObject,
    CloudUsage,
    Particulars,
    Spec,
    Switch,
    Unsupported,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import LOST_HOST, Body, quota_scope
from hotseat.clouds.local.ledger import Ledger
from hotseat.clouds.local.scheduler import profile_of
from hotseat.clouds.local.survey import occupant_of
from hotseat.inventory.model import Flavor
from hotseat.placement.numa.plain import guest_from

NO_HOLDS = "the embedded cloud has no Placement to hold room in"


def change_hosts(ledger: Ledger, names: Collection[str], **changes: Any) -> None:
    given = ledger.estate.given
    hosts = (replace(host, **changes) if host.name in names else host for host in given.hosts)
    ledger.configure(replace(given, hosts=tuple(hosts)), ledger.latency)


class LocalAdministration:
    def __init__(self, cloud: Cloud, ledger: Ledger) -> None:
        self._cloud, self._ledger = cloud, ledger

    def survey(self) -> CloudUsage:
        ledger = self._ledger
        with ledger.reading():
            servers, inventory = ledger.everyones(Kind.SERVER), ledger.estate.inventory
            ips = _everyones_ips(ledger)
            occupants = [
                occupant_of(one, self._particulars(one, ips[one["id"]])) for one in servers
            ]
            groups = [
                {key: body[key] for key in ("id", "name", "policy", "rules") if body.get(key)}
                for body in ledger.everyones(Kind.SERVER_GROUP)
            ]
            used = ledger.tally(quota_scope(ledger.project_id))
        listed = {**inventory.listed, **({"server_group": groups} if groups else {})}
        return CloudUsage(replace(inventory, listed=listed), occupants, used, has_everyone=True)

    def switches(self) -> Mapping[str, Switch]:
        return {
            host.name: Switch(host.enabled, host.disabled_reason, not host.failed)
            for host in self._cloud.inventory().hosts
        }

    def set_switch(self, host: str, *, is_on: bool, reason: str | None = None) -> None:
        """To enable a host that has failed also brings it back."""
        with self._ledger.writing():
            mended = {"failed": False} if is_on else {}
            change_hosts(self._ledger, [host], enabled=is_on, disabled_reason=reason, **mended)

    def locate(self, server_id: str) -> CloudObject | None:
        return self._cloud.read(Kind.SERVER, [server_id]).get(server_id)

    def act(self, server_id: str, action: str, arguments: Spec) -> None:
        self._cloud.act(Kind.SERVER, server_id, action, arguments)

    def hold(self, host: str, tenant: str, spare_mb: int = 0) -> bool:
        raise Unsupported(NO_HOLDS)

    def release(self, host: str) -> None:
        raise Unsupported(NO_HOLDS)

    def _particulars(self, body: Body, ips: Sequence[str]) -> Particulars:
        ledger, name = self._ledger, body["flavor"]["original_name"]
        flavor = ledger.estate.inventory.flavors.get(name) or Flavor(name, 0, 0, 0)
        guest = body.get("_guest") and guest_from(body["_guest"])
        is_ready = ledger.handler(Kind.SERVER).is_ready(body)
        return Particulars(
            body["name"],
            body.get("tenant_id"),
            name,
            body["status"] if is_ready else body.get("_meanwhile", "BUILD"),
            body["_zone"] or None,
            profile_of(ledger, body, flavor, guest),
            guest,
            is_dead=body.get("fault") == LOST_HOST,
            ips=ips,
        )


def _everyones_ips(ledger: Ledger) -> defaultdict[str, list[str]]:
    """By server. To ask for each one's ports would take two queries a server."""
    floating, found = defaultdict(list), defaultdict[str, list[str]](list)
    for one in ledger.everyones(Kind.FLOATING_IP):
        floating[one.get("port_id")].append(one["floating_ip_address"])
    for port in ledger.everyones(Kind.PORT):
        fixed = (one["ip_address"] for one in port.get("fixed_ips", ()))
        found[port.get("device_id", "")] += [*fixed, *floating[port["id"]]]
    return found
