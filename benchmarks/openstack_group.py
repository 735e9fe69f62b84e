"""A scaling group of 50 servers, created three ways on the same OpenStack in one run.

It needs a cloud with Heat, on which nothing else is at work, and which has the flavor `m1.tiny`,
the image `cirros` and the network `private`. `--cloud` names an admin's entry in `clouds.yaml`, and
`--access-log` a file that gains a line for each request. Without them, the maintainers' cloud is
started if its launcher is at hand. It takes about 15 minutes.

The floor is 50 bare boots from 8 threads, each pinned to a host, and then the cheapest poll that
Nova has, once a second. Heat is timed from its POST until the stack is complete. hotseat is timed
as a whole process, from an empty home. Calls are those that all the cloud's services served
meanwhile, to the client and to each other, from its access log. Deleting is not counted. The
cloud's own periodic work makes rounds differ, so the floor and hotseat take three turns each, and
the table has their medians. Heat, which is far from both, has one.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from skipping import skip_all
from standalone_heat import SHARED

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack.cloud import OpenStackCloud, connect
from hotseat.clouds.openstack.service import HEAT, NOVA

SCRIPT = SHARED / "reference" / "openstack-cloud"
NAME = "benchmark"
MEMBER = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]}

Way = Callable[[OpenStackCloud, int], AbstractContextManager[None]]
"""Creates that many servers on entry, and deletes them on exit."""


def template(count: int) -> dict[str, object]:
    # Heat would shorten a name of its own making, and the servers are found by name.
    member = {"type": "OS::Nova::Server", "properties": MEMBER | {"name": NAME}}
    properties = {"min_size": count, "max_size": count, "resource": member}
    group = {"type": "OS::Heat::AutoScalingGroup", "properties": properties}
    return {"heat_template_version": "2018-08-31", "resources": {"group": group}}


@contextmanager
def reference_cloud() -> Iterator[OpenStackCloud]:
    if not SCRIPT.exists():
        skip_all("there is no OpenStack to build on: run it with --cloud and --access-log")
    with ExitStack() as cleanup:
        if subprocess.run([SCRIPT, "status"], capture_output=True).returncode:
            cleanup.callback(subprocess.run, [SCRIPT, "stop"])
            subprocess.run([SCRIPT, "start", "--with", "heat"], check=True)
        for line in subprocess.check_output([SCRIPT, "env", "ref-admin"], text=True).splitlines():
            name, _, value = shlex.split(line)[1].partition("=")
            if name != "PATH":
                os.environ[name] = value
        cloud = connect("ref-admin")
        if absence := cloud.account.service(HEAT).absence():
            sys.exit(f"{absence}; stop it, or start it `--with heat`")
        yield cloud


def wait_until(done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 1200
    while not done():
        if time.monotonic() > deadline:
            sys.exit("the cloud took more than 20 minutes")
        time.sleep(1)


def servers(cloud: OpenStackCloud, **query: str) -> list[dict[str, str]]:
    return cloud.account.service(NOVA).get("/servers", {"name": NAME, **query})["servers"]


@contextmanager
def bare_boots(cloud: OpenStackCloud, count: int) -> Iterator[None]:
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
def by_heat(cloud: OpenStackCloud, count: int) -> Iterator[None]:
    heat = cloud.account.service(HEAT)
    made = heat.call("POST", "/stacks", {"stack_name": NAME, "template": template(count)})["stack"]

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
def by_hotseat(cloud: OpenStackCloud, count: int) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:

        def hotseat(*words: str) -> None:
            command = [Path(sys.executable).with_name("hotseat"), *words, "--yes"]
            environment = os.environ | {"HOTSEAT_HOME": home}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)

        file = Path(home, f"{NAME}.yaml")
        file.write_text(json.dumps(template(count)))
        try:
            hotseat("up", str(file), "--cloud", cloud.name)
            yield
        finally:
            hotseat("down", NAME)


def measure(way: Way, cloud: OpenStackCloud, count: int, access_log: Path) -> tuple[float, int]:
    with access_log.open() as log:
        log.seek(0, os.SEEK_END)
        began = time.monotonic()
        with way(cloud, count):
            seconds, calls = time.monotonic() - began, len(log.readlines())
            if (active := len(servers(cloud, status="ACTIVE"))) != count:
                sys.exit(f"only {active} of {count} servers came up")
    wait_until(lambda: not servers(cloud))
    return seconds, calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cloud")
    parser.add_argument("--access-log", type=Path)
    options = parser.parse_args()
    if bool(options.cloud) != bool(options.access_log):
        parser.error("--cloud and --access-log go together")
    count = options.servers
    turns: list[tuple[str, Way]] = [("Bare boots", bare_boots), ("hotseat", by_hotseat)]
    results = defaultdict(list)
    with nullcontext(connect(options.cloud)) if options.cloud else reference_cloud() as cloud:
        log = options.access_log or Path(os.environ["OPENSTACK_CLOUD_LOGS"], "access.log")
        measure(bare_boots, cloud, 6, log)  # So that the first way does not pay for cold caches.
        for name, way in [*turns * options.rounds, ("Heat", by_heat)]:
            results[name].append(measure(way, cloud, count, log))
    medians = {
        name: [statistics.median(column) for column in zip(*rounds, strict=True)]
        for name, rounds in results.items()
    }
    least_seconds, least_calls = medians["Bare boots"]
    print(f"| {count} servers by | Seconds | Of the floor | API calls | Of the floor | Rounds, s |")
    print("|---|--:|--:|--:|--:|---|")
    for name, (seconds, calls) in medians.items():
        rounds = ", ".join(f"{its_seconds:.0f}" for its_seconds, _ in results[name])
        print(
            f"| {name} | {seconds:.0f} | {seconds / least_seconds:.2f} "
            f"| {calls:,.0f} | {calls / least_calls:.2f} | {rounds} |"
        )


if __name__ == "__main__":
    main()
