"""The survey of Heat's stacks, in the browser."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from support.map_views import button, is_usable
from support.operation_views import MARKUP, shows, sign_in
from support.pages import excuse
from support.scripted_heat import cloud_with_heat
from support.scripted_openstack import ScriptedOpenStack
from support.service import serving
from support.stacks import resource, stack

pytestmark = pytest.mark.system


@pytest.fixture
def heat(hotseat, monkeypatch, tmp_path):
    with closing(ScriptedOpenStack()) as remote:
        yield cloud_with_heat(remote, monkeypatch, tmp_path)


def test_each_stack_gets_its_verdict_and_one_without_an_answer_is_not_called_ready(
    hotseat, heat, page
):
    heat.add("plain", stack())
    heat.add("dns", stack(zone=resource(f"Vendor::{MARKUP}")))
    heat.add("lost", stack())
    page.route("**/survey?id=lost-id", lambda route: route.abort())
    with serving(hotseat.home, cloud="openstack") as client:
        sign_in(page, client, "/cloud/import")
        button(page, "Survey").click()
        shows(page.locator("main"), "Heat has 3 stacks.", "Types that hotseat lacks")
        verdicts = ["Not surveyed", "Cannot move", "Can move"]
        expect(page.locator(".survey tbody tr")).to_contain_text(verdicts)
        is_usable(page)
        button(page, "dns").click()
        shows(page.get_by_role("dialog"), "demo/dns", MARKUP)
        is_usable(page)
        page.close()
    assert (heat.changes(), hotseat.json("list")["stacks"]) == ([], [])
    excuse(page, "net::ERR_FAILED")


def test_the_embedded_cloud_says_that_it_has_no_heat(service, page):
    page.goto(f"{service.url}/ui#/cloud/import")
    shows(page.locator("main"), "The embedded cloud has no Heat")
    expect(button(page, "Survey")).to_have_count(0)
