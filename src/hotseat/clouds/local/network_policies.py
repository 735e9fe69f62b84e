"""Neutron's policies and port forwardings, which reach into other objects."""

from hotseat.clouds.balancer_model import is_address
from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import RBAC_KINDS, Kind, own_id, users_of
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.plain import Plain
from hotseat.clouds.local.sharing import policies_on

_EXTERNAL = "access_as_external"
_ADDRESS = "internal_ip_address"


class QosPolicies(Plain):
    kind = Kind.QOS_POLICY

    def view(self, body: Body) -> CloudObject:
        rules = [
            self.ledger.handler(kind).view(rule)
            | {"id": own_id(kind, rule["id"]), "type": kind.removesuffix("_rule")}
            for kind in users_of(self.kind)
            if kind.spec.parent
            for rule in self.ledger.users(kind, body)
        ]
        return super().view(body) | {"rules": rules}


class RbacPolicies(Plain):
    kind = Kind.RBAC_POLICY
    linked = ("object_id",)

    def build(self, object_id: str, spec: Spec) -> Body:
        kind = RBAC_KINDS[spec["object_type"]]
        self.ledger.require_own(kind, self.ledger.need(kind, spec["object_id"]))
        return super().build(object_id, spec)

    def assume(self, name: str) -> None:
        return None

    def is_shared(self, body: Body, project: str) -> bool:
        return False

    def furnish(self, body: Body) -> None:
        network = self._opened_by(body)
        if network and not network["router:external"]:
            self.ledger.save(Kind.NETWORK, network | {"router:external": True, "_by_policy": True})

    def remove(self, body: Body) -> None:
        network = self._opened_by(body)
        alike = [p for p in policies_on(self.ledger, body["object_id"]) if p["action"] == _EXTERNAL]
        if network and network.pop("_by_policy", False) and len(alike) == 1:
            self.ledger.save(Kind.NETWORK, network | {"router:external": False})

    def _opened_by(self, body: Body) -> Body | None:
        is_external = body["action"] == _EXTERNAL
        return self.ledger.stored(Kind.NETWORK, body["object_id"]) if is_external else None


class PortForwardings(Plain):
    kind = Kind.PORT_FORWARDING

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        self._check(body)
        return body

    def change(self, body: Body, changes: Spec) -> None:
        super().change(body, changes)
        self._check(body)

    def _check(self, body: Body) -> None:
        if self.ledger.need(Kind.FLOATING_IP, body["floatingip_id"]).get("port_id"):
            raise Conflict("the floating IP leads to a port as a whole")
        port, address = self.ledger.need(Kind.PORT, body["internal_port_id"]), body[_ADDRESS]
        held = [fixed["ip_address"] for fixed in port["fixed_ips"]]
        if not is_address(address) or not (port.get("assumed") or address in held):
            raise CloudError(f"{address} is not an address of port {label(port)}")


HANDLERS = {handler.kind: handler for handler in (QosPolicies, RbacPolicies, PortForwardings)}
