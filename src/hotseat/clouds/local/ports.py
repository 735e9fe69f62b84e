"""Ports, and the trunks that bundle them."""

import os
from collections.abc import Iterable, Sequence

from hotseat.clouds.interface import CloudError, CloudObject, Conflict, NotFound, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.addresses import allocate, claim, holding, is_held, parse_address
from hotseat.clouds.local.bodies import Body, label
from hotseat.clouds.local.interfaces import ASSUMED_NETWORK
from hotseat.clouds.local.networks import NeutronHandler, subnet_for, subnet_on, subnets_of


class Ports(NeutronHandler):
    kind = Kind.PORT
    quota = "port"
    building = "BUILD"
    required = ("network_id",)
    linked = ("device_id", "network_id")
    fixed = ("network_id", "status", "tenant_id")
    open_fields = ("device_id", "device_owner", "_order")
    taken_by = "device_id"
    defaults = {
        "admin_state_up": True,
        "device_id": "",
        "device_owner": "",
        "allowed_address_pairs": [],
        "binding:vnic_type": "normal",
    }

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        network = self.ledger.need(Kind.NETWORK, body["network_id"])
        body["_network"] = network["name"]
        if body.get("mac_address"):
            body["mac_address"] = body["mac_address"].lower().replace("-", ":")
            body["_chosen_mac"] = holding(network["id"], body["mac_address"])
            if is_held(self.ledger, network, body["mac_address"]):
                raise Conflict(f"MAC address {body['mac_address']} is already in use")
        else:
            body["mac_address"] = f"fa:16:3e:{os.urandom(3).hex(':')}"
        secured = body.setdefault("port_security_enabled", network["port_security_enabled"])
        if "security_groups" not in body:
            trusted = body["device_owner"].startswith("network:")
            body["security_groups"] = [self._default_group()] if secured and not trusted else []
            self._check_security(body, ())
        else:
            self._check_security(body, body["security_groups"])
        body["fixed_ips"] = self._addresses(network, body.get("fixed_ips"), [])
        return body

    def adopt(self, entry: Body) -> Body:
        """What is not said of a port is made up from its id, the same way every time."""
        network_id = entry.get("network_id", ASSUMED_NETWORK)
        network = self.ledger.get(Kind.NETWORK, network_id)
        octets = sum(byte << 3 * (at % 5) for at, byte in enumerate(entry["id"].encode())) % 2**15
        fixed_ips = [
            {"subnet_id": subnet["id"], "ip_address": str(parse_address(pool["end"]) - octets)}
            for subnet in (subnets_of(self.ledger, network) if network else ())
            if subnet.get("assumed")
            for pool in subnet["allocation_pools"]
        ]
        made_up = {
            "network_id": network_id,
            "_network": network["name"] if network else network_id,
            "mac_address": f"fa:16:3e:00:{octets.to_bytes(2).hex(':')}",
            "fixed_ips": fixed_ips,
            "security_groups": [],
            "port_security_enabled": True,
        }
        return super().adopt(made_up | entry)

    def view(self, body: Body) -> CloudObject:
        status = "ACTIVE" if body["device_id"] and body["admin_state_up"] else "DOWN"
        return {"status": status} | super().view(body)

    def change(self, body: Body, changes: Spec) -> None:
        held = body["fixed_ips"]
        super().change(body, changes)
        self._check_security(body, changes.get("security_groups", ()))
        if "fixed_ips" in changes:
            network = self.ledger.need(Kind.NETWORK, body["network_id"])
            body["fixed_ips"] = self._addresses(network, changes["fixed_ips"], held)
            kept = {fixed["ip_address"] for fixed in body["fixed_ips"]}
            for floating in self.ledger.referrers(Kind.FLOATING_IP, body["id"]):
                if (address := floating["fixed_ip_address"]) not in kept:
                    raise Conflict(f"{address} cannot go while a floating IP points at it")

    def remove(self, body: Body) -> None:
        for user in (Kind.TRUNK, Kind.ROUTER_INTERFACE):
            self.refuse_if_used(body, user)
        for floating in self.ledger.referrers(Kind.FLOATING_IP, body["id"]):
            self.ledger.update(Kind.FLOATING_IP, floating, {"port_id": None})

    def links(self, body: Body) -> Iterable[str]:
        yield from super().links(body)
        yield from body["security_groups"]
        if "_chosen_mac" in body:
            yield body["_chosen_mac"]
        for fixed in body["fixed_ips"]:
            yield from filter(None, [fixed.get("subnet_id")])
            yield holding(body["network_id"], fixed["ip_address"])
            yield f"ip:{fixed['ip_address']}"

    def _default_group(self) -> str:
        named = self.ledger.named(Kind.SECURITY_GROUP, "default")
        return str(named[0]["id"]) if named else "default"

    def _check_security(self, body: Body, new_groups: Iterable[str]) -> None:
        for group_id in new_groups:
            self.ledger.need(Kind.SECURITY_GROUP, group_id)
        if not body["port_security_enabled"]:
            for name in ("security_groups", "allowed_address_pairs"):
                if body[name]:
                    raise Conflict(f"a port without port security cannot have {name}")

    def _addresses(
        self, network: Body, requests: Sequence[Spec] | None, held: list[Body]
    ) -> list[Body]:
        """A request that an address in `held` meets keeps that address."""
        if requests is None:
            return self._one_of_each_family(network)
        spare, given = list(held), dict[int, Body]()
        # Named addresses come first, or a request for any address could take one of them.
        for at, request in sorted(enumerate(requests), key=lambda r: "ip_address" not in r[1]):
            kept = next((fixed for fixed in spare if request.items() <= fixed.items()), None)
            if kept:
                spare.remove(kept)
            taken = [fixed["ip_address"] for fixed in given.values()]
            given[at] = kept or self._address(network, request, taken)
        return [given[at] for at in sorted(given)]

    def _address(self, network: Body, request: Spec, taken: list[str]) -> Body:
        ledger = self.ledger
        if request.get("ip_address"):
            subnet = subnet_for(ledger, network, request["ip_address"], request.get("subnet_id"))
            address = claim(ledger, network, request["ip_address"], taken)
        elif request.get("subnet_id"):
            subnet = subnet_on(ledger, network, request["subnet_id"])
            address = allocate(ledger, network, subnet, taken)
        else:
            raise CloudError("a fixed IP needs a subnet or an address")
        return {"subnet_id": subnet["id"], "ip_address": address}

    def _one_of_each_family(self, network: Body) -> list[Body]:
        found: dict[int, Body] = {}
        full: dict[int, Conflict] = {}
        for subnet in subnets_of(self.ledger, network):
            version = subnet["ip_version"]
            if version not in found:
                try:
                    address = allocate(self.ledger, network, subnet)
                    found[version] = {"subnet_id": subnet["id"], "ip_address": address}
                except Conflict as exhausted:
                    full[version] = exhausted
        for version in full.keys() - found.keys():
            raise full[version]
        return [found[version] for version in sorted(found)]


class Trunks(NeutronHandler):
    kind = Kind.TRUNK
    quota = "trunk"
    building = "BUILD"
    required = ("port_id",)
    linked = required
    fixed = ("port_id", "sub_ports", "status")
    defaults = {"status": "DOWN", "admin_state_up": True, "port_id": None, "sub_ports": []}

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, {**spec, "sub_ports": []})
        self._free_port(body["port_id"])
        self._add(body, spec.get("sub_ports") or ())
        return body

    def act(self, body: Body, action: str, arguments: Spec) -> None:
        if action == "add_subports":
            self._add(body, arguments["sub_ports"])
        elif action == "remove_subports":
            leaving = {sub_port["port_id"] for sub_port in arguments["sub_ports"]}
            for port_id in leaving - {sub_port["port_id"] for sub_port in body["sub_ports"]}:
                raise NotFound(f"port '{port_id}' is not on trunk {label(body)}")
            body["sub_ports"] = [one for one in body["sub_ports"] if one["port_id"] not in leaving]
        else:
            super().act(body, action, arguments)

    def links(self, body: Body) -> Iterable[str]:
        return [*super().links(body), *(sub_port["port_id"] for sub_port in body["sub_ports"])]

    def _free_port(self, port_id: str) -> Body:
        port = self.ledger.need(Kind.PORT, port_id)
        self.ledger.handler(Kind.PORT).refuse_if_used(port, self.kind)
        return port

    def _add(self, body: Body, sub_ports: Iterable[Spec]) -> None:
        for sub_port in sub_ports:
            port = self._free_port(sub_port["port_id"])
            if port["device_id"] or port["id"] in self.links(body):
                raise Conflict(f"port {label(port)} is in use")
            number = sub_port["segmentation_id"]
            if any(other["segmentation_id"] == number for other in body["sub_ports"]):
                raise Conflict(f"segmentation id {number} is in use on trunk {label(body)}")
            body["sub_ports"] = [*body["sub_ports"], dict(sub_port)]


HANDLERS = {handler.kind: handler for handler in (Ports, Trunks)}
