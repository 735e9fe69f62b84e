"""Pools, their members and their health monitors."""

from collections.abc import Iterable
from ipaddress import ip_address

from hotseat.clouds.balancer_model import patience, place_of
from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local import sandbox
from hotseat.clouds.local.balancing.layout import server_at
from hotseat.clouds.local.balancing.listeners import check_pool_suits
from hotseat.clouds.local.balancing.piece import COMMON, Piece, ids
from hotseat.clouds.local.bodies import Body, label


def _holding(pool_id: str, member: Spec) -> str:
    return f"{pool_id} {place_of(member)}"


class Pools(Piece):
    kind = Kind.POOL
    quota = "pool"
    required = ("protocol", "lb_algorithm")
    fixed = ("protocol", "loadbalancer_id")
    linked = ("loadbalancer_id",)
    choices = {
        "protocol": ("TCP", "HTTP", "HTTPS", "PROXY", "UDP"),
        "lb_algorithm": (
            "ROUND_ROBIN",
            "LEAST_CONNECTIONS",
            "RANDOM",
            "SOURCE_IP",
            "SOURCE_IP_PORT",
        ),
    }
    defaults = {
        **COMMON,
        "description": "",
        "loadbalancer_id": None,
        "session_persistence": None,
        "tls_enabled": False,
    }

    def owner(self, body: Body) -> str | None:
        if not body["loadbalancer_id"]:
            if not body.get("listener_id"):
                raise CloudError("a pool needs a listener or a load balancer")
            listener = self.ledger.need(Kind.LISTENER, body["listener_id"])
            body["loadbalancer_id"] = listener["loadbalancer_id"] or listener["id"]
        return self.ledger.need(Kind.LOAD_BALANCER, body["loadbalancer_id"]).get("_balancer")

    def build(self, object_id: str, spec: Spec) -> Body:
        body, ledger = super().build(object_id, spec), self.ledger
        if listener := ledger.stored(Kind.LISTENER, body.pop("listener_id", "")):
            if listener["default_pool_id"]:
                raise Conflict(f"listener {label(listener)} already has a default pool")
            ledger.save(self.kind, body)
            check_pool_suits(ledger, object_id, listener)
            ledger.save(Kind.LISTENER, listener | {"default_pool_id": object_id})
        return body

    def check(self, body: Body) -> None:
        persistence = body["session_persistence"] = body["session_persistence"] or None
        if persistence and persistence["type"] == "APP_COOKIE":
            self.check_text("cookie_name", persistence.get("cookie_name", ""))
        if persistence and body["protocol"] == "UDP" and persistence["type"] != "SOURCE_IP":
            raise CloudError("a UDP pool can only persist by SOURCE_IP")

    def view(self, body: Body) -> CloudObject:
        ledger, pool_id = self.ledger, body["id"]
        monitors = ledger.referrers(Kind.HEALTH_MONITOR, pool_id)
        members = ledger.referrers(Kind.POOL_MEMBER, pool_id)
        listeners = ledger.referrers(Kind.LISTENER, pool_id)
        return self.view_with_parts(body) | {
            "loadbalancers": [{"id": body["loadbalancer_id"]}],
            "listeners": ids(listeners),
            "endpoints": self.endpoints(*listeners),
            "healthmonitor_id": monitors[0]["id"] if monitors else None,
            "members": list(map(ledger.handler(Kind.POOL_MEMBER).view, members)),
        }

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        if action != "put_members":
            return super().act(body, action, arguments)
        for member in arguments["members"]:
            self.check_text("address", member["address"])
            if there := self.ledger.referrers(Kind.POOL_MEMBER, _holding(body["id"], member)):
                changes = {name: member[name] for name in member.keys() - set(Members.fixed)}
                self.ledger.update(Kind.POOL_MEMBER, there[0], changes)
            else:
                self.ledger.make(Kind.POOL_MEMBER, {**member, "pool_id": body["id"]})
        return None

    def remove(self, body: Body) -> None:
        ledger = self.ledger
        self.refuse_if_used(body, Kind.L7_POLICY)
        for kind in (Kind.POOL_MEMBER, Kind.HEALTH_MONITOR):
            for child in ledger.referrers(kind, body["id"]):
                ledger.delete(kind, child["id"])
        for listener in ledger.referrers(Kind.LISTENER, body["id"]):
            ledger.save(Kind.LISTENER, listener | {"default_pool_id": None})
        super().remove(body)


class Members(Piece):
    kind = Kind.POOL_MEMBER
    quota = "member"
    numerous = True
    required = ("pool_id", "address", "protocol_port")
    fixed = (*required, "subnet_id")
    linked = ("pool_id", "_server")
    texts = ("address", "monitor_address")
    defaults = {
        **COMMON,
        "subnet_id": None,
        "weight": 1,
        "backup": False,
        "monitor_address": None,
        "monitor_port": None,
        "draining": False,
        "run": None,
        "server_name": None,
        "_server": None,
    }

    def owner(self, body: Body) -> str | None:
        return self.ledger.need(Kind.POOL, body["pool_id"]).get("_balancer")

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        if body["subnet_id"]:
            self.ledger.need(Kind.SUBNET, body["subnet_id"])
        if self.ledger.is_linked(_holding(body["pool_id"], body)):
            raise Conflict(f"the pool already has the member {place_of(body)}")
        return body

    def check(self, body: Body) -> None:
        self.check_number(body, "protocol_port", 1, 65535)
        self.check_number(body, "weight", 0, 256)
        if body["monitor_port"] is not None:
            self.check_number(body, "monitor_port", 1, 65535)
        body["address"] = str(ip_address(body["address"]))
        if body["run"] and sandbox.lacks():
            body["run"] = None
        if server := server_at(self.ledger, body)[0]:
            body.update(_server=server["id"], server_name=server["name"])

    def view(self, body: Body) -> CloudObject:
        seen = super().view(body)
        if body.get("assumed"):
            return seen
        # One that no proxy knows of is rehearsed on paper, or its pool is switched off.
        state = self.deployment(body).member(body["id"]) or {"up": True, "busy": False}
        if seen["provisioning_status"] != "ACTIVE":
            seen["operating_status"] = "OFFLINE"
        elif seen["operating_status"] == "ONLINE":
            seen["operating_status"] = self._health(body, up=state["up"])
        return seen | {
            "drained": seen["provisioning_status"] == "ACTIVE" and not state["busy"],
            "patience": patience(grace=20, health=45, drain=30),
        }

    def links(self, body: Body) -> Iterable[str]:
        return [*super().links(body), _holding(body["pool_id"], body)]

    def _health(self, body: Body, *, up: bool) -> str:
        if body["draining"] or (up and not body["weight"]):
            return "DRAINING"
        if not up:
            return "ERROR"
        key = f"monitor of {body['pool_id']}"
        if key not in self.ledger.memo:
            self.ledger.memo[key] = self.ledger.referrers(Kind.HEALTH_MONITOR, body["pool_id"])
        return "ONLINE" if self.ledger.memo[key] else "NO_MONITOR"


class Monitors(Piece):
    kind = Kind.HEALTH_MONITOR
    quota = "health_monitor"
    required = ("pool_id", "type", "delay", "timeout", "max_retries")
    fixed = ("pool_id", "type")
    linked = ("pool_id",)
    choices = {"type": ("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT")}
    texts = (
        "http_method",
        "url_path",
        "expected_codes",
        "domain_name",
        "status_regex",
        "body_regex",
    )
    defaults = {
        **COMMON,
        "pool_id": None,
        "max_retries_down": 3,
        "http_method": "GET",
        "url_path": "/",
        "expected_codes": "200",
        "domain_name": None,
        "status_regex": None,
        "body_regex": None,
    }

    def owner(self, body: Body) -> str | None:
        pool = self.ledger.need(Kind.POOL, body["pool_id"])
        if self.ledger.referrers(self.kind, pool["id"]):
            raise Conflict(f"pool {label(pool)} already has a health monitor")
        if body["type"] == "UDP-CONNECT" and pool.get("protocol", "UDP") != "UDP":
            raise CloudError("a UDP-CONNECT monitor needs a UDP pool")
        return pool.get("_balancer")

    def check(self, body: Body) -> None:
        for name in ("max_retries", "max_retries_down"):
            self.check_number(body, name, 1, 10)

    def view(self, body: Body) -> CloudObject:
        return super().view(body) | {"pools": [{"id": body["pool_id"]}]}
