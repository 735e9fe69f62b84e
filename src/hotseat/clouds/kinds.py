"""The kinds of cloud object, each declared once for both back ends."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from hotseat.clouds.kind_spec import KindSpec
from hotseat.diagnostics import InvalidInput

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

PLUGIN_GROUP = "hotseat.kinds"
NAMESAKES = "namesakes"
"""In the spec of an object that bears no token: the ids of those like it that stood before."""


def _qos_rule(name: str, extension: str, *, has_direction: bool = True) -> KindSpec:
    return KindSpec(
        "neutron",
        f"/qos/policies/{{parent}}/{name}s",
        name,
        extension=extension,
        token_in=None,
        unique=("qos_policy_id", "direction") if has_direction else ("qos_policy_id",),
        references={"qos_policy_id": "qos_policy"},
        parent="qos_policy_id",
        for_admins=True,
    )


def _quota(service: str, path: str, envelope: str) -> KindSpec:
    """Every project has one, with the project's id."""
    return KindSpec(service, path, envelope, token_in=None, for_admins=True)


def _identity(name: str, **more: Any) -> KindSpec:
    constraints = () if name == "endpoint" else (f"keystone.{name}",)
    return KindSpec("keystone", f"/{name}s", name, constraints=constraints, for_admins=True, **more)


_IN_A_DOMAIN: Mapping[str, Any] = {
    "unique": ("domain_id", "name"),
    "references": {"domain_id": "domain"},
}


class Kind(StrEnum):
    """`Kind("name")` also gives one that a plug-in has added, though it is not among these."""

    spec: KindSpec

    def __new__(cls, value: str, spec: KindSpec | None = None) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.spec = value, spec or KindSpec()
        return kind

    @classmethod
    def _missing_(cls, value: object) -> "Kind":
        return _plugged_in(str(value))

    @property
    def noun(self) -> str:
        return self.replace("_", " ")

    def referent(self, field: str) -> "Kind":
        """The kind whose id this field holds."""
        return Kind(self.spec.references[field])

    # fmt: off
    SERVER = "server", KindSpec(
        "nova", "/servers", "server", constraints=("nova.server",), token_in="metadata",
        bears_label=True,
    )
    SERVER_GROUP = "server_group", KindSpec(
        "nova", "/os-server-groups", "server_group", token_in="name",
        token_displaced_by=NAMESAKES,
    )
    KEYPAIR = "keypair", KindSpec(
        "nova", "/os-keypairs", "keypair", constraints=("nova.keypair",), token_in=None,
    )
    FLAVOR = "flavor", KindSpec(
        "nova", "/flavors", "flavor", constraints=("nova.flavor",), token_in="id",
        token_displaced_by="id", for_admins=True,
    )
    AGGREGATE = "aggregate", KindSpec(
        "nova", "/os-aggregates", "aggregate", token_in=None, for_admins=True,
    )
    NOVA_QUOTA = "nova_quota", _quota("nova", "/os-quota-sets", "quota_set")
    IMAGE = "image", KindSpec(
        "glance", "/images", plural="images", constraints=("glance.image",),
        token_in="hotseat_token", is_irreplaceable=True,
    )
    NETWORK = "network", KindSpec(
        "neutron", "/networks", "network", constraints=("neutron.network", "nova.network"),
        references={"qos_policy_id": "qos_policy"}, bears_label=True,
    )
    SUBNET = "subnet", KindSpec(
        "neutron", "/subnets", "subnet", constraints=("neutron.subnet",),
        references={"subnetpool_id": "subnet_pool", "segment_id": "segment"}, bears_label=True,
    )
    PORT = "port", KindSpec(
        "neutron", "/ports", "port", constraints=("neutron.port",),
        references={"qos_policy_id": "qos_policy"}, bears_label=True,
    )
    ROUTER = "router", KindSpec(
        "neutron", "/routers", "router", constraints=("neutron.router",), is_irreplaceable=True,
        bears_label=True,
    )
    ROUTER_INTERFACE = "router_interface", KindSpec("neutron", "/routers", token_in=None)
    FLOATING_IP = "floating_ip", KindSpec(
        "neutron", "/floatingips", "floatingip", is_irreplaceable=True, bears_label=True,
    )
    SECURITY_GROUP = "security_group", KindSpec(
        "neutron", "/security-groups", "security_group", constraints=("neutron.security_group",),
        bears_label=True,
    )
    SECURITY_GROUP_RULE = "security_group_rule", KindSpec(
        "neutron", "/security-group-rules", "security_group_rule", token_displaced_by="description",
    )
    TRUNK = "trunk", KindSpec("neutron", "/trunks", "trunk", extension="trunk", bears_label=True)
    ADDRESS_SCOPE = "address_scope", KindSpec(
        "neutron", "/address-scopes", "address_scope", constraints=("neutron.address_scope",),
        token_in="name",
    )
    SUBNET_POOL = "subnet_pool", KindSpec(
        "neutron", "/subnetpools", "subnetpool", constraints=("neutron.subnetpool",),
        references={"address_scope_id": "address_scope"},
    )
    SEGMENT = "segment", KindSpec(
        "neutron", "/segments", "segment", extension="segment", constraints=("neutron.segment",),
        references={"network_id": "network"}, parent="network_id", for_admins=True,
    )
    PORT_FORWARDING = "port_forwarding", KindSpec(
        "neutron", "/floatingips/{parent}/port_forwardings", "port_forwarding",
        extension="floating-ip-port-forwarding", token_in=None,
        unique=("floatingip_id", "protocol", "external_port"),
        references={"floatingip_id": "floating_ip"}, parent="floatingip_id",
    )
    RBAC_POLICY = "rbac_policy", KindSpec(
        "neutron", "/rbac-policies", "rbac_policy", plural="rbac_policies",
        extension="rbac-policies", token_in=None,
        unique=("object_type", "object_id", "action", "target_tenant"),
    )
    QOS_POLICY = "qos_policy", KindSpec(
        "neutron", "/qos/policies", "policy", plural="policies", extension="qos",
        constraints=("neutron.qos_policy",), for_admins=True,
    )
    BANDWIDTH_LIMIT_RULE = "bandwidth_limit_rule", _qos_rule("bandwidth_limit_rule", "qos")
    DSCP_MARKING_RULE = "dscp_marking_rule", _qos_rule(
        "dscp_marking_rule", "qos", has_direction=False,
    )
    MINIMUM_BANDWIDTH_RULE = "minimum_bandwidth_rule", _qos_rule(
        "minimum_bandwidth_rule", "qos-bw-minimum-ingress",
    )
    MINIMUM_PACKET_RATE_RULE = "minimum_packet_rate_rule", _qos_rule(
        "minimum_packet_rate_rule", "qos-pps-minimum",
    )
    METERING_LABEL = "metering_label", KindSpec(
        "neutron", "/metering/metering-labels", "metering_label", extension="metering",
        token_displaced_by="description", defaults={"description": ""}, for_admins=True,
    )
    METERING_RULE = "metering_rule", KindSpec(
        "neutron", "/metering/metering-label-rules", "metering_label_rule", extension="metering",
        token_in=None, unique=("metering_label_id", "direction", "excluded", "remote_ip_prefix"),
        references={"metering_label_id": "metering_label"}, parent="metering_label_id",
        for_admins=True,
    )
    FLOW_CLASSIFIER = "flow_classifier", KindSpec(
        "neutron", "/sfc/flow_classifiers", "flow_classifier", extension="flow_classifier",
        constraints=("neutron.flow_classifier",),
        references={"logical_source_port": "port", "logical_destination_port": "port"},
    )
    PORT_PAIR = "port_pair", KindSpec(
        "neutron", "/sfc/port_pairs", "port_pair", extension="sfc",
        constraints=("neutron.port_pair",), references={"ingress": "port", "egress": "port"},
    )
    NETWORK_GATEWAY = "network_gateway", KindSpec(
        "neutron", "/network-gateways", "network_gateway", extension="network-gateway",
        token_in="name", defaults={"default": False},
    )
    NEUTRON_QUOTA = "neutron_quota", _quota("neutron", "/quotas", "quota")
    VOLUME = "volume", KindSpec(
        "cinder", "/volumes", "volume", constraints=("cinder.volume",), token_in="metadata",
        references={"volume_type_id": "volume_type"}, holds_data=True, bears_label=True,
    )
    VOLUME_ATTACHMENT = "volume_attachment", KindSpec("nova", "/servers", token_in=None)
    VOLUME_BACKUP = "volume_backup", KindSpec(
        "cinder", "/backups", "backup", constraints=("cinder.backup",), is_irreplaceable=True,
    )
    VOLUME_SNAPSHOT = "volume_snapshot", KindSpec(
        "cinder", "/snapshots", "snapshot", constraints=("cinder.snapshot",), token_in="metadata",
        is_irreplaceable=True,
    )
    VOLUME_TYPE = "volume_type", KindSpec(
        "cinder", "/types", "volume_type", constraints=("cinder.vtype",), unique=("name",),
        defaults={"is_public": True, "extra_specs": {}}, for_admins=True,
    )
    VOLUME_ENCRYPTION = "volume_encryption", KindSpec(
        "cinder", "/types/{parent}/encryption", "encryption", token_in=None,
        unique=("volume_type_id",), references={"volume_type_id": "volume_type"},
        parent="volume_type_id", for_admins=True,
    )
    QOS_SPECS = "qos_specs", KindSpec(
        "cinder", "/qos-specs", "qos_specs", plural="qos_specs", constraints=("cinder.qos_specs",),
        token_in=None, unique=("name",), for_admins=True,
    )
    CINDER_QUOTA = "cinder_quota", _quota("cinder", "/os-quota-sets", "quota_set")
    LOAD_BALANCER = "load_balancer", KindSpec(
        "octavia", "/lbaas/loadbalancers", "loadbalancer",
        constraints=("octavia.loadbalancer", "neutron.lbaas.loadbalancer"), token_in="tags",
        references={"flavor_id": "balancer_flavor", "availability_zone": "balancer_zone"},
        is_irreplaceable=True, bears_label=True,
    )
    LISTENER = "listener", KindSpec(
        "octavia", "/lbaas/listeners", "listener",
        constraints=("octavia.listener", "neutron.lbaas.listener"), token_in="tags",
        bears_label=True,
    )
    POOL = "pool", KindSpec(
        "octavia", "/lbaas/pools", "pool", constraints=("octavia.pool", "neutron.lbaas.pool"),
        token_in="tags", bears_label=True,
    )
    POOL_MEMBER = "pool_member", KindSpec("octavia", "/lbaas/pools", "member", token_in="tags")
    HEALTH_MONITOR = "health_monitor", KindSpec(
        "octavia", "/lbaas/healthmonitors", "healthmonitor", token_in="tags", bears_label=True,
    )
    L7_POLICY = "l7_policy", KindSpec(
        "octavia", "/lbaas/l7policies", "l7policy", plural="l7policies",
        constraints=("octavia.l7policy",), token_in="tags", bears_label=True,
    )
    L7_RULE = "l7_rule", KindSpec("octavia", "/lbaas/l7policies", "rule", token_in="tags")
    FLAVOR_PROFILE = "flavor_profile", KindSpec(
        "octavia", "/lbaas/flavorprofiles", "flavorprofile",
        constraints=("octavia.flavorprofile",), token_in="name", for_admins=True,
    )
    BALANCER_FLAVOR = "balancer_flavor", KindSpec(
        "octavia", "/lbaas/flavors", "flavor", constraints=("octavia.flavor",), unique=("name",),
        references={"flavor_profile_id": "flavor_profile"}, for_admins=True,
    )
    ZONE_PROFILE = "zone_profile", KindSpec(
        "octavia", "/lbaas/availabilityzoneprofiles", "availability_zone_profile",
        constraints=("octavia.availabilityzoneprofile",), token_in="name", for_admins=True,
    )
    BALANCER_ZONE = "balancer_zone", KindSpec(
        "octavia", "/lbaas/availabilityzones", "availability_zone",
        constraints=("octavia.availabilityzone",), unique=("name",),
        references={"availability_zone_profile_id": "zone_profile"}, for_admins=True,
    )
    OCTAVIA_QUOTA = "octavia_quota", _quota("octavia", "/lbaas/quotas", "quota")
    ALARM = "alarm", KindSpec("aodh", "/alarms")
    DOMAIN = "domain", _identity(
        "domain", unique=("name",), is_irreplaceable=True, has_dependents=True,
    )
    PROJECT = "project", _identity(
        "project", unique=("domain_id", "name"), defaults={"is_domain": False},
        references={"domain_id": "domain", "parent_id": "project"}, is_irreplaceable=True,
        has_dependents=True,
    )
    USER = "user", _identity("user", **_IN_A_DOMAIN, is_irreplaceable=True)
    USER_GROUP = "user_group", _identity(
        "group", **_IN_A_DOMAIN, is_irreplaceable=True, has_dependents=True,
    )
    ROLE = "role", _identity("role", **_IN_A_DOMAIN, is_irreplaceable=True, has_dependents=True)
    REGION = "region", _identity(
        "region", unique=("id",), references={"parent_region_id": "region"}, has_dependents=True,
    )
    SERVICE = "service", _identity("service", has_dependents=True)
    ENDPOINT = "endpoint", _identity(
        "endpoint", token_in="name", references={"service_id": "service", "region_id": "region"},
    )
    SECRET = "secret", KindSpec(
        "barbican", "/secrets", plural="secrets", constraints=("barbican.secret",), token_in=None,
        defaults={"status": "ACTIVE"}, holds_data=True,
    )
    SECRET_PAYLOAD = "secret_payload", KindSpec(
        "barbican", "/secrets", plural="secrets", token_in=None,
    )
    """A secret with what it holds. It is only read."""
    CERTIFICATE = "certificate", KindSpec("barbican", "/secrets", plural="secrets", token_in=None)
    """A secret that is only a copy, for Octavia, of what a template says."""
    SECRET_CONTAINER = "secret_container", KindSpec(
        "barbican", "/containers", plural="containers", constraints=("barbican.container",),
        token_in=None, defaults={"status": "ACTIVE", "consumers": []},
    )
    KEY_ORDER = "key_order", KindSpec(
        "barbican", "/orders", plural="orders", token_in=None, holds_data=True,
    )
    DNS_ZONE = "dns_zone", KindSpec(
        "designate", "/zones", plural="zones", constraints=("designate.zone",), unique=("name",),
        defaults={"status": "ACTIVE", "serial": 1, "ttl": 3600}, holds_data=True,
        has_dependents=True,
    )
    RECORD_SET = "record_set", KindSpec(
        "designate", "/zones/{parent}/recordsets", plural="recordsets",
        unique=("zone_id", "type", "name"), references={"zone_id": "dns_zone"}, parent="zone_id",
        defaults={"status": "ACTIVE"},
    )
    SWIFT_CONTAINER = "swift_container", KindSpec(
        "swift", token_in="headers", unique=("name",), holds_data=True,
    )
    SHARE = "share", KindSpec(
        "manila", "/shares", "share",
        references={"share_network_id": "share_network", "share_type": "share_type"},
        holds_data=True,
    )
    SHARE_SNAPSHOT = "share_snapshot", KindSpec(
        "manila", "/snapshots", "snapshot", constraints=("manila.share_snapshot",),
    )
    SHARE_NETWORK = "share_network", KindSpec(
        "manila", "/share-networks", "share_network", constraints=("manila.share_network",),
    )
    SHARE_TYPE = "share_type", KindSpec(
        "manila", "/types", "share_type", constraints=("manila.share_type",), unique=("name",),
        for_admins=True,
    )
    SECURITY_SERVICE = "security_service", KindSpec(
        "manila", "/security-services", "security_service",
    )
    # fmt: on


LABELLED = tuple(kind for kind in Kind if kind.spec.bears_label)
QUOTAS = (Kind.NOVA_QUOTA, Kind.NEUTRON_QUOTA, Kind.CINDER_QUOTA, Kind.OCTAVIA_QUOTA)
RBAC_KINDS = {
    "network": Kind.NETWORK,
    "qos_policy": Kind.QOS_POLICY,
    "security_group": Kind.SECURITY_GROUP,
    "address_scope": Kind.ADDRESS_SCOPE,
    "subnetpool": Kind.SUBNET_POOL,
}
"""By an RBAC policy's `object_type`."""
CONSTRAINT_KINDS = {name: kind for kind in Kind for name in kind.spec.constraints}


@cache
def _plug_ins() -> Mapping[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=PLUGIN_GROUP)}


_PLUGGED_IN: dict[str, Kind] = {}


def _plugged_in(name: str) -> Kind:
    if name not in _PLUGGED_IN:
        if name not in _plug_ins():
            message = f"the kind of cloud object {name!r} is not installed"
            raise InvalidInput.because(message, hint="install the plug-in that provides it")
        kind = str.__new__(Kind, name)
        kind._name_, kind._value_, kind.spec = name.upper(), name, _plug_ins()[name].load()
        _PLUGGED_IN.setdefault(name, kind)  # Loading may have come this way already.
    return _PLUGGED_IN[name]


@cache
def users_of(kind: Kind) -> list[Kind]:
    """The kinds that have a reference to this one."""
    kinds = (*Kind, *map(Kind, _plug_ins()))
    return [user for user in kinds if kind in user.spec.references.values()]


def is_irreplaceable(kind: str) -> bool:
    spec = Kind(kind).spec
    return spec.is_irreplaceable or spec.holds_data


def named(kind: str, object_id: str | None) -> str:
    """An object as a message calls it."""
    return f"{kind.replace('_', ' ')} {object_id}"


def own_id(kind: Kind, object_id: str) -> str:
    """The id that OpenStack knows it by."""
    return object_id.rpartition("/")[2] if kind.spec.is_nested else object_id


def bears_token(kind: Kind, fields: Mapping[str, Any]) -> bool:
    """False where OpenStack has no place for one, so that `find` may give someone else's object."""
    spec = kind.spec
    return spec.token_in is not None and fields.get(spec.token_displaced_by) in (None, "")


def may_repeat(kind: Kind) -> bool:
    """Whether a second one can be made just like the first, where neither bears a token."""
    return kind.spec.service == "barbican" or kind in (Kind.SERVER_GROUP, Kind.METERING_LABEL)
