"""Requests a second for listing and showing stacks, beside the real Heat.

The comparison needs a Heat, as `standalone_heat.py` describes.

Each service is one process on SQLite, without authentication, and holds the same stacks. The same
client asks both, from a few threads with a connection each, and checks every reply. Heat's server
closes each connection, so hotseat's clients do too. The two take turns; the median round counts.
The servers' CPU time for each request is given too, since other load on the machine bends it less.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from skipping import skipped
from standalone_heat import NO_HEAT, cpu_seconds, has_heat, standalone_heat

CLIENTS, ROUNDS = 4, 3
TEMPLATE = {
    "heat_template_version": "2018-08-31",
    "description": "A small stack.",
    "parameters": {"word": {"type": "string", "default": "hello"}},
    "resources": {
        name: {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "word"}}}
        for name in "abc"
    },
    "outputs": {name: {"value": {"get_attr": [name, "value"]}} for name in "abc"},
}


@contextmanager
def heat():
    with standalone_heat() as server:
        yield server.port, server.pid


@contextmanager
def hotseat():
    """Its limit on requests is lifted, since Heat has none. Both write their logs to a file."""
    words = ["serve", "--port", "0", "--no-auth", "--limit", "changes_per_second=10000", "--json"]
    with (
        tempfile.TemporaryDirectory() as home,
        Path(home, "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", "hotseat", *words],
            env=os.environ | {"HOTSEAT_HOME": home},
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process,
    ):
        try:
            yield urlsplit(json.loads(process.stdout.readline())["url"]).port, process.pid
        finally:
            process.terminate()


def ask(port, path, body=None):
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
        method, data = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, f"/v1/admin{path}", data, headers)
        reply = connection.getresponse()
        if reply.status not in (200, 201):
            sys.exit(f"{method} {path} on port {port} gave {reply.status}")
        return json.loads(reply.read())


def fill(port, count):
    """The paths of that many complete stacks."""
    if ask(port, "/stacks")["stacks"]:
        sys.exit(f"the service on port {port} has stacks already")
    for number in range(count):
        ask(port, "/stacks", {"stack_name": f"s{number}", "template": TEMPLATE})
    while True:
        stacks = ask(port, "/stacks")["stacks"]
        statuses = {stack["stack_status"] for stack in stacks}
        if statuses == {"CREATE_COMPLETE"}:
            return [f"/stacks/{stack['stack_name']}/{stack['id']}" for stack in stacks]
        if "CREATE_FAILED" in statuses:
            sys.exit(f"a stack failed on port {port}")
        time.sleep(0.5)


def delete(port, paths):
    """A Heat that was running already is left as it was found."""
    for path in paths:
        with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
            connection.request("DELETE", f"/v1/admin{path}")
            connection.getresponse()


def measure(port, pid, paths, is_right, seconds):
    """Requests a second, and the server's milliseconds of CPU for each."""

    def keep_asking(_):
        for done, path in enumerate(cycle(paths), 1):
            if not is_right(ask(port, path)):
                sys.exit(f"GET {path} on port {port} gave a wrong reply")
            if time.monotonic() > began + seconds:
                return done
        return 0

    began, spent = time.monotonic(), cpu_seconds(pid)
    with ThreadPoolExecutor(CLIENTS) as pool:
        answered = sum(pool.map(keep_asking, range(CLIENTS)))
    return answered / (time.monotonic() - began), 1000 * (cpu_seconds(pid) - spent) / answered


def compare(count, seconds):
    def lists_all(reply):
        return len(reply["stacks"]) == count

    def shows_outputs(reply):
        return [output["output_value"] for output in reply["stack"]["outputs"]] == ["hello"] * 3

    if not has_heat():
        skipped("Heat's columns", NO_HEAT)
    with ExitStack() as servers:
        services = (heat, hotseat) if has_heat() else (hotseat,)
        pids = dict(servers.enter_context(service()) for service in services)
        stacks = {port: fill(port, count) for port in pids}
        for port, paths in stacks.items():
            servers.callback(delete, port, paths)
        print("| | Heat, a second | hotseat | Ratio | Heat, ms of CPU | hotseat | Ratio |")
        print("|---|---|---|---|---|---|---|")
        for name, paths, is_right in (
            (f"List {count} stacks", dict.fromkeys(pids, ("/stacks",)), lists_all),
            ("Show one, with its outputs", stacks, shows_outputs),
        ):
            rounds = [
                [measure(port, pid, paths[port], is_right, seconds) for port, pid in pids.items()]
                for _ in range(ROUNDS)
            ]
            *theirs, (fast, cheap) = (
                map(median, zip(*of_one, strict=True)) for of_one in zip(*rounds, strict=True)
            )
            if not theirs:
                print(f"| {name} | - | {fast:.0f} | - | - | {cheap:.1f} | - |")
                continue
            [(slow, dear)] = theirs
            rates = f"{slow:.1f} | {fast:.0f} | {fast / slow:.1f}"
            print(f"| {name} | {rates} | {dear:.1f} | {cheap:.1f} | {dear / cheap:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=3, help="of each round")
    arguments = parser.parse_args()
    compare(arguments.stacks, arguments.seconds)
