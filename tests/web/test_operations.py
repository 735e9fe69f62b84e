"""Evacuations and rebalances, and the tray in which they stay in view."""

import pytest
from playwright.sync_api import expect

from support.busy_cloud import busy, disabled, listed, standing
from support.cloud_operations import (
    HOSTS,
    Gate,
    Operations,
    service_process,
    three_on_one_host,
)
from support.keystone import behind_keystone
from support.map_views import button, is_usable
from support.operation_views import MARKUP, shows, sign_in, tray
from support.pages import excuse
from support.service import serving

pytestmark = pytest.mark.system


@pytest.fixture
def gate(hotseat, intercepts, page):
    """`page` shows the map of a service whose migrations wait at it."""
    hotseat.cloud(three_on_one_host())
    with serving(hotseat.home) as client:
        sign_in(page, client, "/cloud")
        yield (held := Gate(intercepts))
        held.open()
        page.close()


def evacuate(page, host):
    page.locator(".host-name", has_text=host).click()
    button(page, "Evacuate").click()
    return page.get_by_role("dialog")


def test_an_evacuation_stays_in_view_through_its_failure_and_is_planned_again(hotseat, gate, page):
    dialog = evacuate(page, "r1h1")
    button(dialog, "Make 3 moves").click()
    shows(dialog, "Running", "Made 0 of 3 moves")
    is_usable(page)
    button(dialog, "Close").click()
    page.get_by_role("link", name="Stacks").click()
    page.reload()
    shows(tray(page), "Evacuation of host r1h1", "Running", "a: moving to r1h")
    gate.open(MARKUP)
    shows(tray(page), "Failed", "a did not reach", MARKUP)
    page.reload()
    expect(tray(page)).to_be_in_viewport()
    is_usable(page)

    gate.open()
    button(tray(page), "Plan again").click()
    button(dialog, "Make 3 moves").click()
    shows(dialog, "Done", "Made 3 moves")
    expect(dialog.get_by_text("It goes on")).to_be_hidden()
    button(dialog, "Close").click()
    expect(tray(page)).not_to_contain_text("Failed")
    assert "r1h1" not in standing(hotseat).values()
    button(tray(page), "Dismiss").click()
    expect(tray(page)).to_be_hidden()


def test_an_outdated_evacuation_is_planned_again_by_one_click(hotseat, gate, page):
    gate.open()
    dialog = evacuate(page, "r1h1")
    expect(button(dialog, "Make 3 moves")).to_be_visible()
    hotseat.json("cloud", "disable", "r1h2")
    button(dialog, "Make 3 moves").click()
    shows(dialog, "has changed since this was planned")
    expect(button(dialog, "Plan again")).to_be_focused()
    assert (set(standing(hotseat).values()), list(disabled(hotseat))) == ({"r1h1"}, ["r1h2"])
    is_usable(page)
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("cell", name="r1h3")).to_have_count(3)
    expect(dialog.get_by_role("alert")).to_have_count(0)
    button(dialog, "Make 3 moves").click()
    shows(dialog, "Made 3 moves")
    excuse(page, "409")


def test_a_rebalance_is_planned_looked_at_and_carried_out(hotseat, gate, page):
    gate.open()
    page.get_by_role("link", name="Rebalance").click()
    page.get_by_label("Leave uneven load as it is").check()
    button(page, "Plan").click()
    shows(page.locator("main"), "No server needs to move")
    page.get_by_label("Leave uneven load as it is").uncheck()
    button(page, "Plan").click()
    expect(page.locator(".chip.arrive")).to_have_count(2)
    page.get_by_label("Tolerance").fill("21")
    expect(button(page, "Make 2 moves")).to_have_count(0)
    button(page, "Plan").click()
    expect(page.locator(".host", has_text="r1h1").locator(".chip.leave")).to_have_count(2)
    is_usable(page)
    button(page, "Make 2 moves").click()
    shows(tray(page), "Rebalance of the cloud", "Done", "Made 2 moves")
    assert sorted(standing(hotseat).values()) == HOSTS
    expect(page.get_by_text("It has begun")).to_have_count(0)
    tray(page).get_by_text("1 operation: 1 done").click()
    page.get_by_role("link", name="Stacks").click()
    page.get_by_role("heading", name="No stacks yet").wait_for()
    expect(button(tray(page), "Dismiss")).to_be_hidden()


def test_a_killed_service_leaves_an_interrupted_evacuation_that_goes_on(hotseat, page, monkeypatch):
    hotseat.cloud(busy(listed("a", "r1h1")), "--latency", 600)
    with service_process(hotseat) as client:
        api = Operations(client)
        api.begin(api.plan("evacuation", place="r1h1"))
        sign_in(page, client, "/stacks")
        shows(tray(page), "Running", "a: moving to")
    shows(tray(page), "may have changed")
    with serving(hotseat.home, port=int(client.url.rpartition(":")[2])):
        shows(tray(page), "Interrupted", "Made 0 of 1 move")
        expect(tray(page)).not_to_contain_text("may have changed")
        monkeypatch.setattr("hotseat.clouds.local.ledger.Handler.is_ready", lambda *_: True)
        button(tray(page), "Go on").click()
        shows(tray(page), "Done", "Made 1 move")
        page.close()
    excuse(page, "net::ERR_")


def test_operations_that_cannot_be_read_are_not_taken_for_none(service, page):
    refusal = {"error": {"message": "the store is out of reach"}}
    page.route("**/cloud/operations", lambda route: route.fulfill(status=503, json=refusal))
    page.reload()
    shows(tray(page), "Operations cannot be shown: the store is out of reach")
    excuse(page, "503")


def test_a_member_gets_no_tray_and_asks_for_none(hotseat, page):
    hotseat.cloud(three_on_one_host())
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with behind_keystone(hotseat.home) as (client, _):
        Operations(admin := client.with_token("eve.a.admin")).run("rebalance")
        sign_in(page, client.with_token("ann.a.member"), "/stacks")
        page.get_by_role("heading", name="No stacks yet").wait_for()
        expect(tray(page)).to_have_count(0)
        assert not [url for url in asked if "/v1/cloud/" in url]
        sign_in(page, admin, "/stacks")
        shows(tray(page), "Rebalance", "eve")
        page.close()
