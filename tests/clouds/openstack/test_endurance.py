"""The long runs on the reference cloud, which CI has no time for."""

import json
import random
import time
from contextlib import contextmanager
from pathlib import Path
from subprocess import TimeoutExpired

import pytest

from hotseat.clouds.kinds import Kind
from hotseat.engine.home import HomeWorkspace
from hotseat.store.lease import is_running
from support.openstack import reference_cloud
from support.shared import SHARED

pytestmark = pytest.mark.system
RACKS = Path(__file__).with_name("stacks") / "racks.yaml"
TIGHT = SHARED / "reference" / "fits-but-nova-fails.yaml"


def standing(project, name="racks"):
    """The hosts of the stack's servers, which are all the servers that the project has gained."""
    hosts = project.hosts(project.run("show", name))
    assert len([kind for kind, _ in project.additions() if kind is Kind.SERVER]) == len(hosts)
    return hosts


def racks(hosts):
    return sorted(host[:2] for host in hosts.values())


def wait_until(done):
    deadline = time.monotonic() + 900
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@contextmanager
def filled(host):
    """Another project takes all that is left of a host's memory."""
    admin, cloud = reference_cloud("ref-admin"), reference_cloud("ref-operator")
    survey = admin.survey()
    (room,) = [one for one in survey.inventory.hosts if one.name == host]
    free = room.capacity["ram_mb"] - room.used.get("ram_mb", 0)
    free -= sum(one.demand["ram_mb"] for one in survey.occupants if one.host == host)
    flavor = cloud.create(Kind.FLAVOR, {"name": "filler", "vcpus": 1, "ram": free, "disk": 1}, host)
    spec = {"name": "filler", "flavorRef": flavor["id"], "networks": "none", "host": host}
    spec["imageRef"] = cloud.resolve(Kind.IMAGE, "cirros")["id"]
    server_id = cloud.create(Kind.SERVER, spec, "filler")["id"]
    try:
        wait_until(lambda: cloud.resolve(Kind.SERVER, server_id)["status"] != "BUILD")
        assert cloud.resolve(Kind.SERVER, server_id)["status"] == "ACTIVE"
        yield
    finally:
        cloud.delete(Kind.SERVER, server_id)
        cloud.delete(Kind.FLAVOR, flavor["id"])
        wait_until(lambda: not cloud.read(Kind.SERVER, [server_id]))


@pytest.mark.parametrize("run", range(10))
def test_the_stack_that_nova_fails_on_comes_up_every_time(operator, run):
    assert len(operator.hosts(operator.run("up", TIGHT))) == 12


def test_a_rack_diverse_group_grows_rolls_and_is_evacuated(operator):
    operator.run("up", RACKS)
    assert len(set(racks(standing(operator)))) == 2
    operator.run("signal", "racks", "grow")
    assert racks(standing(operator)) == ["r1", "r2", "r3"]

    before = {one["id"] for one in operator.servers(operator.run("show", "racks")).values()}
    rolled = operator.run("up", RACKS, "-P", "release=2", "--yes")
    assert before.isdisjoint(one["id"] for one in operator.servers(rolled).values())
    hosts = standing(operator)
    assert racks(hosts) == ["r1", "r2", "r3"]

    emptied = min(hosts.values())
    operator.run("evacuate", emptied, "--cloud", operator.name, "--yes")
    operator.run("cloud", "enable", emptied, "--cloud", operator.name)
    hosts = standing(operator)
    assert racks(hosts) == ["r1", "r2", "r3"]
    assert emptied not in hosts.values()
    assert operator.run("plan", RACKS, "-P", "release=2")["changes"] == []


class Killer:
    """Kills commands at random moments of their work, however slow the machine is today."""

    def __init__(self, project):
        self._project, self._chance, self.kills = project, random.Random(6), 0
        began = time.monotonic()
        project.run("up", RACKS, "-P", "size=1")
        self._one_boot = time.monotonic() - began

    def run(self, *words, times):
        for _ in range(times):
            with self._project.start(*words) as process:
                try:
                    wait_until(lambda: process.poll() is not None or self._is_at_work())
                    _, said = process.communicate(timeout=self._moment())
                except TimeoutExpired:
                    self.kills += 1
                else:
                    assert process.returncode == 0, said
                    return
                finally:
                    process.kill()
        if words[0] != "down" or self._project.run("list")["stacks"]:
            self._project.run(*words)

    def _moment(self):
        """Mostly early, since that is when calls are under way rather than being waited for."""
        return self._one_boot * self._chance.random() ** 2 / 2

    def _is_at_work(self):
        with HomeWorkspace.from_environment({"HOTSEAT_HOME": str(self._project.home)}) as workspace:
            return any(map(is_running, workspace.stacks()))


def test_it_does_the_same_after_twenty_kills(operator):
    killer = Killer(operator)
    while killer.kills < 20:
        killer.run("up", RACKS, "--yes", times=4)
        assert len(set(racks(standing(operator)))) == 2
        killer.run("scale", "racks", "web", "3", times=4)
        assert racks(standing(operator)) == ["r1", "r2", "r3"]
        killer.run("up", RACKS, "-P", "release=2", "--yes", times=10)
        hosts = standing(operator)
        assert racks(hosts) == ["r1", "r2", "r3"]
        emptied = min(hosts.values())
        killer.run("evacuate", emptied, "--cloud", operator.name, "--yes", times=3)
        operator.run("cloud", "enable", emptied, "--cloud", operator.name)
        hosts = standing(operator)
        assert racks(hosts) == ["r1", "r2", "r3"]
        assert emptied not in hosts.values()
        killer.run("down", "racks", "--yes", times=3)
        assert operator.additions() == []


def test_a_server_whose_host_fails_the_build_is_placed_again(operator):
    failing = operator.run("plan", RACKS, "-P", "size=3")["placements"]["web/0"]
    metadata = json.dumps({"ref_fail": failing})
    operator.run("up", RACKS, "-P", "size=3", "-P", f"metadata={metadata}")
    assert f"{failing} refused it" in json.dumps(operator.run("events", "racks"))
    hosts = standing(operator)
    assert racks(hosts) == ["r1", "r2", "r3"]
    assert failing not in hosts.values()


def test_a_server_whose_host_is_filled_after_the_plan_is_placed_again(operator, tmp_path):
    hooks = {"resource_registry": {"resources": {"web": {"hooks": "pre-create"}}}}
    (tmp_path / "hooks.yaml").write_text(json.dumps(hooks))
    inputs = RACKS, "-P", "size=3", "-e", tmp_path / "hooks.yaml"
    planned = operator.run("plan", *inputs)["placements"]["web/0"]
    with operator.start("up", *inputs) as process:
        try:
            wait_until(lambda: operator.run("list")["stacks"])
            wait_until(lambda: "paused" in json.dumps(operator.run("events", "racks")))
            with filled(planned):
                operator.run("hook", "racks", "web")
                _, said = process.communicate(timeout=900)
        finally:
            process.kill()
    assert process.returncode == 0, said
    assert f"{planned} refused it" in json.dumps(operator.run("events", "racks"))
    hosts = standing(operator)
    assert racks(hosts) == ["r1", "r2", "r3"]
    assert planned not in hosts.values()


def test_a_resized_server_ends_where_the_plan_says(operator, tmp_path):
    bigger = tmp_path / "racks.yaml"
    bigger.write_text(RACKS.read_text().replace("m1.tiny", "m1.small"))
    before = operator.servers(operator.run("up", RACKS))
    planned = operator.run("plan", bigger)["placements"]
    after = operator.servers(operator.run("up", bigger, "--yes"))
    assert {at: (one["id"], one["host"]) for at, one in after.items()} == {
        at: (one["id"], planned[at]) for at, one in before.items()
    }
    assert {one["flavor"]["original_name"] for one in after.values()} == {"m1.small"}
