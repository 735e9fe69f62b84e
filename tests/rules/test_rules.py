from collections import Counter

import pytest

from support.harness import hosts
from support.placing import (
    in_group,
    layered_cloud,
    many,
    nova_group,
    ref,
    rule,
    scaling,
    server,
    servers,
    stack,
)

LEVELS = ["host", "rack", "cluster", "zone"]
CLOUD = layered_cloud()
HOSTS = {host["name"]: host | {"host": host["name"]} for host in CLOUD["hosts"]}


def domains(placements, level, names=None):
    return [HOSTS[placements[name]][level] for name in names or placements]


def counts(placements, level):
    return sorted(Counter(domains(placements, level)).values())


@pytest.fixture
def planned(hotseat):
    """Give each rule the objective that works against it, so that it cannot hold by chance."""

    def plan(template, objective="pack", status=0, cloud=CLOUD):
        words = "--inventory", hotseat.write("hosts.json", cloud), "--objective", objective
        answer = hotseat.plan(template, *words, status=status)
        return answer["placements"] if status == 0 else answer

    return plan


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("kind", "size", "objective", "is_kept"),
    [
        ("affinity", 8, "spread", lambda found: found == [8]),
        ("diversity", 3, "pack", lambda found: found == [1, 1, 1]),
        ("quorum-diversity", 3, "pack", lambda found: found == [1, 1, 1]),
        ("quorum-diversity", 5, "pack", lambda found: found == [1, 2, 2]),
        ("quorum-diversity", 6, "pack", lambda found: found == [2, 2, 2]),
        ("spread", 5, "pack", lambda found: found in ([1] * 5, [1, 2, 2])),
    ],
)
def test_each_type_holds_at_each_level(planned, level, kind, size, objective, is_kept):
    template = stack(web=many(size, server()), rule=rule(kind, level, ["web"]))
    assert is_kept(counts(planned(template, objective), level))


@pytest.mark.parametrize("level", LEVELS)
def test_exclusivity_keeps_all_others_out_of_its_domains(planned, level):
    found = planned(stack(servers("abcd"), own=rule("exclusivity", level, "ab", group_name="x")))
    assert set(domains(found, level, "ab")).isdisjoint(domains(found, level, "cd"))


@pytest.mark.parametrize(
    ("group", "size", "objective", "expected"),
    [
        (nova_group("affinity"), 4, "spread", [4]),
        (nova_group("anti-affinity"), 3, "pack", [1, 1, 1]),
        (nova_group("anti-affinity", rules={"max_server_per_host": 2}), 4, "pack", [2, 2]),
        (nova_group("soft-affinity"), 10, "spread", [2, 8]),
        (nova_group("soft-anti-affinity"), 5, "pack", [1, 2, 2]),
    ],
)
def test_novas_policies_hold(planned, group, size, objective, expected):
    template = stack(group=group, web=many(size, server(**in_group())))
    found = planned(template, objective, cloud=hosts(1, 3))
    assert sorted(Counter(found.values()).values()) == expected


def test_a_hint_may_name_the_stacks_group_by_its_name(planned):
    members = servers("ab", scheduler_hints={"group": "apart"})
    found = planned(stack(members, group=nova_group("anti-affinity", name="apart")))
    assert found["a"] != found["b"]


def test_a_nested_affinity_group_is_one_member(planned):
    pairs = {"ab": rule("affinity", "host", "ab"), "cd": rule("affinity", "rack", "cd")}
    found = planned(stack(servers("abcd"), pairs, apart=rule("diversity", "rack", pairs)))
    a, b, c, d = domains(found, "rack", "abcd")
    assert found["a"] == found["b"]
    assert a == b != c == d


def test_diversity_inside_affinity_adds_its_members_and_keeps_its_rule(planned):
    inner = rule("diversity", "host", "ab")
    found = planned(
        stack(servers("abc"), inner=inner, outer=rule("affinity", "rack", ["inner", "c"])), "spread"
    )
    assert found["a"] != found["b"]
    assert counts(found, "rack") == [3]


def test_overlapping_groups_all_hold(planned):
    rules = {"near": rule("affinity", "rack", "ab"), "far": rule("diversity", "zone", "bc")}
    found = planned(stack(servers("abc"), rules, apart=rule("diversity", "host", "ab")))
    assert found["a"] != found["b"]
    assert len(set(domains(found, "rack", "ab"))) == 1
    assert len(set(domains(found, "zone", "bc"))) == 2


@pytest.mark.parametrize(
    ("unit", "racks"),
    [
        (stack(servers("ab")), [1, 1, 1, 1]),
        (stack(servers("ab"), near=rule("affinity", "host", "ab")), [2, 2]),
        (stack(servers("ab"), near=rule("affinity", "rack", "ab")), [2, 2]),
        (stack(servers("ab"), near=rule("affinity", "cluster", "ab")), [1, 1, 1, 1]),
        (stack(servers("ab", **in_group()), group=nova_group("affinity")), [2, 2]),
        (stack(a=server(), b=server(scheduler_hints={"same_host": [ref("a")]})), [2, 2]),
    ],
)
def test_servers_that_affinity_binds_inside_a_nested_stack_count_as_one(
    hotseat, planned, unit, racks
):
    units = many(2, {"type": hotseat.write("unit.yaml", unit)})
    found = planned(stack(units=units, apart=rule("diversity", "rack", ["units"])))
    assert counts(found, "rack") == racks


def test_a_rule_covers_a_scaling_group_as_it_grows_and_shrinks(hotseat):
    hotseat.cloud(CLOUD)
    template = stack(web=scaling(3, 9, server()), even=rule("spread", "zone", ["web"]))
    hotseat.up(template, "--objective", "pack")
    for size, expected in [(5, [1, 2, 2]), (6, [2, 2, 2]), (3, [1, 1, 1])]:
        hotseat.json("scale", "main", "web", size)
        assert counts(hotseat.hosts(), "zone") == expected


def test_a_plan_says_how_far_a_group_can_grow(hotseat):
    hotseat.cloud(hosts(3, 2))
    plan = hotseat.plan(
        stack(web=scaling(1, 9, server()), apart=rule("diversity", "rack", ["web"]))
    )
    [growth] = plan["headroom"]
    assert (growth["reachable"], growth["exact"]) == (3, True)
    assert "web can grow to 3, not to its max_size of 9" in [w["message"] for w in plan["warnings"]]


def without(resource, name):
    return resource | {"properties": {k: v for k, v in resource["properties"].items() if k != name}}


def exclusive(members, name="x"):
    return rule("exclusivity", "host", members, group_name=name)


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ({"r": without(rule("affinity", "host", "ab"), "group_type")}, "group_type"),
        ({"r": without(rule("affinity", "host", "ab"), "level")}, "level"),
        ({"r": rule("closeness", "host", "ab")}, "closeness"),
        ({"r": rule("affinity", "row", "ab")}, "row"),
        ({"r": rule("exclusivity", "host", "ab")}, "needs a group_name"),
        (
            {"i": rule("diversity", "host", "ab"), "o": rule("diversity", "rack", "i")},
            "the diversity group i cannot be nested in diversity",
        ),
        (
            {"i": rule("diversity", "host", "ab"), "o": exclusive("i")},
            "the diversity group i cannot be nested in exclusivity",
        ),
        (
            {"i": exclusive("ab"), "o": rule("diversity", "host", "i")},
            "the exclusivity group i cannot be nested in diversity",
        ),
        (
            {"i": rule("affinity", "rack", "ab"), "o": rule("affinity", "host", "i")},
            "i is at rack level, above this group's host",
        ),
        ({"x": exclusive("ab"), "y": exclusive("b", "y")}, "b is in two exclusivity groups"),
        (
            {"n": {"type": "OS::Neutron::Net"}, "r": rule("affinity", "host", "an")},
            "n (OS::Neutron::Net) is no server or group",
        ),
        ({"r": rule("affinity", "host", "", resources=["a"])}, "'a' is no server or group"),
        ({"r": rule("affinity", "cluster", "ab")}, "the inventory has no clusters"),
        ({"c": server(availability_zone="az7")}, "there is no zone 'az7'"),
        ({"c": server(availability_zone="az1:h9")}, "there is no host 'h9'"),
        ({"c": server(groups=["nobody"])}, "there is no group 'nobody'"),
        ({"c": server(**in_group("a"))}, "'a' is no server group"),
    ],
)
def test_an_invalid_rule_is_refused_with_its_own_message(planned, resources, message):
    [error] = planned(stack(servers("ab"), resources), status=2, cloud=hosts())["errors"]
    assert message in error["message"]
    assert (error["file"], error["line"] > 1) == ("main.yaml", True)


def test_a_volume_is_accepted_as_a_member_with_a_notice(hotseat):
    volume = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
    plan = hotseat.plan(stack(servers("a"), v=volume, r=rule("affinity", "host", "av")))
    assert "v is a volume, and only servers are placed" in [n["message"] for n in plan["notices"]]


def test_too_few_hosts_are_refused_before_anything_is_made(hotseat):
    hotseat.cloud(hosts(1, 3))
    template = stack(group=nova_group("anti-affinity"), web=many(4, server(**in_group())))
    refusal = hotseat.up(template, status=3)
    assert "group" in refusal["conflict"]
    assert {"4", "3"} <= set(refusal["reason"].split())
    assert any("max_server_per_host" in fix and "2" in fix for fix in refusal["fixes"])
    assert any("more host" in fix or "1 host" in fix for fix in refusal["fixes"])
    assert hotseat.objects() == []


@pytest.mark.parametrize(
    ("properties", "allowed"),
    [
        ({"availability_zone": "az2"}, {"r2h1", "r2h2"}),
        ({"availability_zone": "az2:r2h2"}, {"r2h2"}),
        ({"availability_zone": "nova:r2h2"}, {"r2h2"}),
        ({"availability_zone": "::r2h2"}, {"r2h2"}),
        ({"scheduler_hints": {"locations": ["r1h2", "r2h2"]}}, {"r1h2", "r2h2"}),
        ({"flavor": "fast"}, {"r2h1"}),
        ({"flavor": "gold"}, {"r1h2"}),
        ({"flavor": "gpu"}, {"r2h2"}),
    ],
)
def test_zones_hints_and_extra_specs_narrow_the_hosts(hotseat, properties, allowed):
    cloud = hosts(2, 2, zones=2, aggregates={"a": {"hosts": ["r2h1"], "metadata": {"ssd": "true"}}})
    cloud["hosts"][1]["traits"], cloud["hosts"][3]["resources"] = ["CUSTOM_GOLD"], {"VGPU": 3}
    for name, specs in [
        ("fast", {"ssd": "true"}),
        ("gold", {"trait:CUSTOM_GOLD": "required"}),
        ("gpu", {"resources:VGPU": 1}),
    ]:
        cloud["flavors"][name] = cloud["flavors"]["small"] | {"extra_specs": specs}
    hotseat.cloud(cloud)
    hotseat.up(stack(web=many(3, server(**properties))))
    assert set(hotseat.hosts().values()) == allowed


def test_what_a_flavor_asks_for_beyond_the_model_is_named(hotseat):
    cloud = hosts()
    cloud["flavors"]["small"]["extra_specs"] = {"hw:tpm_version": "2.0"}
    hotseat.cloud(cloud)
    [warning] = hotseat.plan(stack(servers("ab")))["warnings"]
    assert "small asks for a virtual TPM" in warning["message"]


def test_hints_refer_to_servers_of_this_stack_and_of_others(hotseat):
    hotseat.cloud(hosts(1, 4))
    hotseat.up(stack(servers("xy"), apart=rule("diversity", "host", "xy")), stack="old")
    ids, old = hotseat.ids("old"), hotseat.hosts("old")
    template = stack(
        near=server(scheduler_hints={"same_host": [ids["x"], ids["y"]]}),
        far=server(scheduler_hints={"different_host": [ids["x"], ids["y"]]}),
        mate=server(scheduler_hints={"same_host": ref("far")}),
        loner=server(scheduler_hints={"different_host": [ref("far"), ids["x"], ids["y"]]}),
    )
    hotseat.up(template, "--objective", "pack")
    found = hotseat.hosts()
    assert found["near"] in old.values()
    assert found["mate"] == found["far"]
    assert len({found["far"], found["loner"], *old.values()}) == 4
    assert hotseat.changes(template) == {}


@pytest.mark.parametrize("properties", [{"flavor": "fast"}, {"availability_zone": "new"}])
def test_servers_can_use_an_aggregate_that_their_own_stack_makes(hotseat, properties):
    cloud = hosts()
    cloud["flavors"]["fast"] = cloud["flavors"]["small"] | {"extra_specs": {"ssd": "true"}}
    for host in cloud["hosts"]:
        del host["zone"]
    hotseat.cloud(cloud)
    given = {"name": "x", "hosts": ["r1h2"], "metadata": {"ssd": True}, "availability_zone": "new"}
    aggregate = {"type": "OS::Nova::HostAggregate", "properties": given}
    hotseat.up(stack(web=many(2, server(**properties)), aggregate=aggregate))
    assert set(hotseat.hosts().values()) == {"r1h2"}


def test_negative_use_adds_room_and_the_plan_warns_of_it(hotseat):
    cloud = hosts(1, 1, vcpus=4)
    cloud["hosts"][0]["used"] = {"vcpus": -1, "ram_mb": -1024}
    file, inventory = hotseat.write("main.yaml", stack(web=many(5, server()))), "hosts.json"
    result = hotseat.run("plan", file, "--inventory", hotseat.write(inventory, cloud))
    assert result.status == 0
    assert "used: vcpus is negative" in result.stderr
    hotseat.plan(stack(web=many(6, server())), "--inventory", inventory, status=3)
