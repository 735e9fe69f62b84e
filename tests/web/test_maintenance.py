"""Taking hosts through maintenance, from the browser."""

import pytest
from playwright.sync_api import expect

from support.busy_cloud import busy, disabled, listed, standing
from support.cloud_operations import HOSTS, NOTE, patched, three_on_one_host
from support.map_views import button, is_usable
from support.operation_views import MARKUP, shows, sign_in, tray
from support.pages import excuse
from support.service import serving

pytestmark = pytest.mark.system
TAB = "/cloud/maintenance"


def plan(page, at_once):
    page.get_by_label("Hosts at once").fill(str(at_once))
    button(page, "Plan").click()


def closed_hosts(page):
    return page.locator(".map:visible .host.disabled .host-name .name")


def test_places_are_chosen_stepped_through_and_done_by_hand_across_a_restart(hotseat, page):
    hotseat.cloud(busy(listed("a", "r1h1"), listed(MARKUP, "r1h2"), racks=2, per_rack=2))
    main, dialog = page.locator("main"), page.get_by_role("dialog")
    with serving(hotseat.home) as client:
        sign_in(page, client, TAB)
        page.get_by_role("button", name="Rack r1").click()
        button(page, "Add to maintenance").click()
        page.get_by_label("Add a place").fill("r9")
        plan(page, 1)
        shows(main, "there is no host, rack, cluster or zone 'r9'")
        button(page, "Remove r9").click()
        button(page, "Plan").click()
        shows(main, "2 hosts in 2 waves", "waits at each wave", "Wave 1 of 2")
        [first] = closed_hosts(page).all_inner_texts()
        [second] = {"r1h1", "r1h2"} - {first}
        button(page, "Next").click()
        expect(closed_hosts(page)).to_have_text([second])
        expect(page.locator(".host.disabled .chip:not(.leave)")).to_have_count(0)
        is_usable(page)
        assert disabled(hotseat) == {}
        button(page, "Start on 2 hosts").click()
        shows(tray(page), "Maintenance of rack r1", "Waiting for you", "Wave 1 of 2", first)
        expect(closed_hosts(page)).to_have_text([first])
    with serving(hotseat.home, port=int(client.url.rpartition(":")[2])):
        page.reload()
        shows(page.locator(".waves"), "Waiting for you", "To come")
        is_usable(page)
        button(tray(page), "Done…").click()
        shows(dialog, first)
        is_usable(page)
        button(dialog, "Enable 1 host").click()
        shows(tray(page), "Wave 2 of 2", f"to work on: {second}")
        assert disabled(hotseat).keys() == {second} - set(standing(hotseat).values())
        button(tray(page), "Give up…").click()
        shows(dialog, "stay so", second)
        is_usable(page)
        button(dialog, "Give up").click()
        expect(tray(page)).to_be_hidden()
        assert disabled(hotseat).keys() == {second}
        page.close()
    excuse(page, "400", "net::ERR_")


def test_the_operators_command_is_watched_paused_and_tried_again_after_it_fails(hotseat, page):
    hotseat.cloud(three_on_one_host())
    waiting = "until [ -e go ]; do sleep 0.05; done"
    command = f"{waiting}; [ ! -e full ] || {{ echo no space left; exit 7; }}; {NOTE}"
    with serving(hotseat.home, maintenance_command=command) as client:
        try:
            sign_in(page, client, TAB)
            plan(page, 1)
            shows(page.locator("main"), "the command that its operator has configured")
            button(page, "Start on 3 hosts").click()
            shows(tray(page), "Running", "its command runs")
            button(tray(page), "Pause").click()
            shows(tray(page), "Pausing")
        finally:
            (hotseat.folder / "go").touch()
        shows(tray(page), "Paused", "1 of 3 hosts done")
        assert (len(patched(hotseat)), disabled(hotseat)) == (1, {})

        (hotseat.folder / "full").touch()
        button(tray(page), "Go on").click()
        shows(tray(page), "Failed", "exited with status 7: no space left")
        (hotseat.folder / "full").unlink()
        button(tray(page), "Plan the rest").click()
        shows(page.locator("main"), "has done 1 host", "2 hosts in 2 waves")
        button(page, "Start on 2 hosts").click()
        expect(tray(page).get_by_role("status")).to_contain_text(["Done"])
        assert (patched(hotseat), disabled(hotseat)) == (HOSTS, {})
        page.close()


def test_hosts_that_are_left_out_are_named_before_and_after(hotseat, page):
    hotseat.cloud(busy(listed("asleep", "r1h1", status="SUSPENDED"), per_rack=15))
    with serving(hotseat.home, maintenance_command="true") as client:
        sign_in(page, client, TAB)
        button(page, "Plan").click()
        shows(page.locator("main"), "This leaves out 1 host", "asleep", "resume it")
        shows(page.locator(".wave-hosts"), "r1h9, r1h10", "r1h15")
        button(page, "Start on 14 hosts").click()
        shows(tray(page), "Done in part", "it has left out r1h1")
        page.close()
