"""Plays the guests of an `up` that is waiting for them."""

import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from email import message_from_string
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.handlers import handler_type
from hotseat.clouds.local.ledger import Ledger
from hotseat.engine.home import HomeWorkspace
from support.stacks import bring_up, eventually


def call(url, body=None, method="POST"):
    """The status and the document. Bytes are sent as they are, and anything else as JSON."""
    assert urlsplit(url).hostname == "127.0.0.1"
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    try:
        answer = build_opener(ProxyHandler({})).open(Request(url, data, method=method), timeout=60)
    except HTTPError as refusal:
        answer = refusal
    with answer:
        return answer.status, None if method == "HEAD" else json.load(answer)


def user_data(hotseat, name):
    """What the server of this name boots with, once it exists. No API of the cloud shows it."""
    with closing(Ledger(hotseat.home / "cloud", "local", dict, handler_type)) as ledger:

        def booted():
            with ledger.reading():
                return ledger.named(Kind.SERVER, name)

        return base64.b64decode(eventually(booted)[0]["_user_data"]).decode()


def parts_of(message):
    """Each part's type and text, by its file name."""
    return {
        part.get_filename(): (part.get_content_type(), part.get_payload(decode=True).decode())
        for part in message_from_string(message).get_payload()
    }


def boot_metadata(hotseat, name):
    return json.loads(parts_of(user_data(hotseat, name))["cfn-init-data"][1])


OK = {"deploy_status_code": 0, "deploy_stdout": "done", "deploy_stderr": ""}


class Agent:
    """Does what os-collect-config does, from the settings in its server's user data."""

    def __init__(self, hotseat, name="web"):
        self.url = boot_metadata(hotseat, name)["os-collect-config"]["request"]["metadata_url"]
        self.seen = set()

    def poll(self):
        return call(self.url, method="GET")[1]

    def fetch(self):
        """The next deployment that it has not run, with its inputs by name."""

        def unseen():
            try:
                offers = self.poll()["deployments"]
            except OSError:
                return None
            return next((offer for offer in offers if offer["id"] not in self.seen), None)

        offer = eventually(unseen)
        self.seen.add(offer["id"])
        return offer | {"inputs": {one["name"]: one["value"] for one in offer["inputs"]}}

    def run(self, **report):
        offer = self.fetch()
        assert call(offer["inputs"]["deploy_signal_id"], OK | report)[0] == 200
        return offer


def url_in(text):
    return re.search(r"http://[\w.:]+/signal/[\w/-]+", text)[0]


def told(hotseat, words):
    """The first event of the stack that holds these words, once there is one."""

    def find():
        events = hotseat.run("events", "main", "--json").json.get("events", ())
        return next((event["reason"] for event in events if words in event["reason"]), None)

    return eventually(find)


@contextmanager
def building(hotseat, template):
    """Runs `up` in a thread. The future gives the stack as it ends."""
    file = hotseat.write("main.yaml", template)

    def up():
        with HomeWorkspace.from_environment() as workspace:
            return bring_up(workspace, file)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(up)
        try:
            yield future
            future.result(timeout=60)
        finally:
            if not future.done():
                with hotseat.workspace() as workspace:
                    workspace.store.ask_to_cancel(workspace.stack("main"), "stop")
