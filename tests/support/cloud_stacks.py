"""Builds stacks of cloud resources as data, and looks at what they make in the embedded cloud."""

from contextlib import closing

from hotseat.clouds.kinds import Kind
from support import stacks
from support.stacks import ref


def resource(type_name, **properties):
    return stacks.resource(f"OS::{type_name}", **properties)


def server(**properties):
    """Null takes away the flavor or image that it would have."""
    given = {"flavor": "m1.tiny", "image": "cirros"} | properties
    return resource("Nova::Server", **{k: v for k, v in given.items() if v is not None})


def lan(name="net", cidr="10.0.0.0/24"):
    """A network, and its subnet `NAME_subnet`."""
    return {
        name: resource("Neutron::Net", name=name),
        f"{name}_subnet": resource("Neutron::Subnet", network=ref(name), cidr=cidr),
    }


def routed_lan():
    return lan() | {
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "uplink": resource(
            "Neutron::RouterInterface", router=ref("router"), subnet=ref("net_subnet")
        ),
    }


def stack(resources, **outputs):
    return stacks.stack(outputs, **resources)


def failing_after(*names):
    """A resource that fails once these are done, which makes an update roll back."""
    return {"failure": stacks.probe(fail=True) | {"depends_on": list(names)}}


def behind(hotseat):
    """The embedded cloud itself, for use in a `with`."""
    return closing(hotseat.workspace().local_cloud())


def seen(hotseat, kind, address):
    """What the cloud holds for this resource."""
    with behind(hotseat) as cloud:
        return cloud.resolve(Kind(kind), hotseat.ids()[address])


def found(hotseat, kind, **filters):
    with behind(hotseat) as cloud:
        return cloud.search(Kind(kind), filters)


def settles(hotseat, template):
    """Whether the same template now changes nothing, and `down` then leaves nothing."""
    assert hotseat.changes(template) == {}
    hotseat.json("down", "main", "--yes")
    return hotseat.objects() == []
