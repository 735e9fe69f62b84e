"""Every route that the app has, asked for one project's things by those who may not have them."""

import re
from itertools import product

import pytest

from hotseat.api.app import all_routes
from support.harness import hosts
from support.heat_api import VERSION, scaling_template, server

pytestmark = pytest.mark.usefixtures("quick_polls")

PRIVATE = "privatewords"
"""In the content of all that the owner has. No request holds it, so no reply can echo it."""
OPEN_TO_ALL = {"/", "/v1", "/healthz", "/ui", "/ui/{name}", "/hotseat/v1/client"}
OPEN_TO_ALL |= {"/hotseat/v1/sign-in"}
SIGNAL = "/signal/{stack_id}/{token}/{key}"
WHOLE_CLOUD = (
    *("/hotseat/v1/cloud/", "/metrics"),
    *(f"/hotseat/v1/client/{part}" for part in ("hosts/", "migrations/", "clouds/copy")),
)
"""As in all of OpenStack, an admin of any project is an admin of the cloud."""
INSPECTED = re.compile(r"(/v1/b|/hotseat/v1)/(stacks|software_)")
"""What an admin may read of every project."""
ONLY_LOOKING = (
    "/validate",
    *(
        f"/client/stacks/{name}"
        for name in ("all", "show", "outputs", "size", "events", "addresses")
    ),
    *("/client/clouds/default", "/client/clouds/examine"),
    *("/client/named_groups/all", "/client/named_groups/show"),
)
"""The paths to which a reader may POST."""
COMMON = {"name": ["app.js"], "type": ["OS::Heat::None"]}
COMMON["version"] = ["heat_template_version.2021-04-16"]


class Belongings:
    """One of each thing that a path or a body can name, in the project `a`."""

    def __init__(self, heat):
        self.heat, ask = heat, heat.client.ask
        template = scaling_template(server(name=PRIVATE)) | {"description": PRIVATE}
        template["outputs"]["words"] = {"value": PRIVATE}
        path = heat.create(template, "shop", tags=PRIVATE)
        stack_id = path.rpartition("/")[2]
        snapshot = heat.ask("POST", f"{path}/snapshots", {"name": PRIVATE})
        event = heat.get(f"{path}/resources/grow/events")["events"][0]
        self.nested_id = heat.resources(path)["web"]["physical_resource_id"]
        config = heat.ask("POST", "/software_configs", {"name": PRIVATE})["software_config"]
        wish = {"config_id": config["id"], "server_id": "vm", "status_reason": PRIVATE}
        deployment = heat.ask("POST", "/software_deployments", wish)["software_deployment"]
        rule = {"name": PRIVATE, "type": "exclusivity", "level": "host"}
        group = ask("POST", "/valet/v1/groups", rule, 201)
        ask("PUT", f"/valet/v1/groups/{group['id']}/members", {"members": ["c"]}, 201)
        wish = {"plan_name": PRIVATE, "stack_id": "booked"}
        wish["resources"] = {"seat": server() | {"name": PRIVATE}}
        plan = ask("POST", "/valet/v1/plans", wish, 201)["plan"]
        wish = {"stack": "shop", "template": VERSION | {"description": PRIVATE}}
        self.ticket = ask("POST", "/hotseat/v1/plans", wish)["ticket"]
        self.config_id = config["id"]
        self.names = {
            "stack": ["shop", stack_id],
            "stack_name": ["shop"],
            "stack_id": [stack_id],
            "resource": ["grow"],
            "output": ["words"],
            "event": [event["id"]],
            "snapshot": [snapshot["id"]],
            "config": [config["id"]],
            "deployment": [deployment["id"]],
            "server": ["vm"],
            "group": [group["id"]],
            "member": ["c"],
            "plan": [plan["id"], "booked"],
            "placement": ["seat"],
        }

    def requests(self, project):
        """Route, method and path. A route with a new kind of parameter fails here."""
        values = COMMON | self.names | {"project": [project]}
        for route in all_routes():
            if route.path in OPEN_TO_ALL or route.path == SIGNAL:
                continue
            names = list(route.param_convertors)
            for method, *chosen in product(route.methods - {"HEAD"}, *(values[n] for n in names)):
                yield route, method, route.path.format(**dict(zip(names, chosen, strict=True)))

    def are_named_by(self, route):
        # To list what is deployed on a server is a search, which finds nothing.
        return not (self.names.keys() - {"server"}).isdisjoint(route.param_convertors)

    def as_stored(self):
        store = self.heat.client.service.tenants.store
        topics = (f"{what} a" for what in ("software configs", "deployments"))
        return (
            store.stacks(),
            repr(store.seats.on(store.stacks()[0].site)),
            [
                store.entries.of(topic)
                for topic in (*topics, f"snapshots {self.names['stack_id'][0]}")
            ],
        )


@pytest.fixture
def theirs(hotseat, as_user):
    """They must be as they were when the test ends."""
    hotseat.cloud(hosts(racks=3))
    belongings = Belongings(as_user("ann.a.admin"))
    before = belongings.as_stored()
    yield belongings
    assert belongings.as_stored() == before


def send(heat, method, path):
    return heat.client.request(method, path, json=None if method == "GET" else {})


def test_the_paths_that_are_tried_here_lead_the_owner_to_their_things(theirs):
    for route, method, path in theirs.requests("a"):
        if method == "GET" and theirs.are_named_by(route):
            query = {"server": "web/0"} if path.endswith("/explanation") else {}
            reply = theirs.heat.client.get(path, params=query)
            assert reply.ok, (path, reply.text)


def test_an_anonymous_caller_gets_nothing(theirs, as_user):
    nobody = as_user("ann.a.member")
    for token in (None, "ann.a.admin.forged"):
        nobody.client = nobody.client.with_token(token)
        for _, method, path in theirs.requests("a"):
            assert send(nobody, method, path).status_code == 401, (method, path)
    for path in OPEN_TO_ALL:
        reply = nobody.client.get(path.format(name="app.js"))
        assert reply.ok
        assert PRIVATE not in reply.text
    url = theirs.heat.outputs(f"/stacks/shop/{theirs.names['stack_id'][0]}")["url"]
    for method in ("GET", "POST", "PUT"):
        assert send(nobody, method, url[:-40] + "0" * 40).status_code == 404


@pytest.mark.parametrize("role", ["member", "admin"])
def test_another_project_gets_nothing(theirs, as_user, role):
    other = as_user(f"bob.b.{role}")
    for route, method, path in theirs.requests("a"):
        if "project" in route.param_convertors:
            assert send(other, method, path).status_code == 403, (method, path)
    for route, method, path in theirs.requests("b"):
        inspects = method == "GET" and INSPECTED.match(path)
        if role == "admin" and (inspects or path.startswith(WHOLE_CLOUD)):
            continue
        reply = send(other, method, path)
        assert PRIVATE not in reply.text, (method, path)
        if theirs.are_named_by(route) or path.startswith(WHOLE_CLOUD):
            assert reply.status_code in (403, 404), (method, path, reply.text)
        else:
            assert reply.status_code < 500, (method, path, reply.text)


def test_another_projects_admin_reads_what_a_reader_does_but_finds_no_name(theirs, as_user):
    admin, reader = as_user("bob.b.admin"), as_user("rob.a.reader")
    for route, method, path in theirs.requests("b"):
        if method != "GET" or not INSPECTED.match(path) or not theirs.are_named_by(route):
            continue
        seen, expected = admin.client.get(path), reader.client.get(path.replace("/b/", "/a/"))
        if "{stack}" in route.path and "/shop" in path:
            assert seen.status_code == 404, path
        elif path.startswith("/v1") and expected.ok:
            assert seen.text.replace("/v1/b/", "/v1/a/") == expected.text, path
        elif not path.endswith("/explanation"):
            assert seen.status_code == expected.status_code, path


def test_another_project_gets_nothing_by_a_body_a_query_or_a_header(theirs, as_user):
    other, stack_id = as_user("bob.b.member"), theirs.names["stack_id"][0]
    ask = other.client.ask
    other.ask("GET", f"/stacks/{theirs.nested_id}", status=404)
    other.ask("GET", "/stacks", status=403, global_tenant=True)
    everything = {"show_deleted": True, "show_nested": True, "tenant": "a"}
    assert other.get("/stacks", **everything)["stacks"] == []
    assert other.get("/software_configs")["software_configs"] == []
    ask("GET", "/hotseat/v1/stacks", status=403, all_projects=True)
    deployment = {"config_id": theirs.config_id, "server_id": "s"}
    other.ask("POST", "/software_deployments", deployment, 404)
    other = as_user("bob.b.admin")
    ask = other.client.ask
    other.ask("POST", "/software_deployments", deployment, 403)
    ask("POST", "/hotseat/v1/operations", {"ticket": theirs.ticket}, 400)
    for name in ("shop", stack_id):
        planned = other.client.post("/hotseat/v1/plans", json={"stack": name, "existing": True})
        assert planned.status_code == 404
    other.client.headers["X-Auth-Project-Id"] = "a"
    ask("GET", "/hotseat/v1/stacks", status=403)


def test_a_reader_changes_nothing(theirs, as_user):
    reader = as_user("rob.a.reader")
    for _, method, path in theirs.requests("a"):
        if method != "GET" and not path.endswith(ONLY_LOOKING):
            assert send(reader, method, path).status_code == 403, (method, path)
