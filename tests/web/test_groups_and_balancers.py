"""A group's chart, scaling it, and the health of balancers, in Chromium."""

from datetime import UTC, datetime
from itertools import combinations

import pytest
from playwright.sync_api import expect

from support import balancers
from support.map_views import PHONE, button, is_usable, keys, on_map, visit
from support.pages import excuse
from support.shop import SHOP

pytestmark = pytest.mark.system


def overlap(one, other):
    return all(
        one[start] < other[start] + other[length] and other[start] < one[start] + one[length]
        for start, length in (("x", "width"), ("y", "height"))
    )


def test_a_chart_labels_each_size_and_reaches_until_now(hotseat, service, page):
    hotseat.up(SHOP)
    sizes = [98, 100, 99, 100, 99, 100]
    history = [{"time": f"2020-01-01T00:00:0{n}Z", "size": size} for n, size in enumerate(sizes)]
    group = {"address": "web", "size": 100, "min_size": 98, "max_size": 100, "history": history}
    page.route("**/groups", lambda route: route.fulfill(json={"groups": [group]}))
    page.clock.set_fixed_time(datetime(2020, 3, 15, 12, tzinfo=UTC))
    page.set_viewport_size(PHONE)
    visit(page, "stacks/main/groups")
    labels = page.locator(".steps :is(span, b)")
    expect(labels).to_have_text(["min 98", "max 100", *map(str, sizes)])
    boxes = labels.evaluate_all("all => all.map((one) => one.getBoundingClientRect().toJSON())")
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    is_usable(page)

    button(page, "History").click()
    expect(page.locator("tbody tr").first).to_contain_text("74 days")
    is_usable(page)
    page.clock.set_fixed_time(datetime(2020, 6, 15, 12, tzinfo=UTC))
    expect(page.locator("figcaption time").last).to_contain_text("Jun")
    group["size"] = 99
    page.clock.set_fixed_time(datetime(2020, 7, 15, 12, tzinfo=UTC))
    expect(page.locator(".group header")).to_contain_text("99 members")
    keys(page, "Escape")
    expect(button(page, "History")).to_be_focused()


def test_scaling_is_short_by_keyboard_and_escape_closes_one_thing(hotseat, service, page):
    hotseat.up(SHOP)
    visit(page, "stacks/main/groups")
    button(page, "Scale").click()
    keys(page, "ArrowUp", "Enter")
    on_map(page, "web/2, created").click()
    is_usable(page)
    keys(page, "Escape")
    expect(on_map(page, "web/2, created")).to_be_focused()

    page.get_by_label("Members").focus()
    keys(page, "Tab", "Tab", "Tab")
    expect(button(page, "Scale to 3")).to_be_focused()
    keys(page, "Enter")
    expect(page.get_by_text("3 members, from 2 to 5")).to_be_visible()
    expect(button(page, "Scale")).to_be_focused()


def test_an_outdated_scaling_plan_is_made_again_with_one_click(hotseat, service, page):
    hotseat.up(SHOP)
    visit(page, "stacks/main/groups")
    button(page, "Scale").click()
    keys(page, "ArrowUp", "Enter")
    planned = page.locator(".host", has=page.locator(".chip.create")).locator(".name").inner_text()
    hotseat.json("cloud", "disable", planned)
    button(page, "Scale to 3").click()
    expect(page.get_by_role("alert")).to_contain_text("Why: the cloud has changed")
    expect(button(page, "Scale to 3")).to_have_count(0)

    button(page, "Plan again").click()
    expect(on_map(page, "web/2, created")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    button(page, "Scale to 3").click()
    expect(page.get_by_text("3 members, from 2 to 5")).to_be_visible()
    assert hotseat.hosts()["web/2"] != planned
    excuse(page, "409")


def test_a_balancer_whose_proxy_has_ended_says_so(hotseat, service, page):
    app = balancers.server("app", flavor="small")
    front = balancers.rackspace(nodes=[balancers.nodes("app")])
    hotseat.up({"resources": {"app": app, "lb": front}})
    balancers.kill_processes_in(hotseat.home)
    visit(page, "stacks/main/balancers")
    expect(page.locator(".balancer .callout.bad")).to_contain_text(
        "Why: the balancer is not running"
    )
    is_usable(page)
