"""Small builders for templates, and for bringing them up."""

import time
from dataclasses import replace
from unittest import mock

from hotseat.engine.dispatch import Queue
from hotseat.engine.files import load, read_file
from hotseat.engine.stacks.plan import propose, stack_named
from hotseat.engine.stacks.submit import apply


def ref(name):
    return {"get_resource": name}


def attr(*path):
    return {"get_attr": list(path)}


def resource(kind, **properties):
    return {"type": kind, "properties": properties}


def server(flavor="small", group=None, **properties):
    hints = {"scheduler_hints": {"group": ref(group)}} if group else {}
    given = {"image": "cirros", "flavor": flavor, "user_data_format": "RAW"}
    return resource("OS::Nova::Server", **given | hints | properties)


def probe(**properties):
    return resource("OS::Heat::TestResource", **properties)


def rule(kind, level, *members):
    resources = [ref(member) for member in members]
    return resource(
        "ATT::Valet::GroupAssignment", group_type=kind, level=level, resources=resources
    )


def scaling_group(member, size, most=None, **rolling):
    sizes = {"min_size": 0, "max_size": most or size, "desired_capacity": size}
    paced = {"rolling_updates": rolling} if rolling else {}
    return resource("OS::Heat::AutoScalingGroup", resource=member, **sizes, **paced)


def policy(change, group="web", **properties):
    return resource(
        "OS::Heat::ScalingPolicy",
        auto_scaling_group_id=ref(group),
        adjustment_type="change_in_capacity",
        scaling_adjustment=change,
        **properties,
    )


def stack(outputs=None, **resources):
    given = {name: {"value": value} for name, value in (outputs or {}).items()}
    return {"resources": resources, "outputs": given}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def proposal_for(workspace, file, name="main", **options):
    found = stack_named(workspace, name)
    chosen = replace(found.options, **options)
    return propose(workspace, found, load(file), fetch=read_file, options=chosen)


def bring_up(workspace, file, name="main", **options):
    return apply(workspace, proposal_for(workspace, file, name, **options))


class Unserved(Queue):
    """A queue that no worker listens to."""

    def start(self):
        pass

    def wake(self, stack_id, plan=None):
        pass

    def stop(self):
        pass


def enqueue(workspace, proposal):
    """Store the operation as the service would, and leave it for whoever takes it."""
    with mock.patch.object(workspace, "dispatcher", Unserved()):
        return apply(workspace, proposal)
