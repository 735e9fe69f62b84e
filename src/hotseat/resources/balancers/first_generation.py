"""Neutron's first balancers, in which a pool has the address and a monitor stands alone."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.balancers import pools
from hotseat.resources.balancers.health import await_health
from hotseat.resources.balancers.lbaas import without
from hotseat.resources.balancers.octavia import virtual_address
from hotseat.resources.balancers.piece import (
    ADDRESS,
    ADMIN_STATE_UP,
    PORT,
    STATE,
    Front,
    check_text,
    check_traffic,
    converge,
    endpoints,
    in_effect,
    warning,
    watch,
    wholly_in_effect,
)
from hotseat.resources.balancers.providers import Provider
from hotseat.resources.balancers.roster import Roster, server_nodes
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.cloud_resource import id_of, is_set, resolve, same, ties
from hotseat.resources.holdings import ALL, Holding, Slot
from hotseat.resources.record import MAIN, Record
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import ResourceFailed, Step
from hotseat.template.constraints import Custom
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, select

_SUBNET = Custom("neutron.subnet")
_POOL_ID = Property(STRING, "The pool.", required=True)


def _monitor_settings(properties: Properties) -> dict[str, Any]:
    """Here `max_retries` counts the failures that take a member out."""
    settings = {name: properties[name] for name in ("delay", "timeout", "admin_state_up")}
    settings |= {name: properties.get(name) or usual for name, usual in pools.HTTP_CHECK.items()}
    settings |= dict.fromkeys(("max_retries", "max_retries_down"), properties["max_retries"])
    return pools.monitor_fields(properties["type"], settings)


class HealthMonitor(ResourceType):
    """A check, which each pool that lists it applies to its members."""

    name = "OS::Neutron::HealthMonitor"
    properties = {
        **without(pools.HealthMonitor.properties, "pool", "tenant_id", "max_retries_down"),
        "type": replace(
            pools.HealthMonitor.properties["type"],
            constraints=one_of("PING", "TCP", "HTTP", "HTTPS"),
        ),
    }
    attributes = {
        **{name: Attribute(known.description) for name, known in properties.items()},
        "tenant_id": Attribute("Always null: the monitor is no object of the cloud."),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        for name in pools.HTTP_CHECK:
            if is_set(properties.get(name)):
                yield from check_text([name], name, properties[name])
        yield from pools.check_http_fields(properties)

    def predict(self, properties: Properties) -> dict[str, Any]:
        shown = {**pools.HTTP_CHECK, **properties, "tenant_id": None}
        return shown | {"show": shown}

    async def update(self, step: Step, changed: Collection[str]) -> None:
        """Each pool has a copy, which is named after this resource's id."""
        for copy in await step.search(Kind.HEALTH_MONITOR, name=id_of(step)):
            found = await step.update(
                Kind.HEALTH_MONITOR, copy["id"], _monitor_settings(step.properties)
            )
            await in_effect(step, Kind.HEALTH_MONITOR, found)
        await super().update(step, changed)


class Pool(Front):
    """A whole balancer with one port, which members then join."""

    name = "OS::Neutron::Pool"
    kind = Kind.POOL
    properties = {
        "name": Property(STRING, "Its name."),
        "description": Property(STRING, "Its description.", updatable=True),
        "admin_state_up": ADMIN_STATE_UP,
        "provider": Property(STRING, "The driver for it."),
        "protocol": Property(
            STRING, "What it carries.", required=True, constraints=one_of("TCP", "HTTP", "HTTPS")
        ),
        "subnet": Property(
            STRING,
            "The subnet of its members.",
            required=True,
            constraints=(_SUBNET,),
            formerly=("subnet_id",),
        ),
        "lb_method": replace(
            pools.Pool.properties["lb_algorithm"],
            constraints=one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP"),
        ),
        "monitors": Property(
            LIST, "Its health monitor.", updatable=True, default=[], items=Property(STRING)
        ),
        "vip": Property(
            MAP,
            "Where it listens.",
            required=True,
            keys={
                "name": Property(STRING),
                "description": Property(STRING),
                "admin_state_up": ADMIN_STATE_UP,
                "subnet": Property(STRING, "By default the members'.", constraints=(_SUBNET,)),
                "address": Property(STRING, constraints=(ADDRESS,)),
                "protocol_port": Property(INTEGER, required=True, constraints=(PORT,)),
                "connection_limit": Property(INTEGER, "The most connections at once."),
                "session_persistence": pools.PERSISTENCE,
            },
        ),
    }
    attributes = {
        "name": Attribute("Its name."),
        "description": Attribute("Its description."),
        "admin_state_up": Attribute("Whether it is switched on."),
        "provider": Attribute("The driver for it."),
        "protocol": Attribute("What it carries."),
        "subnet_id": Attribute("The subnet of its members."),
        "lb_method": Attribute("How a member is chosen."),
        "tenant_id": Attribute("The project that owns it."),
        "vip": Attribute("Where it listens: `address`, `port_id`, `protocol_port` and more."),
    }
    fields = {**same("name", "description", "admin_state_up"), "lb_method": "lb_algorithm"}
    references = {"subnet": Kind.SUBNET}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from check_traffic(lookups.lacks, properties["protocol"])
        if isinstance(vip := properties["vip"], dict):
            path, persistence = ["vip", "session_persistence"], vip.get("session_persistence")
            yield from pools.check_persistence(path, persistence, properties["protocol"])
        if isinstance(properties["monitors"], list) and len(properties["monitors"]) > 1:
            yield warning(["monitors", 1], "only the first of the monitors is applied")
        yield from self._check_provider(properties, lookups)

    def _check_provider(self, properties: Properties, lookups: Lookups) -> Iterator[Finding]:
        provider = Provider.behind(properties, lookups)
        yield from provider.check_enabled()
        for field, path in (
            ("protocol", ["protocol"]),
            ("lb_algorithm", ["lb_method"]),
            ("session_persistence", ["vip", "session_persistence", "type"]),
        ):
            yield from provider.check(path, field, select(properties, path))
        limit = ["vip", "connection_limit"]
        yield from provider.check_limit(limit, select(properties, limit))
        if monitor := lookups.lookup(select(properties, ["monitors", 0])):
            yield from provider.check_monitor(["monitors", 0], monitor.properties.get("type"))

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        return {"loadbalancer": 1, "listener": 1, "pool": 1}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        vip = record.attributes.get("vip") or record.properties["vip"]
        subnet = (
            select(vip, ["subnet_id"]) or select(vip, ["subnet"]) or record.properties["subnet"]
        )
        port, address = select(vip, ["port_id"]), select(vip, ["address"])
        yield from ties("subnet", Kind.SUBNET, record.properties["subnet"], lookups)
        yield from virtual_address("vip", port, subnet, address, lookups)

    def lost(self, record: Record, found: CloudObject) -> str | None:
        return None if found["listeners"] else "its listener is gone"

    async def create(self, step: Step) -> None:
        await self.update(step, ())

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.wake(step, changed)
        properties, vip = step.properties, step.properties["vip"]
        subnet_id = await resolve(step, Kind.SUBNET, properties["subnet"])
        balancer = await self._balancer(step, subnet_id)
        fixed = {"loadbalancer_id": balancer["id"], "protocol": properties["protocol"]}
        persistence = {
            "session_persistence": pools.persistence_spec(vip.get("session_persistence"))
        }
        settings = {"description": ""} | await self.spec(step) | persistence
        pool = await converge(step, MAIN, Kind.POOL, fixed, settings)
        await self._monitor(step, pool["id"])
        fixed["protocol_port"] = vip["protocol_port"]
        settings = {
            "default_pool_id": pool["id"],
            "connection_limit": vip.get("connection_limit", -1),
        }
        await converge(step, "listener", Kind.LISTENER, fixed, settings)
        pool = await wholly_in_effect(step, Kind.POOL, pool["id"])
        if STATE in changed:
            await await_health(step, pool["id"], pool["members"], insist=False)
        step.record.attributes = self.attributes_of(pool) | {
            "lb_method": pool["lb_algorithm"],
            "subnet_id": subnet_id,
            "provider": balancer["provider"],
            "tenant_id": pool["project_id"],
            "vip": {
                **{
                    name: balancer[name] for name in ("id", "name", "description", "admin_state_up")
                },
                **{name: balancer[f"vip_{name}"] for name in ("address", "port_id", "subnet_id")},
                **{name: fixed[name] for name in ("protocol", "protocol_port")},
                **persistence,
                "connection_limit": settings["connection_limit"],
                "pool_id": pool["id"],
            },
        }

    async def delete(self, step: Step) -> None:
        for part in ("listener", "monitor", MAIN, "balancer"):
            await step.unmake(part)

    async def _balancer(self, step: Step, subnet_id: str) -> CloudObject:
        vip = step.properties["vip"]
        own_subnet = vip.get("subnet") and await resolve(step, Kind.SUBNET, vip["subnet"])
        spec = {
            "name": vip.get("name") or f"{step.name}.vip",
            "description": vip.get("description"),
            "admin_state_up": vip["admin_state_up"],
            "provider": step.properties.get("provider"),
            "vip_subnet_id": own_subnet or subnet_id,
            "vip_address": vip.get("address"),
        }
        spec = {name: value for name, value in spec.items() if is_set(value)}
        made = await step.make(Kind.LOAD_BALANCER, spec, "balancer")
        return await in_effect(step, Kind.LOAD_BALANCER, made)

    async def _monitor(self, step: Step, pool_id: str) -> None:
        monitor_id = next(filter(None, step.properties["monitors"]), None)
        if monitor_id and (monitor := step.lookup(monitor_id)):
            fixed = {"pool_id": pool_id, "type": monitor.properties["type"]}
            settings = _monitor_settings(monitor.properties) | {"name": monitor_id}
            await converge(step, "monitor", Kind.HEALTH_MONITOR, fixed, settings)
        elif monitor_id:
            raise ResourceFailed(f"{monitor_id} is no OS::Neutron::HealthMonitor of this stack")
        else:
            await step.unmake("monitor")


class PoolMember(pools.PoolMember):
    """One address in a pool. It is complete once healthy, and is drained before it goes."""

    name = "OS::Neutron::PoolMember"
    pool = "pool_id"
    properties = {
        "pool_id": _POOL_ID,
        **{
            name: pools.PoolMember.properties[name]
            for name in ("address", "protocol_port", "weight", "admin_state_up")
        },
    }
    attributes = {
        **{name: Attribute(known.description) for name, known in properties.items()},
        "tenant_id": Attribute("The project that owns it."),
    }
    fields = same(*properties)
    references = {"pool_id": Kind.POOL}

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        return super().attributes_of(found | {"tenant_id": found.get("project_id")})


class LoadBalancer(ResourceType):
    """Servers that are members of a pool. New ones are healthy before old ones are drained."""

    name = "OS::Neutron::LoadBalancer"
    kind = Kind.LISTENER
    """It makes no one object, and goes by its pool's listener."""
    owns_object = False
    properties = {
        "pool_id": _POOL_ID,
        "protocol_port": Property(
            INTEGER, "The servers' port.", required=True, updatable=True, constraints=(PORT,)
        ),
        "members": Property(LIST, "The servers' ids.", updatable=True, items=Property(STRING)),
    }

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        pool = lookups.identity(Kind.POOL, given["pool_id"])
        for member in given["members"] if isinstance(given.get("members"), list) else ():
            if server := lookups.lookup(lookups.identity(Kind.SERVER, member)):
                address = server.attributes.get("first_address", UNKNOWN)
                slot = pools.member_slot(pool, address, given["protocol_port"])
                port = select(server.data, ("ports", 0)) if record.data else None
                needs = (Slot(slots.PORT_ADDRESS, port, ALL),) if port else ()
                yield Holding(
                    ("members", "protocol_port"), slot, needs, can_release=True, is_shared=True
                )

    def report(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {"endpoints": endpoints(found)}

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        leaving = {holding.slot.value for holding in holdings if holding.slot}
        await Roster(step, await self._pool_id(step), step.record.token).drop(leaving)

    async def create(self, step: Step) -> None:
        pool = await step.read(Kind.POOL, await self._pool_id(step))
        if pool is None:
            raise ResourceFailed(f"there is no pool {step.properties['pool_id']}")
        for listener in pool["listeners"][:1]:
            watch(step, Kind.LISTENER, listener["id"])
        await self.update(step, ())

    async def update(self, step: Step, changed: Collection[str]) -> None:
        members, port = step.properties.get("members", ()), step.properties["protocol_port"]
        roster = Roster(step, await self._pool_id(step), step.record.token)
        await roster.set(await server_nodes(step, members, port))

    async def delete(self, step: Step) -> None:
        if pool_id := step.record.data.get("pool_id"):
            await Roster(step, pool_id, step.record.token).set(())

    async def _pool_id(self, step: Step) -> str:
        if "pool_id" not in step.record.data:
            step.record.data["pool_id"] = await resolve(step, Kind.POOL, step.properties["pool_id"])
            await step.save()
        return str(step.record.data["pool_id"])
