"""How quickly the browser views open and answer, on 1,000 hosts with 10,000 servers.

Needs `chromium` on the PATH. It builds the servers on the embedded cloud, in ten stacks, and
starts `hotseat ui`. Opening is timed from the request for the page until the view is drawn, and
a click from the event until the frame after it. Each figure is the median of five.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from skipping import skip_all

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.browser import chromium, complaints_of, find_chromium
from support.harness import hosts

HOTSEAT = (sys.executable, "-m", "hotseat")
STACKS, HOSTS_PER_RACK, REPEATS = 10, 20, 5
TIMED_CLICK = """async (element) => {
    const began = performance.now();
    element.click();
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (performance.now() - began) / 1000;
}"""


def template(servers):
    """Groups of a hundred, in each of which no two share a host."""
    resources = {}
    for number, start in enumerate(range(0, servers, 100)):
        rule, flavor = f"apart{number}", ("small", "medium", "large")[number % 3]
        properties = {"image": "cirros", "flavor": flavor}
        properties["scheduler_hints"] = {"group": {"get_resource": rule}}
        member = {"type": "OS::Nova::Server", "properties": properties}
        resources[rule] = {"type": "OS::Nova::ServerGroup"}
        resources[f"tier{number}"] = {
            "type": "OS::Heat::ResourceGroup",
            "properties": {"count": min(100, servers - start), "resource_def": member},
        }
    return {"heat_template_version": "2021-04-16", "resources": resources}


def build(folder, host_count, servers):
    def hotseat(*words):
        subprocess.run([*HOTSEAT, *words, "--json"], cwd=folder, check=True, capture_output=True)

    inventory = hosts(host_count // HOSTS_PER_RACK, HOSTS_PER_RACK, zones=2, vcpus=48)
    (folder / "hosts.json").write_text(json.dumps(inventory))
    (folder / "all.json").write_text(json.dumps(template(servers)))
    (folder / "tenth.json").write_text(json.dumps(template(servers // STACKS)))
    hotseat("cloud", "init", "--inventory", "hosts.json")
    hotseat("plan", "all.json", "--html", "plan.html")
    for number in range(STACKS):
        hotseat("up", "tenth.json", "--stack", f"stack{number}")


@contextmanager
def ui():
    with subprocess.Popen([*HOTSEAT, "ui", "--no-browser"], stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().split()[-1].decode()
        finally:
            process.terminate()


def report(what, measure):
    seconds = statistics.median(measure(attempt) for attempt in range(REPEATS))
    print(f"{what:<44}{seconds * 1000:>8,.0f} ms", flush=True)


def time_opening(page, what, url, drawn):
    def measure(attempt):
        page.goto("about:blank")
        began = time.perf_counter()
        page.goto(url)
        page.wait_for_function("drawn => document.querySelector(drawn)", arg=drawn)
        return time.perf_counter() - began

    report(what, measure)


def time_clicks(page, *named):
    """Each click is on another element than the last, so each draws something new."""
    for what, selector in named:
        found = page.locator(selector)
        report(
            f"  {what}", lambda attempt, found=found: found.nth(attempt % 2).evaluate(TIMED_CLICK)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000, help="at least 100")
    parser.add_argument("--servers", type=int, default=10_000)
    parser.add_argument("--screenshot", help="save the cloud's page in this file")
    size = parser.parse_args()
    if not find_chromium():
        skip_all("install Chromium")
    clicks = ("light up a group", ".entry"), ("show another load", ".segmented button")
    clicks += (("open a rack", ".tile"),)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["HOTSEAT_HOME"] = str(folder / "home")
        os.environ.pop("HOTSEAT_DATABASE_URL", None)
        build(folder, size.hosts, size.servers)
        with ui() as link, chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            complaints, live = complaints_of(page), link.partition("#")[0]
            print(f"{size.hosts:,} hosts, {size.servers:,} servers; Chromium {browser.version}")
            page.goto(link)
            time_opening(page, "open the cloud", f"{live}#/cloud", ".tile")
            time_clicks(page, *clicks)
            if size.screenshot:
                page.screenshot(path=size.screenshot)
            time_opening(page, "open its servers", f"{live}#/cloud/servers", ".project")
            time_opening(page, "open its capacity", f"{live}#/cloud/capacity", ".room")
            time_opening(page, "open a stack's map", f"{live}#/stacks/stack0", ".tile")
            time_opening(page, "open its resources", f"{live}#/stacks/stack0/resources", ".branch")
            plan = folder / "plan.html"
            title = f"open a plan of all servers ({plan.stat().st_size / 1e6:.1f} MB)"
            time_opening(page, title, plan.as_uri(), ".tile")
            time_clicks(page, *clicks)
    if complaints:
        sys.exit(f"the console had errors: {complaints}")


if __name__ == "__main__":
    main()
