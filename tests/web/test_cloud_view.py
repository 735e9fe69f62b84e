"""The cloud's servers, its capacity and its worst failures, in Chromium."""

import pytest
from playwright.sync_api import expect

from support.busy_cloud import busy, listed
from support.keystone import behind_keystone
from support.map_views import button, chosen, is_usable, visit
from support.shop import SHOP

pytestmark = pytest.mark.system
MARKUP = "<b id=injected>a/b&c=%"


def test_every_server_is_listed_under_its_project(hotseat, service, page):
    stopped = listed("agent", "r1h2", project="ci", status="SHUTOFF")
    hotseat.cloud(busy(listed(MARKUP, "r1h1"), stopped, racks=2))
    hotseat.up(SHOP)
    visit(page, "cloud/servers")
    expect(page.locator(".project h3")).to_have_text(["ci", "local", "theirs"])
    expect(page.locator(".project").nth(1)).to_contain_text("2 servers · 2 vCPU, 2 GB RAM")
    expect(page.locator("tr", has_text="agent")).to_contain_text("Shutoff")
    is_usable(page)
    page.get_by_role("link", name="main", exact=True).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("main")

    page.go_back()
    page.get_by_label("Find a server").fill("theirs")
    expect(page.get_by_text("1 of 4 servers, in 1 project")).to_be_visible()
    page.get_by_role("link", name=MARKUP).click()
    expect(chosen(page)).to_have_text(MARKUP)
    expect(page.locator("#injected")).to_have_count(0)


def test_capacity_is_counted_by_flavor_and_zone(hotseat, service, page):
    servers = listed("a", "r1h1", "large", zone="az1"), listed("b", "r2h1")
    hotseat.cloud(busy(*servers, racks=6, per_rack=1, zones=6))
    visit(page, "cloud/capacity")
    large = page.locator("tr", has_text="large").locator(".fits")
    expect(large).to_have_text(["4", "0", "0", "1", "1", "1", "1"])
    expect(page.get_by_text("does not survive the loss of host r1h1")).to_be_visible()
    is_usable(page)


def test_worst_failures_name_what_is_lost_and_lead_to_it(hotseat, service, page):
    hotseat.up(SHOP)
    host = hotseat.hosts()["web/0"]
    visit(page, f"cloud/map/host={host}")
    button(page, "What if it fails?").click()
    expect(page.get_by_role("dialog").get_by_role("link").first).to_have_text("main:web/0")
    homes = {f"main:{address}": home for address, home in hotseat.hosts().items()}
    page.get_by_role("dialog").get_by_role("link", name=host).click()
    expect(page.get_by_role("dialog")).to_have_count(0)

    button(page, "Worst failures").click()
    worst = page.locator(".loss", has_text="The worst host")
    expect(worst).to_contain_text("main:web falls below its min_size of 2, with 1 of 2 left")
    is_usable(page)
    place, lost = worst.get_by_role("link").all_inner_texts()[:2]
    assert homes[lost] == place
    worst.get_by_role("link", name=lost).click()
    expect(chosen(page)).to_have_text(lost)
    page.get_by_role("link", name="Open its stack").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("main")

    visit(page, "cloud/map/server=main:web%2F9")
    expect(page.get_by_text("The cloud has no server main:web/9")).to_be_visible()


def test_a_member_is_shown_nothing_of_the_cloud(hotseat, page):
    hotseat.cloud(busy(listed("controller-0", "r1h1")))
    with behind_keystone(hotseat.home) as (client, _):
        page.goto(f"{client.url}/ui#token=ann.a.member")
        page.get_by_role("heading", name="No stacks yet").wait_for()
        visit(page, "cloud/servers")
        expect(page.get_by_role("heading", name="Only for admins")).to_be_visible()
        page.close()
