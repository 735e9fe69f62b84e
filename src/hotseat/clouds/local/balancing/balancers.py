"""Load balancers, and the addresses that they answer on."""

import os
import random
from collections.abc import Iterable
from ipaddress import ip_address, ip_network

from hotseat.clouds.balancer_model import is_address
from hotseat.clouds.interface import CloudError, CloudObject, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.balancing.piece import COMMON, Piece, ids
from hotseat.clouds.local.bodies import Body

# None of them is routed on the internet.
_BLOCKS = {
    ("PUBLIC", 4): ip_network("198.18.0.0/15"),
    ("PUBLIC", 6): ip_network("2001:db8:1b::/64"),
    ("SERVICENET", 4): ip_network("10.176.0.0/12"),
    ("SERVICENET", 6): ip_network("fd00:1b::/64"),
}
_LISTEN_ON = "HOTSEAT_BALANCER_ADDRESS"


def holding(virtual: Spec) -> str:
    """The label by which the balancers that share a virtual IP are found."""
    return f"virtual ip {virtual['id']}"


class Balancers(Piece):
    kind = Kind.LOAD_BALANCER
    quota = "loadbalancer"
    fixed = ("vip_subnet_id", "vip_address", "provider", "flavor_id")
    defaults = {
        **COMMON,
        "description": "",
        "provider": "haproxy",
        "flavor_id": None,
        "availability_zone": None,
        "metadata": {},
        "vip_address": None,
        "vip_subnet_id": None,
        "vip_network_id": None,
        "vip_port_id": None,
        "virtual_ips": [],
    }

    def owner(self, body: Body) -> str:
        return str(body["id"])

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        body.pop("near", None)
        body["_hosts"] = {}
        self._address(body, body["virtual_ips"] or [self._plug_in(body)], held=[])
        return body

    def change(self, body: Body, changes: Spec) -> None:
        held = body["virtual_ips"]
        super().change(body, changes)
        if "virtual_ips" in changes:
            self._address(body, changes["virtual_ips"], list(held))
            self.ledger.save(self.kind, body)
            for listener in self.ledger.referrers(Kind.LISTENER, body["id"]):
                self.ledger.update(Kind.LISTENER, listener, {})

    def view(self, body: Body) -> CloudObject:
        ledger = self.ledger
        listeners = ledger.referrers(Kind.LISTENER, body["id"])
        pools = ledger.referrers(Kind.POOL, body["id"])
        return self.view_with_parts(body) | {
            "listeners": ids(listeners),
            "pools": ids(pools),
            "endpoints": self.endpoints(*listeners),
            "members": [
                member
                for pool in pools
                for member in ledger.handler(Kind.POOL).view(pool)["members"]
            ],
        }

    def remove(self, body: Body) -> None:
        for user in (Kind.LISTENER, Kind.POOL):
            self.refuse_if_used(body, user)
        if body["vip_port_id"]:
            self.ledger.delete(Kind.PORT, body["vip_port_id"])
        self.deployment(body).end()

    def links(self, body: Body) -> Iterable[str]:
        for virtual in body["virtual_ips"]:
            yield from (holding(virtual), f"ip:{virtual['address']}")

    def log(self, body: Body) -> str:
        return self.deployment(body).log()

    def _address(self, body: Body, requests: Iterable[Spec], held: list[Body]) -> None:
        """A request that an address in `held` meets keeps that address."""
        body["virtual_ips"] = []
        for request in requests:
            if virtual := next((one for one in held if request.items() <= one.items()), None):
                held.remove(virtual)
            else:
                virtual, host = self._shared(request) or self._new(request)
                body["_hosts"][virtual["id"]] = host
            body["virtual_ips"].append(virtual)
        body["vip_address"] = body["virtual_ips"][0]["address"]

    def _plug_in(self, body: Body) -> Spec:
        """Take an address on a subnet, as Octavia does."""
        if not body["vip_subnet_id"]:
            raise CloudError("a load balancer needs 'vip_subnet_id' or 'virtual_ips'")
        subnet = self.ledger.need(Kind.SUBNET, body["vip_subnet_id"])
        fixed = {"subnet_id": subnet["id"]}
        if body["vip_address"]:
            fixed["ip_address"] = body["vip_address"]
        port = self.ledger.make(
            Kind.PORT,
            {
                "name": f"octavia-lb-{body['id']}",
                "network_id": subnet["network_id"],
                "fixed_ips": [fixed],
                "device_id": f"lb-{body['id']}",
                "device_owner": "Octavia",
            },
        )
        body.update(vip_port_id=port["id"], vip_network_id=port["network_id"])
        address = port["fixed_ips"][0]["ip_address"]
        return {"type": "SERVICENET", "ip_version": ip_address(address).version, "address": address}

    def _shared(self, request: Spec) -> tuple[Body, str] | None:
        for holder in self.ledger.referrers(self.kind, holding(request)) if "id" in request else ():
            virtual = next(one for one in holder["virtual_ips"] if one["id"] == request["id"])
            return virtual, holder["_hosts"][virtual["id"]]
        return None

    def _new(self, request: Spec) -> tuple[Body, str]:
        """An id that no balancer has is assumed to be of a public IPv4 address."""
        virtual = {"id": str(random.randrange(10**8, 10**9)), "type": "PUBLIC", "ip_version": 4}
        virtual |= request
        block = _BLOCKS[str(virtual["type"]), int(str(virtual["ip_version"]))]
        while "address" not in virtual:
            address = str(block[random.randrange(1, min(block.num_addresses, 1 << 20) - 1)])
            if not any(self.ledger.referrers(k, f"ip:{address}") for k in (self.kind, Kind.PORT)):
                virtual["address"] = address
        return virtual, _host_for(block.version)


def _host_for(ip_version: int) -> str:
    """Where this machine will reach it: at random, so that all homes can use the same ports."""
    if told := os.environ.get(_LISTEN_ON):
        if not is_address(told):
            raise CloudError(f"{_LISTEN_ON} must be an IP address of this machine")
        return told
    if ip_version == 6:
        return "::1"
    return "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))
