"""What a stack has made, read from the cloud, and written so that ids and chance do not show."""

import json
from ipaddress import ip_address

from hotseat.clouds.kinds import Kind
from support.random_stacks import NAMED_MACS

_FIELDS = {
    Kind.NETWORK: (),
    Kind.SUBNET: ("network_id", "cidr", "gateway_ip", "allocation_pools"),
    Kind.ROUTER: ("routes", "is_external"),
    Kind.PORT: ("network_id", "device_id", "addresses", "security_groups", "pairs", "named_mac"),
    Kind.SECURITY_GROUP: ("rules",),
    Kind.FLOATING_IP: ("port_id", "fixed_ip_address", "router_id"),
    Kind.SERVER: ("status",),
    Kind.VOLUME: ("servers", "status", "is_read_only"),
    Kind.LOAD_BALANCER: ("vip_subnet_id", "vip_address"),
    Kind.LISTENER: ("protocol_port", "default_pool_id"),
    Kind.POOL: ("endpoints",),
}
_PROTOCOLS = {"6": "tcp"}


def objects_of(cloud):
    """By id, with their kinds."""
    return {found["id"]: (kind, found) for kind in _FIELDS for found in cloud.search(kind, {})}


def shape_of(cloud, shown, named_addresses, before=()):
    """`shown` is the stack as `show` gives it. The objects with ids in `before` are left out."""
    objects = {key: thing for key, thing in objects_of(cloud).items() if key not in before}
    # On OpenStack, a router's interface goes by the id of its port.
    named = (r for r in shown["resources"] if not r["type"].endswith("RouterInterface"))
    names = {r["physical_id"]: r["address"] for r in named if r["physical_id"] in objects}
    for group in cloud.search(Kind.SECURITY_GROUP, {"name": "default"}):
        names[group["id"]] = "default"
    for kind, found in objects.values():
        if kind is Kind.LOAD_BALANCER:
            names[f"lb-{found['id']}"] = names.get(found["id"])
    ports = [found for kind, found in objects.values() if kind is Kind.PORT]
    for port in ports:
        owner = names.get(port["device_id"], port["device_owner"])
        subnets = sorted(str(names.get(fixed["subnet_id"])) for fixed in port["fixed_ips"])
        names.setdefault(port["id"], f"the port of {owner} on {subnets}")
        for fixed in port["fixed_ips"]:
            if fixed["ip_address"] not in named_addresses and "router" not in port["device_owner"]:
                names[fixed["ip_address"]] = f"the address of {names[port['id']]}"
    described = [
        [names.get(key, f"a stray {kind}"), {f: _field(cloud, found, f) for f in _FIELDS[kind]}]
        for key, (kind, found) in objects.items()
        if not (kind is Kind.PORT and found["network_id"] not in objects)
        and found.get("name") != "default"
    ]
    return sorted(_named([*described, ["outputs", shown["outputs"]]], names), key=json.dumps)


def addresses_of(cloud):
    """By the port's id."""
    return {
        port["id"]: (port["device_id"], [ip_address(f["ip_address"]) for f in port["fixed_ips"]])
        for port in cloud.search(Kind.PORT, {})
    }


def _field(cloud, found, name):
    match name:
        case "is_external":
            return bool(found["external_gateway_info"])
        case "addresses":
            return [[fixed["subnet_id"], fixed["ip_address"]] for fixed in found["fixed_ips"]]
        case "named_mac":
            return found["mac_address"] if found["mac_address"] in NAMED_MACS else None
        case "pairs":
            return [pair["ip_address"] for pair in found["allowed_address_pairs"]]
        case "security_groups":
            return [] if found["device_id"].startswith("lb-") else found[name]
        case "allocation_pools":
            return sorted(f"{pool['start']} to {pool['end']}" for pool in found[name])
        case "gateway_ip":
            return f"at {found[name]}"
        case "routes":
            return sorted(f"{route['destination']} via {route['nexthop']}" for route in found[name])
        case "rules":
            return sorted(
                f"{r['direction']} {_PROTOCOLS.get(r['protocol'], r['protocol'])} "
                + str(r["port_range_min"])
                for r in found["security_group_rules"]
            )
        case "servers":
            return [attachment["server_id"] for attachment in found["attachments"]]
        case "is_read_only":
            return str(found["metadata"].get("readonly", found.get("readonly"))) == "True"
        case "endpoints":
            members = cloud.search(Kind.POOL_MEMBER, {"pool_id": found["id"]})
            return {"members": [member["address"] for member in members]}
    return found.get(name)


def _named(value, names):
    if isinstance(value, dict):
        named = {key: _named(item, names) for key, item in value.items()}
        return named | ({"members": sorted(named["members"])} if "members" in named else {})
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    return names.get(value, value) if isinstance(value, str) else value
