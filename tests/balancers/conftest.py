import shutil

import pytest

from support.balancers import (
    APPLICATION,
    certificates,
    eventually,
    processes_in,
    require_programs,
    server,
)
from support.harness import Hotseat


@pytest.fixture
def hotseat(hotseat):
    """Background processes leave when their home is deleted, so no test can leave one behind."""
    yield hotseat
    shutil.rmtree(hotseat.home, ignore_errors=True)


@pytest.fixture
def live(hotseat):
    require_programs()
    return hotseat


@pytest.fixture(scope="session")
def chain():
    return certificates()


class Trio:
    """A stack whose servers a, b and c keep running while the balancer before them changes."""

    def __init__(self, hotseat, pem):
        self.hotseat = hotseat
        self.servers = {name: server(name, APPLICATION.replace("@PEM@", pem)) for name in "abc"}

    def up(self, resources, **more):
        """The stack's entries by address."""
        template = {"resources": self.servers | resources, **more}
        self.document = self.hotseat.up(template, "--run-servers")
        return {entry["address"]: entry for entry in self.document["resources"]}

    def log(self, address):
        return self.hotseat.json("logs", "main", address)["logs"][0]["lines"]


@pytest.fixture(scope="module")
def trio(tmp_path_factory, chain):
    require_programs()
    hotseat = Hotseat(tmp_path_factory.mktemp("trio"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOTSEAT_HOME", str(hotseat.home))
        patch.setenv("HOTSEAT_HEALTH_SECONDS", "10")
        patch.chdir(hotseat.folder)
        try:
            yield Trio(hotseat, chain[2] + chain[3])
            hotseat.json("down", "main", "--yes")
            eventually(lambda: not processes_in(hotseat.home))
        finally:
            shutil.rmtree(hotseat.home, ignore_errors=True)
