"""Behind Keystone: what a member learns of other projects and of hosts, and may take from them."""

import re

import pytest

from support.harness import hosts
from support.heat_api import VERSION, scaling_template, server

pytestmark = pytest.mark.usefixtures("quick_polls")

GROUPS = "/valet/v1/groups"
A_PLACE = re.compile(r"\br\d(h\d)?\b")
THEIRS = "acme"
"""In the name of the other project, and of all that it has."""
VOLUME = {"type": "OS::Cinder::Volume", "properties": {"size": 1, "name": "payroll"}}
FLAVOR = {"type": "OS::Nova::Flavor", "properties": {"name": "f", "ram": 1, "vcpus": 1}}


def stack(**resources):
    return {"resources": resources}


def rule(kind, *members, level="host", **more):
    listed = [{"get_resource": member} for member in members]
    properties = {"group_type": kind, "level": level, "resources": listed, **more}
    return {"type": "ATT::Valet::GroupAssignment", "properties": properties}


def alone(*members, **more):
    return rule("exclusivity", *members, group_name="own", **more)


def declared(**more):
    properties = {"name": "own", "type": "exclusivity", "level": "host", **more}
    return {"type": "OS::Valet::Group", "properties": properties}


def joining():
    return server(metadata={"valet": {"groups": ["own"]}})


def later(resource):
    """It is in a nested stack that only a worker can plan."""
    inner = VERSION | {"parameters": {"on": {"type": "string"}}} | resource
    inner["conditions"] = {"on": {"equals": [{"get_param": "on"}, "yes"]}}
    inner["resources"] = {n: r | {"condition": "on"} for n, r in inner["resources"].items()}
    first = {"type": "OS::Heat::TestResource", "properties": {"value": "yes"}}
    nested = {"type": "inner.yaml", "properties": {"on": {"get_attr": ["first", "output"]}}}
    return stack(first=first, nested=nested), {"files": {"inner.yaml": inner}}


def plan(heat, template, name="main", status=200):
    body = {"stack": name, "template": VERSION | template}
    return heat.client.ask("POST", "/hotseat/v1/plans", body, status)


def told(document):
    return str({key: value for key, value in document.items() if key != "ticket"})


def grant(admin, *projects):
    wish = {"name": "own", "type": "exclusivity", "level": "host"}
    path = f"{GROUPS}/{admin.client.ask('POST', GROUPS, wish, 201)['id']}"
    admin.client.ask("PUT", f"{path}/members", {"members": projects}, 201)
    return path


@pytest.fixture
def member(as_user):
    return as_user("bob.b.member")


@pytest.fixture
def admin(as_user):
    return as_user("adam.b.admin")


@pytest.fixture
def other(as_user):
    return as_user(f"ann.{THEIRS}.admin")


def test_another_projects_volume_is_neither_found_nor_adopted(hotseat, member, other):
    path = other.create(stack(v=VOLUME))
    volume = other.resources(path)["v"]["physical_resource_id"]
    peek = stack(v={"type": VOLUME["type"], "external_id": "payroll"})
    peek["outputs"] = {"id": {"value": {"get_attr": ["v", "show", "id"]}}}
    assert member.outputs(member.create(peek, "peek")) == {"id": "payroll"}
    member.refusal(stack(v=VOLUME), adopt_stack_data={"resources": {"v": {"resource_id": volume}}})
    assert [one["id"] for one in hotseat.objects()] == [volume]


def test_the_operator_sees_and_deletes_a_projects_stack(hotseat, member):
    member.create(stack(vm=server("m1.small"), v=VOLUME))
    assert hotseat.hosts().keys() == {"vm"}
    hotseat.json("check", "main")
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_only_an_admin_makes_changes_or_deletes_a_flavor_or_an_aggregate(hotseat, member, admin):
    hotseat.cloud(hosts())
    for given in (["r1h1"], ["r1h9"]):
        aggregate = {"type": "OS::Nova::HostAggregate", "properties": {"name": "a", "hosts": given}}
        member.refusal(stack(a=aggregate), 403)
    member.refusal(stack(f=FLAVOR), 403)
    template, files = later(stack(f=FLAVOR))
    member.create(template, "later", until="CREATE_FAILED", **files)
    assert hotseat.objects() == []
    path = admin.create(stack(f=FLAVOR))
    member.ask("PUT", path, member.body(stack()), 403)
    member.ask("DELETE", path, status=403)
    member.change("PUT", path, member.body(stack(f=FLAVOR, vm=server("f"))))
    admin.delete(path)


def test_a_refusal_names_nothing_of_another_project(hotseat, member, admin, other):
    hotseat.cloud(hosts(racks=2, per_rack=1))
    template = scaling_template(server(), size=1)
    path = member.create(template, "grows")
    theirs = {f"{THEIRS}_vm": server()}
    theirs[f"{THEIRS}_rule"] = rule("exclusivity", f"{THEIRS}_vm", level="rack", group_name=THEIRS)
    other.create(stack(**theirs), THEIRS)
    pair = stack(x=server(), y=server(), apart=rule("diversity", "x", "y"))
    refused, short = plan(member, pair), plan(member, template, "grows")
    signalled = member.client.post(member.outputs(path)["url"])
    assert (refused["status"], signalled.status_code) == ("infeasible", 409)
    assert {place["address"] for place in refused["conflict_locations"]} == {"apart", "x", "y"}
    assert "add 1 more host" in refused["fixes"]
    assert "exclusive" in short["headroom"][0]["limited_by"]
    native = f"/hotseat/v1/stacks/{path.rpartition('/')[2]}"
    seen = [refused, short, member.refusal(pair), signalled.json()]
    seen += [member.client.ask("GET", native + part) for part in ("", "/map", "/events")]
    for text in map(told, seen):
        assert THEIRS not in text
        assert not A_PLACE.search(text), text
    assert f"{THEIRS}:{THEIRS}_rule" in plan(admin, pair)["conflict"]


def test_a_shared_group_tells_of_neither_its_owner_nor_its_other_users(
    hotseat, as_user, member, other
):
    hotseat.cloud(hosts(per_rack=2, vcpus=4))
    group = grant(other, "b", f"{THEIRS}2")
    member.create(stack(plain=server()), "plain")
    as_user(f"eve.{THEIRS}2.member").create(stack(**{THEIRS: joining()}), THEIRS)
    pair = stack(x=server("medium"), y=server("medium"), rule=alone("x", "y"))
    refused = plan(member, pair)
    assert "own shares no host" in refused["reason"]
    assert "rule" in refused["conflict"]
    seen = [refused, plan(member, stack(vm=joining())), member.client.ask("GET", group)]
    assert THEIRS not in str(list(map(told, seen)))
    in_use = as_user(f"max.{THEIRS}.member").client.ask("DELETE", group, status=409)
    assert "in use by another project's servers" in in_use["error"]["message"]
    assert f"{THEIRS}:{THEIRS}" in str(other.client.ask("DELETE", group, status=409))


def test_a_hint_does_not_find_another_projects_server(hotseat, member, other):
    hotseat.cloud(hosts())
    theirs = other.resources(other.create(stack(vm=server())))["vm"]["physical_resource_id"]
    planned = plan(member, stack(vm=server(scheduler_hints={"same_host": [theirs]})))
    assert "no server" in planned["warnings"][0]["message"]


def test_a_members_own_words_are_left_as_they_are(hotseat, member):
    hotseat.cloud(hosts())
    words = "r1h1 r1h9 r1h2.shop.example"
    template = {"description": words, "outputs": {"o": {"value": words}}}
    assert plan(member, template)["outputs"] == {"o": words}
    member.create(template, "r1h1")
    shown = member.client.ask("GET", "/hotseat/v1/stacks/r1h1")
    assert (shown["name"], shown["description"], shown["outputs"]) == ("r1h1", words, {"o": words})


@pytest.mark.parametrize(
    "guess",
    [
        lambda host: stack(vm=server(availability_zone=f"az1:{host}")),
        lambda host: stack(vm=server(availability_zone=f"az9:{host}")),
        lambda host: stack(vm=server(scheduler_hints={"locations": [host]})),
        lambda host: {
            "parameters": {
                "h": {
                    "type": "string",
                    "default": host,
                    "constraints": [{"custom_constraint": "nova.host"}],
                }
            }
        },
    ],
)
def test_a_guess_at_a_host_gets_the_same_answer_right_or_wrong(hotseat, member, guess):
    hotseat.cloud(hosts())
    for path in ("/v1/b/stacks", "/v1/b/stacks/preview", "/v1/b/validate", "/hotseat/v1/plans"):
        right, wrong = (
            member.client.post(path, json=member.body(guess(host), stack="main")).text
            for host in ("r1h1", "r1h9")
        )
        assert "only an admin" in right
        assert right.replace("r1h1", "r1h9") == wrong


def test_a_broken_rule_and_a_move_are_told_without_hosts(hotseat, member, admin):
    hotseat.cloud(hosts(per_rack=2, vcpus=4))
    pair = {"x": server("medium"), "y": server("medium")}
    member.create(stack(**pair, near=rule("affinity", "x", "y")))
    apart = stack(**pair, apart=rule("diversity", "x", "y"))
    grown = stack(**pair | {"y": server("large")})
    for template, words in ((apart, "already break apart"), (grown, "moves to another host")):
        whole = plan(admin, template)
        assert A_PLACE.search(whole.get("reason") or str(whole["changes"][0]["differences"]))
        text = told(plan(member, template))
        assert words in text
        assert not A_PLACE.search(text), text


@pytest.mark.parametrize(
    "template",
    [
        stack(vm=server(), rule=alone("vm")),
        stack(group=declared()),
        stack(group=declared(), vm=joining()),
        stack(**scaling_template(server())["resources"], rule=alone("web")),
    ],
)
def test_a_member_takes_no_host_exclusively_without_a_grant(hotseat, member, template):
    hotseat.cloud(hosts(racks=3))
    message = member.refusal(template, 403)["error"]["message"]
    assert "ask an admin to create it for the project b" in message
    member.refusal(template, 403, adopt_stack_data={"resources": {}})
    plan(member, template, status=403)
    member.ask("PUT", member.create(stack()), member.body(template), 403)
    assert hotseat.objects() == []


def test_a_member_neither_makes_nor_shares_an_exclusivity_group(hotseat, member, admin):
    wish = {"name": "own", "type": "exclusivity", "level": "host"}
    member.client.ask("POST", GROUPS, wish, 403)
    member.client.ask("POST", GROUPS, wish | {"name": "mine", "type": "diversity"}, 201)
    path = admin.create(stack(group=declared()))
    member.ask("PUT", path, member.body(stack(group=declared(members=["c"]))), 403)
    member.ask("PUT", path, member.body(stack(group=declared(level="rack"))), 403)
    member.ask("PUT", path, member.body(stack(vm=server("m1.tiny"), rule=alone("vm"))), 403)
    kept = stack(vm=server("m1.tiny"), rule=alone("vm"), group=declared())
    member.change("PUT", path, member.body(kept))
    member.delete(path)
    member.client.ask("PUT", f"{grant(admin)}/members", {"members": ["c"]}, 403)


@pytest.mark.parametrize("granter", ["adam.b.admin", "ann.a.admin"])
def test_a_granted_group_is_joined_in_every_way_at_its_own_level(hotseat, as_user, member, granter):
    hotseat.cloud(hosts(per_rack=1))
    grant(as_user(granter), "b")
    member.create(stack(x=server(), rule=alone("x"), y=joining()))
    member.refusal(stack(x=server(), rule=alone("x", level="rack")), 403, "wider")
    assert plan(member, stack(vm=server()), "plain")["status"] == "infeasible"


def test_a_worker_plans_with_the_rights_of_whoever_gave_the_template(hotseat, member, admin):
    hotseat.cloud(hosts(racks=4))
    template, files = later(stack(vm=server(), rule=alone("vm")))
    path = member.create(template, until="CREATE_FAILED", **files)
    assert "no admin has granted" in member.get(path)["stack"]["stack_status_reason"]
    assert hotseat.objects() == []
    admin.create(template, "admins", **files)

    template = scaling_template(server())
    template["resources"]["rule"] = alone("web")
    ticket = plan(admin, template, "grows")["ticket"]
    member.client.ask("POST", "/hotseat/v1/operations", {"ticket": ticket}, 403)
    path = admin.create(template, "grows")
    wish = {"group": "web", "size": 3}
    member.client.ask("POST", "/hotseat/v1/stacks/grows/scaling-plans", wish, 403)
    member.client.ask("POST", member.outputs(path)["url"])
    member.settled(path, "CREATE_COMPLETE")
    assert member.outputs(path)["size"] == 3
