"""The things besides hosts and flavors that an inventory file says a cloud holds."""

import ipaddress
from collections.abc import Mapping
from typing import Any

from hotseat.inventory.fields import Fields

KINDS = (
    "image",
    "keypair",
    "network",
    "router",
    "port",
    "floating_ip",
    "security_group",
    "server_group",
    "volume",
    "volume_type",
    "volume_snapshot",
    "volume_backup",
)
"""Each is listed under its plural."""

PHYSICAL_NETWORK = "provider:physical_network"
_POLICIES = ("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")
_NETWORK_KEYS = (
    "name",
    "id",
    "external",
    "shared",
    "mtu",
    "subnets",
    "physical_network",
    PHYSICAL_NETWORK,
)
_SUBNET_KEYS = (
    "name",
    "id",
    "cidr",
    "gateway_ip",
    "allocation_pools",
    "enable_dhcp",
    "dns_nameservers",
    "segment_id",
)


def read_listed(cloud: Fields) -> dict[str, list[Mapping[str, Any]]]:
    readers = {"network": _network, "server_group": _server_group, "image": _image}
    readers |= dict.fromkeys(("volume", "volume_snapshot", "volume_backup"), _volume)
    return {
        kind: [
            readers.get(kind, _thing)(name, fields)
            for name, fields in cloud.entries(f"{kind}s", kind.replace("_", " "))
        ]
        for kind in KINDS
        if f"{kind}s" in cloud
    }


def _thing(name: str, fields: Fields) -> dict[str, Any]:
    """Any field of OpenStack's API may be given, for templates to read back."""
    thing = {key: value for key, value in _plain(fields.values).items() if value is not None}
    if "id" in fields:
        thing["id"] = fields.text("id")
    return thing | {"name": name}


def _image(name: str, fields: Fields) -> dict[str, Any]:
    sizes = {key: fields.whole(key) for key in ("min_ram", "min_disk") if key in fields}
    return _thing(name, fields) | sizes


def _volume(name: str, fields: Fields) -> dict[str, Any]:
    return _thing(name, fields) | ({"size": fields.whole("size")} if "size" in fields else {})


def _network(name: str, fields: Fields) -> dict[str, Any]:
    fields.check_keys(_NETWORK_KEYS)
    physical = fields.text("physical_network") or fields.text(PHYSICAL_NETWORK)
    return (
        _thing(name, fields)
        | ({PHYSICAL_NETWORK: physical} if physical else {})
        | {
            "external": fields.flag("external", False),
            "subnets": [_subnet(*entry) for entry in fields.entries("subnets", "subnet")],
        }
    )


def _subnet(name: str, fields: Fields) -> dict[str, Any]:
    fields.check_keys(_SUBNET_KEYS, required=["cidr"])
    subnet = _thing(name, fields)
    if "cidr" not in fields:
        return subnet
    try:
        block = ipaddress.ip_network(str(subnet["cidr"]))
    except ValueError:
        fields.expect("cidr", "a network's first address and prefix length", "such as 10.0.0.0/24")
        return subnet

    def holds(address: object) -> bool:
        try:
            return ipaddress.ip_address(str(address)) in block
        except ValueError:
            return False

    if "gateway_ip" in fields and not holds(subnet["gateway_ip"]):
        fields.expect("gateway_ip", f"an address in {block}")
    pools = subnet.get("allocation_pools", [])
    if not isinstance(pools, list) or not all(
        isinstance(pool, dict) and holds(pool.get("start")) and holds(pool.get("end"))
        for pool in pools
    ):
        message = f"each of allocation_pools needs a start and an end in {block}"
        fields.error("allocation_pools", message)
    return subnet


def _server_group(name: str, fields: Fields) -> dict[str, Any]:
    fields.check_keys(("name", "id", "policy", "rules"))
    policy = fields.text("policy") or _POLICIES[0]
    if policy not in _POLICIES:
        fields.expect("policy", f"one of {', '.join(_POLICIES)}")
    rules = fields.section("rules")
    rules.check_keys(["max_server_per_host"])
    group = _thing(name, fields) | {"policy": policy}
    if limit := rules.whole("max_server_per_host", least=1):
        group["rules"] = {"max_server_per_host": limit}
        if policy != "anti-affinity":
            fields.error("rules", "rules go only with the policy anti-affinity")
    return group


def _plain(value: Any) -> Any:
    """Without positions, and as JSON can hold it. The loader has bounded the depth."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
