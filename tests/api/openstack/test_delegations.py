"""Each kind of caller that a real Keystone knows, and what their stacks may do unattended."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
import requests

from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from hotseat.engine.access.keyring import Token, keyring_of
from hotseat.store.model import DELEGATIONS
from support.callers import own_project
from support.heat_api import HeatApi, scaling_template
from support.openstack import reference_cloud, reference_environment
from support.service import eventually, serving
from support.stacks import probe

pytestmark = pytest.mark.system

UNDELEGABLE = ("restricted credential", "trust", "federation")


def scalable(**more):
    template = scaling_template({"type": "OS::Neutron::Net"}, size=1, most=5)
    del template["resources"]["apart"]
    template["resources"] |= more
    return template


class Scene:
    """A service with a service user, and the members Ann and Bob."""

    def __init__(self, callers, client, service_user):
        self.callers, self._client, self._service_user = callers, client, service_user
        self.ann, self.bob = callers.user("ann", "member"), callers.user("bob", "member")
        self.store = client.service.tenants.store

    def heat(self, user, kind="password"):
        token = self.callers.token(user, kind)
        return HeatApi(self._client.with_token(token), self.callers.project)

    def trusts(self):
        """Who has given each."""
        where = f"/OS-TRUST/trusts?trustee_user_id={self._service_user}"
        try:
            listed = self.callers.ask("GET", where)
        except AssertionError as refusal:
            # This Keystone's threads share one token, so it may go by that of another request.
            if "Delegated tokens" not in str(refusal):
                raise
            return self.trusts()
        return {trust["id"]: trust["trustor_user_id"] for trust in listed}

    def keyring(self, path):
        return keyring_of(self.store, path.rpartition("/")[2])

    def at_rest(self, path):
        eventually(lambda: not self.keyring(path).spent)

    def grow(self, heat, path):
        """By the signal URL. Gives what it answers."""
        before = heat.outputs(path)
        answer = requests.post(before["url"], timeout=60).json()
        if "error" not in answer:
            eventually(lambda: heat.outputs(path)["size"] == before["size"] + 1)
            eventually(lambda: "COMPLETE" in heat.get(path)["stack"]["stack_status"])
        return answer.get("error", "it grew")


@pytest.fixture
def scene(hotseat, monkeypatch):
    clouds = json.loads(Path(reference_environment()["OS_CLIENT_CONFIG_FILE"]).read_text())
    with own_project(clouds["clouds"]["ref-admin"]["auth"]) as callers:
        service_user = callers.user("hotseat", "service")
        auth = callers.login(service_user) | {"project_id": callers.project}
        entry = {"clouds": {"service": {"auth": auth}}}
        file = hotseat.folder / hotseat.write("clouds.json", entry)
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(file))
        monkeypatch.setenv("HOTSEAT_SERVICE_CLOUD", "service")
        monkeypatch.setenv("HOTSEAT_POLL_SECONDS", "0.1")
        with serving(hotseat.home, keystone_url=callers.url, cloud="openstack") as client:
            scene = Scene(callers, client, service_user)
            yield scene
            heat = scene.heat(scene.bob)
            for stack in heat.get("/stacks")["stacks"]:
                heat.delete(heat.linked(stack, "self"))
            eventually(lambda: not scene.trusts())
        admin = reference_cloud("ref-admin")
        for default in admin.search(Kind.SECURITY_GROUP, {"tenant_id": callers.project}):
            admin.delete(Kind.SECURITY_GROUP, default["id"])


@pytest.mark.parametrize("kind", UNDELEGABLE)
def test_one_who_may_delegate_nothing_makes_changes_and_deletes_a_stack_by_their_token(scene, kind):
    heat = scene.heat(scene.ann, kind)
    path = heat.create(scalable())
    heat.change("PUT", path, heat.body(scalable(net={"type": "OS::Neutron::Net"})))
    told = str(heat.get(f"{path}/events"))
    assert "runs on their token" in told
    assert "cannot scale or heal the stack" in told
    scene.at_rest(path)
    assert heat.client.headers["X-Auth-Token"] not in str(scene.store.entries.of(DELEGATIONS))
    assert "the stack has no delegation" in scene.grow(heat, path)
    heat.delete(path)


def test_an_unrestricted_credential_delegates_by_another_since_it_may_give_no_trust(scene):
    heat = scene.heat(scene.ann, "unrestricted credential")
    path = heat.create(scalable())
    assert (scene.grow(heat, path), scene.trusts()) == ("it grew", {})


def test_a_users_delegation_serves_their_own_credential_and_no_other_users(scene):
    ann, bob = (scene.heat(user, "restricted credential") for user in (scene.ann, scene.bob))
    path = scene.heat(scene.ann).create(scalable())
    given = scene.trusts()
    ann.change("PUT", path, ann.body(scalable(one=probe())))
    for heat in (bob, scene.heat(scene.bob)):
        heat.change("POST", f"{path}/actions", {"suspend": None}, 200, "SUSPEND_COMPLETE")
        heat.change("POST", f"{path}/actions", {"resume": None}, 200, "RESUME_COMPLETE")
    scene.at_rest(path)
    assert (scene.grow(ann, path), scene.trusts()) == ("it grew", given)

    bob.change("PUT", path, bob.body(scalable(two=probe())))
    scene.at_rest(path)
    assert "the stack has no delegation" in scene.grow(bob, path)
    assert scene.trusts() == {}
    scene.heat(scene.bob).change("PATCH", path, {})
    assert (scene.grow(bob, path), list(scene.trusts().values())) == ("it grew", [scene.bob])


@pytest.mark.parametrize("kind", ["password", "federation"])
def test_an_adopted_stack_has_its_adopters_delegation_or_none(scene, kind):
    bob, heat = scene.heat(scene.bob), scene.heat(scene.ann, kind)
    path = bob.create(scalable())
    data = bob.ask("DELETE", f"{path}/abandon")
    bob.settled(path, "DELETE_COMPLETE")
    made = heat.ask("POST", "/stacks", {"stack_name": "kept", "adopt_stack_data": data}, 201)
    path = f"/stacks/kept/{made['stack']['id']}"
    keyring = scene.keyring(path)
    giver = keyring.standing and keyring.standing.user_id
    assert (giver, keyring.lent) == (scene.ann if kind == "password" else None, None)


def test_a_trust_is_renewed_when_its_giver_gains_or_loses_a_role_and_the_old_one_goes(scene):
    callers = scene.callers
    callers.make("/roles", role={"name": callers.name})
    path = scene.heat(scene.ann).create(scalable())
    seen = set(scene.trusts())
    for change in ("PUT", "DELETE"):
        callers.role(change, f"users/{scene.ann}", callers.name)
        heat = eventually(lambda: _accepted(scene.heat(scene.ann)))
        heat.change("PATCH", path, {})
        scene.at_rest(path)
        (renewed,) = scene.trusts()
        assert renewed not in seen
        seen.add(renewed)
    assert scene.grow(heat, path) == "it grew"


def _accepted(heat):
    """Losing a role revokes the user's tokens, even one from later in that second."""
    return heat.client.get(f"{heat.prefix}/stacks").ok and heat


def test_an_operation_whose_token_is_revoked_before_it_begins_says_so(scene):
    token = scene.callers.token(scene.ann)
    headers = {"X-Auth-Token": token, "X-Subject-Token": token}
    assert requests.delete(f"{scene.callers.url}/auth/tokens", headers=headers, timeout=60).ok
    credentials = scene.heat(scene.bob).client.service.tenants.credentials
    with pytest.raises(CloudError, match="has expired or been revoked; begin it again"):
        credentials.cloud_by(Token(scene.callers.url, scene.ann, token))


def test_delegations_as_the_first_release_stored_them_still_serve_and_the_older_ones_go(scene):
    heat = scene.heat(scene.ann)
    paths = [scene.heat(scene.bob).create({}, "older"), heat.create(scalable())]
    stored = [asdict(scene.keyring(path).standing) for path in paths]
    stack_id = paths[1].rpartition("/")[2]
    scene.store.entries.put(DELEGATIONS, stack_id, stored, stack_id)
    assert scene.grow(heat, paths[1]) == "it grew"
    scene.at_rest(paths[1])
    assert list(scene.trusts()) == [stored[1]["id"]]
