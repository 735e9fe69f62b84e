"""A rollback undoes its own operation, and only that."""

import pytest

from hotseat import Kind, apply
from hotseat.engine.stacks.actions import cancel
from hotseat.engine.stacks.check import check_and_mark
from hotseat.engine.stacks.scale import propose_size, resize
from support.faulty_cloud import Crash
from support.harness import hosts
from support.stacks import (
    attr,
    probe,
    proposal_for,
    ref,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)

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


def described_by_server(flavor, size, policy):
    disk = resource("OS::Cinder::Volume", size=size, description=ref("vm"))
    return {"vm": server(flavor), "disk": disk | {"deletion_policy": policy}}


def test_a_reader_is_not_given_a_definition_that_it_never_reached(hotseat, cloud):
    hotseat.up(stack(**described_by_server("small", 1, "Retain")))
    never = described_by_server("small", 500, "Delete")
    never["disk"]["depends_on"] = "first"
    hotseat.up(stack(**never, first=probe(fail=True)), status=1)
    rolled_back(hotseat, failing(**described_by_server("medium", 1, "Retain")))
    hotseat.json("down", "main", "--yes")
    assert [volume["size"] for volume in cloud.search(Kind.VOLUME, {})] == [1]


@pytest.mark.parametrize("in_nested_stack", [False, True])
def test_what_was_retained_is_taken_back(hotseat, watched, in_nested_stack):
    workspace, cloud = watched
    hotseat.write("inner.yaml", stack(disk=DISK))
    kept = (resource("inner.yaml") if in_nested_stack else DISK) | {"deletion_policy": "Retain"}
    first = stack(vm=server(), kept=kept | {"depends_on": "vm"})
    hotseat.up(first)
    before = hotseat.ids()
    die_at(cloud, "delete")
    with pytest.raises(Crash):
        apply(workspace, proposal_for(workspace, hotseat.write("main.yaml", stack(a=probe()))))
    assert hotseat.json("cancel", "main")["status"] == "ROLLBACK_COMPLETE"
    assert hotseat.ids() | {"vm": None} == before | {"vm": None}
    assert hotseat.changes(first) == {}
    hotseat.up(stack(a=probe()))
    assert (list(hotseat.ids()), len(workspace.store.records(workspace.stack("main").id))) == (
        ["a"],
        1,
    )
    assert len(cloud.search(Kind.VOLUME, {})) == 1


def test_servers_move_back_into_the_rule_that_comes_back(hotseat):
    def version(policy):
        return {"a": server(), "b": server(), "rule": rule(policy, "host", "a", "b")}

    hotseat.up(stack(**version("diversity")))
    ended = hotseat.up(failing(**version("affinity")), "--rollback", "--rebalance", status=1)
    assert ended["status"] == "ROLLBACK_COMPLETE"
    assert hotseat.json("check", "main")["drift"] == []


def test_a_reader_that_cannot_follow_is_named(hotseat):
    def version(network):
        return {
            **{net: resource("OS::Neutron::Net") for net in "ab"},
            "of_a": resource("OS::Neutron::Subnet", network=ref("a"), cidr="192.0.2.0/24"),
            "of_b": resource("OS::Neutron::Subnet", network=ref("b"), cidr="198.51.100.0/24"),
            "vm": server(networks=[{"subnet": ref(f"of_{network}")}]),
            "copy": resource("OS::Heat::SoftwareConfig", config=attr("vm", "first_address")),
        }

    hotseat.up(stack(**version("a")))
    ended = rolled_back(hotseat, failing(**version("b")))
    assert list(hotseat.changes(stack(**version("a")))) == ["copy"]
    assert "copy may read an outdated value" in ended["status_reason"]


def test_cancel_finishes_a_rollback_that_was_interrupted(hotseat, watched):
    workspace, cloud = watched
    hotseat.up(stack(a=probe()))
    file = hotseat.write("main.yaml", failing(a=probe(), vm=server()))
    die_at(cloud, "delete")
    with pytest.raises(Crash):
        apply(workspace, proposal_for(workspace, file, rollback=True))
    assert "run `hotseat cancel`" in hotseat.json("show", "main")["status_reason"]
    ended = hotseat.json("cancel", "main")
    assert (ended["status"], list(hotseat.ids())) == ("ROLLBACK_COMPLETE", ["a"])
    assert ended["status_reason"] == "last: its property 'fail' is true"


def test_an_output_does_not_name_what_a_rename_and_a_rollback_have_made_anew(hotseat):
    hotseat.cloud(hosts(1, 1, vcpus=4))
    hotseat.up(stack({"id": ref("db")}, db=server("large", user_data="1")))
    hotseat.json("rename", "main", "db", "database")
    ended = rolled_back(hotseat, failing(database=server("large", user_data="2")))
    assert ended["outputs"] == {"id": hotseat.ids()["database"]}


def test_a_test_resource_whose_update_failed_is_made_anew_as_in_heat(hotseat):
    def template(**properties):
        return stack({"seen": attr("reader", "output")}, it=probe(**properties), reader=reader)

    reader = probe(value=ref("it"))
    hotseat.up(template())
    before = hotseat.ids()
    ended = rolled_back(hotseat, template(fail=True))
    assert ended["outputs"]["seen"] == hotseat.ids()["it"] != before["it"]
    assert hotseat.changes(template()) == {}


@pytest.mark.parametrize("policy", ["REBUILD", "IGNORE"])
def test_a_change_is_undone_by_the_policy_that_made_it(hotseat, policy):
    before = stack(vm=server(user_data="old"))
    hotseat.up(before)
    ids = hotseat.ids()
    rolled_back(hotseat, failing(vm=server(user_data="new", user_data_update_policy=policy)))
    assert (hotseat.ids(), hotseat.changes(before)) == (ids, {})
