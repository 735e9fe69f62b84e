"""The reference cloud: a real OpenStack control plane on loopback, which CI starts."""

import json
import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest import mock

import pytest

from hotseat.clouds.kinds import Kind
from support.shared import SHARED

SCRIPT = SHARED / "reference" / "openstack-cloud"
BESIDE = Path(__file__).parents[1] / "services" / "beside"
_LEAKABLE = (
    Kind.SERVER,
    Kind.SERVER_GROUP,
    Kind.KEYPAIR,
    Kind.NETWORK,
    Kind.SUBNET,
    Kind.PORT,
    Kind.ROUTER,
    Kind.FLOATING_IP,
    Kind.SECURITY_GROUP,
    Kind.VOLUME,
    Kind.LOAD_BALANCER,
)


@cache
def reference_environment():
    """The variables that lead to it. The test is skipped unless it is running."""
    if not SCRIPT.exists() or subprocess.run([SCRIPT, "status"], capture_output=True).returncode:
        pytest.skip("the reference cloud is not running; see .ci/checks/openstack")
    exports = subprocess.run([SCRIPT, "env"], capture_output=True, text=True, check=True).stdout
    variables = dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
    return {name: variables[name] for name in ("OS_CLIENT_CONFIG_FILE", "OPENSTACK_CLOUD_LOGS")}


@cache
def beside(*names):
    """The variables that lead to both regions. The test is skipped unless these services run."""
    reference_environment()
    status = subprocess.run([BESIDE, "status", *names], capture_output=True, text=True)
    if status.returncode:
        pytest.skip("the further services are not running; see .ci/checks/services")
    return {"OS_CLIENT_CONFIG_FILE": status.stdout.rpartition(": ")[2].strip()}


def reference_cloud(name="ref-operator", environment=None):
    """By default as an admin in the project `demo`; `ref-demo` is a plain member of it."""
    from hotseat.clouds.openstack.cloud import connect

    with mock.patch.dict(os.environ, reference_environment() | (environment or {})):
        return connect(name)


class Project:
    """One project of the reference cloud, driven through the command line in a home of its own."""

    def __init__(self, name, home, environment=None):
        self.name, self.home = name, home
        self.environment = reference_environment() | (environment or {})
        self.cloud = reference_cloud(name, environment)
        self.admin = reference_cloud("ref-admin")
        self._before = self._holdings()

    def start(self, *words):
        cloud = ["--cloud", self.name] if words[0] in ("up", "plan", "import", "inventory") else []
        return subprocess.Popen(
            [Path(sys.executable).with_name("hotseat"), *map(str, words), *cloud, "--json"],
            env=os.environ | self.environment | {"HOTSEAT_HOME": str(self.home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words, status=0):
        """The command's JSON."""
        with self.start(*words) as process:
            try:
                output, self.said = process.communicate(timeout=900)
            finally:
                process.kill()
        assert process.returncode == status, f"{self.said[-3000:]}\n{output[:1500]}"
        return json.loads(output)

    def servers(self, stack):
        """A stack's servers by address, as Nova shows them to an admin."""
        ids = {
            resource["address"]: resource["physical_id"]
            for resource in stack["resources"]
            if resource["type"] == "OS::Nova::Server"
        }
        return {at: self.admin.resolve(Kind.SERVER, server_id) for at, server_id in ids.items()}

    def hosts(self, stack):
        found = self.servers(stack)
        assert {server["status"] for server in found.values()} == {"ACTIVE"}
        return {address: server["host"] for address, server in found.items()}

    def additions(self):
        """The kinds and ids of what the project holds now, and did not hold at first."""
        return sorted(self._holdings() - self._before)

    def _holdings(self):
        return {
            (kind, found["id"])
            for kind in _LEAKABLE
            if not self.cloud.lacks(kind)
            for found in self.cloud.search(kind, {})
            if (found.get("tenant_id") or found.get("project_id")) in (None, self.cloud.project_id)
            and found.get("name") != "default"
        }
