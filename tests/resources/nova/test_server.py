import pytest

from hotseat.clouds.kinds import Kind
from support.cloud_stacks import behind, found, resource, seen, server, settles, stack
from support.harness import hosts
from support.stacks import attr, ref

pytestmark = pytest.mark.usefixtures("quick_polls")


@pytest.fixture
def calls(intercepts):
    """What the cloud is asked to do to servers: each boot's spec, and each action."""
    asked = []

    def note_create(create, kind, spec, *rest):
        if kind is Kind.SERVER:
            asked.append(("boot", spec))
        return create(kind, spec, *rest)

    def note_act(act, kind, object_id, action, arguments):
        asked.append((action, arguments))
        return act(kind, object_id, action, arguments)

    intercepts["create"] = note_create
    intercepts["act"] = note_act
    return asked


@pytest.mark.parametrize(
    ("before", "after", "action", "expected"),
    [
        ({}, {"name": "web", "tags": ["a"], "metadata": {"n": 1}}, "update", []),
        ({}, {"flavor": "m1.small"}, "update", ["resize", "confirmResize"]),
        ({}, {"flavor": "m1.small", "flavor_update_policy": "REPLACE"}, "replace", ["boot"]),
        ({}, {"image": "debian"}, "update", ["rebuild"]),
        ({}, {"image": "debian", "image_update_policy": "REPLACE"}, "replace", ["boot"]),
        ({}, {"user_data": "#!x"}, "replace", ["boot"]),
        ({}, {"user_data": "#!x", "user_data_update_policy": "REBUILD"}, "update", ["rebuild"]),
        ({}, {"user_data": "#!x", "user_data_update_policy": "IGNORE"}, "update", []),
        ({"admin_pass": "a"}, {"admin_pass": "b"}, "update", ["changePassword"]),
        ({}, {"key_name": "mine"}, "replace", ["boot"]),
        ({}, {"admin_user": "root"}, "update", []),
        ({}, {"flavor": "1"}, None, []),
    ],
)
def test_a_change_does_what_its_policy_says(hotseat, calls, before, after, action, expected):
    hotseat.up(stack({"vm": server(**before)}))
    first, changed = hotseat.ids()["vm"], stack({"vm": server(**after)})
    calls.clear()

    assert hotseat.changes(changed).get("vm") == action
    hotseat.up(changed)

    assert [name for name, _ in calls] == expected
    assert (hotseat.ids()["vm"] == first) == (action != "replace")
    assert settles(hotseat, changed)


def test_an_update_waits_for_each_slow_step_and_leaves_foreign_metadata(hotseat):
    hotseat.json("cloud", "init", "--latency", 0.05)
    hotseat.up(stack({"vm": server(metadata={"old": "1"})}))
    with behind(hotseat) as cloud:
        cloud.update(Kind.SERVER, hotseat.ids()["vm"], {"metadata": {"old": "1", "theirs": "x"}})

    hotseat.up(stack({"vm": server(flavor="m1.large", image="debian", metadata={"new": [1]})}))

    vm = seen(hotseat, "server", "vm")
    assert (vm["status"], vm["flavor"]["vcpus"], vm["image"]) == ("ACTIVE", 4, {"id": "debian"})
    assert vm["metadata"] == {"theirs": "x", "new": "[1]"}


def test_a_resize_that_outgrows_its_host_goes_to_one_with_room(hotseat):
    hotseat.cloud(hosts(per_rack=2, vcpus=4))
    pinned = server(flavor="medium", availability_zone="az1:r1h1")
    hotseat.up(stack({"other": pinned}), stack="other")
    hotseat.up(stack({"vm": server(flavor="small")}), "--objective", "pack")
    assert hotseat.hosts() == {"vm": "r1h1"}

    hotseat.up(stack({"vm": server(flavor="large")}))

    assert hotseat.hosts() == {"vm": seen(hotseat, "server", "vm")["host"]} == {"vm": "r1h2"}


@pytest.mark.parametrize(
    ("tamper", "action"),
    [
        (lambda cloud, vm: cloud.update(Kind.SERVER, vm, {"name": "other"}), "update"),
        (lambda cloud, vm: cloud.update(Kind.SERVER, vm, {"metadata": {}}), "update"),
        (lambda cloud, vm: cloud.update(Kind.SERVER, vm, {"tags": []}), "update"),
        (lambda cloud, vm: cloud.act(Kind.SERVER, vm, "resize", {"flavorRef": "3"}), "update"),
        (lambda cloud, vm: cloud.act(Kind.SERVER, vm, "rebuild", {"imageRef": "x"}), "update"),
        (lambda cloud, vm: cloud.delete(Kind.PORT, cloud.search(Kind.PORT, {})[0]["id"]), "update"),
        (
            lambda cloud, vm: cloud.act(Kind.SERVER, vm, "os-resetState", {"state": "error"}),
            "replace",
        ),
        (lambda cloud, vm: cloud.delete(Kind.SERVER, vm), "create"),
    ],
)
def test_what_was_changed_from_outside_is_found_and_put_back(hotseat, tamper, action):
    template = stack({"vm": server(name="web", metadata={"role": "web"}, tags=["a"])})
    hotseat.up(template)
    before = seen(hotseat, "server", "vm")
    with behind(hotseat) as cloud:
        tamper(cloud, before["id"])

    assert hotseat.changes(template) == {"vm": action}
    hotseat.up(template)

    after = seen(hotseat, "server", "vm")
    for field in ("name", "metadata", "tags", "flavor", "image", "status"):
        assert after[field] == before[field]
    assert len(after["addresses"]["private"]) == 1
    assert settles(hotseat, template)


def test_a_stacks_servers_are_suspended_and_resumed(hotseat):
    hotseat.up(stack({"vm": server()}))
    for command, status in [("suspend", "SUSPENDED"), ("resume", "ACTIVE")]:
        hotseat.json(command, "main")
        assert seen(hotseat, "server", "vm")["status"] == status


@pytest.mark.parametrize(
    "mapping",
    [
        {"block_device_mapping": [{"device_name": "vda", "volume_id": ref("root")}]},
        {"block_device_mapping_v2": [{"volume_id": ref("root"), "delete_on_termination": True}]},
    ],
)
def test_a_root_volume_survives_the_replacement_of_its_server(hotseat, mapping):
    def version(number):
        vm = server(
            image=None, user_data=f"#!{number}", user_data_update_policy="REBUILD", **mapping
        )
        return stack({"root": resource("Cinder::Volume", size=5, image="cirros"), "vm": vm})

    hotseat.up(version(1))
    before = hotseat.ids()
    assert hotseat.changes(version(2)) == {"vm": "replace"}
    hotseat.up(version(2))

    after = hotseat.ids()
    assert after["root"] == before["root"]
    [attachment] = seen(hotseat, "volume", "root")["attachments"]
    assert (attachment["server_id"], attachment["device"]) == (after["vm"], "/dev/vda")
    assert settles(hotseat, version(2))


def test_nova_makes_the_devices_that_are_no_volume_yet(hotseat, calls):
    devices = [
        {"swap_size": 512},
        {"image_id": "cirros", "volume_size": 8, "delete_on_termination": True},
        {"ephemeral_size": 2, "ephemeral_format": "xfs"},
    ]
    template = stack({"vm": server(image=None, block_device_mapping_v2=devices)})
    hotseat.up(template)

    mapped = calls[0][1]["block_device_mapping_v2"]
    assert [(d["boot_index"], d["destination_type"], d.get("guest_format")) for d in mapped] == [
        (-1, "local", "swap"),
        (0, "volume", None),
        (-1, "local", "xfs"),
    ]
    assert [volume["size"] for volume in found(hotseat, "volume")] == [8]
    assert settles(hotseat, template)


def test_the_snapshot_policy_keeps_an_image(hotseat):
    hotseat.up(stack({"vm": server() | {"deletion_policy": "Snapshot"}}))
    hotseat.json("down", "main", "--yes")
    assert [thing["kind"] for thing in hotseat.objects()] == ["image"]


def test_a_consoles_url_is_an_error_of_that_output_alone(hotseat):
    outputs = {"url": attr("vm", "console_urls", "novnc"), "name": attr("vm", "name")}
    shown = hotseat.up(stack({"vm": server(name="web")}, **outputs))
    assert shown["outputs"]["name"] == "web"
    assert "expires" in shown["output_errors"]["url"]


@pytest.mark.parametrize("valet", [{"groups": ["racks"]}, '{"groups": ["racks"]}'])
def test_metadata_joins_a_named_group(hotseat, valet):
    hotseat.cloud(hosts(racks=2))
    group = resource("Valet::Group", name="racks", type="diversity", level="rack")
    hotseat.up(stack({"group": group}), stack="groups")
    member = server(flavor="small", metadata={"valet": valet})
    hotseat.up(stack({"a": member, "b": member}), "--objective", "pack")
    assert sorted(host[:2] for host in hotseat.hosts().values()) == ["r1", "r2"]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"image": None}, "a server needs an image, or a block device to boot from"),
        ({"networks": [{"fixed_ip": "10.0.0.1"}]}, "one of 'network', 'subnet', 'port' and"),
        ({"networks": [{"port": "p", "fixed_ip": "10.0.0.1"}]}, "'port' and 'fixed_ip' exclude"),
        ({"networks": [{"allocate_network": "auto"}, {"network": "n"}]}, "must be all that"),
        ({"block_device_mapping_v2": [{"image": "i"}]}, "needs a volume_size"),
        ({"block_device_mapping_v2": [{"volume_id": "v", "swap_size": 1}]}, "exclude each other"),
        (
            {"block_device_mapping": [{"device_name": "vdb"}]},
            "one of 'volume_id' and 'snapshot_id'",
        ),
        ({"metadata": {"long": "x" * 256}}, "metadata 'long' is over 255 characters long"),
        ({"user_data": "x" * 50_000}, "and Nova takes 65,535"),
    ],
)
def test_what_nova_would_refuse_is_refused_before_anything_is_made(hotseat, properties, message):
    [error] = hotseat.errors(stack({"vm": server(**properties)}))
    assert message in error


@pytest.mark.parametrize(
    ("properties", "name"),
    [
        ({"personality": {"/etc/motd": "hi"}}, "personality"),
        ({"reservation_id": "r-1"}, "reservation_id"),
        ({"software_config_transport": "ZAQAR_MESSAGE"}, "software_config_transport"),
        ({"networks": [{"port": "p"}], "security_groups": ["web"]}, "security_groups"),
        (
            {"block_device_mapping_v2": [{"volume_id": "v", "delete_on_termination": True}]},
            "delete_on_termination",
        ),
    ],
)
def test_a_property_without_effect_is_warned_about_by_name(hotseat, properties, name):
    result = hotseat.run(
        "validate", hotseat.write("main.yaml", stack({"vm": server(**properties)}))
    )
    assert result.status == 0
    assert f"{name} has no effect" in result.stderr


def test_a_pin_holds_whatever_zone_it_names_and_show_does_not_tell_the_host(hotseat):
    hotseat.cloud(hosts())
    vm = server(flavor="small", availability_zone="nova:r1h2")
    shown = hotseat.up(stack({"vm": vm}, show=attr("vm", "show")))["outputs"]["show"]
    assert hotseat.hosts() == {"vm": "r1h2"}
    assert shown["status"] == "ACTIVE"
    assert "r1h2" not in str(shown)
