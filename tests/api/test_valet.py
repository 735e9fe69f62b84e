import pytest

from support.harness import hosts
from support.service import serving
from support.stacks import server, stack

GROUPS, PLANS, PLACEMENTS = (f"/valet/v1/{name}" for name in ("groups", "plans", "placements"))


@pytest.fixture
def client(hotseat):
    hotseat.cloud(hosts(3, 1, vcpus=4))
    with serving(hotseat.home) as client:
        yield client


def vm(name, **more):
    properties = {"flavor": "large", "image": "anything", "availability_zone": "az1:dropped"}
    return {"type": "OS::Nova::Server", "name": name, "properties": properties, **more}


def plan(client, resources, status=201, **more):
    body = {"plan_name": "pair", "stack_id": "s1", "resources": resources, **more}
    return client.ask("POST", PLANS, body, status)


def locations(document):
    return {key: found["location"] for key, found in document["plan"]["placements"].items()}


@pytest.fixture
def pair(client):
    rule = {"group_type": "diversity", "level": "rack", "resources": ["a", "b", "disk"]}
    resources = {"a": vm("first"), "b": vm("second", locations=["r2h1", "r3h1"])}
    resources["disk"] = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
    resources["rule"] = {"type": "ATT::Valet::GroupAssignment", "properties": rule}
    return plan(client, resources)


def test_a_group_is_made_shared_described_and_deleted_once_unused(client, hotseat):
    made = client.ask("POST", GROUPS, {"name": "own", "type": "exclusivity", "level": "host"}, 201)
    path = f"{GROUPS}/{made['id']}"
    client.ask("POST", GROUPS, {"name": "own", "type": "affinity", "level": "host"}, 409)
    client.ask("PUT", path, {"description": "ours"}, 201)
    client.ask("PUT", f"{path}/members", {"members": ["p1", "p2"]}, 201)
    client.ask("DELETE", f"{path}/members/p1", status=204)
    client.ask("GET", f"{path}/members/p1", status=404)
    client.ask("GET", f"{path}/members/p2", status=204)
    assert client.ask("GET", GROUPS)["groups"] == [
        made | {"description": "ours", "members": ["p2"]}
    ]
    hotseat.up(stack(vm=server(metadata={"valet": {"groups": ["own"]}})))
    client.ask("DELETE", path, status=409)
    hotseat.json("down", "main", "--yes")
    client.ask("DELETE", path, status=204)
    client.ask("GET", path, status=404)


def test_a_plan_holds_its_hosts_until_it_is_deleted(client, hotseat, pair):
    placed = locations(pair)
    assert placed["a"] != placed["b"] != "r1h1"
    assert client.ask("GET", f"{PLANS}/s1") == pair
    assert (client.ask("GET", PLANS)["plans"], hotseat.json("list")["stacks"]) == (
        [pair["plan"]],
        [],
    )
    two = stack(a=server("large"), b=server("large"))
    hotseat.plan(two, status=3)
    client.ask("DELETE", f"{PLANS}/{pair['plan']['id']}", status=204)
    assert hotseat.plan(two)["status"] == "placed"


def test_a_migration_keeps_the_rules(client, pair):
    before = locations(pair)
    request = {"action": "migrate", "resources": ["a"], "excluded_hosts": [before["a"]]}
    after = locations(client.ask("PUT", f"{PLANS}/s1", request, 201))
    assert after["b"] == before["b"]
    assert after["a"] not in before.values()
    client.ask("PUT", f"{PLANS}/s1", request | {"excluded_hosts": [before["a"], after["a"]]}, 400)


def test_a_placement_is_confirmed_if_its_host_is_offered_and_else_planned_again(
    client, hotseat, pair
):
    placed = locations(pair)
    (free,) = {"r1h1", "r2h1", "r3h1"}.difference(placed.values())
    for offered, wanted in (([free, placed["a"]], placed["a"]), ([free, placed["b"]], free)):
        request = {"action": "reserve", "locations": offered, "resource_id": "nova-id"}
        assert (
            client.ask("POST", f"{PLACEMENTS}/a", request, 201)["placement"]["location"] == wanted
        )
    hotseat.plan(stack(a=server("large"), b=server("large")), status=3)
    client.ask("DELETE", f"{PLACEMENTS}/nova-id", status=204)
    assert [found["name"] for found in client.ask("GET", PLACEMENTS)["placements"]] == ["second"]


def test_locations_at_the_top_bind_a_single_resource(client):
    assert locations(plan(client, {"a": vm("only")}, locations=["r3h1"])) == {"a": "r3h1"}
    plan(client, {"a": vm("again")}, 409)


def test_a_plan_that_does_not_fit_is_refused_with_the_reason(client):
    refusal = plan(client, {name: vm(name) for name in "abcd"}, 400)
    assert refusal["placement"]["status"] == "infeasible"
