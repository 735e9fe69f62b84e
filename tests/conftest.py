import gc
import os
import uuid

import pytest
from serve_cluster import Postgres

from support.faulty_cloud import InterceptedCloud, watched_workspace
from support.harness import Hotseat
from support.service import serving
from support.shortcuts import ShortSleeps

pytest.register_assert_rewrite("support.services")

_SETTINGS = ("HOTSEAT_DATABASE_URL", "HOTSEAT_KEY", "HOTSEAT_SERVER", "HOTSEAT_TOKEN")


def pytest_configure():
    # As in the command's `main`, collecting often only costs time.
    gc.set_threshold(100_000, 10, 10)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        # Only a power cut could tell: what a killed process wrote is kept all the same.
        patch.setattr("hotseat.store.sqlite.SYNCHRONOUS", "OFF")
        patch.setattr("uvicorn.server.asyncio", ShortSleeps())
        yield


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """An empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return postgres.url.removesuffix("postgres") + name


@pytest.fixture
def hotseat(tmp_path, monkeypatch, request):
    """The command, in an empty folder with a home of its own."""
    harness = Hotseat(tmp_path)
    for name in list(os.environ):
        if name.startswith("OS_") or name in _SETTINGS:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOTSEAT_HOME", str(harness.home))
    if os.environ.get("TEST_ON_POSTGRESQL"):
        monkeypatch.setenv("HOTSEAT_DATABASE_URL", request.getfixturevalue("database_url"))
    monkeypatch.chdir(tmp_path)
    if not os.environ.get("TEST_ON_SERVER") or request.node.get_closest_marker("in_process"):
        yield harness
        return
    if "intercepts" in request.fixturenames:
        request.getfixturevalue("intercepts")
    with serving(harness.home, os.environ.get("HOTSEAT_DATABASE_URL")) as client:
        monkeypatch.setenv("HOTSEAT_SERVER", client.url)
        yield harness


@pytest.fixture
def intercepts(monkeypatch):
    """Those of every embedded cloud that this test opens, by the command or otherwise."""
    monkeypatch.setattr("hotseat.clouds.local.cloud.LocalCloud", InterceptedCloud)
    monkeypatch.setattr(InterceptedCloud, "intercepts", {})
    return InterceptedCloud.intercepts


@pytest.fixture
def quick_polls(monkeypatch, request):
    """For tests that would mostly sleep between looks at the embedded cloud, or for a signal."""
    if request.node.get_closest_marker("system"):
        return  # Real guests are met at the real pace.
    monkeypatch.setattr("hotseat.clouds.local.cloud.LocalCloud.poll_seconds", 0.005)
    monkeypatch.setattr("hotseat.store.pulse.POLL_SECONDS", 0.02)
    monkeypatch.setattr("hotseat.engine.signals.listener._POLL_SECONDS", 0.005)


@pytest.fixture
def deleted_afterwards(hotseat):
    """For a stack with a balancer, whose proxy would outlive the test."""
    yield
    for stack in hotseat.json("list")["stacks"]:
        hotseat.json("down", stack["name"], "--yes")


@pytest.fixture
def watched(hotseat):
    """A workspace in the command's home, and its cloud, which records every change."""
    workspace, cloud = watched_workspace(hotseat.home)
    with workspace:
        yield workspace, cloud
