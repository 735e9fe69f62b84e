"""`hotseat serve --keystone` as the `admin` endpoint of the reference cloud's `orchestration`.

The catalogue has no other endpoint with that interface, so a Heat that runs there is undisturbed.
"""

import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import openstack
import pytest
from serve_cluster import free_port

from support.heat_api import HeatApi
from support.openstack import reference_environment
from support.service import Client, eventually


@pytest.fixture(scope="session")
def clients():
    """The folder in which .ci/checks/clients has installed Horizon and Ansible."""
    if not (folder := os.environ.get("CATALOGUE_CLIENTS")):
        pytest.skip("CATALOGUE_CLIENTS is not set; see .ci/checks/clients")
    return Path(folder)


@pytest.fixture(scope="session")
def clouds():
    return json.loads(Path(reference_environment()["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]


@pytest.fixture
def cloud(clouds):
    """As a member of the project `demo`."""
    return _sign_in(clouds["ref-demo"])


@pytest.fixture
def admin(clouds):
    return _sign_in(clouds["ref-admin"])


@pytest.fixture
def name():
    """Of a stack, and of its server."""
    return f"clients-{secrets.token_hex(4)}"


@pytest.fixture
def start(tmp_path):
    """Runs a program while it is needed, from when it answers at a URL. Gives its log's path."""

    @contextmanager
    def running(words, url, **variables):
        log = tmp_path / f"{Path(words[0]).name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                words, env=os.environ | variables, stdout=output, stderr=subprocess.STDOUT
            )

        def answers():
            assert process.poll() is None, log.read_text()
            try:
                return Client(url).get("").ok
            except OSError:
                return False

        try:
            eventually(answers, 120)
            yield log
        finally:
            process.terminate()
            process.wait()

    return running


@pytest.fixture
def heat(hotseat, clouds, cloud, admin, start):
    """The member's own way to the service, which must not answer anybody with 5xx."""
    port, keystone = free_port(), clouds["ref-demo"]["auth"]["auth_url"]
    words = [Path(sys.executable).with_name("hotseat"), "serve", "--keystone", keystone]
    url = f"http://127.0.0.1:{port}"
    with (
        start([*words, "--port", str(port)], f"{url}/healthz") as log,
        _in_catalogue(admin.identity, url),
    ):
        heat = HeatApi(Client(url, cloud.auth_token), cloud.current_project_id)
        try:
            yield heat
        finally:
            for stack in heat.get("/stacks")["stacks"]:
                heat.delete(heat.linked(stack, "self"))
    lines = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
    requests = [line for line in lines if line["message"] == "request"]
    assert requests
    assert [one for one in requests if one["status"] >= 500] == []


def _sign_in(entry):
    return openstack.connect(**entry, load_yaml_config=False, load_envvars=False)


@contextmanager
def _in_catalogue(identity, url):
    with ExitStack() as cleanup:
        service = next(identity.services(type="orchestration"), None)
        if service is None:
            service = identity.create_service(type="orchestration", name="hotseat")
            cleanup.callback(identity.delete_service, service)
        taken = [one.url for one in identity.endpoints(service_id=service.id, interface="admin")]
        assert not taken, "another run has the endpoint, or was killed and left it"
        endpoint = identity.create_endpoint(
            service_id=service.id,
            interface="admin",
            region_id="RegionOne",
            url=f"{url}/v1/%(project_id)s",
        )
        cleanup.callback(identity.delete_endpoint, endpoint)
        yield
