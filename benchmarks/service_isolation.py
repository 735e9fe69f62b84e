"""How much slower one project's list and create get while another sends the worst that it may.

For each kind of load there is a new service, with the default limits. One project lists its stacks,
and creates one of three resources and waits until it is complete. It does so first on the quiet
service, and then while eight connections of another project keep sending that load. The medians of
the elapsed times are compared. The senders are a process of their own, at the lowest priority,
since on a real service they would not take its CPUs.
"""

import argparse
import json
import multiprocessing
import os
import threading
import time
from contextlib import suppress
from itertools import count
from statistics import median

from served import HANDLE, VERSION, served

ROUNDS, SENDERS = 30, 8
NOTHING = {"type": "OS::Heat::None"}


def group(size, member):
    return {
        "type": "OS::Heat::ResourceGroup",
        "properties": {"count": size, "resource_def": member},
    }


def values(size, value):
    one = {"type": "OS::Heat::Value", "properties": {"value": value}}
    return {"resources": {f"v{number}": one for number in range(size)}}


def slow_patterns():
    rule = {"type": "string", "constraints": [{"allowed_pattern": "(a|aa)+"}]}
    return {"parameters": {f"p{n}": rule | {"default": "a" * 60 + f"!{n}"} for n in range(600)}}


def large_values():
    text = "a" * 60
    for _ in range(3):
        text = {"str_replace": {"template": "b" * 100, "params": {"b": text}}}
    return values(40, text)


def waiting():
    wait = {"handle": {"get_resource": "handle"}, "timeout": 43200}
    condition = {"type": "OS::Heat::WaitCondition", "properties": wait}
    return {"resources": {"handle": HANDLE, "wait": condition}}


SLOW_YAQL = {"yaql": {"expression": "range(9999).select(range(9999).sum()).sum()", "data": {}}}
LOADS = {
    "Slow patterns": ("/validate", slow_patterns()),
    "Slow `yaql`": ("/validate", values(100, SLOW_YAQL)),
    "Large values": ("/validate", large_values()),
    "Templates of 7 MB": ("/validate", values(19_000, {"k": ["x" * 20] * 12})),
    "Stacks of 20,000 resources": ("/stacks", {"resources": {"g": group(19_999, NOTHING)}}),
    "Stacks that only wait": ("/stacks", waiting()),
    "Lists": ("/stacks", None),
}


def keep_sending(service, path, template):
    os.nice(19)
    text, numbers = template and json.dumps(json.dumps(VERSION | template)), count()

    def send():
        while True:
            body = text and f'{{"stack_name": "s{next(numbers)}", "template": {text}}}'.encode()
            with suppress(OSError):
                service.send("POST" if body else "GET", f"/v1/loud{path}", body, "loud")

    for _ in range(SENDERS):
        threading.Thread(target=send, daemon=True).start()
    threading.Event().wait()


def times(service):
    """The medians for a list, a create and the health check."""
    found = []
    for _ in range(ROUNDS):
        marks = [time.perf_counter()]
        service.ask("calm", "GET", "/stacks")
        marks.append(time.perf_counter())
        path = service.create("calm", "small", dict.fromkeys("abc", NOTHING))
        service.settled("calm", path, pause=0.005)
        marks.append(time.perf_counter())
        assert service.send("GET", "/healthz")[0] == 200
        found.append([marks[1] - marks[0], marks[2] - marks[1], time.perf_counter() - marks[2]])
        service.ask("calm", "DELETE", path)
        service.settled("calm", path)
        time.sleep(0.15)
    return [1000 * median(column) for column in zip(*found, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", help="the beginnings of their names; by default all")
    chosen = tuple(parser.parse_args().loads) or ""
    print("| The other project sends | List, ms | Of quiet | Create, ms | Of quiet | Health, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, load in ((name, load) for name, load in LOADS.items() if name.startswith(chosen)):
        with served() as service:
            for number in range(10):
                service.settled("calm", service.create("calm", f"old{number}", {"it": NOTHING}))
            quiet = times(service)
            sender = multiprocessing.Process(target=keep_sending, args=(service, *load))
            sender.start()
            try:
                time.sleep(5)
                listing, creating, health = times(service)
            finally:
                sender.kill()
        ratios = f"{listing / quiet[0]:.1f} | {creating:.0f} | {creating / quiet[1]:.1f}"
        print(f"| {name} | {listing:.1f} | {ratios} | {health:.1f} |", flush=True)


if __name__ == "__main__":
    main()
