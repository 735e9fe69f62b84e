"""Listeners, and the layer 7 policies and rules that route their requests."""

from collections.abc import Iterable
from ipaddress import ip_network

from hotseat.clouds.balancer_model import HTTP_PROTOCOLS, POOL_PROTOCOLS, regex_objection
from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.balancing.balancers import holding
from hotseat.clouds.local.balancing.piece import COMMON, Piece, ids
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.ledger import Ledger


def check_pool_suits(ledger: Ledger, pool_id: str, listener: Body) -> None:
    pool = ledger.need(Kind.POOL, pool_id)
    if pool.get("assumed") or listener.get("assumed"):
        return
    if pool["loadbalancer_id"] != listener["loadbalancer_id"]:
        raise CloudError(f"pool {label(pool)} belongs to another load balancer")
    if pool["protocol"] not in POOL_PROTOCOLS[listener["protocol"]]:
        raise CloudError(f"a {listener['protocol']} listener cannot use a {pool['protocol']} pool")


class Listeners(Piece):
    kind = Kind.LISTENER
    quota = "listener"
    required = fixed = ("loadbalancer_id", "protocol", "protocol_port")
    linked = ("loadbalancer_id", "default_pool_id")
    choices = {"protocol": tuple(POOL_PROTOCOLS)}
    defaults = {
        **COMMON,
        "description": "",
        "loadbalancer_id": None,
        "default_pool_id": None,
        "connection_limit": -1,
        "allowed_cidrs": None,
        "insert_headers": {},
        "timeout_member_data": 50_000,
        "default_tls_container_ref": None,
        "sni_container_refs": [],
        "client_first": False,
        "connection_logging": False,
        "connections_per_client": 0,
        "content_caching": False,
        "error_page": None,
        "half_closed": None,
        "per_datagram": False,
        "redirect_to_https": None,
    }

    def owner(self, body: Body) -> str | None:
        return self.ledger.need(Kind.LOAD_BALANCER, body["loadbalancer_id"]).get("_balancer")

    def check(self, body: Body) -> None:
        self.check_number(body, "protocol_port", 1, 65535)
        self.check_number(body, "timeout_member_data", 0, 2**31 - 1)
        for cidr in body["allowed_cidrs"] or ():
            try:
                ip_network(cidr.replace("%", " "), strict=False)
            except ValueError:
                raise CloudError(f"{cidr!r} in 'allowed_cidrs' is not a network") from None
        if body["default_pool_id"]:
            check_pool_suits(self.ledger, body["default_pool_id"], body)
        if "tls" in body:
            body["_tls"] = body.pop("tls")
        for place in self._places(body):
            if any(one["id"] != body["id"] for one in self.ledger.referrers(self.kind, place)):
                raise Conflict(f"another listener has port {body['protocol_port']} of this address")

    def view(self, body: Body) -> CloudObject:
        return super().view(body) | {
            "loadbalancers": [{"id": body["loadbalancer_id"]}],
            "l7policies": ids(self.ledger.referrers(Kind.L7_POLICY, body["id"])),
            "endpoints": self.endpoints(body),
        }

    def remove(self, body: Body) -> None:
        for policy in self.ledger.referrers(Kind.L7_POLICY, body["id"]):
            self.ledger.delete(Kind.L7_POLICY, policy["id"])
        super().remove(body)

    def links(self, body: Body) -> Iterable[str]:
        return [*super().links(body), *self._places(body)]

    def _places(self, body: Body) -> list[str]:
        """Labels for what only one listener may hold."""
        port = f"{'udp' if body['protocol'] == 'UDP' else 'tcp'} {body['protocol_port']}"
        balancer = self.ledger.need(Kind.LOAD_BALANCER, body["loadbalancer_id"])
        return [f"{holding(virtual)} {port}" for virtual in balancer["virtual_ips"]]


class Policies(Piece):
    kind = Kind.L7_POLICY
    required = ("listener_id", "action")
    fixed = ("listener_id",)
    linked = ("listener_id", "redirect_pool_id")
    choices = {"action": ("REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL")}
    texts = ("redirect_url",)
    defaults = {
        **COMMON,
        "description": "",
        "redirect_pool_id": None,
        "redirect_url": None,
        "position": None,
    }

    def owner(self, body: Body) -> str | None:
        return self.ledger.need(Kind.LISTENER, body["listener_id"]).get("_balancer")

    def change(self, body: Body, changes: Spec) -> None:
        if "position" in changes:
            del body["_placed"]
        super().change(body, changes)

    def check(self, body: Body) -> None:
        listener = self.ledger.need(Kind.LISTENER, body["listener_id"])
        if listener.get("protocol", "HTTP") not in HTTP_PROTOCOLS:
            raise CloudError(f"a {listener['protocol']} listener cannot have L7 policies")
        needs = {"REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url"}
        for action, name in needs.items():
            if body["action"] != action:
                body[name] = None
            elif not body[name]:
                raise CloudError(f"{action} needs '{name}'")
        if body["redirect_pool_id"]:
            check_pool_suits(self.ledger, body["redirect_pool_id"], listener)
        if body["position"] is None:
            others = self.ledger.referrers(self.kind, listener["id"])
            body["position"] = max((other["position"] for other in others), default=0) + 1
        body.setdefault("_placed", self.ledger.now)

    def view(self, body: Body) -> CloudObject:
        return super().view(body) | {"rules": ids(self.ledger.referrers(Kind.L7_RULE, body["id"]))}

    def remove(self, body: Body) -> None:
        for rule in self.ledger.referrers(Kind.L7_RULE, body["id"]):
            self.ledger.delete(Kind.L7_RULE, rule["id"])
        super().remove(body)


class Rules(Piece):
    kind = Kind.L7_RULE
    required = ("l7policy_id", "type", "compare_type", "value")
    fixed = linked = ("l7policy_id",)
    choices = {
        "type": ("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"),
        "compare_type": ("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"),
    }
    texts = ("value",)
    defaults = {"admin_state_up": True, "tags": [], "invert": False, "key": ""}

    def owner(self, body: Body) -> str | None:
        return self.ledger.need(Kind.L7_POLICY, body["l7policy_id"]).get("_balancer")

    def check(self, body: Body) -> None:
        if body["type"] in ("HEADER", "COOKIE"):
            self.check_text("key", body["key"])
        if body["compare_type"] == "REGEX" and (why := regex_objection(body["value"])):
            raise CloudError(f"'value' of this L7 rule {why}")
