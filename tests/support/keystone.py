"""Enough of Keystone to sign in and to validate a token. A token is `USER.PROJECT.ROLE`."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.service import serving

_IMPLIED = {"admin": ["admin", "member", "reader"], "member": ["member", "reader"]}


class FakeKeystone(ThreadingHTTPServer):
    """Any password or secret but `wrong` is right. Users called admin or reader have that role.

    A user is in the projects `a` and `b`. An application credential's id is its token.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}/v3"
        self.heat_url = None
        self.revoked, self.attempts = set(), 0

    def describe(self, token):
        user, project, role = token.split(".")

        def named(name):
            return {"id": name, "name": name, "domain": {"id": "default", "name": "Default"}}

        url = f"{self.heat_url}/v1/{project}"
        endpoint = {"interface": "public", "region": "RegionOne", "url": url}
        return {
            "token": {
                "methods": ["password"],
                "expires_at": "2999-01-01T00:00:00Z",
                "user": named(user),
                "roles": [{"id": name, "name": name} for name in _IMPLIED.get(role, [role])],
                "catalog": [{"type": "orchestration", "name": "heat", "endpoints": [endpoint]}],
                **({"project": named(project)} if project else {}),
            }
        }


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        token = self.headers.get("X-Subject-Token", "")
        if self.path.endswith("/auth/projects"):
            self.answer(200, {"projects": [{"id": name, "name": name} for name in "ab"]})
        elif not self.path.endswith("/auth/tokens"):
            links = [{"rel": "self", "href": self.server.url}]
            self.answer(200, {"version": {"id": "v3.14", "status": "stable", "links": links}})
        elif token.count(".") != 2 or token in self.server.revoked:
            self.answer(401, {"error": {"message": "no such token"}})
        else:
            self.answer(200, self.server.describe(token))

    def do_POST(self):
        auth = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["auth"]
        self.server.attempts += 1
        proof = auth["identity"][auth["identity"]["methods"][0]]
        proof = proof.get("user", proof)
        if "wrong" in (proof.get("password"), proof.get("secret")):
            self.answer(401, {"error": {"message": "no such user"}})
            return
        user = proof.get("name") or proof["id"].partition(".")[0]
        scope = auth["scope"]["project"] if isinstance(auth.get("scope"), dict) else {}
        project = scope.get("name", scope.get("id", ""))
        role = user if user in ("admin", "reader") else "member"
        token = proof["id"] if "secret" in proof else f"{user}.{project}.{role}"
        while token in self.server.revoked:
            token = f"again-{token}"
        self.answer(201, self.server.describe(token), token)

    def answer(self, status, document, token=""):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Subject-Token", token)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def behind_keystone(home, **settings):
    """Gives an anonymous Client of a service on the embedded cloud, and the Keystone."""
    with FakeKeystone() as keystone:
        threading.Thread(target=keystone.serve_forever, args=(0.01,)).start()
        try:
            with serving(home, keystone_url=keystone.url, **settings) as client:
                keystone.heat_url = client.url
                yield client, keystone
        finally:
            keystone.shutdown()
