"""What can be said of the pages without a browser."""

import json
import re
import signal
from urllib.parse import urlsplit

from support.harness import hosts
from support.service import Client
from support.shop import SHOP


def plan_in(file):
    return json.loads(re.search(r'id="plan">(.*?)</script>', file.read_text())[1])


def test_a_plan_is_drawn_with_its_hosts_and_without_its_secrets(hotseat):
    hotseat.cloud(hosts(racks=3))
    hotseat.up(SHOP)
    said = hotseat.plan(SHOP, "-P", "password=marlin", "-P", "release=2", "--html", "plan.html")
    servers = plan_in(hotseat.folder / "plan.html")["map"]["servers"]
    assert {s["key"]: s["host"] for s in servers if s["mark"] == "replace"} == said["placements"]
    assert not re.search("swordfish|marlin", (hotseat.folder / "plan.html").read_text())


def test_a_refusal_is_drawn_with_its_conflict(hotseat):
    hotseat.cloud(hosts(racks=3))
    hotseat.plan(SHOP, "-P", "size=4", "--html", "plan.html", status=3)
    picture = plan_in(hotseat.folder / "plan.html")["map"]
    assert [server["mark"] for server in picture["servers"]] == [*["tried"] * 3, "unplaced"]
    assert [rule["address"] for rule in picture["rules"] if rule["at_fault"]] == ["apart"]
    assert {host["obstacle"] for host in picture["hosts"]} == {"its rack holds another member"}


def test_a_page_that_cannot_be_written_is_bad_input(hotseat):
    [error] = hotseat.plan({"resources": {}}, "--html", "absent/plan.html", status=2)["errors"]
    assert error["message"] == "cannot write it: No such file or directory"


def test_ui_prints_a_link_that_signs_in_and_stops_at_ctrl_c(hotseat):
    with hotseat.start("ui", "--no-browser") as process:
        try:
            link = urlsplit(process.stdout.readline().split()[-1])
            with Client(f"http://{link.netloc}") as client:
                policy = client.get(link.path).headers["Content-Security-Policy"]
                assert "default-src 'none'" in policy
                assert "unsafe" not in policy
                assert client.get("/ui/app.js").status_code == 200
                assert client.get("/ui/absent.js").status_code == 404
                client.ask("GET", "/hotseat/v1/stacks", status=401)
                client.headers["X-Auth-Token"] = link.fragment.removeprefix("token=")
                assert client.ask("GET", "/hotseat/v1/stacks") == {"stacks": []}
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
