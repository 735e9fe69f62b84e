"""Only the service's own 404 for an object says that it is gone."""

import json
import uuid

import pytest

from hotseat.clouds.interface import CloudError, NoReply, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.service import CINDER, GLANCE, NEUTRON, NOVA, OCTAVIA, PLACEMENT
from support.openstack import reference_cloud
from support.scripted_openstack import CATALOGUE, Reply, not_found

NO_RESOURCE = "The resource could not be found."
NEUTRON_ROOT, LBAAS = "/neutron/v2.0", "/octavia/v2/lbaas"


def item(message):
    return {"itemNotFound": {"code": 404, "message": message}}


def neutron(kind, message):
    return {"NeutronError": {"type": kind, "message": message, "detail": ""}}


def webob(message):
    return {
        "message": f"{message}<br /><br />\n\n\n",
        "code": "404 Not Found",
        "title": "Not Found",
    }


def wsme(message):
    return {"faultcode": "Client", "faultstring": message, "debuginfo": None}


# As the reference cloud sends them. Aodh's is from its source.
OWN = [
    (Kind.SERVER, "/nova/v2.1/servers/x1", item("Instance x1 could not be found.")),
    (
        Kind.SERVER_GROUP,
        "/nova/v2.1/os-server-groups/x1",
        item("Instance group x1 could not be found."),
    ),
    (Kind.VOLUME, "/cinder/v3/demo/volumes/x1", item("Volume x1 could not be found.")),
    (Kind.PORT, f"{NEUTRON_ROOT}/ports/x1", neutron("PortNotFound", "Port x1 could not be found.")),
    (Kind.IMAGE, "/glance/v2/images/x1", webob("No image found with ID x1")),
    (Kind.IMAGE, "/glance/v2/images/x1", "404 Not Found\n\nNo image found with ID x1\n\n   "),
    (
        Kind.IMAGE,
        "/glance/v2/images/x1",
        "<h1>404 Not Found</h1>\n  No image found with ID x1<br />",
    ),
    (Kind.POOL, f"{LBAAS}/pools/x1", wsme("Pool x1 not found.")),
    (Kind.ALARM, "/aodh/v2/alarms/x1", {"error_message": wsme("Alarm x1 not found in project p")}),
]
NOT_ABOUT_IT = [
    "",
    "404 page not found",
    "<p>The requested URL /v2/things/x1 was not found on this server.</p>",
    {"message": "no Route matched with those values", "request_id": "1"},
    {"message": "x1 not found"},
    webob(NO_RESOURCE),
    item(NO_RESOURCE),
    item("Flavor x11 could not be found."),
    item("No route for /servers/x1"),
    neutron("HTTPNotFound", NO_RESOURCE),
    {"code": 404, "title": "Not Found", "description": ""},
]


@pytest.fixture
def cloud(remote):
    remote.on(f"GET {NEUTRON_ROOT}/ports", {"ports": []})
    return remote.cloud(catalogue=CATALOGUE | {"load-balancer": "/octavia"})


def answer(remote, where, *replies):
    for method in ("GET", "DELETE"):
        remote.on(f"{method} {where}", *replies)


@pytest.mark.parametrize(("kind", "where", "body"), OWN)
def test_the_services_own_404_is_believed(remote, cloud, kind, where, body):
    answer(remote, where, Reply(404, body))
    assert cloud.read(kind, ["x1"]) == {}
    cloud.delete(kind, "x1")
    assert len(remote.asked(f"GET {where}")) == len(remote.asked(f"DELETE {where}")) == 1


@pytest.mark.parametrize(("kind", "where"), dict(row[:2] for row in OWN).items())
def test_any_other_404_is_an_outage(remote, cloud, kind, where):
    for body in NOT_ABOUT_IT:
        remote.requests.clear()
        answer(remote, where, Reply(404, body))
        with pytest.raises(NoReply, match="status 404"):
            cloud.delete(kind, "x1")
        with pytest.raises(NoReply, match="status 404"):
            cloud.read(kind, ["x1"])
        assert len(remote.asked(f"GET {where}")) == 3, json.dumps(body)


@pytest.mark.parametrize("reply", [Reply(403), Reply(400, {"message": "x1 not found"})])
def test_a_refusal_is_not_taken_for_absence(remote, cloud, reply):
    answer(remote, "/nova/v2.1/servers/x1", reply)
    with pytest.raises(CloudError):
        cloud.read(Kind.SERVER, ["x1"])
    with pytest.raises(CloudError):
        cloud.delete(Kind.SERVER, "x1")


@pytest.mark.parametrize(
    ("kind", "where"), [(Kind.VOLUME, "/cinder/"), (Kind.PORT, f"{NEUTRON_ROOT}/ports")]
)
def test_a_404_from_discovery_or_a_listing_is_an_outage(remote, cloud, kind, where):
    said = "Thing x1 could not be found."
    remote.on(f"GET {where}", Reply(404, item(said) | neutron("ThingNotFound", said)))
    with pytest.raises(NoReply):
        cloud.read(kind, ["x1"])


def test_members_are_gone_with_their_pool_and_not_with_their_route(remote, cloud):
    gone = Reply(404, {"code": 404, "title": "Bad Request", "description": "Pool p1 not found."})
    remote.on(f"GET {LBAAS}/pools/p1/members", gone, Reply(404, "no route"))
    remote.on(f"GET {LBAAS}/pools/p1/members/m1", gone)
    assert cloud.read(Kind.POOL_MEMBER, ["p1:m1"]) == {}
    with pytest.raises(NoReply):
        cloud.read(Kind.POOL_MEMBER, ["p1:m1"])


def test_what_a_listing_leaves_out_is_asked_for_unless_it_was_deleted(remote, cloud):
    remote.on(f"GET {NEUTRON_ROOT}/ports/x1", {"port": {"id": "x1"}})
    assert list(cloud.read(Kind.PORT, ["x1"])) == ["x1"]
    remote.on(f"DELETE {NEUTRON_ROOT}/ports/x1", Reply(204, ""))
    cloud.delete(Kind.PORT, "x1")
    assert cloud.read(Kind.PORT, ["x1"]) == {}


def test_a_member_that_its_listing_leaves_out_is_asked_for(remote, cloud):
    member = {"id": "m1", "provisioning_status": "ACTIVE", "operating_status": "ONLINE"}
    remote.on(f"GET {LBAAS}/pools/p1/members", {"members": []})
    remote.on(f"GET {LBAAS}/pools/p1/members/m1", {"member": member})
    assert list(cloud.read(Kind.POOL_MEMBER, ["p1:m1"])) == ["p1:m1"]


def test_a_listing_goes_on_after_an_empty_page(remote, cloud):
    empty = {"ports": [], "ports_links": [{"rel": "next", "href": "?marker=hidden"}]}
    remote.on(f"GET {NEUTRON_ROOT}/ports", empty, {"ports": [{"id": "x1"}]})
    assert cloud.search(Kind.PORT, {}) == [{"id": "x1"}]


def test_an_outage_does_not_take_away_the_right_to_see_hosts(remote, cloud):
    down = Reply(404, "no route")
    remote.on("GET /nova/v2.1/os-hypervisors", down, down, {"hypervisors": []})
    remote.on("GET /nova/v2.1/flavors/detail", down, down, down, {"flavors": []})
    with pytest.raises(NoReply):
        cloud.lacks("hosts")
    assert cloud.lacks("hosts") is None


def test_only_neutron_can_say_that_it_has_no_trunks(remote, cloud):
    absent = webob(f"{NO_RESOURCE}<br /><br />\nExtension with alias trunk does not exist")
    remote.on(f"GET {NEUTRON_ROOT}/extensions/trunk", *[Reply(404)] * 3, Reply(404, absent))
    with pytest.raises(NoReply):
        cloud.lacks("trunk")
    assert "does not have the trunk extension" in cloud.lacks("trunk")


@pytest.mark.parametrize(("later", "replaced_whole"), [({}, False), (not_found, True)])
def test_routes_are_replaced_whole_only_without_the_extension(remote, cloud, later, replaced_whole):
    router = f"{NEUTRON_ROOT}/routers/r1"
    remote.on(f"PUT {router}/add_extraroutes", Reply(404, "no route"), later)
    for method in ("GET", "PUT"):
        remote.on(f"{method} {router}", {"router": {"id": "r1", "routes": []}})
    cloud.act(Kind.ROUTER, "r1", "add_extraroutes", {"routes": [{"nexthop": "10.0.0.1"}]})
    assert bool(remote.asked(f"PUT {router}")) is replaced_whole


@pytest.mark.system
def test_the_real_services_own_404s_are_believed():
    cloud, absent = reference_cloud(), str(uuid.uuid4())
    nested = (Kind.POOL_MEMBER, Kind.L7_RULE, Kind.VOLUME_ATTACHMENT)
    # These services give the defaults for any id, without asking whether there is such a project.
    everyones = (Kind.NEUTRON_QUOTA, Kind.CINDER_QUOTA, Kind.OCTAVIA_QUOTA)
    for kind in (kind for kind in Kind if kind not in everyones and not cloud.lacks(kind)):
        object_id = f"{absent}:{absent}" if kind in nested else absent
        object_id = "99999" if kind is Kind.AGGREGATE else object_id
        assert cloud.read(kind, [object_id]) == {}
        cloud.delete(kind, object_id)
    with pytest.raises(NotFound):
        cloud.create(Kind.PORT, {"network_id": absent}, "t1")


@pytest.mark.system
@pytest.mark.parametrize("api", [NOVA, CINDER, NEUTRON, GLANCE, OCTAVIA, PLACEMENT])
def test_the_real_services_404s_for_a_route_are_not(api):
    with pytest.raises(NoReply):
        reference_cloud().account.service(api).call("GET", "/unknown/x1", repeatable=False)
