"""The embedded cloud's load balancers, which are real: HAProxy, or nginx for UDP.

The handlers keep the books. Each change is then handed to the balancer's background process
(`proxy`), and a read tells what that process reports.
"""

from hotseat.clouds.local.balancing.balancers import Balancers
from hotseat.clouds.local.balancing.listeners import Listeners, Policies, Rules
from hotseat.clouds.local.balancing.pools import Members, Monitors, Pools
from hotseat.clouds.local.balancing.proxy.programs import find_haproxy, find_nginx

HANDLERS = {
    handler.kind: handler
    for handler in (Balancers, Listeners, Policies, Rules, Pools, Members, Monitors)
}


def lacks(feature: str) -> str | None:
    if feature == "balancer:tcp-traffic" and not find_haproxy():
        return "HAProxy is missing; install haproxy 2.6 or later"
    if feature == "balancer:udp-traffic" and not find_nginx():
        return "nginx is missing; install nginx and its stream module (libnginx-mod-stream)"
    if feature == "balancer:secret-store":
        return "the embedded cloud serves a self-signed certificate"
    return None
