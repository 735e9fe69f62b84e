"""A loopback HTTP server that answers as a test tells it to, and a cloud connected to it."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from keystoneauth1 import access
from keystoneauth1.identity.access import AccessInfoPlugin
from keystoneauth1.session import Session

from hotseat.clouds.openstack.cloud import OpenStackCloud
from hotseat.clouds.openstack.settings import Settings

HANG_UP = object()
"""An answer: close the connection, as if the reply were lost."""
SILENCE = object()
"""An answer: none, until the test is over."""

CATALOGUE = {
    "compute": "/nova/v2.1",
    "placement": "/placement",
    "network": "/neutron",
    "image": "/glance",
    "volumev3": "/cinder/v3/demo",
    "alarming": "/aodh",
}


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    line: str
    query: dict
    body: object
    version: str | None
    user: str


def not_found(request):
    """An answer: the service's own 404 for the path's last id."""
    segments = request.line.removesuffix("/members").split("/")
    said = f"Thing {unquote(segments[-1])} could not be found."
    bodies = {
        "neutron": {"NeutronError": {"type": "ThingNotFound", "message": said}},
        "glance": {"message": f"No image found with ID {segments[-1]}<br /><br />"},
        "octavia": {"faultcode": "Client", "faultstring": said},
        "aodh": {"error_message": {"faultcode": "Client", "faultstring": said}},
    }
    return Reply(404, bodies.get(segments[1], {"itemNotFound": {"code": 404, "message": said}}))


class ScriptedOpenStack:
    def __init__(self):
        self.requests = []
        self._answers = {}
        self._over = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def on(self, line, *answers):
        """Answer in turn, and keep giving the last: a body, a Reply, or a function of a Request."""
        self._answers[line] = list(answers)

    def asked(self, line):
        return [request for request in self.requests if request.line == line]

    def cloud(self, nova="2.100", privileged=None, catalogue=CATALOGUE, **settings):
        self.on("GET /nova/v2.1/", {"version": {"id": "v2.1", "version": nova}})
        self.on("GET /placement/", {"versions": [{"max_version": "1.39"}]})
        self.on("GET /cinder/", Reply(300, {"versions": [{"id": "v3.0", "version": "3.70"}]}))
        session = self.session("user", catalogue=catalogue)
        return OpenStackCloud("test", session, privileged, Settings(pauses=(0, 0), **settings))

    def as_an_empty_public_cloud(self):
        """Answer what every plan asks of Nova, as to a user who may not see hosts."""
        nova = "GET /nova/v2.1"
        self.on(f"{nova}/", {"version": {"id": "v2.1", "version": "2.100"}})
        self.on(f"{nova}/os-hypervisors", Reply(403))
        self.on(f"{nova}/flavors/detail", {"flavors": []})
        self.on(f"{nova}/servers/detail", {"servers": []})
        self.on(f"{nova}/os-server-groups", {"server_groups": []})
        self.on(f"{nova}/os-availability-zone", {"availabilityZoneInfo": []})

    def session(self, user, project="demo", catalogue=CATALOGUE):
        token = self.token(user, project, catalogue)
        return Session(AccessInfoPlugin(access.create(body=token, auth_token=user)))

    def token(self, user, project, catalogue=CATALOGUE):
        services = [
            {
                "type": service_type,
                "endpoints": [{"interface": "public", "region": "west", "url": self.url + path}],
            }
            for service_type, path in catalogue.items()
        ]
        scope = {"user": {"id": user}, "project": {"id": project}, "catalog": services}
        return {"token": {"expires_at": "2999-01-01T00:00:00Z", **scope}}

    def close(self):
        self._over.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        self.requests.append(request)
        answers = self._answers.get(request.line, [not_found])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(request) if callable(answer) else answer
        if answer is SILENCE:
            self._over.wait()
        if answer in (SILENCE, HANG_UP):
            return None
        return answer if isinstance(answer, Reply) else Reply(200, answer)


class _Server(ThreadingHTTPServer):
    # A connection that overflows the default of 5 is tried again only after a second.
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = {name: ",".join(values) for name, values in parse_qs(url.query).items()}
        reply = self.server.answer(
            Request(
                f"{self.command} {url.path}",
                query,
                json.loads(sent or "null"),
                self.headers.get("OpenStack-API-Version"),
                self.headers.get("X-Auth-Token"),
            )
        )
        if reply is None:
            return
        body = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body.encode()), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
