"""Networks and their subnets."""

from collections.abc import Iterable
from itertools import pairwise
from typing import ClassVar
from zlib import crc32

from hotseat.clouds.interface import CloudError, CloudObject, Conflict, Spec
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.addresses import parse_address, parse_block, pools_of
from hotseat.clouds.local.bodies import OPERATOR, Body, is_listed, label
from hotseat.clouds.local.ledger import Handler, Ledger
from hotseat.clouds.local.sharing import is_granted

_OWN_SUBNET = "-subnet"
_SEGMENT = ("provider:network_type", "provider:physical_network", "provider:segmentation_id")
_SEGMENT_TAKEN = "another network has that physical network and segmentation id"
_MAX_POOLED_PREFIX = {4: 30, 6: 126}


class NeutronHandler(Handler):
    """Adds the fields that all of Neutron's objects have."""

    common: ClassVar[Spec] = {"name": "", "description": "", "tags": []}

    def build(self, object_id: str, spec: Spec) -> Body:
        return self._filled(super().build(object_id, spec))

    def assume(self, name: str) -> Body | None:
        return self.adopt({"id": name, "name": name})

    def adopt(self, entry: Body) -> Body:
        return self._filled(super().adopt(entry))

    def _filled(self, body: Body) -> Body:
        return {**self.common, "tenant_id": self.ledger.project_id, **body}


class Networks(NeutronHandler):
    kind = Kind.NETWORK
    quota = "network"
    building = "BUILD"
    fixed = ("status", "tenant_id", "availability_zone_hints")
    defaults = {
        "status": "ACTIVE",
        "admin_state_up": True,
        "shared": False,
        "port_security_enabled": True,
        "router:external": False,
        "mtu": 1450,
        "availability_zone_hints": [],
    }

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        if any(map(self.ledger.is_linked_by_anyone, self.links(body))):
            raise Conflict(_SEGMENT_TAKEN)
        return body

    def change(self, body: Body, changes: Spec) -> None:
        held = list(self.links(body))
        super().change(body, changes)
        if any(
            self.ledger.is_linked_by_anyone(link) for link in self.links(body) if link not in held
        ):
            raise Conflict(_SEGMENT_TAKEN)

    def assume(self, name: str) -> Body | None:
        return self.adopt({"id": name, "name": name, "external": None, "subnets": ()})

    def adopt(self, entry: Body) -> Body:
        body = super().adopt(entry)
        body["router:external"] = body.pop("external")
        # Where nothing is known of its subnets, one is assumed.
        body["_open"] = not body.pop("subnets")
        return body

    def is_shared(self, body: Body, project: str) -> bool:
        is_public = body["shared"] or (body["router:external"] and not body.get("_by_policy"))
        return "_given" not in body and (is_public or is_granted(self.ledger, body, project))

    def view(self, body: Body) -> CloudObject:
        subnets = [subnet["id"] for subnet in subnets_of(self.ledger, body)]
        return super().view(body) | {"subnets": subnets}

    def remove(self, body: Body) -> None:
        for user in (Kind.PORT, Kind.FLOATING_IP, Kind.ROUTER):
            self.refuse_if_used(body, user)
        for subnet in self.ledger.referrers(Kind.SUBNET, body["id"]):
            self.ledger.delete(Kind.SUBNET, subnet["id"])

    def links(self, body: Body) -> Iterable[str]:
        nature, _, number = segment = [body.get(name) for name in _SEGMENT]
        return [f"segment {segment}"] if number or nature == "flat" else []


class Subnets(NeutronHandler):
    kind = Kind.SUBNET
    quota = "subnet"
    required = ("network_id",)
    linked = required
    fixed = ("network_id", "cidr", "ip_version", "tenant_id", "ipv6_ra_mode", "ipv6_address_mode")
    defaults = {
        "ip_version": 4,
        "enable_dhcp": True,
        "dns_nameservers": [],
        "host_routes": [],
        "ipv6_ra_mode": None,
        "ipv6_address_mode": None,
    }

    def build(self, object_id: str, spec: Spec) -> Body:
        body = super().build(object_id, spec)
        if not is_listed(network := self.ledger.need(Kind.NETWORK, body["network_id"])):
            self.ledger.require_own(Kind.NETWORK, network)
        siblings = self.ledger.referrers(self.kind, body["network_id"])
        block = parse_block(body.get("cidr") or self._from_pool(body))
        if block.version != body["ip_version"]:
            raise CloudError(f"{block} is not an IPv{body['ip_version']} CIDR")
        if body["enable_dhcp"] and block.prefixlen > _MAX_POOLED_PREFIX[block.version]:
            raise CloudError(f"{block} is too small for DHCP")
        for other in siblings:
            if block.overlaps(parse_block(other["cidr"])):
                raise Conflict(f"{block} overlaps subnet {label(other)} of the same network")
        body["cidr"] = str(block)
        _lay_out(body)
        _check_layout(body)
        return body

    def assume(self, name: str) -> Body | None:
        return self.adopt(_assumed_subnet(name))

    def adopt(self, entry: Body) -> Body:
        body = super().adopt(entry | {"ip_version": parse_block(entry["cidr"]).version})
        _lay_out(body)
        return body

    def is_shared(self, body: Body, project: str) -> bool:
        """With its network, if the network's owner made it."""
        network = self.ledger.stored(Kind.NETWORK, body["network_id"])
        if network is None or body["_project"] != (network["_project"] or OPERATOR):
            return False
        return self.ledger.sees(Kind.NETWORK, network, project)

    def change(self, body: Body, changes: Spec) -> None:
        moved = changes.get("gateway_ip", body["gateway_ip"]) != body["gateway_ip"]
        for interface in self.ledger.referrers(Kind.ROUTER_INTERFACE, body["id"]) if moved else ():
            if interface["_address"] == body["gateway_ip"]:
                raise Conflict(f"gateway {body['gateway_ip']} is in use by a router")
        super().change(body, changes)
        _check_layout(body)

    def remove(self, body: Body) -> None:
        for user in (Kind.PORT, Kind.FLOATING_IP, Kind.ROUTER):
            self.refuse_if_used(body, user)
        self.ledger.drop_tally(body["id"])

    def _from_pool(self, body: Body) -> str:
        """A subnet pool that is only assumed hands out private blocks."""
        if not body.get("subnetpool_id"):
            raise CloudError("a subnet needs a CIDR or a subnet pool")
        pool = self.ledger.need(Kind.SUBNET_POOL, body["subnetpool_id"])
        whole, usual = ("172.16.0.0/12", 24) if body["ip_version"] == 4 else ("fd00::/48", 64)
        if "prefixes" in pool:
            least = pool.get("min_prefixlen") or (8 if body["ip_version"] == 4 else 64)
            usual, others = (
                pool.get("default_prefixlen") or least,
                self.ledger.users(self.kind, pool),
            )
        else:
            others = self.ledger.all(self.kind)
        length = body.get("prefixlen") or usual
        taken = [parse_block(other["cidr"]) for other in others]
        if pool.get("min_prefixlen", 0) <= length <= pool.get("max_prefixlen", 128):
            for prefix in map(parse_block, pool.get("prefixes", [whole])):
                fits = prefix.prefixlen <= length <= prefix.max_prefixlen
                for block in prefix.subnets(new_prefix=length) if fits else ():
                    if not any(map(block.overlaps, taken)):
                        return str(block)
        raise Conflict(f"subnet pool '{body['subnetpool_id']}' has no free /{length}")


def subnets_of(ledger: Ledger, network: Body) -> list[Body]:
    subnets = ledger.referrers(Kind.SUBNET, network["id"])
    if network.get("_open"):
        own = ledger.handler(Kind.SUBNET).assume(network["id"] + _OWN_SUBNET) or {}
        subnets.append(own | {"assumed": True, "_given": True})
    return subnets


def subnet_on(ledger: Ledger, network: Body, subnet_id: str) -> Body:
    """An assumed subnet may lie on any network whose subnets are not known."""
    if network.get("_open") and subnet_id == network["id"] + _OWN_SUBNET:
        return ledger.stored(Kind.SUBNET, subnet_id) or subnets_of(ledger, network)[-1]
    subnet = ledger.need(Kind.SUBNET, subnet_id)
    if subnet["network_id"] != network["id"] and not (
        subnet.get("assumed") and network.get("_open")
    ):
        raise CloudError(f"subnet {label(subnet)} is not on network {label(network)}")
    return subnet


def subnet_for(ledger: Ledger, network: Body, address: str, subnet_id: str | None = None) -> Body:
    """The subnet that this address belongs to. An assumed one takes any."""
    wanted = parse_address(address)
    subnets = [subnet_on(ledger, network, subnet_id)] if subnet_id else subnets_of(ledger, network)
    for subnet in subnets:
        block = parse_block(subnet["cidr"])
        ends = (block[0], block[-1]) if block.version == 4 and block.prefixlen < 31 else ()
        if subnet.get("assumed") or (wanted in block and wanted not in ends):
            return subnet
    place = f"subnet {label(subnets[0])}" if subnet_id else f"network {label(network)}"
    raise CloudError(f"{address} is not an address of {place}")


def _assumed_subnet(name: str) -> Body:
    prefix = f"10.{128 + crc32(name.encode()) % 112}"
    return {
        "id": name,
        "name": name,
        "network_id": name.removesuffix(_OWN_SUBNET),
        "cidr": f"{prefix}.0.0/16",
        "gateway_ip": f"{prefix}.0.1",
        "allocation_pools": [{"start": f"{prefix}.0.2", "end": f"{prefix}.255.254"}],
    }


def _lay_out(body: Body) -> None:
    """Neutron's defaults: the first address is the gateway, and the rest is the pool."""
    block = parse_block(body["cidr"])
    if "gateway_ip" not in body:
        body["gateway_ip"] = str(block[min(1, block.num_addresses - 1)])
    if body.get("allocation_pools"):
        return
    first, last = int(block[0]) + 1, int(block[-1]) - (block.version == 4)
    gateway = int(parse_address(body["gateway_ip"])) if body["gateway_ip"] else first - 1
    spans = [(first, min(last, gateway - 1)), (max(first, gateway + 1), last)]
    spell = type(block[0])
    body["allocation_pools"] = [
        {"start": str(spell(start)), "end": str(spell(end))} for start, end in spans if start <= end
    ]


def _check_layout(body: Body) -> None:
    block, pools = parse_block(body["cidr"]), sorted(pools_of(body))
    lowest, highest = int(block[0]) + 1, int(block[-1]) - (block.version == 4)
    for server in body["dns_nameservers"]:
        parse_address(server)
    if not all(lowest <= first <= last <= highest for first, last in pools):
        raise CloudError(f"an allocation pool does not lie within {block}")
    if any(before[1] >= after[0] for before, after in pairwise(pools)):
        raise Conflict("the allocation pools overlap")
    if body["gateway_ip"]:
        gateway = int(parse_address(body["gateway_ip"]))
        if any(first <= gateway <= last for first, last in pools):
            raise Conflict(f"gateway {body['gateway_ip']} lies within an allocation pool")


HANDLERS = {handler.kind: handler for handler in (Networks, Subnets)}
