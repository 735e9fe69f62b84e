"""A scaling group of 50 servers, created three ways on the same OpenStack in one run.

Needs the reference cloud, started `--with heat`, with nothing else at work on it, and
`eval "$(../shared/reference/openstack-cloud env ref-admin)"`.

The floor is 50 bare boots from 8 threads, each pinned to a host, and then the cheapest poll that
Nova has, once a second. Heat is timed from its POST until the stack is complete. hotseat is timed
as a whole process, from an empty home. Calls are those that all the cloud's services served
meanwhile, to the client and to each other, from its access log. Deleting is not counted.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from hotseat.clouds.interface import Kind
from hotseat.clouds.openstack.cloud import OpenStackCloud, connect
from hotseat.clouds.openstack.service import HEAT, NOVA

SERVERS = 50
NAME = "benchmark"
MEMBER = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]}
TEMPLATE = {
    "heat_template_version": "2018-08-31",
    "resources": {
        "group": {
            "type": "OS::Heat::AutoScalingGroup",
            "properties": {
                "min_size": SERVERS,
                "max_size": SERVERS,
                "resource": {"type": "OS::Nova::Server", "properties": MEMBER},
            },
        }
    },
}

Way = Callable[[OpenStackCloud], AbstractContextManager[None]]
"""Creates the servers on entry, and deletes them on exit."""


def wait_until(done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 1200
    while not done():
        if time.monotonic() > deadline:
            sys.exit("the cloud took more than 20 minutes")
        time.sleep(1)


def servers(cloud: OpenStackCloud, **query: str) -> list[dict[str, str]]:
    return cloud.account.service(NOVA).get("/servers", {"name": NAME, **query})["servers"]


@contextmanager
def bare_boots(cloud: OpenStackCloud, count: int = SERVERS) -> Iterator[None]:
    nova = cloud.account.service(NOVA)
    services = nova.get("/os-services", {"binary": "nova-compute"})["services"]
    server = {
        "flavorRef": cloud.resolve(Kind.FLAVOR, "m1.tiny")["id"],
        "imageRef": cloud.resolve(Kind.IMAGE, "cirros")["id"],
        "networks": [{"uuid": cloud.resolve(Kind.NETWORK, "private")["id"]}],
    }

    def boot(number: int) -> None:
        own = {"name": f"{NAME}-{number}", "host": services[number % len(services)]["host"]}
        nova.call("POST", "/servers", {"server": server | own})

    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(boot, range(count)))
        wait_until(lambda: not servers(cloud, status="BUILD"))
        yield
    finally:
        for made in servers(cloud):
            cloud.delete(Kind.SERVER, made["id"])


@contextmanager
def by_heat(cloud: OpenStackCloud) -> Iterator[None]:
    heat = cloud.account.service(HEAT)
    made = heat.call("POST", "/stacks", {"stack_name": NAME, "template": TEMPLATE})["stack"]

    def status() -> str:
        listed = heat.get("/stacks", {"id": made["id"]})["stacks"]
        return listed[0]["stack_status"] if listed else ""

    try:
        wait_until(lambda: status() != "CREATE_IN_PROGRESS")
        yield
    finally:
        heat.call("DELETE", f"/stacks/{NAME}/{made['id']}")
        wait_until(lambda: not status())


@contextmanager
def by_hotseat(cloud: OpenStackCloud) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:

        def hotseat(*words: str) -> None:
            command = [Path(sys.executable).with_name("hotseat"), *words, "--yes"]
            environment = os.environ | {"HOTSEAT_HOME": home}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)

        template = Path(home, f"{NAME}.yaml")
        template.write_text(json.dumps(TEMPLATE))
        try:
            hotseat("up", str(template), "--cloud", "openstack")
            yield
        finally:
            hotseat("down", NAME)


def measure(way: Way, cloud: OpenStackCloud) -> tuple[float, int]:
    with Path(os.environ["OPENSTACK_CLOUD_LOGS"], "access.log").open() as log:
        log.seek(0, os.SEEK_END)
        began = time.monotonic()
        with way(cloud):
            seconds, calls = time.monotonic() - began, len(log.readlines())
            if (active := len(servers(cloud, status="ACTIVE"))) != SERVERS:
                sys.exit(f"only {active} of {SERVERS} servers came up")
    wait_until(lambda: not servers(cloud))
    return seconds, calls


def main() -> None:
    if "OPENSTACK_CLOUD_LOGS" not in os.environ:
        sys.exit(__doc__)
    cloud = connect("openstack")
    with bare_boots(cloud, count=6):  # So that the first way does not pay for cold caches.
        pass
    wait_until(lambda: not servers(cloud))
    ways: dict[str, Way] = {"Bare boots": bare_boots, "hotseat": by_hotseat, "Heat": by_heat}
    results = {name: measure(way, cloud) for name, way in ways.items()}
    least_seconds, least_calls = results["Bare boots"]
    print(f"| {SERVERS} servers by | Seconds | Of the floor | API calls | Of the floor |")
    print("|---|--:|--:|--:|--:|")
    for name, (seconds, calls) in results.items():
        ratios = f"{seconds / least_seconds:.2f}", f"{calls / least_calls:.2f}"
        print(f"| {name} | {seconds:.0f} | {ratios[0]} | {calls:,} | {ratios[1]} |")


if __name__ == "__main__":
    main()
