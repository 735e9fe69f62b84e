"""What can have only one holder is released before it is taken, or the plan is refused."""

import pytest

from hotseat import CloudError, Kind
from support.cloud_stacks import (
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
from support.harness import hosts
from support.stacks import attr, ref, scaling_group

pytestmark = pytest.mark.usefixtures("quick_polls")


def port(address=None, **more):
    fixed = {"fixed_ips": [{"ip_address": address}]} if address else {}
    return resource("Neutron::Port", network=ref("net"), **fixed, **more)


def floating(to):
    return resource("Neutron::FloatingIP", floating_network="public", port_id=ref(to))


def attachment(volume, to="vm"):
    return resource("Cinder::VolumeAttachment", volume_id=ref(volume), instance_uuid=ref(to))


def notes(hotseat, template):
    return {change["address"]: change["notes"] for change in hotseat.plan(template)["changes"]}


def interrupted(hotseat, template):
    return [c["address"] for c in hotseat.plan(template)["changes"] if c["interrupts"]]


def refusal(hotseat, template):
    before = hotseat.objects()
    (error,) = hotseat.up(template, status=2)["errors"]
    assert hotseat.objects() == before
    return error["message"]


def address_of(hotseat, name):
    return [fixed["ip_address"] for fixed in seen(hotseat, "port", name)["fixed_ips"]]


class TestOrder:
    def test_a_chain_of_moves_interrupts_nothing(self, hotseat):
        def version(first):
            return stack(lan() | {f"p{n}": port(f"10.0.0.{first + n}") for n in range(4)})

        hotseat.up(version(10))
        assert interrupted(hotseat, version(11)) == []
        hotseat.up(version(11))
        assert [address_of(hotseat, f"p{n}") for n in (0, 3)] == [["10.0.0.11"], ["10.0.0.14"]]

    def test_a_swap_interrupts_only_one_of_the_two(self, hotseat):
        def version(live, spare):
            ports = {"blue": port(), "green": port()}
            return stack(routed_lan() | ports | {"live": floating(live), "spare": floating(spare)})

        hotseat.up(version("blue", "green"))
        ids = hotseat.ids()
        assert len(interrupted(hotseat, version("green", "blue"))) == 1
        hotseat.up(version("green", "blue"))
        assert seen(hotseat, "floating_ip", "live")["port_id"] == ids["green"]
        assert seen(hotseat, "floating_ip", "spare")["port_id"] == ids["blue"]

    def test_members_that_roll_one_by_one_can_shift_their_addresses(self, hotseat):
        def version(prefix):
            hotseat.write(
                "member.yaml",
                {
                    "parameters": {
                        "all": {"type": "json"},
                        "at": {"type": "number"},
                        "net": {"type": "string"},
                    },
                    "resources": {
                        "port": resource(
                            "Neutron::Port",
                            network={"get_param": "net"},
                            fixed_ips=[{"ip_address": {"get_param": ["all", {"get_param": "at"}]}}],
                        )
                    },
                },
            )
            given = {"all": [f"10.0.0.{n}" for n in prefix], "at": "%index%", "net": ref("net")}
            definition = {"type": "member.yaml", "properties": given}
            group = resource("Heat::ResourceGroup", count=3, resource_def=definition)
            return stack(lan() | {"ports": group | {"update_policy": {"rolling_update": {}}}})

        hotseat.up(version((10, 11, 12)))
        hotseat.up(version((11, 12, 10)))
        assert [address_of(hotseat, f"ports/{n}/port") for n in range(3)] == [
            ["10.0.0.11"],
            ["10.0.0.12"],
            ["10.0.0.10"],
        ]

    def test_a_roll_takes_floating_ips_away_from_one_member_at_a_time(self, hotseat):
        own = {"port_id": attr("vm", "addresses", {"get_param": "net"}, 0, "port")}
        member = stack(
            {
                "vm": server(
                    networks=[{"network": {"get_param": "net"}}], user_data={"get_param": "data"}
                ),
                "ip": resource("Neutron::FloatingIP", floating_network="public", **own),
            }
        )
        hotseat.write(
            "member.yaml",
            member | {"parameters": {name: {"type": "string"} for name in ("net", "data")}},
        )

        def version(data):
            one = {"type": "member.yaml", "properties": {"net": ref("net"), "data": data}}
            return stack(routed_lan() | {"web": scaling_group(one, 3, max_batch_size=1)})

        hotseat.up(version("1"))
        assert interrupted(hotseat, version("2")) == []

    def test_the_cloud_draws_no_address_that_another_port_is_about_to_name(self, hotseat):
        hotseat.up(stack(lan() | {"drawn": port()}))
        (drawn,) = address_of(hotseat, "drawn")
        hotseat.json("down", "main", "--yes")
        late = {"late": resource("Heat::TestResource", wait_secs=0.2)}
        hotseat.up(
            stack(lan() | late | {"drawn": port(), "named": port(drawn) | {"depends_on": "late"}})
        )
        assert address_of(hotseat, "named") == [drawn] != address_of(hotseat, "drawn")

    def test_a_port_does_not_take_back_the_address_that_its_own_server_is_to_have(self, hotseat):
        def version(of_port, *nics):
            vm = server(networks=[{"port": ref("port")}, *nics])
            return stack(lan() | {"port": port(of_port), "vm": vm})

        hotseat.up(version("10.0.0.10"))
        hotseat.up(version(None, {"network": ref("net"), "fixed_ip": "10.0.0.10"}))
        assert address_of(hotseat, "port") != ["10.0.0.10"]

    def test_what_a_failed_update_left_replaced_lets_go_too(self, hotseat):
        def version(name, data, **more):
            nic = {"network": ref("net"), "fixed_ip": "10.0.0.1" + data}
            return stack(lan() | {name: server(networks=[nic], user_data=data)} | more)

        hotseat.up(version("vm", "1"))
        broken = resource("Heat::TestResource", fail=True) | {"depends_on": "vm"}
        hotseat.up(version("vm", "2", broken=broken), status=1)
        hotseat.up(version("vm", "2", other=port("10.0.0.11")))
        assert address_of(hotseat, "other") == ["10.0.0.11"]
        assert len(hotseat.objects("server")) == 1


class TestValuesThatAreNotKnownInThePlan:
    def test_floating_ips_still_swap(self, hotseat):
        def version(live, spare):
            resources = routed_lan() | {"blue": port(), "green": port()}
            for name, to in {"live": live, "spare": spare}.items():
                resources[f"{name}_port"] = resource("Heat::TestResource", value=ref(to))
                resources[name] = floating(to)
                resources[name]["properties"]["port_id"] = attr(f"{name}_port", "output")
            return stack(resources)

        hotseat.up(version("blue", "green"))
        hotseat.up(version("green", "blue"))
        assert seen(hotseat, "floating_ip", "live")["port_id"] == hotseat.ids()["green"]
        assert settles(hotseat, version("green", "blue"))

    @pytest.mark.parametrize(("addresses", "gone_first"), [((2, 1), True), ((3, 4), False)])
    def test_a_pools_member_goes_first_only_if_its_address_is_taken(
        self, hotseat, deleted_afterwards, addresses, gone_first
    ):
        def version(*hosts):
            pool = {"loadbalancer": ref("lb"), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
            resources = lan() | {
                "lb": resource("Octavia::LoadBalancer", vip_subnet=ref("net_subnet")),
                "pool": resource("Octavia::Pool", **pool),
            }
            for n, host in enumerate(hosts):
                resources[f"at{n}"] = resource("Heat::TestResource", value=f"192.0.2.{host}")
                given = {
                    "pool": ref("pool"),
                    "address": attr(f"at{n}", "output"),
                    "protocol_port": 80,
                }
                resources[f"member{n}"] = resource("Octavia::PoolMember", **given)
            return stack(resources)

        hotseat.up(version(1, 2))
        before = len(hotseat.events())
        hotseat.up(version(*addresses))
        events = [e["status"] for e in hotseat.events()[before:] if "member" in e["address"]]
        assert events[0].startswith("DELETE" if gone_first else "CREATE")
        assert len(hotseat.objects("pool_member")) == 2


class TestWhatFollows:
    def test_what_reads_a_servers_address_follows_that_of_its_port(self, hotseat):
        def version(address):
            vm = server(networks=[{"port": ref("port")}])
            reader = resource("Heat::Value", value=attr("vm", "first_address"))
            resources = {"port": port(address), "vm": vm, "ip": floating("port"), "reader": reader}
            return stack(routed_lan() | resources, read=attr("reader", "value"))

        hotseat.up(version("10.0.0.10"))
        assert interrupted(hotseat, version("10.0.0.11")) == ["vm", "ip"]
        assert hotseat.up(version("10.0.0.11"))["outputs"] == {"read": "10.0.0.11"}
        assert seen(hotseat, "floating_ip", "ip")["fixed_ip_address"] == "10.0.0.11"
        assert settles(hotseat, version("10.0.0.11"))

    def test_a_volume_is_detached_and_attached_again_to_become_read_only(self, hotseat):
        def version(flag):
            disk = resource("Cinder::Volume", size=1, read_only=flag)
            return stack({"vm": server(), "disk": disk, "link": attachment("disk")})

        hotseat.up(version(False))
        assert hotseat.changes(version(True)) == {"disk": "update", "link": "replace"}
        hotseat.up(version(True))
        disk = seen(hotseat, "volume", "disk")
        assert (disk["metadata"]["readonly"], disk["status"]) == ("True", "in-use")

    def test_a_port_that_goes_with_its_router_interface_is_made_again(self, hotseat):
        def version(name):
            link = resource("Neutron::RouterInterface", router=ref("router"), port=ref("port"))
            return stack(
                lan()
                | {"router": resource("Neutron::Router"), "port": port("10.0.0.9"), name: link}
            )

        hotseat.up(version("old"))
        assert hotseat.changes(version("new")) == {
            "port": "replace",
            "new": "create",
            "old": "delete",
        }
        hotseat.up(version("new"))
        assert seen(hotseat, "port", "port")["device_id"] == hotseat.ids()["router"]

    def test_a_route_that_two_resources_set_outlasts_one_of_them(self, hotseat):
        route = resource(
            "Neutron::ExtraRoute",
            router_id=ref("router"),
            destination="192.0.2.0/24",
            nexthop="10.0.0.9",
        )
        hotseat.up(stack(routed_lan() | {"one": route, "other": route}))
        hotseat.up(stack(routed_lan() | {"one": route}))
        assert len(seen(hotseat, "router", "router")["routes"]) == 1

    def test_extra_properties_change_on_the_port_that_the_server_has(self, hotseat):
        def version(**extra):
            nic = {"network": ref("net")} | ({"port_extra_properties": extra} if extra else {})
            return stack(lan() | {"vm": server(networks=[nic])})

        def nic():
            with hotseat.workspace() as workspace:
                (found,) = workspace.local_cloud().search(Kind.PORT, {})
            return found

        hotseat.up(version())
        first = nic()
        hotseat.up(version(allowed_address_pairs=[{"ip_address": "10.0.0.200"}]))
        assert nic() == first | {"allowed_address_pairs": [{"ip_address": "10.0.0.200"}]}
        hotseat.up(version(port_security_enabled=False))
        assert nic() == first | {"port_security_enabled": False, "security_groups": []}
        hotseat.up(version())
        assert nic() == first


def test_a_gateway_moves_though_a_routers_port_has_its_address(hotseat):
    def version(gateway):
        resources = lan() | {"router": resource("Neutron::Router"), "port": port(gateway)}
        resources["net_subnet"]["properties"]["gateway_ip"] = gateway
        link = resource("Neutron::RouterInterface", router=ref("router"), port=ref("port"))
        return stack(resources | {"link": link})

    hotseat.up(version("10.0.0.1"))
    hotseat.up(version("10.0.0.254"))
    assert settles(hotseat, version("10.0.0.254"))


def test_a_rollback_makes_again_the_port_that_went_with_a_router_interface(hotseat, intercepts):
    def version(name, **given):
        link = resource("Neutron::RouterInterface", router=ref("router"), **given)
        own = {"port": port("10.0.0.9")} if "port" in given else {}
        return stack(lan() | own | {"router": resource("Neutron::Router"), name: link})

    def refuse_once(create, *arguments):
        del intercepts["create"]
        raise CloudError("it is out of order")

    first = version("old", port=ref("port"))
    hotseat.up(first)
    intercepts["create"] = refuse_once
    failed = hotseat.up(version("new", subnet=ref("net_subnet")), "--rollback", status=1)
    assert failed["status"] == "ROLLBACK_COMPLETE"
    assert settles(hotseat, first)


@pytest.mark.parametrize("is_foreign", [False, True])
def test_a_rollback_keeps_a_port_that_a_router_interface_was_made_of(hotseat, is_foreign):
    first = lan() | {"port": port("10.0.0.9")}
    hotseat.up(stack(first), stack="other" if is_foreign else "main")
    port_id = hotseat.ids("other" if is_foreign else "main")["port"]
    given = port_id if is_foreign else ref("port")
    first = {"other": resource("Heat::None")} if is_foreign else first
    hotseat.up(stack(first))
    link = resource("Neutron::RouterInterface", router=ref("router"), port=given)
    second = first | {"router": resource("Neutron::Router"), "link": link} | failing_after("link")
    failed = hotseat.up(stack(second), "--rollback", status=1)
    assert failed["status"] == "ROLLBACK_COMPLETE"
    assert "link stays" in failed["status_reason"]
    assert port_id in [one["id"] for one in found(hotseat, "port")]
    assert hotseat.changes(stack(first))["link"] == "delete"


def test_a_port_follows_a_group_that_it_names_while_it_follows_its_subnet(hotseat):
    def version(group, cidr):
        named = {group: resource("Neutron::SecurityGroup", name="web")}
        return stack(lan(cidr=cidr) | named | {"port": port(security_groups=["web"])})

    hotseat.up(version("old", "10.0.0.0/24"))
    hotseat.up(version("new", "10.0.0.0/23"))
    assert seen(hotseat, "port", "port")["security_groups"] == [hotseat.ids()["new"]]


class TestScarcity:
    def small(self, *names, **more):
        return stack(lan(cidr="10.0.0.0/29") | {name: port() for name in names} | more)

    def test_on_a_full_subnet_what_goes_makes_room_first(self, hotseat):
        hotseat.up(self.small(*"abcde"))
        assert interrupted(hotseat, self.small(*"abcdf")) == ["e"]
        hotseat.up(self.small(*"abcdf"))

    def test_and_so_does_what_is_replaced(self, hotseat):
        def version(data):
            return self.small(
                *"abcd", vm=server(networks=[{"network": ref("net")}], user_data=data)
            )

        hotseat.up(version("1"))
        hotseat.up(version("2"))

    def test_more_than_it_has_is_refused(self, hotseat):
        said = refusal(hotseat, self.small(*"abcdef"))
        assert said == "net_subnet has 5 addresses, and 6 are needed"

    def test_with_no_quota_to_spare_a_network_and_a_group_can_be_renamed(self, hotseat):
        def version(net, group):
            nic = resource("Neutron::Port", network=ref(net), security_groups=[ref(group)])
            subnet = resource("Neutron::Subnet", network=ref(net), cidr="10.0.0.0/24")
            named = {net: resource("Neutron::Net"), group: resource("Neutron::SecurityGroup")}
            return stack(named | {"subnet": subnet, "port": nic})

        hotseat.cloud(hosts(quotas={"network": 1, "subnet": 1, "security_group": 1}))
        hotseat.up(version("a", "g"))
        hotseat.up(version("b", "g"))
        hotseat.up(version("b", "h"))
        assert settles(hotseat, version("b", "h"))


def trunk(parent, *children):
    sub_ports = [
        {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": vlan}
        for name, vlan in children
    ]
    return resource("Neutron::Trunk", port=ref(parent), sub_ports=sub_ports)


def two_ways_out(hotseat):
    subnets = {"public": "172.24.4.0/24", "other": "172.24.5.0/24"}
    networks = [
        {"name": name, "external": True, "subnets": [{"name": f"{name}4", "cidr": cidr}]}
        for name, cidr in subnets.items()
    ]
    hotseat.cloud(hosts(networks=networks))


def behind_a_gateway(gateway, external):
    resources = routed_lan() | {
        "router": resource("Neutron::Router"),
        "gateway": resource("Neutron::RouterGateway", router_id=ref("router"), network=gateway),
        "port": port(),
        "ip": resource("Neutron::FloatingIP", floating_network=external, port_id=ref("port")),
    }
    return stack(resources)


class TestOtherKinds:
    def test_a_trunks_parent_and_sub_port_trade_places(self, hotseat):
        ports = lan() | {"a": port(), "b": port()}
        hotseat.up(stack(ports | {"one": trunk("a", ("b", 10))}))
        hotseat.up(stack(ports | {"other": trunk("b", ("a", 10))}))

    def test_a_gateway_moves_to_another_network_with_its_floating_ip(self, hotseat):
        two_ways_out(hotseat)
        hotseat.up(behind_a_gateway("public", "public"))
        said = refusal(hotseat, behind_a_gateway("other", "public"))
        assert said.startswith("ip needs an external gateway to public on router")
        hotseat.up(behind_a_gateway("other", "other"))

    def test_a_part_that_is_planned_later_lets_go_too(self, hotseat):
        def version(cidr, count):
            group = resource(
                "Heat::ResourceGroup", count=attr("count", "output"), resource_def=port()
            )
            return stack(
                lan(cidr=cidr)
                | {"count": resource("Heat::TestResource", value=count), "ports": group}
            )

        hotseat.up(version("10.0.0.0/24", "2"))
        first = address_of(hotseat, "ports/0")
        hotseat.up(version("10.0.0.0/23", "3"))
        assert address_of(hotseat, "ports/0") == first
        assert settles(hotseat, version("10.0.0.0/23", "3"))

    def test_a_renamed_key_pair_is_rolled_back(self, hotseat):
        def version(name):
            return {name: resource("Nova::KeyPair", name="k1"), "vm": server(key_name="k1")}

        hotseat.up(stack(version("key")))
        failed = hotseat.up(
            stack(version("other") | failing_after("other")), "--rollback", status=1
        )
        assert failed["status"] == "ROLLBACK_COMPLETE"
        assert settles(hotseat, stack(version("key")))

    def test_a_first_generation_pool_follows_and_gives_up_its_servers(
        self, hotseat, deleted_afterwards
    ):
        def version(address, **members):
            given = {"protocol": "TCP", "lb_method": "ROUND_ROBIN", "vip": {"protocol_port": 80}}
            pool = resource("Neutron::Pool", subnet=ref("net_subnet"), **given)
            vm = server(networks=[{"port": ref("port")}])
            return stack(lan() | {"port": port(address), "vm": vm, "pool": pool} | members)

        where = {"pool_id": ref("pool"), "protocol_port": 80}
        listed = resource("Neutron::LoadBalancer", members=[ref("vm")], **where)
        single = resource("Neutron::PoolMember", address="10.0.0.11", **where)
        hotseat.up(version("10.0.0.10", listed=listed))
        for members in ({"listed": listed}, {"single": single}, {"listed": listed}):
            hotseat.up(version("10.0.0.11", **members))
            assert [one["address"] for one in found(hotseat, "pool_member")] == ["10.0.0.11"]


class TestRefusals:
    @pytest.mark.parametrize("children", [[("a", 10)], [("b", 10), ("c", 10)]])
    def test_one_resource_cannot_ask_for_a_thing_twice(self, hotseat, children):
        ports = {name: port() for name in "abc"}
        assert refusal(hotseat, stack(lan() | ports | {"it": trunk("a", *children)})).endswith(
            "twice"
        )

    def test_they_are_told_beside_other_mistakes(self, hotseat):
        ports = {"a": port("10.0.0.9"), "b": port("10.0.0.9"), "c": port(nmae="c")}
        assert len(hotseat.up(stack(lan() | ports), status=2)["errors"]) == 2

    def test_two_cannot_ask_for_one_address(self, hotseat):
        template = stack(lan() | {"a": port("10.0.0.9"), "b": port("10.0.0.9")})
        assert refusal(hotseat, template) == "a asks for the address 10.0.0.9, which b asks for too"

    def test_an_address_is_not_taken_from_a_port_that_the_update_leaves_alone(self, hotseat):
        hotseat.up(stack(lan() | {"a": port()}))
        (held,) = address_of(hotseat, "a")
        template = stack(lan() | {"a": port(), "b": port(held)})
        assert (
            refusal(hotseat, template) == f"b asks for the address {held}, which a holds and keeps"
        )

    def test_a_named_address_must_lie_in_the_new_subnet(self, hotseat):
        hotseat.up(stack(lan() | {"a": port("10.0.0.9")}))
        said = refusal(hotseat, stack(lan(cidr="10.5.0.0/24") | {"a": port("10.0.0.9")}))
        assert said == "a needs a subnet that has 10.0.0.9 on net, which the stack would not have"

    @pytest.mark.parametrize("is_update", [False, True])
    def test_a_floating_ip_needs_a_way_out(self, hotseat, is_update):
        if is_update:
            hotseat.up(stack(routed_lan() | {"a": port(), "ip": floating("a")}))
        said = refusal(hotseat, stack(lan() | {"a": port(), "ip": floating("a")}))
        assert said.startswith("ip needs a router to an external network on net")

    def test_a_subnet_stays_while_another_stack_has_a_port_on_it(self, hotseat):
        hotseat.up(stack(lan()))
        theirs = resource("Neutron::Port", network=hotseat.ids()["net"])
        hotseat.up(stack({"theirs": theirs}), stack="other")
        said = refusal(hotseat, stack(lan(cidr="10.0.0.0/16")))
        assert (
            said
            == f"net_subnet cannot go while it is used by the port {hotseat.ids('other')['theirs']}"
        )

    def test_what_another_stack_holds_cannot_be_had(self, hotseat):
        disk = resource("Cinder::Volume", size=1)
        hotseat.up(
            stack(
                lan()
                | {"a": port("10.0.0.9"), "vm": server(), "disk": disk, "link": attachment("disk")}
            ),
            stack="other",
        )
        ids = hotseat.ids("other")
        mine = resource("Neutron::Port", network=ids["net"], fixed_ips=[{"ip_address": "10.0.0.9"}])
        assert f"which the port {ids['a']} holds outside" in refusal(hotseat, stack({"mine": mine}))
        link = resource("Cinder::VolumeAttachment", volume_id=ids["disk"], instance_uuid=ref("vm"))
        said = refusal(hotseat, stack({"vm": server(), "link": link}))
        assert f"which the server {ids['vm']} holds outside" in said

    def test_a_retained_object_is_not_deleted_to_make_way(self, hotseat):
        kept = port(mac_address="fa:16:3e:00:00:01") | {"deletion_policy": "Retain"}
        hotseat.up(stack(lan() | {"old": kept}))
        errors = hotseat.up(stack(lan() | {"new": kept}), status=2)["errors"]
        assert "which the retained old keeps" in errors[0]["message"]

    def test_a_volume_that_a_server_was_booted_with_cannot_become_read_only(self, hotseat):
        def version(flag):
            vm = server(block_device_mapping_v2=[{"volume_id": ref("disk"), "boot_index": -1}])
            return stack({"disk": resource("Cinder::Volume", size=1, read_only=flag), "vm": vm})

        hotseat.up(version(False))
        assert refusal(hotseat, version(True)).startswith(
            "vm would have to let go of the volume disk"
        )

    def test_no_secret_is_told_in_another_spelling(self, hotseat):
        secret = {
            "parameters": {
                "mac": {"type": "string", "hidden": True, "default": "FA-16-3E-00-00-AB"}
            }
        }
        both = dict.fromkeys("ab", port(mac_address={"get_param": "mac"}))
        said = refusal(hotseat, stack(lan() | both) | secret)
        assert "MAC address" in said
        assert "ab" not in said.lower().replace("a asks", "")

    @pytest.mark.parametrize("value", ["", None])
    def test_a_reference_that_is_required_cannot_be_empty(self, hotseat, value):
        template = stack({"port": resource("Neutron::Port", network=value)})
        assert refusal(hotseat, template) == "the property 'network' is required, and is empty"


class TestRenames:
    def test_the_plan_gives_the_command_that_keeps_a_volume_and_says_what_is_at_stake(
        self, hotseat
    ):
        def version(name):
            disks = {
                name: resource("Cinder::Volume", size=1),
                "logs": resource("Cinder::Volume", size=1),
            }
            return stack({"vm": server(), f"{name} link": attachment(name)} | disks)

        hotseat.up(version("data"))
        ids, said = hotseat.ids(), notes(hotseat, version("store"))
        assert said["data"] == [
            "all data on the volume would be lost",
            "if store is its new name, `hotseat rename main data store` keeps it",
        ]
        assert "`hotseat rename main 'data link' 'store link'`" in said["data link"][0]
        hotseat.json("rename", "main", "data", "store")
        hotseat.json("rename", "main", "data link", "store link")
        assert hotseat.changes(version("store")) == {}
        assert hotseat.ids()["store"] == ids["data"]

    def test_none_is_offered_where_the_object_could_not_be_kept(self, hotseat):
        hotseat.up(stack({"old": server(user_data="1")}))
        assert notes(hotseat, stack({"new": server(user_data="2")}))["old"] == []
