"""Whatever a request holds, the service does not fail. It runs in this process, on no socket."""

import asyncio
import json
import re
import shutil
from dataclasses import replace
from urllib.parse import urlencode

from hotseat.api.app import all_routes, make_app
from hotseat.api.http.routing import Endpoint
from hotseat.api.service import open_service
from hotseat.api.settings import Limits, Settings
from support.harness import hosts
from support.mutation import ODD_VALUES, Crashes, mangled, mutated, rounds
from support.stacks import Unserved, ref, resource, server, stack

TEMPLATE = {"heat_template_version": "2021-04-16"} | stack(
    {"size": {"get_attr": ["web", "current_size"]}},
    vm=server(),
    web=resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=3, resource=server()),
    grow=resource(
        "OS::Heat::ScalingPolicy",
        auto_scaling_group_id=ref("web"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    ),
)
TEMPLATE["parameters"] = {"note": {"type": "json", "default": {}}}
GOAL = {
    "stack_name": "other",
    "stack": "main",
    "template": TEMPLATE,
    "files": {"site.yaml": "parameter_defaults: {a: 1}"},
    "environment": {"parameters": {"note": {"a": 1}}, "resource_registry": {}},
    "environment_files": ["site.yaml"],
    "parameters": {"note": [1]},
    "clear_parameters": ["note"],
    "tags": "a,b",
    "timeout_mins": 5,
    "disable_rollback": True,
}
BOOKED = {"type": "OS::Nova::Server", "name": "one", "properties": {"flavor": "small"}}
APART = {"group_type": "diversity", "level": "host", "resources": ["booked"]}
BODIES = {
    r"/resources/{resource}$": {"mark_unhealthy": True, "resource_status_reason": "ill"},
    r"/signal": {"status": "SUCCESS", "data": 1, "unset_hook": "pre-create"},
    r"/actions$": {"check": None},
    r"/snapshots": {"name": "before"},
    r"/software_configs": {"name": "c", "group": "script", "config": "", "inputs": [{"name": "a"}]},
    r"/software_deployments": {"server_id": "s", "config_id": "c", "input_values": {"a": 1}},
    r"^/valet/v1/groups": {"name": "g", "description": "", "type": "exclusivity", "level": "host"}
    | {"members": ["local"]},
    r"^/valet/v1/pla": {"plan_name": "p", "stack_id": "p", "action": "migrate", "timeout": "9 sec"}
    | {"locations": ["r1h1"], "resource_id": "booked", "excluded_hosts": ["r1h1"]}
    | {"resources": {"booked": BOOKED, "rule": resource("ATT::Valet::GroupAssignment", **APART)}},
    r"/samples$": {"metric": "load", "value": 1, "server": "vm"},
    r"/scaling-plans$": {"group": "web", "size": 2},
    r"/drafts/": {"stack": "main", "existing": True, "template": "a", "environments": ["b"]}
    | {"files": {"a": "e30=", "b": "e30="}, "parameters": {"note": None}},
    r"/operations$": {"ticket": "x"},
    r"/evacuation$": {"places": ["r1h1"], "partial": True, "moves": [{"server": "main:vm"}]},
    r"": GOAL,
}
QUERIES = ("limit", "marker", "sort_keys", "sort_dir", "nested_depth", "with_attr", "show_deleted")
QUERIES += ("tags", "name", "server", "server_id", "place", "lose", "after", "address", "last")


class AtOnce(Unserved):
    """A queue that runs each operation before the reply, so that a seed gives one story."""

    def __init__(self, tenants):
        self.wake = tenants.run


async def status_of(app, method, path, query, body):
    sent = []

    async def receive():
        return {"type": "http.request", "body": body}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": method, "path": path, "query_string": query.encode()}
    await app(scope | {"headers": [(b"host", b"localhost")], "scheme": "http"}, receive, send)
    return sent[0]["status"]


def odd_text(chance):
    return str(chance.choice(ODD_VALUES)).encode(errors="replace").decode()


def request_to(route, names, chance):
    def part(found):
        return odd_text(chance) if chance.random() < 0.05 else names.get(found[1], "p")

    path = re.sub(r"{(\w+)[^}]*}", part, route.path)
    query = urlencode({name: odd_text(chance) for name in chance.sample(QUERIES, 2)})
    if route.method == "GET":
        return "GET", path, query, b""
    sound = next(body for pattern, body in BODIES.items() if re.search(pattern, route.path))
    body = json.dumps(mutated(sound, chance)).encode()
    return route.method, path, "", mangled(body, chance) if chance.random() < 0.1 else body


def test_damaged_requests(hotseat, caplog):
    hotseat.cloud(hosts(2, 2))
    names = {"stack_id": hotseat.up(TEMPLATE)["id"], "stack_name": "main", "stack": "main"}
    names |= {"project": "local", "resource": "grow", "output": "size", "group": "g"}
    names |= {"type": "OS::Nova::Server", "version": "heat_template_version.2021-04-16"}
    names |= {"placement": "booked"}
    pristine = shutil.copytree(hotseat.home, hotseat.folder / "pristine")
    routes = [route for route in all_routes() if isinstance(route, Endpoint)]
    left_out = ("/v1/{project}/stacks/{stack}", "/hotseat/v1/client/")
    routes = [route for route in routes if not route.path.startswith(left_out)]
    routes += 2 * [route for route in routes if route.method not in ("GET", "DELETE")]
    settings = Settings(no_auth=True, limits=Limits(changes_per_second=10_000))
    crashes, statuses = Crashes(), set()
    for seed, chance in rounds(2):
        shutil.rmtree(hotseat.home)
        shutil.copytree(pristine, hotseat.home)
        with hotseat.workspace() as workspace:
            service = open_service(workspace, settings)
            app = make_app(replace(service, dispatcher=AtOnce(service.tenants)))
            for route in chance.choices(routes, k=40):
                with crashes.noting(seed):
                    statuses.add(asyncio.run(status_of(app, *request_to(route, names, chance))))
        for record in caplog.records:
            if record.exc_info:
                crashes.add(seed, record.exc_info[1])
        caplog.clear()
    crashes.assert_none()
    assert {200, 400, 404} <= statuses
    assert 500 not in statuses
