"""An ordinary user of the reference cloud, behind its real Keystone, whose token is revoked."""

import json
import os
import re
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import openstack
import pytest
import requests

from support.heat_api import HeatApi, scaling_template, server
from support.openstack import SCRIPT, reference_environment
from support.service import eventually, serving

pytestmark = pytest.mark.system

WEB_SERVER = server("m1.tiny", networks=[{"allocate_network": "none"}])


@pytest.fixture
def clouds(hotseat):
    return json.loads(Path(reference_environment()["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]


def sign_in(entry):
    return openstack.connect(**entry, load_yaml_config=False, load_envvars=False)


@pytest.fixture
def admin(clouds):
    return sign_in(clouds["ref-admin"])


@pytest.fixture
def service_user(hotseat, clouds, admin, monkeypatch):
    """Set up as docs/api.md says, with the role in the one project that is used here."""
    name, password = f"hotseat-{secrets.token_hex(4)}", secrets.token_hex(16)
    identity = admin.identity
    user = identity.create_user(name=name, password=password, domain_id="default")
    try:
        project, role = next(identity.projects(name="other")), next(identity.roles(name="admin"))
        identity.assign_project_role_to_user(project, user, role)
        auth = {"auth_url": clouds["ref-admin"]["auth"]["auth_url"], "user_id": user.id}
        entry = {"auth": auth | {"password": password}}
        file = hotseat.folder / hotseat.write("clouds.json", {"clouds": {"service": entry}})
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(file))
        monkeypatch.setenv("HOTSEAT_SERVICE_CLOUD", "service")
        yield user
    finally:
        identity.delete_user(user)


class Member:
    """Of the project `other`, with one token."""

    def __init__(self, entry, client):
        self.cloud = sign_in(entry)
        self.token, self.id = self.cloud.auth_token, self.cloud.current_user_id
        self.heat = HeatApi(client.with_token(self.token), self.cloud.current_project_id)

    def openstack(self, *words):
        """With this very token, and at hotseat, since the shared catalogue is left as it is."""
        script = 'eval "$("$0" env)"; unset OS_CLOUD; exec openstack "$@"'
        direct = {"OS_AUTH_TYPE": "admin_token", "OS_TOKEN": self.token}
        direct["OS_ENDPOINT"] = self.heat.client.url + self.heat.prefix
        words = ["bash", "-c", script, SCRIPT, *words, "-f", "json"]
        done = subprocess.run(words, env=os.environ | direct, capture_output=True, timeout=300)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    def lose_token(self):
        assert self.cloud.identity.delete(
            "/auth/tokens", headers={"X-Subject-Token": self.token}
        ).ok
        eventually(lambda: self.heat.client.get(f"{self.heat.prefix}/stacks").status_code == 401)


@contextmanager
def members(hotseat, clouds):
    """Gives a way to sign in. Whatever stack is left in the end is deleted."""
    entry = clouds["ref-other"]
    with serving(hotseat.home, keystone_url=entry["auth"]["auth_url"], cloud="openstack") as client:
        try:
            yield lambda: Member(entry, client)
        finally:
            heat = Member(entry, client).heat
            for stack in heat.get("/stacks")["stacks"]:
                heat.delete(heat.linked(stack, "self"))


def grow_without_a_token(sign_in_member, first, path):
    """Gives the member, signed in anew, and the ids of the group's members."""
    first.heat.settled(path, "CREATE_COMPLETE", 600)
    url = first.heat.outputs(path)["url"]
    first.lose_token()
    reply = requests.post(url, timeout=300)
    assert (reply.status_code, reply.json().get("ignored")) == (200, False), reply.text
    again = sign_in_member()
    again.heat.settled(path, "CREATE_COMPLETE", 600)
    group = again.heat.linked(again.heat.resources(path)["web"], "nested")
    return again, [one["physical_resource_id"] for one in again.heat.resources(group).values()]


def test_a_rack_diverse_group_is_made_and_later_grows_by_a_trust(
    hotseat, clouds, admin, service_user
):
    file = hotseat.write("web.yaml", scaling_template(WEB_SERVER))
    with members(hotseat, clouds) as sign_in_member:
        member = sign_in_member()
        assert "admin" not in member.cloud.session.auth.auth_ref.role_names
        path = "/stacks/web/" + member.openstack("stack", "create", "-t", file, "web")["id"]
        member, ids = grow_without_a_token(sign_in_member, member, path)
        servers = [admin.compute.get_server(one) for one in ids]
        assert sorted(one.compute_host[:2] for one in servers) == ["r1", "r2", "r3"]
        project = member.cloud.current_project_id
        assert {(one.status, one.project_id) for one in servers} == {("ACTIVE", project)}
        parts = ("", "/events?nested_depth=2", "/resources?nested_depth=2&with_detail=true")
        seen = str([member.heat.get(path + part) for part in parts])
        assert re.findall(r".{0,80}r\dh\d", seen) == []
        stranger = HeatApi(
            member.heat.client.with_token(admin.auth_token), admin.current_project_id
        )
        assert "******" in stranger.outputs(path)["url"]
        stranger.ask("DELETE", path, status=403)
        assert len(list(admin.identity.trusts(trustee_user_id=service_user.id))) == 1
        member.heat.delete(path)
        eventually(lambda: not list(admin.identity.trusts(trustee_user_id=service_user.id)))
        assert {one.id for one in member.cloud.compute.servers()}.isdisjoint(ids)


def test_the_service_user_lends_a_member_no_right_but_the_pin(hotseat, clouds, admin, service_user):
    diskless = admin.compute.create_flavor(name=service_user.name, vcpus=1, ram=64, disk=0)
    refused = {
        "external": (server("m1.tiny", networks=[{"network": "public"}]), "external|create_port"),
        "address": (
            server("m1.tiny", networks=[{"network": "private", "fixed_ip": free_address(admin)}]),
            "create_port",
        ),
        "diskless": (server(diskless.name, networks=[{"network": "private"}]), "no disk"),
    }
    try:
        with members(hotseat, clouds) as sign_in_member:
            member = sign_in_member()
            for name, (vm, why) in refused.items():
                path = member.heat.create({"resources": {"vm": vm}}, name, until=None)
                assert re.search(
                    why, member.heat.settled(path, "CREATE_FAILED")["stack_status_reason"]
                )
                member.heat.delete(path)
            both = {
                "named": server("m1.tiny", networks=[{"network": "private"}]),
                "default": server("m1.tiny"),
            }
            path = member.heat.create({"resources": both})
            ids = {one["physical_resource_id"] for one in member.heat.resources(path).values()}

            def ports():
                own = member.cloud.network.ports(project_id=member.cloud.current_project_id)
                return sorted(one.device_id for one in own if "boot-port" in one.name)

            assert ports() == sorted(ids)
            member.heat.delete(path)
            assert ports() == []
    finally:
        admin.compute.delete_flavor(diskless)


def free_address(admin):
    subnet = admin.network.get_subnet(next(admin.network.networks(name="private")).subnet_ids[0])
    return subnet.allocation_pools[0]["end"]


def test_without_a_service_user_a_group_grows_by_an_application_credential(hotseat, clouds):
    template = scaling_template({"type": "OS::Neutron::SecurityGroup"}, size=1)
    del template["resources"]["apart"]
    with members(hotseat, clouds) as sign_in_member:
        member = sign_in_member()
        assert "rack" in member.heat.refusal(scaling_template(WEB_SERVER))["error"]["message"]
        path = member.heat.create(template, until=None)
        member, ids = grow_without_a_token(sign_in_member, member, path)

        def credentials():
            held = member.cloud.identity.application_credentials(member.id)
            return [one for one in held if path.rpartition("/")[2] in one.name]

        assert len({one.id for one in member.cloud.network.security_groups()} & set(ids)) == 2
        assert len(credentials()) == 1
        member.heat.delete(path)
        eventually(lambda: not credentials())
