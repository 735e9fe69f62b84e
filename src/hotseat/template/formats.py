"""Heat's custom constraints: the formats that are checked here, and the names of the rest."""

import json
import re
from collections.abc import Callable, Mapping

_IN_THE_CLOUD = {
    "barbican": "container secret",
    "blazar": "reservation",
    "cinder": "backup qos_specs snapshot volume vtype",
    "designate": "zone",
    "glance": "image",
    "ironic": "node portgroup",
    "keystone": "domain group project region role service user",
    "magnum": "cluster_template",
    "manila": "share_network share_snapshot share_type",
    "mistral": "workflow",
    "neutron": "address_scope flow_classifier lbaas.listener lbaas.loadbalancer lbaas.pool "
    "lbaas.provider network port port_pair port_pair_group qos_policy router security_group "
    "segment subnet subnetpool taas.tap_flow taas.tap_service",
    "nova": "flavor host keypair network server",
    "octavia": "availabilityzone availabilityzoneprofile flavor flavorprofile l7policy listener "
    "loadbalancer pool",
    "trove": "flavor",
    "zaqar": "queue",
}
CLOUD_CONSTRAINTS = frozenset(
    f"{service}.{thing}" for service, things in _IN_THE_CLOUD.items() for thing in things.split()
)

_MAC = re.compile(
    r"X{1,2}([:-])X{1,2}(\1X{1,2}){4}|X{1,4}([:.-])X{1,4}\3X{1,4}|X{5,6}[:-]X{5,6}|X{11,12}".replace(
        "X", "[0-9A-Fa-f]"
    )
)
_DNS_LABEL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)")
_ISO_8601 = re.compile(
    r"(\d{4})(?:-(\d\d?)|(\d\d)(?=\d))?(?:-(\d\d?)|(\d\d))?"
    r"(?:[ T](\d\d)(?::?(\d\d))?(?::?(\d\d?)(?:[.,]\d+)?)?(Z|[-+]\d\d(?::?\d\d)?)?)?"
)


def _is_address(text: str) -> bool:
    import ipaddress

    return "%" not in text and bool(ipaddress.ip_address(text))


def _is_network(text: str) -> bool:
    import ipaddress

    return bool(
        re.fullmatch(r"[^%]*/(0|[1-9][0-9]*)", text) and ipaddress.ip_network(text, strict=False)
    )


def _is_dns_name(text: str) -> bool:
    labels = text.removesuffix(".").split(".")
    numeric_top = text.endswith(".") and len(labels) > 1 and labels[-1].isdigit()
    well_formed = all(map(_DNS_LABEL.fullmatch, labels))
    return not text or (len(text.removesuffix(".")) <= 255 and well_formed and not numeric_top)


def _is_dns_domain(text: str) -> bool:
    return not text or (text.endswith(".") and len(text) <= 253 and _is_dns_name(text))


def _moment(text: str) -> float:
    from datetime import datetime

    if not (match := _ISO_8601.fullmatch(text)) or re.fullmatch(r"\d{6}", text):
        raise ValueError(text)
    year, month, bare_month, day, bare_day, hour, minute, second, zone = match.groups()
    date = f"{year}-{month or bare_month or 1:0>2}-{day or bare_day or 1:0>2}"
    time = f"{hour or 0:0>2}:{minute or 0:0>2}:{second or 0:0>2}{zone or 'Z'}"
    return datetime.fromisoformat(f"{date}T{time}").timestamp()


def _is_in_the_future(text: str) -> bool:
    import time

    return not text or _moment(text) > time.time()


def _is_time_zone(text: str) -> bool:
    import zoneinfo

    try:
        return not text or bool(zoneinfo.ZoneInfo(text))
    except (zoneinfo.ZoneInfoNotFoundError, OSError):
        return False


def _is_cron(text: str) -> bool:
    from croniter import croniter

    return not text or bool(croniter.is_valid(text))


FORMATS: Mapping[str, tuple[str, Callable[[str], object]]] = {
    "ip_addr": ("an IP address", _is_address),
    "net_cidr": ("a network such as 192.0.2.0/24", _is_network),
    "ip_or_cidr": (
        "an IP address or a network",
        lambda text: _is_network(text) or _is_address(text),
    ),
    "mac_addr": ("a MAC address", _MAC.fullmatch),
    "dns_name": ("a DNS name", _is_dns_name),
    "rel_dns_name": (
        "a DNS name without a dot at its end",
        lambda text: _is_dns_name(text) and not text.endswith("."),
    ),
    "dns_domain": ("a DNS domain with a dot at its end", _is_dns_domain),
    "iso_8601": ("an ISO 8601 time", lambda text: _moment(text) is not None),
    "expiration": ("an ISO 8601 time in the future", _is_in_the_future),
    "timezone": ("a time zone", _is_time_zone),
    "cron_expression": ("a cron expression", _is_cron),
    "json_string": ("JSON", lambda text: not text or [json.loads(text)]),
    "test_constr": ("anything", lambda text: True),
}
"""What a value must be, and a test that is falsy or raises ValueError if it is not."""


def format_fault(name: str, value: object) -> str | None:
    wanted, test = FORMATS[name]
    try:
        fits = test(str(value))
    except (ValueError, OverflowError, RecursionError):
        fits = False
    return None if fits else f"is not {wanted}"
