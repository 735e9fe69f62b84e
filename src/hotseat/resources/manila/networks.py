"""Where shares are reached, and who vouches for their users."""

import time
from collections.abc import Collection, Hashable, Iterable
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import CloudResource, by_name, is_set, recall, same
from hotseat.resources.shorthand import CHANGEABLE_TEXT, TEXT, naming, one_of
from hotseat.resources.step import Step
from hotseat.template.schema import LIST, STRING, Attribute, Finding, Property

_NEUTRON = {"neutron_network": "neutron_net_id", "neutron_subnet": "neutron_subnet_id"}
_SERVICES = "security_services"
_OWNER = "manila:share"
_SERVER_MINUTES = 10


class SecurityService(CloudResource):
    """A directory in which the users of shares are known."""

    name = "OS::Manila::SecurityService"
    kind = Kind.SECURITY_SERVICE
    properties = {
        "type": Property(
            STRING, required=True, constraints=one_of("ldap", "kerberos", "active_directory")
        ),
        **dict.fromkeys(
            ("name", "description", "dns_ip", "server", "domain", "user"), CHANGEABLE_TEXT
        ),
        "password": Property(STRING, updatable=True, secret=True),
    }
    fields = same(*properties)


class ShareNetwork(CloudResource):
    """The subnet on which Manila serves some shares."""

    name = "OS::Manila::ShareNetwork"
    kind = Kind.SHARE_NETWORK
    is_shared = True
    properties = {
        "name": CHANGEABLE_TEXT,
        "description": CHANGEABLE_TEXT,
        "neutron_network": naming(Kind.NETWORK, "By default, the subnet's.", updatable=True),
        "neutron_subnet": naming(Kind.SUBNET, updatable=True),
        "nova_network": Property(STRING, updatable=True, ignored="Nova no longer has networks"),
        _SERVICES: Property(LIST, "Names or ids.", default=[], updatable=True, items=TEXT),
    }
    attributes = dict.fromkeys(
        ("segmentation_id", "cidr", "ip_version", "network_type"),
        Attribute(changes_with=tuple(_NEUTRON)),
    )
    fields = same("name", "description") | _NEUTRON
    references = {"neutron_network": Kind.NETWORK, "neutron_subnet": Kind.SUBNET}
    lists = (_SERVICES,)

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        network, subnet = (is_set(properties.get(name)) for name in _NEUTRON)
        if network and not subnet:
            yield Finding(["neutron_network"], "neutron_network needs a neutron_subnet")

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield from by_name(Kind.SECURITY_SERVICE, properties[_SERVICES])

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        if "neutron_subnet_id" in spec and "neutron_net_id" not in spec:
            subnet = await recall(step, Kind.SUBNET, spec["neutron_subnet_id"])
            spec["neutron_net_id"] = subnet.get("network_id")
        return spec

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        """Manila takes the network and the subnet together."""
        has_moved = not _NEUTRON.keys().isdisjoint(changed)
        return await super().changes(step, {*changed, *_NEUTRON} if has_moved else changed)

    async def items(self, step: Step, name: str) -> list[Any]:
        given = await super().items(step, name)
        return [await step.resolve(Kind.SECURITY_SERVICE, one) for one in given]

    async def delete(self, step: Step) -> None:
        """Manila forgets it before its servers have given up their ports, which hold the subnet."""
        await super().delete(step)
        subnet = step.lookup(step.record.shown.get("neutron_subnet_id") or "")
        deadline = time.monotonic() + step.patience(_SERVER_MINUTES)
        with step.waiting("for Manila's servers to leave the subnet"):
            while subnet and time.monotonic() < deadline and await _is_leaving(step, subnet.shown):
                await step.sleep(1)


async def _is_leaving(step: Step, subnet: CloudObject) -> bool:
    ports = await step.search(Kind.PORT, network_id=subnet["network_id"], device_owner=_OWNER)
    held = (fixed["subnet_id"] for port in ports for fixed in port["fixed_ips"])
    if subnet["id"] not in held:
        return False
    return not await step.search(Kind.SHARE_NETWORK, neutron_subnet_id=subnet["id"])
