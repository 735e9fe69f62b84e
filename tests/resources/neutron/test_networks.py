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


def port(**properties):
    return {"port": resource("Neutron::Port", **{"network": ref("net")} | properties)}


def subnet(**properties):
    given = {"network": ref("net"), "cidr": "10.0.0.0/24"} | properties
    return lan() | {"net_subnet": resource("Neutron::Subnet", **given)}


def test_a_port_waits_for_its_networks_subnet_across_nested_templates(hotseat):
    inner = {"parameters": {"net": {"type": "string"}}}
    net = {"get_param": "net"}
    hotseat.write("port.yaml", inner | stack(port(network=net), ip=attr("port", "fixed_ips", 0)))
    pause = resource("Heat::TestResource", wait_secs=0.05)
    late = resource("Neutron::Subnet", network=net, cidr="10.0.0.0/24") | {"depends_on": "pause"}
    hotseat.write("subnet.yaml", inner | stack({"pause": pause, "subnet": late}))
    resources = {
        name: {"type": f"{name}.yaml", "properties": {"net": ref("net")}}
        for name in ("port", "subnet")
    }
    template = stack(resources | {"net": resource("Neutron::Net")}, ip=attr("port", "ip"))

    assert hotseat.up(template)["outputs"]["ip"]["ip_address"].startswith("10.0.0.")
    assert settles(hotseat, template)


def test_what_is_referred_to_by_name_is_made_first_and_deleted_last(hotseat):
    vm = server(networks=[{"network": "net"}], security_groups=["web"])
    template = stack({"vm": vm, "group": resource("Neutron::SecurityGroup", name="web")} | lan())
    hotseat.up(template)
    [made], ids = found(hotseat, "port"), hotseat.ids()
    assert (made["network_id"], made["security_groups"]) == (ids["net"], [ids["group"]])
    assert settles(hotseat, template)


def test_switching_between_old_and_new_property_names_changes_nothing(hotseat):
    def version(old):
        def named(name):
            return {f"{name}_id" if old else name: ref(name)}

        fixed_ips = [named("subnet")]
        outside = {"floating_network_id" if old else "floating_network": "public"}
        return stack(
            {
                "network": resource("Neutron::Net"),
                "subnet": resource("Neutron::Subnet", cidr="10.0.0.0/24", **named("network")),
                "port": resource("Neutron::Port", fixed_ips=fixed_ips, **named("network")),
                "router": resource("Neutron::Router"),
                "link": resource("Neutron::RouterInterface", **named("router"), **named("subnet")),
                "ip": resource("Neutron::FloatingIP", **outside),
            }
        )

    hotseat.up(version(old=True))
    assert settles(hotseat, version(old=False))


@pytest.mark.parametrize(
    ("kind", "address", "build", "changes"),
    [
        ("subnet", "net_subnet", subnet, {"name": "a", "dns_nameservers": ["192.0.2.53"]}),
        ("subnet", "net_subnet", subnet, {"enable_dhcp": False, "tags": ["x"]}),
        ("port", "port", port, {"admin_state_up": False, "tags": ["x", "y"]}),
        ("port", "port", port, {"allowed_address_pairs": [{"ip_address": "10.0.0.0/25"}]}),
        ("port", "port", port, {"port_security_enabled": False}),
        ("port", "port", port, {"security_groups": ["web"]}),
    ],
)
def test_a_property_is_set_and_removed_in_place(hotseat, kind, address, build, changes):
    plain, changed = stack(lan() | build()), stack(lan() | build(**changes))
    hotseat.up(plain)
    before = seen(hotseat, kind, address)

    assert hotseat.changes(changed) == {address: "update"}
    hotseat.up(changed)
    assert changes.items() <= seen(hotseat, kind, address).items()
    assert hotseat.changes(changed) == {}

    hotseat.up(plain)
    assert seen(hotseat, kind, address) == before


@pytest.mark.parametrize(
    ("kind", "address", "changes"),
    [
        (Kind.NETWORK, "net", {"name": "other"}),
        (Kind.SUBNET, "net_subnet", {"dns_nameservers": []}),
        (Kind.PORT, "port", {"admin_state_up": False}),
        (Kind.PORT, "port", {"tags": []}),
        (Kind.PORT, "port", {"security_groups": []}),
        (Kind.PORT, "port", {"fixed_ips": [{"ip_address": "10.0.0.6"}]}),
    ],
)
def test_what_was_changed_from_outside_is_found_and_put_back(hotseat, kind, address, changes):
    held = port(tags=["a"], security_groups=["web"], fixed_ips=[{"ip_address": "10.0.0.5"}])
    template = stack(subnet(dns_nameservers=["192.0.2.53"]) | held)
    hotseat.up(template)
    before = seen(hotseat, kind, address)
    with behind(hotseat) as cloud:
        cloud.update(kind, before["id"], changes)

    assert hotseat.changes(template) == {address: "update"}
    hotseat.up(template)
    assert seen(hotseat, kind, address) == before


@pytest.mark.parametrize(
    ("given", "gateway"),
    [({}, "10.0.0.1"), ({"gateway_ip": None}, None), ({"gateway_ip": ""}, None)],
)
def test_a_null_gateway_means_none(hotseat, given, gateway):
    template = stack(subnet(**given), gateway=attr("net_subnet", "gateway_ip"))
    assert hotseat.up(template)["outputs"] == {"gateway": gateway}


def test_a_subnet_is_replaced_by_one_that_overlaps_it(hotseat):
    for cidr in ("10.0.0.0/24", "10.0.0.0/16"):
        template = stack(subnet(cidr=cidr))
        hotseat.up(template)
        assert [one["cidr"] for one in found(hotseat, "subnet")] == [cidr]
    assert settles(hotseat, template)


def test_a_port_moves_to_the_subnet_that_replaces_its_own(hotseat):
    for cidr in ("10.0.0.0/24", "10.9.0.0/24"):
        template = stack(subnet(cidr=cidr) | port(fixed_ips=[{"subnet": ref("net_subnet")}]))
        hotseat.up(template)
    [fixed] = seen(hotseat, "port", "port")["fixed_ips"]
    assert fixed["ip_address"].startswith("10.9.0.")
    assert settles(hotseat, template)


def test_a_port_keeps_its_address_when_its_subnet_is_widened(hotseat):
    hotseat.up(stack(subnet() | port(name="stays")))
    before = seen(hotseat, "port", "port")
    wider = stack(subnet(cidr="10.0.0.0/16") | port(name="stays"))
    hotseat.up(wider)
    after = seen(hotseat, "port", "port")
    assert after["id"] == before["id"]
    assert after["fixed_ips"] == [
        before["fixed_ips"][0] | {"subnet_id": hotseat.ids()["net_subnet"]}
    ]
    assert settles(hotseat, wider)


def test_outputs_see_what_later_resources_did_to_earlier_ones(hotseat):
    resources = (
        routed_lan()
        | port()
        | {
            "vm": server(networks=[{"port": ref("port")}]),
            "ip": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port"))
            | {"depends_on": "vm"},
        }
    )
    template = stack(
        resources,
        subnets=attr("net", "subnets"),
        device=attr("port", "device_id"),
        cidr=attr("port", "subnets", 0, "cidr"),
        outside=attr("vm", "networks", "net", 1),
    )
    assert hotseat.up(template)["outputs"] == {
        "subnets": [hotseat.ids()["net_subnet"]],
        "device": hotseat.ids()["vm"],
        "cidr": "10.0.0.0/24",
        "outside": seen(hotseat, "floating_ip", "ip")["floating_ip_address"],
    }
    assert settles(hotseat, template)


def test_a_replaced_port_hands_on_its_address_and_a_rollback_gives_it_back(hotseat):
    def version(mac, **more):
        held = port(mac_address=f"fa:16:3e:00:00:{mac}", fixed_ips=[{"ip_address": "10.0.0.5"}])
        return stack(lan() | held | {"vm": server(networks=[{"port": ref("port")}])} | more)

    def interface():
        [address] = seen(hotseat, "server", "vm")["addresses"]["net"]
        return address["addr"], address["OS-EXT-IPS-MAC:mac_addr"][-2:]

    hotseat.up(version("01"))
    assert hotseat.changes(version("02")) == {"port": "replace", "vm": "update"}
    hotseat.up(version("02", **failing_after("vm")), "--rollback", status=1)
    assert interface() == ("10.0.0.5", "01")
    hotseat.up(version("02"))
    assert interface() == ("10.0.0.5", "02")
    assert settles(hotseat, version("02"))


def test_a_trunk_changes_its_sub_ports_in_place(hotseat):
    def version(*names):
        ports = {name: port()["port"] for name in ("parent", "a", "b")}
        sub_ports = [
            {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": number}
            for number, name in enumerate(names, 1)
        ]
        trunk = resource("Neutron::Trunk", port=ref("parent"), sub_ports=sub_ports)
        vm = server(networks=[{"port": attr("trunk", "port_id")}])
        return stack(lan() | ports | {"trunk": trunk, "vm": vm})

    for names in (["a"], ["b", "a"]):
        hotseat.up(version(*names))
        held = seen(hotseat, "trunk", "trunk")["sub_ports"]
        assert [one["port_id"] for one in held] == [hotseat.ids()[name] for name in names]
    assert settles(hotseat, version("b", "a"))


def test_a_provider_network_passes_on_its_segment(hotseat):
    segment = {"network_type": "vlan", "physical_network": "physnet", "segmentation_id": 7}
    template = stack({"net": resource("Neutron::ProviderNet", router_external=True, **segment)})
    hotseat.up(template)
    made = seen(hotseat, "network", "net")
    assert [made[f"provider:{name}"] for name in segment] == ["vlan", "physnet", "7"]
    assert made["router:external"] and made["shared"]
    assert settles(hotseat, template)


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        (subnet(cidr=None), "one of 'cidr' and 'subnetpool' is needed"),
        (subnet(cidr="fd00::/64"), "fd00::/64 is not IPv4"),
        (subnet(ipv6_ra_mode="slaac"), "'ipv6_ra_mode' needs ip_version 6"),
        (subnet(gateway_ip="gateway"), "'gateway' is not an IP address"),
        (
            subnet(allocation_pools=[{"start": "10.0.0.9", "end": "10.0.1.9"}]),
            "10.0.0.9 to 10.0.1.9 is not a range in 10.0.0.0/24",
        ),
        (
            subnet(
                gateway_ip="10.0.0.5", allocation_pools=[{"start": "10.0.0.2", "end": "10.0.0.9"}]
            ),
            "the gateway 10.0.0.5 lies within an allocation pool",
        ),
        (subnet(value_specs={"cidr": "x"}), "'cidr' is not allowed in value_specs"),
        (
            lan() | port(port_security_enabled=False, security_groups=["web"]),
            "a port without port security cannot have security_groups",
        ),
    ],
)
def test_what_neutron_would_refuse_is_refused_before_anything_is_made(hotseat, resources, message):
    [error] = hotseat.errors(stack(resources))
    assert message in error
