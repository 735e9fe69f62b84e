"""/hotseat/v1. Every reply is also held against the API's own description."""

import re

import pytest
from jsonschema import Draft202012Validator

from hotseat.api import native
from support.harness import hosts
from support.service import eventually
from support.shop import SHOP

pytestmark = pytest.mark.usefixtures("quick_polls")

PREFIX = "/hotseat/v1"
A_HOST = re.compile(r"\br\dh\d\b")


class Api:
    def __init__(self, heat):
        self.client = heat.client
        self.description = self.client.ask("GET", f"{PREFIX}/openapi.json")

    def ask(self, method, path, body=None, status=200, **query):
        answer = self.client.ask(method, PREFIX + path, body, status, **query)
        described = self.description["paths"][re.sub("(?<=^/stacks/)[^/]+", "{stack}", path)]
        replies = described[method.lower()]["responses"]
        reply, components = (
            replies.get(str(status), replies["default"]),
            self.description["components"],
        )
        schema = reply["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": components}).validate(answer)
        return answer

    def get(self, path, **query):
        return self.ask("GET", path, **query)

    def plan(self, **body):
        return self.ask("POST", "/plans", {"stack": "shop", "template": SHOP} | body)

    def apply(self, plan):
        stack = self.ask("POST", "/operations", {"ticket": plan["ticket"]}, 202)["stack"]
        return self.settled(stack["id"])

    def settled(self, name):
        eventually(lambda: "PROGRESS" not in self.get(f"/stacks/{name}/events")["stack"]["status"])
        return self.get(f"/stacks/{name}")


@pytest.fixture
def api(hotseat, heat):
    hotseat.cloud(hosts(racks=3))
    return Api(heat)


def test_the_description_lists_every_route_with_its_rights(api):
    described = {
        (method.upper(), PREFIX + path, operation["x-access"])
        for path, methods in api.description["paths"].items()
        for method, operation in methods.items()
        if method != "parameters"
    }
    assert described == {(r.method, r.path, r.access.name.lower()) for r in native.routes}


def test_a_ticket_builds_exactly_its_plan_once(hotseat, api):
    plan = api.plan()
    assert not plan["exists"]
    assert hotseat.objects() == api.get("/stacks")["stacks"] == []
    stack = api.apply(plan)
    assert stack["status"] == "CREATE_COMPLETE"
    assert hotseat.hosts("shop") == plan["placements"]
    api.ask("POST", "/operations", {"ticket": plan["ticket"]}, 409)

    update = api.plan(existing=True, template=None, parameters={"release": "two"})
    assert (update["exists"], update["destroys"]) == (True, 2)
    assert api.apply(update)["outputs"]["release"] == "two"
    assert "swordfish" not in str([plan, stack, update])

    events = api.get("/stacks/shop/events")["events"]
    assert api.get("/stacks/shop/events", after=events[-3]["id"])["events"] == events[-2:]
    api.ask("DELETE", "/stacks/shop", status=202)
    assert api.settled(stack["id"])["status"] == "DELETE_COMPLETE"
    assert api.get(f"/stacks/{stack['id']}/map")["map"]["servers"] == []
    api.get("/stacks/shop", status=404)


def test_mistakes_and_refusals_are_answers_without_a_ticket(api):
    invalid = api.plan(template=SHOP.replace("image:", "imagge:"))
    assert (invalid["status"], invalid["errors"][0]["line"]) == ("invalid", 18)
    refused = api.plan(parameters={"size": 4})
    assert (refused["status"], refused["ticket"]) == ("infeasible", None)
    assert "apart" in refused["conflict"]


def test_a_group_is_scaled_and_remembers_its_sizes(api):
    api.apply(api.plan())
    plan = api.ask("POST", "/stacks/shop/scaling-plans", {"group": "web", "size": 3})
    assert [s["mark"] for s in plan["map"]["servers"]] == ["keep", "keep", "create"]
    api.apply(plan)
    [group] = api.get("/stacks/shop/groups")["groups"]
    assert (group["size"], group["history"][-1]["size"], group["max_size"]) == (3, 3, 5)


def test_a_host_is_explained_lost_and_emptied(hotseat, api):
    host = api.apply(api.plan())["resources"][-1]["host"]
    assert api.get("/stacks/shop/explanation", server="web/1")["host"] == host
    assert api.get("/cloud/what-if", lose=host)["servers"] == {"shop:web/1": host}
    assert "rack" in [loss["level"] for loss in api.get("/cloud/what-if")["worst"]]
    [move] = api.get("/cloud/evacuation", place=host)["moves"]
    api.ask("POST", "/cloud/evacuation", {"places": [host], "moves": []}, 409)
    api.ask("POST", "/cloud/evacuation", {"places": ["r1", "r2"]}, 409)
    assert api.ask("POST", "/cloud/evacuation", {"places": [host], "moves": [move]})["moved"] == 1
    where = {server["key"]: server["host"] for server in api.get("/cloud/map")["map"]["servers"]}
    assert where["shop:web/1"] == hotseat.hosts("shop")["web/1"] == move["to"]


def test_the_operator_changes_and_moves_the_stacks_of_every_project(heat, api):
    heat.ask("POST", "/stacks", {"stack_name": "shop", "template": SHOP}, 201)
    stack = api.settled("shop")
    host = stack["resources"][-1]["host"]
    assert api.ask("POST", "/cloud/evacuation", {"places": [host]})["moved"] == 1
    updated = api.apply(api.plan(existing=True, parameters={"size": 3}))
    assert (updated["id"], updated["project"]) == (stack["id"], "demo")
    assert (updated["status"], len(updated["resources"])) == ("UPDATE_COMPLETE", 5)


def test_a_sample_reaches_the_alarms_that_read_it(api):
    alarm = {"metric": "cpu", "threshold": 50, "comparison_operator": "gt", "granularity": 60}
    alarm |= {"aggregation_method": "mean", "evaluation_periods": 1, "resource_type": "instance"}
    alarm["query"] = '{"=": {"server_group": "web"}}'
    kind = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    resources = {"hot": {"type": kind, "properties": alarm}}
    api.apply(api.plan(template={"heat_template_version": "2021-04-16", "resources": resources}))
    [hot] = api.ask("POST", "/stacks/shop/samples", {"metric": "cpu", "value": 90})["alarms"]
    assert (hot["address"], hot["state"]) == ("hot", "alarm")


def test_bad_requests_are_refused_with_a_reason(api):
    api.apply(api.plan())
    scaling = "/stacks/shop/scaling-plans"
    for method, path, given, words in [
        ("POST", "/plans", {}, "field `stack`"),
        ("POST", "/plans", {"stack": "a"}, "No template"),
        ("POST", "/plans", {"stack": "a", "template": SHOP, "objective": "x"}, "objective"),
        ("POST", "/operations", {"ticket": "{}"}, "ticket is damaged"),
        ("POST", scaling, {"group": "web", "size": 2.5}, "$.size"),
        ("POST", scaling, {"group": "web", "size": 9}, "from 2 to 5"),
        ("POST", scaling, {"group": "apart", "size": 2}, "no scaling group"),
        ("POST", "/stacks/shop/samples", {"metric": "cpu", "value": "1"}, "$.value"),
        ("POST", "/cloud/evacuation", {"places": [1]}, "$.places[0]"),
        ("GET", "/cloud/evacuation", {}, "field `place`"),
        ("GET", "/cloud/what-if", {"lose": "r9"}, "no host, rack"),
        ("GET", "/stacks/shop/events", {"after": "-1"}, "$.after"),
        ("GET", "/stacks/shop/explanation", {"server": "web"}, "holds 2 servers"),
    ]:
        body, query = (given, {}) if method == "POST" else (None, given)
        assert words in api.ask(method, path, body, 400, **query)["error"]["message"]


def test_each_caller_sees_and_does_only_what_the_role_allows(hotseat, as_user):
    hotseat.cloud(hosts(racks=3))
    tokens = ("ann.a.member", "rob.a.reader", "bob.b.member", "eve.b.admin")
    member, reader, stranger, admin = (Api(as_user(token)) for token in tokens)
    plan, refusal = member.plan(), member.plan(parameters={"size": 4})
    stranger.ask("POST", "/operations", {"ticket": plan["ticket"]}, 400)
    reader.ask("POST", "/operations", {"ticket": plan["ticket"]}, 403)
    path = f"/stacks/{member.apply(plan)['id']}"
    parts = ("", "/map", "/events", "/groups")
    seen = [plan | {"ticket": ""}, refusal, *(reader.get(path + part) for part in parts)]
    assert not A_HOST.search(str(seen))
    for part in parts:
        stranger.get(path + part, status=404)
    stranger.ask("DELETE", path, status=404)
    reader.ask("DELETE", path, status=403)
    for forbidden in (
        *(f"/cloud/{what}" for what in ("map", "what-if", "evacuation", "capacity")),
        f"{path}/explanation",
    ):
        member.get(forbidden, status=403)
    assert (reader.get("/caller")["may_write"], admin.get("/caller")["is_admin"]) == (False, True)
    servers = admin.get("/cloud/map")["map"]["servers"]
    assert len(servers) == 2
    assert len(admin.get("/cloud/what-if", lose=servers[0]["host"])["servers"]) == 1
    emptied = admin.ask("POST", "/cloud/evacuation", {"places": [servers[0]["host"]]})
    assert (emptied["moves"][0]["server"], emptied["moved"]) == (servers[0]["key"], 1)
    assert admin.get("/cloud/capacity", flavor="small")["flavors"]["small"]["fits"]


def test_a_creation_goes_on_from_a_hook_and_an_update_is_cancelled_at_one(api):
    def held_at(hook, **body):
        hooks = {"resource_registry": {"resources": {"apart": {"hooks": hook}}}}
        api.ask(
            "POST", "/operations", {"ticket": api.plan(environment=hooks, **body)["ticket"]}, 202
        )
        return eventually(lambda: api.get("/stacks/shop/hooks")["hooks"])

    assert held_at("pre-create") == [{"address": "apart", "hook": "pre-create"}]
    api.ask("POST", "/stacks/shop/suspend", status=409)
    api.ask("POST", "/stacks/shop/hooks", {"address": "apart"})
    assert api.settled("shop")["status"] == "CREATE_COMPLETE"
    api.ask("POST", "/stacks/shop/cancel", {"rollback": True}, 400)
    held_at("pre-update", template=SHOP.replace("level: rack", "level: host"))
    api.ask("POST", "/stacks/shop/cancel", {"rollback": True}, 202)
    assert api.settled("shop")["status"] == "ROLLBACK_COMPLETE"


def test_a_stack_is_suspended_and_resumed_and_its_events_are_paged(api):
    api.apply(api.plan())
    for action in ("suspend", "resume"):
        api.ask("POST", f"/stacks/shop/{action}", status=202)
        assert api.settled("shop")["status"] == f"{action.upper()}_COMPLETE"
    events = api.get("/stacks/shop/events")["events"]
    assert api.get("/stacks/shop/events", before=events[5]["id"], last=2)["events"] == events[3:5]


def test_a_plan_with_mistakes_names_its_stack(api):
    stack = api.apply(api.plan())
    assert api.plan(stack=stack["id"], existing=True, template="[")["stack"] == "shop"


def begin_held(api, **body):
    hooks = {"resource_registry": {"resources": {"web": {"0": {"hooks": ["pre-create"]}}}}}

    def is_begun():
        """An earlier operation outdates a plan for as long as it still builds the other members."""
        ticket = api.plan(environment=hooks, **body)["ticket"]
        reply = api.client.post(f"{PREFIX}/operations", json={"ticket": ticket})
        assert reply.status_code in (202, 409), reply.text
        return reply.status_code == 202

    eventually(is_begun)
    return api.get("/stacks/shop")


def test_only_the_operation_that_was_shown_is_cancelled(api):
    first = begin_held(api)["operation"]
    eventually(lambda: api.get("/stacks/shop/hooks")["hooks"])
    second = begin_held(api, parameters={"size": 3})["operation"]
    for operation, status in ((first, 409), (second, 202)):
        api.ask("POST", "/stacks/shop/cancel", {"rollback": False, "operation": operation}, status)
    assert api.settled("shop")["status"] == "CREATE_FAILED"


def test_a_stack_that_has_grown_since_it_was_shown_is_not_suspended_or_deleted(hotseat, api):
    shown = api.apply(api.plan())
    hotseat.json("scale", "shop", "web", "3")
    api.ask("POST", "/stacks/shop/suspend", {"operation": shown["operation"]}, 409)
    api.ask("DELETE", "/stacks/shop", None, 409, contents=shown["contents"])
    assert len(hotseat.objects("server")) == 3
    api.ask("DELETE", "/stacks/shop", None, 202, contents=api.get("/stacks/shop")["contents"])
    assert api.settled(shown["id"])["status"] == "DELETE_COMPLETE"


def test_a_stack_is_deleted_while_the_operation_that_was_shown_builds(api):
    shown = begin_held(api)
    eventually(lambda: api.get("/stacks/shop/hooks")["hooks"])
    api.ask("DELETE", "/stacks/shop", None, 202, contents=shown["contents"])
    assert api.settled(shown["id"])["status"] == "DELETE_COMPLETE"
