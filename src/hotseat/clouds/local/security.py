"""Security groups and their rules. Nothing is filtered: no packet passes the embedded cloud."""

from collections.abc import Iterable

from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.addresses import parse_block
from hotseat.clouds.local.bodies import Body
from hotseat.clouds.local.networks import NeutronHandler
from hotseat.clouds.local.sharing import is_granted

_MATCH = {
    "direction": "ingress",
    "ethertype": "IPv4",
    "protocol": None,
    "port_range_min": None,
    "port_range_max": None,
    "remote_ip_prefix": None,
    "remote_group_id": None,
}
_WITH_PORTS = {"tcp", "udp", "sctp", "dccp", "udplite", "6", "17", "132", "33", "136"}


class SecurityGroups(NeutronHandler):
    kind = Kind.SECURITY_GROUP
    quota = "security_group"
    defaults = {"stateful": True}

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        if body["name"] == "default":
            raise Conflict("the default security group already exists")
        return body

    def is_shared(self, body: Body, project: str) -> bool:
        return is_granted(self.ledger, body, project)

    def furnish(self, body: Body) -> None:
        for family in ("IPv4", "IPv6"):
            rule = {"security_group_id": body["id"], "direction": "egress", "ethertype": family}
            self.ledger.make(Kind.SECURITY_GROUP_RULE, rule)

    def view(self, body: Body) -> CloudObject:
        view = self.ledger.handler(Kind.SECURITY_GROUP_RULE).view
        rules = self.ledger.referrers(Kind.SECURITY_GROUP_RULE, body["id"])
        own = [view(rule) for rule in rules if rule["security_group_id"] == body["id"]]
        return super().view(body) | {"security_group_rules": own}

    def remove(self, body: Body) -> None:
        self.refuse_if_used(body, Kind.PORT)
        # As in Neutron, the rules of other groups that name this one go with it.
        for rule in self.ledger.referrers(Kind.SECURITY_GROUP_RULE, body["id"]):
            self.ledger.erase(Kind.SECURITY_GROUP_RULE, rule)


class SecurityGroupRules(NeutronHandler):
    kind = Kind.SECURITY_GROUP_RULE
    quota = "security_group_rule"
    required = ("security_group_id",)
    linked = ("security_group_id", "remote_group_id")
    fixed = (*required, *_MATCH)
    common = {"description": ""}
    defaults = _MATCH

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        for group_id in super().links(body):
            self.ledger.need(Kind.SECURITY_GROUP, group_id)
        if body["remote_ip_prefix"]:
            if body["remote_group_id"]:
                raise CloudError("a rule takes remote_ip_prefix or remote_group_id, not both")
            if f"IPv{parse_block(body['remote_ip_prefix']).version}" != body["ethertype"]:
                raise CloudError(f"{body['remote_ip_prefix']} is not {body['ethertype']}")
        _check_ports(body)
        if self.ledger.is_linked(_meaning(body)):
            raise Conflict("the security group already has that rule")
        return body

    def links(self, body: Body) -> Iterable[str]:
        return [*super().links(body), _meaning(body)]


def _check_ports(rule: Body) -> None:
    low, high = rule["port_range_min"], rule["port_range_max"]
    if low is None and high is None:
        return
    if rule["protocol"] is None:
        raise CloudError("a rule with a port range needs a protocol")
    if rule["protocol"] in _WITH_PORTS and not (low and high and low <= high):
        raise CloudError(f"{low} to {high} is not a range of ports")


def _meaning(rule: Body) -> str:
    """The same for rules that match the same packets."""
    anywhere = rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0")
    plain = rule | {"remote_ip_prefix": None} if anywhere else rule
    return " ".join(str(plain[name]) for name in ("security_group_id", *_MATCH))


HANDLERS = {handler.kind: handler for handler in (SecurityGroups, SecurityGroupRules)}
