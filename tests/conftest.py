import os

import pytest

from support.harness import Hotseat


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
