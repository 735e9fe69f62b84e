import uuid
from ipaddress import ip_address, ip_network

import pytest

from hotseat.clouds.interface import Ambiguous, CloudError, Conflict
from hotseat.clouds.kinds import Kind


@pytest.mark.parametrize("kind", [Kind.NETWORK, Kind.ROUTER, Kind.SECURITY_GROUP])
def test_an_object_is_found_by_token_and_name_until_it_is_deleted(cloud, tenant, kind):
    token, spec = uuid.uuid4().hex, {"name": tenant.name(), "description": "the user's"}
    assert cloud.find(kind, spec, token) == []
    made = cloud.create(kind, spec, token)
    tenant.made.append((kind, made))
    assert [one["id"] for one in cloud.find(kind, spec, token)] == [made["id"]]
    assert spec.items() <= cloud.settle(kind, spec, made).items()
    assert tenant.id_of(kind, spec["name"]) == tenant.id_of(kind, made["id"]) == made["id"]
    assert cloud.update(kind, made["id"], {"tags": ["a"]})["tags"] == ["a"]

    namesake = tenant.make(kind, **spec)
    with pytest.raises(Ambiguous):
        cloud.resolve(kind, spec["name"])

    tenant.delete(kind, made)
    cloud.delete(kind, made["id"])
    assert list(cloud.read(kind, [made["id"], namesake["id"]])) == [namesake["id"]]


def test_a_subnet_gets_a_gateway_and_a_pool_and_overlaps_no_sibling(tenant):
    subnet = tenant.subnet()
    assert subnet["gateway_ip"] == "192.0.2.1"
    assert subnet["allocation_pools"] == [{"start": "192.0.2.2", "end": "192.0.2.254"}]
    assert tenant.read(Kind.NETWORK, {"id": subnet["network_id"]})["subnets"] == [subnet["id"]]
    with pytest.raises(CloudError, match="overlaps"):
        tenant.make(Kind.SUBNET, network_id=subnet["network_id"], cidr="192.0.2.0/25", ip_version=4)


def test_an_address_has_one_owner_at_a_time(cloud, tenant):
    subnet = tenant.subnet(allocation_pools=[{"start": "192.0.2.10", "end": "192.0.2.11"}])
    first = tenant.port(subnet, "192.0.2.10")
    with pytest.raises(Conflict):
        tenant.port(subnet, "192.0.2.10")
    with pytest.raises(CloudError):
        tenant.port(subnet, "198.51.100.1")
    assert tenant.port(subnet)["fixed_ips"] == [
        {"subnet_id": subnet["id"], "ip_address": "192.0.2.11"}
    ]
    with pytest.raises(Conflict):
        tenant.port(subnet)

    cloud.update(Kind.PORT, first["id"], {"fixed_ips": []})
    assert tenant.port(subnet)["fixed_ips"] == first["fixed_ips"]


def test_what_a_servers_port_uses_is_not_deleted(cloud, tenant):
    subnet = tenant.subnet()
    group = tenant.make(Kind.SECURITY_GROUP, name=tenant.name())
    tenant.port(subnet, security_groups=[group["id"]])
    for kind, used in [
        (Kind.NETWORK, subnet["network_id"]),
        (Kind.SUBNET, subnet["id"]),
        (Kind.SECURITY_GROUP, group["id"]),
    ]:
        with pytest.raises(Conflict):
            cloud.delete(kind, used)


def test_a_security_group_begins_with_open_egress_and_takes_no_rule_twice(tenant):
    group = tenant.make(Kind.SECURITY_GROUP, name=tenant.name())
    begun = sorted((one["direction"], one["ethertype"]) for one in group["security_group_rules"])
    assert begun == [("egress", "IPv4"), ("egress", "IPv6")]
    rule = {"security_group_id": group["id"], "direction": "ingress", "protocol": "icmp"}
    made = tenant.make(Kind.SECURITY_GROUP_RULE, **rule)
    with pytest.raises(Conflict):
        tenant.make(Kind.SECURITY_GROUP_RULE, **rule, remote_ip_prefix="0.0.0.0/0")

    tenant.delete(Kind.SECURITY_GROUP, group)
    assert tenant.read(Kind.SECURITY_GROUP_RULE, made) is None


def test_a_floating_ip_needs_a_router_between_its_port_and_the_outside(cloud, tenant):
    public = cloud.resolve(Kind.NETWORK, "public")
    subnet = tenant.subnet()
    port = tenant.port(subnet, "192.0.2.10")
    router = tenant.make(Kind.ROUTER, external_gateway_info={"network_id": public["id"]})
    with pytest.raises(CloudError):
        tenant.make(Kind.FLOATING_IP, floating_network_id=public["id"], port_id=port["id"])

    interface = tenant.make(Kind.ROUTER_INTERFACE, router_id=router["id"], subnet_id=subnet["id"])
    floating = tenant.make(Kind.FLOATING_IP, floating_network_id=public["id"], port_id=port["id"])
    assert (floating["router_id"], floating["fixed_ip_address"]) == (router["id"], "192.0.2.10")
    outside = tenant.read(Kind.SUBNET, {"id": public["subnets"][0]})
    assert ip_address(floating["floating_ip_address"]) in ip_network(outside["cidr"])
    for kind, used in [(Kind.ROUTER_INTERFACE, interface), (Kind.ROUTER, router)]:
        with pytest.raises(Conflict):
            cloud.delete(kind, used["id"])

    tenant.delete(Kind.PORT, port)
    assert tenant.read(Kind.FLOATING_IP, floating)["port_id"] is None


def routed_port(cloud, tenant):
    public = cloud.resolve(Kind.NETWORK, "public")["id"]
    subnet = tenant.subnet()
    router = tenant.make(Kind.ROUTER, external_gateway_info={"network_id": public})
    tenant.make(Kind.ROUTER_INTERFACE, router_id=router["id"], subnet_id=subnet["id"])
    port = tenant.port(subnet, "192.0.2.10")
    floating = tenant.make(Kind.FLOATING_IP, floating_network_id=public, port_id=port["id"])
    return subnet, router, port, floating


def test_what_a_floating_ip_rests_on_stays_as_it_is(cloud, tenant):
    subnet, router, port, floating = routed_port(cloud, tenant)
    pools = [{"start": "192.0.2.2", "end": "192.0.2.200"}]
    changes = [
        (Kind.PORT, port, {"fixed_ips": [{"ip_address": "192.0.2.11"}]}),
        (Kind.PORT, port, {"fixed_ips": []}),
        (Kind.ROUTER, router, {"external_gateway_info": {}}),
        (Kind.SUBNET, subnet, {"gateway_ip": "192.0.2.254", "allocation_pools": pools}),
    ]
    for kind, thing, change in changes:
        with pytest.raises(CloudError):
            cloud.update(kind, thing["id"], change)

    cloud.update(Kind.FLOATING_IP, floating["id"], {"port_id": None})
    for kind, thing, change in changes[:3]:
        cloud.update(kind, thing["id"], change)


def test_an_address_has_one_floating_ip_on_each_external_network(cloud, tenant):
    _, _, port, floating = routed_port(cloud, tenant)
    other = tenant.make(Kind.FLOATING_IP, floating_network_id=floating["floating_network_id"])
    with pytest.raises(Conflict):
        cloud.update(Kind.FLOATING_IP, other["id"], {"port_id": port["id"]})


def test_a_servers_port_can_be_without_an_address_while_its_subnet_is_replaced(cloud, tenant):
    subnet = tenant.subnet()
    server = tenant.server(networks=[{"uuid": subnet["network_id"], "fixed_ip": "192.0.2.10"}])
    (port,) = cloud.ports_of([server["id"]])
    cloud.update(Kind.PORT, port["id"], {"fixed_ips": []})
    tenant.delete(Kind.SUBNET, subnet)
    wider = tenant.make(
        Kind.SUBNET, network_id=subnet["network_id"], cidr="192.0.2.0/23", ip_version=4
    )
    again = cloud.update(Kind.PORT, port["id"], {"fixed_ips": [{"ip_address": "192.0.2.10"}]})
    assert (again["device_id"], again["fixed_ips"][0]["subnet_id"]) == (server["id"], wider["id"])
    tenant.delete(Kind.SERVER, server)


def test_a_port_goes_with_the_router_interface_that_was_made_of_it(tenant):
    port, router = tenant.port(tenant.subnet()), tenant.make(Kind.ROUTER)
    interface = tenant.make(Kind.ROUTER_INTERFACE, router_id=router["id"], port_id=port["id"])
    assert interface["port_id"] == port["id"]
    tenant.delete(Kind.ROUTER_INTERFACE, interface)
    assert tenant.read(Kind.PORT, port) is None


def test_a_gateway_cannot_move_into_a_pool(cloud, tenant):
    with pytest.raises(Conflict):
        cloud.update(Kind.SUBNET, tenant.subnet()["id"], {"gateway_ip": "192.0.2.254"})


def test_an_extra_route_leads_to_one_of_the_routers_subnets(tenant):
    subnet, router = tenant.subnet(), tenant.make(Kind.ROUTER)
    routes = [{"destination": "198.51.100.0/24", "nexthop": "192.0.2.9"}]
    with pytest.raises(CloudError):
        tenant.act(Kind.ROUTER, router, "add_extraroutes", routes=routes)

    tenant.make(Kind.ROUTER_INTERFACE, router_id=router["id"], subnet_id=subnet["id"])
    for action, left in [("add_extraroutes", routes), ("remove_extraroutes", [])]:
        for _ in range(2):
            tenant.act(Kind.ROUTER, router, action, routes=routes)
        assert tenant.read(Kind.ROUTER, router)["routes"] == left


def test_a_trunk_holds_on_to_its_ports(cloud, tenant):
    subnet = tenant.subnet()
    parent, child = tenant.port(subnet), tenant.port(subnet)
    trunk = tenant.make(Kind.TRUNK, port_id=parent["id"])
    sub_ports = [{"port_id": child["id"], "segmentation_type": "vlan", "segmentation_id": 7}]
    tenant.act(Kind.TRUNK, trunk, "add_subports", sub_ports=sub_ports)
    assert tenant.read(Kind.TRUNK, trunk)["sub_ports"] == sub_ports
    for port in (parent, child):
        with pytest.raises(Conflict):
            cloud.delete(Kind.PORT, port["id"])

    tenant.act(Kind.TRUNK, trunk, "remove_subports", sub_ports=[{"port_id": child["id"]}])
    tenant.delete(Kind.PORT, child)


def test_a_plain_kind_is_served_from_its_row_alone(cloud, tenant):
    kind, token = Kind.ADDRESS_SCOPE, uuid.uuid4().hex
    spec = {"name": tenant.name(), "ip_version": 6}
    made = cloud.create(kind, spec, token)
    tenant.made.append((kind, made))
    assert [one["id"] for one in cloud.find(kind, spec, token)] == [made["id"]]
    assert spec.items() <= cloud.settle(kind, spec, made).items()
    assert tenant.id_of(kind, spec["name"]) == made["id"]
    assert cloud.update(kind, made["id"], {"name": "other"})["name"] == "other"
    tenant.delete(kind, made)
