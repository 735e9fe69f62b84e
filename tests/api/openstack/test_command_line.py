"""The command line signs in to the reference cloud's real Keystone, and a server does its work."""

import json
import re
from pathlib import Path

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.engine.access.delegations import identity_url
from hotseat.engine.client.connection import Connection
from support.heat_api import server
from support.openstack import reference_environment
from support.service import serving
from support.stacks import policy, scaling_group, stack

pytestmark = [pytest.mark.system, pytest.mark.in_process("it starts its own server")]


def test_a_member_builds_scales_and_deletes_a_stack(hotseat, monkeypatch):
    file = reference_environment()["OS_CLIENT_CONFIG_FILE"]
    auth_url = json.loads(Path(file).read_text())["clouds"]["ref-other"]["auth"]["auth_url"]
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", file)
    monkeypatch.setenv("OS_CLOUD", "ref-other")
    member = server("m1.tiny", networks=[{"allocate_network": "none"}])
    with serving(hotseat.folder / "server", keystone_url=auth_url, cloud="openstack") as client:
        monkeypatch.setenv("HOTSEAT_SERVER", client.url)
        try:
            built = hotseat.up(stack(web=scaling_group(member, 0, 1), grow=policy(1)))
            assert (built["status"], built["cloud"]) == ("CREATE_COMPLETE", "openstack")
            grown = hotseat.json("signal", "main", "grow")
            assert grown["message"] == "web has 1 members"
            assert not re.search(r"r\dh\d", str([grown, hotseat.events(), hotseat.json("doctor")]))
            assert "only an admin" in hotseat.run("capacity").stderr
            assert hotseat.json("cloud", "map", "--cloud", "ref-admin")["hosts"]

            # As a job does, whose client has signed in anew.
            old, new = (Connection(client.url, None, print).token() for _ in range(2))
            caller = client.service.authority.identify(old, None)
            cloud = caller.connect("openstack")
            caller.renew(new)
            subject = {"X-Subject-Token": old}
            assert (
                client.with_token(new)
                .delete(f"{identity_url(auth_url)}/auth/tokens", headers=subject)
                .ok
            )
            server_id = hotseat.ids()["web/0"]
            assert cloud.read(Kind.SERVER, [server_id])[server_id]["status"] == "ACTIVE"
        finally:
            hotseat.json("down", "main", "--yes")
        assert cloud.read(Kind.SERVER, [server_id]) == {}
    assert not hotseat.home.exists()
