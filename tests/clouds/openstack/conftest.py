import pytest

from support.openstack import Project
from support.scripted_hosts import ScriptedHosts, sign_in
from support.scripted_openstack import CATALOGUE, ScriptedOpenStack


@pytest.fixture
def remote():
    scripted = ScriptedOpenStack()
    yield scripted
    scripted.close()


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
