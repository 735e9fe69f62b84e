"""Ports and trunks."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import (
    agrees,
    by_name,
    entries,
    id_of,
    is_set,
    recall,
    resolve,
    same,
)
from hotseat.resources.holdings import Holding, Slot, itself
from hotseat.resources.neutron.addressing import (
    address_holdings,
    give_addresses,
    let_go,
    requests_in,
)
from hotseat.resources.neutron.common import (
    ADDRESS,
    ADMIN_STATE_UP,
    NAME,
    NETWORK,
    PORT,
    QOS_POLICY,
    QOS_RULES,
    SUBNET,
    TAGS,
    VALUE_SPECS,
    NeutronResource,
    about,
)
from hotseat.resources.record import Record
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Custom, Range
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    STRING,
    Attribute,
    Finding,
    Property,
    Schema,
)
from hotseat.template.values import Value

_MAC_ADDRESS = Property(STRING, constraints=(Custom("mac_addr"),))
_VNIC_TYPES = (
    "normal",
    "direct",
    "macvtap",
    "direct-physical",
    "baremetal",
    "virtio-forwarder",
    "smart-nic",
)

EXTRA_PROPERTIES: Schema = {
    "value_specs": VALUE_SPECS,
    "admin_state_up": ADMIN_STATE_UP,
    "mac_address": _MAC_ADDRESS,
    "allowed_address_pairs": Property(
        LIST,
        "Further addresses that may send through the port.",
        updatable=True,
        items=Property(
            MAP,
            keys={
                "mac_address": _MAC_ADDRESS,
                "ip_address": Property(STRING, required=True, constraints=(Custom("ip_or_cidr"),)),
            },
        ),
    ),
    "binding:vnic_type": Property(
        STRING, default="normal", updatable=True, constraints=(AllowedValues(_VNIC_TYPES),)
    ),
    "port_security_enabled": Property(BOOLEAN, updatable=True),
    "qos_policy": QOS_POLICY,
    "propagate_uplink_status": Property(BOOLEAN, updatable=True),
    "no_fixed_ips": Property(BOOLEAN, "Give it no address.", default=False, updatable=True),
}
"""What a server can also ask of a port that is made for it."""

_IN_A_TRUNK = "the place of {of} in a trunk"
_ADDRESSING = ("fixed_ips", "no_fixed_ips")
_FIELDS = same(
    "name",
    "device_id",
    "device_owner",
    "dns_name",
    "admin_state_up",
    "mac_address",
    "allowed_address_pairs",
    "binding:vnic_type",
    "port_security_enabled",
    "propagate_uplink_status",
) | {"qos_policy": "qos_policy_id"}


class Port(NeutronResource):
    """A place on a network, with addresses that outlive the server that uses it."""

    name = "OS::Neutron::Port"
    kind = Kind.PORT
    counts_as = "port"
    properties = {
        "name": NAME,
        "network": Property(STRING, required=True, constraints=NETWORK, formerly=("network_id",)),
        "device_id": Property(STRING, default="", updatable=True),
        "device_owner": Property(STRING, default="", updatable=True),
        "fixed_ips": Property(
            LIST,
            updatable=True,
            items=Property(
                MAP,
                keys={
                    "subnet": Property(STRING, constraints=SUBNET, formerly=("subnet_id",)),
                    "ip_address": Property(STRING, constraints=ADDRESS),
                },
            ),
        ),
        "security_groups": Property(LIST, "Names or ids.", updatable=True),
        "replacement_policy": Property(
            STRING,
            default="AUTO",
            updatable=True,
            constraints=(AllowedValues(("REPLACE_ALWAYS", "AUTO")),),
        ),
        "dns_name": Property(STRING, updatable=True, constraints=(Custom("dns_name"),)),
        "tags": TAGS,
        **EXTRA_PROPERTIES,
    }
    attributes = {
        **dict.fromkeys(
            ("admin_state_up", "device_id", "device_owner", "mac_address", "name", "network_id"),
            Attribute(),
        ),
        **dict.fromkeys(
            ("security_groups", "status", "tenant_id", "allowed_address_pairs", "network"),
            Attribute(),
        ),
        "port_security_enabled": Attribute(),
        "propagate_uplink_status": Attribute(),
        "fixed_ips": Attribute(changes_with=("no_fixed_ips",)),
        "subnets": Attribute(changes_with=("fixed_ips", "no_fixed_ips")),
        "qos_policy_id": Attribute(changes_with=("qos_policy",)),
        "dns_assignment": Attribute(changes_with=("dns_name", "fixed_ips")),
    }
    fields = _FIELDS | same("fixed_ips", "security_groups") | {"network": "network_id"}
    references = {
        "network": Kind.NETWORK,
        "security_groups": Kind.SECURITY_GROUP,
        "qos_policy": Kind.QOS_POLICY,
    }
    resets = {"port_security_enabled": True, "qos_policy_id": None}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        if properties.get("no_fixed_ips") is True and properties.get("fixed_ips"):
            yield Finding(("no_fixed_ips",), "'no_fixed_ips' and 'fixed_ips' exclude each other")
        if properties.get("port_security_enabled") is False:
            for name in ("security_groups", "allowed_address_pairs"):
                if isinstance(properties.get(name), list) and any(properties[name]):
                    yield Finding((name,), f"a port without port security cannot have {name}")
        if properties.get("replacement_policy") == "REPLACE_ALWAYS":
            yield Finding(
                ("replacement_policy",),
                "REPLACE_ALWAYS has no effect: a port is replaced only when it must be",
                severity=Severity.WARNING,
            )

    def predict(self, properties: Properties) -> dict[str, Any]:
        """Neutron fills in and respells addresses."""
        plain = ("name", "admin_state_up", "port_security_enabled")
        return {name: value for name, value in super().predict(properties).items() if name in plain}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        for tie in super().holdings(record, lookups):
            yield tie._replace(can_release="security_groups" in tie.properties)
        given, shown = record.properties, record.shown
        network = lookups.identity(Kind.NETWORK, shown.get("network_id") or given["network"])
        asked = [] if given.get("no_fixed_ips") is True else requests_in(given.get("fixed_ips"))
        requests = shown.get("fixed_ips", asked)
        yield from address_holdings(_ADDRESSING, record.physical_id, network, requests, lookups)
        if is_set(mac := shown.get("mac_address") or given.get("mac_address")):
            yield Holding(("mac_address",), slots.mac(network, mac))

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield QOS_RULES
        yield from about("subnets", lookups, Kind.NETWORK, properties["network"])
        for fixed in entries(properties.get("fixed_ips")):
            yield from by_name(Kind.SUBNET, fixed.get("subnet"))

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """References are compared with what they came to when they were last applied."""
        changed = super().drift(record, found)
        changed.pop("fixed_ips", None)
        for name in ("fixed_ips", "security_groups"):
            applied = record.data.get(name)
            if applied is not None and not agrees(applied, found[name]):
                changed[name] = found[name]
        return changed

    def remarks(
        self, record: Record, found: CloudObject, is_own: Callable[[str], bool]
    ) -> Iterable[str]:
        if found["device_owner"].startswith("compute:") and not is_own(found["device_id"]):
            yield f"it is attached to the server {found['device_id']}, outside this stack"

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        spec.pop("fixed_ips", None)
        return spec | await port_spec(step, step.properties)

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        if "port_security_enabled" in changed:
            changed = {*changed, "security_groups"}
        changes = await super().changes(step, changed)
        if "security_groups" in changes and "security_groups" not in step.properties:
            secured = step.properties.get("port_security_enabled", True)
            default = [await step.resolve(Kind.SECURITY_GROUP, "default")] if secured else []
            changes["security_groups"] = default
        return changes

    async def describe(self, step: Step, found: CloudObject) -> dict[str, Any]:
        for name in ("fixed_ips", "security_groups"):
            step.record.data.pop(name, None)
            if step.properties.get(name):
                step.record.data[name] = found[name]
        return self.attributes_of(found) | await surroundings(step, found)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        wanted = step.properties
        if not set(_ADDRESSING).isdisjoint(changed):
            requests = (await port_spec(step, wanted)).get("fixed_ips", [])
            if wanted.get("no_fixed_ips"):
                await step.update(self.kind, id_of(step), {"fixed_ips": []})
            else:
                former = [fixed["ip_address"] for fixed in step.record.attributes["fixed_ips"]]
                await give_addresses(step, await self.current(step), requests, former)
        await super().update(step, set(changed).difference(_ADDRESSING))

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        if found := await step.read(self.kind, id_of(step)):
            await let_go(step, found, holdings)


def _compact(mapping: dict[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in mapping.items() if value}


async def port_spec(step: Step, properties: Properties) -> dict[str, Any]:
    """The fields for a port's addresses and its extra properties."""
    spec = {
        field: properties[name]
        for name, field in _FIELDS.items()
        if properties.get(name) not in (None, "")
    }
    if policy := spec.get("qos_policy_id"):
        spec["qos_policy_id"] = await resolve(step, Kind.QOS_POLICY, policy)
    if pairs := spec.get("allowed_address_pairs"):
        spec["allowed_address_pairs"] = list(map(_compact, pairs))
    fixed_ips = []
    for fixed in properties.get("fixed_ips") or ():
        subnet = fixed.get("subnet") and await resolve(step, Kind.SUBNET, fixed["subnet"])
        if request := _compact({"subnet_id": subnet, "ip_address": fixed.get("ip_address")}):
            fixed_ips.append(request)
    if fixed_ips or properties.get("no_fixed_ips"):
        spec["fixed_ips"] = fixed_ips
    return spec | (properties.get("value_specs") or {})


async def surroundings(step: Step, port: CloudObject) -> dict[str, Any]:
    """The `network` and `subnets` that a port is on."""
    subnet_ids = [fixed["subnet_id"] for fixed in port["fixed_ips"] if fixed.get("subnet_id")]
    return {
        "network": await recall(step, Kind.NETWORK, port["network_id"]),
        "subnets": [await recall(step, Kind.SUBNET, subnet_id) for subnet_id in subnet_ids],
    }


class Trunk(NeutronResource):
    """Carries several ports over one, as VLANs."""

    name = "OS::Neutron::Trunk"
    kind = Kind.TRUNK
    counts_as = "trunk"
    properties = {
        "name": NAME,
        "port": Property(STRING, required=True, immutable=True, constraints=PORT),
        "sub_ports": Property(
            LIST,
            updatable=True,
            items=Property(
                MAP,
                keys={
                    "port": Property(STRING, required=True, constraints=PORT),
                    "segmentation_type": Property(
                        STRING, required=True, constraints=(AllowedValues(("vlan",)),)
                    ),
                    "segmentation_id": Property(
                        INTEGER, required=True, constraints=(Range(1, 4094),)
                    ),
                },
            ),
        ),
        "description": Property(STRING, updatable=True),
        "admin_state_up": Property(BOOLEAN, updatable=True),
    }
    attributes = {"port_id": Attribute("The parent port.")}
    fields = same("name", "description", "admin_state_up") | {"port": "port_id"}
    references = {"port": Kind.PORT}
    resets = {"admin_state_up": True}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        parent = lookups.identity(Kind.PORT, record.properties["port"])
        yield Holding(("port",), Slot(_IN_A_TRUNK, parent))
        for sub_port in entries(record.properties.get("sub_ports")):
            port = lookups.identity(Kind.PORT, sub_port["port"])
            vlan = Slot("the VLAN {}", record.physical_id, slots.known(sub_port["segmentation_id"]))
            for slot in (Slot(slots.PORT, port), Slot(_IN_A_TRUNK, port)):
                yield Holding(("sub_ports",), slot, (itself(port),), can_release=True)
            yield Holding(("sub_ports",), vlan)

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return about("trunk", lookups, Kind.PORT, properties["port"])

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        changed = super().drift(record, found)
        if not agrees(record.attributes["show"]["sub_ports"], found["sub_ports"]):
            changed["sub_ports"] = found["sub_ports"]
        return changed

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        wanted = [
            {
                "port_id": await resolve(step, Kind.PORT, sub_port["port"]),
                "segmentation_type": sub_port["segmentation_type"],
                "segmentation_id": sub_port["segmentation_id"],
            }
            for sub_port in step.properties.get("sub_ports") or ()
        ]
        held = found["sub_ports"]
        if leaving := [{"port_id": one["port_id"]} for one in held if one not in wanted]:
            await step.act(self.kind, found["id"], "remove_subports", sub_ports=leaving)
        if joining := [one for one in wanted if one not in held]:
            await step.act(self.kind, found["id"], "add_subports", sub_ports=joining)
        return await self.ready(step, await self.current(step)) if leaving or joining else found

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        ports = {holding.slot.scope for holding in holdings if holding.slot}
        held = (await step.read(self.kind, id_of(step)) or {}).get("sub_ports", ())
        if leaving := [{"port_id": one["port_id"]} for one in held if one["port_id"] in ports]:
            await step.act(self.kind, id_of(step), "remove_subports", sub_ports=leaving)
