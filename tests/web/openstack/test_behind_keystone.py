"""Chromium, the reference cloud's real Keystone and PostgreSQL, on the embedded cloud."""

import json
import secrets
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import openstack
import pytest
from playwright.sync_api import expect

from support.harness import hosts
from support.map_views import on_map
from support.openstack import reference_environment
from support.pages import editor, excuse, follow, press, sees, sign_in, status_becomes
from support.service import eventually, serving
from support.shop import SHOP

pytestmark = pytest.mark.system
PASSWORD = secrets.token_hex(8)
ROLES = {
    "reader": {"first": "reader"},
    "member": {"first": "member", "second": "member"},
    "admin": {"first": "admin"},
}


def connect(**entry):
    return openstack.connect(**entry, load_yaml_config=False, load_envvars=False)


class People:
    """Users and projects of their own, so that other tests can go on meanwhile."""

    def __init__(self, cleanup):
        clouds = json.loads(Path(reference_environment()["OS_CLIENT_CONFIG_FILE"]).read_text())
        entry, self._suffix = clouds["clouds"]["ref-admin"], secrets.token_hex(4)
        self.auth_url, identity = entry["auth"]["auth_url"], connect(**entry).identity
        roles, projects = {role.name: role for role in identity.roles()}, {}
        for name in ("first", "second"):
            projects[name] = identity.create_project(name=self.named(name), domain_id="default")
            cleanup.callback(identity.delete_project, projects[name])
        for name, held in ROLES.items():
            user = identity.create_user(
                name=self.named(name), password=PASSWORD, domain_id="default"
            )
            cleanup.callback(identity.delete_user, user)
            for project, role in held.items():
                identity.assign_project_role_to_user(projects[project], user, roles[role])

    def named(self, name):
        return f"{name}-{self._suffix}"

    def members_credential(self, **more):
        """In the first project."""
        auth = {"auth_url": self.auth_url, "username": self.named("member"), "password": PASSWORD}
        auth |= {"project_name": self.named("first")}
        own = connect(auth=auth | {"user_domain_id": "default", "project_domain_id": "default"})
        name = secrets.token_hex(4)
        return own.identity.create_application_credential(own.current_user_id, name, **more)


@pytest.fixture(scope="module")
def people():
    with ExitStack() as cleanup:
        yield People(cleanup)


@pytest.fixture
def service(hotseat, people, database_url, page, monkeypatch):
    monkeypatch.setenv("HOTSEAT_DATABASE_URL", database_url)
    hotseat.cloud(hosts(racks=3))
    with serving(hotseat.home, database_url, keystone_url=people.auth_url) as client:
        page.goto(f"{client.url}/ui")
        yield client
        page.close()
    excuse(page, "401")


def test_each_role_and_project_sees_what_is_its_own(service, people, page):
    sign_in(page, people.named("member"), "wrong")
    sees(page, "Keystone does not accept these credentials")
    sign_in(page, people.named("member"), PASSWORD)
    press(page, people.named("first"))
    follow(page, "New stack")
    page.get_by_label("Name", exact=True).fill("shop")
    editor(page).fill(SHOP)
    press(page, "Plan")
    press(page, "Apply")
    status_becomes(page, "Create complete")
    sees(page, "Hosts are shown only to the cloud's admins")
    address = page.url
    follow(page, "Outputs")
    press(page, "Reveal password")
    sees(page, "swordfish")

    page.get_by_title("Choose another project").click()
    press(page, people.named("second"))
    sees(page, "No stacks yet")
    for view, said in (("", "could not be found"), ("/update", "There is no such stack")):
        page.goto(address + view)
        sees(page, said)
    excuse(page, "404")

    page.goto(f"{address}/outputs")
    press(page, "Sign out")
    sign_in(page, people.named("reader"), PASSWORD)
    sees(page, "(hidden)")
    for name in ("Cloud", "Update", "Suspend", "Delete", "Reveal"):
        expect(page.get_by_text(name, exact=True)).to_have_count(0)

    press(page, "Sign out")
    sign_in(page, people.named("admin"), PASSWORD)
    follow(page, "Map")
    expect(on_map(page, "web/1")).to_be_visible()
    expect(page.locator(".host")).to_have_count(9)
    follow(page, "Cloud")
    expect(page.locator(".figures")).to_be_visible()
    excuse(page, "404")


def test_a_token_that_runs_out_leads_to_signing_in_and_back_to_the_draft(service, people, page):
    lasting = people.members_credential()
    press(page, "Application credential")
    page.get_by_label("Credential ID").fill(lasting.id)
    page.get_by_label("Secret").fill(lasting.secret)
    press(page, "Sign in")
    follow(page, "New stack")
    page.get_by_label("Name", exact=True).fill("shop")
    editor(page).fill(SHOP)
    page.get_by_label("password", exact=True).fill("marlin")
    press(page, "Plan")
    sees(page, "Plan for shop")

    token = eventually(lambda: short_lived_token(service, people))
    eventually(lambda: service.with_token(token).get("/hotseat/v1/caller").status_code == 401)
    page.evaluate("token => sessionStorage.setItem('hotseat.token', token)", token)
    press(page, "Apply")
    sees(page, "Your token has run out")
    press(page, "Password")
    sign_in(page, people.named("member"), PASSWORD)
    press(page, people.named("first"))
    expect(editor(page)).to_have_value(SHOP)
    expect(page.get_by_label("password", exact=True)).to_have_value("marlin")


def short_lived_token(service, people):
    """Keystone ends a token with its credential. None if that ended before it gave one."""
    soon = datetime.now(UTC) + timedelta(seconds=5)
    made = people.members_credential(expires_at=f"{soon:%Y-%m-%dT%H:%M:%S}")
    proof = {"application_credential": {"id": made.id, "secret": made.secret}}
    return service.post("/hotseat/v1/sign-in", json=proof).json().get("token")
