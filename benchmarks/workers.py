"""Many stacks on three workers, while workers are killed and paused and PostgreSQL restarts.

Needs PostgreSQL's programs. Stacks are sent all at once through Heat's API to a server that does no
work itself. The embedded cloud has exactly the room that they need, and each object takes 2 s. It
fails unless every stack completes, with nothing leaked, made twice or overfilled, and all can be
deleted again. Takeover time runs from a kill until another worker has the dead one's stacks, with
--stall-seconds 5 and 8 operations at once on each. With --pooled, every process goes through a
stock PgBouncer in transaction mode.
"""

import argparse
import json
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import requests

from hotseat.engine.home import HomeWorkspace
from hotseat.store.model import StoreError

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
from serve_cluster import Postgres, find_initdb, free_port, running

STALL_SECONDS = 5
PER_HOST = 10
RESTART = "restart PostgreSQL"
SERVER = {"type": "OS::Nova::Server", "properties": {"image": "cirros", "flavor": "m1.tiny"}}
TEMPLATE = {
    "heat_template_version": "2021-04-16",
    "resources": {
        "pair": {
            "type": "OS::Heat::ResourceGroup",
            "properties": {"count": 2, "resource_def": SERVER},
        },
        "apart": {
            "type": "ATT::Valet::GroupAssignment",
            "properties": {
                "group_type": "diversity",
                "level": "rack",
                "resources": [{"get_resource": "pair"}],
            },
        },
        "disk": {"type": "OS::Cinder::Volume", "depends_on": "pair", "properties": {"size": 1}},
    },
}


def inventory(stacks):
    size = {"vcpus": PER_HOST, "ram_mb": 65536, "disk_gb": 100}
    return {
        "flavors": {"m1.tiny": {"vcpus": 1, "ram_mb": 512, "disk_gb": 1}},
        "hosts": [
            {"name": f"{rack}{number}", "rack": rack, **size}
            for rack in "ab"
            for number in range(-(-stacks // PER_HOST))
        ],
    }


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return result


@contextmanager
def pgbouncer(url):
    """Gives the URL that leads to the same database through it."""
    direct, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # It refuses to run as root.
        Path(folder, "users").write_text(f'"{direct.username}" "{direct.password}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host={direct.hostname} port={direct.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "pool_mode = transaction\nauth_type = scram-sha-256\nauth_file = users\n"
        )
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
            try:
                until(lambda: _is_open(port), 30)
                yield url.replace(f":{direct.port}/", f":{port}/")
            finally:
                process.kill()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, parts, home, postgres, log, pooled):
        self.parts, self.postgres, self.log = parts, postgres, log
        url = parts.enter_context(pgbouncer(postgres.url)) if pooled else postgres.url
        settings = {"HOTSEAT_HOME": str(home), "HOTSEAT_DATABASE_URL": url}
        self.environment = os.environ | settings
        self.workspace = parts.enter_context(HomeWorkspace.from_environment(settings))
        self.url = self.start("serve", "--no-auth", "--port", 0, "--operations", 0)[1]["url"]
        self.workers = []

    def start(self, *words):
        options = {"stdout": subprocess.PIPE, "stderr": self.log}
        process = self.parts.enter_context(running(self.environment, *words, "--json", **options))
        return process, json.loads(process.stdout.readline())

    def add_worker(self):
        self.workers.append(
            self.start("worker", "--stall-seconds", STALL_SECONDS, "--operations", 8)[0]
        )

    def send(self, method, path, body=None):
        while (
            reply := requests.request(method, f"{self.url}/v1/demo{path}", json=body)
        ).status_code == 429:
            time.sleep(0.5)
        assert reply.ok, reply.text

    def held_by(self, worker):
        return [s for s in self.workspace.stacks() if (s.runner or "").startswith(f"{worker.pid} ")]

    def busy_worker(self):
        return until(lambda: next((w for w in self.workers if self.held_by(w)), None), 60)

    def strike(self, how):
        """Kill or pause a worker that has stacks, and give the seconds until others have them."""
        victim = self.busy_worker()
        victim.send_signal(how)
        began = time.monotonic()
        if how == signal.SIGKILL:
            self.workers.remove(victim)
            self.add_worker()
        until(lambda: not self.held_by(victim))
        took = time.monotonic() - began
        victim.send_signal(signal.SIGCONT)
        return took

    def restart_database(self):
        self.busy_worker()
        self.postgres.control("restart")
        until(self._store_answers, 60)

    def _store_answers(self):
        """After a failed login, PgBouncer refuses everyone for 15 s."""
        with suppress(StoreError):
            return self.workspace.stacks() is not None
        return False

    def settle(self):
        until(lambda: not any(s.status.endswith("PROGRESS") for s in self.workspace.stacks()))


def endure(count, blows, log=subprocess.DEVNULL, *, pooled=False):
    """The seconds that each takeover took."""
    with ExitStack() as parts:
        home = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        cluster = Cluster(parts, home, parts.enter_context(Postgres()), log, pooled)
        (home / "hosts.json").write_text(json.dumps(inventory(count)))
        cluster.start("cloud", "init", "--inventory", home / "hosts.json", "--latency", 2)
        cloud, names = cluster.workspace.local_cloud(), [f"s{n}" for n in range(count)]
        with ThreadPoolExecutor(16) as clients:
            bodies = ({"stack_name": name, "template": TEMPLATE} for name in names)
            list(clients.map(lambda body: cluster.send("POST", "/stacks", body), bodies))
        for _ in range(3):
            cluster.add_worker()
        takeovers = []
        for blow in blows:
            if blow == RESTART:
                cluster.restart_database()
            else:
                takeovers.append(cluster.strike(blow))
        cluster.settle()

        stacks = cluster.workspace.stacks()
        assert Counter(s.status for s in stacks) == {"CREATE_COMPLETE": count}, {
            s.reason for s in stacks
        }
        kinds = Counter(thing["kind"] for thing in cloud.objects())
        assert (kinds["server"], kinds["volume"]) == (2 * count, count), kinds
        hosts = {thing["id"]: thing["host"] for thing in cloud.objects() if "host" in thing}
        assert max(Counter(hosts.values()).values()) <= PER_HOST
        for stack in stacks:
            records = cluster.workspace.store.records(stack.id)
            assert sorted(hosts[r.physical_id][0] for r in records if r.host) == ["a", "b"]

        for stack in stacks:
            cluster.send("DELETE", f"/stacks/{stack.name}/{stack.id}")
        cluster.settle()
        assert (cluster.workspace.stacks(), cloud.objects()) == ([], [])
        return takeovers


if __name__ == "__main__":
    from skipping import skip_all  # Not at the top: tests load this file from another folder.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=200)
    parser.add_argument("--pooled", action="store_true")
    given = parser.parse_args()
    if not find_initdb():
        skip_all("install PostgreSQL")
    count, blows = given.stacks, [signal.SIGKILL, signal.SIGSTOP, RESTART, signal.SIGKILL]
    seconds = endure(count, blows, pooled=given.pooled)
    print("| Stacks, all complete | Takeovers | Median s | Longest s |\n|---|---|---|---|")
    print(f"| {count} | {len(seconds)} | {statistics.median(seconds):.1f} | {max(seconds):.1f} |")
