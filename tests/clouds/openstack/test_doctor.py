import pytest

from support.scripted_hosts import NOVA, ON
from support.scripted_openstack import Reply


@pytest.fixture(autouse=True)
def services(nova, remote):
    nova.add_host("a")
    remote.on("GET /cinder/", Reply(300, {"versions": [{"id": "v3.0", "version": "3.70"}]}))
    for where in (
        "/nova/v2.1/flavors",
        "/placement/resource_classes/VCPU",
        "/neutron/v2.0/networks",
        "/cinder/v3/demo/volumes",
        "/aodh/v2/alarms",
    ):
        remote.on(f"GET {where}", {})


def examined(hotseat, *words, status=0):
    found = hotseat.json("doctor", *words, status=status)["observations"]
    return {one["subject"]: one for one in found}


def test_it_only_reads_and_leaves_no_home(hotseat, remote):
    found = examined(hotseat, *ON)
    assert found["Nova"]["finding"].endswith("API 2.100")
    assert (found["Octavia"]["verdict"], found["racks"]["verdict"]) == ("limited", "limited")
    assert {r.line for r in remote.requests if not r.line.startswith("GET")} == {
        "POST /v3/auth/tokens"
    }
    assert not hotseat.home.exists()


def test_whatever_is_not_ok_has_a_remedy(hotseat):
    troubles = [one for one in examined(hotseat, *ON).values() if one["verdict"] != "ok"]
    assert len(troubles) > 10
    assert all(one["remedy"] for one in troubles)


def test_a_setting_is_assumed_until_it_is_stated(hotseat, monkeypatch):
    assert examined(hotseat, *ON)["enabled_filters"]["verdict"] == "assumed"
    monkeypatch.setenv("HOTSEAT_ENABLED_FILTERS", "ComputeFilter, ImagePropertiesFilter")
    found = examined(hotseat, *ON)["enabled_filters"]
    assert found["finding"] == "stated: ComputeFilter, ImagePropertiesFilter"


def test_a_member_is_told_what_hosts_take_and_nothing_about_them(hotseat, remote):
    remote.on(f"GET {NOVA}/os-hypervisors", Reply(403))
    found = examined(hotseat, *ON)
    assert "role admin" in found["place on hosts"]["remedy"]
    assert found.keys().isdisjoint({"survey", "enabled_filters"})


def test_a_service_that_fails_is_named_and_the_others_are_still_examined(hotseat, remote):
    remote.on("GET /cinder/v3/demo/volumes", Reply(503, "Service Unavailable"))
    found = examined(hotseat, *ON, status=1)
    assert [name for name, one in found.items() if one["verdict"] == "broken"] == ["Cinder"]
    assert found["survey"]["verdict"] == "ok"


def test_a_cell_that_is_down_is_broken(hotseat, nova):
    nova.add_host("b")
    nova.down = {"b"}
    assert examined(hotseat, *ON, status=1)["cells"]["verdict"] == "broken"


def test_credentials_that_do_not_work_are_the_one_finding(hotseat, remote):
    remote.on("POST /v3/auth/tokens", Reply(401))
    assert list(examined(hotseat, *ON, status=1)) == ["signed in"]


def test_the_embedded_cloud_is_examined_by_default(hotseat):
    assert "72 hosts" in examined(hotseat)["survey"]["finding"]
    assert "survey: 72 hosts" in hotseat.run("doctor").stdout


@pytest.mark.parametrize(
    ("settings", "verdict", "words"),
    [
        ({}, "limited", "only this machine can reach"),
        ({"LISTEN": "127.0.0.1:8123"}, "ok", "http://127.0.0.1:8123"),
        ({"LISTEN": "127.0.0.1", "URL": "http://signals.test"}, "assumed", "http://signals.test"),
        ({"URL": "signals.test"}, "broken", "must begin with http"),
    ],
)
def test_it_tells_whether_guests_can_signal(hotseat, monkeypatch, settings, verdict, words):
    for name, value in settings.items():
        monkeypatch.setenv(f"HOTSEAT_SIGNAL_{name}", value)
    found = examined(hotseat, *ON, status=int(verdict == "broken"))["signal URLs"]
    assert (found["verdict"], words in found["finding"]) == (verdict, True)
