import pytest

from hotseat.clouds.kinds import Kind
from support.cloud_stacks import (
    behind,
    failing_after,
    found,
    lan,
    resource,
    routed_lan,
    seen,
    server,
    settles,
    stack,
)
from support.stacks import attr, ref

pytestmark = pytest.mark.usefixtures("quick_polls")

PORT = {
    "port": resource("Neutron::Port", network=ref("net"), fixed_ips=[{"ip_address": "10.0.0.5"}])
}
WAYS_TO_AN_ADDRESS = [
    (PORT, {"port": ref("port")}),
    ({}, {"network": ref("net"), "fixed_ip": "10.0.0.5"}),
    ({}, {"subnet": ref("net_subnet"), "fixed_ip": "10.0.0.5"}),
]


def addresses(hotseat):
    """Those of the server `vm`, as the cloud has them."""
    held = seen(hotseat, "server", "vm")["addresses"].values()
    return sorted(one["addr"] for listed in held for one in listed)


@pytest.mark.parametrize(("beside", "entry"), WAYS_TO_AN_ADDRESS)
def test_every_address_attribute_tells_the_same(hotseat, beside, entry):
    template = stack(
        lan() | beside | {"vm": server(networks=[entry, {"network": "outside"}])},
        first=attr("vm", "first_address"),
        by_name=attr("vm", "networks", "net", 0),
        by_id=attr("vm", "networks", ref("net"), 0),
        entry=attr("vm", "addresses", "net", 0),
    )
    outputs = hotseat.up(template)["outputs"]

    entry = outputs.pop("entry")
    assert set(outputs.values()) == {entry["addr"]} == {"10.0.0.5"}
    assert [entry["port"]] == [
        p["id"] for p in found(hotseat, "port", network_id=hotseat.ids()["net"])
    ]
    assert (entry["subnets"][0]["cidr"], entry["network"]["name"]) == ("10.0.0.0/24", "net")
    assert settles(hotseat, template)


@pytest.mark.parametrize(
    ("networks", "count"), [(None, 1), ([], 1), ([{"allocate_network": "none"}], 0)]
)
def test_a_server_without_networks_gets_the_default_one_unless_it_declines(
    hotseat, networks, count
):
    shown = hotseat.up(stack({"vm": server(networks=networks)}, first=attr("vm", "first_address")))
    assert len(addresses(hotseat)) == count
    assert shown["outputs"]["first"] == "".join(addresses(hotseat))


@pytest.mark.parametrize(("beside", "entry"), WAYS_TO_AN_ADDRESS)
def test_a_successor_takes_over_the_address_and_a_rollback_gives_it_back(hotseat, beside, entry):
    def version(number, **more):
        vm = server(networks=[entry], user_data=f"#!{number}")
        return stack(lan() | beside | {"vm": vm} | more)

    hotseat.up(version(1))
    first = hotseat.ids()["vm"]

    shown = hotseat.up(version(2, **failing_after("vm")), "--rollback", status=1)
    assert shown["status"] == "ROLLBACK_COMPLETE"
    assert (hotseat.ids()["vm"], addresses(hotseat)) == (first, ["10.0.0.5"])

    hotseat.up(version(2))
    assert hotseat.ids()["vm"] != first
    assert addresses(hotseat) == ["10.0.0.5"]
    assert len(hotseat.objects("server")) == len(hotseat.objects("port")) == 1
    assert settles(hotseat, version(2))


def test_a_broken_server_gives_up_its_port_to_its_successor(hotseat):
    template = stack(lan() | PORT | {"vm": server(networks=[{"port": ref("port")}])})
    hotseat.up(template)
    with behind(hotseat) as cloud:
        cloud.act(Kind.SERVER, hotseat.ids()["vm"], "os-resetState", {"state": "error"})

    hotseat.up(template)

    assert (seen(hotseat, "server", "vm")["status"], addresses(hotseat)) == ("ACTIVE", ["10.0.0.5"])
    assert settles(hotseat, template)


def test_networks_change_in_place_and_keep_the_ports_that_still_fit(hotseat):
    def version(*networks):
        group = resource("Neutron::SecurityGroup")
        vm = server(networks=list(networks), security_groups=[ref("group")])
        resources = lan() | lan("back", "10.1.0.0/24") | PORT | {"group": group, "vm": vm}
        return stack(resources, first=attr("vm", "first_address"))

    front, back = {"network": ref("net")}, {"network": ref("back"), "fixed_ip": "10.1.0.9"}
    kept = hotseat.up(version(front))["outputs"]["first"]
    ids = hotseat.ids()

    assert hotseat.changes(version(back, front)) == {"vm": "update"}
    assert hotseat.up(version(back, front))["outputs"]["first"] == "10.1.0.9"
    assert addresses(hotseat) == [kept, "10.1.0.9"]
    assert [p["security_groups"] for p in found(hotseat, "port", device_id=ids["vm"])] == [
        [ids["group"]]
    ] * 2

    own = {"subnet": ref("back_subnet"), "fixed_ip": "10.1.0.9"}
    hotseat.up(version({"port": ref("port")}, own))
    assert addresses(hotseat) == ["10.0.0.5", "10.1.0.9"]

    hotseat.up(version(front))
    assert seen(hotseat, "port", "port")["device_id"] == ""
    assert (hotseat.ids(), len(hotseat.objects("port"))) == (ids, 2)
    assert settles(hotseat, version(front))


def test_a_port_that_someone_else_attached_is_left_alone(hotseat):
    hotseat.up(stack({"vm": server(networks=[{"network": "a"}])}))
    with behind(hotseat) as cloud:
        cloud.act(Kind.SERVER, hotseat.ids()["vm"], "attach_interface", {"net_id": "theirs"})
    hotseat.up(stack({"vm": server(networks=[{"network": "b"}])}))
    assert sorted(seen(hotseat, "server", "vm")["addresses"]) == ["b", "theirs"]


def test_extra_properties_reach_the_servers_own_port(hotseat):
    extra = {"mac_address": "fa:16:3e:00:00:07", "port_security_enabled": False}
    entry = {"network": "private", "port_extra_properties": extra}
    hotseat.up(stack({"vm": server(networks=[entry], security_groups=["web"])}))
    [port] = found(hotseat, "port")
    assert extra.items() <= port.items()


def test_a_floating_ip_in_networks_follows_the_server_through_a_replacement(hotseat):
    def version(number):
        entry = {"network": ref("net"), "floating_ip": ref("ip")}
        resources = {
            "ip": resource("Neutron::FloatingIP", floating_network="public"),
            "vm": server(networks=[entry], user_data=f"#!{number}"),
        }
        return stack(resources | routed_lan(), outside=attr("vm", "networks", "net", 1))

    for number in (1, 2):
        outside = hotseat.up(version(number))["outputs"]["outside"]
        assert outside == seen(hotseat, "floating_ip", "ip")["floating_ip_address"]
        assert outside in addresses(hotseat)
    assert settles(hotseat, version(2))


def test_novas_old_floating_ip_types_follow_a_replaced_server(hotseat):
    def version(number):
        resources = {
            "vm": server(networks=[{"uuid": ref("net")}], user_data=f"#!{number}"),
            "ip": resource("Nova::FloatingIP"),
            "tie": resource(
                "Nova::FloatingIPAssociation", server_id=ref("vm"), floating_ip=ref("ip")
            ),
        }
        return stack(resources | routed_lan(), ip=attr("ip", "ip"), pool=attr("ip", "pool"))

    for number in (1, 2):
        outputs = hotseat.up(version(number))["outputs"]
        assert outputs["ip"] in addresses(hotseat)
        assert outputs["pool"] == "public"
    assert settles(hotseat, version(2))
