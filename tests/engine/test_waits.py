"""Laws 5 and 8: a wait says what it is for, notices failure and ends; success is read back."""

import pytest

from hotseat import Kind
from hotseat.clouds.interface import Busy
from support.harness import hosts
from support.stacks import eventually, probe, ref, resource, server, stack

VOLUME = "OS::Cinder::Volume"


@pytest.fixture
def disguise(intercepts):
    """By kind, fields that every read shows in place of the real ones."""
    fields = {}
    intercepts["read"] = lambda read, kind, ids: {
        key: found | fields.get(kind, {}) for key, found in read(kind, ids).items()
    }
    return fields


@pytest.fixture
def talkative(monkeypatch):
    monkeypatch.setattr("hotseat.execution.waits.QUIET_SECONDS", 0.0)


def ignoring(*actions):
    return lambda act, kind, key, action, given: action in actions or act(kind, key, action, given)


def with_port(*ports):
    made = {name: resource("OS::Neutron::Port", network="private") for name in ("a", "b")}
    return stack(vm=server("m1.tiny", networks=[{"port": ref(name)} for name in ports]), **made)


class TestNaming:
    def test_in_the_events_and_the_progress(self, hotseat, talkative):
        hotseat.json("cloud", "init", "--latency", "0.2")
        result = hotseat.run("up", hotseat.write("main.yaml", stack(disk=resource(VOLUME, size=1))))
        said = f"waiting for the volume {hotseat.ids()['disk']} to be ready"
        assert f"disk: {said}" in result.stderr
        assert said in [event["reason"] for event in hotseat.events()]
        assert hotseat.resources()["disk"]["status_reason"] == ""

    def test_in_show(self, hotseat):
        wait = resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=60)
        template = stack(handle=resource("OS::Heat::WaitConditionHandle"), wait=wait)
        with hotseat.start("up", hotseat.write("main.yaml", template)) as process:
            eventually(lambda: "0 of 1 signals to handle" in hotseat.run("show", "main").stdout)
            hotseat.json("signal", "main", "handle")
            process.communicate(timeout=60)
        assert hotseat.resources()["wait"]["status_reason"] == ""

    def test_of_a_busy_cloud(self, hotseat, intercepts, talkative):
        refusals = iter([True, True])

        def busy_at_first(create, *arguments):
            if next(refusals, False):
                raise Busy("the back end is starting")
            return create(*arguments)

        intercepts["create"] = busy_at_first
        hotseat.up(stack(disk=resource(VOLUME, size=1)))
        said = "waiting for the cloud, which says: the back end is starting"
        assert said in [event["reason"] for event in hotseat.events()]

    def test_when_the_operation_runs_out_of_time(self, hotseat, talkative):
        failed = hotseat.up(stack(slow=probe(wait_secs=30)), "--timeout", "0.005", status=1)
        assert failed["status_reason"].endswith("slow was waiting for its 30 s to pass")


class TestDeadlines:
    def test_an_object_that_never_gets_ready(self, hotseat, disguise, monkeypatch):
        monkeypatch.setattr("hotseat.execution.waits.MINUTES", {Kind.SERVER: 0.002})
        hotseat.json("cloud", "init", "--latency", "0.05")
        disguise[Kind.SERVER] = {"status": "BUILD", "OS-EXT-STS:task_state": "spawning"}
        reason = hotseat.up(stack(vm=server("m1.tiny")), status=1)["status_reason"]
        assert "to be ready, and it is in status BUILD (spawning)" in reason

    def test_a_port_that_the_guest_does_not_release(self, hotseat, intercepts, monkeypatch):
        monkeypatch.setattr("hotseat.resources.nova.interfaces.DETACH_MINUTES", 0.0)
        hotseat.up(with_port("a", "b"))
        intercepts["act"] = ignoring("detach_interface")
        assert (
            "the guest did not release it" in hotseat.up(with_port("a"), status=1)["status_reason"]
        )


class TestNoticingFailure:
    @pytest.mark.parametrize(("failures", "status"), [(1, 0), (3, 1)])
    def test_a_detachment_that_the_hypervisor_fails_is_tried_again(
        self, hotseat, intercepts, failures, status
    ):
        hotseat.up(with_port("a", "b"))
        tries = []

        def fail_at_first(act, *arguments):
            tries.append(arguments)
            return len(tries) <= failures or act(*arguments)

        intercepts["act"] = fail_at_first
        intercepts["failure_of"] = lambda *asked: "Nova reports: InterfaceDetachFailed"
        shown = hotseat.up(with_port("a"), status=status)
        assert len(tries) == min(failures + 1, 3)
        assert ("InterfaceDetachFailed" in shown["status_reason"]) == bool(status)

    @pytest.mark.parametrize(
        ("kind", "seen", "said"),
        [
            (
                Kind.SERVER,
                {"status": "ERROR", "fault": {"message": "disk busy"}},
                "ERROR: disk busy",
            ),
            (Kind.VOLUME, {}, "it is in status available"),
            (Kind.VOLUME_ATTACHMENT, {}, "the guest does not release it"),
        ],
    )
    def test_a_deletion_that_comes_to_nothing(
        self, hotseat, intercepts, disguise, kind, seen, said
    ):
        link = resource(
            "OS::Cinder::VolumeAttachment", volume_id=ref("disk"), instance_uuid=ref("vm")
        )
        hotseat.up(stack(vm=server("m1.tiny"), disk=resource(VOLUME, size=1), link=link))
        intercepts["delete"] = lambda delete, asked, key: asked is kind or delete(asked, key)
        disguise[kind] = seen
        assert said in hotseat.json("down", "main", "--yes", status=1)["status_reason"]

    def test_a_deployment_whose_server_breaks_down(self, hotseat, intercepts, monkeypatch):
        monkeypatch.setattr("hotseat.resources.signals.deployment.LOOK_SECONDS", 0.0)
        vm = server("m1.tiny", user_data_format="SOFTWARE_CONFIG")
        setup = resource("OS::Heat::SoftwareDeployment", server=ref("vm"))
        intercepts["read"] = lambda read, kind, ids: {
            key: found | {"status": "ERROR"} for key, found in read(kind, ids).items()
        }
        reason = hotseat.up(stack(vm=vm, setup=setup), status=1)["status_reason"]
        assert reason == "setup: vm cannot report on CREATE: it is in status ERROR"

    @pytest.mark.parametrize("status", ["RESCUE", "SHELVED"])
    def test_a_server_that_is_set_aside_is_not_waited_for(self, hotseat, disguise, status):
        hotseat.up(stack(vm=server("m1.tiny")))
        disguise[Kind.SERVER] = {"status": status}
        (error,) = hotseat.up(stack(vm=server("m1.small")), status=2)["errors"]
        assert error["message"] == f"vm: flavor cannot change while the server is {status}"
        hotseat.up(stack(vm=server("m1.tiny", name="renamed")))


class TestReadingBack:
    @pytest.mark.parametrize(
        ("change", "action", "said"),
        [
            ({"size": 100}, "os-extend", "left it at 1 GB, and not 100"),
            ({"volume_type": "ssd"}, "os-retype", "left it of the type __DEFAULT__"),
            ({"read_only": True}, "os-update_readonly_flag", "read_only, but does not show it"),
        ],
    )
    def test_a_volume_that_is_left_as_it_was(self, hotseat, intercepts, change, action, said):
        hotseat.up(stack(disk=resource(VOLUME, size=1)))
        intercepts["act"] = ignoring(action)
        changed = stack(disk=resource(VOLUME, **{"size": 1, **change}))
        assert said in hotseat.up(changed, status=1)["status_reason"]
        intercepts.clear()
        assert hotseat.changes(changed) == {"disk": "update"}
        hotseat.up(changed)

    def test_a_rebuild_or_an_attachment_that_did_not_happen(self, hotseat, intercepts):
        hotseat.up(with_port("a"))
        intercepts["act"] = ignoring("rebuild", "attach_interface")
        assert (
            "no port of the server for networks[1]"
            in hotseat.up(with_port("a", "b"), status=1)["status_reason"]
        )
        other = with_port("a")
        other["resources"]["vm"]["properties"]["image"] = "other"
        assert "did not rebuild" in hotseat.up(other, status=1)["status_reason"]

    def test_a_field_that_the_cloud_ignores(self, hotseat, intercepts):
        hotseat.up(stack(net=resource("OS::Neutron::Net", name="one")))
        intercepts["update"] = lambda update, kind, key, changes: update(kind, key, {})
        failed = hotseat.up(stack(net=resource("OS::Neutron::Net", name="two")), status=1)
        assert (
            failed["status_reason"]
            == "net: the cloud accepted the change of name, but does not show it"
        )

    def test_an_address_that_a_port_gets_only_once_it_is_bound(self, hotseat, intercepts):
        def deferring(create, kind, *arguments):
            return create(kind, *arguments) | ({"fixed_ips": []} if kind is Kind.PORT else {})

        intercepts["create"] = deferring
        template = with_port("a")
        template["resources"]["reader"] = resource(
            "OS::Heat::Value", value={"get_attr": ["vm", "first_address"]}
        )
        template["outputs"] = {"read": {"value": {"get_attr": ["reader", "value"]}}}
        assert hotseat.up(template)["outputs"]["read"].startswith("10.")


class TestResizing:
    def test_a_stopped_server_ends_on_its_host_and_stays_stopped(self, hotseat, intercepts):
        hotseat.cloud(hosts(1, 2))
        hotseat.up(stack(vm=server("small")))
        home, server_id = hotseat.hosts()["vm"], hotseat.ids()["vm"]
        away = ({"r1h1", "r1h2"} - {home}).pop()
        with hotseat.workspace() as workspace:
            workspace.local_cloud().act(Kind.SERVER, server_id, "os-stop", {})
            intercepts["act"] = lambda act, kind, key, action, given: act(
                kind, key, action, given | ({"host": away} if action == "resize" else {})
            )
            hotseat.up(stack(vm=server("medium")))
            found = workspace.local_cloud().resolve(Kind.SERVER, server_id)
        assert (found["host"], found["status"]) == (home, "SHUTOFF")

    @pytest.mark.parametrize(("count", "status"), [(2, 3), (3, 0)])
    def test_nova_needs_a_second_host_that_the_rules_allow(
        self, hotseat, intercepts, count, status
    ):
        def version(flavor):
            apart = resource("OS::Nova::ServerGroup")
            return stack(apart=apart, a=server(flavor, "apart"), b=server("small", "apart"))

        hotseat.cloud(hosts(1, count))
        hotseat.up(version("small"))
        intercepts["lacks"] = lambda lacks, what: (
            "say so" if what == "resize-in-place" else lacks(what)
        )
        plan = hotseat.plan(version("medium"), status=status)
        assert ("Nova resizes a onto another host" in plan.get("reason", "")) == bool(status)
        intercepts["lacks"] = lambda lacks, what: "say so" if "resize" in what else lacks(what)
        assert len(hotseat.plan(version("medium"))["warnings"]) == bool(status)


def test_check_tells_what_was_done_by_hand_that_no_update_undoes(hotseat):
    template = stack(
        disk=resource(VOLUME, size=1), port=resource("OS::Neutron::Port", network="private")
    )
    hotseat.up(template)
    hotseat.up(stack(vm=server("m1.tiny")), stack="other")
    ids, vm = hotseat.ids(), hotseat.ids("other")["vm"]
    with hotseat.workspace() as workspace:
        cloud = workspace.local_cloud()
        cloud.act(Kind.VOLUME, ids["disk"], "os-extend", {"new_size": 5})
        cloud.create(Kind.VOLUME_ATTACHMENT, {"serverId": vm, "volumeId": ids["disk"]}, "token")
        cloud.act(Kind.SERVER, vm, "attach_interface", {"port_id": ids["port"]})
    said = hotseat.run("check", "main")
    assert said.status == 1
    assert "size is 5, not 1" in said.stdout
    assert said.stdout.count(f"attached to the server {vm}") == 2
    assert hotseat.changes(template) == {}
