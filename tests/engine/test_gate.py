"""Nothing is destroyed but what the stack owns and its plan showed. ERROR is not dead."""

import re
from pathlib import Path

import pytest

import hotseat as package
from hotseat import Kind, apply
from hotseat.engine.stacks import actions, heal
from hotseat.engine.stacks.check import check_and_mark
from hotseat.store.lease import this_runner
from support.cloud_stacks import routed_lan
from support.harness import hosts
from support.service import eventually, serving
from support.stacks import (
    attr,
    enqueue,
    probe,
    proposal_for,
    ref,
    resource,
    scaling_group,
    server,
    stack,
)

DISK = resource("OS::Cinder::Volume", size=1)
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBERERERERERERERERERERERERERERERERERERERERER"


@pytest.fixture(autouse=True)
def cloud(hotseat, watched):
    hotseat.cloud(hosts())
    return watched[1]


@pytest.fixture
def workspace(watched):
    return watched[0]


@pytest.fixture
def plan(hotseat, workspace):
    return lambda template: proposal_for(workspace, hotseat.write("main.yaml", template))


def actions_of(proposal):
    return {change.address: change.action for change in proposal.changes}


def test_only_the_gate_sends_a_delete_or_an_action():
    source = Path(package.__file__).parent
    callers = {
        file.name
        for file in source.rglob("*.py")
        if "clouds" not in file.relative_to(source).parts
        if re.search(r"cloud(\(.*\)|_of\(.*\))?\.(delete|act)\b", file.read_text())
    }
    assert callers == {"gate.py"}


class TestNotSeenIsNotGone:
    def test_one_wrong_answer_changes_no_plan(self, hotseat, cloud, plan):
        hotseat.up(stack(disk=DISK))
        cloud.unseen[hotseat.ids()["disk"]] = 1
        assert actions_of(plan(stack(disk=DISK))) == {}

    def test_what_is_back_by_the_time_of_building_is_kept(self, hotseat, workspace, cloud, plan):
        hotseat.up(stack(disk=DISK))
        ids = hotseat.ids()
        cloud.unseen[ids["disk"]] = 2
        proposal = plan(stack(disk=DISK))
        assert actions_of(proposal) == {"disk": "create"}
        assert apply(workspace, proposal).status == "UPDATE_COMPLETE"
        assert (hotseat.ids(), len(hotseat.objects())) == (ids, 1)

    def test_what_was_called_missing_is_sent_no_delete(self, hotseat, workspace, cloud, plan):
        hotseat.up(stack(disk=DISK, vm=server()))
        cloud.unseen.update(dict.fromkeys(hotseat.ids().values(), 1000))
        assert apply(workspace, plan(stack(disk=DISK, vm=server()))).status == "UPDATE_COMPLETE"
        assert cloud.deleted == []

    def test_a_check_that_was_lied_to_costs_nothing(self, hotseat, workspace, cloud):
        hotseat.up(stack(disk=DISK, vm=server()))
        ids = hotseat.ids()
        cloud.unseen.update(dict.fromkeys(ids.values(), 2))
        check_and_mark(workspace, workspace.stack("main"))
        assert hotseat.json("show", "main")["status"] == "CHECK_FAILED"
        hotseat.up(stack(disk=DISK, vm=server()))
        assert hotseat.ids() == ids
        assert hotseat.changes(stack(disk=DISK, vm=server())) == {}


class TestErrorIsNotDead:
    PARTS = routed_lan() | {
        "disk": DISK,
        "address": resource("OS::Neutron::FloatingIP", floating_network="public"),
        "port": resource("OS::Neutron::Port", network=ref("net")),
    }

    @pytest.mark.parametrize("address", ["disk", "address", "router", "port", "net"])
    def test_it_is_reported_and_left(self, hotseat, workspace, cloud, plan, address):
        hotseat.up(stack(**self.PARTS))
        cloud.disguises[hotseat.ids()[address]] = {"status": "ERROR"}
        check_and_mark(workspace, workspace.stack("main"))
        assert "in status ERROR" in workspace.stack("main").reason
        proposal = plan(stack(**self.PARTS))
        assert any(f"{address} is left as it is" in found.message for found in proposal.problems)
        assert apply(workspace, proposal).status == "UPDATE_COMPLETE"
        assert cloud.deleted == []

    def test_the_user_can_still_have_it_replaced(self, hotseat):
        hotseat.up(stack(**self.PARTS))
        hotseat.json("mark-unhealthy", "main", "address")
        assert hotseat.changes(stack(**self.PARTS)) == {"address": "replace"}

    @pytest.mark.parametrize(
        ("seen", "is_dead"),
        [
            ({"status": "REBUILD", "host_status": "DOWN"}, False),
            ({"host_status": "DOWN", "OS-EXT-STS:task_state": "rebuilding"}, False),
            ({"status": "ERROR", "OS-EXT-STS:power_state": 1}, False),
            ({"status": "ERROR", "OS-EXT-STS:task_state": "rebooting_hard"}, False),
            ({"status": "ERROR", "OS-EXT-STS:power_state": 0}, True),
            ({"host_status": "DOWN", "OS-EXT-STS:power_state": 1}, True),
        ],
    )
    def test_healing_takes_only_a_dead_server(self, hotseat, workspace, cloud, seen, is_dead):
        hotseat.up(stack(web=scaling_group(server(), 1)))
        cloud.disguises[member := hotseat.ids()["web/0"]] = seen
        heal.heal(workspace, workspace.stack("main"))
        assert (member in cloud.deleted) == is_dead

    def test_healing_gives_up_no_volume(self, hotseat, workspace, cloud):
        hotseat.write("member.yaml", stack(vm=server(), disk=DISK))
        hotseat.up(stack(web=scaling_group({"type": "member.yaml"}, 1)))
        hotseat.json("mark-unhealthy", "main", "web/0")
        heal.heal(workspace, workspace.stack("main"))
        assert cloud.deleted == []
        assert (
            "would give up the data or the address of web/0/disk" in hotseat.events()[-1]["reason"]
        )


class TestSnapshotPolicy:
    def down(self, workspace):
        return actions.delete(workspace, "main")

    def test_a_server_of_which_no_image_can_be_taken_is_kept(self, hotseat, workspace, cloud):
        hotseat.up(stack(vm=server() | {"deletion_policy": "Snapshot"}))
        cloud.act(Kind.SERVER, hotseat.ids()["vm"], "os-resetState", {"state": "error"})
        assert "no image can be taken of it, so it is kept" in self.down(workspace).reason
        assert cloud.deleted == []

    @pytest.mark.parametrize("status", ["HARD_REBOOT", "MIGRATING", "RESCUE"])
    def test_an_image_is_asked_for_whatever_the_status(self, hotseat, workspace, cloud, status):
        hotseat.up(stack(vm=server() | {"deletion_policy": "Snapshot"}))
        cloud.disguises[hotseat.ids()["vm"]] = {"status": status}
        assert self.down(workspace).status == "DELETE_COMPLETE"
        assert [thing["kind"] for thing in hotseat.objects()] == ["image"]

    def test_a_volume_in_error_is_kept(self, hotseat, workspace, cloud):
        hotseat.up(stack(disk=DISK | {"deletion_policy": "Snapshot"}))
        cloud.disguises[hotseat.ids()["disk"]] = {"status": "error"}
        assert "cannot be backed up, so it is kept" in self.down(workspace).reason
        assert cloud.deleted == []

    @pytest.mark.parametrize(("thing", "copy"), [(DISK, "volume_backup"), (server(), "image")])
    def test_each_try_makes_a_fresh_copy(self, hotseat, workspace, cloud, thing, copy):
        def refuse(verb, kind, subject):
            if verb == "delete":
                raise package.CloudError("not today")

        hotseat.up(stack(it=thing | {"deletion_policy": "Snapshot"}))
        cloud.before = refuse
        assert self.down(workspace).status == "DELETE_FAILED"
        cloud.behave()
        assert self.down(workspace).status == "DELETE_COMPLETE"
        assert [found["kind"] for found in hotseat.objects()] == [copy, copy]

    @pytest.mark.parametrize("thing", [DISK, server()])
    def test_one_that_is_not_seen_is_not_deleted_uncopied(self, hotseat, workspace, cloud, thing):
        hotseat.up(stack(it=thing | {"deletion_policy": "Snapshot"}))
        cloud.unseen[hotseat.ids()["it"]] = 1
        self.down(workspace)
        assert "it" in " ".join(found["name"] for found in hotseat.objects())


class TestWhatWasThereBefore:
    CLASHES = [
        (Kind.KEYPAIR, "OS::Nova::KeyPair", {"name": "taken", "public_key": KEY}),
        (Kind.FLAVOR, "OS::Nova::Flavor", {"name": "taken", "vcpus": 1, "ram": 1, "disk": 1}),
        (Kind.AGGREGATE, "OS::Nova::HostAggregate", {"name": "taken"}),
    ]

    @pytest.mark.parametrize(("kind", "type_name", "spec"), CLASHES)
    def test_the_plan_names_the_clash(self, hotseat, cloud, kind, type_name, spec):
        cloud.create(kind, spec, "another's")
        [error] = hotseat.plan(stack(it=resource(type_name, **spec)), status=2)["errors"]
        assert error["message"].startswith(f"it asks for the name 'taken', which the {kind} ")

    @pytest.mark.parametrize(("kind", "type_name", "spec"), CLASHES)
    def test_one_made_after_the_plan_outlives_the_stack(
        self, hotseat, workspace, cloud, plan, intercepts, kind, type_name, spec
    ):
        proposal = plan(stack(it=resource(type_name, **spec)))
        theirs = cloud.create(kind, spec, "another's")
        if kind is not Kind.FLAVOR:  # OpenStack can find these only by their looks.
            intercepts["find"] = lambda *_: [theirs]
        assert apply(workspace, proposal).status == "CREATE_FAILED"
        assert actions.delete(workspace, "main").status == "DELETE_COMPLETE"
        assert [thing["id"] for thing in hotseat.objects()] == [theirs["id"]]


class TestAPlanIsAPromise:
    def test_a_worker_destroys_nothing_that_the_request_did_not_show(
        self, hotseat, workspace, cloud, plan
    ):
        hotseat.up(stack(vm=server()))
        queued = enqueue(workspace, plan(stack(vm=server(), disk=DISK)))
        cloud.fail_hosts([hotseat.hosts()["vm"]])
        ended = actions.carry_on(workspace, workspace.store.take(queued.id, this_runner()))
        assert ended.reason == "the plan did not show that vm would go; plan again"
        assert cloud.deleted == []

    def test_what_is_planned_later_is_listed_as_it_may_go(self, hotseat):
        def version(count):
            shelf = {"count": attr("number", "output"), "resource_def": DISK}
            return stack(
                number=probe(value=count), shelf=resource("OS::Heat::ResourceGroup", **shelf)
            )

        hotseat.up(version("2"))
        changes = hotseat.changes(version("1"))
        assert (changes["shelf/0"], changes["shelf/1"]) == ("replace", "replace")
        hotseat.up(version("1"))
        assert len(hotseat.objects("volume")) == 1

    def test_a_scaling_leaves_what_a_failed_update_left_in_another_group(self, hotseat):
        def version(count, **more):
            shelf = resource("OS::Heat::ResourceGroup", count=count, resource_def=DISK)
            return stack(shelf=shelf, web=scaling_group(server(), 1, 3), **more)

        hotseat.up(version(3))
        hotseat.up(version(1, last=probe(fail=True) | {"depends_on": "shelf"}), status=1)
        hotseat.json("scale", "main", "web", 2)
        assert len(hotseat.objects("volume")) == 3

    def test_a_retained_server_is_not_deleted_to_free_its_port(self, hotseat, cloud):
        def version(text):
            vm = server(user_data=text, networks=[{"port": ref("port")}])
            port = resource("OS::Neutron::Port", network=ref("net"))
            return stack(**routed_lan(), port=port, vm=vm | {"deletion_policy": "Retain"})

        hotseat.up(version("1"))
        cloud.act(Kind.SERVER, old := hotseat.ids()["vm"], "suspend", {})
        assert "is to be retained" in hotseat.up(version("2"), status=1)["status_reason"]
        assert [found["id"] for found in hotseat.objects("server")] == [old]


def test_a_refused_abandon_changes_nothing(hotseat):
    own = resource("OS::Valet::Group", name="pair", type="diversity", level="host")
    hotseat.up(stack(group=own, disk=DISK), stack="owner")
    hotseat.up(stack(vm=server(metadata={"valet": {"groups": ["pair"]}})), stack="user")
    path = f"/v1/local/stacks/owner/{hotseat.json('show', 'owner')['id']}"
    with serving(hotseat.home) as client:
        client.ask("DELETE", f"{path}/abandon", status=400)
        hotseat.json("down", "user", "--yes")
        client.ask("DELETE", path, status=204)
        eventually(lambda: not hotseat.json("list")["stacks"])
    assert hotseat.objects() == []
