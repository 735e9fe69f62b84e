"""What a large group costs: beside the real Heat, and as it grows tenfold.

The comparison needs a Heat, as `standalone_heat.py` describes.

Both build the same ResourceGroup of OS::Heat::TestResource, update it with no change, and delete
it. Heat's figure is the CPU time of its server process alone, which is running already. hotseat's
is that of the whole command, start-up included. Wall time is not compared, since Heat's is mostly
sleep: it takes about a second per member and runs out of threads at 300, so it gets a smaller
group, and hotseat gets that one and a large one. Then hotseat alone builds servers with a port each
on the embedded cloud.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from skipping import skipped
from standalone_heat import NO_HEAT, cpu_seconds, has_heat, standalone_heat

LARGE = 5000
OPERATIONS = ("create", "no-op update", "delete")
NODE = {
    "heat_template_version": "2018-08-31",
    "resources": {
        "port": {"type": "OS::Neutron::Port", "properties": {"network": "private"}},
        "server": {
            "type": "OS::Nova::Server",
            "properties": {
                "image": "cirros",
                "flavor": "m1.tiny",
                "networks": [{"port": {"get_resource": "port"}}],
            },
        },
    },
}


def group_of(count, member):
    group = {
        "type": "OS::Heat::ResourceGroup",
        "properties": {"count": count, "resource_def": member},
    }
    return {"heat_template_version": "2018-08-31", "resources": {"group": group}}


def on_hotseat(template):
    """For each operation: seconds of CPU, and the peak of memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "big.yaml").write_text(json.dumps(template))
        Path(folder, "node.yaml").write_text(json.dumps(NODE))
        costs = []
        for words in (["up", "big.yaml"], ["up", "big.yaml"], ["down", "big", "--yes"]):
            process = subprocess.Popen(
                [sys.executable, "-m", "hotseat", *words],
                cwd=folder,
                env=os.environ | {"HOTSEAT_HOME": f"{folder}/home"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"hotseat {words[0]} failed")
            costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
        return costs


def on_heat(heat, template):
    """For each operation, seconds of CPU in Heat's process."""

    def call(method, path, body=None):
        request = urllib.request.Request(
            f"http://127.0.0.1:{heat.port}/v1/admin{path}",
            json.dumps(body).encode() if body else None,
            {"Content-Type": "application/json", "Accept": "application/json"},
            method=method,
        )
        with urllib.request.urlopen(request) as reply:
            return json.loads(text) if (text := reply.read()).startswith(b"{") else None

    def cost(wanted, *request):
        before, deadline = cpu_seconds(heat.pid), time.monotonic() + 900
        call(*request)
        while (
            status := call("GET", "/stacks?show_deleted=true&name=big")["stacks"][0]["stack_status"]
        ) != wanted:
            if status.endswith("FAILED") or time.monotonic() > deadline:
                sys.exit(f"Heat got no further than {status}")
            time.sleep(5)
        return cpu_seconds(heat.pid) - before

    body = {"template": template}
    costs = [cost("CREATE_COMPLETE", "POST", "/stacks", body | {"stack_name": "big"})]
    path = f"/stacks/big/{call('GET', '/stacks?name=big')['stacks'][0]['id']}"
    costs.append(cost("UPDATE_COMPLETE", "PUT", path, body))
    return [*costs, cost("DELETE_COMPLETE", "DELETE", path)]


def beside_heat(members):
    member = {"type": "OS::Heat::TestResource", "properties": {"value": "n%index%"}}
    heat = [0.0] * len(OPERATIONS)
    if has_heat():
        with standalone_heat() as server:
            heat = [1000 * cpu / members for cpu in on_heat(server, group_of(members, member))]
    else:
        skipped("Heat's column", NO_HEAT)
    same, large = (
        [1000 * seconds / count for seconds, _ in on_hotseat(group_of(count, member))]
        for count in (members, LARGE)
    )
    print(
        f"| ms of CPU per member | Heat, {members:,} | hotseat, {members:,} | hotseat, {LARGE:,} |"
    )
    print("|---|---|---|---|")
    for name, theirs, *ours in zip(OPERATIONS, heat, same, large, strict=True):
        cells = " | ".join(
            f"{each:.2f}" + (f" (1/{theirs / each:.0f})" if theirs else "") for each in ours
        )
        print(f"| {name} | {round(theirs) or '-'} | {cells} |", flush=True)


def tenfold():
    small, large = (on_hotseat(group_of(n, {"type": "node.yaml"})) for n in (1_000, 10_000))
    print("\n| Servers with a port | 1,000: s of CPU | 10,000: s of CPU | Ratio | Peak MB |")
    print("|---|---|---|---|---|")
    for name, (few, _), (many, memory) in zip(OPERATIONS, small, large, strict=True):
        print(f"| {name} | {few:.1f} | {many:.1f} | {many / few:.1f} | {memory:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100, help="0 leaves Heat out")
    if members := parser.parse_args().members:
        beside_heat(members)
    tenfold()
