import os

import pytest

from support.harness import Hotseat
from support.stacks import watched_workspace


@pytest.fixture
def hotseat(tmp_path, monkeypatch):
    """The command, in an empty folder with a home of its own."""
    harness = Hotseat(tmp_path)
    for name in list(os.environ):
        if name.startswith("OS_") or name in ("HOTSEAT_DATABASE_URL", "HOTSEAT_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOTSEAT_HOME", str(harness.home))
    monkeypatch.chdir(tmp_path)
    return harness


@pytest.fixture
def watched(hotseat):
    """A workspace in the command's home, and its cloud, which records every change."""
    workspace, cloud = watched_workspace(hotseat.home)
    with workspace:
        yield workspace, cloud
