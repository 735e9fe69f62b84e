"""`Rackspace::Cloud::LoadBalancer`: a whole balancer in one resource."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from hotseat.clouds.balancer_model import place_of
from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources import slots
from hotseat.resources.balancers import rackspace_checks, rackspace_model
from hotseat.resources.balancers.certificate import deposit
from hotseat.resources.balancers.health import await_health
from hotseat.resources.balancers.piece import STATE, Front, converge, settled, wholly_in_effect
from hotseat.resources.balancers.rackspace_schema import PROPERTIES
from hotseat.resources.balancers.roster import Roster
from hotseat.resources.base import Effect, Lookups, Properties
from hotseat.resources.cloud_resource import entries, id_of, is_set, same
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.schema import Attribute, Finding
from hotseat.template.values import select

WEIGHTED = "weighted"
"""The tag of a pool whose nodes' weights count."""

_IN_ORDER_OF_DELETION = (Kind.LISTENER, Kind.HEALTH_MONITOR, Kind.POOL, Kind.CERTIFICATE)


class LoadBalancer(Front):
    """A balancer with its addresses, nodes and monitor. Its settings change in place."""

    name = "Rackspace::Cloud::LoadBalancer"
    kind = Kind.LOAD_BALANCER
    properties = PROPERTIES
    attributes = {
        "PublicIp": Attribute("Its first public IPv4 address.", changes_with=("virtualIps",)),
        "virtualIps": Attribute("Each address, with `id`, `type`, `ip_version` and `address`."),
    }
    fields = same("name", "metadata")

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return rackspace_checks.check(properties, lookups.lacks)

    def effect(self, name: str, old: Properties, new: Properties) -> Effect:
        if name == "virtualIps" and select(old, [name, 0]) == select(new, [name, 0]):
            return Effect.UPDATE
        return super().effect(name, old, new)

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        """Balancers can share an address, each with a port of its own."""
        port = slots.known(record.properties["port"])
        is_udp = "UDP" in str(record.properties["protocol"])
        for virtual in entries(
            record.attributes.get("virtualIps") or record.properties["virtualIps"]
        ):
            if is_set(virtual.get("id")):
                slot = Slot(
                    "the shared address's port {}", (slots.known(virtual["id"]), is_udp), port
                )
                yield Holding(("virtualIps",), slot)

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return {"loadbalancer": 1, "listener": 1, "pool": 1}

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        virtual_ips = [
            {**virtual, "ip_version": f"IPV{virtual['ip_version']}"}
            for virtual in found.get("virtual_ips", ())
        ]
        public = (v for v in virtual_ips if (v["type"], v["ip_version"]) == ("PUBLIC", "IPV4"))
        return super().attributes_of(found) | {
            "virtualIps": virtual_ips,
            "PublicIp": next((virtual["address"] for virtual in public), None),
        }

    def lost(self, record: Record, found: CloudObject) -> str | None:
        there = {one["id"] for one in (*found["listeners"], *found["pools"])}
        for part in record.parts.values():
            if part.kind in (Kind.LISTENER, Kind.POOL) and part.id and part.id not in there:
                return f"its {part.kind} is gone"
        places = set(map(place_of, found["members"]))
        for node in () if record.attempted else rackspace_model.nodes(record.properties):
            if (
                place := place_of({"address": node.address, "protocol_port": node.port})
            ) not in places:
                return f"its node {place} is gone"
        return None

    async def spec(self, step: Step) -> dict[str, Any]:
        virtual_ips = rackspace_model.virtual_ips(step.properties)
        spec = await super().spec(step) | {"virtual_ips": virtual_ips}
        # A cloud that has to choose a network for the balancer takes that of a node.
        return spec | {"near": [node.address for node in rackspace_model.nodes(step.properties)]}

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        changes = await super().changes(step, changed)
        if "virtualIps" in changed:
            changes["virtual_ips"] = rackspace_model.virtual_ips(step.properties)
        return changes

    async def create(self, step: Step) -> None:
        _check_again(step)
        await super().create(step)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        _check_again(step)
        if step.record.properties["nodes"] and not step.properties["nodes"]:
            found = await self.current(step)
            if len(found["members"]) == len(rackspace_model.nodes(step.record.properties)) > 0:
                raise ResourceFailed(
                    "an update may not take away a balancer's last nodes; "
                    "to stop their traffic, set their condition to DISABLED"
                )
        await self.wake(step, changed)
        await super().update(step, changed)

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        protocol = rackspace_model.transport(step.properties["protocol"])
        held = step.record.parts.get(f"pool {protocol}")
        # Each batch of a roll comes this way, and should not cost a call for every setting.
        if held and held.id and set(changed) == {"nodes"}:
            pool_id = held.id
        else:
            pool_id = await self._configure(step, protocol)
            await wholly_in_effect(step, Kind.POOL, pool_id)
        nodes = rackspace_model.nodes(step.properties)
        members = await Roster(step, pool_id, "nodes").set(nodes, keep_last=True)
        if {STATE, "protocol"} & set(changed) and "port" not in changed:
            await await_health(step, pool_id, members, insist=False)
        return await wholly_in_effect(step, self.kind, found["id"])

    async def ready(self, step: Step, found: CloudObject) -> CloudObject:
        return await settled(step, self.kind, found)

    async def delete(self, step: Step) -> None:
        await self._unmake_all_but(step, ())
        await step.unmake()

    async def _configure(self, step: Step, protocol: str) -> str:
        """Make or change all but the nodes, and give the pool's id.

        A part is named by what cannot change in it, so that its successor can stand beside it.
        """
        properties, balancer = step.properties, {"loadbalancer_id": id_of(step)}
        settings = rackspace_model.pool_settings(properties)
        settings["tags"] = [WEIGHTED] * rackspace_model.is_weighted(properties)
        kept = [f"pool {protocol}"]
        pool = await converge(step, kept[0], Kind.POOL, balancer | {"protocol": protocol}, settings)
        if monitor := properties.get("healthMonitor"):
            kept.append("monitor")
            fixed = {"pool_id": pool["id"], "type": monitor["type"].replace("CONNECT", "TCP")}
            settings = rackspace_model.monitor_settings(monitor)
            await converge(step, "monitor", Kind.HEALTH_MONITOR, fixed, settings)
        for part in list(step.record.parts.values()):
            is_former = part.kind == Kind.POOL and part.id and part.id != pool["id"]
            if former := is_former and await step.read(Kind.POOL, str(part.id)):
                await Roster(step, pool["id"], "nodes").copy(former)
        for fixed_fields, settings in rackspace_model.listeners(properties, pool["id"]):
            if settings["tls"] and step.lacks("balancer:tls"):
                secret, settings["default_tls_container_ref"] = await deposit(step, settings["tls"])
                kept.append(secret)
            if not (settings["redirect_to_https"] and step.lacks("balancer:redirect_to_https")):
                kept.append(f"listener {fixed_fields['protocol_port']}")
                await converge(
                    step, kept[-1], Kind.LISTENER, {**balancer, **fixed_fields}, settings
                )
        await self._unmake_all_but(step, kept)
        return str(pool["id"])

    async def _unmake_all_but(self, step: Step, kept: Collection[str]) -> None:
        for kind in _IN_ORDER_OF_DELETION:
            for name, part in list(step.record.parts.items()):
                if part.kind == kind and name not in (MAIN, *kept):
                    await step.unmake(name)


def _check_again(step: Step) -> None:
    """The plan could not judge the values that it did not know."""
    findings = rackspace_checks.check(step.properties, step.lacks)
    if errors := [finding.message for finding in findings if finding.severity is Severity.ERROR]:
        raise ResourceFailed("; ".join(errors))
