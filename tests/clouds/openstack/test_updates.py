"""The harder updates of servers, ports and networks, against the real services."""

import json

import pytest

from support.cloud_stacks import lan, resource, routed_lan, server, stack
from support.stacks import ref

pytestmark = pytest.mark.system


def version(number):
    """From 1 to 2, `a` is replaced and hands its addresses over, and `b` changes in place."""
    script = f"#!/bin/sh\n# {number}"
    flavor, protocol, network = [("m1.tiny", "udp", "net"), ("m1.small", "icmp", "back")][
        number - 1
    ]
    return stack(
        routed_lan()
        | lan("back", "10.1.0.0/24")
        | {
            "firewall": resource(
                "Neutron::SecurityGroup",
                rules=[{"protocol": "tcp", "description": str(number)}, {"protocol": protocol}],
            ),
            "port": resource(
                "Neutron::Port",
                network=ref("net"),
                fixed_ips=[{"ip_address": "10.0.0.5"}],
                security_groups=[ref("firewall")],
                tags=[str(number)],
            ),
            "address": resource("Neutron::FloatingIP", floating_network="public"),
            "a": server(
                user_data=script,
                networks=[
                    {"port": ref("port")},
                    {
                        "subnet": ref("net_subnet"),
                        "fixed_ip": "10.0.0.7",
                        "floating_ip": ref("address"),
                    },
                    {"network": ref("back"), "fixed_ip": "10.1.0.7"},
                ],
            ),
            "b": server(
                flavor=flavor,
                user_data=script,
                user_data_update_policy="REBUILD",
                metadata={"version": str(number)},
                tags=[str(number)],
                networks=[{"network": ref(network), "fixed_ip": f"10.{number - 1}.0.20"}],
            ),
            "disk": resource("Cinder::Volume", size=number),
            "mounted": resource(
                "Cinder::VolumeAttachment", instance_uuid=ref("a"), volume_id=ref("disk")
            ),
            "route": resource(
                "Neutron::ExtraRoute",
                router_id=ref("router"),
                destination=f"192.0.{number}.0/24",
                nexthop="10.0.0.9",
            ),
        }
    )


def fixed_addresses(found):
    listed = [one for network in found["addresses"].values() for one in network]
    return {one["addr"] for one in listed if one["OS-EXT-IPS:type"] == "fixed"}


def test_servers_are_replaced_resized_rebuilt_and_rewired(operator, tmp_path):
    template, states = tmp_path / "updates.yaml", []
    for number in (1, 2):
        template.write_text(json.dumps({"heat_template_version": "2021-04-16"} | version(number)))
        states.append(operator.servers(operator.run("up", template, "--yes")))
        assert operator.run("plan", template)["changes"] == []
    before, after = states
    assert after["a"]["id"] != before["a"]["id"]
    assert fixed_addresses(after["a"]) == {"10.0.0.5", "10.0.0.7", "10.1.0.7"}
    assert len(after["a"]["os-extended-volumes:volumes_attached"]) == 1
    assert after["b"]["id"] == before["b"]["id"]
    assert (after["b"]["flavor"]["original_name"], after["b"]["tags"]) == ("m1.small", ["2"])
    assert fixed_addresses(after["b"]) == {"10.1.0.20"}
