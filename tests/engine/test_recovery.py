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


def restoring_backup(hotseat):
    shutil.copy(hotseat.home / "store.sqlite", "backup")
    return lambda: shutil.copy("backup", hotseat.home / "store.sqlite")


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
    restore = restoring_backup(hotseat)
    hotseat.json("scale", "main", "web", 3)
    ids = hotseat.ids()
    restore()

    assert hotseat.json("recover", "--stack", "main", "--existing", "--yes")["warnings"] == []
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


def group(name):
    return resource("Nova::ServerGroup", name=name, policies=["affinity"])


def key(name, **properties):
    return resource("Nova::KeyPair", name=name, **properties)


def up_other(hotseat, template):
    hotseat.json("up", hotseat.write("other.yaml", template), "--yes")
    return hotseat.ids("other")


@pytest.mark.parametrize("is_in_this_store", [True, False])
def test_another_stacks_server_group_of_the_same_name_is_not_taken(hotseat, is_in_this_store):
    hotseat.up(stack(web=group("web"), disk=DISK))
    own, members = hotseat.ids()["web"], {"vm": server(scheduler_hints={"group": ref("web")})}
    if not is_in_this_store:
        up_other(hotseat, stack(web=group("web"), **members))
    lose_store(hotseat)
    if is_in_this_store:
        up_other(hotseat, stack(web=group("web")))
    assert "by name and content: web\n" in hotseat.run("recover", "main.yaml", "--yes").stderr
    assert hotseat.ids()["web"] == own


def test_a_key_pair_of_that_name_is_not_taken_unless_it_is_that_key(hotseat):
    outputs = {name: attr(name, "public_key") for name in ("one", "two")}
    public = list(hotseat.up(stack(outputs, one=key("one"), two=key("two")))["outputs"].values())
    hotseat.up(stack(disk=DISK))
    up_other(hotseat, stack(deploy=key("deploy", public_key=public[0])))
    lose_store(hotseat)
    hotseat.write("main.yaml", stack(disk=DISK, deploy=key("deploy", public_key=public[1])))
    recover(hotseat)
    hotseat.json("down", "main", "--yes")
    assert [one["name"] for one in hotseat.objects("keypair")] == ["deploy"]


@pytest.mark.parametrize("name", ["first", "second"])
def test_a_backup_gives_a_private_key_only_for_the_key_pair_that_stands(hotseat, name):
    def template(name):
        outputs = {"private": attr("key", "private_key")}
        return stack(outputs, key=key(name, save_private_key=True), disk=DISK)

    first = hotseat.up(template("first"))["outputs"]
    restore = restoring_backup(hotseat)
    hotseat.up(template(name))
    restore()
    recover(hotseat)
    shown = hotseat.json("show", "main")
    assert (shown["outputs"] == first, not shown["output_errors"]) == (name == "first",) * 2


@pytest.mark.parametrize("where", ["metadata", "user_data"])
def test_a_random_string_that_was_made_anew_since_the_backup_is_not_trusted(hotseat, where):
    given = {"password": ref("secret")} if where == "metadata" else ref("secret")
    secret = resource("Heat::RandomString")
    hotseat.up(template := stack({"it": ref("secret")}, secret=secret, vm=server(**{where: given})))
    restore = restoring_backup(hotseat)
    hotseat.json("mark-unhealthy", "main", "secret")
    hotseat.up(template)
    restore()
    warnings = said(recover(hotseat), "warnings")
    if where == "metadata":
        assert "not known" in hotseat.json("show", "main")["output_errors"]["it"]
        assert hotseat.changes(template) == {}
    else:
        assert "secret is as the store had it, and vm may have a newer value" in warnings


@pytest.mark.parametrize("is_recovered", [False, True])
def test_a_wrong_parameter_takes_no_secret_from_a_store_that_is_up_to_date(hotseat, is_recovered):
    def template(salt):
        secret = resource("Heat::RandomString", salt=salt)
        return stack({"it": ref("secret")}, secret=secret, disk=DISK)

    outputs = hotseat.up(template("right"))["outputs"]
    if is_recovered:
        recover(hotseat)
    hotseat.write("main.yaml", template("wrong"))
    assert "only the store has of secret" in said(recover(hotseat, status=2), "errors")
    assert hotseat.json("show", "main")["outputs"] == outputs


@pytest.mark.parametrize("other", ["Heat::None", "Neutron::Net"])
def test_a_template_with_another_type_where_an_object_stands_is_refused(hotseat, other):
    hotseat.up(stack(disk=DISK))
    lose_store(hotseat)
    hotseat.write("main.yaml", stack(disk=resource(other)))
    assert f"it is no OS::{other}" in said(recover(hotseat, status=2), "errors")


def test_what_differs_from_the_template_or_cannot_be_compared_is_named(hotseat):
    def template(size, flavor, cidr):
        return stack(
            disk=resource("Cinder::Volume", size=size),
            vm=server(flavor=flavor, image=f"image{size}", user_data=f"run {size}"),
            net=resource("Neutron::Net"),
            subnet=resource("Neutron::Subnet", network=ref("net"), cidr=cidr),
        )

    hotseat.cloud(hosts(images=["image1", "image5"]))
    hotseat.up(built := template(5, "small", "10.5.0.0/24"))
    lose_store(hotseat)
    hotseat.write("main.yaml", template(1, "large", "10.1.0.0/24"))
    warnings = said(recover(hotseat), "warnings")
    for words in (
        "disk has another size",
        "vm has another flavor and image",
        "subnet has another cidr",
    ):
        assert words in warnings
    assert "the user_data of vm cannot be read" in warnings
    hotseat.write("main.yaml", built)
    assert "another" not in said(recover(hotseat), "warnings")
    assert hotseat.changes(built) == {}


def test_what_is_named_or_computed_from_a_lost_random_string_comes_back(hotseat):
    named = {"list_join": ["-", ["shop", ref("suffix")]]}
    computed = {
        "sum": {"digest": ["md5", ref("suffix")]},
        "a": {"str_split": ["a", ref("suffix"), 0]},
    }
    template = stack(
        suffix=resource("Heat::RandomString"),
        key=key(named),
        web=group(named),
        vm=server(key_name=ref("key"), scheduler_hints={"group": ref("web")}, metadata=computed),
    )
    up_other(hotseat, template)
    theirs = hotseat.objects()
    hotseat.up(template)
    lose_store(hotseat)
    recover(hotseat)
    assert hotseat.changes(template) == {}
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == theirs


@pytest.mark.parametrize("left", [{}, {"password": "scrubbed"}])
def test_a_secret_that_was_taken_off_a_server_by_hand_stays(hotseat, left):
    vm, secret = server(metadata={"password": ref("secret")}), resource("Heat::RandomString")
    outputs = hotseat.up(stack({"it": ref("secret")}, secret=secret, vm=vm))["outputs"]
    with behind(hotseat) as cloud:
        cloud.update(Kind.SERVER, hotseat.ids()["vm"], {"metadata": left})
    recover(hotseat)
    assert hotseat.json("show", "main")["outputs"] == outputs


def test_a_key_with_a_lost_name_is_known_only_by_a_server_that_was_given_it(hotseat):
    up_other(hotseat, stack(key=key("shop-admin")))
    template = stack(admin=server(key_name="shop-admin"))
    for name in "abc":
        template["resources"] |= {
            f"{name}_suffix": resource("Heat::RandomString"),
            f"{name}_key": key({"list_join": ["-", ["shop", ref(f"{name}_suffix")]]}),
        }
    template["resources"] |= {name: server(key_name=ref(f"{name}_key")) for name in "ab"}
    hotseat.up(template)
    before = {one["name"] for one in hotseat.objects("keypair")} - {"shop-admin"}
    lose_store(hotseat)
    result = hotseat.run("recover", "main.yaml", "--yes")
    assert "no keypair in the cloud can be told to be this one" in result.stdout
    assert not any(name[5:] in result.stdout + result.stderr for name in before)
    hotseat.json("down", "main", "--yes")
    left = {one["name"] for one in hotseat.objects("keypair")}
    assert (len(left & before), left - before) == (1, {"shop-admin"})


def test_a_group_that_the_store_knows_stays_though_only_others_use_it(hotseat):
    hotseat.up(stack(web=group("web"), disk=DISK))
    ids = hotseat.ids()
    up_other(hotseat, stack(vm=server(scheduler_hints={"group": ids["web"]})))
    assert (recover(hotseat)["changes"], hotseat.ids()) == ([], ids)


def test_what_the_cloud_only_spells_otherwise_is_no_difference(hotseat):
    hotseat.up(
        stack(
            net=resource("Neutron::Net"),
            subnet=resource("Neutron::Subnet", network=ref("net"), cidr="10.0.0.1/24"),
            port=resource("Neutron::Port", network=ref("net"), mac_address="FA:16:3E:00:00:AA"),
            vm=server(config_drive=False),
        )
    )
    lose_store(hotseat)
    assert recover(hotseat)["warnings"] == []
