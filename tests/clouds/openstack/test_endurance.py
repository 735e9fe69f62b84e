"""The long runs on the reference cloud, which CI has no time for: about 40 minutes in all."""

import json
import random
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import TimeoutExpired

import pytest

from hotseat.clouds.interface import Kind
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
    deadline = time.monotonic() + 300
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.5)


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
        wait_until(lambda: cloud.resolve(Kind.SERVER, server_id)["status"] == "ACTIVE")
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
    hosts = standing(operator)
    assert racks(hosts) == ["r1", "r2", "r3"]
    assert emptied not in hosts.values()
    assert operator.run("plan", RACKS, "-P", "release=2")["changes"] == []


def test_it_does_the_same_after_twenty_kills(operator):
    chance, kills = random.Random(6), 0

    def despite_kills(*words, within):
        """Kill the command up to twice, each time `within` so many seconds of its start."""
        nonlocal kills
        for _ in range(2):
            with operator.start(*words) as process, suppress(TimeoutExpired):
                try:
                    process.communicate(timeout=chance.uniform(1.5, within))
                    assert process.returncode == 0
                    return
                finally:
                    kills += process.poll() is None
                    process.kill()
        if words[0] != "down" or operator.run("list")["stacks"]:
            operator.run(*words)

    while kills < 20:
        despite_kills("up", RACKS, "--yes", within=6)
        assert len(set(racks(standing(operator)))) == 2
        despite_kills("scale", "racks", "web", "3", within=6)
        assert racks(standing(operator)) == ["r1", "r2", "r3"]
        despite_kills("up", RACKS, "-P", "release=2", "--yes", within=14)
        hosts = standing(operator)
        assert racks(hosts) == ["r1", "r2", "r3"]
        emptied = chance.choice(sorted(hosts.values()))
        despite_kills("evacuate", emptied, "--cloud", operator.name, "--yes", within=7)
        hosts = standing(operator)
        assert racks(hosts) == ["r1", "r2", "r3"]
        assert emptied not in hosts.values()
        despite_kills("down", "racks", "--yes", within=4)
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
                _, said = process.communicate(timeout=300)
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
