"""Signing in behind a Keystone, in Chromium. `openstack/` does it behind a real one."""

import pytest
from playwright.sync_api import expect

from support.accessibility import serious_violations
from support.keystone import behind_keystone
from support.pages import editor, excuse, follow, press, sees, sign_in
from support.shop import SHOP

pytestmark = pytest.mark.system


def test_a_draft_waits_for_its_author_and_is_shown_to_nobody_else(hotseat, page):
    def enter(user, project):
        sign_in(page, user, "right")
        press(page, project)
        sees(page, f"{user} · {project}")

    with behind_keystone(hotseat.home) as (client, _):
        page.goto(f"{client.url}/ui#/new")
        sign_in(page, "ann", "wrong")
        sees(page, "Keystone does not accept these credentials")
        assert serious_violations(page) == []
        enter("ann", "a")
        editor(page).fill(SHOP)
        page.get_by_label("password", exact=True).fill("marlin")
        press(page, "Sign out")
        enter("ann", "a")
        expect(page.get_by_label("password", exact=True)).to_have_value("marlin")

        press(page, "Sign out")
        enter("bob", "a")
        expect(editor(page)).to_have_value("")
        press(page, "Sign out")
        enter("ann", "b")
        expect(editor(page)).to_have_value("")
        follow(page, "ann · b")
        sees(page, "Choose a project")
        assert serious_violations(page) == []
        press(page, "a")
        follow(page, "New stack")
        expect(editor(page)).to_have_value(SHOP)
        assert "right" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        page.close()
    excuse(page, "401")
