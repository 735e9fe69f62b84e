"""`hotseat recover`, where the embedded cloud has outlived its store."""

import shutil

import pytest

from hotseat import CloudError
from hotseat.clouds.kinds import Kind
from support.cloud_stacks import behind, resource, server
from support.harness import hosts
from support.stacks import attr, policy, ref, scaling_group, stack

pytestmark = pytest.mark.in_process("it takes the store from under the command")
DISK = resource("Cinder::Volume", size=1)


def lose_store(hotseat):
    for file in (*hotseat.home.glob("store.sqlite*"), hotseat.home / "key"):
        file.unlink()


def recover(hotseat, *words, status=0):
    return hotseat.json("recover", "main.yaml", "--yes", *words, status=status)


def said(answer, kind):
    return " ".join(one["message"] for one in answer[kind])


def test_a_group_comes_back_with_the_members_that_it_had_grown_to(hotseat):
    hotseat.cloud(hosts())
    template = stack(web=scaling_group(server(flavor="small"), 1, 5), grow=policy(1), disk=DISK)
    built = hotseat.up(template)
    for size in (4, 2):
        hotseat.json("scale", "main", "web", size)
    members, objects = hotseat.hosts(), hotseat.objects()
    lose_store(hotseat)

    assert "already stands" in said(hotseat.plan(template, status=2), "errors")
    hotseat.json("recover", "main.yaml", status=2)
    recover(hotseat, "--dry-run")
    assert hotseat.json("list")["stacks"] == []
    found = recover(hotseat)
    assert (found["id"], found["changes"], hotseat.changes(template)) == (built["id"], [], {})
    assert (hotseat.hosts(), hotseat.objects()) == (members, objects)
    assert "signal URL of grow is new" in said(found, "warnings")
    hotseat.json("signal", "main", "grow")
    assert list(hotseat.hosts()) == ["web/2", "web/3", "web/4"]
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_a_template_with_no_place_for_an_object_is_refused(hotseat):
    hotseat.up(stack(one=DISK, two=DISK))
    lose_store(hotseat)
    hotseat.write("main.yaml", stack(one=DISK))
    assert "stands at two" in said(recover(hotseat, status=2), "errors")
    assert "bears the label" in said(recover(hotseat, "--stack", "other", status=2), "errors")


def test_what_is_gone_or_was_never_built_is_planned(hotseat):
    hotseat.up(stack(one=DISK, two=DISK))
    with behind(hotseat) as cloud:
        cloud.delete(Kind.VOLUME, hotseat.ids()["two"])
    lose_store(hotseat)
    (change,) = recover(hotseat)["changes"]
    assert (change["address"], change["action"]) == ("two", "create")


def test_a_nested_stack_gets_back_the_name_and_id_that_its_servers_show(hotseat):
    own = {name: {"get_param": f"OS::stack_{name}"} for name in ("name", "id")}
    hotseat.write("inner.yaml", stack(vm=server(metadata=own)))
    hotseat.up(template := stack(inner={"type": "inner.yaml"}))
    ids = hotseat.ids()
    lose_store(hotseat)
    recover(hotseat)
    assert (hotseat.changes(template), hotseat.ids()) == ({}, ids)


def test_a_lost_random_string_is_never_made_up_and_never_shown(hotseat):
    template = stack(
        {"secret": ref("secret"), "shown": attr("first", "show", "metadata")},
        secret=resource("Heat::RandomString"),
        first=server(metadata={"password": ref("secret")}),
    )
    value = hotseat.up(template)["outputs"]["secret"]
    lose_store(hotseat)
    assert "what secret generated" in said(recover(hotseat), "warnings")
    assert hotseat.changes(template) == {}
    assert "not known" in hotseat.json("show", "main")["output_errors"]["secret"]
    assert value not in hotseat.run("show", "main").stdout

    template["resources"]["second"] = template["resources"]["first"]
    assert "second needs the secret" in said(hotseat.plan(template, status=2), "errors")
    hotseat.json("mark-unhealthy", "main", "secret")
    outputs = hotseat.up(template)["outputs"]
    assert outputs["shown"] == {"password": outputs["secret"]} != {"password": value}


def test_a_backup_is_brought_up_to_date_and_keeps_its_secrets(hotseat):
    template = stack(
        {"secret": ref("secret")},
        secret=resource("Heat::RandomString"),
        web=scaling_group(server(metadata={"password": ref("secret")}), 1, 3),
    )
    outputs = hotseat.up(template)["outputs"]
    shutil.copy(hotseat.home / "store.sqlite", "backup")
    hotseat.json("scale", "main", "web", 3)
    ids = hotseat.ids()
    shutil.copy("backup", hotseat.home / "store.sqlite")

    hotseat.json("recover", "--stack", "main", "--existing", "--yes")
    assert (hotseat.ids(), hotseat.json("show", "main")["outputs"]) == (ids, outputs)
    assert hotseat.changes(template) == {}


def test_both_sides_of_a_replacement_that_was_cut_short_are_taken(hotseat, intercepts):
    def refuse(*_):
        raise CloudError("not now")

    hotseat.up(stack(vm=server(user_data="old")))
    old, intercepts["delete"] = hotseat.ids()["vm"], refuse
    hotseat.up(template := stack(vm=server(user_data="new")), status=1)
    del intercepts["delete"]
    lose_store(hotseat)
    recover(hotseat)
    assert hotseat.changes(template) == {"vm": "delete"}
    hotseat.up(template)
    assert [one["id"] != old for one in hotseat.objects("server")] == [True]
