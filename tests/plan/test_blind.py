"""Stacks on a cloud that hides its hosts: here the embedded one, behind a curtain."""

from dataclasses import replace

import pytest

from hotseat.clouds.kinds import Kind
from support.harness import hosts

SERVER = {"type": "OS::Nova::Server", "properties": {"flavor": "small", "image": "any"}}


class Curtain:
    def __init__(self, hotseat, intercepts):
        self._hotseat, self.heeds_hints, self.quotas = hotseat, True, {}

        def hidden_survey(survey, *_):
            seen = survey()
            zones = sorted({host.zone for host in seen.inventory.hosts})
            listed = {"zone": [{"name": zone} for zone in zones]}
            inventory = replace(seen.inventory, hosts=(), listed=listed, quotas=self.quotas)
            occupants = [replace(one, host=None) for one in seen.occupants]
            return replace(seen, inventory=inventory, occupants=occupants)

        def create_by_scheduler(create, kind, spec, *rest):
            assert "host" not in spec
            if kind is Kind.SERVER and not self.heeds_hints:
                spec = {**spec, "scheduler_hints": {}, "host": "r1h1"}
            return create(kind, spec, *rest)

        intercepts["survey"], intercepts["create"] = hidden_survey, create_by_scheduler
        intercepts["lacks"] = lambda lacks, it: "hosts are hidden" if it == "hosts" else lacks(it)

    def hosts(self):
        return sorted(server["host"] for server in self._hotseat.objects("server"))


@pytest.fixture
def curtain(hotseat, intercepts):
    hotseat.cloud(hosts(racks=3, per_rack=2, zones=3))
    return Curtain(hotseat, intercepts)


def group(count, *rules, server=SERVER, name=None):
    """A group of servers, with rules written as `diversity@host`."""
    members = {"count": count, "resource_def": server}
    resources = {"web": {"type": "OS::Heat::ResourceGroup", "properties": members}}
    for rule in rules:
        kind, level = rule.split("@")
        properties = {"group_type": kind, "level": level, "resources": [{"get_resource": "web"}]}
        if name or kind == "exclusivity":
            properties["group_name"] = name or "ours"
        resources[f"{kind}-{level}"] = {
            "type": "ATT::Valet::GroupAssignment",
            "properties": properties,
        }
    return {"resources": resources}


def with_properties(**more):
    return SERVER | {"properties": SERVER["properties"] | more}


def test_the_plan_says_that_capacity_is_unknown(hotseat, curtain):
    planned = hotseat.run("plan", hotseat.write("main.yaml", group(500)), "--json")
    assert (planned.status, planned.json["placements"]) == (0, {})
    assert "capacity is unknown, since hosts are hidden" in planned.stderr


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (group(2, "diversity@rack"), "diversity-rack cannot be kept: hosts are hidden, and racks"),
        (group(2, "exclusivity@host"), "only an admin sees who else is on a host"),
        (group(1, server=with_properties(availability_zone="az1:r1h1")), "names hosts"),
        (group(1, server=with_properties(availability_zone="az9")), "there is no zone 'az9'"),
    ],
)
def test_what_cannot_be_kept_is_refused_up_front(hotseat, curtain, template, message):
    (error,) = hotseat.up(template, status=2)["errors"]
    assert message in error["message"]
    assert error["line"]
    assert hotseat.objects() == []


@pytest.mark.parametrize("groups_allowed", [10, 0])
@pytest.mark.parametrize(("rule", "distinct"), [("diversity@host", 5), ("affinity@host", 1)])
def test_a_host_rule_holds_as_a_group_grows(hotseat, curtain, rule, distinct, groups_allowed):
    curtain.quotas["server_groups"] = groups_allowed
    hotseat.up(group(3, rule))
    hotseat.up(group(5, rule))
    assert len(set(curtain.hosts())) == distinct
    assert len(hotseat.objects("server_group")) == bool(groups_allowed)
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_a_named_rule_holds_across_stacks_until_the_last_goes(hotseat, curtain):
    for stack in ("one", "two"):
        hotseat.up(group(2, "affinity@host", name="near"), stack=stack)
    assert len(set(curtain.hosts())) == 1
    for stack, left in (("one", 1), ("two", 0)):
        hotseat.json("down", stack, "--yes")
        assert len(hotseat.objects("server_group")) == left


def test_zone_rules_count_the_servers_that_stand(hotseat, curtain):
    hotseat.up(group(2, "spread@zone"))
    hotseat.up(group(6, "spread@zone"))
    assert [host[:2] for host in curtain.hosts()] == ["r1", "r1", "r2", "r2", "r3", "r3"]


def test_more_members_than_zones_cannot_be_placed(hotseat, curtain):
    refusal = hotseat.plan(group(4, "diversity@zone"), status=3)
    assert "diversity-zone" in refusal["conflict"]


def test_a_rule_that_standing_servers_break_is_refused(hotseat, curtain):
    hotseat.up(group(2, "affinity@host"))
    refusal = hotseat.plan(group(2, "diversity@host"), status=3)
    assert "servers that stand already break diversity-host" in refusal["reason"]


def test_a_server_that_the_scheduler_misplaces_is_caught_and_deleted(hotseat, curtain):
    curtain.heeds_hints, curtain.quotas["server_groups"] = False, 0
    failed = hotseat.up(group(2, "diversity@host"), status=1)
    assert "on a host that breaks diversity-host" in str(failed)
    assert curtain.hosts() == ["r1h1"]

    curtain.heeds_hints = True
    hotseat.up(group(2, "diversity@host"))
    assert len(set(curtain.hosts())) == 2


@pytest.mark.parametrize("level", ["host", "zone"])
def test_partitions_share_no_domain(hotseat, curtain, level):
    sides = {name: group(3)["resources"]["web"] for name in ("left", "right")}
    listed = [{"get_resource": name} for name in sides]
    properties = {"group_type": "partition", "level": level, "resources": listed}
    apart = {"type": "ATT::Valet::GroupAssignment", "properties": properties}
    hotseat.up({"resources": sides | {"apart": apart}})
    ids, where = hotseat.ids(), {one["id"]: one["host"] for one in hotseat.objects("server")}
    width = 4 if level == "host" else 2  # Each rack is a zone.
    left, right = ({where[ids[f"{name}/{n}"]][:width] for n in range(3)} for name in sides)
    assert not left & right
