import pytest

from hotseat.clouds.kinds import Kind
from support.cloud_stacks import (
    behind,
    failing_after,
    found,
    resource,
    seen,
    server,
    settles,
    stack,
)
from support.harness import hosts
from support.stacks import attr, ref

pytestmark = pytest.mark.usefixtures("quick_polls")


def disk(**properties):
    return {"disk": resource("Cinder::Volume", **{"size": 10} | properties)}


def attached(release=1, **properties):
    tie = resource(
        "Cinder::VolumeAttachment",
        instance_uuid=ref("vm"),
        volume_id=ref("disk"),
        mountpoint="/dev/vdd",
    )
    return disk(**properties) | {"vm": server(user_data=f"#!{release}"), "tie": tie}


@pytest.mark.parametrize("latency", [0, 0.05])
def test_a_replaced_server_takes_over_the_volume(hotseat, latency):
    hotseat.json("cloud", "init", "--latency", latency)
    hotseat.up(stack(attached(1)))
    volume_id = hotseat.ids()["disk"]

    assert hotseat.changes(stack(attached(2))) == {"vm": "replace", "tie": "replace"}
    hotseat.up(stack(attached(2)))

    assert seen(hotseat, "volume", "disk")["attachments"] == [
        {"volume_id": volume_id, "server_id": hotseat.ids()["vm"], "device": "/dev/vdd"}
    ]
    assert settles(hotseat, stack(attached(2)))


def test_a_rollback_gives_the_volume_back_to_the_old_server(hotseat):
    hotseat.up(stack(attached(1)))
    before = hotseat.ids()
    shown = hotseat.up(stack(attached(2) | failing_after("tie")), "--rollback", status=1)

    assert shown["status"] == "ROLLBACK_COMPLETE"
    [attachment] = seen(hotseat, "volume", "disk")["attachments"]
    assert (attachment["volume_id"], attachment["server_id"]) == (before["disk"], before["vm"])
    assert settles(hotseat, stack(attached(1)))


def test_an_attached_volume_changes_in_place(hotseat):
    hotseat.up(stack(attached()))
    changes = {"size": 20, "name": "logs", "volume_type": "ssd", "metadata": {"keep": 30}}
    template = stack(
        attached(**changes), size=attr("disk", "size"), name=attr("disk", "display_name")
    )

    assert hotseat.changes(template) == {"disk": "update"}
    assert hotseat.up(template)["outputs"] == {"size": "20", "name": "logs"}

    assert (changes | {"metadata": {"keep": "30"}}).items() <= seen(
        hotseat, "volume", "disk"
    ).items()
    assert settles(hotseat, template)


def test_a_volume_is_never_shrunk_or_replaced_to_get_there(hotseat):
    hotseat.up(stack(disk()))
    [error] = hotseat.up(stack(disk(size=5)), status=2)["errors"]
    assert "a volume cannot shrink from 10 to 5 GB" in error["message"]
    assert seen(hotseat, "volume", "disk")["size"] == 10


def test_a_rollback_leaves_a_volume_as_large_as_it_has_grown(hotseat):
    hotseat.up(stack(disk()))
    shown = hotseat.up(stack(disk(size=20) | failing_after("disk")), "--rollback", status=1)
    assert shown["status"] == "ROLLBACK_COMPLETE"
    assert seen(hotseat, "volume", "disk")["size"] == 20
    assert settles(hotseat, stack(disk()))


def test_a_volume_that_was_detached_by_hand_is_attached_again(hotseat):
    hotseat.up(stack(attached()))
    with behind(hotseat) as cloud:
        cloud.delete(Kind.VOLUME_ATTACHMENT, hotseat.ids()["tie"])
    assert hotseat.changes(stack(attached())) == {"tie": "create"}
    hotseat.up(stack(attached()))
    assert seen(hotseat, "volume", "disk")["status"] == "in-use"


def test_the_snapshot_policy_leaves_a_backup_that_a_new_volume_is_made_from(hotseat):
    hotseat.up(stack({"disk": disk(size=7)["disk"] | {"deletion_policy": "Snapshot"}}))
    hotseat.json("down", "main", "--yes")
    [backup] = hotseat.objects()
    assert backup["kind"] == "volume_backup"

    hotseat.up(stack({"disk": resource("Cinder::Volume", backup_id=backup["id"])}))
    assert [volume["size"] for volume in found(hotseat, "volume")] == [7]


def test_volumes_over_the_quota_are_refused_before_any_is_made(hotseat):
    hotseat.cloud(hosts(quotas={"gigabytes": 15}))
    result = hotseat.run("up", hotseat.write("main.yaml", stack(disk() | {"b": disk()["disk"]})))
    assert result.status == 3
    assert "gigabytes" in result.stdout + result.stderr
    assert hotseat.objects() == []


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({}, "the property 'size' is needed"),
        ({"size": 1, "image": "i", "snapshot_id": "s"}, "'snapshot_id' and 'image' exclude"),
    ],
)
def test_a_volume_needs_a_size_or_one_source(hotseat, properties, message):
    [error] = hotseat.errors(stack({"disk": resource("Cinder::Volume", **properties)}))
    assert message in error
