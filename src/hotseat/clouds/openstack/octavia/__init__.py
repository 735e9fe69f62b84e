"""Load balancers on Octavia, whose kinds and fields the balancer model has."""

from hotseat.clouds.openstack.collection import Collection
from hotseat.clouds.openstack.octavia.balancers import Balancers
from hotseat.clouds.openstack.octavia.listeners import Listeners, Policies, Rules
from hotseat.clouds.openstack.octavia.members import Members
from hotseat.clouds.openstack.octavia.pools import Monitors, Pools

COLLECTIONS: list[type[Collection]] = [
    Balancers,
    Listeners,
    Policies,
    Rules,
    Pools,
    Members,
    Monitors,
]

_LACKS = {
    "body_regex": "Octavia's monitors do not read the body",
    "client_first": "Octavia does not wait for a client to speak first",
    "connection_logging": "on Octavia only the operator keeps logs",
    "connections_per_client": "Octavia has no limit for each client",
    "content_caching": "Octavia has no cache",
    "error_page": "Octavia has no error pages",
    "half_closed": "Octavia has no such setting",
    "metadata": "Octavia keeps no metadata",
    "random": "Octavia has no random algorithm",
    "redirect_to_https": "Octavia redirects only to a fixed host, by an L7 policy",
    "status_regex": "Octavia takes only one range of statuses, or a list of up to 16",
    "tls": "Octavia takes certificates only from Barbican; use OS::Octavia::Listener",
    "virtual_ips": "on Octavia this type gets one virtual IP, which is IPv4",
}


def lacks(feature: str) -> str | None:
    return _LACKS.get(feature.removeprefix("balancer:"))
