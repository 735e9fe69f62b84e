import shutil
import time

import pytest

from hotseat.clouds.kinds import Kind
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


@pytest.fixture
def failing(hotseat, intercepts):
    """By id, the pool members that fail their health check, each with further fields to show."""
    members, otherwise = {}, intercepts.get("read")

    def read_with_faults(read, kind, wanted):
        found = otherwise(read, kind, wanted) if otherwise else read(kind, wanted)
        for pool in found.values() if kind is Kind.POOL else ():
            for member in (member for member in pool["members"] if member["id"] in members):
                member.update(members[member["id"]], operating_status="ERROR")
        return found

    intercepts["read"] = read_with_faults
    yield members
    # A proxy leaves when its home is deleted.
    shutil.rmtree(hotseat.home, ignore_errors=True)
