"""Following a stack in Chromium, and what can be done on its page."""

import json
import signal
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from hotseat.store.model import Event
from support.accessibility import serious_violations
from support.harness import hosts
from support.map_views import visit
from support.pages import editor, excuse, follow, press, sees, status_becomes
from support.service import eventually
from support.shop import SHOP

pytestmark = pytest.mark.system
HOOK = "resource_registry: {resources: {web: {'0': {hooks: [pre-create]}}}}"


def begin_held(page, name="shop"):
    """A creation that waits at a hook."""
    follow(page, "New stack")
    page.get_by_label("Name", exact=True).fill(name)
    editor(page).fill(SHOP)
    press(page, "New environment")
    editor(page).fill(HOOK)
    press(page, "Plan")
    press(page, "Apply")
    sees(page, "web/0 waits at pre-create")


@contextmanager
def ui(hotseat, port=0):
    """A server in a process of its own, and the link that signs in to it."""
    with hotseat.start("ui", "--no-browser", "--json", "--port", port) as process:
        try:
            said = ""
            while not said.rstrip().endswith("}"):
                said += process.stdout.readline() or pytest.fail(process.stderr.read())
            yield process, json.loads(said)["url"]
        finally:
            process.kill()


def test_a_server_that_is_paused_is_missed_and_one_that_is_killed_goes_on(hotseat, page):
    hotseat.cloud(hosts(racks=3))
    page.set_viewport_size({"width": 900, "height": 300})
    page.clock.install()
    warning = page.get_by_text("This may be out of date")
    with ui(hotseat) as (process, link):
        page.goto(link)
        begin_held(page)
        page.mouse.wheel(0, 2000)
        process.send_signal(signal.SIGSTOP)
        # An answer may be on its way, and then it takes another minute.
        eventually(lambda: page.clock.run_for(60_000) or warning.is_visible())
        expect(warning).to_be_in_viewport()
        process.send_signal(signal.SIGCONT)
        expect(warning).to_have_count(0)
        page.wait_for_event("request", timeout=20_000)
    sees(page, "hotseat cannot be reached")
    with ui(hotseat, link.split(":")[2].partition("/")[0]):
        expect(warning).to_have_count(0)
        press(page, "Continue web/0")
        status_becomes(page, "Create complete")
        page.close()
    assert len(hotseat.objects("server")) == 2
    excuse(page, "net::ERR_")


def test_a_creation_is_cancelled_and_rolled_back(hotseat, service, page):
    begin_held(page)
    assert serious_violations(page) == []
    press(page, "Cancel…")
    page.get_by_label("Roll back").check()
    assert serious_violations(page) == []
    press(page, "Stop it")
    status_becomes(page, "Rollback complete")
    expect(page.get_by_text("Paused at a hook")).to_have_count(0)
    assert hotseat.objects() == []


def test_a_stack_is_suspended_and_resumed(hotseat, service, page):
    hotseat.up(SHOP)
    follow(page, "main")
    press(page, "Suspend")
    press(page, "Suspend stack")
    status_becomes(page, "Suspend complete")
    assert hotseat.resources()["web/0"]["status"] == "SUSPEND_COMPLETE"
    expect(page.locator(".heading .badge.warn")).to_be_visible()
    follow(page, "Groups")
    press(page, "Scale")
    expect(page.get_by_role("dialog")).to_contain_text("main is suspended")
    press(page, "Close")
    follow(page, "Update")
    sees(page, "main is suspended")
    expect(page.get_by_role("button", name="Plan")).to_be_disabled()
    press(page, "Resume")
    press(page, "Plan")
    sees(page, "No changes")
    follow(page, "main")
    status_becomes(page, "Resume complete")


def test_a_dialog_acts_only_on_what_it_has_shown(hotseat, service, page):
    begin_held(page, "main")
    press(page, "Cancel…")
    hotseat.json("cancel", "main")
    hotseat.up(SHOP)
    press(page, "Stop it")
    sees(page, "There is nothing to cancel")
    press(page, "Close")
    press(page, "Delete")
    sees(page, "This deletes 4 resources")
    hotseat.json("scale", "main", "web", "3")
    press(page, "Delete stack")
    sees(page, "has changed since it was shown")
    sees(page, "This deletes 5 resources")
    press(page, "Delete stack")
    status_becomes(page, "Delete complete")
    excuse(page, "409")


def test_a_dead_server_is_seen_on_every_tab_and_leads_to_an_update(hotseat, service, page):
    hotseat.up(SHOP)
    home = hotseat.hosts()["web/0"]
    hotseat.json("cloud", "fail", home, "--yes")
    follow(page, "main")
    for tab, marked in (("Resources", "td .bad"), ("Groups", ".group .bad"), ("Outputs", ".bad")):
        follow(page, tab)
        expect(page.locator(".tabs [aria-current=page]")).to_have_text(tab)
        sees(page, "1 server is dead")
        expect(page.locator(marked).first).to_contain_text("dead")
    visit(page, f"cloud/map/host={home}")
    press(page, "Evacuate")
    expect(page.locator("dialog code").first).to_have_text("openstack server evacuate")
    follow(page, "Update main")
    press(page, "Plan")
    expect(page.locator(".changes")).to_contain_text("web/0")


def test_a_secret_output_is_fetched_only_when_it_is_revealed(hotseat, service, page):
    hotseat.up(SHOP)
    follow(page, "main")
    follow(page, "Outputs")
    expect(page.get_by_label("Reveal password")).to_be_visible()
    assert "swordfish" not in page.content()
    press(page, "Reveal password")
    sees(page, "swordfish")
    assert serious_violations(page) == []
    press(page, "Hide password")
    assert "swordfish" not in page.content()


def test_a_map_follows_the_hosts(hotseat, service, page):
    hotseat.up(SHOP)
    follow(page, "main")
    host = page.locator(".host", has_text=hotseat.hosts()["web/0"])
    expect(host).to_be_visible()
    hotseat.json("cloud", "disable", hotseat.hosts()["web/0"])
    expect(host).to_contain_text("disabled", ignore_case=True)


def test_events_say_where_they_stop_and_go_on_from_there(hotseat, service, page):
    stack = hotseat.up({"resources": {}})["id"]
    for number in range(1000):
        event = Event(time.time(), "", "CHECK_COMPLETE", f"check {number}")
        service.service.tenants.store.add_event(stack, event)
    page.goto(f"{service.url}/ui#/stacks/main/events")
    sees(page, "These are the newest 1,000 events")
    press(page, "Load earlier events")
    sees(page, f"Show more ({len(hotseat.events()) - 100} left)")
    expect(page.get_by_text("These are the newest")).to_have_count(0)


def test_a_long_description_leaves_the_status_in_view(hotseat, service, page):
    hotseat.up({"resources": {}, "description": "long" * 200}, stack="name" * 40)
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 720})
        expect(page.get_by_text("Create complete")).to_be_in_viewport(ratio=1)
    assert serious_violations(page) == []


def test_the_other_views_of_a_stack_are_accessible(hotseat, service, page):
    hotseat.up(SHOP)
    follow(page, "main")
    for tab, drawn in (("Resources", ".branch"), ("Graph", ".node"), ("Events", ".events td")):
        follow(page, tab)
        expect(page.locator(drawn).first).to_be_visible()
        assert serious_violations(page) == []
    press(page, "Delete")
    sees(page, "This deletes")
    assert serious_violations(page) == []
