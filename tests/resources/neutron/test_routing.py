import pytest

from hotseat.clouds.kinds import Kind
from support.cloud_stacks import behind, lan, resource, routed_lan, seen, settles, stack
from support.stacks import ref

pytestmark = pytest.mark.usefixtures("quick_polls")

PORTS = {name: resource("Neutron::Port", network=ref("net")) for name in ("a", "b")}


def floating_ip(**properties):
    return {"ip": resource("Neutron::FloatingIP", **{"floating_network": "public"} | properties)}


def association(port):
    tie = resource("Neutron::FloatingIPAssociation", floatingip_id=ref("ip"), port_id=ref(port))
    return {"tie": tie}


def points_at(hotseat):
    port_id = seen(hotseat, "floating_ip", "ip")["port_id"]
    return next((name for name, one in hotseat.ids().items() if one == port_id), None)


def test_a_floating_ip_and_a_route_wait_for_the_routers_interface_and_gateway(hotseat):
    late = {"depends_on": "pause"}
    route = {"destination": "192.0.2.0/24", "nexthop": "10.0.0.9"}
    template = stack(
        floating_ip(port_id=ref("a"))
        | PORTS
        | lan()
        | {
            "route": resource("Neutron::ExtraRoute", router_id=ref("router"), **route),
            "router": resource("Neutron::Router"),
            "pause": resource("Heat::TestResource", wait_secs=0.05),
            "in": resource(
                "Neutron::RouterInterface", router=ref("router"), subnet=ref("net_subnet")
            )
            | late,
            "out": resource("Neutron::RouterGateway", router_id=ref("router"), network="public")
            | late,
        }
    )
    hotseat.up(template)
    assert seen(hotseat, "floating_ip", "ip")["router_id"] == hotseat.ids()["router"]
    assert seen(hotseat, "router", "router")["routes"] == [route]
    assert settles(hotseat, template)


@pytest.mark.parametrize(
    "pointing",
    [
        lambda port: floating_ip(port_id=ref(port)),
        lambda port: floating_ip() | association(port),
    ],
)
def test_a_floating_ip_moves_between_ports_and_is_freed_in_place(hotseat, pointing):
    ids = set()
    for resources, port in [(pointing("a"), "a"), (pointing("b"), "b"), (floating_ip(), None)]:
        template = stack(routed_lan() | PORTS | resources)
        hotseat.up(template)
        assert points_at(hotseat) == port
        ids.add(hotseat.ids()["ip"])
    assert len(ids) == 1
    assert settles(hotseat, template)


def test_an_association_that_overrides_a_floating_ips_own_port_is_no_drift(hotseat):
    template = stack(routed_lan() | PORTS | floating_ip(port_id=ref("a")) | association("b"))
    hotseat.up(template)
    assert points_at(hotseat) == "b"
    assert settles(hotseat, template)


def test_a_floating_ip_that_was_freed_by_hand_is_pointed_again(hotseat):
    template = stack(routed_lan() | PORTS | floating_ip(port_id=ref("a")))
    hotseat.up(template)
    with behind(hotseat) as cloud:
        cloud.update(Kind.FLOATING_IP, hotseat.ids()["ip"], {"port_id": None})
    hotseat.up(template)
    assert points_at(hotseat) == "a"


def test_a_replaced_floating_ip_takes_over_the_port(hotseat):
    for address in ("198.51.100.1", "198.51.100.2"):
        template = stack(
            routed_lan() | PORTS | floating_ip(port_id=ref("a"), floating_ip_address=address)
        )
        hotseat.up(template)
        assert seen(hotseat, "floating_ip", "ip")["floating_ip_address"] == address
        assert points_at(hotseat) == "a"
    assert settles(hotseat, template)


def test_a_routers_gateway_is_set_changed_and_cleared_in_place(hotseat):
    for gateway in ({"network": "public"}, {"network": "other", "enable_snat": False}, None):
        template = stack({"router": resource("Neutron::Router", external_gateway_info=gateway)})
        hotseat.up(template)
        held = seen(hotseat, "router", "router")["external_gateway_info"]
        assert (held and (held["network_id"], held["enable_snat"])) == (
            gateway and (gateway["network"], gateway.get("enable_snat", True))
        )
        assert hotseat.changes(template) == {}
    assert len(hotseat.objects()) == 1


def test_a_replaced_router_takes_over_the_subnet(hotseat):
    for highly_available in (False, True):
        resources = routed_lan()
        resources["router"]["properties"]["ha"] = highly_available
        hotseat.up(stack(resources))
        assert seen(hotseat, "router_interface", "uplink")["router_id"] == hotseat.ids()["router"]
    assert settles(hotseat, stack(resources))


def test_a_router_interface_by_port_takes_the_port_along(hotseat):
    link = resource("Neutron::RouterInterface", router="outside", port=ref("a"))
    template = stack(lan() | PORTS | {"link": link})
    hotseat.up(template)
    assert seen(hotseat, "port", "a")["device_id"] == "outside"
    assert settles(hotseat, template)


SETTINGS = [
    (
        resource(
            "Neutron::ExtraRoute",
            router_id=ref("spare"),
            destination="192.0.2.0/24",
            nexthop="10.1.0.9",
        ),
        (Kind.ROUTER, "spare"),
        lambda cloud, held: cloud.act(Kind.ROUTER, held["id"], "remove_extraroutes", held),
    ),
    (
        resource("Neutron::RouterGateway", router_id=ref("spare"), network="public"),
        (Kind.ROUTER, "spare"),
        lambda cloud, held: cloud.update(Kind.ROUTER, held["id"], {"external_gateway_info": {}}),
    ),
    (
        association("a")["tie"],
        (Kind.FLOATING_IP, "ip"),
        lambda cloud, held: cloud.update(Kind.FLOATING_IP, held["id"], {"port_id": None}),
    ),
]


@pytest.mark.parametrize(("setting", "subject", "undo"), SETTINGS)
def test_a_setting_outlasts_a_rename_comes_back_and_goes_without_its_object(
    hotseat, setting, subject, undo
):
    def state():
        held = seen(hotseat, *subject)
        return (
            held["id"],
            held.get("routes"),
            bool(held.get("external_gateway_info")),
            held.get("port_id"),
        )

    spare = {
        "spare": resource("Neutron::Router"),
        "link": resource("Neutron::RouterInterface", router=ref("spare"), subnet="outside"),
    }
    others = routed_lan() | PORTS | floating_ip() | spare
    hotseat.up(stack(others | {"old": setting}))
    with_it = state()
    hotseat.up(stack(others | {"new": setting}))
    assert state() == with_it

    with behind(hotseat) as cloud:
        undo(cloud, seen(hotseat, *subject))
    without_it = state()
    hotseat.up(stack(others | {"new": setting}))
    assert state() == with_it != without_it

    hotseat.up(stack(others))
    assert state() == without_it
