"""What has been deleted from the cloud stops only what is about to be made with it."""

import pytest

from support.harness import hosts
from support.stacks import resource, scaling_group, server, stack

OLD = {"image": "old", "flavor": "medium", "key_name": "old"}


def cloud(hotseat, without=None):
    things = {kind: ["cirros", "old"] for kind in ("images", "keypairs")}
    inventory = hosts(**things)
    if without == "flavor":
        del inventory["flavors"]["medium"]
    elif without:
        inventory["images" if without == "image" else "keypairs"] = ["cirros"]
    hotseat.cloud(inventory)


def version(**changes):
    return stack(db=server(**OLD | changes), web=scaling_group(server(), 1, 5))


@pytest.fixture(params=OLD)
def retired(hotseat, request):
    cloud(hotseat)
    hotseat.up(version())
    cloud(hotseat, without=request.param)
    return request.param


def test_the_rest_of_the_stack_scales_and_the_server_can_be_updated(hotseat, retired):
    before = hotseat.ids()["db"]
    hotseat.json("scale", "main", "web", 2)
    assert hotseat.changes(version()) == {}
    hotseat.up(version(name="renamed"))
    assert (hotseat.ids()["db"], "web/1" in hotseat.ids()) == (before, True)


def test_a_replacement_and_a_second_server_are_refused_at_the_name(hotseat, retired):
    second = version()
    second["resources"]["more"] = server(**OLD)
    for template in (version(config_drive=True), second):
        (error,) = hotseat.plan(template, status=2)["errors"]
        assert error["message"].startswith(f"{retired}: ")


def test_a_rebuild_needs_its_image(hotseat):
    cloud(hotseat)
    hotseat.up(version(user_data="one", user_data_update_policy="REBUILD"))
    cloud(hotseat, without="image")
    hotseat.plan(version(user_data="two", user_data_update_policy="REBUILD"), status=2)


@pytest.mark.parametrize("size", [0, 2])
def test_a_group_whose_own_image_is_gone_shrinks_and_does_not_grow(hotseat, size):
    cloud(hotseat)
    template = stack(web=scaling_group(server(**OLD), size, 5))
    hotseat.up(template)
    cloud(hotseat, without="image")
    assert hotseat.changes(template) == {}
    assert "image" in hotseat.json("scale", "main", "web", 3, status=2)["errors"][0]["message"]
    hotseat.json("scale", "main", "web", 0, "--yes")


def test_a_parameter_may_keep_a_name_that_is_gone_at_every_depth(hotseat):
    image = {"image": {"type": "string", "constraints": [{"custom_constraint": "glance.image"}]}}
    given = {"image": {"get_param": "image"}}
    hotseat.write("db.yaml", stack(vm=server(**given)) | {"parameters": image})
    template = stack(db=resource("db.yaml", **given), web=scaling_group(server(), 1, 5))
    template["parameters"] = image
    cloud(hotseat)
    hotseat.up(template, "-P", "image=old")
    cloud(hotseat, without="image")
    hotseat.json("scale", "main", "web", 2)
    assert hotseat.changes(template, "-P", "image=old") == {}
    hotseat.plan(template, "-P", "image=typo", status=2)


@pytest.mark.in_process("it takes the store from under the command")
def test_the_server_can_be_adopted(hotseat, retired):
    ids = hotseat.hosts()
    for file in hotseat.home.glob("store.sqlite*"):
        file.unlink()
    assert hotseat.json("recover", "main.yaml", "--yes")["changes"] == []
    assert (hotseat.hosts(), hotseat.changes(version())) == (ids, {})
