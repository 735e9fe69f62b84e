"""The CPU that hotseat's service and the real Heat spend on the same requests for a group of 100.

Needs a Heat as `standalone_heat.py` describes. Each service is one process on SQLite. Each creates
a `ResourceGroup` of test resources, updates it with no change, and deletes it, once to warm up and
then in rounds of which the median counts. To keep polls out of the cost, the stack is asked for
only once its service has used next to no CPU for a second. What an idle service uses in the same
time is taken off.
"""

import time
from contextlib import ExitStack
from statistics import median

from served import VERSION, Served, served
from skipping import skipped
from standalone_heat import NO_HEAT, has_heat, standalone_heat

ROUNDS, PROJECT = 3, "admin"
MEMBERS = {"count": 100, "resource_def": {"type": "OS::Heat::TestResource"}}
RESOURCES = {"group": {"type": "OS::Heat::ResourceGroup", "properties": MEMBERS}}
VERBS = ("Create", "Update with no change", "Delete")


def used_in(service, seconds):
    before = service.cpu_seconds()
    time.sleep(seconds)
    return service.cpu_seconds() - before


def costs(service, idle_rate):
    path, found = None, []
    for verb in VERBS:
        began, before = time.monotonic(), service.cpu_seconds()
        if path is None:
            path = service.create(PROJECT, "group", RESOURCES)
        elif verb == "Delete":
            service.ask(PROJECT, "DELETE", path)
        else:
            service.ask(PROJECT, "PUT", path, {"template": VERSION | {"resources": RESOURCES}})
        while used_in(service, 1) > idle_rate + 0.01:
            pass
        service.settled(PROJECT, path, pause=5)
        found.append(service.cpu_seconds() - before - idle_rate * (time.monotonic() - began))
    return found


def measure(service):
    costs(service, 0.01)
    idle_rate = used_in(service, 10) / 10
    rounds = [costs(service, idle_rate) for _ in range(ROUNDS)]
    return [1000 * median(column) for column in zip(*rounds, strict=True)]


def main():
    with served() as service:
        ours = measure(service)
    with ExitStack() as parts:
        heat = parts.enter_context(standalone_heat()) if has_heat() else None
        theirs = measure(Served(heat.port, heat.pid)) if heat else None
    print("| ms of CPU | hotseat | Heat | Ratio |\n|---|--:|--:|--:|")
    for at, verb in enumerate(VERBS):
        beside = f"{theirs[at]:,.0f} | {theirs[at] / ours[at]:.0f}" if theirs else " | "
        print(f"| {verb} | {ours[at]:.0f} | {beside} |")
    if not theirs:
        skipped("Heat's column", NO_HEAT)


if __name__ == "__main__":
    main()
