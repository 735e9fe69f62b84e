"""Whole commands on clouds with cells, bare metal, devices, shared storage and unified limits."""

import pytest

from support.scripted_hosts import NOVA, ON, PLACEMENT, SIZE
from support.scripted_openstack import Reply
from support.stacks import rule, scaling_group, stack
from support.stacks import server as any_server

DISKLESS = {name: size for name, size in SIZE.items() if name != "DISK_GB"}


def server(flavor="small", **properties):
    return any_server(flavor, networks=[{"allocate_network": "none"}], **properties)


def fleet(count, flavor="small", most=None):
    return stack(web=scaling_group(server(flavor), count, most))


def with_hosts(nova, *names, size=SIZE):
    for name in names:
        nova.add_host(name, size)


def placed(hotseat, template):
    return sorted(hotseat.plan(template, *ON)["placements"].values())


def test_hosts_behind_a_short_page_are_found(hotseat, nova):
    with_hosts(nova, *"abcde")
    assert placed(hotseat, fleet(5)) == list("abcde")


def test_a_host_that_placement_passes_over_is_not_planned(hotseat, nova):
    with_hosts(nova, *"abc")
    nova.passed_over = {"a", "c"}
    assert placed(hotseat, fleet(2)) == ["b", "b"]
    nova.passed_over.add("b")
    assert "Placement" in hotseat.plan(fleet(1), *ON, status=3)["reason"]


def test_a_host_that_the_plan_empties_may_be_passed_over_only_for_being_full(hotseat, nova):
    nova.add_host("a")
    hotseat.up(stack(vm=server()), *ON)
    nova.passed_over = {"a"}
    assert placed(hotseat, stack(vm=server(config_drive=True))) == ["a"]


def test_placement_is_asked_for_a_flavors_groups_and_traits(hotseat, nova, remote):
    nova.add_host("a")
    specs = {"resources1:VGPU": "1", "resources_B:VGPU": "2", "trait_B:CUSTOM_B": "required"}
    nova.add_flavor("gpus", **specs | {"trait:CUSTOM_OLD": "forbidden", "group_policy": "isolate"})
    zone = {"id": 1, "uuid": "u1", "name": "z", "availability_zone": "az1", "hosts": ["a"]}
    remote.on(f"GET {NOVA}/os-aggregates", {"aggregates": [zone]})
    hotseat.plan(
        stack(web=scaling_group(server("gpus", availability_zone="az1"), 3)), *ON, status=3
    )
    (_, asked) = remote.asked(f"GET {PLACEMENT}/allocation_candidates")
    assert asked.query == {
        "resources": "VCPU:1,MEMORY_MB:1024,DISK_GB:10",
        "resources1": "VGPU:1",
        "resources_B": "VGPU:2",
        "required": "!CUSTOM_OLD",
        "required_B": "CUSTOM_B",
        "group_policy": "isolate",
        "member_of": "in:u1",
    }


@pytest.mark.parametrize(("free", "fits"), [((1, 1), 0), ((3, 3), 2), ((4, 2), 3)])
def test_what_is_free_on_two_devices_does_not_add_up(hotseat, nova, free, fits):
    nova.add_host("a")
    nova.add_flavor("gpu", **{"resources:VGPU": "2"})
    for number, amount in enumerate(free):
        nova.add_provider(f"gpu{number}", {"VGPU": 4}, below="a", used={"VGPU": 4 - amount})
    assert placed(hotseat, fleet(fits, "gpu")) == ["a"] * fits
    hotseat.plan(fleet(fits + 1, "gpu"), *ON, status=3)


class TestSharedStorage:
    @pytest.fixture(autouse=True)
    def ceph(self, nova):
        with_hosts(nova, *"abc", size=DISKLESS)
        nova.add_provider("ceph", {"DISK_GB": 1000}, used={"DISK_GB": 975}, serves="abc")
        nova.chosen = "b"

    def test_it_counts_once_for_all_its_hosts(self, hotseat):
        hotseat.plan(fleet(2), *ON)
        reason = hotseat.plan(fleet(3), *ON, status=3)["reason"]
        assert reason == "3 servers would take 30 disk_gb from a pool that hosts share; 25 are free"

    def test_what_it_cannot_hold_goes_to_hosts_with_disks(self, hotseat, nova):
        nova.add_host("z")
        assert placed(hotseat, fleet(7)) == ["z"] * 5

    def test_no_host_is_named_for_a_server_that_draws_on_it(self, hotseat, nova):
        """Nova would look only at the providers of that host, and find no disk."""
        hotseat.up(stack(vm=server()), *ON)
        assert (nova.boots, hotseat.hosts()) == ([None], {"vm": "b"})

    def test_a_replacement_deletes_first_where_it_has_no_room_for_both(self, hotseat, nova):
        nova.add_flavor("big", disk=20)
        hotseat.up(stack(vm=server("big")), *ON)
        nova.providers["ceph"]["used"]["DISK_GB"] += 20
        (change,) = hotseat.plan(stack(vm=server("big", config_drive=True)), *ON)["changes"]
        assert "no room for old and new together" in " ".join(change["notes"])


class TestBareMetal:
    @pytest.fixture(autouse=True)
    def ironic(self, nova):
        nova.add_host("a")
        nova.add_host("conductor", {"CUSTOM_METAL": 1}, kind="ironic")
        nothing = {f"resources:{name}": "0" for name in SIZE}
        nova.add_flavor("metal", **nothing | {"resources:CUSTOM_METAL": "1"})
        nova.chosen = "conductor"

    def test_it_is_left_to_nova_beside_servers_that_are_pinned(self, hotseat, nova):
        template = stack(db=server("metal", availability_zone="metal"), web=server())
        assert hotseat.plan(template, *ON)["placements"] == {"web": "a"}
        hotseat.up(template, *ON)
        assert set(nova.boots) == {None, "a"}
        assert hotseat.changes(template) == {}
        hotseat.json("check", "main")
        hotseat.json("down", "main", "--yes")
        assert nova.servers == {}

    def test_a_rule_that_only_placement_could_keep_is_refused(self, hotseat):
        servers = {"db": server("metal"), "web": server()}
        hotseat.plan(stack(**servers, rule=rule("diversity", "host", *servers)), *ON)
        refused = hotseat.plan(
            stack(**servers, rule=rule("affinity", "host", *servers)), *ON, status=2
        )
        assert refused["errors"][0]["message"] == "rule cannot be kept: db is bare metal"


class TestACellThatIsDown:
    def template(self, **changes):
        db = server(availability_zone="nova:a", **changes)
        return stack(
            db=db, web=scaling_group(server(), 0, 9), apart=rule("diversity", "host", "db", "web")
        )

    @pytest.fixture(autouse=True)
    def outage(self, hotseat, nova):
        with_hosts(nova, *"abc")
        hotseat.up(self.template(), *ON)
        nova.down = {"a"}

    def test_other_cells_take_new_servers_and_its_own_are_left_alone(self, hotseat, nova):
        hotseat.json("scale", "main", "web", 2)
        assert sorted(nova.boots) == ["a", "b", "c"]
        planned = hotseat.plan(self.template())
        assert planned["changes"] == []
        assert "cannot reach the cell" in planned["warnings"][0]["message"]
        assert hotseat.hosts()["db"] == "a"
        assert [one["kind"] for one in hotseat.json("check", "main", status=1)["drift"]] == [
            "unseen"
        ]
        nova.down = set()
        assert hotseat.changes(self.template()) == {}

    def test_a_change_to_a_server_in_it_is_refused_before_anything_is_touched(self, hotseat):
        (error,) = hotseat.plan(self.template(name="other"), status=1)["errors"]
        assert error["message"] == "db is to change, but Nova cannot reach the cell that holds it"

    def test_a_host_that_cannot_be_told_leaves_a_full_cloud_undecided(self, hotseat, nova):
        assert hotseat.plan(fleet(17), *ON, stack="more", status=3)
        nova.add_host("d", node="named-otherwise")
        assert "1 host" in hotseat.plan(fleet(17), *ON, stack="more", status=4)["reason"]


def test_a_stated_limit_of_instances_counts_those_that_run(hotseat, nova, monkeypatch):
    nova.add_host("a")
    nova.nodes[0]["running_vms"] = 2
    assert len(placed(hotseat, fleet(2))) == 2
    monkeypatch.setenv("HOTSEAT_MAX_INSTANCES_PER_HOST", "3")
    assert len(placed(hotseat, fleet(1))) == 1
    hotseat.plan(fleet(2), *ON, status=3)


def test_a_pin_that_passes_no_filter_is_not_used_against_a_presumption(hotseat, nova, remote):
    with_hosts(nova, *"ab")
    own = {"id": 1, "name": "own", "availability_zone": None, "hosts": ["a"]}
    remote.on(
        f"GET {NOVA}/os-aggregates",
        {"aggregates": [own | {"metadata": {"filter_tenant_id": "demo"}}]},
    )
    assert set(placed(hotseat, fleet(10))) == {"a", "b"}
    remote.on(f"GET {NOVA}/", {"version": {"id": "v2.1", "version": "2.72"}})
    assert set(placed(hotseat, fleet(10))) == {"a"}


class TestUnifiedLimits:
    @pytest.fixture(autouse=True)
    def no_cores(self, nova, remote):
        nova.add_host("a", SIZE | {"VGPU": 8})
        nova.add_flavor("gpu", **{"resources:VGPU": "1"})
        limits = {"maxTotalCores": 0, "maxTotalRAMSize": 0, "maxTotalInstances": 5}
        remote.on(f"GET {NOVA}/limits", {"limits": {"absolute": limits}})
        remote.on(f"GET {PLACEMENT}/usages", {"usages": {"VGPU": 1}})

    def set_limits(self, remote, registered, own=()):
        defaults = [{"resource_name": n, "default_limit": v} for n, v in registered.items()]
        remote.on("GET /keystone/v3/registered_limits", {"registered_limits": defaults})
        limits = [{"resource_name": n, "resource_limit": v} for n, v in dict(own).items()]
        remote.on("GET /keystone/v3/limits", {"limits": limits})

    @pytest.mark.parametrize(
        ("registered", "status"),
        [({"servers": 5}, 0), ({"servers": 5, "class:VCPU": 0}, 3), ({}, 3)],
    )
    def test_a_zero_refuses_only_where_someone_has_set_it(
        self, hotseat, remote, registered, status
    ):
        self.set_limits(remote, registered)
        hotseat.plan(fleet(1), *ON, status=status)

    def test_a_zero_refuses_nothing_where_keystone_does_not_say(self, hotseat, remote):
        remote.on("GET /keystone/v3/registered_limits", Reply(403))
        hotseat.plan(fleet(5), *ON)
        assert "instances is 5" in hotseat.plan(fleet(6), *ON, status=3)["reason"]

    def test_a_limit_on_another_class_warns_until_it_is_stated_to_apply(
        self, hotseat, remote, monkeypatch
    ):
        self.set_limits(remote, {"servers": 5, "class:VGPU": 9}, {"class:VGPU": 2})
        assert hotseat.plan(fleet(1, "gpu"), *ON)["warnings"] == []
        said = "the quota of class:VGPU is 2, 1 are in use, and the plan needs 2 more"
        assert said in hotseat.plan(fleet(2, "gpu"), *ON)["warnings"][0]["message"]
        monkeypatch.setenv("HOTSEAT_UNIFIED_LIMITS", "true")
        assert hotseat.plan(fleet(2, "gpu"), *ON, status=3)["reason"] == said


def test_one_who_may_see_hosts_and_not_name_them_still_builds(hotseat, nova, remote):
    with_hosts(nova, *"abc")
    said = "Policy doesn't allow compute:servers:create:requested_destination to be performed."
    refusal = Reply(403, {"forbidden": {"message": said}})
    remote.on(
        f"POST {NOVA}/servers", lambda r: refusal if "host" in r.body["server"] else nova.boot(r)
    )
    nova.chosen = "c"
    hotseat.up(stack(vm=server()), *ON)
    assert hotseat.hosts() == {"vm": "c"}
