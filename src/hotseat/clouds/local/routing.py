"""Routers, their interfaces, and the floating IPs that need both."""

from collections.abc import Iterable
from zlib import crc32

from hotseat.clouds.interface import CloudError, Conflict, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.addresses import allocate, claim, holding, parse_address, parse_block
from hotseat.clouds.local.bodies import Body, is_listed, label
from hotseat.clouds.local.interfaces import unplug
from hotseat.clouds.local.ledger import Handler, Ledger
from hotseat.clouds.local.networks import NeutronHandler, subnet_for, subnet_on, subnets_of

# What an assumed external network hands out: a block that is set aside for tests.
_ASSUMED_POOL = [{"start": "198.18.0.2", "end": "198.18.255.254"}]


class Routers(NeutronHandler):
    kind = Kind.ROUTER
    quota = "router"
    building = "BUILD"
    fixed = ("status", "tenant_id", "routes")
    open_fields = ("routes",)
    defaults = {
        "status": "ACTIVE",
        "admin_state_up": True,
        "external_gateway_info": None,
        "routes": [],
    }

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        body["external_gateway_info"] = self._gateway(body["external_gateway_info"], None)
        return body

    def change(self, body: Body, changes: Spec) -> None:
        old = body["external_gateway_info"]
        super().change(body, changes)
        if "external_gateway_info" in changes:
            new = changes["external_gateway_info"]
            if old and old["network_id"] != (new or {}).get("network_id"):
                self.refuse_if_used(body, Kind.FLOATING_IP)
                old = None
            body["external_gateway_info"] = self._gateway(new, old)

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        if action not in ("add_extraroutes", "remove_extraroutes"):
            super().act(body, action, arguments)
        routes = arguments["routes"]
        body["routes"] = [route for route in body["routes"] if route not in routes]
        if action == "add_extraroutes":
            for route in routes:
                parse_block(route["destination"])
                self._check_next_hop(body, route["nexthop"])
            body["routes"] += routes

    def remove(self, body: Body) -> None:
        self.refuse_if_used(body, Kind.ROUTER_INTERFACE)

    def links(self, body: Body) -> Iterable[str]:
        if gateway := body["external_gateway_info"]:
            yield gateway["network_id"]
            for fixed in gateway.get("external_fixed_ips", ()):
                yield fixed["subnet_id"]
                yield holding(gateway["network_id"], fixed["ip_address"])

    def _gateway(self, wanted: Spec | None, old: Body | None) -> Body | None:
        if not wanted:
            return None
        network = _external(self.ledger, wanted["network_id"])
        held = old.get("external_fixed_ips", []) if old else []
        fixed_ips: list[Body] = []
        for request in wanted.get("external_fixed_ips") or (
            [{}] if subnets_of(self.ledger, network) else []
        ):
            kept = [f for f in held if f not in fixed_ips and request.items() <= f.items()]
            fixed_ips.append(kept[0] if kept else _outside_address(self.ledger, network, request))
        return {"enable_snat": True, **wanted, "external_fixed_ips": fixed_ips}

    def _check_next_hop(self, body: Body, text: str) -> None:
        interfaces = self.ledger.referrers(Kind.ROUTER_INTERFACE, body["id"])
        outside = (body["external_gateway_info"] or {}).get("external_fixed_ips", ())
        address = parse_address(text)
        subnets = [
            self.ledger.get(Kind.SUBNET, one["subnet_id"]) for one in (*interfaces, *outside)
        ]
        if "_given" not in body and not any(
            not subnet or subnet.get("assumed") or address in parse_block(subnet["cidr"])
            for subnet in subnets
        ):
            raise CloudError(f"next hop {text} is on no subnet of router {label(body)}")


class RouterInterfaces(Handler):
    kind = Kind.ROUTER_INTERFACE
    required = ("router_id",)
    linked = ("port_id", "subnet_id", "router_id")
    fixed = linked

    def build(self, object_id: str, spec: Spec) -> Body:
        ledger, body = self.ledger, super().build(object_id, spec)
        router = ledger.need(Kind.ROUTER, body["router_id"])
        owner = {"device_id": router["id"], "device_owner": "network:router_interface"}
        if body.get("port_id"):
            port = ledger.need(Kind.PORT, body["port_id"])
            if port["device_id"]:
                raise Conflict(f"port {label(port)} is in use by '{port['device_id']}'")
            if not port["fixed_ips"]:
                raise CloudError(f"port {label(port)} has no address for a router to use")
            subnet = ledger.need(Kind.SUBNET, port["fixed_ips"][0]["subnet_id"])
            self._check_overlap(router, subnet)
            ledger.save(Kind.PORT, port | owner)
        else:
            subnet = ledger.need(Kind.SUBNET, body.get("subnet_id") or "")
            if not is_listed(subnet):
                ledger.require_own(Kind.SUBNET, subnet)
            if not subnet["gateway_ip"]:
                raise CloudError(f"subnet {label(subnet)} has no gateway address for a router")
            self._check_overlap(router, subnet)
            fixed_ips = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
            request = {"network_id": subnet["network_id"], "fixed_ips": fixed_ips, **owner}
            port = ledger.make(Kind.PORT, request)
        address = port["fixed_ips"][0]["ip_address"]
        return body | {"port_id": port["id"], "subnet_id": subnet["id"], "_address": address}

    def assume(self, name: str) -> None:
        return None

    def remove(self, body: Body) -> None:
        ledger = self.ledger
        if ledger.is_linked(_path(body["router_id"], body["subnet_id"])):
            raise Conflict("the router interface is in use by a floating IP")
        router = ledger.get(Kind.ROUTER, body["router_id"])
        subnet = ledger.get(Kind.SUBNET, body["subnet_id"])
        for route in router["routes"] if router and subnet else ():
            if subnet and parse_address(route["nexthop"]) in parse_block(subnet["cidr"]):
                raise Conflict(f"the router interface is in use by a route to {route['nexthop']}")
        if (port := ledger.stored(Kind.PORT, body["port_id"])) and ledger.may_change(port):
            ledger.erase(Kind.PORT, port)
        elif port:
            unplug(ledger, port)

    def _check_overlap(self, router: Body, subnet: Body) -> None:
        for interface in self.ledger.referrers(self.kind, router["id"]):
            other = self.ledger.stored(Kind.SUBNET, interface["subnet_id"])
            known = other and not subnet.get("assumed")
            if interface["subnet_id"] == subnet["id"] or (
                other and known and parse_block(other["cidr"]).overlaps(parse_block(subnet["cidr"]))
            ):
                raise Conflict(f"router {label(router)} already reaches {subnet['cidr']}")


class FloatingIPs(NeutronHandler):
    kind = Kind.FLOATING_IP
    quota = "floatingip"
    required = ("floating_network_id",)
    linked = ("port_id", "floating_ip_address", "router_id", "subnet_id", "floating_network_id")
    fixed = ("floating_network_id", "floating_ip_address", "subnet_id", "router_id", "status")
    defaults = {"status": "DOWN", "port_id": None, "fixed_ip_address": None, "router_id": None}
    open_fields = (*defaults, "_inside")
    taken_by = "port_id"

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        network = _external(self.ledger, body["floating_network_id"])
        request = {
            "subnet_id": body.get("subnet_id"),
            "ip_address": spec.get("floating_ip_address"),
        }
        outside = _outside_address(self.ledger, network, request)
        body.update(subnet_id=outside["subnet_id"], floating_ip_address=outside["ip_address"])
        self._associate(body)
        return body

    def adopt(self, entry: Body) -> Body:
        octets = crc32(entry["id"].encode()).to_bytes(4)
        made_up = {
            "floating_network_id": "public",
            "floating_ip_address": f"198.19.{octets[0]}.{octets[1] % 254 + 1}",
        }
        return super().adopt(made_up | entry)

    def change(self, body: Body, changes: Spec) -> None:
        if "port_id" in changes:
            body["fixed_ip_address"] = None
        super().change(body, changes)
        if changes.keys() & {"port_id", "fixed_ip_address"}:
            self._associate(body)

    def links(self, body: Body) -> Iterable[str]:
        yield from super().links(body)
        yield holding(body["floating_network_id"], body["floating_ip_address"])
        yield f"ip:{body['floating_ip_address']}"
        if body["router_id"]:
            yield _path(body["router_id"], body["_inside"])

    def _associate(self, body: Body) -> None:
        if not body["port_id"]:
            if body["fixed_ip_address"]:
                raise CloudError("a floating IP's fixed_ip_address needs a port")
            body.update(status="DOWN", router_id=None)
            return
        port = self.ledger.need(Kind.PORT, body["port_id"])
        fixed = _address_of(port, body["fixed_ip_address"])
        body.update(fixed_ip_address=fixed["ip_address"], _inside=fixed.get("subnet_id"))
        for other in self.ledger.referrers(self.kind, port["id"]):
            same = all(other[key] == body[key] for key in ("fixed_ip_address", *self.required))
            if same and other["id"] != body["id"]:
                raise Conflict(f"{fixed['ip_address']} has a floating IP on that network already")
        body.update(status="ACTIVE", router_id=self._router(body))

    def _router(self, body: Body) -> str | None:
        """None where the way out lies among things that are only listed or assumed."""
        ledger = self.ledger
        subnet = ledger.stored(Kind.SUBNET, body["_inside"])
        for interface in ledger.referrers(Kind.ROUTER_INTERFACE, body["_inside"]):
            router = ledger.need(Kind.ROUTER, interface["router_id"])
            if gateway := router["external_gateway_info"]:
                # Two assumed networks may be one, known by its name and by its id.
                ends = {gateway["network_id"], body["floating_network_id"]}
                unknown = any(not ledger.stored(Kind.NETWORK, end) for end in ends)
                if len(ends) == 1 or unknown:
                    return str(router["id"])
            elif "_given" in router:
                return str(router["id"])
        if subnet and "_given" not in subnet:
            raise NotFound(
                f"no router joins subnet {label(subnet)} "
                f"to external network '{body['floating_network_id']}'"
            )
        return None


def _path(router_id: str, subnet_id: str) -> str:
    """The label that floating IPs link to while they need this interface."""
    return f"{subnet_id} through {router_id}"


def _address_of(port: Body, wanted: str | None) -> Body:
    """The one that is wanted, or else the first IPv4 address."""
    held: list[Body] = port["fixed_ips"]
    for fixed in held:
        if fixed["ip_address"] == wanted or not (wanted or ":" in fixed["ip_address"]):
            return fixed
    if wanted and port.get("assumed"):
        return {"ip_address": wanted}
    raise CloudError(f"port {label(port)} has no address {wanted or 'of IPv4'}")


def _external(ledger: Ledger, network_id: str) -> Body:
    network = ledger.need(Kind.NETWORK, network_id)
    if network["router:external"] is False:
        raise CloudError(f"network {label(network)} is not external")
    return network


def _outside_address(ledger: Ledger, network: Body, request: Spec) -> Body:
    if request.get("ip_address"):
        subnet = subnet_for(ledger, network, request["ip_address"], request.get("subnet_id"))
        address = claim(ledger, network, request["ip_address"])
        return {"subnet_id": subnet["id"], "ip_address": address}
    named = request.get("subnet_id")
    subnets = [subnet_on(ledger, network, named)] if named else subnets_of(ledger, network)
    refusal = CloudError(f"network {label(network)} has no IPv4 subnet")
    for subnet in subnets:
        if subnet["ip_version"] == 4 or named:
            pools = {"allocation_pools": _ASSUMED_POOL} if subnet.get("assumed") else {}
            try:
                address = allocate(ledger, network, subnet | pools)
                return {"subnet_id": subnet["id"], "ip_address": address}
            except Conflict as exhausted:
                refusal = exhausted
    raise refusal


HANDLERS = {handler.kind: handler for handler in (Routers, RouterInterfaces, FloatingIPs)}
