"""Labels where a service is old, full, forbidding or down, and two homes on the real services."""

import shutil
import uuid

import pytest

from hotseat.clouds.interface import UNLABELLED, CloudError, Label, Unsupported
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.label_tags import label_in, tags_of
from hotseat.engine.cloud import label_search
from support import cloud_stacks
from support.openstack import reference_cloud, reference_environment
from support.scripted_hosts import ON, sign_in
from support.scripted_openstack import SILENCE, Reply
from support.stacks import ref

LABEL = Label("shop", str(uuid.UUID(int=1)), "ab" * 16, "web/0", "")
TAGS = tags_of(LABEL)
SERVERS, NETWORKS = "/nova/v2.1/servers", "/neutron/v2.0/networks"
VOLUMES = "/cinder/v3/demo/volumes"
SERVER = {"name": "web", "flavorRef": "1", "imageRef": "i1", "networks": [{"uuid": "n1"}]}
LAN = {"resources": {"lan": cloud_stacks.resource("Neutron::Net")}}


def found(cloud, kind):
    return [one.id for one in cloud.labelled(kind, LABEL.stack_name)]


def test_the_tags_stay_as_released_labels_have_them():
    assert TAGS == [
        "hotseat-stack:shop-542c46701c3c3706",
        "hotseat-1of2:00000000-0000-0000-0000-000000000001+abababab",
        "hotseat-2of2:abababababababababababab+web:0+",
    ]


def test_a_label_that_has_lost_a_tag_is_none():
    tags = tags_of(label := LABEL._replace(address="é" * 90, part="p" * 90))
    assert label_in(reversed(tags), "shop") == label
    assert max(map(len, tags)) == 60
    for lost in tags:
        assert label_in(set(tags) - {lost}, "shop") is None


class TestNova:
    @pytest.mark.parametrize(
        ("nova", "own", "is_labelled"),
        [("2.52", 46, True), ("2.52", 47, False), ("2.51", 0, False)],
    )
    def test_a_boot_has_the_label_if_it_can(self, remote, nova, own, is_labelled):
        remote.on(f"POST {SERVERS}", {"server": {"id": "s1"}})
        spec = SERVER | {"tags": list(map(str, range(own)))}
        made = remote.cloud(nova).create(Kind.SERVER, spec, "t1", LABEL)
        sent = remote.asked(f"POST {SERVERS}")[0].body["server"].get("tags", [])
        assert (set(TAGS) <= set(sent), UNLABELLED not in made) == (is_labelled, is_labelled)

    def test_from_2_26_a_server_is_labelled_later_if_it_has_room(self, remote):
        remote.on(f"GET {SERVERS}/s1/tags", {"tags": ["a"]}, {"tags": list(map(str, range(48)))})
        remote.on(f"PUT {SERVERS}/s1/tags", {})
        cloud = remote.cloud("2.26")
        cloud.label(Kind.SERVER, "s1", LABEL)
        with pytest.raises(CloudError, match="no room for 3 more tags"):
            cloud.label(Kind.SERVER, "s1", LABEL)
        assert [one.body for one in remote.asked(f"PUT {SERVERS}/s1/tags")] == [
            {"tags": ["a", *TAGS]}
        ]

    def test_before_that_nothing_is_asked_of_it(self, remote):
        cloud = remote.cloud("2.25")
        with pytest.raises(Unsupported, match=r"needs Nova API 2\.26"):
            cloud.label(Kind.SERVER, "s1", LABEL)
        assert found(cloud, Kind.SERVER) == []
        assert [request.line for request in remote.requests] == ["GET /nova/v2.1/"]

    def test_a_server_that_is_going_is_not_found(self, remote):
        states = [("ERROR", None), ("SOFT_DELETED", None), ("ACTIVE", "deleting")]
        listed = [
            {"id": status, "status": status, "OS-EXT-STS:task_state": task, "tags": TAGS}
            for status, task in states
        ]
        remote.on(f"GET {SERVERS}/detail", {"servers": listed})
        assert found(remote.cloud(), Kind.SERVER) == ["ERROR"]
        assert remote.asked(f"GET {SERVERS}/detail")[0].query == {"tags": TAGS[0]}


class TestARestoredBackup:
    """Cinder replaces the volume's metadata with the backup's, and adds `src_backup_id`."""

    def test_its_sources_label_does_not_count_until_it_is_given_its_own(self, remote):
        copied = dict(tag.split(":", 1) for tag in TAGS) | {"src_backup_id": "b1"}
        volume = {"id": "v2", "status": "available", "metadata": copied}
        remote.on(f"GET {VOLUMES}/detail", {"volumes": [volume]})
        remote.on(f"GET {VOLUMES}/v2", {"volume": volume})
        remote.on(f"GET {VOLUMES}/v2/metadata", {"metadata": copied})
        remote.on(f"PUT {VOLUMES}/v2/metadata", lambda sent: volume.update(sent.body) or {})
        cloud = remote.cloud()
        assert found(cloud, Kind.VOLUME) == []
        cloud.label(Kind.VOLUME, "v2", LABEL)
        assert found(cloud, Kind.VOLUME) == ["v2"]
        volume["id"] = "a copy of v2"
        assert found(cloud, Kind.VOLUME) == []

    def test_a_volume_that_is_made_from_one_is_to_be_labelled_afterwards(self, remote):
        remote.on(f"POST {VOLUMES}", {"volume": {"id": "v2"}})
        assert remote.cloud().create(Kind.VOLUME, {"backup_id": "b1"}, "t1", LABEL)[UNLABELLED]


class TestCommands:
    @pytest.fixture
    def network(self, remote, hotseat, monkeypatch, tmp_path):
        sign_in(remote, monkeypatch, tmp_path)
        network = {"id": "n1", "status": "ACTIVE", "tags": []}
        remote.on(f"POST {NETWORKS}", {"network": network})
        remote.on(f"GET {NETWORKS}/n1", {"network": network})
        remote.on(f"GET {NETWORKS}", {"networks": [network]})
        remote.on(f"PUT {NETWORKS}/n1/tags", lambda sent: network.update(sent.body) or sent.body)
        return network

    def test_neutron_takes_one_further_call_and_no_more_later(self, remote, hotseat, network):
        hotseat.up(LAN, *ON)
        hotseat.up(LAN, *ON)
        assert label_in(network["tags"], "main").address == "lan"
        assert len(remote.asked(f"PUT {NETWORKS}/n1/tags")) == 1
        assert remote.asked(f"GET {NETWORKS}/n1") == []

    @pytest.mark.parametrize("refusal", [Reply(403), Reply(503)])
    def test_a_refused_label_fails_no_build_and_comes_later(
        self, remote, hotseat, network, refusal
    ):
        remote.on(f"PUT {NETWORKS}/n1/tags", refusal)
        hotseat.up(LAN, *ON)
        assert "the network n1 cannot be labelled" in str(hotseat.events())
        remote.on(f"PUT {NETWORKS}/n1/tags", lambda sent: network.update(sent.body) or sent.body)
        hotseat.up(LAN, *ON)
        assert label_in(network["tags"], "main")

    def test_a_neutron_without_tags_is_sent_none(self, remote, hotseat, network):
        del network["tags"]
        hotseat.up(LAN, *ON)
        assert remote.asked(f"PUT {NETWORKS}/n1/tags") == []

    @pytest.mark.parametrize("answer", [Reply(503), SILENCE], ids=["down", "silent"])
    def test_a_service_that_is_not_needed_stops_no_plan(
        self, remote, hotseat, network, monkeypatch, answer
    ):
        monkeypatch.setattr(label_search, "PATIENCE_SECONDS", 0.05)
        remote.on("GET /cinder/", {"versions": [{"id": "v3.0", "version": "3.70"}]})
        remote.on(f"GET {VOLUMES}/detail", answer)
        planned = hotseat.run("plan", hotseat.write("main.yaml", LAN), *ON)
        assert planned.status == 0
        assert "Cinder was not searched for the stack main" in planned.stderr
        assert "Octavia" not in planned.stderr  # The catalogue has none.

    def test_one_that_is_needed_does(self, remote, hotseat, network):
        remote.on(f"GET {NETWORKS}", Reply(503))
        assert "Neutron failed with status 503" in str(hotseat.up(LAN, *ON, status=1))
        assert remote.asked(f"POST {NETWORKS}") == []


@pytest.mark.system
def test_a_second_home_is_refused_and_can_recover_the_stack(hotseat, monkeypatch):
    for name, value in reference_environment().items():
        monkeypatch.setenv(name, value)
    stack, on = f"labels-{uuid.uuid4().hex[:8]}", ("--cloud", "ref-demo")
    resource, networks = cloud_stacks.resource, [{"subnet": ref(f"{stack}_subnet")}]
    hints = {"group": ref("group")}
    template = cloud_stacks.stack(
        cloud_stacks.lan(stack)
        | {"key": resource("Nova::KeyPair", name=stack)}
        | {"group": resource("Nova::ServerGroup", policies=["affinity"])}
        | {"vm": cloud_stacks.server(networks=networks, key_name=ref("key"), scheduler_hints=hints)}
        | {"disk": resource("Cinder::Volume", size=1)}
    )
    try:
        built = hotseat.up(template, *on, stack=stack)
        with monkeypatch.context() as second:
            second.setenv("HOTSEAT_HOME", str(hotseat.folder / "second"))
            [error] = hotseat.plan(template, *on, stack=stack, status=2)["errors"]
        assert f"({built['id']}) already stands in this project, with 5 objects" in error["message"]
        assert hotseat.changes(template, *on, stack=stack) == {}
        ids = hotseat.ids(stack)
        hotseat.json("recover", f"{stack}.yaml", "--dry-run", *on)
        shutil.rmtree(hotseat.home)
        assert hotseat.json("recover", f"{stack}.yaml", "--yes", *on)["warnings"] == []
        assert (hotseat.changes(template, *on, stack=stack), hotseat.ids(stack)) == ({}, ids)
    finally:
        hotseat.json("down", stack, "--yes")
    cloud = reference_cloud("ref-demo")
    assert not cloud.read(Kind.KEYPAIR, [stack]) | cloud.read(Kind.SERVER_GROUP, [ids["group"]])
    monkeypatch.setenv("HOTSEAT_HOME", str(hotseat.folder / "second"))
    assert set(hotseat.changes(template, *on, stack=stack).values()) == {"create"}
