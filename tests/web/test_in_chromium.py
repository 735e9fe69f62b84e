"""The views, used as a person would. Every test also fails on an error in the console."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.harness import hosts
from support.heat_api import server
from support.keystone import behind_keystone
from support.map_views import on_map
from support.pages import excuse, follow, press, sees, status_becomes
from support.shop import SHOP

pytestmark = pytest.mark.system
MARKUP = "<img src=x onerror=alert(1)><b id=injected>"


def test_a_stack_is_corrected_refused_created_and_deleted(hotseat, service, page):
    follow(page, "New stack")
    page.get_by_label("Name", exact=True).fill("shop")
    editor = page.get_by_label("Template", exact=True)
    editor.fill(SHOP.replace("flavor:", "flavour:"))
    press(page, "Plan")
    sees(page, "did you mean 'flavor'?")
    press(page, "(template):19")
    assert "flavour" in editor.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)")

    editor.fill(SHOP)
    page.get_by_label("size", exact=True).fill("4")
    press(page, "Plan")
    sees(page, "4 members need 4 racks")
    sees(page, "Add 1 more rack")
    expect(page.locator(".rack.blocked")).to_have_count(3)
    expect(page.locator(".tray .chip")).to_have_count(1)
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)

    page.get_by_label("size", exact=True).fill("3")
    press(page, "Plan")
    expect(on_map(page, "web/2, created")).to_be_visible()
    assert hotseat.objects() == []
    press(page, "Apply")
    status_becomes(page, "Create complete")
    for address, host in hotseat.hosts("shop").items():
        expect(page.locator(".host", has_text=host).locator(".chip")).to_have_text(address)

    press(page, "Delete")
    sees(page, "This deletes 5 resources")
    assert len(hotseat.objects("server")) == 3
    press(page, "Delete stack")
    status_becomes(page, "Delete complete")
    assert hotseat.objects() == []


def test_a_rolling_update_is_watched_batch_by_batch(hotseat, service, page):
    hotseat.up(SHOP)
    follow(page, "main")
    follow(page, "Update")
    page.get_by_label("release", exact=True).fill("two")
    # The hook holds the roll halfway, however fast the machine is.
    hook = "resource_registry: {resources: {web: {'0': {hooks: pre-delete}}}}"
    press(page, "New environment")
    page.get_by_label("environment.yaml", exact=True).fill(hook)
    press(page, "Plan")
    expect(page.locator(".changes ins")).to_have_text("+ two")
    press(page, "Apply…")
    sees(page, "Delete or replace 2 resources?")
    press(page, "Apply")
    status_becomes(page, "Update in progress")
    expect(page.locator(".events tr", has_text="web/0").filter(has_text="hook")).to_be_visible()
    expect(page.locator(".plot .chip.delete")).to_have_count(1)
    sees(page, "web/0 waits at pre-delete")
    press(page, "Continue web/0")
    status_becomes(page, "Update complete")
    expect(page.locator(".plot .chip")).to_have_count(2)
    follow(page, "Outputs")
    expect(page.locator("tr", has_text="release").first).to_contain_text("two")
    assert "swordfish" not in page.content()


def test_a_group_is_scaled_and_a_rack_is_lost_and_emptied(hotseat, service, page):
    hotseat.up(SHOP)
    host = hotseat.hosts()["web/0"]
    follow(page, "Cloud")
    page.get_by_role("button", name=f"Rack {host[:2]}").click()
    press(page, "What if it fails?")
    sees(page, "1 server would be lost, and can be placed again")
    sees(page, "main:web falls below its min_size of 2")
    press(page, "Close")
    press(page, "Evacuate")
    expect(page.get_by_role("dialog").get_by_text("main:web/0")).to_be_visible()
    assert hotseat.hosts()["web/0"] == host
    press(page, "Make 1 move")
    sees(page, "Made 1 move")
    assert hotseat.hosts()["web/0"][:2] != host[:2]
    press(page, "Close")
    press(page, "Worst failures")
    sees(page, "The worst rack to lose")
    hotseat.json("cloud", "enable", host[:2])

    page.goto(f"{service.url}/ui#/stacks/main/groups")
    press(page, "Scale")
    page.get_by_label("Members").fill("4")
    press(page, "Show plan")
    sees(page, "Any one of these makes it fit")
    page.get_by_label("Members").fill("3")
    press(page, "Show plan")
    press(page, "Scale to 3")
    sees(page, "3 members, from 2 to 5")
    expect(page.get_by_role("img", name="2, 3")).to_be_visible()


def test_markup_appears_as_text_in_every_view(hotseat, service, page):
    inventory = hosts()
    inventory["hosts"][0] |= {"name": f"host{MARKUP}", "rack": MARKUP, "zone": MARKUP}
    hotseat.cloud(inventory)
    template = {
        "description": f"</script><!--{MARKUP}",
        "resources": {MARKUP: server()},
        "outputs": {MARKUP: {"value": MARKUP}},
    }
    hotseat.plan(template, "--html", "plan.html")
    hotseat.up(template)
    tabs = ("map", "resources", "graph", "outputs", "events")
    views = {f"/stacks/main/{tab}": f".tabs [aria-current=page][href$={tab}]" for tab in tabs}
    for view, drawn in (views | {"/stacks": ".stacks", "/cloud": ".figures"}).items():
        page.goto(f"{service.url}/ui#{view}")
        page.locator(drawn).wait_for()
        expect(page.locator(".card").first).to_contain_text(MARKUP)
        expect(page.locator("img, #injected")).to_have_count(0)
    page.goto((hotseat.folder / "plan.html").as_uri())
    expect(page.locator(".lead")).to_have_text(template["description"])
    expect(page.locator("img, #injected")).to_have_count(0)


def test_the_page_of_a_plan_asks_nobody_and_works_by_keyboard(hotseat, page):
    hotseat.cloud(hosts(racks=3))
    placed = hotseat.plan(SHOP, "--html", "plan.html")["placements"]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((hotseat.folder / "plan.html").as_uri())
    sees(page, "2 members, room for 3 (max_size 5)")
    page.get_by_role("searchbox").fill("web/1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="web/1")).to_be_focused()
    expect(page.locator(".panel")).to_contain_text(placed["web/1"])
    page.keyboard.press("Escape")
    expect(on_map(page, "web/1, created")).to_be_focused()

    background = partial(page.evaluate, "getComputedStyle(document.documentElement).background")
    light = background()
    press(page, "Switch between light and dark")
    assert background() != light
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert asked == [page.url]


def test_a_large_cloud_shows_racks_first_and_hosts_on_demand(hotseat, page):
    hotseat.cloud(hosts(racks=10, per_rack=12))
    hotseat.plan(SHOP, "--html", "plan.html")
    page.goto((hotseat.folder / "plan.html").as_uri())
    expect(page.locator(".tile")).to_have_count(10)
    expect(page.locator(".host")).to_have_count(0)
    page.locator(".tile", has_text="1 server").first.click()
    expect(page.locator(".host")).to_have_count(12)
    expect(page.locator(".chip")).to_have_count(1)


def test_another_origin_cannot_act_for_a_signed_in_user(hotseat, service, page, tmp_path):
    hotseat.up(SHOP)
    sees(page, "Create complete")
    assert "token" not in page.url
    assert page.context.cookies() == []
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "index.html").write_text('<link rel="icon" href="data:,">')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    assert page.complaints == []
    attempt = "([url, how]) => fetch(url, how).then((reply) => reply.type, () => 'blocked')"
    own, api = {"credentials": "include"}, f"{service.url}/hotseat/v1"
    assert page.evaluate(attempt, [f"{api}/stacks/main", own | {"method": "DELETE"}]) == "blocked"
    with page.expect_response(f"{api}/plans") as sent:
        page.evaluate(attempt, [f"{api}/plans", own | {"method": "POST", "mode": "no-cors"}])
    assert sent.value.status == 401
    with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
        frame = (
            "src => document.body.append(Object.assign(document.createElement('iframe'), {src}))"
        )
        page.evaluate(frame, f"{service.url}/ui")
    assert hotseat.json("show", "main")["status"] == "CREATE_COMPLETE"
    page.close()
    page.complaints.clear()


def test_a_reader_signs_in_and_sees_no_host_and_no_action(hotseat, page):
    hotseat.cloud(hosts(racks=3))
    with behind_keystone(hotseat.home) as (client, keystone):
        member = client.with_token("ann.a.member")
        plan = member.ask("POST", "/hotseat/v1/plans", {"stack": "shop", "template": SHOP})
        member.ask("POST", "/hotseat/v1/operations", {"ticket": plan["ticket"]}, 202)
        page.goto(f"{client.url}/ui")
        press(page, "Token")
        page.get_by_label("Token").fill("wrong")
        press(page, "Sign in")
        sees(page, "That token is wrong")
        page.get_by_label("Token").fill("rob.a.reader")
        press(page, "Sign in")
        follow(page, "shop")
        status_becomes(page, "Create complete")
        expect(on_map(page, "web/1")).to_be_visible()
        sees(page, "Hosts are shown only to the cloud's admins")
        for name in ("Cloud", "Update", "Suspend", "Delete"):
            expect(page.get_by_text(name, exact=True)).to_have_count(0)
        keystone.revoked.add("rob.a.reader")
        sees(page, "Your token has run out")
    excuse(page, "401")


def test_a_lost_connection_and_a_missing_stack_are_said(hotseat, service, page):
    page.context.set_offline(True)
    sees(page, "This may be out of date")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.goto(f"{service.url}/ui#/stacks/main")
    sees(page, "The Stack (main) could not be found")
    hotseat.up({"resources": {}})
    status_becomes(page, "Create complete")
    excuse(page, "ERR_INTERNET_DISCONNECTED")
    excuse(page, "404")
