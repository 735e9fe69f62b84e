"""Load balancers on Octavia, whose kinds and fields the balancer model has."""

from hotseat.clouds.openstack.octavia.balancers import Balancers
from hotseat.clouds.openstack.octavia.listeners import Listeners, Policies, Rules
from hotseat.clouds.openstack.octavia.members import Members
from hotseat.clouds.openstack.octavia.pools import Monitors, Pools
from hotseat.clouds.openstack.octavia.zones import Zones

__all__ = ["Balancers", "Listeners", "Members", "Monitors", "Policies", "Pools", "Rules", "Zones"]
