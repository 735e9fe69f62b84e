"""`OS::Neutron::LBaaS::*`. Octavia took over their API, so each is its type with fewer choices."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers import l7, octavia, pools
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set, recall
from hotseat.resources.step import Step
from hotseat.template.schema import Attribute, Finding, Schema


def without(schema: Schema, *names: str) -> Schema:
    return {name: value for name, value in schema.items() if name not in names}


class LoadBalancer(octavia.LoadBalancer):
    """An address on a subnet, to which listeners and pools are added."""

    name = "OS::Neutron::LBaaS::LoadBalancer"
    properties = dict(without(octavia.LoadBalancer.properties, "flavor", "availability_zone"))
    references = {"vip_subnet": Kind.SUBNET}


class Listener(octavia.Listener):
    """A port on which a balancer takes traffic."""

    name = "OS::Neutron::LBaaS::Listener"
    properties = {
        **without(octavia.Listener.properties, "allowed_cidrs"),
        "loadbalancer": replace(octavia.Listener.properties["loadbalancer"], required=False),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        if not any(is_set(properties.get(name)) for name in self.references):
            yield Finding([], "a listener needs loadbalancer or default_pool")

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        if "loadbalancer_id" not in spec:
            pool = await recall(step, Kind.POOL, spec["default_pool_id"])
            spec["loadbalancer_id"] = pool["loadbalancer_id"]
        return spec


class Pool(pools.Pool):
    """The members among which a listener shares its traffic."""

    name = "OS::Neutron::LBaaS::Pool"
    properties = dict(without(pools.Pool.properties, "tls_enabled"))


class PoolMember(pools.PoolMember):
    """One address in a pool. It is complete once healthy, and is drained before it goes."""

    name = "OS::Neutron::LBaaS::PoolMember"
    properties = {
        **without(pools.PoolMember.properties, "monitor_address", "monitor_port", "tags"),
        "subnet": replace(pools.PoolMember.properties["subnet"], required=True),
    }
    attributes = {"address": Attribute("Its address."), "pool_id": Attribute("Its pool.")}


class HealthMonitor(pools.HealthMonitor):
    """The check that takes a pool's members out of service, and puts them back."""

    name = "OS::Neutron::LBaaS::HealthMonitor"


class L7Policy(l7.L7Policy):
    """What a listener does with the requests that match all of its rules."""

    name = "OS::Neutron::LBaaS::L7Policy"


class L7Rule(l7.L7Rule):
    """One test of a request, in an L7 policy."""

    name = "OS::Neutron::LBaaS::L7Rule"
