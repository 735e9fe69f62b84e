"""The kinds of cloud object, each declared once for both back ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class KindSpec:
    service: str = ""
    path: str = ""
    """Of its collection in that service's API."""
    envelope: str = ""
    """The key around one object in a request or a reply."""
    plural: str = ""
    """The key around a listing, where that is not the envelope with an s."""
    constraints: tuple[str, ...] = ()
    """Heat's custom constraints that mean one of these."""
    token_in: str | None = "description"
    """The field by which it is found before its id is recorded. None where there is none."""
    token_displaced_by: str = ""
    """A field that, once it is set, leaves no place for the token."""
    bears_label: bool = False
    """It says whose it is, in tags or metadata by which its service can list it."""
    is_irreplaceable: bool = False
    """It holds data or a public address, which a new one would not have."""
    is_plain: bool = False
    """Both back ends serve it from this row alone, as an object with fields and no behaviour."""
    references: Mapping[str, str] = field(default_factory=dict)
    """For a plain one: by field, the kind of the object whose id it holds."""


class Kind(StrEnum):
    spec: KindSpec

    def __new__(cls, value: str, spec: KindSpec | None = None) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.spec = value, spec or KindSpec()
        return kind

    # fmt: off
    SERVER = "server", KindSpec(
        "nova", "/servers", "server", constraints=("nova.server",), token_in="metadata",
        bears_label=True,
    )
    SERVER_GROUP = "server_group", KindSpec(
        "nova", "/os-server-groups", "server_group", token_in="name",
        token_displaced_by="namesakes",
    )
    KEYPAIR = "keypair", KindSpec(
        "nova", "/os-keypairs", "keypair", constraints=("nova.keypair",), token_in=None,
    )
    FLAVOR = "flavor", KindSpec(
        "nova", "/flavors", "flavor", constraints=("nova.flavor",), token_in="id",
        token_displaced_by="id",
    )
    AGGREGATE = "aggregate", KindSpec("nova", "/os-aggregates", "aggregate", token_in=None)
    IMAGE = "image", KindSpec(
        "glance", "/images", "image", constraints=("glance.image",), is_irreplaceable=True,
    )
    NETWORK = "network", KindSpec(
        "neutron", "/networks", "network", constraints=("neutron.network", "nova.network"),
        bears_label=True,
    )
    SUBNET = "subnet", KindSpec(
        "neutron", "/subnets", "subnet", constraints=("neutron.subnet",), bears_label=True,
    )
    PORT = "port", KindSpec(
        "neutron", "/ports", "port", constraints=("neutron.port",), bears_label=True,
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
    TRUNK = "trunk", KindSpec("neutron", "/trunks", "trunk", bears_label=True)
    ADDRESS_SCOPE = "address_scope", KindSpec(
        "neutron", "/address-scopes", "address_scope", token_in="name", is_plain=True,
    )
    VOLUME = "volume", KindSpec(
        "cinder", "/volumes", "volume", constraints=("cinder.volume",), token_in="metadata",
        is_irreplaceable=True, bears_label=True,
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
        "cinder", "/types", "volume_type", constraints=("cinder.vtype",),
    )
    LOAD_BALANCER = "load_balancer", KindSpec(
        "octavia", "/lbaas/loadbalancers", "loadbalancer",
        constraints=("octavia.loadbalancer", "neutron.lbaas.loadbalancer"), token_in="tags",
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
    ALARM = "alarm", KindSpec("aodh", "/alarms")
    # fmt: on


IRREPLACEABLE = frozenset(kind for kind in Kind if kind.spec.is_irreplaceable)
LABELLED = tuple(kind for kind in Kind if kind.spec.bears_label)
CONSTRAINT_KINDS = {name: kind for kind in Kind for name in kind.spec.constraints}


def named(kind: str, object_id: str | None) -> str:
    """An object as a message calls it."""
    return f"{kind.replace('_', ' ')} {object_id}"


def bears_token(kind: Kind, fields: Mapping[str, Any]) -> bool:
    """False where OpenStack has no place for one, so that `find` may give someone else's object."""
    spec = kind.spec
    return spec.token_in is not None and fields.get(spec.token_displaced_by) in (None, "")
