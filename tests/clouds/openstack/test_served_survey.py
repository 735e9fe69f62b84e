"""The survey of Heat's stacks, as a service gives it to a browser."""

import pytest

from support.cloud_operations import Operations
from support.scripted_heat import ScriptedHeat, cloud_with_heat
from support.service import serving
from support.stacks import resource, stack

pytestmark = pytest.mark.in_process("it has a service")


@pytest.fixture
def heat(remote, hotseat, monkeypatch, tmp_path):
    found = cloud_with_heat(remote, monkeypatch, tmp_path)
    found.add("plain", stack())
    found.add("dns", stack(zone=resource("OS::Vendor::Zone")))
    return found


@pytest.fixture
def api(hotseat, heat):
    with serving(hotseat.home, cloud="openstack") as client:
        yield Operations(client)


def test_it_says_what_the_command_line_says_and_changes_nothing(hotseat, heat, api):
    found = [api.plan("heat/survey", id=one["id"]) for one in api.plan("heat/stacks")["stacks"]]
    assert [one["verdict"] for one in found] == ["ready", "blocked"]
    assert found == hotseat.json("import", "--all", "--dry-run")["stacks"]
    assert (heat.changes(), hotseat.json("list")["stacks"]) == ([], [])
    api.plan("heat/survey", 400, id="absent")


def test_no_address_from_a_request_is_asked_not_even_an_earlier_one(hotseat, heat, api, remote):
    ScriptedHeat(remote, "/other").add("elsewhere", stack())
    url = f"{remote.url}/other/v1/demo"
    hotseat.json("import", "elsewhere", "--heat", url)
    remote.on("GET /heat/v1/demo/build_info", {"api": {"revision": "hotseat"}})
    remote.requests.clear()
    refusal = api.plan("heat/stacks", 409, heat_url=url, heat=url)
    assert "Heat was not found" in refusal["error"]["message"]
    assert not [one for one in remote.requests if "/other" in one.line]


def test_the_embedded_cloud_has_no_heat(hotseat):
    with serving(hotseat.home) as client:
        assert "no Heat" in Operations(client).plan("heat/stacks", 400)["error"]["message"]
