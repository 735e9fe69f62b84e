"""Which handler serves which kind. A module is imported when one of its kinds is first used."""

from importlib import import_module

from hotseat.clouds.interface import CloudError, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.labels import Labelling
from hotseat.clouds.local.ledger import Handler

_MODULES = {
    "catalog": (
        Kind.FLAVOR,
        Kind.AGGREGATE,
        Kind.KEYPAIR,
        Kind.SERVER_GROUP,
        Kind.IMAGE,
        Kind.VOLUME_TYPE,
    ),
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
SERVED = frozenset(kind for kind in Kind if kind in _MODULE_OF or kind.spec.is_plain)


class Plain(Handler):
    """Keeps the fields that it is given, once the objects that they name are known to exist."""

    def build(self, object_id: str, spec: Spec) -> Body:
        self._need_references(spec)
        return super().build(object_id, spec)

    def change(self, body: Body, changes: Spec) -> None:
        self._need_references(changes)
        super().change(body, changes)

    def _need_references(self, fields: Spec) -> None:
        for name, kind in self.kind.spec.references.items():
            if fields.get(name):
                self.ledger.need(Kind(kind), fields[name])


def handler_type(kind: Kind) -> type[Handler]:
    own = _own_handler_type(kind)
    return type(own.__name__, (Labelling, own), {}) if kind.spec.bears_label else own


def _own_handler_type(kind: Kind) -> type[Handler]:
    if kind not in SERVED:
        raise CloudError(f"the embedded cloud has no {kind} service")
    if kind.spec.is_plain:
        return type(kind.name, (Plain,), {"kind": kind, "linked": tuple(kind.spec.references)})
    handlers: dict[Kind, type[Handler]] = import_module(
        f"{__package__}.{_MODULE_OF[kind]}"
    ).HANDLERS
    return handlers[kind]
