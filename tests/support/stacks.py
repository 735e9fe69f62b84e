"""Small builders for templates, and a cloud that can be watched and made to misbehave."""

import os
import time
from collections import Counter
from dataclasses import replace

from hotseat.clouds.interface import Kind
from hotseat.clouds.local.cloud import LocalCloud
from hotseat.engine.applying import apply
from hotseat.engine.files import load, read_file
from hotseat.engine.planning import propose, stack_named
from hotseat.engine.workspace import Workspace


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


class WatchedCloud(LocalCloud):
    """The embedded cloud. `before` and `after` see each call that changes something."""

    poll_seconds = 0.001

    def __init__(self, home):
        super().__init__(home / "cloud")
        self.made = Counter()
        self.history = []
        """After each change, the servers that exist, by id."""
        self.before = self.after = lambda verb, kind, subject: None

    def _watched(self, verb, kind, subject, *arguments):
        self.before(verb, kind, subject)
        result = getattr(super(), verb)(kind, subject, *arguments)
        if verb == "create":
            self.made[kind, arguments[0]] += 1
        self.history.append({found["id"]: found for found in self.search(Kind.SERVER, {})})
        self.after(verb, kind, subject)
        return result

    def create(self, kind, spec, token):
        return self._watched("create", kind, spec, token)

    def update(self, kind, object_id, changes):
        return self._watched("update", kind, object_id, changes)

    def act(self, kind, object_id, action, arguments):
        return self._watched("act", kind, object_id, action, arguments)

    def delete(self, kind, object_id):
        return self._watched("delete", kind, object_id)


def watched_workspace(home):
    cloud = WatchedCloud(home)
    return Workspace(
        home, database_url=os.environ.get("HOTSEAT_DATABASE_URL"), connect=lambda name: cloud
    ), cloud


def proposal_for(workspace, file, name="main", **options):
    found = stack_named(workspace, name)
    chosen = replace(found.options, **options)
    return propose(workspace, found, load(file), fetch=read_file, options=chosen)


def bring_up(workspace, file, name="main", **options):
    return apply(workspace, proposal_for(workspace, file, name, **options))
