"""The real HTTP service on a loopback port, in a thread of this process."""

import threading
import time
from contextlib import contextmanager

import requests

from hotseat.api.server import Server
from hotseat.api.service import open_service
from hotseat.api.settings import Settings
from hotseat.engine.home import TOKEN_FILE, HomeWorkspace


class Client(requests.Session):
    """Takes paths for URLs. `ask` checks the status, and gives the JSON."""

    def __init__(self, url, token=None, service=None):
        super().__init__()
        self.url, self.service, self.trust_env = url, service, False
        if token:
            self.headers["X-Auth-Token"] = token

    def request(self, method, url, **options):
        whole = self.url + url if url.startswith("/") or not url else url
        return super().request(method, whole, **{"timeout": 60, **options})

    def ask(self, method, path, body=None, status=200, **query):
        reply = self.request(method, path, json=body, params=query)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    def with_token(self, token):
        return Client(self.url, token, self.service)


@contextmanager
def serving(home, database_url=None, *, port=0, tls=None, **settings):
    """Gives a Client that holds the server's own token, if there is one."""
    with HomeWorkspace(home, database_url=database_url) as shared:
        service = open_service(shared, Settings(**settings))
        server = Server(service, "127.0.0.1", port, tls)
        thread = threading.Thread(target=server.run)
        thread.start()
        token = (home / TOKEN_FILE).read_text().strip() if (home / TOKEN_FILE).exists() else None
        try:
            with Client(server.url, token, service) as client:
                client.verify = str(tls[0]) if tls else True
                client.ask("GET", "/healthz")
                yield client
        finally:
            server.stop()
            thread.join()


def eventually(probe, seconds=60):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
