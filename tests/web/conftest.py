import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.browser import chromium, complaints_of, find_chromium
from support.harness import hosts
from support.service import serving

PATIENCE_MS = 90_000


@pytest.fixture
def hotseat(hotseat):
    """Playwright keeps an event loop running in this thread, so commands need another."""
    with ThreadPoolExecutor(1) as elsewhere:
        run = hotseat.run
        hotseat.run = lambda *words: elsewhere.submit(run, *words).result()
        yield hotseat


@pytest.fixture(scope="module")
def browser():
    if not find_chromium() and not os.environ.get("CHROMIUM_REQUIRED"):
        pytest.skip("needs chromium on the PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A test fails if it leaves anything in `page.complaints`."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.complaints = complaints_of(page)
        yield page
    assert page.complaints == []


@pytest.fixture
def service(hotseat, page):
    """On nine hosts in three racks. `page` is signed in to it, and leaves before it stops."""
    hotseat.cloud(hosts(racks=3, zones=3))
    with serving(hotseat.home) as client:
        page.goto(f"{client.url}/ui#token={client.headers['X-Auth-Token']}")
        page.get_by_role("heading", name="No stacks yet").wait_for()
        yield client
        page.close()
