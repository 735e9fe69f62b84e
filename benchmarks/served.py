"""A `hotseat serve` of its own behind a stand-in Keystone, for the benchmarks of the service."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

VERSION = {"heat_template_version": "2021-04-16"}
HANDLE = {"type": "OS::Heat::WaitConditionHandle"}


class _Keystone(BaseHTTPRequestHandler):
    """A token is the name of the project in which it is a member's."""

    def do_GET(self):
        def named(name):
            return {"id": name, "name": name, "domain": {"id": "default", "name": "Default"}}

        scope = {"user": named("user"), "project": named(self.headers["X-Subject-Token"])}
        rest = {"expires_at": "2999-01-01T00:00:00Z", "methods": ["password"], "catalog": []}
        body = json.dumps({"token": scope | rest | {"roles": [named("member")]}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Served:
    def __init__(self, port, pid):
        self.port, self.pid = port, pid

    def send(self, method, path, body=None, project=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request(method, path, data, headers | {"X-Auth-Token": project or ""})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def ask(self, project, method, path, body=None):
        status, data = self.send(method, f"/v1/{project}{path}", body, project)
        if status >= 300:
            sys.exit(f"{method} {path} gave {status}: {data[:500]}")
        return json.loads(data) if data.startswith(b"{") else None

    def create(self, project, name, resources, outputs=None):
        """Gives its path, before it is built."""
        template = VERSION | {"resources": resources, "outputs": outputs or {}}
        made = self.ask(project, "POST", "/stacks", {"stack_name": name, "template": template})
        return f"/stacks/{name}/{made['stack']['id']}"

    def settled(self, project, path, pause=0.01):
        while "PROGRESS" in (stack := self.ask(project, "GET", path)["stack"])["stack_status"]:
            time.sleep(pause)
        if not stack["stack_status"].endswith("COMPLETE"):
            sys.exit(f"{path} is {stack['stack_status']}: {stack['stack_status_reason']}")
        return stack

    def signal(self, stack, details=None):
        """At the URL that is the stack's only output."""
        path = urlsplit(stack["outputs"][0]["output_value"]).path
        status, data = self.send("POST", path, details)
        if status != 200:
            sys.exit(f"a signal gave {status}: {data[:500]}")
        return json.loads(data)

    def cpu_seconds(self):
        """To the nanosecond, since /proc counts only whole ticks."""
        return time.clock_gettime((~self.pid << 3) | 2)

    def megabytes(self):
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20


@contextmanager
def served(*limits, inventory=None, database_url=""):
    with (
        tempfile.TemporaryDirectory() as home,
        ThreadingHTTPServer(("127.0.0.1", 0), _Keystone) as keystone,
        Path(home, "log").open("w") as log,
    ):
        threading.Thread(target=keystone.serve_forever, daemon=True).start()
        command = [sys.executable, "-m", "hotseat"]
        variables = os.environ | {"HOTSEAT_HOME": home, "HOTSEAT_DATABASE_URL": database_url}
        if inventory:
            (file := Path(home, "hosts.json")).write_text(json.dumps(inventory))
            init = [*command, "cloud", "init", "--inventory", file]
            subprocess.run(init, env=variables, check=True, stdout=log)
        command += ["serve", "--port", "0", "--cloud", "local", "--json"]
        command += ["--keystone", f"http://127.0.0.1:{keystone.server_port}/v3"]
        command += [f"--limit={limit}" for limit in limits]
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=log) as server:
            try:
                yield Served(urlsplit(json.loads(server.stdout.readline())["url"]).port, server.pid)
            finally:
                server.kill()
                keystone.shutdown()
