"""A template for each service, and what is done with one on either cloud.

Each has the parameter `later` for a second version, which must replace nothing. A resource's
metadata says how to meddle with it: `change` some fields, `take_out` what it has put in a list,
`delete` it, or `delete_part`.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from hotseat.clouds.kinds import Kind
from hotseat.engine.home import HomeWorkspace
from hotseat.resources.record import MAIN
from support.service import eventually

TEMPLATES = {
    file.stem: file for file in sorted(Path(__file__).parents[1].glob("resources/services/*.yaml"))
}
INNER = {
    "heat_template_version": "2021-04-16",
    "parameters": {"word": {"type": "string"}},
    "resources": {
        "it": {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "word"}}}
    },
    "outputs": {"word": {"value": {"get_attr": ["it", "value"]}}},
}
_FILES = {"/inner.yaml": json.dumps(INNER).encode(), "/disk.raw": bytes(4096)}


class _Files(BaseHTTPRequestHandler):
    def do_GET(self):
        content = _FILES.get(self.path)
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@contextmanager
def serving_files():
    """Gives the value of the parameter `url`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def document(service):
    return yaml.safe_load(TEMPLATES[service].read_text())


def parameters(service, url, *, later=False):
    given = {"later": str(later).lower(), "url": url}
    return {name: given[name] for name in document(service)["parameters"]}


def arguments(service, name, url, *, later=False):
    given = parameters(service, url, later=later).items()
    return [TEMPLATES[service], "--stack", name, *(f"-P{key}={value}" for key, value in given)]


def records_in(home, name):
    with HomeWorkspace(home) as workspace:
        return {one.address: one for one in workspace.store.records(workspace.stack(name).id)}


def ids_of(shown):
    return {one["address"]: one["physical_id"] for one in shown["resources"]}


def meddle(cloud, records):
    """Gives the addresses of those that now differ from the template."""
    meddled = {at for at, record in records.items() if record.metadata and MAIN in record.parts}
    for record in map(records.get, sorted(meddled)):
        part = record.parts[record.metadata.get("delete_part", MAIN)]
        kind = Kind(part.kind)
        if changes := record.metadata.get("change"):
            cloud.update(kind, part.id, changes)
        elif field := record.metadata.get("take_out"):
            items = record.data[f"{field} of a {kind}"]["wanted"][:1]
            action = "remove_extraroutes" if field == "routes" else f"remove_{field}"
            cloud.act(kind, part.id, action, {field: items})
            _until(cloud, part, lambda seen, f=field, gone=items[0]: gone not in seen.get(f, ()))
        else:
            cloud.delete(kind, part.id)
            _until(cloud, part, lambda seen: seen is None)
    return meddled


def _until(cloud, part, is_done):
    eventually(lambda: is_done(cloud.read(Kind(part.kind), [part.id]).get(part.id)), 60)


def live_a_life(run, cloud, home, service, name, url):
    """From a stack that stands in its first version to its second, and through drift to its end."""
    first, second = (arguments(service, name, url, later=later) for later in (False, True))
    assert run("plan", *first)["changes"] == []
    before = ids_of(run("show", name))
    assert {change["action"] for change in run("plan", *second)["changes"]} <= {"update"}
    updated = run("up", *second)
    assert (ids_of(updated), updated["output_errors"]) == (before, {})
    assert run("plan", *second)["changes"] == []

    meddled = meddle(cloud, records_in(home, name))
    assert {change["address"] for change in run("plan", *second)["changes"]} >= meddled
    run("up", *second, "--yes")
    assert run("plan", *second)["changes"] == []
    run("check", name)

    records = records_in(home, name)
    run("down", name, "--yes")
    return records
