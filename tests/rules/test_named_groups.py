import json
from collections import defaultdict

import pytest

from support.harness import hosts
from support.placing import many, ref, rule, server, servers, stack
from support.shared import SHARED, needs_shared

pytestmark = pytest.mark.usefixtures("quick_polls")

PACK = "--objective", "pack"
APART = "groups", "create", "apart", "--type", "diversity", "--level", "rack"


def declaring(name="apart", **properties):
    given = {"name": name, "type": "diversity", "level": "rack"} | properties
    return {"type": "OS::Valet::Group", "properties": given}


def joining(group, members):
    given = {"group": group, "resources": list(map(ref, members))}
    return {"type": "OS::Valet::GroupAssignment", "properties": given}


def racks(hotseat, *stacks):
    return sorted(host[:2] for name in stacks for host in hotseat.hosts(name).values())


def refusal(hotseat, *words):
    return hotseat.json(*words, status=2)["errors"][0]["message"]


def test_every_way_of_joining_leads_to_the_same_group(hotseat):
    hotseat.cloud(hosts(4, 1))
    group_id = hotseat.json(*APART)["group"]["id"]
    ways = {
        "by_name": stack(a=server(groups=["apart"])),
        "by_id": stack(a=server(groups=[group_id])),
        "assigned": stack(servers("a"), r=joining("apart", "a")),
        "inline": stack(servers("a"), r=rule("diversity", "rack", "a", group_name="apart")),
    }
    for name, template in ways.items():
        hotseat.up(template, *PACK, stack=name)
    assert racks(hotseat, *ways) == ["r1", "r2", "r3", "r4"]
    assert hotseat.up(ways["by_name"], stack="fifth", status=3)["status"] == "infeasible"
    shown = hotseat.json("groups", "show", "apart")["group"]
    assert shown["servers"] == {f"{name}:a": hotseat.hosts(name)["a"] for name in ways}


def test_a_group_that_a_stack_declares_serves_it_and_others_until_it_is_deleted(hotseat):
    hotseat.cloud(hosts(3, 1))
    hotseat.up(stack(servers("ab"), g=declaring(), r=joining(ref("g"), "ab")), *PACK)
    hotseat.up(stack(c=server(groups=["apart"])), *PACK, stack="other")
    assert racks(hotseat, "main", "other") == ["r1", "r2", "r3"]
    assert "belongs to the stack main" in refusal(hotseat, "groups", "delete", "apart")
    hotseat.json("down", "other", "--yes")
    hotseat.json("down", "main", "--yes")
    assert hotseat.json("groups", "list")["groups"] == []


def test_exclusivity_holds_against_later_stacks_and_admits_the_same_name(hotseat):
    hotseat.cloud(hosts(2, 2))
    tenant = stack(servers("a"), r=rule("exclusivity", "rack", "a", group_name="ours"))
    hotseat.up(tenant, stack="first")
    hotseat.up(stack(web=many(4, server())), stack="stranger")
    hotseat.up(tenant, stack="second")
    assert len(set(racks(hotseat, "first", "second"))) == 1
    assert set(racks(hotseat, "first")).isdisjoint(racks(hotseat, "stranger"))
    hotseat.up(stack(web=many(13, server())), stack="crowd", status=3)


def test_a_group_is_deleted_only_when_no_server_is_in_it(hotseat):
    hotseat.json(*APART, "--description", "databases")
    hotseat.up(stack(a=server("m1.tiny", groups=["apart"])))
    assert "apart  diversity  rack   1        databases" in hotseat.run("groups", "list").stdout
    assert "is in use by main:a" in refusal(hotseat, "groups", "delete", "apart")
    hotseat.json("down", "main", "--yes")
    hotseat.json("groups", "delete", "apart")
    assert refusal(hotseat, "groups", "show", "apart") == "there is no group 'apart'"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("apart --type affinity --level host", "already a group named 'apart'"),
        ("a/b --type affinity --level host", "cannot be a group's name"),
        ("x --type near --level host", "'near' is no type"),
        ("x --type affinity --level row", "'row' is no level"),
        ("x --type affinity --level host --member p", "only an exclusivity group is shared"),
    ],
)
def test_a_bad_group_is_not_created(hotseat, words, message):
    hotseat.json(*APART)
    assert message in refusal(hotseat, "groups", "create", *words.split())
    assert len(hotseat.json("groups", "list")["groups"]) == 1


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (stack(g=declaring()), "already a group named 'apart'"),
        (stack(a=server(groups=["wide"])), "the inventory has no clusters"),
        (stack(g=declaring("x"), r=rule("affinity", "rack", "g")), "g cannot be nested"),
    ],
)
def test_a_template_that_misuses_a_named_group_is_refused(hotseat, template, message):
    hotseat.cloud(hosts())
    hotseat.json(*APART)
    hotseat.json("groups", "create", "wide", "--type", "diversity", "--level", "cluster")
    assert message in hotseat.plan(template, status=2)["errors"][0]["message"]


def valet_entries():
    manifest = SHARED / "templates" / "manifest.json"
    entries = json.loads(manifest.read_text()) if manifest.exists() else []
    entries = entries["templates"] if isinstance(entries, dict) else entries
    return {
        entry["template"].rpartition("/")[2].partition(".")[0]: entry
        for entry in entries
        if entry["template"].startswith("openstack-archive-valet/")
    }


def building(entry, objective):
    root = SHARED / "templates"
    words = [word for name in entry["environments"] for word in ("-e", root / name)]
    words += [word for pair in entry["parameters"].items() for word in ("-P", "=".join(pair))]
    return "up", root / entry["template"], "--stack", "real", "--objective", objective, *words


@needs_shared
@pytest.mark.parametrize(
    ("name", "objective", "sharing"),
    [
        ("affinity_basic_2_instances", "spread", ["12"]),
        ("affinity_3_instances", "spread", ["123"]),
        ("diversity_basic_2_instances", "pack", ["1", "2"]),
        ("diversity_between_2_affinity", "pack", ["12", "34"]),
        ("diversity_between_2_affinity", "spread", ["12", "34"]),
        ("exclusivity_basic_2_instances", "pack", ["12"]),
    ],
)
def test_valets_own_assignments_give_these_hosts(hotseat, name, objective, sharing):
    hotseat.up(stack(stranger=server("m1.tiny")), *PACK)
    hotseat.json(*building(valet_entries()[name], objective))
    residents = defaultdict(str)
    for address, host in hotseat.hosts("real").items():
        residents[host] += address[-1]
    assert sorted(residents.values()) == sharing
    if name.startswith("exclusivity"):
        assert hotseat.hosts()["stranger"] not in residents


@needs_shared
@pytest.mark.parametrize("name", [n for n, e in valet_entries().items() if "valet_groups" in e])
def test_valets_own_named_groups_hold(hotseat, name):
    entry = valet_entries()[name]
    hotseat.up(stack(stranger=server("m1.tiny")), *PACK)
    for group, fields in entry["valet_groups"].items():
        hotseat.json(
            "groups", "create", group, "--type", fields["type"], "--level", fields["level"]
        )
    hotseat.json(*building(entry, "spread" if name.startswith("affinity") else "pack"))
    for group in hotseat.json("groups", "list")["groups"]:
        width = 2 if group["level"] == "rack" else 4
        taken = [host[:width] for host in group["servers"].values()]
        assert taken
        if group["type"] == "exclusivity":
            assert hotseat.hosts()["stranger"][:width] not in taken
        else:
            assert len(set(taken)) == (1 if group["type"] == "affinity" else len(taken))
