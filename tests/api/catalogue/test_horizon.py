"""Horizon's Heat panel in Chromium. Each step leaves a screenshot in the test's folder."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from serve_cluster import free_port

from support.browser import chromium, complaints_of

pytestmark = pytest.mark.system

TEMPLATE = Path(__file__).with_name("server.yaml").read_text()
ENVIRONMENT = "parameters: {password: open-sesame}"
PATIENCE_MS = 180_000
ROW_IS_GONE = "Failed to load resource: the server responded with a status of 404 (Not Found)"
"""How Horizon tells its own page that a stack has been deleted."""
# A message fades after some seconds, so each is logged as it appears.
LOG_ERROR_MESSAGES = """
new MutationObserver(() => {
    for (const alert of document.querySelectorAll(".alert-danger:not([data-logged])")) {
        if (!alert.checkVisibility()) continue;
        alert.dataset.logged = "";
        console.error(alert.textContent);
    }
}).observe(document, {childList: true, subtree: true, attributes: true});
"""


class Panel:
    def __init__(self, page, name, folder):
        self.page, self.name, self._folder = page, name, folder
        self.row = page.locator("#stacks tbody tr", has_text=name)
        self.dialog = page.locator(".modal:visible").last
        self._complaints = complaints_of(page)

    @property
    def errors(self):
        """Without Horizon's warnings about its own use of jQuery."""
        return [one for one in self._complaints if not one.startswith("JQMIGRATE")]

    def shows(self, step, element, *texts, allowing=()):
        for text in texts:
            expect(element).to_contain_text(text, timeout=PATIENCE_MS)
        self.page.screenshot(path=self._folder / f"{step}.png", animations="disabled")
        assert set(self.errors) <= set(allowing)

    def choose(self, template):
        for field, text in (("template", template), ("environment", ENVIRONMENT)):
            file = {"name": f"{field}.yaml", "mimeType": "text/plain", "buffer": text.encode()}
            self.dialog.locator(f"[name={field}_upload]").set_input_files(file)
        self.dialog.get_by_role("button", name="Next").click()

    def parameter(self, name):
        return self.dialog.locator(f"[name=__param_{name}]")

    def tab(self, title):
        self.page.locator("#stack_details").get_by_text(title).click()
        return self.page.locator(".tab-pane.active")

    def act(self, title):
        self.row.locator(".dropdown-toggle").click()
        self.row.get_by_text(title).click()


@pytest.fixture
def panel(heat, clients, clouds, start, name, tmp_path):
    """Signed in, at the list of stacks."""
    auth, address = clouds["ref-demo"]["auth"], f"127.0.0.1:{free_port()}"
    words = [clients / "horizon/bin/django-admin", "runserver", address, "--noreload", "--insecure"]
    words += ["--settings", "openstack_dashboard.settings"]
    with (
        start(words, f"http://{address}/auth/login/", OS_AUTH_URL=auth["auth_url"]),
        chromium() as browser,
    ):
        page = browser.new_page(
            base_url=f"http://{address}", viewport={"width": 1400, "height": 1100}
        )
        page.set_default_timeout(PATIENCE_MS)
        page.route(lambda url: not url.startswith(f"http://{address}/"), lambda to: to.abort())
        page.add_init_script(LOG_ERROR_MESSAGES)
        panel = Panel(page, name, tmp_path)
        page.goto("/project/stacks/")
        page.fill("[name=username]", auth["username"])
        page.fill("[name=password]", auth["password"])
        page.click("#loginBtn")
        yield panel
        page.screenshot(path=tmp_path / "last.png")


def test_horizon_takes_a_stack_through_its_life(panel, heat, cloud, name):
    page = panel.page
    page.get_by_role("link", name="Launch Stack").click()
    panel.choose(TEMPLATE)
    panel.parameter("label").fill(name)
    panel.parameter("flavor").select_option(label="m1.small")
    panel.parameter("weight").fill("3")
    panel.dialog.locator("[name=stack_name]").fill(name)
    panel.shows("launch", panel.dialog, "Rollback On Failure")
    panel.dialog.get_by_role("button", name="Launch").click()
    panel.shows("created", panel.row, "Create Complete")
    (stack,), (server,) = heat.get("/stacks")["stacks"], cloud.compute.servers(name=name)
    assert (server.status, server.flavor.original_name) == ("ACTIVE", "m1.small")
    typed = {"weight": "3", "public": "false", "roles": "web+cache", "team": "shop"}
    assert server.metadata == typed | {"release": "one", "password": "open-sesame"}

    panel.row.get_by_role("link", name=name).click()
    topology = panel.tab("Topology")
    topology.locator("line.link").first.wait_for(state="attached")
    expect(topology.locator("g.node")).to_have_count(3)
    topology.locator("#image_vm").dispatch_event("mouseover")
    panel.shows("topology", topology, name, "Create Complete", "OS::Nova::Server")
    address = server.addresses["private"][0]["addr"]
    panel.shows("overview", panel.tab("Overview"), stack["id"], address, "******")
    panel.shows("events", panel.tab("Events"), server.id, "Stack CREATE completed successfully")
    panel.shows("template", panel.tab("Template"), "release: one")
    resources = panel.tab("Resources")
    panel.shows("resources", resources, server.id, "OS::Heat::ResourceGroup")
    resources.get_by_role("link", name="vm", exact=True).click()
    panel.shows("resource", page.locator("#content_body"), "Resource Metadata", server.id)

    page.goto("/project/stacks/")
    panel.act("Change Stack Template")
    panel.choose(TEMPLATE.replace("release: one", "release: two"))
    panel.parameter("label").fill(name)
    panel.parameter("flavor").select_option(label="m1.small")
    panel.shows("change", panel.dialog, "Updating Timeout")
    panel.dialog.get_by_role("button", name="Update").click()
    panel.shows("updated", panel.row, "Update Complete")
    assert cloud.compute.get_server(server.id).metadata["release"] == "two"

    panel.act("Delete Stack")
    panel.dialog.get_by_text("Delete Stack", exact=True).click()
    panel.shows("deleted", page.locator("#stacks"), "No items to display", allowing=[ROW_IS_GONE])
    assert [*cloud.compute.servers(name=name), *cloud.network.ports(name=name)] == []


def test_horizon_shows_why_a_stack_is_refused(panel, heat, name):
    panel.page.get_by_role("link", name="Launch Stack").click()
    panel.choose(TEMPLATE.replace("image: cirros", "image: {get_param: label}"))
    panel.parameter("label").fill("no-such-image")
    panel.dialog.locator("[name=stack_name]").fill(name)
    with panel.page.expect_console_message(lambda said: "no-such-image" in said.text):
        panel.dialog.get_by_role("button", name="Launch").click()
    assert panel.errors
    assert heat.get("/stacks")["stacks"] == []
