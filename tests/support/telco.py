"""Hosts with cells, and flavors that are bound to them."""

from hotseat.clouds.kinds import Kind
from support.stacks import ref, resource, server

GIB = "1048576"
PINNED = {"hw:cpu_policy": "dedicated", "hw:mem_page_size": "1GB"}


def flavor(cpus, ram_gb=None, **specs):
    size = {"vcpus": cpus, "ram_mb": 1024 * (ram_gb or cpus), "disk_gb": 10}
    return size | {"extra_specs": PINNED | specs}


FLAVORS = {f"pin{cpus}": flavor(cpus) for cpus in range(1, 10)} | {
    "small": {"vcpus": 1, "ram_mb": 1024, "disk_gb": 10},
    "pin2.big": flavor(2, 10),
    "pin2.2m": flavor(2, **{"hw:mem_page_size": "2MB"}),
    "pin2.crypto": flavor(2, **{"pci_passthrough:alias": "crypto:1"}),
    "pin8.wide": flavor(8, **{"hw:numa_nodes": "2"}),
}


def cell(number):
    return {
        "shared": 4,
        "dedicated": 8,
        "ram_mb": 32768,
        "huge_pages": {"2048": 2048, GIB: 16},
        "aliases": {"crypto": 1},
        "vfs": {f"physnet{number}": 2},
    }


def telco(count=1, flavors=None, images=None, **host):
    """Each host has two cells of 8 dedicated CPUs. The network `sriovN` has 2 VFs in cell N."""
    return {
        "flavors": FLAVORS | (flavors or {}),
        "images": [{"name": "cirros"}, *(images or ())],
        "networks": {
            name: {"subnets": [{"name": name, "cidr": f"10.{n}.0.0/24"}]}
            | ({"physical_network": f"physnet{n}"} if n < 2 else {})
            for n, name in enumerate(("sriov0", "sriov1", "private"))
        },
        "hosts": [
            {"name": f"h{n}", "rack": f"r{n}", "zone": "az1", "disk_gb": 320, "threads": 2}
            | {"cells": [cell(0), cell(1)], **host}
            for n in range(1, count + 1)
        ],
    }


def vm(flavor, after=None, **properties):
    made = server(flavor, **{"networks": [{"network": "private"}]} | properties)
    return made | ({"depends_on": after} if after else {})


def with_vf(name, flavor, network):
    port = resource("OS::Neutron::Port", network=network, **{"binding:vnic_type": "direct"})
    return {f"{name}_port": port, name: vm(flavor, networks=[{"port": ref(f"{name}_port")}])}


def cells(hotseat, stack="main"):
    """Where the cloud has put each server of the stack."""
    ids = hotseat.ids(stack)
    with hotseat.workspace() as workspace:
        cloud = workspace.local_cloud()
        return {
            address: tuple(cloud.cells_of(ids[address]) or ())
            for address in hotseat.hosts(stack)
            if cloud.read(Kind.SERVER, [ids[address]])
        }


def setbacks(hotseat, stack="main"):
    said = (event["reason"] for event in hotseat.events(stack))
    return [reason for reason in said if "placed again" in reason or "as planned" in reason]
