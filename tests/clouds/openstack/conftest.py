import pytest

from hotseat.clouds.openstack.cloud import OpenStackCloud
from hotseat.clouds.openstack.settings import Settings
from hotseat.engine.home import HomeWorkspace
from support.openstack import Project
from support.scripted_hosts import ScriptedHosts, sign_in
from support.scripted_openstack import CATALOGUE, Reply, ScriptedOpenStack

SERVICES = CATALOGUE | {"load-balancer": "/octavia"}


@pytest.fixture
def remote():
    scripted = ScriptedOpenStack()
    yield scripted
    scripted.close()


@pytest.fixture
def signed_in(hotseat, remote):
    def workspace(user):
        settings = Settings(pauses=(0, 0), poll_seconds=0.001)
        cloud = OpenStackCloud("test", remote.session(user, catalogue=SERVICES), None, settings)
        return HomeWorkspace(hotseat.home, connect=lambda name: cloud)

    remote.as_an_empty_public_cloud()
    remote.on("GET /cinder/", Reply(300, {"versions": [{"id": "v3.0", "version": "3.70"}]}))
    for limits in ("/nova/v2.1/limits", "/cinder/v3/demo/limits"):
        remote.on(f"GET {limits}", Reply(403))
    remote.on("GET /neutron/v2.0/quotas/demo/details", Reply(403))
    return workspace


def _project(name, home):
    project = Project(name, home)
    yield project
    for stack in project.run("list")["stacks"]:
        project.run("down", stack["name"], "--yes")
    assert project.additions() == []


@pytest.fixture
def operator(tmp_path):
    """A project whose user may name hosts. Its stacks are deleted, and must leave nothing."""
    yield from _project("ref-admin", tmp_path)


@pytest.fixture
def tenant(tmp_path):
    """The same for a user who may not."""
    yield from _project("ref-other", tmp_path)


@pytest.fixture
def nova(remote, hotseat, monkeypatch, tmp_path):
    """A scripted cloud with a Keystone and no hosts yet, to which `--cloud openstack` leads."""
    sign_in(remote, monkeypatch, tmp_path, CATALOGUE | {"identity": "/keystone"})
    return ScriptedHosts(remote)
