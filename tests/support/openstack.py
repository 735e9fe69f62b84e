"""The reference cloud: a real OpenStack control plane on loopback, which CI starts."""

import os
import shlex
import subprocess
from functools import cache
from unittest import mock

import pytest

from support.shared import SHARED

SCRIPT = SHARED / "reference" / "openstack-cloud"


@cache
def reference_environment():
    """The variables that lead to it. The test is skipped unless it is running."""
    if not SCRIPT.exists() or subprocess.run([SCRIPT, "status"], capture_output=True).returncode:
        pytest.skip("the reference cloud is not running; see .ci/checks/openstack")
    exports = subprocess.run([SCRIPT, "env"], capture_output=True, text=True, check=True).stdout
    variables = dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
    return {name: variables[name] for name in ("OS_CLIENT_CONFIG_FILE", "OPENSTACK_CLOUD_LOGS")}


def reference_cloud(name="ref-operator"):
    """By default as an admin in the project `demo`; `ref-demo` is a plain member of it."""
    from hotseat.clouds.openstack.cloud import connect

    with mock.patch.dict(os.environ, reference_environment()):
        return connect(name)
