"""Routers, and what joins them to networks."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import (
    CloudResource,
    agrees,
    by_name,
    either,
    entries,
    id_of,
    is_set,
    resolve,
    same,
)
from hotseat.resources.holdings import ALL, Holding, Provision, Slot, itself
from hotseat.resources.lists import SharedList
from hotseat.resources.neutron.addressing import address_holdings, requests_in, subnet_facts
from hotseat.resources.neutron.common import (
    ADDRESS,
    ADMIN_STATE_UP,
    ANY_ROUTE,
    CIDR,
    NAME,
    NETWORK,
    PORT,
    ROUTER,
    SUBNET,
    TAGS,
    TENANT_ID,
    VALUE_SPECS,
    NeutronResource,
    about,
    network_of,
)
from hotseat.resources.neutron.networks import gateway_of
from hotseat.resources.neutron.ports import port_spec
from hotseat.resources.record import Record
from hotseat.resources.setting import ListSetting, Setting
from hotseat.resources.step import Step
from hotseat.template.schema import BOOLEAN, LIST, MAP, STRING, Attribute, Finding, Property
from hotseat.template.values import UNKNOWN, select

_GATEWAY = "external_gateway_info"
_AGENTS_IGNORED = "Neutron chooses the L3 agents itself"


class Router(NeutronResource):
    """Joins subnets to each other and to an external network."""

    name = "OS::Neutron::Router"
    kind = Kind.ROUTER
    counts_as = "router"
    properties = {
        "name": NAME,
        _GATEWAY: Property(
            MAP,
            updatable=True,
            keys={
                "network": Property(STRING, "An external network.", required=True, updatable=True),
                "enable_snat": Property(BOOLEAN, updatable=True),
                "external_fixed_ips": Property(
                    LIST,
                    updatable=True,
                    items=Property(
                        MAP,
                        keys={
                            "ip_address": Property(STRING, constraints=ADDRESS),
                            "subnet": Property(STRING, constraints=SUBNET),
                        },
                    ),
                ),
            },
        ),
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "l3_agent_id": Property(STRING, updatable=True, ignored=_AGENTS_IGNORED),
        "l3_agent_ids": Property(
            LIST, updatable=True, items=Property(STRING), ignored=_AGENTS_IGNORED
        ),
        "distributed": Property(BOOLEAN),
        "ha": Property(BOOLEAN),
        "availability_zone_hints": Property(LIST, updatable=True),
        "tags": TAGS,
        "tenant_id": TENANT_ID,
    }
    attributes = dict.fromkeys(
        ("status", _GATEWAY, "name", "admin_state_up", "tenant_id"), Attribute()
    )
    fields = same(
        "name",
        _GATEWAY,
        "admin_state_up",
        "distributed",
        "ha",
        "availability_zone_hints",
        "tenant_id",
    )

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from super().check(properties, lookups)
        network = _gateway(properties).get("network")
        yield from check_external((_GATEWAY, "network"), network, lookups)

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {k: v for k, v in super().predict(properties).items() if k != _GATEWAY}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        wanted, router = record.properties.get(_GATEWAY), record.physical_id
        if not is_set(given := select(wanted, ["network"])):
            return
        shown = _gateway(record.shown)
        network = lookups.identity(Kind.NETWORK, shown.get("network_id") or given)
        requests = shown.get("external_fixed_ips") or select(wanted, ["external_fixed_ips"])
        held = list(address_holdings((_GATEWAY,), None, network, requests_in(requests), lookups))
        yield from (holding._replace(provisions=()) for holding in held)
        # To let go of an address is to let go of the whole gateway.
        addresses = [holding.slot for holding in held if shown and holding.slot]
        yield from _gateway_holdings(_GATEWAY, router, network, *addresses)

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().provides(properties, lookups)
        if _GATEWAY in properties:
            yield "gateways"

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        network = _gateway(properties).get("network")
        return [*about("subnets", lookups, Kind.NETWORK, network), *by_name(Kind.NETWORK, network)]

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        changed = super().drift(record, found)
        changed.pop(_GATEWAY, None)
        applied = record.data.get(_GATEWAY)
        if applied and not agrees(applied, found[_GATEWAY]):
            changed[_GATEWAY] = found[_GATEWAY]
        return changed

    async def spec(self, step: Step) -> dict[str, Any]:
        spec, data = await super().spec(step), step.record.data
        wanted = spec.pop(_GATEWAY, None)
        data.pop(_GATEWAY, None)
        if wanted and wanted["network"]:
            network_id = await resolve(step, Kind.NETWORK, wanted["network"])
            gateway: dict[str, Any] = {"network_id": network_id}
            if wanted.get("enable_snat") is not None:
                gateway["enable_snat"] = wanted["enable_snat"]
            addresses = await port_spec(step, {"fixed_ips": wanted.get("external_fixed_ips")})
            if addresses:
                gateway["external_fixed_ips"] = addresses["fixed_ips"]
            spec[_GATEWAY] = data[_GATEWAY] = gateway
        return spec

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        with suppress(NotFound):
            await step.update(self.kind, id_of(step), {_GATEWAY: {}})


def _gateway_holdings(
    name: str, router: Hashable, network: Hashable, *addresses: Slot
) -> Iterator[Holding]:
    """A router has one gateway, whichever network that is on."""
    only = Slot("the gateway of {of}", router)
    needs = (itself(router), itself(network), only, *addresses)
    yield Holding((name,), only, can_release=True, is_shared=True)
    yield Holding(
        (name,), Slot(slots.GATEWAY, router, network), needs, can_release=True, is_shared=True
    )


def _gateway(properties: Properties) -> Properties:
    gateway = properties.get(_GATEWAY)
    return gateway if isinstance(gateway, dict) else {}


def check_external(path: tuple[str, ...], network: Any, lookups: Lookups) -> Iterable[Finding]:
    found = lookups.find(Kind.NETWORK, network)
    if found and found.get("router:external") is False:
        yield Finding(path, f"network {network!r} is not external")


class RouterInterface(CloudResource):
    """Joins a subnet or a port to a router."""

    name = "OS::Neutron::RouterInterface"
    kind = Kind.ROUTER_INTERFACE
    is_stateless = True
    properties = {
        "router": Property(STRING, required=True, constraints=ROUTER, formerly=("router_id",)),
        "subnet": Property(STRING, constraints=SUBNET, formerly=("subnet_id",)),
        "port": Property(STRING, constraints=PORT, formerly=("port_id",)),
    }
    fields = {"router": "router_id", "subnet": "subnet_id", "port": "port_id"}
    references = {"router": Kind.ROUTER, "subnet": Kind.SUBNET, "port": Kind.PORT}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        return either(properties, "subnet", "port", needed=True)

    def quota(self, properties: Properties, lookups: Lookups) -> dict[str, int]:
        return {} if properties.get("port") else {"port": 1}

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        """A subnet has one gateway address, and a router takes no two subnets that overlap."""
        yield from super().holdings(record, lookups)
        given, shown = record.properties, record.shown
        router = lookups.identity(Kind.ROUTER, shown.get("router_id") or given["router"])
        subnet = shown.get("subnet_id") or given.get("subnet")
        network, block = subnet_facts(lookups, subnet) if is_set(subnet) else (UNKNOWN, UNKNOWN)
        if is_set(given.get("port")):
            port = lookups.identity(Kind.PORT, shown.get("port_id") or given["port"])
            if not is_set(subnet):
                network, block = _surroundings(lookups, port)
            # Neutron keeps a subnet's gateway where it is while a router's port has that address.
            held = (own.shown if (own := lookups.lookup(port)) and shown else {}).get(
                "fixed_ips", ()
            )
            gateways = (Slot(slots.GATEWAY_ADDRESS, f["subnet_id"], f["ip_address"]) for f in held)
            needs = (Slot(slots.PORT_ADDRESS, port, ALL), *gateways)
            yield Holding(("port",), Slot(slots.PORT, port), needs, takes_along=itself(port))
        else:
            subnet = lookups.identity(Kind.SUBNET, subnet)
            own, found = lookups.lookup(subnet), lookups.find(Kind.SUBNET, subnet) or {}
            gateway = gateway_of(own) if own else found.get("gateway_ip")
            needs = (Slot(slots.GATEWAY_ADDRESS, subnet, ALL),)
            yield Holding(("subnet",), slots.address(network, gateway or UNKNOWN), needs)
        way_out = Provision(
            Slot(slots.ROUTE_OUT, network, block), (Slot(slots.GATEWAY, router, ALL),)
        )
        is_assumed = block == slots.ANY_IPV4
        scope = (router, network) if is_assumed else router
        yield Holding(("router",), Slot(slots.INTERFACE, scope, block), provisions=(way_out,))

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        network = network_of(lookups, properties.get("subnet") or properties.get("port"))
        yield ANY_ROUTE
        yield from about("interfaces", lookups, Kind.NETWORK, network) or ["other interfaces"]
        yield from about("links", lookups, Kind.ROUTER, properties["router"])


def _surroundings(lookups: Lookups, port: Hashable) -> tuple[Hashable, Hashable]:
    """The network and the block of a port's first address, as far as its definition tells."""
    given = record.properties if (record := lookups.lookup(port)) else {}
    first = select(given, ("fixed_ips", 0))
    if is_set(subnet := select(first, ["subnet"])):
        return subnet_facts(lookups, subnet)
    return lookups.identity(Kind.NETWORK, given.get("network", UNKNOWN)), UNKNOWN


class RouterGateway(Setting):
    """Joins a router to an external network, in the old form."""

    name = "OS::Neutron::RouterGateway"
    subject = Kind.ROUTER
    properties = {
        "router_id": Property(STRING, required=True, constraints=ROUTER),
        "network": Property(STRING, constraints=NETWORK, formerly=("network_id",)),
    }

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if not properties.get("network"):
            yield Finding((), "the property 'network' is needed")
        yield from check_external(("network",), properties.get("network"), lookups)

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        router = lookups.identity(Kind.ROUTER, record.properties["router_id"])
        network = lookups.identity(Kind.NETWORK, record.properties.get("network", UNKNOWN))
        return _gateway_holdings("network", router, network)

    def provides(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        return ["gateways", *about("links", lookups, Kind.ROUTER, properties["router_id"])]

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from by_name(Kind.ROUTER, properties["router_id"])
        yield from about("subnets", lookups, Kind.NETWORK, properties.get("network"))

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        network_id = _gateway(found).get("network_id")
        return {} if network_id == record.data["setting"] else {"network": network_id}

    async def create(self, step: Step) -> None:
        router_id = await resolve(step, Kind.ROUTER, step.properties["router_id"])
        network_id = await resolve(step, Kind.NETWORK, step.properties["network"])
        await self.intend(step, router_id, network_id)
        found = await step.update(Kind.ROUTER, router_id, {_GATEWAY: {"network_id": network_id}})
        step.record.physical_id = f"{router_id}:{network_id}"
        step.record.attributes = {"show": found[_GATEWAY]}

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        if _gateway(await step.read(Kind.ROUTER, object_id) or {}).get("network_id") == setting:
            await step.update(Kind.ROUTER, object_id, {_GATEWAY: {}})


class ExtraRoute(Setting):
    """A static route of a router."""

    name = "OS::Neutron::ExtraRoute"
    subject = Kind.ROUTER
    properties = {
        "router_id": Property(STRING, required=True, constraints=ROUTER),
        "destination": Property(STRING, "A CIDR.", required=True),
        "nexthop": Property(STRING, "An address on one of the router's subnets.", required=True),
    }

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        given = record.properties
        router = lookups.identity(Kind.ROUTER, given["router_id"])
        yield _route_holding("nexthop", router, given)

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from by_name(Kind.ROUTER, properties["router_id"])
        yield from about("links", lookups, Kind.ROUTER, properties["router_id"])

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        return {} if record.data["setting"] in found["routes"] else {"nexthop": None}

    async def create(self, step: Step) -> None:
        router_id = await resolve(step, Kind.ROUTER, step.properties["router_id"])
        route = {name: step.properties[name] for name in ("destination", "nexthop")}
        await self.intend(step, router_id, route)
        await step.act(Kind.ROUTER, router_id, "add_extraroutes", routes=[route])
        step.record.physical_id = ":".join((router_id, *route.values()))
        step.record.attributes = {"show": route}

    async def undo(self, step: Step, object_id: str, setting: Any) -> None:
        await step.act(Kind.ROUTER, object_id, "remove_extraroutes", routes=[setting])


class ExtraRouteSet(ListSetting):
    """Static routes of a router. Those that others have set stay."""

    name = "OS::Neutron::ExtraRouteSet"
    subject, holder = Kind.ROUTER, "router"
    shared_list = SharedList(subject, "routes", "extraroutes")
    _ROUTE = {
        "destination": Property(STRING, required=True, constraints=CIDR),
        "nexthop": Property(STRING, required=True, constraints=ADDRESS),
    }
    properties = {
        "router": Property(STRING, required=True, constraints=ROUTER),
        "routes": Property(LIST, default=[], updatable=True, items=Property(MAP, keys=_ROUTE)),
    }

    def setting_holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        router = lookups.identity(Kind.ROUTER, record.properties["router"])
        return (_route_holding("routes", router, r) for r in entries(record.properties["routes"]))

    def awaits(self, properties: Properties, lookups: Lookups) -> Iterable[Hashable]:
        yield from super().awaits(properties, lookups)
        yield from about("links", lookups, Kind.ROUTER, properties["router"])

    async def items(self, step: Step) -> list[Any]:
        """As Neutron spells them."""
        return [
            {
                "destination": str(ip_network(route["destination"], strict=False)),
                "nexthop": str(ip_address(route["nexthop"])),
            }
            for route in await super().items(step)
        ]


def _route_holding(name: str, router: Hashable, route: Properties) -> Holding:
    needs = [itself(router)]
    # The next hop may lie beyond the gateway, so only what stands tells that it needs a link.
    if isinstance(router, str):
        needs.append(Slot(slots.INTERFACE, router, slots.block(route["nexthop"])))
    ends = slots.known(route["destination"]), slots.known(route["nexthop"])
    slot = Slot("the same route of {of}", router, ends)
    return Holding((name,), slot, tuple(needs), can_release=True, is_shared=True)
