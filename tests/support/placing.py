"""Templates about placement, written briefly."""

from hotseat.clouds.kinds import Kind
from support.harness import hosts


def ref(name):
    return {"get_resource": name}


def server(flavor="small", *, groups=None, **properties):
    named = {"metadata": {"valet": {"groups": groups}}} if groups else {}
    given = {"flavor": flavor, "image": "cirros", **named, **properties}
    return {"type": "OS::Nova::Server", "properties": given}


def servers(names, flavor="small", **properties):
    return {name: server(flavor, **properties) for name in names}


def rule(group_type, level, members, **properties):
    given = {"group_type": group_type, "level": level, "resources": list(map(ref, members))}
    return {"type": "ATT::Valet::GroupAssignment", "properties": given | properties}


def nova_group(policy, **properties):
    return {"type": "OS::Nova::ServerGroup", "properties": {"policies": [policy], **properties}}


def in_group(name="group"):
    return {"scheduler_hints": {"group": ref(name)}}


def many(count, member):
    return {
        "type": "OS::Heat::ResourceGroup",
        "properties": {"count": count, "resource_def": member},
    }


def scaling(least, most, member):
    sizes = {"min_size": least, "max_size": most}
    return {"type": "OS::Heat::AutoScalingGroup", "properties": sizes | {"resource": member}}


def stack(*parts, **resources):
    return {"resources": {name: r for part in (*parts, resources) for name, r in part.items()}}


def layered_cloud():
    """Three zones, each of two clusters, each of two racks, each of two hosts."""
    inventory = hosts(12, 2)
    for index, host in enumerate(inventory["hosts"]):
        host |= {"cluster": f"c{index // 4}", "zone": f"az{index // 8}"}
    return inventory


def migrate_by_hand(hotseat, address, host, stack="main"):
    with hotseat.workspace() as workspace:
        server_id = hotseat.ids(stack)[address]
        workspace.local_cloud().act(Kind.SERVER, server_id, "migrate", {"host": host})
