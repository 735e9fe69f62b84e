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
