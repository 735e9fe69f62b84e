"""Requests per second through a stack's balancer, and through a minimal hand-written HAProxy.

Needs haproxy, bubblewrap, iproute2 and wrk. A stack is built with --run-servers. Its two servers
answer from HAProxy's `http-request return`, so that they cost as little as a server can. The
hand-written proxy is then started in the same network, before the same servers, and is reached
on loopback in the same way. wrk runs against each in turn, in short rounds whose order alternates.
The ratio is the median of the rounds' ratios.

The stack's balancer also checks its members and adds three X-Forwarded headers to each request.
"""

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skipping import skip_all

from hotseat.clouds.local import sandbox
from hotseat.clouds.local.sandbox.resident import find_program

ROUNDS, SECONDS = 11, 1
LOADS = {"keep-alive": [], "a connection for each request": ["-H", "Connection: close"]}

USER_DATA = """#!/bin/sh
cat > /etc/answer.cfg <<END
global
  nbthread 1
  maxconn 1000
frontend answer
  mode http
  timeout client 30s
  bind :80
  http-request return status 200 content-type text/plain string ok
END
exec haproxy -db -f /etc/answer.cfg
"""
SERVER = {
    "type": "OS::Nova::Server",
    "properties": {
        "image": "any",
        "flavor": "m1.tiny",
        "networks": [{"network": "private"}],
        "user_data_format": "RAW",
        "user_data": USER_DATA,
    },
}
FRONT = {
    "type": "Rackspace::Cloud::LoadBalancer",
    "properties": {
        "port": 8080,
        "protocol": "HTTP",
        "algorithm": "ROUND_ROBIN",
        "virtualIps": [{"type": "PUBLIC", "ipVersion": "IPV4"}],
        "healthMonitor": {
            "type": "CONNECT",
            "delay": 5,
            "timeout": 5,
            "attemptsBeforeDeactivation": 2,
        },
        "nodes": [{"addresses": [{"get_attr": [n, "first_address"]} for n in "ab"], "port": 80}],
    },
}
MINIMAL = """\
listen web
  mode http
  timeout connect 5s
  timeout client 30s
  timeout server 30s
  bind fd@{descriptor}
  server a {addresses[0]}:80
  server b {addresses[1]}:80
"""


def hotseat(folder: Path, *words: str) -> Any:
    command = [sys.executable, "-m", "hotseat", *words, "--yes", "--json"]
    home = os.environ | {"HOTSEAT_HOME": str(folder)}
    return json.loads(subprocess.run(command, env=home, capture_output=True, check=True).stdout)


@contextmanager
def stack(folder: Path) -> Iterator[Any]:
    resources = {"a": SERVER, "b": SERVER, "front": FRONT}
    template = folder / "bench.json"
    template.write_text(json.dumps({"heat_template_version": "2021-04-16", "resources": resources}))
    try:
        yield hotseat(folder, "up", str(template), "--run-servers")
    finally:
        hotseat(folder, "down", "bench")


@contextmanager
def hand_written(folder: Path, stack_id: str, addresses: list[str]) -> Iterator[str]:
    site = sandbox.site_of(folder / "cloud", stack_id).state()
    assert site
    enter = [
        "nsenter",
        f"--user={site['user']}",
        f"--net={site['network']}",
        "--preserve-credentials",
    ]
    with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as door:
        config = folder / "minimal.cfg"
        config.write_text(MINIMAL.format(descriptor=door.fileno(), addresses=addresses))
        command = [*enter, str(find_program("haproxy")), "-db", "-f", str(config)]
        with subprocess.Popen(command, pass_fds=[door.fileno()]) as proxy:
            try:
                yield "{}:{}".format(*door.getsockname())
            finally:
                proxy.kill()


def rate(endpoint: str, options: list[str]) -> float:
    command = ["wrk", "-t1", "-c32", f"-d{SECONDS}s", *options, f"http://{endpoint}/"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"requests failed:\n{report}")
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", report)[0])


def compare(ours: str, minimal: str) -> None:
    print("| Load | hotseat, requests/s | Minimal HAProxy | Ratio | Rounds' ratios |")
    print("|---|--:|--:|--:|--:|")
    for name, options in LOADS.items():
        rate_limiter: dict[str, list[float]] = {ours: [], minimal: []}
        for number in range(ROUNDS):
            for endpoint in (ours, minimal)[:: -1 if number % 2 else 1]:
                rate_limiter[endpoint].append(rate(endpoint, options))
        ratios = [a / b for a, b in zip(rate_limiter[ours], rate_limiter[minimal], strict=True)]
        medians = " | ".join(f"{statistics.median(each):,.0f}" for each in rate_limiter.values())
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {name} | {medians} | {statistics.median(ratios):.2f} | {spread} |", flush=True)


def main() -> None:
    missing = [f"install {name}" for name in ("haproxy", "wrk") if not find_program(name)]
    if why := "; ".join(missing) or sandbox.lacks():
        skip_all(why)
    with tempfile.TemporaryDirectory() as name, stack(folder := Path(name)) as built:
        (front,) = (entry for entry in built["resources"] if entry["address"] == "front")
        addresses = [member["address"] for member in front["members"]]
        with hand_written(folder, built["id"], addresses) as minimal:
            compare(front["endpoints"][0], minimal)


if __name__ == "__main__":
    main()
