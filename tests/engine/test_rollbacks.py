"""A rollback undoes its own operation, and only that."""

import pytest

from hotseat import apply
from hotseat.engine.stacks.actions import cancel
from hotseat.engine.stacks.check import check_and_mark
from hotseat.engine.stacks.scale import propose_size, resize
from support.faulty_cloud import Crash
from support.harness import hosts
from support.stacks import attr, probe, proposal_for, ref, resource, scaling_group, server, stack

DISK = resource("OS::Cinder::Volume", size=1)


def failing(**resources):
    return stack(**resources, last=probe(fail=True) | {"depends_on": list(resources)})


def rolled_back(hotseat, template):
    ended = hotseat.up(template, "--rollback", status=1)
    assert ended["status"] == "ROLLBACK_COMPLETE", ended["status_reason"]
    return ended


def die_at(cloud, verb):
    def before(called, kind, subject):
        if called == verb:
            cloud.behave()
            raise Crash

    cloud.before = before


@pytest.fixture(autouse=True)
def cloud(hotseat, watched):
    hotseat.cloud(hosts())
    return watched[1]


def test_a_renamed_volume_stays_and_is_changed_back(hotseat):
    hotseat.up(stack({"id": ref("disk")}, disk=resource("OS::Cinder::Volume", size=1, name="old")))
    hotseat.json("rename", "main", "disk", "data")
    before, ids = hotseat.objects(), hotseat.ids()
    ended = rolled_back(hotseat, failing(data=resource("OS::Cinder::Volume", size=1, name="new")))
    assert (hotseat.objects(), hotseat.ids()) == (before, ids)
    assert ended["outputs"] == {"id": ids["data"]}


def test_a_renamed_server_that_had_to_go_first_is_made_again_with_its_attachment(hotseat):
    def version(name, text):
        link = {"volume_id": ref("disk"), "instance_uuid": ref(name)}
        return {
            name: server("large", user_data=text),
            "disk": DISK,
            "link": resource("OS::Cinder::VolumeAttachment", **link),
        }

    hotseat.cloud(hosts(1, 1, vcpus=4))
    hotseat.up(stack(**version("db", "1")))
    hotseat.json("rename", "main", "db", "database")
    disk = hotseat.ids()["disk"]
    rolled_back(hotseat, failing(**version("database", "2")))
    assert hotseat.ids()["disk"] == disk
    assert hotseat.changes(stack(**version("database", "1"))) == {}


def test_what_an_earlier_failed_update_made_stays(hotseat):
    hotseat.up(stack(vm=server()))
    hotseat.up(failing(vm=server(), disk=DISK), status=1)
    before = hotseat.objects()
    rolled_back(hotseat, failing(vm=server(), disk=DISK, more=DISK))
    assert hotseat.objects() == before


def test_what_an_earlier_failed_update_replaced_stays_too(hotseat):
    hotseat.up(stack(vm=server(user_data="1")))
    hotseat.up(failing(vm=server(user_data="2")), status=1)
    before = hotseat.objects()
    rolled_back(hotseat, failing(vm=server(user_data="3")))
    assert hotseat.objects() == before


def test_members_that_a_scaling_added_stay(hotseat):
    hotseat.up(stack(web=scaling_group(DISK, 1, 5)))
    hotseat.json("scale", "main", "web", 3)
    before = hotseat.objects()
    rolled_back(hotseat, failing(web=scaling_group(DISK, 4, 5)))
    assert hotseat.objects() == before


def test_members_that_the_update_was_about_to_remove_are_members_again(hotseat):
    def version(size):
        return {"web": scaling_group(DISK, size, 5)}

    hotseat.up(stack({"all": attr("web", "refs")}, **version(3)))
    before = hotseat.json("show", "main")["outputs"]
    assert rolled_back(hotseat, failing(**version(1)))["outputs"] == before
    assert len(hotseat.objects("volume")) == 3


def test_the_stack_stays_after_an_interrupted_scaling(hotseat, watched, cloud):
    hotseat.up(stack(disk=DISK, web=scaling_group(server(), 1, 5)))
    die_at(cloud, "create")
    with pytest.raises(Crash):
        resize(watched[0], propose_size(watched[0], watched[0].stack("main"), "web", 2))
    before = hotseat.objects()
    rolled_back(hotseat, failing(disk=DISK, web=scaling_group(server(), 1, 5)))
    assert hotseat.objects() == before


def test_the_stack_stays_after_a_failed_check(hotseat, watched, cloud):
    hotseat.up(stack(disk=DISK, vm=server()))
    cloud.unseen[hotseat.ids()["disk"]] = 2
    check_and_mark(watched[0], watched[0].stack("main"))
    assert hotseat.json("show", "main")["status"] == "CHECK_FAILED"
    before = hotseat.objects()
    rolled_back(hotseat, failing(disk=DISK, vm=server()))
    assert hotseat.objects() == before


def test_a_volume_whose_deletion_was_never_sent_comes_back(hotseat, watched, cloud):
    hotseat.up(stack(disk=DISK, vm=server()))
    before = hotseat.objects()
    die_at(cloud, "delete")
    with pytest.raises(Crash):
        apply(watched[0], proposal_for(watched[0], hotseat.write("main.yaml", stack(vm=server()))))
    assert hotseat.json("cancel", "main")["status"] == "ROLLBACK_COMPLETE"
    assert hotseat.objects() == before
    assert hotseat.changes(stack(disk=DISK, vm=server())) == {}


def test_a_replaced_group_comes_back_with_its_members(hotseat):
    def version(marker):
        group = {"count": 2, "index_var": marker, "resource_def": DISK}
        return {"shelf": resource("OS::Heat::ResourceGroup", **group)}

    hotseat.up(stack(**version("%one%")))
    before, ids = hotseat.objects(), hotseat.ids()
    rolled_back(hotseat, failing(**version("%two%")))
    assert (hotseat.objects(), hotseat.ids()) == (before, ids)


def test_a_rolled_back_creation_can_be_tried_again(hotseat):
    template = stack(vm=server(), last=probe(fail={"get_param": "fail"}) | {"depends_on": "vm"})
    rolled_back(hotseat, template | {"parameters": {"fail": {"type": "boolean", "default": True}}})
    assert hotseat.objects() == []
    hotseat.json("up", "--stack", "main", "--existing", "-P", "fail=false")
    assert len(hotseat.objects("server")) == 1


def test_an_interrupted_update_is_not_renamed_under(hotseat, watched, cloud):
    hotseat.up(stack(disk=DISK))
    die_at(cloud, "create")
    file = hotseat.write("main.yaml", stack(disk=DISK, vm=server()))
    with pytest.raises(Crash):
        apply(watched[0], proposal_for(watched[0], file))
    [error] = hotseat.json("rename", "main", "disk", "data", status=2)["errors"]
    assert error["message"] == "the stack's update was interrupted"


def test_what_a_killed_rollback_was_deleting_unfinished_is_made_anew(hotseat, watched):
    workspace, cloud = watched
    file = hotseat.write("main.yaml", stack({"id": ref("disk")}, disk=DISK))
    die_at(cloud, "create")
    with pytest.raises(Crash):
        apply(workspace, proposal_for(workspace, file))

    def die_when_deleting(event):
        if event.status == "DELETE_IN_PROGRESS":
            raise Crash

    with pytest.raises(Crash):
        cancel(workspace, workspace.stack("main"), rollback=True, watch=die_when_deleting)
    ended = apply(workspace, proposal_for(workspace, file))
    assert [one["id"] for one in cloud.objects()] == [ended.outputs["id"]]
