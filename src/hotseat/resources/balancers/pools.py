"""`OS::Octavia::Pool`, `PoolMember` and `HealthMonitor`."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any, ClassVar

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.balancers.health import await_health, drain, is_in_service
from hotseat.resources.balancers.octavia import COMMON_FIELDS, check_pairing
from hotseat.resources.balancers.piece import (
    ADDRESS,
    ADMIN_STATE_UP,
    DESCRIPTION,
    NAME,
    PORT,
    TENANT_ID,
    Piece,
    check_text,
    warning,
)
from hotseat.resources.balancers.providers import Provider
from hotseat.resources.balancers.trial import Trial
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import id_of, is_set, same
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.record import Record, Verb
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom, Range
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    STRING,
    Attribute,
    Finding,
    Property,
)
from hotseat.template.values import Path, Value, is_known, select

PERSISTENCE = Property(
    MAP,
    "What keeps a client with one member.",
    updatable=True,
    keys={
        "type": Property(
            STRING, required=True, constraints=one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE")
        ),
        "cookie_name": Property(STRING, "For APP_COOKIE, the application's cookie."),
    },
)
HTTP_CHECK = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}
_POOL = Property(STRING, "Its pool.", required=True, constraints=(Custom("octavia.pool"),))
_RETRIES = Range(1, 10)


def check_persistence(path: Path, persistence: Value, protocol: Value) -> Iterable[Finding]:
    if not isinstance(persistence, dict):
        return
    nature, cookie = persistence["type"], persistence.get("cookie_name")
    if nature == "APP_COOKIE":
        if not is_set(cookie):
            yield Finding(path, "APP_COOKIE needs cookie_name")
        else:
            yield from check_text([*path, "cookie_name"], "cookie_name", cookie)
    elif isinstance(nature, str) and is_set(cookie):
        yield warning([*path, "cookie_name"], f"cookie_name has no effect with {nature}")
    if nature in ("HTTP_COOKIE", "APP_COOKIE") and protocol in ("TCP", "HTTPS", "UDP"):
        yield warning(path, f"{nature} has no effect on a {protocol} pool, which sees no cookies")


def persistence_spec(persistence: Value) -> Value:
    """Octavia refuses a cookie's name where it has no use for one."""
    is_plain = persistence and persistence["type"] != "APP_COOKIE"
    return {"type": persistence["type"]} if is_plain else persistence


def check_http_fields(properties: Properties) -> Iterable[Finding]:
    if properties["type"] in ("PING", "TCP", "UDP-CONNECT"):
        for name, default in HTTP_CHECK.items():
            if is_set(properties.get(name)) and properties[name] != default:
                yield warning([name], f"{name} has no effect on a {properties['type']} monitor")


def monitor_fields(monitor_type: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Octavia refuses HTTP's fields on any other monitor."""
    is_http = monitor_type in ("HTTP", "HTTPS")
    return {name: value for name, value in fields.items() if is_http or name not in HTTP_CHECK}


class Pool(Piece):
    """The members among which a listener shares its traffic."""

    name = "OS::Octavia::Pool"
    kind = Kind.POOL
    counts_as = "pool"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
        "listener": Property(
            STRING, "The listener whose default it is.", constraints=(Custom("octavia.listener"),)
        ),
        "loadbalancer": Property(
            STRING, "Its balancer.", constraints=(Custom("octavia.loadbalancer"),)
        ),
        "protocol": Property(
            STRING,
            "What its members speak.",
            required=True,
            constraints=one_of("TCP", "HTTP", "HTTPS", "PROXY", "UDP"),
        ),
        "lb_algorithm": Property(
            STRING,
            "How a member is chosen.",
            required=True,
            updatable=True,
            constraints=one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"),
        ),
        "session_persistence": PERSISTENCE,
        "tls_enabled": Property(
            BOOLEAN, "Whether members are reached over TLS.", updatable=True, default=False
        ),
    }
    attributes = {
        "healthmonitor_id": Attribute("Its health monitor."),
        "listeners": Attribute("The listeners that use it."),
        "members": Attribute("Its members."),
    }
    fields = {
        **COMMON_FIELDS,
        **same("protocol", "lb_algorithm", "session_persistence", "tls_enabled"),
        "listener": "listener_id",
        "loadbalancer": "loadbalancer_id",
    }
    references = {"listener": Kind.LISTENER, "loadbalancer": Kind.LOAD_BALANCER}
    resets = {"session_persistence": None}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if not any(is_set(properties.get(name)) for name in self.references):
            yield Finding([], "a pool needs listener or loadbalancer")
        if listener := lookups.lookup(properties.get("listener")):
            yield from check_pairing(listener.properties.get("protocol"), properties["protocol"])
        persistence = properties.get("session_persistence")
        yield from check_persistence(["session_persistence"], persistence, properties["protocol"])
        provider = Provider.behind(properties, lookups)
        for name in ("protocol", "lb_algorithm", "tls_enabled"):
            yield from provider.check([name], name, properties.get(name))
        path = ["session_persistence", "type"]
        yield from provider.check(path, "session_persistence", select(properties, path))

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        if is_set(listener := record.properties.get("listener")):
            scope = lookups.identity(Kind.LISTENER, listener)
            yield Holding(("listener",), Slot("the default pool of {of}", scope))

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        drift, name = super().drift(record, found), "session_persistence"
        wanted = persistence_spec(record.properties.get(name)) or {}
        if wanted.items() <= (drift.get(name) or {}).items():
            drift.pop(name, None)
        return drift

    async def spec(self, step: Step) -> dict[str, Any]:
        spec = await super().spec(step)
        if "session_persistence" in spec:
            spec["session_persistence"] = persistence_spec(spec["session_persistence"])
        return spec


def member_slot(pool: Hashable, address: Value, port: Value) -> Slot:
    return Slot("that address and port in {of}", pool, (slots.known(address), slots.known(port)))


class PoolMember(Piece):
    """One address in a pool. It is complete once healthy, and is drained before it goes."""

    name = "OS::Octavia::PoolMember"
    kind = Kind.POOL_MEMBER
    counts_as = "member"
    pool: ClassVar[str] = "pool"
    """The property that names the pool."""
    properties = {
        "pool": _POOL,
        "admin_state_up": ADMIN_STATE_UP,
        "address": Property(STRING, "Its address.", required=True, constraints=(ADDRESS,)),
        "protocol_port": Property(INTEGER, "Its port.", required=True, constraints=(PORT,)),
        "subnet": Property(
            STRING, "The subnet of its address.", constraints=(Custom("neutron.subnet"),)
        ),
        "weight": Property(
            INTEGER,
            "Its share of the traffic.",
            updatable=True,
            default=1,
            constraints=(Range(0, 256),),
        ),
        "monitor_address": Property(STRING, "Where to check it instead.", constraints=(ADDRESS,)),
        "monitor_port": Property(INTEGER, "The port to check instead.", constraints=(PORT,)),
        "tags": Property(LIST, "Its tags.", updatable=True, items=Property(STRING)),
    }
    fields = {
        **same("address", "protocol_port", "weight", "admin_state_up", "tags"),
        **same("monitor_address", "monitor_port"),
        "pool": "pool_id",
        "subnet": "subnet_id",
    }
    references = {"pool": Kind.POOL, "subnet": Kind.SUBNET}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        provider, weight = Provider.behind(properties, lookups), properties["weight"]
        yield from provider.check(["weight"], "weight", is_known(weight) and weight != 1)
        for name in ("monitor_address", "monitor_port"):
            yield from provider.check([name], name, properties.get(name))

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        given = record.properties
        pool = lookups.identity(Kind.POOL, given[self.pool])
        yield Holding(("address",), member_slot(pool, given["address"], given["protocol_port"]))

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield "monitor of", lookups.identity(Kind.POOL, properties[self.pool])

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        # An operation may have been given up while the member was withdrawn.
        return super().drift(record, found) | ({"weight": 0} if found.get("draining") else {})

    def report(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {"health": found["operating_status"]}

    async def spec(self, step: Step) -> dict[str, Any]:
        return await super().spec(step) | ({"run": step.stack_id} if step.run_servers else {})

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        return await super().changes(step, changed) | self._in_service(step)

    async def create(self, step: Step) -> None:
        spec = await self.spec(step)
        trial = await self._trial(step, spec["pool_id"])
        made = await step.make(self.kind, spec | trial.settings if trial else spec)
        found = await self.ready(step, made)
        if trial:
            await trial.run([found])
        if trial or found["weight"] != spec["weight"]:  # Or an interrupted run has begun one.
            found = await self._put_in_service(step)
        found = await self.complete(step, found, ())
        step.record.attributes = await self.describe(step, found)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self._try_if_idle(step)
        await super().update(step, changed)

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        # A change of weight or tags is no reason to fail on a member that is down.
        if not changed or {"address", "admin_state_up"} & set(changed):
            await await_health(step, found["pool_id"], [found])
        return found

    async def delete(self, step: Step) -> None:
        if step.stack_verb is not Verb.DELETE:
            await self.withdraw(step)
        await step.unmake()

    async def withdraw(self, step: Step) -> None:
        if step.record.physical_id:
            await drain(step, id_of(step))

    async def rejoin(self, step: Step) -> None:
        await self._try_if_idle(step)
        await self.complete(step, await self._put_in_service(step), ())

    async def _trial(self, step: Step, pool_id: str) -> Trial | None:
        is_to_serve = is_in_service(self._in_service(step))
        return await Trial.for_pool(step, pool_id) if is_to_serve else None

    async def _try_if_idle(self, step: Step) -> None:
        found = await self.current(step)
        if not is_in_service(found) and (trial := await self._trial(step, found["pool_id"])):
            await trial.run([await self._put_in_service(step, **trial.settings)])

    async def _put_in_service(self, step: Step, **instead: int) -> CloudObject:
        found = await step.update(self.kind, id_of(step), self._in_service(step) | instead)
        return await self.ready(step, found)

    def _in_service(self, step: Step) -> dict[str, Any]:
        return {"draining": False} | {n: step.properties[n] for n in ("weight", "admin_state_up")}


class HealthMonitor(Piece):
    """The check that takes a pool's members out of service, and puts them back."""

    name = "OS::Octavia::HealthMonitor"
    kind = Kind.HEALTH_MONITOR
    counts_as = "health_monitor"
    properties = {
        "pool": _POOL,
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": TENANT_ID,
        "type": Property(
            STRING,
            "How it checks.",
            required=True,
            constraints=one_of("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"),
        ),
        "delay": Property(
            INTEGER,
            "Seconds between checks.",
            required=True,
            updatable=True,
            constraints=(Range(min=0),),
        ),
        "timeout": Property(
            INTEGER,
            "Seconds that a check may take.",
            required=True,
            updatable=True,
            constraints=(Range(min=0),),
        ),
        "max_retries": Property(
            INTEGER,
            "The good checks that put a member back.",
            required=True,
            updatable=True,
            constraints=(_RETRIES,),
        ),
        "max_retries_down": Property(
            INTEGER,
            "The bad checks that take a member out; 3 unless set.",
            updatable=True,
            constraints=(_RETRIES,),
        ),
        "http_method": Property(
            STRING,
            "The method of an HTTP check.",
            updatable=True,
            constraints=one_of(
                "GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"
            ),
        ),
        "url_path": Property(STRING, "The path of an HTTP check.", updatable=True),
        "expected_codes": Property(
            STRING, "Healthy statuses: `200`, `200, 202` or `200-204`.", updatable=True
        ),
    }
    attributes = {"pools": Attribute("Its pool, in a list.")}
    fields = {
        **same("type", "delay", "timeout", "max_retries", "max_retries_down", "admin_state_up"),
        **same(*HTTP_CHECK),
        "pool": "pool_id",
        "tenant_id": "project_id",
    }
    references = {"pool": Kind.POOL}
    resets = {**HTTP_CHECK, "max_retries_down": 3}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        yield from check_http_fields(properties)
        yield from Provider.behind(properties, lookups).check_monitor(["type"], properties["type"])

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        pool = lookups.identity(Kind.POOL, record.properties["pool"])
        yield Holding(("pool",), Slot("the monitor of {of}", pool))

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        """Members wait for it, so that it decides when they are healthy."""
        yield "monitor of", lookups.identity(Kind.POOL, properties["pool"])

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return monitor_fields(record.properties["type"], super().drift(record, found))

    async def spec(self, step: Step) -> dict[str, Any]:
        return monitor_fields(step.properties["type"], await super().spec(step))

    async def changes(self, step: Step, changed: Collection[str]) -> dict[str, Any]:
        return monitor_fields(step.properties["type"], await super().changes(step, changed))
