"""Which handler serves which kind. A module is imported when one of its kinds is first used."""

from functools import cache
from importlib import import_module

from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import QUOTAS, Kind
from hotseat.clouds.local.labels import Labelling
from hotseat.clouds.local.ledger import Handler
from hotseat.clouds.local.plain import Plain

_MODULES = {
    "catalog": (
        Kind.FLAVOR,
        Kind.AGGREGATE,
        Kind.KEYPAIR,
        Kind.SERVER_GROUP,
        Kind.IMAGE,
        Kind.BALANCER_ZONE,
        Kind.BALANCER_FLAVOR,
    ),
    "volume_types": (Kind.VOLUME_TYPE, Kind.VOLUME_ENCRYPTION),
    "quotas": QUOTAS,
    "identity": (Kind.PROJECT, Kind.USER, Kind.USER_GROUP, Kind.ROLE, Kind.REGION),
    "secrets": (Kind.SECRET, Kind.SECRET_PAYLOAD, Kind.SECRET_CONTAINER, Kind.KEY_ORDER),
    "storage": (Kind.SHARE, Kind.SECURITY_SERVICE, Kind.SWIFT_CONTAINER),
    "network_policies": (Kind.QOS_POLICY, Kind.RBAC_POLICY, Kind.PORT_FORWARDING),
    "servers": (Kind.SERVER,),
    "networks": (Kind.NETWORK, Kind.SUBNET),
    "ports": (Kind.PORT, Kind.TRUNK),
    "routing": (Kind.ROUTER, Kind.ROUTER_INTERFACE, Kind.FLOATING_IP),
    "security": (Kind.SECURITY_GROUP, Kind.SECURITY_GROUP_RULE),
    "volumes": (Kind.VOLUME, Kind.VOLUME_ATTACHMENT, Kind.VOLUME_SNAPSHOT, Kind.VOLUME_BACKUP),
    "balancing": (
        Kind.LOAD_BALANCER,
        Kind.LISTENER,
        Kind.POOL,
        Kind.POOL_MEMBER,
        Kind.HEALTH_MONITOR,
        Kind.L7_POLICY,
        Kind.L7_RULE,
    ),
}
_MODULE_OF = {kind: module for module, kinds in _MODULES.items() for kind in kinds}
UNSERVED = frozenset({Kind.ALARM})
SERVED = frozenset(Kind) - UNSERVED


@cache
def handler_type(kind: Kind) -> type[Handler]:
    own = _own_handler_type(kind)
    return type(own.__name__, (Labelling, own), {}) if kind.spec.bears_label else own


def _own_handler_type(kind: Kind) -> type[Handler]:
    if kind in UNSERVED:
        raise CloudError(f"the embedded cloud has no {kind} service")
    if kind not in _MODULE_OF:
        return type(kind.name, (Plain,), {"kind": kind})
    handlers: dict[Kind, type[Handler]] = import_module(
        f"{__package__}.{_MODULE_OF[kind]}"
    ).HANDLERS
    return handlers[kind]
