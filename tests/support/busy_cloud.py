"""Inventories with servers that no stack made."""

from support.harness import hosts


def listed(name, host, flavor="small", **more):
    return {"name": name, "project": "theirs", "flavor": flavor, "host": host, **more}


def busy(*servers, racks=1, per_rack=3, groups=None, **more):
    """Each host has 4 vCPUs. `groups` gives the policy of each server group."""
    described = {name: {"policy": policy} for name, policy in (groups or {}).items()}
    cloud = hosts(racks, per_rack, vcpus=4, servers=list(servers), **more)
    return cloud | ({"server_groups": described} if groups else {})


def standing(hotseat):
    """By server, its host."""
    found = hotseat.json("cloud", "map")["hosts"]
    return {server: host["name"] for host in found for server in host["servers"]}


def disabled(hotseat):
    found = hotseat.json("cloud", "map")["hosts"]
    return {host["name"]: host["disabled_reason"] for host in found if not host["enabled"]}
