import time

import pytest

from support.scripted_openstack import ScriptedOpenStack


@pytest.fixture
def later(monkeypatch):
    """Call it to put the wall clock forward by some seconds."""
    real, ahead = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return ahead.append


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.delenv("HOTSEAT_PROMETHEUS_URL", raising=False)
    scripted = ScriptedOpenStack()
    yield scripted
    scripted.close()
