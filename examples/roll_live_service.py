"""Roll live-service.yaml to a new release under load, and count the requests that are lost.

It needs `hotseat` on the PATH. The stack is deleted at the end, whatever happens.
"""

import http.client
import json
import shlex
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import relpath
from pathlib import Path

STACK = "live-service"
TEMPLATE = relpath(Path(__file__).with_name(f"{STACK}.yaml"))
CLIENTS = 4
LOST = "lost"


def hotseat(*words: str) -> None:
    print(f"\n$ hotseat {shlex.join(words)}", flush=True)
    if status := subprocess.run(["hotseat", *words]).returncode:
        sys.exit(status)


def find_endpoint() -> str | None:
    shown = subprocess.check_output(["hotseat", "show", STACK, "--json"])
    resources = json.loads(shown)["resources"]
    return next((at for entry in resources for at in entry.get("endpoints", ())), None)


def ask(endpoint: str) -> str:
    """The release and the name of the server that answers."""
    connection = http.client.HTTPConnection(endpoint, timeout=10)
    try:
        connection.request("GET", "/")
        reply = connection.getresponse()
        return reply.read().decode().strip() if reply.status == 200 else LOST
    except (OSError, http.client.HTTPException):
        return LOST
    finally:
        connection.close()


@contextmanager
def load(endpoint: str) -> Iterator[list[str]]:
    answers: list[str] = []
    done = threading.Event()

    def client() -> None:
        while not done.wait(0.02):
            answers.append(ask(endpoint))

    clients = [threading.Thread(target=client) for _ in range(CLIENTS)]
    for thread in clients:
        thread.start()
    try:
        yield answers
    finally:
        done.set()
        for thread in clients:
            thread.join()


def roll() -> int:
    hotseat("up", TEMPLATE, "--run-servers")
    endpoint = find_endpoint()
    if not endpoint or ask(endpoint).startswith(STACK):
        print("\nThe service is only rehearsed here. The notices above say what to install.")
        return 0
    print(f"\n{CLIENTS} clients now keep asking http://{endpoint}/")
    with load(endpoint) as answers:
        hotseat("up", TEMPLATE, "-P", "release=green", "--yes")
        time.sleep(0.5)
    counts = Counter(answers)
    lost = counts.pop(LOST, 0)
    print("\nWho answered:")
    for answer, times in counts.items():
        print(f"{times:7}  {answer}")
    print(f"{len(answers)} requests during the roll, {lost} lost")
    return 1 if lost else 0


if __name__ == "__main__":
    try:
        sys.exit(roll())
    finally:
        hotseat("down", STACK, "--yes")
