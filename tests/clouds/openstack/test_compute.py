from datetime import UTC, datetime, timedelta

import pytest

from hotseat.clouds.interface import Busy, CloudError, HostRefused, NoReply, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.migrations import migrate
from hotseat.clouds.openstack.service import NOVA
from hotseat.clouds.statuses import has_stopped_deleting
from support.scripted_openstack import HANG_UP, Reply

BOOT = "POST /nova/v2.1/servers"
DETAIL = "GET /nova/v2.1/servers/detail"
GROUPS = "/nova/v2.1/os-server-groups"
SPEC = {"name": "web", "flavorRef": "1", "imageRef": "i1", "networks": [{"uuid": "n1"}]}
PINNED = SPEC | {"host": "h1", "networks": [{"port": "p1"}]}


def server(number, status="ACTIVE", **fields):
    return {"id": f"s{number}", "status": status, "tags": [f"hotseat:t{number}"]} | fields


@pytest.mark.parametrize(
    ("nova", "spoken", "expected"),
    [
        ("2.100", "2.74", {"host": "h1", "availability_zone": "az1", "tags": ["hotseat:t1"]}),
        ("2.60", "2.60", {"availability_zone": "az1:h1", "tags": ["hotseat:t1"]}),
        ("2.12", "2.12", {"availability_zone": "az1:h1", "metadata": {"hotseat_token": "t1"}}),
    ],
)
def test_a_server_is_pinned_and_marked_as_its_nova_allows(remote, nova, spoken, expected):
    remote.on(BOOT, {"server": {"id": "s1", "adminPass": "secret"}})
    spec = SPEC | {"host": "h1", "availability_zone": "az1", "run": True}
    assert remote.cloud(nova).create(Kind.SERVER, spec, "t1") == {"id": "s1"}
    (sent,) = remote.asked(BOOT)
    assert (sent.version, sent.body) == (f"compute {spoken}", {"server": SPEC | expected})


@pytest.mark.parametrize(
    ("nova", "feature", "reason"),
    [
        ("2.14", "soft-policies", "a soft policy needs Nova API 2.15, and this cloud has 2.14"),
        ("2.15", "soft-policies", None),
        (
            "2.9",
            "server-group-rules",
            "max_server_per_host needs Nova API 2.64, and this cloud has 2.9",
        ),
        ("2.64", "server-group-rules", None),
        ("2.100", "server-group-rules", None),
    ],
)
def test_an_old_nova_says_what_it_lacks(remote, nova, feature, reason):
    assert remote.cloud(nova).lacks(feature) == reason


def test_an_old_nova_takes_a_list_of_policies(remote):
    remote.on(
        f"POST {GROUPS}", lambda sent: {"server_group": {"id": "g"} | sent.body["server_group"]}
    )
    made = remote.cloud("2.60").create(Kind.SERVER_GROUP, {"name": "g", "policy": "affinity"}, "t")
    assert remote.requests[-1].body["server_group"]["policies"] == ["affinity"]
    assert made == {"id": "g", "name": "g", "policy": "affinity", "rules": {}}


def test_a_server_with_no_room_for_a_tag_is_found_by_its_metadata(remote):
    cloud = remote.cloud()
    spec = SPEC | {"tags": [str(n) for n in range(50)]}
    remote.on(BOOT, HANG_UP)
    with pytest.raises(NoReply):
        cloud.create(Kind.SERVER, spec, "t1")
    remote.on(DETAIL, {"servers": [server(2), server(1) | remote.asked(BOOT)[0].body["server"]]})
    (found,) = cloud.find(Kind.SERVER, spec, "t1")
    assert (found["id"], found["metadata"], found["tags"]) == ("s1", {}, spec["tags"])


def test_a_lost_server_group_is_not_mistaken_for_its_namesakes(remote):
    def group(group_id, members=()):
        return {"id": group_id, "name": "web", "policy": "affinity", "members": members}

    remote.on(
        f"GET {GROUPS}", {"server_groups": [group("old"), group("used", ["s"]), group("ours")]}
    )
    spec = {"name": "web", "policy": "affinity", "namesakes": ["old"]}
    assert [found["id"] for found in remote.cloud().find(Kind.SERVER_GROUP, spec, "t")] == ["ours"]


def test_servers_that_are_still_building_cost_one_cheap_call(remote):
    cloud = remote.cloud()
    servers = {f"s{n}": server(n, "BUILD") for n in range(20)}

    def tagged(sent):
        tags = sent.query.get("tags-any")
        return {
            "servers": [s for s in servers.values() if not tags or s["tags"][0] in tags.split(",")]
        }

    remote.on(DETAIL, tagged)
    remote.on(
        "GET /nova/v2.1/servers",
        lambda _: {
            "servers": [{"id": s["id"]} for s in servers.values() if s["status"] == "BUILD"]
        },
    )
    cloud.read(Kind.SERVER, list(servers))
    remote.requests.clear()
    assert len(cloud.read(Kind.SERVER, list(servers))) == 20
    assert [sent.query for sent in remote.requests] == [{"status": "BUILD"}]

    servers |= {"s3": server(3), "s4": server(4, "ERROR")}
    found = cloud.read(Kind.SERVER, list(servers))
    assert [found[one]["status"] for one in ("s2", "s3", "s4")] == ["BUILD", "ACTIVE", "ERROR"]
    assert remote.requests[-1].query == {"tags-any": "hotseat:t3,hotseat:t4"}


def test_a_new_server_is_read_whole_only_once_it_is_built(remote):
    cloud = remote.cloud()
    remote.on(BOOT, {"server": {"id": "s1"}})
    remote.on("GET /nova/v2.1/servers", {"servers": [{"id": "s1"}]}, {"servers": []})
    remote.on("GET /nova/v2.1/servers/s1", {"server": server(1)})
    cloud.create(Kind.SERVER, SPEC, "t1")
    assert [cloud.read(Kind.SERVER, ["s1"])["s1"]["status"] for _ in "12"] == ["BUILD", "ACTIVE"]
    assert len(remote.asked("GET /nova/v2.1/servers/s1")) == 1


def test_a_server_that_lost_its_tag_is_not_taken_to_be_gone(remote):
    cloud = remote.cloud()
    remote.on(DETAIL, {"servers": [server(n) for n in range(5)]}, {"servers": [server(0)]})
    cloud.search(Kind.SERVER, {})
    remote.on("GET /nova/v2.1/servers/s1", {"server": server(1, tags=[])})
    assert list(cloud.read(Kind.SERVER, ["s0", "s1", "s2"])) == ["s0", "s1"]


@pytest.mark.parametrize("outlined", [True, False])
def test_servers_in_a_cell_that_is_down_are_not_taken_to_be_gone(remote, outlined):
    outlines = [{"id": f"s{n}", "status": "UNKNOWN", "tenant_id": "demo"} for n in range(5)]
    remote.on(DETAIL, {"servers": outlines if outlined else []})
    remote.on("GET /nova/v2.1/servers/s0", {"server": outlines[0]} if outlined else Reply(500))
    with pytest.raises(NoReply, match="cannot reach the cell" if outlined else "status 500"):
        remote.cloud().read(Kind.SERVER, [outline["id"] for outline in outlines])


@pytest.mark.parametrize("status", ["DELETED", "SOFT_DELETED"])
def test_a_server_stands_until_nova_has_freed_what_it_held(remote, status):
    remote.on("GET /nova/v2.1/servers/s1", {"server": server(1, status)})
    assert remote.cloud().read(Kind.SERVER, ["s1"])


def test_a_server_that_nova_only_sets_aside_is_deleted_by_force(remote):
    remote.on("GET /nova/v2.1/servers/s1", {"server": server(1, "SOFT_DELETED")})
    remote.on("POST /nova/v2.1/servers/s1/action", Reply(202))
    cloud = remote.cloud()
    assert has_stopped_deleting(Kind.SERVER, cloud.read(Kind.SERVER, ["s1"])["s1"])
    cloud.delete(Kind.SERVER, "s1")
    assert [r.body for r in remote.asked("POST /nova/v2.1/servers/s1/action")] == [
        {"forceDelete": None}
    ]


@pytest.mark.parametrize(("message", "told"), [("Error", True), (None, False)])
def test_the_newest_action_of_its_name_tells_whether_it_failed(remote, message, told):
    actions = [
        {"action": "reboot", "request_id": "r3", "message": "Error"},
        {"action": "detach_interface", "request_id": "r2", "message": message},
        {"action": "detach_interface", "request_id": "r1", "message": "Error"},
    ]
    where = "GET /nova/v2.1/servers/s1/os-instance-actions"
    remote.on(where, {"instanceActions": actions})
    remote.on(f"{where}/r2", {"instanceAction": {"events": [{"details": "InterfaceDetachFailed"}]}})
    failure = remote.cloud().failure_of("s1", "detach_interface")
    assert failure == ("Nova reports: InterfaceDetachFailed (r2)" if told else None)


def test_a_volume_that_leaves_another_server_is_not_taken_to_be_leaving_this_one(remote):
    attachments = [{"server_id": name, "device": "/dev/vdb"} for name in ("s1", "s2")]
    volume = {"id": "v1", "status": "detaching", "attachments": attachments, "metadata": {}}
    remote.on("GET /cinder/v3/demo/volumes/v1", {"volume": volume})
    with pytest.raises(Busy):
        remote.cloud().delete(Kind.VOLUME_ATTACHMENT, "s2:v1")


class TestWithASecondSession:
    @pytest.fixture
    def cloud(self, remote):
        remote.on(BOOT, {"server": {"id": "s1"}})
        remote.on("GET /nova/v2.1/flavors/1", {"flavor": {"id": "1"}})
        remote.on("GET /glance/v2/images/i1", {"id": "i1"})
        remote.on("GET /neutron/v2.0/networks/n1", {"network": {"id": "n1"}})
        remote.on("GET /neutron/v2.0/ports/p1", {"port": {"network_id": "n1"}})
        return remote.cloud(privileged=remote.session("operator"))

    def test_only_a_pinned_server_is_booted_by_the_operator(self, remote, cloud):
        cloud.create(Kind.SERVER, SPEC, "t1")
        cloud.create(Kind.SERVER, PINNED, "t2")
        assert [sent.user for sent in remote.asked(BOOT)] == ["user", "operator"]

    def test_the_operator_uses_nothing_that_the_user_cannot_see(self, remote, cloud):
        with pytest.raises(NotFound):
            cloud.create(Kind.SERVER, SPEC | {"host": "h1", "networks": [{"port": "p9"}]}, "t1")
        assert remote.asked("GET /neutron/v2.0/ports/p9")[0].user == "user"
        assert not remote.asked(BOOT)

    def test_another_projects_server_is_neither_read_nor_moved(self, remote, cloud):
        remote.on("GET /nova/v2.1/servers/s9", {"server": server(9, tenant_id="other")})
        remote.on("POST /nova/v2.1/servers/s9/action", Reply(202))
        assert cloud.read(Kind.SERVER, ["s9"]) == {}
        with pytest.raises(CloudError):
            cloud.act(Kind.SERVER, "s9", "migrate", {"host": "h1"})

    def test_the_users_key_is_lent_for_the_boot_and_taken_back(self, remote, cloud):
        keys = "/nova/v2.1/os-keypairs"
        remote.on(f"GET {keys}/mine", {"keypair": {"name": "mine", "public_key": "ssh-ed25519 A"}})
        remote.on(f"POST {keys}", lambda sent: sent.body)
        cloud.create(Kind.SERVER, PINNED | {"key_name": "mine"}, "t1")
        lent = remote.asked(BOOT)[0].body["server"]["key_name"]
        (sent,) = remote.asked(f"POST {keys}")
        assert sent.body["keypair"] == {"name": lent, "public_key": "ssh-ed25519 A"}
        assert sent.user == remote.asked(f"DELETE {keys}/{lent}")[0].user == "operator"

    def test_one_of_another_project_cannot_pin(self, remote):
        cloud = remote.cloud(privileged=remote.session("operator", project="admin"))
        assert "another project" in cloud.lacks("hosts")


@pytest.mark.parametrize(
    ("said", "minutes_ago", "status", "expected"),
    [
        ("There are not enough hosts available.", 1, "completed", Busy),
        ("There are not enough hosts available.", 6, "completed", HostRefused),
        ("There are not enough hosts available.", 1, "error", HostRefused),
        ("", 1, "completed", HostRefused),
    ],
)
def test_a_filter_may_still_count_a_server_that_has_left_the_target(
    remote, said, minutes_ago, status, expected
):
    refusal = {"badRequest": {"message": f"No valid host was found. {said}"}}
    when = datetime.now(UTC).replace(tzinfo=None) - timedelta(minutes=minutes_ago)
    departure = {"status": status, "updated_at": when.isoformat()}
    remote.on("POST /nova/v2.1/servers/s1/action", Reply(400, refusal))
    remote.on("GET /nova/v2.1/os-migrations", {"migrations": [departure]})
    with pytest.raises(expected):
        migrate(remote.cloud().account.service(NOVA), "s1", "h1", is_live=True)
