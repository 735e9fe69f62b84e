"""Types for extensions that no service at hand has, against Neutron's API as it is documented."""

import pytest

from support.scripted_hosts import ON, sign_in
from support.scripted_neutron import NEUTRON, serve
from support.stacks import resource, stack

PORT = "5d1c1f0a-0000-4000-8000-000000000001"


@pytest.fixture(autouse=True)
def neutron(hotseat, remote, monkeypatch, tmp_path):
    sign_in(remote, monkeypatch, tmp_path)
    port = {"id": PORT, "name": "in", "network_id": "n1", "project_id": "demo"}
    net = {"id": "n1", "name": "plant", "project_id": "demo"}
    for many, one in (("ports", port), ("networks", net)):
        remote.on(f"GET {NEUTRON}/{many}/{one['id']}", {many[:-1]: one})
        remote.on(
            f"GET {NEUTRON}/{many}",
            lambda asked, many=many, one=one: {many: [] if "tags" in asked.query else [one]},
        )


@pytest.mark.parametrize(
    ("type_name", "path", "extension", "ports"),
    [
        ("FlowClassifier", "/sfc/flow_classifiers", "flow_classifier", ["logical_source_port"]),
        ("PortPair", "/sfc/port_pairs", "sfc", ["ingress", "egress"]),
    ],
)
def test_a_piece_of_a_chain_lives_a_life(hotseat, remote, type_name, path, extension, ports):
    def version(description):
        given = dict.fromkeys(ports, "in") | {"description": description}
        return stack(it=resource(f"OS::Neutron::{type_name}", **given))

    [error] = hotseat.plan(version("first"), *ON, status=2)["errors"]
    assert extension in error["message"]
    kept = serve(remote, path, path.removeprefix("/sfc/")[:-1], extension, hangs_up=True)
    hotseat.up(version("first"), *ON)
    [made] = kept.values()
    assert (made["description"], {made[name] for name in ports}) == ("first", {PORT})
    made["description"] = "meddled"
    assert hotseat.changes(version("first")) == {"it": "update"}
    hotseat.up(version("second"))
    assert made["description"] == "second"
    hotseat.json("down", "main", "--yes")
    assert kept == {}


def test_a_network_gateway_connects_and_disconnects(hotseat, remote):
    def version(*vlans):
        joined = [
            {"network": "plant", "segmentation_type": "vlan", "segmentation_id": vlan}
            for vlan in vlans
        ]
        devices = [{"id": "switch", "interface_name": "eth0"}]
        return stack(
            it=resource("OS::Neutron::NetworkGateway", devices=devices, connections=joined)
        )

    kept = serve(remote, "/network-gateways", "network_gateway", "network-gateway")
    hotseat.up(version(), *ON)
    [made] = kept.values()

    def connect(request):
        assert request.body["network_id"] == "n1"
        made["ports"] = [*made.get("ports", ()), request.body | {"port_id": PORT}]
        return {}

    def disconnect(request):
        made["ports"].remove(request.body | {"port_id": PORT})
        return {}

    remote.on(f"PUT {NEUTRON}/network-gateways/{made['id']}/connect_network", connect)
    remote.on(f"PUT {NEUTRON}/network-gateways/{made['id']}/disconnect_network", disconnect)
    for vlans in ([10], [11]):
        hotseat.up(version(*vlans))
        assert [one["segmentation_id"] for one in made["ports"]] == vlans
    hotseat.json("down", "main", "--yes")
    assert (kept, made["ports"]) == ({}, [])
