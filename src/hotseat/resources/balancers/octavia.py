"""`OS::Octavia::LoadBalancer` and `Listener`."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

from hotseat.clouds.balancer_model import POOL_PROTOCOLS
from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.diagnostics import Severity
from hotseat.resources import slots
from hotseat.resources.balancers.health import await_health
from hotseat.resources.balancers.piece import (
    ADDRESS,
    ADMIN_STATE_UP,
    DESCRIPTION,
    NAME,
    PORT,
    STATE,
    TENANT_ID,
    Front,
    Piece,
    check_traffic,
    endpoints,
)
from hotseat.resources.balancers.providers import Provider
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import is_set, same
from hotseat.resources.holdings import Holding, Slot
from hotseat.resources.neutron.addressing import address_holdings, subnet_facts
from hotseat.resources.record import Record
from hotseat.resources.shorthand import naming, one_of
from hotseat.resources.step import Step
from hotseat.template.constraints import Custom, Range
from hotseat.template.schema import INTEGER, LIST, STRING, Attribute, Finding, Property
from hotseat.template.values import Value

COMMON_FIELDS = same("name", "description", "admin_state_up")


class LoadBalancer(Front):
    """An address on a subnet, to which listeners and pools are added."""

    name = "OS::Octavia::LoadBalancer"
    kind = Kind.LOAD_BALANCER
    counts_as = "loadbalancer"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": TENANT_ID,
        "vip_subnet": Property(
            STRING,
            "The subnet of its address.",
            required=True,
            constraints=(Custom("neutron.subnet"),),
        ),
        "vip_address": Property(STRING, "Its address.", constraints=(ADDRESS,)),
        "provider": Property(STRING, "Octavia's driver for it."),
        "flavor": naming(Kind.BALANCER_FLAVOR, "Octavia's flavor for it."),
        "availability_zone": naming(Kind.BALANCER_ZONE, "Octavia's zone for it."),
    }
    attributes = {
        "vip_address": Attribute("Its address."),
        "vip_port_id": Attribute("The port that has its address."),
        "vip_subnet_id": Attribute("The subnet of its address."),
        "pools": Attribute("Its pools."),
        "flavor_id": Attribute("Its flavor."),
    }
    fields = {
        **COMMON_FIELDS,
        **same("vip_address", "provider", "availability_zone"),
        "vip_subnet": "vip_subnet_id",
        "flavor": "flavor_id",
        "tenant_id": "project_id",
    }
    references = {
        "vip_subnet": Kind.SUBNET,
        "flavor": Kind.BALANCER_FLAVOR,
        "availability_zone": Kind.BALANCER_ZONE,
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        yield from Provider.behind(properties, lookups).check_enabled()

    def attributes_of(self, found: CloudObject) -> dict[str, Any]:
        """A plan that updates it does not know `show`, and needs the provider all the same."""
        return super().attributes_of(found) | {"provider": found.get("provider")}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        given, had = record.properties, record.attributes
        subnet = had.get("vip_subnet_id") or given["vip_subnet"]
        address = had.get("vip_address") or given.get("vip_address")
        yield from virtual_address("vip_address", had.get("vip_port_id"), subnet, address, lookups)

    async def update(self, step: Step, changed: Collection[str]) -> None:
        await self.wake(step, changed)
        await super().update(step, changed)

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        if STATE in changed:
            await await_health(step, "", found["members"], insist=False)
        return found


class Listener(Piece):
    """A port on which a balancer takes traffic."""

    name = "OS::Octavia::Listener"
    kind = Kind.LISTENER
    counts_as = "listener"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": TENANT_ID,
        "loadbalancer": Property(
            STRING, "Its balancer.", required=True, constraints=(Custom("octavia.loadbalancer"),)
        ),
        "protocol": Property(
            STRING, "What its clients speak.", required=True, constraints=one_of(*POOL_PROTOCOLS)
        ),
        "protocol_port": Property(INTEGER, "Its port.", required=True, constraints=(PORT,)),
        "default_pool": Property(
            STRING,
            "The pool for what no L7 policy takes.",
            updatable=True,
            constraints=(Custom("octavia.pool"),),
        ),
        "default_tls_container_ref": Property(
            STRING, "Its certificate, in Barbican.", updatable=True
        ),
        "sni_container_refs": Property(LIST, "Certificates for other names.", updatable=True),
        "connection_limit": Property(
            INTEGER,
            "The most connections at once; -1 for no limit.",
            updatable=True,
            default=-1,
            constraints=(Range(min=-1),),
        ),
        "allowed_cidrs": Property(
            LIST,
            "The only networks from which it takes clients.",
            updatable=True,
            items=Property(STRING, constraints=(Custom("net_cidr"),)),
        ),
    }
    attributes = {
        "loadbalancers": Attribute("Its balancer, in a list."),
        "default_pool_id": Attribute("Its default pool.", changes_with=("default_pool",)),
    }
    fields = {
        **COMMON_FIELDS,
        **same("protocol", "protocol_port", "connection_limit", "allowed_cidrs"),
        **same("default_tls_container_ref", "sni_container_refs"),
        "loadbalancer": "loadbalancer_id",
        "default_pool": "default_pool_id",
        "tenant_id": "project_id",
    }
    references = {"loadbalancer": Kind.LOAD_BALANCER, "default_pool": Kind.POOL}
    loose_references = ("default_pool",)
    resets = {"default_tls_container_ref": None}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from check_traffic(lookups.lacks, properties["protocol"])
        yield from check_pairing(
            properties["protocol"], _protocol(lookups, properties, "default_pool")
        )
        # One of the second generation may name only its pool.
        provider = Provider.behind({"pool": properties.get("default_pool"), **properties}, lookups)
        for name in ("protocol", "allowed_cidrs"):
            yield from provider.check([name], name, properties.get(name))
        yield from provider.check_limit(["connection_limit"], properties["connection_limit"])
        if properties["protocol"] != "TERMINATED_HTTPS":
            return
        if not is_set(properties.get("default_tls_container_ref")):
            yield Finding(["protocol"], "TERMINATED_HTTPS needs default_tls_container_ref")
        elif why := lookups.lacks("balancer:secret-store"):
            message = f"default_tls_container_ref and sni_container_refs are not read: {why}"
            yield Finding(["default_tls_container_ref"], message, severity=Severity.NOTICE)

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        given = record.properties
        if is_set(given.get("loadbalancer")):
            balancer = lookups.identity(Kind.LOAD_BALANCER, given["loadbalancer"])
            scope, port = (
                (balancer, given["protocol"] == "UDP"),
                slots.known(given["protocol_port"]),
            )
            yield Holding(("protocol_port",), Slot("the port {} of {of}", scope, port))

    def report(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {"endpoints": endpoints(found)}


def _protocol(lookups: Lookups, properties: Properties, name: str) -> Value:
    other = lookups.lookup(properties.get(name))
    return other and other.properties.get("protocol")


def check_pairing(listener: Value, pool: Value) -> Iterable[Finding]:
    """Whether a listener and a pool with these protocols can work together."""
    if isinstance(listener, str) and isinstance(pool, str):
        suitable = POOL_PROTOCOLS.get(listener, (pool,))
        if pool not in suitable:
            message = f"a listener for {listener} cannot use a pool for {pool}"
            yield Finding(["protocol"], message, f"its pool can be for {' or '.join(suitable)}")


def virtual_address(
    name: str, port: Hashable, subnet: Value, address: Value, lookups: Lookups
) -> Iterator[Holding]:
    network, _ = subnet_facts(lookups, subnet)
    request = {"subnet": subnet, "ip_address": address}
    return address_holdings((name,), port, network, [request], lookups, can_release=False)
