"""Reading a map and finding one's way on it, in Chromium."""

import pytest
from playwright.sync_api import expect

from support.busy_cloud import busy, listed
from support.harness import hosts
from support.heat_api import server
from support.map_views import button, chosen, host_box, is_usable, keys, matches, on_map, visit
from support.shop import SHOP
from support.telco import telco, vm, with_vf

pytestmark = pytest.mark.system


def open_plan(hotseat, page, template):
    hotseat.plan(template, "--html", "plan.html")
    page.goto((hotseat.folder / "plan.html").as_uri())


def test_find_lists_all_that_has_a_name_an_address_an_id_or_an_ip(hotseat, service, page):
    controllers = (listed(f"controller-{n}", "r1h1") for n in (0, 1))
    hotseat.cloud(busy(*controllers, racks=2, zones=2))
    hotseat.up({"resources": {"db": server(name="ledger-7")}})
    [db] = service.ask("GET", "/hotseat/v1/stacks/main/map")["map"]["servers"]
    for view, name in (("stacks/main", "db"), ("cloud", "main:db")):
        visit(page, view)
        on_map(page, name).wait_for()
        for text in ("LEDGER", db["id"][:8], db["ips"][0], f"{db['ips'][0]}:8080"):
            assert matches(page, text) == [name]
    assert matches(page, "r2") == ["r2", "r2h1", "r2h2", "r2h3"]
    assert matches(page, "az") == ["az1", "az2"]
    assert matches(page, "absent") == []
    expect(page.get_by_text("Nothing on this map")).to_be_visible()

    assert matches(page, "controller") == ["controller-0", "controller-1"]
    keys(page, "Enter", "ArrowRight", "Enter")
    expect(chosen(page)).to_have_text("controller-1")
    is_usable(page)
    button(page, "Why this host?").click()
    expect(page.get_by_role("dialog")).to_contain_text("It is on r1h1")
    is_usable(page)


def test_a_stacks_map_follows_other_stacks_and_a_host_that_fails(hotseat, service, page):
    hotseat.up(SHOP)
    home, other = hotseat.hosts()["web/0"], hotseat.hosts()["web/1"]
    visit(page, "stacks/main")
    expect(host_box(page, other)).to_contain_text("13%")
    on_map(page, "web/0").click()
    button(page, "Close").focus()

    pinned = server("large", availability_zone=f"az{other[1]}:{other}")
    hotseat.up({"resources": {"big": pinned}}, stack="other")
    hotseat.json("cloud", "disable", other)
    hotseat.json("cloud", "fail", home, "--yes")
    expect(host_box(page, home)).to_contain_text("Failed")
    expect(host_box(page, other)).to_contain_text("63%")
    expect(host_box(page, other)).to_contain_text("Disabled")
    expect(on_map(page, "web/0, dead")).to_be_visible()
    expect(page.locator(".panel")).to_contain_text("Dead")
    expect(button(page, "Close")).to_be_focused()

    visit(page, f"cloud/map/host={home}")
    expect(page.get_by_text("1 host has failed, and 1 server is dead")).to_be_visible()
    expect(on_map(page, "main:web/0, dead")).to_be_visible()
    expect(page.locator(".panel")).to_contain_text("Failed")
    is_usable(page)


def test_a_large_map_shows_the_scarcest_resource_and_keeps_its_place(hotseat, page):
    inventory = hosts(racks=15, per_rack=20)
    inventory["hosts"][47]["used"] = {"ram_mb": 8028}
    hotseat.cloud(inventory)
    open_plan(hotseat, page, SHOP)
    tile = page.locator(".tile", has=page.locator(".full"))
    tile.click()
    expect(host_box(page, "r3h8")).to_contain_text("RAM 98%")
    page.get_by_title("r3h8").click()
    expect(chosen(page)).to_have_text("r3h8")
    expect(page.locator(".host")).to_have_count(20)
    is_usable(page)

    keys(page, "Escape")
    expect(page.get_by_title("r3h8")).to_be_focused()
    keys(page, "Escape")
    expect(page.locator(".host")).to_have_count(0)
    expect(tile).to_be_focused()
    matches(page, "r12h20")
    keys(page, "Enter")
    expect(host_box(page, "r12h20")).to_be_in_viewport()
    button(page, "vCPU").click()
    expect(tile).to_have_count(0)


def test_a_plans_host_says_whose_servers_it_counts(hotseat, page):
    hotseat.cloud(hosts(racks=1, per_rack=1))
    hotseat.up({"resources": {"theirs": server()}}, stack="other")
    open_plan(hotseat, page, {"resources": {"ours": server()}})
    page.get_by_title("r1h1").click()
    expect(page.locator(".panel")).to_contain_text("1 server of this stack")
    expect(page.locator(".panel")).to_contain_text("2 of 8")


def test_a_rack_in_two_zones_is_drawn_once(hotseat, page):
    inventory = hosts(racks=2)
    inventory["hosts"][5]["zone"] = "az2"
    hotseat.cloud(inventory)
    open_plan(hotseat, page, SHOP)
    page.get_by_role("button", name="Rack r2").click()
    expect(page.locator(".panel")).to_contain_text("3 hosts in zones az1, az2")
    expect(page.locator(".caption")).to_have_text(["In zone az1", "In zone az2"])
    on_map(page, "Zone az1").first.click()
    expect(page.locator(".panel")).to_contain_text("5 hosts")


def test_a_map_is_one_stop_of_tab_and_the_arrows_move_on_it(hotseat, page):
    hotseat.cloud(hosts(racks=2))
    open_plan(hotseat, page, SHOP)
    page.get_by_role("searchbox").focus()
    keys(page, "Tab", "Tab", "ArrowDown", "ArrowDown")
    expect(page.get_by_title("r1h1")).to_be_focused()
    keys(page, "Tab")
    expect(page.locator(".groups .entry")).to_be_focused()
    keys(page, "Shift+Tab")
    expect(page.get_by_title("r1h1")).to_be_focused()


def test_a_host_shows_what_is_taken_of_each_cell(hotseat, service, page):
    hotseat.cloud(telco())
    hotseat.up({"resources": with_vf("upf", "pin3", "sriov1") | {"oam": vm("small")}})
    visit(page, "cloud/map/host=h1")
    first, second = page.locator(".cell").first, page.locator(".cell").last
    for taken in ("Pinned CPUs3 of 8", "1 GB pages3 of 16", "VFs on physnet11 of 2", "main:upf"):
        expect(second).to_contain_text(taken)
    for free in ("Pinned CPUs0 of 8", "2 MB pages0 of 2,048", "crypto devices0 of 1"):
        expect(first).to_contain_text(free)
    expect(page.locator(".panel")).to_contain_text("Bound to no cellmain:oam")
    is_usable(page)
