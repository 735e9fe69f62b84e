"""What the service refuses unless its operator has said otherwise."""

import logging
import stat
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hotseat.api.errors import TooOften
from hotseat.api.rate_limit import RateLimiter
from hotseat.api.settings import Limits
from hotseat.worker.logs import JsonLines
from support.harness import hosts
from support.heat_api import VERSION, HeatApi, scaling_template, server
from support.service import eventually, serving


def test_it_wants_a_token_that_only_its_owner_can_read(hotseat, heat):
    file = hotseat.home / "token"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for token in (None, "guess", "é"):
        heat.client.with_token(token).ask("GET", "/v1/demo/stacks", status=401)
    bearer = {"Authorization": f"Bearer {file.read_text().strip()}"}
    assert heat.client.with_token(None).get("/v1/demo/stacks", headers=bearer).ok


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--no-auth", "--host", "0.0.0.0"], "only on loopback"),
        (["--no-auth", "--keystone", "http://127.0.0.1"], "exclude each other"),
        (["--allow-origin", "file:///"], "no origin"),
        (["--limit", "body_bytes=0"], "above 0"),
        (["--operations", "0"], "needs PostgreSQL"),
    ],
)
def test_unsafe_or_senseless_options_are_refused(hotseat, words, message):
    assert message in hotseat.json("serve", "--port", 0, *words, status=2)["errors"][0]["message"]


def test_without_authentication_no_other_site_may_ask(hotseat):
    with serving(hotseat.home, no_auth=True) as client:
        for headers, status in [
            ({}, 200),
            ({"Host": "localhost:8004"}, 200),
            ({"Origin": client.url}, 200),
            ({"Host": "rebound.example"}, 403),
            ({"Host": "127.0.0.1.example"}, 403),
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ]:
            assert client.get("/v1/demo/stacks", headers=headers).status_code == status, headers


@pytest.fixture
def site(hotseat):
    """A web server of the test's own, with a template and a file. It lists what is asked of it."""
    hotseat.write("site/t.yaml", {"outputs": {"o": {"value": {"get_file": "text"}}}})
    hotseat.write("site/text", "private words")
    hotseat.write("site/folder/index.html", "private words")

    class Request(SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            web.asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Request, directory="site")) as web:
        web.asked, web.url = [], f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        yield web
        web.shutdown()


def bodies_that_name(template, text):
    return [
        {"template": VERSION | {"outputs": {"o": {"value": {"get_file": text}}}}},
        {"template": VERSION | {"resources": {"r": {"type": template}}}},
        {
            "template": VERSION | {"resources": {"r": {"type": "My::Type"}}},
            "environment": {"resource_registry": {"My::Type": template}},
        },
        {"template": VERSION, "environment_files": [text]},
        {"template_url": template},
    ]


def test_a_template_reaches_no_file_of_the_server_and_no_url(hotseat, heat, site):
    for base in (hotseat.folder / "site", f"file://{hotseat.folder}/site", "site", site.url):
        for body in bodies_that_name(f"{base}/t.yaml", f"{base}/text"):
            for path in ("/stacks", "/stacks/preview", "/validate"):
                refusal = heat.ask("POST", path, body | {"stack_name": "main"}, 400)
                assert "private words" not in str(refusal)
        unused = {"resource_registry": {"My::Type": f"{base}/t.yaml"}}
        made = heat.create({}, environment=unused)
        assert heat.get(f"{made}/files") == {}
        heat.delete(made)
    assert site.asked == []


def test_an_allowed_origin_is_fetched_but_not_where_it_redirects(hotseat, site):
    with serving(hotseat.home, allowed_origins=(site.url,)) as client:
        heat = HeatApi(client)
        heat.ask("POST", "/stacks", {"stack_name": "a", "template_url": f"{site.url}/t.yaml"}, 201)
        assert heat.settled("/stacks/a", "CREATE_COMPLETE")["outputs"][0]["output_value"] == (
            "private words"
        )
        for url in (f"{site.url}/folder", site.url.replace("127.0.0.1", "localhost") + "/text"):
            heat.refusal({"outputs": {"o": {"value": {"get_file": url}}}})
    assert site.asked == ["/t.yaml", "/text", "/folder"]


def test_bodies_and_stacks_have_limits(hotseat):
    limits = Limits(body_bytes=2000, resources_per_stack=3, stacks_per_project=1)
    group = {"count": 3, "resource_def": {"type": "OS::Heat::None"}}
    with serving(hotseat.home, limits=limits) as client:
        heat = HeatApi(client)
        heat.refusal({"description": "x" * 2000}, 413)
        assert client.post("/v1/demo/stacks", data=iter([b" " * 1500] * 2)).status_code == 413
        too_many = {"resources": {"g": {"type": "OS::Heat::ResourceGroup", "properties": group}}}
        assert "more than 3 resources" in heat.refusal(too_many, 413)["error"]["message"]
        heat.create({})
        assert "at most 1 stacks" in heat.refusal({}, 413, "second")["error"]["message"]


def test_a_rate_allows_ten_seconds_worth_at_once_for_each_key():
    now = [0.0]
    rate_limiter = RateLimiter(2, lambda: now[0])
    for _ in range(20):
        rate_limiter.spend("a")
    with pytest.raises(TooOften):
        rate_limiter.spend("a")
    rate_limiter.spend("b")
    now[0] = 0.5
    rate_limiter.spend("a")


def test_one_project_that_asks_too_often_does_not_hold_up_another(hotseat):
    with serving(hotseat.home, limits=Limits(changes_per_second=1)) as client:
        eventually(lambda: client.post("/v1/a/stacks").status_code == 429)
        assert client.post("/v1/b/stacks").status_code == 400


def test_secrets_are_in_neither_the_store_nor_the_log(hotseat, heat, caplog):
    caplog.set_level(logging.INFO, "hotseat")
    caplog.handler.setFormatter(JsonLines())
    hotseat.cloud(hosts(racks=3))
    template = scaling_template(server()) | {
        "parameters": {"h": {"type": "string", "hidden": True}}
    }
    template["resources"]["v"] = {
        "type": "OS::Heat::Value",
        "properties": {"value": {"get_param": "h"}},
    }
    path = heat.create(template, parameters={"h": "swordfish"})
    url = heat.outputs(path)["url"]
    heat.ask("POST", f"{path}/snapshots")
    reply = heat.client.post(url)
    heat.settled(path, "SNAPSHOT_COMPLETE")
    assert reply.headers["x-openstack-request-id"] in caplog.text
    stored = b"".join(file.read_bytes() for file in hotseat.home.glob("store.sqlite*"))
    for secret in ("swordfish", url.rpartition("/")[2], heat.client.headers["X-Auth-Token"]):
        assert secret not in caplog.text
        assert secret.encode() not in stored
