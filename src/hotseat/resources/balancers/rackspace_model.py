"""A Rackspace balancer's properties in the words of the one model. All of them are known here."""

from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network
from typing import Any, TypeVar

from hotseat.clouds.interface import Spec
from hotseat.resources.balancers.rackspace_schema import DATAGRAMS, PLAIN_TCP
from hotseat.resources.balancers.roster import Node
from hotseat.resources.base import Properties
from hotseat.resources.cloud_resource import is_set

_Network = TypeVar("_Network", IPv4Network, IPv6Network)
_FORWARDED = dict.fromkeys(("X-Forwarded-For", "X-Forwarded-Port", "X-Forwarded-Proto"), "true")

MONITOR_TEXTS = {
    "path": "url_path",
    "hostHeader": "domain_name",
    "statusRegex": "status_regex",
    "bodyRegex": "body_regex",
}
PEM_PARTS = ("certificate", "intermediateCertificate", "privatekey")


def transport(protocol: Any) -> str:
    """The model's protocol for one of Rackspace's."""
    return "UDP" if protocol in DATAGRAMS else protocol if protocol in ("HTTP", "HTTPS") else "TCP"


def virtual_ips(properties: Properties) -> list[Spec]:
    return [
        {"id": wanted["id"]}
        if is_set(wanted.get("id"))
        else {"type": wanted["type"], "ip_version": int(wanted["ipVersion"][-1])}
        for wanted in properties["virtualIps"]
    ]


def pool_settings(properties: Properties) -> dict[str, Any]:
    persistence = properties.get("sessionPersistence")
    return {
        "lb_algorithm": properties.get("algorithm", "RANDOM").removeprefix("WEIGHTED_"),
        "session_persistence": {"type": persistence} if persistence else None,
    }


def is_weighted(properties: Properties) -> bool:
    return str(properties.get("algorithm")).startswith("WEIGHTED_")


def node(address: str, given: Properties, *, weighted: bool) -> Node:
    weight = 0 if given["condition"] == "DRAINING" else given["weight"] if weighted else 1
    enabled = given["condition"] != "DISABLED"
    return Node(address, int(given["port"]), int(weight), given["type"] == "SECONDARY", enabled)


def nodes(properties: Properties) -> list[Node]:
    """An empty address is of a server that has none to give."""
    return [
        node(address.strip(), given, weighted=is_weighted(properties))
        for given in properties["nodes"]
        for address in given["addresses"]
        if address.strip()
    ]


def monitor_settings(monitor: Properties) -> dict[str, Any]:
    texts = {} if monitor["type"] == "CONNECT" else MONITOR_TEXTS
    return {
        "delay": monitor["delay"],
        "timeout": monitor["timeout"],
        "max_retries": 1,
        "max_retries_down": monitor["attemptsBeforeDeactivation"],
        **{field: monitor.get(name) or None for name, field in texts.items()},
    }


def listeners(properties: Properties, pool_id: str) -> Iterator[tuple[Spec, dict[str, Any]]]:
    """For each listener, the fields that cannot change and the others."""
    protocol, port = transport(properties["protocol"]), int(properties["port"])
    is_http = protocol == "HTTP"
    plain = {
        "default_pool_id": pool_id,
        "allowed_cidrs": allowed_cidrs(properties.get("accessList", ())),
        "timeout_member_data": round(properties.get("timeout", 30) * 1000),
        "insert_headers": _FORWARDED if is_http else {},
        "client_first": properties["protocol"] == "TCP_CLIENT_FIRST",
        "connection_logging": properties.get("connectionLogging", False),
        "connections_per_client": properties.get("connectionThrottle", {}).get("maxConnections", 0),
        "content_caching": properties.get("contentCaching") == "ENABLED",
        "error_page": properties.get("errorPage") or None,
        "half_closed": (
            properties.get("halfClosed", False) if properties["protocol"] in PLAIN_TCP else None
        ),
        "per_datagram": properties["protocol"] in ("UDP", "DNS_UDP"),
        "redirect_to_https": None,
        "tls": None,
    }
    termination = properties.get("sslTermination") or {}
    secure_port = int(termination.get("securePort", port))
    if not termination.get("secureTrafficOnly"):
        yield {"protocol": protocol, "protocol_port": port}, plain
    if termination:
        secure = {"protocol": "TERMINATED_HTTPS" if is_http else protocol}
        pem = "".join(f"{termination.get(name, '').strip()}\n" for name in PEM_PARTS)
        yield secure | {"protocol_port": secure_port}, plain | {"tls": pem}
    if properties["httpsRedirect"]:
        redirect = {
            "default_pool_id": None,
            "redirect_to_https": secure_port,
        }
        yield {"protocol": "HTTP", "protocol_port": port if is_http else 80}, plain | redirect


def allowed_cidrs(access_list: Sequence[Spec]) -> list[str] | None:
    """All that is not denied, for the model can only allow. None is everybody."""
    listed = [(item["type"], ip_network(item["address"], strict=False)) for item in access_list]
    if all(verdict == "ALLOW" for verdict, _ in listed):
        return None
    v4 = [(verdict, one) for verdict, one in listed if isinstance(one, IPv4Network)]
    v6 = [(verdict, one) for verdict, one in listed if isinstance(one, IPv6Network)]
    return [*_allowed(IPv4Network("0.0.0.0/0"), v4), *_allowed(IPv6Network("::/0"), v6)]


def _allowed(everybody: _Network, listed: Sequence[tuple[str, _Network]]) -> Iterator[str]:
    left = [everybody]
    for denied in (network for verdict, network in listed if verdict == "DENY"):
        left = [
            piece
            for network in left
            if not network.subnet_of(denied)
            for piece in (
                network.address_exclude(denied) if denied.subnet_of(network) else [network]
            )
        ]
    left += (network for verdict, network in listed if verdict == "ALLOW")
    # An empty list would allow everybody, and no client has the last address of all.
    return map(str, collapse_addresses(left) if left else [ip_network(everybody[-1])])
