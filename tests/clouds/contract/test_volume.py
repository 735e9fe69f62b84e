import pytest

from hotseat.clouds.interface import CloudError, Conflict
from hotseat.clouds.kinds import Kind


def test_a_volume_is_renamed_and_grows_but_does_not_shrink(cloud, tenant):
    volume = tenant.make(Kind.VOLUME, size=2, name=tenant.name(), metadata={"a": "1"})
    assert (volume["status"], volume["metadata"]) == ("available", {"a": "1"})
    changes = {"name": tenant.name(), "description": "logs", "metadata": {"b": "2"}}
    assert changes.items() <= cloud.update(Kind.VOLUME, volume["id"], changes).items()

    with pytest.raises(CloudError):
        tenant.act(Kind.VOLUME, volume, "os-extend", new_size=1)
    tenant.act(Kind.VOLUME, volume, "os-extend", new_size=3)
    assert tenant.until(Kind.VOLUME, volume, "available")["size"] == 3


def test_an_attached_volume_is_neither_deleted_nor_shared_and_outlives_its_server(cloud, tenant):
    volume = tenant.make(Kind.VOLUME, size=1)
    first, second = tenant.server(), tenant.server()
    attachment = tenant.make(Kind.VOLUME_ATTACHMENT, serverId=first["id"], volumeId=volume["id"])
    attached = tenant.until(Kind.VOLUME, volume, "in-use")
    assert [one["server_id"] for one in attached["attachments"]] == [first["id"]]
    with pytest.raises(Conflict, match=first["id"]):
        cloud.delete(Kind.VOLUME, volume["id"])
    with pytest.raises(CloudError):
        tenant.make(Kind.VOLUME_ATTACHMENT, serverId=second["id"], volumeId=volume["id"])

    tenant.delete(Kind.VOLUME_ATTACHMENT, attachment)
    attachment = tenant.make(Kind.VOLUME_ATTACHMENT, serverId=second["id"], volumeId=volume["id"])
    tenant.delete(Kind.SERVER, second)
    assert tenant.until(Kind.VOLUME, volume, "available")["attachments"] == []
    assert tenant.read(Kind.VOLUME_ATTACHMENT, attachment) is None


def test_a_root_volume_takes_no_disk_of_the_host_and_goes_with_its_server(cloud, tenant):
    image = {"source_type": "image", "uuid": tenant.id_of(Kind.IMAGE, "cirros")}
    root = {
        # The reference cloud's Cinder cannot copy an image.
        **(image if cloud.name == "local" else {"source_type": "blank"}),
        "destination_type": "volume",
        "boot_index": 0,
        "volume_size": 1,
        "delete_on_termination": True,
    }
    server = tenant.server(imageRef=None, block_device_mapping_v2=[root])
    [volume] = server["os-extended-volumes:volumes_attached"]
    [occupant] = [one for one in cloud.survey().occupants if one.id == server["id"]]
    assert (server["image"], occupant.demand["disk_gb"]) == ("", 0)
    assert tenant.read(Kind.VOLUME, volume)["status"] == "in-use"

    tenant.delete(Kind.SERVER, server)
    tenant.wait(lambda: not tenant.read(Kind.VOLUME, volume))


def test_a_snapshot_keeps_its_volume_from_deletion(cloud, tenant):
    volume = tenant.make(Kind.VOLUME, size=2)
    assert tenant.make(Kind.VOLUME_SNAPSHOT, volume_id=volume["id"], name="nightly")["size"] == 2
    with pytest.raises(Conflict, match="nightly"):
        cloud.delete(Kind.VOLUME, volume["id"])


def test_a_backup_outlives_its_volume(tenant):
    volume = tenant.make(Kind.VOLUME, size=2)
    backup = tenant.make(Kind.VOLUME_BACKUP, volume_id=volume["id"])
    tenant.delete(Kind.VOLUME, volume)
    assert tenant.make(Kind.VOLUME, backup_id=backup["id"], size=2)["status"] == "available"


def test_a_volume_shows_that_it_is_read_only_and_changes_that_only_when_detached(cloud, tenant):
    volume, server = tenant.make(Kind.VOLUME, size=1), tenant.server()
    tenant.act(Kind.VOLUME, volume, "os-update_readonly_flag", readonly=True)
    assert tenant.read(Kind.VOLUME, volume)["metadata"]["readonly"] == "True"
    tenant.make(Kind.VOLUME_ATTACHMENT, serverId=server["id"], volumeId=volume["id"])
    with pytest.raises(Conflict):
        cloud.act(Kind.VOLUME, volume["id"], "os-update_readonly_flag", {"readonly": False})


def test_a_server_boots_from_its_image_with_a_volume_beside_it(tenant):
    volume = tenant.make(Kind.VOLUME, size=1)
    device = {"source_type": "volume", "destination_type": "volume", "uuid": volume["id"]}
    server = tenant.server(block_device_mapping_v2=[device | {"boot_index": -1}])
    assert server["image"]["id"] == tenant.id_of(Kind.IMAGE, "cirros")
    assert [one["id"] for one in server["os-extended-volumes:volumes_attached"]] == [volume["id"]]
