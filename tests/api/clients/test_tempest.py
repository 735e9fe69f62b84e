"""heat-tempest-plugin, unchanged, as an ordinary user of a service that validates tokens."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.keystone import behind_keystone

pytestmark = pytest.mark.system

CONFIG = """\
[auth]
use_dynamic_credentials = false
[identity]
uri_v3 = {url}
[oslo_concurrency]
lock_path = {folder}
[service_available]
heat = true
nova = false
neutron = false
glance = false
cinder = false
swift = false
[heat_plugin]
auth_url = {url}
username = demo
password = any
project_name = demo
admin_username = admin
admin_password = any
admin_project_name = demo
user_domain_name = Default
project_domain_name = Default
region = RegionOne
build_interval = 1
build_timeout = 60
"""
FUNCTIONAL = [
    ("hooks",),
    ("external_ref", "remote_stack", "resources_list", "preview", "template_validate"),
    ("stack_events", "stack_outputs", "stack_tags", "templates", "unicode_template"),
]


def run(clients, folder, modules):
    """How many tests ran, which failed, and all that was printed."""
    done = subprocess.run(
        [
            clients / "python",
            "-m",
            "unittest",
            *(f"heat_tempest_plugin.tests.{m}" for m in modules),
        ],
        env={**os.environ, "TEMPEST_CONFIG_DIR": str(folder)},
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    ran = re.search(r"^Ran (\d+) tests", done.stdout, re.MULTILINE)
    assert ran, done.stdout
    skipped = re.search(r"^(?:OK|FAILED).*skipped=(\d+)", done.stdout, re.MULTILINE)
    failed = re.findall(
        r"^(?:FAIL|ERROR): (?:[\w.]+\.)?(\w+)(?: \(|\[|$)", done.stdout, re.MULTILINE
    )
    assert bool(failed) == bool(done.returncode), done.stdout
    return int(ran[1]) - int(skipped[1] if skipped else 0), failed, done.stdout


@pytest.fixture
def configured(hotseat):
    with behind_keystone(hotseat.home) as (_, keystone):
        config = CONFIG.format(url=keystone.url, folder=hotseat.folder)
        (hotseat.folder / "tempest.conf").write_text(config)
        yield hotseat.folder


def test_all_47_api_tests_pass(clients, configured):
    ran, failed, output = run(clients, configured, ["api.test_heat_api"])
    assert (ran, failed) == (47, []), output


def test_41_functional_tests_pass(clients, configured):
    batches = [[f"functional.test_{name}" for name in names] for names in FUNCTIONAL]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda modules: run(clients, configured, modules), batches))
    ran, failed, outputs = zip(*results, strict=True)
    # The embedded cloud serves every region. Heat fails this one as well when it stands alone.
    expected = ["test_stack_create_bad_region"]
    assert (sum(ran), [name for some in failed for name in some]) == (42, expected), "".join(
        outputs
    )
