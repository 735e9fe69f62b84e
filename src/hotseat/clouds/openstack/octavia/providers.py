"""What Octavia, and each of its provider drivers, cannot do.

No API tells. The tables are from the drivers' sources, so nothing is held against any other driver.
"""

import time
from collections.abc import Callable
from functools import lru_cache

from hotseat.clouds.balancer_model import FIRST_CHECK, TRIAL, Option
from hotseat.clouds.interface import CloudError
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.service import OCTAVIA

OVN = "ovn"
_AMPHORA = ("amphora", "amphorav1", "amphorav2", "octavia")
_REMEMBERED_SECONDS = 60

_LACKS = {
    "body_regex": "Octavia's monitors do not read the body",
    "client_first": "Octavia does not wait for a client to speak first",
    "connection_logging": "on Octavia only the operator keeps logs",
    "connections_per_client": "Octavia has no limit for each client",
    "content_caching": "Octavia has no cache",
    "error_page": "Octavia has no error pages",
    FIRST_CHECK: "Octavia counts a new member as healthy until a check fails",
    "half_closed": "Octavia has no such setting",
    "metadata": "Octavia keeps no metadata",
    "random": "Octavia has no random algorithm",
    "redirect_to_https": "Octavia redirects only to a fixed host, by an L7 policy",
    "status_regex": "Octavia takes only one range of statuses, or a list of up to 16",
    "tls": "Octavia takes certificates only from Barbican, which this cloud lacks",
    "tls_over_tcp": "Octavia ends TLS only for HTTP",
    "virtual_ips": "on Octavia this type gets one virtual IP, which is IPv4",
}
_OVN_TAKES = {
    "protocol": ("TCP", "UDP"),
    "lb_algorithm": ("SOURCE_IP_PORT", "SOURCE_IP"),
    "session_persistence": ("SOURCE_IP",),
    "monitor_type": ("TCP", "UDP-CONNECT"),
}
_OVN_LACKS = {
    "allowed_cidrs": "has no access lists",
    "connection_limit": "counts no connections",
    "l7": "does not read requests",
    "monitor_address": "checks a member only where it serves",
    "monitor_port": "checks a member only where it serves",
    "tls_enabled": "does not speak TLS",
    "weight": "has no weights",
}


class Providers:
    def __init__(self, account: Account) -> None:
        self._octavia = account.service(OCTAVIA)
        self._recently_enabled: Callable[[float], list[str]] = lru_cache(1)(self._enabled)

    def lacks(self, feature: str) -> str | None:
        """Where an option names no provider, it is lacking only if every enabled one lacks it."""
        if (option := Option.within(feature)) is None:
            return _LACKS.get(feature.removeprefix("balancer:"))
        if option.provider and option.field != "provider":
            return _lacks(option.provider, option)
        enabled = self._recently_enabled(time.monotonic() // _REMEMBERED_SECONDS)
        if option.field == "provider":
            is_absent = enabled and option.provider not in enabled
            return f"this cloud's providers are {', '.join(enabled)}" if is_absent else None
        reasons = [_lacks(provider, option) for provider in enabled]
        return reasons[0] if reasons and all(reasons) else None

    def _enabled(self, period: float) -> list[str]:
        """Empty if Octavia does not say."""
        try:
            return sorted(one["name"] for one in self._octavia.get("/lbaas/providers")["providers"])
        except CloudError:
            return []


def _lacks(provider: str, option: Option) -> str | None:
    why = None
    if provider in _AMPHORA:
        if (option.field, option.value) == ("lb_algorithm", "SOURCE_IP_PORT"):
            why = "takes only ROUND_ROBIN, LEAST_CONNECTIONS or SOURCE_IP"
    elif option.field == TRIAL:
        why = "is not known to check a member that gets none"
    elif provider == OVN:
        why = _OVN_LACKS.get(option.field)
        if (taken := _OVN_TAKES.get(option.field)) and option.value not in taken:
            why = f"takes only {' or '.join(taken)}"
    return why and f"the provider {provider} {why}"
