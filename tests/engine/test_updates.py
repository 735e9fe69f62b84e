import json

import pytest

from hotseat.clouds.kinds import Kind
from support.harness import hosts
from support.stacks import attr, bring_up, probe, ref, resource, rule, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

NETWORK = {
    "net": resource("OS::Neutron::Net"),
    "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="192.0.2.0/24"),
}


@pytest.fixture(autouse=True)
def three_hosts(hotseat):
    hotseat.cloud(hosts(1, 3))


def database(release, **more):
    return stack(
        **NETWORK,
        port=resource("OS::Neutron::Port", network=ref("net")),
        db=server(user_data=release, networks=[{"port": ref("port")}]),
        disk=resource("OS::Cinder::Volume", size=1),
        link=resource(
            "OS::Cinder::VolumeAttachment", volume_id=ref("disk"), instance_uuid=ref("db")
        ),
        **more,
    )


def change_at(planned, address):
    return next(change for change in planned["changes"] if change["address"] == address)


def test_the_same_input_plans_no_change(hotseat):
    hotseat.up(database("1"))
    assert hotseat.changes(database("1")) == {}


def test_a_plan_gives_each_change_its_cause_and_its_knock_on_changes(hotseat):
    hotseat.up(database("1"))
    planned = hotseat.plan(database("2"))
    assert hotseat.changes(database("2")) == {"db": "replace", "link": "replace"}
    assert change_at(planned, "db")["differences"] == [
        {"property": "user_data", "old": "1", "new": "2", "effect": "replace", "follows": None}
    ]
    (knock_on,) = change_at(planned, "link")["differences"]
    assert (knock_on["new"], knock_on["follows"]) == ("(known after apply)", "db")


def test_a_replaced_server_takes_over_its_port_and_volume(hotseat):
    hotseat.up(database("1"))
    before = hotseat.ids()
    hotseat.up(database("2"))
    after = hotseat.ids()
    assert {name for name in before if before[name] != after[name]} == {"db", "link"}
    assert_holds(hotseat, after)


def assert_holds(hotseat, ids):
    with hotseat.workspace() as workspace:
        cloud = workspace.local_cloud()
        assert cloud.resolve(Kind.PORT, ids["port"])["device_id"] == ids["db"]
        attached = cloud.resolve(Kind.VOLUME, ids["disk"])["attachments"]
    assert [attachment["server_id"] for attachment in attached] == [ids["db"]]
    assert [found["id"] for found in hotseat.objects("server")] == [ids["db"]]


def test_a_rollback_hands_the_port_and_volume_back_to_the_old_server(hotseat):
    hotseat.up(database("1"))
    before = hotseat.ids()
    failing = database("2", last=probe(fail=True) | {"depends_on": "link"})
    assert hotseat.up(failing, "--rollback", status=1)["status"] == "ROLLBACK_COMPLETE"
    assert hotseat.ids()["db"] == before["db"]
    assert_holds(hotseat, hotseat.ids())
    assert hotseat.changes(database("1")) == {}


def test_rolling_back_a_first_create_leaves_nothing(hotseat):
    failing = database("1", last=probe(fail=True) | {"depends_on": "link"})
    assert hotseat.up(failing, "--rollback", status=1)["resources"] == []
    assert hotseat.objects() == []


def test_what_may_be_replaced_is_listed_and_is_kept_if_the_value_turns_out_the_same(hotseat):
    def version(salt):
        user = server(user_data=attr("source", "output"))
        return stack(source=probe(value="same", update_replace_value=salt), user=user)

    hotseat.up(version("a"))
    before = hotseat.ids()["user"]
    doubtful = change_at(hotseat.plan(version("b")), "user")
    assert (doubtful["action"], doubtful["certain"]) == ("replace", False)
    hotseat.up(version("b"))
    assert hotseat.ids()["user"] == before
    assert hotseat.changes(version("b")) == {}


def test_without_a_terminal_nothing_is_replaced_unless_yes_is_given(hotseat):
    hotseat.up(database("1"))
    before = hotseat.ids()
    refusal = hotseat.json("up", hotseat.write("main.yaml", database("2")), status=2)
    assert "--yes" in refusal["errors"][0]["hint"]
    assert hotseat.json("down", "main", status=2)["errors"]
    assert hotseat.ids() == before


def test_a_count_that_only_a_built_resource_knows_is_planned_when_it_is_known(hotseat):
    group = resource("OS::Heat::ResourceGroup", count=attr("size", "output"), resource_def=server())
    template = stack(size=probe(value="3"), web=group, apart=rule("diversity", "host", "web"))
    assert "not known yet" in change_at(hotseat.plan(template), "web")["notes"][0]
    hotseat.up(template)
    assert sorted(hotseat.hosts().values()) == ["r1h1", "r1h2", "r1h3"]
    assert hotseat.changes(template) == {}


def test_a_flavor_that_only_a_built_resource_knows_is_placed_when_it_is_known(hotseat):
    hotseat.up(stack(size=probe(value="large"), vm=server(attr("size", "output"))))
    assert list(hotseat.hosts()) == ["vm"]


def test_a_resize_that_does_not_fit_its_host_moves_the_server(hotseat):
    hotseat.cloud(hosts(1, 2, vcpus=4))
    pinned = server(availability_zone="az1:r1h1")
    hotseat.up(stack(a=pinned, b=server(), pair=rule("affinity", "host", "a", "b")))
    before = hotseat.ids()["b"]
    hotseat.up(stack(a=pinned, b=server("large")))
    assert (hotseat.ids()["b"], hotseat.hosts()["b"]) == (before, "r1h2")


def test_a_new_rule_moves_standing_servers_only_when_asked(hotseat):
    hotseat.up(stack(a=server(), b=server(), pair=rule("affinity", "host", "a", "b")))
    before = hotseat.ids()
    apart = stack(a=server(), b=server(), pair=rule("diversity", "host", "a", "b"))
    assert hotseat.up(apart, status=3)["conflict"] == ["pair"]
    hotseat.up(apart, "--rebalance")
    assert hotseat.ids() == before
    assert len(set(hotseat.hosts().values())) == 2


class TestRoomForAReplacement:
    def test_three_anti_affine_servers_on_three_hosts_are_deleted_first(self, hotseat):
        def version(release):
            servers = {name: server(group="apart", user_data=release) for name in "abc"}
            return stack(apart=resource("OS::Nova::ServerGroup"), **servers)

        hotseat.up(version("1"))
        assert "deleted first" in change_at(hotseat.plan(version("2")), "a")["notes"][0]
        hotseat.up(version("2"))
        assert sorted(found["host"] for found in hotseat.objects("server")) == [
            "r1h1",
            "r1h2",
            "r1h3",
        ]

    def test_a_removed_server_makes_room_for_a_new_one(self, hotseat):
        hotseat.cloud(hosts(1, 1, vcpus=4))
        hotseat.up(stack(old=server("large")))
        hotseat.up(stack(new=server("large")))
        assert hotseat.hosts() == {"new": "r1h1"}

    def test_the_quota_is_counted_at_the_peak(self, hotseat):
        hotseat.cloud(hosts(quotas={"cores": 3}))
        hotseat.up(stack(vm=server("medium", user_data="1")))
        second = stack(vm=server("medium", user_data="2"))
        assert "quota of cores" in change_at(hotseat.plan(second), "vm")["notes"][0]
        assert hotseat.up(second)["status"] == "UPDATE_COMPLETE"

    def test_a_rebuild_needs_nothing_extra(self, hotseat):
        hotseat.cloud(hosts(quotas={"cores": 3}))
        hotseat.up(stack(vm=server("medium", user_data="1", user_data_update_policy="REBUILD")))
        second = stack(vm=server("medium", user_data="2", user_data_update_policy="REBUILD"))
        assert hotseat.changes(second) == {"vm": "update"}
        assert hotseat.up(second)["status"] == "UPDATE_COMPLETE"

    def test_a_stack_past_its_quota_is_refused_before_anything_is_made(self, hotseat):
        hotseat.cloud(hosts(quotas={"cores": 3}))
        refusal = hotseat.up(stack(a=server("medium"), b=server("medium")), status=3)
        assert refusal["fixes"] == ["raise the quota of cores to 4"]
        assert hotseat.objects() == []

    def test_what_holds_a_subnet_that_cannot_exist_twice_goes_before_it(self, hotseat):
        def version(cidr, data):
            subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr=cidr)
            return stack(
                net=NETWORK["net"],
                subnet=subnet,
                vm=server(networks=[{"subnet": ref("subnet")}], user_data=data),
            )

        hotseat.up(version("192.0.2.0/24", "1"))
        assert hotseat.changes(version("192.0.2.0/25", "1"))["vm"] == "update"
        assert hotseat.up(version("192.0.2.0/25", "2"))["status"] == "UPDATE_COMPLETE"
        assert len(hotseat.objects("subnet")) == 1


def test_parallel_boots_do_not_race_for_hosts(hotseat):
    servers = {name: server(group="apart") for name in "abc"}
    for _ in range(5):
        hotseat.up(stack(apart=resource("OS::Nova::ServerGroup"), **servers))
        assert sorted(found["host"] for found in hotseat.objects("server")) == [
            "r1h1",
            "r1h2",
            "r1h3",
        ]
        hotseat.json("down", "main", "--yes")


def test_when_someone_fills_the_planned_host_first_the_server_is_placed_again(hotseat, watched):
    workspace, cloud = watched
    hotseat.cloud(hosts(1, 2, vcpus=4))
    taken = []

    def intrude(verb, kind, spec):
        if kind is Kind.SERVER and not taken:
            taken.append(spec["host"])
            cloud.create(kind, spec, "someone else")

    cloud.before = intrude
    built = bring_up(workspace, hotseat.write("main.yaml", stack(vm=server("large"))))
    assert built.status == "CREATE_COMPLETE"
    assert hotseat.hosts()["vm"] != taken[0]


class TestDrift:
    def test_a_vanished_server_is_reported_and_made_again(self, hotseat, watched):
        hotseat.up(stack(a=server(), b=server()))
        watched[1].delete(Kind.SERVER, hotseat.ids()["b"])
        assert hotseat.json("check", "main", status=1)["drift"][0]["kind"] == "gone"
        third = stack(a=server(), b=server(), c=server())
        assert change_at(hotseat.plan(third), "b")["notes"] == ["it is missing from the cloud"]
        hotseat.up(third)
        assert len(hotseat.objects("server")) == 3
        assert hotseat.json("check", "main")["drift"] == []

    def test_a_change_from_outside_is_found_and_undone(self, hotseat, watched):
        hotseat.up(stack(a=server(name="ours")))
        watched[1].update(Kind.SERVER, hotseat.ids()["a"], {"name": "theirs"})
        (found,) = hotseat.json("check", "main", status=1)["drift"]
        assert found["message"] == "name is 'theirs', not 'ours'"
        hotseat.json("up", "--stack", "main", "--existing")
        assert hotseat.objects("server")[0]["name"] == "ours"

    def test_a_server_moved_against_its_rule_is_moved_back(self, hotseat, watched):
        template = stack(a=server(), b=server(), apart=rule("diversity", "host", "a", "b"))
        hotseat.up(template)
        watched[1].act(Kind.SERVER, hotseat.ids()["b"], "migrate", {"host": hotseat.hosts()["a"]})
        checkup = hotseat.json("check", "main", status=1)
        assert [(d["address"], d["kind"]) for d in checkup["drift"]] == [
            ("b", "moved"),
            ("apart", "rule broken"),
        ]
        assert len(checkup["repairs"]) == 1
        hotseat.up(template)
        assert hotseat.hosts() == {
            name: found["host"]
            for name, physical_id in hotseat.ids().items()
            for found in hotseat.objects("server")
            if found["id"] == physical_id
        }
        assert len(set(hotseat.hosts().values())) == 2
        assert hotseat.json("check", "main")["drift"] == []

    def test_a_server_moved_within_its_rules_stays_where_it_is(self, hotseat, watched):
        hotseat.up(stack(a=server()))
        elsewhere = "r1h2" if hotseat.hosts()["a"] == "r1h1" else "r1h1"
        watched[1].act(Kind.SERVER, hotseat.ids()["a"], "migrate", {"host": elsewhere})
        hotseat.up(stack(a=server()))
        assert hotseat.hosts() == {"a": elsewhere}
        assert hotseat.json("check", "main")["drift"] == []


class TestSavedPlans:
    def test_one_is_carried_out_exactly_even_if_the_files_have_changed(self, hotseat):
        planned = hotseat.plan(stack(a=server(), b=server()), "--out", "saved")
        hotseat.write("main.yaml", stack(c=server()))
        hotseat.json("up", "--plan", "saved")
        assert hotseat.hosts() == planned["placements"]
        hotseat.json("down", "main", "--yes")
        refusal = hotseat.json("up", "--plan", "saved", status=1)
        assert "carried out before" in refusal["errors"][0]["message"]

    def test_one_is_refused_once_the_stack_has_changed(self, hotseat):
        hotseat.up(stack(a=server()))
        hotseat.plan(stack(), "--out", "saved")
        hotseat.up(stack(a=server(), b=server()))
        refusal = hotseat.json("up", "--plan", "saved", status=1)
        assert "has changed since" in refusal["errors"][0]["message"]
        assert len(hotseat.objects("server")) == 2

    def test_one_is_refused_once_its_host_is_taken(self, hotseat):
        hotseat.cloud(hosts(1, 2, vcpus=4))
        host = hotseat.plan(stack(a=server("large")), "--out", "saved")["placements"]["a"]
        hotseat.up(stack(b=server(availability_zone=f"az1:{host}")), stack="other")
        assert hotseat.json("up", "--plan", "saved", status=1)["errors"]

    @pytest.mark.parametrize("text", ["", "[]", json.dumps({"hotseat_plan": 1, "ticket": "{}"})])
    def test_any_other_file_is_refused(self, hotseat, text):
        refusal = hotseat.json("up", "--plan", hotseat.write("saved", text), status=2)
        assert refusal["errors"][0]["file"] == "saved"


class TestPolicies:
    def test_what_is_retained_stays_in_the_cloud(self, hotseat):
        hotseat.write("inner.yaml", stack(disk=resource("OS::Cinder::Volume", size=1)))
        keep = {"deletion_policy": "Retain"}
        hotseat.up(stack(vm=server() | keep, inner={"type": "inner.yaml"} | keep, other=server()))
        hotseat.json("down", "main", "--yes")
        assert sorted(thing["kind"] for thing in hotseat.objects()) == ["port", "server", "volume"]

    def test_an_external_resource_is_used_and_never_deleted_until_it_is_adopted(
        self, hotseat, watched
    ):
        outside = watched[1].create(Kind.VOLUME, {"size": 1, "name": "theirs"}, "by hand")["id"]
        disk = resource("OS::Cinder::Volume", size=1, name="theirs")
        external = stack(
            {"name": attr("disk", "display_name")}, disk=disk | {"external_id": outside}
        )
        assert hotseat.up(external)["outputs"] == {"name": "theirs"}
        hotseat.up(stack())
        assert len(hotseat.objects()) == 1
        hotseat.up(external)
        hotseat.up(stack(disk=disk))
        assert hotseat.ids() == {"disk": outside}
        hotseat.json("down", "main", "--yes")
        assert hotseat.objects() == []

    def test_a_restricted_replacement_is_refused_before_anything_changes(self, hotseat):
        limits = {"resource_registry": {"resources": {"db": {"restricted_actions": "replace"}}}}
        environment = hotseat.write("env.json", limits)
        hotseat.up(database("1"), "-e", environment)
        refusal = hotseat.up(database("2"), "-e", environment, status=2)
        assert refusal["errors"][0]["message"].startswith(
            "restricted_actions forbids to replace db"
        )

    def test_a_resource_marked_unhealthy_is_replaced_unless_the_mark_is_taken_back(self, hotseat):
        hotseat.up(stack(a=server(), b=server()))
        for name in "ab":
            hotseat.json("mark-unhealthy", "main", name, "slow disk")
        hotseat.json("mark-unhealthy", "main", "b", "--reset")
        assert hotseat.changes(stack(a=server(), b=server())) == {"a": "replace"}

    def test_a_suspended_stack_takes_no_update_until_it_is_resumed(self, hotseat, watched):
        def statuses():
            return [found["status"] for found in watched[1].search(Kind.SERVER, {})]

        hotseat.up(database("1"))
        assert hotseat.json("suspend", "main")["status"] == "SUSPEND_COMPLETE"
        assert statuses() == ["SUSPENDED"]
        assert "suspended" in hotseat.up(database("2"), status=2)["errors"][0]["message"]
        assert hotseat.json("resume", "main")["status"] == "RESUME_COMPLETE"
        assert statuses() == ["ACTIVE"]
        assert hotseat.changes(database("1")) == {}

    def test_a_stack_past_its_timeout_fails_and_leaves_nothing_in_progress(self, hotseat):
        failed = hotseat.up(stack(slow=probe(wait_secs=600)), "--timeout", "0.002", status=1)
        assert "timeout" in failed["status_reason"]
        assert [entry["status"] for entry in failed["resources"]] == ["CREATE_FAILED"]


def test_a_renamed_resource_is_not_replaced_even_when_it_moves_into_a_nested_stack(hotseat):
    hotseat.up(stack(a=server(), b=server(), apart=rule("diversity", "host", "a", "b")))
    before = hotseat.ids()
    hotseat.json("rename", "main", "a", "first")
    hotseat.json("rename", "main", "b", "inner/second")
    hotseat.write("inner.yaml", stack(second=server()))
    moved = stack(
        first=server(),
        inner={"type": "inner.yaml"},
        apart=rule("diversity", "host", "first", "inner"),
    )
    hotseat.up(moved)
    assert (hotseat.ids()["first"], hotseat.ids()["inner/second"]) == (before["a"], before["b"])


def test_existing_keeps_the_files_and_parameters_that_are_not_given_again(hotseat):
    template = stack({"both": [{"get_param": "a"}, {"get_param": "b"}]})
    template["parameters"] = {name: {"type": "string"} for name in "ab"}
    hotseat.up(template, "-P", "a=1", "-P", "b=1")
    (hotseat.folder / "main.yaml").unlink()
    updated = hotseat.json("up", "--stack", "main", "--existing", "-P", "b=2")
    assert updated["outputs"] == {"both": ["1", "2"]}


def test_no_secret_reaches_a_plan_an_event_an_error_or_the_disk(hotseat):
    secret = {"get_param": "secret"}
    inner = stack(
        {"back": {"get_param": "given"}}, vm=server(user_data={"get_param": "given"}, name="plain")
    )
    hotseat.write("inner.yaml", inner | {"parameters": {"given": {"type": "string"}}})
    half = {"str_split": ["-", secret, 0]}
    template = stack(
        {"password": attr("random", "value")},
        random=resource("OS::Heat::RandomString", salt=secret),
        inner=resource("inner.yaml", given=half),
        copy=resource("OS::Heat::Value", value=attr("inner", "back")),
        web=resource("OS::Heat::ResourceGroup", resource_def=probe(value=half)),
        user=probe(value=attr("random", "value")),
    ) | {"parameters": {"secret": {"type": "string", "hidden": True}}}
    generated = hotseat.up(template, "-P", "secret=swordfish-1")["outputs"]["password"]
    seen = [
        hotseat.run("plan", "main.yaml", "-P", "secret=marlinspike-2", "--out", "saved", *flags)
        for flags in ([], ["--json"])
    ]
    seen += [hotseat.run("up", "--plan", "saved"), hotseat.run("events", "main")]
    template["resources"]["vm"] = server(secret)
    seen += [
        hotseat.run("plan", hotseat.write("main.yaml", template), "-P", "secret=marlinspike-2")
    ]
    assert [result.status for result in seen] == [0, 0, 0, 0, 2]
    stored = [*hotseat.home.glob("store.*"), hotseat.folder / "saved"]
    texts = [r.stdout + r.stderr for r in seen] + [f.read_bytes().decode("latin-1") for f in stored]
    for text in texts:
        assert not any(word in text for word in ("swordfish", "marlinspike", generated))
