"""Evacuations, rebalances and maintenances at a service, and a cloud to try them on."""

import json
import threading
from contextlib import contextmanager

from hotseat.clouds.interface import HostRefused
from hotseat.engine.home import TOKEN_FILE
from support.busy_cloud import busy, listed
from support.service import Client, eventually

CLOUD = "/hotseat/v1/cloud"
HOSTS = ["r1h1", "r1h2", "r1h3"]
NOTE = 'echo "$HOTSEAT_HOST" >> patched'


def three_on_one_host():
    """Only two servers leave a host at once, so the third waits for the others."""
    return busy(*(listed(name, "r1h1") for name in "abc"))


def patched(hotseat):
    file = hotseat.folder / "patched"
    return sorted(file.read_text().split()) if file.exists() else []


class Operations:
    def __init__(self, client):
        self.client = client

    def plan(self, what, status=200, **query):
        return self.client.ask("GET", f"{CLOUD}/{what}", status=status, **query)

    def begin(self, plan, status=202):
        return self.client.ask("POST", f"{CLOUD}/operations", {"ticket": plan["ticket"]}, status)

    def steer(self, how, operation, status=202, **more):
        body = {"id": operation["id"], **more}
        return self.client.ask("POST", f"{CLOUD}/operations/{how}", body, status)

    def all(self):
        return self.client.ask("GET", f"{CLOUD}/operations")["operations"]

    def halted(self):
        """The latest, once it is no longer at work."""
        return eventually(
            lambda: (latest := self.all()[-1])["state"] not in ("running", "pausing") and latest
        )

    def run(self, what, **query):
        self.begin(self.plan(what, **query))
        return self.halted()


class Gate:
    """Holds each migration of the embedded cloud, until it is let through or refused."""

    def __init__(self, intercepts):
        self.reached, self._open, self._refusal = threading.Event(), threading.Event(), None
        intercepts["act"] = self._pass

    def open(self, refusal=None):
        self._refusal = refusal
        self._open.set()

    def _pass(self, act, *words):
        self.reached.set()
        self._open.wait(120)
        if self._refusal:
            raise HostRefused(self._refusal)
        act(*words)


@contextmanager
def service_process(hotseat, *words, port=0):
    """Gives a Client of `hotseat serve`. Leaving kills the service, as a crash would."""
    with hotseat.start("serve", "--json", "--port", port, *words) as process:
        try:
            greeting = process.stdout.readline()
            # Its log of requests would fill the pipe.
            drain = threading.Thread(target=process.stderr.read)
            drain.start()
            token = (hotseat.home / TOKEN_FILE).read_text().strip()
            with Client(json.loads(greeting)["url"], token) as client:
                yield client
        finally:
            process.kill()
            process.wait()
        drain.join()
