"""`AWS::ElasticLoadBalancing::LoadBalancer`. Heat boots a server for it, and hotseat does not."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.piece import (
    Front,
    check_text,
    check_traffic,
    converge,
    settled,
    warning,
    wholly_in_effect,
)
from hotseat.resources.balancers.roster import Roster, server_nodes
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import entries, id_of, resolve
from hotseat.resources.record import Record
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import is_known

_TARGET = re.compile(r"(HTTPS?|TCP|SSL):(\d+)(/.*)?", re.IGNORECASE)
_BAD_TARGET = "Target must look like HTTP:80/ or TCP:22"
_NUMBER = Property(INTEGER, required=True)
_THRESHOLDS = {"HealthyThreshold": "max_retries", "UnhealthyThreshold": "max_retries_down"}
_NOT_STICKY = "use OS::Octavia::Pool's session_persistence"
_LISTENER = {
    "LoadBalancerPort": _NUMBER,
    "InstancePort": _NUMBER,
    "Protocol": Property(STRING, required=True, constraints=one_of("TCP", "HTTP")),
    "SSLCertificateId": Property(STRING, "Refused."),
    "PolicyNames": Property(LIST, ignored=_NOT_STICKY),
}
_BLANK = (
    *("CanonicalHostedZoneName", "CanonicalHostedZoneNameID", "SourceSecurityGroup.GroupName"),
    "SourceSecurityGroup.OwnerAlias",
)


class LoadBalancer(Front):
    """A balancer with a pool for each listener, which instances and their groups join."""

    name = "AWS::ElasticLoadBalancing::LoadBalancer"
    kind = Kind.LOAD_BALANCER
    properties = {
        "AvailabilityZones": Property(LIST, "It serves every zone.", required=True),
        "Listeners": Property(LIST, required=True, items=Property(MAP, keys=_LISTENER)),
        "Instances": Property(LIST, "The ids of servers.", updatable=True),
        "HealthCheck": Property(
            MAP,
            keys={
                "Target": Property(STRING, "Such as HTTP:80/ or TCP:22.", required=True),
                **dict.fromkeys(("Interval", "Timeout", *_THRESHOLDS), _NUMBER),
            },
        ),
        "Subnets": Property(LIST, "Its address is on the first. By default, an instance's."),
        "SecurityGroups": Property(
            LIST, updatable=True, ignored="it takes only its listeners' ports"
        ),
        "AppCookieStickinessPolicy": Property(STRING, ignored=_NOT_STICKY),
        "LBCookieStickinessPolicy": Property(STRING, ignored=_NOT_STICKY),
    }
    attributes = {"DNSName": Attribute("Its address.")} | dict.fromkeys(_BLANK, Attribute("Empty."))

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from check_traffic(lookups.lacks, "TCP")
        listeners = entries(properties["Listeners"])
        ports = list(filter(is_known, (one["LoadBalancerPort"] for one in listeners)))
        if len(set(ports)) < len(ports):
            yield Finding(["Listeners"], "two listeners have the same LoadBalancerPort")
        for at in (at for at, one in enumerate(listeners) if one.get("SSLCertificateId")):
            message = "SSLCertificateId is not supported"
            yield Finding(["Listeners", at], message, "use OS::Octavia::Listener")
        if (check := properties.get("HealthCheck")) and is_known(check):
            yield from _check_health(check, [one["InstancePort"] for one in listeners])

    def predict(self, properties: Properties) -> dict[str, Any]:
        return dict.fromkeys(_BLANK, "")

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        count = len(entries(properties["Listeners"]))
        return {"loadbalancer": 1, "listener": count, "pool": count}

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        return super().attributes_of(found) | self.predict({}) | {"DNSName": found["vip_address"]}

    def lost(self, record: Record, found: CloudObject) -> str | None:
        is_whole = len(found["listeners"]) >= len(record.properties["Listeners"])
        return None if is_whole else "a listener is gone"

    async def spec(self, step: Step) -> dict[str, Any]:
        if subnets := step.properties.get("Subnets"):
            return {
                "name": step.name,
                "vip_subnet_id": await resolve(step, Kind.SUBNET, subnets[0]),
            }
        nodes = await server_nodes(step, step.properties.get("Instances", ()), 0)
        inside = {"type": "SERVICENET", "ip_version": 4}
        return {"name": step.name, "virtual_ips": [inside], "near": [one.address for one in nodes]}

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        return {}

    async def ready(self, step: Step, found: CloudObject) -> CloudObject:
        return await settled(step, self.kind, found)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.wake(step, changed)
        await super().update(step, changed)

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        given = step.properties
        pools = [(await _listen(step, one), one["InstancePort"]) for one in given["Listeners"]]
        step.record.data["pools"] = list(map(list, pools))
        for pool_id, port in pools:
            nodes = await server_nodes(step, given.get("Instances", ()), port)
            await Roster(step, pool_id, "instances").set(nodes)
        return await wholly_in_effect(step, self.kind, found["id"])

    async def delete(self, step: Step) -> None:
        for part in reversed(list(step.record.parts)):
            await step.unmake(part)


async def _listen(step: Step, listener: Properties) -> str:
    """Gives the id of the listener's pool."""
    port = listener["LoadBalancerPort"]
    fixed = {"loadbalancer_id": id_of(step), "protocol": listener["Protocol"]}
    pool = await converge(step, f"pool {port}", Kind.POOL, fixed, {"lb_algorithm": "ROUND_ROBIN"})
    if check := step.properties.get("HealthCheck"):
        if not (target := _TARGET.fullmatch(check["Target"])):
            raise ResourceFailed(_BAD_TARGET)
        nature = target[1].upper().replace("SSL", "TLS-HELLO")
        settings = {field: check[name] for name, field in _THRESHOLDS.items()}
        settings |= {"delay": check["Interval"], "timeout": check["Timeout"]}
        settings |= {"url_path": target[3] or "/"} if nature.startswith("HTTP") else {}
        ends = {"pool_id": pool["id"], "type": nature}
        await converge(step, f"monitor {port}", Kind.HEALTH_MONITOR, ends, settings)
    fixed["protocol_port"] = port
    await converge(step, f"listener {port}", Kind.LISTENER, fixed, {"default_pool_id": pool["id"]})
    return str(pool["id"])


def _check_health(check: Properties, ports: Collection[Any]) -> Iterable[Finding]:
    path = ["HealthCheck", "Target"]
    if not (target := _TARGET.fullmatch(check["Target"])):
        yield Finding(path, _BAD_TARGET)
    elif any(is_known(port) and port != int(target[2]) for port in ports):
        yield warning(path, "Target's port has no effect: each instance is checked where it serves")
    yield from check_text(path, "url_path", target[3]) if target and target[3] else ()
    if check["Timeout"] > check["Interval"]:
        yield Finding(["HealthCheck", "Timeout"], "Timeout cannot be longer than Interval")
    for name in (name for name in _THRESHOLDS if not 1 <= check[name] <= 10):
        yield Finding(["HealthCheck", name], f"{name} must be from 1 to 10")
