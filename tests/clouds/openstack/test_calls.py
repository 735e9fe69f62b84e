"""Retries, lost replies, pages and faults: what is the same for every service."""

import json

import pytest

from hotseat.clouds.interface import (
    Ambiguous,
    Busy,
    CloudError,
    Conflict,
    HostRefused,
    NoReply,
    NotFound,
    OverQuota,
    Unsupported,
)
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack import retries
from hotseat.clouds.openstack.faults import Forbidden, fault
from support.scripted_openstack import HANG_UP, SILENCE, Reply, not_found

LIST = "GET /neutron/v2.0/networks"
CREATE = "POST /neutron/v2.0/networks"
NETWORK = {"id": "n1", "name": "lan", "description": "hotseat:t1", "tenant_id": "demo"}
UNSURE = [
    HANG_UP,
    Reply(500, "oops"),
    Reply(503),
    Reply(504, "<h1>Gateway</h1>"),
    Reply(200, "<p>"),
]


@pytest.mark.parametrize("trouble", [*UNSURE, Reply(429)])
def test_a_read_is_repeated_until_it_is_answered(remote, trouble):
    remote.on(LIST, trouble, trouble, {"networks": [NETWORK]})
    assert list(remote.cloud().read(Kind.NETWORK, ["n1"])) == ["n1"]


@pytest.mark.parametrize(("trouble", "raised"), [(Reply(500), NoReply), (Reply(429), Busy)])
def test_repeats_come_to_an_end(remote, trouble, raised):
    remote.on(LIST, trouble)
    with pytest.raises(raised):
        remote.cloud().read(Kind.NETWORK, ["n1"])
    assert len(remote.asked(LIST)) == 3


@pytest.mark.parametrize("trouble", UNSURE)
def test_a_create_that_may_have_happened_is_found_and_not_repeated(remote, trouble):
    cloud = remote.cloud()
    remote.on(CREATE, trouble)
    with pytest.raises(NoReply):
        cloud.create(Kind.NETWORK, {"name": "lan"}, "t1")
    (sent,) = remote.asked(CREATE)
    remote.on(
        LIST,
        {
            "networks": [
                {**NETWORK, "id": "n0", "description": ""},
                {"id": "n1"} | sent.body["network"],
            ]
        },
    )
    assert cloud.find(Kind.NETWORK, {"name": "lan"}, "t1") == [
        {"id": "n1", "name": "lan", "description": ""}
    ]


def test_a_call_has_a_timeout(remote):
    remote.on(CREATE, SILENCE)
    with pytest.raises(NoReply, match=r"Neutron did not answer within 0\.05 s"):
        remote.cloud(timeout=0.05).create(Kind.NETWORK, {}, "t1")


def test_a_throttled_create_is_repeated_after_the_time_asked_for(remote, monkeypatch):
    pauses = []
    monkeypatch.setattr(retries, "sleep", pauses.append)
    remote.on(CREATE, Reply(429, headers={"Retry-After": "7"}), {"network": NETWORK})
    assert remote.cloud().create(Kind.NETWORK, {}, "t1")["id"] == "n1"
    assert pauses == [7]


def test_a_delete_whose_reply_was_lost_succeeds(remote):
    remote.on("DELETE /neutron/v2.0/networks/n1", HANG_UP, not_found)
    remote.cloud().delete(Kind.NETWORK, "n1")
    assert len(remote.requests) == 2


def test_the_users_description_is_put_back_and_none_costs_no_call(remote):
    cloud = remote.cloud()
    remote.on(
        "PUT /neutron/v2.0/networks/n1", lambda sent: {"network": NETWORK | sent.body["network"]}
    )
    made = NETWORK | {"description": ""}
    assert cloud.settle(Kind.NETWORK, {}, made) == made
    assert not remote.requests
    assert cloud.settle(Kind.NETWORK, {"description": "mine"}, made)["description"] == "mine"


def test_pages_are_followed_by_their_marker_and_never_to_another_host(remote):
    def page(request):
        if request.query.get("marker") == "n1":
            return {"networks": [NETWORK | {"id": "n2"}]}
        link = {"rel": "next", "href": f"{remote.url}/elsewhere?marker=n1"}
        return {"networks": [NETWORK], "networks_links": [link]}

    remote.on(LIST, page)
    found = remote.cloud().search(Kind.NETWORK, {"name": "lan"})
    assert [network["id"] for network in found] == ["n1", "n2"]
    assert [(sent.line, sent.query["name"]) for sent in remote.requests] == [(LIST, "lan")] * 2


def test_pages_that_never_end_are_refused(remote):
    remote.on("GET /glance/v2/images", {"images": [{"id": "i"}], "next": "/v2/images?marker=i"})
    with pytest.raises(CloudError, match="same page"):
        remote.cloud().search(Kind.IMAGE, {})


def test_a_listing_starts_over_when_its_marker_has_been_deleted(remote):
    first = {"networks": [NETWORK], "networks_links": [{"rel": "next", "href": "?marker=n1"}]}
    gone = Reply(404, {"NeutronError": {"message": "Network n1 could not be found."}})
    remote.on(LIST, first, gone, {"networks": [NETWORK | {"id": "n2"}]})
    assert [network["id"] for network in remote.cloud().search(Kind.NETWORK, {})] == ["n2"]


def test_volume_types_are_paged_although_their_links_have_an_odd_name(remote):
    links = {"volume_type_links": [{"rel": "next", "href": "?marker=1"}]}
    first, last = ({"volume_types": [{"id": name, "name": name}]} for name in ("hdd", "ssd"))
    remote.on("GET /cinder/v3/demo/types", first | links, last)
    assert remote.cloud().resolve(Kind.VOLUME_TYPE, "ssd")["id"] == "ssd"


def test_a_colon_in_an_images_name_is_no_operator(remote):
    remote.on("GET /glance/v2/images", {"images": [{"id": "i1", "name": "ubuntu:24.04"}]})
    assert remote.cloud().resolve(Kind.IMAGE, "ubuntu:24.04")["id"] == "i1"
    assert remote.requests[-1].query["name"] == "eq:ubuntu:24.04"


@pytest.mark.parametrize("page", [50, 1000])
def test_server_groups_are_paged_by_offset(remote, page):
    groups = [{"id": f"g{n}", "name": "g", "policy": "affinity"} for n in range(1200)]
    remote.on(
        "GET /nova/v2.1/os-server-groups",
        lambda sent: {"server_groups": groups[int(sent.query.get("offset", 0)) :][:page]},
    )
    assert len(remote.cloud().search(Kind.SERVER_GROUP, {})) == 1200


def test_many_objects_are_read_in_few_calls(remote):
    remote.on(LIST, lambda sent: {"networks": [{"id": id} for id in sent.query["id"].split(",")]})
    assert len(remote.cloud().read(Kind.NETWORK, [f"n{n}" for n in range(200)])) == 200
    assert len(remote.requests) == 3


def test_a_name_that_several_have_is_refused_with_their_ids(remote):
    remote.on(LIST, {"networks": [NETWORK, NETWORK | {"id": "n2"}]})
    with pytest.raises(Ambiguous, match="2 networks are named 'lan'; use the id of one: n1, n2"):
        remote.cloud().resolve(Kind.NETWORK, "lan")


def test_other_projects_private_networks_do_not_make_an_admins_name_ambiguous(remote):
    remote.on(LIST, {"networks": [NETWORK | {"id": "n2", "tenant_id": "other"}, NETWORK]})
    assert remote.cloud().resolve(Kind.NETWORK, "lan")["id"] == "n1"


@pytest.mark.parametrize(("odd", "asked"), [("a/b?c", ["a%2Fb%3Fc"]), ("..", []), ("", [])])
def test_an_id_stays_one_segment_of_the_path(remote, odd, asked):
    remote.cloud().delete(Kind.NETWORK, odd)
    prefix = "DELETE /neutron/v2.0/networks/"
    assert [sent.line.removeprefix(prefix) for sent in remote.requests] == asked


@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (403, "Quota exceeded for cores: Requested 8, but already used 16 of 20 cores", OverQuota),
        (409, "Quota exceeded for resources: ['port'].", OverQuota),
        (413, "VolumeLimitExceeded: Maximum number of volumes allowed (10) exceeded", OverQuota),
        (409, "Unable to complete operation on network quota-test. Ports still in use", Conflict),
        (403, "Policy doesn't allow compute:servers:create:requested_destination", Forbidden),
        (400, "Compute host r9h9 could not be found.", HostRefused),
        (400, "No valid host was found. ", HostRefused),
        (409, "Cannot 'rebuild' instance x while it is in task_state powering-off", Busy),
        (409, "Cannot 'stop' instance x while it is in vm_state building", Busy),
        (409, "Cannot 'stop' instance x while it is in vm_state stopped", Conflict),
        (400, "Fixed IP address 10.0.0.5 is already in use on instance x.", Conflict),
        (400, "Flavor 9 could not be found.", NotFound),
        (400, "Invalid input for field/attribute name.", CloudError),
        (502, "Bad Gateway", NoReply),
        (501, "Provider 'ovn' does not support a requested option", Unsupported),
    ],
)
def test_a_refusal_is_told_by_its_wording(status, message, expected):
    assert type(fault("Nova", status, json.dumps({"error": {"message": message}}))) is expected


@pytest.mark.parametrize(
    "body",
    [
        '{"badRequest": {"code": 400, "message": "It is\\nwrong"}}',
        '{"NeutronError": {"type": "X", "message": "It is wrong", "detail": ""}}',
        '{"errors": [{"status": 400, "detail": "It is wrong"}]}',
        '{"error_message": {"faultstring": "It is wrong"}}',
        "<html><body>It is <b>wrong</b></body></html>",
    ],
)
def test_each_services_envelope_is_taken_off_its_message(body):
    assert str(fault("Nova", 400, body)) == "Nova: It is wrong"


@pytest.mark.parametrize("service", ["Swift", "Barbican", "Designate", "Manila", "contrail"])
@pytest.mark.parametrize("sought", [None, ["logs"]])
def test_a_proxys_404_does_not_say_that_an_object_is_gone(service, sought):
    assert type(fault(service, 404, "<h1>No route to logs</h1>", {}, sought)) is NoReply


def test_a_service_that_the_catalogue_lacks_is_named(remote):
    cloud = remote.cloud(catalogue={"compute": "/nova/v2.1"})
    assert cloud.lacks("server") is None
    assert cloud.lacks("alarm") == "the cloud's catalogue has no Aodh (alarming)"
    with pytest.raises(CloudError, match="no Cinder"):
        cloud.create(Kind.VOLUME, {"size": 1}, "t1")


def default_rules(**changes):
    rule = {"direction": "egress", "ethertype": "IPv4", "used_in_non_default_sg": True}
    return {"default_security_group_rules": [rule | changes]}


@pytest.mark.parametrize(
    ("answer", "is_open"),
    [
        (default_rules(), True),
        (default_rules(protocol="tcp"), False),
        (default_rules(used_in_non_default_sg=False), False),
        (Reply(404), True),
        (Reply(403), False),
    ],
)
def test_open_egress_is_read_from_neutrons_default_rules(remote, answer, is_open):
    remote.on("GET /neutron/v2.0/default-security-group-rules", answer)
    remote.on("GET /neutron/v2.0/security-groups", {"security_groups": []})
    assert (remote.cloud().lacks("open-egress:IPv4") is None) is is_open


def test_an_alarm_is_updated_whole(remote):
    alarm = {"alarm_id": "a1", "name": "hot", "enabled": True}
    remote.on("GET /aodh/v2/alarms/a1", alarm)
    remote.on("PUT /aodh/v2/alarms/a1", lambda sent: sent.body)
    changed = remote.cloud().update(Kind.ALARM, "a1", {"enabled": False})
    assert changed == alarm | {"id": "a1", "enabled": False}
